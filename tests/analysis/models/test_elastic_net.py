import numpy as np
import pytest
from scipy.stats import f, linregress
from sklearn.impute import SimpleImputer
from sklearn.linear_model import ElasticNet
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.preprocessing import StandardScaler

from gazedash.analysis.models.elastic_net import (
    ALPHA_RATIOS,
    INNER_FOLDS,
    L1_RATIOS,
    fit_elastic_net,
)
from gazedash.analysis.models.leakage import detect_target_leakage
from gazedash.analysis.models.regression import fit_least_squares
from gazedash.errors import Unavailable
from gazedash.stats.splits import assign_folds


@pytest.mark.parametrize("seed", [0, 1])
def test_elastic_net_equals_grid_search(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(10, 3, size=(60, 8))
    y = x[:, 0] - x[:, 1] / 2 + rng.normal(0, 4, size=60)
    y = (y - y[:50].mean()) / y[:50].std()
    model = fit_elastic_net(x[:50], 7 + 2 * y[:50], np.arange(50), seed)

    z = StandardScaler().fit(x[:50]).transform(x)
    alpha_max = np.abs(z[:50].T @ y[:50]).max() / 50
    grid = [{"l1_ratio": [one], "alpha": ALPHA_RATIOS * alpha_max / one} for one in L1_RATIOS]
    folds = PredefinedSplit(assign_folds(np.arange(50), INNER_FOLDS, seed))
    search = GridSearchCV(ElasticNet(), grid, cv=folds, scoring="neg_mean_squared_error")
    expected = 7 + 2 * search.fit(z[:50], y[:50]).predict(z[50:])
    assert model.predict(x[50:]) == pytest.approx(expected, abs=1e-2)


def test_elastic_net_imputes_missing_values_and_ignores_constants():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=40), np.full(40, 0.1), np.full(40, np.nan)])
    y = 3 * x[:, 0] + rng.normal(size=40)
    x[::5, 0] = np.nan
    model = fit_elastic_net(x, y, np.arange(40), 0)
    assert model.weights[0] > 1
    assert model.weights[1:].tolist() == [0, 0]
    imputed = SimpleImputer().fit_transform(x[:, :2])
    assert model.predict(x) == pytest.approx(model.predict(np.column_stack([imputed, y])))


def test_least_squares_equals_reference():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(40, 3))
    y = x @ [1, 0.3, 0] + rng.normal(size=40)
    simple, expected = fit_least_squares(x[:, :1], y), linregress(x[:, 0], y)
    assert (simple.slopes[0], simple.p[0]) == pytest.approx((expected.rvalue, expected.pvalue))

    def compute_sse(columns):
        return np.linalg.lstsq(np.column_stack([np.ones(39), x[1:, columns]]), y[1:])[1][0]

    x[0, 1] = np.nan
    model = fit_least_squares(np.column_stack([x, x[:, 0] + x[:, 2], np.ones(40)]), y)
    sse = compute_sse([0, 1, 2])
    assert (model.n, model.r2) == (39, pytest.approx(1 - sse / compute_sse([])))
    assert model.p[1] == pytest.approx(f.sf((compute_sse([0, 2]) / sse - 1) * 35, 1, 35))
    assert model.model_p == pytest.approx(f.sf((compute_sse([]) / sse - 1) * 35 / 3, 3, 35))
    assert np.isnan(model.slopes[3:]).all(), "a collinear predictor, and a constant"
    with pytest.raises(Unavailable, match="at least 5 participants"):
        fit_least_squares(x[1:5], y[1:5])


def test_detect_target_leakage():
    rng = np.random.default_rng(0)
    ability = rng.normal(size=80)
    outcomes = (ability[:, None] + rng.normal(0, 3, size=(80, 30)) > 0).astype(float)
    outcomes[np.arange(30) >= rng.integers(12, 45, size=(80, 1))] = np.nan
    subtotals = [np.nansum(outcomes[:, part::4], axis=1) for part in range(4)]
    score = sum(subtotals)
    leaking = [score, 100 * np.nanmean(outcomes, axis=1), 30 - score, *subtotals]
    independent = [ability, rng.normal(size=80), score + rng.normal(0, 0.7 * score.std(), 80)]
    is_leaking = detect_target_leakage(np.column_stack(leaking + independent), outcomes)
    assert is_leaking.tolist() == [True] * len(leaking) + [False] * len(independent)
