"""A high and a low scorer on one item: scanpath, trial SR, states and step lengths."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gazedash.analysis.spaces import States
from gazedash.analysis.successor.examples import Example, compute_step_lengths
from gazedash.arrays import Ints
from gazedash.figures import theme
from gazedash.figures.canvas import (
    StimulusCanvas,
    get_axis_references,
    make_canvas_layout,
    make_scanpath_traces,
)
from gazedash.figures.labels import truncate_label
from gazedash.figures.successor.matrices import (
    Domain,
    list_state_ticks,
    make_matrix_axes,
    make_matrix_trace,
    make_title_annotation,
)
from gazedash.figures.successor.space import make_outline_traces
from gazedash.figures.theme import Figure, Trace, escape_label, make_axis, make_figure
from gazedash.formatting import format_number
from gazedash.settings import Settings
from gazedash.study import Study

ROW_DOMAINS = ((0.63, 1.0), (0.0, 0.37))
# The screen, the trial's SR, states, and step lengths.
COLUMN_DOMAINS = ((0, 0.23), (0.31, 0.44), (0.62, 0.77), (0.855, 1))
COLUMN_DOMAINS_WITHOUT_SCREEN = ((0, 0), (0.04, 0.22), (0.34, 0.64), (0.7, 1))
POSITIVE_COLORS = [[step / 2, color] for step, (_, color) in enumerate(theme.DIVERGING[2:])]
SCORERS = (("High", theme.VERMILION), ("Low", theme.BLUE))
MAX_ID_LENGTH = 24


def plot_examples(
    examples: Sequence[Example],
    canvases: Sequence[StimulusCanvas],
    study: Study,
    states: States,
    settings: Settings,
    measure_label: str,
) -> Figure:
    """Plot a row per example; without positions, `canvases` is empty.

    A click gives `[participant, item]`.
    """
    n_states = len(states.names)
    columns = COLUMN_DOMAINS if canvases else COLUMN_DOMAINS_WITHOUT_SCREEN
    srs = np.array([example.sr for example in examples])
    steps = [
        compute_step_lengths(one.states, states.space, settings.grid_columns) for one in examples
    ]
    n_positions, max_step = max(map(len, steps)) + 1, max(1, int(np.concatenate(steps).max()))
    state_axis = make_axis(
        "State", range=[n_states + 0.5, 0.5], tickvals=list_state_ticks(n_states)
    )
    step_axis = make_axis("States crossed", range=[-0.4, max_step + 0.4], dtick=1)
    traces: list[Trace] = []
    layout: dict[str, Any] = {"images": [], "shapes": [], "annotations": []}
    for row, example in enumerate(examples):
        (scorer, color), y_domain = SCORERS[row], ROW_DOMAINS[row]
        screen_plot, sr_plot, state_plot, step_plot = range(4 * row + 1, 4 * row + 5)
        participant_id, item = study.participant_ids[example.participant], study.items[example.item]
        clickable = []
        if canvases:
            canvas = canvases[row]
            for key, value in make_canvas_layout(canvas, screen_plot, columns[0], y_domain).items():
                layout[key] = layout.get(key, []) + value if isinstance(value, list) else value
            traces += make_outline_traces(
                canvas, states, example.item, settings, screen_plot, False
            )
            clickable += make_scanpath_traces(
                study.gaze, example.trial, participant_id, color, screen_plot, False
            )
        color_bar = theme.make_color_bar(x=columns[1][1], y=sum(y_domain) / 2, len=0.38, xpad=3)
        traces.append(
            make_matrix_trace(example.sr, f"{scorer} scorer's SR", sr_plot, srs)
            | {"zmin": 0, "colorscale": POSITIVE_COLORS, "colorbar": color_bar}
        )
        clickable += [
            _make_position_trace(example.states + 1, "State", state_plot, color),
            _make_position_trace(steps[row], "Step length", step_plot, color),
        ]
        traces += [
            one | {"customdata": [[participant_id, item]] * len(one["x"])} for one in clickable
        ]
        layout |= make_matrix_axes(n_states, sr_plot, columns[1], y_domain)
        layout |= _make_position_axes(state_plot, columns[2], y_domain, n_positions, state_axis)
        layout |= _make_position_axes(step_plot, columns[3], y_domain, n_positions, step_axis)
        heading = (
            f"<b>{scorer} scorer</b> {truncate_label(participant_id, MAX_ID_LENGTH)}: "
            f"{escape_label(measure_label)} {format_number(example.observed)}"
        )
        position = {"xref": "paper", "yref": "paper", "x": 0, "y": y_domain[1], "xanchor": "left"}
        font = {"size": theme.FONT_SIZE + 1, "color": color}
        layout["annotations"] += [
            make_title_annotation(sr_plot, heading, **position, yshift=20, font=font),
            make_title_annotation(sr_plot, "Trial SR"),
            make_title_annotation(state_plot, "State"),
            make_title_annotation(step_plot, "Step length"),
        ]
    margin = {"l": 4, "r": 8, "t": 44, "b": 48}
    return make_figure(traces, 560, showlegend=False, margin=margin, **layout)


def _make_position_trace(values: Ints, name: str, subplot: int, color: str) -> Trace:
    return {
        "type": "scatter",
        "mode": "lines+markers",
        "name": name,
        "x": np.arange(1, len(values) + 1),
        "y": values,
        "line": {"color": color, "width": 1},
        "marker": {"color": color, "size": 4},
        "hovertemplate": f"{name} %{{y}} at position %{{x}}<extra></extra>",
        **get_axis_references(subplot),
    }


def _make_position_axes(
    subplot: int, x_domain: Domain, y_domain: Domain, n_positions: int, y_axis: dict[str, Any]
) -> dict[str, Any]:
    x, y = get_axis_references(subplot).values()
    x_axis = make_axis("Position", range=[0, n_positions + 1], showgrid=False)
    return {
        f"xaxis{x[1:]}": x_axis | {"anchor": y, "domain": x_domain, "automargin": False},
        f"yaxis{y[1:]}": y_axis | {"anchor": x, "domain": y_domain, "automargin": False},
    }
