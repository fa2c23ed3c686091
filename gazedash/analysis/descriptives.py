"""Descriptive statistics of (n_participants, n_variables) values, where NaN is missing."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gazedash.arrays import Floats, Ints
from gazedash.stats.metrics import has_variance
from gazedash.study import Gaze

MIN_PAIRS = 3  # two points are always collinear
MAX_BINS = 14


@dataclass(frozen=True, eq=False)
class Distribution:
    n: int
    mean: float
    sd: float  # with n − 1; NaN for one value
    minimum: float
    median: float
    maximum: float
    edges: Floats  # (n_bins + 1,)
    counts: Ints  # (n_bins,)


@dataclass(frozen=True, eq=False)
class Correlations:
    """(n_variables, n_variables) matrices, over the participants who have both values."""

    r: Floats  # NaN where undefined
    n: Ints


def compute_distributions(values: Floats) -> tuple[Distribution, ...]:
    """Summarize each column, which must have at least one value."""
    return tuple(_compute_distribution(column[np.isfinite(column)]) for column in values.T)


def compute_correlations(values: Floats) -> Correlations:
    is_observed = np.isfinite(values)
    r = pd.DataFrame(values).corr(min_periods=MIN_PAIRS).to_numpy()
    is_varying = np.array([has_variance(column[np.isfinite(column)]) for column in values.T])
    pair_counts = is_observed.T.astype(float) @ is_observed
    r = np.where(np.outer(is_varying, is_varying), r, np.nan)
    return Correlations(r, pair_counts.astype(int))


def compute_block_scores(outcomes: Floats, blocks: Ints, n_blocks: int, is_mean: bool) -> Floats:
    """Return (n_participants, n_blocks) sums or means; NaN for a block with no attempt."""
    scores = np.full((len(outcomes), n_blocks), np.nan)
    for block in range(n_blocks):
        mask = (blocks == block) & np.isfinite(outcomes)
        counts = mask.sum(axis=1)
        divisor = counts if is_mean else 1
        np.divide(outcomes.sum(axis=1, where=mask), divisor, out=scores[:, block], where=counts > 0)
    return scores


def count_trials_and_fixations(gaze: Gaze) -> tuple[Ints, Ints]:
    """Return both counts per participant."""
    trial_counts = np.bincount(gaze.trial_participant, minlength=gaze.n_participants)
    fixation_counts = np.bincount(gaze.trial_participant, np.diff(gaze.offsets), len(trial_counts))
    return trial_counts, fixation_counts.astype(int)


def _compute_distribution(values: Floats) -> Distribution:
    max_bins = int(np.clip(1.3 * len(values) ** 0.5, 5, MAX_BINS))
    edges = _compute_bin_edges(np.unique(values), max_bins)
    minimum, median, maximum = np.quantile(values, [0, 0.5, 1]).tolist()
    sd = float(values.std(ddof=1)) if len(values) > 1 else np.nan
    counts, _ = np.histogram(values, edges)
    return Distribution(
        len(values), float(values.mean()), sd, minimum, median, maximum, edges, counts
    )


def _compute_bin_edges(levels: Floats, max_bins: int) -> Floats:
    """Give each bin of a discrete scale a whole number of steps, which avoids aliasing."""
    if not has_variance(levels):
        return levels[0] + np.array([-0.5, 0.5]) * max(1, abs(levels[0]))
    step = np.diff(levels).min()
    n_steps = np.round(np.ptp(levels) / step) + 1
    if n_steps > 1000:
        return np.linspace(levels[0], levels[-1], max_bins + 1)
    steps_per_bin = np.ceil(n_steps / max_bins)
    n_bins = np.ceil((np.ptp(levels) / step + 0.5) / steps_per_bin)
    return levels[0] + step * (steps_per_bin * np.arange(n_bins + 1) - 0.5)
