"""Input rows that are moved by offsets."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from fastsmote import _kernels
from fastsmote._common.memory import runs
from fastsmote._common.threads import ONE_THREAD, Workers
from fastsmote._common.types import Blocks, Positions, Rows, as_index, pick
from fastsmote._kernels import gather
from fastsmote._parts.bounds import Bounds
from fastsmote._parts.draws import rows_per_block
from fastsmote._parts.lazy import Drawn, block_rows
from fastsmote._parts.synthetic import Synthetic

#: A task takes whole blocks of draws, so that none is drawn twice. Four take about a millisecond.
_BLOCKS_PER_TASK = 4


@dataclass(kw_only=True)
class Displacements(Synthetic):
    """source + offset, in each numeric column."""

    sources: Positions
    #: Lines of float64. Lazy ones are computed a task at a time, as the rows are written.
    offsets: Drawn
    #: Each row's line of `offsets`.
    numbers: Rows
    #: New values are clipped to these, for the columns that `fill` writes.
    bounds: Bounds | None = None

    per_row = ("sources", "numbers")
    in_input = ("sources",)

    def __len__(self) -> int:
        return len(self.numbers)

    def fill(self, inputs: Blocks, outputs: Blocks, workers: Workers) -> None:
        if not inputs:
            return

        def fill_task(rows: range) -> None:
            blocks, sources = inputs, self.sources[as_index(rows)]
            written = [output[as_index(rows)] for output in outputs]
            if inputs[0].dtype != outputs[0].dtype:
                # ROSE gives a float32 array a float64 result, as in imbalanced-learn.
                blocks = [block.astype(np.float64) for block in gather(inputs, sources, ONE_THREAD)]
                sources = np.arange(len(rows))
            offsets = self.offsets[as_index(pick(self.numbers, rows))]
            _kernels.displace(blocks, written, sources=sources, offsets=offsets, workers=ONE_THREAD)
            if self.bounds is not None:
                self.bounds.clip(written)

        width = sum(block.shape[1] for block in inputs)
        size = _BLOCKS_PER_TASK * max(block_rows(self.offsets), rows_per_block(width))
        tasks = list(runs(len(self), size))
        if len(tasks) > 1 and workers.threads > 1:
            # NumPy releases the GIL while it draws and computes, so Python's threads can share the tasks.
            with ThreadPoolExecutor(workers.threads) as pool:
                list(pool.map(fill_task, tasks))
        else:
            for rows in tasks:
                fill_task(rows)

    def source(self) -> Positions:
        return self.sources
