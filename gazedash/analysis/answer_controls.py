"""Gaze without the look at the chosen answer. A model is controlled by running it on this."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from gazedash.errors import Unavailable
from gazedash.study.gaze import DISTRACTOR, TARGET, Gaze

Control = Literal["blind", "trimmed"]

OPTION_AOI = "(option)"
# A fixation that starts within this share of the trial before the cut is dropped.
CUT_TOLERANCE = 1e-9


def has_answer_options(gaze: Gaze) -> bool:
    return {TARGET, DISTRACTOR} <= set(gaze.defined_roles)


def check_answer_options(gaze: Gaze) -> None:
    if not has_answer_options(gaze):
        raise Unavailable(
            "The blind control needs both targets and distractors. Give AOIs those roles in "
            "aois.csv or on the AOIs page."
        )


def merge_answer_options(gaze: Gaze) -> Gaze:
    """Give every fixation on a target or a distractor one role, one AOI and one position.

    The position is the mean of such fixations on the item.
    """
    check_answer_options(gaze)
    is_option = (gaze.role == TARGET) | (gaze.role == DISTRACTOR)
    is_moved = is_option & np.isfinite(gaze.x)
    item = gaze.expand_to_fixations(gaze.trial_item)[is_moved]
    x, y = gaze.x.copy(), gaze.y.copy()
    for positions in (x, y):
        positions[is_moved] = np.bincount(item, positions[is_moved])[item] / np.bincount(item)[item]

    names = pd.Index([*gaze.aoi_names, OPTION_AOI], dtype=object)
    aoi = np.where(is_option, len(names) - 1, gaze.aoi)
    used_names = names[np.unique(aoi[aoi >= 0])].unique().sort_values()
    new_code = np.append(used_names.get_indexer(names), -1).astype(gaze.aoi.dtype)
    role = np.where(is_option, DISTRACTOR, gaze.role).astype(gaze.role.dtype)
    return replace(gaze, x=x, y=y, role=role, aoi=new_code[aoi], aoi_names=tuple(used_names))


def trim_trials(gaze: Gaze, share: float) -> Gaze:
    """Cut the last `share` of each trial's summed fixation time."""
    trial = gaze.expand_to_fixations(np.arange(gaze.n_trials))
    elapsed = pd.Series(gaze.duration_ms).groupby(trial).cumsum().to_numpy() - gaze.duration_ms
    total = gaze.sum_per_trial(gaze.duration_ms)[trial]
    remaining = (1 - share) * total - elapsed
    is_kept = remaining > CUT_TOLERANCE * total
    return replace(
        gaze,
        offsets=np.append(0, np.cumsum(np.bincount(trial[is_kept], minlength=gaze.n_trials))),
        start_ms=gaze.start_ms[is_kept],
        duration_ms=np.minimum(gaze.duration_ms, remaining)[is_kept],
        x=gaze.x[is_kept],
        y=gaze.y[is_kept],
        aoi=gaze.aoi[is_kept],
        role=gaze.role[is_kept],
    )
