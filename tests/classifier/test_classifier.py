import pickle

import imblearn
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastsmote
from fastsmote import (
    SMOTE,
    SMOTENC,
    ClusterCentroids,
    FunctionSampler,
    RandomOverSampler,
    RandomUnderSampler,
    ResampledClassifier,
    TomekLinks,
)
from recorders import Recorder
from support import sklearn_reads_names


def population(n_rows, seed=0):
    """Rows, their labels, of which 3% are 1, and the true probabilities."""
    rng = np.random.RandomState(seed)
    X = rng.randn(n_rows, 3)
    truth = expit(X[:, 0] - 3.9)
    return X, (rng.rand(n_rows) < truth).astype(int), truth


X, y, _ = population(1500)
weights = np.random.RandomState(1).uniform(0.5, 2, len(y))


def weights_are_not_repeats(model):
    if model.sampler.sampling_strategy == {}:
        return {}
    reason = "A sampler counts rows, so it draws differently from repeated rows than from weighted ones."
    return {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")}


@parametrize_with_checks(
    [
        ResampledClassifier(RandomOverSampler(random_state=0), LogisticRegression()),
        ResampledClassifier(RandomUnderSampler(random_state=0), LogisticRegression(), correct_prior=False),
        ResampledClassifier(RandomOverSampler(sampling_strategy={}), LogisticRegression(tol=1e-12)),
    ],
    expected_failed_checks=weights_are_not_repeats,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("sampler", [SMOTE, RandomOverSampler, RandomUnderSampler])
def test_the_correction_recovers_the_true_probabilities(sampler):
    X, y, truth = population(30_000)
    raw, corrected = (
        ResampledClassifier(sampler(random_state=0), LogisticRegression(), correct).fit(X, y).predict_proba(X)
        for correct in (False, True)
    )
    assert raw[:, 1].mean() > 0.3
    assert abs(corrected[:, 1] - truth).mean() < 0.004
    assert_array_equal(raw[:, 1].argsort(), corrected[:, 1].argsort())


def test_the_correction_restores_weighted_priors_of_many_classes():
    labels = np.array(["c", "a", "b"])[y + (X[:, 1] > 1) * (2 - y)]
    model = ResampledClassifier(SMOTE(random_state=0), DummyClassifier(), cv=None).fit(X, labels, weights)
    expected = [weights[labels == label].sum() / weights.sum() for label in "abc"]
    assert_allclose(model.predict_proba(X[:1])[0], expected)
    assert_allclose(model.resampled_prior_, 1 / 3, atol=0.03)


def test_predictions_and_decisions_follow_the_corrected_probabilities():
    model = ResampledClassifier(SMOTE(random_state=0), LogisticRegression(), cv=None).fit(X, y)
    shift = np.log(y.mean() / (1 - y.mean()))
    assert_allclose(model.decision_function(X), model.estimator_.decision_function(X) + shift)
    assert_array_equal(model.predict(X), model.predict_proba(X)[:, 1] > 0.5)


def test_an_estimator_without_probabilities_is_left_as_it_is():
    model = ResampledClassifier(SMOTE(random_state=0), LinearSVC()).fit(X, y)
    assert not hasattr(model, "predict_proba")
    assert_array_equal(model.predict(X), model.estimator_.predict(X))


@pytest.mark.parametrize("name", ["SMOTE", "MGS", "ADASYN", "RandomUnderSampler", "SMOTEENN"])
def test_weights_and_other_row_values_follow_their_rows(name):
    sampler = getattr(fastsmote, name)(random_state=0)
    ids = pd.Series(np.arange(len(y)), index=np.arange(len(y))[::-1])
    fitted = ResampledClassifier(sampler, Recorder()).fit(X, y, weights, ids=ids, note="kept").estimator_
    plan = sampler.plan(X, y)
    assert_array_equal(fitted.X_, plan.resample()[0])
    assert_array_equal(fitted.weights_, weights[plan.source])
    assert_array_equal(fitted.ids_, plan.source)
    assert fitted.note_ == "kept"


def test_a_weight_of_zero_removes_the_row():
    kept = np.arange(len(y)) % 3 > 0
    zeroed, dropped = (
        ResampledClassifier(SMOTE(random_state=0), LogisticRegression()).fit(*data).predict_proba(X)
        for data in [(X, y, weights * kept), (X[kept], y[kept], weights[kept])]
    )
    assert_array_equal(zeroed, dropped)


def test_a_centroid_has_the_mean_weight_of_its_cluster():
    X, y = np.array([[0.0], [1], [2], [100], [101], [50], [51]]), [0, 0, 0, 0, 0, 1, 1]
    model = ResampledClassifier(ClusterCentroids(random_state=0), Recorder())
    fitted = model.fit(X, y, [1, 2, 6, 10, 20, 7, 8]).estimator_
    assert dict(zip(fitted.X_[:, 0].round(6), fitted.weights_, strict=True)) == {
        1: 3,
        100.5: 15,
        50: 7,
        51: 8,
    }
    with pytest.raises(ValueError, match=r"no value of \['ids'\]"):
        model.fit(X, y, ids=np.arange(7))


def test_clusters_of_integers_too_large_for_a_float():
    X, y = np.array([[0], [40], [50], [100], [102], [70], [71]]) + 2**60, [0, 0, 0, 0, 0, 1, 1]
    model = ResampledClassifier(ClusterCentroids(random_state=0), Recorder())
    assert sorted(model.fit(X, y, [1, 2, 6, 10, 20, 7, 8]).estimator_.weights_) == [3, 7, 8, 15]


def test_imbalanced_learn_samplers_carry_weights_too():
    theirs, ours = (
        ResampledClassifier(smote(random_state=0), Recorder()).fit(X, y, weights).estimator_.weights_
        for smote in (imblearn.over_sampling.SMOTE, SMOTE)
    )
    assert_array_equal(theirs, ours)


def test_other_samplers_carry_weights_only_if_they_tell_their_rows():
    class EveryOther(FunctionSampler):
        def fit_resample(self, X, y):
            self.sample_indices_ = np.arange(0, len(y), 2)
            return X[::2], y[::2]

    assert_array_equal(
        ResampledClassifier(EveryOther(), Recorder()).fit(X, y, weights).estimator_.weights_, weights[::2]
    )
    model = ResampledClassifier(FunctionSampler(), Recorder())
    assert_array_equal(model.fit(X, y).estimator_.X_, X)
    with pytest.raises(ValueError, match="FunctionSampler does not tell where its rows come from"):
        model.fit(X, y, weights)


def test_a_sampler_needs_only_fit_resample():
    class Half:
        def fit_resample(self, X, y):
            return X[::2], y[::2]

    model = ResampledClassifier(Half(), Recorder()).fit(X, y)
    assert_array_equal(model.estimator_.X_, X[::2])
    assert model.sampler_ is not model.sampler


@pytest.mark.parametrize("correct_prior", [False, True])
def test_a_removed_class_has_probability_zero(correct_prior):
    labels = np.where(np.arange(len(y)) < 10, -1, y)
    sampler = RandomUnderSampler(sampling_strategy={-1: 0}, random_state=0)
    model = ResampledClassifier(sampler, LogisticRegression(), correct_prior).fit(X, labels)
    probabilities = model.predict_proba(X)
    assert not probabilities[:, 0].any()
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_array_equal(model.classes_[model.decision_function(X).argmax(axis=1)], model.predict(X))


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_with_categories_reaches_a_pipeline_with_its_weights(library):
    frame = library.DataFrame({"size": X[:, 0], "colour": np.where(X[:, 1] > 0, "red", "blue")})
    if not sklearn_reads_names(frame):
        pytest.skip("scikit-learn's own transformer cannot choose this frame's columns by name.")
    encode = make_column_transformer(
        (OneHotEncoder(sparse_output=False), ["colour"]), remainder="passthrough"
    )
    model = ResampledClassifier(SMOTENC("auto", random_state=0), make_pipeline(encode, Recorder()), cv=None)
    model.fit(frame, library.Series(y), library.Series(weights))
    assert_array_equal(model.estimator_[-1].weights_, model.sampler_.plan(frame, y).take(weights))
    assert model.feature_names_in_.tolist() == ["size", "colour"]
    assert_allclose(model.predict_proba(frame)[:, 1], np.average(y, weights=weights))


def test_grid_search_reaches_both_parts():
    model = ResampledClassifier(SMOTE(random_state=0), LogisticRegression())
    grid = {"sampler__k_neighbors": [2, 5], "estimator__C": [0.1, 1], "correct_prior": [False, True]}
    search = GridSearchCV(model, grid, scoring="neg_log_loss", cv=2).fit(X, y, sample_weight=weights)
    assert search.best_params_["correct_prior"]
    assert len(set(search.cv_results_["mean_test_score"])) == 8


@pytest.mark.parametrize("in_pipeline", [False, True])
def test_metadata_routing(in_pipeline):
    with sklearn.config_context(enable_metadata_routing=True):
        estimator = Recorder().set_fit_request(sample_weight=True, ids="customer")
        if in_pipeline:
            estimator = make_pipeline(StandardScaler().set_fit_request(sample_weight=False), estimator)
        model = ResampledClassifier(SMOTE(random_state=0), estimator).set_score_request(sample_weight=False)
        params = {"sample_weight": weights, "customer": np.arange(len(y))}
        found = cross_validate(model, X, y, cv=StratifiedKFold(2), params=params, return_estimator=True)
    for fitted in (model.estimator_[-1] if in_pipeline else model.estimator_ for model in found["estimator"]):
        assert len(fitted.ids_) > len(y) * 0.9
        assert_array_equal(fitted.y_, y[fitted.ids_])
        assert_array_equal(fitted.weights_, weights[fitted.ids_])


def test_routed_weights_may_have_an_alias_or_be_declined():
    with sklearn.config_context(enable_metadata_routing=True):
        aliased = ResampledClassifier(SMOTE(random_state=0), Recorder().set_fit_request(sample_weight="cost"))
        assert aliased.fit(X, y, cost=weights).class_prior_[1] == pytest.approx(
            np.average(y, weights=weights)
        )
        declined = ResampledClassifier(SMOTE(random_state=0), Recorder().set_fit_request(sample_weight=False))
        assert declined.fit(X, y, weights).estimator_.weights_ is None


def test_routing_hands_over_weights_unless_the_wrapper_declines():
    with sklearn.config_context(enable_metadata_routing=True):
        model = ResampledClassifier(SMOTE(random_state=0), Recorder())
        scale = StandardScaler().set_fit_request(sample_weight=True)
        assert (
            make_pipeline(scale, model).fit(X, y, sample_weight=weights)[-1].estimator_.weights_ is not None
        )
        # From scikit-learn 1.10 on, its estimators ask for weights by themselves, as this one does.
        model.estimator.set_fit_request(sample_weight=True)
        model.set_fit_request(sample_weight=False)
        assert make_pipeline(scale, model).fit(X, y, sample_weight=weights)[-1].estimator_.weights_ is None


def test_passthrough_is_the_plain_estimator():
    model = ResampledClassifier("passthrough", LogisticRegression()).fit(X, y, weights)
    plain = LogisticRegression().fit(X, y, weights)
    assert model.correction_ == "none"
    assert_array_equal(model.predict_proba(X), plain.predict_proba(X))
    assert_array_equal(model.decision_function(X), plain.decision_function(X))


@pytest.mark.parametrize("chain", [fastsmote.pipeline.make_pipeline, imblearn.pipeline.make_pipeline])
def test_weights_go_through_a_pipeline_of_samplers(chain):
    grow, shrink = SMOTE(sampling_strategy=0.5, random_state=0), RandomUnderSampler(random_state=0)
    model = ResampledClassifier(chain(grow, shrink), Recorder()).fit(X, y, weights)
    first = grow.plan(X, y)
    assert_array_equal(model.estimator_.weights_, shrink.plan(*first.resample()).take(first.take(weights)))
    assert model.correction_ == "cross-fit"


def test_transformers_among_the_samplers_also_apply_in_predicting():
    far = X * 100 + 500
    chain = fastsmote.pipeline.make_pipeline(StandardScaler(), SMOTE(random_state=0))
    model = ResampledClassifier(chain, LogisticRegression()).fit(far, y)
    assert model.predict_proba(far)[:, 1].mean() == pytest.approx(y.mean(), rel=0.1)


def test_validation_rows_stay_whole_even_if_they_are_as_many_as_the_training_rows():
    model = ResampledClassifier(RandomUnderSampler(random_state=0), Recorder())
    fitted = model.fit(X, y, X_val=X[::-1], y_val=y[::-1]).estimator_
    assert_array_equal(fitted.others_["X_val"], X[::-1])
    assert_array_equal(fitted.others_["y_val"], y[::-1])


def test_it_shows_what_the_estimator_has_learnt():
    linear, tree = (
        ResampledClassifier(SMOTE(random_state=0), estimator)
        for estimator in (LogisticRegression(), DecisionTreeClassifier(max_depth=2))
    )
    assert not hasattr(linear, "coef_")
    assert linear.fit(X, y).coef_ is linear.estimator_.coef_
    assert not hasattr(linear, "feature_importances_")
    assert SelectFromModel(tree, max_features=1).fit(X, y).get_support().tolist() == [True, False, False]


def test_it_pickles_under_the_package():
    model = ResampledClassifier(TomekLinks(), LogisticRegression()).fit(X, y)
    stored = pickle.dumps(model)
    assert b"_classifier" not in stored
    assert_array_equal(pickle.loads(stored).predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize(
    ("params", "data", "message"),
    [
        ({"sampler": LogisticRegression()}, (X, y), "'sampler' parameter"),
        ({"estimator": SMOTE()}, (X, y), "'estimator' parameter"),
        (
            {"estimator": KNeighborsClassifier()},
            (X, y, weights),
            "KNeighborsClassifier.fit takes no sample_w",
        ),
        ({}, (X, y, weights[1:]), r"shape \(1499,\), but X has 1500"),
        ({}, (X, y, -weights), "must not be negative"),
        ({}, (X, y, weights * np.nan), "sample_weight contains NaN"),
        ({"cv": "five"}, (X, y), "'cv' parameter"),
        ({"sampler": "smote"}, (X, y), "'sampler' parameter"),
        ({}, (X, y[1:]), "y has 1499 labels"),
        ({}, (X, np.eye(2)[y]), "Multilabel"),
    ],
)
def test_bad_input_is_named(params, data, message):
    with pytest.raises(ValueError, match=message):
        ResampledClassifier(**{"sampler": SMOTE(), "estimator": LogisticRegression()} | params).fit(*data)


def test_a_stream_that_can_be_read_only_once():
    table = pa.table({f"x{place}": column for place, column in enumerate(X.T)})
    found, expected = (
        ResampledClassifier(SMOTE(random_state=0), LogisticRegression()).fit(data, y)
        for data in (table.to_reader(), table)
    )
    np.testing.assert_array_equal(found.predict_proba(table), expected.predict_proba(table))
