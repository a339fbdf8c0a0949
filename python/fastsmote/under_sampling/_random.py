"""Random under-sampling."""

from typing import Any

import imblearn.under_sampling

from fastsmote._common.docstrings import public
from fastsmote._common.parameters import constraints, keyword_parameters
from fastsmote._common.types import Positions
from fastsmote._sampling.job import Job
from fastsmote._sampling.request import Needs
from fastsmote._sampling.sampler import Selector
from fastsmote._search.features import NO_FEATURES, Features
from fastsmote._tables import Table


@public("fastsmote.under_sampling")
@keyword_parameters
class RandomUnderSampler(Selector, imblearn.under_sampling.RandomUnderSampler):
    """Keep rows drawn at random. Columns may hold anything, and a pandas index is kept.

    Parameters
    ----------
    $under_strategy
    $random_state
    replacement : bool, default=False
        Whether a row can be drawn more than once.
    $n_jobs

    Attributes
    ----------
    $sample_indices
    $fitted

    Examples
    --------
    >>> from numpy import bincount
    >>> from sklearn.datasets import load_breast_cancer
    >>> from fastsmote import RandomUnderSampler
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> X_res, y_res = RandomUnderSampler(random_state=0).fit_resample(X, y)
    >>> bincount(y), bincount(y_res)
    (array([212, 357]), array([212, 212]))
    """

    _parameter_constraints = constraints(imblearn.under_sampling.RandomUnderSampler)
    keeps_index = True
    needs = Needs.OWN_CLASS

    sampling_strategy: Any = "auto"
    random_state: Any = None
    replacement: bool = False
    n_jobs: int | None = None

    def _features(self, table: Table) -> Features:
        return NO_FEATURES

    def plan_rows(self, job: Job) -> None:
        def at_random(code: int) -> Positions:
            ranks = job.random.choose(int(job.target.counts[code]), job.wanted[code], self.replacement)
            return job.rows_at(code, ranks)

        job.keep_class_by_class(at_random)
