"""The job of an input that is in memory."""

import numpy as np

from fastsmote._common.types import Array, Codes, Mask, Positions
from fastsmote._parts import Copies, Part
from fastsmote._plan import Plan
from fastsmote._sampling.job import Job
from fastsmote._sampling.request import Needs, Request
from fastsmote._sampling.stream import Stream
from fastsmote._search.embedding import Points
from fastsmote._search.engines import Engine, NativeEngine
from fastsmote._search.ranking import DistanceSum
from fastsmote._search.space import Space
from fastsmote._search.verdicts import verdicts
from fastsmote._tables import Table
from fastsmote._tables.target import Target

#: Once the rows in question pass this fraction of the table, a verdict for each is cheaper than a search.
_FRACTION_WORTH_SCREENING = 0.2


class MemoryJob(Job):
    """Its result is `parts`, to be written from `table`."""

    target: Target

    def __init__(self, request: Request, table: Table, y: Table, target: Target) -> None:
        self.request = request
        self.random = Stream(request.random_state)
        self.engine = NativeEngine()
        self.helpers = {}
        self.table = table
        self.parts: list[Part] = []
        self._y = y
        self.target = target
        self._space = Space(table, request.features, request.survey(table), classes=target.codes)
        self._all_points: Points | None = None

    def plan(self, keeps_index: bool) -> Plan:
        return Plan(self.table, self._y, self.parts or [Copies(range(0))], keeps_index)

    def rows_of(self, code: int) -> Positions:
        return self.target.rows_of(code)

    def rows_outside(self, code: int) -> Positions:
        return np.flatnonzero(self.target.codes != code)

    def rows_at(self, code: int, ranks: Positions) -> Positions:
        return self.target.rows_of(code).take(ranks)

    def codes_of(self, rows: Array | None = None) -> Codes:
        if rows is not None:
            return self.target.codes.take(rows)
        self.require(Needs.ALL_ROWS)
        return self.target.codes

    def points(self, rows: Positions | None = None) -> Points:
        if rows is not None:
            return self._space.points(rows)
        return self._points_for(Needs.ALL_ROWS)

    def data(self) -> tuple[Table, Table, Target]:
        self.require(Needs.ALL_ROWS)
        return self.table, self._y, self.target

    def keep_all(self, but: Positions | None = None) -> None:
        n_rows = self.table.n_rows
        self.parts.append(Copies(range(n_rows) if but is None else np.delete(np.arange(n_rows), but)))

    def keep_class(self, code: int) -> None:
        self.keep(self.rows_of(code))

    def keep(self, rows: Positions) -> None:
        self.parts.append(Copies(rows))

    def add(self, part: Part, parents: Positions | None) -> None:
        self.parts.append(part)

    def write_doubles(self) -> None:
        self.table = self.table.with_double_results()

    def sources(self) -> Positions:
        sources = np.concatenate([part.source() for part in self.parts])
        if all(isinstance(part, Copies) and not isinstance(part.rows, range) for part in self.parts):
            # One part is quicker to write than one for each class.
            self.parts = [Copies(sources.copy())]
        return sources

    def counts_kept(self) -> Positions:
        codes = np.concatenate([self.codes_of(part.source()) for part in self.parts])
        return np.bincount(codes, minlength=len(self.target.counts))

    def space(self, rows: Positions) -> Space:
        return self._space

    def find_nearest(self, engine: Engine, k: int, queries: Positions) -> Codes:
        return engine.nearest(self._points_for(Needs.NEIGHBORS), k, queries)

    def find_nearest_outside(self, engine: Engine, k: int, code: int) -> Codes:
        points = self._points_for(Needs.NEIGHBORS)
        return engine.nearest_to(points, k, self.rows_outside(code), points, self.rows_of(code)).rows

    def find_reached(self, engine: Engine, k: int, references: Positions, code: int) -> Mask:
        points = self._points_for(Needs.NEIGHBORS)
        return engine.reached(points, k, references, points, self.rows_outside(code))[references]

    def find_lowest(
        self, engine: Engine, score: DistanceSum, references: Positions, code: int, count: int
    ) -> Positions:
        points, rows = self._points_for(Needs.NEIGHBORS), self.rows_of(code)
        return score.least(engine, points, references, points, rows, count)[0]

    def screen(self, rows: Positions, members: Positions | None) -> Positions:
        points, codes = self._points_for(Needs.NEIGHBORS), self.target.codes
        if len(rows) <= _FRACTION_WORTH_SCREENING * len(codes if members is None else members):
            return rows
        judged = set(np.flatnonzero(np.bincount(codes[rows])).tolist())
        return rows[~verdicts(points, codes, judged, 1, 1, members)[0][rows]]

    def _points_for(self, needs: Needs) -> Points:
        self.require(needs)
        if self._all_points is None:
            self._all_points = self._space.points()
        return self._all_points
