"""The neighbor model of traits: every measure's fit, and one measure's predictions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from gazedash.arrays import Bools, Floats
from gazedash.figures import theme
from gazedash.figures.fit import plot_predicted_against_observed
from gazedash.figures.labels import truncate_label
from gazedash.figures.theme import Figure, Trace, escape_label, make_axis, make_figure

ROW_PIXELS = 20
MAX_LABEL_LENGTH = 36


class ItemSetStyle(NamedTuple):
    label: str
    color: str
    symbol: str
    row_offset: float


ITEM_SET_STYLES = {
    "all": ItemSetStyle("All items", theme.GAZE, "circle", -0.17),
    "informative": ItemSetStyle("Informative items", theme.ORANGE, "diamond", 0.17),
}


def plot_trait_forest(fits: pd.DataFrame, is_significant: Bools, selected_measure: str) -> Figure:
    """Plot r and its interval for rows of `trait_fits`, which are ordered by group.

    A marker is filled where `is_significant`. A click gives `[measure, items]`.
    """
    measures, item_sets = fits["measure"].to_numpy(), fits["items"].to_numpy()
    r, low, high = (fits[column].to_numpy(float) for column in ("r", "r_low", "r_high"))
    labels, row_index = _assign_rows(fits)

    def make_points(items: str, mask: Bools) -> Trace:
        name, color, symbol, row_offset = ITEM_SET_STYLES[items]
        errors = {"array": (high - r)[mask].clip(0), "arrayminus": (r - low)[mask].clip(0)}
        fill_colors = [color if is_filled else "white" for is_filled in is_significant[mask]]
        return {
            "type": "scatter",
            "mode": "markers",
            "name": name,
            "x": r[mask],
            "y": [row_index[measure] + row_offset for measure in measures[mask]],
            "error_x": {**errors, "color": color, "thickness": 1, "width": 0},
            "marker": {"color": fill_colors, "symbol": symbol, "size": 8}
            | {"line": {"color": color, "width": 1.2}},
            "text": [escape_label(measure) for measure in measures[mask]],
            "customdata": [[measure, items] for measure in measures[mask]],
            "hovertemplate": f"%{{text}}<br>r = %{{x:.2f}}<extra>{name}</extra>",
        }

    x_range = theme.compute_axis_range(0, r, low, high)
    # A thick line instead of a shape, since a changed shape redraws the whole figure.
    highlight = {"type": "scatter", "mode": "lines", "hoverinfo": "skip", "showlegend": False}
    highlight |= {"x": x_range, "y": [row_index.get(selected_measure)] * 2}
    highlight |= {"line": {"color": "rgba(28,39,51,0.08)", "width": ROW_PIXELS}}
    masks = {items: (item_sets == items) & np.isfinite(r) for items in ITEM_SET_STYLES}
    return make_figure(
        [highlight, *(make_points(items, mask) for items, mask in masks.items() if mask.any())],
        max(200, 100 + ROW_PIXELS * len(labels)),
        showlegend=True,
        xaxis=make_axis(
            "Cross-validated r (filled: passes the shuffle test)",
            range=x_range,
            zeroline=True,
            zerolinecolor=theme.MUTED,
        ),
        yaxis=make_axis(
            tickvals=list(range(len(labels))),
            ticktext=labels,
            range=[len(labels) - 0.4, -0.6],
            showgrid=False,
            ticks="",
            ticklabelstandoff=4,
        ),
    )


def plot_trait_predictions(
    participant_ids: Sequence[str], observed: Floats, predicted: Floats, label: str
) -> Figure:
    """Plot predicted against observed. Means of means vary little, so y has its own range."""
    figure = plot_predicted_against_observed(
        participant_ids, observed, predicted, label, height=theme.FIRST_SCREEN_HEIGHT
    )
    figure["layout"]["yaxis"]["range"] = theme.compute_axis_range(predicted)
    return figure


def _assign_rows(fits: pd.DataFrame) -> tuple[list[str], dict[str, int]]:
    """Return the tick labels, with a heading per group if there are several, and measures' rows."""
    labels: list[str] = []
    row_index: dict[str, int] = {}
    has_headings, last_group = fits["group"].nunique() > 1, None
    for measure, group, is_negated in zip(
        fits["measure"], fits["group"], fits["negated"], strict=True
    ):
        if has_headings and group != last_group:
            labels.append(f"<b>{truncate_label(group, MAX_LABEL_LENGTH)}</b>")
            last_group = group
        if measure not in row_index:
            row_index[measure] = len(labels)
            labels.append(
                truncate_label(measure, MAX_LABEL_LENGTH) + (" (negated)" if is_negated else "")
            )
    return labels, row_index
