"""Seeds and row numbers, drawn as imbalanced-learn's ensembles draw them."""

import copy
from collections.abc import Mapping
from typing import Any

import imblearn.ensemble
import numpy as np

from fastsmote._common.types import Array, Positions
from fastsmote._parts.draws import for_sklearn
from fastsmote._sampling import strategies
from fastsmote._sampling.stream import Stream
from fastsmote._tables.target import ClassCounts, Target
from fastsmote._trees import draw_seeds

#: The constraint on a `sampling_strategy`, which is the same for over- and under-sampling.
STRATEGY = imblearn.ensemble.RUSBoostClassifier._parameter_constraints["sampling_strategy"]


def member_seeds(random_state: Any, n_members: int, per_member: int) -> list[list[int]]:
    seeds = draw_seeds(for_sklearn(random_state), n_members * per_member)
    return [seeds[member * per_member :][:per_member] for member in range(n_members)]


def check_strategy(strategy: Any, target: Target, kind: Any) -> None:
    """Refuse a single class, and counts that the data cannot give, while the error can still name labels."""
    has_counts = isinstance(strategy, Mapping) and kind in (strategies.OVER, strategies.UNDER)
    strategies.resolve(strategy if has_counts else "all", target, kind, target.original_labels)


def in_codes(strategy: Any, target: Target, codes: Array) -> Any:
    """A `sampling_strategy` that names labels, for a sampler that gets the `codes` of some rows instead."""
    if callable(strategy):
        strategy = strategies.counts_from(strategy, target.classes.take(codes))
    if isinstance(strategy, Mapping):
        return strategies.by_code(strategy, target)
    if isinstance(strategy, list):
        return list(strategies.by_code(dict.fromkeys(strategy, 0), target))
    return strategy


class CodedClasses(ClassCounts):
    """The classes of some rows as members know them: `labels[code]`. A class may have no rows."""

    def __init__(self, codes: Array, labels: Array) -> None:
        self.codes = codes
        self._rows = [np.flatnonzero(codes == code) for code in range(len(labels))]
        firsts = [rows[0] if len(rows) else -1 for rows in self._rows]
        super().__init__(labels, np.array([len(rows) for rows in self._rows]), np.array(firsts))

    def rows_of(self, code: int) -> Positions:
        return self._rows[code]

    def original_labels(self) -> Array:
        return self.classes.take(self.codes)


def under_sample(template: Any, target: Target | CodedClasses, n_columns: int, **params: Any) -> Any:
    """A copy of a `RandomUnderSampler` with `params`, as `fit_resample` would leave it. No row is copied."""
    sampler = copy.copy(template)
    vars(sampler).update(params)
    wanted = strategies.resolve(sampler.sampling_strategy, target, strategies.UNDER, target.original_labels)
    kept = []
    with Stream(sampler.random_state) as random:
        for code in range(len(target.counts)):
            rows = target.rows_of(code)
            if code in wanted:
                rows = rows.take(random.choose(len(rows), wanted[code], sampler.replacement))
            kept.append(rows)
    sampler.sampling_strategy_ = target.by_label(wanted)
    sampler.sample_indices_ = np.concatenate(kept)
    sampler.n_features_in_ = n_columns
    return sampler


def require_every_class(counts: Mapping[Any, int]) -> None:
    """For the ensembles whose members must each know all the classes."""
    if not all(counts.values()):
        raise ValueError(
            "'sampling_strategy' asks for 0 rows of a class, but every member needs every class. "
            "Drop that class's rows from X and y instead."
        )
