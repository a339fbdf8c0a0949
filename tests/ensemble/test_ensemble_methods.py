"""The boosting loop and the self-paced ensemble, against their definitions written out plainly."""

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import NearestNeighbors
from sklearn.tree import DecisionTreeClassifier

from fastsmote import to_sklearn
from fastsmote.ensemble import RUSBoostClassifier, SelfPacedEnsembleClassifier, SMOTEBoostClassifier
from support import blobs, is_before

X, y = blobs((400, 60))


@pytest.mark.parametrize("counts", [(400, 60), (200, 40, 80)])
@pytest.mark.parametrize(
    "estimator", [None, DecisionTreeClassifier(max_depth=2, min_samples_leaf=20), GaussianNB()]
)
@pytest.mark.parametrize("cls", [RUSBoostClassifier, SMOTEBoostClassifier])
def test_boosting_follows_its_definition(cls, estimator, counts):
    X, y = blobs(counts)
    given = np.random.default_rng(0).uniform(0.5, 2, len(y))
    model = cls(estimator, n_estimators=5, learning_rate=0.7, random_state=0).fit(X, y, given)
    weights = given / np.bincount(y)[y]
    assert len(model) > 2
    for number, (sampler, member) in enumerate(zip(model.samplers_, model, strict=True)):
        weights /= weights.sum()
        plan = sampler.plan(X, y)
        rows, labels = plan.resample()
        own = weights[plan.source]
        own *= (np.bincount(y, weights) / np.bincount(labels, own))[labels]
        assert_allclose(
            member.predict_proba(X), sklearn.clone(member).fit(rows, labels, own).predict_proba(X)
        )
        wrong = member.predict(X) != y
        error = weights[wrong].sum()
        vote = 0.7 * np.log((1 - error) / error * (len(counts) - 1))
        assert_allclose([model.estimator_errors_[number], model.estimator_weights_[number]], [error, vote])
        weights *= np.exp(vote * wrong)

    plain = to_sklearn(model)
    for method in ("staged_decision_function", "staged_predict_proba", "staged_predict"):
        assert_allclose(list(getattr(model, method)(X)), list(getattr(plain, method)(X)), atol=1e-12)
    assert_allclose(model.decision_function(X), plain.decision_function(X), atol=1e-12)


def test_smoteboost_searches_once_and_makes_fresh_rows():
    searches = []

    class Counting(NearestNeighbors):
        def kneighbors(self, *args, **kwargs):
            searches.append(self)
            return super().kneighbors(*args, **kwargs)

    model = SMOTEBoostClassifier(n_estimators=6, k_neighbors=Counting(n_neighbors=4), random_state=0).fit(
        X, y
    )
    assert len(searches) == 1
    assert len({sampler.fit_resample(X, y)[0].tobytes() for sampler in model.samplers_}) == len(model) > 1


@pytest.mark.parametrize("cls", [RUSBoostClassifier, SMOTEBoostClassifier])
def test_boosting_skips_bad_rounds_and_stops_when_it_must(cls):
    guessing = cls(DummyClassifier(strategy="uniform"), n_estimators=20, random_state=0).fit(X, y)
    assert 1 < len(guessing) == len(guessing.pipelines_) == np.count_nonzero(guessing.estimator_weights_) < 20
    assert (guessing.estimator_errors_[: len(guessing)] < 0.5).all()
    assert len(cls().fit(X + 50 * y[:, None], y)) == 1
    with pytest.warns(UserWarning, match="infinite values"):
        assert np.isfinite(cls(learning_rate=1e4, random_state=0).fit(X, y).predict_proba(X)).all()
    with pytest.raises(ValueError, match="worse than random in all 3 rounds"):
        cls(DummyClassifier(strategy="constant", constant=1), n_estimators=3).fit(X, y, 2 - y)


@pytest.mark.parametrize("estimator", [None, GaussianNB()])
@pytest.mark.parametrize("counts", [(5000, 60), (200, 40, 80)])
def test_self_paced_members_draw_from_each_bin_by_its_weight(estimator, counts):
    X, y = blobs(counts)
    # The members follow 1.9's rules for blanks, and an older tree is no reference for those.
    if estimator is None and not is_before("scikit-learn", 1, 9):
        X[::5, :2] = np.nan
    model = SelfPacedEnsembleClassifier(estimator, 8, k_bins=11, random_state=0).fit(X, y)
    probabilities = np.array([member.predict_proba(X) for member in model])
    assert_allclose(model.predict_proba(X), probabilities.mean(axis=0))
    for number, rows in enumerate(model.estimators_samples_):
        assert_array_equal(np.bincount(y[rows]), min(counts))
        assert_allclose(
            sklearn.clone(model[number]).fit(X[rows], y[rows]).predict_proba(X), probabilities[number]
        )
        if number:
            hardness = 1 - probabilities[:number, :, 0].mean(axis=0)
            sizes, edges = np.histogram(hardness[y == 0], 11)
            means = np.histogram(hardness[y == 0], edges, weights=hardness[y == 0])[0] / sizes.clip(1)
            weights = (sizes > 0) / (means + np.tan(np.pi * number / 14))
            drawn = np.histogram(hardness[rows[y[rows] == 0]], edges)[0]
            assert_allclose(drawn, min(counts) * weights / weights.sum(), atol=1)


def test_self_paced_members_can_draw_without_replacement():
    model = SelfPacedEnsembleClassifier(n_estimators=6, sampling_strategy=0.2, replacement=False).fit(X, y)
    for rows in model.estimators_samples_:
        assert np.bincount(y[np.unique(rows)]).tolist() == [300, 60]
