"""ADASYN (He, Bai, Garcia and Li, 2008)."""

from functools import partial
from typing import Any

import imblearn.over_sampling
import numpy as np

from fastsmote._common.docstrings import public
from fastsmote._common.parameters import DISTANCE, constraints, keyword_parameters
from fastsmote._common.types import Floats, Positions
from fastsmote._parts.lazy import Drawn, Runs, mapped
from fastsmote._sampling.job import Job
from fastsmote._sampling.request import Needs
from fastsmote._sampling.sampler import Sampler

#: The published rounding is kept while it misses the count by no more than this fraction.
_TOLERATED_MISS = 0.1


@public("fastsmote.over_sampling")
@keyword_parameters
class ADASYN(Sampler, imblearn.over_sampling.ADASYN):
    """SMOTE that seeds more from a row the more of its neighbours have another class.

    Each row's share is rounded, so a count can miss the one asked for by up to 10%.

    Parameters
    ----------
    $over_strategy
    $random_state
    n_neighbors : int or object, default=5
        $neighbor_object
    $categorical_features
    $metric
    $n_jobs

    Attributes
    ----------
    nn_ : estimator
    $fitted

    Examples
    --------
    >>> from numpy import bincount
    >>> from sklearn.datasets import load_breast_cancer
    >>> from fastsmote import ADASYN
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> X_res, y_res = ADASYN(random_state=0).fit_resample(X, y)
    >>> bincount(y), bincount(y_res)
    (array([212, 357]), array([358, 357]))
    """

    _parameter_constraints = constraints(imblearn.over_sampling.ADASYN, **DISTANCE)
    needs = Needs.NEIGHBORS

    sampling_strategy: Any = "auto"
    random_state: Any = None
    n_neighbors: Any = 5
    categorical_features: Any = "from_dtype"
    metric: str | None = None
    n_jobs: int | None = None

    def plan_rows(self, job: Job) -> None:
        search = job.search(self.n_neighbors, "n_neighbors")
        self.nn_ = search.estimator
        strangers = search.strangers([job.rows_of(code) for code, _ in job.to_grow()])
        job.keep_all()
        for (code, n_new), counts in zip(job.to_grow(), strangers, strict=True):
            if not counts.any():
                raise RuntimeError(
                    f"No row of {job.target.name(code)} has another class among its {search.k} nearest, so "
                    "ADASYN is not suited for this specific dataset. Use SMOTE instead."
                )
            hardness = counts / search.k
            shares = _apportion(hardness / hardness.sum() * n_new, n_new)
            pairs = search.within_class(code).pairs(_random_edges(job, shares, search.k))
            job.interpolate(pairs, job.random.uniform(int(shares.sum())))


def _random_edges(job: Job, shares: Positions, k: int) -> Drawn:
    """For each row in turn, its share of random edges out of its k."""
    seeds = job.random.hold(Runs(shares.cumsum()))
    return mapped(np.add, mapped(partial(np.multiply, k), seeds), job.random.integers(k, len(seeds)))


def _apportion(shares: Floats, total: int) -> Positions:
    """The published rounding, or largest remainders where that misses the total widely."""
    counts = np.rint(shares).astype(np.int64)
    if abs(counts.sum() - total) > _TOLERATED_MISS * total:
        counts = np.floor(shares).astype(np.int64)
        counts[np.argsort(counts - shares, kind="stable")[: total - counts.sum()]] += 1
    return counts
