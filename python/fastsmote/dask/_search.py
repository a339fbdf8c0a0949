"""Neighbour searches spread over the workers."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fastsmote import _kernels
from fastsmote._common.threads import Workers
from fastsmote._common.types import Codes, Floats, Mask, Positions
from fastsmote._search.embedding import Points
from fastsmote._search.engines import Engine, NativeEngine, without_self
from fastsmote._search.ranking import DistanceSum, lowest
from fastsmote.dask._partitions import Partition, Partitions
from fastsmote.dask._tasks import compute, later, reduce_in_a_tree, send

#: Each task indexes its references anew, which this many queries repay.
_QUERIES_PER_TASK = 1 << 15
_MOST_TASKS = 256
#: The candidates that a partition returns to a merge, at 16 bytes each.
_CANDIDATES_PER_TASK = 1 << 21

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
        sent = send(replace(points, workers=self._workers))
        batches = np.array_split(queries, np.clip(-(-len(queries) // _QUERIES_PER_TASK), 1, _MOST_TASKS))
        return np.concatenate(
            compute([later(NativeEngine().nearest, sent, k, batch, references) for batch in batches])
        )

    nearest_to = NativeEngine.nearest_to


def nearest_anywhere(data: Partitions, queries: Points, k: int) -> Positions:
    """Each query's k nearest other rows of the whole input, merged from each partition's own."""
    assert queries.rows is not None
    return without_self(nearest_outside(data, queries, k + 1, None), queries.rows)


def nearest_outside(data: Partitions, queries: Points, k: int, code: int | None) -> Positions:
    """Each query's k nearest rows of the whole input, leaving out those of the class `code`."""
    batches = np.array_split(queries.coordinates, -(-len(queries) * k // _CANDIDATES_PER_TASK))
    searches = [
        data.each(_nearest_in_partition, send((queries.embedding, batch)), k, code) for batch in batches
    ]
    found = compute([reduce_in_a_tree(partial(_merge, k), tasks) for tasks in searches])
    return np.concatenate([rows for rows, _ in found])


def _nearest_in_partition(part: Partition, X: Any, y: Any, sent: Any, k: int, code: int | None) -> _Scored:
    embedding, queries = sent
    references = None if code is None else np.flatnonzero(part.codes(y) != code)
    if not (k := min(k, len(y if references is None else references))):
        return np.empty((len(queries), 0), np.int64), np.empty((len(queries), 0))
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
