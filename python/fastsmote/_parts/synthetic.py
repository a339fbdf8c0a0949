"""What the parts that make new rows have in common."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from fastsmote._common.types import Positions, Rows, as_index, pick
from fastsmote._parts.base import Part
from fastsmote._parts.copies import Repeats
from fastsmote._parts.lazy import Drawn


class Category(NamedTuple):
    """New row `i` takes its value in a categorical column from the input row `rows[picks[i]]`."""

    rows: Positions
    picks: Drawn


@dataclass(kw_only=True)
class Synthetic(Part):
    """New rows of one group."""

    is_synthetic: ClassVar[bool] = True
    #: The fields that have an item for each new row, unless they are None.
    per_row: ClassVar[tuple[str, ...]]
    #: The fields that hold input positions.
    in_input: ClassVar[tuple[str, ...]] = ()

    #: An input row that has the class's label.
    example: int
    #: The categorical columns, which `fill` leaves out.
    categories: dict[int, Category] = field(default_factory=dict)
    #: The part that writes their y, unless that is the example's.
    y: Part | None = None

    def take(self, rows: Rows) -> Self:
        # Columns that are copied together share their picks, which may be costly to compute.
        distinct = {id(category): category for category in self.categories.values()}
        taken = {key: Category(c.rows, c.picks[as_index(rows)]) for key, c in distinct.items()}
        categories = {j: taken[id(category)] for j, category in self.categories.items()}
        own: dict[str, Any] = {
            name: pick(items, rows) for name in self.per_row if (items := getattr(self, name)) is not None
        }
        return replace(self, **own, categories=categories, y=None if self.y is None else self.y.take(rows))

    def donors(self, column: int) -> Positions:
        rows, picks = self.categories[column]
        return np.asarray(rows.take(picks))

    def for_y(self) -> Part:
        return Repeats(self.example, len(self)) if self.y is None else self.y

    def inputs(self) -> Positions:
        """Every input row that writing the part reads, with repeats."""
        rows = np.concatenate(
            [[self.example], self.source(), self.neighbor(), *map(self.donors, self.categories)]
        )
        return rows[rows >= 0]

    def renumbered(self, kept: Positions) -> Self:
        categories = {j: Category(kept.searchsorted(c.rows), c.picks) for j, c in self.categories.items()}
        y = None if self.y is None else self.y.renumbered(kept)
        # A parent that no row reads may be missing from `kept`.
        own = {name: kept.searchsorted(getattr(self, name)).clip(max=len(kept) - 1) for name in self.in_input}
        return replace(self, **own, example=int(kept.searchsorted(self.example)), categories=categories, y=y)
