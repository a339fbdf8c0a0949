"""The neighbourhood cleaning rule (Laurikkala, 2001)."""

from numbers import Integral
from typing import Any

import imblearn.under_sampling
import numpy as np
from sklearn.neighbors import KNeighborsClassifier

from fastsmote._common.docstrings import public
from fastsmote._common.parameters import DISTANCE, constraints, keyword_parameters
from fastsmote._common.types import Array
from fastsmote._sampling.job import Job
from fastsmote._sampling.nested import adopt, inherit_distance, kept_by
from fastsmote._sampling.sampler import Selector
from fastsmote.under_sampling._edited import EditedNearestNeighbours


@public("fastsmote.under_sampling")
@keyword_parameters
class NeighbourhoodCleaningRule(Selector, imblearn.under_sampling.NeighbourhoodCleaningRule):
    """Edit by majority vote, and also remove the neighbours that outvote a minority row.

    Parameters
    ----------
    $clean_strategy
    edited_nearest_neighbours : sampler, default=None
        None is `EditedNearestNeighbours(kind_sel="mode")` with the same neighbours.
    n_neighbors : int or object, default=3
        $neighbor_object A `KNeighborsClassifier` casts the vote itself.
    threshold_cleaning : float, default=0.5
        Only a class larger than this share of the minority loses rows for outvoting it.
    $categorical_features
    $metric
    $n_jobs

    Attributes
    ----------
    $sample_indices
    classes_to_clean_ : list
    edited_nearest_neighbours_, nn_ : estimator
    $fitted

    Examples
    --------
    >>> from numpy import bincount
    >>> from sklearn.datasets import load_breast_cancer
    >>> from fastsmote import NeighbourhoodCleaningRule
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> X_res, y_res = NeighbourhoodCleaningRule().fit_resample(X, y)
    >>> bincount(y), bincount(y_res)
    (array([212, 357]), array([212, 302]))
    """

    _parameter_constraints = constraints(imblearn.under_sampling.NeighbourhoodCleaningRule, **DISTANCE)

    sampling_strategy: Any = "auto"
    edited_nearest_neighbours: Any = None
    n_neighbors: Any = 3
    threshold_cleaning: float = 0.5
    categorical_features: Any = "from_dtype"
    metric: str | None = None
    n_jobs: int | None = None

    def plan_rows(self, job: Job) -> None:
        target = job.target
        self.edited_nearest_neighbours_ = self._editor()
        is_kept = np.zeros(target.n_rows, bool)
        is_kept[kept_by(self.edited_nearest_neighbours_, *job.data())] = True

        least = target.counts.min() * self.threshold_cleaning
        to_clean = [
            code for code in target.examples.argsort() if code in job.wanted and target.counts[code] > least
        ]
        self.classes_to_clean_ = [target.classes[code] for code in to_clean]
        culprits = self._outvoting_rows(job).ravel()
        is_kept[culprits[target.marking(to_clean)[job.codes_of(culprits)]]] = False
        job.keep(is_kept.nonzero()[0])

    def _editor(self) -> Any:
        # Naming the metric keeps the editor from repeating this sampler's warning.
        metric = self.metric or "euclidean"
        if self.edited_nearest_neighbours is None:
            return EditedNearestNeighbours(
                sampling_strategy=self.sampling_strategy,
                n_neighbors=self.n_neighbors,
                kind_sel="mode",
                categorical_features=self.categorical_features,
                metric=metric,
                n_jobs=self.n_jobs,
            )
        editor = adopt(self.edited_nearest_neighbours, self.n_jobs)
        inherit_distance(editor, self.categorical_features, metric)
        return editor

    def _outvoting_rows(self, job: Job) -> Array:
        """The neighbours of the minority rows that lose a vote of their k nearest, themselves included."""
        minority, is_classifier = job.target.minority(), hasattr(self.n_neighbors, "predict")
        rows = job.rows_of(minority)
        if is_classifier:
            search = job.search(self.n_neighbors, "n_neighbors", counts_itself=False)
        else:
            # imbalanced-learn takes only the count from any other object here.
            is_count = isinstance(self.n_neighbors, Integral)
            search = job.search(
                self.n_neighbors if is_count else self.n_neighbors.n_neighbors - 1, "n_neighbors"
            )
        neighbors = search.nearest(rows)
        if is_classifier:
            self.nn_ = search.estimator
            votes = self.nn_.predict(job.points().for_estimators[rows])
            return neighbors.compress(votes != job.labels_of(rows), axis=0)
        self.nn_ = KNeighborsClassifier(search.k, n_jobs=self.n_jobs)
        voters = np.column_stack([rows, neighbors[:, :-1]])
        return neighbors.compress(search.vote(voters) != minority, axis=0)
