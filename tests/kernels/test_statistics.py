"""Column statistics against exact arithmetic, NumPy and scikit-learn."""

import statistics

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.utils.sparsefuncs import mean_variance_axis

from fastsmote import _kernels
from fastsmote._common.threads import ONE_THREAD, Workers

LARGEST = np.finfo(np.float64).max


def awkward_columns(n_rows=700):
    rng = np.random.default_rng(0)
    normal = rng.normal(size=n_rows)
    is_rare = rng.random(n_rows) < 0.05
    return np.column_stack(
        [
            normal,
            normal + 1.7e9,
            -abs(normal) * 1e300 - 1e302,
            normal * 1e-300,
            np.round(normal * 9) * 5e-324,
            np.where(normal > 0, LARGEST, -LARGEST),
            np.where(is_rare, normal, 0),
            np.where(is_rare, np.nan, normal),
            np.where(np.arange(n_rows) == 3, 1e30, normal),
            np.where(is_rare, np.nan, 0.1),
            np.where(is_rare, 0.0, -0.0),
        ]
    )


LAYOUTS = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "blocks": lambda X: [X[:, :2], np.ascontiguousarray(X[:, 2:10]), X[:, 10:].copy()],
    "sparse": sparse.csr_matrix,
}


def assert_same_bits(found, expected):
    assert [part.tobytes() for part in found] == [part.tobytes() for part in expected]


def test_moments_equal_those_of_exact_arithmetic():
    X = awkward_columns()
    found = _kernels.column_moments(X, workers=ONE_THREAD)
    for column, (count, minimum, maximum, mean, deviation) in zip(X.T, zip(*found, strict=True), strict=True):
        present = column[~np.isnan(column)].tolist()
        assert (count, minimum, maximum) == (len(present), min(present), max(present))
        tolerance = maximum * 1e-13 - minimum * 1e-13
        assert_allclose(mean, statistics.mean(present), rtol=3e-16, atol=tolerance)
        assert_allclose(deviation, statistics.pstdev(present), rtol=1e-12)
    assert (found.means[9], found.deviations[9]) == (0.1, 0)


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_moments_have_the_same_bits_for_any_layout_threads_and_partitions(layout):
    X = awkward_columns(90_000)
    expected = _kernels.column_moments(X, workers=ONE_THREAD)
    assert_same_bits(_kernels.column_moments(layout(X), workers=Workers(3)), expected)

    shuffle = np.random.default_rng(0).permutation(len(X))
    assert_same_bits(_kernels.column_moments(layout(X), rows=shuffle, workers=Workers(2)), expected)

    parts = [layout(X[rows]) for rows in np.split(shuffle, [0, 1, 300, 5000])]
    extremes = _kernels.merge_extremes([_kernels.column_extremes(part, workers=ONE_THREAD) for part in parts])
    sums = sum(_kernels.column_sums(part, extremes=extremes, workers=ONE_THREAD) for part in parts)
    assert_same_bits(_kernels.moments_from(extremes, sums), expected)


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", "u4", "i8", "u8", "f2", "f4", ">f8"])
def test_moments_of_any_type_are_those_of_its_values(dtype):
    X = np.random.default_rng(0).integers(4, size=(300, 9)).astype(dtype)
    expected = _kernels.column_moments(X[::3].astype(float), workers=ONE_THREAD)
    assert_same_bits(_kernels.column_moments([X], rows=np.arange(0, 300, 3), workers=ONE_THREAD), expected)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
def test_a_column_with_no_value_or_an_infinite_one_has_no_moments(layout):
    found = _kernels.column_moments(layout([[np.nan, 1, 2], [np.nan, np.inf, 4]]), workers=ONE_THREAD)
    assert_array_equal(found.counts, [0, 2, 2])
    assert_array_equal(found.maxima, [-np.inf, np.inf, 4])
    assert_array_equal([found.means, found.deviations], [[np.nan, np.nan, 3], [np.nan, np.nan, 1]])


def test_a_row_beyond_the_table_is_refused():
    with pytest.raises(ValueError, match="out of range"):
        _kernels.column_moments(np.ones((3, 2)), rows=np.array([3]), workers=ONE_THREAD)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("width", [1, 2, 19])
@pytest.mark.parametrize("n_rows", [5, 8, 127, 129, 1000, 20_001])
def test_deviations_have_the_bits_of_numpy_and_scikit_learn(dtype, width, n_rows):
    X = (np.random.default_rng(n_rows).normal(size=(n_rows, width)) + 0.3).astype(dtype)
    # An old NumPy sums a long column one buffer at a time.
    usual = np.setbufsize(1 << 15)
    expected = X.std(axis=0)
    np.setbufsize(usual)
    assert_array_equal(_kernels.deviations(X, workers=ONE_THREAD), expected, strict=True)
    packed = sparse.csr_matrix(np.where(X > -0.2, X, 0))
    expected = np.sqrt(mean_variance_axis(packed, axis=0)[1])
    assert_array_equal(_kernels.deviations(packed, workers=ONE_THREAD), expected, strict=True)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_deviations_are_right_where_numpy_is_not(layout, dtype):
    limits = np.finfo(dtype)
    X = np.array([[0.1, limits.max, limits.tiny], [0.1, -limits.max, 3 * limits.tiny]] * 35, dtype)
    assert_allclose(_kernels.deviations(layout(X), workers=ONE_THREAD), [0, limits.max, limits.tiny], 1e-13)
