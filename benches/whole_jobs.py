"""Jobs that fit many models, beside the same jobs with imbalanced-learn and scikit-learn's forest.

The rivals use all cores, with their worker processes started beforehand. The last column compares answers.
"""

import argparse
import json
import time
from pathlib import Path

import imblearn.over_sampling
import imblearn.pipeline
import imblearn.under_sampling
import numpy as np
import sklearn.ensemble
from lightgbm import LGBMClassifier
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_validate
from sklearn.naive_bayes import GaussianNB

import fastsmote
from data_folder import load, print_row
from fastsmote.ensemble import RandomForestClassifier
from fastsmote.pipeline import make_pipeline
from fastsmote.study import compare_strategies
from timing import best_time, show_ratio, show_time
from workloads import DATA, numeric

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
LIGHTGBM = LGBMClassifier(random_state=0, verbose=-1, force_col_wise=True)
#: Without a folder of real data, generated tables of the same shapes take their place.
SHAPES = {"house_16h_1pct": (16_202, 162, 16, 16), "phoneme_1pct": (3_856, 38, 5, 5)}


class TheirForest(sklearn.ensemble.RandomForestClassifier):
    """The study swaps only scikit-learn's own class for ours, never a subclass."""


def scores(model, X, y):
    return cross_validate(model, X, y, cv=FOLDS, scoring="roc_auc")["test_score"]


def our_cross_validate(X, y, model=None):
    model = RandomForestClassifier(random_state=0) if model is None else model
    return scores(make_pipeline(fastsmote.SMOTE(random_state=0, metric="euclidean"), model), X, y)


def their_cross_validate(X, y):
    return scores(their_pipeline(n_jobs=-1), X, y)


def our_boosting(X, y):
    return our_cross_validate(X, y, LIGHTGBM)


def their_boosting(X, y):
    return scores(
        imblearn.pipeline.make_pipeline(imblearn.over_sampling.SMOTE(random_state=0), LIGHTGBM), X, y
    )


def their_pipeline(n_jobs=None):
    forest = sklearn.ensemble.RandomForestClassifier(random_state=0, n_jobs=n_jobs)
    return imblearn.pipeline.make_pipeline(imblearn.over_sampling.SMOTE(random_state=0), forest)


def our_cv_smote(X, y):
    sampler = fastsmote.CVSMOTE(random_state=0)
    sampler.fit_resample(X, y)
    return sampler.cv_results_["mean_score"]


def their_cv_smote(X, y):
    grid = fastsmote.CVSMOTE(GaussianNB(), scoring=lambda *_: 0, n_jobs=1).fit(X, y).cv_results_["k"]
    params = {"smote__k_neighbors": grid.tolist()}
    search = GridSearchCV(their_pipeline(), params, scoring="roc_auc", cv=FOLDS, refit=False, n_jobs=-1)
    k = search.fit(X, y).best_params_["smote__k_neighbors"]
    imblearn.over_sampling.SMOTE(k_neighbors=k, random_state=0).fit_resample(X, y)
    return search.cv_results_["mean_test_score"]


def our_study(X, y, forest=None):
    return compare_strategies(X, y, forest, random_state=0, progress=False).summary["roc_auc"]


def their_study(X, y):
    return our_study(X, y, TheirForest())


def our_hardness(X, y, kind=fastsmote.InstanceHardnessThreshold, n_jobs=None):
    sampler = kind(random_state=0, n_jobs=n_jobs)
    sampler.fit_resample(X, y)
    return sampler.sample_indices_


def their_hardness(X, y):
    return our_hardness(X, y, imblearn.under_sampling.InstanceHardnessThreshold, n_jobs=-1)


#: For each job: its data, its two sides, and the target ratio.
JOBS = {
    "cross_validate": ("house_16h_1pct", our_cross_validate, their_cross_validate, 20),
    "cross_validate with LightGBM": ("house_16h_1pct", our_boosting, their_boosting, 1),
    "CVSMOTE": ("phoneme_1pct", our_cv_smote, their_cv_smote, 20),
    "compare_strategies": ("phoneme_1pct", our_study, their_study, 15),
    "InstanceHardnessThreshold": ("small", our_hardness, their_hardness, 15),
}


def table(name, folder, seed):
    """X, y and a name for them."""
    if name in DATA:
        return *DATA[name](seed), f"{name}, seed {seed}"
    if folder is None:
        return *numeric(*SHAPES[name], seed), f"the shape of {name}, seed {seed}"
    return *load(folder, [name])[name], name


def run_rival(job, X, y):
    cross_validate(imblearn.pipeline.make_pipeline(GaussianNB()), X, y, n_jobs=-1)
    start = time.perf_counter()
    answer = job(X, y)
    return {"seconds": time.perf_counter() - start, "answer": np.asarray(answer).tolist()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--data", type=Path, help="a folder with the real data sets")
    parser.add_argument("--seed", type=int, default=0, help="of the generated data")
    parser.add_argument("--rivals", type=Path, help="a JSON file that keeps the rivals' runs for next time")
    args = parser.parse_args()
    rivals = json.loads(args.rivals.read_text()) if args.rivals and args.rivals.exists() else {}

    print_row("Job", "Data", "Theirs", "Ours", "Ratio", "Target", "Largest difference")
    print_row("---", "---", *["--:"] * 5)
    for name in args.jobs:
        data, ours, theirs, target = JOBS[name]
        X, y, label = table(data, args.data, args.seed)
        if (key := f"{name} on {label}") not in rivals:
            rivals[key] = run_rival(theirs, X, y)
        if args.rivals:
            args.rivals.write_text(json.dumps(rivals))
        difference = np.abs(np.asarray(ours(X, y)) - rivals[key]["answer"]).max()
        seconds = best_time(lambda: ours(X, y), budget=3)  # noqa: B023
        times = map(show_time, (rivals[key]["seconds"], seconds))
        print_row(
            name,
            label,
            *times,
            show_ratio(rivals[key]["seconds"] / seconds),
            f"{target}x",
            f"{difference:.1g}",
        )


if __name__ == "__main__":
    main()
