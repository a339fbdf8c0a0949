"""PyArrow tables, record batches and arrays."""

from typing import Any

import numpy as np
import pyarrow as pa

from fastsmote._tables.columns import ColumnTable, Numbers, within_decimal
from fastsmote._threads import Workers
from fastsmote._types import Array, Positions, Rows

_TEXT = (pa.string(), pa.large_string(), pa.string_view())
#: Arrow cannot `take` from view types.
_WITHOUT_VIEWS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}


def is_text(kind: Any) -> bool:
    return bool(kind in _TEXT or pa.types.is_dictionary(kind))


def is_number(kind: Any) -> bool:
    return bool(
        pa.types.is_integer(kind)
        or pa.types.is_floating(kind)
        or pa.types.is_decimal(kind)
        or kind == pa.bool_()
    )


def take(column: Any, rows: Positions) -> Any:
    if column.type in _WITHOUT_VIEWS:
        return column.cast(_WITHOUT_VIEWS[column.type]).take(rows).cast(column.type)
    return column.take(rows)


class ArrowTable(ColumnTable[Any]):
    """Each column is an array or a chunked array."""

    def __init__(self, data: Any, workers: Workers) -> None:
        self.workers, self._template = workers, data
        self.is_vector = isinstance(data, pa.Array | pa.ChunkedArray)
        self._start([data] if self.is_vector else data.columns, len(data))
        self.names = None if self.is_vector else data.schema.names

    def text_columns(self) -> list[int]:
        return [j for j, column in enumerate(self.columns) if is_text(column.type)]

    def values(self, column: int, rows: Rows) -> Array:
        whole = self.columns[column]
        values = whole[rows.start : rows.stop] if isinstance(rows, range) else take(whole, rows)
        return (
            np.asarray(values)
            if self._is_plain(values)
            else np.fromiter(values.to_pylist(), object, len(values))
        )

    def keys(self, column: int) -> Array:
        values = self.columns[column]
        if not (is_text(values.type) or pa.types.is_temporal(values.type)):
            return super().keys(column)
        # Joining the chunks gives them one dictionary.
        joined = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
        return np.asarray(joined.dictionary_encode().indices.cast(pa.int64()).fill_null(-1))

    def deliver(self, index: Any = None) -> Any:
        template, first = self._template, self.columns[0]
        if not self.is_vector:
            return type(template).from_arrays(self.columns, schema=template.schema)
        is_unchunked = isinstance(template, pa.ChunkedArray) and isinstance(first, pa.Array)
        return pa.chunked_array([first]) if is_unchunked else first

    def _is_plain(self, column: Any) -> bool:
        kind = column.type
        return is_number(kind) and not (
            pa.types.is_decimal(kind) or kind == pa.float16() or column.null_count
        )

    def _to_numbers(self, j: int) -> Numbers:
        column, kind = self.columns[j], self.columns[j].type
        if self._is_plain(column):
            return Numbers(np.asarray(column), True)
        is_category = pa.types.is_dictionary(kind)
        if not is_number(kind.value_type if is_category else kind):
            raise self._not_numeric(j, "text" if kind in _TEXT else kind)
        # The direct cast misses the float nearest to a decimal.
        column = column.cast(pa.string()) if pa.types.is_decimal(kind) else column
        return Numbers(np.asarray(column.cast(pa.float64(), safe=False)), False, is_category)

    def _from_numbers(self, values: Array, like: Any) -> Any:
        if pa.types.is_decimal(like.type):
            values = within_decimal(values, like.type.precision, like.type.scale)
        return pa.array(values).cast(like.type)

    def _take(self, column: Any, rows: Positions) -> Any:
        return take(column, rows)

    def _concat(self, first: Any, second: Any) -> Any:
        return pa.concat_arrays([*getattr(first, "chunks", [first]), second])
