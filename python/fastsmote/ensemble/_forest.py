"""The balanced random forest (Chen, Liaw and Breiman, 2004)."""

from functools import cached_property, partial
from numbers import Integral
from typing import Any, Self

import imblearn.ensemble
import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import accuracy_score
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import check_array
from sklearn.utils.class_weight import compute_sample_weight

from fastsmote._common import parameters
from fastsmote._common.docstrings import public
from fastsmote._common.types import Codes, Floats, Positions
from fastsmote._common.warnings import warn
from fastsmote._export import recast
from fastsmote._models.weights import balanced
from fastsmote._sampling.strategies import UNDER
from fastsmote._sampling.stream import Stream
from fastsmote._trees.checks import count_new_members, earlier_members
from fastsmote.ensemble._draws import (
    CodedClasses,
    check_strategy,
    in_codes,
    member_seeds,
    require_every_class,
    under_sample,
)
from fastsmote.ensemble._inputs import (
    Sample,
    TrainingSet,
    read_for_fit,
    read_for_prediction,
)
from fastsmote.ensemble._members import Learner, as_pipelines, draw_each
from fastsmote.ensemble._out_of_bag import forget_out_of_bag, score_out_of_bag
from fastsmote.ensemble._voting import Voters
from fastsmote.under_sampling import RandomUnderSampler


@public("fastsmote.ensemble")
class BalancedRandomForestClassifier(imblearn.ensemble.BalancedRandomForestClassifier):
    """A random forest in which each tree learns from its own balanced sample of the rows.

    It takes the parameters of :class:`sklearn.ensemble.RandomForestClassifier`. Those below are new, or
    have a meaning of their own here.

    Parameters
    ----------
    sampling_strategy : str, float, dict or callable, default="all"
        The classes that are drawn, and how many rows of each, as for `RandomUnderSampler`.
    replacement : bool, default=True
        Whether a tree's sample can hold a row more than once.
    bootstrap : bool, default=False
        Whether each tree learns from a bootstrap of its sample.
    max_samples : int or float, default=None
        The size of that bootstrap: a count, or a fraction of the tree's sample.
    oob_score : bool or callable, default=False
        Whether to predict each row by the trees that saw no copy of it. A callable gets the positions in
        `classes_` of the true and the predicted classes.
    class_weight : dict, "balanced" or "balanced_subsample", default=None
        The two presets even out what imbalance is left in a tree's sample, or in its bootstrap.
    $n_jobs

    Attributes
    ----------
    estimators_ : list of DecisionTreeClassifier
    samplers_ : list of RandomUnderSampler
    pipelines_ : list of Pipeline
        A copy of each sampler with its tree.
    estimators_samples_ : list of ndarray
        The rows of X that each tree learned from, repeats included.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from fastsmote.ensemble import BalancedRandomForestClassifier
    >>> X, y = make_classification(1000, weights=[0.95], flip_y=0, random_state=0)
    >>> forest = BalancedRandomForestClassifier(random_state=0).fit(X, y)
    >>> len(forest.estimators_), len(forest.estimators_samples_[0])
    (100, 100)
    """

    _parameter_constraints = parameters.constraints(imblearn.ensemble.BalancedRandomForestClassifier)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the trees on samples of the rows `X`, whose labels are `y`."""
        inputs, _, target, classes, weights = read_for_fit(self, X, y, sample_weight)
        self._check_bootstrap()
        earlier = earlier_members(self)
        n_new = count_new_members(self)
        n_columns = inputs.table.n_columns
        if isinstance(self.class_weight, dict | list):
            by_row = compute_sample_weight(self.class_weight, classes).take(target.codes)
            weights = by_row if weights is None else weights * by_row
        # As in scikit-learn's forests, the trees know the classes by their positions.
        data = TrainingSet(inputs, target.codes, np.arange(len(classes), dtype=np.float64))
        coded = CodedClasses(target.codes, data.labels)
        base_sampler = RandomUnderSampler(
            sampling_strategy=self.sampling_strategy, replacement=self.replacement
        )
        parameters.validate(base_sampler)
        check_strategy(self.sampling_strategy, target, UNDER)

        def draw(tree_seed: int, sampler_seed: int) -> tuple[Any, Sample, Positions]:
            strategy = in_codes(self.sampling_strategy, target, target.codes)
            sampler = under_sample(
                base_sampler, coded, n_columns, sampling_strategy=strategy, random_state=sampler_seed
            )
            require_every_class(sampler.sampling_strategy_)
            return sampler, *self._weigh(tree_seed, sampler.sample_indices_, target.codes, weights)

        seeds = member_seeds(self.random_state, self.n_estimators, 2)[len(earlier) :] if n_new else []
        n_shuffled = 0 if self.replacement else target.n_rows
        drawn = draw_each([partial(draw, *own) for own in seeds], self.n_jobs, n_shuffled=n_shuffled)
        tree_params = {name: getattr(self, name) for name in self.estimator_params if name != "random_state"}
        learner = Learner(DecisionTreeClassifier(**tree_params), self.n_jobs)
        trees = learner.fit(data, [sample for _, sample, _ in drawn], releases_gil=True)

        self.estimator_ = self.estimator
        self.base_sampler_ = base_sampler
        self.classes_ = classes
        self.n_classes_ = len(classes)
        self.n_outputs_ = 1
        self.samplers_: list[Any] = (self.samplers_ if earlier else []) + [sampler for sampler, _, _ in drawn]
        self._seen: list[Positions] = (self._seen if earlier else []) + [seen for _, _, seen in drawn]
        self.estimators_ = earlier + trees
        self.__dict__.pop("pipelines_", None)
        forget_out_of_bag(self)
        if self.oob_score:
            self._score_out_of_bag(data)
        return self

    def predict_proba(self, X: Any) -> Any:
        """Return each row's probability of each class, which is the mean over the trees."""
        inputs = read_for_prediction(self, X)
        total = Voters(self.estimators_, inputs, self.n_classes_, self.n_jobs).total_probabilities()
        total /= len(self.estimators_)
        return total

    @cached_property
    def pipelines_(self) -> list[Any]:
        return as_pipelines(self.samplers_, self.estimators_)

    @property
    def estimators_samples_(self) -> list[Positions]:
        return [rows.copy() for rows in self._seen]

    def __to_sklearn__(self) -> Any:
        plain = recast(self, RandomForestClassifier)
        vars(plain).pop("_seen", None)
        return plain

    def _validate_X_predict(self, X: Any) -> Any:
        """What the inherited `apply` and `decision_path` call."""
        inputs = read_for_prediction(self, X)
        return (
            check_array(inputs.matrix, "csr", dtype=np.float32) if inputs.table.is_sparse else inputs.floats
        )

    def _check_bootstrap(self) -> None:
        if self.oob_score and not (self.bootstrap or self.replacement):
            raise ValueError(
                "Out of bag estimation only available if bootstrap=True or replacement=True: otherwise every "
                "tree sees the whole smallest class."
            )
        if self.max_samples is not None and not self.bootstrap:
            warn("max_samples is the size of the bootstrap, so it has no effect with bootstrap=False.")

    def _weigh(
        self, seed: int, rows: Positions, codes: Codes, weights: Floats | None
    ) -> tuple[Sample, Positions]:
        """A tree's sample of the under-sampled `rows`, and the rows in it that count."""
        weights = None if weights is None else weights.take(rows)
        if weights is not None and not weights.any():
            raise ValueError("A tree drew only rows whose weight is zero. Drop such rows before fitting.")
        balances_bootstrap = self.class_weight == "balanced_subsample" and self.bootstrap
        if isinstance(self.class_weight, str) and not balances_bootstrap:
            weights = balanced(codes.take(rows), weights)
        if not self.bootstrap:
            return Sample([seed], rows, weights), rows
        # As in scikit-learn's forests, the weights are the chances of being drawn.
        chances = None if weights is None else weights / weights.sum()
        with Stream(seed) as random:
            picks = random.rng.choice(len(rows), self._count_draws(len(rows)), p=chances)
        counts = np.bincount(picks, minlength=len(rows)).astype(np.float64)
        return Sample(
            [seed], rows, balanced(codes.take(rows), counts) if balances_bootstrap else counts
        ), rows[picks]

    def _count_draws(self, n_rows: int) -> int:
        if self.max_samples is None:
            return n_rows
        is_count = isinstance(self.max_samples, Integral)
        return min(n_rows, int(self.max_samples) if is_count else max(1, int(self.max_samples * n_rows)))

    def _score_out_of_bag(self, data: TrainingSet) -> None:
        if max(rows.max() for rows in self._seen) >= len(data.codes):
            raise ValueError("oob_score with warm_start needs the rows of the earlier fit, but X has fewer.")
        voters = Voters(self.estimators_, data.inputs, self.n_classes_, self.n_jobs)
        score = self.oob_score if callable(self.oob_score) else accuracy_score
        self.oob_decision_function_, self.oob_score_ = score_out_of_bag(
            voters, self._seen, data.codes, score, no_vote=0.0
        )
