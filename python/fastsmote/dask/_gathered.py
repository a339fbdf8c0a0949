"""The rows of the input that the client and every worker hold."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import distributed
import numpy as np
from dask.utils import format_bytes, parse_bytes

from fastsmote._common.types import Positions
from fastsmote._search.survey import Survey
from fastsmote._tables import Table
from fastsmote.dask._partitions import Pair, Partition, Partitions, join_pairs, take
from fastsmote.dask._tasks import ask_workers, compute, later, send

#: A worker holds the gathered rows, a copy for searching, their neighbours and its partitions.
_FRACTION_OF_A_WORKER = 0.25


class Gathered:
    """Starts with the classes `codes`, from the first pass over X, in which `survey` sees every partition."""

    #: The rows and their labels in the user's containers, and their ascending input positions.
    pair: Pair
    positions: Positions

    def __init__(
        self, data: Partitions, codes: list[int], survey: Callable[[Table], Survey], limit: int | str | None
    ) -> None:
        self._data = data
        self._limit = _default_limit() if limit is None else parse_bytes(limit)
        self.require_room_for(codes)
        pairs, positions, found = zip(*data.first_pass(partial(_rows_of_classes, codes, survey)), strict=True)
        self.survey = Survey.merge(found)
        self._hold(pairs, positions)

    def require_room_for(self, codes: Sequence[int]) -> None:
        target = self._data.target
        self._require_room(int(target.counts[codes].sum()), " of " + ", ".join(map(target.name, codes[:20])))

    def include(self, rows: Positions) -> bool:
        """Gather those of `rows` that are missing, and tell whether any were."""
        is_held = self.positions.take(self.positions.searchsorted(rows), mode="clip") == rows
        if is_held.all():
            return False
        missing = np.unique(rows[~is_held])
        self._require_room(len(self.positions) + len(missing), " that are needed together")
        tasks = [later(part.take, X, y, own) for part, X, y, own in self._data.locate(missing) if len(own)]
        self._hold([self.pair, *compute(tasks)], [self.positions, missing])
        return True

    @cached_property
    def sent(self) -> Any:
        """The task that holds `pair` and `positions`."""
        return send((self.pair, self.positions))

    def _hold(self, pairs: Sequence[Pair], positions: Sequence[Positions]) -> None:
        X, y = join_pairs(pairs)
        order = (joined := np.concatenate(positions)).argsort(kind="stable")
        self.pair, self.positions = (take(X, order), take(y, order)), joined[order]
        vars(self).pop("sent", None)

    def _require_room(self, n_rows: int, which: str) -> None:
        if (needed := n_rows * self._data.row_bytes) > self._limit:
            raise MemoryError(
                f"The {n_rows:,} rows{which} take {format_bytes(needed)} and must fit each worker, but the "
                f"limit is {format_bytes(self._limit)}. Give the workers more memory (the limit is a quarter "
                "of it), or pass a larger gather_limit."
            )


def _rows_of_classes(
    codes: list[int], survey: Callable[[Table], Survey], part: Partition, X: Any, y: Any
) -> tuple[Pair, Positions, Survey]:
    found = survey(part.table(X))
    is_wanted = np.isin(part.codes(y), codes)
    # The input's first row keeps the gathered table from ever being empty.
    is_wanted[0] |= part.start == 0
    rows = is_wanted.nonzero()[0]
    return part.take(X, y, rows), rows + part.start, found


def _default_limit() -> int:
    limits = ask_workers(lambda dask_worker: dask_worker.memory_manager.memory_limit)
    return int(_FRACTION_OF_A_WORKER * min(filter(None, limits), default=distributed.system.MEMORY_LIMIT))
