"""Re-exported from `imblearn.datasets`."""

from imblearn.datasets import fetch_datasets, make_imbalance

__all__ = ["fetch_datasets", "make_imbalance"]
