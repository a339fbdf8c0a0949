"""Which columns a sampler measures, and how."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from fastsmote import _kernels
from fastsmote._search.categories import Encoder
from fastsmote._tables import Kind, Table
from fastsmote._tables.base import Columns

VALUE_DIFFERENCE = "value difference"
#: For each value of a `metric` parameter, how the numbers are compared once they are scaled.
METRICS: dict[str | None, _kernels.Euclidean | _kernels.Manhattan | _kernels.Cosine] = {
    None: _kernels.EUCLIDEAN,
    "euclidean": _kernels.EUCLIDEAN,
    "seuclidean": _kernels.EUCLIDEAN,
    "manhattan": _kernels.Manhattan(),
    "cosine": _kernels.Cosine(),
}
_KINDS = {"from_dtype": (Kind.CATEGORY, Kind.DATE), "auto": (Kind.CATEGORY, Kind.DATE, Kind.TEXT)}


class Features(NamedTuple):
    """The columns that are numbers and those that are categories. Any other is only carried."""

    numeric: Columns = None
    #: In the order that the user gave.
    categorical: Sequence[int] = ()
    #: The columns that a new row copies from one real row, without their being measured.
    copied: Sequence[int] = ()
    #: None is Euclidean, with a warning if one column decides it.
    metric: str | None = "euclidean"
    #: Decides which values are the same level, if the values themselves do not.
    encoder: Encoder | None = None
    #: Whether new values are kept within each column's range.
    is_clipped: bool = False

    @property
    def carried(self) -> list[int]:
        """The columns in which no value is computed."""
        return [*self.categorical, *self.copied]


#: For samplers that measure nothing.
NO_FEATURES = Features(numeric=())


def split_columns(categorical_features: Any, table: Table, metric: str | None = "euclidean") -> Features:
    """The columns that a `categorical_features` parameter names, and the others as numbers."""
    if not (named := _categorical_columns(categorical_features, table)):
        return Features(metric=metric)
    categorical = list(dict.fromkeys(named))
    return Features(sorted(set(range(table.n_columns)).difference(categorical)), categorical, metric=metric)


def unmeasured_categories(features: Features) -> Features:
    """The same columns, but with the categories only copied."""
    return features._replace(categorical=(), copied=features.categorical)


def _categorical_columns(setting: Any, table: Table) -> list[int]:
    if setting is None:
        return []
    if isinstance(setting, str):
        return table.columns_of_kinds(_KINDS[setting])
    keys, width = list(setting), table.n_columns
    if keys and all(isinstance(key, bool | np.bool_) for key in keys):
        if len(keys) != width:
            raise ValueError(
                f"categorical_features is a mask of {len(keys)} values, but X has {width} columns."
            )
        return [j for j, key in enumerate(keys) if key]
    if all(isinstance(key, Integral) for key in keys):
        if outside := [int(key) for key in keys if not -width <= key < width]:
            raise ValueError(
                f"categorical_features has {outside}, but all features must be in [0, {width - 1}]."
            )
        return [int(key) % width for key in keys]
    names = table.names or []
    if unknown := [key for key in keys if key not in names]:
        raise ValueError(f"categorical_features names {unknown}, which X has no column for.")
    return [j for key in keys for j, name in enumerate(names) if name == key]
