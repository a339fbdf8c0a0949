"""Re-exported from `imblearn.model_selection`."""

from imblearn.model_selection import InstanceHardnessCV

__all__ = ["InstanceHardnessCV"]
