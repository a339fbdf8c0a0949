"""Random streams that match imbalanced-learn's, draw for draw."""

import pickle
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from fastsmote import _kernels
from fastsmote._common.types import Array, Codes, Positions, as_index
from fastsmote._parts.lazy import Drawn, Lazy

#: `method(rng, rows, *earlier)` draws an item for each of a range of new rows, given their earlier draws.
Method = Callable[..., Array]

#: Copying the state out and back takes as long as NumPy needs for about this many.
_DRAWS_WORTH_RUST = 16_000
#: Normals between two saved states. A state is 2.5 KB, so the states take 2% of the numbers' room.
_NUMBERS_PER_BLOCK = 1 << 14

_idle: list[np.random.RandomState] = []


def for_sklearn(random_state: Any) -> Any:
    """A `random_state` that scikit-learn accepts. A `Generator` becomes a view of its own stream."""
    if isinstance(random_state, np.random.Generator):
        return np.random.RandomState(random_state.bit_generator)
    return random_state


def stream(random_state: Any) -> np.random.RandomState:
    """A stream that restarts for an int and continues for an instance."""
    rng: np.random.RandomState = check_random_state(for_sklearn(random_state))
    return rng


def borrow() -> np.random.RandomState:
    """A generator that nobody else holds, in any state. Seeding one is 50 times faster than creating one."""
    try:
        return _idle.pop()
    except IndexError:
        return np.random.RandomState()


def give_back(rng: np.random.RandomState) -> None:
    _idle.append(rng)


class Twister:
    """The Mersenne Twister of `RandomState(seed)`, without NumPy's cost of seeding and of each call."""

    def __init__(self, seed: int) -> None:
        self._key = _seeded_key(seed).copy()
        self._used = len(self._key)

    def fill(self, out: Array, largest: int | None = None) -> Array:
        """`out`, with floats from 0 to 1 or integers up to `largest`."""
        self._used = _kernels.continue_twister(self._key, self._used, out=out, largest=largest)
        return out

    def hand_over(self, rng: np.random.RandomState) -> None:
        """Let `rng` go on from here."""
        rng.set_state(("MT19937", self._key, self._used, 0, 0.0))


@lru_cache(16)
def _seeded_key(seed: int) -> Codes:
    rng = borrow()
    rng.seed(seed)
    key: Codes = rng.get_state(legacy=False)["state"]["key"]
    give_back(rng)
    return key


def integers(bound: int) -> Method:
    return partial(_integers, int(bound))


def _integers(bound: int, rng: np.random.RandomState, rows: range) -> Array:
    drawn = _in_rust(rng, len(rows), np.int64, bound - 1) if 1 < bound <= 2**32 else None
    return rng.randint(0, bound, len(rows), dtype=np.int64) if drawn is None else drawn


def without_replacement(size: int, rng: np.random.RandomState, rows: range) -> Positions:
    return permutation(rng, size)[: len(rows)].astype(np.int64)


def rows_per_block(width: int) -> int:
    """How many rows of lazy normals are drawn together, in memory."""
    return max(1, _NUMBERS_PER_BLOCK // width)


def _normals(width: int, rng: np.random.RandomState, rows: range) -> Array:
    return rng.randn(len(rows), width)


def uniforms(rng: np.random.RandomState, rows: range) -> Array:
    drawn = _in_rust(rng, len(rows), np.float64)
    return rng.random_sample(len(rows)) if drawn is None else drawn


def permutation(rng: np.random.RandomState, count: int) -> Array:
    """In 32 bits where those are enough."""
    if count >= 2**32:
        return rng.permutation(count)
    drawn = _in_rust(rng, count, np.uint32)
    return rng.permutation(count).astype(np.uint32) if drawn is None else drawn


def _in_rust(rng: np.random.RandomState, count: int, dtype: type, largest: int | None = None) -> Array | None:
    """The numbers that NumPy would draw, but sooner, if they are many and from its usual generator."""
    bits = rng._bit_generator
    if count < _DRAWS_WORTH_RUST or type(bits) is not np.random.MT19937:
        return None
    drawn: Array = np.empty(count, dtype)
    with bits.lock:
        state = bits.state
        inner = state["state"]
        inner["pos"] = _kernels.continue_twister(inner["key"], inner["pos"], out=drawn, largest=largest)
        bits.state = state
    return drawn


class Draws(Lazy):
    """The array `method(rng, range(count), *earlier)`, held as the stream's state at the start of each block.

    NumPy's stream is the same when it is drawn in blocks, so any rows can be drawn again.
    """

    def __init__(
        self,
        rng: np.random.RandomState,
        count: int,
        method: Method,
        block_rows: int,
        earlier: Sequence[Drawn] = (),
    ) -> None:
        self._count, self._method, self.block_rows, self._earlier = count, method, block_rows, earlier
        # A borrowed generator can take only the Twister's states.
        self._restore = None if type(rng._bit_generator) is np.random.MT19937 else saved(rng)
        self._states = {0: rng.get_state(legacy=False)}

    def __len__(self) -> int:
        return self._count

    def skipped(self, rng: np.random.RandomState) -> Self:
        """Move `rng` past these draws, for whatever reads it next."""
        self._block(rng, max(self._count - 1, 0) // self.block_rows)
        return self

    def __getitem__(self, rows: slice | Positions) -> Array:
        size = self.block_rows
        if isinstance(rows, slice):
            start, stop, _ = rows.indices(self._count)
            runs: list[tuple[int, Any]] = [
                (block, slice(max(start - block * size, 0), stop - block * size))
                for block in range(start // size, -(-stop // size))
            ]
        else:
            runs = [
                (int(run[0]) // size, run % size)
                for run in np.split(rows, np.flatnonzero(np.diff(rows // size)) + 1)
            ]
        rng = borrow() if self._restore is None else self._restore()
        drawn = np.concatenate([self._block(rng, block)[places] for block, places in runs or [(0, slice(0))]])
        if self._restore is None:
            give_back(rng)
        return drawn

    def _block(self, rng: np.random.RandomState, wanted: int) -> Array:
        first = min(wanted, len(self._states) - 1)
        self._seek(rng, first)
        for block in range(first, wanted + 1):
            rows = range(self._count)[block * self.block_rows : (block + 1) * self.block_rows]
            drawn = self._method(rng, rows, *(draws[as_index(rows)] for draws in self._earlier))
            if block + 1 not in self._states:
                self._states[block + 1] = rng.get_state(legacy=False)
        return drawn

    def _seek(self, rng: np.random.RandomState, block: int) -> None:
        rng.set_state(self._states[block])


class Normals(Draws):
    """`Draws` of `width` normals a row. Finding where each block starts is much quicker than drawing."""

    def __init__(self, rng: np.random.RandomState, count: int, width: int, block_rows: int) -> None:
        super().__init__(rng, count, partial(_normals, width), block_rows)
        self._halfway: set[int] = set()
        if self._restore is not None:
            return
        # NumPy makes normals in pairs, and keeps the second for its next call.
        start, skipped = self._states[0], 0
        key, used = start["state"]["key"], start["state"]["pos"]
        for block in range(1, -(-count // block_rows)):
            pairs, is_halfway = divmod(block * block_rows * width - start["has_gauss"], 2)
            key = key.copy()
            used, skipped = _kernels.skip_normals(key, used, pairs=pairs - skipped), pairs
            self._states[block] = start | {"state": {"key": key, "pos": used}, "has_gauss": 0}
            if is_halfway:
                self._halfway.add(block)

    def _seek(self, rng: np.random.RandomState, block: int) -> None:
        super()._seek(rng, block)
        if block in self._halfway:
            rng.randn()


def saved(rng: np.random.RandomState) -> Callable[[], np.random.RandomState]:
    """A function that makes copies of `rng` as it is now."""
    return partial(pickle.loads, pickle.dumps(rng))
