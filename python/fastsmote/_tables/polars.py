"""polars frames and series."""

from typing import Any, Self

import numpy as np
import polars as pl

from fastsmote._common.threads import Workers
from fastsmote._common.types import Array, Mask, Positions, Rows
from fastsmote._tables.arrays import UniformTable
from fastsmote._tables.base import Table, not_numbers
from fastsmote._tables.column import Column, Numbers, exact_times, narrowed, within_decimal
from fastsmote._tables.column_table import ColumnTable
from fastsmote._tables.kinds import Kind

#: The types that the kernels take.
_NUMERIC: dict[type, np.dtype[Any]] = {
    getattr(pl, name): np.dtype(name.lower())
    for name in (
        "Float64",
        "Float32",
        *(f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)),
    )
} | {pl.Boolean: np.dtype(bool)}
_KINDS: dict[type, Kind] = {
    **dict.fromkeys([*_NUMERIC, pl.Null], Kind.NUMBER),
    pl.Boolean: Kind.BOOL,
    **dict.fromkeys([pl.Categorical, pl.Enum], Kind.CATEGORY),
    **dict.fromkeys([pl.Date, pl.Datetime, pl.Duration, pl.Time], Kind.DATE),
    **dict.fromkeys([pl.String, pl.Binary], Kind.TEXT),
}
#: A copy of a string is a view of this size, and shares the text.
_VIEW_BYTES = 16
_MOST_DECIMAL_DIGITS = 38


class PolarsColumn(Column):
    data: pl.Series

    def __init__(self, data: pl.Series) -> None:
        super().__init__(data)
        # polars makes a new object each time that it is asked.
        self._dtype = data.dtype
        self._type = self._dtype.base_type()

    def is_plain(self) -> bool:
        return self._type in _NUMERIC and not self.data.has_nulls()

    def is_ragged(self) -> bool:
        return self._type in (pl.List, pl.Struct)

    def kind(self) -> Kind:
        return _KINDS.get(self._type) or (Kind.NUMBER if self._dtype.is_numeric() else Kind.OTHER)

    def cell_bytes(self) -> float:
        if self._type in _NUMERIC:
            return _NUMERIC[self._type].itemsize
        kind = self.kind()
        if kind is Kind.TEXT:
            return _VIEW_BYTES
        if self._type is pl.Object:
            # A pointer. Polars 1.0 panics if it is asked.
            return 8
        cells = self.data.to_physical() if kind is Kind.CATEGORY else self.data
        return cells.estimated_size() / max(1, len(cells))

    def values(self, rows: Rows) -> Array:
        values = self.data.slice(rows.start, len(rows)) if isinstance(rows, range) else self.take(rows).data

        def as_objects() -> Array:
            return np.fromiter(values, object, len(values))

        if self._type is pl.Time:
            return exact_times(values.to_physical().cast(pl.Duration("ns")).to_numpy(), as_objects)
        if self._type in (pl.Datetime, pl.Duration):
            return exact_times(values.to_numpy(), as_objects)
        return values.to_numpy() if PolarsColumn(values).is_plain() else as_objects()

    def keys(self) -> Array:
        series = self.data
        if self._type is pl.String:
            # An enum keeps its levels to itself, where a categorical would add them to a global list.
            series = series.cast(pl.Enum(series.unique().drop_nulls()))
        elif self._dtype.is_integer() and series.has_nulls():
            series = series.rank("dense")
        elif self.kind() not in (Kind.CATEGORY, Kind.DATE):
            return super().keys()
        return series.to_physical().cast(pl.Int64).fill_null(np.iinfo(np.int64).min).to_numpy()

    def to_numbers(self, name: str) -> Numbers:
        series = self.data
        if self.is_plain():
            return Numbers(series.to_numpy(), True)
        if self.kind() not in (Kind.NUMBER, Kind.BOOL):
            raise not_numbers("text" if self.kind() is Kind.TEXT else self._dtype, name)
        blanks = series.is_null().to_numpy()
        if self._type in _NUMERIC:
            return Numbers.masked(series.fill_null(strategy="zero").to_numpy(), blanks)
        return Numbers(series.cast(pl.Float64).to_numpy(), False, blanks if series.has_nulls() else None)

    def from_numbers(self, values: Array, blanks: Mask | None) -> Self:
        name, dtype = self.data.name, self._dtype
        if blanks is not None:
            return type(self)(pl.Series(name, values).set(pl.Series(blanks), None))
        if self._type in _NUMERIC:
            return type(self)(pl.Series(name, values))
        if isinstance(dtype, pl.Decimal):
            values = within_decimal(values, dtype.precision or _MOST_DECIMAL_DIGITS, dtype.scale)
            # An older polars cuts digits off where a newer one rounds. A quarter of a unit suits both.
            units = (values * 10.0**dtype.scale).round()
            values = np.where(abs(units) < 2**50, (units + np.sign(units) / 4) / 10.0**dtype.scale, values)
        elif dtype.is_float():
            values = narrowed(values, np.float16).astype(np.float64)
        return type(self)(pl.Series(name, values.round() if dtype.is_integer() else values).cast(dtype))

    def take(self, rows: Positions) -> Self:
        return type(self)(self.data.gather(pl.Series(rows.astype(np.uint32))))

    def join(self, other: Self) -> Self:
        return type(self)(pl.concat([self.data, other.data]) if len(other.data) else self.data)


def read_polars(data: pl.DataFrame | pl.Series, workers: Workers) -> Table:
    if isinstance(data, pl.Series):
        types, has_nulls = {type(data.dtype)}, data.has_nulls()
    else:
        types, has_nulls = set(map(type, data.dtypes)), bool(data.width) and any(data.null_count().row(0))
    dtype = _NUMERIC.get(types.pop()) if len(types) == 1 and not has_nulls else None
    return (UniformPolarsTable if UniformPolarsTable.suits(data.shape, dtype) else PolarsTable)(data, workers)


class PolarsTable(ColumnTable):
    def __init__(self, data: pl.DataFrame | pl.Series, workers: Workers) -> None:
        self.workers = workers
        self.is_vector = isinstance(data, pl.Series)
        self.names = None if isinstance(data, pl.Series) else data.columns
        members = [data] if isinstance(data, pl.Series) else data.get_columns()
        self._start(list(map(PolarsColumn, members)), len(data))

    def deliver(self, index: Any = None) -> Any:
        return _joined([column.data for column in self.columns], self.names)


class UniformPolarsTable(UniformTable):
    #: Fewer than for pandas, whose frames are often one block already.
    most_column_bytes = 32_000

    def __init__(self, data: pl.DataFrame | pl.Series, workers: Workers) -> None:
        super().__init__(data.to_numpy(), workers)
        self.names = None if isinstance(data, pl.Series) else data.columns
        self._labels = [data.name] if isinstance(data, pl.Series) else data.columns

    def deliver(self, index: Any = None) -> Any:
        return _joined(list(map(pl.Series, self._labels, self.array.T)), self.names)

    def deliver_rows(self, index: Any = None) -> list[Any]:
        return Table.deliver_rows(self, index)


def _joined(members: list[pl.Series], names: list[str] | None) -> Any:
    if names is None:
        return members[0]
    # From a list, which is quicker, polars would rename a column that is called "".
    return pl.DataFrame(dict(zip(names, members, strict=True)) if "" in names else members)
