"""Table 6 of Sakho, Malherbe and Scornet (untuned forest, ROC AUC) beside our figures."""

import argparse
import time
from pathlib import Path

import pandas as pd

from data_folder import load, print_row
from fastsmote import MGS
from fastsmote.study import compare_strategies

STRATEGIES = {
    "none": "none",
    "class_weight": "CW",
    "rus": "RUS",
    "ros": "ROS",
    "nearmiss1": "NM1",
    "borderline1": "BS1",
    "borderline2": "BS2",
    "smote": "SMOTE",
    "cv_smote": "CV",
    "mgs": "MGS",
}
#: The published figures, in the order of STRATEGIES.
PAPER = {
    "abalone": [0.716, 0.698, 0.732, 0.699, 0.652, 0.745, 0.754, 0.744, 0.777, 0.805],
    "phoneme_1pct": [0.852, 0.851, 0.864, 0.840, 0.690, 0.859, 0.863, 0.883, 0.893, 0.913],
    "yeast_1pct": [0.914, 0.926, 0.922, 0.919, 0.711, 0.936, 0.954, 0.936, 0.954, 0.932],
    "wine": [0.926, 0.923, 0.917, 0.927, 0.693, 0.934, 0.927, 0.934, 0.935, 0.939],
    "pima_20pct": [0.777, 0.791, 0.796, 0.787, 0.767, 0.791, 0.790, 0.789, 0.786, 0.786],
    "haberman_10pct": [0.680, 0.685, 0.709, 0.688, 0.697, 0.716, 0.713, 0.721, 0.735, 0.736],
    "magictel_20pct": [0.917, 0.921, 0.917, 0.921, 0.650, 0.920, 0.905, 0.921, 0.921, 0.913],
}
#: Repeats of 5 folds, and those for CV-SMOTE. Small sets are noisier and cheaper, so they get more.
REPEATS = {
    "abalone": (10, 1),
    "phoneme_1pct": (4, 1),
    "yeast_1pct": (10, 1),
    "wine": (2, 0),
    "pima_20pct": (6, 1),
    "haberman_10pct": (10, 1),
    "magictel_20pct": (1, 0),
}
#: Where the authors' code gives MGS another K than the d + 1 of the paper's text.
AUTHORS_K = {"abalone": 9, "haberman_10pct": 5}


def measure(X, y, name, repeats, cv_repeats, n_jobs):
    """The comparison of the quick strategies, and that of CV-SMOTE, whose folds are the first of those."""
    quick = {strategy: strategy for strategy in STRATEGIES if strategy != "cv_smote"}
    if name in AUTHORS_K:
        quick["authors_mgs"] = MGS(k_neighbors=AUTHORS_K[name])

    def compare(strategies, n_repeats):
        options = {"scoring": "roc_auc", "random_state": 0, "n_jobs": n_jobs}
        return compare_strategies(X, y, strategies=strategies, n_repeats=n_repeats, **options)

    return compare(quick, repeats), compare(["smote", "cv_smote"], cv_repeats) if cv_repeats else None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--data", nargs="+", choices=PAPER, default=list(PAPER))
    parser.add_argument("--repeats", type=int, help="for every data set, in place of its own")
    parser.add_argument("--cv-repeats", type=int, help="the same for CV-SMOTE; 0 leaves it out")
    parser.add_argument("--n-jobs", type=int)
    args = parser.parse_args()
    data = load(args.folder, args.data)

    print_row("Data", "", *STRATEGIES.values())
    print_row("---", "---", *["--:"] * len(STRATEGIES))
    remarks, gaps, start = [], {}, time.perf_counter()
    for name, (X, y) in data.items():
        repeats = args.repeats or REPEATS[name][0]
        cv_repeats = REPEATS[name][1] if args.cv_repeats is None else args.cv_repeats
        quick, slow = measure(X, y, name, repeats, cv_repeats, args.n_jobs)
        ours = quick.summary["roc_auc"].to_dict()
        remarks.append(f"{name}: {quick.verdict}")
        remarks += [f"  {label} could not run. {reason}" for label, reason in quick.failures.items()]
        if name in AUTHORS_K:
            remarks.append(f"  MGS with K = {AUTHORS_K[name]}: {ours['authors_mgs']:.3f}")
        if slow is not None:
            means, chosen = slow.summary["roc_auc"], slow.scores["k"].dropna().astype(int).tolist()
            ours["cv_smote"] = means["cv_smote"]
            remarks.append(f"  On CV-SMOTE's folds: {means.round(3).to_dict()}, with K = {chosen}")

        ours, paper = pd.Series(ours).reindex(STRATEGIES), pd.Series(PAPER[name], STRATEGIES)
        gaps[name] = ours - paper
        print_row(name, "paper", *(f"{score:.3f}" for score in paper))
        print_row("", f"ours, {repeats} x 5", *("" if pd.isna(score) else f"{score:.3f}" for score in ours))

    sizes = pd.concat(gaps).dropna().abs()
    print("", *remarks, "", sep="\n")
    print(f"{len(sizes)} figures; median gap {sizes.median():.3f}; {(sizes <= 0.02).sum()} within 0.02")
    print(f"{time.perf_counter() - start:.0f} s, of which {time.process_time():.0f} s CPU in this process")


if __name__ == "__main__":
    main()
