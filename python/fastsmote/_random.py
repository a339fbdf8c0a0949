"""Random streams that match imbalanced-learn's, draw for draw."""

import threading
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from fastsmote._types import Floats, Positions, Rows, as_positions

#: Normals between two saved states. A state is 2.5 KB, so they take 2% of what the normals would.
_NORMALS_A_BLOCK = 1 << 14

_local = threading.local()


def for_sklearn(random_state: Any) -> Any:
    """A `random_state` that scikit-learn accepts. A `Generator` becomes a view of its own stream."""
    if isinstance(random_state, np.random.Generator):
        return np.random.RandomState(random_state.bit_generator)
    return random_state


def stream(random_state: Any) -> np.random.RandomState:
    """A stream that restarts for an int and continues for an instance."""
    rng: np.random.RandomState = check_random_state(for_sklearn(random_state))
    return rng


def brief_stream(random_state: Any) -> np.random.RandomState:
    """The same, but valid only until this thread's next call: reseeding is 50 times faster than creating."""
    if not isinstance(random_state, Integral):
        return stream(random_state)
    if not hasattr(_local, "rng"):
        _local.rng = np.random.RandomState()
    rng: np.random.RandomState = _local.rng
    rng.seed(int(random_state))
    return rng


class Normals:
    """The matrix `rng.randn(n_rows, width)`, held as saved states from which any rows can be drawn again."""

    def __init__(self, rng: np.random.RandomState, n_rows: int, width: int) -> None:
        self._n_rows, self._width = n_rows, width
        self._block_rows = max(1, _NORMALS_A_BLOCK // width)
        self._generator_type = type(rng._bit_generator)
        self._states = [rng.get_state(legacy=False)]
        self._lock = threading.Lock()

    def skip(self, rng: np.random.RandomState) -> None:
        """Move `rng` past the matrix, for whatever draws from it next."""
        self.rows(range(max(self._n_rows - 1, 0), self._n_rows))
        rng.set_state(self._states[-1])

    def rows(self, rows: Rows) -> Floats:
        numbers = as_positions(rows)
        drawn = np.empty((len(numbers), self._width))
        rng = np.random.RandomState(self._generator_type(0))
        blocks: Positions = numbers // self._block_rows
        starts = np.flatnonzero(np.diff(blocks, prepend=-1))
        for start, stop in zip(starts, [*starts[1:], len(numbers)], strict=False):
            places = numbers[start:stop] % self._block_rows
            self._block(rng, int(blocks[start])).take(places, axis=0, out=drawn[start:stop], mode="clip")
        return drawn

    def _block(self, rng: np.random.RandomState, wanted: int) -> Floats:
        with self._lock:
            first = min(wanted, len(self._states) - 1)
            rng.set_state(self._states[first])
            for block in range(first, wanted + 1):
                n_rows = min(self._block_rows, self._n_rows - block * self._block_rows)
                normals = rng.standard_normal((n_rows, self._width))
                if block + 1 == len(self._states):
                    self._states.append(rng.get_state(legacy=False))
        return normals
