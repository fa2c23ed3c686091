"""Calibration offsets: every participant's shift, and one trial before and after correction."""

import numpy as np
import pandas as pd

from gazedash.arrays import Floats
from gazedash.figures import theme
from gazedash.figures.canvas import StimulusCanvas, get_axis_references, make_canvas_figure
from gazedash.figures.fit import MAX_POINTS
from gazedash.figures.theme import Figure, escape_label, make_axis, make_figure
from gazedash.study import Gaze

HEIGHT = 300


def plot_offsets(table: pd.DataFrame) -> Figure:
    """Plot the rows of the `offsets` table. A click gives `[participant]`."""
    table = table.dropna()
    limit = 1.15 * max(1, np.abs(table[["dx", "dy"]].to_numpy()).max(initial=0))
    traces = []
    for name, is_flagged, marker in (
        ("Not flagged", False, {"color": theme.GAZE, "size": 6, "opacity": 0.55}),
        ("Flagged", True, {"color": theme.HIGHLIGHT, "size": 9, "symbol": "diamond"}),
    ):
        rows = table[table["flagged"] == is_flagged].head(MAX_POINTS)
        traces.append(
            {
                "type": "scatter",
                "mode": "markers",
                "name": name,
                "x": rows["dx"].to_numpy(),
                "y": rows["dy"].to_numpy(),
                "marker": marker,
                "text": list(map(escape_label, rows["participant"])),
                "customdata": [[participant_id] for participant_id in rows["participant"]],
                "hovertemplate": "%{text}: %{x:.0f}, %{y:.0f}<extra></extra>",
            }
        )
    axis = {"zeroline": True, "zerolinecolor": theme.FAINT, "constrain": "domain", "nticks": 5}
    return make_figure(
        traces,
        HEIGHT,
        xaxis=make_axis("dx (pixels)", range=[-limit, limit], **axis),
        yaxis=make_axis("dy (pixels)", range=[limit, -limit], scaleanchor="x", **axis),
        showlegend=True,
        margin={"l": 60, "r": 8, "t": 30, "b": 48},
    )


def plot_correction(
    canvas: StimulusCanvas, gaze: Gaze, trial: int, shift: Floats, participant_id: str
) -> Figure:
    """Draw the fixations of `trial` among the item's others, without and with `shift`."""
    own_slice = gaze.get_fixation_slice(trial)
    item_slice = gaze.get_item_fixation_slice(int(gaze.trial_item[trial]))
    others = np.r_[item_slice.start : own_slice.start, own_slice.stop : item_slice.stop]
    others = others[:: 1 + len(others) // MAX_POINTS]
    own_marker = {"color": theme.HIGHLIGHT, "size": 7, "line": {"color": "white", "width": 1}}
    layers = (
        ("Other participants", others, 0, {"color": theme.INK, "size": 3, "opacity": 0.35}),
        (escape_label(participant_id), own_slice, 1, own_marker),
    )
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": name,
            "x": (gaze.x[indices] + is_own * cell_shift[0]).round(1),
            "y": (gaze.y[indices] + is_own * cell_shift[1]).round(1),
            "marker": marker,
            "hoverinfo": "skip",
            "legendgroup": str(is_own),
            "showlegend": cell == 1,
            **get_axis_references(cell),
        }
        for cell, cell_shift in ((1, np.zeros(2)), (2, shift))
        for name, indices, is_own, marker in layers
    ]
    legend = {"y": 0, "yanchor": "top", "itemsizing": "constant"}
    titles = ("As recorded", "Shifted")
    return make_canvas_figure([canvas] * 2, traces, HEIGHT, titles, legend=legend, showlegend=True)
