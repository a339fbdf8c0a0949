"""One estimator on one split: the leading steps once, and then any sampler and any number of fits."""

import warnings
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from fastsmote._common.types import Positions
from fastsmote._models.pipelines import final_step, leading_steps, with_final_step
from fastsmote._models.pool import FitPool
from fastsmote._models.training import Training
from fastsmote._models.weights import balanced
from fastsmote.study._data import LabelledRows
from fastsmote.study._estimators import Model
from fastsmote.study._folds import Folds
from fastsmote.study._scores import Scores
from fastsmote.study._strategies import Strategy
from fastsmote.study._threshold import Rule
from fastsmote.study._warning_log import warning_log


@dataclass
class Protocol:
    """What all trials share."""

    rows: LabelledRows
    folds: Folds
    scores: Scores
    rule: Rule
    tune_depth: bool
    pool: FitPool


class _Prepared(NamedTuple):
    #: Its leading steps are fitted.
    estimator: Any
    train: LabelledRows
    test: LabelledRows
    warnings: list[str]


@dataclass
class Fold:
    """Strategies in one process share it. Each gets copies of its rows, which a model may overwrite."""

    protocol: Protocol
    model: Model
    train: Positions
    test: Positions
    seed: int

    def inner(self) -> Iterator["Fold"]:
        splits = self.protocol.folds.inner(self.train, self.seed)
        return (Fold(self.protocol, self.model, self.train[a], self.train[b], self.seed) for a, b in splits)

    def smallest_count(self) -> int:
        """How many training rows the smallest class has."""
        return self.protocol.folds.smallest_count(self.train)

    def test_rows(self) -> LabelledRows:
        return deepcopy(self._prepared.test)

    def fitter(self, strategy: Strategy, k: int | None = None) -> Callable[..., Any]:
        """Resample, and return a function that fits the estimator with changes to its classifier."""
        estimator, rows, _, messages = self._prepared
        for message in messages:
            warnings.warn(message, stacklevel=1)
        rows = deepcopy(rows)
        if (sampler := self._sampler(strategy, k)) is not None:
            rows = rows.through(sampler)
        encoder = None if self.model.encoder is None else clone(self.model.encoder)
        rows = rows if encoder is None else rows.through(encoder)
        classifier = final_step(estimator)[1]
        weights = rows.weights
        fixed = {}
        if strategy.weighs_classes and weights is None and "class_weight" in classifier.get_params():
            fixed["class_weight"] = "balanced"
        elif strategy.weighs_classes:
            weights = balanced(np.unique(np.asarray(rows.y), return_inverse=True)[1], weights)
        training = Training(classifier, rows.X, rows.y, weights, only_predicts=self.protocol.scores.are_named)

        def fit(**changes: Any) -> Any:
            model = training.fit(**fixed, **changes)
            if encoder is not None:
                model = Pipeline([("encoder", encoder), ("classifier", model)])
            return with_final_step(estimator, model)

        return fit

    @cached_property
    def _prepared(self) -> _Prepared:
        estimator = self.protocol.pool.ready(self.model.estimator, self.seed)
        rows = self.protocol.rows.take(self.train)
        with warning_log() as messages:
            for step in leading_steps(estimator):
                rows = rows.through(step)
        return _Prepared(estimator, rows, self.protocol.rows.take(self.test), messages)

    def _sampler(self, strategy: Strategy, k: int | None) -> Any:
        pool = self.protocol.pool
        if strategy.make_sampler is None:
            return None if strategy.sampler is None else pool.ready(strategy.sampler, self.seed)
        sampler = strategy.make_sampler(self.smallest_count())
        sampler.n_jobs = pool.threads_per_fit
        if hasattr(sampler, "random_state"):
            sampler.random_state = self.seed
        if k is not None:
            sampler.k_neighbors = k
        return sampler
