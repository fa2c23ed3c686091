"""Predicted against observed, as every model shows it."""

from collections.abc import Sequence

import numpy as np

from gazedash.arrays import Floats
from gazedash.figures import theme
from gazedash.figures.theme import Figure, Trace, escape_label, make_axis, make_figure

# SVG markers repaint slowly beyond this many. The trend and the statistics use every participant.
MAX_POINTS = 600
RANGE_STEP = 0.2  # of the observed range
MAX_RANGE_STEPS = 5  # by which predictions may extend the observed range at each end


def plot_predicted_against_observed(
    participant_ids: Sequence[str],
    observed: Floats,
    predicted: Floats,
    measure: str,
    selected_participant: str | None = None,
    height: int = theme.FIRST_SCREEN_HEIGHT,
) -> Figure:
    """Plot each participant who has both values. A click gives `[participant]`.

    An outlier that would flatten the other points is drawn as a triangle on the plot's edge.
    """
    complete_rows = np.flatnonzero(np.isfinite(observed) & np.isfinite(predicted)).tolist()
    # Participants are ordered by a hash of their gaze, so the first rows are a fair sample.
    visible_rows = complete_rows[:MAX_POINTS]
    x, y = observed[complete_rows], predicted[complete_rows]
    x_range = theme.compute_robust_range(x)
    inliers = x[(x_range[0] <= x) & (x <= x_range[1])]
    limits = np.array([inliers.min(), inliers.max()])
    y_range = _compute_stable_range(limits, y)
    slope, intercept = np.linalg.lstsq(np.vander(x, 2), y)[0]

    def make_points(rows: list[int], name: str, **marker: object) -> Trace:
        return {
            "type": "scatter",
            "mode": "markers",
            "name": name,
            "x": observed[rows],
            "y": predicted[rows],
            "text": [escape_label(participant_ids[row]) for row in rows],
            "customdata": [[participant_ids[row]] for row in rows],
            "hovertemplate": "%{text}<br>observed %{x:.4~g}<br>predicted %{y:.4~g}<extra></extra>",
            "marker": marker,
        }

    def make_line(ends: Floats, name: str, **style: object) -> Trace:
        trace = {"type": "scatter", "mode": "lines", "hoverinfo": "skip"}
        return {**trace, "name": name, "x": limits, "y": ends, "line": style}

    is_sample = len(visible_rows) < len(complete_rows)
    name = f"{len(visible_rows):,} of {len(x):,} participants" if is_sample else "Participants"
    points = make_points(
        visible_rows, name, color=theme.GAZE, size=5 if is_sample else 8, opacity=0.6
    )
    traces = [
        points | {"showlegend": is_sample},
        make_line(limits, "Perfect", color=theme.FAINT, width=1, dash="dash"),
        make_line(slope * limits + intercept, "Trend", color=theme.INK, width=1.5),
    ]
    click_values = [[participant_ids[row]] for row in complete_rows]
    clip_markers = theme.make_clip_markers(x, y, x_range, y_range, customdata=click_values)
    if clip_markers["x"]:
        traces.append(clip_markers)
    if selected_rows := [r for r in complete_rows if participant_ids[r] == selected_participant]:
        label = escape_label(selected_participant)
        traces.append(make_points(selected_rows, label, color=theme.HIGHLIGHT, size=12))
    return make_figure(
        traces,
        height,
        margin={"l": 58, "r": 12, "t": 30, "b": 50},
        xaxis=make_axis(f"Observed {escape_label(measure)}", range=x_range),
        yaxis=make_axis(f"Predicted {escape_label(measure)}", range=y_range),
    )


def _compute_stable_range(limits: Floats, predicted: Floats) -> list[float]:
    """Return `limits` widened in whole steps, so that the axis holds still as predictions move."""
    step = RANGE_STEP * np.ptp(limits) or 1
    excess = np.array([limits[0] - predicted, predicted - limits[1]])
    step_counts = np.ceil(excess / step)
    step_counts = np.where(step_counts <= MAX_RANGE_STEPS, step_counts, 0).max(axis=1, initial=0)
    return theme.compute_axis_range(limits + step_counts * [-step, step])
