"""The user's rows, labels and weights, in the containers that they came in."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastsmote._common.threads import ONE_THREAD, Workers
from fastsmote._common.types import Floats, Positions
from fastsmote._models.weights import read_weights
from fastsmote._parts import Copies
from fastsmote._pipeline import resample_through
from fastsmote._pipeline.row_values import follow
from fastsmote._tables import Table, both_in_memory, read_table, read_vector
from fastsmote._tables.target import Target, require_equal_lengths

#: For each class. It is enough for a model with folds or neighbours of its own.
_SAMPLE_ROWS = 100


def read(X: Any, y: Any, team: Workers) -> tuple[Table, Target]:
    """X and y, which must match and have two classes or more."""
    table = read_table(X, team)
    return table, read_classes(y, table)


def read_classes(y: Any, table: Table) -> Target:
    target = Target.read(y, table.workers)
    require_equal_lengths(table.n_rows, target.n_rows)
    if len(target.classes) < 2:
        raise ValueError(f"y needs at least 2 classes, but every row has {target.name(0)}.")
    return target


@dataclass(frozen=True)
class LabelledRows:
    """What a classifier is fitted or scored on."""

    X: Any
    y: Any
    weights: Floats | None

    @classmethod
    def read(cls, X: Any, y: Any, sample_weight: Any) -> tuple["LabelledRows", Target]:
        """Lists become arrays, and so do labels that are one-hot or neither numbers nor text."""
        X, y = both_in_memory(X, y)
        # X may be 1-D, as the texts for a vectoriser are.
        table = read_vector(tuple(X) if isinstance(X, list) else X, ONE_THREAD)
        target = read_classes(y, table)
        is_plain = getattr(y, "ndim", None) == 1 and target.plain_classes() is target.classes
        weights = None if sample_weight is None else read_weights(sample_weight, table.n_rows)
        X = table.deliver(table.index_at(np.arange(table.n_rows)))
        return cls(X, y if is_plain else target.labels(), weights), target

    def take(self, rows: Positions) -> "LabelledRows":
        weights = None if self.weights is None else self.weights[rows]
        return LabelledRows(_take(self.X, rows), _take(self.y, rows), weights)

    def through(self, step: Any) -> "LabelledRows":
        """Fit a transformer or a sampler, and return what it makes of the rows."""
        if hasattr(step, "fit_resample"):
            return self._resampled(step)
        if hasattr(step, "fit_transform"):
            return replace(self, X=step.fit_transform(self.X, self.y))
        return replace(self, X=step.fit(self.X, self.y).transform(self.X))

    def _resampled(self, sampler: Any) -> "LabelledRows":
        X, y, history = resample_through(sampler, self.X, self.y, {}, is_traced=self.weights is not None)
        per_row = {"sample_weight": self.weights}
        return LabelledRows(X, y, *follow(history, per_row, per_row).values())


def _take(values: Any, rows: Positions) -> Any:
    table = read_vector(values, ONE_THREAD)
    return table.write([Copies(rows)]).deliver(table.index_at(rows))


def sample_positions(target: Target) -> Positions:
    """A few rows of every class, on which to try a user's classifier or scorer."""
    return np.concatenate([target.rows_of(code)[:_SAMPLE_ROWS] for code in range(len(target.classes))])
