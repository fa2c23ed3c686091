import numpy as np
import plotly.graph_objects as go
import pytest

from gazedash.figures.fit import plot_predicted_against_observed
from gazedash.figures.theme import compute_robust_range, make_clip_markers

PARTICIPANT_IDS = [f"p{index}" for index in range(40)]


@pytest.mark.parametrize("axis", ["x", "y"])
@pytest.mark.parametrize("outlier", [-500, 500])
def test_outlier_is_marked_and_does_not_widen_axes(axis, outlier):
    values = dict(zip("xy", np.random.default_rng(0).normal(size=(2, 40)), strict=True))
    values[axis][7] = outlier
    figure = go.Figure(plot_predicted_against_observed(PARTICIPANT_IDS, *values.values(), "span"))
    for name, coordinates in values.items():
        low, high = figure.layout[f"{name}axis"].range
        others = np.delete(coordinates, 7)
        assert low < others.min() and others.max() < high < low + 2 * np.ptp(others)
    marker = figure.data[-1]
    assert (marker.customdata, marker.text) == ((["p7"],), (str(outlier),))
    assert marker[axis][0] in figure.layout[f"{axis}axis"].range


@pytest.mark.parametrize("values", [[0] * 30 + [1] * 2, np.arange(10) ** 2, [3, 3, 3]])
def test_robust_range_keeps_rare_levels_and_skewed_values(values):
    value_range = compute_robust_range(values)
    assert make_clip_markers(range(len(values)), values, y_range=value_range)["x"] == []
