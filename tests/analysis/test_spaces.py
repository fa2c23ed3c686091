import numpy as np
import pandas as pd
import pytest

from gazedash.analysis import spaces
from gazedash.errors import Unavailable
from tests.analysis.successor.studies import build_aoi_study, build_trial_gaze


def get_state_numbers(states):
    return (states.state + 1).tolist()


@pytest.mark.parametrize("screen", [(800, 600), (1024, 768), (1366, 768), (1920, 1080), (333, 77)])
def test_screen_states_equal_integer_arithmetic(screen):
    width, height = screen
    points = [(x, y) for x in range(-3, width + 3) for y in (height // 2, x * height // width)]
    points += [(width // 2, y) for y in range(-3, height + 3)]
    x, y = np.array(points).T
    ring = np.minimum(
        4, np.maximum(abs(10 * x - 5 * width) // width, abs(10 * y - 5 * height) // height)
    )
    expected = {
        "radiating": ring + 1,
        "vertical": np.where(ring == 4, 5, 1 + (10 * y - height) // (2 * height)),
        "horizontal": np.where(ring == 4, 5, 1 + (10 * x - width) // (2 * width)),
    }
    gaze = build_trial_gaze(points, screen)
    for space, states in expected.items():
        assert get_state_numbers(spaces.assign_screen_states(gaze, space, 10)) == states.tolist()


def test_off_screen_fixations():
    gaze = build_trial_gaze([(-50, -1e9), (5000, 250), (500, 500), (1000, 499)])
    for space in ("radiating", "vertical", "horizontal"):
        assert get_state_numbers(spaces.assign_screen_states(gaze, space, 10)) == [5, 5, 5, 5]
    assert get_state_numbers(spaces.assign_grid_states(gaze, 3, 3)) == [1, 6, 8, 9]


def test_border_percent_scales_rings_and_bands():
    gaze = build_trial_gaze(
        [(x, 250) for x in (200, 201, 275, 276, 349, 350, 500, 574, 575, 799, 800)]
    )
    radiating, horizontal = (
        spaces.assign_screen_states(gaze, s, 20) for s in ("radiating", "horizontal")
    )
    assert get_state_numbers(radiating) == [5, 4, 4, 3, 3, 3, 1, 1, 2, 4, 5]
    assert get_state_numbers(horizontal) == [5, 1, 1, 1, 1, 2, 3, 3, 3, 4, 5]


def test_border_includes_its_inner_edge():
    gaze = build_trial_gaze([(x, 250) for x in range(1000)])
    for border in range(1, 41):
        edge, states = (
            10 * border,
            spaces.assign_screen_states(gaze, "horizontal", border).state + 1,
        )
        assert states[[edge, edge + 1, 999 - edge, 1000 - edge]].tolist() == [5, 1, 4, 5]


def test_grid_order_and_edges():
    states = spaces.assign_grid_states(
        build_trial_gaze([(0, 0), (249, 249), (250, 0), (0, 250), (999, 499)]), 2, 4
    )
    assert get_state_numbers(states) == [1, 1, 2, 5, 8]
    assert states.names[4] == "row 2, column 1"


def test_hotspots_ranked_by_dwell_without_outliers():
    points = [(100, 100)] * 6 + [(900, 100)] * 2 + [(500, 400)] * 3 + [(99_000, 100)]
    gaze = build_trial_gaze(points, duration_ms=[100.0] * 6 + [900.0] * 2 + [50.0] * 3 + [10.0])
    states = spaces.assign_hotspot_states(gaze, 3, seed=0)
    assert get_state_numbers(states) == [2] * 6 + [1] * 2 + [3] * 3 + [1]
    np.testing.assert_allclose(states.centers[0], [(900, 100), (100, 100), (500, 400)])


def test_fewer_hotspots_than_requested():
    states = spaces.assign_hotspot_states(build_trial_gaze([(1, 1), (1, 1), (9, 9)]), 5, seed=0)
    assert get_state_numbers(states) == [1, 1, 2]
    assert np.isnan(states.centers[0, 2:]).all()


def test_missing_position_has_no_state():
    gaze = build_trial_gaze([(500, 250), (np.nan, np.nan)], aoi="A")
    assignments = [
        spaces.assign_screen_states(gaze, "vertical", 10),
        spaces.assign_grid_states(gaze, 3, 3),
        spaces.assign_hotspot_states(gaze, 2, seed=0),
    ]
    assert [states.state[1] for states in assignments] == [spaces.NO_STATE] * 3


def test_role_and_aoi_states():
    aois = pd.DataFrame({"item": "i", "aoi": ["A", "B"], "role": ["target", "question"]})
    gaze = build_aoi_study({("p", "i"): ["B", None, "A"]}, aois=aois).gaze
    assert get_state_numbers(spaces.assign_role_states(gaze)) == [1, 4, 2]
    assert get_state_numbers(spaces.assign_aoi_states(gaze)) == [2, 3, 1]


def test_missing_inputs_raise_unavailable():
    without_positions, without_screen = (
        build_aoi_study({("p", "i"): "AB"}).gaze,
        build_trial_gaze([(1, 1)], screen=None),
    )
    for assign_states, hint in [
        (lambda: spaces.assign_screen_states(without_positions, "radiating", 10), "Add x and y"),
        (lambda: spaces.assign_hotspot_states(without_positions, 5, 0), "Add x and y"),
        (lambda: spaces.assign_grid_states(without_screen, 3, 3), "screen ="),
        (lambda: spaces.assign_role_states(without_positions), "Give AOIs a role"),
        (lambda: spaces.assign_aoi_states(without_screen), "Add aois.csv"),
    ]:
        with pytest.raises(Unavailable, match=hint):
            assign_states()
