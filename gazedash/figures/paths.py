"""Scanpaths on the stimulus: replayed in time, side by side, and pooled into density maps."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from gazedash.arrays import Floats
from gazedash.figures import theme
from gazedash.figures.canvas import (
    StimulusCanvas,
    get_axis_references,
    make_canvas_figure,
    make_role_legend,
    make_scanpath_traces,
)
from gazedash.figures.theme import Figure, escape_label
from gazedash.study import Gaze

# Not the roles' colors, which the AOIs beneath have.
PATH_COLORS = ("#5e4fa2", theme.VERMILION, theme.INK, "#b5367a", "#8c6d31", "#1b8a9c")
MIN_FRAMES, MAX_FRAMES = 20, 80
MAX_POINTS_IN_FRAMES = 30_000
MAX_MAP_COLUMNS = 3
DENSITY_COLOR_SCALE = [
    [0, "rgba(255,237,160,0)"],
    [0.06, "rgba(254,217,118,0.45)"],
    [0.3, "rgba(253,141,60,0.7)"],
    [0.65, "rgba(227,26,28,0.8)"],
    [1, "rgba(110,0,38,0.9)"],
]
LEGEND_BELOW = {"y": 0, "yanchor": "top", "traceorder": "normal"}


def plot_scanpath_replay(
    canvas: StimulusCanvas, gaze: Gaze, trials: Sequence[int], names: Sequence[str]
) -> Figure:
    """Each frame truncates the paths at its time, and rings the current fixation."""
    trace_pairs = [
        make_scanpath_traces(gaze, trial, name, color, numbered=len(trials) <= 2)
        for trial, name, color in zip(trials, names, PATH_COLORS[: len(trials)], strict=True)
    ]
    onsets = [_compute_onsets(gaze, trial) for trial in trials]
    end = max((times[-1] for times in onsets if len(times)), default=0)
    n_points = max(1, sum(map(len, onsets)))
    n_frames = np.clip(MAX_POINTS_IN_FRAMES // n_points, MIN_FRAMES, MAX_FRAMES)
    step = 100 if gaze.has_durations else 1  # as fine as the labels are
    times = np.unique(np.ceil(np.linspace(0, end, n_frames) / step)) * step

    def make_frame(time: float) -> dict[str, object]:
        data = []
        for (path, _), trial_onsets in zip(trace_pairs, onsets, strict=True):
            n_started = int(np.searchsorted(trial_onsets, time, "right"))
            ringed = slice(0, 1) if time == times[-1] else slice(max(0, n_started - 1), n_started)
            size = path["marker"]["size"][ringed] + 9
            ring = {"x": path["x"][ringed], "y": path["y"][ringed], "marker": {"size": size}}
            # Plotly draws as many points as the shorter of x and y has.
            data += [
                {"type": "scatter", "x": path["x"][:n_started].round(1)},
                {"type": "scatter", **ring},
            ]
        name = f"{time / 1000:,.1f} s" if gaze.has_durations else f"fixation {time + 1:,.0f}"
        return {"name": name, "data": data, "traces": list(range(len(data)))}

    traces = [*(trace for pair in trace_pairs for trace in pair), *make_role_legend(canvas)]
    height = min(theme.FIRST_SCREEN_HEIGHT, compute_figure_height(canvas, 680))
    # A column at the side leaves the height to the screen, however many paths it names.
    legend = {"orientation": "v", "x": 1, "y": 1, "yanchor": "top", "tracegroupgap": 0}
    margin = {"l": 4, "r": 4, "t": 6, "b": 6}
    figure = make_canvas_figure(
        [canvas], traces, height, showlegend=True, legend=legend, margin=margin
    )
    return {**figure, "frames": [make_frame(time) for time in times] if len(times) > 1 else []}


def plot_scanpath_pair(
    canvases: Sequence[StimulusCanvas], gaze: Gaze, trials: Sequence[int], names: Sequence[str]
) -> Figure:
    """Draw each trial on its own canvas, since participants may have had different AOIs."""
    traces = [
        trace | {"showlegend": False}
        for index, (trial, name) in enumerate(zip(trials, names, strict=True))
        for trace in make_scanpath_traces(gaze, trial, name, PATH_COLORS[index], index + 1)
    ]
    return make_canvas_figure(
        canvases,
        [*traces, *make_role_legend(canvases[0])],
        compute_figure_height(canvases[0], 490) + 30,
        [escape_label(name) for name in names],
        legend=LEGEND_BELOW,
    )


def plot_density_maps(
    canvas: StimulusCanvas, maps: Sequence[Floats], titles: Sequence[str]
) -> Figure:
    """Draw the maps on one color scale, as multiples of an even spread. Escape `titles`."""
    left, top, right, bottom = canvas.viewport
    cell_height, cell_width = np.divide([bottom - top, right - left], maps[0].shape).tolist()
    grid = {
        **{"x0": left + cell_width / 2, "dx": cell_width},
        **{"y0": top + cell_height / 2, "dy": cell_height},
    }
    traces = [
        {
            **{"type": "heatmap", "name": title, "zsmooth": "best", "coloraxis": "coloraxis"},
            **{**grid, **get_axis_references(cell), "z": (density * density.size).round(1)},
            "hovertemplate": "%{z} times an even spread<extra></extra>",
        }
        for cell, (density, title) in enumerate(zip(maps, titles, strict=True), 1)
    ]
    n_rows = ceil(len(maps) / MAX_MAP_COLUMNS)
    n_columns = ceil(len(maps) / n_rows)
    color_axis = {
        "colorscale": DENSITY_COLOR_SCALE,
        **{"cmin": 0, "cmax": max(np.max(maps) * maps[0].size, 1)},
        "colorbar": theme.make_color_bar(title={"text": "Times an even spread", "side": "right"}),
    }
    return make_canvas_figure(
        [canvas] * len(maps),
        [*traces, *make_role_legend(canvas)],
        n_rows * compute_figure_height(canvas, 900 / n_columns) + 30,
        titles,
        n_columns,
        coloraxis=color_axis,
        legend=LEGEND_BELOW,
    )


def compute_figure_height(canvas: StimulusCanvas, width: float) -> int:
    """Return the figure height at which a canvas of about `width` pixels leaves no blank band."""
    left, top, right, bottom = canvas.viewport
    return int(np.clip(width * (bottom - top) / (right - left), 200, 460)) + 40


def _compute_onsets(gaze: Gaze, trial: int) -> Floats:
    """Return when each fixation with a position starts, from the trial's first fixation.

    Without start times, fixations are laid end to end.
    """
    fixation_slice = gaze.get_fixation_slice(trial)
    start, duration = gaze.start_ms[fixation_slice], gaze.duration_ms[fixation_slice]
    if not (gaze.has_durations and np.isfinite(start).all()):
        start = np.cumsum(duration) - duration
    return (start - start[0])[np.isfinite(gaze.x[fixation_slice])]
