"""ClusterCentroids' own k-means against scikit-learn's."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from fastsmote import ClusterCentroids
from support import blobs


@pytest.mark.parametrize(
    ("counts", "width"),
    [((3000, 1), 3), ((5000, 7), 2), ((6000, 150), 9), ((4000, 1100), 20), ((900, 60), 300)],
)
@pytest.mark.parametrize("seed", [0, 1])
def test_the_fitted_estimator_is_scikit_learns(counts, width, seed):
    X, y = blobs(counts, width, seed)
    X[:, 0] = X[:, 0] * 20 + 1e4
    sampler = ClusterCentroids(random_state=seed, metric="euclidean")
    X_res, y_res = sampler.fit_resample(X, y)
    ours, theirs = sampler.estimator_, KMeans(counts[1], random_state=seed).fit(X[y == 0])
    np.testing.assert_allclose(X_res[y_res == 0], theirs.cluster_centers_, rtol=1e-12, atol=1e-12)
    np.testing.assert_array_equal(ours.labels_, theirs.labels_, strict=True)
    assert (ours.n_iter_, ours.inertia_) == (theirs.n_iter_, pytest.approx(theirs.inertia_))
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    np.testing.assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())


def test_threads_and_float32_change_no_cluster():
    X, y = blobs((9000, 200), 10)
    X = X.astype(np.float32)
    expected = ClusterCentroids(random_state=0, n_jobs=1).fit_resample(X.astype(np.float64), y)[0]
    found = ClusterCentroids(random_state=0, n_jobs=3).fit_resample(X, y)[0]
    np.testing.assert_array_equal(found, expected.astype(np.float32), strict=True)


@pytest.mark.parametrize("exponent", [-900, 900])
def test_any_scale_gives_the_same_clusters(exponent):
    X, y = blobs()
    sampler = ClusterCentroids(random_state=0)
    expected = np.ldexp(sampler.fit_resample(X, y)[0], exponent)
    np.testing.assert_array_equal(sampler.fit_resample(np.ldexp(X, exponent), y)[0], expected)


def test_too_few_distinct_rows_are_repeated_with_a_warning():
    X, y = np.arange(40.0)[:, None] % 3, np.arange(40) >= 35
    with pytest.warns(ConvergenceWarning, match="Only 3 of the 5 clusters"):
        X_res, y_res = ClusterCentroids(random_state=0).fit_resample(X, y)
    assert sorted(set(X_res[~y_res, 0].round(12))) == [0, 1, 2]
    assert (~y_res).sum() == 5


def test_sparse_rows_get_the_clusters_of_their_dense_form():
    X, y = blobs((900, 60), 10)
    X[abs(X) < 1] = 0
    sampler = ClusterCentroids(random_state=0, voting="soft")
    found = sampler.fit_resample(sparse.csr_array(X), y)[0]
    np.testing.assert_array_equal(found.toarray(), sampler.fit_resample(X, y)[0])
