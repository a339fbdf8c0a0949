import numpy as np
import pandas as pd
import pytest

from fastsmote.study import thin_minority

y = pd.Series(np.random.RandomState(0).permutation(["rare"] * 3000 + ["usual"] * 9900), name="label")
X = pd.DataFrame({"label": y, "row": y.index})


def test_each_set_has_its_ratio_and_lies_inside_the_last():
    thinned, outer = thin_minority(X, y, [0.01, 0.2, 0.1], random_state=0), X
    assert list(thinned) == [0.2, 0.1, 0.01]
    for (X_thin, y_thin), count in zip(thinned.values(), [2475, 1100, 100], strict=True):
        assert y_thin.value_counts().to_dict() == {"usual": 9900, "rare": count}
        pd.testing.assert_frame_equal(X_thin, outer[outer.index.isin(X_thin.index)])
        pd.testing.assert_series_equal(y_thin, X_thin["label"])
        outer = X_thin


def test_the_seed_decides_the_rows():
    first, again, other = (thin_minority(X, y, [0.1], seed)[0.1][0] for seed in (0, 0, 1))
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize(
    ("ratio", "message"),
    [(0.4, "6600 rows of class 'rare', which has 3000"), (1e-5, "larger"), (20, "between 0 and 1")],
)
def test_an_impossible_ratio_is_named(ratio, message):
    with pytest.raises(ValueError, match=message):
        thin_minority(X, y, [ratio])
