"""Parameter checks, in scikit-learn's private terms, which subclassing imbalanced-learn forces."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, TypeVar, dataclass_transform

import numpy as np
from sklearn.utils._param_validation import HasMethods, Interval, StrOptions

Constraints = dict[str, list[Any]]
T = TypeVar("T")

N_JOBS = [Integral, None]
RANDOM_STATE = ["random_state", np.random.Generator]
NEIGHBORS = [Interval(Integral, 1, None, closed="left"), HasMethods(["kneighbors", "kneighbors_graph"])]
CATEGORIES = ["array-like", StrOptions({"from_dtype", "auto"}), None]
METRIC = [StrOptions({"euclidean", "seuclidean", "cosine", "manhattan"}), None]
#: The parameters of every sampler that measures distance.
DISTANCE: Constraints = {"categorical_features": CATEGORIES, "metric": METRIC}

_SIMPLE = {type(None), bool, int, float, str}
_MOST_REMEMBERED = 1024
_seen_valid: set[tuple[Any, ...]] = set()


@dataclass_transform(eq_default=False, kw_only_default=True)
def keyword_parameters(cls: type[T]) -> type[T]:
    """Write `__init__` from the class's own annotated attributes, which older pickles fall back on too."""
    written: Any = dataclass(cls, eq=False, repr=False, kw_only=True, match_args=False)
    # Dask and others rebuild a dataclass from its fields, which would lose the fitted attributes.
    del written.__dataclass_fields__, written.__dataclass_params__
    return cls


def constraints(parent: Any, **changes: list[Any]) -> Constraints:
    """The constraints of an imbalanced-learn class, with `n_jobs`, NumPy's `Generator` and `changes`."""
    inherited = parent._parameter_constraints
    seeds = {"random_state": RANDOM_STATE} if "random_state" in inherited else {}
    return {**inherited, "n_jobs": N_JOBS, **seeds, **changes}


def integers_from(least: int) -> Any:
    return between(Integral, least, None)


def reals(least: float, most: float | None = None) -> Any:
    return between(Real, least, most)


def between(kind: type, least: float | None, most: float | None) -> Any:
    """The finite numbers of a kind from `least` to `most`, where None is no limit."""
    closed = ("neither", "right") if least is None else ("left", "both")
    return Interval(kind, least, most, closed=closed[most is not None])


def one_of(*names: str) -> Any:
    return StrOptions(set(names))


def having(*methods: str) -> Any:
    return HasMethods(list(methods))


def validate(estimator: Any) -> None:
    """Run scikit-learn's check, unless these plain values passed before: it takes as long as a small call."""
    values = [getattr(estimator, name, None) for name in estimator._parameter_constraints]
    kinds = list(map(type, values))
    key = (type(estimator), *values, *kinds) if _SIMPLE.issuperset(kinds) else None
    if key not in _seen_valid:
        estimator._validate_params()
        if len(_seen_valid) >= _MOST_REMEMBERED:
            _seen_valid.clear()
        if key is not None:
            _seen_valid.add(key)
