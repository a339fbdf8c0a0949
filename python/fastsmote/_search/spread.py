"""Noticing a column that decides the Euclidean distance alone, as a forgotten id does."""

import math
from collections.abc import Sequence

import numpy as np

from fastsmote._common.types import Positions
from fastsmote._common.warnings import warn
from fastsmote._search.coordinates import as_floats, present_deviations
from fastsmote._search.space import Space

_DOMINANT_FRACTION = 0.99
_LEAST_COLUMNS = 3
#: The first sample clears most tables. Only a suspect gets the second, which one outlier cannot sway.
_FIRST_SAMPLE_ROWS = 32
_SECOND_SAMPLE_CELLS = 1 << 16


def warn_of_a_dominant_column(space: Space, sampler_name: str) -> None:
    if found := _dominant_column(space):
        column, percent = space.table.describe(found[0]), math.floor(found[1] * 1000) / 10
        warn(
            f"In X, {column} makes {percent}% of the spread, so it alone decides which rows {sampler_name} "
            "takes for near. Drop it if it is an id. Or pass metric='seuclidean' to weigh all columns alike, "
            "or metric='euclidean' to keep this distance."
        )


def _dominant_column(space: Space) -> tuple[int, float] | None:
    """The column that makes nearly all of the variance in a sample of the rows, and its fraction."""
    table, columns = space.table, space.table.numbered(space.features.numeric)
    if len(columns) < _LEAST_COLUMNS:
        return None
    for size in (_FIRST_SAMPLE_ROWS, max(_FIRST_SAMPLE_ROWS, _SECOND_SAMPLE_CELLS // len(columns))):
        # An odd step does not fall in with rows that alternate.
        step = table.n_rows // size | 1
        places, deviations = _deviations(space, np.arange(0, table.n_rows, step) if step > 1 else None)
        length = math.hypot(*deviations)
        if not length or (fraction := (max(deviations) / length) ** 2) <= _DOMINANT_FRACTION:
            return None
    return columns[places[deviations.index(max(deviations))]], fraction


def _deviations(space: Space, rows: Positions | None) -> tuple[Sequence[int], list[float]]:
    """The places of the columns that can vary in `rows`, and their deviations."""
    sample, workers = as_floats(space.table, rows, space.features.numeric)[0], space.table.workers
    places: Sequence[int] = range(sample.shape[1])
    if space.table.is_sparse and sample.nnz < len(places):
        # Only the columns in use, since there may be millions.
        used, indices = np.unique(sample.indices, return_inverse=True)
        places = used.tolist()
        sample = type(sample)(
            (sample.data, indices, sample.indptr), shape=(sample.shape[0], max(1, len(used)))
        )
    return places, present_deviations(sample, space.survey.has_blanks, workers).tolist()
