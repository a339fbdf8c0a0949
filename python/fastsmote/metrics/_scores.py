"""Sensitivity, specificity, and the scores that combine them."""

import functools
import inspect
from collections.abc import Callable, Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from fastsmote._common import parameters
from fastsmote._common.functions import public_function
from fastsmote._common.warnings import warn
from fastsmote.metrics._counts import DATA, LABELS, Confusion, Counts

_BOTH = ("sensitivity", "specificity")
_AVERAGES = ("binary", "micro", "macro", "weighted", "samples")
_SHARED: dict[str, list[Any]] = {
    **DATA,
    "labels": LABELS,
    "pos_label": [str, Integral, None],
    "average": [None, parameters.one_of(*_AVERAGES)],
}


@public_function("fastsmote.metrics", **_SHARED, warn_for=["array-like"])
def sensitivity_specificity_support(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = None,
    warn_for: Collection[str] = _BOTH,
    sample_weight: Any = None,
) -> tuple[Any, Any, Any]:
    """The share of a class's rows that are found, the share of the others that are rejected, and its size.

    Parameters
    ----------
    y_true, y_pred : array-like
        One label for each row.
    labels : array-like, default=None
        The classes to score, in order. None is all that occur, sorted. Rows of other classes still count.
    pos_label : str or int, default=1
        The class to score if `average` is "binary".
    average : {"binary", "micro", "macro", "weighted"}, default=None
        None gives an array with a value for each class. "micro" pools the counts, "macro" is the mean over
        the classes, and "weighted" is the mean by their sizes.
    warn_for : tuple of str, default=("sensitivity", "specificity")
        The rates that draw a warning when they have no rows to count, and so are 0.
    sample_weight : array-like, default=None
        A row of weight 2 counts as two rows.

    Returns
    -------
    sensitivity, specificity : float or ndarray
    support : ndarray or None
        The rows, or weight, of each class in `y_true`. None if the rates are averaged.

    Examples
    --------
    >>> from fastsmote.metrics import sensitivity_specificity_support
    >>> sensitivity_specificity_support([0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 0])
    (array([0.75, 0.5 ]), array([0.5 , 0.75]), array([4, 2]))
    """
    if average == "samples":
        raise ValueError("average='samples' is for multilabel targets, which are not supported.")
    confusion = Confusion.of(y_true, y_pred, sample_weight)
    present = confusion.present.tolist()
    if average == "binary":
        if len(present) > 2:
            raise ValueError("Target is multiclass but average='binary'. Choose another average, or None.")
        if pos_label not in present:
            if len(present) < 2:
                return 0.0, 0.0, 0
            raise ValueError(f"pos_label={pos_label!r} is not a valid label: {present}.")
        labels = [pos_label]
    elif pos_label not in (None, 1):
        warn(
            f"pos_label={pos_label!r} has no effect with average={average!r}. "
            "You can use labels=[pos_label] to specify a single class."
        )

    counts = Counts.of(confusion, labels)
    if average == "micro":
        counts = counts.pooled()
    sensitivity, specificity = counts.sensitivity(warn_for), counts.specificity(warn_for)
    if average is None:
        return sensitivity, specificity, counts.positives
    weights = counts.positives if average == "weighted" else None
    if weights is not None and not weights.any():
        return 0.0, 0.0, None
    return np.average(sensitivity, weights=weights), np.average(specificity, weights=weights), None


@public_function("fastsmote.metrics", **_SHARED)
def sensitivity_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
) -> Any:
    """The share of a class's rows that are found. The parameters are `sensitivity_specificity_support`'s.

    Examples
    --------
    >>> from fastsmote.metrics import sensitivity_score
    >>> print(sensitivity_score([0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 0]))
    0.5
    """
    options = {"labels": labels, "pos_label": pos_label, "average": average, "sample_weight": sample_weight}
    return sensitivity_specificity_support(y_true, y_pred, warn_for=("sensitivity",), **options)[0]


@public_function("fastsmote.metrics", **_SHARED)
def specificity_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Any = None,
) -> Any:
    """The share of other classes' rows that are rejected. The parameters are `sensitivity_score`'s.

    Examples
    --------
    >>> from fastsmote.metrics import specificity_score
    >>> print(specificity_score([0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 0], sample_weight=[5] * 6))
    0.75
    """
    options = {"labels": labels, "pos_label": pos_label, "average": average, "sample_weight": sample_weight}
    return sensitivity_specificity_support(y_true, y_pred, warn_for=("specificity",), **options)[1]


@public_function(
    "fastsmote.metrics",
    **_SHARED | {"average": [None, parameters.one_of(*_AVERAGES, "multiclass")]},
    correction=[parameters.reals(0)],
)
def geometric_mean_score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    pos_label: Any = 1,
    average: str | None = "multiclass",
    sample_weight: Any = None,
    correction: float = 0.0,
) -> Any:
    """The geometric mean of every class's sensitivity (Kubat and Matwin, 1997).

    With another `average` than "multiclass", it is the root of the product of the sensitivity and the
    specificity that `sensitivity_specificity_support` gives for the same parameters.

    Parameters
    ----------
    correction : float, default=0.0
        For "multiclass", what stands in for a sensitivity of 0, which would make the whole mean 0.

    Examples
    --------
    >>> from fastsmote.metrics import geometric_mean_score
    >>> print(f"{geometric_mean_score([0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 0]):.3f}")
    0.612
    """
    if average != "multiclass":
        sensitivity, specificity, _ = sensitivity_specificity_support(
            y_true, y_pred, labels=labels, pos_label=pos_label, average=average, sample_weight=sample_weight
        )
        return np.sqrt(sensitivity * specificity)
    counts = Counts.of(Confusion.of(y_true, y_pred, sample_weight), labels)
    recalls = counts.sensitivity(warn_for=["recall"], name="recall")
    with np.errstate(divide="ignore"):
        return np.exp(np.log(np.where(recalls == 0, correction, recalls)).mean())


@public_function("fastsmote.metrics", alpha=[Real], squared=["boolean"])
def make_index_balanced_accuracy(
    *, alpha: float = 0.1, squared: bool = True
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A decorator that weighs a score by `1 + alpha * (sensitivity - specificity)` (García et al., 2009).

    Parameters
    ----------
    alpha : float, default=0.1
    squared : bool, default=True
        Whether the score is squared first.

    Examples
    --------
    >>> from fastsmote.metrics import geometric_mean_score, make_index_balanced_accuracy
    >>> score = make_index_balanced_accuracy(alpha=0.5)(geometric_mean_score)
    >>> print(f"{score([0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 0], average='binary'):.3f}")
    0.328
    """

    def decorate(score: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(score)
        def index_balanced(*args: Any, **kwargs: Any) -> Any:
            sensitivity, specificity, _ = sensitivity_specificity_support(
                **_rate_arguments(score, args, kwargs)
            )
            return index_balance(score(*args, **kwargs), sensitivity, specificity, alpha, squared)

        return index_balanced

    return decorate


def index_balance(score: Any, sensitivity: Any, specificity: Any, alpha: float, squared: bool) -> Any:
    # imbalanced-learn's call, whose last bit is not that of `square` in NumPy 1.
    return (1.0 + alpha * (sensitivity - specificity)) * (np.power(score, 2) if squared else score)


def _rate_arguments(score: Callable[..., Any], args: Any, kwargs: Any) -> dict[str, Any]:
    """The arguments with which the two rates describe the same rows and classes as this call of `score`."""
    signature = inspect.signature(score)
    name = getattr(score, "__name__", repr(score))
    if not {"y_true", "y_pred"} <= signature.parameters.keys():
        raise AttributeError(f"{name} must score predicted labels, in parameters named y_true and y_pred.")
    call = signature.bind(*args, **kwargs)
    call.apply_defaults()
    arguments = {key: value for key, value in call.arguments.items() if key in _SHARED}
    if name in ("accuracy_score", "jaccard_score"):
        arguments["average"] = "binary"
    elif arguments.get("average") == "multiclass":
        arguments["average"] = "macro"
    return arguments
