"""The questions that the neighbour engine answers. A list of rows that is None means all of them."""

from typing import NamedTuple

import numpy as np

from fastsmote import _fastsmote
from fastsmote._common.threads import ONE_THREAD, Workers
from fastsmote._common.types import Codes, Floats, Mask, Matrix, Positions
from fastsmote._kernels.metrics import EUCLIDEAN, Metric


class Neighbors(NamedTuple):
    """For each query, its k neighbours in order of (distance, row)."""

    rows: Codes
    #: Without columns unless they were asked for.
    distances: Floats


def _tables(rows: Codes, distances: Floats, k: int, with_distances: bool) -> Neighbors:
    rows = rows.reshape(-1, k)
    return Neighbors(rows, distances.reshape(len(rows), k * with_distances))


def nearest(
    points: Matrix,
    *,
    k: int,
    references: Positions | None = None,
    others: Matrix | None = None,
    queries: Positions | None = None,
    metric: Metric = EUCLIDEAN,
    farthest: bool = False,
    with_distances: bool = False,
    reduced: bool = False,
    workers: Workers,
) -> Neighbors:
    """The k nearest, or `farthest`, of the rows `references` of `points`, for each query.

    The queries are rows of `others`. Without it they are among the references, and never find themselves.
    `reduced` leaves the distances as the search compares them, before any root, for `merge_neighbors`.
    """
    embedded = metric.embed(points, workers)
    if others is not None:
        others = embedded if others is points else metric.embed(others, workers)
    found = _fastsmote.nearest(
        embedded,
        references=references,
        others=others,
        queries=queries,
        k=k,
        metric=metric.native(),
        farthest=farthest,
        with_distances=with_distances,
        reduced=reduced,
        workers=workers,
    )
    return _tables(*found, k, with_distances)


def contenders(
    points: Matrix,
    *,
    references: Positions | None,
    others: Matrix,
    queries: Positions,
    k: int,
    count: int,
    metric: Metric = EUCLIDEAN,
    workers: Workers,
) -> Positions:
    """The `queries` that can be among the `count` with the least mean distance to their k `nearest`."""
    embedded = metric.embed(points, workers)
    places = _fastsmote.contenders(
        embedded,
        references=references,
        others=embedded if others is points else metric.embed(others, workers),
        queries=queries,
        k=k,
        count=count,
        metric=metric.native(),
        workers=workers,
    )
    return queries[places]


class KeptIndex:
    """An index of all of `points`, for many calls that each ask for up to `k` neighbours."""

    def __init__(self, points: Matrix, *, k: int, metric: Metric = EUCLIDEAN, workers: Workers) -> None:
        self.k = k
        self.metric = metric
        self._points = metric.embed(points, workers)
        self._index = _fastsmote.KeptIndex(self._points, k=k, metric=metric.native(), workers=workers)

    def nearest(self, others: Matrix | None, *, k: int, with_distances: bool, workers: Workers) -> Neighbors:
        """`nearest` for all the rows of `others`, or of the indexed points."""
        others = None if others is None else self.metric.embed(others, workers)
        found = self._index.nearest(
            self._points, others=others, k=k, with_distances=with_distances, workers=workers
        )
        return _tables(*found, k, with_distances)


def picked_pairs(
    points: Matrix,
    picks: Positions,
    *,
    k: int,
    queries: Positions | None = None,
    metric: Metric = EUCLIDEAN,
    workers: Workers,
) -> Codes:
    """Two rows: for each pick `i * k + rank`, query `i` and its neighbour. Only picked rows are searched."""
    pairs = np.empty((2, len(picks)), np.uint32)
    _fastsmote.picked_pairs(
        metric.embed(points, workers),
        picks=picks,
        queries=queries,
        k=k,
        metric=metric.native(),
        out=pairs,
        workers=workers,
    )
    return pairs


def merge_neighbors(rows: Positions, distances: Floats, *, k: int) -> Positions:
    """The places of each query's k best, given the rows and distances of several searches side by side.

    The distances must be `reduced`, since two that differ can have one root. NaN follows every distance.
    """
    places = np.empty((len(rows), min(k, rows.shape[1])), np.int64)
    if places.size:
        rows, distances = np.ascontiguousarray(rows, np.int64), np.ascontiguousarray(distances)
        _fastsmote.merge_neighbors(rows, distances=distances, out=places, workers=ONE_THREAD)
    return places


def mean_distance(points: Matrix, *, metric: Metric = EUCLIDEAN, workers: Workers) -> float:
    """The mean distance between two different rows."""
    return _fastsmote.mean_distance(metric.embed(points, workers), metric=metric.native(), workers=workers)


def median_distances(
    points: Matrix, *, queries: Positions | None = None, metric: Metric = EUCLIDEAN, workers: Workers
) -> Floats:
    """For each query, the median of its distances to all rows, itself included."""
    embedded = metric.embed(points, workers)
    return _fastsmote.median_distances(embedded, queries=queries, metric=metric.native(), workers=workers)


def interior(
    points: Matrix,
    *,
    own: Positions,
    others: Positions,
    both: bool,
    k: int,
    needed: int,
    metric: Metric = EUCLIDEAN,
    workers: Workers,
) -> Mask:
    """Whether `needed` of each `own` row's k nearest are `own` rows; then the same for `others` if `both`."""
    return _fastsmote.interior(
        metric.embed(points, workers),
        own=own,
        others=others,
        both=both,
        k=k,
        needed=needed,
        metric=metric.native(),
        workers=workers,
    )


def condense(
    points: Matrix,
    *,
    candidates: Positions,
    store: Positions,
    is_own: Mask,
    k: int,
    needed: int,
    metric: Metric = EUCLIDEAN,
    workers: Workers,
) -> Positions:
    """The candidates that join the store, in turn, as under `needed` of their k nearest in it are own."""
    added = _fastsmote.condense(
        metric.embed(points, workers),
        candidates=candidates,
        store=store,
        is_own=is_own,
        k=k,
        needed=needed,
        metric=metric.native(),
        workers=workers,
    )
    return added.astype(np.int64)
