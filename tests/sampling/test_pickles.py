"""What users store must open in every later release."""

import copy
import pickle
import pickletools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC

from fastsmote import MGS, Plan
from support import CASES, assert_same_result, blobs, is_before, make

#: Each file was written by the release in its name, and is never to be written again.
PICKLES = Path(__file__).parents[1] / "pickles"
#: Each is (X, y, [(fitted, result)]).
EARLY = ["0.1.0", "c29a8fb"]
#: Each is a dict: "X", and lists of (fitted, y, result). "own" holds nothing of scikit-learn's. "models"
#: does, so it is pickled on its own, by the version under "scikit-learn".
LATER = sorted({path.stem for path in PICKLES.glob("*.pickle")}.difference(EARLY))

pytestmark = pytest.mark.filterwarnings("ignore")
needs_numpy_2 = pytest.mark.skipif(is_before("numpy", 2), reason="NumPy 1 cannot open the stored arrays.")


@pytest.mark.parametrize("case", CASES)
def test_a_fitted_sampler_pickles_small_under_public_paths(case):
    X, y = blobs((3000, 60), width=12)
    X = (X + y[:, None]).round()
    sampler = make(case)
    result = sampler.fit_resample(X, y)
    stored = pickle.dumps(sampler)
    words = [word for _, word, _ in pickletools.genops(stored) if isinstance(word, str)]
    assert [word for word in words if word.startswith("fastsmote") and "._" in word] == []
    # `sample_indices_` and a clusterer's `labels_` have a number for each row.
    assert len(stored) < 20_000 + 16 * max(len(y), len(result[1])) < X.nbytes / 2
    assert_same_result(pickle.loads(stored).fit_resample(X, y), sampler.fit_resample(X, y))


def stored_by(release):
    return pickle.loads((PICKLES / f"{release}.pickle").read_bytes())


@pytest.mark.parametrize("release", EARLY)
def test_released_pickles_open_whole(release):
    X, y, entries = stored_by(release)
    for fitted, expected in entries:
        assert fitted.n_features_in_ == X.shape[1]
        holds_a_model = hasattr(fitted, "predict_proba") or hasattr(fitted, "kmeans_estimator")
        if holds_a_model and not sklearn.__version__.startswith("1.9."):
            # Another release cannot run 1.9's models, and its k-means can find other clusters.
            continue
        if hasattr(fitted, "predict_proba"):
            np.testing.assert_allclose(fitted.predict_proba(X), expected)
            np.testing.assert_allclose(copy.deepcopy(fitted).fit(X, y).predict_proba(X), expected, atol=1e-3)
        elif hasattr(fitted, "kneighbors"):
            np.testing.assert_array_equal(fitted.kneighbors(return_distance=False), expected)
        else:
            if hasattr(fitted, "svm_estimator_"):
                assert (fitted.svm_estimator_.predict(X) == y).mean() > 0.7
            if isinstance(fitted, MGS):
                # It gets the new default, and the upgrade step gives the stored rows.
                assert fitted.get_params()["clip"]
                fitted.set_params(clip=False)
            np.testing.assert_allclose(clone(fitted).fit_resample(X, y)[0], expected)
            np.testing.assert_allclose(fitted.fit_resample(X, y)[0], expected)


@needs_numpy_2
@pytest.mark.parametrize("release", LATER)
def test_released_samplers_searches_and_plans_open_whole(release):
    stored = stored_by(release)
    X = stored["X"]
    for fitted, y, expected in stored["own"]:
        if isinstance(fitted, Plan):
            np.testing.assert_allclose(fitted.resample()[0], expected)
        elif hasattr(fitted, "kneighbors"):
            np.testing.assert_array_equal(fitted.kneighbors(return_distance=False), expected)
        else:
            assert fitted.n_features_in_ == X.shape[1]
            np.testing.assert_allclose(clone(fitted).fit_resample(X, y)[0], expected)
            np.testing.assert_allclose(fitted.fit_resample(X, y)[0], expected)


@needs_numpy_2
@pytest.mark.parametrize("release", LATER)
def test_released_models_open_whole(release):
    stored = stored_by(release)
    if stored["scikit-learn"].split(".")[:2] != sklearn.__version__.split(".")[:2]:
        pytest.skip("scikit-learn's estimators open only in the release that pickled them.")
    X = stored["X"]
    for fitted, y, expected in pickle.loads(stored["models"]):
        np.testing.assert_allclose(fitted.predict_proba(X), expected)
        np.testing.assert_allclose(fitted.fit(X, y).predict_proba(X), expected, atol=1e-3)


def fitted_on_marked_rows(sampler):
    X, y = blobs()
    X[:, -1] += 7_654_321
    sampler.fit_resample(X, y)
    return X, sampler


HOLDING_HELPERS = [
    make("SMOTE", k_neighbors=NearestNeighbors()),
    make("SMOTENC", categorical_encoder=OneHotEncoder()),
    make("SVMSMOTE", svm_estimator=SVC()),
    make("NCR", n_neighbors=KNeighborsClassifier()),
    make("SMOTEENN", enn=make("ENN", n_neighbors=NearestNeighbors())),
    make("Centroids", sampling_strategy={0: 150}),
]


@pytest.mark.parametrize(
    "sampler", [*map(make, CASES), *HOLDING_HELPERS], ids=lambda item: type(item).__name__
)
def test_a_pickle_holds_no_value_of_the_training_rows(sampler):
    X, sampler = fitted_on_marked_rows(sampler)
    stored = pickle.dumps(sampler)
    # A Python float is pickled with its bytes reversed.
    assert not any(value.tobytes()[::step] in stored for value in np.unique(X) for step in (1, -1))
    restored = pickle.loads(stored)
    assert vars(restored).keys() == vars(sampler).keys()
    assert restored.sampling_strategy_ == sampler.sampling_strategy_
    np.testing.assert_array_equal(
        getattr(restored, "sample_indices_", 0), getattr(sampler, "sample_indices_", 0)
    )


def test_a_pickle_holds_no_level_and_no_shifted_helper():
    X, y = blobs()
    frame = pd.DataFrame(
        {"time": (X[:, 0] * 1e9).astype(int) + 2**60, "id": [f"secret{i}" for i in range(len(y))]}
    )
    for sampler in (make("SMOTENC"), make("SMOTEN"), make("SMOTENC", k_neighbors=NearestNeighbors())):
        sampler.fit_resample(frame, y)
        assert b"secret" not in pickle.dumps(sampler)


def test_pickling_and_copying_leave_the_helpers_fitted():
    X, sampler = fitted_on_marked_rows(make("SVMSMOTE"))
    expected = sampler.svm_estimator_.predict(X)
    pickle.dumps(sampler)
    for twin in (sampler, copy.copy(sampler), copy.deepcopy(sampler)):
        np.testing.assert_array_equal(twin.svm_estimator_.predict(X), expected)


@pytest.mark.parametrize("case", ["ROSE", "MGS", "SMOTENC", "Borderline2"])
def test_a_large_plan_pickles(case):
    plan = make(case, sampling_strategy={1: 50_000}).plan(*blobs())
    assert_same_result(pickle.loads(pickle.dumps(plan)).resample(), plan.resample())
