"""Calls do not disturb each other, and no global setting changes their rows."""

import dataclasses
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

import fastsmote
from fastsmote._sampling.memory_job import MemoryJob
from support import CASES, assert_same_result, blobs, make

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("case", CASES)
def test_two_threads_that_share_a_sampler_get_their_own_rows(case, monkeypatch):
    data = [blobs((90, 30), width=4, seed=1), blobs((40, 70), width=6, seed=2)]
    expected, shared = [make(case).fit_resample(*pair) for pair in data], make(case)
    # Both calls have described their input before either one plans.
    barrier, start = Barrier(2, timeout=30), MemoryJob.__init__
    monkeypatch.setattr(MemoryJob, "__init__", lambda *arguments: [start(*arguments), barrier.wait()][0])
    with ThreadPoolExecutor(2) as pool:
        for found, right in zip(
            pool.map(shared.fit_resample, *zip(*data, strict=True)), expected, strict=True
        ):
            assert_same_result(found, right)


class Resampling(NearestNeighbors):
    def fit(self, X, y=None):
        make("SMOTE", random_state=7).fit_resample(*blobs())
        return super().fit(X)


@pytest.mark.parametrize(
    ("case", "name"),
    [("SMOTE", "k_neighbors"), ("MGS", "k_neighbors"), ("SMOTENC", "k_neighbors"), ("ADASYN", "n_neighbors")],
)
def test_a_sampler_inside_a_users_object_leaves_the_outer_stream_alone(case, name):
    X, y = blobs((150, 40, 60))
    assert_same_result(
        make(case, **{name: Resampling(n_neighbors=6)}).fit_resample(X, y),
        make(case, **{name: NearestNeighbors(n_neighbors=6)}).fit_resample(X, y),
    )


WITH_HELPERS = [
    *map(make, CASES),
    make("SMOTENC", k_neighbors=NearestNeighbors()),
    make("SMOTENC", categorical_encoder=OneHotEncoder()),
    make("SMOTEN", categorical_encoder=OrdinalEncoder()),
]


@pytest.mark.parametrize("sampler", WITH_HELPERS, ids=lambda sampler: type(sampler).__name__)
def test_no_setting_of_scikit_learn_or_joblib_changes_the_rows(sampler):
    X, y = blobs()
    frame = pd.DataFrame(X, columns=list("abcd"))
    settings = {
        "transform_output": "pandas",
        "enable_metadata_routing": True,
        "assume_finite": True,
        "skip_parameter_validation": True,
        "working_memory": 1,
        "sparse_interface": "sparray",
    }
    known = {name: value for name, value in settings.items() if name in sklearn.get_config()}
    with sklearn.config_context(**known), joblib.parallel_config("threading", n_jobs=2):
        found = sampler.fit_resample(frame, y)
    assert_same_result(found, sampler.fit_resample(frame, y))


def test_a_failed_call_leaves_the_fitted_attributes_as_they_were():
    X, y = blobs()
    sampler = make("SMOTE").fit(pd.DataFrame(X, columns=list("abcd")), y)
    with pytest.raises(ValueError, match="infinity"):
        sampler.fit_resample(np.full((len(y), 2), np.inf), y)
    assert sampler.get_feature_names_out().tolist() == list("abcd")
    assert not hasattr(sampler.fit(X, y), "feature_names_in_")


def test_a_warning_from_code_that_has_no_module_name():
    X, y = blobs()
    with pytest.warns(UserWarning, match="made no rows"):
        exec(
            "sampler.fit_resample(X, y)",
            {"sampler": fastsmote.BorderlineSMOTE(), "X": X + 99 * y[:, None], "y": y},
        )


@pytest.mark.parametrize("case", CASES)
def test_no_library_can_take_a_sampler_for_a_dataclass(case):
    # Dask would rebuild it from its fields, without what it has learnt.
    assert not dataclasses.is_dataclass(make(case))
