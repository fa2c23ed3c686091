"""A model's Q² beside its baseline's, small enough to fit under a verdict."""

from gazedash.figures import theme
from gazedash.figures.theme import Figure, make_figure
from gazedash.formatting import format_number

MIN_PLOTTED_Q2 = -0.3


def plot_q2_against_baseline(q2: float, baseline_q2: float | None, measure: str) -> Figure:
    """Draw two labeled bars. A click gives `[measure]`."""
    values, labels = [q2, baseline_q2 or 0.0], ["Gaze", "Baseline"]
    x_range = [max(MIN_PLOTTED_Q2, min(-0.01, *values)), max(0.3, *values)]
    shared = {
        "y": labels,
        "customdata": [[measure]] * 2,
        "hovertemplate": "Click for more<extra></extra>",
    }
    bars = {"type": "bar", "orientation": "h", "x": values, "width": 0.62}
    texts = {
        "type": "scatter",
        "mode": "text",
        "x": [max(0, value) for value in values],
        "text": [f"\u2002Q² {format_number(value)}" for value in (q2, baseline_q2)],
        "textposition": "middle right",
        "cliponaxis": False,
    }
    traces = [
        bars | shared | {"marker": {"color": [theme.GAZE, theme.BASELINE]}},
        texts | shared,
        theme.make_clip_markers(values, labels, x_range=x_range),
    ]
    bare_axis = {"showgrid": False, "showline": False, "ticks": "", "fixedrange": True}
    zero_line = {"zeroline": True, "zerolinecolor": theme.FAINT, "showticklabels": False}
    return make_figure(
        traces,
        62,
        xaxis=bare_axis | zero_line | {"range": x_range},
        yaxis=bare_axis | {"type": "category", "range": [1.5, -0.5], "ticklabelstandoff": 8},
        margin={"l": 68, "r": 66, "t": 4, "b": 4},
        showlegend=False,
    )
