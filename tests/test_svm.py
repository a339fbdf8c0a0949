"""RadialSVC against scikit-learn's SVC."""

import doctest
import pickle
import platform

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn import datasets
from sklearn.exceptions import NotFittedError
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastsmote.svm
from fastsmote.svm import RadialSVC

# Elsewhere, compilers fuse libsvm's products and sums, which sends it along another path.
LIBSVM_ROUNDS_AS_WE_DO = platform.machine() in {"x86_64", "AMD64"}


def generated(n_rows=600, n_columns=8, **options):
    return datasets.make_classification(n_rows, n_columns, n_informative=5, random_state=0, **options)


def noise():
    rng = np.random.default_rng(0)
    return rng.normal(size=(2000, 4)), rng.random(2000) < 0.3


def standardised(X, y):
    return scale(X), y


def converted(convert):
    X, y = generated()
    return convert(X), y


def text_like():
    X = sparse.random(1200, 3000, density=0.004, format="csr", random_state=0)
    return sparse.hstack([X, generated(1200)[0] / 9], format="csr"), generated(1200)[1]


DATA = {
    "iris": lambda: datasets.load_iris(return_X_y=True),
    "wine": lambda: datasets.load_wine(return_X_y=True),
    "digits": lambda: datasets.load_digits(return_X_y=True),
    "cancer": lambda: datasets.load_breast_cancer(return_X_y=True),
    "cancer-standardised": lambda: standardised(*datasets.load_breast_cancer(return_X_y=True)),
    "imbalanced": lambda: generated(5000, weights=[0.9]),
    "wide": lambda: generated(500, 520),
    "noise": noise,
    "float32": lambda: converted(lambda X: X.astype(np.float32)),
    "fortran": lambda: converted(np.asfortranarray),
    "csc": lambda: converted(lambda X: sparse.csc_array(X * (X > 0.5))),
    "text": text_like,
}


def assert_same_support(ours, theirs):
    if LIBSVM_ROUNDS_AS_WE_DO:
        assert_array_equal(ours, theirs)
    else:
        assert len(np.setxor1d(ours, theirs)) <= 2 + 0.01 * len(theirs)


@pytest.mark.parametrize("name", DATA)
def test_support_and_predictions_are_those_of_svc(name):
    X, y = DATA[name]()
    ours, theirs = RadialSVC().fit(X, y), SVC().fit(X, y)
    assert_same_support(ours.support_, theirs.support_)
    assert_array_equal(ours.classes_, theirs.classes_)
    assert np.mean(ours.predict(X[:500]) != theirs.predict(X[:500])) <= 0.002


@pytest.mark.skipif(not LIBSVM_ROUNDS_AS_WE_DO, reason="any of the duplicates is a right answer")
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("seed", range(3))
def test_the_same_duplicates_are_chosen(seed, n_classes):
    rng = np.random.default_rng(seed)
    X = rng.integers(5, size=(2000, 3))
    y = (X[:, 0] + rng.integers(3, size=2000)) * n_classes // 7
    assert_array_equal(RadialSVC().fit(X, y).support_, SVC().fit(X, y).support_)


@pytest.mark.parametrize(
    ("X", "y"),
    [
        (np.zeros((30, 2)), np.arange(30) % 4 == 0),
        (np.full((30, 2), 7.0), np.arange(30) % 3),
        (sparse.csr_matrix((30, 2)), np.arange(30) % 4 == 0),
        ([[0.0], [1.0]], [0, 1]),
        (np.arange(12.0)[:, None], [0] * 10 + [1, 2]),
        (np.tile([[0.0], [1.0]], (20, 1)), np.arange(40) % 5 == 0),
    ],
    ids=["zeros", "constant", "empty-rows", "two-rows", "one-row-classes", "twins-disagree"],
)
def test_degenerate_data(X, y):
    ours, theirs = RadialSVC().fit(X, y), SVC().fit(X, y)
    assert_same_support(ours.support_, theirs.support_)
    assert_array_equal(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("exponent", [-1000, -400, 400, 1000])
def test_the_scale_does_not_matter(exponent, container):
    X, y = generated()
    scaled = container(np.ldexp(X, exponent))
    ours, expected = RadialSVC().fit(scaled, y), RadialSVC().fit(container(X), y)
    assert_array_equal(ours.support_, expected.support_)
    assert_array_equal(ours.predict(scaled), expected.predict(X))


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_common_offset_does_not_matter(container):
    X, y = generated()
    ours, expected = RadialSVC().fit(container(X + 1e9), y), RadialSVC().fit(X, y)
    assert len(np.setxor1d(ours.support_, expected.support_)) <= 2
    assert np.mean(ours.predict(X + 1e9) != expected.predict(X)) < 0.005


def test_rows_beyond_overflow_are_predicted_as_far_rows():
    model = RadialSVC().fit(*generated())
    assert model.predict(np.full((1, 8), 1e308)) == model.predict(np.full((1, 8), 1e3))


def test_the_model_does_not_depend_on_threads():
    X, y = generated(3000, 50, n_classes=3)
    assert_array_equal(RadialSVC(n_jobs=1).fit(X, y).support_, RadialSVC(n_jobs=3).fit(X, y).support_)


@pytest.mark.parametrize("fitted_on", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("asked_with", [np.float32, sparse.csr_matrix])
def test_prediction_takes_any_storage(fitted_on, asked_with):
    X, y = generated(n_classes=3)
    expected = RadialSVC().fit(X, y).predict(X)
    assert_array_equal(RadialSVC().fit(fitted_on(X), y).predict(asked_with(X)), expected)


def test_a_pickle_holds_only_the_support_vectors():
    X, y = generated(4000, class_sep=4, flip_y=0)
    y = np.array(["no", "yes"])[y]
    stored = pickle.dumps(RadialSVC().fit(X, y))
    assert len(stored) < X.nbytes / 10
    assert_array_equal(pickle.loads(stored).predict(X), SVC().fit(X, y).predict(X))


def test_bad_input_is_refused():
    with pytest.raises(NotFittedError):
        RadialSVC().predict([[0.0]])
    with pytest.raises(ValueError, match="greater than one"):
        RadialSVC().fit([[0.0], [1.0]], [1, 1])
    with pytest.raises(ValueError, match="NaN"):
        RadialSVC().fit([[0.0], [np.nan]], [0, 1])


@parametrize_with_checks([RadialSVC()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_the_docstring_example():
    assert doctest.testmod(fastsmote.svm).failed == 0
