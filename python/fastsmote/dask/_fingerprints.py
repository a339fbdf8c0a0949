"""Noticing a partition that is not the same when it is read again."""

import zlib
from typing import Any

import numpy as np
import pandas as pd

from fastsmote._tables.dask_order import row_hashes


def fingerprint(data: Any) -> tuple[int, int]:
    """The length of a piece, and a checksum of its rows in their order."""
    checksum = 0
    for values in [column for _, column in data.items()] if isinstance(data, pd.DataFrame) else [data]:
        is_plain = isinstance(values.dtype, np.dtype) and not values.dtype.hasobject
        numbers = values if is_plain else row_hashes(values)
        checksum = zlib.crc32(np.ascontiguousarray(numbers).view(np.uint8).data, checksum)
    return len(data), checksum


def unchanged(data: Any, expected: tuple[int, int], name: str) -> Any:
    """`data`, if it still has the fingerprint of its first read."""
    require_unchanged(fingerprint(data), expected, name)
    return data


def require_unchanged(found: tuple[int, int], expected: tuple[int, int], name: str) -> None:
    if found != expected:
        change = (
            f"had {expected[0]} rows, and has {found[0]}"
            if found[0] != expected[0]
            else "has other rows, or another order,"
        )
        raise ValueError(
            f"A partition of {name} {change} when read again, so rows would get the wrong labels. Persist "
            "the collection that X and y come from, or write it to disk first."
        )
