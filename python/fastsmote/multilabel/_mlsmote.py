"""MLSMOTE (Charte et al., 2015)."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from fastsmote._common import parameters
from fastsmote._common.docstrings import public
from fastsmote._sampling import strategies
from fastsmote._sampling.even_edges import even_edges
from fastsmote._sampling.job import Job
from fastsmote.multilabel._base import MultilabelSampler, labels_of, lacking_rows
from fastsmote.multilabel._labels import Labels


@public("fastsmote.multilabel")
@parameters.keyword_parameters
class MLSMOTE(MultilabelSampler):
    """Have each row of each rare label make a new row, toward one of its k nearest with that label.

    A label's imbalance is the largest label count over its own, and it is rare if that is above the mean
    of all labels. A new row has the labels that more than half of its source and the k neighbours have.
    Rarity and neighbours are judged on the input, so no new row is made from another.

    Parameters
    ----------
    sampling_strategy : "auto", list or dict, default="auto"
        A label is a column of y: its name in a data frame, and else its position. "auto" takes the rare
        labels, and a list takes those that it names. A dict gives counts: each label makes exactly the
        rows that it lacks, spread evenly over its own. Rows that other labels make can have it too.
    $random_state
    k_neighbors : int or object, default=5
        $neighbor_object
        A label with too few rows uses all that it has, and a single row is repeated.
    $categorical_features
    $metric
    $n_jobs

    Attributes
    ----------
    $label_imbalance
    nn_k_ : estimator
    sampling_strategy_ : dict
        For each targeted label, the rows that it makes.
    $features_in

    Examples
    --------
    >>> import numpy as np
    >>> from fastsmote.multilabel import MLSMOTE
    >>> X = np.random.default_rng(0).normal(size=(500, 3))
    >>> y = X > [-0.5, 0.0, 2.0]
    >>> X_res, y_res = MLSMOTE(random_state=0).fit_resample(X, y)
    >>> y.sum(axis=0), y_res.sum(axis=0)
    (array([329, 264,   8]), array([337, 269,  16]))
    """

    _parameter_constraints: ClassVar[parameters.Constraints] = {
        "sampling_strategy": [parameters.one_of("auto"), list, Mapping],
        "random_state": parameters.RANDOM_STATE,
        "k_neighbors": parameters.NEIGHBORS,
        **parameters.DISTANCE,
        "n_jobs": parameters.N_JOBS,
    }

    sampling_strategy: Any = "auto"
    random_state: Any = None
    k_neighbors: Any = 5
    categorical_features: Any = "from_dtype"
    metric: str | None = None
    n_jobs: int | None = None

    def _rows_to_add(self, labels: Labels) -> dict[int, int]:
        if isinstance(self.sampling_strategy, Mapping):
            return lacking_rows(self.sampling_strategy, labels)
        if isinstance(self.sampling_strategy, list):
            codes = sorted(strategies.codes_of(self.sampling_strategy, labels))
        else:
            codes = np.flatnonzero(labels.is_rare).tolist()
        return {code: int(labels.counts[code]) for code in codes}

    def plan_rows(self, job: Job) -> None:
        labels = labels_of(job)
        search = job.search(self.k_neighbors, "k_neighbors")
        self.nn_k_ = search.estimator
        job.keep_all()
        for label, n_new in job.to_grow():
            rows = job.rows_of(label)
            if len(rows) == 1:
                job.keep(rows.repeat(n_new))
                continue
            graph, edges = even_edges(job, search, job.points(rows), n_new)
            new_labels = labels.majorities(graph, edges)
            job.interpolate(graph.pairs(edges), job.random.uniform(n_new), y=new_labels)
