"""Random over-sampling, and its smoothed form ROSE (Menardi and Torelli, 2014)."""

from collections.abc import Mapping
from typing import Any

import imblearn.over_sampling
import numpy as np

from fastsmote._common.docstrings import public
from fastsmote._common.parameters import constraints, keyword_parameters
from fastsmote._common.types import Array, Positions
from fastsmote._sampling.job import Job
from fastsmote._sampling.request import Needs
from fastsmote._sampling.sampler import Sampler
from fastsmote._search.features import NO_FEATURES, Features, split_columns, unmeasured_categories
from fastsmote._tables import Table


@public("fastsmote.over_sampling")
@keyword_parameters
class RandomOverSampler(Sampler, imblearn.over_sampling.RandomOverSampler):
    """Repeat rows drawn at random. Without `shrinkage`, columns may hold anything, missing values included.

    Parameters
    ----------
    $over_strategy
    $random_state
    shrinkage : float or dict, default=None
        Adds Gaussian noise to each repeat (ROSE). 1 is Silverman's bandwidth; a dict has a value for each
        class. Blanks stay blank, and categories and dates are only repeated.
    $n_jobs

    Attributes
    ----------
    $sample_indices
    shrinkage_ : dict or None
    $fitted

    Examples
    --------
    >>> from numpy import bincount
    >>> from sklearn.datasets import load_breast_cancer
    >>> from fastsmote import RandomOverSampler
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> X_res, y_res = RandomOverSampler(random_state=0).fit_resample(X, y)
    >>> bincount(y), bincount(y_res)
    (array([212, 357]), array([357, 357]))
    """

    _parameter_constraints = constraints(imblearn.over_sampling.RandomOverSampler)
    _for_other_columns = (
        "When shrinkage is not None, X needs to contain only numerical data. Leave shrinkage out."
    )
    needs = Needs.OWN_CLASS

    sampling_strategy: Any = "auto"
    random_state: Any = None
    shrinkage: Any = None
    n_jobs: int | None = None

    def _features(self, table: Table) -> Features:
        return (
            NO_FEATURES
            if self.shrinkage is None
            else unmeasured_categories(split_columns("from_dtype", table))
        )

    def plan_rows(self, job: Job) -> None:
        self.shrinkage_ = self._shrinkage_by_class()
        if self.shrinkage_ is not None:
            job.write_doubles()
        job.keep_all()
        for code, n_new in job.to_grow():
            rows = job.rows_of(code)
            picks = job.random.integers(len(rows), n_new)
            if self.shrinkage_ is None or job.request.features.numeric == []:
                job.repeat(rows, picks)
            else:
                job.jitter(
                    rows, picks, self._bandwidths(job, rows, self.shrinkage_[job.target.classes[code]])
                )
        self._note_sources(job)

    def _bandwidths(self, job: Job, rows: Positions, shrinkage: float) -> Array:
        """Silverman's rule, times `shrinkage`."""
        deviations = job.points(rows).deviations()
        width = len(deviations)
        factor = (4 / ((width + 2) * job.target.n_rows)) ** (1 / (width + 4))
        bandwidths: Array = shrinkage * factor * deviations
        return bandwidths

    def _shrinkage_by_class(self) -> Mapping[Any, float] | None:
        if not isinstance(self.shrinkage, Mapping):
            return None if self.shrinkage is None else dict.fromkeys(self.sampling_strategy_, self.shrinkage)
        if missing := self.sampling_strategy_.keys() - self.shrinkage.keys():
            raise ValueError(
                f"`shrinkage` should contain a shrinkage factor for each class, but lacks {missing}."
            )
        for label, factor in self.shrinkage.items():
            if not 0 <= factor < np.inf:
                raise ValueError(
                    f"The shrinkage factor needs to be >= 0 and finite, but class {label!r} has {factor}."
                )
        return self.shrinkage
