"""Rows whose every value was chosen among the input's."""

from dataclasses import dataclass

from fastsmote._common.threads import Workers
from fastsmote._common.types import Blocks, Positions
from fastsmote._parts.synthetic import Synthetic


@dataclass(kw_only=True)
class Votes(Synthetic):
    """Rows that have only categorical columns."""

    sources: Positions

    per_row = ("sources",)
    in_input = ("sources",)

    def __len__(self) -> int:
        return len(self.sources)

    def fill(self, inputs: Blocks, outputs: Blocks, workers: Workers) -> None:
        assert not inputs

    def source(self) -> Positions:
        return self.sources
