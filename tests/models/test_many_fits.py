"""The study, CVSMOTE and InstanceHardnessThreshold, under each forest, setting and backend."""

import os
import threading
import time

import imblearn.under_sampling
import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from fastsmote import CVSMOTE, SMOTE, InstanceHardnessThreshold, ensemble
from fastsmote._models.pool import FitPool, stop_if_abandoned
from fastsmote.study import audit, compare_strategies, plot_resampling
from support import needs_the_same_trees

X, y = make_classification(240, 5, weights=[0.8], class_sep=0.5, random_state=0)
MIXED = (
    pd.DataFrame(X)
    .add_prefix("x")
    .assign(kind=pd.Categorical(np.where(y, "a", "b")).take(np.arange(240) // 2))
)
MIXED.iloc[::9, 0] = np.nan


class OwnForest(RandomForestClassifier):
    pass


def study(estimator, X=X, n_jobs=1, **options):
    options = {"strategies": ["class_weight", "smote", "focal"], "cv": 2, "n_repeats": 1} | options
    result = compare_strategies(X, y, estimator, random_state=0, n_jobs=n_jobs, progress=False, **options)
    assert not result.failures
    return result.scores.drop(columns=["strategy", "time"]).to_numpy()


def cv_smote(estimator, X=X, n_jobs=1, **options):
    sampler = CVSMOTE(estimator, k_grid=[1, 4], cv=2, random_state=0, n_jobs=n_jobs, **options)
    return sampler.fit(X, y).cv_results_["mean_score"]


def hardness(estimator, X=X, n_jobs=1):
    return (
        InstanceHardnessThreshold(estimator=estimator, cv=2, random_state=0, n_jobs=n_jobs).plan(X, y).source
    )


JOBS = [study, cv_smote, hardness]


@needs_the_same_trees
@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize(
    "make",
    [
        lambda kind: kind(4, max_depth=4, class_weight={0: 1, 1: 3}),
        lambda kind: kind(4, random_state=np.random.RandomState(1)),
        lambda kind: kind(4, max_leaf_nodes=5),
        lambda kind: make_pipeline(StandardScaler(), kind(4)),
    ],
)
def test_our_forest_changes_no_score(job, make):
    assert_array_equal(job(make(RandomForestClassifier), n_jobs=2), job(make(OwnForest)))


@needs_the_same_trees
def test_our_forest_changes_no_tuned_or_weighted_score():
    options = {
        "tune_depth": True,
        "strategies": [],
        "scoring": ["roc_auc", "f1"],
        "sample_weight": 1 + X[:, 0] ** 2,
    }
    assert_array_equal(*(study(kind(2), **options) for kind in (RandomForestClassifier, OwnForest)))


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("is_in_pipeline", [False, True])
@needs_the_same_trees
def test_a_plain_forest_is_grown_natively_in_this_process(job, is_in_pipeline, monkeypatch):
    processes = []
    note = FunctionTransformer(lambda X: processes.append(os.getpid()) or X)
    monkeypatch.setattr(DecisionTreeClassifier, "_fit", lambda *_, **__: pytest.fail("scikit-learn's tree"))
    monkeypatch.setattr(
        joblib.parallel.LokyBackend, "submit", lambda *_, **__: pytest.fail("a process"), False
    )
    forest = RandomForestClassifier(3)
    job(make_pipeline(note, forest) if is_in_pipeline else forest, n_jobs=2)
    assert set(processes) == ({os.getpid()} if is_in_pipeline else set())
    assert not hasattr(forest, "estimators_")


@pytest.mark.parametrize("job", [study, cv_smote])
@pytest.mark.parametrize(
    "kind", [pytest.param(RandomForestClassifier, marks=needs_the_same_trees), OwnForest]
)
def test_a_users_scorer_gets_a_whole_forest_and_a_subclass_stays(job, kind):
    seen = []
    job(kind(2), scoring=lambda model, *_: seen.append(model) or 0.0)
    forests = [model for model in seen if isinstance(model, RandomForestClassifier)]
    assert {type(forest) for forest in forests} == {
        kind if kind is OwnForest else ensemble.RandomForestClassifier
    }
    assert len(forests[0].feature_importances_) == 5


def everything():
    weights, bagging = 1 + X[:, 0] ** 2, BaggingClassifier(LogisticRegression(), 2)
    drawn = plot_resampling(SMOTE(random_state=0), X, y).axes[1].collections[-1].get_offsets()
    return [
        study(LogisticRegression(), MIXED),
        study(LogisticRegression(), sparse.csr_array(X)),
        study(make_pipeline(StandardScaler(), bagging), sample_weight=weights, scoring="neg_log_loss"),
        study(RandomForestClassifier(2), MIXED, n_jobs=2, scoring="f1", groups=np.arange(len(y)) % 9),
        *(job(RandomForestClassifier(2), n_jobs=2) for job in (cv_smote, hardness)),
        *(job(make_pipeline(StandardScaler(), LogisticRegression())) for job in (cv_smote, hardness)),
        audit(SMOTE(random_state=0), sparse.csr_array(X), y).classes,
        drawn,
    ]


@pytest.fixture(scope="module")
def usual():
    return everything()


@pytest.mark.parametrize(
    "settings",
    [
        {"transform_output": "pandas", "enable_metadata_routing": True, "working_memory": 1},
        {
            "transform_output": "polars",
            "assume_finite": True,
            "skip_parameter_validation": True,
            "sparse_interface": "sparray",
        },
    ],
)
def test_no_setting_changes_a_result(settings, usual):
    with sklearn.config_context(**{name: settings[name] for name in settings.keys() & sklearn.get_config()}):
        for found, wanted in zip(everything(), usual, strict=True):
            np.testing.assert_allclose(found, wanted, rtol=1e-9)


@pytest.mark.parametrize("backend", ["multiprocessing", "threading", "sequential"])
@pytest.mark.parametrize("job", JOBS)
def test_no_backend_changes_a_result(job, backend):
    estimator = make_pipeline(FunctionTransformer(lambda X: X**2), DecisionTreeClassifier(max_features=2))
    with joblib.parallel_config(backend, n_jobs=2):
        found = job(estimator, n_jobs=2)
    assert_array_equal(found, job(estimator))


@pytest.mark.parametrize("estimator", [RandomForestClassifier(2), LogisticRegression()], ids=type)
def test_on_threads_each_strategy_keeps_its_own_warnings(estimator):
    with joblib.parallel_config("threading"):
        result = compare_strategies(
            X + 100 * y[:, None], y, estimator, ["borderline1", "rus"], n_repeats=1, n_jobs=2, progress=False
        )
    assert list(result.warnings) == ["borderline1"]


@needs_the_same_trees
def test_hardness_follows_the_global_seed_as_imbalanced_learn_does():
    X, y = make_classification(820, 4, weights=[0.8], random_state=0)
    kept = []
    for kind in (InstanceHardnessThreshold, imblearn.under_sampling.InstanceHardnessThreshold):
        np.random.seed(0)
        sampler = kind(cv=2)
        sampler.fit_resample(X, y)
        kept.append([*sampler.sample_indices_, np.random.randint(10**9)])
    assert kept[0] == kept[1]


def test_an_error_stops_the_fits_on_other_threads():
    has_started, ends = threading.Event(), []

    def fail():
        has_started.wait()
        raise KeyError

    def many_fits():
        has_started.set()
        for _ in range(3000):
            stop_if_abandoned()
            time.sleep(0.01)
        ends.append(True)

    with pytest.raises(KeyError):
        list(FitPool(2, 1, uses_threads=True).run([fail, many_fits]))
    assert not ends
