"""Effect sizes of a sender × receiver matrix."""

import numpy as np
import pandas as pd

from gazedash.figures import theme
from gazedash.figures.groups.style import (
    describe_contrast,
    describe_estimates,
    find_differences,
    format_axis_label,
)
from gazedash.figures.theme import Figure, escape_label, make_axis, make_figure

MIN_COLOR_LIMIT = 1.0  # so that small effects look pale


def plot_cell_differences(table: pd.DataFrame) -> Figure:
    """Draw one contrast of `transition_differences` or `sr_differences`."""
    states = pd.Index(table["sender"].unique())
    x, y = states.get_indexer(table["sender"]), states.get_indexer(table["receiver"])
    effect_size, text = np.full((len(states),) * 2, np.nan), np.empty((len(states),) * 2, object)
    effect_size[y, x] = table["effect_size"]
    text[y, x] = [
        f"{escape_label(sender)} → {escape_label(receiver)}<br>{estimate}"
        for sender, receiver, estimate in zip(
            table["sender"], table["receiver"], describe_estimates(table), strict=True
        )
    ]
    limit = max(MIN_COLOR_LIMIT, float(np.abs(np.nan_to_num(effect_size)).max()))
    title = {"text": f"{describe_contrast(table)} (Hedges' g)", "side": "right"}
    heatmap = {
        **{"type": "heatmap", "z": effect_size, "text": text.tolist(), "hoverinfo": "text"},
        **{"colorscale": theme.DIVERGING, "zmin": -limit, "zmax": limit, "xgap": 1, "ygap": 1},
        **{"colorbar": theme.make_color_bar(title=title), "hoverongaps": False},
    }
    is_different = find_differences(table)
    marks = {
        **{"type": "scatter", "mode": "markers", "name": "Differs", "hoverinfo": "skip"},
        **{"x": x[is_different], "y": y[is_different]},
        "marker": {"color": theme.INK, "size": 8, "line": {"color": "white", "width": 1}},
    }
    ticks = {
        **{"tickvals": list(range(len(states))), "ticktext": list(map(format_axis_label, states))},
        **{"showgrid": False, "ticks": "", "mirror": True, "constrain": "domain"},
    }
    limits = [-0.5, len(states) - 0.5]
    return make_figure(
        [heatmap, marks],
        max(380, 180 + 26 * len(states)),
        xaxis=make_axis("Sender", range=limits, **ticks),
        yaxis=make_axis("Receiver", range=limits[::-1], **ticks),
        showlegend=True,
    )
