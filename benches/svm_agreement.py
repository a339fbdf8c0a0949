"""Compare RadialSVC's support vectors and fit time with SVC's, as a Markdown table.

Each csv.gz file in the folder has its features and then a `target` column. Files with text features or
missing values are passed over.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from fastsmote.svm import RadialSVC
from timing import best_time


def fit_best_of(estimator, X, y):
    """The support rows, and the shortest time of a few fits."""
    seconds = best_time(lambda: estimator.fit(X, y), budget=1.0, most_runs=5)
    return estimator.support_, seconds


def compare(X, y):
    theirs, their_time = fit_best_of(SVC(), X, y)
    ours, our_time = fit_best_of(RadialSVC(), X, y)
    overlap = len(np.intersect1d(ours, theirs)) / len(np.union1d(ours, theirs))
    agreement = "identical" if np.array_equal(ours, theirs) else f"{overlap:.2%}"
    times = f"{their_time * 1e3:,.1f} | {our_time * 1e3:,.1f} | {their_time / our_time:.1f}x"
    return f"{len(theirs):,} | {agreement} | {times}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    paths = sorted(parser.parse_args().folder.glob("*.csv.gz"))
    if not paths:
        parser.error("the folder has no csv.gz files")

    print("| Data | Rows x columns | Scaling | Support vectors | Agreement | SVC, ms | Ours, ms | Ratio |")
    print("|---|--:|---|--:|---|--:|--:|--:|")
    for path in paths:
        features = pd.read_csv(path)
        y = features.pop("target").to_numpy()
        if features.select_dtypes(exclude="number").shape[1] or features.isna().any(axis=None):
            continue
        X = np.ascontiguousarray(features, dtype=np.float64)
        data = f"{path.name.removesuffix('.csv.gz')} | {X.shape[0]:,} x {X.shape[1]}"
        for scaling, rows in [("raw", X), ("standardised", scale(X))]:
            print(f"| {data} | {scaling} | {compare(rows, y)} |", flush=True)


if __name__ == "__main__":
    main()
