"""The difference between two density maps, on the stimulus."""

import numpy as np
import pandas as pd

from gazedash.arrays import Bools, Floats
from gazedash.figures import theme
from gazedash.figures.canvas import StimulusCanvas, make_canvas_figure
from gazedash.figures.groups.style import describe_contrast, find_differences
from gazedash.figures.theme import Figure, Trace

# Transparent at zero, so that the stimulus shows through.
COLOR_SCALE = [
    [0, "rgba(33,102,172,0.9)"],
    [0.499, "rgba(103,169,207,0)"],
    [0.501, "rgba(239,138,98,0)"],
    [1, "rgba(178,24,43,0.9)"],
]


def plot_density_difference(canvas: StimulusCanvas, table: pd.DataFrame) -> Figure:
    """Draw one map of `density_differences`, with an outline round each cluster that differs."""
    heatmap = make_difference_heatmap(table, describe_contrast(table))
    x, y = heatmap["x"], heatmap["y"]
    outline_x, outline_y = _trace_outline(find_differences(table).reshape(len(y), len(x)), x, y)
    outline = {
        **{"type": "scatter", "mode": "lines", "x": outline_x, "y": outline_y, "hoverinfo": "skip"},
        **{"name": "Cluster that differs", "line": {"color": theme.INK, "width": 1.5}},
    }
    return make_canvas_figure(
        [canvas], [heatmap, outline], theme.FIRST_SCREEN_HEIGHT, showlegend=True
    )


def make_difference_heatmap(table: pd.DataFrame, title_markup: str) -> Trace:
    """Make a heatmap from the columns x, y and difference, whose rows are ordered by y, then x."""
    x, y = table["x"].unique(), table["y"].unique()
    difference = table["difference"].to_numpy().reshape(len(y), len(x))
    limit = float(np.abs(difference).max()) or 1.0
    title = {"text": f"{title_markup} (even spread = 1)", "side": "right"}
    return {
        **{"type": "heatmap", "x": x, "y": y, "z": difference.round(3), "zsmooth": "best"},
        **{"colorscale": COLOR_SCALE, "zmin": -limit, "zmax": limit},
        "colorbar": theme.make_color_bar(title=title),
        "hovertemplate": "%{z:+.2f} times an even spread<extra></extra>",
    }


def _trace_outline(mask: Bools, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Return the edges between cells inside and outside `mask`, as segments separated by NaN."""
    padded = np.pad(mask, 1)
    segments = []
    for axis in (0, 1):
        row, column = np.nonzero(np.diff(padded, axis=axis))
        start = np.array([column - 1 + axis, row - axis]) - 0.5
        end = start + np.array([[1 - axis], [axis]])
        segments.append(np.stack([start, end, np.full(start.shape, np.nan)], axis=2).reshape(2, -1))
    column, row = np.hstack(segments)
    return x[0] + column * (x[1] - x[0]), y[0] + row * (y[1] - y[0])
