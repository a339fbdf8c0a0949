"""Edited nearest neighbours (Wilson, 1972), and its repeated forms (Tomek, 1976)."""

from collections.abc import Iterable
from typing import Any

import imblearn.under_sampling
import numpy as np

from fastsmote._common.docstrings import public
from fastsmote._common.parameters import DISTANCE, constraints, keyword_parameters
from fastsmote._common.types import Mask
from fastsmote._sampling.job import Job
from fastsmote._sampling.sampler import Selector
from fastsmote._search.search import Search


def edit(job: Job, search: Search, kind_sel: str, is_present: Mask) -> Mask:
    """Which present rows stay after one round: all but the targeted ones that their neighbours contradict."""
    codes, members = job.codes_of(), None if is_present.all() else is_present.nonzero()[0]
    search.require_rows(n_rows=int(np.count_nonzero(is_present)))
    is_targeted = job.target.marking(job.wanted).take(codes)
    wants_all = kind_sel == "all"
    is_kept, is_short = search.verdicts(job.wanted, search.k if wants_all else search.k // 2 + 1, members)
    # Short of a majority, a class can still lead a vote.
    rows = np.flatnonzero(is_present & is_targeted & ~is_kept & ~(is_short & wants_all))
    if len(rows):
        voters, own = search.nearest(rows, members), codes[rows]
        is_kept[rows] = (
            (codes.take(voters) == own[:, None]).all(axis=1) if wants_all else search.vote(voters) == own
        )
    return np.where(is_targeted, is_kept, is_present)


class _Editor(Selector):
    def _search(self, job: Job) -> Search:
        search = job.search(self.n_neighbors, "n_neighbors", n_jobs=self.n_jobs)
        self.nn_ = search.estimator
        return search

    def _keep(self, job: Job, is_kept: Mask) -> None:
        job.keep_class_by_class(lambda code: (rows := job.rows_of(code))[is_kept[rows]])

    def _rounds(
        self, job: Job, searches: Iterable[Search], until_stable: bool, may_undercut: bool
    ) -> tuple[Mask, int]:
        """Edit with each search in turn until a stopping rule fires. The targeted classes never change."""
        self.enn_ = EditedNearestNeighbours(
            sampling_strategy=self.sampling_strategy,
            n_neighbors=self.nn_,
            kind_sel=self.kind_sel,
            categorical_features=self.categorical_features,
            metric=self.metric,
            n_jobs=self.n_jobs,
        )
        minority, counts = job.target.minority(), job.target.counts
        is_kept, n_rounds = np.ones(job.target.n_rows, bool), 0
        for search in searches:
            is_kept, n_rounds = edit(job, search, self.kind_sel, is_kept), n_rounds + 1
            before, counts = counts, np.bincount(job.codes_of()[is_kept], minlength=len(counts))
            is_undercut = np.delete(counts, minority).min() < job.target.counts[minority]
            if (
                not counts.all()
                or (is_undercut and not may_undercut)
                or (until_stable and (counts == before).all())
            ):
                break
        return is_kept, n_rounds


@public("fastsmote.under_sampling")
@keyword_parameters
class EditedNearestNeighbours(_Editor, imblearn.under_sampling.EditedNearestNeighbours):
    """Remove the targeted rows whose nearest neighbours disagree with their class.

    Parameters
    ----------
    $clean_strategy
    n_neighbors : int or object, default=3
        $neighbor_object
    kind_sel : {"all", "mode"}, default="all"
        A row stays if all its neighbours have its class, or if that is the most common among them.
    $categorical_features
    $metric
    $n_jobs

    Attributes
    ----------
    $sample_indices
    nn_ : estimator
    $fitted

    Examples
    --------
    >>> from numpy import bincount
    >>> from sklearn.datasets import load_breast_cancer
    >>> from fastsmote import EditedNearestNeighbours
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> X_res, y_res = EditedNearestNeighbours().fit_resample(X, y)
    >>> bincount(y), bincount(y_res)
    (array([212, 357]), array([212, 320]))
    """

    _parameter_constraints = constraints(imblearn.under_sampling.EditedNearestNeighbours, **DISTANCE)

    sampling_strategy: Any = "auto"
    n_neighbors: Any = 3
    kind_sel: str = "all"
    categorical_features: Any = "from_dtype"
    metric: str | None = None
    n_jobs: int | None = None

    def plan_rows(self, job: Job) -> None:
        everyone = np.ones(job.target.n_rows, bool)
        self._keep(job, edit(job, self._search(job), self.kind_sel, everyone))


@public("fastsmote.under_sampling")
@keyword_parameters
class RepeatedEditedNearestNeighbours(_Editor, imblearn.under_sampling.RepeatedEditedNearestNeighbours):
    """Repeat `EditedNearestNeighbours` until nothing changes or a class falls below the minority.

    Parameters
    ----------
    $clean_strategy
    n_neighbors : int or object, default=3
        $neighbor_object
    max_iter : int, default=100
        The most rounds.
    kind_sel : {"all", "mode"}, default="all"
        As in `EditedNearestNeighbours`.
    $categorical_features
    $metric
    $n_jobs

    Attributes
    ----------
    $sample_indices
    n_iter_ : int
        The rounds run.
    nn_, enn_ : estimator
    $fitted

    Examples
    --------
    >>> from numpy import bincount
    >>> from sklearn.datasets import load_breast_cancer
    >>> from fastsmote import RepeatedEditedNearestNeighbours
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> X_res, y_res = RepeatedEditedNearestNeighbours().fit_resample(X, y)
    >>> bincount(y), bincount(y_res)
    (array([212, 357]), array([212, 308]))
    """

    _parameter_constraints = constraints(imblearn.under_sampling.RepeatedEditedNearestNeighbours, **DISTANCE)

    sampling_strategy: Any = "auto"
    n_neighbors: Any = 3
    max_iter: int = 100
    kind_sel: str = "all"
    categorical_features: Any = "from_dtype"
    metric: str | None = None
    n_jobs: int | None = None

    def plan_rows(self, job: Job) -> None:
        search = self._search(job)
        searches = (search for _ in range(self.max_iter))
        is_kept, self.n_iter_ = self._rounds(job, searches, until_stable=True, may_undercut=False)
        self._keep(job, is_kept)


@public("fastsmote.under_sampling")
@keyword_parameters
class AllKNN(_Editor, imblearn.under_sampling.AllKNN):
    """Run `EditedNearestNeighbours` with 1 neighbour, then 2, and so on, unless a class vanishes first.

    Parameters
    ----------
    $clean_strategy
    n_neighbors : int or object, default=3
        The neighbours in the last round. $neighbor_object
    kind_sel : {"all", "mode"}, default="all"
        As in `EditedNearestNeighbours`.
    allow_minority : bool, default=False
        Whether to go on after a class has fallen below the minority.
    $categorical_features
    $metric
    $n_jobs

    Attributes
    ----------
    $sample_indices
    nn_, enn_ : estimator
    $fitted

    Examples
    --------
    >>> from numpy import bincount
    >>> from sklearn.datasets import load_breast_cancer
    >>> from fastsmote import AllKNN
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> X_res, y_res = AllKNN().fit_resample(X, y)
    >>> bincount(y), bincount(y_res)
    (array([212, 357]), array([212, 313]))
    """

    _parameter_constraints = constraints(imblearn.under_sampling.AllKNN, **DISTANCE)

    sampling_strategy: Any = "auto"
    n_neighbors: Any = 3
    kind_sel: str = "all"
    allow_minority: bool = False
    categorical_features: Any = "from_dtype"
    metric: str | None = None
    n_jobs: int | None = None

    def plan_rows(self, job: Job) -> None:
        search = self._search(job)
        searches = (search.with_k(k) for k in range(1, search.k + 1))
        self._keep(job, self._rounds(job, searches, until_stable=False, may_undercut=self.allow_minority)[0])
