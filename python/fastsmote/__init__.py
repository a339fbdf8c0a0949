"""A drop-in replacement for imbalanced-learn."""
