"""Rows whose values were computed outright."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastsmote import _kernels
from fastsmote._common.threads import Workers
from fastsmote._common.types import Array, Blocks, Positions
from fastsmote._parts.synthetic import Synthetic


@dataclass(kw_only=True)
class Literals(Synthetic):
    """Rows given as floats, such as centroids, which start from no input row. NaN is a blank."""

    values: Array
    #: The example row in the same floats. Integer columns are written relative to it, to stay exact.
    origin: Array
    #: For the columns of large integers, by place, the value that 0 stands for in `values`.
    zeros: dict[int, np.integer[Any]] = field(default_factory=dict)

    per_row = ("values",)

    def __len__(self) -> int:
        return len(self.values)

    def fill(self, inputs: Blocks, outputs: Blocks, workers: Workers) -> None:
        is_float = np.repeat(
            [block.dtype.kind == "f" for block in inputs], [block.shape[1] for block in inputs]
        )
        # A blank example is held as 0, and is nothing to be relative to.
        is_absolute = np.logical_or(is_float, np.isnan(self.origin))
        offsets = np.ascontiguousarray(self.values - np.where(is_absolute, 0.0, self.origin), np.float64)
        bases = [
            np.zeros_like(block[:1]) if block.dtype.kind == "f" else block[[self.example]] for block in inputs
        ]
        cells = [cell for base in bases for cell in base.T] if self.zeros else []
        for place, zero in self.zeros.items():
            if is_absolute[place]:
                cells[place][0] = zero
        _kernels.displace(
            bases, outputs, sources=np.zeros(len(self), np.int64), offsets=offsets, workers=workers
        )

    def source(self) -> Positions:
        return np.full(len(self), -1, np.int64)
