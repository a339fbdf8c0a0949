"""Every row keeps its label, also when Dask has shuffled the frame that X and y are cut from."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import dask
from fastsmote.dask import fit_resample
from fastsmote.ensemble import BalancedRandomForestClassifier, RandomForestClassifier
from support import is_before, make

SHUFFLES = {
    "merge": lambda table: table.merge(
        dd.from_pandas(pd.DataFrame({"key": range(60), "b": 1.5}), 3), on="key"
    ),
    "sort_values": lambda table: table.sort_values("key"),
    "set_index": lambda table: table.set_index("key"),
    "shuffle": lambda table: table.shuffle("key"),
    "shuffle through disk": lambda table: table.shuffle("key", shuffle_method="disk"),
    "split groupby": lambda table: table.groupby("a").max(split_out=4).reset_index(),
}


def shuffled(name):
    rng = np.random.default_rng(0)
    y = (rng.random(1200) < 0.1).astype(int)
    # `echo` repeats the label, so a row that gets another row's label shows.
    frame = pd.DataFrame(
        {"key": rng.integers(60, size=1200), "a": rng.normal(size=1200), "echo": 9.0 * y, "y": y}
    )
    return SHUFFLES[name](dd.from_pandas(frame, 6))


def persisted_X(name, table):
    if name == "sort_values" and is_before("dask", 2025, 2):
        pytest.skip("Dask cuts X and y at different keys, which is refused.")
    return table.drop(columns="y").persist()


def assert_labels_follow_their_rows(case, X, y):
    X_res, y_res = dask.compute(*fit_resample(make(case), X, y))
    assert len(set(y_res.value_counts())) == 1
    assert ((X_res["echo"] > 0) == (y_res == 1)).all()


@pytest.mark.parametrize("name", SHUFFLES)
@pytest.mark.parametrize("case", ["SMOTE", "RUS"])
def test_after_a_shuffle(name, case):
    table = shuffled(name)
    assert_labels_follow_their_rows(case, table.drop(columns="y"), table["y"])


@pytest.mark.parametrize("name", ["merge", "shuffle", "sort_values"])
def test_when_only_X_is_persisted(name):
    table = shuffled(name)
    assert_labels_follow_their_rows("SMOTE", persisted_X(name, table), table["y"] == 1)


def test_what_cannot_be_matched_is_refused():
    table = shuffled("merge")
    X, y = table.drop(columns="y"), table["y"]
    for data, labels, message in [
        (X, y.persist(), "X but not y"),
        ((X * 2).persist(), y, "y but not X"),
        (X.add_prefix("x_").persist(), y, "y but not X"),
        (X.values, y.values, "the frame that an array was made from"),
    ]:
        with pytest.raises(
            ValueError, match=f"cannot be matched by position, because Dask shuffles {message}"
        ):
            fit_resample(make("SMOTE"), data, labels)


@pytest.mark.parametrize("name", ["merge", "sort_values", "shuffle through disk"])
@pytest.mark.parametrize("is_persisted", [False, True])
def test_a_samplers_own_fit_resample_matches_them_too(name, is_persisted):
    table = shuffled(name)
    X = persisted_X(name, table) if is_persisted else table.drop(columns="y")
    X_res, y_res = make("RUS").fit_resample(X, table["y"])
    assert ((X_res["echo"] > 0) == (y_res == 1)).all()


@pytest.mark.parametrize("model", [RandomForestClassifier, BalancedRandomForestClassifier])
def test_so_does_a_forest(model):
    table = shuffled("merge")
    fitted = model(5, max_features=None, random_state=0).fit(table.drop(columns="y").persist(), table["y"])
    whole = table.compute()
    assert fitted.score(whole.drop(columns="y"), whole["y"]) == 1
