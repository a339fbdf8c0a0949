"""Dask gives the in-memory rows, however the input is partitioned. The cluster is real, on loopback."""

import os
import time
import tracemalloc
from functools import partial

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from distributed import Client, LocalCluster

import dask
from fastsmote._sampling.request import Needs
from fastsmote.dask import _partitions, _routing, _search, _tasks, fit_resample
from fastsmote.multilabel import MLROS, MLRUS, MLSMOTE
from fastsmote.regression import SMOGN, SMOTER
from support import CASES, assert_same_result, blobs, is_before, make, messy_table, run_python

pytestmark = pytest.mark.xdist_group("cluster")

SUPPORTED = [case for case in CASES if make(case).needs < Needs.ALL_ROWS]
X, Y = blobs((700, 90, 160))


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": "2 GiB"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def client(cluster):
    with dask.config.set(scheduler=cluster), cluster.as_current():
        yield cluster


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(_partitions, "_LEAST_BLOCK_ROWS", 1)
    monkeypatch.setattr(_search, "_QUERIES_PER_TASK", 70)
    monkeypatch.setattr(_search, "_CANDIDATES_PER_TASK", 1500)


def cut(data, cuts):
    bounds = [0, *cuts, len(data)]
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_map(
            lambda at: data.iloc[bounds[at] : bounds[at + 1]], range(len(cuts) + 1), meta=data.iloc[:0]
        )


def mixed_frame(case):
    frame = pd.DataFrame(X, np.arange(len(X))[::-1] // 2, list("abcd")).astype({"b": np.float32})
    frame["a"] = (frame["a"] * 9).astype(np.int64) + 2**60
    if case in ("SMOTENC", "MGS", "ROS", "RUS"):
        frame["d"] = pd.Categorical.from_codes(frame["d"].astype(int), ["z", "y", "x"])
    return frame, pd.Series(np.array(["ok", "fraud", "refund"])[Y], frame.index, name="label")


@pytest.mark.parametrize("case", ["SMOTE", "ADASYN", "Tomek", "Centroids"])
@pytest.mark.parametrize("metric", ["euclidean", "seuclidean"])
def test_large_integers_with_blanks_in_some_partitions(case, metric):
    frame, labels = mixed_frame(case)
    frame = frame.astype({"a": "Int64"})
    frame.iloc[:300:7, 0] = pd.NA
    with dask.config.set(scheduler="synchronous"):
        found = dask.compute(*fit_resample(make(case, metric=metric), cut(frame, [1, 300]), cut(labels, [])))
    expected = make(case, metric=metric).fit_resample(frame, labels)
    pd.testing.assert_frame_equal(found[0], expected[0], check_exact=True)
    pd.testing.assert_series_equal(found[1], expected[1])


@pytest.mark.parametrize("case", SUPPORTED)
def test_frames_on_a_cluster(client, case):
    frame, labels = mixed_frame(case)
    params = {"categorical_features": "auto"} if case in ("SMOTENC", "MGS") else {}
    X_res, y_res = fit_resample(
        make(case, **params), cut(frame, [0, 1, 300, 300, 620]), cut(labels, [450, 450])
    )
    expected = make(case, **params).fit_resample(frame, labels)
    found = dask.compute(X_res, y_res)
    pd.testing.assert_frame_equal(found[0], expected[0], check_exact=True)
    pd.testing.assert_series_equal(found[1], expected[1])
    pd.testing.assert_frame_equal(
        X_res.assign(label=y_res).compute(), expected[0].assign(label=expected[1].array)
    )
    assert X_res.dtypes.equals(expected[0].dtypes)


@pytest.mark.parametrize("case", SUPPORTED)
@pytest.mark.parametrize("tied", [False, True])
def test_arrays_with_a_shared_stream(case, tied):
    # Sorted by class, so that most partitions have one class.
    order = Y.argsort(kind="stable") if tied else np.arange(len(Y))
    data, labels = (np.round(X) if tied else X)[order].astype(np.float32), Y[order]
    ours, theirs = np.random.RandomState(0), np.random.RandomState(0)
    sampler, reference = make(case, random_state=ours), make(case, random_state=theirs)
    lazy = fit_resample(
        sampler, da.from_array(data, ((2, 0, 130, 400, 1, 217, 200), 3)), da.from_array(labels, 333)
    )
    expected = reference.fit_resample(data, labels)
    assert_same_result(dask.compute(*lazy), expected)
    assert [(side.shape, side.dtype) for side in lazy] == [(side.shape, side.dtype) for side in expected]
    assert ours.rand() == theirs.rand()
    assert sampler.sampling_strategy_ == reference.sampling_strategy_
    for label, rows in getattr(reference, "in_danger_indices", {}).items():
        np.testing.assert_array_equal(sampler.in_danger_indices[label], rows)


@pytest.mark.parametrize(
    ("case", "params"),
    [
        ("SMOTE", {"sampling_strategy": {}}),
        ("SMOTE", {"sampling_strategy": lambda y: {1: len(y) // 9}, "k_neighbors": 40}),
        ("SMOTENC", {"sampling_strategy": {2: 165}}),
        ("RUS", {"sampling_strategy": {2: 0, 1: 50}, "replacement": True}),
        ("RUS", {"sampling_strategy": {0: 500}}),
        ("ROS", {"sampling_strategy": {0: 800}}),
        ("RUS", {"sampling_strategy": {0: 0, 1: 0, 2: 0}}),
        ("NearMiss1", {"sampling_strategy": "all"}),
        ("Tomek", {"sampling_strategy": "all"}),
    ],
)
def test_unknown_chunk_sizes_and_other_strategies(case, params):
    data, labels, keep = da.from_array(X, (200, -1)), da.from_array(Y, 200), X[:, 0] > -1.5
    lazy = fit_resample(make(case, **params), data[data[:, 0] > -1.5], labels[data[:, 0] > -1.5])
    assert_same_result(dask.compute(*lazy), make(case, **params).fit_resample(X[keep], Y[keep]))


@pytest.mark.parametrize("case", ["ADASYN", "NearMiss1", "Tomek"])
@pytest.mark.parametrize("dtype", [float, np.int64])
def test_partitions_much_longer_than_the_gathered_rows(case, dtype):
    data, labels = blobs((50_000, 200))
    frame, labels = pd.DataFrame((data * 100).astype(dtype)), pd.Series(labels)
    X_res, _ = fit_resample(make(case), cut(frame, [25_000]), cut(labels, []))
    pd.testing.assert_frame_equal(X_res.compute(), make(case).fit_resample(frame, labels)[0])


@pytest.mark.parametrize("case", ["SMOTE", "RUS"])
def test_frames_become_arrays_and_mix_with_them(case):
    frame, one_hot = cut(pd.DataFrame(X), [400]), pd.get_dummies(Y)
    expected = make(case).fit_resample(X, Y)
    for data, labels in [
        (frame, cut(pd.Series(Y), [])),
        (frame, da.from_array(Y)),
        (da.from_array(X), cut(pd.Series(Y), [])),
    ]:
        lazy = fit_resample(make(case), data, labels)
        assert_same_result(
            [(side if isinstance(side, da.Array) else side.values).compute() for side in lazy], expected
        )
    assert (
        fit_resample(make(case), frame, cut(one_hot, [7]))[1].compute().idxmax(axis=1).tolist()
        == expected[1].tolist()
    )


def test_parquet_in_and_out(client, tmp_path):
    frame, labels = mixed_frame("SMOTENC")
    table = frame.assign(label=labels.array, d=frame["d"].astype(str)).reset_index(drop=True)
    dd.from_pandas(table, npartitions=5).to_parquet(tmp_path / "in")
    source = dd.read_parquet(tmp_path / "in")
    X_res, y_res = fit_resample(make("SMOTENC"), source.drop(columns="label"), source["label"])
    X_res.assign(label=y_res).to_parquet(tmp_path / "out")
    expected = make("SMOTENC").fit_resample(table.drop(columns="label"), table["label"])
    found = dd.read_parquet(tmp_path / "out").compute()
    assert found.to_numpy().tolist() == expected[0].assign(label=expected[1]).to_numpy().tolist()


def die_once(block, marker, at, block_id=None):
    if block_id[0] == at and not os.path.exists(marker):
        open(marker, "w").close()
        os._exit(1)
    time.sleep(0.02)
    return block


@pytest.mark.parametrize("case", ["SMOTENC", "Borderline2"])
def test_workers_killed_while_planning_and_while_writing(client, case, tmp_path):
    data = da.from_array(X, (100, -1)).map_blocks(die_once, str(tmp_path / "planning"), 4, dtype=float)
    X_res, y_res = fit_resample(make(case), data, da.from_array(Y, 100))
    X_res = X_res.map_blocks(die_once, str(tmp_path / "writing"), X_res.npartitions - 2, dtype=float)
    assert_same_result(dask.compute(X_res, y_res), make(case).fit_resample(X, Y))
    assert {path.name for path in tmp_path.iterdir()} == {"planning", "writing"}


@pytest.mark.parametrize("case", ["SMOTE", "MGS", "ADASYN", "Borderline2", "SMOTENC", "ROS"])
def test_the_client_holds_neither_the_large_class_nor_anything_for_each_new_row(client, case):
    rng = da.random.default_rng(0)
    data = rng.normal(size=(600_000, 8), chunks=(50_000, -1)).round()
    labels = (data[:, :3].sum(axis=1) > 6).astype(int)
    tracemalloc.start()
    X_res, _ = fit_resample(make(case, sampling_strategy={1: 5_000_000}), data, labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(X_res) > 5_000_000
    assert peak < 12_000_000


@pytest.mark.parametrize("case", [case for case in CASES if case not in SUPPORTED])
def test_every_other_sampler_is_refused_before_any_reading(case):
    with pytest.raises(ValueError, match=r"cannot run(.|\n)*needs all rows at once"):
        fit_resample(make(case), None, None)


@pytest.mark.parametrize("sampler", [MLROS, MLRUS, MLSMOTE, SMOTER, SMOGN])
def test_samplers_of_other_targets_are_refused_with_advice_that_works(sampler):
    is_numeric = sampler in (SMOTER, SMOGN)
    labels = np.exp(X[:, 0]) if is_numeric else (X[:, :3] > [0, 1, 1.5]).astype(int)
    lazy = da.from_array(X, 300), da.from_array(labels, 300)
    with pytest.raises(ValueError, match=r"needs all rows at once.*own fit_resample.*one class for each row"):
        fit_resample(sampler(), *lazy)
    expected = sampler(random_state=0).fit_resample(X, labels)
    assert_same_result(sampler(random_state=0).fit_resample(*lazy), expected)


def test_the_samplers_that_the_manual_names_are_supported():
    assert {"SMOTE", "MGS", "SMOTENC", "Borderline2", "ADASYN", "ROSE", "RUS", "NearMiss2", "Tomek"} < {
        *SUPPORTED
    }
    with pytest.raises(ValueError, match="takes fastsmote's samplers"):
        fit_resample(make("SMOTE", original=True), None, None)


@pytest.mark.parametrize("on_dask", [False, True])
@pytest.mark.parametrize(("name", "declared"), [("SVMSMOTE", Needs.NEIGHBORS), ("ADASYN", Needs.OWN_CLASS)])
def test_asking_for_more_than_was_declared_is_an_error(name, declared, on_dask):
    sampler = type("Modest", (type(make(name)),), {"needs": declared})()
    run = partial(fit_resample, sampler) if on_dask else sampler.fit_resample
    with pytest.raises(TypeError, match=f"Modest declares needs = Needs.{declared.name}, but"):
        run(*(map(da.from_array, (X, Y)) if on_dask else (X, Y)))


def test_under_sampling_has_tasks_in_proportion_to_the_partitions():
    def graph(n_partitions):
        data, labels = blobs((40 * n_partitions, 10 * n_partitions), width=2)
        lazy = fit_resample(make("RUS"), da.from_array(data, (50, -1)), da.from_array(labels, 50))
        assert_same_result(dask.compute(*lazy), make("RUS").fit_resample(data, labels))
        return lazy[0].dask

    small, large = graph(10), graph(100)
    assert len(large) < 11 * len(small)
    # Dask culls each layer against all keys.
    assert len(large.layers) == len(small.layers)


@pytest.mark.parametrize("n_blocks", [100, 3000, 20_000])
def test_routing_has_a_bounded_number_of_tasks_for_each_block(n_blocks):
    parcels = [_tasks.Task(f"parcel-{number}", None) for number in range(n_blocks)]
    blocks = [piece.task(tuple) for piece in _routing.routed(parcels, [10] * n_blocks, 10)]
    assert len(blocks) == n_blocks
    assert len(_tasks.graph_of(blocks, "all")) - len(parcels) < 5 * n_blocks


@pytest.mark.parametrize("case", [case for case in SUPPORTED if "metric" in make(case).get_params()])
@pytest.mark.parametrize("metric", ["seuclidean", "cosine"])
def test_a_messy_table(case, metric):
    frame, labels = messy_table()
    sampler = make(case, metric=metric, **({"categorical_features": "auto"} if case == "SMOTENC" else {}))
    if case == "MGS" and metric == "cosine":
        sampler.set_params(categorical_rule="forest")
    X_res, _ = fit_resample(sampler, cut(frame, [1, 4, 150]), da.from_array(labels))
    pd.testing.assert_frame_equal(X_res.compute(), sampler.fit_resample(frame, labels)[0], check_exact=True)


@pytest.mark.parametrize("case", ["SMOTE", "RUS", "Tomek"])
def test_shuffling_mixes_the_classes_in_every_partition(case):
    data, labels = blobs((2400, 600), shuffle=False)
    frame, labels = pd.DataFrame(data, columns=list("abcd")), pd.Series(labels)
    cuts = list(range(150, 3000, 150))
    X_res, y_res = fit_resample(make(case), cut(frame, cuts), cut(labels, cuts), shuffle=True)
    parts = dask.compute(*X_res.assign(y=y_res).to_delayed())
    expected = make(case).fit_resample(frame, labels)
    assert [part["y"].mean() for part in parts] == pytest.approx([expected[1].mean()] * len(parts), abs=0.06)
    assert len(parts) > 7
    assert sorted(pd.concat(parts).to_numpy().tolist()) == sorted(np.column_stack(expected).tolist())


@pytest.mark.parametrize("case", ["ADASYN", "Borderline1"])
@pytest.mark.parametrize(
    ("metric", "is_tied"), [("euclidean", False), ("manhattan", True), ("cosine", False)]
)
def test_rows_among_strangers_leave_the_search_early(case, metric, is_tied, monkeypatch):
    asked, search = [], _search._nearest_in

    def counted(data, which, embedding, queries, *rest):
        asked.append(len(queries))
        return search(data, which, embedding, queries, *rest)

    monkeypatch.setattr(_search, "_nearest_in", counted)
    monkeypatch.setattr(_search, "_QUERIES_WORTH_WAVES", 1)
    monkeypatch.setattr(_search, "n_threads", lambda: 1)
    data, labels = blobs((3000, 40, 70))
    data = np.round(2 * data) if is_tied else data
    # The first wave has fewer rows than a list of neighbours.
    chunks = (1, 900, 700, 508, 2, 300, 300, 399)
    with dask.config.set(scheduler="synchronous"):
        lazy = fit_resample(
            make(case, metric=metric), da.from_array(data, (chunks, -1)), da.from_array(labels)
        )
        assert_same_result(dask.compute(*lazy), make(case, metric=metric).fit_resample(data, labels))
    assert asked[0] == asked[1] == 110 > asked[2] > asked[3]


def test_a_column_named_dtype():
    frame, labels = pd.DataFrame(X, columns=["dtype", "shape", "ndim", "name"]), pd.Series(Y)
    X_res, _ = fit_resample(make("SMOTE"), cut(frame, [400]), cut(labels, [400]))
    pd.testing.assert_frame_equal(X_res.compute(), make("SMOTE").fit_resample(frame, labels)[0])


def test_parquet_files_of_which_only_one_has_a_missing_flag(tmp_path):
    for part, flag in enumerate([True, None]):
        pq.write_table(
            pa.table({"flag": [flag] + [False] * 9, "y": [1, 1] + [0] * 8}), tmp_path / f"{part}.parquet"
        )
    table = dd.read_parquet(tmp_path)
    X_res, _ = fit_resample(make("ROS"), table[["flag"]], table["y"])
    whole = table.compute()
    assert (
        X_res.compute()["flag"].tolist()
        == make("ROS").fit_resample(whole[["flag"]], whole["y"])[0]["flag"].tolist()
    )


@pytest.mark.skipif(is_before("dask", 2025, 2), reason="Dask's own arrays fail to import so.")
def test_arrays_under_query_planning():
    code = """
        import dask
        dask.config.set({"array.query-planning": True})
        import dask.array as da, numpy as np, fastsmote.dask
        X, y, sampler = np.random.rand(100, 3), np.arange(100) < 20, fastsmote.SMOTE(random_state=0)
        X_res, _ = fastsmote.dask.fit_resample(sampler, da.from_array(X, 50), da.from_array(y, 50))
        print(np.array_equal(X_res.compute(), sampler.fit_resample(X, y)[0]))
    """
    assert run_python(code) == "True"


def test_a_small_class_that_cannot_fit_is_refused(client):
    with pytest.raises(
        MemoryError, match=r"250 rows of class 1, class 2 take 7.81 kiB.*limit is 1.00 kiB.*gather_limit"
    ):
        fit_resample(make("SMOTE"), da.from_array(X), da.from_array(Y), gather_limit="1 kiB")
    wide = da.zeros((950, 300_000), chunks=(19, -1))
    with pytest.raises(MemoryError, match=r"the limit is 512\.00 MiB"):
        fit_resample(make("SMOTE"), wide, da.from_array(Y))


@pytest.mark.parametrize("case", ["SMOTE", "Tomek", "RUS"])
def test_a_partition_that_changes_between_passes(case):
    missing = []
    frame = dd.from_map(lambda _: pd.DataFrame(X[len(missing) :]), [case], meta=pd.DataFrame(X[:0]))
    X_res, _ = fit_resample(make(case), frame, cut(pd.Series(Y), []))
    missing.append("a row")
    with pytest.raises(ValueError, match="had 950 rows, and has 949 when read again"):
        X_res.compute()


@pytest.mark.parametrize("case", ["SMOTE", "Tomek", "RUS"])
def test_a_partition_whose_order_changes_between_passes(case):
    steps = [1]
    frame = dd.from_map(lambda _: pd.DataFrame(X[:: steps[-1]]), [f"{case} order"], meta=pd.DataFrame(X[:0]))
    X_res, _ = fit_resample(make(case), frame, cut(pd.Series(Y), []))
    steps.append(-1)
    with pytest.raises(ValueError, match="partition of X has other rows, or another order, when read again"):
        X_res.compute()


def test_bad_input():
    bad = X.copy()
    bad[777, 1] = np.inf
    for sampler, data, labels, message in [
        (make("SMOTE"), bad, Y, "infinity in column 1, at row 777"),
        (make("SMOTE"), X, Y[:900], "X has 950 rows and y has 900"),
        (make("Tomek"), X, 0 * Y, "more than 1 class"),
    ]:
        with pytest.raises(ValueError, match=message):
            fit_resample(sampler, da.from_array(data, 100), da.from_array(labels, 100))
    with pytest.raises(TypeError, match="must be Dask"):
        fit_resample(make("SMOTE"), X, Y)
