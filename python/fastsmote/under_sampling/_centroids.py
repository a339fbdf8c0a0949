"""Under-sampling by clustering."""

from typing import Any

import imblearn.under_sampling
import numpy as np
from sklearn.base import clone
from sklearn.cluster import KMeans

from fastsmote._common.docstrings import public
from fastsmote._common.parameters import CATEGORIES, constraints, keyword_parameters, one_of
from fastsmote._common.types import Array
from fastsmote._parts.draws import for_sklearn
from fastsmote._sampling.centres import add_centres, fit_k_means, nearest_rows
from fastsmote._sampling.job import Job
from fastsmote._sampling.request import Needs
from fastsmote._sampling.sampler import Sampler
from fastsmote._search.embedding import Points
from fastsmote._search.features import Features
from fastsmote._tables import Table


@public("fastsmote.under_sampling")
@keyword_parameters
class ClusterCentroids(Sampler, imblearn.under_sampling.ClusterCentroids):
    """Replace each targeted class with the centres of as many clusters as it should have rows.

    Parameters
    ----------
    $under_strategy
    $random_state
    estimator : clusterer with `n_clusters` and `cluster_centers_`, default=None
        None is `KMeans`, which fastsmote fits itself unless X is very sparse.
    voting : {"auto", "soft", "hard"}, default="auto"
        "soft" keeps the centres, and "hard" the real row nearest to each. "auto" is hard for sparse input.
        A centre has the blanks and categories of that row.
    $categorical_features
    $metric
        There is no "manhattan" here, since a mean does not minimise it.
    $n_jobs

    Attributes
    ----------
    estimator_ : estimator
    voting_ : str
    $fitted

    Examples
    --------
    >>> from numpy import bincount
    >>> from sklearn.datasets import load_breast_cancer
    >>> from fastsmote import ClusterCentroids
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> X_res, y_res = ClusterCentroids(random_state=0).fit_resample(X, y)
    >>> bincount(y), bincount(y_res)
    (array([212, 357]), array([212, 212]))
    """

    _parameter_constraints = constraints(
        imblearn.under_sampling.ClusterCentroids,
        categorical_features=CATEGORIES,
        metric=[one_of("euclidean", "seuclidean", "cosine"), None],
    )
    needs = Needs.OWN_CLASS

    sampling_strategy: Any = "auto"
    random_state: Any = None
    estimator: Any = None
    voting: str = "auto"
    categorical_features: Any = "from_dtype"
    metric: str | None = None
    n_jobs: int | None = None

    def _features(self, table: Table) -> Features:
        self.voting_ = self.voting if self.voting != "auto" else "hard" if table.is_sparse else "soft"
        return super()._features(table)

    def plan_rows(self, job: Job) -> None:
        self.estimator_ = (
            KMeans(random_state=for_sklearn(self.random_state))
            if self.estimator is None
            else clone(self.estimator)
        )
        if "n_clusters" not in self.estimator_.get_params():
            raise ValueError(
                "`estimator` should be a clustering estimator exposing a parameter `n_clusters` and a "
                "fitted parameter `cluster_centers_`."
            )
        job.check_spread()
        for code in range(len(job.target.counts)):
            if code not in job.wanted:
                job.keep_class(code)
            elif job.wanted[code]:
                points = job.points(job.rows_of(code))
                centres = self._centres(job, points, job.wanted[code])
                if self.voting_ == "hard":
                    job.keep(nearest_rows(points, centres))
                else:
                    add_centres(job, points, centres)

    def _centres(self, job: Job, points: Points, count: int) -> Array:
        self.estimator_.set_params(n_clusters=count)
        if self.estimator is None:
            fit_k_means(job, self.estimator_, points)
        else:
            job.fit(self.estimator_, points, labelled=False)
        if not hasattr(self.estimator_, "cluster_centers_"):
            raise RuntimeError(
                "`estimator` should be a clustering estimator exposing a fitted parameter `cluster_centers_`."
            )
        centres = np.asarray(self.estimator_.cluster_centers_)
        if not np.isfinite(centres).all():
            raise ValueError("The cluster centres overflowed. Scale X down first.")
        return centres
