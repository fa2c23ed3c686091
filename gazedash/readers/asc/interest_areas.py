"""EyeLink interest areas, from `!V IAREA` messages and the .ias files that they name."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd

from gazedash.arrays import Floats
from gazedash.formatting import format_count
from gazedash.readers.asc.log import Trial, split_message
from gazedash.readers.recording import Recording
from gazedash.study.geometry import BOX, format_points, is_polygon, parse_points
from gazedash.tabular.text import read_text

NUMBER = r"[-+]?\d+(?:\.\d*)?"
# In a file, an area may follow the offsets of its start and its end from the IAREA message.
AREA_LINE = re.compile(
    rf"\s*((?:{NUMBER}\s+)*)(RECTANGLE|ELLIPSE|FREEHAND)\s+(\S+)\s+(.*)", re.IGNORECASE
)
BOX_ARGUMENTS = re.compile(rf"((?:{NUMBER}(?:\s+|$)){{4}})(.*)")
FREEHAND_ARGUMENTS = re.compile(rf"((?:{NUMBER},\s*{NUMBER}(?:\s+|$))+)(.*)")
COLUMNS = ["viewing", "aoi", "shape", *BOX, "points", "start_ms", "end_ms"]


@dataclass
class AreaInstance:
    """One position of an area. Times are on the tracker's clock."""

    area_id: str
    label: str
    outline: tuple  # shape, left, top, right, bottom, points
    start: float
    end: float  # exclusive; NaN unless the line states it


def read_interest_areas(
    recording: Recording, trials: Sequence[Trial], onsets: Floats, companion_paths: Sequence[Path]
) -> pd.DataFrame | None:
    """Return the areas of each viewing, with time limits that count from `onsets`."""
    rows, missing_files, unreadable_count = [], [], 0
    path = recording.path
    is_only_asc = sum(".asc" in file.name.lower() for file in path.parent.iterdir()) <= 1
    for viewing, trial in enumerate(trials):
        lines = []
        for time, message in trial.messages:
            keyword, argument = split_message(message)
            if keyword != "IAREA":
                continue
            if not argument.upper().startswith("FILE"):
                lines.append((time, argument))
                continue
            stated_path = argument[4:].strip(' \t"')
            if file := _locate_area_file(stated_path, path, is_only_asc, companion_paths):
                lines += [(time, line) for line in read_text(file).split("\n")]
            else:
                missing_files.append(stated_path)
        instances = [_parse_area(*line) for line in lines if line[1].strip()[:1] not in ("", "#")]
        unreadable_count += instances.count(None)
        for row in _resolve_instances([*filter(None, instances)], trial):
            rows.append([viewing, *row[:-2], *(time - onsets[viewing] for time in row[-2:])])
    if missing_files:
        recording.notes.append(
            f"{path.name}: {format_count(len(missing_files), 'interest area file')} not found, "
            f"such as {missing_files[0]}. To use them, add the experiment's runtime folder."
        )
    if unreadable_count:
        recording.notes.append(
            f"{path.name}: {format_count(unreadable_count, 'interest area')} left out, being "
            "unreadable or of no size."
        )
    return pd.DataFrame(rows, columns=COLUMNS) if rows else None


def _resolve_instances(instances: Sequence[AreaInstance], trial: Trial) -> list[tuple]:
    """Return each instance's name, outline, start and end. NaN is an open time limit."""
    by_id: dict[str, dict[float, AreaInstance]] = defaultdict(dict)
    for instance in instances:
        by_id[instance.area_id][instance.start] = instance  # a later line replaces a simultaneous
    label_counts = Counter(
        label for group in by_id.values() for label in {each.label for each in group.values()}
    )
    rows: list[tuple] = []
    for area_id, group in by_id.items():
        ordered: list[AreaInstance] = []
        for instance in sorted(group.values(), key=lambda instance: instance.start):
            previous = ordered[-1] if ordered and math.isnan(ordered[-1].end) else None
            if previous and instance.start <= trial.recording_start:
                ordered.pop()  # replaced before anything was recorded
            elif previous and (previous.label, previous.outline) == (
                instance.label,
                instance.outline,
            ):
                continue
            ordered.append(instance)
        next_starts = [*(instance.start for instance in ordered[1:]), math.nan]
        for index, (instance, next_start) in enumerate(zip(ordered, next_starts, strict=True)):
            # Scripts often log a static area after the trial, so its message is no onset.
            is_open = index == 0 and math.isnan(instance.end)
            start, end = math.nan if is_open else instance.start, np.fmin(instance.end, next_start)
            is_unique = label_counts[instance.label] == 1
            name = instance.label if is_unique else f"{instance.label} ({area_id})"
            rows.append((name, *instance.outline, start, end))
    return rows


def _parse_area(message_time: float, line: str) -> AreaInstance | None:
    if not (match := AREA_LINE.match(line)):
        return None
    shape, area_id = match[2].lower(), match[3]
    pattern = FREEHAND_ARGUMENTS if shape == "freehand" else BOX_ARGUMENTS
    if not (arguments := pattern.match(match[4])):
        return None
    vertices = parse_points(arguments[1].strip())
    outline: tuple
    if shape == "freehand":
        outline = ("polygon", *[np.nan] * 4, format_points(vertices))
        is_valid = is_polygon(outline[-1])
    else:
        low, high = np.sort(vertices, axis=0)
        outline, is_valid = (shape, *low, *high, None), bool((low < high).all())
    # As with a message, a time is the timestamp minus the offset. The stated end is inclusive.
    times = [message_time - float(offset) for offset in match[1].split()]
    start = times[0] if times else message_time
    end = times[1] + 1 if len(times) > 1 and times[1] != message_time else math.nan
    if not is_valid or end <= start:
        return None
    return AreaInstance(area_id, arguments[2].strip() or area_id, outline, start, end)


def _locate_area_file(
    stated_path: str, asc_path: Path, is_only_asc: bool, companion_paths: Sequence[Path]
) -> Path | None:
    """Stated paths are relative to where the experiment ran, so their suffixes are tried too."""
    path = PureWindowsPath(stated_path)
    parts = [part for part in path.parts if part not in ("..", path.anchor)]
    if path.suffix.lower() not in (".ias", ".txt") or len(stated_path) > 250:
        return None
    # Experiment Builder writes aoi/IA_1.ias for every participant, in a directory named after them.
    is_per_participant = "dataviewer" in stated_path.lower()
    min_length = min(3 if is_per_participant and not is_only_asc else 1, len(parts))
    for length in range(len(parts), min_length - 1, -1):
        suffix = Path(*parts[-length:])
        is_specific = length >= 3 or not is_per_participant
        ancestors = asc_path.resolve().parents[1:3] if is_specific and length > 1 else ()
        candidates = (directory / suffix for directory in (asc_path.parent, *ancestors))
        matches = [file for file in candidates if file.is_file()][:1] or [
            file for file in companion_paths if is_specific and file.parts[-length:] == suffix.parts
        ]
        if len(matches) == 1:
            return matches[0]
    return None
