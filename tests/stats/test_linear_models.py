import numpy as np
import pytest
from scipy.stats import ttest_rel
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from gazedash.stats.classification import compute_classification_metrics
from gazedash.stats.gain import estimate_gain
from gazedash.stats.ridge import VARIANCE_SHARES, predict_by_fold
from gazedash.stats.two_way import TwoWayDesign


def test_two_way_effects_recover_additive_values_in_each_component():
    rng = np.random.default_rng(0)
    is_seen = (rng.random((20, 9)) < 0.8) & (np.arange(20)[:, None] % 2 == np.arange(9) % 2)
    is_seen[7], is_seen[:, 8] = False, False
    participant, item = np.nonzero(is_seen)
    values = rng.normal(size=(len(item), 2)) + 5 * item[:, None]
    design = TwoWayDesign(participant, item, 20, 9)
    effects = design.adjust(values)
    item_effects = design.estimate_item_effects(*design.sum_trials(values))
    indicators = np.hstack([np.eye(20)[participant], np.eye(9)[item]])
    expected = indicators @ np.linalg.lstsq(indicators, values)[0]
    np.testing.assert_allclose(effects[participant] + item_effects[item], expected, atol=1e-9)
    for parity in (0, 1):
        np.testing.assert_allclose(item_effects[item[item % 2 == parity]].sum(0), 0, atol=1e-9)
    assert np.isnan(effects[7]).all()
    assert not design.is_complete


def test_two_way_effects_are_plain_means_on_complete_lists():
    participant, item = np.nonzero(np.arange(6)[:, None] % 2 == np.arange(4) % 2)
    values = np.random.default_rng(0).normal(size=(12, 1))
    design = TwoWayDesign(participant, item, 6, 4)
    assert design.is_complete
    assert design.components.tolist() == [0, 1] * 3
    np.testing.assert_allclose(design.adjust(values)[:, 0], values.reshape(6, 2).mean(axis=1))


def test_ridge_equals_gaussian_process_average():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(25, 3))
    target = features[:, 0] + rng.normal(size=25)
    train = np.arange(25) >= 5
    centered, y = features - features[train].mean(0), target[train] - target[train].mean()
    predictions, log_likelihoods = [], []
    for share in VARIANCE_SHARES:
        kernel = share / (1 - share) * centered @ centered[train].T
        covariance = kernel[train] + np.eye(20)
        solved = np.linalg.solve(covariance, y)
        predictions.append(target[train].mean() + kernel @ solved)
        log_likelihoods.append(-(np.linalg.slogdet(covariance)[1] + 19 * np.log(y @ solved)) / 2)
    expected = np.average(predictions, axis=0, weights=np.exp(log_likelihoods))
    actual = predict_by_fold(np.ones((25, 1)), [features], target[None], train[None])
    np.testing.assert_allclose(actual[0], expected)


def test_gain_is_a_paired_t_test_over_clusters():
    observed, *errors = np.random.default_rng(1).normal(size=(3, 30))
    predicted, baseline = observed + 0.6 * errors[0], observed + errors[1]
    expected = ttest_rel(errors[1] ** 2, (0.6 * errors[0]) ** 2, alternative="greater")
    gain = estimate_gain(observed, predicted, baseline, np.arange(30))
    assert gain.p == pytest.approx(expected.pvalue)
    doubled = (np.tile(values, 2) for values in (observed, predicted, baseline, np.arange(30)))
    assert estimate_gain(*doubled).p == pytest.approx(gain.p)


def test_classification_matches_scikit_learn():
    rng = np.random.default_rng(0)
    level = rng.choice(3, 90, p=[0.6, 0.3, 0.1])
    scores = (rng.random((3, 90)) + 0.4 * np.eye(3)[level].T).round(1)
    metrics = compute_classification_metrics(level, scores, np.arange(90) % 5, 0)
    assert metrics.auc == pytest.approx(roc_auc_score(np.eye(3)[level], scores.T))
    assert metrics.auc_low < metrics.auc < metrics.auc_high
    expected = balanced_accuracy_score(level, metrics.predicted_level)
    assert metrics.balanced_accuracy == pytest.approx(expected)
    assert metrics.confusion.sum(axis=1).tolist() == np.bincount(level).tolist()
