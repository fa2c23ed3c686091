"""The neighbor model of the score: its fit by k, its permutations, its items and its trials."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from gazedash.arrays import Bools, Floats
from gazedash.figures import theme
from gazedash.figures.theme import Figure, Trace, escape_label, make_axis, make_figure
from gazedash.stats.metrics import RegressionMetrics

HISTOGRAM_BINS = 40
PIXELS_PER_CHARACTER, MAX_LABEL_LENGTH = 7, 40


def plot_metrics_by_k(
    metrics: Sequence[RegressionMetrics],
    k: int,
    baseline: RegressionMetrics,
    nested: RegressionMetrics | None,
) -> Figure:
    """Plot r above Q², for k from 1 up. A click gives `[k]`."""
    k_values = np.arange(1, len(metrics) + 1)
    traces: list[Trace] = []
    ranges = []
    for field, label, axis in (("r", "r", "y"), ("q2", "Q²", "y2")):
        values = np.array([getattr(one, field) for one in metrics], float)
        common = {"type": "scatter", "yaxis": axis, "showlegend": axis == "y2"}
        hover = f"k = %{{x}}<br>{label} = %{{y:.3f}}<extra></extra>"
        traces.append(
            common
            | {"name": "Gaze", "mode": "lines", "x": k_values, "y": values, "hovertemplate": hover}
            | {"customdata": k_values[:, None], "line": {"color": theme.GAZE, "width": 2}}
        )
        # A leave-one-out baseline's r can be -1 by construction, so only its Q² is drawn.
        reference_lines = [
            ("k chosen in folds", nested and getattr(nested, field), theme.INK, "dot"),
            ("Baseline", baseline.q2 if field == "q2" else None, theme.BASELINE, "dash"),
        ]
        reference_lines = [line for line in reference_lines if line[1] is not None]
        traces += [
            common
            | {"name": name, "mode": "lines", "x": k_values[[0, -1]], "y": [level, level]}
            | {"line": {"color": color, "dash": dash, "width": 1.5}, "hoverinfo": "skip"}
            for name, level, color, dash in reference_lines
        ]
        levels = np.array([line[1] for line in reference_lines], float)
        ranges.append(theme.compute_axis_range(values, levels))
        if k <= len(metrics):
            traces.append(
                common
                | {"name": "k in use", "mode": "markers", "x": [k], "y": [values[k - 1]]}
                | {"marker": {"color": theme.HIGHLIGHT, "size": 10}, "hoverinfo": "skip"}
            )
    return make_figure(
        traces,
        theme.FIRST_SCREEN_HEIGHT,
        xaxis=make_axis("Neighbours (k)", anchor="y2", range=[0, len(metrics) + 1]),
        yaxis=make_axis("r", domain=[0.54, 1], range=ranges[0]),
        yaxis2=make_axis("Q²", domain=[0, 0.46], range=ranges[1]),
    )


def plot_permutation_histogram(statistics: Floats) -> Figure:
    """Plot the permuted `statistics[1:]` with the real `statistics[0]`."""
    permuted = statistics[1:][np.isfinite(statistics[1:])]
    # Rounded, since a range of a few ulp cannot be cut into bins.
    counts, edges = np.histogram(permuted.round(10), HISTOGRAM_BINS)
    bars = {
        "type": "bar",
        "name": "Shuffled",
        "x": (edges[1:] + edges[:-1]) / 2,
        "y": counts,
        "marker": {"color": theme.BASELINE},
        "hovertemplate": "%{y} shuffles near r = %{x:.2f}<extra></extra>",
    }
    line = {
        "type": "scatter",
        "mode": "lines",
        "name": "Real data",
        "x": [statistics[0]] * 2,
        "y": [0, max(1, int(counts.max()))],
        "line": {"color": theme.HIGHLIGHT, "width": 2.5},
        "hovertemplate": "r = %{x:.3f}<extra></extra>",
    }
    return make_figure(
        [bars, line], 240, xaxis=make_axis("r"), yaxis=make_axis("Shuffles"), bargap=0.08
    )


def plot_item_statistics(
    items: Sequence[str], statistic: Floats, is_informative: Bools, name: str, neutral_value: float
) -> Figure:
    """Plot each item's `statistic`, called `name`, from `neutral_value`. A click gives `[item]`."""

    def make_bars(label: str, item_mask: Bools, color: str) -> Trace:
        rows = np.flatnonzero(item_mask & np.isfinite(statistic)).tolist()
        return {
            "type": "bar",
            "name": label,
            "x": [escape_label(items[row]) for row in rows],
            "y": statistic[rows] - neutral_value,
            "base": neutral_value,
            "customdata": [[items[row], statistic[row]] for row in rows],
            "hovertemplate": f"%{{x}}<br>{name} %{{customdata[1]:.2f}}<extra></extra>",
            "marker": {"color": color},
        }

    traces = [
        make_bars("Informative", is_informative, theme.GAZE),
        make_bars("Not informative", ~is_informative, theme.BASELINE),
    ]
    return make_figure(
        traces,
        240 + _get_label_height(items),
        barmode="overlay",
        showlegend=True,
        xaxis=_make_item_axis(items),
        yaxis=make_axis(name[0].upper() + name[1:]),
    )


def plot_participant_trials(trials: pd.DataFrame, is_graded: bool) -> Figure:
    """Plot one participant's rows of `item_predictions`. A click gives `[item, participant]`.

    The prediction of a trial without a scanpath has an open marker.
    """
    items, participant_ids = trials["item"].tolist(), trials["participant"].tolist()
    outcome, has_scanpath = trials["correct"].to_numpy(), trials["has_scanpath"].to_numpy(bool)
    all_trials = np.ones(len(trials), bool)

    def make_points(name: str, mask: Bools, column: str, **marker: Any) -> Trace:
        rows = np.flatnonzero(mask).tolist()
        return {
            "type": "scatter",
            "mode": "markers",
            "name": name,
            "x": [escape_label(items[row]) for row in rows],
            "y": trials[column].to_numpy()[rows],
            "customdata": [[items[row], participant_ids[row]] for row in rows],
            "hovertemplate": "%{x}<br>%{y:.3g}<extra>%{fullData.name}</extra>",
            "marker": {"size": 10, **marker},
        }

    baseline_line = {"color": theme.BASELINE, "width": 2}
    traces = [
        make_points(
            "Others' mean", all_trials, "baseline", symbol="line-ew", size=12, line=baseline_line
        )
    ]
    if is_graded:
        series = [("Predicted", all_trials, theme.GAZE, "circle")]
        y_axis = make_axis("Points")
    else:
        series = [
            ("Answered right", outcome == 1, theme.RIGHT, "circle"),
            ("Answered wrong", outcome == 0, theme.WRONG, "x"),
        ]
        y_axis = make_axis("Predicted chance of right", range=[-0.06, 1.06])
    traces += [
        make_points(name, mask & has_scanpath, "predicted", color=color, symbol=symbol)
        for name, mask, color, symbol in series
    ]
    for name, mask, color, symbol in series:
        if (mask & ~has_scanpath).any():
            marker = {"color": color, "symbol": f"{symbol}-open"}
            traces.append(
                make_points(f"{name}, no scanpath", mask & ~has_scanpath, "predicted", **marker)
            )
    if is_graded:
        diamond = {"color": theme.INK, "symbol": "diamond", "size": 7}
        traces.append(make_points("Observed", all_trials, "correct", **diamond))
    height = 260 + _get_label_height(items)
    return make_figure(traces, height, xaxis=_make_item_axis(items), yaxis=y_axis)


def _make_item_axis(items: Sequence[str]) -> dict[str, Any]:
    return make_axis(
        "Item",
        type="category",
        categoryarray=[escape_label(item) for item in items],
        showgrid=False,
        tickangle=-90,
        tickfont={"size": theme.SMALL_FONT_SIZE},
    )


def _get_label_height(items: Sequence[str]) -> int:
    """Return the pixels that the vertical item labels need under the axis."""
    return PIXELS_PER_CHARACTER * min(MAX_LABEL_LENGTH, max(map(len, items)))
