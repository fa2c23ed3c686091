"""Dot plots: participants' AOI metrics, and the items that differ most."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gazedash.figures import theme
from gazedash.figures.groups.style import find_differences, format_axis_label, get_level_colors
from gazedash.figures.theme import Figure, Trace, escape_label, make_axis, make_figure
from gazedash.formatting import format_p_value

BAND_HEIGHT = 0.8  # of the distance between two AOIs
MIN_ROW_PIXELS = 9
GOLDEN_RATIO = (1 + 5**0.5) / 2  # its multiples spread dots evenly, with no random numbers


def plot_participant_metrics(
    means: pd.DataFrame,
    metric: str,
    title: str,
    labels: Sequence[str],
    aois: Sequence[str],
    different_aois: Sequence[str],
) -> Figure:
    """Draw a dot per row of `aoi_means` and a bar at each level's mean, in a band per AOI."""
    means = means[means["aoi"].isin(aois)].dropna(subset=metric)
    row_height = BAND_HEIGHT / len(labels)
    level_means = means.groupby(["level", "aoi"])[metric].mean()
    x_range = theme.compute_robust_range(means[metric], include=level_means)
    traces: list[Trace] = []
    all_x: list[float] = []
    all_y: list[float] = []
    all_ids: list[list[str]] = []
    for index, (label, color) in enumerate(get_level_colors(labels).items()):
        rows = means[means["level"] == label]
        center = pd.Index(aois).get_indexer(rows["aoi"]) + (index + 0.5) * row_height
        center = center - BAND_HEIGHT / 2
        jitter = (rows.groupby("aoi").cumcount().to_numpy() * GOLDEN_RATIO + 0.5) % 1 - 0.5
        x, y = rows[metric].to_numpy(), (center + 0.7 * row_height * jitter).round(3)
        ids = [[name] for name in rows["participant"]]
        all_x, all_y, all_ids = [*all_x, *x], [*all_y, *y], all_ids + ids
        traces.append(
            {
                **{"type": "scatter", "mode": "markers", "name": format_axis_label(label)},
                **{"x": x, "y": y, "customdata": ids},
                "text": list(map(escape_label, rows["participant"])),
                "marker": {"color": color, "size": 6, "opacity": 0.55},
                "hovertemplate": "%{text}: %{x:.3~g}",
            }
        )
        bars = rows.assign(center=center).groupby("center")[metric].mean()
        traces.append(
            {
                **{"type": "scatter", "mode": "lines", "name": "Mean", "showlegend": False},
                "x": np.outer(bars, [1, 1, np.nan]).ravel(),
                "y": np.add.outer(bars.index, row_height * np.array([-0.5, 0.5, np.nan])).ravel(),
                "line": {"color": theme.INK, "width": 2.5},
                "hovertemplate": f"{escape_label(label)}: mean %{{x:.3~g}}<extra></extra>",
            }
        )
    traces.append(theme.make_clip_markers(all_x, all_y, x_range, customdata=all_ids))
    tick_labels = [
        f"<b>{format_axis_label(aoi)} *</b>" if aoi in different_aois else format_axis_label(aoi)
        for aoi in aois
    ]
    height = max(theme.FIRST_SCREEN_HEIGHT, 100 + MIN_ROW_PIXELS * len(aois) * len(labels))
    return make_figure(
        traces,
        height,
        xaxis=make_axis(f"{title} (* differs)" if different_aois else title, range=x_range),
        yaxis=_make_label_axis(tick_labels),
        legend={"itemsizing": "constant"},
    )


def plot_item_differences(table: pd.DataFrame) -> Figure:
    """Draw the per-item rows of `group_differences`, in their order from the top."""
    is_different, position = find_differences(table), np.arange(len(table))
    traces = []
    for mask, name, symbol in (
        (is_different, "Differs", "circle"),
        (~is_different, "Does not pass the test", "circle-open"),
    ):
        rows = table[mask]
        traces.append(
            {
                **{"type": "scatter", "mode": "markers", "name": name},
                **{"x": rows["statistic"].to_numpy(), "y": position[mask]},
                "customdata": [[item] for item in rows["item"]],
                "text": [
                    f"{escape_label(row.item)}<br>corrected p {format_p_value(row.p_adjusted)}"
                    for row in rows.itertuples()
                ],
                "marker": {"color": theme.GAZE, "size": 10, "symbol": symbol, "line": {"width": 2}},
                "hovertemplate": "%{text}<extra></extra>",
            }
        )
    x_range = theme.compute_axis_range(table["statistic"], [0])
    return make_figure(
        traces,
        max(220, 110 + 20 * len(table)),
        xaxis=make_axis("Similarity within levels − between them", range=x_range, zeroline=True),
        yaxis=_make_label_axis(list(map(format_axis_label, table["item"]))) | {"showgrid": True},
        showlegend=True,
    )


def _make_label_axis(labels: list[str]) -> dict:
    return make_axis(
        tickvals=list(range(len(labels))),
        ticktext=labels,
        range=[len(labels) - 0.5, -0.5],
        showgrid=False,
    )
