from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gazedash.kernels.successor import (
    interleave_permutations,
    predict_at_points,
    select_best_points,
    sum_srs,
)

seeds = st.integers(0, 2**32 - 1)


def compute_trial_sr(states, n_states, alpha, gamma):
    m = np.zeros((n_states, n_states))
    for i, j in pairwise(states):
        m[:, i] += alpha * (np.eye(n_states)[j] + gamma * m[:, j] - m[:, i])
    return m.ravel()


@given(seeds, st.integers(1, 25), st.integers(1, 8))
def test_sum_srs_equals_update_rule(seed, n_states, n_points):
    rng = np.random.default_rng(seed)
    sequences = [rng.integers(n_states, size=n, dtype=np.uint8) for n in rng.integers(2, 12, 5)]
    offsets, points = np.cumsum([0, *map(len, sequences)]), rng.random((n_points, 2))
    trials, groups = np.array([4, 0, 2]), np.array([[0, 2], [1, 2], [0, 3]])
    expected = np.zeros((5, n_points, n_states**2))
    for trial, rows in zip(trials, groups, strict=True):
        expected[rows] += [compute_trial_sr(sequences[trial], n_states, *point) for point in points]
    actual = sum_srs(np.concatenate(sequences), offsets, trials, groups, 5, n_states, points)
    np.testing.assert_allclose(actual.mT, expected, rtol=1e-10)


@given(seeds, st.integers(1, 22), st.integers(1, 8), st.integers(1, 40), st.integers(1, 3))
def test_point_selection_and_prediction_equal_numpy(
    seed, n_components, n_kept, n_permutations, n_held_out
):
    rng, n_points, n_folds, n_shared = np.random.default_rng(seed), 4, 3, 6
    projections = rng.normal(size=(n_points, n_folds, n_shared + n_held_out, n_components))
    scores = rng.normal(size=(n_points, n_folds, n_held_out, n_components))
    shared = rng.normal(size=(n_points, n_permutations, n_shared))
    held_out = rng.normal(size=(n_folds, n_permutations, n_held_out))
    coefficients = shared[:, None] @ projections[:, :, :n_shared]
    coefficients += held_out @ projections[:, :, n_shared:]
    coefficients *= np.argsort(np.argsort(-np.abs(coefficients))) < n_kept
    expected_best = (coefficients**2).sum(axis=3).argmax(axis=0)
    expected = np.take_along_axis(coefficients @ scores.mT, expected_best[None, :, :, None], 0)[0]

    best = select_best_points(
        projections, *map(interleave_permutations, (shared, held_out)), n_kept
    )
    np.testing.assert_array_equal(best[:, :n_permutations], expected_best)
    predicted = predict_at_points(projections, scores, shared, held_out, best, n_kept)
    np.testing.assert_allclose(predicted, expected, atol=1e-10)
