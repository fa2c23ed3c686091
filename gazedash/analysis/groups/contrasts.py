"""One level against the others, in trial features that are averaged by unit.

On a complete design without covariates, the statistic is Welch's t between units, or the paired t
where units have both sides of the contrast.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gazedash.analysis.groups.design import (
    MIN_UNITS_PER_LEVEL,
    Design,
    compute_mixed_share,
    compute_orthonormal_basis,
    encode_densely,
)
from gazedash.arrays import Bools, Floats, Ints
from gazedash.stats.permutations import generate_permutations

ESTIMATE_COLUMNS = (
    "n",
    "mean",
    "reference_mean",
    "difference",
    "low",
    "high",
    "effect_size",
    "effect_size_low",
    "effect_size_high",
)
# Residuals under this share of the values' size are rounding errors.
TOLERANCE = 1e-9

# (trials, features), as a numpy array or a scipy sparse array.
Features = Any


@dataclass(frozen=True, eq=False)
class Contrast:
    """A regression of `y` on `x` with one row per unit, both centered within blocks."""

    key: Ints  # (units,) ascending; identifies a unit across subsets of one design
    x: Floats  # (units,) the level indicator; if paired, its difference, which is about 1
    y: Floats  # (units, features) the unit's mean; if paired, the difference of its two means
    basis: Floats  # (units, rank) strata and covariates, to which `x` and `y` are orthogonal
    stratum: Ints  # (units,)
    is_level: Bools  # (units,) all True if paired
    is_paired: bool
    grand_mean: Floats  # (features,)

    def estimate(self) -> Floats:
        """Return (features, len(ESTIMATE_COLUMNS)), with 95% intervals.

        The effect size is Hedges' g: by the pooled SD, or if paired by that of the differences.
        """
        from scipy.special import stdtrit  # slow to import

        n, x = len(self.x), self.x
        difference = x @ self.y / (x @ x)
        residuals = self.y - np.outer(x, difference)
        terms = self._compute_residual_weights(x)[:, None] * residuals**2 / (x @ x) ** 2
        standard_error = np.sqrt(terms.sum(axis=0))
        critical_t = stdtrit(_compute_welch_df(terms, self.is_level), 0.975)
        margin = np.nan_to_num(critical_t * standard_error)

        residual_df = n - self.basis.shape[1] - 1
        sd = np.sqrt((residuals**2).sum(axis=0) / residual_df)
        sd = np.where(sd > TOLERANCE * np.abs(difference), sd, np.nan)
        correction = 1 - 3 / (4 * residual_df - 1)
        g = correction * difference / sd
        g_margin = np.hypot(correction * margin / sd, 1.96 * g / np.sqrt(2 * residual_df))
        level_share = 0.5 if self.is_paired else self.is_level.mean()
        reference_mean = self.grand_mean - level_share * difference
        return np.column_stack(
            [
                *(np.full(len(g), n), reference_mean + difference, reference_mean),
                *(difference, difference - margin, difference + margin),
                *(g, g - g_margin, g + g_margin),
            ]
        )

    def permute_labels(self, n_permutations: int, seed: int) -> Floats:
        """Return (1 + n_permutations, units) values of `x`, the real ones first."""
        n = len(self.x)
        if self.is_paired:
            cells = np.arange(2 * n)
            permutations = generate_permutations(cells, n_permutations, seed, cells // 2)
            return np.where(permutations[:, ::2] % 2, -self.x, self.x)
        return self.x[generate_permutations(np.arange(n), n_permutations, seed, self.stratum)]

    def compute_t(self, x: Floats) -> Floats:
        """Return (labelings, features) t, with HC2 standard errors, for `x` (labelings, units)."""
        x = x - x @ self.basis @ self.basis.T
        weights = self._compute_residual_weights(x)
        covariance = x @ self.y
        slope = covariance / np.maximum(np.vecdot(x, x), TOLERANCE)[:, None]
        total = weights @ self.y**2
        variance = total - 2 * slope * ((weights * x) @ self.y)
        variance += slope**2 * np.vecdot(weights, x * x)[:, None]
        variance = np.maximum(variance, TOLERANCE * total)
        # Rounding makes the statistics of equivalent labelings equal.
        return np.round(covariance / np.sqrt(np.where(variance > 0, variance, np.inf)), 7)

    def with_values(self, y: Floats) -> "Contrast":
        """Return the same regressor with other features `y` (units, features), for `compute_t`."""
        return replace(self, y=y - self.basis @ (self.basis.T @ y))

    def _compute_residual_weights(self, x: Floats) -> Floats:
        leverage = x * x / np.maximum(np.vecdot(x, x), TOLERANCE)[..., None]
        return x * x / np.maximum(1 - leverage - (self.basis**2).sum(axis=1), TOLERANCE)


def build_contrast(design: Design, level: int, index: Ints, values: Features) -> Contrast | None:
    """Average the features of the trials `index` of `design` by unit.

    Both the features and the level indicator are centered within blocks, so that a difference
    between items is never taken for one between levels.

    Returns
    -------
    Contrast or None
        None if these trials have too few units to estimate the difference and its variance.
    """
    is_level, unit = design.level[index] == level, design.unit[index]
    is_paired = compute_mixed_share(unit, is_level) >= 0.5
    key, first, cell, cell_size = np.unique(
        2 * unit + is_level, return_index=True, return_inverse=True, return_counts=True
    )
    if len(key) <= MIN_UNITS_PER_LEVEL:
        return None
    block, weight = encode_densely(design.block[index]), 1 / cell_size[cell]
    block_size = np.bincount(block)
    n_blocks = len(block_size)
    block_shares = np.bincount(cell * n_blocks + block, weight, len(key) * n_blocks)
    block_shares = block_shares.reshape(len(key), n_blocks)
    means = _sum_rows(values, cell, weight)
    y = means - block_shares @ _sum_rows(values, block, 1 / block_size[block])
    x = is_level[first] - block_shares @ (np.bincount(block, is_level) / block_size)

    basis: Floats
    if is_paired:
        lower = np.flatnonzero(key[:-1] // 2 == key[1:] // 2)
        x, y, means = x[lower + 1] - x[lower], y[lower + 1] - y[lower], means[[*lower, *lower + 1]]
        key, first = key[lower], first[lower]
        unit_is_level, basis = np.ones(len(key), bool), np.empty((len(key), 0))
    else:
        unit_is_level, stratum = is_level[first], design.stratum[index[first]]
        if np.bincount(unit_is_level, minlength=2).min() < MIN_UNITS_PER_LEVEL:
            return None
        covariates = design.covariates[index[first]]
        if design.assignment == "item":  # participants are blocks, so their covariates cancel
            covariates = covariates[:, :0]
        indicators = stratum[:, None] == np.unique(stratum)
        basis = compute_orthonormal_basis(np.column_stack([indicators, covariates - covariates[0]]))
        x, y = x - basis @ (basis.T @ x), y - basis @ (basis.T @ y)
    if x @ x < TOLERANCE or len(x) < basis.shape[1] + 3:
        return None
    grand_mean = means.mean(axis=0)
    y[:, np.abs(y).max(axis=0) <= TOLERANCE * np.abs(grand_mean)] = 0
    stratum = design.stratum[index[first]]
    return Contrast(key, x, y, basis, stratum, unit_is_level, is_paired, grand_mean)


def compute_control_p(
    design: Design, level: int, index: Ints, values: Floats, difference: Floats
) -> Floats:
    """Test each `difference` again at equal amounts of gaze.

    The trials are regressed on the level, the block, the covariates, and the fixation count and
    time with their logarithms. Units weigh equally, and the standard error is cluster-robust.

    Returns
    -------
    (features,) float
        Two-sided p. It is 1 where the sign reverses, or where the amount determines the level.
    """
    from scipy.special import stdtr  # slow to import

    is_level, unit = design.level[index] == level, encode_densely(design.unit[index])
    block, cell = encode_densely(design.block[index]), 2 * unit + is_level
    weight = 1 / np.bincount(cell)[cell]
    share_of_block = weight / np.bincount(block, weight)[block]

    def center(columns: Floats) -> Floats:
        centered = columns - _sum_rows(columns, block, share_of_block)[block]
        is_constant = np.abs(centered).max(axis=0) <= TOLERANCE * np.abs(columns).max(axis=0)
        return np.where(is_constant, 0, centered * np.sqrt(weight)[:, None])

    amounts = np.column_stack([design.fixation_count[index], design.fixation_time[index]])
    nuisance = np.hstack([amounts, np.log(amounts), design.covariates[index]])
    basis = compute_orthonormal_basis(center(nuisance))
    x, y = center(is_level[:, None].astype(float))[:, 0], center(values)
    x, y = x - basis @ (basis.T @ x), y - basis @ (basis.T @ y)
    if x @ x < TOLERANCE:
        return np.ones(len(difference))

    covariance = x @ y
    scores = _sum_rows(y - np.outer(x, covariance / (x @ x)), unit, x)
    # Units of one level, and units with both, form the samples of Welch's approximation.
    sample = np.sign(np.bincount(unit, is_level)) + 2 * np.sign(np.bincount(unit, ~is_level))
    sample = encode_densely(sample)
    sample_size = np.bincount(sample)[sample]
    terms = scores**2 * (sample_size / np.maximum(sample_size - 1, 1))[:, None]
    variance = np.maximum(terms.sum(axis=0), TOLERANCE * covariance**2)
    t = covariance * np.sign(difference) / np.sqrt(np.where(variance > 0, variance, np.inf))
    df = np.nan_to_num(_compute_welch_df(terms, sample), nan=1)
    is_explained = np.abs(y).max(axis=0) <= TOLERANCE * np.abs(values).max(axis=0)
    return np.where(is_explained, 1, np.minimum(1, 2 * stdtr(df, -t)))


def _compute_welch_df(terms: Floats, sample: np.ndarray) -> Floats:
    """Return the Welch-Satterthwaite degrees of freedom of `terms.sum(axis=0)`; NaN if it is 0."""
    denominator = sum(
        terms[sample == value].sum(axis=0) ** 2 / max(1, np.sum(sample == value) - 1)
        for value in np.unique(sample)
    )
    return terms.sum(axis=0) ** 2 / np.where(denominator > 0, denominator, np.nan)


def _sum_rows(values: Features, keys: Ints, weights: Floats) -> Floats:
    """Return (keys.max() + 1, features) the weighted sums of the rows with each key."""
    from scipy.sparse import csc_array  # slow to import

    shape = (int(keys.max()) + 1, len(keys))
    sums = csc_array((weights, keys, np.arange(len(keys) + 1)), shape) @ values
    return sums if isinstance(sums, np.ndarray) else sums.toarray()
