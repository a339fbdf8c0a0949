"""The neighbour questions that samplers ask. Rows are input positions, wherever the input is."""

from abc import abstractmethod
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, Protocol

import numpy as np

from fastsmote import _kernels
from fastsmote._common.types import Array, Codes, Floats, Mask, Positions
from fastsmote._search.embedding import Points
from fastsmote._search.engines import Engine, NativeEngine
from fastsmote._search.graph import Graph
from fastsmote._search.ranking import DistanceSum
from fastsmote._search.verdicts import verdicts
from fastsmote._tables.target import FOR_NUMBERS, ClassCounts


class Searchable(Protocol):
    """What a search needs of the input. A row is its position in the user's X, and a class is its code."""

    #: The classes and their sizes.
    target: ClassCounts

    @abstractmethod
    def rows_of(self, code: int) -> Positions:
        """The rows of a class, ascending."""

    @abstractmethod
    def codes_of(self, rows: Array | None = None) -> Codes:
        """The classes of an array of rows, or of all rows."""

    @abstractmethod
    def points(self, rows: Positions | None = None) -> Points:
        """Some rows, or all rows, as points to be searched among themselves."""

    @abstractmethod
    def find_nearest(self, engine: Engine, k: int, queries: Positions) -> Array:
        """The k nearest other rows of each query, among all rows."""

    def find_nearest_or_strangers(self, engine: Engine, k: int, queries: Positions) -> Array:
        """The same, but a query whose k nearest all have other classes may get any k such rows."""
        return self.find_nearest(engine, k, queries)

    @abstractmethod
    def find_nearest_outside(self, engine: Engine, k: int, code: int) -> Array:
        """For each row of a class, its k nearest rows of other classes."""

    @abstractmethod
    def find_reached(self, engine: Engine, k: int, references: Positions, code: int) -> Mask:
        """Which `references` are among the k nearest references of any row outside a class."""

    @abstractmethod
    def find_lowest(
        self, engine: Engine, score: DistanceSum, references: Positions, code: int, count: int
    ) -> Positions:
        """The `count` rows of a class whose `score` against the references is lowest, in that order."""

    @abstractmethod
    def screen(self, rows: Positions, members: Positions | None) -> Positions:
        """`rows`, less any whose nearest member is cheaply shown to have their own class."""


@dataclass
class Search:
    """A parameter such as `k_neighbors`, ready to answer."""

    data: Searchable
    engine: Engine
    k: int
    #: What the sampler shows as `nn_`: the user's object, or an unfitted `NearestNeighbors`.
    estimator: Any
    name: str
    #: Whether the estimator's `n_neighbors` is k + 1, since a row finds itself.
    counts_itself: bool

    def with_k(self, k: int) -> "Search":
        return replace(self, k=k)

    def require_rows(self, code: int | None = None, n_rows: int | None = None) -> None:
        """Fail unless a class, the whole table, or `n_rows` of it are enough to search."""
        target = self.data.target
        if n_rows is None:
            n_rows = target.n_rows if code is None else int(target.counts[code])
        if n_rows < (needed := self.k + self.counts_itself):
            most = n_rows - self.counts_itself
            advice = f"Set {self.name} to {most} or less" if most > 0 else "Use a random sampler"
            raise ValueError(
                f"Expected n_neighbors <= n_samples_fit, but {self.name}={self.k} needs {needed} rows and "
                f"{'X' if code is None else target.name(code)} has {n_rows}. {advice}"
                f"{'' if code is None else ', or leave the class out of sampling_strategy'}."
                + (f" {FOR_NUMBERS}" if target.looks_numeric() else "")
            )

    def within(self, points: Points, seeds: Positions | None = None) -> Graph:
        """The edges from `seeds`, which are places among `points`, to their k nearest other points."""
        assert points.rows is not None
        return Graph(points.rows, seeds, self.k, self.engine, points)

    def within_class(self, code: int, seeds: Positions | None = None) -> Graph:
        """The same among the rows of a class."""
        self.require_rows(code)
        return self.within(self.data.points(self.data.rows_of(code)), seeds)

    def across_classes(self, groups: list[Positions]) -> Iterator[Graph]:
        """For each group of rows, the edges from them to their k nearest of any class, from one search."""
        found = _split_like(self.nearest(np.concatenate(groups)), groups) if groups else []
        for seeds, neighbors in zip(groups, found, strict=True):
            rows = np.concatenate([seeds, neighbors.ravel()])
            places = np.arange(len(seeds), len(rows), dtype=np.uint32).reshape(-1, self.k)
            yield Graph(rows, np.arange(len(seeds)), self.k, self.engine, None, places)

    def nearest(self, rows: Positions, members: Positions | None = None) -> Array:
        """The k nearest other rows of each of `rows`, in the whole table or among its `members`."""
        if members is not None:
            return self.engine.nearest(self.data.points(), self.k, rows, members)
        self.require_rows()
        return self.data.find_nearest(self.engine, self.k, rows)

    def strangers(self, groups: list[Positions]) -> list[Positions]:
        """For each row of each group, how many of its k nearest in the whole table have another class."""
        if not groups:
            return []
        rows = np.concatenate(groups)
        self.require_rows()
        nearest = self.data.find_nearest_or_strangers(self.engine, self.k, rows)
        codes = self.data.codes_of(np.column_stack([rows, nearest]))
        counts = (codes[:, 1:] != codes[:, :1]).sum(axis=1)
        return _split_like(counts, groups)

    def nearest_outside(self, code: int) -> Array:
        """For each row of a class, its k nearest rows of other classes."""
        target = self.data.target
        if (n_others := target.n_rows - int(target.counts[code])) < self.k:
            raise ValueError(
                f"{self.name} is {self.k}, but only {n_others} rows are outside {target.name(code)}."
            )
        return self.data.find_nearest_outside(self.engine, self.k, code)

    def found_from_outside(self, code: int, rows: Positions) -> Mask:
        """Which of `rows` are among the k nearest, of those rows, of any row outside a class."""
        if len(rows) <= self.k:
            return np.ones(len(rows), bool)
        return self.data.find_reached(self.engine, self.k, rows, code)

    def closest_to(self, references: Positions, code: int, count: int, farthest: bool = False) -> Positions:
        """The `count` rows of a class with the least summed distance to their k nearest or farthest
        `references`, the closest first."""
        score = DistanceSum(min(self.k, len(references)), farthest)
        return self.data.find_lowest(self.engine, score, references, code, count)

    def near_strangers(self, rows: Positions, members: Positions | None = None) -> Positions:
        """`rows`, less any whose nearest member is cheaply shown to have their own class."""
        return self.data.screen(rows, members)

    # The rest need all rows at once.

    def nearest_to(self, rows: Positions, references: Positions) -> Codes:
        """The k nearest `references` of each of `rows`, which may find itself."""
        points = self.data.points()
        return self.engine.nearest_to(points, self.k, references, points, rows).rows

    def distance_sums(self, rows: Positions, references: Positions) -> Floats:
        """The summed distance from each of `rows` to its k nearest `references`."""
        points = self.data.points()
        return DistanceSum(self.k)(self.engine, points, references, points, rows)

    def verdicts(self, judged: Collection[int], needed: int, members: Positions | None) -> tuple[Mask, Mask]:
        """Which rows surely have, and surely lack, `needed` of their own class among their k nearest."""
        judged = judged if isinstance(self.engine, NativeEngine) else ()
        return verdicts(self.data.points(), self.data.codes_of(), judged, self.k, needed, members)

    def vote(self, voters: Array) -> Codes:
        """For each row of `voters`, the most frequent of their classes; the lowest code on a tie."""
        voters = voters.astype(np.uint32, copy=False)
        return _kernels.commonest(self.data.codes_of(), voters=voters, workers=self.data.points().workers)

    def condense(self, rows: Positions, store: Positions, is_own: Mask, needed: int) -> Positions:
        """The `rows` that join the store, in turn, since under `needed` of their k nearest in it are own."""
        points = self.data.points()
        return _kernels.condense(
            points.coordinates,
            candidates=rows,
            store=store,
            is_own=is_own,
            k=self.k,
            needed=needed,
            metric=points.metric,
            workers=points.workers,
        )


def _split_like(values: Array, groups: list[Positions]) -> list[Array]:
    ends = accumulate(map(len, groups))
    return [values[end - len(group) : end] for group, end in zip(groups, ends, strict=True)]
