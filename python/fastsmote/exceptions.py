"""Re-exported from `imblearn.exceptions`."""

from imblearn.exceptions import raise_isinstance_error

__all__ = ["raise_isinstance_error"]
