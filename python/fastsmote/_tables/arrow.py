"""PyArrow tables, record batches, arrays and streams."""

from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa

from fastsmote._common.threads import Workers
from fastsmote._common.types import Array, Mask, Positions, Rows
from fastsmote._tables import arrow_take
from fastsmote._tables.base import not_numbers
from fastsmote._tables.column import Column, Numbers, exact_times, narrowed, within_decimal
from fastsmote._tables.column_table import ColumnTable
from fastsmote._tables.kinds import Kind

_TEXT = {"string", "large_string", "string_view", "binary", "large_binary", "binary_view"}


def _kind_of(kind: Any) -> Kind:
    if pa.types.is_floating(kind) or pa.types.is_integer(kind):
        return Kind.NUMBER
    if pa.types.is_boolean(kind):
        return Kind.BOOL
    if pa.types.is_decimal(kind) or pa.types.is_null(kind):
        return Kind.NUMBER
    if pa.types.is_dictionary(kind):
        return Kind.CATEGORY
    if pa.types.is_temporal(kind):
        return Kind.DATE
    return Kind.TEXT if str(kind) in _TEXT else Kind.OTHER


def _has_kernel(kind: Any) -> bool:
    return bool(pa.types.is_integer(kind) or kind in (pa.float64(), pa.float32(), pa.bool_()))


class ArrowColumn(Column):
    """An array or a chunked array."""

    @cached_property
    def _taker(self) -> arrow_take.Taker:
        return arrow_take.Taker(self.data)

    def is_plain(self) -> bool:
        return _has_kernel(self.data.type) and not self.data.null_count

    def is_ragged(self) -> bool:
        return self.kind() in (Kind.TEXT, Kind.OTHER)

    def kind(self) -> Kind:
        return _kind_of(self.data.type)

    def cell_bytes(self) -> float:
        kind = self.data.type
        if self.is_ragged():
            return self._taker.n_bytes() / max(1, len(self.data))
        # A dictionary's width is that of its indices.
        return 0 if pa.types.is_null(kind) else int(kind.bit_width) / 8

    def values(self, rows: Rows) -> Array:
        values = self.data[rows.start : rows.stop] if isinstance(rows, range) else self._taker.take(rows)
        kind = values.type

        def as_objects() -> Array:
            return np.fromiter(values.to_pylist(), object, len(values))

        if pa.types.is_dictionary(kind) and pa.types.is_temporal(kind.value_type):
            return ArrowColumn(values.cast(kind.value_type)).values(range(len(values)))
        if pa.types.is_time64(kind):
            return exact_times(np.asarray(values.cast(pa.int64()).cast(pa.duration(kind.unit))), as_objects)
        if pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
            return exact_times(np.asarray(values), as_objects)
        return np.asarray(values) if ArrowColumn(values).is_plain() else as_objects()

    def keys(self) -> Array:
        kind = self.kind()
        is_encodable = kind in (Kind.TEXT, Kind.DATE, Kind.CATEGORY) or _has_kernel(self.data.type)
        if self.is_plain() or not is_encodable:
            return super().keys()
        whole = pa.chunked_array(self._taker.chunks)
        if kind is Kind.TEXT and whole.nbytes > arrow_take.MOST_OFFSET:
            whole = whole.cast(pa.large_binary())
        keys, start, shared = [np.empty(0, np.int64)], 0, None
        for chunk in (whole if kind is Kind.CATEGORY else whole.dictionary_encode()).chunks:
            # Encoding gives all the chunks one dictionary, but a column of dictionaries may have several.
            if kind is Kind.CATEGORY and shared is not None and not chunk.dictionary.equals(shared):
                start += len(shared) + 1
            shared = chunk.dictionary
            keys.append(np.asarray(chunk.indices.cast(pa.int64()).fill_null(-1)) + start)
        return np.concatenate(keys)

    def to_numbers(self, name: str) -> Numbers:
        data, kind = self.data, self.data.type
        if self.is_plain():
            return Numbers(np.asarray(data), True)
        if pa.types.is_dictionary(kind) and _kind_of(kind.value_type) in (Kind.NUMBER, Kind.BOOL):
            decoded = ArrowColumn(data.cast(kind.value_type))
            return decoded.to_numbers(name)._replace(is_category=True)
        if self.kind() not in (Kind.NUMBER, Kind.BOOL):
            raise not_numbers("text" if self.kind() is Kind.TEXT else kind, name)
        blanks = np.asarray(data.is_null())
        if _has_kernel(kind):
            return Numbers.masked(np.asarray(data.fill_null(pa.scalar(0).cast(kind))), blanks)
        if not pa.types.is_float16(kind):
            # The direct cast misses the float nearest to a decimal.
            data = data.cast(pa.string()).cast(pa.float64())
        return Numbers(np.asarray(data).astype(np.float64), False, blanks if data.null_count else None)

    def from_numbers(self, values: Array, blanks: Mask | None) -> Self:
        kind = self.data.type
        if pa.types.is_null(kind):
            return type(self)(pa.nulls(len(values)))
        if pa.types.is_decimal(kind):
            return type(self)(pa.array(within_decimal(values, kind.precision, kind.scale)).cast(kind))
        if pa.types.is_float16(kind):
            values = narrowed(values, np.float16)
        return type(self)(pa.array(values, mask=blanks))

    def take(self, rows: Positions) -> Self:
        return type(self)(self._taker.take(rows))

    def join(self, other: Self) -> Self:
        return type(self)(pa.concat_arrays([*self._taker.chunks, *other._taker.chunks]))


class ArrowTable(ColumnTable):
    def __init__(self, data: Any, workers: Workers) -> None:
        self.workers = workers
        self.is_vector = isinstance(data, pa.Array | pa.ChunkedArray)
        self._container = type(data)
        self._schema = None if self.is_vector else data.schema
        self.names = None if self.is_vector else data.schema.names
        self._start(list(map(ArrowColumn, [data] if self.is_vector else data.columns)), len(data))

    def deliver(self, index: Any = None) -> Any:
        arrays = [column.data for column in self.columns]
        if self._container not in (pa.Table, pa.ChunkedArray):
            arrays = list(map(arrow_take.as_one_chunk, arrays))
        if not self.is_vector:
            return self._container.from_arrays(arrays, schema=self._schema)
        is_unchunked = self._container is pa.ChunkedArray and isinstance(arrays[0], pa.Array)
        return pa.chunked_array(arrays) if is_unchunked else arrays[0]


def read_stream(stream: Any) -> Any:
    """All that an object with the Arrow stream interface yields: a table, or a single column."""
    try:
        return pa.table(stream)
    except pa.ArrowInvalid as error:
        if "non-struct" not in str(error):
            raise
        return pa.chunked_array(stream)
