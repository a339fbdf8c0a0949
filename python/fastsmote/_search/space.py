"""The one definition of distance: which points a table's rows become, and the metric between them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from fastsmote import _kernels
from fastsmote._common.memory import require_memory
from fastsmote._common.types import Array, Codes, Floats, Mask, Matrix, Positions
from fastsmote._search.categories import in_order_of_appearance
from fastsmote._search.coordinates import Origins, as_floats, dense, lowered, unit_rows, unit_scales
from fastsmote._search.embedding import Blanks, Embedding, Points
from fastsmote._search.features import METRICS, VALUE_DIFFERENCE, Features
from fastsmote._search.survey import MomentsOfAll, Survey
from fastsmote._tables import Kind, Table
from fastsmote._tables.base import Columns
from fastsmote._tables.levels import Levels
from fastsmote._tables.sparse import SparseTable

#: A float64, and room for a sampler's three temporaries of it.
_BYTES_PER_DENSE_VALUE = 32

#: Given a function of a matrix of floats, the moments of its result over the rows searched.
_MomentsOfRows = Callable[[Callable[[Matrix], Matrix]], _kernels.Moments]


@dataclass
class Space:
    """Makes points of a table's rows. What depends on the rows searched is fitted anew for each set."""

    table: Table
    features: Features
    survey: Survey
    #: How to reach all input rows; None if the table is the whole input.
    moments_of_all: MomentsOfAll | None = None
    #: The input position of each of the table's rows, ascending from 0; None if it is the whole input.
    positions: Positions | None = None
    #: The class of every input row, for the value difference metric.
    classes: Codes | None = None
    #: For "seuclidean", 1 over each column's deviation in the whole input. It is found on first use.
    scales: Floats | None = None

    @cached_property
    def levels(self) -> list[Levels]:
        """The levels of each categorical column."""
        if self.features.encoder is not None:
            return self.features.encoder.levels(self.table, self.features.categorical)
        return [in_order_of_appearance(self.table, column) for column in self.features.categorical]

    def fitted_encoder(self) -> Any:
        assert self.features.encoder is not None
        # Finding the levels fits it.
        _ = self.levels
        return self.features.encoder.estimator

    def points(self, rows: Positions | None = None) -> Points:
        """The input rows `rows`, or all rows, as points to be searched."""
        places, workers = self._places(rows), self.table.workers
        values, origins = as_floats(self.table, places, self.features.numeric)
        if origins:
            origins = lowered(origins, _kernels.column_extremes(values, workers=workers).minima)
            values = as_floats(self.table, places, self.features.numeric, origins)[0]
        if self._is_plain():
            return Points(
                rows, values, Embedding(self.features, origins, _kernels.EUCLIDEAN), workers, values, []
            )
        embedding = self._embedding(
            origins, values.shape[0], lambda change: _kernels.column_moments(change(values), workers=workers)
        )
        codes = [levels.codes if places is None else levels.codes.take(places) for levels in self.levels]
        return Points(rows, embedding.coordinates(values, codes), embedding, workers, values, codes)

    def embedding_of_all(self, n_rows: int) -> Embedding:
        """What `points()` would fit, where the table has only some of the input's `n_rows`."""
        numeric, origins = self.features.numeric, self._origins
        if origins:
            origins = lowered(origins, self._moments(partial(_columns, numeric, origins)).minima)
        floats = partial(_changed_floats, numeric, origins)
        return self._embedding(origins, n_rows, lambda change: self._moments(partial(floats, change)))

    def points_in(self, embedding: Embedding, rows: Positions) -> Points:
        """The input rows `rows`, as points of an embedding that was fitted to others."""
        embedding = replace(embedding, levels=[levels.values for levels in self.levels])
        return replace(embedding.points(self.table, self._places(rows)), rows=rows)

    def blocks(self, rows: Positions) -> list[Array]:
        """The numeric columns of the input rows `rows`, in their own types. A blank integer may be 0."""
        places = self._places(rows)
        blocks = self.table.blocks_at(places, self.features.numeric)
        for place, integers in self.table.large_integers(self.features.numeric).items():
            blocks[place] = integers[places, None]
        return blocks

    @cached_property
    def is_movable(self) -> Mask:
        """For each numeric column, whether an offset can apply. It would break up one-hot bools."""
        kinds = self.table.column_kinds()
        return np.array([kinds[j] is not Kind.BOOL for j in self.table.numbered(self.features.numeric)], bool)

    def movable_values(self, rows: Positions) -> Floats:
        """A new array of those columns of the input rows `rows`, less their origins."""
        values = as_floats(self.table, self._places(rows), self.features.numeric)[0]
        if self.table.is_sparse:
            require_memory(
                _BYTES_PER_DENSE_VALUE * len(rows) * values.shape[1], f"Making {len(rows):,} rows dense"
            )
        return dense(values).compress(self.is_movable, axis=1).astype(np.float64, copy=False)

    def movable_scales(self) -> Floats:
        scales = self.points(np.zeros(1, np.int64)).embedding.scales
        return (np.ones(len(self.is_movable)) if scales is None else scales)[self.is_movable]

    def combinations(self, rows: Positions) -> Positions:
        """A number for each of `rows`, the same where all the copied columns are."""
        places = self._places(rows)
        codes = [in_order_of_appearance(self.table, column).codes[places] for column in self.features.copied]
        _, firsts, found = np.unique(np.column_stack(codes), axis=0, return_index=True, return_inverse=True)
        numbers: Positions = firsts.argsort().argsort()[found.ravel()]
        return numbers

    def examples(self) -> list[Positions]:
        """For each categorical column, an input row of each level."""
        firsts = [levels.examples for levels in self.levels]
        return firsts if self.positions is None else [self.positions[rows] for rows in firsts]

    def _is_plain(self) -> bool:
        """Whether there is nothing to fit, which a small call notices."""
        features = self.features
        return features.metric in (None, "euclidean") and not (features.categorical or self.survey.has_blanks)

    def _moments(self, columns: Callable[[Table], Any]) -> _kernels.Moments:
        """Over all input rows."""
        if self.moments_of_all is None:
            return _kernels.column_moments(columns(self.table), workers=self.table.workers)
        return self.moments_of_all(columns)

    def _places(self, rows: Any) -> Any:
        return rows if self.positions is None else self.positions.searchsorted(rows)

    def _embedding(self, origins: Origins, n_rows: int, moments_of: _MomentsOfRows) -> Embedding:
        features = self.features
        known = [levels.values for levels in self.levels]
        if features.metric == VALUE_DIFFERENCE:
            return Embedding(features, origins, _kernels.ValueDifference(self._class_shares), levels=known)
        metric, has_numbers = METRICS[features.metric], bool(self.table.numbered(features.numeric))
        if features.metric == "seuclidean" and has_numbers and self.scales is None:
            self.scales = unit_scales(
                self._moments(partial(_columns, features.numeric, self._origins)).deviations
            )
        embedding = Embedding(features, origins, metric, self.scales, levels=known)
        if not (self.survey.has_blanks or known):
            return embedding

        deviations = np.empty(0)
        if has_numbers:
            moments = moments_of(_unchanged)
            embedding.blanks = Blanks.of(moments, n_rows, self.scales)
            deviations = np.nan_to_num(moments.deviations) * (1 if self.scales is None else self.scales)
            if known and features.metric == "cosine":
                deviations = moments_of(partial(_unit_numbers, embedding)).deviations[: len(deviations)]
        if known:
            embedding.median_deviation = float(np.median(deviations)) if len(deviations) else 0.0
            # With a median of 0, a mismatch must still cost something.
            least = float(np.median(deviations[deviations > 0])) if deviations.any() else 1.0
            embedding.metric = _kernels.Mixed(len(known), embedding.median_deviation or least, metric)
        return embedding

    @cached_property
    def _origins(self) -> Origins:
        """Those that the input's first row gives."""
        return as_floats(self.table, np.zeros(1, np.int64), self.features.numeric)[1]

    @cached_property
    def _class_shares(self) -> list[Floats]:
        """For each level of each column, the share of its rows that each class has."""
        assert self.classes is not None
        n_classes, shares = int(self.classes.max()) + 1, []
        for levels in self.levels:
            cells = levels.codes.astype(np.int64) * n_classes + self.classes
            counts = np.bincount(cells, minlength=len(levels.counts) * n_classes)
            shares.append(counts.reshape(-1, n_classes) / levels.counts[:, None])
        return shares


def _unchanged(values: Matrix) -> Matrix:
    return values


def _unit_numbers(embedding: Embedding, values: Matrix) -> Matrix:
    return unit_rows(embedding.coordinates(values, []))


def _changed_floats(
    columns: Columns, origins: Origins, change: Callable[[Matrix], Matrix], table: Table
) -> Matrix:
    return change(as_floats(table, None, columns, origins)[0])


def _columns(columns: Columns, origins: Origins, table: Table) -> Any:
    """The same numbers as `as_floats`, without a copy where none is needed."""
    if origins or isinstance(table, SparseTable):
        return as_floats(table, None, columns, origins)[0]
    return table.blocks(columns)
