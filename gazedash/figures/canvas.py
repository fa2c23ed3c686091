"""The screen as participants saw it, with its stimulus image and AOIs, and scanpaths on it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from gazedash.analysis.viewport import Box, expand_box, get_screen_box
from gazedash.figures import theme
from gazedash.figures.theme import Figure, Trace, escape_label, make_figure
from gazedash.study import ROLES, Gaze, Study
from gazedash.study.geometry import parse_points, select_visible_aois
from gazedash.study.stimuli import StimulusBox

BACKGROUND_COLOR = "#f8fafc"
COLUMN_GAP = 0.03  # of the figure's width
TITLE_HEIGHT = 34  # pixels
# Beyond these counts, names and numbers cover what they label.
MAX_AOI_LABELS = 24
MAX_NUMBERED_FIXATIONS = 40


@dataclass(frozen=True, eq=False)
class StimulusCanvas:
    box: Box  # the screen
    viewport: Box  # what is in view: at least the screen
    image_source: str | None
    image_box: StimulusBox | None
    aois: pd.DataFrame  # one row for each part that has an outline


def build_canvas(
    study: Study, item: str, image_source: str | None, participant: str | None = None
) -> StimulusCanvas:
    """Return what `participant` saw of `item`. `image_source` is `View.get_stimulus_source`."""
    box = get_screen_box(study, item, participant)
    aois = select_visible_aois(study.aois, item, participant).dropna(subset="shape")
    image_box = study.get_stimulus_box(item) if image_source else None
    return StimulusCanvas(box, box, image_source, image_box, aois)


def expand_viewport(canvas: StimulusCanvas, gaze: Gaze, item: int) -> StimulusCanvas:
    """Add margins where more than a few of the item's fixations lie off the screen."""
    return replace(canvas, viewport=expand_box(canvas.box, gaze, item))


def make_canvas_figure(
    canvases: Sequence[StimulusCanvas],
    traces: Iterable[Trace],
    height: int = 460,
    titles: Sequence[str] = (),
    n_columns: int | None = None,
    **layout: Any,
) -> Figure:
    """Lay out `canvases` in reading order, by default in one row.

    Put a trace on the second with `get_axis_references(2)`. `titles` must be escaped.
    """
    n_columns = n_columns or len(canvases)
    row_gap = TITLE_HEIGHT / height
    width, row_height = (
        (1 + COLUMN_GAP) / n_columns,
        (1 + row_gap) / ceil(len(canvases) / n_columns),
    )
    parts: dict[str, Any] = {"images": [], "shapes": [], "annotations": []}
    for index, canvas in enumerate(canvases):
        row, column = divmod(index, n_columns)
        x_domain = (column * width, min(1, (column + 1) * width - COLUMN_GAP))
        y_domain = (max(0, 1 - (row + 1) * row_height + row_gap), 1 - row * row_height)
        for key, value in make_canvas_layout(canvas, index + 1, x_domain, y_domain).items():
            parts[key] = parts[key] + value if key in parts else value
    parts["annotations"] = [make_cell_title(cell, title) for cell, title in enumerate(titles, 1)]
    margin = {"l": 4, "r": 4, "t": TITLE_HEIGHT, "b": 6}
    return make_figure(traces, height, **{**parts, "margin": margin} | layout)


def make_cell_title(cell: int, text: str, font_size: int = theme.FONT_SIZE) -> dict[str, Any]:
    """Return an annotation above the left end of a cell's axes."""
    x, y = get_axis_references(cell).values()
    return {
        **{"xref": f"{x} domain", "x": 0, "xanchor": "left", "align": "left"},
        **{"yref": f"{y} domain", "y": 1, "yanchor": "bottom"},
        **{"text": text, "showarrow": False, "font": {"size": font_size}},
    }


def make_canvas_layout(
    canvas: StimulusCanvas,
    cell: int = 1,
    x_domain: tuple[float, float] = (0, 1),
    y_domain: tuple[float, float] = (0, 1),
) -> dict[str, Any]:
    """Return the axes, `images` and `shapes` of one canvas, on the axis pair `cell`."""
    left, top, right, bottom = canvas.box
    x, y = get_axis_references(cell).values()
    references = {"xref": x, "yref": y}
    screen = {"type": "rect", "x0": left, "x1": right, "y0": top, "y1": bottom, "layer": "below"}
    # Plotly draws shapes below the traces after images, so a filled screen would hide the image.
    screen["fillcolor"] = _with_opacity(BACKGROUND_COLOR, 0 if canvas.image_box else 1)
    screen["line"] = {"color": theme.FAINT, "width": 1}
    images = []
    if box := canvas.image_box:
        images.append(
            {
                **{"x": box.left, "y": box.top, "sizex": box.width, "sizey": box.height},
                **{"source": canvas.image_source, "sizing": "stretch", "layer": "below"},
                **{"opacity": 0.7, **references},
            }
        )
    has_labels = len(canvas.aois) <= MAX_AOI_LABELS
    outlines = [_make_aoi_shape(part, has_labels) for part in canvas.aois.itertuples()]
    x0, y0, x1, y1 = canvas.viewport
    hidden_axis = {"visible": False, "constrain": "domain"}
    return {
        f"xaxis{x[1:]}": {**hidden_axis, "anchor": y, "domain": list(x_domain), "range": [x0, x1]},
        f"yaxis{y[1:]}": {
            **{**hidden_axis, "anchor": x, "domain": list(y_domain), "range": [y1, y0]},
            **{"scaleanchor": x, "constraintoward": "top"},
        },
        "images": images,
        "shapes": [shape | references for shape in (screen, *outlines)],
    }


def get_axis_references(cell: int) -> dict[str, str]:
    """Return the keys that put a trace on a cell's axes. Cells count from 1."""
    suffix = str(cell) if cell > 1 else ""
    return {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"}


def make_legend_entry(name: str, color: str, symbol: str = "square") -> Trace:
    """Return an empty trace that only appears in the legend."""
    return {
        **{"type": "scatter", "mode": "markers", "x": [None], "y": [None]},
        **{"name": escape_label(name), "showlegend": True},
        "marker": {"symbol": symbol, "size": 11, "color": color},
    }


def make_role_legend(canvas: StimulusCanvas) -> list[Trace]:
    """Return legend entries for the colors of the AOI outlines."""
    roles = [role for role in ROLES[:-1] if (canvas.aois["role"] == role).any()]
    return [make_legend_entry(role, theme.ROLE_COLORS[role], "square-open") for role in roles]


def make_scanpath_traces(
    gaze: Gaze,
    trial: int,
    name: str,
    color: str = theme.INK,
    cell: int = 1,
    numbered: bool = True,
) -> list[Trace]:
    """Return the path, whose circles' areas are durations, and a ring around its first fixation."""
    fixation_slice = gaze.get_fixation_slice(trial)
    positions = np.flatnonzero(np.isfinite(gaze.x[fixation_slice]))
    fixations, numbers = fixation_slice.start + positions, positions + 1
    duration_ms = gaze.duration_ms[fixations]
    numbered = numbered and len(fixations) <= MAX_NUMBERED_FIXATIONS
    size = np.full(len(fixations), 17.0 if numbered else 10.0)
    if gaze.has_durations:
        root = np.sqrt(duration_ms)
        size = np.clip(1.1 * root, 16, 36) if numbered else np.clip(0.56 * root, 3, 24)
    label = escape_label(name)
    common = {"type": "scatter", "name": label, "legendgroup": label, **get_axis_references(cell)}
    path = {
        **common,
        "mode": "lines+markers+text" if numbered else "lines+markers",
        "x": gaze.x[fixations],
        "y": gaze.y[fixations],
        "text": numbers.astype(str).tolist(),
        "textfont": {"color": "white", "size": theme.SMALL_FONT_SIZE},
        "hovertext": [
            f"{label}<br>fixation {number}"
            + (f", {duration:,.0f} ms" if gaze.has_durations else "")
            + (f"<br>{escape_label(gaze.aoi_names[aoi])}" if aoi >= 0 else "")
            for number, duration, aoi in zip(numbers, duration_ms, gaze.aoi[fixations], strict=True)
        ],
        "hoverinfo": "text",
        "line": {"color": _with_opacity(color, 0.65), "width": 1.5 if numbered else 1},
        "marker": {
            "size": size.round(1),
            "color": color,
            "opacity": 0.85 if numbered else 0.75,
            "line": {"color": "white", "width": 0.8},
        },
    }
    ring = {
        **common,
        **{"mode": "markers", "showlegend": False, "hoverinfo": "skip"},
        **{"x": gaze.x[fixations[:1]], "y": gaze.y[fixations[:1]]},
        "marker": {
            **{"symbol": "circle-open", "size": (size[:1] + 9).round(1), "color": color},
            **{"opacity": 1, "line": {"width": 2}},
        },
    }
    return [path, ring]


def _make_aoi_shape(part: Any, has_label: bool) -> dict[str, Any]:
    """A part that is limited in time is dashed, and its label gives the limits."""
    color = theme.ROLE_COLORS[part.role] if part.role in ROLES[:-1] else theme.FAINT
    time_limits = _format_time_limits(part.start_ms, part.end_ms)
    style = {
        "layer": "between",
        "fillcolor": _with_opacity(color, 0.07),
        "line": {
            "color": color,
            "width": 2.5 if part.role == "target" else 1.5,
            "dash": "dash" if time_limits else "solid",
        },
        "label": {
            "text": escape_label(part.aoi) + time_limits if has_label else "",
            "textposition": "top left" if part.shape == "rectangle" else "top center",
            "font": {"size": theme.SMALL_FONT_SIZE, "color": theme.MUTED},
        },
    }
    if part.shape == "polygon":
        corners = "L".join(f"{x:g},{y:g}" for x, y in parse_points(part.points))
        return {**style, "type": "path", "path": f"M{corners}Z"}
    box = {"x0": part.left, "x1": part.right, "y0": part.top, "y1": part.bottom}
    return {**style, **box, "type": "circle" if part.shape == "ellipse" else "rect"}


def _format_time_limits(start_ms: float, end_ms: float) -> str:
    if np.isnan(end_ms):
        return "" if np.isnan(start_ms) else f" (from {start_ms / 1000:g} s)"
    return f" ({np.nan_to_num(start_ms) / 1000:g}–{end_ms / 1000:g} s)"


def _with_opacity(color: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(color[1:])
    return f"rgba({red},{green},{blue},{opacity})"
