"""What holds for every ensemble: containers, errors, threads, storage and export."""

import pickle
import pickletools

import imblearn.ensemble
import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import shap
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from onnxruntime import InferenceSession
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import estimator_checks_generator

import fastsmote
from fastsmote import SMOTE, SMOTENC, ensemble, to_sklearn
from fastsmote.pipeline import make_pipeline
from fastsmote.svm import RadialSVC
from support import blobs, is_before, run_python, skl2onnx, sklearn_reads_names

X, y = blobs()
FRAME = pd.DataFrame(X, columns=list("abcd"))
SHARED = {"n_estimators": 4, "random_state": 0}
#: Each ensemble, and what `to_sklearn` makes of it.
MODELS = {
    "forest": (ensemble.BalancedRandomForestClassifier(**SHARED), RandomForestClassifier),
    "bagging": (ensemble.BalancedBaggingClassifier(**SHARED), BaggingClassifier),
    "smote-bagging": (ensemble.BalancedBaggingClassifier(sampler=SMOTE(), **SHARED), BaggingClassifier),
    "easy": (
        ensemble.EasyEnsembleClassifier(estimator=AdaBoostClassifier(n_estimators=5), **SHARED),
        BaggingClassifier,
    ),
    "rusboost": (ensemble.RUSBoostClassifier(**SHARED), AdaBoostClassifier),
    "smoteboost": (ensemble.SMOTEBoostClassifier(**SHARED), AdaBoostClassifier),
    "self-paced": (ensemble.SelfPacedEnsembleClassifier(**SHARED), BaggingClassifier),
}
CONTAINERS = {
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "list": np.ndarray.tolist,
    "objects": lambda X: X.astype(object),
    "pandas": lambda X: FRAME.set_axis(np.arange(len(X))[::-1]),
    "nullable": lambda X: FRAME.astype("Float64"),
    "polars": lambda X: pl.from_pandas(FRAME),
    "arrow": lambda X: pa.table(FRAME),
    "stream": lambda X: pa.table(FRAME).to_reader(),
}


@pytest.fixture(params=MODELS)
def model(request):
    return sklearn.clone(MODELS[request.param][0])


@pytest.mark.filterwarnings("error")
def test_every_container_gives_the_same_model(model):
    expected = model.fit(X, y).predict_proba(X)
    for name, hold in CONTAINERS.items():
        assert_array_equal(model.fit(hold(X), y).predict_proba(hold(X)), expected, name)
        has_names = name not in ("fortran", "strided", "list", "objects")
        if name != "polars" or sklearn_reads_names(hold(X)):
            assert hasattr(model, "feature_names_in_") == has_names
    assert_allclose(model.fit(X, y).predict_proba(sparse.csc_array(X)), expected)
    assert model.fit(sparse.csr_array(X), y).score(X, y) > 0.6
    names = np.array(["no", "yes"])[y]
    for labels in (names.tolist(), pd.Series(names, dtype="category"), pl.Series(names), pa.array(names)):
        assert_array_equal(model.fit(X, labels, pl.Series(np.ones(len(y)))).predict_proba(X), expected)
        assert model.predict(X[:20]).tolist() == ["yes" if row[1] > row[0] else "no" for row in expected[:20]]


@pytest.mark.parametrize("hold", [lambda frame: frame, pl.from_pandas, pa.table])
def test_text_reaches_members_and_samplers_that_take_it(hold):
    frame = hold(FRAME.assign(d=FRAME["d"].map("level {}".format)))
    encode = make_column_transformer((OneHotEncoder(), [3]), remainder="passthrough")
    member = make_pipeline(encode, LogisticRegression())
    for sampler in (None, SMOTENC([3])):
        assert (
            ensemble.BalancedBaggingClassifier(member, sampler=sampler, **SHARED)
            .fit(frame, y)
            .score(frame, y)
            > 0.6
        )
    with pytest.raises(ValueError, match="column 'd'"):
        ensemble.BalancedRandomForestClassifier().fit(frame, y)


def test_trees_read_numbers_that_are_held_as_text():
    forest = ensemble.BalancedRandomForestClassifier(**SHARED)
    expected = forest.fit(X, y).predict_proba(X)
    assert_array_equal(forest.fit(X.astype(str), y).predict_proba(X.astype(str)), expected)


def test_bad_input_is_refused_by_name(model):
    for value, message in (
        (np.inf, "infinity in column 'b'"),
        (1e300, "too large for float32 in column 'b'"),
    ):
        with pytest.raises(ValueError, match=message.replace("'b'", "('b'|1)")):
            model.fit(FRAME.assign(b=value), y)
    for labels, weights, message in (
        (y[1:], None, "inconsistent numbers"),
        (y * 0, None, "more than 1 class"),
        (X[:, 0], None, "continuous"),
        (y, -np.ones(len(y)), "Negative"),
        (y, np.zeros(len(y)), "zero"),
    ):
        with pytest.raises(ValueError, match=message):
            model.fit(X, labels, weights)
    with pytest.raises(ValueError, match="feature names should match"):
        model.fit(FRAME, y).predict(FRAME[list("bacd")])
    with pytest.raises(ValueError, match="3 features"):
        model.fit(X, y).predict(X[:, :3])


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_estimator_checks(model):
    # A weight of 2 and a repeated row are drawn differently, and one check has too few rows for SMOTE.
    left_out = ("check_sample_weight_equivalence", "check_array_api")
    left_out += ("check_fit2d_1feature",) if "SMOTE" in repr(model) else ()
    if "SMOTE" in repr(model) and is_before("scikit-learn", 1, 7):
        # So has this one, until scikit-learn gave it more.
        left_out += ("check_n_features_in_after_fitting",)
    # A sampler refuses a dict among the numbers in its own words.
    left_out += ("check_dtype_object",) if getattr(model, "sampler", None) else ()
    for estimator, check in estimator_checks_generator(model):
        if not check.func.__name__.startswith(left_out):
            check(estimator)


def test_threads_and_processes_change_nothing(model):
    rows, labels = blobs((60_000, 50)) if "SMOTE" not in repr(model) else (X, y)
    found = [model.set_params(n_jobs=n_jobs).fit(rows, labels).predict_proba(X) for n_jobs in (1, 3)]
    assert_array_equal(*found)


def test_other_members_are_fitted_in_parallel_on_request():
    model = ensemble.BalancedBaggingClassifier(LogisticRegression(), **SHARED)
    expected = model.fit(X, y).predict_proba(X)
    with joblib.parallel_config("threading"):
        assert_allclose(model.set_params(n_jobs=2).fit(X, y).predict_proba(X), expected)


def test_no_tree_is_left_to_scikit_learn(model, monkeypatch):
    for method in ("fit", "predict", "predict_proba"):
        monkeypatch.setattr(DecisionTreeClassifier, method, lambda *_, **__: pytest.fail("scikit-learn ran"))
    rows, labels = blobs((900, 300), seed=2)
    assert model.fit(rows, labels).score(rows, labels) > 0.5


def test_predictions_follow_edits_to_the_members():
    forest = ensemble.BalancedRandomForestClassifier(**SHARED).fit(X, y)
    del forest.estimators_[1:]
    assert_array_equal(forest.predict_proba(X), forest[0].predict_proba(X))


def test_a_pickle_holds_no_training_value_and_no_private_path(model):
    marked = X + np.random.default_rng(0).random(X.shape)
    stored = pickle.dumps(model.fit(marked, y))
    values = [*marked.ravel(), *(row.astype(np.float32) for row in marked)]
    assert not any(value.tobytes() in stored for value in values)
    words = [word for _, word, _ in pickletools.genops(stored) if isinstance(word, str)]
    assert [word for word in words if word.startswith("fastsmote") and "._" in word] == []
    assert_array_equal(pickle.loads(stored).predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("name", imblearn.ensemble.__all__)
def test_what_the_first_release_pickled_opens_with_and_without_the_patch(name):
    # Its `fastsmote.ensemble` handed out imbalanced-learn's classes.
    theirs = getattr(imblearn.ensemble, name)(n_estimators=1, random_state=0).fit(X, y)
    stored = pickle.dumps(theirs)
    opened = [pickle.loads(stored)]
    fastsmote.patch_imblearn()
    try:
        opened.append(pickle.loads(stored))
        assert_array_equal(opened[-1].fit(X, y).predict_proba(X), theirs.predict_proba(X))
    finally:
        fastsmote.unpatch_imblearn()
    for twin in opened:
        assert type(twin) is type(theirs)
        assert_array_equal(twin.predict_proba(X), theirs.predict_proba(X))


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", MODELS)
def test_the_plain_copy_predicts_the_same_also_in_onnx(name):
    rows, labels = blobs((150, 40, 30))
    model = sklearn.clone(MODELS[name][0]).fit(rows, labels * 2)
    plain = to_sklearn(model)
    assert type(plain) is MODELS[name][1]
    new = blobs(seed=1)[0].astype(np.float32)
    assert_allclose(plain.predict_proba(new), model.predict_proba(new))
    assert_array_equal(plain.predict(new), model.predict(new))
    graph = skl2onnx().to_onnx(plain, new[:1], options={id(plain): {"zipmap": False}})
    assert_allclose(
        InferenceSession(graph.SerializeToString()).run(None, {"X": new})[1],
        model.predict_proba(new),
        atol=1e-5,
    )


def test_the_plain_copies_open_without_either_package(tmp_path):
    fitted = [sklearn.clone(model).fit(FRAME, y) for model, _ in MODELS.values()]
    entries = [(to_sklearn(model), model.predict_proba(FRAME)) for model in fitted]
    (tmp_path / "models").write_bytes(pickle.dumps((FRAME, entries)))
    code = """
        import pickle, sys
        sys.modules["fastsmote"] = sys.modules["imblearn"] = None
        X, entries = pickle.load(open("models", "rb"))
        print(sum(abs(model.predict_proba(X) - expected).max() < 1e-9 for model, expected in entries))
    """
    assert run_python(code, cwd=tmp_path) == str(len(MODELS))


def test_a_member_that_cannot_be_converted_is_named():
    with pytest.raises(TypeError, match="RadialSVC cannot be converted"):
        to_sklearn(ensemble.BalancedBaggingClassifier(RadialSVC(), **SHARED).fit(X, y))


def test_shap_explains_the_forest():
    forest = ensemble.BalancedRandomForestClassifier(**SHARED).fit(X, y)
    for model in (forest, to_sklearn(forest)):
        explained = shap.TreeExplainer(model)(X[:5])
        assert_allclose(
            explained.values.sum(axis=1) + explained.base_values, forest.predict_proba(X[:5]), atol=1e-9
        )
