"""Sample weights: checking them, balancing them, and how a user's classifier takes them."""

import inspect
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.utils import check_array

from fastsmote._common.types import Array, Floats
from fastsmote._models.pipelines import final_step
from fastsmote._tables import in_memory


def read_weights(values: Any, n_rows: int) -> Floats:
    values = np.full(n_rows, values) if np.isscalar(values) else in_memory(values)
    # Checked here, because scikit-learn's `assume_finite` setting would turn its own check off.
    weights: Floats = check_array(
        values,
        ensure_2d=False,
        dtype=np.float64,
        order="C",
        ensure_all_finite=False,
        input_name="sample_weight",
    )
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    if not (is_finite := np.isfinite(weights)).all():
        raise ValueError(f"sample_weight contains NaN or infinity, at row {is_finite.argmin()}.")
    if weights.min() < 0:
        raise ValueError(
            f"Negative values in data: sample_weight must not be negative, but is at row {weights.argmin()}."
        )
    if not weights.any():
        raise ValueError("Every sample weight is zero. At least one must be positive.")
    return weights


def balanced(codes: Array, weights: Floats | None) -> Floats | None:
    """`weights` with the same total, scaled so that the classes that have any weigh the same."""
    totals: Array = np.bincount(codes, weights)
    if (totals == totals[0]).all():
        return weights
    is_present = totals > 0
    factors: Floats = totals.sum() / (is_present.sum() * np.where(is_present, totals, 1))
    return factors.take(codes) if weights is None else weights * factors.take(codes)


def weight_keyword(estimator: Any) -> str:
    """The name under which `estimator.fit` takes sample weights."""
    prefix, model = final_step(estimator)
    parameters = inspect.signature(model.fit).parameters.values()
    if not any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters):
        raise ValueError(f"{type(model).__name__}.fit takes no sample_weight. Use a classifier that does.")
    return "sample_weight" if is_routing() else f"{prefix}sample_weight"


def is_routing() -> bool:
    return bool(get_config()["enable_metadata_routing"])
