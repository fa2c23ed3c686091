"""The number of neighbors, selected without the participants whom it then predicts."""

from dataclasses import dataclass

import numpy as np

from gazedash.analysis.neighbors.graph import NeighborGraph
from gazedash.analysis.neighbors.prediction import (
    MIN_SAMPLE_SIZE,
    TrialOutcomes,
    compute_observed_scores,
    predict_scores_by_k,
)
from gazedash.arrays import Floats, Ints
from gazedash.errors import Unavailable
from gazedash.progress import map_in_threads, track
from gazedash.stats.metrics import (
    TOLERANCE,
    RegressionMetrics,
    compute_regression_metrics,
    correlate,
)
from gazedash.stats.splits import assign_folds

K_GRID = tuple(range(1, 51))


@dataclass(frozen=True, eq=False)
class BestK:
    k: Ints  # (folds,)
    fold: Ints  # (participants,) -1 without a score
    predicted: Floats  # (participants,) at the k of the participant's fold


def compute_metrics_by_k(
    observed: Floats, predicted: Floats, seed: int
) -> tuple[RegressionMetrics, ...]:
    """Return the metrics of each column of `predicted` (participants, n_k), without p."""
    columns = track(predicted.T, "Fitting each k")
    return tuple(compute_regression_metrics(observed, column, seed=seed) for column in columns)


def select_k(graph: NeighborGraph, outcomes: TrialOutcomes, n_folds: int, seed: int) -> BestK:
    """Give each fold the k of K_GRID with the highest leave-one-out r in the other folds alone.

    Its participants are then predicted as at any fixed k, from all other clusters.
    """
    observed = compute_observed_scores(graph, outcomes)
    is_scored = np.isfinite(observed)
    fold = np.full(graph.n_participants, -1)
    fold[is_scored] = assign_folds(graph.cluster[is_scored], n_folds, seed)
    fold_sizes = np.bincount(fold[is_scored])
    if (n_training := is_scored.sum() - fold_sizes.max()) < MIN_SAMPLE_SIZE:
        raise Unavailable(
            f"Selecting k requires at least {MIN_SAMPLE_SIZE} participants outside each fold; "
            f"got {n_training}. Add participants."
        )

    def select_k_index(test_fold: int) -> int:
        training_mask = fold != test_fold
        predicted = predict_scores_by_k(graph, outcomes, K_GRID, training_mask)
        rows = is_scored & training_mask
        r = np.nan_to_num(correlate(predicted[rows].T, observed[rows]), nan=-np.inf)
        return int(np.argmax(r >= r.max() - TOLERANCE))

    k_index = np.array(map_in_threads(select_k_index, range(len(fold_sizes)), "Selecting k"))
    predicted = predict_scores_by_k(graph, outcomes, K_GRID)
    return BestK(np.array(K_GRID)[k_index], fold, predicted[np.arange(len(fold)), k_index[fold]])
