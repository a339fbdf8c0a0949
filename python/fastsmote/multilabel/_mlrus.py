"""ML-RUS (Charte et al., 2015)."""

from typing import Any, ClassVar

import numpy as np

from fastsmote._common import parameters
from fastsmote._common.docstrings import public
from fastsmote._common.types import Positions
from fastsmote._sampling import strategies
from fastsmote._sampling.job import Job
from fastsmote._search.features import NO_FEATURES, Features
from fastsmote._tables import Table
from fastsmote.multilabel._base import MultilabelSampler, as_count, labels_of
from fastsmote.multilabel._labels import Labels


@public("fastsmote.multilabel")
@parameters.keyword_parameters
class MLRUS(MultilabelSampler):
    """Remove random rows among those that have no rare label.

    A label's imbalance is the largest label count over its own, and it is rare if that is above the mean
    of all labels. The other rows stay in their order, and keep a pandas index. Columns of X may hold
    anything.

    The authors' R package takes its percentage of all rows, and can remove a label altogether. Here the
    last row of a label always stays, even if fewer rows are then removed than were asked for.

    Parameters
    ----------
    removal : float or int, default=0.25
        A float is a fraction of the rows that have no rare label, and an int is a number of them.
    $random_state
    $n_jobs

    Attributes
    ----------
    $label_imbalance
    $sample_indices
    $features_in

    Examples
    --------
    >>> import numpy as np
    >>> from fastsmote.multilabel import MLRUS
    >>> X = np.random.default_rng(0).normal(size=(500, 3))
    >>> y = X > [-0.5, 0.0, 2.0]
    >>> X_res, y_res = MLRUS(random_state=0).fit_resample(X, y)
    >>> y.sum(axis=0), y_res.sum(axis=0)
    (array([329, 264,   8]), array([254, 198,   8]))
    """

    _parameter_constraints: ClassVar[parameters.Constraints] = {
        "removal": [parameters.integers_from(0), parameters.reals(0, 1)],
        "random_state": parameters.RANDOM_STATE,
        "n_jobs": parameters.N_JOBS,
    }
    _sampling_type = strategies.UNDER
    keeps_index = True

    removal: float = 0.25
    random_state: Any = None
    n_jobs: int | None = None

    def _features(self, table: Table) -> Features:
        return NO_FEATURES

    def _rows_to_add(self, labels: Labels) -> dict[int, int]:
        return {}

    def plan_rows(self, job: Job) -> None:
        labels = labels_of(job)
        common = np.flatnonzero(~(labels.by_row @ labels.is_rare))
        n_removed = as_count(self.removal, len(common))
        if n_removed > len(common):
            raise ValueError(f"removal is {n_removed:,} rows, but only {len(common):,} have no rare label.")
        shuffled = common[job.random.choose(len(common), len(common), replace=False)]
        job.keep_all(but=np.sort(_without_last_rows(labels, shuffled)[:n_removed]))
        self._note_sources(job)


def _without_last_rows(labels: Labels, rows: Positions) -> Positions:
    """`rows`, less each whose removal, after those before it, would leave some label with no row."""
    places = labels.by_row[rows].tocsc()
    is_covered = (np.diff(places.indptr) == labels.counts) & (labels.counts > 0)
    return np.delete(rows, places.indices[places.indptr[1:][is_covered] - 1])
