"""What finds neighbours among points: our kernels, or a user's own object."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from fastsmote import _kernels
from fastsmote._common.memory import slices
from fastsmote._common.types import Array, Codes, Mask, Positions, as_index
from fastsmote._kernels import Neighbors
from fastsmote._search.embedding import Points


class Engine(ABC):
    """Rows are places among the points, and a list of them that is None means all."""

    @abstractmethod
    def nearest(
        self, points: Points, k: int, queries: Positions | None = None, references: Positions | None = None
    ) -> Codes:
        """The k nearest `references` of each query, which is one of them and never its own neighbour."""

    @abstractmethod
    def nearest_to(
        self,
        points: Points,
        k: int,
        references: Positions | None,
        others: Points,
        queries: Positions,
        farthest: bool = False,
    ) -> Neighbors:
        """The k nearest or farthest `references` of the rows `queries` of `others`, with their distances."""

    def reached(
        self, points: Points, k: int, references: Positions | None, others: Points, queries: Positions
    ) -> Mask:
        """Which of the points `nearest_to` lists for any query."""
        is_reached = np.zeros(len(points), bool)
        is_reached[self.nearest_to(points, k, references, others, queries).rows] = True
        return is_reached


def without_self(rows: Array, queries: Positions) -> Array:
    """Each query's k nearest other rows, given its k + 1 nearest rows."""
    is_self = rows == queries[:, None]
    # A twin can stand before the row itself, or push it off the list.
    is_self[:, -1] |= ~is_self.any(axis=1)
    return rows.compress(~is_self.ravel()).reshape(-1, rows.shape[1] - 1)


class NativeEngine(Engine):
    def nearest(
        self, points: Points, k: int, queries: Positions | None = None, references: Positions | None = None
    ) -> Codes:
        return _kernels.nearest(
            points.coordinates,
            k=k,
            references=references,
            queries=queries,
            metric=points.metric,
            workers=points.workers,
        ).rows

    def nearest_to(
        self,
        points: Points,
        k: int,
        references: Positions | None,
        others: Points,
        queries: Positions,
        farthest: bool = False,
    ) -> Neighbors:
        return _kernels.nearest(
            points.coordinates,
            k=k,
            references=references,
            others=others.coordinates,
            queries=queries,
            metric=points.metric,
            farthest=farthest,
            with_distances=True,
            workers=others.workers,
        )

    def pairs(
        self, points: Points, k: int, queries: Positions | None, picks: Positions
    ) -> tuple[Codes, Codes]:
        """For each pick `i * k + rank`: query `i`, and its neighbour of that rank. No other is searched."""
        pairs = _kernels.picked_pairs(
            points.coordinates, picks, k=k, queries=queries, metric=points.metric, workers=points.workers
        )
        return pairs[0], pairs[1]


class ObjectEngine(Engine):
    """An object with `kneighbors`, from the parameter `name`. `fit(estimator, points, rows)` fits it."""

    def __init__(
        self, estimator: Any, name: str, fit: Callable[[Any, Points, Positions | None], Any]
    ) -> None:
        self._estimator = estimator
        self._name = name
        self._fit = fit

    def nearest(
        self, points: Points, k: int, queries: Positions | None = None, references: Positions | None = None
    ) -> Codes:
        queries = np.arange(len(points)) if queries is None else queries
        return without_self(self.nearest_to(points, k + 1, references, points, queries).rows, queries)

    def nearest_to(
        self,
        points: Points,
        k: int,
        references: Positions | None,
        others: Points,
        queries: Positions,
        farthest: bool = False,
    ) -> Neighbors:
        if not len(queries):
            return Neighbors(np.empty((0, k), np.uint32), np.empty((0, k)))
        if isinstance(points.metric, _kernels.ValueDifference):
            self._estimator.set_params(metric="precomputed")
        self._fit(self._estimator, points, references)
        n_references = len(points if references is None else references)
        # An object can only find the farthest by listing every reference, so it gets few queries at a time.
        pieces = slices(len(queries), n_references) if farthest else [range(len(queries))]
        found = [
            self._ask(
                others.for_estimators[queries[as_index(piece)]],
                n_references if farthest else k,
                n_references,
                k,
            )
            for piece in pieces
        ]
        rows, distances = map(np.concatenate, zip(*found, strict=True))
        return Neighbors((rows if references is None else references[rows]).astype(np.uint32), distances)

    def _ask(self, queries: Any, count: int, n_references: int, n_kept: int) -> tuple[Array, Array]:
        """The last `n_kept` of each query's `count` nearest, and their distances."""
        options = {} if count == self._estimator.n_neighbors else {"n_neighbors": count}
        distances, rows = map(np.asarray, self._estimator.kneighbors(queries, **options))
        if rows.shape != (queries.shape[0], count) or rows.min() < 0 or rows.max() >= n_references:
            raise ValueError(f"The {self._name} object did not return {count} valid rows for each query.")
        return rows[:, -n_kept:].copy(), distances[:, -n_kept:].copy()
