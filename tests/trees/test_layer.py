"""The layer under the forest, which ensembles and inner loops use."""

import doctest

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier
from tree_support import assert_same_tree, table

from fastsmote import _trees
from fastsmote._common.threads import ONE_THREAD
from fastsmote._trees import Bootstrap, TrainingTable, TreeSpec, as_estimator, growth_rules, sum_votes
from support import needs_the_same_trees

X, y = table(2000, n_classes=3)
TEMPLATE = DecisionTreeClassifier(max_features="sqrt", min_samples_leaf=0.01)
RULES = growth_rules(TEMPLATE, *X.shape)


def test_the_overview_runs():
    failed, attempted = doctest.testmod(_trees)
    assert attempted > 0 == failed


@needs_the_same_trees
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("n_trees", [2, 12], ids=["each ranks its own cells", "all share the table's ranks"])
def test_trees_on_their_own_rows_columns_and_weights(n_trees):
    rng = np.random.default_rng(0)
    specs = [
        TreeSpec(
            seed,
            growth_rules(TEMPLATE, 400, 9),
            rows=rng.integers(len(X), size=400, dtype=np.uint32),
            columns=rng.integers(X.shape[1], size=9, dtype=np.uint32),
            weights=rng.integers(3, size=400) / (1 + seed % 2),
        )
        for seed in range(n_trees)
    ]
    trees = TrainingTable(X, y, 3).grow(specs, ONE_THREAD)
    abstains = rng.random((n_trees, len(X))) < 0.3
    expected = np.zeros((len(X), 3))
    for (seed, _, rows, columns, weights, _), tree, skipped in zip(specs, trees, abstains, strict=True):
        theirs = DecisionTreeClassifier(**TEMPLATE.get_params() | {"random_state": seed})
        theirs.fit(X[rows][:, columns], y[rows], weights)
        assert_same_tree(as_estimator(tree, TEMPLATE, seed=seed, classes=np.arange(3), n_columns=9), theirs)
        expected[~skipped] += theirs.predict_proba(X[~skipped][:, columns])
    for n_rows in (2, len(X)):
        bits = np.packbits(abstains[:, :n_rows], axis=1, bitorder="little")
        votes = sum_votes(trees, X[:n_rows], n_classes=3, abstains=bits, workers=ONE_THREAD)
        np.testing.assert_array_equal(votes, expected[:n_rows])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"rows": np.uint32([2000])}, "inside the table"),
        ({"rows": np.uint32([])}, "one or more"),
        ({"columns": np.uint32([99])}, "inside the table"),
        ({"weights": np.ones(3)}, "weight for each row"),
        ({"weights": np.full(2000, np.nan)}, "finite weight"),
        ({"weights": np.zeros(2000)}, "positive weight"),
        ({"bootstrap": Bootstrap(5, (np.ones(3), np.uint32([0])))}, "does not fit"),
    ],
)
def test_a_bad_request_is_an_error(fields, message):
    with pytest.raises(ValueError, match=message):
        TrainingTable(X, y, 3).grow([TreeSpec(0, RULES, **fields)], ONE_THREAD)


@pytest.mark.parametrize("scale", [1e-120, 1e120])
def test_the_scale_of_the_weights_does_not_matter(scale):
    weights = np.random.default_rng(0).lognormal(sigma=2, size=len(X))
    specs = [TreeSpec(0, RULES._replace(max_depth=2), weights=each) for each in (weights, weights * scale)]
    plain, scaled = TrainingTable(X, y, 3).grow(specs, ONE_THREAD)
    np.testing.assert_allclose(scaled.votes, plain.votes, rtol=1e-9)
