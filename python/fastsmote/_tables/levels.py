"""Encodes class labels and category levels as integers, in sorted order."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastsmote import _kernels
from fastsmote._common.threads import Workers
from fastsmote._common.types import Array, Codes, Positions


class Levels(NamedTuple):
    #: The distinct values, ascending, and then the missing value if there is one.
    values: Array
    #: For each row, the place of its value.
    codes: Codes
    counts: Positions
    #: The first row of each value.
    examples: Positions


def is_missing(value: Any) -> bool:
    # NaN and NaT differ from themselves, and a comparison with pandas' NA is NA.
    differs = value != value
    if isinstance(differs, bool | np.bool_):
        return value is None or bool(differs)
    return differs is value


def number_levels(keys: Array, values_at: Callable[[Positions], Array], workers: Workers) -> Levels:
    """Levels of a column in which rows with the same bytes in `keys` have the same value.

    Only one row of each key goes through `values_at`, so text costs little more than integers.
    """
    found: list[Array] = []

    def rank(rows: Positions) -> Positions:
        values, firsts, ranks = _ranked(values_at(rows))
        found.extend((values.take(firsts), rows.take(firsts)))
        return ranks

    codes, counts = _kernels.number_levels(keys, rank=rank, workers=workers)
    return Levels(found[0], codes, counts, found[1])


def _ranked(values: Array) -> tuple[Array, Positions, Positions]:
    """The values in a type that can be sorted, the first place of each level, and each value's level."""
    if (kind := values.dtype.kind) in "iu":
        # Distinct integer keys are distinct values, and sorting them is quicker than `np.unique`.
        order = values.argsort()
        return values, order, order.argsort()
    # NumPy cannot sort its variable-width text where that has missing values.
    if kind == "O" or hasattr(values.dtype, "na_object"):
        values = values.astype(object, copy=False)
        return values, *_rank_objects(values)
    if kind == "b":
        # Any byte but 0 is true.
        values = values.view(np.uint8) != 0
    _, firsts, ranks = np.unique(values, return_index=True, return_inverse=True)
    return values, firsts, ranks


def _rank_objects(values: Array) -> tuple[Positions, Positions]:
    first_of: dict[Any, int] = {}
    try:
        twins = np.fromiter(map(first_of.setdefault, values, range(len(values))), np.int64, len(values))
        firsts = [first_of[value] for value in sorted(value for value in first_of if not is_missing(value))]
    except TypeError as error:
        kinds = sorted({type(value).__name__ for value in values})
        raise TypeError(f"its values ({', '.join(kinds)}) cannot be put in order") from error
    ranks = np.full(len(values), len(firsts))
    ranks[firsts] = np.arange(len(firsts))
    missing = [first for value, first in first_of.items() if is_missing(value)]
    return np.array(firsts + missing[:1], np.int64), ranks[twins]
