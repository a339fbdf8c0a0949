"""Data, samplers and naive references that several test modules share."""

import importlib
import subprocess
import sys
import textwrap
from importlib.metadata import version

import imblearn
import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.fixes import parse_version

import fastsmote


def is_before(package, *release):
    """Whether the installed `package` is older than, say, 1, 9."""
    return parse_version(version(package)).release < release


needs_the_same_trees = pytest.mark.skipif(
    is_before("scikit-learn", 1, 9), reason="Our trees follow scikit-learn 1.9's rules."
)


def sklearn_reads_names(frame):
    """An older scikit-learn takes a frame of polars 2 for an array."""
    return hasattr(FunctionTransformer().fit(frame), "feature_names_in_")


def skl2onnx():
    """The module. It lags behind scikit-learn, and the test is skipped on a release that it cannot import."""
    if is_before("scikit-learn", 1, 10):
        return importlib.import_module("skl2onnx")
    return pytest.importorskip("skl2onnx", exc_type=ImportError)


def few_clusters(y):
    """The centre of a cluster of two is tied between its rows, so keep the clusters large."""
    labels, counts = np.unique(y, return_counts=True)
    return {labels[counts.argmax()]: min(4, counts.max())}


#: One entry for each distinct algorithm: a class name and its parameters.
CASES = {
    "SMOTE": ("SMOTE", {}),
    "Borderline1": ("BorderlineSMOTE", {}),
    "Borderline2": ("BorderlineSMOTE", {"kind": "borderline-2"}),
    "ADASYN": ("ADASYN", {}),
    "SVMSMOTE": ("SVMSMOTE", {}),
    "KMeansSMOTE": (
        "KMeansSMOTE",
        {"kmeans_estimator": 3, "cluster_balance_threshold": 0.02, "density_exponent": 2},
    ),
    "MGS": ("MGS", {}),
    "SMOTENC": ("SMOTENC", {"categorical_features": [-1]}),
    "SMOTEN": ("SMOTEN", {}),
    "ROS": ("RandomOverSampler", {}),
    "ROSE": ("RandomOverSampler", {"shrinkage": 0.7}),
    "RUS": ("RandomUnderSampler", {}),
    "NearMiss1": ("NearMiss", {}),
    "NearMiss2": ("NearMiss", {"version": 2}),
    "NearMiss3": ("NearMiss", {"version": 3}),
    "Tomek": ("TomekLinks", {}),
    "ENN": ("EditedNearestNeighbours", {}),
    "ENN-mode": ("EditedNearestNeighbours", {"kind_sel": "mode"}),
    "RENN": ("RepeatedEditedNearestNeighbours", {}),
    "AllKNN": ("AllKNN", {}),
    "CNN": ("CondensedNearestNeighbour", {}),
    "OSS": ("OneSidedSelection", {}),
    "NCR": ("NeighbourhoodCleaningRule", {}),
    "Centroids": ("ClusterCentroids", {"voting": "soft"}),
    "Centroids-hard": ("ClusterCentroids", {"voting": "hard", "sampling_strategy": few_clusters}),
    "Hardness": (
        "InstanceHardnessThreshold",
        {"estimator": LogisticRegression(solver="newton-cholesky"), "cv": 2},
    ),
    "SMOTEENN": ("SMOTEENN", {}),
    "SMOTETomek": ("SMOTETomek", {}),
}
SHARED_WITH_IMBLEARN = [case for case in CASES if case != "MGS"]
TAKE_ANY_COLUMN = ["ROS", "RUS", "SMOTEN"]
NEED_NUMBERS = [case for case in CASES if case not in TAKE_ANY_COLUMN]


def make(case, original=False, random_state=0, **changes):
    """Our sampler for a case, or imbalanced-learn's."""
    name, params = CASES[case]
    homes = (imblearn.over_sampling, imblearn.under_sampling, imblearn.combine) if original else (fastsmote,)
    sampler = next(getattr(home, name) for home in homes if hasattr(home, name))(**params | changes)
    return (
        sampler.set_params(random_state=random_state) if "random_state" in sampler.get_params() else sampler
    )


def blobs(counts=(150, 40), width=4, seed=0, shuffle=True):
    """Overlapping classes without ties. The last column has three values, so it can serve as a category."""
    rng = np.random.default_rng(seed)
    y = np.repeat(np.arange(len(counts)), counts)
    y = rng.permutation(y) if shuffle else y
    X = rng.normal(size=(len(y), width)) + rng.normal(size=(len(counts), width))[y] * 1.2 / np.sqrt(width)
    X[:, -1] = rng.integers(3, size=len(y))
    return X, y


def messy_table(counts=(210, 70)):
    """A frame with blanks, categories, dates and columns of very different scales, and its labels."""
    X, y = blobs(counts, width=6, seed=3)
    rng = np.random.default_rng(3)
    frame = pd.DataFrame(
        {
            "age": pd.array((45 + 10 * X[:, 0]).round(), "Int64"),
            "plan": pd.Categorical.from_codes(X[:, 5].astype(int), ["basic", "plus", "pro"]),
            "income": 900 + 40 * X[:, 1],
            "region": pd.Categorical(np.where(X[:, 3] > 1.5, None, np.where(X[:, 3] > 0, "north", "south"))),
            "score": 3 * X[:, 2],
            "joined": pd.Timestamp("2024-01-01") + pd.to_timedelta(X[:, 4].round(), unit="D"),
        }
    )
    for name in ("age", "income"):
        frame.loc[rng.random(len(y)) < 0.15, name] = None
    return frame, y


@st.composite
def labelled(draw, tied=None):
    """Two or three classes, on a small grid if `tied`."""
    counts = draw(st.lists(st.integers(12, 70), min_size=2, max_size=3, unique=True))
    X, y = blobs(counts, draw(st.sampled_from([2, 3, 7, 20])), draw(st.integers(0, 2**32 - 1)))
    return (np.round(X) if (draw(st.booleans()) if tied is None else tied) else X), y


def squared_distances(A, B):
    return ((np.asarray(A, float)[:, None] - np.asarray(B, float)) ** 2).sum(axis=2)


def naive_neighbors(X, k, distances=None):
    """Each row's k nearest others, by (distance, position)."""
    distances = squared_distances(X, X) if distances is None else distances.copy()
    np.fill_diagonal(distances, -1)
    return distances.argsort(axis=1, kind="stable")[:, 1 : k + 1]


def dense(X):
    return X.toarray() if sparse.issparse(X) else np.asarray(X)


def assert_same_result(ours, theirs):
    for a, b in zip(ours, theirs, strict=True):
        np.testing.assert_array_equal(dense(a), dense(b), strict=True)


def run_python(code, **options):
    """Run a script in a new interpreter, and return what it printed."""
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)], capture_output=True, text=True, timeout=120, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()
