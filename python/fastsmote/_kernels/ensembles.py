"""Stumps and hardness bins. Matrices are as in `trees`, but have no blanks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastsmote import _fastsmote
from fastsmote._common.threads import Workers
from fastsmote._common.types import Array, Codes, Floats, Mask, Positions
from fastsmote._kernels.trees import Tree, as_tree_matrix

MOST_BINS = 1 << 16


class SortedSamples:
    """Matrices of one shape with their class codes, sorted once for any number of boosting rounds."""

    def __init__(self, samples: Sequence[tuple[Array, Codes]], *, n_classes: int, workers: Workers) -> None:
        self._native = _fastsmote.SortedSamples(samples, classes=n_classes, workers=workers)
        self._workers = workers

    def best_stumps(self, chosen: list[int], weights: Floats) -> tuple[list[Tree | None], Mask]:
        """scikit-learn's Gini stump for each chosen sample's line of positive weights, and its wrong rows.

        Where scikit-learn's rounding could change the stump there is None, and the line means nothing.
        """
        found, wrong = self._native.best_stumps(chosen, weights=weights, workers=self._workers)
        return [None if arrays is None else Tree(*arrays, 1) for arrays in found], wrong.reshape(
            weights.shape
        )


class Booster(NamedTuple):
    """The trees of one AdaBoost model."""

    trees: list[Tree]
    weights: list[float]
    #: What the votes are divided by.
    total_weight: float


def stump_votes(
    boosters: Sequence[Booster], X: Array, *, n_classes: int, as_probabilities: bool, workers: Workers
) -> Floats:
    """The sum over boosters of stumps of each class's decision, or of its probability, for each row."""
    sums = _fastsmote.stump_votes(
        boosters,
        matrix=as_tree_matrix(X),
        classes=n_classes,
        as_probabilities=as_probabilities,
        workers=workers,
    )
    return sums.reshape(-1, n_classes)


class Bins(NamedTuple):
    #: Positions, bin after bin.
    members: Codes
    sizes: Positions
    #: Each bin's total hardness.
    totals: Floats


def bin_by_hardness(hardness: Floats, *, n_bins: int) -> Bins:
    """Cut the range of `hardness` into bins of equal width."""
    return Bins(*_fastsmote.bin_by_hardness(np.ascontiguousarray(hardness), count=n_bins))
