"""Oculomotor, entropy and recurrence measures of whole trials."""

import numpy as np

from gazedash.analysis.metrics.saccades import sum_saccade_amplitudes
from gazedash.analysis.metrics.transitions import compute_transition_entropy, count_transitions
from gazedash.analysis.spaces import States
from gazedash.arrays import Floats
from gazedash.kernels.recurrence import count_recurrences
from gazedash.study import Gaze


def compute_trial_metrics(
    gaze: Gaze, states: States | None, recurrence_radius: float
) -> dict[str, Floats]:
    """Compute the metrics of each trial.

    Parameters
    ----------
    states
        The states of `transition_entropy`. With None it is NaN.
    recurrence_radius
        Two fixations recur within this many pixels. Without positions, they recur in one AOI.

    Returns
    -------
    dict of (trials,) float
        By column name. NaN where the study or the trial lacks what a metric needs.
    """
    fixation_count = np.diff(gaze.offsets).astype(float)
    missing = np.full(gaze.n_trials, np.nan)
    total_ms = gaze.sum_per_trial(gaze.duration_ms) if gaze.has_durations else missing
    total_amplitude, saccade_count = sum_saccade_amplitudes(gaze)
    position_count = gaze.sum_per_trial(np.isfinite(gaze.x))
    path_length = np.where(position_count, total_amplitude, np.nan)
    entropy = missing
    if states is not None:
        entropy = compute_transition_entropy(count_transitions(gaze, states), gaze.n_trials)
    return {
        "fixation_count": fixation_count,
        "total_duration_ms": total_ms,
        "mean_duration_ms": total_ms / fixation_count,
        "mean_amplitude": _compute_ratio(path_length, saccade_count),
        "path_length": path_length,
        "transition_entropy": entropy,
        **_compute_recurrence_metrics(gaze, recurrence_radius),
    }


def _compute_recurrence_metrics(gaze: Gaze, radius: float) -> dict[str, Floats]:
    """Return Anderson et al.'s (2013) percentages, with a minimum line length of 2."""
    if gaze.has_positions:
        x, y, n = gaze.x, gaze.y, gaze.sum_per_trial(np.isfinite(gaze.x))
    else:
        x = y = np.where(gaze.aoi < 0, np.nan, gaze.aoi)
        radius, n = 0.0, np.diff(gaze.offsets)
    recurrent, diagonal, laminar = count_recurrences(x, y, gaze.offsets, float(radius)).T
    return {
        "recurrence": 100 * _compute_ratio(2 * recurrent, n * (n - 1)),
        "determinism": 100 * _compute_ratio(diagonal, recurrent),
        "laminarity": 100 * _compute_ratio(laminar, 2 * recurrent),
    }


def _compute_ratio(numerator: Floats, denominator: Floats) -> Floats:
    return numerator / np.where(denominator > 0, denominator, np.nan)
