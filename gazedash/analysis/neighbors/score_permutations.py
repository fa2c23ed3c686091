"""Permutation tests of predicted scores: scanpaths are reassigned within each item.

Scanpaths keep their neighbors, so a permutation only moves outcomes between them. Participants
keep their attempted items, and trials without an outcome or a scanpath are not permuted.
"""

from functools import partial

import numpy as np

from gazedash.analysis.neighbors.graph import NeighborGraph
from gazedash.analysis.neighbors.prediction import (
    TrialOutcomes,
    build_chunk_predictors,
    get_scored_trials,
)
from gazedash.arrays import Floats, Ints
from gazedash.stats.metrics import TOLERANCE
from gazedash.stats.permutations import generate_permutations, map_permutations

# A batch has enough lanes to fill the vector loops, and more while its sums fit in BATCH_BYTES.
BATCH_BYTES = 2**21
MIN_BATCH_SIZE, MAX_BATCH_SIZE = 32, 128


def compute_score_correlations(
    graph: NeighborGraph,
    outcomes: TrialOutcomes,
    k_values: tuple[int, ...],
    n_permutations: int,
    seed: int,
) -> Floats:
    """Return (1 + n_permutations, n_k) r of predicted with observed scores, the real one first."""
    predictors = list(build_chunk_predictors(graph, outcomes, k_values))
    trial_mask = get_scored_trials(graph, outcomes)
    observed = outcomes.aggregate(outcomes.values, trial_mask)
    divisor = outcomes.get_divisor(trial_mask)

    def compute_batch(permutations: Ints) -> Floats:
        # A participant's sum is kept at the index of the participant whose scanpaths they receive,
        # so that the kernel writes `sums` in order. Scattered writes take twice the time.
        lanes = np.arange(len(permutations))
        donor = np.empty((graph.n_participants, len(lanes)), np.intp)
        donor[permutations.T, lanes] = np.arange(graph.n_participants)[:, None]

        def locate(participant_index: Ints, _cell: Ints) -> Ints:
            return donor.take(participant_index * len(lanes) + lanes)

        sums = np.zeros((*donor.shape, len(k_values)))
        for predictor in predictors:
            predictor.add_predictions(sums, locate, permutations)
        return correlate_scores(sums[donor, lanes], divisor, observed)

    permutations = generate_permutations(graph.cluster, n_permutations, seed)
    batch_size = choose_batch_size(graph.n_participants * len(k_values))
    return map_permutations(compute_batch, permutations, batch_size, "Permuting scanpaths")


def compute_block_correlations(
    graph: NeighborGraph,
    outcomes: TrialOutcomes,
    block: Ints,
    k: int,
    n_permutations: int,
    seed: int,
) -> Floats:
    """Return (1 + n_permutations, n_blocks) r of predicted with observed block scores.

    `block` (participants, items) is each trial's block index, or -1. The permutations are those of
    `compute_score_correlations`.
    """
    predictors = list(build_chunk_predictors(graph, outcomes, (k,)))
    block = np.where(get_scored_trials(graph, outcomes), block, -1)
    trial_masks = [block == code for code in range(block.max() + 1)]
    divisors = [outcomes.get_divisor(mask) for mask in trial_masks]
    observed = [outcomes.aggregate(outcomes.values, mask) for mask in trial_masks]
    # The first n_participants accumulators take the trials that are in no block.
    n_participants = graph.n_participants
    destinations = np.ascontiguousarray(block.T + 1, np.intp) * n_participants
    destinations += np.arange(n_participants)
    n_targets = (1 + len(trial_masks)) * n_participants

    def compute_batch(permutations: Ints) -> Floats:
        sums = np.zeros((n_targets, len(permutations), 1))
        for predictor in predictors:
            locate = partial(_get_destination, destinations[predictor.items])
            predictor.add_predictions(sums, locate, permutations)
        block_sums = sums.reshape(-1, n_participants, len(permutations), 1)[1:]
        return np.hstack(list(map(correlate_scores, block_sums, divisors, observed)))

    permutations = generate_permutations(graph.cluster, n_permutations, seed)
    batch_size = choose_batch_size(n_targets)
    return map_permutations(compute_batch, permutations, batch_size, "Permuting scanpaths")


def _get_destination(destinations: Ints, _participant_index: Ints, cell: Ints) -> Ints:
    return destinations.take(cell)


def choose_batch_size(n_accumulators: int) -> int:
    """Return the permutations per batch, if each needs `n_accumulators` floats."""
    n_units = BATCH_BYTES // (8 * n_accumulators * MIN_BATCH_SIZE)
    return min(MAX_BATCH_SIZE, MIN_BATCH_SIZE * max(1, n_units))


def correlate_scores(sums: Floats, divisor: Floats, observed: Floats) -> Floats:
    """Correlate `sums / divisor` with `observed` along the first axis, overwriting `sums`.

    `sums` is (participants, ...), and the others are (participants,), NaN for a participant to
    omit. The result is NaN where either side is constant.
    """
    is_scored = np.isfinite(observed)
    if is_scored.sum() < 2:
        return np.full(sums.shape[1:], np.nan)
    predicted = sums.reshape(len(sums), -1)
    if not is_scored.all():
        predicted, divisor, observed = predicted[is_scored], divisor[is_scored], observed[is_scored]
    if (divisor != 1).any():
        predicted /= divisor[:, None]
    mean = predicted.mean(axis=0)
    predicted -= mean
    centered = observed - observed.mean()
    sum_of_squares = np.einsum("ij,ij->j", predicted, predicted)
    is_defined = (sum_of_squares > len(observed) * (TOLERANCE * mean) ** 2) & (np.ptp(observed) > 0)
    with np.errstate(invalid="ignore", divide="ignore"):
        r = centered @ predicted / np.sqrt(sum_of_squares * (centered @ centered))
    return np.where(is_defined, np.clip(r, -1, 1), np.nan).reshape(sums.shape[1:])
