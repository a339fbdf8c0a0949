"""Arrays of Python objects."""

import numpy as np

from fastsmote import _fastsmote
from fastsmote._common.types import Array, Floats


def read_objects(objects: Array) -> tuple[Floats, list[list[type]]]:
    """A 2-D array's floats, plain ints and bools as floats, with NaN for all else, and each column's types.

    None and floats that are NaN do not count among the types.
    """
    floats = np.empty(objects.shape)
    return floats, _fastsmote.read_objects(objects, floats=floats)
