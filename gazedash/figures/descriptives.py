"""Distributions and correlations of many variables, each set in one figure."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from gazedash.analysis.descriptives import Correlations, Distribution
from gazedash.arrays import Floats
from gazedash.figures import theme
from gazedash.figures.fit import MAX_POINTS
from gazedash.figures.labels import truncate_label
from gazedash.figures.theme import Figure, Trace, escape_label, make_axis, make_figure
from gazedash.formatting import format_number

MAX_HISTOGRAM_COLUMNS = 7
HISTOGRAM_HEIGHT = 104  # pixels
# The layout of a histogram in its unit cell.
BARS_WIDTH, BARS_HEIGHT, TITLE_Y, LIMITS_Y = 0.86, 0.5, 0.64, -0.12
MEASURE_COLOR = "#8db8d4"
MAX_ANNOTATED_VARIABLES = 12  # for r to be written in the cells
CORRELATION_ROW_HEIGHT = 16  # pixels, at least, so that every label fits

Label = tuple[float, float, str]


def plot_histograms(distributions: Mapping[str, Distribution], scores: Collection[str]) -> Figure:
    """Draw small multiples on one pair of axes, which is much faster. A click gives `[name]`."""
    n_rows = math.ceil(len(distributions) / MAX_HISTOGRAM_COLUMNS)
    n_columns = max(4, math.ceil(len(distributions) / n_rows))
    bars: dict[str, list[Any]] = {
        key: [] for key in ("x", "y", "base", "width", "hovertext", "customdata")
    }
    colors: list[str] = []
    titles, minima, maxima, axis_points = [], [], [], []
    for index, (name, distribution) in enumerate(distributions.items()):
        left, base = index % n_columns, -(index // n_columns)
        counts, edges = distribution.counts, distribution.edges
        n_bins = len(counts)
        bin_width = BARS_WIDTH / n_bins
        bars["x"] += (left + bin_width * (np.arange(n_bins) + 0.5)).round(4).tolist()
        bars["y"] += (BARS_HEIGHT * counts / counts.max()).round(4).tolist()
        bars["base"] += [base] * n_bins
        bars["width"] += [round(min(0.88 * bin_width, 0.25), 4)] * n_bins
        bars["hovertext"] += [
            f"<b>{escape_label(name)}</b><br>"
            f"{low:.4g} to {high:.4g}: {count:,} of {distribution.n:,}"
            for low, high, count in zip(edges[:-1], edges[1:], counts, strict=True)
        ]
        bars["customdata"] += [[name]] * n_bins
        colors += [theme.GAZE if name in scores else MEASURE_COLOR] * n_bins
        titles.append((left, base + TITLE_Y, truncate_label(name, 140 // n_columns)))
        minima.append((left, base + LIMITS_Y, _format_limit(distribution.minimum)))
        maxima.append((left + BARS_WIDTH, base + LIMITS_Y, _format_limit(distribution.maximum)))
        axis_points += [(left, base), (left + BARS_WIDTH, base), (None, None)]
    x, y = map(list, zip(*axis_points, strict=True))
    line = {"color": theme.FAINT, "width": 1}
    traces = [
        {"type": "bar", **bars, "hoverinfo": "text", "marker": {"color": colors}},
        {"type": "scatter", "mode": "lines", "x": x, "y": y, "line": line, "hoverinfo": "skip"},
        _make_text_trace(titles, "right", theme.FONT_SIZE, theme.INK),
        _make_text_trace(minima, "right", theme.SMALL_FONT_SIZE, theme.MUTED),
        _make_text_trace(maxima, "left", theme.SMALL_FONT_SIZE, theme.MUTED),
    ]
    hidden_axis = {"visible": False, "fixedrange": True}
    return make_figure(
        traces,
        n_rows * HISTOGRAM_HEIGHT + (50 if n_rows == 1 else 0),
        xaxis={**hidden_axis, "range": [-0.02, n_columns - 1 + BARS_WIDTH + 0.02]},
        yaxis={**hidden_axis, "range": [0.76 - n_rows, 0.76]},
        margin={"l": 0, "r": 0, "t": 0, "b": 0},
        showlegend=False,
    )


def plot_correlations(names: Sequence[str], correlations: Correlations) -> Figure:
    """Draw the lower triangle. A click gives `[column variable, row variable]`."""
    count = len(names)
    r = np.where(np.tri(count, k=-1, dtype=bool), correlations.r[:count, :count], np.nan)[1:, :-1]
    labels, positions = [truncate_label(name, 24) for name in names], np.arange(count - 1)
    heatmap = {
        "type": "heatmap",
        "z": r.round(4),
        "x": positions,
        "y": positions,
        "xgap": 1,
        "ygap": 1,
        "colorscale": theme.DIVERGING,
        "zmin": -1,
        "zmax": 1,
        "hoverinfo": "skip",
        "colorbar": theme.make_color_bar(title={"text": "r"}, tickvals=[-1, -0.5, 0, 0.5, 1])
        | {"len": 150, "lenmode": "pixels", "y": 1, "yanchor": "top"},
    }
    if count <= MAX_ANNOTATED_VARIABLES:
        heatmap["text"] = [["" if np.isnan(v) else format_number(v) for v in row] for row in r]
        heatmap["texttemplate"] = "%{text}"
        heatmap["textfont"] = {"size": theme.SMALL_FONT_SIZE}
    # A heatmap's click events carry no customdata, so invisible markers receive them.
    rows, columns = np.nonzero(np.isfinite(r))
    pairs = [
        [names[column], names[row + 1]] for row, column in np.argwhere(np.isfinite(r)).tolist()
    ]
    cell_statistics = zip(pairs, correlations.n[rows + 1, columns], r[rows, columns], strict=True)
    markers = {
        "type": "scatter",
        "mode": "markers",
        "x": columns,
        "y": rows,
        "marker": {"symbol": "square", "size": min(60, 400 / count), "opacity": 0},
        "customdata": pairs,
        "hoverinfo": "text",
        "hovertext": [
            f"{escape_label(second)} and {escape_label(first)}<br>n {n:,}, r {format_number(value)}"
            for (first, second), n, value in cell_statistics
        ],
    }
    axis = {"tickvals": positions, "ticks": "", "showline": False, "showgrid": False}
    axis |= {"tickfont": {"size": theme.SMALL_FONT_SIZE}, "fixedrange": True}
    tick_angle = -40 if count <= 20 else -90
    return make_figure(
        [heatmap, markers],
        max(int(np.clip(150 + 42 * count, 300, 520)), 150 + CORRELATION_ROW_HEIGHT * count),
        xaxis={
            **axis,
            "ticktext": labels[:-1],
            "tickangle": tick_angle,
            "range": [-0.5, count - 1.5],
        },
        yaxis={**axis, "ticktext": labels[1:], "range": [count - 1.5, -0.5]},
        margin={"l": 8, "r": 8, "t": 4, "b": 8},
        showlegend=False,
    )


def plot_pair(
    participant_ids: Sequence[str], x: Floats, y: Floats, names: tuple[str, str]
) -> Figure:
    """Draw a scatter plot. A click gives `[participant]`."""
    indices = np.flatnonzero(np.isfinite(x) & np.isfinite(y))[:MAX_POINTS]
    x, y = x[indices], y[indices]
    customdata = [[participant_ids[index]] for index in indices]
    points = {
        "type": "scatter",
        "mode": "markers",
        "x": x,
        "y": y,
        "text": [escape_label(participant_ids[index]) for index in indices],
        "customdata": customdata,
        "hovertemplate": "%{text}<br>%{x:.4~g}, %{y:.4~g}<extra></extra>",
        "marker": {"color": theme.GAZE, "size": 7, "opacity": 0.55},
        "showlegend": False,
    }
    x_range, y_range = theme.compute_robust_range(x), theme.compute_robust_range(y)
    return make_figure(
        [points, theme.make_clip_markers(x, y, x_range, y_range, customdata=customdata)],
        320,
        xaxis=make_axis(truncate_label(names[0], 40), range=x_range),
        yaxis=make_axis(truncate_label(names[1], 40), range=y_range),
        margin={"l": 52, "r": 8, "t": 26, "b": 48},
    )


def _make_text_trace(labels: Sequence[Label], side: str, size: int, color: str) -> Trace:
    x, y, text = map(list, zip(*labels, strict=True))
    return {
        "type": "scatter",
        "mode": "text",
        "x": x,
        "y": y,
        "text": text,
        "hoverinfo": "skip",
        "textposition": f"middle {side}",
        "textfont": {"size": size, "color": color},
    }


def _format_limit(value: float) -> str:
    return (f"{value:,.0f}" if 100 <= abs(value) < 1e7 else f"{value:z.3g}").replace("-", "−")
