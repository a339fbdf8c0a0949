"""The columns of pandas that are no NumPy arrays."""

from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from fastsmote._common.types import Array, Mask, Positions, Rows, as_index
from fastsmote._tables import versions
from fastsmote._tables.base import not_numbers
from fastsmote._tables.column import Column, Numbers, narrowed
from fastsmote._tables.kinds import Kind, kind_of
from fastsmote._tables.numpy_columns import numpy_column

_MASKED = (pd.arrays.IntegerArray, pd.arrays.FloatingArray, pd.arrays.BooleanArray)


def pandas_column(values: Any) -> Column:
    """From a series, an index or an array."""
    dtype = values.dtype
    if isinstance(dtype, np.dtype):
        # It may be a view of the user's frame.
        view = np.asarray(values).view()
        view.flags.writeable = False
        return numpy_column(view)
    array = getattr(values, "array", values)
    if isinstance(array, _MASKED):
        return MaskedColumn(array)
    if isinstance(dtype, pd.CategoricalDtype):
        return CategoricalColumn(array)
    if isinstance(dtype, pd.SparseDtype):
        return SparseColumn(array)
    if isinstance(dtype, pd.ArrowDtype):
        versions.require_supported("pyarrow")
        return ArrowBackedColumn(array)
    # pandas 3 keeps all text in Arrow if PyArrow is there, however old.
    is_arrow_text = isinstance(dtype, pd.StringDtype) and dtype.storage != "python"
    return (ArrowBackedColumn if is_arrow_text and versions.is_supported("pyarrow") else ExtensionColumn)(
        array
    )


class ExtensionColumn(Column):
    """Any extension array. Only its subclasses hold numbers."""

    def kind(self) -> Kind:
        dtype = self.data.dtype
        if isinstance(dtype, pd.StringDtype):
            return Kind.TEXT
        return Kind.DATE if dtype.kind in "mM" or isinstance(dtype, pd.PeriodDtype) else Kind.OTHER

    def cell_bytes(self) -> float:
        return int(self.data.nbytes) / max(1, len(self.data))

    def values(self, rows: Rows) -> Array:
        values = self.data[as_index(rows)]
        # With a missing value, NumPy would get floats for integers.
        return np.asarray(values, dtype=object if values.isna().any() else None)

    def keys(self) -> Array:
        return np.asarray(self.data.factorize()[0])

    def to_numbers(self, name: str) -> Numbers:
        raise not_numbers("text" if self.kind() is Kind.TEXT else self.data.dtype, name)

    def from_numbers(self, values: Array, blanks: Mask | None) -> Self:
        return type(self)(pd.array(values, dtype=self.data.dtype))

    def take(self, rows: Positions) -> Self:
        return type(self)(self.data.take(rows))

    def join(self, other: Self) -> Self:
        return type(self)(self.data._concat_same_type([self.data, other.data]))


class MaskedColumn(ExtensionColumn):
    """Nullable integers, floats and bools."""

    def kind(self) -> Kind:
        return kind_of(self.data.dtype.numpy_dtype)

    def to_numbers(self, name: str) -> Numbers:
        dtype = self.data.dtype.numpy_dtype
        return Numbers.masked(self.data.to_numpy(dtype, na_value=dtype.type(0)), self.data.isna())

    def from_numbers(self, values: Array, blanks: Mask | None) -> Self:
        return type(self)(type(self.data)(values, np.zeros(len(values), bool) if blanks is None else blanks))


class CategoricalColumn(ExtensionColumn):
    def kind(self) -> Kind:
        return Kind.CATEGORY

    def cell_bytes(self) -> float:
        return int(self.data.codes.itemsize)

    def values(self, rows: Rows) -> Array:
        codes = self.data.codes[as_index(rows)]
        # pandas' own conversion makes floats of large integers if one is missing.
        levels = pandas_column(self.data.categories).values(codes[codes >= 0].astype(np.int64))
        if len(levels) == len(codes):
            return levels
        is_time = levels.dtype.kind in "mM"
        values = np.full(len(codes), "NaT" if is_time else np.nan, levels.dtype if is_time else object)
        values[codes >= 0] = levels
        return values

    def keys(self) -> Array:
        return np.asarray(self.data.codes)

    def to_numbers(self, name: str) -> Numbers:
        if self.data.categories.dtype.kind not in "biuf":
            raise not_numbers(self.data.dtype, name)
        codes, levels = self.data.codes, pandas_column(self.data.categories).to_numbers(name).values
        # A blank has the code -1, which picks the 0 at the end.
        values = np.append(levels, levels.dtype.type(0))[codes]
        return Numbers.masked(values, codes < 0)._replace(is_category=True)


class SparseColumn(ExtensionColumn):
    def kind(self) -> Kind:
        return numpy_column(self.data.sp_values).kind()

    def values(self, rows: Rows) -> Array:
        return self._dense(object if self._has_gaps() else self.data.dtype.subtype)[as_index(rows)]

    def _has_gaps(self) -> bool:
        """Whether values are left out as missing, in a type that has no such value."""
        fill, kind = self.data.fill_value, self.data.dtype.subtype.kind
        return bool(pd.isna(fill) and kind not in "mM" and (fill is pd.NA or kind != "f"))

    def _dense(self, dtype: Any, fill: Any = None) -> Array:
        values: Array = np.full(len(self.data), self.data.fill_value if fill is None else fill, dtype)
        values[self.data.sp_index.indices] = self.data.sp_values
        return values

    def keys(self) -> Array:
        return super().keys() if self._has_gaps() else self.values(range(len(self.data)))

    def to_numbers(self, name: str) -> Numbers:
        subtype = self.data.dtype.subtype
        if subtype.kind == "f" and self._has_gaps():
            return numpy_column(self._dense(subtype, np.nan)).to_numbers(name)
        if subtype.kind in "biu" and self._has_gaps():
            return Numbers.masked(self._dense(subtype, 0), np.asarray(self.data.isna()))
        return numpy_column(self.values(range(len(self.data)))).to_numbers(name)

    def from_numbers(self, values: Array, blanks: Mask | None) -> Self:
        dtype = self.data.dtype
        values = narrowed(values, dtype.subtype)
        if self._has_gaps():
            values = values.astype(object)
            values[pd.isna(values) if blanks is None else blanks] = None
        return type(self)(pd.arrays.SparseArray(values, dtype=dtype))


class ArrowBackedColumn(Column):
    """Leaves the work to the Arrow column inside, which handles more types and sizes than pandas does."""

    @cached_property
    def _arrow(self) -> Column:
        # PyArrow is optional.
        from fastsmote._tables.arrow import ArrowColumn

        return ArrowColumn(self.data.__arrow_array__())

    def _wrap(self, column: Column) -> Self:
        dtype = self.data.dtype
        is_text = isinstance(dtype, pd.StringDtype)
        return type(self)(dtype.__from_arrow__(column.data) if is_text else type(self.data)(column.data))

    def is_plain(self) -> bool:
        return self._arrow.is_plain()

    def is_ragged(self) -> bool:
        return self._arrow.is_ragged()

    def kind(self) -> Kind:
        return self._arrow.kind()

    def cell_bytes(self) -> float:
        return self._arrow.cell_bytes()

    def values(self, rows: Rows) -> Array:
        return self._arrow.values(rows)

    def keys(self) -> Array:
        return self._arrow.keys()

    def to_numbers(self, name: str) -> Numbers:
        return self._arrow.to_numbers(name)

    def from_numbers(self, values: Array, blanks: Mask | None) -> Self:
        return self._wrap(self._arrow.from_numbers(values, blanks))

    def take(self, rows: Positions) -> Self:
        return self._wrap(self._arrow.take(rows))

    def join(self, other: Self) -> Self:
        return self._wrap(self._arrow.join(other._arrow))
