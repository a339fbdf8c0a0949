"""SMOTE (Chawla et al., 2002), and the draw that its variants share."""

from functools import partial
from typing import Any

import imblearn.over_sampling
import numpy as np

from fastsmote._common.docstrings import public
from fastsmote._common.parameters import DISTANCE, constraints, keyword_parameters
from fastsmote._parts.lazy import mapped
from fastsmote._sampling.job import Job
from fastsmote._sampling.request import Needs
from fastsmote._sampling.sampler import Sampler
from fastsmote._search.graph import Graph
from fastsmote._search.search import Search


class Interpolator(Sampler):
    """A sampler whose new rows lie on lines between neighbours."""

    def _class_search(self, job: Job) -> Search:
        search = job.search(self.k_neighbors, "k_neighbors")
        self.nn_k_ = search.estimator
        return search


def smote(job: Job, graph: Graph, n_new: int, reach: float = 1.0) -> None:
    """Add `n_new` rows, each on a random edge of `graph`, up to `reach` of the way along it."""
    job.random.restart()
    pairs = graph.pairs(job.random.integers(graph.n_edges, n_new))
    steps = job.random.uniform(n_new)
    steps = steps if reach == 1 else mapped(partial(np.multiply, float(reach)), steps)
    job.add(job.interpolations(pairs, steps), graph.rows)


@public("fastsmote.over_sampling")
@keyword_parameters
class SMOTE(Interpolator, imblearn.over_sampling.SMOTE):
    """Put each new row at a random point between a row and one of its k nearest in the same class.

    Parameters
    ----------
    $over_strategy
    $random_state
    k_neighbors : int or object, default=5
        $neighbor_object
    $categorical_features
    $metric
    $n_jobs

    Attributes
    ----------
    nn_k_ : estimator
    $fitted

    Examples
    --------
    >>> from numpy import bincount
    >>> from sklearn.datasets import load_breast_cancer
    >>> from fastsmote import SMOTE
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> X_res, y_res = SMOTE(random_state=0).fit_resample(X, y)
    >>> bincount(y), bincount(y_res)
    (array([212, 357]), array([357, 357]))
    """

    _parameter_constraints = constraints(imblearn.over_sampling.SMOTE, **DISTANCE)
    needs = Needs.OWN_CLASS

    sampling_strategy: Any = "auto"
    random_state: Any = None
    k_neighbors: Any = 5
    categorical_features: Any = "from_dtype"
    metric: str | None = None
    n_jobs: int | None = None

    def plan_rows(self, job: Job) -> None:
        search = self._class_search(job)
        job.keep_all()
        for code, n_new in job.to_grow():
            smote(job, search.within_class(code), n_new)
