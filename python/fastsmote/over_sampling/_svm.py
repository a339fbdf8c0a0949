"""SVM-SMOTE (Nguyen, Cooper and Kamei, 2009)."""

from typing import Any

import imblearn.over_sampling
import numpy as np
from sklearn.base import clone

from fastsmote._common.docstrings import public
from fastsmote._common.parameters import DISTANCE, constraints, keyword_parameters
from fastsmote._common.types import Positions
from fastsmote._models.fitting import draw_seed
from fastsmote._parts.draws import stream
from fastsmote._sampling.job import Job
from fastsmote.over_sampling._borderline import triage
from fastsmote.over_sampling._smote import Interpolator, smote
from fastsmote.svm import RadialSVC


@public("fastsmote.over_sampling")
@keyword_parameters
class SVMSMOTE(Interpolator, imblearn.over_sampling.SVMSMOTE):
    """SMOTE from a class's support vectors: inward from those in danger, and outward from the safe ones.

    Parameters
    ----------
    $over_strategy
    $random_state
    k_neighbors : int or object, default=5
        The neighbours to move toward or away from. $neighbor_object
    m_neighbors : int or object, default=10
        The neighbours that decide whether a support vector is safe, in danger or noise.
    svm_estimator : classifier with `support_`, default=None
        None is `fastsmote.svm.RadialSVC`, which solves the problem of `SVC(gamma="scale")`.
    out_step : float, default=0.5
        The longest step outward, as a share of the distance to the neighbour.
    $categorical_features
    $metric
    $n_jobs

    Attributes
    ----------
    svm_estimator_ : estimator
    nn_k_, nn_m_ : estimator
    $fitted

    Examples
    --------
    >>> from numpy import bincount
    >>> from sklearn.datasets import load_breast_cancer
    >>> from fastsmote import SVMSMOTE
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> X_res, y_res = SVMSMOTE(random_state=0).fit_resample(X, y)
    >>> bincount(y), bincount(y_res)
    (array([212, 357]), array([357, 357]))
    """

    _parameter_constraints = constraints(imblearn.over_sampling.SVMSMOTE, **DISTANCE)

    sampling_strategy: Any = "auto"
    random_state: Any = None
    k_neighbors: Any = 5
    m_neighbors: Any = 10
    svm_estimator: Any = None
    out_step: float = 0.5
    categorical_features: Any = "from_dtype"
    metric: str | None = None
    n_jobs: int | None = None

    def plan_rows(self, job: Job) -> None:
        search, wider = self._class_search(job), job.search(self.m_neighbors, "m_neighbors")
        self.nn_m_ = wider.estimator
        self.svm_estimator_ = (
            RadialSVC(self.n_jobs) if self.svm_estimator is None else clone(self.svm_estimator)
        )
        job.keep_all()
        if not job.to_grow():
            return
        for code, _ in job.to_grow():
            search.require_rows(code)
        rng, support = stream(self.random_state), self._support(job)
        classes = job.codes_of(support)
        supports = [support[classes == code] for code, _ in job.to_grow()]

        for (code, n_new), vectors, strangers in zip(
            job.to_grow(), supports, wider.strangers(supports), strict=True
        ):
            safe, danger, noise = triage(strangers, wider.k)
            if noise.all():
                raise ValueError(
                    f"All {len(vectors)} support vectors of {job.target.name(code)} are noise, so SVM-SMOTE "
                    "is not adapted to your dataset. Raise m_neighbors, or use SMOTE."
                )
            if self.svm_estimator is None and not isinstance(self.random_state, int | np.integer):
                # Where imbalanced-learn fits its SVC, that takes one number from a shared stream.
                draw_seed(rng)
            n_inward = int(rng.beta(10, 10) * (n_new + 1))
            if not (danger.any() and safe.any()):
                n_inward = n_new if danger.any() else 0
            rows = job.rows_of(code)
            for group, count, reach in ((danger, n_inward, 1.0), (safe, n_new - n_inward, -self.out_step)):
                if count:
                    smote(job, search.within_class(code, rows.searchsorted(vectors[group])), count, reach)

    def _support(self, job: Job) -> Positions:
        job.fit(self.svm_estimator_, job.points(), labelled=True)
        if not hasattr(self.svm_estimator_, "support_"):
            raise RuntimeError(
                "`svm_estimator` is required to exposed a `support_` fitted attribute. "
                f"{type(self.svm_estimator_).__name__} has none; pass a support vector machine such as SVC."
            )
        return np.asarray(self.svm_estimator_.support_, np.int64)
