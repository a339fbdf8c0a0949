"""Condensed nearest neighbour (Hart, 1968) and one-sided selection (Kubat and Matwin, 1997)."""

from abc import abstractmethod
from numbers import Integral
from typing import Any, ClassVar

import imblearn.under_sampling
import numpy as np
from sklearn import config_context
from sklearn.neighbors import KNeighborsClassifier

from fastsmote._common.docstrings import public
from fastsmote._common.parameters import DISTANCE, constraints, keyword_parameters
from fastsmote._common.types import Positions
from fastsmote._sampling.job import Job
from fastsmote._sampling.sampler import Selector
from fastsmote._search.search import Search
from fastsmote.under_sampling._tomek import targeted_ends, tomek_links


@keyword_parameters
class _Condenser(Selector):
    """Starts a store with the minority and a few seeds of a class, and adds the rows that it gets wrong."""

    #: Whether a row that joins the store takes part in judging the next.
    _is_incremental: ClassVar[bool]

    sampling_strategy: Any = "auto"
    random_state: Any = None
    n_neighbors: Any = None
    n_seeds_S: int = 1
    categorical_features: Any = "from_dtype"
    metric: str | None = None
    n_jobs: int | None = None

    def _condense(self, job: Job) -> Positions:
        """The rows that stay, class by class."""
        if not (
            self.n_neighbors is None
            or isinstance(self.n_neighbors, Integral)
            or hasattr(self.n_neighbors, "predict")
        ):
            raise ValueError(
                f"n_neighbors must be an int or a KNeighborsClassifier, but is {self.n_neighbors!r}."
            )
        self.estimators_: list[Any] = []
        codes = range(len(job.target.counts))
        return np.concatenate(
            [self._condense_class(job, code) if code in job.wanted else job.rows_of(code) for code in codes]
        )

    def _condense_class(self, job: Job, code: int) -> Positions:
        rows, is_ours = job.rows_of(code), not hasattr(self.n_neighbors, "predict")
        seeds = job.random.rng.randint(0, len(rows), self.n_seeds_S)
        store, others = (
            np.concatenate([job.rows_of(job.target.minority()), rows[seeds]]),
            np.delete(rows, seeds),
        )
        search = job.search(self.n_neighbors or 1, "n_neighbors", counts_itself=False)
        classifier = self._describe_vote(search.k) if is_ours else search.estimator
        if classifier.n_neighbors > len(store):
            raise ValueError(
                f"Expected n_neighbors <= n_samples_fit, but n_neighbors={classifier.n_neighbors} and the "
                f"minority and the seeds of {job.target.name(code)} are {len(store)} rows. Lower n_neighbors."
            )
        if is_ours:
            added = self._misjudged(job, search, np.sort(store), others, code)
        else:
            added = _misjudged_by(job, classifier, store, others, self._is_incremental)
        store = np.concatenate([store, added]) if self._is_incremental else store
        with config_context(assume_finite=True, skip_parameter_validation=is_ours):
            self.estimators_.append(job.fit(classifier, job.points(), store))
        return np.concatenate([rows[seeds], added])

    def _describe_vote(self, k: int) -> Any:
        power = 1 if self.metric == "manhattan" else 2
        # Brute force has nothing to build, which would take longer than the sampling.
        return KNeighborsClassifier(k, algorithm="brute", p=power, n_jobs=self.n_jobs)

    @abstractmethod
    def _misjudged(self, job: Job, search: Search, store: Positions, rows: Positions, code: int) -> Positions:
        """The `rows`, of class `code`, that lose the vote of their k nearest in the store."""


def _misjudged_by(
    job: Job, classifier: Any, store: Positions, rows: Positions, is_incremental: bool
) -> Positions:
    """The same for a user's classifier."""
    added = rows[:0]
    while len(rows):
        members = np.concatenate([store, added])
        # A batch's verdicts hold only up to its first mistake, so a long one would be wasted.
        batch = rows[:256] if is_incremental else rows
        found = job.fit(classifier, job.points(), members).predict(job.points().for_estimators[batch])
        wrong = np.flatnonzero(found != job.labels_of(batch))
        wrong = wrong[:1] if is_incremental else wrong
        added = np.concatenate([added, batch[wrong]])
        rows = rows[wrong[0] + 1 if is_incremental and len(wrong) else len(batch) :]
    return added


@public("fastsmote.under_sampling")
class CondensedNearestNeighbour(_Condenser, imblearn.under_sampling.CondensedNearestNeighbour):
    """In one pass, keep each targeted row that the minority and the rows kept so far would misclassify.

    Parameters
    ----------
    $clean_strategy
    $random_state
    n_neighbors : int or KNeighborsClassifier, default=None
        The neighbours that vote. None is 1.
    n_seeds_S : int, default=1
        The random rows that each class starts with.
    $categorical_features
    $metric
    $n_jobs

    Attributes
    ----------
    $sample_indices
    estimators_ : list of KNeighborsClassifier
        For each targeted class, fitted on the minority and the rows kept.
    $fitted

    Examples
    --------
    >>> from numpy import bincount
    >>> from sklearn.datasets import load_breast_cancer
    >>> from fastsmote import CondensedNearestNeighbour
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> X_res, y_res = CondensedNearestNeighbour(random_state=0).fit_resample(X, y)
    >>> bincount(y), bincount(y_res)
    (array([212, 357]), array([212,  55]))
    """

    _parameter_constraints = constraints(imblearn.under_sampling.CondensedNearestNeighbour, **DISTANCE)
    _is_incremental = True

    def plan_rows(self, job: Job) -> None:
        job.keep(self._condense(job))

    def _misjudged(self, job: Job, search: Search, store: Positions, rows: Positions, code: int) -> Positions:
        # A tied vote goes to the class that sorts first.
        needed = (search.k + 1) // 2 if code < job.target.minority() else search.k // 2 + 1
        return search.condense(rows, store, job.codes_of() == code, needed)


@public("fastsmote.under_sampling")
class OneSidedSelection(_Condenser, imblearn.under_sampling.OneSidedSelection):
    """Keep the targeted rows that the minority and a few seeds would misclassify, then remove Tomek links.

    Parameters
    ----------
    $clean_strategy
    $random_state
    n_neighbors : int or KNeighborsClassifier, default=None
        The neighbours that vote. None is 1.
    n_seeds_S : int, default=1
        The random rows that each class starts with.
    $categorical_features
    $metric
    $n_jobs

    Attributes
    ----------
    $sample_indices
    estimators_ : list of KNeighborsClassifier
        For each targeted class, fitted on the minority and the seeds.
    $fitted

    Examples
    --------
    >>> from numpy import bincount
    >>> from sklearn.datasets import load_breast_cancer
    >>> from fastsmote import OneSidedSelection
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> X_res, y_res = OneSidedSelection(random_state=0).fit_resample(X, y)
    >>> bincount(y), bincount(y_res)
    (array([212, 357]), array([212, 303]))
    """

    _parameter_constraints = constraints(imblearn.under_sampling.OneSidedSelection, **DISTANCE)
    _is_incremental = False

    def plan_rows(self, job: Job) -> None:
        kept = self._condense(job)
        copies = np.bincount(kept, minlength=job.target.n_rows)
        links = tomek_links(job, copies.nonzero()[0])
        # The nearest of a seed that was drawn twice is its own copy.
        copies[targeted_ends(job, links[(copies[links] == 1).all(axis=1)])] = 0
        job.keep(kept[copies[kept] > 0])

    def _misjudged(self, job: Job, search: Search, store: Positions, rows: Positions, code: int) -> Positions:
        return rows.compress(search.vote(search.nearest_to(rows, store)) != code)
