"""The estimator and the scores get the user's own rows."""

import imblearn.pipeline
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer, roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from study_support import X, compare, fold_scores, spy, y

from fastsmote import SMOTE, ClusterCentroids, FunctionSampler, RandomUnderSampler
from support import needs_the_same_trees

FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)
EVERY = np.arange(len(y))
PATIENTS = pd.DataFrame(
    {
        "glucose": (120 + 15 * X[:, 0] + 20 * y).astype(np.int16),
        "insulin": np.where(EVERY % 5, np.exp(X[:, 1]), np.nan),
        "ward": pd.Categorical(np.where(X[:, 2] + y > 0.5, "a", "b")),
        "note": [None if i % 9 == 0 else ("mild", "grave")[int(X[i, 3] + y[i] > 0.5)] for i in EVERY],
        "seen": pd.Timestamp("2024") + pd.to_timedelta((50 * X[:, 4]).round(), unit="D"),
    },
    index=EVERY[::-1] * 2,
)


def with_model(*steps):
    return make_pipeline(*steps, LogisticRegression(max_iter=500))


@pytest.mark.parametrize(
    ("table", "estimator"),
    [
        (PATIENTS, with_model(FunctionTransformer(lambda rows: (rows[["glucose"]] >= 126) * 1))),
        (
            PATIENTS,
            with_model(
                make_column_transformer((StandardScaler(), make_column_selector(dtype_include="int16")))
            ),
        ),
        (PATIENTS, with_model(make_column_transformer((OneHotEncoder(), ["ward", "note"])))),
        (PATIENTS[["glucose", "insulin"]], with_model(FunctionTransformer(np.log1p), SimpleImputer())),
        (PATIENTS.iloc[:, :3], LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1)),
        pytest.param(
            PATIENTS.iloc[:, :2], RandomForestClassifier(5, random_state=0), marks=needs_the_same_trees
        ),
        (PATIENTS["note"].fillna("no note").tolist(), with_model(TfidfVectorizer())),
        (X, make_pipeline("passthrough", with_model(StandardScaler()))),
        (X, imblearn.pipeline.make_pipeline(RandomUnderSampler(random_state=0), LogisticRegression())),
    ],
)
def test_none_is_cross_val_score_and_smote_runs(table, estimator):
    result = compare(table, estimator=estimator, cv=FOLDS)
    assert_array_equal(fold_scores(result), cross_val_score(estimator, table, y, cv=FOLDS, scoring="roc_auc"))
    assert not result.failures
    assert not result.notes


def test_a_pipeline_is_resampled_just_before_its_last_step():
    steps = [FunctionTransformer(np.exp), StandardScaler()]
    result = compare(estimator=with_model(*steps), strategies=[SMOTE(random_state=1)], cv=FOLDS)
    oracle = imblearn.pipeline.make_pipeline(*steps, SMOTE(random_state=1), LogisticRegression())
    assert_allclose(fold_scores(result, "SMOTE"), cross_val_score(oracle, X, y, cv=FOLDS, scoring="roc_auc"))


def test_scorers_and_samplers_get_the_users_containers():
    labels, (sampler, seen), scored = pd.Series(y, PATIENTS.index), spy(), []
    compare(PATIENTS, labels, strategies=[sampler], scoring=lambda model, *rows: scored.append(rows) or 0.0)
    for rows in [*seen, *(rows for rows, _ in scored)]:
        pd.testing.assert_frame_equal(rows, PATIENTS.loc[rows.index])
    for rows, truth in scored:
        pd.testing.assert_series_equal(truth, labels[rows.index])


def test_named_strategies_do_not_depend_on_units():
    names = ["smote", "nearmiss1", "borderline1", "mgs", "focal"]
    tree = DecisionTreeClassifier(max_depth=3)
    plain, stretched = (
        compare(X * units, estimator=tree, strategies=names) for units in (1, [1, 1024, 1, 1, 1])
    )
    assert_allclose(stretched.summary["roc_auc"].drop("mgs"), plain.summary["roc_auc"].drop("mgs"))
    assert stretched.summary["roc_auc"]["mgs"] == pytest.approx(plain.summary["roc_auc"]["mgs"], abs=0.06)


@pytest.mark.parametrize("estimator", [LogisticRegression(max_iter=500), RandomForestClassifier(5)], ids=type)
def test_blanks_dates_and_text_stop_no_strategy(estimator):
    names = ["class_weight", "rus", "ros", "nearmiss1", "borderline1", "borderline2", "smote", "mgs", "focal"]
    result = compare(
        PATIENTS, estimator=estimator, strategies=[*names, "balanced_forest", "self_paced"], cv=2
    )
    assert not result.failures
    assert result.summary["roc_auc"].drop("nearmiss1").min() > 0.7
    assert ("blank" in result.notes[0]) == isinstance(estimator, LogisticRegression)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.table, pd.DataFrame.to_numpy])
def test_every_container_of_a_mixed_table_gets_the_same_scores(convert):
    table, tree = PATIENTS.reset_index(drop=True), DecisionTreeClassifier(max_depth=3)
    results = (compare(rows, estimator=tree, strategies=["ros", "smote"]) for rows in (convert(table), table))
    assert_allclose(*(result.summary["roc_auc"] for result in results), equal_nan=False)


def test_a_table_of_only_text_and_one_with_an_id():
    assert compare(PATIENTS[["ward", "note"]], strategies=["smote", "nearmiss1"]).failures == {}
    widths = []
    width = lambda model, *_: widths.append(model[-1].n_features_in_) or 0.0  # noqa: E731
    compare(
        pd.DataFrame({"id": EVERY.astype(str)}).add_suffix("x").map("id{}".format),
        strategies=[],
        scoring=width,
    )
    assert set(widths) == {65}


def test_a_very_small_class_stops_no_strategy():
    labels = np.isin(EVERY, np.flatnonzero(y)[:3])
    with pytest.warns(UserWarning, match="Using 3 folds in place of 5, because class True has only 3 rows"):
        result = compare(y=labels, strategies=None, cv=5)
    assert not result.failures


def test_weights_reach_the_fit_and_the_scores():
    weights = np.exp(X[:, 0])
    strategies = [RandomUnderSampler(random_state=0), "class_weight"]
    result = compare(
        estimator=with_model("passthrough"), strategies=strategies, cv=FOLDS, sample_weight=weights
    )
    for fold, (train, test) in enumerate(FOLDS.split(X, y)):
        kept = train[RandomUnderSampler(random_state=0).plan(X[train], y[train]).source]
        totals = np.bincount(y[train], weights[train])
        balanced = weights * totals.mean() / totals[y]
        for label, rows, used in [
            ("none", train, weights),
            ("RandomUnderSampler", kept, weights),
            ("class_weight", train, balanced),
        ]:
            model = LogisticRegression().fit(X[rows], y[rows], used[rows])
            expected = roc_auc_score(y[test], model.decision_function(X[test]), sample_weight=weights[test])
            assert fold_scores(result, label)[fold] == pytest.approx(expected)


def test_weights_follow_centroids_but_not_rows_of_unknown_origin():
    strategies = [ClusterCentroids(sampling_strategy={0: 5}), FunctionSampler(), "focal"]
    failures = compare(strategies=strategies, sample_weight=1 + EVERY).failures
    assert list(failures) == ["FunctionSampler"]
    assert "does not tell where its rows come from" in failures["FunctionSampler"]


def test_a_score_that_takes_no_weights_says_so():
    accuracy = make_scorer(lambda truth, guess: np.mean(truth == guess))
    with pytest.warns(UserWarning, match="The score score takes no sample_weight"):
        assert compare(scoring=accuracy, sample_weight=1 + EVERY).hard_scores == ("score",)


@pytest.mark.parametrize("names", [list("aabcd"), ["a", 1, 2, "b", 3]])
def test_any_column_labels_will_do(names):
    assert_allclose(compare(pd.DataFrame(X, columns=names)).summary["roc_auc"], compare().summary["roc_auc"])


def test_a_step_that_overwrites_its_rows_harms_no_other_strategy():
    estimator = with_model(StandardScaler(copy=False))
    overwriting = FunctionSampler(func=lambda X, y: (np.negative(X, out=X), y))
    result = compare(9 * X + 50, estimator=estimator, strategies={"bad": overwriting, "same": spy()[0]})
    assert_array_equal(fold_scores(result, "same"), fold_scores(result))
