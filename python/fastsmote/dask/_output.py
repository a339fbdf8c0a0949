"""Pieces of the result as Dask collections."""

import uuid
from collections import UserDict
from collections.abc import Callable
from functools import partial
from operator import getitem
from typing import Any, NamedTuple

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.core import flatten
from dask.dataframe.utils import clear_known_categories

from fastsmote.dask._partitions import Pair, Partitions, take
from fastsmote.dask._tasks import Task, graph_of, later


class Piece(NamedTuple):
    """`make(*arguments)` gives `n_rows` of X and y."""

    n_rows: int
    make: Callable[..., Pair]
    arguments: tuple[Any, ...]

    def task(self, finish: Callable[[Pair], Any]) -> Any:
        """One task for both steps, since each extra one costs scheduling and may move the rows."""
        return later(_make_piece, self.make, finish, *self.arguments, named_after=self.make)


def _make_piece(make: Callable[..., Pair], finish: Callable[[Pair], Any], *arguments: Any) -> Any:
    return finish(make(*arguments))


def assemble(data: Partitions, pieces: list[Piece], schema: Pair, keeps_index: bool) -> Pair:
    """X and y, partitioned alike and with the types of `schema`.

    Frames count their rows from 0, unless the sampler `keeps_index`.
    """
    empty = take(schema[0], range(0)), take(schema[1], range(0))
    metas = _cast(data.metas, empty)
    pieces = [piece for piece in pieces if piece.n_rows] or [Piece(0, tuple, (empty,))]
    pairs = (
        [piece.task(partial(_cast, like=empty)) for piece in pieces]
        if any(isinstance(side, np.ndarray) for side in empty)
        else []
    )
    arrays = [
        _array(pieces, [later(getitem, pair, at) for pair in pairs], side)
        if isinstance(side, np.ndarray)
        else None
        for at, side in enumerate(empty)
    ]
    if all(array is not None for array in arrays):
        return arrays[0], arrays[1]

    # Cut from one frame, X and y are known to line up, so `X.assign(y=y)` needs no shuffle.
    joint = _joint_frame(pieces, empty, keeps_index and arrays[0] is None)
    places = (slice(data.metas[0].shape[1]), slice(data.metas[0].shape[1] if arrays[0] is None else 0, None))
    X, y = (
        joint.map_partitions(
            partial(_cut, columns=at, like=meta),
            meta=meta.set_axis(joint._meta.index),
            enforce_metadata=False,
        )
        if array is None
        else array
        for array, at, meta in zip(arrays, places, metas, strict=True)
    )
    return X, y


def _cast(pair: Pair, like: Pair) -> Pair:
    """`pair` in the types of the whole result, which can be wider than those of one partition."""
    X, y = pair
    if isinstance(X, np.ndarray):
        return X.astype(like[0].dtype, copy=False), y
    for column, (found, wanted) in enumerate(zip(X.dtypes, like[0].dtypes, strict=True)):
        # Each partition keeps its own categories, as in the input.
        if found != wanted and not isinstance(wanted, pd.CategoricalDtype):
            X = X.copy(deep=False)
            X.isetitem(column, X.iloc[:, column].astype(wanted))
    return X, y


def _array(pieces: list[Piece], tasks: list[Any], empty: Any) -> Any:
    # Dask's collection protocol, because arrays under query planning have no `from_delayed`.
    chunks = (tuple(piece.n_rows for piece in pieces), *((size,) for size in empty.shape[1:]))
    name = f"resampled-{uuid.uuid4().hex}"
    template = da.empty(tuple(map(sum, chunks)), chunks=chunks, dtype=empty.dtype, name=name)
    keys = flatten(template.__dask_keys__())
    blocks = [Task(key, task.key, [task]) for key, task in zip(keys, tasks, strict=True)]
    rebuild, arguments = template.__dask_postpersist__()
    return rebuild(graph_of(blocks, template.name), *arguments)


class _NamedGraph(UserDict[Any, Any]):
    """Dask names a frame by hashing its graph, and would pickle every task to do so."""

    def __init__(self, tasks: list[Task]) -> None:
        self._name = uuid.uuid4().hex
        self.data = graph_of(tasks, self._name).to_dict()

    def __dask_tokenize__(self) -> str:
        return self._name


def _joint_frame(pieces: list[Piece], empty: Pair, keeps_index: bool) -> Any:
    ends = np.cumsum([0, *(piece.n_rows for piece in pieces)]).tolist()
    starts = [None if keeps_index else start for start in ends[:-1]]
    tasks = [
        piece.task(partial(_join_sides, like=empty, start=start))
        for piece, start in zip(pieces, starts, strict=True)
    ]
    divisions = (None,) * len(ends) if keeps_index or not ends[-1] else (*starts, ends[-1] - 1)
    meta = clear_known_categories(_join_sides(empty, empty, starts[0]), index=False)
    return dd.from_graph(_NamedGraph(tasks), meta, divisions, [task.key for task in tasks], "resampled")


def _join_sides(pair: Pair, like: Pair, start: int | None) -> Any:
    pair = _cast(pair, like)
    index = pair[0].index if start is None else pd.RangeIndex(start, start + len(pair[0]))
    return pd.concat(
        [side.set_axis(index) for side in pair if not isinstance(side, np.ndarray)], axis=1, ignore_index=True
    )


def _cut(joint: Any, columns: slice, like: Any) -> Any:
    side = joint.iloc[:, columns]
    return side.iloc[:, 0].rename(like.name) if like.ndim == 1 else side.set_axis(like.columns, axis=1)
