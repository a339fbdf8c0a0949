"""Training with the real PyTorch and Keras, and export through the real PMML converter.

They are large, so only `make test-packaging` installs them, and pytest collects this file only by name.
"""

import os
from xml.etree import ElementTree

os.environ["KERAS_BACKEND"] = "torch"

import keras
import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn2pmml import sklearn2pmml
from torch.utils.data import DataLoader

import fastsmote
from fastsmote import MGS, SMOTE, RandomOverSampler, RandomUnderSampler, ResampledClassifier, to_sklearn
from fastsmote.ensemble import RandomForestClassifier
from fastsmote.keras import BalancedBatchGenerator, balanced_batch_generator
from fastsmote.pipeline import make_pipeline
from support import assert_same_result, blobs

X, y = blobs((3000, 300))
START_METHODS = [name for name in ("fork", "spawn") if name in torch.multiprocessing.get_all_start_methods()]


def epoch(loader):
    return [torch.cat(side).numpy() for side in zip(*loader, strict=True)]


@pytest.mark.parametrize("start_method", START_METHODS)
@pytest.mark.parametrize(
    "sampler",
    [
        SMOTE(random_state=0),
        MGS(random_state=0),
        RandomOverSampler(shrinkage=1, random_state=0),
        RandomUnderSampler(random_state=0),
    ],
    ids=lambda sampler: type(sampler).__name__,
)
def test_a_loaders_workers_give_the_rows_of_the_result(sampler, start_method, tmp_path):
    np.save(tmp_path / "X.npy", X.astype(np.float32))
    plan = sampler.plan(np.load(tmp_path / "X.npy", mmap_mode="r"), y)
    order = np.random.default_rng(0).permutation(len(plan))
    loader = DataLoader(
        plan,
        batch_size=256,
        sampler=order.tolist(),
        num_workers=2,
        multiprocessing_context=start_method,
        persistent_workers=True,
    )
    expected = [side[order] for side in sampler.fit_resample(X.astype(np.float32), y)]
    for _ in range(2):
        assert_same_result(epoch(loader), expected)


def test_a_shuffling_loader_gives_each_row_once():
    plan = SMOTE(random_state=0).plan(X, y)
    found = np.column_stack(epoch(DataLoader(plan, batch_size=256, shuffle=True, num_workers=2))).tolist()
    expected = np.column_stack(plan.resample()).tolist()
    assert found != expected
    assert sorted(found) == sorted(expected)


@pytest.mark.parametrize("table", [X, pd.DataFrame(X)], ids=["array", "frame"])
@pytest.mark.parametrize("is_endless", [False, True])
def test_keras_learns_from_the_batches(table, is_endless):
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input(X.shape[1:]), keras.layers.Dense(1, "sigmoid")])
    model.compile(keras.optimizers.Adam(0.05), "binary_crossentropy")
    options = {"sample_weight": np.ones(len(y)), "batch_size": 64, "random_state": 0}
    if is_endless:
        batches, steps = balanced_batch_generator(table, y, **options)
    else:
        batches, steps = BalancedBatchGenerator(table, y, **options), None
    model.fit(batches, steps_per_epoch=steps, epochs=10, shuffle=False, verbose=0)
    assert int(model.optimizer.iterations) == 10 * 10
    # Trained on the classes as they are, it would find far fewer of the small one.
    assert (model.predict(X[y == 1], verbose=0) > 0.5).mean() > 0.7


@pytest.mark.parametrize(
    ("model", "element", "count"),
    [
        (make_pipeline(StandardScaler(), SMOTE(), LogisticRegression()), "RegressionModel", 1),
        (make_pipeline(SMOTE(), RandomForestClassifier(5)), "TreeModel", 5),
        (fastsmote.ensemble.BalancedRandomForestClassifier(5), "TreeModel", 5),
        (fastsmote.ensemble.BalancedBaggingClassifier(n_estimators=5), "TreeModel", 5),
        (ResampledClassifier(SMOTE(), RandomForestClassifier(5), correct_prior=False), "TreeModel", 5),
    ],
    ids=["linear", "forest", "balanced-forest", "bagging", "resampled"],
)
def test_pmml_has_every_member(model, element, count, tmp_path):
    model.fit(pd.DataFrame(X).add_prefix("x"), pd.Series(y, name="label"))
    sklearn2pmml(to_sklearn(model), str(tmp_path / "model.pmml"))
    assert len(ElementTree.parse(tmp_path / "model.pmml").findall(f".//{{*}}{element}")) == count
