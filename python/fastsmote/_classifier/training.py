"""The training rows with all that is known about each, and one round of resampling and fitting on them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from fastsmote._common.types import Array, Floats, Positions
from fastsmote._pipeline import Pipeline, is_skipped, resample_through
from fastsmote._pipeline.row_values import follow, take
from fastsmote._tables.target import require_equal_lengths


@dataclass(frozen=True)
class TrainingSet:
    X: Any
    y: Array
    classes: Array
    #: For the estimator's `fit`.
    params: dict[str, Any]
    #: The `params` that have a value for each row, the weights among them.
    per_row: list[str]
    #: The name that the weights have in `params`, if they are there.
    weight_keyword: str

    @property
    def weights(self) -> Floats | None:
        return self.params.get(self.weight_keyword)

    @cached_property
    def codes(self) -> Positions:
        return self.classes.searchsorted(self.y)

    @cached_property
    def counts(self) -> Positions:
        return np.bincount(self.codes, minlength=len(self.classes))

    def prior(self) -> Floats:
        """Each class's share of the weight."""
        totals = np.bincount(self.codes, self.weights, len(self.classes))
        return np.asarray(totals / totals.sum(), np.float64)

    def subset(self, rows: Positions) -> Self:
        params = self.params | {name: take(self.params[name], rows) for name in self.per_row}
        return replace(self, X=take(self.X, rows), y=self.y[rows], params=params)

    def without_weightless_rows(self) -> Self:
        """Left in, they would be neighbours of new rows and count toward their class's size."""
        return self if self.weights is None or self.weights.all() else self.subset(self.weights.nonzero()[0])


class Fitted(NamedTuple):
    estimator: Any
    #: Of the rows that the estimator saw.
    counts: Positions
    prior: Floats


def resample_and_fit(sampler: Any, estimator: Any, data: TrainingSet) -> Fitted:
    """Run `sampler` itself, and fit a clone of `estimator` on its result."""
    if not is_skipped(sampler):
        X, y, history = resample_through(sampler, data.X, data.y, {}, is_traced=bool(data.per_row))
        data = replace(data, X=X, y=np.asarray(y), params=follow(history, data.params, data.per_row))
    return Fitted(clone(estimator).fit(data.X, data.y, **data.params), data.counts, data.prior())


def transformed(sampler: Any, X: Any) -> Any:
    """X as the estimator takes it: a pipeline of samplers may hold transformers too."""
    return sampler.transform(X) if isinstance(sampler, Pipeline) else X


def read_labels(y: Any, n_rows: int) -> Array:
    y = np.asarray(y)
    if y.ndim == 2 and y.shape[1] > 1:
        raise ValueError("Multilabel and multioutput targets are not supported. Pass one label for each row.")
    labels: Array = column_or_1d(y, warn=True)
    check_array(labels, ensure_2d=False, dtype=None, input_name="y")
    check_classification_targets(labels)
    require_equal_lengths(n_rows, len(labels))
    return labels
