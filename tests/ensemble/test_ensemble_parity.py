"""The same seed gives imbalanced-learn's members."""

import os
import subprocess
import sys
from pathlib import Path

import imblearn.ensemble
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.tree import DecisionTreeClassifier

import fastsmote
from fastsmote import ensemble
from support import blobs, needs_the_same_trees

pytestmark = needs_the_same_trees

TWO = blobs((260, 40))
THREE = blobs((200, 30, 60), seed=1)
TIED = np.column_stack([TWO[0].round(), 1 - TWO[0][:, 0].round()]), TWO[1]
BLANKS = np.where(np.random.default_rng(0).random(TWO[0].shape) < 0.1, np.nan, TWO[0]), TWO[1]
NAMED = THREE[0], np.array(["c", "a", "b"])[THREE[1]]
SPARSE = sparse.csr_matrix(TIED[0]), TIED[1]
RARE = blobs((60_000, 30))


def fit_both(name, data, *weights, **params):
    params = {"n_estimators": 3, "random_state": 0} | params
    return [getattr(home, name)(**params).fit(*data, *weights) for home in (ensemble, imblearn.ensemble)]


def assert_same_member(ours, theirs):
    assert type(ours) is type(theirs)
    assert vars(ours).keys() >= {name for name in vars(theirs) if not name.startswith("_")}
    assert repr(ours) == repr(theirs)
    assert_array_equal(ours.classes_, theirs.classes_, strict=True)
    if hasattr(theirs, "tree_"):
        for field in ("feature", "threshold", "children_right", "n_node_samples", "missing_go_to_left"):
            assert_array_equal(getattr(ours.tree_, field), getattr(theirs.tree_, field), field)
        for field in ("value", "impurity", "weighted_n_node_samples"):
            assert_allclose(getattr(ours.tree_, field), getattr(theirs.tree_, field), atol=1e-12)
    elif hasattr(theirs, "estimators_"):
        assert_array_equal(ours.estimator_weights_, theirs.estimator_weights_)
        assert_array_equal(ours.estimator_errors_, theirs.estimator_errors_)
        for pair in zip(ours.estimators_, theirs.estimators_, strict=True):
            assert_same_member(*pair)
    else:
        assert_allclose(ours.coef_, theirs.coef_)


def assert_same_sampler(ours, theirs):
    assert type(ours).__module__.startswith("fastsmote.")
    assert getattr(ours, "random_state", None) == getattr(theirs, "random_state", None)
    assert ours.sampling_strategy_ == theirs.sampling_strategy_
    assert_array_equal(getattr(ours, "sample_indices_", 0), getattr(theirs, "sample_indices_", 0))


def assert_same_predictions(ours, theirs, X):
    assert_array_equal(ours.classes_, theirs.classes_, strict=True)
    assert hasattr(ours, "decision_function") == hasattr(theirs, "decision_function")
    with np.errstate(divide="ignore"):
        for method in ("predict_proba", "predict_log_proba", "decision_function"):
            if hasattr(theirs, method):
                assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-12)
    assert_array_equal(ours.predict(X), theirs.predict(X), strict=True)


FORESTS = {
    "default": (TWO, {}),
    "rare": (RARE, {"replacement": False}),
    "tied": (TIED, {"criterion": "entropy", "min_samples_leaf": 0.03}),
    "blanks": (BLANKS, {"bootstrap": True, "max_samples": 50}),
    "named": (NAMED, {"sampling_strategy": {"c": 50, "b": 35}, "class_weight": {"a": 2, "b": 1, "c": 3}}),
    "ratio": (TWO, {"sampling_strategy": 0.5, "bootstrap": True, "class_weight": {0: 1, 1: 1.7}}),
    "subsample": (TWO, {"bootstrap": True, "class_weight": "balanced_subsample", "max_depth": 1}),
    "pruned": (THREE, {"ccp_alpha": 0.02, "bootstrap": True}),
    "sparse": (SPARSE, {}),
}


@pytest.mark.parametrize("case", FORESTS)
def test_the_forest_has_the_same_trees(case):
    data, params = FORESTS[case]
    ours, theirs = fit_both("BalancedRandomForestClassifier", data, **params)
    for pair in zip(ours.estimators_, theirs.estimators_, strict=True):
        assert_same_member(*pair)
    for pair in zip(ours.samplers_, theirs.samplers_, strict=True):
        assert_same_sampler(*pair)
    X = data[0][:300]
    assert_same_predictions(ours, theirs, X)
    assert_array_equal(ours.apply(X), theirs.apply(X))
    assert_allclose(ours.feature_importances_, theirs.feature_importances_)
    assert list(ours.pipelines_[0].named_steps) == list(theirs.pipelines_[0].named_steps)


@pytest.mark.parametrize("bootstrap", [False, True])
def test_the_forest_has_the_same_trees_with_weights(bootstrap):
    weights = np.random.default_rng(0).integers(4, size=len(TWO[1]))
    ours, theirs = fit_both("BalancedRandomForestClassifier", TWO, weights, bootstrap=bootstrap)
    assert_same_predictions(ours, theirs, TWO[0])


BAGGING = "BalancedBaggingClassifier"
EASY = "EasyEnsembleClassifier"
BAGS = {
    "default": (BAGGING, TWO, {"oob_score": True, "n_estimators": 25}),
    "rare": (BAGGING, RARE, {}),
    "blanks": (BAGGING, BLANKS, {"replacement": True, "max_features": 0.5, "max_samples": 200}),
    "named": (
        BAGGING,
        NAMED,
        {"bootstrap": False, "bootstrap_features": True, "sampling_strategy": {"c": 70}},
    ),
    "linear": (BAGGING, THREE, {"estimator": LogisticRegression(), "bootstrap": False, "max_samples": 0.8}),
    "no probabilities": (BAGGING, TWO, {"estimator": RidgeClassifier(), "max_features": 3}),
    "smote": (BAGGING, THREE, {"sampler": fastsmote.SMOTE(), "max_features": 3}),
    "their sampler": (BAGGING, TWO, {"sampler": imblearn.under_sampling.NearMiss(), "bootstrap": False}),
    "sparse": (BAGGING, SPARSE, {}),
    "boosted": (BAGGING, TWO, {"estimator": AdaBoostClassifier(n_estimators=5), "max_features": 2}),
    "easy": (EASY, TWO, {}),
    "easy rare": (EASY, RARE, {"n_estimators": 2}),
    "easy tied": (EASY, TIED, {"replacement": True}),
    "easy named": (EASY, NAMED, {"estimator": AdaBoostClassifier(n_estimators=20, learning_rate=0.5)}),
    "easy separable": (EASY, (TWO[0] + 20 * TWO[1][:, None], TWO[1]), {}),
    "easy deep": (
        EASY,
        blobs((2000, 400)),
        {
            "estimator": AdaBoostClassifier(
                DecisionTreeClassifier(max_depth=2, min_samples_leaf=30), n_estimators=5
            )
        },
    ),
}


@pytest.mark.parametrize("case", BAGS)
def test_bagging_has_the_same_members(case):
    name, data, params = BAGS[case]
    ours, theirs = fit_both(name, data, **params)
    for our_member, their_member in zip(ours, theirs, strict=True):
        assert_same_sampler(our_member["sampler"], their_member["sampler"])
        assert_same_member(our_member["classifier"], their_member["classifier"])
    assert_array_equal(ours.estimators_samples_, theirs.estimators_samples_)
    assert_array_equal(ours.estimators_features_, theirs.estimators_features_)
    assert_same_predictions(ours, theirs, data[0][:300])
    if ours.oob_score:
        assert_allclose(ours.oob_decision_function_, theirs.oob_decision_function_)
        assert ours.oob_score_ == theirs.oob_score_


def test_rusboost_draws_the_same_samples_and_starts_with_the_same_stump():
    ours, theirs = fit_both("RUSBoostClassifier", TWO, n_estimators=2)
    for pair in zip(ours.samplers_, theirs.samplers_, strict=False):
        assert_same_sampler(*pair)
    assert_array_equal(ours[0].tree_.threshold, theirs[0].tree_.threshold)
    assert ours[0].random_state == theirs[0].random_state


def test_imbalanced_learns_own_ensemble_tests_pass_under_the_patch(tmp_path):
    path = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "imblearn_patch_plugin",
        "--pyargs",
        "imblearn.ensemble",
    ]
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
    assert "196 passed" in done.stdout
