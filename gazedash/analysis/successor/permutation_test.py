"""The permutation test: the nested grid search, repeated on each permutation of the measure."""

import numpy as np

from gazedash.analysis.successor.grid import Grid, get_grid
from gazedash.analysis.successor.sample import Sample, SuccessorParameters
from gazedash.analysis.successor.state_sequences import StateSequences
from gazedash.arrays import Floats, Ints
from gazedash.kernels.successor import (
    interleave_permutations,
    predict_at_points,
    select_best_points,
)
from gazedash.progress import map_in_threads
from gazedash.stats.metrics import correlate
from gazedash.stats.permutations import generate_permutations

PERMUTATION_BATCH_SIZE = 1024


def run_permutation_test(
    sequences: StateSequences,
    sample: Sample,
    measure: Floats,
    parameters: SuccessorParameters,
    n_permutations: int,
    seed: int,
) -> Floats:
    """Return (1 + n_permutations,) cross-validated r: of the measure, then of its permutations.

    SRs that are adjusted for items are whitened first.
    """
    grid = get_grid(sequences, sample, parameters, whiten=sequences.needs_adjustment)
    return permute_measure(grid, measure, n_permutations, seed)


def permute_measure(grid: Grid, measure: Floats, n_permutations: int, seed: int) -> Floats:
    """Permute clusters within stimulus lists, and correlate within lists. NaN if r is undefined."""
    sample = grid.features.sample
    values = measure[sample.participants]
    values = (values - values.min()) / np.ptp(values)
    # Permutations stay within lists, so they leave the lists' means as they are.
    list_means = values - sample.center_within_lists(values[:, None])[:, 0]
    permutations = generate_permutations(sample.cluster, n_permutations, seed, sample.stimulus_list)
    statistics = []
    for start in range(0, len(permutations), PERMUTATION_BATCH_SIZE):
        permuted = values[permutations[start : start + PERMUTATION_BATCH_SIZE]]
        predicted = list_means + predict_by_grid_search(grid, permuted - list_means)
        predicted = predicted.clip(*sample.compute_prediction_bounds(permuted))
        statistics.append(correlate(permuted - list_means, predicted - list_means))
    return np.concatenate(statistics)


def predict_by_grid_search(grid: Grid, measures: Floats) -> Floats:
    """Return held-out predictions of each row of `measures` (m, n), centered within lists."""
    sample, n_kept = grid.features.sample, grid.parameters.n_kept
    shared = measures @ grid.q
    interleaved = interleave_permutations(shared)
    predicted = np.empty(measures.shape)

    def predict_block(folds: Ints) -> None:
        block, rows = grid.get_block(folds), sample.held_out[folds]
        held_out = np.ascontiguousarray(measures.T[rows].mT)
        best = np.zeros(held_out.shape[:2], np.int32)
        if len(shared) > 1:
            lanes = interleave_permutations(held_out)
            best = select_best_points(block.projections, interleaved, lanes, n_kept)
        estimates = predict_at_points(
            block.projections, block.held_out_scores, shared, held_out, best, n_kept
        ).mT
        # Stratified folds equalize the training means of the real measure but not those of its
        # permutations. Leaving the means out keeps their statistics comparable.
        if not sample.is_stratified:
            estimates += held_out.mT - sample.center_held_out(held_out.mT, folds)
        predicted.T[rows[sample.is_held_out[folds]]] = estimates[sample.is_held_out[folds]]

    map_in_threads(predict_block, grid.fold_blocks, "Shuffling the measure")
    return predicted
