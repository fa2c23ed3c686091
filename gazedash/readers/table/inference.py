"""Inference from the cells of what the rows and columns of a generic table are."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from gazedash.errors import InputError
from gazedash.formatting import format_count, format_list
from gazedash.readers.formats.spec import normalize_key
from gazedash.readers.options import ALL_EVENTS, OptionQuestion, TimeUnit
from gazedash.readers.table.checks import MIN_SAMPLE_COUNT, is_regular, is_smooth
from gazedash.readers.table.source import TableSource
from gazedash.readers.units import MILLISECONDS_PER_UNIT, parse_unit
from gazedash.readers.viewings import find_run_starts
from gazedash.study.measures import NUMBER_LIKE
from gazedash.tabular.cells import coerce_numbers, is_number, mask_missing

FIXATION_LABELS = r"e?fix(a|ations?|acion|ación|atie)?|visual intake"
OTHER_EVENT_LABELS = (
    r"[ei]?sa[ck](c|s|[ck]ad\w*)?|e?blinks?|blk|[ihl]{0,2}pso|purs(uit)?|smooth.?pursuit|glissade"
    r"|eyes.?not.?found\w*|unclassified"
)
# Compact headers that denote an event column, and those that only may.
EVENT_NAMES = re.compile(
    r"(eye|gaze|em)?(events?|evt|movement|mov)(type|label|code|class|kind|name|category)?"
    r"|(eye|gaze|em)(type|label|class|state)|classification|ereignis\w*"
)
GENERAL_NAMES = re.compile(r"\w*(label|type|class|kind|category|code|state|event)s?")
FLAG_NAMES = {"(is)?fix(ation)?": r"1([.,]0*)?|true|yes", "issacc(ade)?": r"0([.,]0*)?|false|no"}
FLAG_VALUES = r"[01]([.,]0*)?|true|false|yes|no"
MAX_EVENT_TYPES = 8
SAMPLE_INTERVAL_RANGE_MS = (0.3, 70)


def drop_non_numeric_start(source: TableSource) -> None:
    """Unmap a start column that was matched by name and holds no numbers, such as a clock time."""
    name = source.columns.get("start_ms")
    if not name or "start_ms" in source.options.columns:
        return
    if source.preview[name].str.fullmatch(NUMBER_LIKE).any():
        return
    for field in ("start_ms", "end_ms", "onset_ms"):
        source.columns.pop(field, None)
    source.recording.notes.append(f"{name} holds no numbers, so the rows' order is used.")


def infer_sample_unit(source: TableSource) -> TimeUnit | None:
    """Return the unit in which the rows' times are those of raw samples, or None."""
    cells = source.get_preview_fields("participant", "eye", "start_ms", "x", "y")
    if not {"start_ms", "x", "y"} <= {*cells}:
        return None
    numbers = cells[["start_ms", "x", "y"]].apply(coerce_numbers)
    keys = [cells[key] for key in ("participant", "eye") if key in cells] or np.zeros(len(cells))
    if (numbers["start_ms"].diff() < 0).mean() > 0.2:  # unsorted, or interleaved
        numbers = numbers.sort_values("start_ms", kind="stable")
    differences = numbers.groupby(keys, dropna=False).diff()
    steps = differences["start_ms"][differences["start_ms"] > 0]
    if len(steps) <= MIN_SAMPLE_COUNT:
        return None
    stated_unit = source.options.time_unit or parse_unit(source.columns["start_ms"])
    step, (min_interval, max_interval) = steps.median(), SAMPLE_INTERVAL_RANGE_MS
    for unit, scale in MILLISECONDS_PER_UNIT.items():
        if not min_interval <= step * scale <= max_interval or stated_unit not in (None, unit):
            continue
        # Fixation starts in another unit can resemble sample times, but their positions jump.
        has_durations = bool({"duration_ms", "end_ms"} & {*source.columns})
        is_clock = stated_unit or (is_regular(steps) and (unit == "s" or 1 < step <= max_interval))
        is_certain = source.spec.has_samples or (is_clock and not has_durations)
        return unit if is_certain or is_smooth(numbers, differences) else None
    return None


def has_raw_samples(source: TableSource) -> bool:
    """Return whether the rows are samples with their own positions, rather than events."""
    if any(f in source.options.columns and f in source.columns for f in ("duration_ms", "end_ms")):
        return False
    if "fixation" in source.columns or not infer_sample_unit(source):
        return False
    if not {"duration_ms", "end_ms"} & {*source.columns}:
        return True
    # Beside a duration, positions that repeat are those of the tracker's own fixations.
    cells = source.get_preview_fields("duration_ms", "x", "y").dropna()
    if "duration_ms" not in cells or cells.empty:
        return False
    return find_run_starts(cells[["duration_ms"]]).mean() < 0.5 < find_run_starts(cells).mean()


def resolve_event_column(source: TableSource) -> None:
    """Map the column that tells fixations from other events, and set the pattern of fixations."""
    code, is_overridden = source.options.fixation_code, "event" in source.options.columns
    if code == ALL_EVENTS or (is_overridden and "event" not in source.columns):
        source.columns.pop("event", None)
        return
    if "event" in source.columns:
        names = [source.columns["event"]]
    else:
        names = [name for name in source.preview if name not in source.columns.values()]
    columns = {name: mask_missing(source.preview[name]) for name in names if name in source.preview}
    patterns = {name: _infer_fixation_pattern(name, cells) for name, cells in columns.items()}
    candidates = [name for name in columns if patterns[name]] or sorted(
        (
            name
            for name in columns
            if "event" in source.columns or _is_event_candidate(source, name)
        ),
        key=lambda name: not EVENT_NAMES.fullmatch(normalize_key(name)),
    )
    if not candidates:
        if code:
            source.raise_column_question(
                "event", f"{source.sheet.name} does not say which column holds the code {code}."
            )
        return
    name = source.columns["event"] = candidates[0]
    pattern = _compile_codes(source, name, code) if code else patterns[name]
    if not pattern:
        raise _make_code_question(source, name)
    source.spec = replace(source.spec, event_pattern=pattern)


def drop_repeated_rows(table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Where each sample's row repeats its fixation's duration and position, keep the first."""
    if not {"duration_ms", "x", "y"} <= {*table} or table["duration_ms"].nunique() < 2:
        return table
    rows = table.dropna(subset="duration_ms")
    is_first = find_run_starts(
        rows.filter(["participant", "trial", "item", "duration_ms", "x", "y"])
    )
    if is_first.mean() >= 0.5 or "eye" in table:
        return table
    notes.append("Most rows repeat the fixation above them, as samples do. Each counts once.")
    return rows[is_first].copy()


def _infer_fixation_pattern(name: str, cells: pd.Series) -> str:
    """Return the pattern of fixations if the column's coding is unambiguous, and else ""."""
    values = pd.Series(cells.dropna().unique()[:100], dtype="str")
    key = normalize_key(name)
    is_fixation, is_other = (
        values.str.fullmatch(labels, case=False) for labels in (FIXATION_LABELS, OTHER_EVENT_LABELS)
    )
    if values.empty or re.search("prev|next|last|preced|follow", key):
        return ""
    if is_fixation.any() and is_other.any():
        return FIXATION_LABELS
    if EVENT_NAMES.fullmatch(key) or GENERAL_NAMES.fullmatch(key):
        if is_fixation.all() or is_other.all() or (is_fixation.any() and EVENT_NAMES.match(key)):
            return FIXATION_LABELS
        if EVENT_NAMES.fullmatch(key) and {"f"} <= {*values.str.lower()} <= {*"fsbpu"}:
            return "f"
    is_flag = values.str.fullmatch(FLAG_VALUES, case=False).all()
    for names, pattern in FLAG_NAMES.items():
        # Without the prefix, 0 and 1 may number two fixations.
        if is_flag and re.fullmatch(names, key) and (key.startswith("is") or len(cells) > 10):
            return pattern
    return ""


def _is_event_candidate(source: TableSource, name: str) -> bool:
    """Return whether a column is named like an event column, and has few values within trials."""
    cells, key = mask_missing(source.preview[name]), normalize_key(name)
    if not 2 <= cells.nunique() <= MAX_EVENT_TYPES or re.search("aoi|roi|area|region", key):
        return False
    trial = np.cumsum(find_run_starts(source.get_preview_fields("participant", "item", "trial")))
    if not (cells.groupby(trial).nunique() > 1).any():
        return False
    is_coded = (is_number(cells) | (cells.str.len() == 1))[cells.notna()].all()
    has_label = cells.str.fullmatch(f"{FIXATION_LABELS}|{OTHER_EVENT_LABELS}", case=False).any()
    is_named = GENERAL_NAMES.fullmatch(key) and (is_coded or has_label)
    return bool(EVENT_NAMES.fullmatch(key) or is_named)


def _compile_codes(source: TableSource, name: str, codes: str) -> str:
    pattern = "|".join(
        re.escape(code.strip()) + (r"([.,]0*)?" if code.strip().isdecimal() else "")
        for code in codes.split(",")
    )
    if not source.preview[name].str.fullmatch(pattern, case=False).any():
        values = format_list(source.preview[name].dropna().unique())
        raise InputError(
            f"{source.sheet.name}: the column {name} has no fixation code {codes}. "
            f"It has: {values}."
        )
    return pattern


def _make_code_question(source: TableSource, name: str) -> OptionQuestion:
    """Fixations fill most of the time, so the code with the largest total comes first."""
    times = source.get_preview_fields("start_ms", "end_ms", "duration_ms").apply(coerce_numbers)
    if "end_ms" in times:
        times["duration_ms"] = times["end_ms"] - times["start_ms"]
    durations = times.get("duration_ms", pd.Series(np.nan, source.preview.index))
    groups = durations.groupby(source.preview[name]).agg(["size", "median", "sum"])
    groups = groups.sort_values(["sum", "size"], ascending=False).head(MAX_EVENT_TYPES)
    candidates = {
        str(code): format_count(int(size), "row")
        + ("" if np.isnan(median) else f", median duration {median:g}")
        for code, size, median, _ in groups.itertuples()
    }
    return OptionQuestion(
        f"{source.sheet.name}: the column {name} may tell fixations from saccades and blinks, but "
        "its coding is not known.",
        "Which value marks a fixation?",
        "fixation_code",
        candidates | {ALL_EVENTS: "every row is a fixation"},
    )
