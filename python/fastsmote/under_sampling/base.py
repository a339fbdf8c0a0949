"""Re-exported from `imblearn.under_sampling.base`."""

from imblearn.under_sampling.base import BaseCleaningSampler, BaseUnderSampler

__all__ = ["BaseCleaningSampler", "BaseUnderSampler"]
