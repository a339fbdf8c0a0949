"""Ranking rows by their distance to a set of references, as NearMiss does."""

from typing import NamedTuple

import numpy as np

from fastsmote import _kernels
from fastsmote._common.types import Floats, Positions
from fastsmote._search.embedding import Points
from fastsmote._search.engines import Engine, NativeEngine

#: With fewer queries for each that is kept, too few are ruled out to repay a second search of the rest.
_QUERIES_PER_CONTENDER = 32


class DistanceSum(NamedTuple):
    """A row's summed distance to its k nearest, or farthest, references."""

    k: int
    farthest: bool = False

    def __call__(
        self, engine: Engine, points: Points, references: Positions | None, others: Points, queries: Positions
    ) -> Floats:
        sums: Floats = engine.nearest_to(
            points, self.k, references, others, queries, self.farthest
        ).distances.sum(axis=1)
        return sums

    def least(
        self,
        engine: Engine,
        points: Points,
        references: Positions | None,
        others: Points,
        queries: Positions,
        count: int,
    ) -> tuple[Positions, Floats]:
        """The `count` queries with the lowest sums, in the order of `lowest`, and those sums."""
        is_few = 0 < count * _QUERIES_PER_CONTENDER <= len(queries)
        if is_few and isinstance(engine, NativeEngine) and not self.farthest:
            queries = _kernels.contenders(
                points.coordinates,
                references=references,
                others=others.coordinates,
                queries=queries,
                k=self.k,
                count=count,
                metric=points.metric,
                workers=others.workers,
            )
        sums = self(engine, points, references, others, queries)
        best = lowest(sums, count)
        return queries[best], sums[best]


def lowest(scores: Floats, count: int) -> Positions:
    """The places of the `count` lowest scores, in order, the earlier first among equals."""
    if not 0 < count < len(scores):
        return scores.argsort(kind="stable")[:count]
    places = np.flatnonzero(scores <= np.partition(scores, count - 1)[count - 1])
    return places[scores[places].argsort(kind="stable")[:count]]
