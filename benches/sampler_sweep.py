"""Every sampler beside imbalanced-learn on inputs that nothing was tuned to, worst ratio first."""

import argparse
import json
import time
from collections import Counter
from pathlib import Path

import imblearn.pipeline
import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

from speed import ours, theirs
from timing import best_time, show_ratio, show_time
from workloads import numeric, text

#: A label for each sampler, with its class, its parameters, and the most rows that imbalanced-learn takes in
#: a few seconds at 20 columns.
SAMPLERS = {
    "SMOTE": ("SMOTE", {}, 3e6),
    "SMOTE k=50": ("SMOTE", {"k_neighbors": 50}, 1e5),
    "MGS": ("MGS", {}, 6e4),
    "Borderline-1": ("BorderlineSMOTE", {}, 1e5),
    "Borderline-2": ("BorderlineSMOTE", {"kind": "borderline-2"}, 1e5),
    "ADASYN": ("ADASYN", {}, 1e5),
    "SVMSMOTE": ("SVMSMOTE", {}, 1.2e4),
    "KMeansSMOTE": ("KMeansSMOTE", {}, 1e5),
    "SMOTENC": ("SMOTENC", {"categorical_features": [0]}, 3e4),
    "SMOTEN": ("SMOTEN", {}, 6e3),
    "ROS": ("RandomOverSampler", {}, 3e6),
    "ROSE": ("RandomOverSampler", {"shrinkage": 1.0}, 3e6),
    "RUS": ("RandomUnderSampler", {}, 3e6),
    "NearMiss-1": ("NearMiss", {}, 1e5),
    "NearMiss-2": ("NearMiss", {"version": 2}, 1.2e4),
    "NearMiss-3": ("NearMiss", {"version": 3}, 1e5),
    "Tomek": ("TomekLinks", {}, 3e4),
    "ENN": ("EditedNearestNeighbours", {}, 3e4),
    "ENN k=15 mode": ("EditedNearestNeighbours", {"n_neighbors": 15, "kind_sel": "mode"}, 3e4),
    "RENN": ("RepeatedEditedNearestNeighbours", {}, 1.2e4),
    "AllKNN": ("AllKNN", {}, 1.2e4),
    "CNN": ("CondensedNearestNeighbour", {}, 1e3),
    "OSS": ("OneSidedSelection", {}, 3e4),
    "NCR": ("NeighbourhoodCleaningRule", {}, 3e4),
    "SMOTEENN": ("SMOTEENN", {}, 1.2e4),
    "SMOTETomek": ("SMOTETomek", {}, 1.2e4),
    "Centroids": ("ClusterCentroids", {}, 6e3),
    "Hardness": ("InstanceHardnessThreshold", {"n_jobs": -1}, 1.5e3),
}
#: These search no neighbours, so their floor is 1x. For the rest it is 5x, from this many rows up.
LOW_FLOOR = {"ROS", "ROSE", "RUS", "Centroids", "Hardness"}
ROWS_FOR_HIGH_FLOOR = 2_000


def generated(seed):
    rng = np.random.default_rng(seed)
    X, y = numeric(4_000, 330, 17, 9, seed)
    yield "200 x 5", *numeric(200, 60, 5, 5, seed)
    yield "1,000 x 2", *numeric(1_000, 120, 2, 2, seed)
    yield "1,000 x 40", *numeric(1_000, 450, 40, 40, seed)
    yield "C order", X, y
    yield "Fortran", np.asfortranarray(X), y
    yield "float32", X.astype(np.float32), y
    yield "integers", (X * 30).astype(np.int32), y
    yield "pandas", pd.DataFrame(X).add_prefix("x"), pd.Series(np.where(y, "yes", "no"))
    yield "polars", pl.DataFrame(X), pl.Series(y)
    yield "sparse", sparse.csr_matrix(X * (abs(X) > 1)), y
    yield "Pipeline", X, y
    yield "batches", X, y
    yield "text", *text(3_000, 400, 5_000, 30, seed)
    yield "heavy tails", rng.standard_cauchy(X.shape) + X, y
    yield "duplicates", X[rng.integers(150, size=len(y))], y
    yield "1,500 x 2,000", *numeric(1_500, 300, 2_000, 2_000, seed)
    yield (
        "1,500 x 2,000 pandas",
        pd.DataFrame(numeric(1_500, 300, 2_000, 100, seed)[0]),
        numeric(1_500, 300, 2, 2, seed)[1],
    )
    yield (
        "50 classes",
        X + rng.normal(size=(50, 17))[many := rng.choice(50, len(y), p=np.linspace(1, 3, 50) / 100)],
        many,
    )
    yield "45% minority", *numeric(10_000, 4_500, 7, 7, seed)
    yield "0.1% minority", *numeric(90_000, 90, 11, 11, seed)
    yield "2,000,000 x 3", *numeric(2_000_000, 30_000, 3, 3, seed)


def real(folder):
    for path in sorted(folder.glob("*.csv.gz")):
        frame = pd.read_csv(path)
        yield path.name.removesuffix(".csv.gz"), frame.drop(columns="target"), frame["target"]


def calls(label, case, X, y):
    """Our call and theirs, or None where the pair makes no sense or takes imbalanced-learn too long."""
    name, params, most_rows = SAMPLERS[label]
    words = list(X.select_dtypes(exclude="number")) if isinstance(X, pd.DataFrame) else []
    if X.shape[0] > most_rows or (words and label not in ("SMOTENC", "SMOTEN", "ROS", "RUS")):
        return None
    if name in ("SMOTENC", "SMOTEN", "MGS") and (X.shape[1] > 60 or sparse.issparse(X)):
        return None
    if label == "SMOTENC" and words:
        X, params = X.fillna("?"), {"categorical_features": words}
    elif name in ("SMOTENC", "SMOTEN") and not words:
        coarse = np.asarray(X, float)
        coarse = np.sign(coarse - np.median(coarse, axis=0))
        X = coarse if name == "SMOTEN" else np.column_stack([coarse[:, 0], np.asarray(X)[:, 1:]])
    sampler, rival = ours(name, **params), theirs(name, X.shape[1], **params)
    # imbalanced-learn fails on polars, and MGS's authors take only arrays.
    plain = (np.asarray(X), np.asarray(y)) if case == "polars" or name == "MGS" else (X, y)
    if case == "Pipeline":
        sampler, rival = (imblearn.pipeline.make_pipeline(step) for step in (sampler, rival))
    if case == "batches":
        return lambda: sum(1 for _ in sampler.plan(X, y).batches(4096)), lambda: rival.fit_resample(*plain)
    return lambda: sampler.fit_resample(X, y), lambda: rival.fit_resample(*plain)


def time_unless_refused(call):
    try:
        return best_time(call, 0.05, 15, least_runs=2)
    except (ValueError, RuntimeError, TypeError, IndexError, AttributeError, np.linalg.LinAlgError):
        return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="samplers or cases to keep")
    parser.add_argument(
        "--data", type=Path, help="also use the csv.gz files here, whose last column is `target`"
    )
    parser.add_argument("--seed", type=int, default=11)
    parser.add_argument("--json", type=Path, help="save every result here")
    args = parser.parse_args()
    results, refused = [], []
    for case, X, y in (*generated(args.seed), *(real(args.data) if args.data else ())):
        for label in SAMPLERS:
            if (args.only and not {case, label} & set(args.only)) or not (pair := calls(label, case, X, y)):
                continue
            # BLAS and OpenMP threads spin for a while after the previous pair.
            time.sleep(0.12)
            fast, slow = map(time_unless_refused, pair)
            if not (fast and slow):
                refused.append("both" if fast == slow else "theirs" if fast else f"ours, {label} on {case}")
                continue
            floor = 1 if label in LOW_FLOOR or X.shape[0] < ROWS_FOR_HIGH_FLOOR else 5
            results.append({"sampler": label, "case": case, "ours": fast, "theirs": slow, "floor": floor})
    table = (
        pd.DataFrame(results)
        .eval("ratio = theirs / ours")
        .eval("margin = ratio / floor")
        .sort_values("margin")
    )
    if args.json:
        args.json.write_text(json.dumps(results))
    print(f"{len(table)} pairs, {(table.margin < 1).sum()} below their floor.")
    print(f"Not timed, because of an error in: {dict(Counter(refused))}\n")
    for row in table.head(40).itertuples():
        print(
            row.sampler,
            "|",
            row.case,
            "|",
            show_time(row.ours),
            "|",
            show_ratio(row.ratio),
            f"(floor {row.floor}x)",
        )
    print("\n| Sampler | Inputs | Worst | On | Median |\n|---|--:|--:|---|--:|")
    for label, rows in table.sort_values("ratio").groupby("sampler"):
        print(
            f"| {label} | {len(rows)} | {show_ratio(rows.ratio.min())} | {rows.case.iloc[0]} | "
            f"{show_ratio(rows.ratio.median())} |"
        )


if __name__ == "__main__":
    main()
