"""pandas frames and series."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fastsmote._common.threads import Workers
from fastsmote._common.types import Positions
from fastsmote._kernels.points import has_kernel
from fastsmote._tables.arrays import UniformTable
from fastsmote._tables.base import Table
from fastsmote._tables.column_table import ColumnTable
from fastsmote._tables.numpy_columns import NumpyColumn
from fastsmote._tables.pandas_columns import pandas_column
from fastsmote._tables.sparse import SparseTable

if pd.__version__.startswith("2."):
    from pandas.core.internals import BlockManager, make_block  # type: ignore[import-not-found]

    def create_dataframe_from_blocks(blocks: list[Any], index: Any, columns: Any) -> Any:
        manager = BlockManager([make_block(*block, ndim=2) for block in blocks], [columns, index])
        return pd.DataFrame._from_mgr(manager, manager.axes)  # type: ignore[attr-defined]
else:
    from pandas.api.internals import create_dataframe_from_blocks  # type: ignore[import-not-found,no-redef]


def read_pandas(data: Any, workers: Workers) -> Table:
    dtype = data.dtype if isinstance(data, pd.Series) else None
    if isinstance(data, pd.DataFrame) and len(dtypes := set(data.dtypes.values)) == 1:
        dtype = dtypes.pop()
        if isinstance(dtype, pd.SparseDtype) and has_kernel(dtype.subtype) and _is_zero(dtype.fill_value):
            return SparseFrameTable(data, workers)
    return (UniformPandasTable if UniformTable.suits(data.shape, dtype) else PandasTable)(data, workers)


def _is_zero(value: Any) -> bool:
    return value is not pd.NA and bool(value == 0)


def _column_values(frame: Any) -> Any:
    if not hasattr(frame, "_iter_column_arrays"):
        return (series for _, series in frame.items())
    # This is private, but making a series of each column takes ten times as long.
    return frame._iter_column_arrays()


def _as_index(index: Any, n_rows: int) -> Any:
    if index is None or isinstance(index, range):
        return pd.RangeIndex.from_range(range(n_rows) if index is None else index)
    return pd.Index(index) if isinstance(index, np.ndarray) else index


class _Indexed(Table):
    """A table with the labels and the index of a pandas object."""

    _template: Any
    _index: Any

    def _imitate(self, data: Any) -> None:
        self._template = data
        self._index = getattr(data, "index", None)
        self.names = data.columns.tolist() if data.ndim == 2 else None

    def __getstate__(self) -> dict[str, Any]:
        # The values would be stored twice.
        return super().__getstate__() | {"_template": getattr(self._template, "iloc", self._template)[:0]}

    def index_at(self, rows: Positions) -> Any:
        return self._index.take(rows)

    def deliver_rows(self, index: Any = None) -> list[Any]:
        whole = self.deliver(index)
        rows = getattr(whole, "iloc", whole)
        return [rows[i] for i in range(self.n_rows)]

    def _series(self, values: Any, index: Any) -> Any:
        # Naming the dtype stops pandas from taking objects for text or dates.
        dtype = None if values.dtype.kind in "biuf" else values.dtype
        index = _as_index(index, self.n_rows)
        return self._like_template(pd.Series(values, index, dtype, self._template.name, copy=False))

    def _frame(self, blocks: list[tuple[Any, Any]], index: Any) -> Any:
        """A block is an extension array or a NumPy array with columns as lines, and their numbers."""
        index, names = _as_index(index, self.n_rows), self._template.columns.view()
        return self._like_template(create_dataframe_from_blocks(blocks, index=index, columns=names))

    def _like_template(self, data: Any) -> Any:
        """`data` with the class and the metadata of the input."""
        if type(data) is not type(self._template):
            data = self._template._constructor(data, copy=False)
        return data.__finalize__(self._template)


class PandasTable(_Indexed, ColumnTable):
    def __init__(self, data: Any, workers: Workers) -> None:
        self.workers = workers
        self.is_vector = data.ndim == 1
        members = [data] if self.is_vector else _column_values(data)
        self._start(list(map(pandas_column, members)), len(data))
        self._imitate(data)

    def deliver(self, index: Any = None) -> Any:
        template, first = self._template, self.columns[0].data
        if isinstance(template, pd.Series):
            return self._series(first, index)
        if isinstance(template, pd.Index):
            return pd.Index(first, dtype=template.dtype, name=template.name)
        return self._frame(list(self._blocks()), index) if isinstance(template, pd.DataFrame) else first

    def _blocks(self) -> Iterator[tuple[Any, Any]]:
        alone = dict(enumerate(self.columns))
        for lines, members in self._allocations:
            if all(type(alone[j]) is NumpyColumn and alone[j].is_plain() for j in members):
                yield lines, np.array(members)
                for j in members:
                    del alone[j]
        for j, column in alone.items():
            yield column.data[None] if isinstance(column, NumpyColumn) else column.data, np.array([j])


class UniformPandasTable(_Indexed, UniformTable):
    def __init__(self, data: Any, workers: Workers) -> None:
        super().__init__(data.to_numpy(), workers)
        self._imitate(data)

    def deliver(self, index: Any = None) -> Any:
        if self.names is None:
            return self._series(self.array[:, 0], index)
        return self._frame([(self.array.T, np.arange(self.n_columns))], index)


class SparseFrameTable(_Indexed, SparseTable):
    """A frame whose columns are all sparse, of one type and filled with zeros."""

    def __init__(self, data: Any, workers: Workers) -> None:
        super().__init__(_as_csc(data), workers)
        self._imitate(data)

    def deliver(self, index: Any = None) -> Any:
        # `DataFrame.sparse.from_spmatrix` would fill floats with NaN in pandas 3.
        matrix, dtype = self.csr.tocsc(), self._template.dtypes.iloc[0]
        columns = (dtype.construct_array_type().from_spmatrix(matrix[:, [j]]) for j in range(self.n_columns))
        blocks = [(column.astype(dtype, copy=False), np.array([j])) for j, column in enumerate(columns)]
        return self._frame(blocks, index)


def _as_csc(frame: Any) -> Any:
    # `DataFrame.sparse.to_coo` builds a matrix, which SciPy is retiring.
    columns = [series.array for _, series in frame.items()]
    values = np.concatenate([column.sp_values for column in columns])
    rows = np.concatenate([column.sp_index.indices for column in columns])
    starts = np.cumsum([0, *(column.npoints for column in columns)])
    return sparse.csc_array((values, rows, starts), shape=frame.shape)
