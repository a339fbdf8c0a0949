"""Re-exported from `imblearn.utils.testing`."""

from imblearn.utils.testing import all_estimators

__all__ = ["all_estimators"]
