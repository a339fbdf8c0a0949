"""The edges from seed rows to their neighbours, along which new rows are made."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fastsmote._common.types import Array, Codes, Floats, Positions
from fastsmote._parts.lazy import Drawn, Lazy, mapped
from fastsmote._search.embedding import Points
from fastsmote._search.engines import Engine, NativeEngine, without_self


class Pairs(NamedTuple):
    """For each new row, the row that it starts from and the one that it moves toward, as places in `rows`."""

    #: Input positions. The first has the class of the new rows.
    rows: Positions
    sources: Drawn
    neighbors: Drawn


@dataclass
class Graph:
    """Edge `i * k + rank` leads from seed `i` to its neighbour of that rank. It is searched on first use."""

    #: The input positions that seeds and neighbours are places in.
    rows: Positions
    #: None means that every row is one.
    seeds: Positions | None
    k: int
    engine: Engine
    #: What to search; None if the neighbours are given.
    points: Points | None
    found: Codes | None = None

    @property
    def n_edges(self) -> int:
        return len(self.rows if self.seeds is None else self.seeds) * self.k

    def neighbors(self) -> Codes:
        """Each seed's k neighbours, nearest first."""
        if self.found is None:
            assert self.points is not None
            self.found = self.engine.nearest(self.points, self.k, self.seeds)
        return self.found

    def distances(self) -> Floats:
        """How far those neighbours are. Each call searches, and `neighbors` then does not need to."""
        if (points := self.points) is None:
            raise TypeError("Only a graph within one set of points has distances.")
        seeds = np.arange(len(points)) if self.seeds is None else self.seeds
        rows, distances = self.engine.nearest_to(points, self.k + 1, None, points, seeds)
        self.found = without_self(rows, seeds)
        return distances[:, 1:]

    def pairs(self, edges: Drawn) -> Pairs:
        """The two ends of each of `edges`."""
        if self.found is None and isinstance(self.engine, NativeEngine) and not isinstance(edges, Lazy):
            assert self.points is not None
            return Pairs(self.rows, *self.engine.pairs(self.points, self.k, self.seeds, edges))
        sources = mapped(partial(_starts, self.seeds, self.k), edges)
        return Pairs(self.rows, sources, mapped(self.neighbors().take, edges))

    def reduced_to(self, edges: Drawn) -> tuple["Graph", Drawn]:
        """Before any search: if `edges` are few, the graph of only their seeds, and their numbers in it."""
        if len(edges) * self.k >= self.n_edges:
            return self, edges
        places, ranks = np.divmod(edges[: len(edges)], self.k)
        used, places = np.unique(places, return_inverse=True)
        return replace(self, seeds=used if self.seeds is None else self.seeds[used]), places * self.k + ranks


def _starts(seeds: Positions | None, k: int, edges: Positions) -> Array:
    return (edges // k if seeds is None else seeds.take(edges // k)).astype(np.uint32)
