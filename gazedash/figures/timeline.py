"""Representative scanpaths as AOI timelines: time along x, and a row for each AOI."""

from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from gazedash.analysis.spaces import States
from gazedash.arrays import Floats, Ints
from gazedash.figures import theme
from gazedash.figures.canvas import get_axis_references, make_cell_title, make_legend_entry
from gazedash.figures.labels import truncate_label
from gazedash.figures.theme import Figure, Trace, escape_label, make_axis, make_figure
from gazedash.formatting import format_count, make_natural_sort_key
from gazedash.study import ROLES, Study
from gazedash.study.gaze import OTHER, QUESTION
from gazedash.study.geometry import select_visible_aois

MAX_ROWS = 10
MAX_COLUMNS = 3
MAX_LABEL_LENGTH = 18
ELSEWHERE = "elsewhere"
COLUMN_GAP = 0.05  # of the plot's width
STAR_MARGIN = 0.1  # before time 0, as a share of the trial
# The heights in pixels of one group's parts, from the top, and of the legend below all groups.
HEADING_HEIGHT, TIME_AXIS_HEIGHT, SUCCESS_HEIGHT, SUCCESS_AXIS_HEIGHT = 52, 46, 14, 44
LEGEND_HEIGHT = 26


@dataclass(frozen=True, eq=False)
class AoiTimeline:
    """One trial's visits to the rows that all representatives of an item share."""

    row: Ints  # (visits,)
    duration: Floats
    colors: list[str]
    target_rows: list[int]  # the targets that this participant saw


def build_aoi_timelines(
    study: Study, trials: Ints, states: States
) -> tuple[list[str], list[AoiTimeline]]:
    """Return the row labels, and a timeline for each of `trials`, which are on one item.

    Rows are the question and each option. Without roles they are the AOIs, or else the states.
    """
    gaze = study.gaze
    item, slices = gaze.trial_item[trials[0]], [gaze.get_fixation_slice(one) for one in trials]
    aois = [
        select_visible_aois(study.aois, study.items[item], study.participant_ids[participant])
        for participant in gaze.trial_participant[trials]
    ]
    uses_aois = states.space in ("roles", "aois")
    has_roles = uses_aois and any(table["role"].isin(ROLES[:OTHER]).any() for table in aois)
    targets: list[list[int]] = [[] for _ in trials]
    if has_roles:
        names = [*gaze.aoi_names, "question"]
        codes = [np.where(gaze.role[s] == QUESTION, len(names) - 1, gaze.aoi[s]) for s in slices]
        parts = pd.concat(aois)
        options = set(parts.loc[parts["role"].isin(["target", "distractor"]), "aoi"])
        row_codes = [len(names) - 1] if (parts["role"] == "question").any() else []
        row_codes += map(names.index, sorted(options, key=make_natural_sort_key))
        targets = [[*map(names.index, set(t.loc[t["role"] == "target", "aoi"]))] for t in aois]
    elif uses_aois:
        names, codes = list(gaze.aoi_names), [gaze.aoi[s] for s in slices]
        fixated = np.setdiff1d(gaze.aoi[gaze.get_item_fixation_slice(item)], -1).tolist()
        row_codes = sorted(fixated, key=lambda code: make_natural_sort_key(names[code]))
    else:
        names, codes = list(states.names), [states.state[s] for s in slices]
        row_codes = list(range(len(names)))

    # The last entry of a lookup by code serves the code -1.
    dwell = np.zeros(len(names) + 1)
    for code, fixation_slice, target_codes in zip(codes, slices, targets, strict=True):
        np.add.at(dwell, code, gaze.duration_ms[fixation_slice])
        dwell[target_codes] = np.inf
    kept = np.sort(np.argsort(-dwell[row_codes], stable=True)[:MAX_ROWS])
    row_codes = [row_codes[index] for index in kept]
    row_of_code = np.full(len(names) + 1, len(row_codes))
    row_of_code[row_codes] = np.arange(len(row_codes))

    timelines = []
    for code, fixation_slice, target_codes in zip(codes, slices, targets, strict=True):
        starts = np.flatnonzero(np.diff(row_of_code[code], prepend=-1))
        row, role = row_of_code[code][starts], gaze.role[fixation_slice][starts]
        colors = np.array([theme.ROLE_COLORS[name] if has_roles else theme.GAZE for name in ROLES])
        timelines.append(
            AoiTimeline(
                row,
                np.add.reduceat(gaze.duration_ms[fixation_slice], starts),
                np.where(row == len(row_codes), theme.FAINT, colors[role]).tolist(),
                [int(row_of_code[one]) for one in target_codes if one in row_codes],
            )
        )
    return [*(names[code] for code in row_codes), ELSEWHERE], timelines


def plot_representatives(study: Study, table: pd.DataFrame, trials: Ints, states: States) -> Figure:
    """Draw one item's rows of `strategies`, three abreast. A click gives `[participant]`."""
    labels, timelines = build_aoi_timelines(study, trials, states)
    has_success, has_durations = bool(table["answered"].any()), study.gaze.has_durations
    n_columns, n_rows = min(MAX_COLUMNS, len(table)), ceil(len(table) / MAX_COLUMNS)
    group_height = theme.FIRST_SCREEN_HEIGHT - LEGEND_HEIGHT
    plot_height, width = n_rows * group_height, (1 + COLUMN_GAP) / n_columns
    footer_height = TIME_AXIS_HEIGHT + (SUCCESS_HEIGHT + SUCCESS_AXIS_HEIGHT if has_success else 0)
    small_font = {"size": theme.SMALL_FONT_SIZE}
    success_axis: dict[str, Any] = {"range": [-0.06, 1.06], "tickformat": ".0%", "dtick": 0.5}
    if study.is_graded:
        limits = table[["success_rate", "success_low", "success_high"]]
        success_axis = {"range": theme.compute_axis_range(limits), "nticks": 4}

    traces: list[Trace] = []
    layout: dict[str, Any] = {"annotations": []}

    def add_axes(cell: int, column: int, top: float, height: float, x: dict, y: dict) -> None:
        x_name, y_name = get_axis_references(cell).values()
        x["title"] |= {"font": small_font, "standoff": 4}
        layout[f"xaxis{x_name[1:]}"] = {
            **{"anchor": y_name, "tickfont": small_font, "tickangle": 0, "automargin": False, **x},
            "domain": [column * width, min(1, (column + 1) * width - COLUMN_GAP)],
        }
        layout[f"yaxis{y_name[1:]}"] = {
            **{"anchor": x_name, "tickfont": small_font, "ticks": "", "showline": False, **y},
            "domain": [1 - (top + height) / plot_height, 1 - top / plot_height],
        }

    for index, (group, timeline) in enumerate(zip(table.itertuples(), timelines, strict=True)):
        row, column = divmod(index, n_columns)
        cell, top = 2 * index + 1, row * group_height + HEADING_HEIGHT
        height = group_height - HEADING_HEIGHT - footer_height
        total = timeline.duration.sum() / (1000 if has_durations else 1)
        time_title = "Fixation time (s)" if has_durations else "Fixations"
        rows_axis = make_axis(
            range=[len(labels) - 0.5, -0.5],
            showticklabels=column == 0,
            tickvals=list(range(len(labels))),
            ticktext=[truncate_label(label, MAX_LABEL_LENGTH) for label in labels],
        )
        time_axis = make_axis(
            time_title, range=[-STAR_MARGIN * total, total], showgrid=False, nticks=4
        )
        add_axes(cell, column, top, height, time_axis, rows_axis)
        traces += _make_timeline_traces(timeline, labels, group.participant, cell, has_durations)
        heading = _format_heading(group)
        layout["annotations"].append(make_cell_title(cell, heading, theme.SMALL_FONT_SIZE))
        if group.answered:
            title = f"{group.success_rate:.0%} of {group.answered:,} right"
            if study.is_graded:
                title = f"Mean {group.success_rate:.3g}, n = {group.answered:,}"
            top += height + TIME_AXIS_HEIGHT
            hidden = make_axis(range=[-1, 1], visible=False)
            add_axes(
                cell + 1, column, top, SUCCESS_HEIGHT, make_axis(title, **success_axis), hidden
            )
            traces.append(_make_success_trace(group, cell + 1, study.is_graded))

    if any(timeline.target_rows for timeline in timelines):
        traces.append(make_legend_entry("Target", theme.ROLE_COLORS["target"], "star"))
    if has_success:
        name = "Group's mean points" if study.is_graded else "Group's success rate"
        traces.append(make_legend_entry(f"{name}, with 95% interval", theme.INK, "circle"))
    return make_figure(
        traces,
        plot_height + LEGEND_HEIGHT,
        **layout,
        legend={"y": 0, "yanchor": "top", "font": small_font},
        margin={"t": 0, "b": LEGEND_HEIGHT, "l": 84, "r": 14},
    )


def _make_timeline_traces(
    timeline: AoiTimeline, labels: list[str], participant_id: str, cell: int, has_durations: bool
) -> list[Trace]:
    edges = (np.append(0, np.cumsum(timeline.duration)) / (1000 if has_durations else 1)).round(3)
    common = {"showlegend": False, **get_axis_references(cell)}
    path = {
        **{"type": "scatter", "mode": "lines", "hoverinfo": "skip", "zorder": -1, **common},
        **{"x": edges, "y": np.append(timeline.row, timeline.row[-1])},
        "line": {"shape": "hv", "color": theme.FAINT, "width": 0.8},
    }
    visits = {
        **{"type": "bar", "orientation": "h", "width": 0.72, "name": "Visits", **common},
        **{"base": edges[:-1], "x": np.diff(edges).round(3), "y": timeline.row},
        "hovertext": [
            f"{escape_label(labels[row])}, "
            + (f"{duration:,.0f} ms" if has_durations else format_count(int(duration), "fixation"))
            for row, duration in zip(timeline.row, timeline.duration, strict=True)
        ],
        **{"hoverinfo": "text", "customdata": [[participant_id]] * len(timeline.row)},
        "marker": {"color": timeline.colors, "line": {"width": 0}},
    }
    stars = {
        **{"type": "scatter", "mode": "markers", "name": "Target", "hoverinfo": "skip", **common},
        "x": [-STAR_MARGIN / 2 * edges[-1]] * len(timeline.target_rows),
        "y": timeline.target_rows,
        "marker": {"symbol": "star", "size": 11, "color": theme.ROLE_COLORS["target"]},
    }
    return [path, visits, stars]


def _make_success_trace(group: Any, cell: int, is_graded: bool) -> Trace:
    rate, low, high = group.success_rate, group.success_low, group.success_high
    pattern, has_interval = ".3g" if is_graded else ".0%", not np.isnan(low)
    return {
        **{"type": "scatter", "mode": "markers", "name": "Success", "showlegend": False},
        **{"x": [rate], "y": [0], "customdata": [[group.participant]], "hoverinfo": "text"},
        "hovertext": f"95% interval {low:{pattern}} to {high:{pattern}}" if has_interval else "",
        "marker": {"color": theme.INK, "size": 9},
        "error_x": {
            "array": [high - rate if has_interval else 0],
            "arrayminus": [rate - low if has_interval else 0],
            **{"color": theme.INK, "thickness": 1.5, "width": 0},
        },
        **get_axis_references(cell),
    }


def _format_heading(group: Any) -> str:
    """Return three short lines, which fit a third of a tablet's width."""
    label = getattr(group, "label", None)
    lines = [
        f"<b>Group {group.rank}</b> (n = {group.people:,})",
        f"<b>{label}</b>"
        if isinstance(label, str)
        else format_count(group.references, "reference"),
        truncate_label(group.participant, MAX_LABEL_LENGTH),
    ]
    return "<br>".join(lines)
