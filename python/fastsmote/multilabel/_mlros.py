"""ML-ROS (Charte et al., 2015)."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from fastsmote._common import parameters
from fastsmote._common.docstrings import public
from fastsmote._common.memory import require_memory
from fastsmote._common.types import Positions
from fastsmote._sampling.job import Job
from fastsmote._search.features import NO_FEATURES, Features
from fastsmote._tables import Table
from fastsmote.multilabel._base import MultilabelSampler, as_count, labels_of, lacking_rows
from fastsmote.multilabel._labels import Labels


@public("fastsmote.multilabel")
@parameters.keyword_parameters
class MLROS(MultilabelSampler):
    """Clone a random row of each rare label in turn, until each reaches the input's mean imbalance.

    A label's imbalance is the largest label count over its own, and it is rare if that is above the mean
    of all labels. A clone counts for all its labels, the commonest included. After each round, the labels
    that have reached the mean leave. Columns of X may hold anything.

    Parameters
    ----------
    sampling_strategy : "auto" or dict, default="auto"
        A dict gives the count that each of its labels must reach instead, whatever `max_growth` is. A
        label is a column of y: its name in a data frame, and else its position.
    $random_state
    max_growth : float or int, default=0.25
        The most clones. A float is a fraction of the input's rows, and an int is a number of rows.
    $n_jobs

    Attributes
    ----------
    $label_imbalance
    $sample_indices
    sampling_strategy_ : dict
        For each targeted label, the rows that it lacks before the first clone.
    $features_in

    Examples
    --------
    >>> import numpy as np
    >>> from fastsmote.multilabel import MLROS
    >>> X = np.random.default_rng(0).normal(size=(500, 3))
    >>> y = X > [-0.5, 0.0, 2.0]
    >>> X_res, y_res = MLROS(random_state=0).fit_resample(X, y)
    >>> y.sum(axis=0), y_res.sum(axis=0)
    (array([329, 264,   8]), array([343, 276,  24]))
    """

    _parameter_constraints: ClassVar[parameters.Constraints] = {
        "sampling_strategy": [parameters.one_of("auto"), Mapping],
        "random_state": parameters.RANDOM_STATE,
        "max_growth": [parameters.reals(0)],
        "n_jobs": parameters.N_JOBS,
    }

    sampling_strategy: Any = "auto"
    random_state: Any = None
    max_growth: float = 0.25
    n_jobs: int | None = None

    def _features(self, table: Table) -> Features:
        return NO_FEATURES

    def _rows_to_add(self, labels: Labels) -> dict[int, int]:
        if isinstance(self.sampling_strategy, Mapping):
            return lacking_rows(self.sampling_strategy, labels)
        rare = np.flatnonzero(labels.is_rare)
        lacking = _count_at_the_mean(labels, labels.counts.max()) - labels.counts[rare]
        return dict(zip(rare.tolist(), lacking.clip(1).tolist(), strict=True))

    def plan_rows(self, job: Job) -> None:
        labels = labels_of(job)
        is_auto = not isinstance(self.sampling_strategy, Mapping)
        allowed = as_count(self.max_growth, labels.n_rows) if is_auto else sum(job.wanted.values())
        require_memory(allowed * self._plan_bytes, f"A plan of up to {allowed:,} clones")
        growing, lacking = np.array(job.to_grow(), np.int64).reshape(-1, 2).T
        counts = labels.counts
        clones = [np.empty(0, np.int64)]

        while allowed and len(growing):
            # Many rounds are drawn at once, and kept up to the first in which a label reaches its goal.
            n_rounds = min(int(lacking.min()), math.ceil(allowed / len(growing)))
            drawn = _Rounds(labels, labels.random_rows(growing, n_rounds, job.random.rng), counts)
            goals = (
                _count_at_the_mean(labels, drawn.largest_counts()) if is_auto else counts[growing] + lacking
            )
            gaps = goals - drawn.counts_of(growing)
            last = min(np.flatnonzero((gaps <= 0).any(axis=1)).tolist(), default=n_rounds - 1)

            clones.append(drawn.rows[: last + 1].ravel()[:allowed])
            allowed -= len(clones[-1])
            counts = drawn.counts_after(last)
            growing, lacking = growing[gaps[last] > 0], gaps[last][gaps[last] > 0]

        job.keep_all()
        job.keep(np.concatenate(clones))
        self._note_sources(job)


class _Rounds:
    """The label counts as `rows` are cloned, a line in each round. They start from `counts`."""

    def __init__(self, labels: Labels, rows: Positions, counts: Positions) -> None:
        self.rows = rows
        self._counts = counts
        self._rounds, self._labels = labels.labels_in(rows)

    def counts_after(self, last: int) -> Positions:
        """The count of every label after one round."""
        return self._counts + np.bincount(self._labels[self._rounds <= last], minlength=len(self._counts))

    def counts_of(self, codes: Positions) -> Positions:
        """A line for each round, with the counts of these ascending labels after it."""
        is_asked = np.isin(self._labels, codes, kind="table")
        cells = self._rounds[is_asked] * len(codes) + codes.searchsorted(self._labels[is_asked])
        gains = np.bincount(cells, minlength=len(self.rows) * len(codes)).reshape(len(self.rows), len(codes))
        counts: Positions = self._counts[codes] + gains.cumsum(axis=0)
        return counts

    def largest_counts(self) -> Positions:
        """A line for each round, with the largest count after it."""
        largest = self._counts.max()
        leaders = np.flatnonzero(self.counts_after(len(self.rows) - 1) > largest)
        counts: Positions = self.counts_of(leaders).max(axis=1, keepdims=True, initial=largest)
        return counts


def _count_at_the_mean(labels: Labels, largest_count: Any) -> Any:
    """The least count whose imbalance is at most the input's mean."""
    return np.ceil(largest_count / labels.mean_imbalance).astype(np.int64)
