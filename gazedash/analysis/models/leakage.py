"""Detection of measures that restate the test score."""

import numpy as np

from gazedash.analysis.models.regression import fit_least_squares
from gazedash.arrays import Bools, Floats
from gazedash.errors import Unavailable
from gazedash.stats.metrics import correlate

# Two different tests hardly ever correlate this highly: few have such a reliability.
LEAKAGE_MIN_ABS_R = 0.9
LEAKAGE_MIN_ADJUSTED_R2 = 0.98
LEAKAGE_MIN_ABS_T = 5.0
MIN_RESIDUAL_DF = 8


def detect_target_leakage(measures: Floats, outcomes: Floats) -> Bools:
    """Mask the columns that restate the sum or the mean of `outcomes`, alone or together.

    `measures` is (participants, measures), and `outcomes` is (participants, items).
    """
    total = np.nansum(outcomes, axis=1)
    targets = np.array([total, total / np.isfinite(outcomes).sum(axis=1)])
    is_leaking = np.zeros(measures.shape[1], bool)
    for column, values in enumerate(measures.T):
        is_observed = np.isfinite(values)
        if is_observed.sum() >= MIN_RESIDUAL_DF:
            r = correlate(values[is_observed], targets[:, is_observed])
            is_leaking[column] = (np.abs(r) >= LEAKAGE_MIN_ABS_R).any()
    for target in targets:
        while (is_summand := _find_summands(target, measures[:, ~is_leaking])).any():
            is_leaking[~is_leaking] = is_summand
    return is_leaking


def _find_summands(target: Floats, measures: Floats) -> Bools:
    """Mask the significant predictors of a regression that reproduces `target`."""
    try:
        model = fit_least_squares(measures, target)
    except Unavailable:
        return np.zeros(measures.shape[1], bool)
    is_exact = model.residual_df >= MIN_RESIDUAL_DF and model.adjusted_r2 >= LEAKAGE_MIN_ADJUSTED_R2
    return (np.abs(model.slopes) > LEAKAGE_MIN_ABS_T * model.standard_errors) & is_exact
