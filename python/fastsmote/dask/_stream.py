"""Random draws of which the client holds nothing for each new row."""

from functools import partial
from operator import getitem
from typing import Any

from fastsmote._common.types import Array, Positions
from fastsmote._parts.draws import Draws, Method, Normals, saved
from fastsmote._parts.lazy import Drawn, Lazy
from fastsmote._sampling.stream import Stream
from fastsmote.dask._tasks import Sealed, compute, later, persist, send


class _OnWorker(Lazy):
    """Draws that a worker holds. `array` is set only in the copies that reach the workers."""

    array: Array

    def __init__(self, count: int) -> None:
        self._count = count

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, rows: slice | Positions) -> Array:
        return self.array[rows]


class BlockStream(Stream):
    """Keeps the generator's state at the start of each block, so that any task can draw a block again."""

    def __init__(self, random_state: Any, block_rows: int) -> None:
        super().__init__(random_state)
        self._block_rows = block_rows
        self._held: dict[_OnWorker, Any] = {}

    def normal(self, count: int, width: int) -> Drawn:
        return Normals(self.rng, count, width, self._block_rows).skipped(self.rng)

    def draw(self, count: int, method: Method, *earlier: Drawn) -> Drawn:
        return Draws(self.rng, count, method, self._block_rows, earlier).skipped(self.rng)

    def draw_at_once(self, count: int, method: Method, *earlier: Drawn) -> Drawn:
        [outcome] = persist(
            [later(_draw, send(partial(_draw_from, saved(self.rng), method, count, earlier)))]
        )
        # The generator moves on as if it had drawn here.
        self.rng.set_state(compute(later(getitem, outcome, 1)))
        column = _OnWorker(count)
        self._held[column] = later(getitem, outcome, 0)
        return column

    def fetch(self, drawn: Drawn) -> Any:
        return compute(self._held.pop(drawn))

    def hold(self, column: Lazy) -> Drawn:
        return column

    def _direct(self) -> None:
        """None, since no array is drawn whole here."""

    def send_with_draws(self, value: Any) -> Any:
        """`send(value)`, for a value that may refer to what has been drawn at once since the last call."""
        held, self._held = self._held, {}
        return later(_with_arrays, send((value, list(held))), *held.values()) if held else send(value)


def _draw(draw: Any) -> Any:
    return draw()


def _draw_from(restore: Any, method: Method, count: int, earlier: tuple[Drawn, ...]) -> tuple[Array, Any]:
    rng = restore()
    return method(rng, range(count), *(column[:count] for column in earlier)), rng.get_state(legacy=False)


def _with_arrays(sent: tuple[Any, list[_OnWorker]], *arrays: Array) -> Sealed:
    value, columns = sent
    for column, array in zip(columns, arrays, strict=True):
        column.array = array
    return Sealed(value)
