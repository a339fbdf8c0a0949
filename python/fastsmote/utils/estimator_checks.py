"""Re-exported from `imblearn.utils.estimator_checks`."""

from imblearn.utils.estimator_checks import estimator_checks_generator, parametrize_with_checks

__all__ = ["estimator_checks_generator", "parametrize_with_checks"]
