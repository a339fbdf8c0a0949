"""Rows of ones and zeros."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fastsmote._common.memory import slices
from fastsmote._common.threads import Workers
from fastsmote._common.types import Array, Blocks, Matrix, Positions, as_index
from fastsmote._parts.synthetic import Synthetic


class LabelSets(NamedTuple):
    """Set `i` is `labels[starts[i] : starts[i + 1]]`, in ascending order.

    SciPy's indexing of such arrays takes 0.1 ms a call, which is longer than the search of a small label.
    """

    starts: Array
    labels: Array
    n_labels: int

    def entries(self, picks: Array) -> tuple[Positions, Positions]:
        """For each label of each picked set: the set's place in `picks`, and the label."""
        firsts = self.starts[picks]
        sizes = self.starts[picks + 1] - firsts
        places = np.arange(len(picks)).repeat(sizes)
        shifts = firsts + sizes - sizes.cumsum()
        return places, self.labels[np.arange(len(places)) + shifts[places]].astype(np.int64)


@dataclass(kw_only=True)
class Indicators(Synthetic):
    """The y of new rows, with a column for each label. Row `i` has the set `picks[i]`."""

    sets: LabelSets
    picks: Positions

    per_row = ("picks",)

    def __len__(self) -> int:
        return len(self.picks)

    def csr(self) -> Matrix:
        rows, labels = self.sets.entries(self.picks)
        starts = rows.searchsorted(np.arange(len(self) + 1))
        return sparse.csr_array((np.ones(len(rows), bool), labels, starts), (len(self), self.sets.n_labels))

    def fill(self, inputs: Blocks, outputs: Blocks, workers: Workers) -> None:
        for rows in slices(len(self), self.sets.n_labels):
            marks = np.zeros((len(rows), self.sets.n_labels), bool)
            marks[self.sets.entries(self.picks[as_index(rows)])] = True
            at, start = as_index(rows), 0
            for block in outputs:
                block[at] = marks[:, start : start + block.shape[1]]
                start += block.shape[1]

    def source(self) -> Positions:
        return np.full(len(self), -1, np.int64)
