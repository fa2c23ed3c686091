"""Heatmaps of state-by-state matrices: sender on x, receiver on y, and white at zero."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np

from gazedash.analysis.successor.model import SuccessorModel
from gazedash.arrays import Floats
from gazedash.figures import theme
from gazedash.figures.canvas import get_axis_references
from gazedash.figures.theme import Figure, Trace, escape_label, make_axis, make_figure

Domain = tuple[float, float]

MAX_COMPONENTS = 5
MAX_TICKS = 9
COMPONENT_GAP = 0.1  # as a share of a component's width
KEY_LINE_LENGTH, MAX_KEY_LINES = 42, 2


def plot_weights(weights: Floats, state_names: Sequence[str], measure_label: str) -> Figure:
    """Plot the (n_states, n_states) weights, with their unit above and a color bar."""
    trace = make_matrix_trace(weights, "Weight", 1, weights)
    names = [f"{number} ({escape_label(name)})" for number, name in enumerate(state_names, 1)]
    trace |= {
        "text": [[f"from {sender} to {receiver}" for sender in names] for receiver in names],
        "hovertemplate": "%{text}: %{z:.3~g}<extra></extra>",
        "colorbar": theme.make_color_bar(len=0.8, xpad=4),
    }
    key = _wrap_key(f"Change in {measure_label} per SD of the cell")
    return make_figure(
        [trace],
        theme.FIRST_SCREEN_HEIGHT,
        annotations=[make_title_annotation(1, key, yshift=4)],
        margin={"l": 42, "r": 58, "t": 42, "b": 44},
        **make_matrix_axes(len(weights), 1, (0, 1)),
    )


def plot_components(model: SuccessorModel, measure_label: str) -> Figure:
    """Plot the strongest mean components in a row, on one color scale."""
    n_states, components = len(model.weights), model.components[:MAX_COMPONENTS]
    # The components are one heatmap, since each further trace or axis slows a repaint.
    gap = math.ceil(n_states * COMPONENT_GAP)
    stride = n_states + gap
    offsets = np.arange(len(components)) * stride
    padded = np.pad(components, ((0, 0), (0, 0), (0, gap)), constant_values=np.nan)
    row = padded.transpose(1, 0, 2).reshape(n_states, len(components) * stride)
    heatmap = make_matrix_trace(row, "Component", 1, components) | {
        "text": np.broadcast_to(np.arange(row.shape[1]) % stride + 1, row.shape),
        "colorbar": theme.make_color_bar(len=0.9, title={"text": "Loading", "side": "right"}),
    }
    corners = n_states * np.array([[0, 1, 1, 0, 0, np.nan], [0, 0, 1, 1, 0, np.nan]]) + 0.5
    frames = {
        "type": "scatter",
        "mode": "lines",
        "x": np.add.outer(offsets, corners[0]).ravel(),
        "y": np.tile(corners[1], len(components)),
        "line": {"color": theme.FAINT, "width": 1},
        "hoverinfo": "skip",
    }
    titles = [
        f"<b>Component {number}</b><br>{share:.0%} of variance"
        for number, share in enumerate(model.captured[:MAX_COMPONENTS], 1)
    ]
    centers = offsets + (n_states + 1) / 2
    labels = theme.make_label_trace(
        centers, [0.5] * len(titles), titles, "top center", theme.FONT_SIZE
    )
    axes, ticks = make_matrix_axes(n_states, 1, (0, 1)), list_state_ticks(n_states)
    axes["xaxis"] |= {
        "title": {"text": f"Sender (red goes with higher {escape_label(measure_label)})"},
        "range": [0.4, MAX_COMPONENTS * stride - gap + 0.6],
        "tickvals": np.add.outer(offsets, ticks).ravel(),
        "ticktext": ticks * len(components),
        "showline": False,
    }
    axes["yaxis"] |= {"showline": False, "range": [n_states + 0.6, 0.4]}
    margin = {"l": 44, "r": 84, "t": 42, "b": 48}
    return make_figure([heatmap, frames, labels], 260, showlegend=False, margin=margin, **axes)


def make_matrix_trace(matrix: Floats, name: str, subplot: int, scale_values: Floats) -> Trace:
    """Make a heatmap on the axes `subplot`, with a symmetric scale that covers `scale_values`."""
    limit = float(np.abs(scale_values).max(initial=0)) or 1.0
    return {
        "type": "heatmap",
        "name": name,
        "x0": 1,
        "y0": 1,
        "z": matrix,
        "hoverongaps": False,
        "colorscale": theme.DIVERGING,
        "zmin": -limit,
        "zmax": limit,
        "text": np.tile(np.arange(1, len(matrix) + 1), (len(matrix), 1)),
        "hovertemplate": f"from %{{text}} to %{{y}}: %{{z:.3~g}}<extra>{name}</extra>",
        **get_axis_references(subplot),
    }


def make_matrix_axes(
    n_states: int, subplot: int, x_domain: Domain, y_domain: Domain = (0, 1)
) -> dict[str, Any]:
    x, y = get_axis_references(subplot).values()
    options = {
        "tickvals": list_state_ticks(n_states),
        "ticks": "",
        "showgrid": False,
        "mirror": True,
        "constrain": "domain",
        "fixedrange": True,
        "automargin": False,
    }
    limits = [0.5, n_states + 0.5]
    return {
        f"xaxis{x[1:]}": make_axis("Sender", anchor=y, domain=x_domain, range=limits, **options),
        f"yaxis{y[1:]}": make_axis(
            "Receiver", anchor=x, domain=y_domain, range=limits[::-1], scaleanchor=x, **options
        ),
    }


def list_state_ticks(n_states: int) -> list[int]:
    return list(range(1, n_states + 1, math.ceil(n_states / MAX_TICKS)))


def make_title_annotation(subplot: int, text: str, **options: Any) -> dict[str, Any]:
    """Make an annotation centered above the axes `subplot`. `text` is Plotly markup."""
    x, y = get_axis_references(subplot).values()
    position = {"xref": f"{x} domain", "yref": f"{y} domain", "x": 0.5, "y": 1, "yanchor": "bottom"}
    font = {"size": theme.FONT_SIZE}
    return {**position, "text": text, "showarrow": False, "font": font, **options}


def _wrap_key(text: str) -> str:
    """Wrap plain text. A long measure name is cut in the middle, so that its suffix stays."""
    lines = textwrap.wrap(text, KEY_LINE_LENGTH)
    if len(lines) > MAX_KEY_LINES:
        lines = [text[: KEY_LINE_LENGTH - 1] + "…", text[-KEY_LINE_LENGTH:]]
    return "<br>".join(map(escape_label, lines))
