"""Conformal prediction intervals from held-out errors, by cluster and by number of items."""

from collections.abc import Callable
from dataclasses import replace
from math import ceil

import msgspec
import numpy as np

from gazedash.analysis.models.splits import Splits
from gazedash.arrays import Floats, Ints
from gazedash.errors import InputError
from gazedash.estimators import ParticipantGaze
from gazedash.prediction.metadata import DEFAULT_COVERAGE
from gazedash.prediction.regressors import Regressors, Samples
from gazedash.progress import report_progress_to, track

# Held-out participants are also predicted from these shares of the median number of items.
ITEM_SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4)
TOLERANCE = 1e-9


class Calibration(msgspec.Struct, frozen=True):
    """A participant with at least `item_counts[i]` items has the half-width `half_widths[i]`."""

    coverage: float
    item_counts: tuple[int, ...]  # ascending from 1
    half_widths: tuple[float, ...]  # non-increasing

    def get_half_widths(self, item_counts: Ints) -> Floats:
        indices = np.searchsorted(self.item_counts, item_counts, side="right") - 1
        return np.where(indices < 0, np.nan, np.array(self.half_widths)[indices])


def resolve_coverage(coverage: float | None, n_clusters: int) -> float:
    """Validate `coverage`. None is DEFAULT_COVERAGE, or the most that `n_clusters` support."""
    max_coverage = n_clusters / (n_clusters + 1)
    if coverage is None:
        return min(DEFAULT_COVERAGE, int(100 * max_coverage) / 100)
    if not isinstance(coverage, int | float) or not 0 < coverage <= max_coverage:
        raise InputError(
            f"With {n_clusters} independent participants, coverage must be above 0 and at most "
            f"{int(1000 * max_coverage) / 1000}; got {coverage!r}."
        )
    return float(coverage)


def calibrate_intervals(
    fit: Callable[[Samples, Floats], Regressors],
    samples: Samples,
    targets: Floats,
    splits: Splits,
    coverage: float,
    seed: int,
) -> Calibration:
    """Cross-validate `fit`, and predict each test participant from all and from fewer items.

    The error of a group is 1 minus the probability of the participant's own level. `targets` is as
    in `Regressors.fit`.
    """
    median_count = int(np.median([sample.gaze.n_trials for sample in samples]))
    reduced_counts = sorted({1, *(ceil(s * median_count) for s in ITEM_SHARES)} - {median_count})
    rng = np.random.default_rng(seed)
    variants = [
        [*(subsample_items(sample, count, rng) for count in reduced_counts), sample]
        for sample in samples
    ]
    errors = np.empty((len(samples), len(reduced_counts) + 1))
    for fold in track(range(len(splits.test)), "Calibrating the intervals"):
        training, test = np.flatnonzero(splits.training[fold]), np.flatnonzero(splits.test[fold])
        with report_progress_to(None):
            regressors = fit([samples[index] for index in training.tolist()], targets[training])
            predicted = regressors.predict([one for index in test for one in variants[index]])
        predicted = predicted.reshape(len(test), errors.shape[1], -1)
        errors[test] = np.abs(predicted - targets[test, None]).max(axis=2)
    clusters = np.array([sample.cluster for sample in samples])
    quantiles = [compute_conformal_quantile(column, clusters, coverage) for column in errors.T]
    half_widths = np.maximum.accumulate(quantiles[::-1])[::-1]
    return Calibration(coverage, (*reduced_counts, median_count), tuple(half_widths.tolist()))


def compute_conformal_quantile(errors: Floats, clusters: Ints, coverage: float) -> float:
    """Return the error that a new cluster's member stays within, with probability `coverage`.

    Each cluster has a total weight of 1, and the new one counts as an infinite error. NaN errors
    are ignored. If too few clusters remain, the result is infinite.
    """
    is_observed = np.isfinite(errors)
    _, inverse, sizes = np.unique(clusters[is_observed], return_inverse=True, return_counts=True)
    order = np.argsort(errors[is_observed])
    cumulative_weights = np.cumsum(1 / sizes[inverse][order])
    rank = np.searchsorted(cumulative_weights, coverage * (len(sizes) + 1) - TOLERANCE)
    return float(np.append(errors[is_observed][order], np.inf)[rank])


def subsample_items(
    sample: ParticipantGaze, item_count: int, rng: np.random.Generator
) -> ParticipantGaze:
    """Return `sample` with a random `item_count` of its trials, or all if it has no more."""
    trials = np.flatnonzero(rng.permutation(sample.gaze.n_trials) < item_count)
    return replace(sample, gaze=sample.gaze.take_trials(trials))
