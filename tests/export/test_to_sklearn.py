import copy
import pickle

import imblearn
import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from onnxruntime import InferenceSession
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import VotingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import fastsmote
from fastsmote import SMOTE, RandomUnderSampler, ResampledClassifier, to_sklearn
from fastsmote._export import recast
from fastsmote.ensemble import RandomForestClassifier
from fastsmote.metrics import geometric_mean_score
from fastsmote.pipeline import Pipeline, make_pipeline
from fastsmote.svm import RadialSVC
from support import blobs, run_python, skl2onnx

X, y = blobs()
smote = SMOTE(random_state=0)
linear = LogisticRegression()
forest = RandomForestClassifier(5, random_state=0)
chain = make_pipeline(StandardScaler(), smote, linear)
gmean = make_scorer(geometric_mean_score, pos_label=1)

MODELS = {
    "pipeline": chain,
    "imblearn-pipeline": imblearn.pipeline.make_pipeline(imblearn.over_sampling.SMOTE(), None, linear),
    "nested": make_pipeline(make_pipeline(smote), make_pipeline(StandardScaler(), smote), chain),
    "forest": forest,
    "balanced-forest": fastsmote.ensemble.BalancedRandomForestClassifier(5, random_state=0),
    "forest-pipeline": make_pipeline(smote, forest),
    "imblearn-forest": imblearn.ensemble.BalancedRandomForestClassifier(5, random_state=0),
    "search": GridSearchCV(chain, {"smote": [smote, RandomUnderSampler()]}, scoring=gmean, cv=2),
    "inner-search": make_pipeline(smote, GridSearchCV(forest, {"max_depth": [1, 3]}, cv=2)),
    "calibrated": CalibratedClassifierCV(make_pipeline(smote, forest), cv=2),
    "voting": VotingClassifier([("a", chain), ("b", ResampledClassifier(smote, forest))], voting="soft"),
    "threshold": TunedThresholdClassifierCV(chain, scoring=gmean, cv=2, thresholds=10),
    "resampled-linear": ResampledClassifier(smote, linear),
    "resampled-forest": ResampledClassifier(smote, make_pipeline(StandardScaler(), forest)),
    "resampled-formula": ResampledClassifier(smote, forest, cv=None),
    "resampled-uncorrected": ResampledClassifier(smote, linear, correct_prior=False),
    "resampled-scaled": ResampledClassifier(make_pipeline(StandardScaler(), smote), linear),
}


@pytest.fixture(scope="module")
def fitted():
    return {name: sklearn.clone(model).fit(X, y) for name, model in MODELS.items()}


def assert_same_predictions(plain, model, X):
    assert_allclose(plain.predict_proba(X), model.predict_proba(X), atol=1e-9)
    assert_array_equal(plain.predict(X), model.predict(X))
    assert_array_equal(plain.classes_, model.classes_)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", MODELS)
def test_the_copy_predicts_the_same_and_the_model_is_untouched(fitted, name):
    model = copy.deepcopy(fitted[name])
    before = pickle.dumps(model)
    plain = to_sklearn(model)
    assert pickle.dumps(model) == before
    assert type(plain).__module__.startswith("sklearn.")
    assert_same_predictions(plain, model, X)
    with sklearn.config_context(enable_metadata_routing=True):
        assert_same_predictions(plain, model, X)
    expected = model.predict_proba(X)
    plain.fit(X[::-1], y)
    assert_array_equal(model.predict_proba(X), expected)


def test_the_copies_open_without_either_package(fitted, tmp_path):
    entries = [(to_sklearn(model), model.predict_proba(X)) for model in fitted.values()]
    (tmp_path / "models").write_bytes(pickle.dumps((X, entries)))
    code = """
        import pickle, sys
        sys.modules["fastsmote"] = sys.modules["imblearn"] = None
        X, entries = pickle.load(open("models", "rb"))
        print(sum(abs(model.predict_proba(X) - expected).max() < 1e-9 for model, expected in entries))
    """
    assert run_python(code, cwd=tmp_path) == str(len(MODELS))


def run_onnx(model, example, inputs):
    graph = skl2onnx().to_onnx(to_sklearn(model), example, options={"zipmap": False})
    return InferenceSession(graph.SerializeToString(), providers=["CPUExecutionProvider"]).run(None, inputs)


@pytest.mark.parametrize("name", sorted(MODELS.keys() - {"threshold", "voting"}))
def test_onnx_gives_the_same_predictions(fitted, name):
    rows = blobs(seed=1)[0].astype(np.float32)
    labels, probabilities = run_onnx(fitted[name], rows[:1], {"X": rows})
    assert_allclose(probabilities, fitted[name].predict_proba(rows), atol=1e-5)
    assert_array_equal(labels, fitted[name].predict(rows))


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("cv", [3, None])
@pytest.mark.parametrize("counts", [(150, 40), (150, 40, 25)])
def test_a_calibrated_model_of_a_mixed_frame_and_named_classes(cv, counts):
    X, y = blobs(counts)
    frame = pd.DataFrame({"size": X[:, 0].astype(np.float32), "colour": np.where(X[:, 1] > 0, "red", "blue")})
    encode = make_column_transformer((OneHotEncoder(), ["colour"]), (StandardScaler(), ["size"]))
    model = ResampledClassifier(
        fastsmote.SMOTENC("auto", random_state=0), make_pipeline(encode, forest), cv=cv
    )
    model.fit(frame, np.array(["stay", "leave", "pause"])[y])
    assert_same_predictions(to_sklearn(model), model, frame)
    inputs = {name: np.asarray(column)[:, None] for name, column in frame.items()}
    labels, probabilities = run_onnx(model, frame.astype({"colour": object})[:1], inputs)
    assert_allclose(probabilities, model.predict_proba(frame), atol=1e-4)
    assert_array_equal(labels, model.predict(frame))


@pytest.mark.filterwarnings("error::UserWarning")
def test_pandas_output_does_not_reach_the_calibration(fitted):
    with sklearn.config_context(transform_output="pandas"):
        assert_same_predictions(to_sklearn(fitted["resampled-linear"]), fitted["resampled-linear"], X)


@pytest.mark.parametrize("name", ["forest", "balanced-forest"])
def test_shap_values_add_up_to_the_forests_probabilities(fitted, name):
    import shap

    plain = to_sklearn(fitted[name])
    assert type(plain) is sklearn.ensemble.RandomForestClassifier
    assert_allclose(plain.feature_importances_, fitted[name].feature_importances_)
    explained = shap.TreeExplainer(plain)(X[:20])
    assert_allclose(
        explained.base_values + explained.values.sum(axis=1), fitted[name].predict_proba(X[:20]), atol=1e-9
    )


def test_a_lambda_is_no_obstacle_and_step_names_stay():
    model = Pipeline([("twice", FunctionTransformer(lambda X: 2 * X)), ("more", smote), ("model", linear)])
    model = sklearn.clone(model).fit(X, y)
    assert list(to_sklearn(model).named_steps) == ["twice", "model"]
    assert_same_predictions(to_sklearn(model), model, X)


def test_a_class_says_what_it_becomes_and_the_parts_of_that_are_converted_too():
    class Committee(fastsmote.ResampledClassifier):
        def __to_sklearn__(self):
            return recast(self.estimator_, VotingClassifier)

    model = Committee("passthrough", MODELS["voting"]).fit(X, y)
    assert b"fastsmote" not in pickle.dumps(to_sklearn(model))
    assert_same_predictions(to_sklearn(model), model, X)


class Cautious(Pipeline):
    def predict(self, X):
        return self.predict_proba(X)[:, 1] > 0.9


class Foreign(ClassifierMixin, BaseEstimator):
    def __init__(self, helper=None):
        self.helper = helper

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (smote, "SMOTE cannot be converted.*no part in predicting"),
        (make_pipeline(smote, RandomUnderSampler()), "no step that predicts"),
        (make_pipeline(smote, RadialSVC()), "RadialSVC cannot be converted"),
        (Cautious(chain.steps), "Cautious cannot be converted.*its predict"),
        (Foreign(smote), "SMOTE cannot be converted"),
        (Foreign(geometric_mean_score), "geometric_mean_score cannot be converted"),
        (GridSearchCV(chain, {}, refit=False, cv=2), "refit=False"),
    ],
)
def test_what_cannot_be_converted_is_named(model, message):
    with pytest.raises(TypeError, match=message):
        to_sklearn(sklearn.clone(model).fit(X, y))


def test_a_removed_class_is_named():
    model = ResampledClassifier(RandomUnderSampler(sampling_strategy={2: 0}), linear).fit(
        *blobs((50, 40, 30))
    )
    with pytest.raises(TypeError, match="column for class 2"):
        to_sklearn(model)


def test_the_model_must_be_fitted():
    with pytest.raises(NotFittedError):
        to_sklearn(chain)
