"""How well ResampledClassifier's prior correction restores probabilities, out of fold on real data."""

import argparse
from pathlib import Path

from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.preprocessing import scale

from data_folder import load, print_row
from fastsmote import (
    ADASYN,
    MGS,
    SMOTE,
    SMOTEENN,
    BorderlineSMOTE,
    NearMiss,
    RandomOverSampler,
    RandomUnderSampler,
    ResampledClassifier,
)

DATA = ["mammography", "wine", "yeast"]
LOGISTIC = LogisticRegression(max_iter=1000)
TREES = {
    "Boosting": HistGradientBoostingClassifier(early_stopping=False, random_state=0),
    "Forest": RandomForestClassifier(random_state=0),
}
SAMPLERS = [
    *(kind(random_state=0) for kind in (RandomUnderSampler, SMOTE, RandomOverSampler, MGS)),
    *(kind(random_state=0) for kind in (ADASYN, BorderlineSMOTE, SMOTEENN)),
    NearMiss(),
]


def variants():
    """The name of the model, the name of the sampler, and the classifiers to put side by side."""
    for name, model in {"Logistic": LOGISTIC, **TREES}.items():
        yield name, "none", [model]
        for sampler in SAMPLERS if model is LOGISTIC else SAMPLERS[:2]:
            pair = [ResampledClassifier(sampler, model, correct) for correct in (False, True)]
            yield name, type(sampler).__name__, pair
        if model is not LOGISTIC:
            folds = StratifiedKFold(3, shuffle=True, random_state=0)
            recalibrated = CalibratedClassifierCV(ResampledClassifier(SAMPLERS[1], model), cv=folds)
            yield name, "SMOTE, recalibrated", [recalibrated]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--data", nargs="+", default=DATA, help="numeric sets with the labels 0 and 1")
    args = parser.parse_args()
    # Scaling uses no labels, and is the same for every row of the table.
    data = {name: (scale(X), y) for name, (X, y) in load(args.folder, args.data).items()}
    folds = StratifiedKFold(5, shuffle=True, random_state=0)

    headers = [
        header for name, (_, y) in data.items() for header in (f"{name}: mean ({y.mean():.1%})", "Brier")
    ]
    print_row("Model", "Sampler", *headers)
    print_row("---", "---", *["--:"] * len(headers))
    for model_name, sampler_name, models in variants():
        cells = []
        for X, y in data.values():
            found = [
                cross_val_predict(model, X, y, cv=folds, method="predict_proba")[:, 1] for model in models
            ]
            cells.append(" → ".join(f"{p.mean():.1%}" for p in found))
            cells.append(" → ".join(f"{brier_score_loss(y, p):.3f}" for p in found))
        print_row(model_name, sampler_name, *cells)


if __name__ == "__main__":
    main()
