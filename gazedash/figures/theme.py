"""The shared Plotly template, palette and figure helpers."""

import html
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Figure = dict[str, Any]
Trace = dict[str, Any]

FONT = "Inter, 'Segoe UI', system-ui, -apple-system, 'Helvetica Neue', Arial, sans-serif"
INK, MUTED, FAINT, GRID = "#1c2733", "#566370", "#9aa5b1", "#e9edf1"
AXIS_PADDING = 0.07  # at each end of an axis, as a share of the values' range
OUTLIER_FENCE = 3  # interquartile ranges beyond the quartiles: Tukey's "far out" values
# Pixels. A figure this high fits below the answer card of a 1366 × 768 window.
FIRST_SCREEN_HEIGHT = 360
FONT_SIZE, SMALL_FONT_SIZE = 13, 12  # legible on a projector; use nothing smaller

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, VERMILION = "#0072b2", "#e69f00", "#009e73", "#d55e00"
PURPLE, SKY = "#cc79a7", "#56b4e9"
PALETTE = (BLUE, ORANGE, GREEN, PURPLE, SKY, VERMILION, "#6b5ca5", "#8c6d31")

ROLE_COLORS = {"question": BLUE, "target": GREEN, "distractor": ORANGE, "other": "#d3d9df"}
GAZE, BASELINE, HIGHLIGHT = BLUE, FAINT, VERMILION
RIGHT, WRONG = "#00735a", VERMILION

# Red is positive, blue negative, and white zero when the range is symmetric.
DIVERGING = [[0, "#2166ac"], [0.25, "#8fc0dc"], [0.5, "#ffffff"], [0.75, "#f2a385"], [1, "#b2182b"]]
SEQUENTIAL = [[0, "#f7fbff"], [0.35, "#b3d3e8"], [0.7, "#3d8cc3"], [1, "#08306b"]]

PLOT_CONFIG: Any = {"displayModeBar": False, "showSendToCloud": False}

# The layout title of a simulated study's figure when it is saved or returned to Python.
SIMULATED_MARK = {
    "text": "Simulated data",
    "font": {"size": 10, "color": MUTED},
    "x": 0.995,
    "xanchor": "right",
    "y": 0,
    "yanchor": "bottom",
    "pad": {"b": 4},
}

# Otherwise Plotly measures every tick label for overflow, which takes a third of a repaint.
_SKIP_OVERFLOW_CHECK = {"ticklabeloverflow": "allow"}
_AXIS = {
    **_SKIP_OVERFLOW_CHECK,
    "automargin": True,
    "gridcolor": GRID,
    "linecolor": FAINT,
    "showline": True,
    "tickcolor": FAINT,
    "ticklen": 4,
    "ticklabelstandoff": 3,
    "ticks": "outside",
    "tickfont": {"color": MUTED},
    "title": {"font": {"size": FONT_SIZE + 1}, "standoff": 8},
    "zeroline": False,
}
_TEMPLATE = {
    "layout": {
        "font": {"family": FONT, "size": FONT_SIZE, "color": INK},
        "colorway": list(PALETTE),
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        # Wide enough for axis titles and a legend: Plotly draws twice if it must widen a margin.
        "margin": {"l": 68, "r": 20, "t": 42, "b": 56},
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": "white", "bordercolor": FAINT, "font": {"color": INK}},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
}


def make_figure(traces: Iterable[Trace], height: int = 380, **layout: Any) -> Figure:
    """Traces may hold numpy arrays. Their keys must be valid for `plotly.graph_objects`."""
    return {"data": list(traces), "layout": {"template": _TEMPLATE, "height": height, **layout}}


def make_axis(title: str = "", **options: Any) -> dict[str, Any]:
    return {"title": {"text": title}, **options}


def compute_axis_range(*values: ArrayLike) -> list[float]:
    """Return a padded range over all finite `values`. Fixed ranges make a repaint faster."""
    finite_values = _concatenate_finite(values)
    low, high = (finite_values.min(), finite_values.max()) if len(finite_values) else (0, 0)
    padding = AXIS_PADDING * ((high - low) or abs(high) or 1)
    return [float(low - padding), float(high + padding)]


def compute_robust_range(*values: ArrayLike, include: ArrayLike = ()) -> list[float]:
    """Return a padded range without outliers that would flatten the other `values`.

    Values beyond OUTLIER_FENCE interquartile ranges are left out if they would more than double
    the range. The range always covers `include`. Mark what it cuts with `make_clip_markers`.
    """
    finite_values = _concatenate_finite(values)
    full_range = compute_axis_range(finite_values, include)
    if not len(finite_values):
        return full_range
    lower, upper = np.quantile(finite_values, [0.25, 0.75])
    fence = OUTLIER_FENCE * (upper - lower)
    is_inlier = (lower - fence <= finite_values) & (finite_values <= upper + fence)
    inlier_range = compute_axis_range(finite_values[is_inlier], include)
    return inlier_range if fence and np.ptp(full_range) > 2 * np.ptp(inlier_range) else full_range


def make_clip_markers(
    x: ArrayLike,
    y: ArrayLike,
    x_range: Sequence[float] | None = None,
    y_range: Sequence[float] | None = None,
    **options: Any,
) -> Trace:
    """Return triangles on the plot's edge for the bars or points beyond an axis range.

    Parameters
    ----------
    x, y : array-like of shape (n_points,)
        The true positions. An axis without a range may be categorical.
    x_range, y_range : sequence of two floats, optional
        The visible range of each axis that cuts values.
    **options
        Further trace attributes, such as `xaxis`. `customdata` has one entry per point.

    Returns
    -------
    dict
        A scatter trace whose hover text gives the true value. It is empty, and absent from the
        legend, if nothing is cut.
    """
    positions = {"x": np.asarray(x), "y": np.asarray(y)}
    symbols = np.full(len(positions["x"]), "", dtype=object)
    true_values = np.full(len(symbols), np.nan)
    for axis, limits, directions in (("x", x_range, "left right"), ("y", y_range, "down up")):
        if limits is None:
            continue
        values = positions[axis].astype(float)
        beyond_masks = (values < min(limits), values > max(limits))
        for is_beyond, direction in zip(beyond_masks, directions.split(), strict=True):
            symbols[is_beyond], true_values[is_beyond] = f"triangle-{direction}", values[is_beyond]
        positions[axis] = np.clip(values, min(limits), max(limits))
    rows = np.flatnonzero(symbols != "")
    if "customdata" in options:
        options["customdata"] = [options["customdata"][row] for row in rows]
    return {
        "type": "scatter",
        "mode": "markers",
        "name": "Beyond the axis",
        "x": positions["x"][rows].tolist(),
        "y": positions["y"][rows].tolist(),
        "text": [f"{value:.4g}" for value in true_values[rows]],
        "hovertemplate": "%{text}, beyond the axis<extra></extra>",
        "marker": {"symbol": symbols[rows].tolist(), "size": 11, "color": INK},
        "cliponaxis": False,
        "showlegend": bool(len(rows)),
        **options,
    }


def _concatenate_finite(arrays: Sequence[ArrayLike]) -> NDArray[np.float64]:
    values = np.concatenate([np.ravel(array) for array in arrays]).astype(float)
    return values[np.isfinite(values)]


def make_label_trace(
    x: ArrayLike, y: ArrayLike, texts: list[str], position: str, size: int
) -> Trace:
    """Return text labels as a trace, which draws several times faster than annotations."""
    return {
        **{"type": "scatter", "mode": "markers+text", "x": x, "y": y, "text": texts},
        **{"marker": {"size": 6, "opacity": 0}, "cliponaxis": False},  # offsets the text
        **{"textposition": position, "textfont": {"size": size}},
        **{"hoverinfo": "skip", "showlegend": False},
    }


def make_color_bar(**options: Any) -> dict[str, Any]:
    ticks = {
        "nticks": 5,
        "tickfont": {"size": SMALL_FONT_SIZE, "color": MUTED},
        **_SKIP_OVERFLOW_CHECK,
    }
    return {"thickness": 9, "outlinewidth": 0, **ticks, **options}


def escape_label(label: object) -> str:
    """Escape a user's id or label, which Plotly would otherwise parse as markup or a template."""
    return html.escape(str(label), quote=False).replace("%{", "%&#123;").replace("$", "&#36;")
