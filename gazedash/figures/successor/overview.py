"""The measures × spaces table, as a figure whose cells can be clicked."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from gazedash.figures import theme
from gazedash.figures.labels import truncate_label
from gazedash.figures.theme import Figure, escape_label, make_axis, make_figure
from gazedash.formatting import format_number, format_p_value
from gazedash.stats.verdict import Verdict

ROW_HEIGHT = 48
MAX_LABEL_LENGTH = 32
MAX_SPACES_WITH_DETAILS = 5
VERDICT_COLORS = {
    Verdict.PREDICTS.value: "#b5e2d2",
    Verdict.FAILS_CONTROL.value: "#f5c9b0",
    Verdict.RELATED.value: "#fbe3ae",
    Verdict.NO_EVIDENCE.value: "#eef1f4",
    Verdict.UNTESTED.value: "#e1ecf5",
}


def plot_overview(
    table: pd.DataFrame,
    skipped: Mapping[Any, str],
    measures: Sequence[str],
    space_labels: Mapping[str, str],
) -> Figure:
    """Plot `sr_overview`, with the reasons for its `skipped` (measure, space) cells.

    A click gives `[measure, space]`.
    """
    rows: dict[Any, Any] = {(row.measure, row.space): row for row in table.itertuples()}
    cells = [(measure, space) for measure in measures for space in space_labels]
    colors, n_spaces = [*VERDICT_COLORS.values(), "white"], len(space_labels)
    codes = [
        [*VERDICT_COLORS].index(rows[c].verdict) if c in rows else len(colors) - 1 for c in cells
    ]
    heatmap = {
        "type": "heatmap",
        "z": [codes[start : start + n_spaces] for start in range(0, len(cells), n_spaces)],
        "zmin": 0,
        "zmax": len(colors) - 1,
        "colorscale": [[code / (len(colors) - 1), color] for code, color in enumerate(colors)],
        "xgap": 3,
        "ygap": 3,
        "showscale": False,
        "hoverinfo": "skip",
    }
    has_details = n_spaces <= MAX_SPACES_WITH_DETAILS
    labels = {  # a heatmap's click carries no customdata, so these take the clicks
        "type": "scatter",
        "mode": "markers+text",
        "x": [index % n_spaces for index in range(len(cells))],
        "y": [index // n_spaces for index in range(len(cells))],
        "text": [_format_cell(rows[c], has_details) if c in rows else "not fitted" for c in cells],
        "textfont": {"size": theme.FONT_SIZE, "color": theme.INK},
        "marker": {"size": ROW_HEIGHT - 4, "symbol": "square", "opacity": 0},
        "hovertext": [
            _format_hover(rows[cell])
            if cell in rows
            else "<br>".join(map(escape_label, textwrap.wrap(skipped[cell], 60)))
            for cell in cells
        ],
        "hovertemplate": "%{hovertext}<extra></extra>",
        "customdata": [list(cell) for cell in cells],
        "showlegend": False,
    }
    outline = {"color": theme.FAINT, "width": 0.5}
    legend_entries = [
        {
            **{"type": "scatter", "mode": "markers", "x": [None], "y": [None]},
            "name": verdict.capitalize(),
            "marker": {"color": color, "size": 14, "symbol": "square", "line": outline},
        }
        for verdict, color in VERDICT_COLORS.items()
        if verdict in set(table["verdict"])
    ]
    return make_figure(
        [heatmap, labels, *legend_entries],
        ROW_HEIGHT * len(measures) + 64,
        xaxis=_make_label_axis([*space_labels.values()], side="top", range=[-0.5, n_spaces - 0.5]),
        yaxis=_make_label_axis(measures, range=[len(measures) - 0.5, -0.5], ticklabelstandoff=6),
        margin={"l": 8, "r": 4, "t": 26, "b": 38},
        hoverdistance=-1,
        showlegend=True,
        legend={"y": 0, "yanchor": "top", "itemclick": False, "itemdoubleclick": False},
    )


def _format_cell(row: Any, has_details: bool) -> str:
    r, p = f"<b>r {format_number(row.r)}</b>", f"adj. p {format_p_value(row.p_adjusted)}"
    if not has_details:
        return f"{r}<br>{p}"
    return f"{r} · {p}<br>Q² {format_number(row.q2)} · fit R² {format_number(row.training_r2)}"


def _format_hover(row: Any) -> str:
    return (
        f"<b>{escape_label(row.measure)}, {row.space}</b>: {row.verdict}<br>"
        f"n {row.n:,}, cross-validated r {format_number(row.r)}, r² {format_number(row.r2)}<br>"
        f"Q² {format_number(row.q2)}; the baseline's {format_number(row.shared_baseline_q2)}<br>"
        f"grid r {format_number(row.grid_r)}, p {format_p_value(row.p)}, "
        f"adjusted {format_p_value(row.p_adjusted)}"
    )


def _make_label_axis(labels: Sequence[str], **options: Any) -> dict[str, Any]:
    return make_axis(
        tickvals=list(range(len(labels))),
        ticktext=[truncate_label(label, MAX_LABEL_LENGTH) for label in labels],
        tickfont={"color": theme.INK, "size": theme.FONT_SIZE},
        showgrid=False,
        showline=False,
        ticks="",
        fixedrange=True,
        **options,
    )
