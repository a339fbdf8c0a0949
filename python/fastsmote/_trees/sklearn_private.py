"""Every use of scikit-learn's private tree interface: native trees to its trees, and back."""

from typing import Any

import numpy as np
import sklearn
from sklearn.base import _fit_context as fit_context
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier
from sklearn.tree._tree import NODE_DTYPE
from sklearn.tree._tree import Tree as SklearnTree
from sklearn.utils.fixes import parse_version
from sklearn.utils.validation import _check_sample_weight as check_sample_weight

from fastsmote._common.types import Array, Codes
from fastsmote._kernels.trees import Tree
from fastsmote._trees.specs import count_features

__all__ = [
    "GROWS_OUR_TREES",
    "as_estimator",
    "as_tree",
    "check_sample_weight",
    "copy_requests",
    "fit_context",
    "record_fit",
]

#: Older forests treat weights and blanks otherwise, so ours cannot stand in for them.
GROWS_OUR_TREES = parse_version(sklearn.__version__).release >= (1, 9)
#: A native node, which is scikit-learn's until 1.9.
_NODE = np.dtype(
    [
        ("left_child", np.int64),
        ("right_child", np.int64),
        ("feature", np.int64),
        ("threshold", np.float64),
        ("impurity", np.float64),
        ("n_node_samples", np.int64),
        ("weighted_n_node_samples", np.float64),
        ("missing_go_to_left", np.uint8),
    ],
    align=True,
)
#: From 1.10 a tree can split on categories, and its nodes have more fields.
_HAS_CATEGORIES = "split_kind" in NODE_DTYPE.names
#: What a fit on numbers alone leaves on a tree or forest.
_NO_CATEGORIES = dict.fromkeys(
    ("is_categorical_", "_categorical_encoder", "_categorical_counts", "_preprocessor") * _HAS_CATEGORIES
)


def as_estimator(tree: Tree, template: Any, *, seed: int, classes: Array, n_columns: int) -> Any:
    """A fitted copy of the unfitted `DecisionTreeClassifier` `template`, with its own copy of `tree`.

    There is one of `classes` for each of a node's votes, and `n_columns` is the width that the tree saw.
    """
    nodes = _laid_out(tree.nodes.view(_NODE), NODE_DTYPE)
    values = tree.votes.reshape(len(nodes), 1, len(classes))
    shape = [n_columns, np.array([len(classes)], np.intp), 1]
    if _HAS_CATEGORIES:
        # -1 marks a leaf, and a column of numbers.
        nodes["split_kind"][nodes["left_child"] < 0] = -1
        shape.append(np.full(n_columns, -1, np.intp))
    structure = SklearnTree(*shape)
    structure.__setstate__(
        {"max_depth": tree.depth, "node_count": len(nodes), "nodes": nodes, "values": values}
    )
    estimator = object.__new__(type(template))
    vars(estimator).update(
        vars(template) | _NO_CATEGORIES,
        random_state=seed,
        n_features_in_=n_columns,
        n_outputs_=1,
        classes_=classes.copy(),
        n_classes_=np.intp(len(classes)),
        max_features_=count_features(template.max_features, n_columns),
        tree_=structure,
    )
    return estimator


def as_tree(estimator: Any, *, n_classes: int, columns: Codes | None = None) -> Tree | None:
    """A view of the tree in a plain fitted `DecisionTreeClassifier` with `n_classes`, and otherwise None.

    The view may share the estimator's memory, so it is for the call at hand and must not be kept.
    """
    if type(estimator) is not DecisionTreeClassifier or not hasattr(estimator, "tree_"):
        return None
    if getattr(estimator, "is_categorical_", None) is not None:
        return None
    state = estimator.tree_.__getstate__()
    if state["values"].shape[1:] != (1, n_classes) or not state["node_count"]:
        return None
    nodes = np.frombuffer(_laid_out(state["nodes"], _NODE), np.uint64)
    return Tree(nodes, state["values"].ravel(), state["max_depth"], columns)


def _laid_out(nodes: Array, layout: np.dtype[Any]) -> Array:
    """`nodes` in the other library's `layout`, where any field that a native node lacks is 0."""
    if not _HAS_CATEGORIES:
        return nodes.view(layout)
    converted = np.zeros(len(nodes), layout)
    for field in _NODE.names or ():
        converted[field] = nodes[field]
    return converted


def record_fit(forest: Any, *, n_rows: int, draws: int | None, weights: Array | None) -> None:
    """Leave on a forest what scikit-learn's `fit` does, to predict and to draw the bootstraps again."""
    vars(forest).update(_NO_CATEGORIES)
    forest._n_samples = n_rows
    forest._n_samples_bootstrap = draws
    forest._sample_weight = weights


def copy_requests(source: Any, target: Any) -> None:
    """Carry over what `set_fit_request` and its kin have asked for, as `clone` does."""
    if hasattr(source, "_metadata_request"):
        target._metadata_request = clone(source._metadata_request, safe=False)
