"""Rows drawn from local Gaussians."""

from dataclasses import dataclass

import numpy as np

from fastsmote import _kernels
from fastsmote._common.threads import Workers
from fastsmote._common.types import Array, Blocks, Codes, Positions, Rows, as_positions
from fastsmote._parts.bounds import Bounds
from fastsmote._parts.synthetic import Synthetic


@dataclass(kw_only=True)
class Gaussians(Synthetic):
    """Draws from local Gaussians, numbered centre by centre. A row depends on its number and the seed."""

    #: The class's rows, and their input positions. A law is fitted on the values that are not NaN.
    points: Array
    parents: Positions
    #: For each drawn centre, itself and then its neighbours, as rows of `points`.
    neighborhoods: Codes
    #: For each drawn centre, the number just past its last row.
    ends: Positions
    covariance_scale: float
    shrinkage: float
    seed: int
    numbers: Rows
    #: Draws are clipped to these, for the columns that `fill` writes.
    bounds: Bounds | None = None

    per_row = ("numbers",)
    in_input = ("parents",)

    def __len__(self) -> int:
        return len(self.numbers)

    def fill(self, inputs: Blocks, outputs: Blocks, workers: Workers) -> None:
        laws = _kernels.GaussianLaws._make(getattr(self, name) for name in _kernels.GaussianLaws._fields)
        _kernels.draw_gaussians(inputs, outputs, laws=laws, workers=workers)

    def source(self) -> Positions:
        centres = np.searchsorted(self.ends, as_positions(self.numbers), side="right")
        return np.take(self.parents, self.neighborhoods[:, 0].take(centres))
