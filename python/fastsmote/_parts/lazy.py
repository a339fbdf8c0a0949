"""Columns that have an item for each new row, and compute only the items that are asked for."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from fastsmote._common.types import Array, Positions

#: An array, or a `Lazy` column. Slicing either gives an array, so `Part.take` gives a part of arrays.
Drawn: TypeAlias = Any


class Lazy:
    #: Asking for any of this many rows costs as much as asking for them all.
    block_rows = 1

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __getitem__(self, rows: slice | Positions) -> Array: ...


class Numbers(Lazy):
    """0, 1, 2 and so on."""

    def __init__(self, count: int) -> None:
        self._count = count

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, rows: slice | Positions) -> Array:
        return np.arange(*rows.indices(self._count), dtype=np.int64) if isinstance(rows, slice) else rows


class Runs(Lazy):
    """0 until row `ends[0]`, then 1 until row `ends[1]`, and so on."""

    def __init__(self, ends: Positions) -> None:
        self._ends = ends

    def __len__(self) -> int:
        return int(self._ends[-1])

    def __getitem__(self, rows: slice | Positions) -> Array:
        if not isinstance(rows, slice):
            return self._ends.searchsorted(rows, side="right")
        start, stop, _ = rows.indices(len(self))
        first, last = self._ends.searchsorted([start, stop], side="right")
        edges = np.concatenate([[start], np.minimum(self._ends[first : last + 1], stop)])
        return np.arange(first, first + len(edges) - 1).repeat(edges[1:] - edges[:-1])


class _Mapped(Lazy):
    def __init__(self, function: Callable[..., Array], columns: tuple[Drawn, ...]) -> None:
        self._function = function
        self._columns = columns
        self.block_rows = max(map(block_rows, columns))

    def __len__(self) -> int:
        return len(self._columns[0])

    def __getitem__(self, rows: slice | Positions) -> Array:
        return self._function(*(column[rows] for column in self._columns))


def block_rows(column: Drawn) -> int:
    return column.block_rows if isinstance(column, Lazy) else 1


def mapped(function: Callable[..., Array], *columns: Drawn) -> Drawn:
    """`function(*columns)`, which must work row by row. It is lazy if any column is."""
    for column in columns:
        if isinstance(column, Lazy):
            return _Mapped(function, columns)
    return function(*columns)


def deferred(function: Callable[..., Array], *columns: Drawn) -> Drawn:
    """`mapped`, but always lazy, for a column that is too large to hold. Plans pickle `function`."""
    return _Mapped(function, columns)
