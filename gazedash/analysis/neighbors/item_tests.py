"""Informative items: those on which the predicted outcomes rank the observed ones."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from gazedash.analysis.neighbors.graph import NeighborGraph
from gazedash.analysis.neighbors.prediction import (
    TrialOutcomes,
    build_chunk_predictors,
    predict_trials,
)
from gazedash.analysis.neighbors.score_permutations import choose_batch_size
from gazedash.arrays import Bools, Floats, Ints
from gazedash.progress import map_in_threads
from gazedash.stats.auc import compute_auc
from gazedash.stats.metrics import correlate
from gazedash.stats.permutations import (
    adjust_p_values,
    compute_p_value,
    generate_permutations,
    map_permutations,
)
from gazedash.stats.splits import assign_folds

# Predictions that agree to this many decimals of the outcomes' range differ by rounding alone.
TIE_DECIMALS = 10


@dataclass(frozen=True, eq=False)
class ItemTests:
    """Arrays of shape (items,). NaN for an item whose outcomes are all equal."""

    statistic: Floats  # the AUC, or Spearman's rho for points
    p: Floats


@dataclass(frozen=True, eq=False)
class ItemSelection:
    """The informative items of each fold, selected without the outcomes of its participants."""

    fold: Ints  # (participants,)
    is_informative: Bools  # (folds, items)

    def get_item_mask(self) -> Bools:
        """Return (participants, items) the items of each participant's fold."""
        return self.is_informative[self.fold]


def compute_item_tests(
    graph: NeighborGraph, outcomes: TrialOutcomes, k: int, n_permutations: int, seed: int
) -> ItemTests:
    """Test each item under the permutations of `compute_score_correlations`."""
    outcomes = _scale_to_unit_range(outcomes)
    predictors = list(build_chunk_predictors(graph, outcomes, (k,)))
    compute_statistic = _compute_rank_correlation if outcomes.is_graded else compute_auc

    def compute_batch(permutations: Ints) -> Floats:
        statistics = np.full((len(permutations), len(graph.items)), np.nan)
        for predictor in predictors:
            predicted = predictor.predict_trials(permutations)
            observed = outcomes.values[predictor.participant_index, predictor.item]
            items, starts = np.unique(predictor.item, return_index=True)
            for item, (start, stop) in zip(items, pairwise([*starts, len(observed)]), strict=True):
                statistics[:, item] = compute_statistic(
                    predicted[start:stop].T, observed[start:stop]
                )
        return statistics

    permutations = generate_permutations(graph.cluster, n_permutations, seed)
    batch_size = choose_batch_size(graph.n_participants)
    statistics = map_permutations(compute_batch, permutations, batch_size, "Testing items")
    return ItemTests(statistics[0], np.array(list(map(compute_p_value, statistics.T)), float))


def select_informative_items(
    graph: NeighborGraph, outcomes: TrialOutcomes, k: int, fdr: float, n_folds: int, seed: int
) -> ItemSelection:
    """Select each fold's items by a rank test in a study of the other folds alone."""
    fold = assign_folds(graph.cluster, n_folds, seed)

    def select_items(test_fold: int) -> Bools:
        values = np.where((fold != test_fold)[:, None], outcomes.values, np.nan)
        training = _scale_to_unit_range(TrialOutcomes(values, outcomes.is_graded))
        predicted = predict_trials(graph, training, k).predicted
        return adjust_p_values(compute_rank_test_p_values(predicted, training)) <= fdr

    selected = map_in_threads(select_items, range(fold.max() + 1), "Selecting informative items")
    return ItemSelection(fold, np.array(selected))


def compute_rank_test_p_values(predicted: Floats, outcomes: TrialOutcomes) -> Floats:
    """Return (items,) one-sided p that `predicted` (participants, items) rises with the outcomes.

    This is the normal approximation of the Mann-Whitney test, or of Spearman's test for points.
    """
    from scipy.stats import norm  # slow to import

    ranks = _center_ranks(predicted.round(TIE_DECIMALS))
    outcome_ranks = _center_ranks(outcomes.values)
    n = np.isfinite(outcomes.values).sum(axis=0)
    outcome_squares = np.sum(outcome_ranks**2, axis=0)
    # The ranks of two outcomes are n / 2 apart, which scales the continuity correction of 1 / 2.
    statistic = np.sum(ranks * outcome_ranks, axis=0) - (0 if outcomes.is_graded else n / 4)
    with np.errstate(invalid="ignore", divide="ignore"):
        z = statistic / np.sqrt(np.sum(ranks**2, axis=0) * outcome_squares / (n - 1))
    return np.where(outcome_squares > 0, norm.sf(np.nan_to_num(z, nan=-np.inf)), np.nan)


def _center_ranks(values: Floats) -> Floats:
    """Return each column's midranks less their mean, with 0 for NaN."""
    from scipy.stats import rankdata  # slow to import

    is_observed = np.isfinite(values)
    ranks = rankdata(np.where(is_observed, values, np.inf), axis=0)
    return np.where(is_observed, ranks - (is_observed.sum(axis=0) + 1) / 2, 0.0)


def _compute_rank_correlation(predicted: Floats, observed: Floats) -> Floats:
    """Return Spearman's rho along the last axis of `predicted`."""
    ranks = _center_ranks(predicted.round(TIE_DECIMALS).T).T
    return correlate(ranks, _center_ranks(observed))


def _scale_to_unit_range(outcomes: TrialOutcomes) -> TrialOutcomes:
    """Map points to the range 0 to 1, so that ties do not depend on their units."""
    values = outcomes.values
    if not outcomes.is_graded or not np.isfinite(values).any():
        return outcomes
    shifted = values - np.nanmin(values)
    return TrialOutcomes(shifted / (np.nanmax(shifted) or 1), is_graded=True)
