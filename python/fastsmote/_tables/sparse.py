"""SciPy sparse matrices and arrays, held as canonical CSR."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from scipy import sparse

from fastsmote import _kernels
from fastsmote._common.memory import require_memory, slices
from fastsmote._common.threads import Workers
from fastsmote._common.types import Array, Matrix, Positions, Rows, as_index
from fastsmote._kernels.points import as_csr, canonical_csr, csr_like, csr_type, has_kernel
from fastsmote._parts import Copies, Indicators, Interpolations, Part, Synthetic
from fastsmote._tables.arrays import NumberTable
from fastsmote._tables.base import Columns, Table, UnusableColumn, localized, source_or_example
from fastsmote._tables.kinds import Kind, kind_of

#: The entries of each row of a part, and a function that writes their columns and values.
Pending = tuple[Array, Callable[[Array, Array], None]]

#: A value and its column, held twice while the rows are joined.
_BYTES_PER_ENTRY = 24


class SparseTable(Table):
    is_sparse = True
    converts_blocks = True

    def __init__(self, X: Any, workers: Workers) -> None:
        self.workers, self.csr = workers, canonical_csr(X)
        self.n_rows, self.n_columns = X.shape
        self._container = type(X) if X.format == "csc" else csr_type(X)

    def blocks(self, columns: Columns = None) -> list[Array]:
        return self.blocks_at(np.arange(self.n_rows), columns)

    def blocks_at(self, rows: Positions, columns: Columns = None) -> list[Array]:
        return [(self.csr[rows] if columns is None else self.csr[rows][:, columns]).toarray()]

    def values(self, column: int, rows: Rows) -> Array:
        values: Array = self.csr[:, [column]].toarray()[as_index(rows), 0]
        return values

    def column_kinds(self) -> list[Kind]:
        return [kind_of(self.csr.dtype)] * self.n_columns

    def columns_of_kinds(self, kinds: tuple[Kind, ...]) -> list[int]:
        # Hashed features have millions of columns, too many to list their kinds.
        return list(range(self.n_columns)) if kind_of(self.csr.dtype) in kinds else []

    def is_ragged(self) -> bool:
        return True

    def row_bytes(self, rows: Positions | None = None) -> int:
        starts = self.csr.indptr
        entries = starts[-1] / self.n_rows if rows is None else (starts[rows + 1] - starts[rows]).mean()
        return int(8 + (4 + self.csr.dtype.itemsize) * entries)

    def _extremes(self, columns: Columns) -> _kernels.Extremes:
        counts, minima, maxima = _kernels.column_extremes(self.csr, workers=self.workers)
        at = slice(None) if columns is None else list(columns)
        return _kernels.Extremes(counts[at], minima[at], maxima[at])

    def find_blanks(self, columns: Columns = None) -> list[int]:
        csr = self.csr
        if not has_kernel(csr.dtype):
            raise UnusableColumn(f"Complex data not supported, nor long floats, but X holds {csr.dtype}.")
        if np.isfinite(csr.data).all():
            return []
        entries = np.flatnonzero(~np.isfinite(csr.data))
        if columns is not None:
            entries = entries[np.isin(csr.indices[entries], columns)]
        for at in entries[np.isinf(csr.data[entries])][:1]:
            raise self._not_finite(
                int(csr.indices[at]), int(csr.indptr.searchsorted(at, "right")) - 1, np.inf
            )
        blanks: list[int] = np.unique(csr.indices[entries]).tolist()
        return blanks

    def deliver(self, index: Any = None) -> Any:
        return self._container(self.csr)

    def write(self, parts: Sequence[Part]) -> Self:
        pending = [self._prepare(part) for part in parts]
        starts = np.cumsum(np.concatenate([[0], *(counts for counts, _ in pending)]), dtype=np.int64)
        columns, values = np.empty(starts[-1], np.int32), np.empty(starts[-1], self.csr.dtype)
        start = 0
        for counts, fill in pending:
            stop = start + int(counts.sum())
            fill(columns[start:stop], values[start:stop])
            start = stop
        table = self._holding(csr_like(self.csr, values, columns, starts, self.n_columns))
        if any(part.is_synthetic for part in parts) and self._stored_zeros is None and not values.all():
            table.csr.eliminate_zeros()
        return table

    def _holding(self, csr: Matrix) -> Self:
        table = self._copy()
        vars(table).pop("_stored_zeros", None)
        table.csr = csr
        table.n_rows = csr.shape[0]
        return table

    @cached_property
    def _stored_zeros(self) -> Matrix | None:
        """Only the entries that are zero, if there are any. XGBoost takes an absent one for missing."""
        if self.csr.data.all():
            return None
        entries = np.flatnonzero(self.csr.data == 0)
        starts = entries.searchsorted(self.csr.indptr)
        return csr_like(self.csr, self.csr.data[entries], self.csr.indices[entries], starts, self.n_columns)

    def _prepare(self, part: Part) -> Pending:
        if not isinstance(part, Synthetic):
            is_whole = isinstance(part, Copies) and isinstance(part.rows, range) and len(part) == self.n_rows
            return _pending(self.csr if is_whole else self.csr[part.source()])
        if self._stored_zeros is None:
            return self._compute(part)
        counts, fill = self._compute(part)
        columns, values = np.empty(counts.sum(), np.int32), np.empty(counts.sum(), self.csr.dtype)
        fill(columns, values)
        new = csr_like(self.csr, values, columns, np.append(0, counts.cumsum()), self.n_columns)
        new.eliminate_zeros()
        # A new row stores a zero where its source does. Adding matrices would drop those again.
        zeros = self._stored_zeros[source_or_example(part)]
        both = sparse.hstack([new, zeros], format="csr")
        rows = csr_like(self.csr, both.data, both.indices % self.n_columns, both.indptr, self.n_columns)
        rows.sum_duplicates()
        return _pending(rows)

    def _compute(self, part: Synthetic) -> Pending:
        if isinstance(part, Indicators):
            return _pending(part.csr())
        if isinstance(part, Interpolations) and not part.categories:
            counts = np.empty(len(part), np.int64)
            matrix, moves = as_csr(self.csr, self.csr.dtype), part.moves(self.csr.dtype == np.float32)
            run = partial(_kernels.interpolate_sparse, matrix, moves=moves, counts=counts)
            run(output=None, workers=self.workers)
            return counts, lambda columns, values: run(output=(columns, values), workers=self.workers)
        pieces: list[Matrix] = []
        for rows in slices(len(part), self.n_columns):
            pieces.append(self._through_dense(part.take(rows)))
            if not rows.start and len(rows) < len(part):
                require_room_for_noise(pieces[0].nnz * len(part) // len(rows))
        return _pending(sparse.vstack(pieces or [self.csr[:0]], format="csr"))

    def _through_dense(self, part: Synthetic) -> Matrix:
        """Rows that fill any column, made from a dense copy of just the input rows that they read."""
        used, local = localized(part, self.n_rows)
        return csr_type(self.csr)(NumberTable(self.csr[used].toarray(), self.workers).write([local]).array)


def require_room_for_noise(n_entries: int) -> None:
    require_memory(n_entries * _BYTES_PER_ENTRY, "This sampler fills the zeros of a sparse X. The result")


def _pending(rows: Matrix) -> Pending:
    def fill(columns: Array, values: Array) -> None:
        columns[:], values[:] = rows.indices, rows.data

    return rows.indptr[1:] - rows.indptr[:-1], fill
