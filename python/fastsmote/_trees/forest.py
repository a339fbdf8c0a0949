"""scikit-learn's random forest on the native trees."""

from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from joblib import parallel_config
from scipy.sparse import issparse
from sklearn import ensemble
from sklearn.metrics import accuracy_score
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fastsmote._common.docstrings import public
from fastsmote._common.threads import workers
from fastsmote._common.types import Array
from fastsmote._common.warnings import warn
from fastsmote._kernels.trees import Bootstrap, TrainingTable, Tree, drawn_rows, find_leaves, sum_votes
from fastsmote._tables import both_in_memory, in_memory
from fastsmote._trees.checks import (
    count_new_members,
    earlier_members,
    float32_unless_infinite,
    warn_of_column_y,
)
from fastsmote._trees.sklearn_private import (
    GROWS_OUR_TREES,
    as_estimator,
    as_tree,
    check_sample_weight,
    copy_requests,
    fit_context,
    record_fit,
)
from fastsmote._trees.specs import can_grow_forest, draw_seeds, row_weights, shared_spec, with_seeds


class _Grown(NamedTuple):
    """Trees that nobody has yet asked for as estimators."""

    #: An unfitted tree with the parameters of the fit.
    template: Any
    #: Kept here, because a later fit changes the forest's own before it replaces the trees.
    n_columns: int
    n_classes: int
    seeds: list[int]
    trees: list[Tree]


@public("fastsmote.ensemble")
class RandomForestClassifier(ensemble.RandomForestClassifier):
    """scikit-learn's random forest, with the same trees and probabilities, many times faster.

    It has the parameters and attributes of :class:`sklearn.ensemble.RandomForestClassifier`, and for the same
    ``random_state`` grows the trees of scikit-learn 1.9, node for node, whichever version is installed.
    ``n_jobs=None`` means all available cores, and no result depends on their number. For a progress bar use
    :func:`fastsmote.show_progress`, since ``verbose`` prints nothing.

    Fractional weights reach the trees only with ``bootstrap=False`` or ``class_weight="balanced_subsample"``.
    Their sums can round differently from scikit-learn's, so a tie between two splits can go the other way.

    These are left to scikit-learn's code, at its speed: a sparse ``X``, several outputs, negative weights,
    ``max_leaf_nodes``, ``ccp_alpha``, ``monotonic_cst`` and, from 1.10, ``categorical_features``.

    Examples
    --------
    >>> from sklearn import ensemble
    >>> from sklearn.datasets import make_classification
    >>> from fastsmote.ensemble import RandomForestClassifier
    >>> X, y = make_classification(random_state=0)
    >>> ours = RandomForestClassifier(10, random_state=0).fit(X, y)
    >>> theirs = ensemble.RandomForestClassifier(10, random_state=0).fit(X, y)
    >>> bool((ours.predict_proba(X) == theirs.predict_proba(X)).all())
    True
    """

    _grown: _Grown | None = None

    @fit_context(prefer_skip_nested_validation=True)  # type: ignore[untyped-decorator]
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the trees on the rows ``X``, whose labels are ``y``."""
        X, y = both_in_memory(X, y)
        if issparse(X) or issparse(y) or not can_grow_forest(self):
            return self._fit_inherited(X, y, sample_weight)
        matrix, labels = validate_data(
            self, X, y, multi_output=True, dtype=np.float32, ensure_all_finite="allow-nan"
        )
        if labels.ndim == 2 and labels.shape[1] > 1:
            return self._fit_inherited(X, y, sample_weight)
        given = None if sample_weight is None else check_sample_weight(sample_weight, matrix)
        classes, codes = _encode(labels.ravel())
        weights = row_weights(self, classes, codes, given)
        if weights is not None and not (weights.min() >= 0 and 0 < weights.sum() < np.inf):
            return self._fit_inherited(X, y, sample_weight)
        if labels.ndim == 2:
            warn_of_column_y()

        table = TrainingTable(matrix, codes, len(classes))
        spec = shared_spec(self, table, weights)
        if self.warm_start and isinstance(self.class_weight, str):
            warn(
                'class_weight presets "balanced" or "balanced_subsample" are not recommended for warm_start '
                "if the fits see different rows. Pass fixed weights from compute_class_weight instead."
            )
        earlier = earlier_members(self)
        is_growing = count_new_members(self) > 0
        seeds = draw_seeds(self.random_state, self.n_estimators if is_growing else 0)[len(earlier) :]
        trees = table.grow(with_seeds(spec, seeds), workers(self.n_jobs))

        self.estimator_ = self.estimator
        self.classes_ = classes
        self.n_classes_ = len(classes)
        self.n_outputs_ = 1
        draws = spec.bootstrap.draws if spec.bootstrap else None
        record_fit(self, n_rows=len(codes), draws=draws, weights=weights)
        template = DecisionTreeClassifier(**{name: getattr(self, name) for name in self.estimator_params})
        self._grown = _Grown(template, matrix.shape[1], len(classes), seeds, trees)
        self.__dict__.pop("estimators_", None)
        if earlier:
            earlier.extend(self.estimators_)
            self.estimators_ = earlier
        if self.oob_score and spec.bootstrap and (is_growing or not hasattr(self, "oob_score_")):
            self._score_out_of_bag(table, spec.bootstrap)
        return self

    def predict_proba(self, X: Any) -> Any:
        """Return each row's probability of each class, which is the mean over the trees."""
        trees = self._native_trees()
        if trees is None or issparse(X):
            return super().predict_proba(X)
        votes = sum_votes(trees, self._read(X), n_classes=self.n_classes_, workers=workers(self.n_jobs))
        votes /= len(trees)
        return votes

    def apply(self, X: Any) -> Any:
        """Return the number of each row's leaf in each tree."""
        trees = self._native_trees()
        if trees is None or issparse(X):
            return super().apply(X)
        return find_leaves(trees, self._read(X), workers=workers(self.n_jobs))

    @cached_property
    def estimators_(self) -> list[Any]:
        """The trees as ``DecisionTreeClassifier`` objects. Predictions follow any change to them."""
        if (grown := self._grown) is None:
            if "estimators_" not in vars(self):
                raise AttributeError(f"{type(self).__name__!r} object has no attribute 'estimators_'")
            return list(vars(self)["estimators_"])
        # A forest's trees know the classes by their positions.
        classes = np.arange(grown.n_classes, dtype=np.float64)
        estimators = [
            as_estimator(tree, grown.template, seed=seed, classes=classes, n_columns=grown.n_columns)
            for seed, tree in zip(grown.seeds, grown.trees, strict=True)
        ]
        # Stored before the native trees go, so that another thread always finds one or the other.
        stored: list[Any] = self.__dict__.setdefault("estimators_", estimators)
        self._grown = None
        return stored

    @property
    def estimators_samples_(self) -> list[Array]:
        """The rows that each tree drew, repeats included."""
        seeds, n_rows, weights = self._seeds(), self._n_samples, self._sample_weight
        if not self.bootstrap:
            return [np.arange(n_rows, dtype=np.int32) for _ in seeds]
        chances = None if weights is None else weights / np.sum(weights)
        generators = map(np.random.RandomState, seeds)
        return [
            np.asarray(rng.choice(n_rows, self._n_samples_bootstrap, p=chances), np.int32)
            for rng in generators
        ]

    def __getstate__(self) -> dict[str, Any]:
        # Plain tuples, so that a pickle names no private class.
        state = dict(super().__getstate__())
        if grown := state.get("_grown"):
            state["_grown"] = (*grown[:-1], [tuple(tree) for tree in grown.trees])
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if self._grown:
            grown = _Grown(*self._grown)
            self._grown = grown._replace(trees=[Tree(*tree) for tree in grown.trees])

    def _fit_inherited(self, X: Any, y: Any, sample_weight: Any) -> Self:
        if not self.warm_start:
            self._grown = None
        # Before 1.9, scikit-learn's draws ignore the weights, and it leaves this as it is.
        self._sample_weight = None
        with parallel_config("threading", n_jobs=workers(self.n_jobs).threads):
            super().fit(X, y, sample_weight)
        return self

    def _score_out_of_bag(self, table: TrainingTable, bootstrap: Bootstrap) -> None:
        trees, n_rows, team = self._native_trees(), len(table.codes), workers(self.n_jobs)
        if trees is None:
            raise ValueError(
                "oob_score needs every earlier tree to be a decision tree with the classes of y."
            )
        drawn = drawn_rows(self._seeds(), bootstrap, n_rows=n_rows, workers=team)
        votes = sum_votes(trees, table.X, n_classes=table.n_classes, abstains=drawn, workers=team)
        voters = np.full(n_rows, len(trees))
        for bits in drawn:
            voters -= np.unpackbits(bits, count=n_rows, bitorder="little")
        if not voters.all():
            warn("Some inputs do not have OOB scores, because every tree drew them. Use more trees.")
        self.oob_decision_function_ = votes / np.maximum(voters, 1)[:, None]
        score = self.oob_score if callable(self.oob_score) else accuracy_score
        self.oob_score_ = score(
            table.codes[:, None].astype(np.float64), self.oob_decision_function_.argmax(axis=1)
        )

    def _unseen(self) -> _Grown | None:
        """The trees as grown, unless `estimators_` has been read or set and so may differ."""
        grown = self._grown
        return None if "estimators_" in vars(self) else grown

    def _seeds(self) -> list[int]:
        grown = self._unseen()
        return grown.seeds if grown else [estimator.random_state for estimator in self.estimators_]

    def _native_trees(self) -> list[Tree] | None:
        """The trees as they are now, or None if only scikit-learn's code can predict with them."""
        if grown := self._unseen():
            return grown.trees
        check_is_fitted(self, "estimators_")
        if self.n_outputs_ != 1:
            return None
        trees = [as_tree(estimator, n_classes=self.n_classes_) for estimator in self.estimators_]
        readable = [tree for tree in trees if tree is not None]
        return readable if trees and len(readable) == len(trees) else None

    def _read(self, X: Any) -> Any:
        is_plain = type(X) is np.ndarray and X.dtype.kind == "f" and not hasattr(self, "feature_names_in_")
        is_usable = is_plain and X.shape[1:] == (self.n_features_in_,) and len(X)
        if is_usable and (matrix := float32_unless_infinite(X)) is not None:
            return matrix
        return validate_data(self, in_memory(X), reset=False, dtype=np.float32, ensure_all_finite="allow-nan")


def _encode(labels: Array) -> tuple[Array, Array]:
    """The sorted classes and each label's place among them, after scikit-learn's check of the labels."""
    if labels.dtype == object:
        # Sorting all the rows' strings, as NumPy and the check would, can take as long as the trees.
        check_classification_targets(labels[:1])
        classes = np.array(sorted(set(labels)), object)
        places = {label: place for place, label in enumerate(classes)}
        codes = np.fromiter(map(places.__getitem__, labels), np.intp, len(labels))
    else:
        classes, codes = np.unique(labels, return_inverse=True)
    # The check needs only the classes, but warns if they are more than half of the labels.
    check_classification_targets(labels if 3 * len(classes) > len(labels) else np.tile(classes, 3))
    return classes, codes


def adopt_forest(estimator: Any) -> Any:
    """An unfitted forest of ours for exactly scikit-learn's, if both grow the same trees. Else itself."""
    if type(estimator) is not ensemble.RandomForestClassifier or not GROWS_OUR_TREES:
        return estimator
    ours = RandomForestClassifier(**estimator.get_params(deep=False))
    copy_requests(estimator, ours)
    return ours
