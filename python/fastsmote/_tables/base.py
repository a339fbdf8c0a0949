"""What samplers may ask of any table."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from fastsmote import _kernels
from fastsmote._common.threads import Workers
from fastsmote._common.types import Array, Positions, Rows
from fastsmote._kernels import gather
from fastsmote._parts import Bounds, Part, Synthetic
from fastsmote._tables.kinds import Kind
from fastsmote._tables.levels import Levels, number_levels

LARGEST_EXACT_INTEGER = 2**53

#: Column numbers in ascending order, or None for all of them.
Columns = Sequence[int] | None


class UnusableColumn(ValueError, TypeError):
    """A column that cannot serve as numbers. The sampler adds what to do instead.

    It has both bases because imbalanced-learn raises the first for text and the second for other objects.
    """

    def __init__(self, message: str, *, is_missing: bool = False) -> None:
        super().__init__(message)
        self.is_missing = is_missing


def not_numbers(found: Any, name: str) -> UnusableColumn:
    return UnusableColumn(f"X has {found} values in {name}, which are not numbers.")


class Table:
    n_rows: int
    n_columns: int
    workers: Workers
    #: The user's container was 1-D.
    is_vector = False
    is_sparse = False
    #: `blocks` has to convert every value, so `blocks_at` is the way to some of the rows.
    converts_blocks = False
    #: Where the table starts in the user's data, for messages about a partition.
    first_row = 0
    #: The column labels of a data frame.
    names: list[Any] | None = None

    @abstractmethod
    def blocks(self, columns: Columns = None) -> list[Array]:
        """The columns as 2-D arrays of types that the kernels take, side by side. A blank is NaN."""

    @abstractmethod
    def values(self, column: int, rows: Rows) -> Array:
        """Some values of a column, as NumPy holds them."""

    @abstractmethod
    def write(self, parts: Sequence[Part]) -> "Table":
        """The table of the same kind and schema that has the rows of `parts`."""

    @abstractmethod
    def deliver(self, index: Any = None) -> Any:
        """The table in the user's container. pandas gets `index`, or counts from 0."""

    @abstractmethod
    def row_bytes(self, rows: Positions | None = None) -> int:
        """About what a row of the result takes: on average over the table, or over a few `rows`."""

    @abstractmethod
    def column_kinds(self) -> list[Kind]: ...

    def columns_of_kinds(self, kinds: tuple[Kind, ...]) -> list[int]:
        found = self.column_kinds()
        return [j for j, kind in enumerate(found) if kind in kinds] if any(map(found.count, kinds)) else []

    def __getstate__(self) -> dict[str, Any]:
        # A progress bar belongs to this process.
        return vars(self) | {"workers": Workers(self.workers.threads)}

    def _copy(self) -> Self:
        table = object.__new__(type(self))
        table.__dict__ = self.__dict__.copy()
        return table

    def deliver_rows(self, index: Any = None) -> list[Any]:
        """Each row on its own, as the user's container gives it."""
        whole = self.deliver(index)
        return [whole[i] if self.is_vector else whole[i : i + 1] for i in range(self.n_rows)]

    def is_ragged(self) -> bool:
        """Whether some rows can take much more memory than others."""
        return False

    def index_at(self, rows: Positions) -> Any:
        """The pandas index of these rows, if there is one."""
        return None

    def numbered(self, columns: Columns) -> Sequence[int]:
        return range(self.n_columns) if columns is None else columns

    def with_double_results(self) -> Self:
        """The table that writes float64 where a NumPy array has float32."""
        return self

    def describe(self, column: int) -> str:
        return f"column {column if self.names is None else self.names[column]!r}"

    def keys(self, column: int) -> Array:
        """An array that has the same bytes only in rows where the column has the same value."""
        return self.values(column, range(self.n_rows))

    def levels(self, column: int) -> Levels:
        return number_levels(self.keys(column), lambda rows: self.values(column, rows), self.workers)

    def find_blanks(self, columns: Columns = None) -> list[int]:
        """Those of the columns that have blanks. Raises `UnusableColumn` for infinity and non-numbers."""
        return self._blanks_in(self.blocks(columns), self.numbered(columns))

    def _blanks_in(self, blocks: Sequence[Array], columns: Sequence[int], first_row: int = 0) -> list[int]:
        if _kernels.all_finite(blocks, workers=self.workers):
            return []
        counts, minima, maxima = _kernels.column_extremes(blocks, workers=self.workers)
        for at in np.flatnonzero((minima == -np.inf) | (maxima == np.inf)).tolist()[:1]:
            vector = [vector for block in blocks for vector in block.T][at]
            raise self._not_finite(columns[at], first_row + int(np.isinf(vector).argmax()), np.inf)
        return [columns[at] for at in np.flatnonzero(counts < len(blocks[0])).tolist()]

    def require_numbers(self, columns: Columns = None) -> None:
        """Raise `UnusableColumn` unless the columns hold only finite numbers."""
        for column in self.find_blanks(columns):
            raise self._not_finite(column, int(np.isnan(self.blocks([column])[0]).argmax()), np.nan)

    def bounds(self, columns: Columns = None) -> Bounds:
        """The range of each of these numeric columns, without its blanks."""
        _, minima, maxima = self._extremes(columns)
        bounds = Bounds(minima.tolist(), maxima.tolist())
        for at in np.flatnonzero(np.maximum(maxima, -minima) >= LARGEST_EXACT_INTEGER).tolist():
            values = self._exact_values(self.numbered(columns)[at])
            if values.dtype.kind in "iu":
                bounds.lowest[at], bounds.highest[at] = int(values.min()), int(values.max())
        return bounds

    def _extremes(self, columns: Columns) -> _kernels.Extremes:
        return _kernels.column_extremes(self.blocks(columns), workers=self.workers)

    def large_integers(self, columns: Columns = None) -> dict[int, Array]:
        """By their place among `columns`, the integers that `blocks` rounds to hold NaN. A blank is 0."""
        return {}

    def _exact_values(self, column: int) -> Array:
        """A numeric column's values, as integers without the blanks if it holds integers."""
        return self.blocks([column])[0]

    def require_continuous(self, columns: Columns = None) -> None:
        """Raise `UnusableColumn` if a column's numbers are the levels of a category."""

    def _not_finite(self, column: int, row: int, value: float) -> UnusableColumn:
        found = "NaN" if np.isnan(value) else "infinity"
        return UnusableColumn(
            f"Input X contains {found} in {self.describe(column)}, at row {self.first_row + row}.",
            is_missing=True,
        )

    def blocks_at(self, rows: Positions, columns: Columns = None) -> list[Array]:
        return gather(self.blocks(columns), rows, self.workers)


def computed_columns(parts: Sequence[Part], n_columns: int) -> Sequence[int]:
    """The columns in which some new value is calculated. The rest are only ever copied."""
    for part in parts:
        if isinstance(part, Synthetic):
            return (
                [j for j in range(n_columns) if j not in part.categories]
                if part.categories
                else range(n_columns)
            )
    return ()


def localized(part: Synthetic, n_rows: int) -> tuple[Positions, Synthetic]:
    """The input rows that `part` reads, and the same part for a table of only those."""
    inputs = part.inputs()
    used = np.flatnonzero(np.bincount(inputs)) if len(inputs) > n_rows // 16 else np.unique(inputs)
    return used, part.renumbered(used)


def source_or_example(part: Part) -> Positions:
    """The input row that each row of `part` starts from, or for a centroid a row of its class."""
    source = part.source()
    return np.where(source < 0, part.example, source) if isinstance(part, Synthetic) else source
