"""Same parameters, same seed, same rows as imbalanced-learn."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder
from sklearn.svm import SVC

from support import SHARED_WITH_IMBLEARN, assert_same_result, blobs, dense, labelled, make

pytestmark = pytest.mark.filterwarnings("ignore")

# SMOTEN's distances nearly always tie, so it has tests of its own.
UNTIED = [case for case in SHARED_WITH_IMBLEARN if case != "SMOTEN"]


def data(case, counts=(150, 40), width=4):
    # imbalanced-learn's condensing is right only when the one targeted class comes first.
    X, y = blobs(counts[:2] if case == "CNN" else counts, width, shuffle=case != "CNN")
    if case == "SVMSMOTE" and width > 20:
        # Its SVMSMOTE makes the count asked only when some support vectors are safe and some in danger.
        X[:, :3] += 2 * np.eye(3)[y]
    return X, y


def assert_same(case, X, y, **params):
    ours, theirs = make(case, **params), make(case, original=True, **params)
    result = ours.fit_resample(X, y)
    expected = theirs.fit_resample(X, y)
    if case == "Centroids" and X.dtype == np.float32:
        # Our means are summed in float64.
        np.testing.assert_allclose(result[0], expected[0], atol=1e-6)
        expected = result[0].astype(expected[0].dtype), expected[1]
    assert_same_result(result, expected)
    return ours, theirs, result


@pytest.mark.parametrize("case", UNTIED)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(("counts", "width"), [((150, 40), 4), ((160, 35, 70), 24)])
def test_rows_and_attributes(case, dtype, counts, width):
    X, y = data(case, counts, width)
    ours, theirs, _ = assert_same(case, X.astype(dtype), y)
    public = {name for name in vars(theirs) if not name.startswith("_")}
    assert public <= set(vars(ours))
    for name in public & {
        "sampling_strategy_",
        "n_features_in_",
        "n_iter_",
        "classes_to_clean_",
        "voting_",
        "shrinkage_",
    }:
        assert getattr(ours, name) == getattr(theirs, name)
    if "sample_indices_" in public and case != "RENN":
        np.testing.assert_array_equal(ours.sample_indices_, theirs.sample_indices_, strict=True)
    for name in public & {"nn_", "nn_k_", "nn_m_", "nn_ver3_"}:
        assert getattr(ours, name).n_neighbors == getattr(theirs, name).n_neighbors


@pytest.mark.parametrize("case", UNTIED)
def test_a_shared_stream_is_left_in_the_same_state(case):
    X, y = data(case, (400, 35, 70) if case == "ADASYN" else (160, 35, 70))
    ours, theirs = np.random.RandomState(3), np.random.RandomState(3)
    result = make(case, random_state=ours).fit_resample(X, y)
    assert_same_result(result, make(case, True, theirs).fit_resample(X, y))
    assert ours.rand() == theirs.rand()


@pytest.mark.parametrize("case", [case for case in UNTIED if case not in ("Borderline2", "SMOTENC")])
@pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.csc_matrix])
def test_sparse_rows(case, container):
    X, y = data(case, (160, 35, 70), 12)
    X[:, 1:][abs(X[:, 1:]) < 0.8] = 0
    ours, theirs = (make(case, original).fit_resample(container(X), y) for original in (False, True))
    assert type(ours[0]) is container
    np.testing.assert_allclose(dense(ours[0]), dense(theirs[0]), rtol=1e-13, atol=1e-15)
    np.testing.assert_array_equal(ours[1], theirs[1])


@pytest.mark.parametrize("case", UNTIED)
def test_frames_and_their_index(case):
    X, y = data(case)
    index = [f"row{i}" for i in range(len(y))]
    X, y = pd.DataFrame(X, index, list("abcd")), pd.Series(y, index, name="label")
    ours, theirs = (make(case, original).fit_resample(X, y) for original in (False, True))
    # NumPy sums a frame's columns in another order than an array's, which moves a mean's last bit.
    pd.testing.assert_frame_equal(
        ours[0], theirs[0], check_exact=case not in ("ROSE", "Centroids"), rtol=1e-12
    )
    pd.testing.assert_series_equal(ours[1], theirs[1])


@pytest.mark.parametrize(
    ("case", "strategy"),
    [
        *(("SMOTE", name) for name in ("minority", "not minority", "not majority", "all")),
        *(("RUS", name) for name in ("majority", "not minority", "not majority", "all")),
        *(
            (case, name)
            for case in ("ENN", "Tomek", "OSS", "NCR")
            for name in ("majority", "not majority", "all", [2, 1])
        ),
        ("SMOTE", {2: 99, 1: 35}),
        ("SMOTE", lambda y: {1: len(y)}),
        ("RUS", {0: 0, 2: 50}),
        ("NearMiss1", "all"),
    ],
)
def test_every_form_of_strategy(case, strategy):
    ours, theirs, _ = assert_same(case, *blobs((160, 35, 70)), sampling_strategy=strategy)
    assert ours.sampling_strategy_ == theirs.sampling_strategy_


@pytest.mark.parametrize("case", ["SMOTE", "RUS", "SMOTEENN"])
@pytest.mark.parametrize("ratio", [0.3, 0.77, 1.0])
def test_a_ratio(case, ratio):
    assert_same(case, *blobs(), sampling_strategy=ratio)


MANHATTAN = NearestNeighbors(n_neighbors=4, metric="manhattan")


@pytest.mark.parametrize(
    ("case", "params"),
    [
        ("SMOTE", {"k_neighbors": 1}),
        ("SMOTE", {"k_neighbors": 39}),
        ("SMOTE", {"k_neighbors": MANHATTAN}),
        ("Borderline2", {"k_neighbors": MANHATTAN, "m_neighbors": MANHATTAN}),
        ("Borderline1", {"k_neighbors": 35, "m_neighbors": 41}),
        ("ADASYN", {"n_neighbors": MANHATTAN}),
        ("SVMSMOTE", {"svm_estimator": SVC(kernel="linear"), "out_step": 0.9}),
        ("KMeansSMOTE", {"kmeans_estimator": 1}),
        ("SMOTENC", {"k_neighbors": MANHATTAN}),
        ("SMOTENC", {"k_neighbors": 4, "categorical_encoder": OneHotEncoder(categories=[[0.0, 1.0, 2.0]])}),
        ("ROSE", {"shrinkage": {1: 2.0}}),
        ("RUS", {"replacement": True}),
        *(
            (case, {"n_neighbors": MANHATTAN})
            for case in ("NearMiss1", "NearMiss2", "ENN", "ENN-mode", "RENN", "NCR")
        ),
        ("NearMiss3", {"n_neighbors_ver3": MANHATTAN, "n_neighbors": 5}),
        ("ENN-mode", {"n_neighbors": 4}),
        ("RENN", {"max_iter": 2}),
        ("AllKNN", {"n_neighbors": 9, "allow_minority": True}),
        ("NCR", {"n_neighbors": 4, "threshold_cleaning": 2.0}),
        ("NCR", {"edited_nearest_neighbours": make("ENN", original=True)}),
        *((case, {"n_neighbors": k, "n_seeds_S": 30}) for case in ("CNN", "OSS") for k in (1, 2, 3)),
        *((case, {"n_neighbors": KNeighborsClassifier(3, p=1)}) for case in ("CNN", "OSS")),
        ("Hardness", {"estimator": None}),
        ("SMOTEENN", {"smote": make("SMOTE", True, k_neighbors=2), "enn": make("ENN-mode", True)}),
        ("SMOTETomek", {"tomek": make("Tomek", True)}),
    ],
)
def test_other_parameters(case, params):
    assert_same(case, *data(case), **params)


@pytest.mark.parametrize(
    "case", ["SMOTE", "Borderline1", "Borderline2", "SMOTENC", "NearMiss2", "Tomek", "ENN", "SMOTEENN"]
)
@given(labelled(tied=False), st.integers(0, 2**32 - 1))
def test_any_data_and_seed(case, sample, seed):
    assert_same(case, *sample, random_state=seed)


@pytest.mark.parametrize("case", ["SMOTE", "Tomek", "ENN", "ENN-mode", "SMOTEENN", "SMOTETomek", "NearMiss1"])
@pytest.mark.parametrize("counts", [(3000, 2500), (4000, 300), (150,) * 29 + (100,)])
def test_the_shortcuts_on_larger_overlapping_data(case, counts):
    assert_same(case, *blobs(counts, 8))


def test_smotenc_on_text_and_categories():
    X, y = blobs((200, 60, 40), 5)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(X[:, :4]).add_prefix("x")
    frame["city"] = rng.choice(["Oslo", "Lima", "Agra", "Kyiv"], len(y))
    frame["size"] = pd.Categorical(rng.choice(["S", "M", "L"], len(y)), ["S", "M", "L", "unused"])
    ours, theirs = (
        make("SMOTENC", original, categorical_features=["size", "city"]) for original in (False, True)
    )
    pd.testing.assert_frame_equal(
        ours.fit_resample(frame, y)[0], theirs.fit_resample(frame, y)[0], check_exact=True
    )
    assert ours.median_std_ == pytest.approx(theirs.median_std_)
    for a, b in zip(
        ours.categorical_encoder_.categories_, theirs.categorical_encoder_.categories_, strict=True
    ):
        np.testing.assert_array_equal(a, b)


@pytest.mark.parametrize(
    "params", [{}, {"categorical_encoder": OrdinalEncoder(dtype=int)}, {"k_neighbors": MANHATTAN}]
)
def test_smoten_where_no_distances_tie(params):
    _, y = blobs((900, 60, 80))
    X = np.random.default_rng(0).integers(9, size=(len(y), 14)).astype(str).astype(object)
    assert_same("SMOTEN", X, y, **params)
