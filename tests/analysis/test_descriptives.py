import statistics

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import pearsonr

from gazedash.analysis.descriptives import (
    MAX_BINS,
    compute_block_scores,
    compute_correlations,
    compute_distributions,
)
from gazedash.stats.metrics import compute_correlation_p_values


@given(st.lists(st.floats(-1e9, 1e9) | st.integers(0, 40).map(float), min_size=2, max_size=200))
def test_distribution_matches_statistics_module(values):
    (result,) = compute_distributions(np.array([*values, np.nan])[:, None])
    assert result.n == result.counts.sum() == len(values)
    assert len(result.counts) <= MAX_BINS + 1
    assert result.mean == pytest.approx(statistics.mean(values), abs=1e-5)
    assert result.sd == pytest.approx(statistics.stdev(values), abs=1e-5)
    assert result.median == pytest.approx(statistics.median(values), abs=1e-5)


def test_discrete_uniform_values_give_equal_bins():
    (result,) = compute_distributions(np.repeat(np.arange(20) / 4, 10)[:, None])
    assert result.counts.tolist() == [20] * 10


def test_correlations_are_pairwise_complete():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(40, 4)) + rng.normal(size=(40, 1))
    values[rng.random(values.shape) < 0.3] = np.nan
    result = compute_correlations(values)
    for a, b in zip(*np.triu_indices(4, 1), strict=True):
        is_complete = np.isfinite(values[:, [a, b]]).all(axis=1)
        r, n = result.r[a, b], result.n[a, b]
        assert n == is_complete.sum()
        assert (r, compute_correlation_p_values(r, n - 2)) == pytest.approx(
            tuple(pearsonr(*values[is_complete][:, [a, b]].T))
        )


def test_correlation_is_undefined_for_two_pairs_or_constant():
    values = np.array([[1, 2, 3, 4], [0.3, 0.1 + 0.2, 0.3, 0.3], [1, 2, np.nan, np.nan]]).T
    assert np.isnan(compute_correlations(values).r[0, 1:]).all()


def test_block_scores():
    outcomes = np.array([[1, 1, 0], [1, np.nan, np.nan]])
    blocks = np.array([[0, 0, 1]] * 2)
    sums, means = (compute_block_scores(outcomes, blocks, 2, is_mean) for is_mean in (False, True))
    np.testing.assert_array_equal(sums, [[2, 0], [1, np.nan]])
    np.testing.assert_array_equal(means, [[1, 0], [1, np.nan]])
