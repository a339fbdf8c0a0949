"""A pytest plugin that patches imbalanced-learn before its own tests are imported."""

import fastsmote

fastsmote.patch_imblearn()
