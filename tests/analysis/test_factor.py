import numpy as np
import pytest

from gazedash.analysis.factor import fit_general_factor
from gazedash.errors import Unavailable

LOADINGS = np.array([0.9, 0.7, 0.5, -0.4])


def simulate_measures(n_participants, seed=0):
    rng = np.random.default_rng(seed)
    factor = rng.normal(size=n_participants)
    residuals = rng.normal(size=(n_participants, 4)) * np.sqrt(1 - LOADINGS**2)
    return factor, factor[:, None] * LOADINGS + residuals


def test_loadings_are_recovered_in_any_units():
    factor, measures = simulate_measures(4000)
    result = fit_general_factor(measures * [1, 100, 0.01, 5] + 50)
    np.testing.assert_allclose(result.loadings, LOADINGS, atol=0.04)
    assert np.corrcoef(result.scores, factor)[0, 1] > 0.9


def test_factor_sign_follows_measures():
    _, measures = simulate_measures(200)
    np.testing.assert_allclose(
        fit_general_factor(-measures).scores, -fit_general_factor(measures).scores
    )


def test_incomplete_rows_are_ignored():
    _, measures = simulate_measures(60)
    with_missing = np.vstack([measures, [99, np.nan, 99, 99]])
    expected = [*fit_general_factor(measures).scores, np.nan]
    np.testing.assert_array_equal(fit_general_factor(with_missing).scores, expected)


@pytest.mark.parametrize(
    "transform",
    [lambda m: m[:, :1], lambda m: m[:4], lambda m: m * [1, 1, 0, 1], lambda m: m * np.nan],
)
def test_insufficient_data_raises(transform):
    with pytest.raises(Unavailable, match="general factor needs"):
        fit_general_factor(transform(simulate_measures(30)[1]))
