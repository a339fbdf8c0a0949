"""The input as matching partitions of X and y, with known lengths and classes."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import dask.array as da
import dask.dataframe as dd
import numpy as np

from fastsmote._common.threads import ONE_THREAD, Workers
from fastsmote._common.types import Array, Codes, Positions, Rows, as_positions
from fastsmote._parts import Copies
from fastsmote._tables import Table, read_table, read_vector
from fastsmote._tables.dask_order import join, matched_pieces, pieces
from fastsmote._tables.levels import number_levels
from fastsmote._tables.target import ClassCounts, Target, require_equal_lengths
from fastsmote.dask._fingerprints import fingerprint, require_unchanged, unchanged
from fastsmote.dask._tasks import compute, later, persist

#: The usual size of a result partition, which is also what a task holds.
_BLOCK_BYTES = 1 << 26
_LEAST_BLOCK_ROWS = 1 << 10
#: Enough of X to tell what a column of objects holds.
_HEAD_BYTES = 1 << 18

Pair = tuple[Any, Any]


def take(data: Any, rows: Rows) -> Any:
    return _taken(read_vector(data, ONE_THREAD), rows)


def _taken(table: Table, rows: Rows) -> Any:
    return table.write([Copies(rows)]).deliver(table.index_at(as_positions(rows)))


def join_pairs(pairs: Sequence[Pair]) -> Pair:
    return join([X for X, _ in pairs]), join([y for _, y in pairs])


class Partition(NamedTuple):
    """What a task knows of its partition, besides the data."""

    start: int
    stop: int
    classes: Array
    workers: Workers

    def table(self, X: Any) -> Table:
        table = read_table(X, self.workers)
        table.first_row = self.start
        return table

    def take(self, X: Any, y: Any, rows: Positions) -> Pair:
        return _taken(self.table(X), rows), take(y, rows)

    def codes(self, y: Any) -> Codes:
        """The labels `y` as the class numbers of the whole input."""
        local = Target.read(y, self.workers)
        numbers = {label: code for code, label in enumerate(self.classes)}
        return np.array([numbers[label] for label in local.classes], np.uint32).take(local.codes)


class _Census(NamedTuple):
    """The labels of one piece of y."""

    n_rows: int
    classes: Array
    counts: Positions
    examples: Positions
    fingerprint: tuple[int, int]


class Partitions:
    def __init__(self, X: Any, y: Any, workers: Workers) -> None:
        if not isinstance(X, da.Array | dd.DataFrame) or not isinstance(
            y, da.Array | dd.Series | dd.DataFrame
        ):
            raise TypeError(
                f"X and y must be Dask arrays or frames, but are {type(X).__name__} and {type(y).__name__}. "
                "For data in memory, call sampler.fit_resample(X, y)."
            )
        if isinstance(X, da.Array) and not isinstance(X._meta, np.ndarray):
            raise TypeError(f"The chunks of X must be NumPy arrays, but are {type(X._meta).__name__}.")
        y = y[:, 0] if isinstance(y, da.Array) and y.shape[1:] == (1,) else y
        self.metas = X._meta, y._meta
        #: The threads of each task.
        self.workers = workers
        X_pieces, y_pieces, is_shuffled = matched_pieces(X, y)
        # With its small labels at hand, a partition of X never waits in memory for them.
        y_pieces = persist(y_pieces)
        # A worker samples the first piece while the others count.
        [sample] = persist([later(_sample, X_pieces[0])])
        lengths, censuses = _measure(X, X_pieces, y_pieces, is_shuffled)
        X_ends = np.cumsum([0, *lengths])
        y_ends = np.cumsum([0, *(census.n_rows if census else 0 for census in censuses)])
        self.n_rows = int(X_ends[-1])
        require_equal_lengths(self.n_rows, int(y_ends[-1]))
        if not self.n_rows:
            raise ValueError("X has no rows.")

        found = {start: census for start, census in zip(y_ends.tolist(), censuses, strict=False) if census}
        labels = np.concatenate([census.classes for census in found.values()])
        counts = np.concatenate([census.counts for census in found.values()])
        classes, codes, _, firsts = number_levels(labels, labels.take, ONE_THREAD)
        examples = np.concatenate([start + census.examples for start, census in found.items()])[firsts]
        self.target = ClassCounts(classes, np.bincount(codes, counts).astype(np.int64), examples)
        #: The first rows of X, and the bytes of an average one.
        self.head, self.row_bytes = compute(
            sample if lengths[0] else later(_sample, X_pieces[np.flatnonzero(lengths)[0]])
        )
        self.block_rows = max(
            _LEAST_BLOCK_ROWS, min(_BLOCK_BYTES // self.row_bytes, int(np.diff(X_ends).max()))
        )

        # A lost worker's labels are read again.
        y_pieces = [
            later(unchanged, piece, census.fingerprint, "y") if census else piece
            for piece, census in zip(y_pieces, censuses, strict=True)
        ]
        self.parts, self.X, self.y = [], [], []
        for piece, (start, stop) in zip(X_pieces, pairwise(X_ends.tolist()), strict=True):
            if start < stop:
                first, last = y_ends.searchsorted(start, "right") - 1, y_ends.searchsorted(stop)
                self.parts.append(Partition(start, stop, classes, workers))
                self.X.append(piece)
                self.y.append(later(_cut, start - y_ends[first], stop - y_ends[first], *y_pieces[first:last]))
        self.y = persist(self.y)

    def first_pass(self, task: Callable[[Partition, Any, Any], Any]) -> list[Any]:
        """Run `task` on every partition, in the first pass over X. Later passes must find the same rows."""
        fingerprints, results = zip(*compute(self.each(_fingerprinted, task)), strict=True)
        self.X = [later(unchanged, *read, "X") for read in zip(self.X, fingerprints, strict=True)]
        return list(results)

    def each(self, task: Callable[..., Any], *shared: Any) -> list[Any]:
        """`task(partition, X, y, *shared)` for every partition."""
        return [
            later(task, *arguments, *shared) for arguments in zip(self.parts, self.X, self.y, strict=True)
        ]

    def locate(self, positions: Positions) -> list[tuple[Partition, Any, Any, Positions]]:
        """Every partition, its X and y, and its own row numbers for those of the sorted input `positions`."""
        groups = np.split(positions, positions.searchsorted([part.start for part in self.parts[1:]]))
        places = zip(self.parts, self.X, self.y, groups, strict=True)
        return [(part, X, y, rows - part.start) for part, X, y, rows in places]

    def all_labels(self) -> Array:
        return Target.read(join(compute(self.y)), self.workers).original_labels()

    @cached_property
    def class_counts(self) -> Positions:
        """The rows of each class in each partition."""
        return np.array(
            compute([later(_count_classes, *pair) for pair in zip(self.parts, self.y, strict=True)])
        )

    def rows_in(self, codes: list[int]) -> Positions:
        """The input positions of these classes."""
        return np.concatenate(
            compute(
                [later(_rows_in, *pair, codes, slice(None)) for pair in zip(self.parts, self.y, strict=True)]
            )
        )

    def rows_at(self, code: int, ranks: Positions) -> Positions:
        """`rows_in([code])[ranks]`, without listing the class."""
        counts = self.class_counts[:, code]
        firsts = np.cumsum(counts) - counts
        return self._look_up(
            ranks, firsts, np.int64, lambda part, y, own: later(_rows_in, part, y, [code], own)
        )

    def codes_of(self, positions: Array) -> Codes:
        starts = np.array([part.start for part in self.parts])
        codes = self._look_up(positions.ravel(), starts, np.uint32, lambda *where: later(_codes_at, *where))
        return codes.reshape(positions.shape)

    def _look_up(self, keys: Positions, firsts: Positions, dtype: type, task: Callable[..., Any]) -> Array:
        """A value for each key, from `task(partition, y, keys)`. A partition counts keys from its first."""
        order = keys.argsort(kind="stable")
        found: Array = np.empty(len(keys), dtype)
        groups = zip(
            self.parts,
            self.y,
            np.split(keys[order], keys[order].searchsorted(firsts[1:])),
            firsts,
            strict=True,
        )
        if tasks := [task(part, y, group - first) for part, y, group, first in groups if len(group)]:
            found[order] = np.concatenate(compute(tasks))
        return found


def _fingerprinted(part: Partition, X: Any, y: Any, task: Callable[..., Any]) -> tuple[Any, Any]:
    found = fingerprint(X)
    # Only the length has been read before.
    require_unchanged(found, (len(y), found[1]), "X")
    return found, task(part, X, y)


def _rows_in(part: Partition, y: Any, codes: list[int], ranks: Positions | slice) -> Positions:
    return np.flatnonzero(np.isin(part.codes(y), codes))[ranks] + part.start


def _codes_at(part: Partition, y: Any, rows: Positions) -> Codes:
    return part.codes(y).take(rows)


def _measure(
    X: Any, X_pieces: list[Any], y_pieces: list[Any], is_shuffled: bool
) -> tuple[list[int], list[Any]]:
    """The length of each piece of X, from a frame's index if that can be, and the census of each of y."""
    censuses = [later(_census, piece) for piece in y_pieces]
    if isinstance(X, da.Array) and not np.isnan(X.shape[0]):
        return list(X.chunks[0]), compute(censuses)
    counted = X_pieces if is_shuffled or isinstance(X, da.Array) else pieces(X.index)
    found = compute([*(later(len, piece) for piece in counted), *censuses])
    return found[: len(counted)], found[len(counted) :]


def _sample(X: Any) -> tuple[Any, int]:
    """The first rows, and the bytes of an average one."""
    if not len(X):
        return X, 0
    read_table(X, ONE_THREAD)
    n_bytes = X.nbytes if isinstance(X, np.ndarray) else X.memory_usage(index=False, deep=True).sum()
    row_bytes = max(1, int(n_bytes) // len(X))
    return take(X, range(min(len(X), max(1, _HEAD_BYTES // row_bytes)))), row_bytes


def _census(y: Any) -> _Census | None:
    if not len(y):
        return None
    target = Target.read(y, ONE_THREAD)
    return _Census(len(y), target.classes, target.counts, target.examples, fingerprint(y))


def _count_classes(part: Partition, y: Any) -> Positions:
    return np.bincount(part.codes(y), minlength=len(part.classes))


def _cut(start: int, stop: int, *chunks: Any) -> Any:
    labels = join([chunk for chunk in chunks if len(chunk)])
    return getattr(labels, "iloc", labels)[start:stop]
