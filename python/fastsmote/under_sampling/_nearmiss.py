"""NearMiss (Mani and Zhang, 2003)."""

from typing import Any

import imblearn.under_sampling
import numpy as np

from fastsmote._common.docstrings import public
from fastsmote._common.parameters import DISTANCE, constraints, keyword_parameters
from fastsmote._common.types import Positions
from fastsmote._common.warnings import warn
from fastsmote._sampling.job import Job
from fastsmote._sampling.request import Needs
from fastsmote._sampling.sampler import Selector
from fastsmote._search.ranking import lowest


@public("fastsmote.under_sampling")
@keyword_parameters
class NearMiss(Selector, imblearn.under_sampling.NearMiss):
    """Keep the targeted rows by their distance to the minority class.

    Parameters
    ----------
    $under_strategy
    version : {1, 2, 3}, default=1
        1 keeps the rows closest to their nearest minority rows, and 2 those closest to their farthest.
        3 shortlists the rows nearest to each minority row, and keeps the farthest of those.
    n_neighbors : int or object with `kneighbors`, default=3
        The minority rows that a distance is averaged over.
    n_neighbors_ver3 : int or object with `kneighbors`, default=3
        The rows that each minority row shortlists in version 3.
    $categorical_features
    $metric
    $n_jobs

    Attributes
    ----------
    $sample_indices
    nn_, nn_ver3_ : estimator
    $fitted

    Examples
    --------
    >>> from numpy import bincount
    >>> from sklearn.datasets import load_breast_cancer
    >>> from fastsmote import NearMiss
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> X_res, y_res = NearMiss().fit_resample(X, y)
    >>> bincount(y), bincount(y_res)
    (array([212, 357]), array([212, 212]))
    """

    _parameter_constraints = constraints(imblearn.under_sampling.NearMiss, **DISTANCE)

    sampling_strategy: Any = "auto"
    version: int = 1
    n_neighbors: Any = 3
    n_neighbors_ver3: Any = 3
    categorical_features: Any = "from_dtype"
    metric: str | None = None
    n_jobs: int | None = None

    @property
    def needs(self) -> Needs:  # type: ignore[override]
        return Needs.ALL_ROWS if self.version == 3 else Needs.NEIGHBORS

    def plan_rows(self, job: Job) -> None:
        search = job.search(self.n_neighbors, "n_neighbors", counts_itself=False, n_jobs=self.n_jobs)
        self.nn_ = search.estimator
        if self.version != 2:
            search.require_rows(job.target.minority())
        minority = job.rows_of(job.target.minority())

        def near_misses(code: int) -> Positions:
            if self.version != 3:
                return search.closest_to(minority, code, job.wanted[code], farthest=self.version == 2)
            rows = self._shortlist(job, code, minority)
            return rows[lowest(-search.distance_sums(rows, minority), job.wanted[code])]

        job.keep_class_by_class(near_misses)

    def _shortlist(self, job: Job, code: int, minority: Positions) -> Positions:
        search = job.search(
            self.n_neighbors_ver3, "n_neighbors_ver3", counts_itself=False, n_jobs=self.n_jobs
        )
        self.nn_ver3_ = search.estimator
        search.require_rows(code)
        rows = np.flatnonzero(np.bincount(search.nearest_to(minority, job.rows_of(code)).ravel()))
        if len(rows) < job.wanted[code]:
            warn(
                "The number of the samples to be selected is larger than the number of samples available: "
                f"NearMiss-3 shortlists {len(rows)} rows of {job.target.name(code)}, and {job.wanted[code]} "
                "were asked for. Raise n_neighbors_ver3.",
            )
        return rows
