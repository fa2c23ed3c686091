"""ROC curves beside a confusion matrix."""

from collections.abc import Sequence

import numpy as np

from gazedash.figures import theme
from gazedash.figures.theme import Figure, Trace, escape_label, make_axis, make_figure
from gazedash.stats.classification import ClassificationMetrics

UNIT_RANGE = [-0.02, 1.02]


def plot_classification(metrics: ClassificationMetrics, labels: Sequence[str]) -> Figure:
    """Draw one curve per level against the rest; with two levels, that of the second alone."""
    names = [escape_label(label) for label in labels]
    curves = list(zip(names, metrics.roc_curves, strict=True))[len(names) == 2 :]
    chance_line = {"color": theme.FAINT, "width": 1, "dash": "dash"}
    traces: list[Trace] = [
        {"type": "scatter", "mode": "lines", "name": name, "x": curve[:, 0], "y": curve[:, 1]}
        for name, curve in curves
    ]
    traces.append(
        {"type": "scatter", "mode": "lines", "name": "Chance", "line": chance_line}
        | {"x": [0, 1], "y": [0, 1], "hoverinfo": "skip"}
    )
    traces.append(
        {
            "type": "heatmap",
            "xaxis": "x2",
            "yaxis": "y2",
            "z": metrics.confusion / metrics.confusion.sum(axis=1, keepdims=True),
            "text": metrics.confusion.astype(str).tolist(),
            "texttemplate": "%{text}",
            "hovertemplate": "%{text} participants, %{z:.0%} of the level<extra></extra>",
            "colorscale": theme.SEQUENTIAL,
            "zmin": 0,
            "zmax": 1,
            "colorbar": theme.make_color_bar(tickformat=".0%", title={"text": "Of the level"}),
        }
    )
    ticks = {"tickvals": np.arange(len(names)), "ticktext": names, "showgrid": False}
    return make_figure(
        traces,
        xaxis=make_axis("False positive rate", range=UNIT_RANGE, domain=[0, 0.42]),
        yaxis=make_axis("True positive rate", range=UNIT_RANGE),
        xaxis2=make_axis("Predicted level", domain=[0.6, 1], anchor="y2", **ticks),
        yaxis2=make_axis("Observed level", anchor="x2", autorange="reversed", **ticks),
    )
