"""How time and memory grow with ten times the rows, and how much of a call is serial."""

import subprocess
import sys
from functools import partial

from data_folder import print_row
from speed import ours, size
from timing import best_time, peak_memory, show_time
from workloads import mixed, numeric

#: A sampler, and its data as a function of the scale: 1 is the workload of the speed table.
CASES = [
    ("SMOTE", "fraud", lambda scale: numeric(284_807 * scale, 492 * scale, 30, 30)),
    ("SMOTE", "tall-4d", lambda scale: numeric(2_000_000 * scale, 200_000 * scale, 4, 4)),
    ("SMOTE", "table-32d", lambda scale: numeric(500_000 * scale, 50_000 * scale, 32, 10)),
    ("MGS", "table-12d", lambda scale: numeric(100_000 * scale, 10_000 * scale, 12, 8)),
    ("ADASYN", "table-12d", lambda scale: numeric(100_000 * scale, 10_000 * scale, 12, 8)),
    ("SMOTENC", "mixed", lambda scale: mixed(100_000 * scale, 10_000 * scale)),
    ("RandomUnderSampler", "tall-8d", lambda scale: numeric(1_000_000 * scale, 100_000 * scale, 8, 8)),
    ("EditedNearestNeighbours", "table-12d", lambda scale: numeric(100_000 * scale, 10_000 * scale, 12, 8)),
    ("SMOTETomek", "table-12d", lambda scale: numeric(100_000 * scale, 10_000 * scale, 12, 8)),
]


def seconds(name, X, y, n_jobs):
    return best_time(lambda: ours(name, n_jobs=n_jobs).fit_resample(X, y), least_runs=4)


def memory(name, X, y):
    """The peak, over the larger of the input and the result."""
    peak = peak_memory(lambda: ours(name).fit_resample(X, y))
    return peak / max(size(X) + size(y), sum(map(size, ours(name).fit_resample(X, y))))


if __name__ == "__main__":
    print_row(
        "Sampler",
        "Data",
        "1 thread",
        "2 threads",
        "Serial share",
        "Time at 10x the rows",
        "Peak / data at 10x",
    )
    print("|---|---|--:|--:|--:|--:|--:|")
    for name, workload, build in CASES:
        usual, large = build(1), build(10)
        one, two = seconds(name, *usual, 1), seconds(name, *usual, 2)
        # Amdahl's law. It counts contention for memory as serial, so it is an upper bound.
        serial, growth = max(0, 2 * two / one - 1), seconds(name, *large, 2) / two
        print_row(
            name,
            workload,
            show_time(one),
            show_time(two),
            f"{serial:.0%}",
            f"{growth:.0f}x",
            f"{memory(name, *large):.1f}",
        )
    for package in ("fastsmote", "imblearn"):
        start = partial(subprocess.run, [sys.executable, "-c", f"import {package}"], check=True)
        print(f"\nStarting Python and importing {package}: {show_time(best_time(start, least_runs=5))}")
