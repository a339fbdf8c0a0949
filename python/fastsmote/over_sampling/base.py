"""Re-exported from `imblearn.over_sampling.base`."""

from imblearn.over_sampling.base import BaseOverSampler

__all__ = ["BaseOverSampler"]
