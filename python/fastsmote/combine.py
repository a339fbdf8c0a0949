"""Samplers that over-sample and then clean (Batista, Prati and Monard, 2004)."""

from abc import abstractmethod
from typing import Any

import imblearn.combine

from fastsmote._common.docstrings import public
from fastsmote._common.parameters import DISTANCE, constraints, keyword_parameters
from fastsmote._sampling.job import Job
from fastsmote._sampling.nested import adopt, inherit_distance, over_sample_and_clean
from fastsmote._sampling.sampler import Sampler
from fastsmote._search.features import NO_FEATURES, Features
from fastsmote._tables import Table
from fastsmote.over_sampling import SMOTE
from fastsmote.under_sampling import EditedNearestNeighbours, TomekLinks

__all__ = ["SMOTEENN", "SMOTETomek"]


class _Combination(Sampler):
    """An over-sampler, and then a cleaner on its result."""

    # The over-sampler has its own say about categories.
    _computes_values = False

    def _features(self, table: Table) -> Features:
        # A given over-sampler checks the columns by its own parameters.
        return super()._features(table) if self.smote is None else NO_FEATURES

    def plan_rows(self, job: Job) -> None:
        cleaner = self._validate_estimator()
        # imbalanced-learn's combinations show the parameter here, and leave the counts to `smote_`.
        self.sampling_strategy_ = self.sampling_strategy
        over_sample_and_clean(job, self.smote_, cleaner)

    def _validate_estimator(self) -> Any:
        """Set both steps' attributes, and return the cleaner."""
        if self.smote is None:
            # Not a clone, which would copy a RandomState instead of advancing it.
            self.smote_ = SMOTE(
                sampling_strategy=self.sampling_strategy, random_state=self.random_state, n_jobs=self.n_jobs
            )
        else:
            self.smote_ = adopt(self.smote, self.n_jobs)
        inherit_distance(self.smote_, self.categorical_features, self.metric)
        return self._cleaner()

    @abstractmethod
    def _cleaner(self) -> Any: ...


@public("fastsmote.combine")
@keyword_parameters
class SMOTEENN(_Combination, imblearn.combine.SMOTEENN):
    """SMOTE, and then `EditedNearestNeighbours` on every class.

    Parameters
    ----------
    $over_strategy
    $random_state
    smote : SMOTE, default=None
        If given, its own strategy and seed apply. The cleaner uses its categories and metric.
    enn : EditedNearestNeighbours, default=None
    $categorical_features
    $metric
    $n_jobs

    Attributes
    ----------
    smote_, enn_ : sampler
    n_features_in_ : int
    feature_names_in_ : ndarray of str

    Examples
    --------
    >>> from numpy import bincount
    >>> from sklearn.datasets import load_breast_cancer
    >>> from fastsmote import SMOTEENN
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> X_res, y_res = SMOTEENN(random_state=0).fit_resample(X, y)
    >>> bincount(y), bincount(y_res)
    (array([212, 357]), array([304, 313]))
    """

    _parameter_constraints = constraints(imblearn.combine.SMOTEENN, **DISTANCE)

    sampling_strategy: Any = "auto"
    random_state: Any = None
    smote: Any = None
    enn: Any = None
    categorical_features: Any = "from_dtype"
    metric: str | None = None
    n_jobs: int | None = None

    def _cleaner(self) -> Any:
        self.enn_ = adopt(self.enn or EditedNearestNeighbours(sampling_strategy="all"), self.n_jobs)
        return self.enn_


@public("fastsmote.combine")
@keyword_parameters
class SMOTETomek(_Combination, imblearn.combine.SMOTETomek):
    """SMOTE, and then the removal of both ends of every Tomek link.

    Parameters
    ----------
    $over_strategy
    $random_state
    smote : SMOTE, default=None
        If given, its own strategy and seed apply. The cleaner uses its categories and metric.
    tomek : TomekLinks, default=None
    $categorical_features
    $metric
    $n_jobs

    Attributes
    ----------
    smote_, tomek_ : sampler
    n_features_in_ : int
    feature_names_in_ : ndarray of str

    Examples
    --------
    >>> from numpy import bincount
    >>> from sklearn.datasets import load_breast_cancer
    >>> from fastsmote import SMOTETomek
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> X_res, y_res = SMOTETomek(random_state=0).fit_resample(X, y)
    >>> bincount(y), bincount(y_res)
    (array([212, 357]), array([349, 349]))
    """

    _parameter_constraints = constraints(imblearn.combine.SMOTETomek, **DISTANCE)

    sampling_strategy: Any = "auto"
    random_state: Any = None
    smote: Any = None
    tomek: Any = None
    categorical_features: Any = "from_dtype"
    metric: str | None = None
    n_jobs: int | None = None

    def _cleaner(self) -> Any:
        self.tomek_ = adopt(self.tomek or TomekLinks(sampling_strategy="all"), self.n_jobs)
        return self.tomek_
