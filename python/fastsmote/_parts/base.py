"""What every part of a plan can do."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import ClassVar, Self

import numpy as np

from fastsmote._common.threads import Workers
from fastsmote._common.types import Blocks, Floats, Positions, Rows


class Part:
    """Abstract, but no `ABC`, whose `isinstance` is slow enough for a small call to notice."""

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

    @abstractmethod
    def renumbered(self, kept: Positions) -> Self:
        """The same part for the table of only the rows `kept`, which ascend and include all that it reads."""

    def for_y(self) -> "Part":
        """The part that writes these rows of y."""
        return self


def spans(parts: Sequence[Part]) -> Iterator[tuple[Part, slice]]:
    """Each part, with its place in the result."""
    start = 0
    for part in parts:
        stop = start + len(part)
        yield part, slice(start, stop)
        start = stop
