"""polars, PyArrow and other eager frames and series, through narwhals."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from fastsmote._tables.columns import ColumnTable, Numbers
from fastsmote._threads import Workers
from fastsmote._types import Array, Positions, Rows, as_index

_PLAIN = (
    *(nw.Float64, nw.Float32, nw.Boolean),
    *(nw.Int64, nw.Int32, nw.Int16, nw.Int8, nw.UInt64, nw.UInt32, nw.UInt16, nw.UInt8),
)


class FrameTable(ColumnTable[nw.Series[Any]]):
    def __init__(
        self, data: nw.DataFrame[Any] | nw.Series[Any], workers: Workers, is_one_chunk: bool = False
    ) -> None:
        self.workers, self._template, self.is_vector = workers, data, isinstance(data, nw.Series)
        self._is_arrow, self._is_one_chunk = data.implementation.is_pyarrow(), is_one_chunk
        if isinstance(data, nw.Series):
            self._start([data], len(data))
        else:
            self._start([data.get_column(name) for name in data.columns], len(data))
            self.names = data.columns

    def text_columns(self) -> list[int]:
        return [
            j for j, column in enumerate(self.columns) if column.dtype in (nw.String, nw.Categorical, nw.Enum)
        ]

    def values(self, column: int, rows: Rows) -> Array:
        values = self.columns[column][as_index(rows)]
        return (
            values.to_numpy()
            if self._is_plain(values)
            else np.fromiter(values.to_list(), object, len(values))
        )

    def keys(self, column: int) -> Array:
        series = self.columns[column]
        if self._is_plain(series):
            return series.to_numpy()
        # narwhals has no way to encode without sorting, which would take longer than all the rest.
        native = series.to_native()
        if self._is_arrow:
            indices = native.combine_chunks().dictionary_encode().indices
            return np.asarray(indices.cast("int64").fill_null(-1))
        if series.dtype == nw.String and series.implementation.is_polars():
            native = series.cast(nw.Categorical).to_native()
        if series.implementation.is_polars() and series.dtype in (nw.String, nw.Categorical, nw.Enum):
            return np.asarray(native.to_physical().to_numpy())
        return series.rank("dense").to_numpy()

    def deliver(self, index: Any = None) -> Any:
        columns, native = [column.to_native() for column in self.columns], self._template.to_native()
        if self.is_vector:
            return columns[0].combine_chunks() if self._is_one_chunk else columns[0]
        # `narwhals.from_dict` would lose an enum's levels, and an Arrow schema's metadata.
        if self._is_arrow:
            return native.from_arrays(columns, schema=native.schema)
        return type(native)(dict(zip(self.names or (), columns, strict=True)))

    def _is_plain(self, column: nw.Series[Any]) -> bool:
        return type(column.dtype) in _PLAIN and not column.null_count()

    def _to_numbers(self, j: int) -> Numbers:
        column = self.columns[j]
        if self._is_plain(column):
            return Numbers(column.to_numpy(), True)
        if not (column.dtype.is_numeric() or column.dtype == nw.Boolean):
            raise self._not_numeric(j, "text" if column.dtype == nw.String else column.dtype)
        # Arrow's direct cast misses the float nearest to a decimal.
        column = column.cast(nw.String) if column.dtype == nw.Decimal else column
        return Numbers(column.cast(nw.Float64).to_numpy(), False)

    def _from_numbers(self, values: Array, like: nw.Series[Any]) -> nw.Series[Any]:
        if like.dtype.is_integer() and values.dtype.kind == "f":
            values = values.round()
        series = nw.new_series(like.name, values, backend=like.implementation)
        return series if series.dtype == like.dtype else series.cast(like.dtype)

    def _take(self, column: nw.Series[Any], rows: Positions) -> nw.Series[Any]:
        return column[rows]

    def _concat(self, first: nw.Series[Any], second: nw.Series[Any]) -> nw.Series[Any]:
        return nw.concat([first.to_frame(), second.to_frame()]).get_column(first.name)
