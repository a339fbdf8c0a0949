"""Re-exported from `imblearn.keras`."""

from imblearn.keras import BalancedBatchGenerator, balanced_batch_generator

__all__ = ["BalancedBatchGenerator", "balanced_batch_generator"]
