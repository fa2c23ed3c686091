"""The figures of a cross-validated fit."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gazedash.arrays import Floats

BOOTSTRAP_SAMPLES = 1000
TOLERANCE = 1e-12  # relative differences below this are rounding errors


@dataclass(frozen=True)
class RegressionMetrics:
    """Predictions against observations. None marks a figure that does not exist."""

    n: int
    r: float | None
    r_low: float | None  # 95% bootstrap interval; descriptive, and not a test
    r_high: float | None
    r2: float | None  # None when r is negative
    q2: float | None
    rmse: float
    p: float | None = None


def compute_regression_metrics(
    observed: Floats, predicted: Floats, *, seed: int = 0
) -> RegressionMetrics:
    """Score the participants who have both values. Pass them in the study's order."""
    is_complete = np.isfinite(observed) & np.isfinite(predicted)
    observed, predicted = observed[is_complete], predicted[is_complete]
    mse = float(np.mean((observed - predicted) ** 2))
    r = float(correlate(observed, predicted))
    q2 = 1 - mse / float(observed.var()) if has_variance(observed) else None
    if np.isnan(r):
        return RegressionMetrics(len(observed), None, None, None, None, q2, mse**0.5)
    low, high = _bootstrap_correlation(observed, predicted, seed)
    return RegressionMetrics(len(observed), r, low, high, r * r if r >= 0 else None, q2, mse**0.5)


def has_variance(values: Floats) -> np.ndarray:
    """Return whether `values` differ along the last axis by more than rounding errors."""
    return np.ptp(values, axis=-1) > TOLERANCE * np.abs(values).max(axis=-1)


def correlate(a: Floats, b: Floats) -> Floats:
    """Return Pearson's r along the last axis, with broadcasting; NaN where a side is constant."""
    is_defined = has_variance(a) & has_variance(b)
    a, b = a - a.mean(axis=-1, keepdims=True), b - b.mean(axis=-1, keepdims=True)
    with np.errstate(invalid="ignore", divide="ignore"):
        r = np.vecdot(a, b) / np.sqrt(np.vecdot(a, a) * np.vecdot(b, b))
    return np.where(is_defined, np.clip(r, -1, 1), np.nan)


def compute_correlation_p_values(r: Floats, residual_df: np.ndarray) -> Floats:
    """Return two-sided p of Pearson's or a partial `r`. Without covariates, df is n − 2.

    This is the null distribution of `scipy.stats.pearsonr`, which takes neither missing values nor
    covariates.
    """
    from scipy.stats import beta  # slow to import

    return np.minimum(1, 2 * beta.sf(np.abs(r), residual_df / 2, residual_df / 2, loc=-1, scale=2))


@lru_cache(maxsize=4)
def get_bootstrap_weights(n: int, seed: int) -> Floats:
    """Return (samples, n) each participant's share of each resample. Sliders reuse them."""
    counts = np.random.default_rng(seed).multinomial(n, np.full(n, 1 / n), BOOTSTRAP_SAMPLES)
    return counts / n


def _bootstrap_correlation(a: Floats, b: Floats, seed: int) -> tuple[float, float]:
    a, b = (a - a.mean()) / a.std(), (b - b.mean()) / b.std()
    moments = get_bootstrap_weights(len(a), seed) @ np.column_stack([a, b, a * a, b * b, a * b])
    mean_a, mean_b, aa, bb, ab = moments.T
    variance_product = (aa - mean_a**2) * (bb - mean_b**2)
    is_defined = variance_product > TOLERANCE
    r = (ab - mean_a * mean_b)[is_defined] / np.sqrt(variance_product[is_defined])
    low, high = np.clip(np.quantile(r, [0.025, 0.975]), -1, 1)
    return float(low), float(high)
