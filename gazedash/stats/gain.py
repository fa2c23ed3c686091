"""The gain in Q² of one model over another, and its test."""

from dataclasses import dataclass

import numpy as np

from gazedash.arrays import Floats, Ints
from gazedash.stats.metrics import TOLERANCE


@dataclass(frozen=True)
class Gain:
    q2: float  # the model's Q² less the baseline's
    low: float  # 95% interval
    high: float
    p: float  # one-sided


def estimate_gain(observed: Floats, predicted: Floats, baseline: Floats, clusters: Ints) -> Gain:
    """Compare two models' squared errors by a paired t-test, with clusters as the unit.

    All arguments are (n,). Participants who lack any value are left out, and `observed` must vary
    among the rest.
    """
    from scipy.special import stdtr, stdtrit  # slow to import

    is_complete = np.isfinite(observed + predicted + baseline)
    observed, predicted, baseline = (a[is_complete] for a in (observed, predicted, baseline))
    reduction = ((observed - baseline) ** 2 - (observed - predicted) ** 2) / observed.var()
    gain = float(reduction.mean())
    unit = np.unique(clusters[is_complete], return_inverse=True)[1]
    deviations = np.bincount(unit, reduction - gain)
    residual_df = len(deviations) - 1
    if residual_df < 1:
        return Gain(gain, np.nan, np.nan, 1.0)
    variance = deviations @ deviations * len(deviations) / residual_df / len(unit) ** 2
    standard_error = max(float(np.sqrt(variance)), TOLERANCE)
    margin = float(stdtrit(residual_df, 0.975)) * standard_error
    p = float(stdtr(residual_df, -gain / standard_error))
    return Gain(gain, gain - margin, gain + margin, p)
