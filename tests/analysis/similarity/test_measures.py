from itertools import combinations_with_replacement

import numpy as np
import pytest

from gazedash.analysis.sequences import bin_sequences
from gazedash.analysis.similarity import (
    SIMILARITY_MEASURES,
    Scanpaths,
    compute_score_matrix,
    compute_similarity_matrix,
    encode_scanpaths,
    multimatch,
)
from gazedash.analysis.spaces import assign_grid_states
from gazedash.cache import codec
from gazedash.errors import Unavailable
from tests.analysis.similarity.references import (
    build_gaze,
    compute_reference_multimatch,
    compute_reference_scanmatch,
    generate_fixations,
)


def encode_fixations(fixations, name):
    gaze, ordered = build_gaze(fixations)
    sequences = bin_sequences(gaze, assign_grid_states(gaze, 3, 3), 12)
    return encode_scanpaths(gaze, sequences, name), ordered


@pytest.mark.parametrize("name", SIMILARITY_MEASURES)
def test_measure_satisfies_protocol(name):
    """Positions on a coarse lattice make optimal paths tie."""
    fixations = generate_fixations(0, [1, 2, *range(3, 10)] * 5)
    fixations = [np.maximum(np.round(f / [400, 400, 100]) * [400, 400, 100], 10) for f in fixations]
    scanpaths, _ = encode_fixations(fixations + fixations[:4], name)
    scanpaths = codec.decode(codec.encode(scanpaths), Scanpaths)
    scores = compute_score_matrix(scanpaths)
    assert scores.dtype == (np.int16 if scanpaths.has_integer_scores else np.float64)
    assert (scores <= scanpaths.max_score).all()
    assert (compute_score_matrix(scanpaths, scanpaths) == scores).all()
    rows, columns = np.random.default_rng(0).integers(len(scanpaths), size=(2, 7))
    subset = compute_score_matrix(scanpaths.select(rows), scanpaths.select(columns))
    assert (subset == scores[np.ix_(rows, columns)]).all()

    empty = scanpaths.select(rows[:0])
    assert compute_score_matrix(empty).shape == (0, 0)
    assert compute_score_matrix(empty, scanpaths).shape == (0, len(scanpaths))
    assert compute_score_matrix(scanpaths, empty).shape == (len(scanpaths), 0)

    unique, inverse = scanpaths.deduplicate()
    assert len(unique) <= len(scanpaths) - 4
    assert np.array_equal(unique.select(inverse).elements, scanpaths.elements)


def test_scanmatch_equals_reference():
    fixations = [*generate_fixations(1, range(1, 14)), np.array([[5.0, 5, 24]])]
    scanpaths, ordered = encode_fixations(fixations, "scanmatch")
    matrix = compute_similarity_matrix(scanpaths)
    for i, j in combinations_with_replacement(range(len(ordered)), 2):
        expected = compute_reference_scanmatch(ordered[i], ordered[j])
        assert matrix[i, j] == pytest.approx(expected, abs=1e-12)


def test_scanmatch_worked_example():
    """Three letters in one cell against two in the next: 2 × 2.5 / (3 × 3.5)."""
    scanpaths, _ = encode_fixations([[[50, 50, 125]], [[150, 50, 100]]], "scanmatch")
    assert compute_similarity_matrix(scanpaths)[0, 1] == pytest.approx(5 / 10.5)


def test_scanmatch_without_durations_uses_one_letter_per_fixation():
    gaze, ordered = build_gaze(generate_fixations(0, [3, 5]), columns=("x", "y"))
    assert encode_scanpaths(gaze, None, "scanmatch").lengths.tolist() == list(map(len, ordered))


def test_scanmatch_rejects_excessive_trial_duration():
    with pytest.raises(Unavailable, match="at most 500 s"):
        encode_fixations([[[1, 1, 1e9]]], "scanmatch")


def test_multimatch_equals_reference():
    fixations = generate_fixations(2, [1, 2, 3, 3, 4, 7, 12, 12, 20])
    fixations[-1][5:8] = fixations[-1][4]  # saccades of length 0
    scanpaths, ordered = encode_fixations(fixations, "multimatch")
    expected = np.array([[compute_reference_multimatch(a, b) for b in ordered] for a in ordered])
    dimensions = multimatch.compute_dimensions(scanpaths, scanpaths)
    np.testing.assert_allclose(dimensions, expected, atol=1e-12)
    np.testing.assert_allclose(
        compute_similarity_matrix(scanpaths), np.nan_to_num(expected.mean(axis=2)), atol=1e-12
    )


@pytest.mark.parametrize("name", ["scanmatch", "multimatch"])
def test_fixations_without_position_are_skipped(name):
    (fixations,) = generate_fixations(3, [6])
    with_gap = np.insert(fixations, 2, [np.nan, np.nan, 200], axis=0)
    assert (compute_similarity_matrix(encode_fixations([fixations, with_gap], name)[0]) == 1).all()


@pytest.mark.parametrize("name", ["scanmatch", "multimatch"])
@pytest.mark.parametrize(
    ("options", "message"),
    [({"screen": None}, "screen's size"), ({"columns": ("duration_ms",)}, "needs positions")],
)
def test_missing_inputs_raise_unavailable(name, options, message):
    gaze, _ = build_gaze(generate_fixations(0, [3]), **options)
    with pytest.raises(Unavailable, match=message):
        encode_scanpaths(gaze, None, name)
