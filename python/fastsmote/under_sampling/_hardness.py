"""Instance hardness threshold (Smith, Martinez and Giraud-Carrier, 2014)."""

from numbers import Integral
from typing import Any

import imblearn.under_sampling
import numpy as np
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from fastsmote._common.docstrings import public
from fastsmote._common.parameters import CATEGORIES, constraints, keyword_parameters
from fastsmote._common.types import Positions
from fastsmote._models.fitting import draw_seed, seed_names
from fastsmote._models.forests import ends_in_our_forest, with_our_forest
from fastsmote._models.pipelines import final_step
from fastsmote._models.pool import usable_backend
from fastsmote._parts.draws import for_sklearn, stream
from fastsmote._sampling.job import Job
from fastsmote._sampling.sampler import Selector
from fastsmote._trees import RandomForestClassifier


@public("fastsmote.under_sampling")
@keyword_parameters
class InstanceHardnessThreshold(Selector, imblearn.under_sampling.InstanceHardnessThreshold):
    """Keep the targeted rows whose own class a cross-validated classifier finds most probable.

    Rows tied at the threshold all stay, so the counts can come out above those asked for.

    Parameters
    ----------
    estimator : classifier with `predict_proba`, default=None
        None is a random forest of 100 trees. scikit-learn's forest is grown by ours, with the same trees.
    $under_strategy
    $random_state
    cv : int or splitter, default=5
        An int is that many shuffled, stratified folds.
    categorical_features : "from_dtype", "auto", array-like or None, default="from_dtype"
        $category_choices
        The classifier gets them one-hot, and each blank as its column's mean and a flag.
    n_jobs : int, default=None
        Threads for a random forest, where None means all that are available. For any other estimator,
        processes for the folds, where None means one.

    Attributes
    ----------
    $sample_indices
    estimator_ : estimator
    $fitted

    Examples
    --------
    >>> from numpy import bincount
    >>> from sklearn.datasets import load_breast_cancer
    >>> from fastsmote import InstanceHardnessThreshold
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> X_res, y_res = InstanceHardnessThreshold(random_state=0).fit_resample(X, y)
    >>> bincount(y), bincount(y_res)
    (array([212, 357]), array([212, 229]))
    """

    _parameter_constraints = constraints(
        imblearn.under_sampling.InstanceHardnessThreshold, categorical_features=CATEGORIES
    )

    estimator: Any = None
    sampling_strategy: Any = "auto"
    random_state: Any = None
    cv: Any = 5
    categorical_features: Any = "from_dtype"
    n_jobs: int | None = None

    def plan_rows(self, job: Job) -> None:
        rng = stream(self.random_state)
        self.estimator_ = self._classifier(rng)
        folds = (
            StratifiedKFold(self.cv, shuffle=True, random_state=rng)
            if isinstance(self.cv, Integral)
            else self.cv
        )
        # A forest fills the threads alone. Its folds run in order, since they may share NumPy's stream.
        n_jobs = 1 if ends_in_our_forest(self.estimator_) else self.n_jobs
        X, y = job.points().for_estimators, job.labels_of()
        with usable_backend():
            # With metadata routing on, scikit-learn 1.6.0 fails unless it gets `params`.
            probabilities = cross_val_predict(
                self.estimator_, X, y, cv=folds, n_jobs=n_jobs, params={}, method="predict_proba"
            )

        def easiest(code: int) -> Positions:
            rows = job.rows_of(code)
            ease = probabilities[rows, code]
            return rows[
                np.flatnonzero(ease >= np.percentile(ease, (1.0 - job.wanted[code] / len(rows)) * 100.0))
            ]

        job.keep_class_by_class(easiest)

    def _classifier(self, rng: np.random.RandomState) -> Any:
        if self.estimator is None:
            return RandomForestClassifier(random_state=for_sklearn(self.random_state), n_jobs=self.n_jobs)
        estimator = with_our_forest(clone(self.estimator))
        estimator.set_params(**{name: draw_seed(rng) for name in seed_names(estimator)})
        if ends_in_our_forest(estimator) and self.n_jobs is not None:
            final_step(estimator)[1].n_jobs = self.n_jobs
        return estimator
