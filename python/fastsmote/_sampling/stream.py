"""The random numbers of one call."""

from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np

from fastsmote._common.types import Array, Positions
from fastsmote._parts import draws
from fastsmote._parts.draws import Method
from fastsmote._parts.lazy import Drawn, Lazy, Runs

#: Up to 1 MB, holding normals is better than saving the generator's states.
_FEW_NUMBERS = 1 << 17


class Stream:
    """Draws what NumPy's `RandomState` would, with an item for each new row. Use it in a `with` block.

    This class draws at once. Dask's subclass gives lazy columns, so pass what you draw on to a maker of
    rows, or to `mapped`.
    """

    def __init__(self, random_state: Any) -> None:
        self._random_state = random_state
        self._seed = int(random_state) if isinstance(random_state, (int, Integral)) else None
        self._borrowed: np.random.RandomState | None = None
        self._rng: np.random.RandomState | None = None
        self._twister: draws.Twister | None = None
        self._normals_held = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._borrowed is not None:
            draws.give_back(self._borrowed)
        self._borrowed = self._rng = None

    @property
    def rng(self) -> np.random.RandomState:
        """The generator itself. It must not be kept after the call."""
        if self._rng is None:
            if self._seed is not None:
                self._rng = self._borrowed = self._borrowed or draws.borrow()
                if self._twister is None:
                    self._rng.seed(self._seed)
                else:
                    self._twister.hand_over(self._rng)
            else:
                self._rng = draws.stream(self._random_state)
        return self._rng

    def restart(self) -> None:
        """Start again from an int seed, as imbalanced-learn does for each class. An instance goes on."""
        self._rng = self._twister = None

    def integers(self, bound: int, count: int) -> Drawn:
        """Integers from 0 to below `bound`."""
        if 1 < bound <= 2**32 and (twister := self._direct()):
            return twister.fill(np.empty(count, np.int64), int(bound) - 1)
        return self.draw(count, draws.integers(bound))

    def uniform(self, count: int) -> Drawn:
        """Floats from 0 to below 1."""
        if twister := self._direct():
            return twister.fill(np.empty(count))
        return self.draw(count, draws.uniforms)

    def normal(self, count: int, width: int) -> Drawn:
        """`width` standard normals for each row. Many of them are lazy, since they are as big as the rows."""
        if self._normals_held + count * width <= _FEW_NUMBERS:
            self._normals_held += count * width
            return self.rng.randn(count, width)
        return draws.Normals(self.rng, count, width, draws.rows_per_block(width)).skipped(self.rng)

    def apportion(self, weights: Array, count: int) -> Drawn:
        """`count` places in `weights`, ascending. Each comes up its share of the times, rounded up or down.

        This is systematic sampling: the rounding is random, so it favours no place, as ranking equal
        remainders would.
        """
        weights = np.asarray(weights, np.float64)
        if weights.ndim != 1 or not (weights.min(initial=0) >= 0 and 0 < weights.max(initial=0) < np.inf):
            raise ValueError("The weights must be a 1-D array of finite numbers from 0 up, and not all 0.")
        sums = (weights / weights.max()).cumsum()
        ends = (sums / sums[-1] * count + self.rng.random_sample()).astype(np.int64)
        return self.hold(Runs(ends.clip(max=count)))

    def choose(self, size: int, count: int, replace: bool) -> Positions:
        """An array of `count` of the numbers below `size`, in random order."""
        method = draws.integers(size) if replace else partial(draws.without_replacement, size)
        chosen: Positions = self.fetch(self.draw_at_once(count, method))
        return chosen

    def draw(self, count: int, method: Method, *earlier: Drawn) -> Drawn:
        """`method(rng, rows, *earlier)`, which must give the same numbers when it is run in blocks."""
        return method(self.rng, range(count), *earlier)

    def draw_at_once(self, count: int, method: Method, *earlier: Drawn) -> Drawn:
        """The same for a method that must see all the rows together."""
        return method(self.rng, range(count), *earlier)

    def fetch(self, drawn: Drawn) -> Any:
        """What `draw_at_once` drew, as an array."""
        return drawn

    def hold(self, column: Lazy) -> Drawn:
        """`column` in the form in which this stream gives its draws."""
        return column[: len(column)]

    def _direct(self) -> draws.Twister | None:
        """The quickest source of whole arrays, until someone needs NumPy's generator."""
        if self._seed is None or self._rng is not None:
            return None
        self._twister = self._twister or draws.Twister(self._seed)
        return self._twister
