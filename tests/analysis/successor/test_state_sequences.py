from dataclasses import replace

import numpy as np
import pytest

from gazedash.analysis.spaces import assign_grid_states
from gazedash.analysis.successor import state_sequences
from gazedash.analysis.successor.state_sequences import (
    build_state_sequences,
    compute_participant_srs,
    compute_trial_srs,
    has_shared_aois,
)
from gazedash.errors import Unavailable
from tests.analysis.successor.studies import (
    build_aoi_sequences,
    build_aoi_study,
    build_trial_gaze,
    generate_problem,
)


def test_participant_sr_is_mean_over_trials_with_steps():
    scanpaths = {("p", "1"): "CABCAB", ("p", "2"): "CAA", ("p", "3"): "CA", ("q", "1"): "AB"}
    study = build_aoi_study(scanpaths)
    srs = compute_participant_srs(build_aoi_sequences(study, drop_first=True), 0.5, 0.5)
    p, q = (srs[study.participant_ids.index(name)] for name in "pq")
    first, second = np.array([[0, 0, 0.5], [0.75, 0, 0.125], [0.125, 0.5, 0]]), np.diag([0.5, 0, 0])
    np.testing.assert_array_equal(p.reshape(4, 4)[:3, :3], (first + second) / 2)
    assert np.isnan(q).all()


def test_adjusted_srs_equal_least_squares_participant_effects(monkeypatch):
    monkeypatch.setattr(state_sequences, "MAX_CELLS_PER_PASS", 100)  # several passes
    sequences, _ = generate_problem(0, n_items=6, is_seen=lambda p, item: item <= 1 + p % 5)
    design = np.hstack([np.eye(14)[sequences.participant], np.eye(6)[sequences.item]])
    expected = np.linalg.lstsq(design, compute_trial_srs(sequences, 0.3, 0.6))[0][:14]
    adjusted = compute_participant_srs(sequences, 0.3, 0.6)
    np.testing.assert_allclose(adjusted - adjusted[0], expected - expected[0], atol=1e-12)


def test_adjustment_is_identity_on_complete_design():
    sequences, _ = generate_problem(1)
    np.testing.assert_array_equal(
        compute_participant_srs(replace(sequences, adjust_items=True), 0.3, 0.6),
        compute_participant_srs(sequences, 0.3, 0.6),
    )


def test_fixation_without_state_is_skipped():
    gaze = build_trial_gaze([(1, 1), (1, 1), (np.nan, np.nan), (999, 1)], aoi="A")
    sequences = build_state_sequences(gaze, assign_grid_states(gaze, 1, 2), drop_first=True)
    assert sequences.state.tolist() == [0, 1]


@pytest.mark.parametrize("grid_size", [1, 6])
def test_state_count_limits(grid_size):
    gaze = build_trial_gaze([(1, 1)])
    with pytest.raises(Unavailable, match="2 to 25 states"):
        build_state_sequences(gaze, assign_grid_states(gaze, grid_size, grid_size), True)


def test_has_shared_aois():
    assert has_shared_aois(build_aoi_study({("p", "1"): "ABC", ("p", "2"): "ABD"}).gaze)
    assert has_shared_aois(build_aoi_study({("p", "1"): "ABC"}).gaze)
    assert not has_shared_aois(build_aoi_study({("p", "1"): "ABC", ("p", "2"): "ADE"}).gaze)


def test_whitened_effects_have_exchangeable_errors():
    def is_seen(participant, item):  # two lists, each a timed test
        return participant % 2 == item % 2 and item <= 1 + participant

    sequences, _ = generate_problem(2, n_items=12, is_seen=is_seen)
    design = sequences.design
    whitened = sequences.whitener.apply(design.adjust(np.eye(len(sequences.item))))
    # With unit noise per trial, the covariance is the identity less one direction per list.
    eigenvalues = np.linalg.eigvalsh(whitened @ whitened.T) * design.participant_counts.mean()
    np.testing.assert_allclose(eigenvalues, [0, 0, *np.ones(12)], atol=1e-10)
