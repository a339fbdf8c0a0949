"""Multivariate Gaussian SMOTE (Sakho, Malherbe and Scornet, 2024)."""

from typing import Any

import numpy as np
from imblearn.over_sampling.base import BaseOverSampler

from fastsmote._common.docstrings import public
from fastsmote._common.parameters import DISTANCE, NEIGHBORS, constraints, keyword_parameters, one_of, reals
from fastsmote._sampling.gaussians import add_gaussians
from fastsmote._sampling.job import Job
from fastsmote._sampling.request import Needs
from fastsmote._sampling.sampler import Sampler
from fastsmote._search.features import Features, split_columns
from fastsmote._tables import Kind, Table


@public("fastsmote.over_sampling")
@keyword_parameters
class MultivariateGaussianSMOTE(Sampler, BaseOverSampler):
    """Draw each new row from the Gaussian fitted to a random row and its K nearest in the same class.

    Unlike SMOTE's, the new rows can lie outside the class's convex hull. The mean and covariance are both
    divided by K + 1. A singular covariance is used as it is, so constant columns stay constant and linear
    relations hold, up to the clipping. The new rows of a class come grouped by their centre. Also exported
    as `MGS`.

    Parameters
    ----------
    $over_strategy
    $random_state
    k_neighbors : int or object, default=None
        K. None is the number of numeric columns plus 1, or as many as the class has.
        $neighbor_object
    covariance_scale : float, default=1.0
        Multiplies the covariance.
    shrinkage : float from 0 to 1, default=0.0
        Moves the covariance toward its own diagonal.
    clip : bool, default=True
        Whether new values stay within each column's range over the whole table. False is the paper's law.
    categorical_features : "from_dtype", "auto", array-like or None, default="from_dtype"
        $category_choices
        They are not measured. A new row copies them, and any bool columns, together from one real row.
    categorical_rule : {"nearest", "forest"}, default="nearest"
        Which row of its class that is: the nearest, or a random member of the new row's leaf in a random
        tree of a forest that predicts the combinations from the numbers (MGS-GRF).
    $metric
    $n_jobs

    Attributes
    ----------
    k_neighbors_ : dict
        For each class that grew, the K used.
    categorical_features_, continuous_features_ : ndarray of int
    $fitted

    Examples
    --------
    >>> from numpy import bincount
    >>> from sklearn.datasets import load_breast_cancer
    >>> from fastsmote import MGS
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> X_res, y_res = MGS(random_state=0).fit_resample(X, y)
    >>> bincount(y), bincount(y_res)
    (array([212, 357]), array([357, 357]))
    """

    _parameter_constraints = constraints(
        BaseOverSampler,
        k_neighbors=[*NEIGHBORS, None],
        covariance_scale=[reals(0)],
        shrinkage=[reals(0, 1)],
        clip=["boolean"],
        categorical_rule=[one_of("nearest", "forest")],
        **DISTANCE,
    )
    _plan_bytes = 0
    needs = Needs.OWN_CLASS

    sampling_strategy: Any = "auto"
    random_state: Any = None
    k_neighbors: Any = None
    covariance_scale: float = 1.0
    shrinkage: float = 0.0
    clip: bool = True
    categorical_features: Any = "from_dtype"
    categorical_rule: str = "nearest"
    metric: str | None = None
    n_jobs: int | None = None

    def _features(self, table: Table) -> Features:
        columns = split_columns(self.categorical_features, table, self.metric)
        if columns.numeric == []:
            raise ValueError("MGS needs a numeric column, but all are in categorical_features. Use SMOTEN.")
        copied = list(dict.fromkeys([*columns.categorical, *table.columns_of_kinds((Kind.BOOL,))]))
        # With nothing else to go by, flags are drawn like numbers, and the nearest real row is taken.
        numeric = (split_columns(copied, table).numeric if copied else None) or columns.numeric
        self.categorical_features_ = np.array(copied, int)
        self.continuous_features_ = np.array(table.numbered(numeric))
        return Features(numeric, copied=copied, metric=self.metric, is_clipped=self.clip)

    def plan_rows(self, job: Job) -> None:
        self.k_neighbors_: dict[Any, int] = {}
        job.keep_all()
        for code, n_new in job.to_grow():
            n_rows = int(job.target.counts[code])
            default_k = max(1, min(len(self.continuous_features_) + 1, n_rows - 1))
            search = job.search(default_k if self.k_neighbors is None else self.k_neighbors, "k_neighbors")
            search.require_rows(code)
            self.k_neighbors_[job.target.classes[code]] = search.k

            counts = job.random.rng.multinomial(n_new, np.full(n_rows, 1 / n_rows))
            points, centres = job.points(job.rows_of(code)).densified(), counts.nonzero()[0]
            add_gaussians(
                job,
                points,
                search.within(points, centres),
                counts[centres],
                covariance_scale=self.covariance_scale,
                shrinkage=self.shrinkage,
                rule=self.categorical_rule,
            )


MGS = MultivariateGaussianSMOTE
