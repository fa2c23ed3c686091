"""The steps between consecutive fixations of a trial."""

import numpy as np

from gazedash.arrays import Floats
from gazedash.study import Gaze


def subtract_previous(gaze: Gaze, values: Floats) -> Floats:
    """Return (fixations,) each value less the previous one; NaN for a trial's first fixation."""
    differences = np.diff(values, prepend=np.nan)
    differences[gaze.offsets[:-1]] = np.nan
    return differences


def sum_saccade_amplitudes(gaze: Gaze) -> tuple[Floats, Floats]:
    """Return (trials,) the summed amplitude in pixels, and the number of saccades that have one."""
    amplitude = np.hypot(subtract_previous(gaze, gaze.x), subtract_previous(gaze, gaze.y))
    return gaze.sum_per_trial(np.nan_to_num(amplitude)), gaze.sum_per_trial(np.isfinite(amplitude))
