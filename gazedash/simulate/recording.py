"""Fixation timing, calibration error and data loss."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.random import Generator

from gazedash.arrays import Bools, Floats, Ints

PIXELS_PER_DEGREE = 40
POORLY_TRACKED_SHARE = 0.03  # of participants


@dataclass(frozen=True, eq=False)
class RecordingModel:
    """Each participant's timing and tracking quality, independent of outcomes and measures."""

    median_duration_ms: Floats  # (n_participants,)
    calibration_error: Floats  # (n_participants, 2) in pixels
    loss_rate: Floats  # (n_participants,) share of fixations that are not recorded

    @classmethod
    def sample(cls, rng: Generator, n_participants: int, duration_ms: float) -> "RecordingModel":
        loss_rate = rng.beta(1.5, 60, n_participants)
        n_poorly_tracked = round(POORLY_TRACKED_SHARE * n_participants)
        poorly_tracked = rng.choice(n_participants, n_poorly_tracked, replace=False)
        loss_rate[poorly_tracked] = rng.uniform(0.25, 0.5, n_poorly_tracked)
        median_duration_ms = rng.lognormal(np.log(duration_ms), 0.1, n_participants)
        return cls(median_duration_ms, rng.normal(0, 4, (n_participants, 2)), loss_rate)

    def record(
        self, rng: Generator, participant_index: Ints, points: Floats
    ) -> tuple[pd.DataFrame, Bools]:
        """Return one item's fixations, sorted by participant, and the mask of those recorded."""
        n_fixations = len(participant_index)
        is_first = np.diff(participant_index, prepend=-1) != 0
        duration_ms = self.median_duration_ms[participant_index] * rng.lognormal(
            0, 0.4, n_fixations
        )
        duration_ms = np.maximum(60, duration_ms).round()
        amplitude = np.hypot(*np.diff(points, axis=0, prepend=points[:1]).T) / PIXELS_PER_DEGREE
        saccade_ms = 21 + 2.2 * amplitude  # the main sequence
        blink_ms = (rng.random(n_fixations) < 0.05) * rng.uniform(100, 250, n_fixations)
        gap_ms = np.where(is_first, 0, saccade_ms + blink_ms).round()
        start_ms = np.cumsum(gap_ms + duration_ms) - duration_ms
        start_ms -= np.maximum.accumulate(np.where(is_first, start_ms, 0))
        x, y = (points + self.calibration_error[participant_index]).round(1).T
        columns = {"start_ms": start_ms, "duration_ms": duration_ms, "x": x, "y": y}
        fixations = pd.DataFrame({"participant": participant_index.astype(np.int32), **columns})
        return fixations, is_first | (rng.random(n_fixations) >= self.loss_rate[participant_index])
