"""Data beyond memory: streaming a 20 GB result, and Parquet to Parquet on a Dask cluster."""

import argparse
import shutil
import tempfile
import threading
import time
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
from distributed import Client, LocalCluster

import fastsmote
import fastsmote.dask
from timing import best_time, peak_memory
from workloads import numeric

WIDTH = 30
PARTITION_ROWS = 125_000
WORKER_MEMORY = 1e9


def partition(seed):
    return numeric(PARTITION_ROWS, PARTITION_ROWS // 500, WIDTH, 10, seed)


def stream(folder, gigabytes, names):
    n_parts = round(gigabytes / 2 * 1e9 / (8 * WIDTH * PARTITION_ROWS))
    X = np.lib.format.open_memmap(folder / "X.npy", "w+", np.float64, (n_parts * PARTITION_ROWS, WIDTH))
    y = np.empty(len(X), np.int8)
    for at in range(n_parts):
        rows = slice(at * PARTITION_ROWS, (at + 1) * PARTITION_ROWS)
        X[rows], y[rows] = partition(at)
    X.flush()
    X = np.load(folder / "X.npy", mmap_mode="r")

    print(
        "| Sampler | Order | Result | Heap | Rows a second | Of `fit_resample`'s |\n|---|---|--:|--:|--:|--:|"
    )
    for sampler in (getattr(fastsmote, name)(random_state=0) for name in names):
        # The whole result would not fit, so the reference is a quarter of it.
        quarter = X[: len(y) // 4], y[: len(y) // 4]
        reference = len(sampler.plan(*quarter)) / best_time(lambda: sampler.fit_resample(*quarter), 3.0)  # noqa: B023
        for shuffle in (False, True):

            def consume(sampler=sampler, shuffle=shuffle):
                return sum(len(batch) for batch, _ in sampler.plan(X, y).batches(4096, shuffle, 0))

            # "data" leaves out the mapped file's pages, which the system can drop.
            heap, n_rows = peak_memory(consume, "data"), len(sampler.plan(X, y))
            rate = n_rows / best_time(consume)
            print(
                f"| {type(sampler).__name__} | {'shuffled' if shuffle else 'in order'} | "
                f"{n_rows * 8 * WIDTH / 1e9:.0f} GB | {heap / 1e6:.0f} MB | {rate / 1e6:.1f} million | "
                f"{rate / reference:.0%} |",
                flush=True,
            )


def as_frame(seed):
    X, y = partition(seed)
    return pd.DataFrame(X).add_prefix("x").assign(label=y)


def watched(client, call):
    """The seconds that `call` takes, and the most memory that any worker holds meanwhile."""
    workers = [psutil.Process(pid) for pid in client.run(lambda: psutil.Process().pid).values()]
    done, peaks = threading.Event(), []

    def watch():
        while not done.wait(0.05):
            peaks.append(max(worker.memory_info().rss for worker in workers))

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    call()
    done.set()
    return time.perf_counter() - start, max(peaks)


def cluster(folder, gigabytes, names):
    n_parts = round(gigabytes * 1e9 / (8 * WIDTH * PARTITION_ROWS))
    for at in range(n_parts):
        as_frame(at).to_parquet(folder / f"part.{at:04}.parquet")
    files, out = sorted(map(str, folder.glob("*.parquet"))), folder / "out"

    def copy(source):
        # Each partition is read once and written twice: the size of a balanced result.
        table = dd.read_parquet(source)
        dd.concat([table, table]).to_parquet(out, write_index=False)

    def resample(source, name):
        table = dd.read_parquet(source)
        sampler = getattr(fastsmote, name)(random_state=0)
        X, y = fastsmote.dask.fit_resample(sampler, table.drop(columns="label"), table["label"])
        X.assign(label=y).to_parquet(out, write_index=False)

    print(
        "| Sampler | Rows | Input | Workers | Copy | Resample | Added | Peak a worker "
        "|\n|---|--:|--:|--:|--:|--:|--:|--:|"
    )
    for n_workers, source, samplers in [
        (1, files[: n_parts // 10], names[:1]),
        (2, files[: n_parts // 10], [*names, "ADASYN"]),
        (2, files, names),
    ]:
        options = {
            "threads_per_worker": 1,
            "memory_limit": WORKER_MEMORY,
            "host": "127.0.0.1",
            "dashboard_address": None,
        }
        with LocalCluster(n_workers=n_workers, **options) as local, Client(local) as client:
            resample(files[:2], names[0])
            shutil.rmtree(out)
            baseline = watched(client, lambda: copy(source))[0]  # noqa: B023
            for name in samplers:
                shutil.rmtree(out)
                seconds, peak = watched(client, lambda: resample(source, name))  # noqa: B023
                n_rows = len(source) * PARTITION_ROWS
                print(
                    f"| {name} | {n_rows / 1e6:.1f} million | {n_rows * 8 * WIDTH / 1e9:.1f} GB | "
                    f"{n_workers} | {baseline:.1f} s | {seconds:.1f} s | {seconds / baseline - 1:+.0%} | "
                    f"{peak / 1e6:.0f} MB |",
                    flush=True,
                )
            shutil.rmtree(out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["stream", "dask"])
    parser.add_argument("--gigabytes", type=float, help="of the streamed result (20), or of Dask's input (6)")
    parser.add_argument("--samplers", nargs="+", default=["SMOTE", "MGS"])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if args.what == "stream":
            stream(Path(scratch), args.gigabytes or 20, args.samplers)
        else:
            cluster(Path(scratch), args.gigabytes or 6, args.samplers)
