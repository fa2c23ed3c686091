"""Means and proportions with their 95% confidence intervals."""

from functools import lru_cache

import numpy as np

from gazedash.arrays import Floats

CONFIDENCE_LEVEL = 0.95


def estimate_proportion(outcomes: Floats) -> tuple[float, float, float]:
    """Return the mean of 0/1 `outcomes`, and its Wilson interval; NaN if there are none."""
    if len(outcomes) == 0:
        return np.nan, np.nan, np.nan
    return float(outcomes.mean()), *_compute_wilson_interval(int(outcomes.sum()), len(outcomes))


def estimate_mean(values: Floats) -> tuple[float, float, float]:
    """Return the mean and its t interval. One value has no interval, and none has no mean."""
    from scipy.special import stdtrit  # slow to import

    if len(values) < 2:
        return (float(values[0]) if len(values) else np.nan), np.nan, np.nan
    standard_error = values.std(ddof=1) / len(values) ** 0.5
    margin = float(stdtrit(len(values) - 1, (1 + CONFIDENCE_LEVEL) / 2) * standard_error)
    mean = float(values.mean())
    return mean, mean - margin, mean + margin


@lru_cache(maxsize=2**14)
def _compute_wilson_interval(n_successes: int, n_trials: int) -> tuple[float, float]:
    from scipy.stats import binomtest  # slow to import

    # The interval does not depend on the tested proportion, and this one needs no p-value search.
    test = binomtest(n_successes, n_trials, n_successes / n_trials)
    interval = test.proportion_ci(CONFIDENCE_LEVEL, method="wilson")
    return float(interval.low), float(interval.high)
