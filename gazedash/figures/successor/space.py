"""A state space drawn on the screen."""

from itertools import cycle, pairwise

import numpy as np

from gazedash.analysis.spaces import States
from gazedash.figures import theme
from gazedash.figures.canvas import StimulusCanvas, get_axis_references, make_canvas_figure
from gazedash.figures.labels import truncate_label
from gazedash.figures.theme import Figure, Trace, escape_label
from gazedash.settings import SCREEN_SPACES, Settings
from gazedash.study import Gaze

MAX_FIXATIONS = 600
MAX_NAME_LENGTH = 15
MAX_LEGEND_STATES = 10

# In shares of the screen's width and height.
Line = tuple[list[float], list[float]]
Position = tuple[float, float]


def plot_state_space(
    canvas: StimulusCanvas, gaze: Gaze, states: States, item: int, settings: Settings
) -> Figure:
    """Plot the states' edges and numbers over a sample of the item's fixations, by state."""
    fixations = gaze.get_item_fixation_slice(item)
    step = 1 + (fixations.stop - fixations.start) // MAX_FIXATIONS
    sample = np.arange(fixations.start, fixations.stop, step)
    sample = sample[np.isfinite(gaze.x[sample])]
    traces = []
    for (state, name), color in zip(enumerate(states.names), cycle(theme.PALETTE)):
        members = sample[states.state[sample] == state]
        traces.append(
            {
                "type": "scatter",
                "mode": "markers",
                "x": gaze.x[members] if len(members) else [None],  # keeps the legend entry
                "y": gaze.y[members] if len(members) else [None],
                "name": f"{state + 1}: {truncate_label(name, MAX_NAME_LENGTH)}",
                "marker": {
                    "color": theme.ROLE_COLORS[name] if states.space == "roles" else color,
                    "size": 4,
                    "opacity": 0.8,
                },
                "hovertext": f"{state + 1}: {escape_label(name)}",
                "hoverinfo": "text",
            }
        )
    return make_canvas_figure(
        [canvas],
        [*traces, *make_outline_traces(canvas, states, item, settings)],
        theme.FIRST_SCREEN_HEIGHT,
        legend={"y": 0, "yref": "container", "yanchor": "bottom", "itemsizing": "constant"},
        margin={"l": 4, "r": 4, "t": 42, "b": 70},
        showlegend=len(states.names) <= MAX_LEGEND_STATES and states.space != "grid",
    )


def make_outline_traces(
    canvas: StimulusCanvas,
    states: States,
    item: int,
    settings: Settings,
    subplot: int = 1,
    is_labeled: bool = True,
) -> list[Trace]:
    """Make the states' edges and numbers. Roles and AOIs need none: the canvas shows its AOIs."""
    _, _, width, height = canvas.box
    lines: list[Line]
    if states.centers is not None:
        lines, positions = [], [(x / width, y / height) for x, y in states.centers[item]]
    elif states.space == "grid":
        lines, positions = _build_grid_layout(settings.grid_rows, settings.grid_columns)
    elif states.space in SCREEN_SPACES:
        lines, positions = _build_screen_layout(states.space, settings.border_percent / 100)
    else:
        return []
    options = {"type": "scatter", "showlegend": False, "hoverinfo": "skip"}
    options |= get_axis_references(subplot)

    def join_lines(axis: int, size: float) -> list[float | None]:
        return [value for line in lines for value in (*(size * v for v in line[axis]), None)]

    style = (
        {"color": theme.INK, "width": 1.2} if is_labeled else {"color": theme.MUTED, "width": 0.7}
    )
    edges = {
        **options,
        "name": "Edges",
        "mode": "lines",
        "x": join_lines(0, width),
        "y": join_lines(1, height),
        "line": style,
    }
    positions = [(x, y) for x, y in positions if np.isfinite(x)]
    numbers = {
        **options,
        "name": "States",
        "mode": "markers+text",
        "x": [x * width for x, _ in positions],
        "y": [y * height for _, y in positions],
        "text": [str(state + 1) for state in range(len(positions))],
        "textfont": {"color": theme.INK, "size": theme.FONT_SIZE, "weight": 600},
        "marker": {"color": "white", "size": 19, "line": {"color": theme.INK, "width": 1}},
    }
    return [edges, numbers] if is_labeled or not lines else [edges]


def _make_rectangle(inset: float) -> Line:
    near, far = inset, 1 - inset
    return [near, far, far, near, near], [near, near, far, far, near]


def _build_screen_layout(space: str, border: float) -> tuple[list[Line], list[Position]]:
    if space == "radiating":
        insets = np.linspace(0.5, border, 5).tolist()[1:]
        centers = [0.5, *((inner + outer) / 2 for inner, outer in pairwise([*insets, 0]))]
        return [_make_rectangle(inset) for inset in insets], [(x, 0.5) for x in centers]
    edges = np.linspace(border, 1 - border, 5).tolist()
    lines = [_make_rectangle(border), *(([border, 1 - border], [y, y]) for y in edges[1:-1])]
    positions = [(0.5, (top + bottom) / 2) for top, bottom in pairwise(edges)]
    if space == "horizontal":
        lines, positions = [(y, x) for x, y in lines], [(y, x) for x, y in positions]
    return lines, [*positions, (border / 2, 0.5)]


def _build_grid_layout(n_rows: int, n_columns: int) -> tuple[list[Line], list[Position]]:
    lines: list[Line] = [([0, 1], [row / n_rows] * 2) for row in range(1, n_rows)]
    lines += [([column / n_columns] * 2, [0, 1]) for column in range(1, n_columns)]
    cells = np.ndindex(n_rows, n_columns)
    return lines, [((column + 0.5) / n_columns, (row + 0.5) / n_rows) for row, column in cells]
