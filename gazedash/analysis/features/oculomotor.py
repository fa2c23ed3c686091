"""How the eyes moved, whatever they looked at: durations, saccades and dispersion per trial.

Distributions are described on fixed logarithmic knots, so nothing here is learned from a study.
The gaps between fixations are left out, because they mostly measure data loss.
"""

import numpy as np

from gazedash.analysis.features.protocol import (
    Block,
    FeatureFamily,
    FeatureParameters,
    ItemBatch,
    TrialFeatures,
    stack_named_columns,
)
from gazedash.analysis.metrics.saccades import subtract_previous
from gazedash.arrays import Floats
from gazedash.study import Gaze

DURATION_KNOTS_MS = 60 * 1.5 ** np.arange(8)
# Amplitudes are in screen widths.
AMPLITUDE_KNOTS = 0.008 * 1.8 ** np.arange(8)
DIRECTED_AMPLITUDE_KNOTS = 0.015 * 3.0 ** np.arange(4)
AMPLITUDE_FLOOR = 0.002  # added before the logarithm
FALLBACK_WIDTH = 1000  # pixels, where the screen's size is unknown
DIRECTIONS = {"rightward": 1, "downward": 1j, "leftward": -1, "upward": -1j}


def extract_durations(batch: ItemBatch) -> TrialFeatures:
    gaze = batch.gaze
    log_duration = np.log(gaze.duration_ms)
    shares = _compute_knot_shares(gaze, log_duration, DURATION_KNOTS_MS)
    return stack_named_columns(
        {
            **_describe_series(gaze, log_duration, "log duration"),
            "log duration of the first fixation": log_duration[gaze.offsets[:-1]],
            **{f"fixations near {knot:.0f} ms": share for knot, share in shares.items()},
        }
    )


def extract_amplitudes(batch: ItemBatch) -> TrialFeatures:
    gaze, (log_amplitude, _) = batch.gaze, batch.compute_once(_compute_saccades)
    shares = _compute_knot_shares(gaze, log_amplitude, AMPLITUDE_KNOTS)
    products = _center(gaze, log_amplitude) * _center(gaze, np.log(gaze.duration_ms))
    return stack_named_columns(
        {
            **_describe_series(gaze, log_amplitude, "log amplitude"),
            "covariance of amplitude and next duration": _average(gaze, products),
            **{f"saccades near {knot:.1%} of the width": share for knot, share in shares.items()},
        }
    )


def extract_directions(batch: ItemBatch) -> TrialFeatures:
    gaze, (log_amplitude, direction) = batch.gaze, batch.compute_once(_compute_saccades)
    squared, turn = direction * direction, direction * np.roll(direction, 1).conj()
    harmonics = {
        "rightward against leftward saccades": direction.real,
        "downward against upward saccades": direction.imag,
        "horizontal against vertical saccades": squared.real,
        "falling against rising diagonal saccades": squared.imag,
        "cardinal against oblique saccades": (squared * squared).real,
        "onward against return saccades": turn.real,
        "collinear against right-angle turns": (turn * turn).real,
        "third harmonic of the turning angle": (turn * turn * turn).real,
    }
    columns = {name: _average(gaze, values) for name, values in harmonics.items()}
    for name, axis in DIRECTIONS.items():
        weights = np.maximum((direction * np.conj(axis)).real, 0) ** 2
        shares = _compute_knot_shares(gaze, log_amplitude, DIRECTED_AMPLITUDE_KNOTS, weights)
        columns |= {
            f"{name} saccades near {knot:.1%} of the width": share for knot, share in shares.items()
        }
    return stack_named_columns(columns)


def extract_positions(batch: ItemBatch) -> TrialFeatures:
    gaze = batch.gaze
    assert gaze.screen is not None
    width, height = gaze.screen
    x, y = (gaze.x - width / 2) / width, (gaze.y - height / 2) / width
    is_off_screen = (np.abs(x) > 0.5) | (np.abs(y) > height / width / 2)
    # Far-off positions are tracker errors, and would dominate every mean.
    x, y = x.clip(-1, 1), y.clip(-1, 1)
    eccentricity = np.sqrt(x * x + y * y)
    return stack_named_columns(
        {
            "horizontal position": _average(gaze, x),
            "vertical position": _average(gaze, y),
            "horizontal dispersion": np.sqrt(_average(gaze, _center(gaze, x) ** 2)),
            "vertical dispersion": np.sqrt(_average(gaze, _center(gaze, y) ** 2)),
            "distance from the centre": _average(gaze, eccentricity),
            "trend of the distance from the centre": _compute_trend(gaze, eccentricity),
            "fixations off the screen": _average(gaze, np.where(np.isnan(x), x, is_off_screen)),
        }
    )


def _compute_saccades(batch: ItemBatch) -> tuple[Floats, np.ndarray]:
    """Return the log amplitude and the complex unit direction of the saccade into each fixation.

    Both are NaN for a trial's first fixation. A saccade of length 0 has the direction 0.
    """
    gaze = batch.gaze
    width = gaze.screen[0] if gaze.screen else FALLBACK_WIDTH
    step = (subtract_previous(gaze, gaze.x) + 1j * subtract_previous(gaze, gaze.y)) / width
    amplitude = np.abs(step)
    return np.log(amplitude + AMPLITUDE_FLOOR), step * (1 / np.where(amplitude > 0, amplitude, 1))


def _describe_series(gaze: Gaze, values: Floats, name: str) -> dict[str, Floats]:
    return {
        f"mean {name}": _average(gaze, values),
        f"SD of {name}": np.sqrt(_average(gaze, _center(gaze, values) ** 2)),
        f"trend of {name}": _compute_trend(gaze, values),
        f"successive change of {name}": _average(gaze, np.abs(subtract_previous(gaze, values))),
    }


def _compute_knot_shares(
    gaze: Gaze, log_values: Floats, knots: Floats, weights: Floats | None = None
) -> dict[float, Floats]:
    """Return each trial's histogram, with every value split linearly between its two knots."""
    is_observed = np.isfinite(log_values)
    position = np.interp(log_values[is_observed], np.log(knots), np.arange(len(knots)))
    lower = np.minimum(position.astype(int), len(knots) - 2)
    cell = gaze.expand_to_fixations(np.arange(gaze.n_trials))[is_observed] * len(knots) + lower
    weight = 1.0 if weights is None else weights[is_observed]
    upper_part, size = weight * (position - lower), gaze.n_trials * len(knots)
    sums = np.bincount(cell, weight - upper_part, size) + np.bincount(cell + 1, upper_part, size)
    counts = gaze.sum_per_trial(is_observed)
    shares = sums.reshape(gaze.n_trials, -1).T / np.where(counts, counts, np.nan)
    return dict(zip(knots.tolist(), shares, strict=True))


def _compute_trend(gaze: Gaze, values: Floats) -> Floats:
    """Return each trial's covariance of `values` with the fixation's relative rank in it."""
    rank = np.arange(len(values)) - gaze.expand_to_fixations(gaze.offsets[:-1])
    return _average(gaze, rank * _center(gaze, values)) / np.diff(gaze.offsets)


def _center(gaze: Gaze, values: Floats) -> Floats:
    return values - gaze.expand_to_fixations(_average(gaze, values))


def _average(gaze: Gaze, values: Floats) -> Floats:
    """Return each trial's mean of the finite `values`, or NaN if it has none."""
    is_observed = np.isfinite(values)
    counts = gaze.sum_per_trial(is_observed)
    return gaze.sum_per_trial(np.where(is_observed, values, 0)) / np.where(counts, counts, np.nan)


def list_blocks(parameters: FeatureParameters) -> list[Block]:
    extractors = {
        "durations": (extract_durations, parameters.has_durations),
        "amplitudes": (extract_amplitudes, parameters.has_positions),
        "directions": (extract_directions, parameters.has_positions),
        "positions": (extract_positions, parameters.has_screen),
    }
    return [
        Block(name, "shared", extract)
        for name, (extract, has_inputs) in extractors.items()
        if has_inputs
    ]


OCULOMOTOR = FeatureFamily(
    "oculomotor",
    "Oculomotor",
    "distributions of fixation durations, saccade amplitudes, directions and positions",
    list_blocks,
)
