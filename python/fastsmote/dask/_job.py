"""The job of an input that is spread over Dask partitions."""

from functools import cached_property, partial
from typing import Any, NoReturn

import numpy as np

from fastsmote._common.memory import runs
from fastsmote._common.threads import Workers
from fastsmote._common.types import Array, Codes, Mask, Positions
from fastsmote._parts import Copies, Part
from fastsmote._plan import Plan
from fastsmote._sampling.job import Job
from fastsmote._sampling.request import Needs, Request
from fastsmote._search.embedding import Embedding, Points
from fastsmote._search.engines import Engine
from fastsmote._search.ranking import DistanceSum
from fastsmote._search.space import Space
from fastsmote._tables import read_table
from fastsmote._tables.target import read_y
from fastsmote.dask import _search
from fastsmote.dask._gathered import Gathered
from fastsmote.dask._moments import moments_anywhere
from fastsmote.dask._output import Piece
from fastsmote.dask._partitions import Pair, Partition, Partitions
from fastsmote.dask._routing import Parcel, routed
from fastsmote.dask._stream import BlockStream
from fastsmote.dask._tasks import later

#: The most that a sampler may need here.
MOST_NEEDS = Needs.NEIGHBORS


class ClusterJob(Job):
    """Gathers the rows that are asked about, and leaves the rest where they are. Its result is `pieces`."""

    random: BlockStream

    def __init__(self, request: Request, data: Partitions, gathered: Gathered, workers: Workers) -> None:
        self.request = request
        self.random = BlockStream(request.random_state, data.block_rows)
        self.engine = _search.ClusterEngine(data.workers)
        self.target = data.target
        self.helpers = {}
        self.pieces: list[Piece] = []
        self._writes_doubles = False
        self._data = data
        self._gathered = gathered
        self._workers = workers
        self._space: Space | None = None
        self._classes: dict[int, Positions] = {}
        self._whole_classes_kept = np.zeros_like(data.target.counts)
        #: Rows that were kept (1) or left out of all rows (-1).
        self._listed: list[tuple[int, Positions]] = []

    def rows_of(self, code: int) -> Positions:
        if code not in self._classes:
            self._classes[code] = self._rows_in([code])
        return self._classes[code]

    def rows_outside(self, code: int) -> Positions:
        return self._rows_in([other for other in range(len(self.target.counts)) if other != code])

    def rows_at(self, code: int, ranks: Positions) -> Positions:
        return self._data.rows_at(code, ranks)

    def codes_of(self, rows: Array | None = None) -> Codes:
        return self._refuse_all_rows() if rows is None else self._data.codes_of(rows)

    def points(self, rows: Positions | None = None) -> Points:
        return self._refuse_all_rows() if rows is None else self.space(rows).points(rows)

    def data(self) -> NoReturn:
        self._refuse_all_rows()

    def keep_all(self, but: Positions | None = None) -> None:
        but = np.empty(0, np.int64) if but is None else but
        self._whole_classes_kept += self.target.counts
        self._listed.append((-1, but))
        self.pieces += [
            Piece(part.stop - part.start - len(rows), _without, (part, X, y, rows))
            for part, X, y, rows in self._data.locate(but)
        ]

    def keep_class(self, code: int) -> None:
        data = self._data
        self._whole_classes_kept[code] += self.target.counts[code]
        every = zip(data.class_counts[:, code].tolist(), data.parts, data.X, data.y, strict=True)
        self.pieces += [Piece(count, _of_class, (*partition, code)) for count, *partition in every]

    def keep(self, rows: Positions) -> None:
        self._listed.append((1, rows))
        order = rows.argsort(kind="stable")
        located = self._data.locate(rows[order])
        places = np.split(order, np.cumsum([len(own) for *_, own in located])[:-1])
        parcels = [later(_parcel, *where, at) for where, at in zip(located, places, strict=True) if len(at)]
        self.pieces += routed(parcels, [len(at) for at in places if len(at)], self._data.block_rows)

    def add(self, part: Part, parents: Positions | None) -> None:
        self.space(self._refuse_all_rows() if parents is None else parents)
        shared = (
            self._gathered.sent,
            self.random.send_with_draws(part),
            self._writes_doubles,
            self._data.workers,
        )
        self.pieces += [
            Piece(len(rows), _new_rows, (rows, *shared)) for rows in runs(len(part), self._data.block_rows)
        ]

    def write_doubles(self) -> None:
        self._writes_doubles = True

    def sources(self) -> None:
        return None

    def counts_kept(self) -> Positions:
        n_classes = len(self.target.counts)
        listed = (sign * np.bincount(self.codes_of(rows), minlength=n_classes) for sign, rows in self._listed)
        return sum(listed, self._whole_classes_kept)

    def space(self, rows: Positions) -> Space:
        gathered = self._gathered
        if gathered.include(rows) or self._space is None:
            table, moments = (
                read_table(gathered.pair[0], self._workers),
                partial(moments_anywhere, self._data),
            )
            # The scales cost two passes over X, so they outlive a growth of the table.
            scales = None if self._space is None else self._space.scales
            self._space = Space(
                table, self.request.features, gathered.survey, moments, gathered.positions, scales=scales
            )
        return self._space

    def find_nearest(self, engine: Engine, k: int, queries: Positions) -> Positions:
        points = self._points_among_all(engine, queries)
        return _search.nearest_anywhere(self._data, points, k) if len(points) else np.empty((0, k), np.int64)

    def find_nearest_or_strangers(self, engine: Engine, k: int, queries: Positions) -> Positions:
        if not len(queries):
            return self.find_nearest(engine, k, queries)
        points = self._points_among_all(engine, queries)
        return _search.nearest_or_strangers(self._data, points, k, self._classes.values())

    def find_nearest_outside(self, engine: Engine, k: int, code: int) -> Positions:
        return _search.nearest_outside(
            self._data, self._points_among_all(engine, self.rows_of(code)), k, code
        )

    def find_reached(self, engine: Engine, k: int, references: Positions, code: int) -> Mask:
        return _search.reached_anywhere(self._data, self._points_among_all(engine, references), k, code)

    def find_lowest(
        self, engine: Engine, score: DistanceSum, references: Positions, code: int, count: int
    ) -> Positions:
        return _search.lowest_anywhere(
            self._data, score, self._points_among_all(engine, references), code, count
        )

    def screen(self, rows: Positions, members: Positions | None) -> Positions:
        # A verdict would cost the pass over X that it is meant to save.
        return rows

    def schema(self) -> Pair:
        """X and y in the result's types. The gathered table has met every partition's column types."""
        X, y = self._gathered.pair
        table = read_table(X, self._workers)
        table = table.with_double_results() if self._writes_doubles else table
        return table.write([Copies(range(1))]).deliver(table.index_at(np.zeros(1, np.int64))), y

    def _rows_in(self, codes: list[int]) -> Positions:
        self._gathered.require_room_for(codes)
        return self._data.rows_in(codes)

    def _points_among_all(self, engine: Engine, rows: Positions) -> Points:
        self.require(Needs.NEIGHBORS)
        if engine is not self.engine:
            raise ValueError(
                "On Dask, a search of all rows takes an int for its neighbours, not an object, because it is "
                "split by partition."
            )
        return self.space(rows).points_in(self._embedding_of_all, rows)

    @cached_property
    def _embedding_of_all(self) -> Embedding:
        return self.space(np.zeros(1, np.int64)).embedding_of_all(self.target.n_rows)

    def _refuse_all_rows(self) -> NoReturn:
        self.require(Needs.ALL_ROWS)
        raise AssertionError("A sampler that needs all rows is refused before it has a job.")


def _without(part: Partition, X: Any, y: Any, rows: Positions) -> Pair:
    return part.take(X, y, np.delete(np.arange(len(y)), rows)) if len(rows) else (X, y)


def _of_class(part: Partition, X: Any, y: Any, code: int) -> Pair:
    return part.take(X, y, np.flatnonzero(part.codes(y) == code))


def _parcel(part: Partition, X: Any, y: Any, rows: Positions, places: Positions) -> Parcel:
    return part.take(X, y, rows), places


def _new_rows(
    rows: range, gathered: tuple[Pair, Positions], part: Part, writes_doubles: bool, workers: Workers
) -> Pair:
    """One block. Its draws restart from saved states, so a retried task gives the same rows."""
    (X, y), positions = gathered
    table = read_table(X, workers)
    table = table.with_double_results() if writes_doubles else table
    return Plan(table, read_y(y, workers), [part.take(rows).renumbered(positions)]).resample()
