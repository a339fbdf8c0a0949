"""Each selection rule against a naive version of it, on data full of ties."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from support import assert_same_result, blobs, labelled, make, naive_neighbors, squared_distances

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*(removed every row|number of the samples|clusters have rows)"
)

SELECTORS = [
    "RUS",
    "NearMiss1",
    "NearMiss2",
    "NearMiss3",
    "Tomek",
    "ENN",
    "ENN-mode",
    "RENN",
    "AllKNN",
    "CNN",
    "OSS",
    "NCR",
    "Hardness",
]


def kept(case, X, y, **params):
    """The rows kept, which must not depend on whether X is sparse."""
    results = [make(case, **params).plan(data, y).source.tolist() for data in (X, sparse.csr_array(X))]
    assert results[0] == results[1]
    return results[0]


def mode(labels):
    return np.bincount(labels).argmax()


def minority(y):
    return np.bincount(y).argmin()


def by_class(rows, y):
    return sorted(rows, key=lambda row: (y[row], row))


def edit(X, y, rows, k, kind):
    near = y[rows][naive_neighbors(X[rows], k)]
    agrees = (
        (near == y[rows, None]).all(axis=1) if kind == "all" else [mode(labels) for labels in near] == y[rows]
    )
    return rows[agrees | (y[rows] == minority(y))]


def unlinked(X, y, rows, targeted):
    partner = naive_neighbors(X[rows], 1)[:, 0]
    is_link = (partner[partner] == np.arange(len(rows))) & (y[rows][partner] != y[rows])
    return rows[~(is_link & targeted[rows])]


def vote(X, y, store, row, k):
    store = np.sort(store)
    return mode(y[store[squared_distances(X[[row]], X[store])[0].argsort(kind="stable")[:k]]])


@pytest.mark.parametrize("case", SELECTORS)
@given(labelled())
def test_the_result_is_the_rows_named_and_the_minority_is_whole(case, sample):
    X, y = sample
    sampler = make(case)
    X_res, y_res = sampler.fit_resample(X, y)
    np.testing.assert_array_equal(X_res, X[sampler.sample_indices_])
    np.testing.assert_array_equal(y_res, y[sampler.sample_indices_])
    assert len(set(sampler.sample_indices_)) == len(y_res)
    assert (y_res == minority(y)).sum() == np.bincount(y).min()


@given(labelled(tied=True), st.sampled_from(["auto", "all"]))
def test_tomek_links(sample, strategy):
    X, y = sample
    expected = unlinked(X, y, np.arange(len(y)), (y != minority(y)) | (strategy == "all"))
    assert kept("Tomek", X, y, sampling_strategy=strategy) == expected.tolist()


@given(labelled(tied=True), st.integers(1, 6), st.sampled_from(["all", "mode"]))
def test_editing(sample, k, kind):
    X, y = sample
    assert kept("ENN", X, y, n_neighbors=k, kind_sel=kind) == by_class(
        edit(X, y, np.arange(len(y)), k, kind), y
    )


@pytest.mark.parametrize(("case", "ks"), [("RENN", [3] * 100), ("AllKNN", [1, 2, 3])])
@given(labelled(tied=True), st.sampled_from(["all", "mode"]))
def test_repeated_editing(case, ks, sample, kind):
    X, y = sample
    rows = np.arange(len(y))
    for k in ks:
        before, rows = rows, edit(X, y, rows, k, kind)
        if np.bincount(y[rows], minlength=y.max() + 1).min() < np.bincount(y).min() or (
            case == "RENN" and len(rows) == len(before)
        ):
            break
    assert kept(case, X, y, kind_sel=kind) == by_class(rows, y)


@given(labelled(tied=True), st.integers(1, 5))
def test_neighbourhood_cleaning(sample, k):
    X, y = sample
    rows, near = set(edit(X, y, np.arange(len(y)), k, "mode")), naive_neighbors(X, k)
    for row in np.flatnonzero(y == minority(y)):
        if mode(y[[row, *near[row, :-1]]]) != y[row]:
            rows -= {other for other in near[row] if y[other] != y[row]}
    assert kept("NCR", X, y, n_neighbors=k) == sorted(rows)


@pytest.mark.parametrize("case", ["CNN", "OSS"])
@given(labelled(tied=True), st.integers(1, 4), st.integers(1, 9))
def test_condensing(case, sample, k, n_seeds):
    X, y = sample
    rng, protected, expected = np.random.RandomState(0), np.flatnonzero(y == minority(y)).tolist(), []
    for label in np.unique(y):
        rows = np.flatnonzero(y == label)
        if label == minority(y):
            expected += protected
            continue
        seeds, added = rows[rng.randint(0, len(rows), n_seeds)].tolist(), []
        for row in rows:
            if (
                row not in seeds
                and vote(X, y, protected + seeds + (added if case == "CNN" else []), row, k) != label
            ):
                added.append(row)
        expected += seeds + added
    if case == "OSS":
        # A seed that was drawn twice is its own nearest row, so it is in no link.
        rows, copies = np.unique(expected, return_counts=True)
        partner = naive_neighbors(X[rows], 1)[:, 0]
        partner[copies > 1] = np.flatnonzero(copies > 1)
        is_link = (partner[partner] == np.arange(len(rows))) & (y[rows][partner] != y[rows])
        expected = [row for row in expected if y[row] == minority(y) or row not in rows[is_link]]
    assert kept(case, X, y, n_neighbors=k, n_seeds_S=n_seeds) == expected


def test_a_seed_that_is_drawn_many_times_stays_a_neighbour():
    # The minority has so few distinct rows that the engine drops their copies.
    rng = np.random.default_rng(1)
    X = np.vstack([rng.normal(size=(1000, 3)), rng.normal(size=(5, 3))[rng.integers(5, size=400)]])
    y = np.repeat([0, 1], [1000, 400])
    ours, theirs = (make("OSS", original, random_state=1, n_seeds_S=200) for original in (False, True))
    assert_same_result(ours.fit_resample(X, y), theirs.fit_resample(X, y))


@given(labelled(tied=True), st.sampled_from([1, 2, 3]))
def test_nearmiss(sample, version):
    X, y = sample
    protected, expected = np.flatnonzero(y == minority(y)), []
    for label in np.unique(y):
        rows = np.flatnonzero(y == label)
        if label != minority(y):
            if version == 3:
                rows = np.unique(
                    rows[squared_distances(X[protected], X[rows]).argsort(axis=1, kind="stable")[:, :3]]
                )
            distances = np.sqrt(np.sort(squared_distances(X[rows], X[protected])))
            scores = (distances[:, -3:] if version == 2 else distances[:, :3]).sum(axis=1)
            rows = rows[(-scores if version == 3 else scores).argsort(kind="stable")[: len(protected)]]
        expected += rows.tolist()
    assert kept("NearMiss1", X, y, version=version) == expected


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize(("width", "digits", "k"), [(2, 0, 3), (5, 1, 1), (30, 9, 3), (18, 0, 11)])
@pytest.mark.parametrize("scale", [1e-160, 1e-3, 1e154])
def test_nearmiss_keeps_a_few_rows_as_the_start_of_its_whole_ranking(metric, width, digits, k, scale):
    X, y = blobs((2500, 40), width)
    X = X.round(digits) * scale
    few, every = (
        kept("NearMiss1", X, y, metric=metric, n_neighbors=k, sampling_strategy={0: count})
        for count in (25, 2500)
    )
    assert few[:25] == every[:25]


@pytest.mark.parametrize(("case", "cleaner"), [("SMOTEENN", "ENN"), ("SMOTETomek", "Tomek")])
@given(labelled())
def test_a_combination_is_its_steps_in_turn_with_their_provenance(case, cleaner, sample):
    first, both = make("SMOTE").plan(*sample), make(case).plan(*sample)
    second = make(cleaner, sampling_strategy="all").plan(*first.resample())
    np.testing.assert_array_equal(both.resample()[0], second.resample()[0])
    for name in ("source", "neighbor", "step", "is_synthetic"):
        np.testing.assert_array_equal(getattr(both, name), getattr(first, name)[second.source])


@given(labelled())
def test_hard_centroids_are_the_first_rows_nearest_to_the_centres(sample):
    X, y = sample
    sampler = make("Centroids-hard", sampling_strategy="majority")
    source, rows = sampler.plan(X, y).source, np.flatnonzero(y == np.bincount(y).argmax())
    distances = squared_distances(sampler.estimator_.cluster_centers_, X[rows])
    chosen = rows.searchsorted(source[np.isin(source, rows)])
    np.testing.assert_allclose(distances[np.arange(len(chosen)), chosen], distances.min(axis=1), atol=1e-12)


def test_a_long_condensing_pass_spans_batches():
    X, y = blobs((700, 30), width=3)
    store = [*np.flatnonzero(y == 1), np.flatnonzero(y == 0)[np.random.RandomState(0).randint(700)]]
    for row in np.flatnonzero(y == 0):
        if row not in store and vote(np.round(X * 2), y, store, row, 1) != 0:
            store.append(row)
    assert sorted(kept("CNN", np.round(X * 2), y)) == sorted(store)
