"""The fixation density of a group of participants on one item."""

import numpy as np

from gazedash.analysis.viewport import Box
from gazedash.arrays import Bools, Floats
from gazedash.study import Gaze

MAX_CELLS = 96  # along the longer side
BLUR_SD = 2.0  # in cells: about a degree of visual angle on a usual monitor


def compute_fixation_density(gaze: Gaze, item: int, participant_mask: Bools, box: Box) -> Floats:
    """Return (rows, columns) the blurred mean share of fixation time in each cell of `box`.

    Every participant has the same weight, however long they looked. Time outside `box` is dropped.
    """
    from scipy.ndimage import gaussian_filter  # slow to import

    trials, fixation_slice = gaze.get_trial_slice(item), gaze.get_item_fixation_slice(item)
    fixation_counts = np.diff(gaze.offsets[trials.start : trials.stop + 1])
    trial = np.repeat(np.arange(len(fixation_counts)), fixation_counts)
    is_member = participant_mask[gaze.trial_participant[trials]]
    x, y, duration = (values[fixation_slice] for values in (gaze.x, gaze.y, gaze.duration_ms))
    share = duration / np.bincount(trial, duration)[trial] / max(1, is_member.sum())
    is_kept = is_member[trial] & np.isfinite(x)

    left, top, right, bottom = box
    sides = np.array([bottom - top, right - left])
    shape = np.ceil(MAX_CELLS * sides / sides.max()).astype(int)
    limits = [(top, bottom), (left, right)]
    dwell = np.histogram2d(y[is_kept], x[is_kept], shape, limits, weights=share[is_kept])[0]
    return gaussian_filter(dwell, BLUR_SD)
