"""A classifier that trains on resampled rows and predicts for the real population."""

from collections.abc import Callable
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.utils import Bunch, get_tags
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    process_routing,
)
from sklearn.utils.validation import check_is_fitted, validate_data

from fastsmote._classifier.calibration import calibrated
from fastsmote._classifier.cross_fitting import HeldOut, cross_fit, predict_dropped_rows
from fastsmote._classifier.export import with_calibration
from fastsmote._classifier.folds import Splits, given_splits, read_groups, stratified_attempts
from fastsmote._classifier.routing import declines_weights, takes_groups
from fastsmote._classifier.training import (
    TrainingSet,
    read_labels,
    resample_and_fit,
    transformed,
)
from fastsmote._common import parameters
from fastsmote._common.docstrings import public
from fastsmote._common.functions import Function, method_if
from fastsmote._common.threads import workers
from fastsmote._common.types import Floats, Positions
from fastsmote._common.warnings import warn
from fastsmote._export import not_convertible
from fastsmote._models.weights import is_routing, read_weights, weight_keyword
from fastsmote._pipeline import Pipeline, acts_in_prediction, fresh_sampler, is_skipped
from fastsmote._pipeline.row_values import per_row_names
from fastsmote._tables import both_in_memory, read_table

#: The formula has no floor, but its exported form needs one. This is at the level of float64's rounding.
_NEGLIGIBLE_FLOOR = 1e-16


def _if_estimator_has(name: str) -> Callable[[Function], Function]:
    return method_if(lambda self: hasattr(getattr(self, "estimator_", self.estimator), name))


@public("fastsmote")
class ResampledClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Fit a classifier on resampled rows, carry sample weights along, and give calibrated probabilities.

    A model trained on balanced rows overrates the rare class, by an amount that depends on the model and the
    sampler. Here the correction is learnt: the sampler and the model are also fitted on inner folds, and a
    smooth increasing map is fitted to their probabilities for the real rows that were held out.

    Parameters
    ----------
    sampler : sampler, pipeline of samplers or "passthrough"
        One of fastsmote's or imbalanced-learn's, or any object with `fit_resample`. With "passthrough" the
        estimator is fitted and used as it is.
    estimator : classifier
        It gets X in the container that you pass. Without `predict_proba`, it is not corrected.
    correct_prior : bool, default=True
        Whether to correct the probabilities. `predict` and `decision_function` follow them.
    cv : int, splitter, iterable of splits or None, default=5
        The inner folds, each of which costs one more fit. A count gives shuffled, stratified folds that keep
        each of `groups` whole. If a class is too small for them, up to 10 are used, and else the formula.
        None always uses the formula: each class's probability times its share of the real rows over its share
        of the resampled ones. That suits logistic regression, but not trees.

    Attributes
    ----------
    sampler_, estimator_ : estimator
        The clones, fitted on all rows.
    correction_ : {"cross-fit", "formula", "none"}
    n_folds_ : int
        The inner folds that were used, or 0.
    calibration_ : Bunch or None
        The `slope`, `floor` and `intercept` of the cross-fitted map.
    classes_ : ndarray
    class_prior_, resampled_prior_ : ndarray of float
        Each class's share of the weight before and after resampling.
    feature_importances_, coef_ : ndarray
        The estimator's, if it has them.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if X had text column names.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.linear_model import LogisticRegression
    >>> from fastsmote import SMOTE, ResampledClassifier
    >>> X, y = make_classification(5000, weights=[0.97], flip_y=0, class_sep=0.5, random_state=0)
    >>> model = ResampledClassifier(SMOTE(random_state=0), LogisticRegression()).fit(X, y)
    >>> print(f"{model.estimator_.predict_proba(X)[:, 1].mean():.2f}")
    0.16
    >>> print(f"{model.predict_proba(X)[:, 1].mean():.2f} {y.mean():.2f}")
    0.03 0.03
    """

    _parameter_constraints: ClassVar[parameters.Constraints] = {
        "sampler": [parameters.having("fit_resample"), parameters.one_of("passthrough")],
        "estimator": [parameters.having("fit", "predict")],
        "correct_prior": ["boolean"],
        "cv": ["cv_object"],
    }
    # Weights and groups are what this class looks after, so routing hands them over without being asked.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"sample_weight": True, "groups": True}

    # Models that were stored before these existed use the formula.
    cv: Any = None
    calibration_: Any = None
    n_folds_ = 0

    def __init__(self, sampler: Any, estimator: Any, correct_prior: bool = True, *, cv: Any = 5) -> None:
        self.sampler = sampler
        self.estimator = estimator
        self.correct_prior = correct_prior
        self.cv = cv

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, **params: Any) -> Self:
        """Resample, fit a clone of the estimator, and learn the correction.

        A new row has the weight of the row that it starts from, and a centroid the mean weight of its
        cluster. Rows of weight 0 are dropped first. Rows with the same value in `groups` stay in one inner
        fold. `params` go to the estimator's `fit`, and those with a value for each row follow their rows.
        """
        parameters.validate(self)
        given = self._read(*both_in_memory(X, y), sample_weight, groups, params)
        data = given.without_weightless_rows()
        group_codes = None if groups is None else read_groups(groups, len(given.y))
        if group_codes is not None and given.weights is not None:
            group_codes = group_codes[given.weights > 0]
        has_splitter = self.cv is not None and not isinstance(self.cv, Integral)
        splits = given_splits(self.cv, given, groups) if has_splitter else None

        self.classes_ = data.classes
        self.class_prior_ = data.prior()
        self.sampler_ = fresh_sampler(self.sampler)
        self.estimator_, counts, self.resampled_prior_ = resample_and_fit(self.sampler_, self.estimator, data)
        self.calibration_ = None
        self.n_folds_ = 0
        # Where the sampler moved no prior, or left one class, there is nothing to learn.
        is_shifted = (counts != data.counts).any() and np.count_nonzero(counts) > 1
        if self.cv is not None and is_shifted and self._is_corrected():
            if splits is None:
                self._calibrate_if_possible(data, group_codes)
            else:
                self._calibrate(data, splits, [])
        return self

    def _read(self, X: Any, y: Any, sample_weight: Any, groups: Any, params: dict[str, Any]) -> TrainingSet:
        n_rows = read_table(X, workers(None)).n_rows
        validate_data(self, X, y, skip_check_array=True)
        y = read_labels(y, n_rows)
        if groups is not None and takes_groups(self.estimator):
            params["groups"] = groups
        if is_routing():
            params = dict(process_routing(self, "fit", **params).estimator.fit) if params else {}
            if declines_weights(super().get_metadata_routing(), self.estimator):
                sample_weight = None
        keyword = "sample_weight" if sample_weight is None else weight_keyword(self.estimator)
        if (weights := params.pop(keyword, sample_weight)) is not None:
            params[keyword] = read_weights(weights, n_rows)
        return TrainingSet(X, y, np.unique(y), params, per_row_names(params, n_rows), keyword)

    def _calibrate(self, data: TrainingSet, splits: Splits, known: list[HeldOut]) -> None:
        is_seen = self.resampled_prior_ > 0
        self.calibration_ = cross_fit(self.sampler, self.estimator, data, is_seen, splits, known)
        self.n_folds_ = len(splits)

    def _calibrate_if_possible(self, data: TrainingSet, groups: Positions | None) -> None:
        # With groups, the model may have seen others of a dropped row's group.
        is_seen = self.resampled_prior_ > 0
        known = predict_dropped_rows(self.sampler_, self.estimator_, data, is_seen) if groups is None else []
        for splits in stratified_attempts(self.cv, data, groups):
            try:
                self._calibrate(data, splits, known)
            except Exception as error:
                # The same steps just worked on all rows, so whatever they raise is about having fewer.
                cause = f"{type(error).__name__}: {error}"
            else:
                return
        warn(
            "The probabilities are corrected by the formula, which is rough for trees, because the inner "
            f"folds could not be fitted. Set cv=None to ask for the formula. The cause was {cause}"
        )

    @property
    def correction_(self) -> str:
        if not self._is_corrected():
            return "none"
        return "formula" if self.calibration_ is None else "cross-fit"

    @property
    def feature_importances_(self) -> Any:
        return self.estimator_.feature_importances_

    @property
    def coef_(self) -> Any:
        return self.estimator_.coef_

    def _is_corrected(self) -> bool:
        check_is_fitted(self, "estimator_")
        return (
            self.correct_prior and not is_skipped(self.sampler_) and hasattr(self.estimator_, "predict_proba")
        )

    def predict(self, X: Any) -> Any:
        """The most probable class of each row, after the correction."""
        if self._is_corrected():
            return self.classes_[self.predict_proba(X).argmax(axis=1)]
        return self.estimator_.predict(transformed(self.sampler_, X))

    @_if_estimator_has("predict_proba")
    def predict_proba(self, X: Any) -> Floats:
        """The probability of each of `classes_`. It is 0 for a class that the sampler removed."""
        is_corrected = self._is_corrected()
        found = np.asarray(self.estimator_.predict_proba(transformed(self.sampler_, X)))
        seen = self.resampled_prior_ > 0
        if is_corrected and self.calibration_ is not None:
            found = calibrated(found, self.calibration_)
        elif is_corrected:
            found = found * (self.class_prior_[seen] / self.resampled_prior_[seen])
            found /= found.sum(axis=1, keepdims=True)
        probabilities = np.zeros((len(found), len(self.classes_)))
        probabilities[:, seen] = found
        return probabilities

    @_if_estimator_has("predict_proba")
    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.predict_proba(X)))

    @_if_estimator_has("decision_function")
    def decision_function(self, X: Any) -> Any:
        """The corrected log-odds of two classes, or log-probabilities of more; else the estimator's own."""
        if not self._is_corrected() and (self.resampled_prior_.all() or not hasattr(self, "predict_proba")):
            return self.estimator_.decision_function(transformed(self.sampler_, X))
        # Scorers refuse infinities.
        logs = np.log(self.predict_proba(X).clip(np.finfo(np.float64).tiny))
        return logs[:, 1] - logs[:, 0] if len(self.classes_) == 2 else logs

    def __to_sklearn__(self) -> Any:
        if not hasattr(self, "estimator_"):
            return self.estimator
        if removed := self.classes_[self.resampled_prior_ == 0].tolist():
            raise not_convertible(
                self, f"it has a column for class {removed[0]!r}, which its estimator never saw"
            )
        model = self.estimator_
        if self._is_corrected():
            shift = np.log(self.class_prior_ / self.resampled_prior_)
            formula = Bunch(slope=1.0, floor=_NEGLIGIBLE_FLOOR, intercept=shift)
            model = with_calibration(model, self.classes_, self.calibration_ or formula)
        if isinstance(self.sampler_, Pipeline) and acts_in_prediction(self.sampler_):
            return Pipeline([("sampler", self.sampler_), ("estimator", model)])
        return model

    def get_metadata_routing(self) -> Any:
        """Ask for `sample_weight` and `groups`, and for whatever the estimator's `fit` asks for."""
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return router.add(
            estimator=self.estimator, method_mapping=MethodMapping().add(caller="fit", callee="fit")
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        steps = [
            get_tags(step) for step in (self.sampler, self.estimator) if hasattr(step, "__sklearn_tags__")
        ]
        tags.input_tags.sparse = all(step.input_tags.sparse for step in steps)
        tags.input_tags.allow_nan = all(step.input_tags.allow_nan for step in steps)
        tags.input_tags.positive_only = any(step.input_tags.positive_only for step in steps)
        if steps and (own := steps[-1].classifier_tags):
            tags.classifier_tags.multi_class = own.multi_class
            tags.classifier_tags.poor_score = own.poor_score
        return tags
