"""The random-forest experiments of Sakho, Malherbe and Scornet (ROC AUC), beside the paper's Table 6.

Each repeat is added to the results file as it ends, and a later run goes on from there.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from data_folder import load, print_row
from fastsmote import MGS, SMOTE, BorderlineSMOTE, NearMiss
from fastsmote.ensemble import RandomForestClassifier
from fastsmote.study import compare_strategies


class OldBorderline2(BaseEstimator):
    """Rows with the distribution that Borderline-2 had in imbalanced-learn 0.10.1, which the authors used.

    About half are Borderline-1's. For the others, it read a neighbour's position in the minority class as a
    position in the majority class, and so moved up to half way to one of the table's first majority rows.
    """

    def __init__(self, random_state=None):
        self.random_state = random_state

    def fit_resample(self, X, y):
        plan = BorderlineSMOTE(random_state=self.random_state).plan(X, y)
        X_res, y_res = plan.resample()
        new = np.flatnonzero(plan.is_synthetic)
        astray = new[int(np.random.default_rng(self.random_state).beta(10, 10) * len(new)) :]
        is_minority = y == np.bincount(y).argmin()
        positions = np.flatnonzero(is_minority).searchsorted(plan.neighbor[astray])
        targets = np.flatnonzero(~is_minority)[positions]
        starts = X[plan.source[astray]]
        X_res[astray] = starts + plan.step[astray, None] / 2 * (X[targets] - starts)
        return X_res, y_res


STRATEGIES = {
    "none": "none",
    "CW": "class_weight",
    "RUS": "rus",
    "ROS": "ros",
    "NM1": NearMiss(version=1),
    "BS1": BorderlineSMOTE(kind="borderline-1"),
    "BS2": BorderlineSMOTE(kind="borderline-2"),
    "SMOTE": SMOTE(),
    "MGS": MGS(clip=False),
}
#: For each experiment, its arguments to `compare_strategies`.
EXPERIMENTS = {
    "untuned": {"strategies": STRATEGIES | {"old BS2": OldBorderline2()}},
    "cv": {"strategies": {"SMOTE": SMOTE(), "CV": "cv_smote"}},
    "tuned": {"strategies": STRATEGIES, "tune_depth": True},
}
PAPER = pd.DataFrame.from_dict(
    {
        "abalone": [0.716, 0.698, 0.732, 0.699, 0.652, 0.745, 0.754, 0.744, 0.777, 0.805],
        "phoneme_1pct": [0.852, 0.851, 0.864, 0.840, 0.690, 0.859, 0.863, 0.883, 0.893, 0.913],
        "yeast_1pct": [0.914, 0.926, 0.922, 0.919, 0.711, 0.936, 0.954, 0.936, 0.954, 0.932],
        "wine": [0.926, 0.923, 0.917, 0.927, 0.693, 0.934, 0.927, 0.934, 0.935, 0.939],
        "pima_20pct": [0.777, 0.791, 0.796, 0.787, 0.767, 0.791, 0.790, 0.789, 0.786, 0.786],
        "haberman_10pct": [0.680, 0.685, 0.709, 0.688, 0.697, 0.716, 0.713, 0.721, 0.735, 0.736],
        "magictel_20pct": [0.917, 0.921, 0.917, 0.921, 0.650, 0.920, 0.905, 0.921, 0.921, 0.913],
    },
    "index",
    columns=["none", "CW", "RUS", "ROS", "NM1", "BS1", "BS2", "SMOTE", "CV", "MGS"],
)
DATA = [
    *PAPER.index,
    *("california_1pct", "house_16h_1pct", "haberman", "ionosphere", "breast_cancer", "pima", "vehicle"),
    *("yeast", "phoneme", "creditcard_sample", "magictel", "california", "house_16h"),
]
#: The authors' counts of repeats, and the seed of their first one's folds.
REPEATS = {"untuned": 100, "cv": 100, "tuned": 20}
FIRST_SEED = 100
COLUMNS = ["experiment", "data", "repeat", "cpu_seconds", "strategy", "roc_auc"]


def run_repeat(experiment, X, y, repeat, n_jobs):
    """Each strategy's mean score over the five folds."""
    result = compare_strategies(
        X.to_numpy(float),
        y.to_numpy(),
        make_pipeline(StandardScaler(), RandomForestClassifier()),
        scoring="roc_auc",
        cv=StratifiedKFold(5, shuffle=True, random_state=FIRST_SEED + repeat),
        random_state=repeat,
        n_jobs=n_jobs,
        progress=False,
        **EXPERIMENTS[experiment],
    )
    if result.failures:
        raise RuntimeError(result.failures)
    return result.summary["roc_auc"]


def extend(args, experiment, name, X, y):
    """Add repeats to the results file until they, or their time, reach the limit."""
    stored = pd.read_csv(args.results).query("experiment == @experiment and data == @name")
    times = stored.groupby("repeat")["cpu_seconds"].first()
    spent = times.sum()
    for repeat in range(len(times), args.repeats or REPEATS[experiment]):
        if spent >= args.seconds:
            break
        start = time.process_time()
        scores = run_repeat(experiment, X, y, repeat, args.n_jobs)
        seconds = time.process_time() - start
        spent += seconds
        rows = pd.DataFrame([(experiment, name, repeat, seconds, *score) for score in scores.items()])
        rows.to_csv(args.results, mode="a", header=False, index=False)


def show_score(score, mark=""):
    return "" if np.isnan(score) else f"{mark}{score:.3f}{mark}"


def print_table(experiment, results):
    names = [name for name in DATA if name in set(results["data"])]
    by_data = results.groupby(["data", "strategy"], sort=False)["roc_auc"]
    means = by_data.mean().unstack().loc[names, results["strategy"].unique()]
    repeats = results.groupby("data")["repeat"].nunique()
    errors = by_data.sem().groupby("data").median()
    # The paper's Borderline-2 is the old one. Of the experiment "cv", only CV-SMOTE is new.
    published = {"untuned": PAPER.drop(columns="CV").rename(columns={"BS2": "old BS2"}), "cv": PAPER[["CV"]]}
    paper = published.get(experiment, PAPER[[]]).reindex_like(means)

    print(f"\n{experiment}\n")
    print_row("Data", "Repeats", "Error", *means.columns)
    print_row("---", *["--:"] * (2 + means.shape[1]))
    for name in names:
        print_row(name, repeats[name], *map(show_score, (errors[name], *means.loc[name])))
        if paper.loc[name].notna().any():
            print_row("*paper*", "", "", *(show_score(score, "*") for score in paper.loc[name]))
    if len(gaps := (means - paper).abs().stack().dropna()):
        print(f"\n{len(gaps)} figures; median gap {gaps.median():.3f}; {(gaps <= 0.01).sum()} within 0.01")
        print("The largest:", gaps.nlargest(4).round(3).to_dict())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("results", type=Path, help="a CSV file to start or to continue")
    parser.add_argument("--experiments", nargs="*", choices=EXPERIMENTS, default=["untuned"])
    parser.add_argument("--data", nargs="+", choices=DATA, default=DATA)
    parser.add_argument("--repeats", type=int, help="by default, as many as the authors made")
    parser.add_argument(
        "--seconds",
        type=float,
        default=5,
        help="start no repeat after this much CPU time on a data set; or inf",
    )
    parser.add_argument("--n-jobs", type=int)
    args = parser.parse_args()
    data = load(args.folder, args.data)
    if not args.results.exists():
        pd.DataFrame(columns=COLUMNS).to_csv(args.results, index=False)
    for experiment in args.experiments:
        for name, (X, y) in data.items():
            extend(args, experiment, name, X, y)

    results = pd.read_csv(args.results)
    for experiment, rows in results.groupby("experiment", sort=False):
        print_table(experiment, rows)
    seconds = results.groupby(COLUMNS[:3])["cpu_seconds"].first().sum()
    print(f"\n{seconds / 60:.1f} CPU-minutes")


if __name__ == "__main__":
    main()
