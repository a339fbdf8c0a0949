"""The runs of result rows that a plan is made of. `_new_rows` has the synthetic kinds.

A part knows its rows' origins and can fill numeric blocks. It knows nothing of containers.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np

from fastsmote import _fastsmote
from fastsmote._threads import Workers
from fastsmote._types import Array, Floats, Positions, Rows, as_index, as_positions, pick

#: Cells of a temporary that is made a slice at a time: 8 MB of floats.
CELLS_A_SLICE = 1 << 20


Blocks = Sequence[Array]


def runs(n_rows: int, size: int) -> Iterator[range]:
    return (range(start, min(start + size, n_rows)) for start in range(0, n_rows, size))


def slices(n_rows: int, width: int, least_rows: int = 1) -> Iterator[range]:
    return runs(n_rows, max(least_rows, CELLS_A_SLICE // width))


def gather(inputs: Blocks, rows: Rows, workers: Workers) -> list[Array]:
    outputs = [np.empty((len(rows), block.shape[1]), block.dtype) for block in inputs]
    _fastsmote.copy_rows(inputs, outputs, rows, workers)
    return outputs


class Part(ABC):
    is_synthetic: ClassVar[bool] = False

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, rows: Rows) -> Self:
        """The part that has only these of its rows."""

    @abstractmethod
    def fill(self, inputs: Blocks, outputs: Blocks, workers: Workers) -> None:
        """Write the rows into `outputs`, given the table's numeric columns as `inputs`."""

    @abstractmethod
    def source(self) -> Positions: ...

    def neighbor(self) -> Positions:
        return np.full(len(self), -1, np.int64)

    def step(self) -> Floats:
        return np.zeros(len(self))

    def donors(self, column: int) -> Positions:
        """The input rows that supply a column which is copied instead of computed."""
        return self.source()


def spans(parts: Sequence[Part]) -> Iterator[tuple[Part, slice]]:
    """Each part, with its place in the result."""
    start = 0
    for part in parts:
        yield part, slice(start, start + len(part))
        start += len(part)


@dataclass
class Copies(Part):
    """Input rows, bit for bit."""

    rows: Rows

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: Rows) -> Self:
        return replace(self, rows=pick(self.rows, rows))

    def fill(self, inputs: Blocks, outputs: Blocks, workers: Workers) -> None:
        _fastsmote.copy_rows(inputs, outputs, self.rows, workers)

    def source(self) -> Positions:
        return as_positions(self.rows)


@dataclass
class Repeats(Part):
    """One input row many times: the label of a class's new rows."""

    row: int
    count: int

    def __len__(self) -> int:
        return self.count

    def take(self, rows: Rows) -> Self:
        return replace(self, count=len(rows))

    def fill(self, inputs: Blocks, outputs: Blocks, workers: Workers) -> None:
        _fastsmote.copy_rows(inputs, outputs, int(self.row), workers)

    def source(self) -> Positions:
        return np.full(self.count, self.row, np.int64)


class Category(NamedTuple):
    """New row `i` takes its value in a categorical column from the input row `rows[picks[i]]`."""

    rows: Positions
    picks: Array


@dataclass(kw_only=True)
class Synthetic(Part):
    """New rows of one class."""

    is_synthetic: ClassVar[bool] = True

    #: An input row that has the class's label.
    example: int
    #: The categorical columns, which `fill` leaves out.
    categories: dict[int, Category] = field(default_factory=dict)

    def take(self, rows: Rows) -> Self:
        categories = {j: Category(c.rows, c.picks[as_index(rows)]) for j, c in self.categories.items()}
        return replace(self._take(rows), categories=categories)

    @abstractmethod
    def _take(self, rows: Rows) -> Self: ...

    def donors(self, column: int) -> Positions:
        rows, picks = self.categories[column]
        return rows.take(picks)

    def inputs(self) -> Positions:
        """Every input row that writing the part reads, with repeats."""
        rows = np.concatenate(
            [[self.example], self.source(), self.neighbor(), *map(self.donors, self.categories)]
        )
        return rows[rows >= 0]

    def renumbered(self, kept: Positions) -> Self:
        """The same part for the table of only the rows `kept`, which ascend and include its `inputs`."""
        categories = {j: Category(kept.searchsorted(c.rows), c.picks) for j, c in self.categories.items()}
        return replace(
            self._renumbered(kept), example=int(kept.searchsorted(self.example)), categories=categories
        )

    def _renumbered(self, kept: Positions) -> Self:
        return self
