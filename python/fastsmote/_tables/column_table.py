"""Tables whose columns each have a type of their own."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from fastsmote._common.types import Array, Positions, Rows
from fastsmote._parts import Part, spans
from fastsmote._tables.base import Columns, Table, computed_columns, not_numbers, source_or_example
from fastsmote._tables.column import Column, Numbers
from fastsmote._tables.kinds import Kind


class ColumnTable(Table):
    """Numeric columns go through the kernels in their own types, and the container copies the others."""

    def _start(self, columns: list[Column], n_rows: int) -> None:
        self.columns = columns
        self.n_rows = n_rows
        self.n_columns = len(columns)
        self._numbers: dict[int, Numbers] = {}
        #: The 2-D arrays whose lines are freshly written columns, each with the numbers of those.
        self._allocations: list[tuple[Array, list[int]]] = []

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_numbers": {}, "_allocations": []}

    def numbers(self, j: int) -> Numbers:
        if j not in self._numbers:
            found = self.columns[j].to_numbers(self.describe(j))
            self._numbers[j] = (
                found if found.values.flags.aligned else found._replace(values=found.values.copy())
            )
        return self._numbers[j]

    def blocks(self, columns: Columns = None) -> list[Array]:
        return [self.numbers(j).values[:, None] for j in self.numbered(columns)]

    def values(self, column: int, rows: Rows) -> Array:
        return self.columns[column].values(rows)

    def keys(self, column: int) -> Array:
        return self.columns[column].keys()

    def column_kinds(self) -> list[Kind]:
        return [column.kind() for column in self.columns]

    def large_integers(self, columns: Columns = None) -> dict[int, Array]:
        every = enumerate(map(self.numbers, self.numbered(columns)))
        return {at: found.integers for at, found in every if found.is_large and found.integers is not None}

    def _exact_values(self, column: int) -> Array:
        numbers = self.numbers(column)
        return numbers.values if numbers.integers is None else numbers.integers[~np.isnan(numbers.values)]

    def require_continuous(self, columns: Columns = None) -> None:
        for j in self.numbered(columns):
            if self.numbers(j).is_category:
                raise not_numbers("category", self.describe(j))

    def is_ragged(self) -> bool:
        return any(column.is_ragged() for column in self.columns)

    def row_bytes(self, rows: Positions | None = None) -> int:
        measured = (
            column.take(rows) if rows is not None and column.is_ragged() else column
            for column in self.columns
        )
        return 1 + int(sum(column.cell_bytes() for column in measured))

    def write(self, parts: Sequence[Part]) -> Table:
        return self._write_columns(parts)

    def _write_columns(self, parts: Sequence[Part]) -> Self:
        has_new_rows = any(part.is_synthetic for part in parts)
        if has_new_rows:
            numeric = computed_columns(parts, self.n_columns)
        else:
            numeric = [j for j, column in enumerate(self.columns) if column.is_plain()]
        allocations, outputs = self._fill(parts, {j: self.numbers(j).values for j in numeric})
        exact = self._write_large_integers(parts, numeric)
        written = {j: self._restore(j, outputs[j], exact.get(j), parts) for j in numeric}
        donors = None
        for j, column in enumerate(self.columns):
            if j not in written:
                if donors is None or has_new_rows:
                    donors = np.concatenate([part.donors(j) for part in parts])
                written[j] = column.take(donors)
        table = self._copy()
        table._start([written[j] for j in range(self.n_columns)], sum(map(len, parts)))
        table._allocations = allocations
        return table

    def _fill(
        self, parts: Sequence[Part], inputs: dict[int, Array]
    ) -> tuple[list[tuple[Array, list[int]]], dict[int, Array]]:
        """Write the columns `inputs`, and return their allocations and the columns themselves."""
        # Columns of one type share an allocation, which gets huge pages and can be a pandas block.
        alike = defaultdict(list)
        for j, values in inputs.items():
            alike[values.dtype, type(self.columns[j])].append(j)
        n_rows = sum(map(len, parts))
        allocations = [(np.empty((len(js), n_rows), dtype), js) for (dtype, _), js in alike.items()]
        outputs = {j: line for lines, js in allocations for j, line in zip(js, lines, strict=True)}
        blocks = [values[:, None] for values in inputs.values()]
        for part, span in spans(parts) if inputs else ():
            part.fill(blocks, [outputs[j][span, None] for j in inputs], self.workers)
        return allocations, outputs

    def _write_large_integers(self, parts: Sequence[Part], numeric: Sequence[int]) -> dict[int, Array]:
        """The columns that have blanks and are too large for floats, written once more as integers."""
        large = {numeric[at]: integers for at, integers in self.large_integers(numeric).items()}
        if not large:
            return {}
        outputs = self._fill(parts, {j: large.get(j, self.numbers(j).values) for j in numeric})[1]
        sources = np.concatenate([part.source() for part in parts])
        neighbors = np.concatenate([part.neighbor() for part in parts])
        for j, integers in large.items():
            stays = (neighbors >= 0) & np.isnan(self.numbers(j).values[neighbors])
            outputs[j][stays] = integers[sources[stays]]
        return {j: outputs[j] for j in large}

    def _restore(self, j: int, values: Array, exact: Array | None, parts: Sequence[Part]) -> Column:
        """Column `j` of the result, from the `values` that the kernels wrote."""
        column, numbers = self.columns[j], self.numbers(j)
        blanks = None if numbers.blanks is None else np.isnan(values)
        if numbers.integers is not None:
            values = _rounded(values, numbers.integers.dtype) if exact is None else exact
        if numbers.is_exact:
            return column.from_numbers(values, blanks)

        # Decimals and objects lose something as floats, so blanks and unchanged values come from the column.
        rows = np.concatenate(list(map(source_or_example, parts)))
        is_new = values != (numbers.values if numbers.integers is None else numbers.integers)[rows]
        if numbers.blanks is not None and blanks is not None:
            was_blank = np.isnan(numbers.values[rows])
            is_new = (is_new | was_blank) & ~blanks
            rows[blanks & ~was_blank] = numbers.blanks.argmax()
        order = np.where(is_new, np.cumsum(is_new) + (~is_new).sum(), np.cumsum(~is_new)) - 1
        return column.take(rows[~is_new]).join(column.from_numbers(values[is_new], None)).take(order)


def _rounded(values: Array, dtype: np.dtype[Any]) -> Array:
    """The nearest values of an integer or bool type, as the kernels round them. A blank gets any value."""
    if dtype.kind == "b":
        return values > 0.5
    limits = np.iinfo(dtype)
    # No float is the largest 64-bit integer, and the one above it would overflow.
    clipped: Array = np.fmax(values, float(limits.min))
    np.minimum(clipped, np.nextafter(limits.max + 0.5, 0), out=clipped)
    return np.rint(clipped, out=clipped).astype(dtype)
