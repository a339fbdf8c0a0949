"""Re-exported from `imblearn.base`."""

from imblearn.base import BaseSampler, FunctionSampler, SamplerMixin, is_sampler

__all__ = ["BaseSampler", "FunctionSampler", "SamplerMixin", "is_sampler"]
