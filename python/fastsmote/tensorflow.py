"""Re-exported from `imblearn.tensorflow`."""

from imblearn.tensorflow import balanced_batch_generator

__all__ = ["balanced_batch_generator"]
