"""Fit parameters that have a value for each row, and how they follow their rows through a sampler."""

from collections.abc import Collection, Mapping, Sequence, Set, Sized
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastsmote._common.threads import workers
from fastsmote._common.types import Array, Codes, Floats, Positions
from fastsmote._parts import Copies
from fastsmote._sampling.sampler import makes_plans
from fastsmote._search.engines import NativeEngine
from fastsmote._search.features import split_columns
from fastsmote._search.space import Space
from fastsmote._search.survey import Survey
from fastsmote._tables import read_table, read_vector

Params = Mapping[str, Any]

#: A name with one of these words is about another data set, as `X_val` and `eval_sample_weight` are.
_OTHER_DATA_WORDS = {"eval", "holdout", "test", "unlabeled", "unlabelled", "val", "valid", "validation"}
#: And with one of these, about columns or classes, as `feature_name` and `coef_init` are.
_OTHER_AXIS_WORDS = {"classes", "coef", "column", "columns", "feature", "features", "intercept"}


def count_rows(value: Any) -> int | None:
    """The length of an array, table or sequence, and None for anything else."""
    if hasattr(value, "shape"):
        return int(value.shape[0]) if len(value.shape) else None
    is_sequence = isinstance(value, Sized) and not isinstance(value, str | bytes | Mapping | Set)
    return len(value) if is_sequence else None


def per_row_names(params: Params, n_rows: int | None, excluded: Collection[str] = ()) -> list[str]:
    """The parameters that describe the training rows. Having their length is not enough."""
    words = {name: set(_own_name(name).lower().split("_")) for name in params}
    # A pair such as `X_extra` and `y_extra` is a data set too, whatever it is called.
    tables, labels = ([found - {part} for found in words.values() if part in found] for part in "xy")
    data_sets = [rest for rest in tables if rest and rest in labels]
    return [
        name
        for name, value in params.items()
        if n_rows is not None
        and count_rows(value) == n_rows
        and name not in excluded
        and words[name].isdisjoint(_OTHER_DATA_WORDS | _OTHER_AXIS_WORDS)
        and not any(rest <= words[name] for rest in data_sets)
    ]


def _own_name(name: str) -> str:
    """A parameter's name without the steps that lead to it."""
    return name.rpartition("__")[2]


def take(values: Any, rows: Positions, index: Any = None) -> Any:
    """These rows of `values`, by position and in the same container. pandas gets `index`."""
    if isinstance(values, np.ndarray):
        return values[rows]
    if isinstance(values, list | tuple):
        return [values[row] for row in rows.tolist()]
    return read_vector(values, workers(None)).write([Copies(rows)]).deliver(index)


class _Clusters(NamedTuple):
    """The centroids that replace one class."""

    #: Their positions in the result.
    centroids: Positions
    #: The class's positions in the input.
    members: Positions
    #: For each member, its place among the centroids.
    nearest: Codes


@dataclass(frozen=True)
class Origins:
    """Where the rows of one sampler's result come from."""

    sampler_name: str
    #: As `Plan.source`, or None if the sampler does not tell.
    source: Positions | None
    clusters: Sequence[_Clusters] = ()
    #: The result's index, if it is a pandas frame.
    index: Any = None

    def follow(self, values: Params) -> dict[str, Any]:
        """Per-row `values` of the input, aligned with the result."""
        if not values:
            return {}
        if self.source is None:
            raise ValueError(
                f"{self.sampler_name} does not tell where its rows come from, so {list(values)} cannot "
                "follow them. Use one of fastsmote's samplers, or set sample_indices_."
            )
        if not self.clusters:
            return {name: take(value, self.source, self.index) for name, value in values.items()}
        if others := [name for name in values if _own_name(name) != "sample_weight"]:
            raise ValueError(f"Centroids start from no input row, so they have no value of {others}.")
        return {name: self._mean_weights(np.asarray(value, np.float64)) for name, value in values.items()}

    def _mean_weights(self, weights: Floats) -> Floats:
        carried = weights[self.source]
        for centroids, members, nearest in self.clusters:
            # The mean, because sums would give the class its old weight back and undo the sampler.
            totals = np.bincount(nearest, weights[members], len(centroids))
            sizes = np.bincount(nearest, minlength=len(centroids))
            carried[centroids] = np.where(sizes > 0, totals / sizes.clip(1), weights[members].mean())
        return carried


def follow(history: Sequence[Origins], params: Params, names: Collection[str]) -> dict[str, Any]:
    """`params`, with those in `names` taken through each sampler of `history` in turn."""
    values = {name: params[name] for name in names}
    for origins in history:
        values = origins.follow(values)
    return {**params, **values}


def resample_traced(sampler: Any, X: Any, y: Any, params: Params) -> tuple[Any, Any, Origins]:
    """`sampler.fit_resample`, and where the rows of its result come from."""
    name = type(sampler).__name__
    if makes_plans(sampler):
        plan = sampler.plan(X, y, **params)
        X_res, y_res = plan.resample()
        source = plan.source
    else:
        X_res, y_res = sampler.fit_resample(X, y, **params)
        source = getattr(sampler, "sample_indices_", None)
        if source is None or len(source) != count_rows(X_res):
            return X_res, y_res, Origins(name, None)
        source = np.array(source, np.int64)
    clusters = _find_clusters(sampler, X, y, X_res, y_res, source) if (source < 0).any() else ()
    return X_res, y_res, Origins(name, source, clusters, X_res.index if hasattr(X_res, "iloc") else None)


def _find_clusters(
    sampler: Any, X: Any, y: Any, X_res: Any, y_res: Any, source: Positions
) -> list[_Clusters]:
    team = workers(None)
    table, written = read_table(X, team), read_table(X_res, team)
    labels, written_labels = _as_labels(y), _as_labels(y_res)
    features = split_columns(
        getattr(sampler, "categorical_features", None), table, getattr(sampler, "metric", None)
    )
    space, found = Space(table, features, Survey(has_blanks=True)), []
    for label in np.unique(written_labels[source < 0]):
        members = np.flatnonzero(labels == label)
        centroids = np.flatnonzero((source < 0) & (written_labels == label))
        points = space.points(members)
        centres = points.embedding.points(written, centroids)
        nearest = NativeEngine().nearest_to(centres, 1, None, points, np.arange(len(points))).rows[:, 0]
        found.append(_Clusters(centroids, members, nearest))
    return found


def _as_labels(y: Any) -> Array:
    labels = np.asarray(y)
    is_one_hot = labels.ndim == 2 and labels.shape[1] > 1
    return np.asarray(labels.argmax(axis=1)) if is_one_hot else labels.ravel()
