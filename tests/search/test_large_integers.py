"""Integers beyond a float's precision stay apart, and fitted helpers still speak the user's units."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

from fastsmote import MGS
from support import NEED_NUMBERS, blobs, dense, make

X, Y = blobs()
SMALL = (X * 1000).astype(np.int64)
STAMPS = SMALL * 10**9 + 17 * 10**17


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("case", [case for case in NEED_NUMBERS if case not in ("SVMSMOTE", "Hardness")])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_an_offset_of_two_to_the_sixty_changes_no_row(case, container):
    found, expected = (
        dense(make(case).fit_resample(container(SMALL + shift), Y)[0]) - shift for shift in (2**60, 0)
    )
    np.testing.assert_allclose(found, expected, atol=case in ("Centroids", "MGS", "ROSE"))


def test_a_sparse_column_of_large_integers_may_have_zeros():
    data = np.where(np.arange(len(Y))[:, None] % 9 == 8, 0, SMALL - 2**60)
    found, expected = (make("ENN").plan(side, Y).source for side in (sparse.csr_array(data), data))
    np.testing.assert_array_equal(found, expected)


def with_blanks(container, shift):
    """Nullable integers, with blanks in the first row of each class among others."""
    is_blank = np.random.default_rng(0).random(SMALL.shape) < 0.1
    is_blank[np.unique(Y, return_index=True)[1], 0] = True
    if container == "objects":
        return np.where(is_blank, None, (SMALL + shift).astype(object))
    table = pa.table({f"x{j}": pa.array(SMALL[:, j] + shift, mask=is_blank[:, j]) for j in range(X.shape[1])})
    if container == "pandas":
        return table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    return pl.from_arrow(table) if container == "polars" else table


def less(result, shift):
    result = result.to_arrow() if isinstance(result, pl.DataFrame) else result
    rows = (
        result if isinstance(result, np.ndarray) else zip(*pa.table(result).to_pydict().values(), strict=True)
    )
    return [[np.nan if value is None else value - shift for value in row] for row in rows]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("case", [case for case in NEED_NUMBERS if case not in ("SVMSMOTE", "Hardness")])
@pytest.mark.parametrize("container", ["pandas", "polars", "arrow", "objects"])
def test_the_offset_changes_no_row_among_blanks(case, container):
    found, expected = (
        less(make(case).fit_resample(with_blanks(container, shift), Y)[0], shift) for shift in (2**60, 0)
    )
    np.testing.assert_allclose(found, expected, atol=1, rtol=0)


def test_the_offset_changes_no_category_that_mgs_copies():
    found, expected = (
        MGS(random_state=0).fit_resample(with_blanks("pandas", shift).assign(level=SMALL[:, 1] % 7 > 3), Y)[0]
        for shift in (2**60, 0)
    )
    assert found["level"].tolist() == expected["level"].tolist()


def fitted(case, **params):
    sampler = make(case, **params)
    sampler.fit_resample(STAMPS, Y)
    return sampler


def test_classifiers_take_the_users_rows():
    voter = KNeighborsClassifier(3)
    for classifier in (
        fitted("CNN").estimators_[0],
        fitted("SVMSMOTE").svm_estimator_,
        fitted("NCR", n_neighbors=voter).nn_,
    ):
        predictions = classifier.predict(STAMPS)
        assert len(set(predictions)) == 2
        assert classifier.score(STAMPS, Y) == (predictions == Y).mean() > 0.8


def test_clusterers_take_and_show_the_users_rows():
    clusterer = fitted("KMeansSMOTE").kmeans_estimator_
    np.testing.assert_array_equal(clusterer.predict(STAMPS), clusterer.labels_)
    sampler = make("Centroids")
    X_res, y_res = sampler.fit_resample(STAMPS, Y)
    np.testing.assert_allclose(sampler.estimator_.cluster_centers_, X_res[y_res == 0], rtol=1e-15)


def test_a_neighbour_object_takes_the_users_rows():
    distances, rows = fitted("SMOTE", k_neighbors=NearestNeighbors()).nn_k_.kneighbors(STAMPS[Y == 1], 1)
    assert rows.ravel().tolist() == list(range(Y.sum()))
    assert not distances.any()
