"""Logistic regressions that rebalance through their loss."""

import warnings
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fastsmote._common import parameters
from fastsmote._common.docstrings import public
from fastsmote._common.types import Array, Floats, Mask, Matrix
from fastsmote._models.weights import read_weights

_SHARED: parameters.Constraints = {
    "C": [parameters.reals(np.finfo(np.float64).tiny)],
    "max_iter": [parameters.integers_from(1)],
    "tol": [parameters.reals(0)],
}


class _LinearModel(ClassifierMixin, BaseEstimator, ABC):
    """Minimises the sum of a loss on the logits, plus |coef|^2 / 2C, by L-BFGS."""

    C: float
    max_iter: int
    tol: float

    @abstractmethod
    def _loss(self, logits: Floats, is_own: Mask, weights: Floats) -> tuple[Floats, Floats]:
        """Each row's loss and gradient. `is_own` marks each row's class among the columns of `logits`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the coefficients. X should be on a standard scale."""
        parameters.validate(self)
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if (n_classes := len(self.classes_)) < 2:
            raise ValueError("y has 1 class, but a classifier needs at least 2.")
        weights = np.ones(len(y)) if sample_weight is None else read_weights(sample_weight, len(y))
        start = np.zeros((1 if n_classes == 2 else n_classes, X.shape[1] + 1))
        result = minimize(
            self._objective,
            start.ravel(),
            args=(X, codes[:, None] == np.arange(n_classes), weights),
            method="L-BFGS-B",
            jac=True,
            options={"maxiter": self.max_iter, "gtol": self.tol, "ftol": 64 * np.finfo(np.float64).eps},
        )
        if not result.success:
            message = f"L-BFGS did not converge ({result.message}). Scale X, or raise max_iter."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        solution = result.x.reshape(start.shape)
        self.coef_, self.intercept_ = solution[:, :-1], solution[:, -1]
        self.n_iter_ = result.nit
        return self

    def _objective(self, flat: Floats, X: Matrix, is_own: Mask, weights: Floats) -> tuple[float, Floats]:
        point = flat.reshape(-1, X.shape[1] + 1)
        coef = point[:, :-1]
        losses, slopes = self._loss(_for_each_class(X @ coef.T + point[:, -1]), is_own, weights)
        slopes = slopes[:, -len(point) :] * weights[:, None]
        loss = losses @ weights + np.square(coef).sum() / (2 * self.C)
        gradient = np.column_stack([(X.T @ slopes).T + coef / self.C, slopes.sum(axis=0)])
        # Per row, so that `tol` means the same for any number of them.
        return loss / weights.sum(), gradient.ravel() / weights.sum()

    def decision_function(self, X: Any) -> Floats:
        """The logit of each class; with two classes, only of the second."""
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)
        logits: Floats = X @ self.coef_.T + self.intercept_
        return logits[:, 0] if len(self.classes_) == 2 else logits

    def predict_proba(self, X: Any) -> Floats:
        """The softmax of the logits. These losses do not aim at calibrated probabilities."""
        return np.asarray(softmax(_for_each_class(self.decision_function(X)), axis=1))

    def predict(self, X: Any) -> Array:
        """The class with the highest logit."""
        codes = _for_each_class(self.decision_function(X)).argmax(axis=1)
        return np.asarray(self.classes_[codes])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _for_each_class(logits: Floats) -> Floats:
    """The first of two classes has the logit 0."""
    return np.column_stack([np.zeros(len(logits)), logits]) if logits.size == len(logits) else logits


@public("fastsmote.study")
class FocalLogisticRegression(_LinearModel):
    """Logistic regression with the focal loss, -(1 - p)^gamma log p, where p is that of the row's class.

    The loss (Lin et al., 2017) discounts rows that are already classified well, as most of a large class is.

    Parameters
    ----------
    gamma : float, default=2.0
        0 gives ordinary logistic regression.
    C : float, default=1.0
        The inverse strength of the L2 penalty, as in scikit-learn.
    max_iter : int, default=1000
    tol : float, default=1e-6
        The largest gradient at which L-BFGS stops.

    Attributes
    ----------
    classes_, coef_, intercept_ : ndarray
    n_iter_, n_features_in_ : int

    Examples
    --------
    >>> from fastsmote.study import FocalLogisticRegression
    >>> model = FocalLogisticRegression().fit([[-2.0], [-1.0], [0.0], [3.0]], [0, 0, 0, 1])
    >>> model.predict([[-1.0], [4.0]])
    array([0, 1])
    """

    _parameter_constraints: ClassVar[parameters.Constraints] = {"gamma": [parameters.reals(0)], **_SHARED}

    def __init__(
        self, gamma: float = 2.0, *, C: float = 1.0, max_iter: int = 1000, tol: float = 1e-6
    ) -> None:
        self.gamma = gamma
        self.C = C
        self.max_iter = max_iter
        self.tol = tol

    def _loss(self, logits: Floats, is_own: Mask, weights: Floats) -> tuple[Floats, Floats]:
        logs = log_softmax(logits, axis=1)
        log_p = logs[is_own]
        miss = -np.expm1(log_p)
        discount = miss**self.gamma
        # log p / (1 - p) tends to -1 as p tends to 1.
        ratio = np.divide(log_p, miss, out=np.full_like(miss, -1.0), where=miss > 0)
        pull = discount * (1 - self.gamma * np.exp(log_p) * ratio)
        return -discount * log_p, pull[:, None] * (np.exp(logs) - is_own)


@public("fastsmote.study")
class LDAMLogisticRegression(_LinearModel):
    """Logistic regression with the label-distribution-aware margin loss (Cao et al., 2019).

    In training, the logit of a row's own class is lowered by a margin in proportion to n^(-1/4), for a class
    of n rows, so the boundary keeps farther from small classes. The logits are not normalised or rescaled.

    Parameters
    ----------
    max_margin : float, default=0.5
        The margin of the smallest class. 0 gives ordinary logistic regression.
    C, max_iter, tol
        As in `FocalLogisticRegression`.

    Attributes
    ----------
    classes_, coef_, intercept_ : ndarray
    n_iter_, n_features_in_ : int

    Examples
    --------
    >>> from fastsmote.study import LDAMLogisticRegression
    >>> X, y = [[-2.0], [-1.0], [0.0], [3.0]], [0, 0, 0, 1]
    >>> [LDAMLogisticRegression(margin).fit(X, y).predict([[1.5]]) for margin in (0, 5)]
    [array([0]), array([1])]
    """

    _parameter_constraints: ClassVar[parameters.Constraints] = {
        "max_margin": [parameters.reals(0)],
        **_SHARED,
    }

    def __init__(
        self, max_margin: float = 0.5, *, C: float = 1.0, max_iter: int = 1000, tol: float = 1e-6
    ) -> None:
        self.max_margin = max_margin
        self.C = C
        self.max_iter = max_iter
        self.tol = tol

    def _loss(self, logits: Floats, is_own: Mask, weights: Floats) -> tuple[Floats, Floats]:
        counts = weights @ is_own
        counts = counts.clip(counts[counts > 0].min())
        margins = self.max_margin * (counts.min() / counts) ** 0.25
        logs = log_softmax(logits - is_own * margins, axis=1)
        return -logs[is_own], np.exp(logs) - is_own
