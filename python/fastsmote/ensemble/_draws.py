"""Seeds and row numbers, drawn as imbalanced-learn's ensembles draw them."""

import copy
from collections.abc import Mapping
from typing import Any

import imblearn.ensemble
import numpy as np

from fastsmote._common.threads import ONE_THREAD
from fastsmote._common.types import Array
from fastsmote._parts.draws import for_sklearn
from fastsmote._sampling import strategies
from fastsmote._sampling.memory_job import MemoryJob
from fastsmote._tables import read_vector
from fastsmote._tables.levels import Levels
from fastsmote._tables.target import Target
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


class CodedClasses(Target):
    """The classes of some rows as members know them: `labels[code]`. A class may have no rows."""

    def __init__(self, codes: Array, labels: Array) -> None:
        by_class = [np.flatnonzero(codes == code) for code in range(len(labels))]
        firsts = np.array([rows[0] if len(rows) else -1 for rows in by_class])
        super().__init__(Levels(labels, codes, np.array(list(map(len, by_class))), firsts), ONE_THREAD)
        self._rows = dict(enumerate(by_class))


def under_sample(template: Any, target: Target, n_columns: int, **params: Any) -> Any:
    """A copy of a `RandomUnderSampler` with `params`, as `fit_resample` would leave it. No row is copied."""
    sampler = copy.copy(template)
    vars(sampler).update(params)
    # It reads no value, so a table without columns serves as X and y.
    table = read_vector(np.empty((target.n_rows, 0)), ONE_THREAD)
    sampler.run(MemoryJob(sampler.admit(table, target, target.original_labels), table, table, target))
    sampler.n_features_in_ = n_columns
    return sampler


def require_every_class(counts: Mapping[Any, int]) -> None:
    """For the ensembles whose members must each know all the classes."""
    if not all(counts.values()):
        raise ValueError(
            "'sampling_strategy' asks for 0 rows of a class, but every member needs every class. "
            "Drop that class's rows from X and y instead."
        )
