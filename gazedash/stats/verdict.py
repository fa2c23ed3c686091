"""The one rule that decides whether a model is said to predict."""

from collections.abc import Callable
from enum import StrEnum

SIGNIFICANCE = 0.05
MIN_PARTICIPANTS = 12
# A smaller gain in Q² is no gain, however consistent: Cohen's threshold for a small effect.
MIN_GAIN = 0.02


class Verdict(StrEnum):
    """In order from the strongest claim to the weakest."""

    PREDICTS = "predicts"
    FAILS_CONTROL = "fails a control"
    RELATED = "related, but no better than the baseline"
    NO_EVIDENCE = "no evidence"
    UNTESTED = "not tested"


def determine_verdict(
    *,
    n_clusters: int,
    p_adjusted: float | None,
    min_p_adjusted: float,
    gain: float,
    gain_p: float,
    passes_controls: Callable[[], bool],
) -> Verdict:
    """Decide the verdict.

    Parameters
    ----------
    n_clusters
        The number of independent participants in the fit.
    p_adjusted
        The permutation test's p after correction; None if the statistic does not exist.
    min_p_adjusted
        The lowest adjusted p that a single effect could reach with the permutations allowed.
    gain, gain_p
        The gain in Q² over the baseline, and its one-sided p.
    passes_controls
        Called only if everything else passes, since the controls repeat the whole analysis.
    """
    if n_clusters < MIN_PARTICIPANTS:
        return Verdict.UNTESTED
    if p_adjusted is None or not is_significant(p_adjusted):
        return Verdict.NO_EVIDENCE if is_significant(min_p_adjusted) else Verdict.UNTESTED
    if gain < MIN_GAIN or not is_significant(gain_p):
        return Verdict.RELATED
    return Verdict.PREDICTS if passes_controls() else Verdict.FAILS_CONTROL


def is_significant(p: float) -> bool:
    return p <= SIGNIFICANCE * (1 + 1e-9)  # an adjusted p of exactly 0.05 can round upwards
