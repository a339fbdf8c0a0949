"""Matrices in the form that the kernels borrow."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from fastsmote._common.types import Array, Matrix


class Csr(NamedTuple):
    starts: Array
    columns: Array
    values: Array
    width: int


Points: TypeAlias = Array | Csr

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


def has_kernel(dtype: np.dtype[Any]) -> bool:
    return dtype.char in "?bBhHiIlLqQfd" and dtype.isnative


def csr_type(X: Any) -> Any:
    """The CSR class that goes with `X`. SciPy is retiring its matrices, so only a matrix gets one."""
    return sparse.csr_matrix if sparse.issparse(X) and not isinstance(X, sparse.sparray) else sparse.csr_array


def csr_like(X: Any, values: Array, columns: Array, starts: Array, width: int) -> Matrix:
    """Rows in the `csr_type` of `X`, with 32-bit indices where they do, since scikit-learn needs those."""
    index_type = np.int32 if len(values) < 2**31 else np.int64
    arrays = (values, columns.astype(index_type, copy=False), starts.astype(index_type, copy=False))
    return csr_type(X)(arrays, shape=(len(starts) - 1, width))


def canonical_csr(X: Any) -> Matrix:
    """`X` as CSR whose columns ascend without repeats. `X` is shared if possible, and never changed."""
    if X.ndim != 2 or X.shape[1] >= 2**31:
        raise ValueError(f"A sparse X must be 2-D with fewer than 2**31 columns, but its shape is {X.shape}.")
    if X.format in ("csr", "csc"):
        # A new wrapper forgets the cached flags, which go stale when users edit the arrays.
        X = type(X)((X.data, X.indices, X.indptr), shape=X.shape)
        X.check_format(full_check=True)
    matrix = csr_type(X)(X)
    if matrix.indices.dtype != np.int32:
        matrix = csr_like(X, matrix.data, matrix.indices, matrix.indptr, X.shape[1])
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def as_csr(matrix: Matrix, dtype: Any) -> Csr:
    """The arrays of a canonical CSR matrix."""
    arrays: list[tuple[Array, Any]] = [
        (matrix.indptr, np.int64),
        (matrix.indices, np.int32),
        (matrix.data, dtype),
    ]
    starts, columns, values = (np.require(array, dtype, ("C", "A")) for array, dtype in arrays)
    return Csr(starts, columns, values, matrix.shape[1])


def as_canonical_points(X: Any) -> Points:
    """`as_points` of a user's array or sparse matrix, which no table has read."""
    return as_points(X if isinstance(X, np.ndarray) else canonical_csr(X))


def as_points(X: Matrix) -> Points:
    """An array or canonical CSR matrix of finite numbers, copied only if it has to be."""
    if not isinstance(X, np.ndarray):
        return as_csr(X, np.float64)
    if X.dtype in _FLOATS and (flags := X.flags).c_contiguous and flags.aligned:
        return X
    return np.require(X, np.float32 if X.dtype == np.float32 else np.float64, ("C", "A"))
