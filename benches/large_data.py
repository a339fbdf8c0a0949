"""Data beyond memory: streaming a 10 GB result, Parquet to Parquet on a Dask cluster, and many partitions."""

import argparse
import shutil
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pyarrow.dataset
from distributed import Client, LocalCluster

import fastsmote
import fastsmote.dask
from timing import best_time
from workloads import numeric

WIDTH = 30
PARTITION_ROWS = 125_000
PARTITION_BYTES = 8 * WIDTH * PARTITION_ROWS
WORKER_MEMORY = 1e9

SAMPLERS = {
    "SMOTE": fastsmote.SMOTE(),
    "MGS": fastsmote.MGS(),
    "SMOTENC": fastsmote.SMOTENC(["x0"]),
    "RandomOverSampler": fastsmote.RandomOverSampler(),
    "ROSE": fastsmote.RandomOverSampler(shrinkage=1),
    "DBSMOTE": fastsmote.DBSMOTE(),
    "PolynomFitSMOTE": fastsmote.PolynomFitSMOTE(),
    "ADASYN": fastsmote.ADASYN(),
    "Borderline-1": fastsmote.BorderlineSMOTE(),
    "Borderline-2": fastsmote.BorderlineSMOTE(kind="borderline-2"),
    "SafeLevelSMOTE": fastsmote.SafeLevelSMOTE(),
    "GeometricSMOTE": fastsmote.GeometricSMOTE(),
    "ProWSyn": fastsmote.ProWSyn(),
    "RandomUnderSampler": fastsmote.RandomUnderSampler(),
    "NearMiss-1": fastsmote.NearMiss(),
    "NearMiss-2": fastsmote.NearMiss(version=2),
    "TomekLinks": fastsmote.TomekLinks(),
    # It gathers the class that it shrinks, and the large one would not fit.
    "ClusterCentroids": fastsmote.ClusterCentroids(sampling_strategy={1: 100}),
}
for _sampler in SAMPLERS.values():
    if "random_state" in _sampler.get_params():
        _sampler.set_params(random_state=0)


def partition(seed):
    return numeric(PARTITION_ROWS, PARTITION_ROWS // 500, WIDTH, 10, seed)


def watched(call, processes, field):
    """The seconds that `call` takes, and the most memory that any of `processes` holds meanwhile."""
    done, peaks = threading.Event(), [0]

    def watch():
        while not done.wait(0.02):
            peaks.append(max(getattr(process.memory_info(), field) for process in processes))

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    call()
    done.set()
    return time.perf_counter() - start, max(peaks)


def mapped_table(folder, n_parts):
    if not (folder / f"y{n_parts}.npy").exists():
        shape = n_parts * PARTITION_ROWS, WIDTH
        X = np.lib.format.open_memmap(folder / f"X{n_parts}.npy", "w+", np.float64, shape)
        y = np.empty(len(X), np.int8)
        for at in range(n_parts):
            rows = slice(at * PARTITION_ROWS, (at + 1) * PARTITION_ROWS)
            X[rows], y[rows] = partition(at)
        X.flush()
        np.save(folder / f"y{n_parts}.npy", y)
    return np.load(folder / f"X{n_parts}.npy", mmap_mode="r"), np.load(folder / f"y{n_parts}.npy")


def stream(folder, gigabytes, names):
    X, y = mapped_table(folder, round(gigabytes / 2 * 1e9 / PARTITION_BYTES))
    # The whole result would not fit, so the reference is a quarter of it.
    quarter = X[: len(y) // 4], y[: len(y) // 4]

    def consume(sampler, shuffle, sizes):
        sizes += (len(batch) for batch, _ in sampler.plan(X, y).batches(4096, shuffle, 0))

    print("| Sampler | Order | Result | Heap | Rows a second | Of `fit_resample`'s |")
    print("|---|---|--:|--:|--:|--:|")
    for name in names:
        sampler = SAMPLERS[name]
        reference = len(sampler.plan(*quarter)) / best_time(partial(sampler.fit_resample, *quarter), 3.0)
        for shuffle in (False, True):
            # "data" leaves out the mapped file's pages, which the system can drop.
            process, sizes = psutil.Process(), []
            before = process.memory_info().data
            seconds, peak = watched(partial(consume, sampler, shuffle, sizes), [process], "data")
            rate = sum(sizes) / seconds
            print(
                f"| {name} | {'shuffled' if shuffle else 'in order'} | "
                f"{sum(sizes) * 8 * WIDTH / 1e9:.0f} GB | {(peak - before) / 1e6:.0f} MB | "
                f"{rate / 1e6:.1f} million | {rate / reference:.0%} |",
                flush=True,
            )


@contextmanager
def two_workers():
    """A cluster, and the processes of its workers."""
    options = {"memory_limit": WORKER_MEMORY, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as local, Client(local) as client:
        yield [psutil.Process(pid) for pid in client.run(lambda: psutil.Process().pid).values()]


def parquet_files(folder, n_parts):
    files = [folder / f"part.{at:04}.parquet" for at in range(n_parts)]
    for at, file in enumerate(files):
        if not file.exists():
            X, y = partition(at)
            pd.DataFrame(X).add_prefix("x").assign(label=y).to_parquet(file)
    return list(map(str, files))


def cluster(folder, gigabytes, names, runs):
    files, out = parquet_files(folder, round(gigabytes * 1e9 / PARTITION_BYTES)), folder / "out"

    def copy(source):
        # Each partition is read once and written twice: the size of a balanced result.
        table = dd.read_parquet(source)
        dd.concat([table, table]).to_parquet(out, write_index=False)

    def resample(name, source):
        table = dd.read_parquet(source)
        X = table.drop(columns="label")
        X = X.assign(x0=X["x0"].round()) if name == "SMOTENC" else X
        X, y = fastsmote.dask.fit_resample(SAMPLERS[name], X, table["label"])
        X.assign(label=y).to_parquet(out, write_index=False)

    calls = {"Copy": copy} | {name: partial(resample, name) for name in names}
    n_rows, best = {}, {}
    with two_workers() as workers:
        resample("SMOTE", files[:2])
        # The calls take turns, so that a slow minute does not fall on one of them.
        for name in [*calls, "Copy"] * runs:
            shutil.rmtree(out)
            found = watched(partial(calls[name], files), workers, "rss")
            print(f"{name}: {found[0]:.1f} s", file=sys.stderr)
            n_rows[name] = pyarrow.dataset.dataset(out).count_rows()
            best[name] = min(found, best.get(name, found))
        shutil.rmtree(out)

    print(
        f"{len(files) * PARTITION_ROWS / 1e6:.1f} million rows, {len(files) * PARTITION_BYTES / 1e9:.1f} GB\n"
    )
    print("| Sampler | Rows written | Time | Over a copy | Peak a worker |\n|---|--:|--:|--:|--:|")
    for name, (seconds, peak) in best.items():
        print(
            f"| {name} | {n_rows[name]:,} | {seconds:.1f} s | {seconds / best['Copy'][0] - 1:+.0%} | "
            f"{peak / 1e6:.0f} MB |"
        )


def many_partitions(counts, names):
    """Partitions so small that the time is that of making and scheduling the tasks."""
    print("| Sampler | Partitions | Tasks of the result | The call | Computing | For each partition |")
    print("|---|--:|--:|--:|--:|--:|")
    with two_workers():
        for name, count in [(name, count) for name in names for count in [20, *counts]]:
            rng = da.random.default_rng(0)
            X = rng.random((1000 * count, WIDTH), chunks=(1000, -1))
            y = rng.random(1000 * count, chunks=1000) < 0.1
            start = time.perf_counter()
            X_res, _ = fastsmote.dask.fit_resample(SAMPLERS[name], X, y)
            planned = time.perf_counter()
            X_res.sum().compute()
            end = time.perf_counter()
            # The first call pays for the workers' imports.
            if count in counts:
                print(
                    f"| {name} | {count:,} | {len(X_res.dask):,} | {planned - start:.1f} s | "
                    f"{end - planned:.1f} s | {(end - start) / count * 1e3:.0f} ms |",
                    flush=True,
                )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["stream", "dask", "partitions"])
    parser.add_argument(
        "--gigabytes", type=float, help="of the streamed result (10), or of Dask's input (0.6)"
    )
    parser.add_argument("--samplers", nargs="+", choices=SAMPLERS, metavar="NAME")
    parser.add_argument("--runs", type=int, default=1, help="of each call on Dask; the best counts")
    parser.add_argument("--partitions", type=int, nargs="+", default=[1000, 3000])
    parser.add_argument("--folder", type=Path, help="where to keep the input for later runs")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.folder or Path(scratch)
        folder.mkdir(exist_ok=True)
        if args.what == "stream":
            stream(folder, args.gigabytes or 10, args.samplers or ["SMOTE", "MGS"])
        elif args.what == "dask":
            cluster(folder, args.gigabytes or 0.6, args.samplers or list(SAMPLERS), args.runs)
        else:
            many_partitions(args.partitions, args.samplers or ["RandomUnderSampler"])
