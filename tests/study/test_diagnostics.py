import numpy as np
import pytest
from scipy import sparse

from fastsmote import SMOTE, RandomOverSampler
from fastsmote.study import boundary_density, distance_curve, distance_ratio
from fastsmote.study._boundary import uniform_ball


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_copies_score_0_and_fresh_rows_1(container):
    real, fresh, reference = map(container, np.random.RandomState(0).uniform(-3, 3, (3, 3000, 2)))
    assert distance_ratio(real[:100], real, reference) == 0
    assert distance_ratio(fresh, real, reference) == pytest.approx(1, abs=0.04)


def test_the_papers_curve_on_uniform_points():
    curve = distance_curve(sizes=[500, 10_000], n_repeats=5, random_state=0)
    assert curve["K = 5"].tolist() == pytest.approx([0.41, 0.41], abs=0.025)
    assert curve.loc[10_000].tolist() == pytest.approx([0.41, 0.80, 0.80, 0.93], abs=0.025)


def test_the_curve_of_a_class_goes_up_to_its_halves():
    curve = distance_curve(np.random.RandomState(0).randn(601, 3), n_repeats=2, random_state=0)
    assert (curve.index[0], curve.index[-1]) == (6, 300)
    assert 0.2 < curve.loc[300, "K = 5"] < curve.loc[300, "K = 0.1 n"] < 1


@pytest.mark.parametrize("d", [1, 2, 4])
def test_the_distance_to_the_centre_row_shrinks_like_a_root_of_k_over_n(d):
    rng, shares, distances = np.random.RandomState(0), [], []
    for n, k in [(2000, 10), (2000, 40), (8000, 10), (32_000, 10), (32_000, 40)]:
        X = uniform_ball(n + 1, d, rng)
        plan = SMOTE(sampling_strategy={0: n + 3000}, k_neighbors=k, random_state=0).plan(X, [0] * n + [1])
        steps = (plan.resample()[0] - X[plan.source])[plan.is_synthetic]
        shares.append(k / n)
        distances.append(np.linalg.norm(steps, axis=1).mean())
    assert np.polyfit(np.log(shares), np.log(distances), 1)[0] == pytest.approx(1 / d, rel=0.1)


def test_smote_thins_out_at_the_boundary_and_mgs_crosses_it():
    density = boundary_density(random_state=0)
    outside, inside = density[density.index < 0], density[density.index > 0]
    assert inside.loc[0.3:0.7].mean().tolist() == pytest.approx([1, 1], abs=0.1)
    assert inside["SMOTE"].iloc[0] < 0.7
    assert not outside["SMOTE"].any()
    assert outside["MGS"].iloc[-1] > 0.05


def test_copies_of_real_rows_have_the_true_density():
    samplers = {"copies": RandomOverSampler()}
    density = boundary_density(samplers, n_rows=5000, n_features=3, n_shells=4, n_repeats=10, random_state=0)
    assert density["copies"].tolist() == pytest.approx([0, 1, 1, 1, 1], abs=0.1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: distance_ratio([[1]], [[2]], [[2]]), "also in X_real"),
        (lambda: distance_ratio([[1, 2]], [[2]], [[3]]), "same columns"),
        (lambda: distance_ratio([[np.nan]], [[2]], [[3]]), "X_new contains NaN"),
        (lambda: distance_curve(np.eye(20), [11]), "X has 20"),
        (lambda: distance_curve(sizes=[3]), "sizes"),
        (lambda: boundary_density([SMOTE()]), "dict of over-samplers"),
        (lambda: boundary_density(n_shells=0), "n_shells"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
