"""Conversion of a table's times to milliseconds, and of its positions to the screen."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gazedash.readers.formats.spec import match_columns
from gazedash.readers.options import Size, TimeUnit
from gazedash.readers.recording import IMAGE_BOX
from gazedash.readers.table.source import TableSource
from gazedash.readers.units import (
    COORDINATE_DESCRIPTIONS,
    MILLISECONDS_PER_UNIT,
    UNIT_NAMES,
    infer_coordinates,
    parse_size,
    parse_unit,
)
from gazedash.tabular.cells import coerce_numbers

# Prefixes of the fields that hold the size of the positions' frame, and of the screen.
FRAME_SIZE, SCREEN_SIZE = "frame size ", "screen size "


def map_size_columns(source: TableSource) -> dict[str, str]:
    def map_names(prefix: str, names: Sequence[str]) -> dict[str, str]:
        matches = [match_columns(name, source.recording.available_columns) for name in names]
        return {f"{prefix}{n}": match[0] for n, match in enumerate(matches) if all(matches)}

    frame_names = source.position.size if source.position else ()
    return map_names(FRAME_SIZE, frame_names) | map_names(SCREEN_SIZE, source.spec.screen_size)


def get_stated_unit(source: TableSource, field: str) -> TimeUnit | None:
    default = source.spec.duration_unit if field == "duration_ms" else source.spec.start_unit
    return source.options.time_unit or parse_unit(source.columns[field]) or default


def describe_unit(unit: TimeUnit, is_stated: bool) -> str:
    return UNIT_NAMES[unit] + ("" if is_stated else " (assumed)")


def convert_times(source: TableSource, table: pd.DataFrame) -> list[str]:
    """Convert `table` in place, and describe its original units."""
    fields = table.columns.intersection(["start_ms", "end_ms", "duration_ms"])
    stated_units = {field: get_stated_unit(source, field) for field in fields}
    if "end_ms" in table:
        table["duration_ms"] = table.pop("end_ms") - table["start_ms"]
        shared_unit = stated_units.pop("end_ms") or stated_units["start_ms"]
        stated_units = dict.fromkeys(("start_ms", "duration_ms"), shared_unit)
    descriptions = {}
    for field, name in (("duration_ms", "durations"), ("start_ms", "starts")):
        if field in table:
            unit = stated_units[field] or _infer_unit(table, field)
            descriptions[name] = describe_unit(unit, bool(stated_units[field]))
            if unit != "ms":
                table[field] = (table[field] * MILLISECONDS_PER_UNIT[unit]).round(9)
            if field == "start_ms":
                convert_onsets(source, table, unit)
    if len(descriptions) > 1 and descriptions["starts"] == descriptions["durations"]:
        descriptions = {"times": descriptions["starts"]}
    return [f"{name} in {unit}" for name, unit in descriptions.items()]


def convert_onsets(source: TableSource, table: pd.DataFrame, start_unit: TimeUnit) -> None:
    """Stimulus onsets are on the clock of the starts, unless their header states a unit."""
    if "onset_ms" in table:
        name = source.columns["onset_ms"]
        onsets = source.sheet.parse_numbers(table["onset_ms"].to_frame(name))[name].to_numpy()
        scale = MILLISECONDS_PER_UNIT[parse_unit(name) or start_unit]
        table["onset_ms"] = (onsets * scale).round(9)


def resolve_coordinates(source: TableSource, positions: pd.DataFrame) -> str:
    """Set the recording's coordinate system, and describe it."""
    position = None if source.is_generic else source.position
    stated = source.options.positions or (position.coordinates if position else None)
    source.recording.coordinates = stated or infer_coordinates(source.sheet.name, positions)
    template = COORDINATE_DESCRIPTIONS[source.recording.coordinates]
    description = template.format(position.frame if position else "the screen")
    return f"positions in {description}{'' if stated else ' (assumed)'}"


def find_sizes(table: pd.DataFrame, prefix: str) -> list[Size]:
    """Return the distinct sizes in the fields that start with `prefix`, most frequent first."""
    cells = table.filter(regex=f"^{prefix}")
    rows = cells.dropna().value_counts().index if len(cells.columns) else []
    return [size for row in rows if (size := parse_size(" ".join(row)))]


def locate_on_screen(source: TableSource, table: pd.DataFrame) -> None:
    """Set the recording's screen, and move media coordinates onto it, in place.

    Media that exceed the screen, such as a scrolling page, keep their own coordinates.
    """
    recording, position = source.recording, source.position
    has_boxes = set(IMAGE_BOX) <= {*table}
    if has_boxes:
        table[IMAGE_BOX] = table[IMAGE_BOX].astype("str").apply(coerce_numbers).astype(float)
    sizes, screens = find_sizes(table, FRAME_SIZE), find_sizes(table, SCREEN_SIZE)
    if has_boxes and position and position.frame == "the media" and not source.options.positions:
        left, top, width, height = table[IMAGE_BOX].to_numpy().T
        screen_width, screen_height = screens[0] if screens else (np.inf, np.inf)
        is_visible = (width <= screen_width) & (height <= screen_height)
        if not screens:  # only scrolling then shows that a page exceeds the screen
            is_visible &= ~table["item"].isin(table["item"][(left < 0) | (top < 0)]).to_numpy()
        if is_visible.any():
            _move_onto_screen(source, table, is_visible)
            sizes = screens or ([] if (left + top > 0).any() else sizes)
        table.loc[~is_visible, IMAGE_BOX[:2]] = 0.0
    if len(sizes) > 1:
        recording.notes.append(
            "The screen or the media come in several sizes. The screen is taken to be the most "
            f"common, {sizes[0][0]} × {sizes[0][1]}."
        )
    recording.screen = sizes[0] if sizes else None


def _move_onto_screen(source: TableSource, table: pd.DataFrame, is_visible: np.ndarray) -> None:
    recording = source.recording
    for index, axis in enumerate("xy"):
        offset, extent = table[IMAGE_BOX[index]], table[IMAGE_BOX[index + 2]]
        if recording.coordinates == "fractions":
            scale = extent
        elif (frame_field := f"{FRAME_SIZE}{index}") in table:
            scale = (extent / coerce_numbers(table[frame_field])).fillna(1)
        else:
            scale = 1
        table[axis] = (table[axis] * scale + offset.where(is_visible, 0)).round(9)
    recording.coordinates = "pixels"
    recording.units += ", moved to where the media lay on the screen"


def _infer_unit(table: pd.DataFrame, field: str) -> TimeUnit:
    """Units differ by factors of 1,000, and a fixation lasts some hundreds of milliseconds."""
    steps = table[field] if field == "duration_ms" else table[field].diff()
    median = steps[steps > 0].median()
    if field == "start_ms" and "duration_ms" not in table:
        return "s" if median < 0.9 else "ms"  # so that sample intervals are not taken for seconds
    may_be_samples = field == "duration_ms" or table["duration_ms"].median() < 20
    minima: dict[TimeUnit, float] = {
        "ns": 2e7,
        "us": 2e4,
        "ms": 2 if may_be_samples else 10,
        "s": 0,
    }
    return next((unit for unit, minimum in minima.items() if median >= minimum), "ms")
