"""Hard tables for trees, and the comparison with scikit-learn's."""

import numpy as np
from sklearn import ensemble

from fastsmote.ensemble import RandomForestClassifier

COLUMN_KINDS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "few values": lambda rng, n: rng.integers(rng.integers(2, 6), size=n),
    "counts": lambda rng, n: rng.geometric(0.02, size=n),
    "mostly zero": lambda rng, n: rng.normal(size=n) * (rng.random(n) < 0.15),
    "one-hot": lambda rng, n: rng.random(n) < 0.03,
    "constant": lambda rng, n: np.full(n, 2.5),
    "closer than 1e-7": lambda rng, n: rng.integers(n, size=n) * 6e-8,
    "close clusters": lambda rng, n: rng.integers(5, size=n) * 1e-3 + rng.integers(3, size=n) * 7e-8,
    "one chain": lambda rng, n: rng.permutation(n) * 5e-8,
    "neighbouring floats": lambda rng, n: 1 + rng.integers(-9, 9, size=n) * 2.0**-24,
    "signed zeros": lambda rng, n: rng.choice([-0.0, 0.0, -1e-40, 1.0], size=n),
    "huge": lambda rng, n: rng.uniform(-1, 1, size=n) * 3e38,
    "blanks": lambda rng, n: np.where(rng.random(n) < rng.random(), np.nan, rng.normal(size=n)),
    "blank or one": lambda rng, n: np.where(rng.random(n) < 0.3, np.nan, 1.0),
    "all blank": lambda rng, n: np.full(n, np.nan),
}


def table(n_rows, kinds=tuple(COLUMN_KINDS), n_classes=2, noise=0.3, seed=0):
    """Columns of these kinds, and labels that follow their order, except for a `noise` fraction."""
    rng = np.random.default_rng(seed)
    X = np.column_stack([COLUMN_KINDS[kind](rng, n_rows) for kind in kinds]).astype(np.float32)
    ranks = np.column_stack([np.unique(column, return_inverse=True)[1] for column in X.T])
    signal = (ranks / (ranks.max(axis=0) + 1)) @ rng.normal(size=len(kinds))
    signal = np.where(rng.random(n_rows) < noise, rng.permutation(signal), signal)
    # Random borders make some classes rare.
    return X, np.searchsorted(np.quantile(signal, np.sort(rng.random(n_classes - 1))), signal)


def assert_same_tree(ours, theirs):
    ours, theirs = ours.tree_.__getstate__(), theirs.tree_.__getstate__()
    assert (ours["node_count"], ours["max_depth"]) == (theirs["node_count"], theirs["max_depth"])
    # scikit-learn 1.10 does not clear the set of categories in a split on numbers.
    for field in set(theirs["nodes"].dtype.names) - {"left_cat_bitset"}:
        np.testing.assert_array_equal(ours["nodes"][field], theirs["nodes"][field], field)
    np.testing.assert_array_equal(ours["values"], theirs["values"])


def assert_same_forest(ours, theirs, X):
    # Before and after the trees become estimators.
    np.testing.assert_array_equal(ours.predict_proba(X), theirs.predict_proba(X))
    for our_tree, their_tree in zip(ours.estimators_, theirs.estimators_, strict=True):
        assert_same_tree(our_tree, their_tree)
    np.testing.assert_array_equal(ours.apply(X), theirs.apply(X))


def fit_both(X, y, sample_weight=None, **parameters):
    parameters = {"n_estimators": 3, "random_state": 0} | parameters
    forests = RandomForestClassifier(**parameters), ensemble.RandomForestClassifier(**parameters)
    return [forest.fit(X, y, sample_weight) for forest in forests]
