"""SMOTE with a cross-validated K (Sakho, Malherbe and Scornet, 2024)."""

import copy
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby, product
from numbers import Integral
from typing import Any, Self

import numpy as np
from imblearn.over_sampling.base import BaseOverSampler
from sklearn.model_selection import StratifiedKFold, check_cv

from fastsmote._common.docstrings import public
from fastsmote._common.parameters import DISTANCE, constraints, having, integers_from, one_of
from fastsmote._common.threads import ONE_THREAD
from fastsmote._common.types import Array, Floats, Positions
from fastsmote._common.warnings import warn
from fastsmote._models.fitting import draw_seed
from fastsmote._models.pool import FitPool
from fastsmote._models.scoring import scorer_for
from fastsmote._models.training import Training
from fastsmote._parts import Copies, Part
from fastsmote._parts.draws import stream
from fastsmote._plan import require_result_memory
from fastsmote._sampling.job import Job
from fastsmote._sampling.sampler import Sampler
from fastsmote._sampling.stream import Stream
from fastsmote._search.categories import numbers_and_codes
from fastsmote._search.features import Features
from fastsmote._search.graph import Pairs
from fastsmote._tables import read_table
from fastsmote._trees import RandomForestClassifier
from fastsmote.over_sampling._smote import SMOTE

#: New rows that are planned ahead of their fits. Each takes 16 bytes, and about 50 during the search.
_ROWS_PER_BATCH = 1 << 22
#: A batch waits for its slowest fit, so it has at least this many for each worker.
_FITS_PER_WORKER = 4
#: Halving keeps this many values to the last fold, so that all folds decide between them.
_FINALISTS = 2


@public("fastsmote.over_sampling")
class CVSMOTE(Sampler, BaseOverSampler):
    """SMOTE with the number of neighbours K that gives a classifier its best cross-validated score.

    Only the training folds are resampled, to the class ratios that `sampling_strategy` gives the whole
    table. The result is that of `SMOTE(k_neighbors=best_k_)` with the same `random_state`. Nearly all the
    time goes to the classifier: the defaults fit up to 100 forests, or 38 with `search="halving"`.

    Parameters
    ----------
    estimator : classifier, default=None
        None is a random forest of 100 trees. scikit-learn's forest is grown by ours, with the same trees.
        If the estimator has no `random_state`, it gets this sampler's.
    k_grid : array-like of int, default=None
        None is 1 to 15 and the floors of 0.01 n, 0.1 n, 0.5 n, 0.7 n and sqrt(n), where n counts the
        smallest class that grows. Values that a training fold has too few rows for are left out.
    cv : int, splitter or iterable of (train, test), default=5
        An int is that many shuffled, stratified folds.
    scoring : str or callable, default="roc_auc"
        As in scikit-learn. A named score is about the smaller of two classes, or averaged over more.
    search : {"grid", "halving"}, default="grid"
        "halving" drops the worse half of the values after each fold, down to two, and more than half if
        the folds are too few for that. It can miss the best value.
    $over_strategy
    $random_state
    $categorical_features
    $metric
    n_jobs : int, default=None
        Threads for a random forest and the neighbour search, and processes for any other estimator. None
        means all that are available. The result never depends on it.

    Attributes
    ----------
    best_k_ : int
        The K with the highest mean score; the smallest on a tie.
    cv_results_ : dict of ndarray
        `k`, `mean_score`, `std_score`, and `split0_score` and so on. A score is NaN if a fit that it needs
        was not made: halving had dropped the value, or no class grows.
    $fitted

    Examples
    --------
    >>> from numpy import bincount
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from fastsmote import CVSMOTE
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> sampler = CVSMOTE(GaussianNB(), k_grid=[1, 5, 100], random_state=0, n_jobs=1)
    >>> X_res, y_res = sampler.fit_resample(X, y)
    >>> sampler.best_k_, bincount(y_res)
    (1, array([357, 357]))
    """

    _parameter_constraints = constraints(
        BaseOverSampler,
        estimator=[having("fit"), None],
        k_grid=["array-like", None],
        cv=[integers_from(2), having("split", "get_n_splits"), "array-like", Iterator],
        scoring=[str, callable, None],
        search=[one_of("grid", "halving")],
        **DISTANCE,
    )

    def __init__(
        self,
        estimator: Any = None,
        *,
        k_grid: Any = None,
        cv: Any = 5,
        scoring: Any = "roc_auc",
        search: str = "grid",
        sampling_strategy: Any = "auto",
        random_state: Any = None,
        categorical_features: Any = "from_dtype",
        metric: str | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.k_grid = k_grid
        self.cv = cv
        self.scoring = scoring
        self.search = search
        self.sampling_strategy = sampling_strategy
        self.random_state = random_state
        self.categorical_features = categorical_features
        self.metric = metric
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, **params: Any) -> Self:
        """Choose K without resampling. To resample, use `fit_resample`."""
        with self.call() as own:
            own._choose_k(own._read(X, y))
        return self

    def plan_rows(self, job: Job) -> None:
        self._choose_k(job)
        SMOTE(k_neighbors=self.best_k_).plan_rows(job)

    def _choose_k(self, job: Job) -> None:
        table, _, target = job.data()
        require_result_memory(table, table.n_rows + sum(job.wanted.values()))
        # A stream is copied, so that the final draw finds it where SMOTE would.
        is_seed = isinstance(self.random_state, Integral)
        seed = self.random_state if is_seed else draw_seed(copy.deepcopy(stream(self.random_state)))
        folds = self._folds(job, seed)
        grid = self._grid(job, folds)
        estimator = RandomForestClassifier() if self.estimator is None else self.estimator
        pool = FitPool.of(
            estimator, table.workers.threads, len(grid) * len(folds), table.n_rows * table.n_columns
        )
        judge = _Judge(
            X=table.deliver(),
            features=job.request.features,
            labels=target.labels(),
            estimator=pool.ready(estimator, seed),
            scorer=scorer_for(self.scoring, estimator, target),
            takes_container=self.estimator is not None,
            has_named_score=isinstance(self.scoring, str),
        )

        scores = np.full((len(grid), len(folds)), np.nan)
        alive = np.arange(len(grid))
        stages = np.array_split(np.arange(len(folds)), len(folds) if self.search == "halving" else 1)
        divisor = max(2, (len(grid) / _FINALISTS) ** (1 / max(1, len(stages) - 1)))
        for stage in stages if job.to_grow() else ():
            trials = list(product([folds[i] for i in stage], grid[alive].tolist()))
            found = _run(pool, judge, job, trials, seed)
            scores[np.ix_(alive, stage)] = found.reshape(len(stage), -1).T
            ranking = np.lexsort((alive, -scores[alive, : stage[-1] + 1].mean(axis=1)))
            alive = alive[ranking[: max(_FINALISTS, int(len(alive) / divisor))]]

        self.best_k_ = int(grid[alive[0]])
        self.cv_results_ = {
            "k": grid,
            "mean_score": scores.mean(axis=1),
            "std_score": scores.std(axis=1),
            **{f"split{i}_score": column for i, column in enumerate(scores.T)},
        }

    def _folds(self, job: Job, seed: int) -> list["_Fold"]:
        target, splitter = job.target, self.cv
        if isinstance(splitter, Integral):
            if (n_rows := target.counts.min()) < splitter:
                advice = f"Set cv to {n_rows} or less" if n_rows > 2 else "Use RandomOverSampler"
                raise ValueError(
                    f"cv={splitter} needs a row of each class in each fold, but "
                    f"{target.name(target.minority())} has {n_rows}. {advice}."
                )
            splitter = StratifiedKFold(splitter, shuffle=True, random_state=seed)
        rows = np.arange(len(target))
        splits = check_cv(splitter).split(rows[:, None], job.codes_of())
        if not (folds := [_Fold(job, rows[train], rows[test]) for train, test in splits]):
            raise ValueError("cv gave no folds. If it is a generator that was used before, pass a list.")
        return folds

    def _grid(self, job: Job, folds: list["_Fold"]) -> Positions:
        if self.k_grid is None:
            n = min((len(job.rows_of(code)) for code, _ in job.to_grow()), default=0)
            grid = default_k_grid(n)
        else:
            values = list(self.k_grid)
            if not values or not all(isinstance(k, Integral) and int(k) > 0 for k in values):
                raise ValueError(f"k_grid must list positive integers, but is {self.k_grid!r}.")
            grid = np.unique(values).astype(np.int64)

        sizes = [(len(rows), code) for fold in folds for code, rows in fold.rows.items()]
        if not sizes:
            return grid
        n_rows, code = min(sizes)
        limit = f"{job.target.name(code)} has {n_rows} rows in a training fold, and K must be below that"
        if grid[0] >= n_rows:
            raise ValueError(f"No K can be tried: {limit}. Lower k_grid, or use RandomOverSampler.")
        if self.k_grid is not None and grid[-1] >= n_rows:
            warn(f"Left {grid[grid >= n_rows].tolist()} out of k_grid: {limit}.")
        return grid[grid < n_rows]


def default_k_grid(n: int) -> Positions:
    """The paper's values of K for a class of `n` rows."""
    grid = np.unique([*range(1, 16), n // 100, n // 10, n // 2, 7 * n // 10, math.isqrt(n)])
    return grid[grid > 0]


class _Fold:
    """One split, in input positions."""

    def __init__(self, job: Job, train: Positions, test: Positions) -> None:
        self.train, self.test = train, test
        codes, counts = job.codes_of(train), job.target.counts.tolist()
        largest = int(np.bincount(codes, minlength=1).max())
        #: For each class that grows: its training rows, and how many it gains.
        self.rows = {code: train[codes == code] for code, _ in job.to_grow()}
        self.n_new = {
            code: (counts[code] + n_new) * largest // max(counts) - len(self.rows[code])
            for code, n_new in job.to_grow()
        }

    def grown(self, job: Job, ks: list[int], seed: int) -> list[list[Part]]:
        """For each K, the parts of SMOTE's plan. One search a class, for the largest K, serves them all."""
        search = job.search(max(ks), "k_grid")
        plans: list[list[Part]] = [[Copies(self.train)] for _ in ks]
        for code, rows in self.rows.items():
            if self.n_new[code] <= 0:
                continue
            picks, steps = np.empty((len(ks), self.n_new[code]), np.int64), []
            for i, k in enumerate(ks):
                with Stream(seed) as random:
                    drawn, step = (
                        random.integers(len(rows) * k, self.n_new[code]),
                        random.uniform(self.n_new[code]),
                    )
                picks[i] = drawn // k * search.k + drawn % k
                steps.append(step)
            pairs = search.within(job.points(rows)).pairs(picks.ravel())
            sources, neighbors = (found.reshape(picks.shape) for found in pairs[1:])
            for i, plan in enumerate(plans):
                plan.append(job.interpolations(Pairs(rows, sources[i], neighbors[i]), steps[i]))
        return plans


@dataclass
class _Judge:
    """Scores a plan in a worker. The rows are written there, so only one shared X travels."""

    X: Any
    features: Features
    labels: Array
    estimator: Any
    scorer: Any
    #: A user's estimator may pick columns by name. The default forest would refuse some names and types.
    takes_container: bool
    has_named_score: bool

    def score(self, parts: list[Part], test: Positions) -> float:
        table, labels = read_table(self.X, ONE_THREAD), [self.labels[part.source()] for part in parts]
        if self.takes_container:
            X_train, X_test = table.write(parts).deliver(), table.write([Copies(test)]).deliver()
        else:
            # In one matrix, so that large integers are measured from one origin.
            both = numbers_and_codes(
                table.write([*parts, Copies(test)]), self.features.numeric, self.features.categorical
            )
            n_train = sum(map(len, parts))
            X_train, X_test = both[:n_train], both[n_train:]
        model = Training(
            self.estimator, X_train, np.concatenate(labels), only_predicts=self.has_named_score
        ).fit()
        return float(self.scorer(model, X_test, self.labels[test]))


def _run(pool: FitPool, judge: _Judge, job: Job, trials: list[tuple[_Fold, int]], seed: int) -> Floats:
    """The score of each (fold, K)."""

    def fits(batch: Iterable[tuple[_Fold, int]]) -> Iterator[Any]:
        for fold, group in groupby(batch, lambda trial: trial[0]):
            for parts in fold.grown(job, [k for _, k in group], seed):
                yield partial(judge.score, parts, fold.test)

    size = max(_ROWS_PER_BATCH // sum(job.wanted.values()), _FITS_PER_WORKER * pool.n_workers)
    scores: list[float] = []
    for start in range(0, len(trials), size):
        # The searches run here, where Ctrl-C can stop them.
        scores += pool.run(list(fits(trials[start : start + size])))
    if np.isnan(scores).any():
        raise ValueError(
            "scoring gave NaN on a fold, so the values of K cannot be compared. Check that cv puts every "
            "class in every test fold."
        )
    return np.array(scores)
