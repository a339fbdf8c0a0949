"""Noticing a column that decides the Euclidean distance alone, as a forgotten id does."""

import math
from collections.abc import Sequence

import numpy as np

from fastsmote._common.types import Matrix
from fastsmote._common.warnings import warn
from fastsmote._search.coordinates import as_floats, present_deviations
from fastsmote._search.space import Space

_DOMINANT_FRACTION = 0.99
_LEAST_COLUMNS = 3
#: The first sample clears most tables. Only a suspect gets the second, which one outlier cannot sway.
_FIRST_SAMPLE_ROWS = 32
_SECOND_SAMPLE_CELLS = 1 << 16


def warn_of_a_dominant_column(space: Space, sampler_name: str) -> None:
    table, numeric = space.table, space.features.numeric
    if len(columns := table.numbered(numeric)) < _LEAST_COLUMNS:
        return
    for size in (_FIRST_SAMPLE_ROWS, max(_FIRST_SAMPLE_ROWS, _SECOND_SAMPLE_CELLS // len(columns))):
        # An odd step does not fall in with rows that alternate.
        step = table.n_rows // size | 1
        sample = as_floats(table, np.arange(0, table.n_rows, step) if step > 1 else None, numeric)[0]
        sample, sampled = _without_empty_columns(sample, columns) if table.is_sparse else (sample, columns)
        deviations = present_deviations(sample, space.survey.has_blanks, table.workers).tolist()
        largest, length = max(deviations), math.hypot(*deviations)
        if not length or (fraction := (largest / length) ** 2) <= _DOMINANT_FRACTION:
            return
    column, percent = table.describe(sampled[deviations.index(largest)]), math.floor(fraction * 1000) / 10
    warn(
        f"In X, {column} makes {percent}% of the spread, so it alone decides which rows {sampler_name} "
        "takes for near. Drop it if it is an id. Or pass metric='seuclidean' to weigh all columns alike, "
        "or metric='euclidean' to keep this distance."
    )


def _without_empty_columns(rows: Matrix, columns: Sequence[int]) -> tuple[Matrix, Sequence[int]]:
    """Sparse `rows` and their `columns`, less those in no use if there are many: there may be millions."""
    if rows.nnz >= len(columns):
        return rows, columns
    used, indices = np.unique(rows.indices, return_inverse=True)
    shape = rows.shape[0], max(1, len(used))
    return type(rows)((rows.data, indices, rows.indptr), shape=shape), [columns[at] for at in used.tolist()]
