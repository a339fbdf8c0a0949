"""Numbering labels and categories, and counting their votes."""

from collections.abc import Callable

import numpy as np

from fastsmote import _fastsmote
from fastsmote._common.threads import Workers
from fastsmote._common.types import Array, Codes, Positions


def number_levels(
    keys: Array, *, rank: Callable[[Positions], Positions], workers: Workers
) -> tuple[Codes, Positions]:
    """Each row's code and each code's count. `rank` gives the codes of one row of each distinct key."""
    keys = np.ascontiguousarray(keys, object if keys.dtype.hasobject else None)
    if keys.dtype.kind == "b":
        # Keys are told apart by their bytes, and any byte but 0 is True.
        keys = keys.view(np.uint8) != 0
    items = keys if keys.dtype.hasobject else keys.view(np.uint8).reshape(len(keys), keys.itemsize)
    codes = np.empty(len(keys), np.uint32)
    return codes, _fastsmote.number_levels(items, rank=rank, codes=codes, workers=workers)


def rows_with_code(codes: Codes, *, code: int, count: int, workers: Workers) -> Positions:
    """The `count` rows that have `code`, ascending."""
    rows = np.empty(count, np.int64)
    _fastsmote.rows_with_code(codes, code=code, out=rows, workers=workers)
    return rows


def leading_votes(codes: Codes, *, voters: Codes, workers: Workers) -> tuple[Codes, Codes]:
    """For each row of `voters`, the most frequent of their `codes`: where each list starts, and the lists."""
    return _fastsmote.leading_votes(codes, voters=np.ascontiguousarray(voters), workers=workers)


def commonest(codes: Codes, *, voters: Codes, workers: Workers) -> Codes:
    """For each row of `voters`, the most frequent of their `codes`; the lowest on a tie."""
    starts, leaders = leading_votes(codes, voters=voters, workers=workers)
    return leaders.take(starts[:-1])


def break_ties(starts: Codes, leaders: Codes, *, lists: Codes, shuffle: Codes) -> Codes:
    """One winner from each of these `lists` of `leading_votes`, given a shuffle of all their entries."""
    return _fastsmote.break_ties(starts, codes=leaders, lists=lists, shuffle=shuffle)
