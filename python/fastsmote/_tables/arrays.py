"""NumPy arrays and lists."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import Any, Literal, Self

import numpy as np

from fastsmote import _kernels
from fastsmote._common.memory import slices
from fastsmote._common.threads import Workers
from fastsmote._common.types import Array, Floats, Positions, Rows, as_index, as_positions
from fastsmote._kernels.points import has_kernel
from fastsmote._parts import Part, Synthetic, spans
from fastsmote._tables.base import (
    LARGEST_EXACT_INTEGER,
    Columns,
    Table,
    computed_columns,
    localized,
    source_or_example,
)
from fastsmote._tables.column import narrowed
from fastsmote._tables.column_table import ColumnTable
from fastsmote._tables.kinds import Kind, kind_of
from fastsmote._tables.numpy_columns import ObjectColumn, kernel_type, numpy_column

#: What a list takes for a number: a pointer and a Python object.
_LIST_ITEM_BYTES = 32


def read_array(array: Array, workers: Workers, as_list: bool = False) -> Table:
    if not array.ndim:
        raise ValueError(
            f"Expected an array with a row for each sample, got a single {type(array.item()).__name__}."
        )
    if type(array) is not np.ndarray and np.ma.is_masked(array):
        raise ValueError("The array has masked entries. Fill them first, as with .filled(np.nan).")
    if has_kernel(array.dtype):
        return NumberTable(np.asarray(array), workers, as_list)
    return (ConvertedTable if array.dtype.kind in "iuf" else ArrayTable)(np.asarray(array), workers, as_list)


def read_sequence(values: Sequence[Any], workers: Workers) -> Table:
    array = np.asarray(values)
    # NumPy would turn numbers beside text into text, nanoseconds into integers on the way back, and round
    # large integers beside floats.
    is_lossy = array.dtype.kind in "USmM" or (
        array.dtype.kind == "f" and (abs(array) >= LARGEST_EXACT_INTEGER).any()
    )
    if is_lossy:
        array = np.array(values, dtype=object)
    return read_array(array, workers, as_list=isinstance(values, list))


def column_runs(array: Array, columns: Columns) -> list[Array]:
    """Views of `columns`, with neighbouring ones together."""
    if columns is None or len(columns) == array.shape[1]:
        return [array]
    runs = ([j for _, j in run] for _, run in groupby(enumerate(columns), lambda item: item[1] - item[0]))
    return [array[:, run[0] : run[-1] + 1] for run in runs]


class _Held(Table):
    """A table that is one array. Any axes after the first are flattened, and come back on delivery."""

    def __init__(self, array: Array, workers: Workers, as_list: bool = False) -> None:
        self.workers = workers
        self.is_vector = array.ndim == 1
        self._as_list = as_list
        self._row_shape = array.shape[1:]
        array = array if array.ndim == 2 else array.reshape(len(array), math.prod(self._row_shape))
        self._hold(array if array.flags.aligned else array.copy())

    def _hold(self, array: Array) -> None:
        self.array = array
        self.n_rows, self.n_columns = array.shape
        self._result_type = array.dtype

    def _holding(self, array: Array) -> Self:
        table = self._copy()
        table._hold(array)
        return table

    def describe(self, column: int) -> str:
        if len(self._row_shape) < 2:
            return super().describe(column)
        return f"X[:, {', '.join(map(str, np.unravel_index(column, self._row_shape)))}]"

    def values(self, column: int, rows: Rows) -> Array:
        return self.array[:, column][as_index(rows)]

    def keys(self, column: int) -> Array:
        return self.array[:, column]

    def column_kinds(self) -> list[Kind]:
        return [kind_of(self.array.dtype)] * self.n_columns

    def row_bytes(self, rows: Positions | None = None) -> int:
        return (self._result_type.itemsize + self._as_list * _LIST_ITEM_BYTES) * self.n_columns

    def deliver(self, index: Any = None) -> Any:
        array = self.array[:, 0] if self.is_vector else self.array
        if len(self._row_shape) > 1 and not self.is_vector:
            array = array.reshape(self.n_rows, *self._row_shape)
        return array.tolist() if self._as_list else array

    def deliver_rows(self, index: Any = None) -> list[Any]:
        return list(self.deliver())


class NumberTable(_Held):
    """An array of a type that the kernels take, in any memory layout. It is one block."""

    _result_order: Literal["C", "F"] = "C"

    def blocks(self, columns: Columns = None) -> list[Array]:
        return column_runs(self.array, columns)

    def with_double_results(self) -> Self:
        table = self._copy()
        if self.array.dtype == np.float32:
            table._result_type = np.dtype(np.float64)
        return table

    def write(self, parts: Sequence[Part]) -> Self:
        result = np.empty((sum(map(len, parts)), self.n_columns), self._result_type, self._result_order)
        for part, span in spans(parts):
            rows = result[span]
            if isinstance(part, Synthetic) and part.categories:
                numeric = computed_columns([part], self.n_columns)
                part.fill(self.blocks(numeric), column_runs(rows, numeric), self.workers)
                for column in part.categories:
                    rows[:, column] = self.array[part.donors(column), column]
            elif part.is_synthetic or result.dtype == self.array.dtype:
                part.fill([self.array], [rows], self.workers)
            else:
                rows[:] = self.array[part.source()]
        return self._holding(result)


class UniformTable(NumberTable):
    """A series, or a short frame whose columns all have one NumPy type, and so can be one block."""

    #: Up to this many bytes a column, one block is quicker than handling each column on its own.
    most_column_bytes = 160_000

    def __init__(self, array: Array, workers: Workers) -> None:
        super().__init__(array, workers)
        # Most frames are stored column by column, and transposing bytes takes longer than copying them.
        self._result_order = "C" if self.array.flags.c_contiguous else "F"

    @classmethod
    def suits(cls, shape: tuple[int, ...], dtype: Any) -> bool:
        """Whether columns that all have `dtype` are best held so."""
        is_number = isinstance(dtype, np.dtype) and has_kernel(dtype)
        return is_number and (len(shape) == 1 or shape[0] * dtype.itemsize <= cls.most_column_bytes)

    def with_double_results(self) -> Self:
        return self


class ConvertedTable(_Held):
    """Numbers that the kernels do not take: float16, long floats, or the other byte order.

    They are often a memory map, so only the rows that are needed are converted.
    """

    converts_blocks = True

    def _converted(self, array: Array) -> Array:
        return array.astype(kernel_type(array.dtype))

    def blocks(self, columns: Columns = None) -> list[Array]:
        return list(map(self._converted, column_runs(self.array, columns)))

    def blocks_at(self, rows: Positions, columns: Columns = None) -> list[Array]:
        return [self._converted(run[rows]) for run in column_runs(self.array, columns)]

    def _extremes(self, columns: Columns) -> _kernels.Extremes:
        pieces = (self.blocks_at(as_positions(rows), columns) for rows in slices(self.n_rows, self.n_columns))
        return _kernels.merge_extremes(
            [_kernels.column_extremes(one, workers=self.workers) for one in pieces]
        )

    def find_blanks(self, columns: Columns = None) -> list[int]:
        blanks: set[int] = set()
        for rows in slices(self.n_rows, self.n_columns) if self.array.dtype.kind == "f" else ():
            runs = column_runs(self.array[as_index(rows)], columns)
            # A long float can be finite and yet too large for the kernels.
            if self.array.itemsize > 8 or not all(np.isfinite(run).all() for run in runs):
                with np.errstate(over="ignore"):
                    blocks = list(map(self._converted, runs))
                blanks.update(self._blanks_in(blocks, self.numbered(columns), rows.start))
        return sorted(blanks)

    def write(self, parts: Sequence[Part]) -> Self:
        result = np.empty((sum(map(len, parts)), self.n_columns), self._result_type)
        for part, span in spans(parts):
            for rows in slices(len(part), self.n_columns):
                result[span][as_index(rows)] = self._rows(part.take(rows))
        return self._holding(result)

    def _rows(self, part: Part) -> Array:
        if not isinstance(part, Synthetic):
            return self.array[part.source()]
        used, local = localized(part, self.n_rows)
        [inputs] = self.blocks_at(used)
        new = NumberTable(inputs, self.workers).write([local]).array
        if self.array.itemsize <= 8:
            return narrowed(new, self.array.dtype)
        # Long floats lose digits in the kernels, so an unchanged value comes from the array itself.
        real = self.array[source_or_example(part)]
        for column in part.categories:
            real[:, column] = self.array[part.donors(column), column]
        return np.where(new == self._converted(real), real, new)


class ArrayTable(_Held, ColumnTable):
    """Any other array: objects, text or dates."""

    def _hold(self, array: Array) -> None:
        super()._hold(array)
        self._start(list(map(numpy_column, self.array.T)), self.n_rows)
        #: The objects as floats, once they have been read, and whether that lost nothing.
        self._floats: Floats | None = None
        self._is_complete = False

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"columns": None, "_floats": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._hold(self.array)
        self._result_type = state["_result_type"]

    def _scan(self) -> None:
        if self._floats is not None or self.array.dtype != object:
            return
        self._floats, types = _kernels.read_objects(self.array)
        counts, minima, maxima = _kernels.column_extremes(self._floats, workers=self.workers)
        is_exact = (counts == self.n_rows) & (np.maximum(maxima, -minima) < LARGEST_EXACT_INTEGER)
        self._is_complete = all(is_exact | [found == [float] for found in types])
        for column, floats, found in zip(self.columns, self._floats.T, types, strict=True):
            assert isinstance(column, ObjectColumn)
            column.scan = floats, found

    def is_ragged(self) -> bool:
        return self.array.dtype.kind == "T"

    def row_bytes(self, rows: Positions | None = None) -> int:
        return ColumnTable.row_bytes(self, rows) if self.is_ragged() else super().row_bytes()

    def column_kinds(self) -> list[Kind]:
        self._scan()
        return ColumnTable.column_kinds(self)

    def blocks(self, columns: Columns = None) -> list[Array]:
        self._scan()
        if self._floats is not None and self._is_complete and len(self.numbered(columns)) == self.n_columns:
            return [self._floats]
        return super().blocks(columns)

    def large_integers(self, columns: Columns = None) -> dict[int, Array]:
        self._scan()
        return {} if self._is_complete else super().large_integers(columns)

    def require_continuous(self, columns: Columns = None) -> None:
        """An array has no categories."""

    def find_blanks(self, columns: Columns = None) -> list[int]:
        blanks = super().find_blanks(columns)
        # imbalanced-learn turns objects that are all numbers into floats, and so do we if nothing is lost.
        if not blanks and len(self.numbered(columns)) == self.n_columns:
            integers = [block for block in self.blocks() if block.dtype.kind in "iu"]
            if all(abs(block.astype(np.float64)).max() < LARGEST_EXACT_INTEGER for block in integers):
                self._result_type = np.dtype(np.float64)
        return blanks

    def write(self, parts: Sequence[Part]) -> Table:
        if self._result_type != self.array.dtype:
            return self._write_floats(parts)
        if not any(part.is_synthetic for part in parts):
            return self._holding(self.array[np.concatenate([part.source() for part in parts])])
        return self._holding(np.stack([column.data for column in self._write_columns(parts).columns], axis=1))

    def _write_floats(self, parts: Sequence[Part]) -> Table:
        # This completes the floats, also after unpickling.
        self.blocks()
        assert self._floats is not None
        floats = self._floats.reshape(self.n_rows, *self._row_shape)
        table = NumberTable(floats, self.workers, self._as_list).write(parts)
        table.is_vector = self.is_vector
        whole = [j for j, c in enumerate(self.columns) if isinstance(c, ObjectColumn) and c.holds_integers()]
        bools = [j for j in whole if self.columns[j].kind() is Kind.BOOL]
        for new in (table.array[span] for part, span in spans(parts) if part.is_synthetic):
            for run in column_runs(new, bools):
                run.clip(0, 1, out=run)
            for run in column_runs(new, whole):
                # Adding 0 turns -0.0 into 0.0.
                np.add(np.rint(run, out=run), 0, out=run)
        return table
