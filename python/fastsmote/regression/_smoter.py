"""SMOTER (Torgo et al., 2013)."""

from typing import Any

from fastsmote._common.docstrings import public
from fastsmote._common.parameters import keyword_parameters
from fastsmote._sampling.even_edges import even_edges
from fastsmote._sampling.job import Job
from fastsmote._search.search import Search
from fastsmote.regression._base import RangeSampler
from fastsmote.regression._ranges import Ranges


@public("fastsmote.regression")
@keyword_parameters
class SMOTER(RangeSampler):
    """Grow the rare ranges of a numeric y by interpolation, and shrink the common ones at random.

    Every row of a rare range makes its part of the new rows, each at a random point on the way to one of
    its k nearest in that range. Its y moves the same fraction of the way.

    Parameters
    ----------
    $range_strategy
    $random_state
    $relevance
    k_neighbors : int or object, default=5
        $neighbor_object
        A range with too few rows uses all that it has, and a single row is repeated.
    $categorical_features
    $metric
    $n_jobs

    Attributes
    ----------
    $ranges
    nn_k_ : estimator
    $features_in

    Examples
    --------
    >>> import numpy as np
    >>> from fastsmote.regression import SMOTER
    >>> X = np.random.default_rng(0).normal(size=(1000, 3))
    >>> y = np.exp(X[:, 0])
    >>> sampler = SMOTER(random_state=0)
    >>> X_res, y_res = sampler.fit_resample(X, y)
    >>> is_rare = y_res >= sampler.ranges_[1, 0]
    >>> sampler.sampling_strategy_[1], len(y_res), int(is_rare.sum())
    (324, 1000, 500)
    """

    sampling_strategy: Any = "balance"
    random_state: Any = None
    relevance: Any = "auto"
    threshold: float = 0.5
    k_neighbors: Any = 5
    categorical_features: Any = "from_dtype"
    metric: str | None = None
    n_jobs: int | None = None

    def _grow(self, job: Job, search: Search, ranges: Ranges, code: int, n_new: int) -> None:
        graph, edges = even_edges(job, search, job.points(job.rows_of(code)), n_new)
        pairs = graph.pairs(edges)
        steps = job.random.uniform(n_new)
        job.interpolate(pairs, steps, y=ranges.between(pairs, steps))
