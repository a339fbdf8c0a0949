"""Numeric columns as floats, with large integers measured from an origin so that they stay apart."""

from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from fastsmote import _kernels
from fastsmote._common.threads import Workers
from fastsmote._common.types import Array, Blocks, Floats, Matrix, Positions, as_index
from fastsmote._tables import Table
from fastsmote._tables.base import LARGEST_EXACT_INTEGER, Columns
from fastsmote._tables.sparse import SparseTable

#: A scale is rounded to this many bits, so that equal gaps between integers up to 131,072 stay equal.
_SCALE_BITS = 36

#: For each column of large integers, by its place among the numeric columns, the value that stands at 0.
Origins = dict[int, np.integer[Any]]


def as_floats(
    table: Table, rows: Positions | None = None, columns: Columns = None, origins: Origins | None = None
) -> tuple[Matrix, Origins]:
    """Some rows, sparse if the table is and not to be written to, and the origins of their columns.

    Without `origins`, an integer column's first value is its origin if it is large. That needs no pass over
    an ordinary table.
    """
    if columns is not None and not columns:
        return np.empty((table.n_rows if rows is None else len(rows), 0)), {}
    if isinstance(table, SparseTable):
        matrix = table.csr if rows is None else table.csr[rows]
        return _sparse_floats(matrix if columns is None else matrix[:, columns], origins)
    if not ((large := table.large_integers(columns)) or table.converts_blocks):
        return blocks_as_floats(table.blocks(columns), table.workers, origins, rows)

    blocks = table.blocks(columns) if rows is None else table.blocks_at(rows, columns)
    exact = list(blocks)
    is_blank = {place: np.isnan(blocks[place][:, 0]) for place in large}
    for place, integers in large.items():
        own = integers if rows is None else integers[rows]
        # A blank holds the first value, of these rows or else of the table, so that it is never the origin.
        present = own[~is_blank[place]]
        first = present[0] if len(present) else integers[(integers != 0).argmax()]
        exact[place] = np.where(is_blank[place], first, own)[:, None]
    matrix, origins = blocks_as_floats(exact, table.workers, origins)
    for place, blanks in is_blank.items():
        matrix[blanks, place] = np.nan
    return matrix, origins


def blocks_as_floats(
    blocks: Blocks, workers: Workers, origins: Origins | None = None, rows: Positions | None = None
) -> tuple[Array, Origins]:
    """`as_floats` in C order: float32 if every block is, else float64."""
    chosen = range(len(blocks[0])) if rows is None else rows
    if len(blocks) == 1 and blocks[0].dtype.kind == "f" and not origins:
        if rows is None and blocks[0].flags.c_contiguous:
            return blocks[0], {}
        matrix = np.empty((len(chosen), blocks[0].shape[1]), blocks[0].dtype)
        _kernels.copy_rows(blocks, [matrix], rows=chosen, workers=workers)
        return matrix, {}
    types = {block.dtype.char for block in blocks}
    is_single = types == {"f"} and not origins
    ends = list(accumulate([block.shape[1] for block in blocks], initial=0))
    matrix = np.empty((len(chosen), ends[-1]), np.float32 if is_single else np.float64)
    copy = _kernels.copy_rows if is_single else _kernels.widen_rows
    copy(blocks, [matrix[:, start:end] for start, end in pairwise(ends)], rows=chosen, workers=workers)

    if origins or (origins is None and not types.isdisjoint("lLqQ") and _is_large(matrix[:1]).any()):
        vectors, at = [vector for block in blocks for vector in block.T], as_index(chosen)
        if origins is None:
            large = np.flatnonzero(_is_large(matrix[0])).tolist()
            origins = {
                place: vectors[place][chosen[0]] for place in large if vectors[place].dtype.kind in "iu"
            }
        for place, origin in origins.items():
            matrix[:, place] = _gaps(vectors[place][at], origin)
    return matrix, origins or {}


def lowered(origins: Origins, least_gaps: Floats) -> Origins:
    """Each origin moved to its column's lowest value, unless that is far off, as a 0 among ids is.

    An SVM's kernel depends on the origin, and so should not depend on which row comes first.
    """
    # A column of only blanks has no lowest value.
    least_gaps = np.nan_to_num(least_gaps, posinf=0)
    moved = {place: int(origin) + int(least_gaps[place]) for place, origin in origins.items()}
    return {
        place: type(origin)(max(moved[place], np.iinfo(origin.dtype).min))
        if -least_gaps[place] < abs(float(origin)) / 2
        else origin
        for place, origin in origins.items()
    }


def dense(matrix: Matrix) -> Array:
    array: Array = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
    return array


def present_deviations(values: Matrix, has_blanks: bool, workers: Workers) -> Array:
    """The standard deviation of the values that are present in each column, or 0 if none is."""
    if not has_blanks:
        return _kernels.deviations(values, workers=workers)
    return np.nan_to_num(_kernels.column_moments(values, workers=workers).deviations)


def unit_scales(deviations: Floats) -> Floats:
    """What brings each column to a deviation of 1. It is 1 for a column that has none."""
    fractions, exponents = np.frexp(1 / np.where(deviations > 0, deviations.clip(1e-300), 1))
    scales: Floats = np.ldexp(np.ldexp(fractions, _SCALE_BITS).round(), exponents - _SCALE_BITS)
    return scales


def scaled(matrix: Matrix, scales: Floats | None) -> Matrix:
    """Each column times its scale. Without scales, it is `matrix` itself."""
    if scales is None or isinstance(matrix, np.ndarray):
        return matrix if scales is None else matrix * scales
    rows = matrix.tocsr()
    return sparse.csr_array((rows.data * scales[rows.indices], rows.indices, rows.indptr), shape=rows.shape)


def unit_rows(matrix: Matrix) -> Matrix:
    """Each row scaled to length 1, unless it is all zeros."""
    return normalize(normalize(matrix, "max")) if all(matrix.shape) else matrix


def _sparse_floats(matrix: Matrix, origins: Origins | None) -> tuple[Matrix, Origins]:
    if origins is None:
        first = slice(*matrix.indptr[:2]) if matrix.shape[0] and matrix.dtype.kind in "iu" else slice(0)
        entries = zip(matrix.indices[first].tolist(), matrix.data[first], strict=True)
        origins = {place: value for place, value in entries if _is_large(float(value))}
    floats = matrix if matrix.dtype.kind == "f" else matrix.astype(np.float64)
    if not origins:
        return floats, origins
    places = list(origins)
    gaps = np.column_stack([_gaps(matrix[:, [place]].toarray()[:, 0], origins[place]) for place in places])
    order = np.arange(matrix.shape[1])
    order[places] = matrix.shape[1] + np.arange(len(places))
    return sparse.hstack([floats, sparse.csr_array(gaps)], format="csr")[:, order].sorted_indices(), origins


def _is_large(values: Any) -> Any:
    return abs(values) >= LARGEST_EXACT_INTEGER / 2


def _gaps(values: Array, origin: np.integer[Any]) -> Array:
    if values.dtype != origin.dtype:
        return np.subtract(values, float(origin), dtype=np.float64)
    # The gap between two 64-bit integers always fits an unsigned one.
    sizes = (np.maximum(values, origin) - np.minimum(values, origin)).view(np.uint64).astype(np.float64)
    return np.where(values < origin, -sizes, sizes)
