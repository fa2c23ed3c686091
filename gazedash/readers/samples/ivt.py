"""Velocity-threshold identification of fixations (I-VT; Salvucci and Goldberg, 2000).

Velocity is the slope of a least-squares line over a sliding window (a Savitzky-Golay derivative).
In a noisy trace the window widens, and then the threshold rises, until it clears the noise.
"""

from dataclasses import dataclass

import numpy as np

from gazedash.arrays import Bools, Floats, Ints

VELOCITY_THRESHOLD = 30.0  # degrees per second
SETTLING_RATIO = 2 / 3  # a fixation starts once velocity is under this share of the threshold
MIN_FIXATION_MS = 40.0
WINDOWS_MS = (18.0, 26.0, 36.0, 50.0, 70.0)
NOISE_MARGIN = 2.5  # the least ratio of the threshold to the median velocity
MAX_GAP_MS = 75.0  # a shorter run of lost samples is interpolated; a longer one is a blink
BLINK_MARGIN_MS = 20.0  # the eyelid distorts positions for this long on each side of a blink
MAX_MERGE_GAP_MS, MAX_MERGE_DEGREES = 75.0, 0.5
MAX_WINDOW_LENGTH = 1000  # samples; bounds the work if the time unit is wrong


@dataclass(frozen=True, eq=False)
class Detection:
    """The classification of one trace."""

    time_ms: Floats  # (n_steps,) a regular clock
    velocity: Floats  # (n_steps,) degrees per second; NaN where gaze is lost
    threshold: float  # degrees per second, after any adjustment for noise
    window_ms: float
    interval_ms: float
    fixations: Floats  # (n_fixations, 4): start_ms, duration_ms, x, y
    tracking_ratio: float  # the share of the trace's duration that has valid samples


def detect_fixations(
    time_ms: Floats,
    position: Floats,
    degrees_per_unit: Floats,
    velocity_threshold: float | None = None,
    min_fixation_ms: float | None = None,
) -> Detection:
    """Detect the fixations in one eye's trace.

    Parameters
    ----------
    time_ms : ndarray of shape (n_samples,)
        Non-decreasing sample times. Jitter, repeated times and absent rows are allowed.
    position : ndarray of shape (2, n_samples)
        x and y in any unit, with NaN for a lost sample.
    degrees_per_unit : ndarray of shape (2,)
        The visual angle of one unit of x and of y.
    velocity_threshold : float, optional
        In degrees per second. By default VELOCITY_THRESHOLD, raised if the trace is too noisy.
    min_fixation_ms : float, optional
        Shorter fixations are discarded. By default MIN_FIXATION_MS.

    Returns
    -------
    Detection
    """
    threshold = velocity_threshold or VELOCITY_THRESHOLD
    is_valid = np.isfinite(position[0]) & np.isfinite(position[1])
    if np.count_nonzero(is_valid) < 3 or time_ms[-1] <= time_ms[0]:
        velocity, no_fixations = np.full(len(time_ms), np.nan), np.empty((0, 4))
        ratio = np.count_nonzero(is_valid) / max(1, len(time_ms))
        return Detection(time_ms, velocity, threshold, np.nan, np.nan, no_fixations, ratio)
    time_ms, interval, is_regular = _estimate_clock(time_ms)
    expected_count = round((time_ms[-1] - time_ms[0]) / interval) + 1
    tracking_ratio = min(1.0, np.count_nonzero(is_valid) / expected_count)
    clock = time_ms if is_regular else _make_regular_clock(time_ms, interval)
    position, is_lost = _resample(clock, time_ms, position, is_valid, interval)

    # The window depends on the noise alone, so that moving the threshold leaves the velocity as is.
    for window in sorted(
        {min(max(2, round(width / interval)), MAX_WINDOW_LENGTH) for width in WINDOWS_MS}
    ):
        velocity = _compute_velocity(position, degrees_per_unit, window, interval)
        noise_floor = NOISE_MARGIN * _estimate_median(velocity[~is_lost])
        if noise_floor <= VELOCITY_THRESHOLD:
            break
    threshold = velocity_threshold or max(threshold, noise_floor)
    velocity[is_lost] = np.nan

    starts, stops = _find_fixation_runs(velocity, threshold, window)
    is_long = (stops - starts) * interval >= (min_fixation_ms or MIN_FIXATION_MS) - 1e-6
    starts, stops, centers = _merge_adjacent(
        starts[is_long], stops[is_long], position, degrees_per_unit, interval
    )
    fixations = np.array([clock[starts], (stops - starts) * interval, *centers]).T
    return Detection(
        clock, velocity, threshold, window * interval, interval, fixations, tracking_ratio
    )


# The functions below run once per trial, so they avoid NumPy's slower wrappers, such as np.diff.


def _find_fixation_runs(velocity: Floats, threshold: float, window: int) -> tuple[Ints, Ints]:
    """Return the runs below `threshold`, each from the step at which the eye has settled."""
    starts, stops = _find_runs(velocity < threshold)
    # Hysteresis leaves the post-saccadic oscillation out of the fixation.
    settled = np.concatenate(
        [(velocity < SETTLING_RATIO * threshold).nonzero()[0], [len(velocity)]]
    )
    next_starts = np.concatenate([starts, [len(velocity)]])[1:]
    starts = settled[settled.searchsorted(starts)]
    # A centered window crosses the threshold about a quarter of its width before a saccade.
    is_saccade_next = velocity.take(stops, mode="clip") >= threshold
    extended_stops = np.minimum(stops + is_saccade_next * ((window - 1) // 4), next_starts)
    has_settled = starts < stops
    return starts[has_settled], extended_stops[has_settled]


def _merge_adjacent(
    starts: Ints, stops: Ints, position: Floats, degrees_per_unit: Floats, interval: float
) -> tuple[Ints, Ints, Floats]:
    """Join consecutive runs that are close in time and space. Also return their means."""
    centers = _compute_run_means(position, starts, stops)
    distances = np.hypot(*((centers[:, 1:] - centers[:, :-1]) * degrees_per_unit[:, None]))
    gaps_ms = (starts[1:] - stops[:-1]) * interval
    is_separate = (gaps_ms > MAX_MERGE_GAP_MS) | (distances > MAX_MERGE_DEGREES)
    if is_separate.all():
        return starts, stops, centers
    starts, stops = starts[np.append(True, is_separate)], stops[np.append(is_separate, True)]
    return starts, stops, _compute_run_means(position, starts, stops)


def _compute_run_means(values: Floats, starts: Ints, stops: Ints) -> Floats:
    """Return the (2, n_runs) means of the (2, n_steps) `values`."""
    edges = np.array([starts, stops]).ravel("F")
    sums = np.add.reduceat(values, edges[edges < values.shape[1]], axis=1)
    return sums[:, ::2] / (stops - starts)


def _find_runs(mask: Bools) -> tuple[Ints, Ints]:
    """Return the start and the exclusive stop of each run of True."""
    padded = np.zeros(len(mask) + 2, bool)
    padded[1:-1] = mask
    edges = (padded[1:] != padded[:-1]).nonzero()[0]
    return edges[::2], edges[1::2]


def _estimate_median(values: Floats) -> float:
    """Return the median of about 1,000 evenly spaced values, or 0 if there are none."""
    sample = np.sort(values[:: max(1, len(values) // 1000) | 1])
    return float(sample[len(sample) // 2]) if len(sample) else 0.0


def _estimate_clock(time_ms: Floats) -> tuple[Floats, float, bool]:
    """Return the times with duplicates spread out, the interval, and whether it is constant."""
    steps = time_ms[1:] - time_ms[:-1]
    min_step = steps.min()
    if steps.max() - min_step <= 0.01 * min_step:
        return time_ms, float(time_ms[-1] - time_ms[0]) / len(steps), True
    if min_step <= 0:  # such as 2,000 Hz on a clock of whole milliseconds
        is_first = np.append(True, steps > 0)
        first_indices, run_index = is_first.nonzero()[0], is_first.cumsum() - 1
        run_lengths = np.diff(first_indices, append=len(time_ms))
        fraction = (np.arange(len(time_ms)) - first_indices[run_index]) / run_lengths[run_index]
        tick = _estimate_median(steps[steps > 0])
        ticks = np.minimum(np.diff(time_ms[first_indices], append=np.inf), tick)
        time_ms = time_ms + fraction * ticks[run_index]
        steps = time_ms[1:] - time_ms[:-1]
    # The mean of the ordinary steps is exact for 300 Hz on a clock of whole milliseconds.
    return time_ms, float(steps[steps <= 1.75 * _estimate_median(steps)].mean()), False


def _make_regular_clock(time_ms: Floats, interval: float) -> Floats:
    """Long pauses get fewer steps, so that a wrong timestamp cannot exhaust the memory."""
    steps = time_ms[1:] - time_ms[:-1]
    max_step = interval * min(np.ceil(2 * MAX_GAP_MS / interval + 2), MAX_WINDOW_LENGTH)
    compressed = np.concatenate([[0], np.minimum(steps, max_step).cumsum()])
    grid = interval * np.arange(round(compressed[-1] / interval) + 1)
    return np.interp(grid, compressed, time_ms)


def _resample(
    clock: Floats, time_ms: Floats, position: Floats, is_valid: Bools, interval: float
) -> tuple[Floats, Bools]:
    """Interpolate at the times `clock`, and mark the steps in and beside long gaps as lost."""
    valid_times = time_ms[is_valid]
    if clock is time_ms:
        position, invalid = position.copy(), (~is_valid).nonzero()[0]
        for axis in position if len(invalid) else ():
            axis[invalid] = np.interp(clock[invalid], valid_times, axis[is_valid])
    else:
        position = np.array([np.interp(clock, valid_times, axis[is_valid]) for axis in position])
    is_lost = (clock < valid_times[0] - interval / 2) | (clock > valid_times[-1] + interval / 2)
    max_step, margin = interval + max(MAX_GAP_MS, 1.5 * interval), BLINK_MARGIN_MS - interval / 2
    for gap in (valid_times[1:] - valid_times[:-1] > max_step).nonzero()[0]:
        start, stop = clock.searchsorted([valid_times[gap] - margin, valid_times[gap + 1] + margin])
        is_lost[start:stop] = True
    return position, is_lost


def _compute_velocity(
    position: Floats, degrees_per_unit: Floats, window: int, interval: float
) -> Floats:
    """Return the speed in degrees per second, from the least-squares slope in each window."""
    offsets = np.arange(window) - (window - 1) / 2
    weights = offsets / (offsets @ offsets * interval / 1000)
    first, last = (
        position[:, :1].repeat((window - 1) // 2, 1),
        position[:, -1:].repeat(window // 2, 1),
    )
    padded = np.concatenate([first, position, last], axis=1)
    x, y = (np.correlate(padded[axis], weights * degrees_per_unit[axis]) for axis in range(2))
    return np.sqrt(x * x + y * y)
