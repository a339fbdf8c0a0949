"""Every sampler and model on each form of table, beside the same call on a plain array. Worst first."""

import argparse
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from sklearn.base import clone

import fastsmote as fs
from data_folder import print_row
from fastsmote import ensemble, multilabel, regression
from fastsmote.pipeline import make_pipeline
from timing import best_time, show_ratio, show_time
from workloads import numeric

#: Rows, rows of the minority, and columns.
SIZES = {"small": (2_500, 230, 13), "large": (70_000, 4_100, 23)}
#: These take seconds on the large table in any form.
SMALL_ONLY = {"CVSMOTE", "SVMSMOTE", "CondensedNearestNeighbour", "InstanceHardnessThreshold", "SMOGN"}
SAMPLERS = [
    *(fs.SMOTE(), fs.MGS(), fs.ADASYN(), fs.BorderlineSMOTE(), fs.SVMSMOTE(), fs.RandomOverSampler()),
    *(
        fs.KMeansSMOTE(cluster_balance_threshold=0.01),
        fs.CVSMOTE(k_grid=[3, 5]),
        fs.SMOTEENN(),
        fs.SMOTETomek(),
    ),
    *(fs.GeometricSMOTE(), fs.SafeLevelSMOTE(), fs.ProWSyn(), fs.PolynomFitSMOTE(), fs.DBSMOTE()),
    *(fs.RandomUnderSampler(), fs.NearMiss(), fs.TomekLinks(), fs.EditedNearestNeighbours(), fs.AllKNN()),
    *(fs.OneSidedSelection(), fs.NeighbourhoodCleaningRule(), fs.CondensedNearestNeighbour()),
    *(fs.ClusterCentroids(sampling_strategy={0: 200}), fs.InstanceHardnessThreshold()),
    *(multilabel.MLSMOTE(), multilabel.MLROS(), multilabel.MLRUS(), regression.SMOTER(), regression.SMOGN()),
]
MODELS = [
    ensemble.RandomForestClassifier(10),
    ensemble.BalancedRandomForestClassifier(30),
    ensemble.BalancedBaggingClassifier(),
    ensemble.EasyEnsembleClassifier(),
    ensemble.RUSBoostClassifier(n_estimators=10),
    ensemble.SMOTEBoostClassifier(n_estimators=5),
    ensemble.SelfPacedEnsembleClassifier(n_estimators=10),
    fs.ResampledClassifier(fs.RandomUnderSampler(), ensemble.RandomForestClassifier(10)),
]


def forms(X):
    frame = pd.DataFrame(X).add_prefix("x")
    counts = frame.assign(**{name: (frame[name] * 3).round().astype(int) for name in frame.columns[::2]})
    gappy = X.copy()
    gappy[:, ::4][np.random.default_rng(0).random(X[:, ::4].shape) < 0.05] = np.nan
    levels = pd.qcut(frame["x1"], 6, labels=list("abcdef"))
    return {
        "Fortran order": np.asfortranarray(X),
        "float32": X.astype(np.float32),
        "pandas": frame,
        "pandas with integers": counts,
        "nullable pandas": counts.convert_dtypes(),
        "polars": pl.from_pandas(frame),
        "Arrow": pa.Table.from_pandas(frame),
        "blanks": gappy,
        "a category": frame.assign(x1=levels),
        "a column of text": frame.assign(x1=levels.astype(str)),
    }


def target_for(feature, X, y):
    if type(feature).__module__ == multilabel.__name__:
        return np.column_stack([y, X[:, 0] > 0, X[:, 1] > 1.5, X[:, 2] > 2.5]).astype(int)
    return np.exp(X[:, 0]) + y if type(feature).__module__ == regression.__name__ else y


def prepared(feature):
    """A seeded copy, which takes text for categories if it can."""
    settings = {"random_state": 0, "categorical_features": "auto"}
    found = {key: settings[name] for key in feature.get_params() if (name := key.split("__")[-1]) in settings}
    return clone(feature).set_params(**found)


def call(feature, X, y):
    return feature.fit_resample(X, y) if hasattr(feature, "fit_resample") else feature.fit(X, y).predict(X)


def in_batches(sampler, X, y):
    return sum(1 for _ in sampler.plan(X, y).batches(4096))


def calls(feature, X, y, tables):
    yield from ((form, partial(call, feature, table, y)) for form, table in tables.items())
    if hasattr(feature, "plan"):
        yield "a pipeline", partial(call, make_pipeline(feature), X, y)
        yield "batches", partial(in_batches, feature, X, y)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="the samplers and models to keep")
    parser.add_argument("--seed", type=int, default=23)
    args = parser.parse_args()
    rows, refused = [], set()
    for size, (n_rows, n_minority, width) in SIZES.items():
        X, labels = numeric(n_rows, n_minority, width, 7, args.seed)
        tables = forms(X)
        for feature in map(prepared, SAMPLERS + MODELS):
            name, y = type(feature).__name__, target_for(feature, X, labels)
            if (args.only and name not in args.only) or (size == "large" and name in SMALL_ONLY):
                continue
            plain = best_time(partial(call, feature, X, y), 0.05, least_runs=2)
            for form, timed in calls(feature, X, y, tables):
                try:
                    seconds = best_time(timed, 0.03, least_runs=2)
                except (ValueError, TypeError):
                    refused.add((form, name))
                else:
                    rows.append((name, form, size, seconds, seconds / plain))

    table = pd.DataFrame(rows, columns=["name", "form", "size", "seconds", "cost"]).sort_values("cost")[::-1]
    print(f"{len(table)} calls. Refused: {sorted(refused)}\n")
    for row in table.head(40).itertuples():
        print_row(row.name, row.form, row.size, show_time(row.seconds), show_ratio(row.cost))
    print()
    print_row("Form", "Median, small", "Median, large", "Worst", "For")
    print_row("---", "--:", "--:", "--:", "---")
    for form, found in table.groupby("form"):
        medians, worst = found.groupby("size")["cost"].median(), found.iloc[0]
        costs = map(show_ratio, (medians["small"], medians["large"], worst["cost"]))
        print_row(form, *costs, f"{worst['name']}, {worst['size']} ({show_time(worst['seconds'])})")


if __name__ == "__main__":
    main()
