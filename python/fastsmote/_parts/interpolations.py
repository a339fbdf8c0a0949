"""Rows on the line between two input rows."""

from dataclasses import dataclass

import numpy as np

from fastsmote import _kernels
from fastsmote._common.threads import Workers
from fastsmote._common.types import Blocks, Codes, Floats, Positions
from fastsmote._kernels import gather
from fastsmote._parts.synthetic import Synthetic

#: A row this long is whole pages of its own, so copying it next to others gains nothing.
_WIDE_COLUMNS = 512
_SINGLE = np.dtype(np.float32)


@dataclass(kw_only=True)
class Interpolations(Synthetic):
    """source + step * (neighbour - source)."""

    #: The input positions that `sources` and `neighbors` are places in.
    parents: Positions
    sources: Codes
    neighbors: Codes
    steps: Floats
    #: Borderline-2 scales the difference, with a rounding of its own, before the step does.
    dampings: Floats | None = None

    per_row = ("sources", "neighbors", "steps", "dampings")
    in_input = ("parents",)

    def __len__(self) -> int:
        return len(self.steps)

    def fill(self, inputs: Blocks, outputs: Blocks, workers: Workers) -> None:
        if not inputs:
            return
        types = {block.dtype for block in inputs}
        is_single = _SINGLE in types and np.result_type(*types) == _SINGLE
        is_wide = inputs[0].shape[1] > _WIDE_COLUMNS and inputs[0].flags.c_contiguous
        if len(self) > 2 * len(self.parents) and not is_wide:
            # Each parent is read many times, and a compact copy of them stays in the cache.
            inputs = gather(inputs, self.parents, workers)
            moves = _kernels.Moves(self.sources, self.neighbors, self.steps, self.dampings, is_single)
        else:
            moves = self.moves(is_single)
        _kernels.interpolate(inputs, outputs, moves=moves, workers=workers)

    def moves(self, is_single: bool) -> _kernels.Moves:
        """The kernels' description of the rows, in input positions."""
        sources, neighbors = self.source().astype(np.uint32), self.neighbor().astype(np.uint32)
        return _kernels.Moves(sources, neighbors, self.steps, self.dampings, is_single)

    def source(self) -> Positions:
        return self.parents.take(self.sources)

    def neighbor(self) -> Positions:
        return self.parents.take(self.neighbors)

    def step(self) -> Floats:
        return self.steps if self.dampings is None else self.steps * self.dampings
