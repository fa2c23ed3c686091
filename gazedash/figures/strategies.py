"""Strategies across items, and their indicators across blocks and participants."""

from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from gazedash.analysis.indicators import ELIMINATION, MATCHING, NEUTRAL, STRATEGY_INDEX
from gazedash.figures import theme
from gazedash.figures.canvas import get_axis_references
from gazedash.figures.fit import MAX_POINTS
from gazedash.figures.theme import Figure, escape_label, make_axis, make_figure
from gazedash.formatting import format_number, make_natural_sort_key
from gazedash.stats.verdict import Verdict

INDICATOR_LABELS = {
    "toggles": "Toggles",
    "toggles_per_second": "Toggles per second",
    "question_share": "Share on the question",
    "first_stay_ms": "First stay (ms)",
    "share_before_options": "Share before an option",
    "options_visited": "Options visited",
    STRATEGY_INDEX: "Lean to matching",
}
LABEL_COLORS = {MATCHING: "#5e4fa2", ELIMINATION: theme.VERMILION, NEUTRAL: theme.FAINT}
MAX_ANNOTATED_COLUMNS = 5
MAX_INDICATOR_COLUMNS = 3
SMALL_FONT = {"size": theme.SMALL_FONT_SIZE}


def plot_groups_by_item(table: pd.DataFrame, selected_item: str, is_graded: bool) -> Figure:
    """Draw each group's success, or without outcomes its size. A click gives `[item]`."""
    has_success = bool(table["answered"].any())
    table = table[table["answered"] > 0] if has_success else table
    sizes = table["answered" if has_success else "people"]
    labels = table["label"].fillna(NEUTRAL) if "label" in table else pd.Series("", table.index)
    items = sorted(set(table["item"]), key=make_natural_sort_key)
    diameters = np.clip(480 / len(items), 7, 22) * np.sqrt(sizes / sizes.max())
    traces = []
    for label, color in (*LABEL_COLORS.items(), ("", theme.GAZE)):
        if len(rows := table[labels == label]):
            groups = zip(rows["rank"], sizes[rows.index], strict=True)
            traces.append(
                {
                    **{"type": "scatter", "mode": "markers", "name": label.capitalize()},
                    "showlegend": bool(label),
                    "x": rows["success_rate" if has_success else "people"].to_numpy(),
                    "y": [escape_label(item) for item in rows["item"]],
                    "customdata": [[item] for item in rows["item"]],
                    "text": [f"group {rank}, n = {size:,}" for rank, size in groups],
                    "hovertemplate": "%{y}, %{text}<br>%{x}<extra></extra>",
                    "marker": {
                        "size": np.maximum(4, diameters[rows.index].to_numpy()).round(1),
                        **{"color": color, "opacity": 0.75},
                    },
                }
            )
    if not has_success:
        x_range = theme.compute_axis_range(0, sizes)
        x_axis = make_axis("Participants in the group", range=x_range)
    elif is_graded:
        x_range = theme.compute_axis_range(table["success_rate"])
        x_axis = make_axis("Mean points (area: n)", hoverformat=".3~r", range=x_range)
    else:
        x_range = theme.compute_axis_range(0, 1)
        x_axis = make_axis("Success rate (area: n)", tickformat=".0%", range=x_range)
    if selected_item in items:
        # A trace, not a shape: the browser can then move it without redrawing the figure.
        traces.append(
            {
                **{"type": "scatter", "mode": "lines", "name": "Selected item"},
                **{"x": x_range, "y": [escape_label(selected_item)] * 2},
                "line": {"color": theme.INK, "width": float(np.clip(280 / len(items), 4, 26))},
                **{"opacity": 0.15, "hoverinfo": "skip", "showlegend": False},
            }
        )
    return make_figure(
        traces,
        theme.FIRST_SCREEN_HEIGHT,
        xaxis=x_axis | {"nticks": 5, "tickangle": 0},
        yaxis=_make_category_axis(items, is_reversed=True),
        legend={"itemsizing": "constant", "font": SMALL_FONT},
        margin={"t": 8, "l": 8, "r": 14, "b": 46},
    )


def plot_indicators_by_block(table: pd.DataFrame) -> Figure:
    """Draw a small plot for each indicator, of each block's mean and interval."""
    indicators, blocks = list(table["sign"].unique()), list(table["block"].unique())
    n_rows = ceil(len(indicators) / MAX_INDICATOR_COLUMNS)
    n_columns, axis_height = ceil(len(indicators) / n_rows), 60
    row_height = axis_height + 26 * len(blocks)
    traces, layout = [], {}
    for index, indicator in enumerate(indicators):
        rows, references = table[table["sign"] == indicator], get_axis_references(index + 1)
        margin = (rows["mean_high"] - rows["mean"]).fillna(0).to_numpy()
        traces.append(
            {
                **{"type": "scatter", "mode": "markers", "name": INDICATOR_LABELS[indicator]},
                **{"x": rows["mean"].to_numpy(), "y": [*map(escape_label, rows["block"])]},
                "error_x": {"array": margin, "color": theme.GAZE, "thickness": 1.5, "width": 0},
                "marker": {"color": theme.GAZE, "size": 8},
                "hovertemplate": "%{y}: %{x:.3~r}<extra></extra>",
                **references,
            }
        )
        (row, column), (x, y) = divmod(index, n_columns), references.values()
        layout[f"xaxis{x[1:]}"] = {
            "title": {"text": INDICATOR_LABELS[indicator], "font": SMALL_FONT},
            "domain": [(column + 0.06) / n_columns, (column + 0.94) / n_columns],
            **{"anchor": y, "nticks": 4, "tickangle": 0},
        }
        layout[f"yaxis{y[1:]}"] = {
            **_make_category_axis(blocks, is_reversed=True),
            **{"anchor": x, "showticklabels": column == 0, "ticks": "", "showline": False},
            "domain": [(n_rows - row - 1 + axis_height / row_height) / n_rows, 1 - row / n_rows],
        }
    height = n_rows * row_height + 8
    return make_figure(traces, height, showlegend=False, margin={"t": 8, "b": 0}, **layout)


def plot_correlation_map(table: pd.DataFrame, key: str, selected_name: str = "") -> Figure:
    """Draw each indicator's partial r with success, by `key`: item or block.

    A click gives `[item]` or `[block]`.
    """
    names, indicators = list(table[key].unique()), list(table["sign"].unique())
    names = sorted(names, key=make_natural_sort_key) if key == "item" else names
    r, verdict = (
        table.pivot(index="sign", columns=key, values=column).loc[indicators, names].to_numpy()
        for column in ("r_success", "verdict")
    )
    is_annotated, is_claim = len(names) <= MAX_ANNOTATED_COLUMNS, verdict == Verdict.PREDICTS.value
    numbers = [[format_number(value) if is_annotated else "" for value in row] for row in r]
    limit = float(np.abs(r[np.isfinite(r)]).max(initial=0.5))
    x, y = [*map(escape_label, names)], [INDICATOR_LABELS[name] for name in indicators]
    heatmap = {
        **{"type": "heatmap", "x": x, "y": y, "xgap": 1 if len(names) <= 100 else 0, "ygap": 1},
        "z": [[value if np.isfinite(value) else None for value in row] for row in r.tolist()],
        **{"colorscale": theme.DIVERGING, "zmin": -limit, "zmax": limit, "hoverinfo": "skip"},
        "text": np.char.add(numbers, np.where(is_claim, "*", "")).tolist(),
        **{"texttemplate": "%{text}", "textfont": {"size": theme.FONT_SIZE}},
        "colorbar": theme.make_color_bar(title={"text": "Partial r with success", "side": "right"}),
    }
    rows, columns = np.nonzero(np.isfinite(r))
    click_targets = {
        **{"type": "scatter", "mode": "markers", "name": "Cells", "showlegend": False},
        **{"x": [x[column] for column in columns], "y": [y[row] for row in rows]},
        "text": [
            f"{format_number(r[cell])}: {verdict[cell]}" for cell in zip(rows, columns, strict=True)
        ],
        "hovertemplate": "%{x}<br>%{y}<br>partial r = %{text}<extra></extra>",
        "customdata": [[names[column]] for column in columns],
        "marker": {"size": 18, "opacity": 0},
    }
    return make_figure(
        [heatmap, click_targets],
        340,
        xaxis=_make_category_axis(names) | make_axis(f"{key.capitalize()} (* passes every test)"),
        yaxis=_make_category_axis(y, is_reversed=True) | {"ticks": "", "showline": False},
        shapes=_make_highlight(names, selected_name),
        margin={"t": 8},
    )


def plot_index_against_score(table: pd.DataFrame) -> Figure:
    """A click gives `[participant]`."""
    sample = table.iloc[:: ceil(len(table) / MAX_POINTS)]
    is_sampled = len(sample) < len(table)
    points = {
        **{"type": "scatter", "mode": "markers"},
        "name": f"{len(sample):,} of {len(table):,} participants",
        **{"x": sample[STRATEGY_INDEX].to_numpy(), "y": sample["score"].to_numpy()},
        "text": [escape_label(name) for name in sample["participant"]],
        "customdata": [[name] for name in sample["participant"]],
        "hovertemplate": "%{text}<br>lean %{x:.2f}<br>score %{y}<extra></extra>",
        "marker": {"color": theme.GAZE, "size": 7, "opacity": 0.6},
    }
    return make_figure(
        [points],
        340,
        xaxis=make_axis("← elimination  ·  Lean  ·  matching →"),
        yaxis=make_axis("Score"),
        showlegend=is_sampled,
        margin={"t": 28 if is_sampled else 8},
    )


def _make_category_axis(names: list[str], is_reversed: bool = False) -> dict[str, Any]:
    """Plotly labels as many of the categories as fit. Set no `tickvals`: 1 would mean id "1"."""
    padding = 0.5 + len(names) // 40
    return {
        **{"type": "category", "categoryorder": "array", "showgrid": False, "tickfont": SMALL_FONT},
        "categoryarray": [escape_label(name) for name in names],
        "range": [-padding, len(names) - 1 + padding][:: -1 if is_reversed else 1],
    }


def _make_highlight(names: list[str], selected_name: str) -> list[dict[str, Any]]:
    """Outline the selected category of the x axis."""
    if selected_name not in names:
        return []
    index = names.index(selected_name)
    bounds = {"x0": index - 0.5, "x1": index + 0.5, "yref": "paper", "y0": 0, "y1": 1}
    return [{"type": "rect", **bounds, "line": {"color": theme.INK, "width": 1}}]
