"""The trees equal scikit-learn's, node for node."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tree_support import COLUMN_KINDS, assert_same_forest, fit_both, table

from fastsmote._kernels import cap_simd
from support import needs_the_same_trees

pytestmark = [
    needs_the_same_trees,
    pytest.mark.filterwarnings(
        "ignore::RuntimeWarning", "ignore:The number of unique", "ignore:Using the frac"
    ),
]

tables = st.builds(
    table,
    n_rows=st.sampled_from([1, 2, 9, 33, 70, 300, 1500]),
    kinds=st.lists(st.sampled_from(list(COLUMN_KINDS)), min_size=1, max_size=12),
    n_classes=st.sampled_from([2, 2, 3, 12]),
    noise=st.sampled_from([0, 0.2, 1]),
    seed=st.integers(0, 10**6),
)
options = st.fixed_dictionaries(
    {"random_state": st.integers(0, 10**6)},
    optional={
        "criterion": st.sampled_from(["entropy", "log_loss"]),
        "max_depth": st.integers(1, 8),
        "min_samples_split": st.sampled_from([5, 40, 0.1]),
        "min_samples_leaf": st.sampled_from([2, 3, 25, 0.05]),
        "min_weight_fraction_leaf": st.sampled_from([0.003, 0.1, 0.5]),
        "min_impurity_decrease": st.sampled_from([1e-4, 0.01]),
        "max_features": st.sampled_from([None, "log2", 1, 0.7]),
    },
)


@pytest.fixture(params=["sse2", "avx2", "best"])
def _each_simd_level(request):
    if not cap_simd(request.param):
        pytest.skip(f"This CPU lacks {request.param}.")
    yield
    cap_simd("best")


@pytest.mark.usefixtures("_each_simd_level")
@given(tables, options)
def test_any_table_and_options(data, options):
    assert_same_forest(*fit_both(*data, **options), data[0])


@given(
    tables,
    options,
    st.sampled_from([None, "balanced", {0: 0.3}]),
    st.sampled_from([None, np.float32, np.float64]),
    st.sampled_from([None, 0.4, 1.5, 17]),
)
def test_weighted_bootstraps(data, options, class_weight, weight_type, max_samples):
    X, y = data
    weights = weight_type and np.random.default_rng(0).lognormal(size=len(y)).astype(weight_type)
    ours, theirs = fit_both(X, y, weights, class_weight=class_weight, max_samples=max_samples, **options)
    np.testing.assert_array_equal(ours.estimators_samples_, theirs.estimators_samples_)
    assert_same_forest(ours, theirs, X)


@given(tables, options, st.sampled_from([1, 2.0**-7, 2.0**21]))
def test_weights_that_add_exactly_without_a_bootstrap(data, options, unit):
    X, y = data
    weights = np.random.default_rng(0).integers(4, size=len(y)) * unit
    weights[0] = unit
    assert_same_forest(*fit_both(X, y, weights, bootstrap=False, **options), X)


@pytest.mark.parametrize("options", [{}, {"criterion": "entropy", "min_samples_leaf": 4}])
def test_more_distinct_values_than_ranks(options):
    X, y = table(80_000, ["normal", "mostly zero", "blanks"], noise=0.02)
    X[::7, 0] = 0.25
    assert_same_forest(*fit_both(X, y, n_estimators=1, **options), X[:2000])


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize(
    "options", [{"class_weight": "balanced_subsample"}, {"class_weight": "balanced", "bootstrap": False}]
)
def test_fractional_weights_differ_only_by_rounding(criterion, options):
    # Large leaves leave no ties.
    X, y = table(2000, ["normal", "counts", "blanks", "mostly zero"], n_classes=3, noise=0.5)
    ours, theirs = fit_both(X, y, criterion=criterion, max_depth=4, min_samples_leaf=60, **options)
    np.testing.assert_array_equal(ours.apply(X), theirs.apply(X))
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), rtol=1e-12)


@pytest.mark.parametrize("options", [{}, {"criterion": "entropy"}, {"min_samples_leaf": 3}])
@pytest.mark.parametrize("n_classes", [2, 40])
def test_a_wide_table_of_sparse_columns(n_classes, options):
    X, y = table(1500, ["one-hot"] * 270 + ["mostly zero"] * 25 + ["close clusters", "blanks"], n_classes)
    assert_same_forest(*fit_both(X, y, n_estimators=2, **options), X)


def test_a_tree_thousands_of_levels_deep():
    X, y = np.arange(3000.0)[:, None], np.arange(3000) % 2
    ours, theirs = fit_both(X, y, n_estimators=1, bootstrap=False)
    assert_same_forest(ours, theirs, X)
    assert ours.estimators_[0].get_depth() == 2999


@pytest.mark.parametrize("n_rows", [1, 3, 2500])
def test_new_rows_with_blanks_and_values_at_the_thresholds(n_rows):
    X, y = table(800, n_classes=3)
    ours, theirs = fit_both(X, y)
    rng = np.random.default_rng(0)
    tree = theirs.estimators_[0].tree_
    new = X[rng.integers(len(X), size=n_rows)]
    for row, node in zip(
        new,
        rng.choice(np.flatnonzero(np.isfinite(tree.threshold) & (tree.feature >= 0)), n_rows),
        strict=True,
    ):
        row[tree.feature[node]] = tree.threshold[node]
    new[rng.random(new.shape) < 0.1] = np.nan
    assert_same_forest(ours, theirs, new)
