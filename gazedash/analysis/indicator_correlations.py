"""Correlations of strategy indicators with success, with the amount of gaze partialed out.

A longer trial has more toggles and visits more options wherever the gaze falls, and wrong answers
tend to take longer. So a raw correlation is no evidence about strategy.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gazedash.analysis.indicators import StrategyIndicators, compute_group_means, list_block_trials
from gazedash.arrays import Floats, Ints
from gazedash.stats.metrics import compute_correlation_p_values, correlate
from gazedash.stats.permutations import adjust_p_values
from gazedash.stats.scaling import append_missing_indicators, standardize
from gazedash.study import Gaze

MIN_CLUSTERS = 5
# Residuals under this share of a column's norm are rounding errors of a constant.
TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class CorrelationTests:
    """(sets, indicators) arrays, NaN where a correlation does not exist."""

    r: Floats
    p: Floats  # two-sided
    p_adjusted: Floats  # by Benjamini-Hochberg, across the array


@dataclass(frozen=True, eq=False)
class CorrelationTable:
    """Each indicator against the outcome, within each set of trials: an item or a block."""

    participant_counts: Ints  # (sets,)
    cluster_counts: Ints
    raw: CorrelationTests
    partial: CorrelationTests


def correlate_by_item(
    gaze: Gaze, indicators: StrategyIndicators, outcomes: Floats, covariates: Floats
) -> CorrelationTable:
    """Correlate over each item's trials. `covariates` is (participants, columns)."""
    trials = np.arange(gaze.n_trials)
    trial_sets = [trials[gaze.get_trial_slice(item)] for item in range(gaze.n_items)]
    return _correlate_sets(gaze, indicators, outcomes, covariates, trial_sets)


def correlate_by_block(
    gaze: Gaze,
    indicators: StrategyIndicators,
    outcomes: Floats,
    covariates: Floats,
    block_codes: Ints,
    n_blocks: int,
) -> CorrelationTable:
    """Correlate over participants, in each block and last in all trials."""
    trial_sets = list_block_trials(gaze, block_codes, n_blocks)
    return _correlate_sets(gaze, indicators, outcomes, covariates, trial_sets)


def _correlate_sets(
    gaze: Gaze,
    indicators: StrategyIndicators,
    outcomes: Floats,
    covariates: Floats,
    trial_sets: Sequence[Ints],
) -> CorrelationTable:
    """The trials of one cluster are not independent, so each cluster counts once, by its mean.

    Trials are centered by item first, or the items that a participant reached would decide.
    Confounds are partialed out of single trials: where errors are slow, a participant's mean
    fixation count is nearly their score, and removing that would remove any real effect too.
    """
    participant, item, n_indicators = gaze.trial_participant, gaze.trial_item, len(indicators.names)
    table = np.column_stack(
        [indicators.values, outcomes[participant, item], _compute_trial_amounts(gaze)]
    )
    is_complete = np.isfinite(table.sum(axis=1))
    table[~is_complete] = np.nan
    scale = np.abs(table[is_complete]).max(axis=0, initial=0)
    table -= compute_group_means(item, table, gaze.n_items)[item]
    table[np.abs(table) < TOLERANCE * scale] = 0  # centering a constant leaves rounding errors

    counts = np.zeros((2, len(trial_sets)), int)
    r = np.full((2, len(trial_sets), n_indicators), np.nan)
    residual_df = np.ones((2, len(trial_sets), 1))
    for index, trials in enumerate(trial_sets):
        trials = trials[is_complete[trials]]
        clusters, cluster = np.unique(gaze.cluster[participant[trials]], return_inverse=True)
        counts[:, index] = len(np.unique(participant[trials])), len(clusters)
        if len(clusters) < MIN_CLUSTERS:
            continue
        values, amounts = np.hsplit(table[trials], [n_indicators + 1])
        confounds = np.hstack([amounts, covariates[participant[trials]]])
        for kind, partialed in enumerate((confounds[:, :0], confounds)):
            residuals, rank = _compute_residuals(values, partialed)
            means = compute_group_means(cluster, residuals, len(clusters)).T
            if len(clusters) > rank + 1:
                r[kind, index] = correlate(means[:-1], means[-1])
                residual_df[kind, index] = len(clusters) - rank - 1
    return CorrelationTable(counts[0], counts[1], *map(_test_correlations, r, residual_df))


def _compute_trial_amounts(gaze: Gaze) -> Floats:
    """Return (trials, 3): the fixation count, its log, and log fixation time.

    Toggles grow with the count, and options visited about with its log.
    """
    counts = np.diff(gaze.offsets)
    return np.column_stack([counts, np.log(counts), np.log(gaze.sum_per_trial(gaze.duration_ms))])


def _compute_residuals(values: Floats, confounds: Floats) -> tuple[Floats, int]:
    """Return the least-squares residuals of the columns of `values`, and the design's rank.

    A missing confound gets the mean and an indicator.
    """
    design = np.column_stack(
        [np.ones(len(values)), standardize(append_missing_indicators(confounds))]
    )
    coefficients, _, rank, _ = np.linalg.lstsq(design, values, rcond=TOLERANCE)
    residuals = values - design @ coefficients
    is_explained = np.linalg.norm(residuals, axis=0) <= TOLERANCE * np.linalg.norm(values, axis=0)
    return np.where(is_explained, 0, residuals), int(rank)


def _test_correlations(r: Floats, residual_df: Floats) -> CorrelationTests:
    p = compute_correlation_p_values(r, residual_df)
    return CorrelationTests(r, p, adjust_p_values(p))
