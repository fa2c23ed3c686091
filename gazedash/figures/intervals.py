"""New participants' predictions, with their intervals."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gazedash.figures import theme
from gazedash.figures.theme import Figure, Trace, escape_label, make_axis, make_figure

MAX_LABELED_PARTICIPANTS = 40
HEIGHT = 320


def plot_intervals(table: pd.DataFrame, measure: str, levels: Sequence[str]) -> Figure:
    """Plot a table from `FittedModel.predict`, in ascending order of the prediction.

    A group of three or more `levels` has no interval, and shows stacked probabilities.
    """
    table = table.dropna(subset="predicted").sort_values("predicted", kind="stable")
    labels = np.array([escape_label(name) for name in table["participant"]], object)
    ranks = np.arange(len(table))
    traces: list[Trace] = []
    if len(levels) > 2:
        title = f"Probability of each {measure}"
        traces += [
            {
                **{"type": "bar", "name": escape_label(level), "x": ranks},
                "y": table[f"probability_{level}"].to_numpy(),
                "hovertext": labels.tolist(),
                "hovertemplate": "%{hovertext}<br>%{y:.2f}",
            }
            for level in levels
        ]
    else:
        title = f"Probability of {levels[1]}" if levels else f"Predicted {measure}"
        predicted, low, high = (table[name].to_numpy() for name in ("predicted", "low", "high"))
        is_complete = table["n_missing_items"].to_numpy() == 0
        for name, mask, color in (
            ("All items", is_complete, theme.GAZE),
            ("Items missing", ~is_complete, theme.ORANGE),
        ):
            arms = {"array": (high - predicted)[mask], "arrayminus": (predicted - low)[mask]}
            traces.append(
                {
                    **{"type": "scatter", "mode": "markers", "name": name},
                    **{"x": ranks[mask], "y": predicted[mask], "text": labels[mask].tolist()},
                    "customdata": np.column_stack([low, high])[mask].tolist(),
                    "hovertemplate": "%{text}<br>%{y:.3~g} (%{customdata[0]:.3~g} to "
                    "%{customdata[1]:.3~g})<extra></extra>",
                    "error_y": {**arms, "symmetric": False, "thickness": 1, "width": 0},
                    "marker": {"color": color, "size": 7},
                }
            )
    is_labeled = len(table) <= MAX_LABELED_PARTICIPANTS
    ticks = {"tickvals": ranks, "ticktext": labels.tolist()} if is_labeled else {"tickvals": []}
    return make_figure(
        traces,
        HEIGHT,
        barmode="stack",
        xaxis=make_axis("Participants, by prediction", showgrid=False, **ticks),
        yaxis=make_axis(escape_label(title)),
    )
