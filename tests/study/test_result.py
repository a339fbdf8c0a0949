import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fastsmote.study import Comparison

WOBBLE = np.tile([-1, 1], 5)
BASE = np.linspace(0.5, 0.9, 10)


def comparison(gains, second=None, **options):
    """Ten folds, in which each strategy differs from none by its gains."""
    frames = [
        pd.DataFrame({"strategy": label, "fold": range(10), "auc": BASE + gain, "time": 1.0}).assign(
            ap=BASE + (second or {}).get(label, 0)
        )
        for label, gain in ({"none": 0} | gains).items()
    ]
    return Comparison(pd.concat(frames), ["auc", "ap"], 0.25, **options)


def test_the_interval_is_paired_and_widened_for_overlapping_folds():
    gains = 0.02 + 0.01 * WOBBLE
    row = comparison({"a": gains}).summary.loc["a"]
    plain = stats.ttest_rel(BASE + gains, BASE).confidence_interval()
    widening = (1 + 10 * 0.25) ** 0.5
    assert row["auc_diff"] == pytest.approx(0.02)
    assert row["auc_diff_low"] == pytest.approx(0.02 - (0.02 - plain.low) * widening)
    assert row["auc_diff_high"] == pytest.approx(0.02 + (plain.high - 0.02) * widening)
    assert row["auc_std"] == pytest.approx((BASE + gains).std(ddof=1))


def test_a_clear_small_gain_beats_a_doubtful_large_one():
    assert comparison({"noisy": 0.05 + 0.1 * WOBBLE, "worse": -0.1, "same": 0}).best == "none"
    assert comparison({"noisy": 0.05 + 0.1 * WOBBLE, "sure": 0.01 + 0.001 * WOBBLE}).best == "sure"


def test_a_certain_but_negligible_gain_does_not_count():
    assert comparison({"a": 0.0004}).verdict == "Use no rebalancing: nothing clearly beats it on auc."


def test_more_strategies_need_more_evidence():
    marginal = {"a": 0.016 + 0.01 * WOBBLE}
    assert comparison(marginal).best == "a"
    verdict = comparison(marginal | dict.fromkeys("bcdefgh", 0)).verdict
    assert verdict.startswith("Use no rebalancing")
    assert "a raises auc by 0.016" in verdict


def test_the_verdict_tells_when_the_scores_disagree_or_the_model_differs():
    assert "But it lowers ap by 0.200" in comparison({"a": 0.1}, {"a": -0.2}).verdict
    assert "If ap matters more, a raises ap by 0.200" in comparison({"a": 0}, {"a": 0.2}).verdict
    assert "logistic regression" in comparison({"focal": 0.1}, other_models=["focal"]).verdict


def test_a_strategy_that_failed_on_one_fold_cannot_win():
    result = comparison({"a": np.r_[np.nan, [0.1] * 9]}, failures={"a": "ValueError: too few rows"})
    assert result.best == "none"
    assert result.summary.loc["a"].isna().all()


def test_the_text_is_narrow_and_survives_pickling():
    result = comparison({"smote": 0.02 + 0.01 * WOBBLE, "b": np.nan}, failures={"b": "word " * 80})
    assert "+0.020 [+0.006, +0.034]" in repr(result)
    assert max(map(len, repr(result).splitlines())) <= 100
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


def test_labels_and_reasons_stay_text_in_html():
    page = comparison(
        {"<b>a": 0.1, "<i>": np.nan}, failures={"<i>": "<script>"}, warnings={"<b>a": "<img>"}
    )._repr_html_()
    assert not any(tag in page for tag in ("<b>", "<i>", "<script>", "<img>"))
    assert page.count("&lt;b&gt;a") == 3
