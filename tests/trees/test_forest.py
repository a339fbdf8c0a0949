"""The forest as an estimator: containers, attributes, edits, errors and processes."""

import copy
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from scipy import sparse
from sklearn import ensemble
from sklearn.exceptions import NotFittedError
from sklearn.metrics import f1_score
from sklearn.tree import ExtraTreeClassifier, export_text
from sklearn.utils.estimator_checks import parametrize_with_checks
from tree_support import assert_same_forest, assert_same_tree, fit_both, table

from fastsmote._trees import adopt_forest
from fastsmote.ensemble import RandomForestClassifier
from support import is_before, needs_the_same_trees

X, y = table(300, ["normal", "counts", "mostly zero", "few values"])
NAMES = list("abcd")
COLUMNS = dict(zip(NAMES, X.T.copy(), strict=True))
WITH_BLANKS = np.where(X > 1.5, np.nan, X)

CONTAINERS = {
    "float64": X.astype(np.float64),
    "Fortran": np.asfortranarray(X),
    "strided": np.repeat(X, 2, axis=1)[:, ::2],
    "big-endian": X.astype(">f4"),
    "unaligned": np.frombuffer(b"\0" + X.tobytes(), np.float32, offset=1).reshape(X.shape),
    "objects": X.astype(object),
    "lists": X.tolist(),
    "pandas": pd.DataFrame(COLUMNS),
    "pandas on Arrow": pd.DataFrame(COLUMNS).astype("float[pyarrow]"),
    "polars": pl.DataFrame(COLUMNS),
    "Arrow": pa.table(COLUMNS),
}


def fitted(X=X, y=y, **parameters):
    return RandomForestClassifier(**{"n_estimators": 3, "random_state": 0} | parameters).fit(X, y)


@pytest.mark.parametrize("name", CONTAINERS)
def test_every_container_gives_the_same_forest(name):
    data = CONTAINERS[name]
    np.testing.assert_array_equal(fitted(data).predict_proba(data), fitted().predict_proba(X))


@pytest.mark.parametrize(
    "data",
    [
        pd.DataFrame(WITH_BLANKS, columns=NAMES).astype("Float64"),
        pl.DataFrame(WITH_BLANKS, schema=NAMES).fill_nan(None),
        pa.Table.from_pandas(pd.DataFrame(WITH_BLANKS, columns=NAMES)),
    ],
    ids=["pandas", "polars", "Arrow"],
)
def test_nulls_are_blanks(data):
    np.testing.assert_array_equal(fitted(data).apply(data), fitted(WITH_BLANKS).apply(WITH_BLANKS))


@pytest.mark.parametrize("wrap", [np.array, list, pd.Series, pd.Categorical, pl.Series, pa.array])
def test_text_labels(wrap):
    labels = np.array(["no", "yes"])
    assert fitted(y=wrap(labels[y].tolist())).predict(X).tolist() == labels[fitted().predict(X)].tolist()


@needs_the_same_trees
def test_the_attributes_are_scikit_learns():
    ours, theirs = fit_both(
        CONTAINERS["pandas"], np.array(["no", "yes"])[y], max_depth=3, oob_score=True, n_estimators=30
    )
    ours.set_params(max_depth=1)
    for our_tree, their_tree in zip(ours, theirs, strict=True):
        np.testing.assert_equal(vars(our_tree) | {"tree_": 0}, vars(their_tree) | {"tree_": 0})
    assert export_text(ours[0]) == export_text(theirs[0])
    for name in [*vars(theirs), "feature_importances_", "estimators_samples_"]:
        if name not in ("estimator", "estimator_", "estimators_", "max_depth"):
            np.testing.assert_equal(getattr(ours, name), getattr(theirs, name), name)


@needs_the_same_trees
@pytest.mark.parametrize(
    "options", [{"oob_score": f1_score}, {"oob_score": True, "class_weight": "balanced"}]
)
def test_out_of_bag_scores(options):
    with pytest.warns(UserWarning, match="do not have OOB scores") as caught:
        ours, theirs = fit_both(X, y, **options)
    assert len(caught) == 2
    np.testing.assert_array_equal(ours.oob_decision_function_, theirs.oob_decision_function_)
    assert ours.oob_score_ == theirs.oob_score_


@needs_the_same_trees
@pytest.mark.parametrize("seed", [int, np.random.RandomState])
def test_a_warm_start_adds_scikit_learns_trees(seed):
    classes = RandomForestClassifier, ensemble.RandomForestClassifier
    forests = [cls(20, warm_start=True, random_state=seed(3)).fit(X, y) for cls in classes]
    for forest in forests:
        first = forest[0]
        forest.set_params(n_estimators=30, max_depth=2, oob_score=True).fit(X, y)
        assert forest[0] is first
    assert_same_forest(*forests, X)
    assert forests[0].oob_score_ == forests[1].oob_score_


def test_a_warm_start_with_no_new_tree_does_not_score_again():
    calls = []
    forest = fitted(n_estimators=30, warm_start=True, oob_score=lambda *labels: calls.append(labels))
    with pytest.warns(UserWarning, match="without increasing"):
        forest.fit(X, y)
    assert len(calls) == 1


def test_a_warm_start_can_go_on_in_scikit_learns_code():
    forest = fitted(warm_start=True).set_params(n_estimators=4, max_leaf_nodes=2).fit(X, y)
    assert_same_tree(forest[2], fitted()[2])
    assert forest[3].get_n_leaves() == 2


def test_nothing_depends_on_the_threads():
    X, y = table(4000)
    one, many = (fitted(X, y, n_estimators=8, n_jobs=n_jobs) for n_jobs in (1, 5))
    assert_same_forest(one, many, X)


def _drop_trees(forest):
    del forest.estimators_[1:]


def _assign_trees(forest):
    forest.estimators_ = fitted(max_depth=1).estimators_


def _move_a_threshold(forest):
    forest[0].tree_.threshold[0] = -np.inf


def _change_the_values(forest):
    forest[1].tree_.value[:] = 0.5


def _prune_a_node(forest):
    tree = forest[0].tree_
    tree.children_left[1] = tree.children_right[1] = tree.children_left[tree.children_right[0]] = -1


def _add_another_kind(forest):
    forest.estimators_.append(ExtraTreeClassifier(max_depth=2, random_state=0).fit(X, y))


@pytest.mark.parametrize(
    "edit",
    [_drop_trees, _assign_trees, _move_a_threshold, _change_the_values, _prune_a_node, _add_another_kind],
)
def test_predictions_follow_edits(edit):
    forest = fitted()
    before = forest.predict_proba(X)
    edit(forest)
    expected = sum(tree.predict_proba(X) for tree in forest) / len(forest)
    assert not np.array_equal(expected, before)
    np.testing.assert_array_equal(forest.predict_proba(X), expected)
    np.testing.assert_array_equal(forest.predict_proba(X[:1]), expected[:1])


@pytest.mark.parametrize("n_rows", [1, 300])
@pytest.mark.parametrize(
    ("field", "value"), [("children_left", 0), ("children_right", 10**9), ("feature", 4)]
)
def test_a_broken_tree_is_an_error(field, value, n_rows):
    forest = fitted()
    getattr(forest[0].tree_, field)[0] = value
    with pytest.raises(ValueError, match="Node 0 of a tree"):
        forest.predict(X[:n_rows])


@pytest.mark.parametrize("is_read", [False, True])
def test_copies_are_whole_and_apart(is_read):
    forest = fitted()
    expected = forest.predict_proba(X)
    if is_read:
        assert len(forest.estimators_) == 3
    assert b"fastsmote._" not in pickle.dumps(forest)
    for twin in (pickle.loads(pickle.dumps(forest)), copy.deepcopy(forest)):
        np.testing.assert_array_equal(twin.predict_proba(X), expected)
        _change_the_values(twin)
    np.testing.assert_array_equal(forest.predict_proba(X), expected)


def test_threads_can_predict_while_one_reads_the_estimators():
    forest = fitted(n_estimators=50)
    expected = forest.predict_proba(X)
    with ThreadPoolExecutor(4) as pool:
        results = [
            pool.submit(len, forest) if i % 5 == 2 else pool.submit(forest.predict_proba, X)
            for i in range(20)
        ]
    for i, result in enumerate(results):
        np.testing.assert_array_equal(result.result(), 50 if i % 5 == 2 else expected)


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ((sparse.csr_array(X), y), {}),
        ((X, np.c_[y, 1 - y]), {}),
        ((X, y, np.where(X[:, 0] > 2, -0.5, 1)), {"bootstrap": False}),
        ((X, y), {"max_leaf_nodes": 5}),
        ((X, y), {"ccp_alpha": 0.01}),
        ((X, y), {"monotonic_cst": [1, 0, 0, 0]}),
    ],
)
def test_the_rest_is_left_to_scikit_learn(data, options):
    _, theirs = fit_both(*data, **options)
    # An earlier native fit leaves no trace.
    ours = fitted(max_depth=1).set_params(max_depth=None, **options).fit(*data)
    np.testing.assert_array_equal(ours.predict_proba(X), theirs.predict_proba(X))
    np.testing.assert_array_equal(ours.predict(sparse.csr_array(X)), theirs.predict(X))
    assert_same_tree(ours[2], theirs[2])


@needs_the_same_trees
@pytest.mark.parametrize(
    ("data", "options"),
    [
        ((np.where(X > 2, np.inf, X), y), {}),
        ((X.astype(np.float64) * 1e39, y), {}),
        ((X[:0], y[:0]), {}),
        ((X[:, :0], y), {}),
        ((X[:, 0], y), {}),
        ((X, y[1:]), {}),
        ((X, None), {}),
        ((X, X[:, 0]), {}),
        ((X, np.where(y, np.nan, 0)), {}),
        (([["a"]] * 300, y), {}),
        ((X, y, np.ones(3)), {}),
        ((X, y, np.arange(300) - 1.0), {}),
        ((X, y, np.zeros(300)), {}),
        ((X, y), {"n_estimators": 0}),
        ((X, y), {"criterion": "other"}),
        ((X, y), {"class_weight": {"other": 1}}),
        ((X, y), {"bootstrap": False, "max_samples": 5}),
        ((X, y), {"bootstrap": False, "oob_score": True}),
    ],
)
def test_bad_input_gets_scikit_learns_error(data, options):
    errors = []
    for cls in (RandomForestClassifier, ensemble.RandomForestClassifier):
        with warnings.catch_warnings(action="ignore"), pytest.raises(ValueError, match=r"\w") as caught:
            cls(**{"n_estimators": 2} | options).fit(*data)
        errors.append((caught.type, str(caught.value)))
    assert errors[0] == errors[1]


@pytest.mark.parametrize(
    ("rows", "message"),
    [(X[:, :3], "expecting 4 features"), (X[:0], "0 sample"), (X[0], "2D array"), (X + np.inf, "infinity")],
)
def test_bad_rows_to_predict(rows, message):
    with pytest.raises(ValueError, match=message):
        fitted().predict(rows)


def test_an_unfitted_forest_has_no_trees():
    assert not hasattr(RandomForestClassifier(), "estimators_")
    with pytest.raises(NotFittedError):
        RandomForestClassifier().predict(X)


def test_too_many_draws_are_refused_at_once():
    with pytest.raises(ValueError, match="10,000,000,000 draws"):
        fitted(max_samples=10**10)


@needs_the_same_trees
def test_only_the_plain_forest_is_adopted():
    class Subclass(ensemble.RandomForestClassifier):
        pass

    with sklearn.config_context(enable_metadata_routing=True):
        theirs = ensemble.RandomForestClassifier(7, max_depth=2).set_fit_request(sample_weight="cost")
        ours = adopt_forest(theirs)
        assert ours.get_metadata_routing().fit.requests == {"sample_weight": "cost"}
    assert type(ours) is RandomForestClassifier
    assert ours.get_params() == theirs.get_params()
    for other in (Subclass(), ensemble.ExtraTreesClassifier(), ours, None):
        assert adopt_forest(other) is other


def _expected_failures(_):
    reason = "Weights change the bootstrap's draws, as in scikit-learn's own forest."
    return {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")}


@parametrize_with_checks([RandomForestClassifier(5)], expected_failed_checks=_expected_failures)
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.skipif(is_before("scikit-learn", 1, 10), reason="Its trees have no categories.")
def test_splits_on_categories_are_left_to_scikit_learn():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(9, size=300), rng.normal(size=300)])
    y = (X[:, 0] % 2 == 0) ^ (rng.random(300) < 0.1)
    ours, theirs = fit_both(X, y, categorical_features=[0])
    np.testing.assert_array_equal(ours.predict_proba(X), theirs.predict_proba(X))
    for forest in (ours, theirs):
        forest.set_params(categorical_features=None).fit(X, y)
    assert ours.is_categorical_ is None
    assert_same_forest(ours, theirs, X)
