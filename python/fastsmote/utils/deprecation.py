"""Re-exported from `imblearn.utils.deprecation`."""

from imblearn.utils.deprecation import deprecate_parameter

__all__ = ["deprecate_parameter"]
