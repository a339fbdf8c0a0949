"""PyArrow tables, record batches and arrays."""

from typing import Any

import numpy as np
import pyarrow as pa

from fastsmote._tables.columns import ColumnTable, Numbers
from fastsmote._threads import Workers
from fastsmote._types import Array, Positions, Rows

_TEXT = (pa.string(), pa.large_string(), pa.string_view())
#: Arrow cannot `take` from view types.
_WITHOUT_VIEWS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}


class ArrowTable(ColumnTable[Any]):
    """Each column is an array or a chunked array."""

    def __init__(self, data: Any, workers: Workers) -> None:
        self.workers, self._template = workers, data
        self.is_vector = isinstance(data, pa.Array | pa.ChunkedArray)
        self._start([data] if self.is_vector else data.columns, len(data))
        self.names = None if self.is_vector else data.schema.names

    def text_columns(self) -> list[int]:
        types = (column.type for column in self.columns)
        return [j for j, kind in enumerate(types) if kind in _TEXT or pa.types.is_dictionary(kind)]

    def values(self, column: int, rows: Rows) -> Array:
        whole = self.columns[column]
        values = whole[rows.start : rows.stop] if isinstance(rows, range) else self._take(whole, rows)
        return (
            np.asarray(values)
            if self._is_plain(values)
            else np.fromiter(values.to_pylist(), object, len(values))
        )

    def keys(self, column: int) -> Array:
        values = self.columns[column]
        if self._is_plain(values):
            return np.asarray(values)
        # Joining the chunks gives them one dictionary.
        joined = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
        return np.asarray(joined.dictionary_encode().indices.cast(pa.int64()).fill_null(-1))

    def deliver(self, index: Any = None) -> Any:
        template, first = self._template, self.columns[0]
        if not self.is_vector:
            return type(template).from_arrays(self.columns, schema=template.schema)
        return (
            pa.chunked_array([first])
            if isinstance(template, pa.ChunkedArray) and isinstance(first, pa.Array)
            else first
        )

    def _is_plain(self, column: Any) -> bool:
        kind = column.type
        return (
            pa.types.is_integer(kind) or kind in (pa.float64(), pa.float32(), pa.bool_())
        ) and not column.null_count

    def _to_numbers(self, j: int) -> Numbers:
        column = self.columns[j]
        if self._is_plain(column):
            return Numbers(np.asarray(column), True)
        kind = column.type
        if pa.types.is_decimal(kind):
            # The direct cast misses the float nearest to a decimal.
            column = column.cast(pa.string())
        elif not (pa.types.is_integer(kind) or pa.types.is_floating(kind) or kind == pa.bool_()):
            raise self._not_numeric(j, "text" if kind in _TEXT else kind)
        return Numbers(np.asarray(column.cast(pa.float64(), safe=False)), False)

    def _from_numbers(self, values: Array, like: Any) -> Any:
        return pa.array(values).cast(like.type)

    def _take(self, column: Any, rows: Positions) -> Any:
        if column.type in _WITHOUT_VIEWS:
            return column.cast(_WITHOUT_VIEWS[column.type]).take(rows).cast(column.type)
        return column.take(rows)

    def _concat(self, first: Any, second: Any) -> Any:
        return pa.concat_arrays([*getattr(first, "chunks", [first]), second])
