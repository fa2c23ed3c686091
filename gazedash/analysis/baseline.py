"""The shared baseline: what can be known of a participant without knowing where they looked."""

from dataclasses import dataclass

import numpy as np

from gazedash.analysis.metrics.saccades import sum_saccade_amplitudes
from gazedash.arrays import Bools, Floats, Ints
from gazedash.stats.ridge import predict_by_fold
from gazedash.stats.scaling import append_missing_indicators, standardize
from gazedash.stats.two_way import TwoWayDesign
from gazedash.study import Gaze

MAX_ITEM_COMPONENTS = 16
MAX_ABS_Z = 4.0
# Past this many folds, they are merged into MERGED_FOLDS: leaving out one at a time gains nothing.
MAX_FOLDS, MERGED_FOLDS = 300, 10
TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class TraditionalMetrics:
    names: tuple[str, ...]  # those that the study has the columns for
    values: Floats  # (participants, metrics) NaN where there is nothing to average


@dataclass(frozen=True, eq=False)
class BaselineFeatures:
    """Outcome-free (participants, features) arrays."""

    item_sets: Floats  # principal components of which items have a scanpath
    amounts: Floats  # trials, fixations and fixation time; NaN without gaze
    metrics: Floats  # the traditional metrics, plain and adjusted for items; NaN without gaze


def compute_traditional_metrics(gaze: Gaze) -> TraditionalMetrics:
    """Compute Hayes and Henderson's mean duration, saccade amplitude and fixations per trial."""
    ratios = _sum_metrics_per_trial(gaze)
    with np.errstate(invalid="ignore"):
        values = [
            _sum_per_participant(gaze, total) / _sum_per_participant(gaze, count)
            for total, count in ratios.values()
        ]
    return TraditionalMetrics(tuple(ratios), np.column_stack(values))


def compute_gaze_amounts(gaze: Gaze) -> Floats:
    """Return (participants, 6): trials, fixations, fixation time, and their logarithms."""
    totals = np.ones(gaze.n_trials), np.diff(gaze.offsets), gaze.sum_per_trial(gaze.duration_ms)
    amounts = np.column_stack([_sum_per_participant(gaze, total) for total in totals])
    amounts[~gaze.has_gaze] = np.nan
    return np.hstack([amounts, np.log(amounts)])


def build_baseline_features(gaze: Gaze, attempted: Bools | None = None) -> BaselineFeatures:
    """With `attempted` (participants, items), add sums over the trials that make up a score."""
    ratios = [
        total / np.maximum(count, 1) for total, count in _sum_metrics_per_trial(gaze).values()
    ]
    trial_values = np.log1p(np.column_stack([*ratios, gaze.sum_per_trial(gaze.duration_ms)]))
    design = TwoWayDesign(gaze.trial_participant, gaze.trial_item, *gaze.trial_index.shape)
    metrics = [compute_traditional_metrics(gaze).values, design.adjust(trial_values)]
    amount_parts = [compute_gaze_amounts(gaze)]
    if attempted is not None:
        item_means = design.sum_trials(trial_values)[1] / np.maximum(design.item_counts, 1)[:, None]
        is_scored = attempted[gaze.trial_participant, gaze.trial_item][:, None]
        deviations = is_scored * (trial_values - item_means[gaze.trial_item])
        metrics.append(design.sum_trials(deviations)[0])
        amount_parts.append(attempted.sum(axis=1, keepdims=True).astype(float))
    item_sets = _compute_item_components(gaze.trial_index >= 0)
    return BaselineFeatures(item_sets, np.hstack(amount_parts), np.hstack(metrics))


def predict_baseline(
    features: BaselineFeatures,
    values: Floats,
    folds: Ints,
    covariates: Floats,
    scoring: "ItemScoring | None" = None,
) -> Floats:
    """Predict each participant's value from the other folds.

    Parameters
    ----------
    values, folds : (participants,)
        The target, and the fold of each participant in the fit; −1 for the others.
    covariates : (participants, q)
        Unpenalized predictors. A missing value gets the mean and an indicator.
    scoring
        For a test score. The regression then predicts what the items' difficulties leave over.

    Returns
    -------
    (participants,) NaN outside the fit.
    """
    rows = np.flatnonzero(folds >= 0)
    fold = np.unique(folds[rows], return_inverse=True)[1]
    fold = fold % MERGED_FOLDS if fold.max() >= MAX_FOLDS else fold
    training = fold != np.arange(fold.max() + 1)[:, None]
    expected = np.zeros((1, 1)) if scoring is None else scoring.predict_by_fold(rows, training)

    fixed = _build_fixed_predictors(covariates[rows])
    item_sets = features.item_sets[rows] - features.item_sets[rows].mean(axis=0)
    amounts, metrics = (
        _standardize_varying(part[rows]).clip(-MAX_ABS_Z, MAX_ABS_Z)
        for part in (features.amounts, features.metrics)
    )
    parts = [_scale_total_variance(part) for part in (item_sets, amounts, metrics)]
    feature_sets = [*parts, _scale_total_variance(np.hstack(parts))]
    targets = np.broadcast_to(values[rows] - expected, training.shape)
    by_fold = expected + predict_by_fold(fixed, feature_sets, targets, training)
    predicted = np.full(len(values), np.nan)
    predicted[rows] = by_fold[fold, np.arange(len(rows))]
    return predicted


def partial_out(errors: Floats, covariates: Floats) -> Floats:
    """Return the least-squares residuals of `errors` (..., n) on `covariates` (n, q).

    Squares and cubes are included, or gaze could gain by following a covariate along a curve.
    """
    linear = _build_fixed_predictors(covariates)
    fixed = np.hstack([linear, linear**2, linear**3])
    return errors - errors @ np.linalg.pinv(fixed, 1e-10).T @ fixed.T


@dataclass(frozen=True, eq=False)
class ItemScoring:
    """The trials that make up a test score."""

    outcomes: Floats  # (participants, items) NaN where not attempted
    has_scanpath: Bools  # (participants, items)
    is_mean: bool  # whether the score is the mean over attempted items instead of the sum

    def predict_by_fold(self, rows: Ints, training: Bools) -> Floats:
        """Return (folds, rows) scores expected from the other training participants' outcomes.

        Trials with and without a scanpath have separate means, since unreached items may be
        scored 0. A trial with no such mean gets the mean of all their trials.
        """
        outcomes, has_scanpath = self.outcomes[rows], self.has_scanpath[rows]
        attempted = np.isfinite(outcomes)
        cells = 1.0 * np.hstack([attempted & has_scanpath, attempted & ~has_scanpath])
        points = cells * np.tile(np.nan_to_num(outcomes), 2)
        counts, sums = training @ cells, training @ points
        for_held_out = (sums / np.maximum(counts, 1)) @ cells.T
        inverse = 1 / np.maximum(counts - 1, 1)
        for_training = (sums * inverse) @ cells.T - inverse @ points.T
        n_unmatched = np.where(training, (counts == 1) @ cells.T, (counts == 0) @ cells.T)
        total, count = (
            (training @ own)[:, None] - training * own for own in (points.sum(1), cells.sum(1))
        )
        expected = np.where(training, for_training, for_held_out)
        expected += n_unmatched * total / np.maximum(count, 1)
        return expected / cells.sum(axis=1) if self.is_mean else expected


def _build_fixed_predictors(covariates: Floats) -> Floats:
    """Return the intercept, the standardized covariates and their missing-value indicators."""
    columns = _standardize_varying(append_missing_indicators(covariates))
    return np.hstack([np.ones((len(covariates), 1)), columns])


def _sum_metrics_per_trial(gaze: Gaze) -> dict[str, tuple[Floats, Floats]]:
    """Return each traditional metric's numerator and denominator, per trial."""
    fixation_counts = np.diff(gaze.offsets).astype(float)
    ratios = {}
    if gaze.has_durations:
        ratios["fixation duration"] = gaze.sum_per_trial(gaze.duration_ms), fixation_counts
    if gaze.has_positions:
        ratios["saccade amplitude"] = sum_saccade_amplitudes(gaze)
    return ratios | {"fixations per trial": (fixation_counts, np.ones(gaze.n_trials))}


def _sum_per_participant(gaze: Gaze, trial_values: np.ndarray) -> Floats:
    return np.bincount(gaze.trial_participant, trial_values, gaze.n_participants).astype(float)


def _compute_item_components(has_scanpath: Bools) -> Floats:
    centered = has_scanpath - has_scanpath.mean(axis=0)
    if len(centered) < centered.shape[1]:
        eigenvalues, eigenvectors = np.linalg.eigh(centered @ centered.T)
        scores = eigenvectors * np.sqrt(np.maximum(eigenvalues, 0))
    else:
        eigenvalues, eigenvectors = np.linalg.eigh(centered.T @ centered)
        scores = centered @ eigenvectors
    return scores[:, eigenvalues > TOLERANCE * len(centered)][:, -MAX_ITEM_COMPONENTS:]


def _standardize_varying(columns: Floats) -> Floats:
    """Return z-scores with 0 for a missing value, and without the constant columns."""
    z_scores = standardize(columns)
    return z_scores[:, z_scores.any(axis=0)]


def _scale_total_variance(columns: Floats) -> Floats:
    variance = float(columns.var(axis=0).sum())
    return columns / np.sqrt(variance) if variance > TOLERANCE else columns[:, :0]
