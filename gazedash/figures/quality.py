"""Recording quality per participant."""

from collections.abc import Sequence

import numpy as np

from gazedash.arrays import Bools, Floats, Ints
from gazedash.figures import theme
from gazedash.figures.fit import MAX_POINTS
from gazedash.figures.theme import Figure, Trace, escape_label, make_axis, make_figure


def plot_ranked_participants(
    participant_ids: Sequence[str], values: Floats, is_excluded: Bools, title: str, threshold: float
) -> Figure:
    """Plot `values` in ascending order. A click gives `[participant]`.

    A large study is reduced to its lowest values and an even sample of the rest.
    """
    order = np.argsort(values, kind="stable")[: np.isfinite(values).sum()]
    sample_size = MAX_POINTS // 2
    sampled_ranks = np.linspace(0, len(order) - 1, sample_size).round().astype(int)
    ranks = np.union1d(np.arange(min(len(order), sample_size)), sampled_ranks)
    rank_is_excluded = is_excluded[order[ranks]]

    def make_points(point_ranks: Ints, name: str, **marker: object) -> Trace:
        ids = [participant_ids[index] for index in order[point_ranks]]
        return {
            "type": "scatter",
            "mode": "markers",
            "name": name,
            "x": point_ranks + 1,
            "y": values[order[point_ranks]],
            "marker": marker,
            "cliponaxis": False,
            "text": list(map(escape_label, ids)),
            "customdata": [[participant_id] for participant_id in ids],
            "hovertemplate": "%{text}: %{y:.3~f}<extra></extra>",
        }

    size = 8 if len(order) <= 80 else 6
    traces = [
        make_points(ranks[~rank_is_excluded], "Analysed", color=theme.GAZE, size=size, opacity=0.7),
        make_points(
            ranks[rank_is_excluded], "Excluded", color=theme.HIGHLIGHT, size=size + 2, symbol="x"
        ),
    ]
    if threshold:
        traces.append(
            {
                "type": "scatter",
                "mode": "lines",
                "name": "Threshold",
                "x": [0, len(order) + 1],
                "y": [threshold] * 2,
                "line": {"color": theme.HIGHLIGHT, "width": 1, "dash": "dash"},
                "hoverinfo": "skip",
            }
        )
    has_legend = bool(is_excluded.any() or threshold)
    x_axis = make_axis("Participants, from lowest to highest", showgrid=False, tickformat=",d")
    return make_figure(
        traces,
        210,
        xaxis=x_axis | ({"dtick": 1} if len(order) < 10 else {}),
        yaxis=make_axis(title, range=[0, 1.05 * max(1, threshold, values[order[-1]])]),
        showlegend=has_legend,
        margin={"l": 56, "r": 12, "t": 28 if has_legend else 8, "b": 48},
    )
