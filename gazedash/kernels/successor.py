"""Kernels of the successor representation (SR) model."""

import numpy as np

from gazedash.arrays import Floats, Ints
from gazedash.kernels import kernel
from gazedash.kernels.simd import (
    VECTOR_BYTES,
    allocate_vectors,
    broadcast,
    load,
    maximum,
    minimum,
    multiply_add,
    store,
)

POINT_BATCH_SIZE = VECTOR_BYTES // 8  # (α, γ) points in one pass: the float64 lanes of a vector
FLOAT32_LANES = VECTOR_BYTES // 4
COMPONENT_BLOCK_SIZE = 5  # accumulators that stay in registers


def sum_srs(
    state: Ints,
    offsets: Ints,
    trials: Ints,
    groups: Ints,
    n_groups: int,
    n_states: int,
    points: Floats,
) -> Floats:
    """Sum trial SRs by group, at up to POINT_BATCH_SIZE points in one pass over the fixations.

    Parameters
    ----------
    state, offsets
        Trial t is `state[offsets[t]:offsets[t + 1]]`.
    trials : (n_trials,) int
        The trials to sum.
    groups : (n_trials, n_groupings) int
        The rows of the result that each trial is added to.
    points : (n_points, 2)
        α and γ.

    Returns
    -------
    (n_groups, n_states**2, n_points)
        Cell `receiver * n_states + sender` holds M[receiver, sender].
    """
    n_cells = n_states**2
    alpha, gamma = points.T
    rates = np.zeros((4, POINT_BATCH_SIZE))
    rates[:3, : len(points)] = alpha, 1 - alpha, alpha * gamma
    sums = allocate_vectors(n_groups * n_cells, np.float64)
    trials, groups = (np.ascontiguousarray(indices, np.intp) for indices in (trials, groups))
    sr = allocate_vectors(n_cells, np.float64)
    _accumulate_srs(state, offsets, trials, groups, n_states, rates, sr, sums)
    return sums.reshape(n_groups, n_cells, POINT_BATCH_SIZE)[:, :, : len(points)]


@kernel
def _accumulate_srs(
    state: Ints,
    offsets: Ints,
    trials: Ints,
    groups: Ints,
    n_states: int,
    rates: Floats,
    sr: Floats,
    sums: Floats,
) -> None:
    alpha, decay, discount, zero = load(rates, 0), load(rates, 1), load(rates, 2), load(rates, 3)
    n_cells = n_states * n_states
    for index, trial in enumerate(trials):
        for step in range(offsets[trial] + 1, offsets[trial + 1]):
            sender, receiver = np.intp(state[step - 1]), np.intp(state[step])
            for row in range(0, n_cells, n_states):
                successors = discount * load(sr, row + receiver)
                store(sr, row + sender, multiply_add(decay, load(sr, row + sender), successors))
            visited = receiver * n_states + sender
            store(sr, visited, load(sr, visited) + alpha)
        for grouping in range(groups.shape[1]):
            start = groups[index, grouping] * n_cells
            for cell in range(n_cells):
                store(sums, start + cell, load(sums, start + cell) + load(sr, cell))
        for cell in range(n_cells):
            store(sr, cell, zero)


@kernel
def interpolate_rows(node_values: Floats, rows: Ints, weights: Floats) -> Floats:
    """Return `node_values[rows[i]] @ weights[i]` for each i, without copying the rows.

    `node_values` is (n_rows, n_cells, n_nodes) and `weights` (len(rows), n_nodes). Both are
    C-contiguous float64, and n_nodes is a multiple of POINT_BATCH_SIZE.
    """
    _, n_cells, n_nodes = node_values.shape
    n_vectors = n_nodes // POINT_BATCH_SIZE
    values, lanes = np.zeros((len(rows), n_cells)), np.empty(POINT_BATCH_SIZE)
    for index, row in enumerate(rows):
        for cell in range(n_cells):
            start, total = (row * n_cells + cell) * n_vectors, broadcast(weights, 0.0)
            for vector in range(n_vectors):
                weight = load(weights, index * n_vectors + vector)
                total = multiply_add(load(node_values, start + vector), weight, total)
            store(lanes, 0, total)
            for lane in range(POINT_BATCH_SIZE):
                values[index, cell] += lanes[lane]
    return values


def interleave_permutations(values: Floats) -> Floats:
    """Convert (a, n_permutations, b) to float32 (a, blocks, b, FLOAT32_LANES), padded with 0."""
    n_outer, n_permutations, n_inner = values.shape
    n_blocks = -(-n_permutations // FLOAT32_LANES)
    padded = np.zeros((n_outer, n_blocks * FLOAT32_LANES, n_inner), np.float32)
    padded[:, :n_permutations] = values
    interleaved = allocate_vectors(n_outer * n_blocks * n_inner, np.float32)
    interleaved = interleaved.reshape(n_outer, n_blocks, n_inner, FLOAT32_LANES)
    interleaved[:] = padded.reshape(n_outer, n_blocks, FLOAT32_LANES, n_inner).mT
    return interleaved


@kernel
def select_best_points(projections: Floats, shared: Floats, held_out: Floats, n_kept: int) -> Ints:
    """Find the grid point with the highest training R², for each fold and permutation.

    A model's coefficients are `concatenate([shared, held_out]) @ projection`, and its explained
    variance is the sum of their `n_kept` largest squares. This is most of a permutation test's
    work and only ranks, so it runs in float32, with one permutation per lane.

    Parameters
    ----------
    projections : (n_points, n_folds, n_shared + n_held_out, n_components) float64
    shared : (n_points, n_blocks, n_shared, FLOAT32_LANES)
    held_out : (n_folds, n_blocks, n_held_out, FLOAT32_LANES)
        Both from `interleave_permutations`.

    Returns
    -------
    (n_folds, n_blocks * FLOAT32_LANES) int
    """
    n_points, n_folds, n_rows, n_components = projections.shape
    n_blocks, n_shared, n_held_out = shared.shape[1], shared.shape[2], held_out.shape[2]
    n_padded = -(-n_components // COMPONENT_BLOCK_SIZE) * COMPONENT_BLOCK_SIZE
    matrix = np.zeros((n_rows, n_padded), np.float32)
    inputs = np.empty((n_rows, FLOAT32_LANES), np.float32)
    largest = np.empty((n_kept, FLOAT32_LANES), np.float32)
    explained = np.empty(n_blocks * FLOAT32_LANES, np.float32)
    highest = np.full((n_folds, len(explained)), -1, np.float32)
    best = np.zeros((n_folds, len(explained)), np.int32)
    zero = broadcast(matrix, 0)
    for point in range(n_points):
        for fold in range(n_folds):
            for row in range(n_rows):
                for component in range(n_components):
                    matrix[row, component] = projections[point, fold, row, component]
            for block in range(n_blocks):
                for row in range(n_shared):
                    store(inputs, row, load(shared, (point * n_blocks + block) * n_shared + row))
                for row in range(n_held_out):
                    value = load(held_out, (fold * n_blocks + block) * n_held_out + row)
                    store(inputs, n_shared + row, value)
                for rank in range(n_kept):
                    store(largest, rank, zero)
                for first in range(0, n_padded, COMPONENT_BLOCK_SIZE):
                    a = b = c = d = e = zero
                    column = np.uintp(first)  # unsigned indices need no wraparound check
                    for row in range(n_rows):
                        value = load(inputs, row)
                        weights = matrix[row, column:]
                        a = multiply_add(value, broadcast(matrix, weights[0]), a)
                        b = multiply_add(value, broadcast(matrix, weights[1]), b)
                        c = multiply_add(value, broadcast(matrix, weights[2]), c)
                        d = multiply_add(value, broadcast(matrix, weights[3]), d)
                        e = multiply_add(value, broadcast(matrix, weights[4]), e)
                    a, b, c, d, e = a * a, b * b, c * c, d * d, e * e
                    for rank in range(n_kept):  # a branchless insertion sort
                        top = load(largest, rank)
                        top, a = maximum(top, a), minimum(top, a)
                        top, b = maximum(top, b), minimum(top, b)
                        top, c = maximum(top, c), minimum(top, c)
                        top, d = maximum(top, d), minimum(top, d)
                        top, e = maximum(top, e), minimum(top, e)
                        store(largest, rank, top)
                total = zero
                for rank in range(n_kept):
                    total = total + load(largest, rank)
                store(explained, block, total)
            for permutation in range(len(explained)):
                previous, previous_best = highest[fold, permutation], best[fold, permutation]
                is_higher = explained[permutation] > previous
                highest[fold, permutation] = explained[permutation] if is_higher else previous
                best[fold, permutation] = np.int32(point) if is_higher else previous_best
    return best


@kernel
def predict_at_points(
    projections: Floats, scores: Floats, shared: Floats, held_out: Floats, best: Ints, n_kept: int
) -> Floats:
    """Predict the held-out participants at the points `best`, in float64.

    `projections` and `best` are as in `select_best_points`, and `shared` and `held_out` are not
    interleaved. `scores` is (n_points, n_folds, n_held_out, n_components). The result has the
    shape of `held_out`: (n_folds, n_permutations, n_held_out).
    """
    n_folds, n_permutations, n_held_out = held_out.shape
    n_shared, n_components = shared.shape[2], projections.shape[3]
    predicted = np.zeros(held_out.shape)
    coefficients = np.empty(n_components)
    for fold in range(n_folds):
        for permutation in range(n_permutations):
            point = np.uintp(best[fold, permutation])
            for component in range(n_components):
                coefficients[component] = 0
            for row in range(projections.shape[2]):
                if row < n_shared:
                    value = shared[point, permutation, row]
                else:
                    value = held_out[fold, permutation, row - n_shared]
                for component in range(n_components):
                    coefficients[component] += value * projections[point, fold, row, component]
            for _ in range(min(n_kept, n_components)):
                strongest, magnitude = 0, 0.0
                for component in range(n_components):
                    if abs(coefficients[component]) > magnitude:
                        strongest, magnitude = component, abs(coefficients[component])
                for row in range(n_held_out):
                    score = scores[point, fold, row, strongest]
                    predicted[fold, permutation, row] += coefficients[strongest] * score
                coefficients[strongest] = 0
    return predicted
