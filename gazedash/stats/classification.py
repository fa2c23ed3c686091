"""Held-out predictions of group membership, reported as a classification."""

from dataclasses import dataclass

import numpy as np

from gazedash.arrays import Floats, Ints
from gazedash.stats.auc import DECIMALS, compute_auc
from gazedash.stats.metrics import get_bootstrap_weights


@dataclass(frozen=True, eq=False)
class ClassificationMetrics:
    auc: float  # one level against the rest, averaged over the levels
    auc_low: float  # 95% bootstrap interval; descriptive, and not a test
    auc_high: float
    balanced_accuracy: float
    confusion: Ints  # (levels, levels) counts by observed level, then by predicted level
    predicted_level: Ints  # (n,)
    roc_curves: tuple[Floats, ...]  # per level, (points, 2) false and true positive rates


def compute_classification_metrics(
    level: Ints, scores: Floats, folds: Ints, seed: int
) -> ClassificationMetrics:
    """Score the predictions `scores` (levels, n) of each level's 0/1 indicator.

    A participant is assigned to the level whose score is highest relative to its share of that
    fold's training participants. With two levels, that share is the threshold. Every level must
    occur in `level` (n,).
    """
    from sklearn.metrics import roc_curve  # slow to import

    indicators = level == np.arange(len(scores))[:, None]
    fold = np.unique(folds, return_inverse=True)[1]
    held_out = np.array([np.bincount(fold, indicator) for indicator in indicators])
    training_counts = (indicators.sum(axis=1, keepdims=True) - held_out)[:, fold]
    predicted_level = np.argmax(scores / np.where(training_counts, training_counts, np.inf), axis=0)
    confusion = np.zeros((len(scores), len(scores)), int)
    np.add.at(confusion, (level, predicted_level), 1)

    pairs = list(zip(scores.round(DECIMALS), indicators, strict=True))
    weights = get_bootstrap_weights(len(level), seed)
    resampled = np.mean([_compute_weighted_aucs(*pair, weights) for pair in pairs], axis=0)
    low, high = np.nanquantile(resampled, [0.025, 0.975])
    return ClassificationMetrics(
        auc=float(np.mean([compute_auc(*pair) for pair in pairs])),
        auc_low=float(low),
        auc_high=float(high),
        balanced_accuracy=float(np.mean(confusion.diagonal() / confusion.sum(axis=1))),
        confusion=confusion,
        predicted_level=predicted_level,
        roc_curves=tuple(np.column_stack(roc_curve(truth, score)[:2]) for score, truth in pairs),
    )


def _compute_weighted_aucs(score: Floats, is_positive: np.ndarray, weights: Floats) -> Floats:
    """Return the AUC under each row of `weights` (samples, n); NaN where a class has no weight."""
    order = np.argsort(score)
    tie_starts = np.unique(score[order], return_index=True)[1]
    positive, negative = (
        np.add.reduceat((weights * mask)[:, order], tie_starts, axis=1)
        for mask in (is_positive, ~is_positive)
    )
    with np.errstate(invalid="ignore"):
        concordant = np.vecdot(positive, negative.cumsum(axis=1) - negative / 2)
        return concordant / (positive.sum(axis=1) * negative.sum(axis=1))
