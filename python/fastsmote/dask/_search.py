"""Neighbour searches spread over the workers."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fastsmote import _kernels
from fastsmote._common.threads import Workers
from fastsmote._common.types import Array, Codes, Floats, Mask, Positions
from fastsmote._search.embedding import Embedding, Points
from fastsmote._search.engines import Engine, NativeEngine, without_self
from fastsmote._search.ranking import DistanceSum, lowest
from fastsmote.dask._partitions import Partition, Partitions
from fastsmote.dask._tasks import compute, later, n_threads, reduce_in_a_tree, send

#: Each task indexes its references anew, which this many queries repay.
_QUERIES_PER_TASK = 1 << 15
_MOST_TASKS = 256
#: The candidates that a partition returns to a merge, at 16 bytes each.
_CANDIDATES_PER_TASK = 1 << 21
#: With fewer queries, reading a partition takes longer than searching it.
_QUERIES_WORTH_WAVES = 1 << 12
_MOST_WAVES = 8
#: Threads wait at the end of each wave, so a wave must keep them busy for a while.
_LEAST_TASKS_PER_THREAD = 2

#: Input positions, and a distance or score for each.
_Scored = tuple[Positions, Floats]


class ClusterEngine(Engine):
    """Searches among gathered rows, with the queries dealt out to workers that each have these threads."""

    def __init__(self, workers: Workers) -> None:
        self._workers = workers

    def nearest(
        self, points: Points, k: int, queries: Positions | None = None, references: Positions | None = None
    ) -> Codes:
        queries = np.arange(len(points)) if queries is None else queries
        return _dealt_out(NativeEngine().nearest, points, k, queries, references, self._workers)

    nearest_to = NativeEngine.nearest_to


def _dealt_out(
    search: Callable[..., Array],
    points: Points,
    k: int,
    queries: Positions,
    references: Positions | None,
    workers: Workers,
) -> Array:
    """`search(points, k, queries, references)`, with the queries in tasks if they are enough for two."""
    if len(queries) <= _QUERIES_PER_TASK:
        return search(points, k, queries, references)
    sent = send(replace(points, workers=workers))
    batches = np.array_split(queries, min(-(-len(queries) // _QUERIES_PER_TASK), _MOST_TASKS))
    return np.concatenate(compute([later(search, sent, k, batch, references) for batch in batches]))


def nearest_anywhere(data: Partitions, queries: Points, k: int) -> Positions:
    """Each query's k nearest other rows of the whole input, merged from each partition's own."""
    assert queries.rows is not None
    return without_self(nearest_outside(data, queries, k + 1, None), queries.rows)


def nearest_or_strangers(
    data: Partitions, queries: Points, k: int, classes: Iterable[Positions]
) -> Positions:
    """`nearest_anywhere`, but a query leaves the search once it has k rows nearer than any of its class.

    `classes` has the rows of some classes. The partitions are searched in waves, each for the queries left.
    """
    assert queries.rows is not None
    n_waves = min(_MOST_WAVES, len(data.parts) // (_LEAST_TASKS_PER_THREAD * n_threads()))
    if n_waves < 2 or len(queries) < _QUERIES_WORTH_WAVES:
        return nearest_anywhere(data, queries, k)
    limits = _gaps_within_classes(data, queries, classes)
    nearest = np.empty((len(queries), k + 1), np.int64)
    left, found = np.arange(len(queries)), _nothing_for(len(queries))
    for wave in range(n_waves):
        # Every wave spans the input, in case that is sorted.
        batch = queries.embedding, queries.coordinates[left]
        rows, gaps = _merge(k + 1, found, _nearest_in(data, slice(wave, None, n_waves), *batch, k + 1, None))
        is_stranger = (gaps < limits[left, None]) & (rows != queries.rows[left, None])
        is_done = (is_stranger.sum(axis=1) >= k) | (wave == n_waves - 1)
        # A list is short only if the waves so far had k rows in all.
        if rows.shape[1] > k:
            nearest[left[is_done]] = rows[is_done]
            left, rows, gaps = left[~is_done], rows[~is_done], gaps[~is_done]
        found = rows, gaps
        if not len(left):
            break
    return without_self(nearest, queries.rows)


def _gaps_within_classes(data: Partitions, queries: Points, classes: Iterable[Positions]) -> Floats:
    """Each query's reduced distance to the nearest other row of its class, or 0 if not all are queries."""
    assert queries.rows is not None
    gaps = np.zeros(len(queries))
    for rows in classes:
        places = np.flatnonzero(np.isin(queries.rows, rows))
        if len(rows) > 1 and np.isin(rows, queries.rows).all():
            gaps[places] = _dealt_out(_gaps, queries, 1, places, places, data.workers)[:, 0]
    return gaps


def _gaps(points: Points, k: int, queries: Positions, references: Positions) -> Floats:
    return _kernels.nearest(
        points.coordinates,
        k=k,
        references=references,
        queries=queries,
        metric=points.metric,
        with_distances=True,
        reduced=True,
        workers=points.workers,
    ).distances


def nearest_outside(data: Partitions, queries: Points, k: int, code: int | None) -> Positions:
    """Each query's k nearest rows of the whole input, leaving out those of the class `code`."""
    return _nearest_in(data, slice(None), queries.embedding, queries.coordinates, k, code)[0]


def _nearest_in(
    data: Partitions, which: slice, embedding: Embedding, queries: Array, k: int, code: int | None
) -> _Scored:
    batches = np.array_split(queries, -(-len(queries) * k // _CANDIDATES_PER_TASK))
    searches = [
        data.each(_nearest_in_partition, send((embedding, batch)), k, code)[which] for batch in batches
    ]
    rows, gaps = zip(
        *compute([reduce_in_a_tree(partial(_merge, k), tasks) for tasks in searches]), strict=True
    )
    return np.concatenate(rows), np.concatenate(gaps)


def _nothing_for(n_queries: int) -> _Scored:
    return np.empty((n_queries, 0), np.int64), np.empty((n_queries, 0))


def _nearest_in_partition(part: Partition, X: Any, y: Any, sent: Any, k: int, code: int | None) -> _Scored:
    embedding, queries = sent
    references = None if code is None else np.flatnonzero(part.codes(y) != code)
    if not (k := min(k, len(y if references is None else references))):
        return _nothing_for(len(queries))
    points = embedding.points(part.table(X))
    rows, distances = _kernels.nearest(
        points.coordinates,
        k=k,
        references=references,
        others=queries,
        metric=points.metric,
        with_distances=True,
        reduced=True,
        workers=part.workers,
    )
    return rows.astype(np.int64) + part.start, distances


def _merge(k: int, *lists: _Scored) -> _Scored:
    rows, distances = map(np.hstack, zip(*lists, strict=True))
    if not rows.size:
        return rows, distances
    best = _kernels.merge_neighbors(rows, distances, k=k)
    return np.take_along_axis(rows, best, axis=1), np.take_along_axis(distances, best, axis=1)


def reached_anywhere(data: Partitions, references: Points, k: int, code: int) -> Mask:
    """Which references are among the k nearest references of any row outside a class."""
    masks = data.each(_reached_from_partition, send(replace(references, workers=data.workers)), k, code)
    is_reached: Mask = compute(reduce_in_a_tree(_any_of, masks))
    return is_reached


def _reached_from_partition(part: Partition, X: Any, y: Any, references: Points, k: int, code: int) -> Mask:
    rows, points = np.flatnonzero(part.codes(y) != code), references.embedding.points(part.table(X))
    return NativeEngine().reached(references, k, None, points, rows)


def _any_of(*masks: Mask) -> Any:
    return np.any(masks, axis=0)


def lowest_anywhere(
    data: Partitions, score: DistanceSum, references: Points, code: int, count: int
) -> Positions:
    """The `count` rows of a class that score lowest, merged from each partition's own."""
    sent = send(replace(references, workers=data.workers))
    scored = data.each(_lowest_in_partition, sent, score, code, count)
    rows: Positions = compute(reduce_in_a_tree(partial(_lowest_of, count), scored))[0]
    return rows


def _lowest_in_partition(
    part: Partition, X: Any, y: Any, references: Points, score: DistanceSum, code: int, count: int
) -> _Scored:
    rows, points = np.flatnonzero(part.codes(y) == code), references.embedding.points(part.table(X))
    rows, scores = score.least(NativeEngine(), references, None, points, rows, count)
    return rows + part.start, scores


def _lowest_of(count: int, *scored: _Scored) -> _Scored:
    rows, scores = map(np.concatenate, zip(*scored, strict=True))
    best = lowest(scores, count)
    return rows[best], scores[best]
