"""What a sampler decided, before any row is written."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from fastsmote._common.memory import require_memory, runs
from fastsmote._common.types import Array, Floats, Mask, Positions, Rows, as_index
from fastsmote._parts import Copies, Part, select
from fastsmote._parts.draws import stream
from fastsmote._plan.batches import shuffled, windows
from fastsmote._tables import Table, read_vector
from fastsmote._tables.base import source_or_example

#: Below this, a result is too small to be worth asking whether it fits.
_SURELY_FITS_BYTES = 1 << 28
#: Where rows differ in size, a long result is judged by this many of its rows, which takes about 0.2 ms.
_SAMPLED_ROWS = 128
_ROWS_WORTH_SAMPLING = 20_000

#: X, y and the pandas index of some rows of the result.
_Written = tuple[Table, Table, Any]


class Plan:
    """The rows of a resampled data set: which input rows stay, and how each new row is made.

    Every sampler's `plan(X, y)` returns one, and `fit_resample(X, y)` is `plan(X, y).resample()`. A plan
    refers to X and y without copying them, so leave them unchanged while you use it.

    `plan[i]` writes one row of X and y, and a slice or an array of positions writes those rows. So a plan
    is a map-style data set for PyTorch. It pickles for worker processes, together with X and y.

    Attributes
    ----------
    source : ndarray of int
        For each result row, the input position that it copies or starts from; -1 for a centroid.
    neighbor : ndarray of int
        The input position that it moves toward, else -1.
    step : ndarray of float
        How far it moves, as a share of the way, else 0.
    is_synthetic : ndarray of bool
        False for input rows, repeated ones included.

    Examples
    --------
    >>> import numpy as np
    >>> from fastsmote import SMOTE
    >>> X, y = np.arange(6.0).reshape(6, 1), np.array([0, 0, 0, 0, 1, 1])
    >>> plan = SMOTE(k_neighbors=1, random_state=0).plan(X, y)
    >>> len(plan), plan.source[6:].tolist(), plan.neighbor[6:].tolist()
    (8, [4, 5], [5, 4])
    >>> plan.take([1, 1, 1, 1, 20, 30])
    [1, 1, 1, 1, 20, 30, 20, 30]
    >>> plan[[0, -1]][1]
    array([0, 1])
    """

    def __init__(self, table: Table, y: Table, parts: Sequence[Part], keeps_index: bool = False) -> None:
        self._table, self._y, self._parts, self._keeps_index = table, y, parts, keeps_index

    def __len__(self) -> int:
        return sum(map(len, self._parts))

    def __getitem__(self, key: Any) -> tuple[Any, Any]:
        """X and y of one row of the result, or of a slice, an array of positions or a mask."""
        if isinstance(key, Integral) or getattr(key, "ndim", None) == 0:
            return self.__getitems__([key])[0]
        return _delivered(*self._rows_at(_chosen_rows(key, len(self))))

    def __getitems__(self, positions: Sequence[Any]) -> list[tuple[Any, Any]]:
        """`[plan[i] for i in positions]`, written at once. PyTorch's `DataLoader` fetches a batch so."""
        table, labels, index = self._rows_at(_chosen_rows(list(positions), len(self)))
        return list(zip(table.deliver_rows(index), labels.deliver_rows(index), strict=True))

    def __getstate__(self) -> dict[str, Any]:
        cached = {name for name, member in vars(Plan).items() if isinstance(member, cached_property)}
        return {name: value for name, value in vars(self).items() if name not in cached}

    def __repr__(self) -> str:
        n_new = sum(len(part) for part in self._parts if part.is_synthetic)
        return f"<Plan: {self._table.n_rows:,} rows to {len(self):,}, of which {n_new:,} are synthetic>"

    @cached_property
    def source(self) -> Positions:
        return _joined([part.source() for part in self._parts])

    @cached_property
    def neighbor(self) -> Positions:
        return _joined([part.neighbor() for part in self._parts])

    @cached_property
    def step(self) -> Floats:
        return _joined([part.step() for part in self._parts])

    @cached_property
    def is_synthetic(self) -> Mask:
        return _joined([np.full(len(part), part.is_synthetic) for part in self._parts])

    def resample(self) -> tuple[Any, Any]:
        """Write the result: X and y, each in the container and column types that it came in."""
        n_rows = len(self)
        require_result_memory(self._table, n_rows, self._sample(n_rows))
        return _delivered(*self._write(range(n_rows), self._parts))

    def take(self, values: Any) -> Any:
        """Align per-row `values` (weights, groups, ids) with the result, through `source`.

        `values` is an array, list, series or frame with a row for each input row, matched by position.
        """
        table = read_vector(values, self._table.workers)
        if table.n_rows != self._table.n_rows:
            raise ValueError(f"values has {table.n_rows} rows, but X has {self._table.n_rows}.")
        if (self.source < 0).any():
            raise ValueError(
                "Some result rows, such as centroids, start from no input row, so they have no value to "
                "take. Use ClusterCentroids(voting='hard'), or give the rows where plan.source is -1 a "
                "value yourself."
            )
        return table.write([Copies(self.source)]).deliver(self._index(range(len(self)), self._parts))

    def batches(
        self, batch_size: int, shuffle: bool = False, random_state: Any = None
    ) -> Iterator[tuple[Any, Any]]:
        """Yield the result as (X, y) pairs of up to `batch_size` rows, never holding it whole.

        Unshuffled, the batches joined are `resample()`. Shuffled, each row comes once and classes are mixed.
        """
        if not isinstance(batch_size, Integral) or batch_size < 1:
            raise ValueError(f"batch_size must be a positive integer, but is {batch_size!r}.")
        if shuffle:
            return self._shuffled(int(batch_size), stream(random_state))
        return (_delivered(*self._write_some(rows)) for rows in runs(len(self), int(batch_size)))

    def _shuffled(self, batch_size: int, rng: np.random.RandomState) -> Iterator[tuple[Any, Any]]:
        row_bytes = self._table.row_bytes(self._sample(len(self)))
        for window in windows(len(self), batch_size, row_bytes, rng):
            yield from self._batches_of(window, shuffled(len(window), rng), batch_size)

    def _batches_of(self, window: Positions, order: Positions, batch_size: int) -> Iterator[tuple[Any, Any]]:
        written = self._write_some(window)
        for batch in runs(len(window), batch_size):
            yield _delivered(*_reordered(written, order[as_index(batch)]))

    def _rows_at(self, rows: Positions) -> _Written:
        """Any rows of the result."""
        if (rows[:-1] < rows[1:]).all():
            return self._write_some(rows)
        # In ascending order, each part is visited once.
        ascending, order = np.unique(rows, return_inverse=True)
        return _reordered(self._write_some(ascending), order)

    def _sample(self, n_rows: int) -> Positions | None:
        """The sources of a few rows, where the table's mean could mislead about the size of the result."""
        if n_rows < _ROWS_WORTH_SAMPLING or not self._table.is_ragged():
            return None
        rows = np.linspace(0, n_rows - 1, _SAMPLED_ROWS).astype(np.int64)
        return np.concatenate([source_or_example(part) for part in select(self._parts, rows)])

    def _write_some(self, rows: Rows) -> _Written:
        return self._write(rows, select(self._parts, rows))

    def _write(self, rows: Rows, parts: Sequence[Part]) -> _Written:
        """The result's `rows`, which `parts` describe."""
        table = self._table.write(parts)
        return table, self._y.write([part.for_y() for part in parts]), self._index(rows, parts)

    def _index(self, rows: Rows, parts: Sequence[Part]) -> Any:
        """The pandas index of the result's `rows`, which `parts` describe."""
        index = (
            self._table.index_at(_joined([part.source() for part in parts])) if self._keeps_index else None
        )
        return rows if index is None else index


def require_result_memory(table: Table, n_rows: int, sample: Positions | None = None) -> None:
    if (n_bytes := n_rows * (table.row_bytes(sample) + 8)) > _SURELY_FITS_BYTES:
        require_memory(n_bytes, f"A result of {n_rows:,} rows")


def _delivered(table: Table, labels: Table, index: Any) -> tuple[Any, Any]:
    return table.deliver(index), labels.deliver(index)


def _reordered(written: _Written, order: Positions) -> _Written:
    table, labels, index = written
    return table.write([Copies(order)]), labels.write([Copies(order)]), index.take(order)


def _joined(arrays: list[Array]) -> Array:
    joined = np.concatenate(arrays)
    joined.flags.writeable = False
    return joined


def _chosen_rows(key: Any, n_rows: int) -> Positions:
    """The positions that a slice, a mask or a list of positions stands for."""
    if isinstance(key, slice):
        return np.arange(*key.indices(n_rows), dtype=np.int64)
    # A tuple would mean rows and columns.
    rows = np.asarray(None if isinstance(key, tuple) else key)
    if rows.dtype == bool and rows.shape == (n_rows,):
        return np.flatnonzero(rows)
    if rows.ndim != 1 or (rows.dtype.kind not in "iu" and rows.size):
        raise IndexError(
            f"A plan takes a position, a slice, a 1-D array of positions or a mask of its {n_rows:,} rows."
        )
    for row in (int(rows.min()), int(rows.max())) if rows.size else ():
        if not -n_rows <= row < n_rows:
            raise IndexError(f"Position {row:,} is outside the plan's {n_rows:,} rows.")
    return rows.astype(np.int64) % max(1, n_rows)
