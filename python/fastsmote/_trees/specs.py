"""Turns the parameters of scikit-learn's trees and forests into requests for native trees, by 1.9's rules."""

import math
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_random_state, compute_class_weight

from fastsmote._common.types import Array
from fastsmote._common.warnings import warn
from fastsmote._kernels.trees import Bootstrap, GrowthRules, TrainingTable, TreeSpec, bootstrap_odds

_MAX_INT = np.iinfo(np.int32).max


def can_grow(estimator: Any) -> bool:
    """Whether the native trees follow every growth parameter of a decision tree or forest."""
    return (
        estimator.criterion in ("gini", "entropy", "log_loss")
        and getattr(estimator, "splitter", "best") == "best"
        and estimator.max_leaf_nodes is None
        and estimator.ccp_alpha == 0
        and estimator.monotonic_cst is None
        and getattr(estimator, "categorical_features", None) is None
    )


def can_grow_forest(forest: Any) -> bool:
    """False also for the combinations that scikit-learn refuses, so that the error is its own."""
    is_refused = (forest.max_samples is not None or forest.oob_score) and not forest.bootstrap
    return can_grow(forest) and not is_refused and not isinstance(forest.class_weight, list)


def growth_rules(estimator: Any, n_rows: int, n_columns: int) -> GrowthRules:
    """The rules of a decision tree or forest with valid parameters, for a tree that is given this shape."""

    def rows(amount: Any) -> int:
        return min(int(amount) if isinstance(amount, Integral) else math.ceil(amount * n_rows), _MAX_INT)

    return GrowthRules(
        is_entropy=estimator.criterion != "gini",
        max_depth=min(int(estimator.max_depth or _MAX_INT), _MAX_INT),
        min_samples_split=max(2, rows(estimator.min_samples_split)),
        min_samples_leaf=rows(estimator.min_samples_leaf),
        min_weight_fraction_leaf=float(estimator.min_weight_fraction_leaf),
        min_impurity_decrease=float(estimator.min_impurity_decrease),
        max_features=min(count_features(estimator.max_features, n_columns), n_columns),
    )


def count_features(max_features: Any, n_columns: int) -> int:
    if max_features is None:
        return n_columns
    if isinstance(max_features, str):
        return max(1, math.isqrt(n_columns) if max_features == "sqrt" else n_columns.bit_length() - 1)
    return (
        int(max_features)
        if isinstance(max_features, int | np.integer)
        else max(1, int(max_features * n_columns))
    )


def draw_seeds(random_state: Any, count: int) -> list[int]:
    """The `random_state` of each of an ensemble's first `count` trees."""
    seeds: list[int] = check_random_state(random_state).randint(_MAX_INT, size=count).tolist()
    return seeds


def forest_specs(
    forest: Any, table: TrainingTable, sample_weight: Array | None = None, classes: Array | None = None
) -> list[TreeSpec]:
    """The trees that `forest.fit` would grow on the table, for a forest that passes `can_grow`.

    `classes` are the labels behind the table's codes, which a `class_weight` dict refers to.
    """
    classes = np.arange(table.n_classes) if classes is None else classes
    spec = shared_spec(forest, table, row_weights(forest, classes, table.codes, sample_weight))
    return with_seeds(spec, draw_seeds(forest.random_state, forest.n_estimators))


def with_seeds(spec: TreeSpec, seeds: list[int]) -> list[TreeSpec]:
    shared = spec[1:]
    return [TreeSpec(seed, *shared) for seed in seeds]


def row_weights(forest: Any, classes: Array, codes: Array, sample_weight: Array | None) -> Array | None:
    """`sample_weight` times the class weights that hold for all trees."""
    class_weight = forest.class_weight
    if class_weight is None or (class_weight == "balanced_subsample" and forest.bootstrap):
        return sample_weight
    if isinstance(class_weight, str):
        totals = np.bincount(codes, sample_weight, len(classes)).astype(np.float64)
        by_class = totals.sum() / (len(classes) * totals)
    else:
        by_class = compute_class_weight(class_weight, classes=classes, y=classes)
    weights: Array = by_class[codes]
    return weights if sample_weight is None else sample_weight * weights


def shared_spec(forest: Any, table: TrainingTable, weights: Array | None) -> TreeSpec:
    """What a forest's trees have in common, which is all but the seed."""
    n_rows, n_columns = table.X.shape
    rules = growth_rules(forest, n_rows, n_columns)
    if not forest.bootstrap:
        return TreeSpec(
            0, rules, weights=None if weights is None else np.ascontiguousarray(weights, np.float64)
        )
    bootstrap = Bootstrap(
        _count_draws(forest.max_samples, n_rows, weights),
        None if weights is None else bootstrap_odds(weights),
        forest.class_weight == "balanced_subsample",
    )
    return TreeSpec(0, rules, bootstrap=bootstrap)


def _count_draws(max_samples: Any, n_rows: int, weights: Array | None) -> int:
    if max_samples is None:
        return n_rows
    if isinstance(max_samples, Integral):
        draws = int(max_samples)
    else:
        total = n_rows if weights is None else weights.sum()
        draws = max(1, int(max_samples * total))
        if draws < max(10, n_rows ** (1 / 3)):
            whole = "the number of samples" if weights is None else "the total sum of sample weights"
            warn(
                f"Using the fractional value {max_samples=} when {whole} is {total} results in a low number "
                f"({draws}) of bootstrap samples. Pass max_samples as an integer to set their number."
            )
    if draws > _MAX_INT:
        raise ValueError(f"{max_samples=} asks for {draws:,} draws for each tree. The most is {_MAX_INT:,}.")
    return draws
