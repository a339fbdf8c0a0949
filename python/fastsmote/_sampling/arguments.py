"""Checking what a sampler hands to the makers of rows, and giving it the types that the kernels take."""

from functools import partial

import numpy as np

from fastsmote._common.types import Array, Floats, Mask
from fastsmote._parts.lazy import Drawn, mapped
from fastsmote._search.graph import Pairs

#: Halfway between a 0 and a 1, both directions would round to 0, and a one-hot group would lose its 1.
_JUST_UNDER_HALF = 0.5 - 2.0**-53


def as_moves(pairs: Pairs, steps: Drawn) -> tuple[Pairs, Drawn]:
    """The ends and the step of each interpolated row. One number can stand for all the steps."""
    rows, sources, neighbors = pairs
    if isinstance(steps, float | int):
        steps = mapped(partial(np.full_like, fill_value=steps, dtype=np.float64), sources)
    if not len(sources) == len(neighbors) == len(steps):
        raise ValueError(
            f"Each new row needs one of each, but there are {len(sources)} sources, {len(neighbors)} "
            f"neighbours and {len(steps)} steps."
        )
    return Pairs(rows, as_places(sources, len(rows)), as_places(neighbors, len(rows))), mapped(_steps, steps)


def as_places(places: Drawn, n_rows: int) -> Drawn:
    # Searches give this type, and only valid places.
    if isinstance(places, np.ndarray) and places.dtype == np.uint32 and places.flags.c_contiguous:
        return places
    return mapped(partial(_places, n_rows), places)


def as_offsets(offsets: Drawn, n_picks: int, is_movable: Mask) -> Drawn:
    """Offsets in the movable columns, as offsets in all the numeric ones."""
    if len(offsets) != n_picks:
        raise ValueError(
            f"Each new row needs one of each, but there are {n_picks} picks and {len(offsets)} offsets."
        )
    return mapped(partial(_widened, is_movable), offsets)


def _steps(values: Array) -> Floats:
    steps = np.ascontiguousarray(values, np.float64)
    is_half = steps == 0.5
    return np.where(is_half, _JUST_UNDER_HALF, steps) if np.count_nonzero(is_half) else steps


def _places(n_rows: int, values: Array) -> Array:
    places = np.asarray(values)
    if places.size and (places.dtype.kind not in "iu" or places.min() < 0 or places.max() >= n_rows):
        raise ValueError(
            f"A place among {n_rows} rows is an integer from 0 to {n_rows - 1}, but these run from "
            f"{places.min()} to {places.max()}. Pass places in the array of rows, not the rows themselves."
        )
    return places.astype(np.uint32)


def _widened(is_movable: Mask, values: Array) -> Floats:
    offsets = np.ascontiguousarray(values, np.float64)
    width = np.count_nonzero(is_movable)
    if offsets.shape[1:] != (width,):
        raise ValueError(
            f"Offsets need the {width} columns of job.values, but their shape is {offsets.shape}."
        )
    if width == len(is_movable):
        return offsets
    widened = np.zeros((len(offsets), len(is_movable)))
    widened[:, is_movable] = offsets
    return widened
