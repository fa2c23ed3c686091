import numpy as np
import pytest
from scipy.stats import pearsonr
from sklearn.metrics import r2_score, root_mean_squared_error

from gazedash.stats.metrics import (
    compute_regression_metrics,
)


def test_metrics_match_scipy_and_scikit_learn():
    rng = np.random.default_rng(0)
    observed = rng.normal(size=200)
    predicted = 0.5 * observed + rng.normal(size=200)
    fit = compute_regression_metrics(np.append(observed, np.nan), np.append(predicted, 1))
    reference = pearsonr(observed, predicted)
    assert fit.n == 200
    assert (fit.r, fit.r2) == pytest.approx((reference.statistic, reference.statistic**2))
    assert fit.q2 == pytest.approx(r2_score(observed, predicted))
    assert fit.rmse == pytest.approx(root_mean_squared_error(observed, predicted))
    assert (fit.r_low, fit.r_high) == pytest.approx(reference.confidence_interval(), abs=0.03)


def test_undefined_metrics_are_none():
    ascending = np.arange(10.0)
    assert compute_regression_metrics(ascending, -ascending).r2 is None
    constant = compute_regression_metrics(ascending, np.full(10, 0.1) * 3)
    assert (constant.r, constant.p) == (None, None)
    assert compute_regression_metrics(np.ones(10), ascending).q2 is None
