"""Growing scikit-learn's classification trees, and predicting with them.

Matrices are float32 in C or Fortran order, with NaN for a blank and nothing infinite.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastsmote import _fastsmote
from fastsmote._common.threads import Workers
from fastsmote._common.types import Array, Codes, Floats, Positions


class GrowthRules(NamedTuple):
    """The parameters of a `DecisionTreeClassifier`, with fractions of rows and columns turned into counts."""

    is_entropy: bool
    max_depth: int
    min_samples_split: int
    min_samples_leaf: int
    min_weight_fraction_leaf: float
    min_impurity_decrease: float
    max_features: int


class Bootstrap(NamedTuple):
    """Draws with replacement from a tree's rows, as scikit-learn's forest makes them from the tree's seed."""

    draws: int
    #: Unequal chances, from `bootstrap_odds`.
    odds: tuple[Floats, Codes] | None = None
    #: Whether every drawn class gets the same total weight, as with "balanced_subsample".
    balances_classes: bool = False


def bootstrap_odds(weights: Array) -> tuple[Floats, Codes]:
    """The cumulative chances that `RandomState.choice` searches, and a guide to where to start."""
    cumulative = np.cumsum(weights / np.sum(weights), dtype=np.float64)
    cumulative /= cumulative[-1]
    steps = 1 << (len(weights) - 1).bit_length()
    return cumulative, cumulative.searchsorted(np.arange(steps) / steps, side="right").astype(np.uint32)


class TreeSpec(NamedTuple):
    """Asks for `DecisionTreeClassifier(random_state=seed).fit(X[rows][:, columns], y[rows], weights)`."""

    seed: int
    rules: GrowthRules
    #: None is all. A row that is listed twice counts as two.
    rows: Codes | None = None
    columns: Codes | None = None
    #: One for each of `rows`, none negative. Whole numbers give scikit-learn's tree exactly.
    weights: Floats | None = None
    #: Its counts multiply the weights.
    bootstrap: Bootstrap | None = None


class Tree(NamedTuple):
    #: scikit-learn's node records, as 8 words each.
    nodes: NDArray[np.uint64]
    #: What each node adds to each of the table's classes, flat. As grown, their fractions of its weight.
    votes: Floats
    depth: int
    #: The table's column for each of the tree's features, if they differ.
    columns: Codes | None = None


class TrainingTable:
    """Rows and their classes, for growing any number of trees, also from several threads at once.

    The first call whose trees together see as many cells as the table has ranks its columns, and later calls
    reuse that. Until then each tree ranks only its own cells. `X` is not copied, and must not change.
    """

    def __init__(self, X: Array, codes: Array, n_classes: int) -> None:
        self.X = as_tree_matrix(X)
        self.codes = codes
        self.n_classes = n_classes
        self._native = _fastsmote.TreeTable(
            self.X, labels=np.ascontiguousarray(codes, np.uint32), classes=n_classes
        )

    def grow(self, specs: Sequence[TreeSpec], workers: Workers) -> list[Tree]:
        """One tree for each spec, each grown on one thread, without the GIL."""
        grown = self._native.grow(specs, workers=workers.doing("Growing", "trees"))
        return [Tree(*arrays, spec.columns) for arrays, spec in zip(grown, specs, strict=True)]


def as_tree_matrix(X: Array) -> Array:
    """`X` as the kernels take it, copied only if need be. It does not look for infinities."""
    X = np.asarray(X, np.float32)
    return X if X.flags.forc and X.flags.aligned else X.copy()


def sum_votes(
    trees: Sequence[Tree], X: Array, *, n_classes: int, abstains: Array | None = None, workers: Workers
) -> Floats:
    """Each row's votes for each class, added up in the order of the trees.

    `abstains` has a line for each tree: `np.packbits(is_skipped, bitorder="little")` over the rows of `X`.
    """
    return _fastsmote.tree_votes(
        trees,
        matrix=as_tree_matrix(X),
        classes=n_classes,
        abstains=abstains,
        workers=workers.doing("Predicting", "rows"),
    ).reshape(-1, n_classes)


def find_leaves(trees: Sequence[Tree], X: Array, *, workers: Workers) -> Positions:
    """Each row's leaf in each tree."""
    workers = workers.doing("Predicting", "rows")
    return _fastsmote.tree_leaves(trees, matrix=as_tree_matrix(X), workers=workers).reshape(-1, len(trees))


def drawn_rows(seeds: Sequence[int], bootstrap: Bootstrap, *, n_rows: int, workers: Workers) -> Array:
    """Which rows each seed's bootstrap draws, in the form of `abstains`."""
    bits = _fastsmote.drawn_rows(seeds, bootstrap=bootstrap, rows=n_rows, workers=workers)
    return bits.reshape(len(seeds), -1)
