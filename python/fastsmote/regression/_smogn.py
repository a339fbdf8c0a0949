"""SMOGN (Branco, Torgo and Ribeiro, 2017)."""

from typing import Any, ClassVar

import numpy as np

from fastsmote._common import parameters
from fastsmote._common.docstrings import public
from fastsmote._sampling.even_edges import even_edges
from fastsmote._sampling.job import Job
from fastsmote._search.features import Features
from fastsmote._search.search import Search
from fastsmote._tables import Table
from fastsmote.regression._base import RangeSampler
from fastsmote.regression._ranges import Ranges


@public("fastsmote.regression")
@parameters.keyword_parameters
class SMOGN(RangeSampler):
    """SMOTER that interpolates only toward a close neighbour, and otherwise adds Gaussian noise to the row.

    A row's safe distance is half its median distance to the rows of its range, itself included. The
    medians are exact. They take time that grows with the square of a rare range's rows, but no such memory.

    The `imbreg` package follows the authors' R code, from which this differs in these ways. A rare range
    never shrinks and a common one never grows, unless a dict says so. A noisy row keeps its source's
    categories, and its y stays in its range. `imbreg` also ignores its `pert`, for 0.02, in some rows.

    Parameters
    ----------
    $range_strategy
    $random_state
    $relevance
    k_neighbors : int, default=5
        A range with too few rows uses all that it has, and a single row is repeated.
    perturbation : float, default=0.02
        The deviation of the noise, as a fraction of that of each column and of y in the range. Where the
        row's safe distance is a smaller number, that is used instead.
    clip : bool, default=True
        Whether noisy values of X stay between their column's lowest and highest, so that no price or age
        turns negative. False is the paper's law.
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
    >>> from fastsmote.regression import SMOGN
    >>> X = np.random.default_rng(0).normal(size=(1000, 6))
    >>> y = np.exp(X[:, 0])
    >>> plan = SMOGN(random_state=0).plan(X, y)
    >>> is_noisy = plan.is_synthetic & (plan.neighbor < 0)
    >>> len(plan), int(plan.is_synthetic.sum()), int(is_noisy.sum())
    (1000, 317, 82)
    """

    _parameter_constraints: ClassVar[parameters.Constraints] = {
        **RangeSampler._parameter_constraints,
        # An object would measure the neighbours in a metric of its own, unlike the medians.
        "k_neighbors": [parameters.integers_from(1)],
        "perturbation": [parameters.reals(0)],
        "clip": ["boolean"],
    }
    _plan_bytes = 48
    makes_dense_rows = True

    sampling_strategy: Any = "balance"
    random_state: Any = None
    relevance: Any = "auto"
    threshold: float = 0.5
    k_neighbors: int = 5
    perturbation: float = 0.02
    clip: bool = True
    categorical_features: Any = "from_dtype"
    metric: str | None = None
    n_jobs: int | None = None

    def _features(self, table: Table) -> Features:
        return super()._features(table)._replace(is_clipped=self.clip)

    def _grow(self, job: Job, search: Search, ranges: Ranges, code: int, n_new: int) -> None:
        rows = job.rows_of(code)
        points = job.points(rows)
        graph, edges = even_edges(job, search, points, n_new)
        safe_distances = points.median_distances(graph.seeds)[edges // graph.k] / 2
        is_safe = graph.distances().take(edges) < safe_distances

        if is_safe.any():
            pairs = graph.pairs(edges[is_safe])
            steps = job.random.uniform(len(pairs.sources))
            job.interpolate(pairs, steps, y=ranges.between(pairs, steps))

        if not is_safe.all():
            sources = graph.pairs(edges[~is_safe]).sources
            widths = np.minimum(safe_distances[~is_safe], self.perturbation)
            new_y = ranges.around(code, rows[sources], widths * job.random.rng.randn(len(widths)))
            job.jitter(rows, sources, points.deviations(), widths, y=new_y)
