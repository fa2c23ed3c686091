"""Each AOI's share of fixation time over the trial, for a level and its reference."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from gazedash.figures import theme
from gazedash.figures.canvas import get_axis_references
from gazedash.figures.groups.style import find_differences, format_axis_label, get_level_colors
from gazedash.figures.theme import Figure, Trace, make_axis, make_figure

ROW_PIXELS = 170


def plot_time_courses(table: pd.DataFrame, labels: Sequence[str]) -> Figure:
    """Draw one contrast of `time_course_differences`, with a subplot per AOI on a common scale.

    Each band is half the interval of the difference, so the bands part where it excludes 0.
    """
    if "time_ms" in table:
        table, time_title = table.assign(time=table["time_ms"] / 1000), "Time from onset (s)"
    else:
        table, time_title = table.assign(time=table["fixation"]), "Fixation number"
    times = table["time"].unique()
    half_bin = (times[1] - times[0]) / 2 if len(times) > 1 else 0.5
    time_range = [times[0] - half_bin, times[-1] + half_bin]
    aois = list(table["aoi"].unique())
    n_columns = len(aois) if len(aois) <= 4 else 3 if len(aois) in (5, 6, 9) else 4
    n_rows = ceil(len(aois) / n_columns)
    top = min(1.0, 1.15 * np.nanmax(table[["mean", "reference_mean"]].to_numpy(), initial=0.05))
    colors = get_level_colors(labels)
    traces: list[Trace] = []
    layout: dict[str, Any] = {"annotations": []}
    for cell, aoi in enumerate(aois, 1):
        rows = table[table["aoi"] == aoi].dropna(subset="difference")
        axes, time = get_axis_references(cell), rows["time"].to_numpy()
        margin = ((rows["high"] - rows["low"]) / 4).to_numpy()
        for label_column, mean_column in ("reference", "reference_mean"), ("level", "mean"):
            label, mean = table[label_column].iloc[0], rows[mean_column].to_numpy()
            color = colors.get(label, theme.MUTED)
            shared = {"type": "scatter", "mode": "lines", "legendgroup": label_column, **axes}
            band = {
                "x": np.append(time, time[::-1]),
                "y": np.append(mean + margin, (mean - margin)[::-1]).round(4),
                **{"fill": "toself", "fillcolor": color, "opacity": 0.2, "line": {"width": 0}},
                **{"hoverinfo": "skip", "showlegend": False},
            }
            line = {
                **{"x": time, "y": mean.round(4), "line": {"color": color, "width": 2}},
                **{"name": format_axis_label(label), "showlegend": cell == 1},
                "hovertemplate": "%{y:.1%} at %{x:.3~g}",
            }
            traces += [shared | band, shared | line]
        traces.append(_make_cluster_bars(rows, half_bin, -0.04 * top) | axes)

        x, y = axes.values()
        is_last_row = cell + n_columns > len(aois)
        is_first_column = (cell - 1) % n_columns == 0
        layout[f"xaxis{x[1:]}"] = make_axis(
            time_title if is_last_row else "", range=time_range, nticks=5
        )
        layout[f"yaxis{y[1:]}"] = make_axis(
            "Share" if is_first_column else "",
            **{"range": [-0.08 * top, top], "tickformat": ".0%", "nticks": 5},
            showticklabels=is_first_column,
        )
        layout["annotations"].append(
            {
                **{"xref": f"{x} domain", "yref": f"{y} domain", "x": 0, "y": 1},
                **{"xanchor": "left", "yanchor": "bottom", "showarrow": False},
                "text": f"<b>{format_axis_label(aoi)}</b>",
            }
        )
    next((one for one in traces[4::5] if len(one["x"])), traces[4])["showlegend"] = True
    grid = {"rows": n_rows, "columns": n_columns, "pattern": "independent", "xgap": 0.1}
    height = 150 + ROW_PIXELS * n_rows
    return make_figure(
        traces,
        height,
        grid=grid | {"ygap": 0.38},
        legend={"y": 1 + 26 / (height - 120)},
        margin={"t": 64},
        **layout,
    )


def _make_cluster_bars(rows: pd.DataFrame, half_bin: float, y: float) -> Trace:
    spans = rows[find_differences(rows)].groupby("cluster")["time"]
    x = np.column_stack([spans.min() - half_bin, spans.max() + half_bin, spans.min() * np.nan])
    return {
        **{"type": "scatter", "mode": "lines", "x": x.ravel(), "y": np.full(x.size, y)},
        **{"name": "Cluster that differs", "legendgroup": "cluster", "showlegend": False},
        **{"line": {"color": theme.INK, "width": 5}, "hoverinfo": "skip"},
    }
