"""Dwell, counts and latency per trial and AOI."""

from dataclasses import dataclass

import numpy as np

from gazedash.analysis.spaces import NO_STATE, States
from gazedash.arrays import Floats, Ints
from gazedash.study import Gaze

AOI_METRICS = (
    "dwell_ms",
    "dwell_share",
    "fixation_count",
    "visit_count",
    "time_to_first_fixation_ms",
    "first_visit_ms",
)


@dataclass(frozen=True, eq=False)
class AoiMetrics:
    """One row per trial and state that the trial offered, sorted by trial and then state."""

    trial: Ints  # (rows,) index in Gaze
    state: Ints  # (rows,)
    values: Floats  # (rows, len(AOI_METRICS))


def compute_aoi_metrics(
    gaze: Gaze, states: States, offered_trial: Ints, offered_state: Ints
) -> AoiMetrics:
    """Compute AOI_METRICS for each trial and state.

    A visit is a run of consecutive fixations in one state, and its length is their summed duration.
    A fixation without a state ends a visit, and does not count toward `dwell_share`.

    Parameters
    ----------
    offered_trial, offered_state : (pairs,) int
        Pairs that get a row even without a fixation: zeros, and NaN for the latency.

    Returns
    -------
    AoiMetrics
        Without durations, the durations are NaN and `dwell_share` is the share of fixations.
    """
    n_states = len(states.names)
    trial = gaze.expand_to_fixations(np.arange(gaze.n_trials, dtype=np.int64))
    key = np.where(states.state == NO_STATE, -1 - trial, trial * n_states + states.state)
    visit_start = np.flatnonzero(np.append(True, key[1:] != key[:-1]))
    visit_ms = np.add.reduceat(gaze.duration_ms, visit_start)
    visit_size = np.diff(visit_start, append=len(key))
    has_state = key[visit_start] >= 0
    visit_start, visit_ms, visit_size = (
        values[has_state] for values in (visit_start, visit_ms, visit_size)
    )

    offered_key = offered_trial.astype(np.int64) * n_states + offered_state
    row_key, first_visit, row = np.unique(
        np.append(key[visit_start], offered_key), return_index=True, return_inverse=True
    )
    row, n_rows = row[: len(visit_start)], len(row_key)
    is_fixated = first_visit < len(visit_start)
    first_visit = first_visit[is_fixated]
    row_trial, row_state = np.divmod(row_key, n_states)

    dwell_ms = np.bincount(row, visit_ms, n_rows)
    total_ms = np.bincount(row_trial, dwell_ms)[row_trial]
    dwell_share = dwell_ms / np.where(total_ms > 0, total_ms, np.nan)
    latency_ms, first_visit_ms = np.full(n_rows, np.nan), np.zeros(n_rows)
    latency_ms[is_fixated] = gaze.time_from_onset_ms[visit_start[first_visit]]
    first_visit_ms[is_fixated] = visit_ms[first_visit]
    if not gaze.has_durations:
        dwell_ms = first_visit_ms = np.full(n_rows, np.nan)
        latency_ms[np.isnan(gaze.sum_per_trial(gaze.start_ms))[row_trial]] = np.nan
    counts = np.bincount(row, visit_size, n_rows), np.bincount(row, minlength=n_rows)
    values = np.column_stack([dwell_ms, dwell_share, *counts, latency_ms, first_visit_ms])
    return AoiMetrics(row_trial, row_state, values)
