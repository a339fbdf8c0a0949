"""K-means SMOTE (Last, Douzas and Bacao, 2017)."""

import math
from numbers import Integral
from typing import Any

import imblearn.over_sampling
import numpy as np
from scipy.special import softmax
from sklearn.base import clone
from sklearn.cluster import MiniBatchKMeans

from fastsmote._common.docstrings import public
from fastsmote._common.parameters import DISTANCE, constraints, keyword_parameters
from fastsmote._common.types import Floats, Positions
from fastsmote._parts.draws import for_sklearn, stream
from fastsmote._sampling.job import Job
from fastsmote._search.embedding import Points
from fastsmote.over_sampling._smote import Interpolator, smote


class _RememberingState(np.random.RandomState):
    """The same stream, for `MiniBatchKMeans`, which draws every batch by `choice` with one array of weights.

    NumPy checks and sums that array on each call, which takes most of the clustering's time.
    """

    _weights: Any = None

    def choice(self, a: Any, size: Any = None, replace: bool = True, p: Any = None) -> Any:
        if p is None or not replace or size is None or not isinstance(a, int):
            return super().choice(a, size, replace, p)
        if p is not self._weights:
            self._weights = p
            self._edges = np.append(0.0, np.cumsum(p, dtype=np.float64))
            self._edges /= self._edges[-1]
        chances = self.random_sample(size)
        # The weights are equal, so this guess is wrong only by rounding, and few draws need a search.
        rows = (chances * a).astype(np.intp)
        is_wrong = (chances < self._edges[rows]) | (chances >= self._edges[rows + 1])
        rows[is_wrong] = self._edges.searchsorted(chances[is_wrong], side="right") - 1
        return rows


@public("fastsmote.over_sampling")
@keyword_parameters
class KMeansSMOTE(Interpolator, imblearn.over_sampling.KMeansSMOTE):
    """SMOTE inside the clusters where a class is common, with more rows where it is sparse.

    Each cluster's share is rounded up, so the counts come out slightly above those asked for.

    Parameters
    ----------
    $over_strategy
    $random_state
    k_neighbors : int or object, default=2
        $neighbor_object
    kmeans_estimator : int or clusterer, default=None
        None is `MiniBatchKMeans`, and an int is its number of clusters.
    cluster_balance_threshold : "auto" or float, default="auto"
        The least share of a cluster that the class must have. "auto" is half its share of all new rows.
    density_exponent : "auto" or float, default="auto"
        A cluster's weight is its mean distance to this power, over its count. "auto" is
        0.16 * log(columns, 1.6) ** 1.8.
    $categorical_features
    $metric
    $n_jobs

    Attributes
    ----------
    kmeans_estimator_, nn_k_ : estimator
    cluster_balance_threshold_ : "auto" or float
    $fitted

    Examples
    --------
    >>> from numpy import bincount
    >>> from sklearn.datasets import load_breast_cancer
    >>> from fastsmote import KMeansSMOTE
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> X_res, y_res = KMeansSMOTE(random_state=0).fit_resample(X, y)
    >>> bincount(y), bool(bincount(y_res).min() == 357)
    (array([212, 357]), True)
    """

    _parameter_constraints = constraints(imblearn.over_sampling.KMeansSMOTE, **DISTANCE)

    sampling_strategy: Any = "auto"
    random_state: Any = None
    k_neighbors: Any = 2
    kmeans_estimator: Any = None
    cluster_balance_threshold: float | str = "auto"
    density_exponent: float | str = "auto"
    categorical_features: Any = "from_dtype"
    metric: str | None = None
    n_jobs: int | None = None

    def plan_rows(self, job: Job) -> None:
        search = self._class_search(job)
        is_default = self.kmeans_estimator is None or isinstance(self.kmeans_estimator, Integral)
        if is_default:
            self.kmeans_estimator_ = MiniBatchKMeans(
                self.kmeans_estimator or 8, random_state=for_sklearn(self.random_state)
            )
        else:
            self.kmeans_estimator_ = clone(self.kmeans_estimator)
        has_one = self.kmeans_estimator_.n_clusters == 1
        self.cluster_balance_threshold_ = -np.inf if has_one else self.cluster_balance_threshold

        job.keep_all()
        membership = None
        for code, n_new in job.to_grow():
            # With an int seed, clustering again for each class would repeat the same answer.
            if membership is None or not (is_default and isinstance(self.random_state, Integral)):
                membership = self._cluster(job, is_default)
            clusters = [job.points(rows) for rows in self._usable_clusters(job, code, membership, search.k)]
            for points, weight in zip(clusters, self._weights(clusters), strict=True):
                smote(job, search.within(points), math.ceil(n_new * weight))

    def _cluster(self, job: Job, is_default: bool) -> Positions:
        estimator = self.kmeans_estimator_
        if not is_default:
            return job.cluster(estimator, job.points())
        seed = estimator.random_state
        estimator.random_state = _RememberingState(stream(seed)._bit_generator)
        try:
            return job.cluster(estimator, job.points())
        finally:
            estimator.random_state = seed

    def _usable_clusters(self, job: Job, code: int, membership: Positions, k: int) -> list[Positions]:
        """The class's rows in each cluster that has enough of them."""
        threshold = self.cluster_balance_threshold_
        if isinstance(threshold, str):
            threshold = job.wanted[code] / sum(job.wanted.values()) / 2
        rows, n_clusters = job.rows_of(code), self.kmeans_estimator_.n_clusters
        own = membership[rows]
        sizes = np.bincount(membership, minlength=n_clusters)
        shares = np.bincount(own, minlength=len(sizes)) / np.maximum(sizes, 1)
        is_large = shares * sizes >= k + 1
        if not (is_usable := is_large & (shares >= threshold)).any():
            raise RuntimeError(
                f"No clusters found with sufficient samples of {job.target.name(code)}. A cluster needs "
                f"{k + 1} of its rows and a share of {threshold:.3g}; the best with enough rows has a share "
                f"of {(shares * is_large).max():.3g}. Lower cluster_balance_threshold or k_neighbors, or "
                "change the number of clusters."
            )
        return [rows[own == cluster] for cluster in np.flatnonzero(is_usable)]

    def _weights(self, clusters: list[Points]) -> Floats:
        exponent = self.density_exponent
        if isinstance(exponent, str):
            exponent = math.log(self.n_features_in_, 1.6) ** 1.8 * 0.16
        if len(clusters) == 1:
            return np.ones(1)
        spreads = np.array([points.mean_distance() for points in clusters])
        if not spreads.any():
            return np.full(len(spreads), 1 / len(spreads))
        # Logarithms keep the power from overflowing, whatever the data's scale.
        with np.errstate(divide="ignore", over="ignore"):
            powers = exponent * np.log(spreads) if exponent else 0.0
        weights: Floats = softmax(np.clip(powers, -1e300, 1e300) - np.log(list(map(len, clusters))))
        return weights
