"""Recognises the user's container. Each optional library is imported only once its data has arrived."""

import sys
from collections.abc import Sequence
from importlib.util import find_spec
from operator import attrgetter
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array

from fastsmote._common.threads import Workers
from fastsmote._tables.arrays import read_array, read_sequence
from fastsmote._tables.base import Table
from fastsmote._tables.sparse import SparseTable
from fastsmote._tables.versions import require_supported

_PANDAS = ("pandas", "DataFrame", "Series", "Index", "api.extensions.ExtensionArray")
_POLARS = ("polars", "DataFrame", "Series")
_ARROW = ("pyarrow", "Table", "RecordBatch", "Array", "ChunkedArray")


def read_table(X: Any, workers: Workers) -> Table:
    """Wrap an `X` that has rows and columns, without copying or checking its values."""
    table = read_vector(X, workers)
    if table.is_vector:
        raise ValueError(
            f"Expected 2D array, got 1D array instead: X has {table.n_rows:,} values and no columns. "
            "Reshape your data: one column is X.reshape(-1, 1), or X.to_frame() for a series."
        )
    if not table.n_rows or not table.n_columns:
        # scikit-learn's words for these are the ones that users know.
        check_array(np.zeros((table.n_rows, table.n_columns)))
    return table


def read_vector(values: Any, workers: Workers) -> Table:
    """Wrap anything that has a value, or a row of them, for each row."""
    if isinstance(values, np.ndarray):
        return read_array(values, workers)
    if issparse(values):
        return SparseTable(values, workers)
    if _is_from(values, *_PANDAS):
        from fastsmote._tables.pandas import read_pandas

        return read_pandas(values, workers)
    if _is_from(values, *_POLARS):
        require_supported("polars")
        from fastsmote._tables.polars import read_polars

        return read_polars(values, workers)
    if _is_from(values, *_ARROW):
        require_supported("pyarrow")
        from fastsmote._tables.arrow import ArrowTable

        return ArrowTable(values, workers)
    if (held := in_memory(values)) is not values:
        return read_vector(held, workers)
    if isinstance(values, Sequence) and not isinstance(values, str | bytes):
        return read_sequence(values, workers)
    return read_array(np.asarray(values), workers)


def both_in_memory(X: Any, y: Any) -> tuple[Any, Any]:
    """`in_memory` for a table and its labels, which keeps each row with its label."""
    if isinstance(X, np.ndarray) and isinstance(y, np.ndarray):
        return X, y
    if "dask.dataframe" in sys.modules and all(hasattr(type(side), "__dask_graph__") for side in (X, y)):
        from fastsmote._tables.dask_order import computed

        return computed(X, y)
    return in_memory(X), in_memory(y)


def in_memory(values: Any) -> Any:
    """The rows of a Dask collection or an Arrow stream, and anything else as it is.

    A stream can be read only once, so call this first where the user's data goes to several readers.
    """
    if any(_is_from(values, *library) for library in (_PANDAS, _POLARS, _ARROW)):
        return values
    if _is_from(values, "polars", "LazyFrame"):
        raise TypeError("A LazyFrame has no rows to resample. Call its collect() first.")
    if "dask" in sys.modules and hasattr(type(values), "__dask_graph__"):
        # Dask's other shuffles order the rows anew on each run, which would part X from y.
        with sys.modules["dask"].config.set({"dataframe.shuffle.method": "tasks"}):
            return values.compute()
    is_stream = hasattr(type(values), "__arrow_c_stream__") or _is_from(
        values, "pyarrow", "RecordBatchReader"
    )
    if not is_stream:
        return values
    if not find_spec("pyarrow"):
        if hasattr(values, "__array__"):
            return values
        raise ImportError(f"A {type(values).__name__} is read through PyArrow. Run: pip install pyarrow")
    from fastsmote._tables.arrow import read_stream

    require_supported("pyarrow")
    return read_stream(values)


def _is_from(values: Any, package: str, *classes: str) -> bool:
    """Whether `values` has one of the `classes` of an optional package, without importing that."""
    module = sys.modules.get(package)
    return module is not None and isinstance(values, attrgetter(*classes)(module))
