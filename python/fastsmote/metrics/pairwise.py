"""Re-exported from `imblearn.metrics.pairwise`."""

from imblearn.metrics.pairwise import ValueDifferenceMetric

__all__ = ["ValueDifferenceMetric"]
