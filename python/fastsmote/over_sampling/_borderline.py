"""Borderline-SMOTE (Han, Wang and Mao, 2005)."""

from typing import Any

import imblearn.over_sampling
import numpy as np

from fastsmote._common.docstrings import public
from fastsmote._common.parameters import DISTANCE, constraints, keyword_parameters
from fastsmote._common.types import Floats, Mask, Positions
from fastsmote._common.warnings import warn
from fastsmote._parts.lazy import mapped
from fastsmote._sampling.job import Job
from fastsmote._sampling.request import Needs
from fastsmote._search.graph import Graph
from fastsmote.over_sampling._smote import Interpolator, smote


def triage(strangers: Positions, m: int) -> tuple[Mask, Mask, Mask]:
    """Which rows are safe, in danger and noise, from how many of their m nearest have another class."""
    is_safe, is_noise = strangers < m / 2, strangers == m
    return is_safe, ~is_safe & ~is_noise, is_noise


@public("fastsmote.over_sampling")
@keyword_parameters
class BorderlineSMOTE(Interpolator, imblearn.over_sampling.BorderlineSMOTE):
    """SMOTE from only the rows in danger: at least half of their m nearest, but not all, have another class.

    Parameters
    ----------
    $over_strategy
    $random_state
    k_neighbors : int or object, default=5
        The neighbours to move toward. $neighbor_object
    m_neighbors : int or object, default=10
        The neighbours that decide whether a row is in danger.
    kind : {"borderline-1", "borderline-2"}, default="borderline-1"
        The first moves toward the row's own class. The second moves toward any class, but at most half of
        the way toward another.
    $categorical_features
    $metric
    $n_jobs

    Attributes
    ----------
    safe_indices_, danger_indices_, noise_indices_ : dict
        For each class that was to grow, the input positions of the group's rows.
    in_danger_indices : dict
        The same as `danger_indices_`, without the classes that have none.
    nn_k_, nn_m_ : estimator
    $fitted

    Examples
    --------
    >>> from numpy import bincount
    >>> from sklearn.datasets import load_breast_cancer
    >>> from fastsmote import BorderlineSMOTE
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> X_res, y_res = BorderlineSMOTE(random_state=0).fit_resample(X, y)
    >>> bincount(y), bincount(y_res)
    (array([212, 357]), array([357, 357]))
    """

    _parameter_constraints = constraints(imblearn.over_sampling.BorderlineSMOTE, **DISTANCE)
    needs = Needs.NEIGHBORS

    sampling_strategy: Any = "auto"
    random_state: Any = None
    k_neighbors: Any = 5
    m_neighbors: Any = 10
    kind: str = "borderline-1"
    categorical_features: Any = "from_dtype"
    metric: str | None = None
    n_jobs: int | None = None

    def plan_rows(self, job: Job) -> None:
        search = self._class_search(job)
        in_danger = self._triage(job)
        job.keep_all()
        if self.kind == "borderline-1":
            for code, rows in in_danger.items():
                smote(
                    job,
                    search.within_class(code, seeds=job.rows_of(code).searchsorted(rows)),
                    job.wanted[code],
                )
        else:
            for code, graph in zip(in_danger, search.across_classes(list(in_danger.values())), strict=True):
                _toward_any_class(job, graph, code, job.wanted[code])

    def _triage(self, job: Job) -> dict[int, Positions]:
        """The rows in danger, for each growing class that has some."""
        search = job.search(self.m_neighbors, "m_neighbors")
        self.nn_m_ = search.estimator
        self.safe_indices_, self.danger_indices_, self.noise_indices_, self.in_danger_indices = {}, {}, {}, {}
        growing, in_danger = [code for code, _ in job.to_grow()], {}
        for code, strangers in zip(growing, search.strangers(list(map(job.rows_of, growing))), strict=True):
            rows, label = job.rows_of(code), job.target.classes[code]
            safe, danger, noise = triage(strangers, search.k)
            self.safe_indices_[label] = rows[safe]
            self.danger_indices_[label] = rows[danger]
            self.noise_indices_[label] = rows[noise]
            if danger.any():
                in_danger[code] = self.in_danger_indices[label] = rows[danger]
            else:
                warn(
                    f"BorderlineSMOTE made no rows for {job.target.name(code)}, because none of its rows is "
                    f"in danger: {safe.sum()} are safe and {noise.sum()} are noise. Change m_neighbors, or "
                    "use SMOTE.",
                )
        return in_danger


def _toward_any_class(job: Job, graph: Graph, code: int, n_new: int) -> None:
    crosses = job.codes_of(graph.rows[graph.neighbors()]) != code
    job.random.restart()
    edges, steps = job.random.integers(graph.n_edges, n_new), job.random.uniform(n_new)
    job.random.restart()
    dampings = job.random.draw(n_new, _dampings, mapped(crosses.take, edges))
    job.interpolate(graph.pairs(edges), steps, dampings)


def _dampings(rng: np.random.RandomState, _: range, is_crossing: Mask) -> Floats:
    """A move toward another class goes at most half of the way."""
    dampings = np.ones(len(is_crossing))
    dampings[is_crossing] = rng.uniform(0.0, 0.5, is_crossing.sum())
    return dampings
