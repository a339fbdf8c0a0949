"""Tomek links (Tomek, 1976)."""

from typing import Any

import imblearn.under_sampling
import numpy as np

from fastsmote._common.docstrings import public
from fastsmote._common.parameters import DISTANCE, constraints, keyword_parameters
from fastsmote._common.types import Positions
from fastsmote._sampling.job import Job
from fastsmote._sampling.request import Needs
from fastsmote._sampling.sampler import Selector


def tomek_links(job: Job, members: Positions | None = None) -> Positions:
    """The two ends of each Tomek link among all rows, or among `members`, which ascend."""
    search = job.search(1, "n_neighbors")
    # Every link has an end outside the largest class, so only those rows need a search at first.
    if members is None:
        ends = job.rows_outside(int(job.target.counts.argmax()))
    else:
        codes = job.codes_of(members)
        ends = members[codes != np.bincount(codes).argmax()]
    ends = search.near_strangers(ends, members)

    pairs = np.column_stack([ends, search.nearest(ends, members)])
    codes = job.codes_of(pairs)
    pairs = pairs[codes[:, 0] != codes[:, 1]]
    links: Positions = pairs[search.nearest(pairs[:, 1].copy(), members)[:, 0] == pairs[:, 0]]
    return links


def targeted_ends(job: Job, links: Positions) -> Positions:
    return np.unique(links[job.target.marking(job.wanted)[job.codes_of(links)]])


@public("fastsmote.under_sampling")
@keyword_parameters
class TomekLinks(Selector, imblearn.under_sampling.TomekLinks):
    """Remove the targeted ends of Tomek links: two rows of different classes that are each other's nearest.

    Parameters
    ----------
    $clean_strategy
    $categorical_features
    $metric
    $n_jobs

    Attributes
    ----------
    $sample_indices
    $fitted

    Examples
    --------
    >>> from numpy import bincount
    >>> from sklearn.datasets import load_breast_cancer
    >>> from fastsmote import TomekLinks
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> X_res, y_res = TomekLinks().fit_resample(X, y)
    >>> bincount(y), bincount(y_res)
    (array([212, 357]), array([212, 345]))
    """

    _parameter_constraints = constraints(imblearn.under_sampling.TomekLinks, **DISTANCE)
    needs = Needs.NEIGHBORS

    sampling_strategy: Any = "auto"
    categorical_features: Any = "from_dtype"
    metric: str | None = None
    n_jobs: int | None = None

    def plan_rows(self, job: Job) -> None:
        job.keep_all(but=targeted_ends(job, tomek_links(job)))
