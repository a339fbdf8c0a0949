"""The synthetic parts of a plan, one class for each way to make a row."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fastsmote import _fastsmote
from fastsmote._parts import Blocks, Synthetic, gather, runs, slices
from fastsmote._random import Draws
from fastsmote._threads import ONE_THREAD, Workers
from fastsmote._types import Array, Codes, Floats, Positions, Rows, as_index, as_positions, pick

#: A row this long is whole pages of its own, so copying it next to others gains nothing.
_WIDE_COLUMNS = 512
#: Blocks of normals that a thread draws in a turn: about a millisecond.
_BLOCKS_A_TURN = 4


@dataclass(kw_only=True)
class Interpolations(Synthetic):
    """source + step * (neighbour - source)."""

    #: The input positions that `sources` and `neighbors` count in; None if they are positions already.
    parents: Positions | None
    sources: Codes
    neighbors: Codes
    steps: Floats
    #: Borderline-2 scales the difference, with a rounding of its own, before the step does.
    dampings: Floats | None = None

    def __len__(self) -> int:
        return len(self.steps)

    def _take(self, rows: Rows) -> Self:
        at = as_index(rows)
        dampings = None if self.dampings is None else self.dampings[at]
        return replace(
            self,
            sources=self.sources[at],
            neighbors=self.neighbors[at],
            steps=self.steps[at],
            dampings=dampings,
        )

    def _renumbered(self, kept: Positions) -> Self:
        sources, neighbors = (
            kept.searchsorted(rows).astype(np.uint32) for rows in (self.source(), self.neighbor())
        )
        return replace(self, parents=None, sources=sources, neighbors=neighbors)

    def fill(self, inputs: Blocks, outputs: Blocks, workers: Workers) -> None:
        is_single = np.result_type(*{block.dtype for block in inputs}) == np.float32
        is_wide = inputs[0].shape[1] > _WIDE_COLUMNS and inputs[0].flags.c_contiguous
        if self.parents is not None and len(self) > 2 * len(self.parents) and not is_wide:
            # Each parent is read many times, and a compact copy of them stays in the cache.
            inputs = gather(inputs, self.parents, workers)
            moves = (self.sources, self.neighbors, self.steps, self.dampings, is_single)
        else:
            moves = self.moves(is_single)
        _fastsmote.interpolate(inputs, outputs, moves, workers)

    def moves(self, is_single: bool) -> tuple[Codes, Codes, Floats, Floats | None, bool]:
        """The kernels' description of the rows, in input positions."""
        sources, neighbors = self.source().astype(np.uint32), self.neighbor().astype(np.uint32)
        return sources, neighbors, self.steps, self.dampings, is_single

    def source(self) -> Positions:
        return self._positions(self.sources)

    def neighbor(self) -> Positions:
        return self._positions(self.neighbors)

    def step(self) -> Floats:
        return self.steps if self.dampings is None else self.steps * self.dampings

    def _positions(self, rows: Codes) -> Positions:
        return rows.astype(np.int64) if self.parents is None else self.parents.take(rows)


@dataclass(kw_only=True)
class Gaussians(Synthetic):
    """Draws from local Gaussians, numbered centre by centre. A row depends on its number and the seed."""

    #: The class's rows, and their input positions.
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

    def __len__(self) -> int:
        return len(self.numbers)

    def _take(self, rows: Rows) -> Self:
        return replace(self, numbers=pick(self.numbers, rows))

    def _renumbered(self, kept: Positions) -> Self:
        return replace(self, parents=kept.searchsorted(self.parents))

    def fill(self, inputs: Blocks, outputs: Blocks, workers: Workers) -> None:
        _fastsmote.draw_gaussians(inputs, outputs, self, workers)

    def source(self) -> Positions:
        centres = np.searchsorted(self.ends, as_positions(self.numbers), side="right")
        return np.take(self.parents, self.neighborhoods[:, 0].take(centres))


@dataclass(kw_only=True)
class Jitters(Synthetic):
    """source + scale * a standard normal, in each column."""

    sources: Positions
    scales: Array
    normals: Array | Draws
    numbers: Rows

    def __len__(self) -> int:
        return len(self.numbers)

    def _take(self, rows: Rows) -> Self:
        return replace(self, sources=self.sources[as_index(rows)], numbers=pick(self.numbers, rows))

    def _renumbered(self, kept: Positions) -> Self:
        return replace(self, sources=kept.searchsorted(self.sources))

    def fill(self, inputs: Blocks, outputs: Blocks, workers: Workers) -> None:
        def fill_slice(rows: range) -> None:
            at, offsets = as_index(rows), self.normals[as_index(pick(self.numbers, rows))] * self.scales
            # A float32 array has a float64 result, as in imbalanced-learn.
            sources = gather(inputs, self.sources[at], ONE_THREAD)
            sources = [
                block.astype(out.dtype, copy=False) for block, out in zip(sources, outputs, strict=True)
            ]
            _fastsmote.displace(
                sources, [out[at] for out in outputs], np.arange(len(rows)), offsets, ONE_THREAD
            )

        if isinstance(self.normals, Draws):
            turns = list(runs(len(self), _BLOCKS_A_TURN * self.normals.block_rows))
        else:
            turns = list(slices(len(self), 4 * len(self.scales)))
        if len(turns) > 1 and workers.threads > 1:
            # NumPy releases the GIL while it draws, so Python's threads can share the slices.
            with ThreadPoolExecutor(workers.threads) as pool:
                list(pool.map(fill_slice, turns))
        else:
            for rows in turns:
                fill_slice(rows)

    def source(self) -> Positions:
        return self.sources


@dataclass(kw_only=True)
class Votes(Synthetic):
    """Rows that have only categorical columns."""

    sources: Positions

    def __len__(self) -> int:
        return len(self.sources)

    def _take(self, rows: Rows) -> Self:
        return replace(self, sources=self.sources[as_index(rows)])

    def _renumbered(self, kept: Positions) -> Self:
        return replace(self, sources=kept.searchsorted(self.sources))

    def fill(self, inputs: Blocks, outputs: Blocks, workers: Workers) -> None:
        assert not inputs

    def source(self) -> Positions:
        return self.sources


@dataclass(kw_only=True)
class Literals(Synthetic):
    """Rows given as floats, such as centroids, which start from no input row."""

    values: Array
    #: The example row in the same floats. Integer columns are written relative to it, to stay exact.
    origin: Array

    def __len__(self) -> int:
        return len(self.values)

    def _take(self, rows: Rows) -> Self:
        return replace(self, values=self.values[as_index(rows)])

    def fill(self, inputs: Blocks, outputs: Blocks, workers: Workers) -> None:
        is_float = np.repeat(
            [block.dtype.kind == "f" for block in inputs], [block.shape[1] for block in inputs]
        )
        offsets = np.ascontiguousarray(self.values - np.where(is_float, 0.0, self.origin), np.float64)
        bases = [block[[self.example]] * (block.dtype.kind != "f") for block in inputs]
        _fastsmote.displace(bases, outputs, np.zeros(len(self), np.int64), offsets, workers)

    def source(self) -> Positions:
        return np.full(len(self), -1, np.int64)
