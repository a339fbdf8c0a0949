"""Users' classifiers and scores, made ready to be fitted many times."""

import inspect
import os
from functools import partial
from typing import Any

import numpy as np
from sklearn import get_config, metrics
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.parallel import Parallel

from fastsmote._target import Target

#: The scores that are about one class, which scikit-learn takes to be the label 1.
_ONE_CLASS_SCORERS = {
    "average_precision": partial(
        metrics.make_scorer,
        metrics.average_precision_score,
        response_method=("decision_function", "predict_proba"),
    ),
    "neg_brier_score": partial(
        metrics.make_scorer,
        metrics.brier_score_loss,
        response_method="predict_proba",
        greater_is_better=False,
    ),
    "f1": partial(metrics.make_scorer, metrics.f1_score),
    "jaccard": partial(metrics.make_scorer, metrics.jaccard_score),
    "precision": partial(metrics.make_scorer, metrics.precision_score),
    "recall": partial(metrics.make_scorer, metrics.recall_score),
}
_MULTICLASS_NAMES = {
    "roc_auc": "roc_auc_ovr",
    **{name: f"{name}_macro" for name in ("f1", "jaccard", "precision", "recall")},
}

_IMPORTING_PROCESS = os.getpid()


def fit_pool(n_workers: int, **options: Any) -> Any:
    """joblib's processes; or threads in a forked child, which would wait forever for its parent's pool."""
    is_forked = os.getpid() != _IMPORTING_PROCESS
    return Parallel(n_workers, prefer="threads" if is_forked else None, **options)


def scorer_for(scoring: Any, estimator: Any, target: Target) -> Any:
    """scikit-learn's scorer, but about the smaller of two classes, or averaged over more than two."""
    if isinstance(scoring, str):
        if len(target.classes) > 2 and scoring == "average_precision":
            return metrics.make_scorer(
                _macro_average_precision,
                response_method=("decision_function", "predict_proba"),
                classes=target.plain_classes(),
            )
        if len(target.classes) > 2:
            scoring = _MULTICLASS_NAMES.get(scoring, scoring)
        elif scoring in _ONE_CLASS_SCORERS:
            smaller = int(target.counts[1] <= target.counts[0])
            return _ONE_CLASS_SCORERS[scoring](pos_label=target.plain_classes().tolist()[smaller])
    return metrics.check_scoring(estimator, scoring)


def _macro_average_precision(y: Any, scores: Any, classes: Any) -> float:
    # Given the labels themselves, scikit-learn 1.7 would look for a class 1 among them.
    return float(metrics.average_precision_score(np.asarray(y)[:, None] == classes, scores))


def draw_seed(rng: np.random.RandomState) -> int:
    return int(rng.randint(np.iinfo(np.int32).max))


def repeatable(estimator: Any, seed: int, one_thread: bool) -> Any:
    """A clone with `seed` wherever it had none, and with `one_thread` if it shares the cores with others."""
    estimator = clone(estimator, safe=False)
    params = estimator.get_params() if hasattr(estimator, "get_params") else {}
    changes = {}
    for name, value in params.items():
        path, _, own_name = name.rpartition("__")
        if own_name == "random_state" and value is None:
            changes[name] = seed
        elif own_name == "n_jobs" and one_thread:
            # None is all cores in most libraries. In scikit-learn it is one, and a number may draw a warning.
            is_sklearn = type(params.get(path, estimator)).__module__.startswith("sklearn.")
            if value is not None or not is_sklearn:
                changes[name] = 1
    return estimator.set_params(**changes) if changes else estimator


def final_step(estimator: Any) -> tuple[str, Any]:
    """The model at the end of any pipelines, and the prefix of its parameters."""
    prefix = ""
    while isinstance(estimator, Pipeline):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return prefix, estimator


def weight_keyword(estimator: Any) -> str:
    """The name under which `estimator.fit` takes sample weights."""
    prefix, model = final_step(estimator)
    parameters = inspect.signature(model.fit).parameters.values()
    if not any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters):
        raise ValueError(f"{type(model).__name__}.fit takes no sample_weight. Use a classifier that does.")
    return "sample_weight" if is_routing() else f"{prefix}sample_weight"


def is_routing() -> bool:
    return bool(get_config()["enable_metadata_routing"])
