"""Pieces of the result as Dask collections."""

from operator import getitem
from typing import Any, NamedTuple

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd

from fastsmote.dask._partitions import Pair, Partitions, take
from fastsmote.dask._tasks import later


class Piece(NamedTuple):
    n_rows: int
    #: Gives the piece's X and y.
    task: Any


def assemble(data: Partitions, pieces: list[Piece], keeps_index: bool) -> Pair:
    """X and y, partitioned alike. Frames count their rows from 0, unless the sampler `keeps_index`."""
    empty = take(data.head[0], range(0)), take(data.head[1], range(0))
    pieces = [piece for piece in pieces if piece.n_rows] or [Piece(0, later(tuple, empty))]
    ends = np.cumsum([0, *(piece.n_rows for piece in pieces)]).tolist()
    keeps_index = keeps_index and isinstance(empty[0], pd.DataFrame)
    tasks = [
        later(_indexed, piece.task, None if keeps_index else start)
        for piece, start in zip(pieces, ends, strict=False)
    ]
    X_meta, y_meta = map(_like, _indexed(empty, None if keeps_index else 0), data.metas)
    divisions = None if keeps_index or not ends[-1] else (*ends[:-1], ends[-1] - 1)

    def collection(tasks: list[Any], meta: Any) -> Any:
        if isinstance(meta, np.ndarray):
            shapes = [(piece.n_rows, *meta.shape[1:]) for piece in pieces]
            return da.concatenate(
                [da.from_delayed(*block, meta=meta) for block in zip(tasks, shapes, strict=True)]
            )
        # The columns keep their types, text included.
        with dask.config.set({"dataframe.convert-string": False}):
            return dd.from_delayed(tasks, meta, divisions, verify_meta=False)

    if isinstance(X_meta, np.ndarray) or isinstance(y_meta, np.ndarray):
        return collection([task[0] for task in tasks], X_meta), collection(
            [task[1] for task in tasks], y_meta
        )
    # Coming from one collection, X and y are known to line up, so `X.assign(y=y)` needs no shuffle.
    pairs = collection(tasks, X_meta)
    X, y = (
        pairs.map_partitions(getitem, at, meta=meta, enforce_metadata=False)
        for at, meta in enumerate((X_meta, y_meta))
    )
    return X, y


def _like(meta: Any, original: Any) -> Any:
    """`meta`, without claiming to know categories that the input did not: each partition has its own."""
    return meta if isinstance(meta, np.ndarray) else original.set_axis(meta.index)


def _indexed(pair: Pair, start: int | None) -> Pair:
    index = pair[0].index if start is None else pd.RangeIndex(start, start + len(pair[0]))
    X, y = (side if isinstance(side, np.ndarray) else side.set_axis(index) for side in pair)
    return X, y
