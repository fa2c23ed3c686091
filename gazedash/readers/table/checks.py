"""Checks that the mapped columns suffice, each raising a question or an error."""

import re

import numpy as np
import pandas as pd

from gazedash.errors import InputError
from gazedash.readers.file_names import FILE_NAME, PATH_COLUMNS
from gazedash.readers.formats import generic
from gazedash.readers.formats.spec import SUMMARY_METRICS, match_columns
from gazedash.readers.options import NUMERIC_FIELDS
from gazedash.readers.table.source import TableSource
from gazedash.readers.viewings import find_run_starts
from gazedash.tabular.cells import coerce_numbers

MAX_SAMPLE_INTERVAL_MS = 40  # regular rows at shorter intervals are samples, not fixations
MIN_SAMPLE_COUNT = 20
MAX_SAMPLE_STEP_RATIO = 0.2  # of the median step between samples to the SD of positions


def check_required_fields(source: TableSource) -> None:
    sheet, columns, overrides = source.sheet, source.columns, source.options.columns
    has_aois = "aoi" in columns or bool(source.hit_columns)
    reasons = {
        field: f"{sheet.name} does not say which column is the {field}.{_suggest_pattern(source)}"
        for field in source.spec.required_fields
        if field not in columns and field not in overrides
    }
    for axis, other_axis in ("xy", "yx"):
        if axis not in columns and (other_axis in columns or not has_aois):
            reasons[axis] = (
                f"{sheet.name} has no column that is known to hold each fixation's {axis}. "
                "If none does, export it again with the fixations' positions."
            )
    has_durations = bool({"duration_ms", "end_ms"} & {*columns}) or "duration_ms" in overrides
    if source.spec.has_samples:
        for field in {"start_ms", "x", "y"} - {*columns}:
            reasons[field] = f"{sheet.name} holds raw samples, which need a time, x and y."
    elif not has_durations and "start_ms" not in columns and _has_smooth_positions(source):
        if "start_ms" not in overrides:
            reasons["start_ms"] = (
                f"{sheet.name} appears to hold raw gaze samples, and does not say which column is "
                "their time."
            )
    elif not has_durations and not has_aois:
        reasons["duration_ms"] = (
            f"{sheet.name} has no column that is known to hold each fixation's duration. If its "
            "rows are raw gaze samples, name their time column as the start instead."
        )
    for field in NUMERIC_FIELDS:
        if field in columns and columns[field] not in sheet.columns:
            raise InputError(f"{sheet.name}: {columns[field]} cannot be {field}. Choose a column.")
    if not has_durations and "x" not in columns:
        if match_columns(generic.AGGREGATE_NAMES, sheet.columns):
            raise InputError(f"{sheet.name} holds {SUMMARY_METRICS}. {generic.HINT}")
        if "duration_ms" in reasons and (first := next(iter(reasons))) != "duration_ms":
            reasons[first] += (
                " (It may hold no gaze. Outcomes and measures are added as such, beside the "
                "tracker's exports. Summary metrics cannot be used.)"
            )
    for field, reason in reasons.items():
        source.raise_column_question(field, reason)


def check_single_participant(source: TableSource, table: pd.DataFrame) -> None:
    """A file's name identifies its participant only if each trial occurs once."""
    is_from_path = source.columns["participant"] in PATH_COLUMNS
    if "participant" in source.options.columns or not is_from_path or "trial" not in table:
        return
    trial = table.groupby([*table.filter(["trial", "block", "eye"])], dropna=False).ngroup()
    if "start_ms" in table:
        is_repeat = table["start_ms"].groupby(trial).diff() <= 0
    else:
        is_repeat = trial.duplicated() & find_run_starts(table[["trial"]])
    if trial[is_repeat].nunique() > trial.nunique() / 2:
        source.raise_column_question(
            "participant",
            f"{source.sheet.name} runs through its trials more than once, so it may hold several "
            "participants.",
        )


def check_not_samples(file: str, starts_ms: pd.Series) -> None:
    steps = starts_ms.diff()
    steps = steps[steps > 0]
    if is_regular(steps) and steps.median() < MAX_SAMPLE_INTERVAL_MS:
        raise InputError(
            f"{file} holds raw gaze samples, from which fixations are detected only if each has "
            "its own x and y and no column is named as the duration or the fixation number."
        )


def is_regular(steps: pd.Series) -> bool:
    """Return whether positive time steps are those of a sampling clock."""
    return len(steps) > MIN_SAMPLE_COUNT and steps.quantile(0.8) < 1.5 * steps.quantile(0.2)


def is_smooth(positions: pd.DataFrame, steps: pd.DataFrame) -> bool:
    """Return whether x and y change as little between rows as they do between raw samples."""
    position_sd = np.hypot(positions["x"].std(), positions["y"].std())
    return bool(np.hypot(steps["x"], steps["y"]).median() < MAX_SAMPLE_STEP_RATIO * position_sd)


def _has_smooth_positions(source: TableSource) -> bool:
    positions = source.get_preview_fields("x", "y").apply(coerce_numbers)
    has_enough = len(positions) > MIN_SAMPLE_COUNT and len(positions.columns) == 2
    return (
        has_enough and "fixation" not in source.columns and is_smooth(positions, positions.diff())
    )


def _suggest_pattern(source: TableSource) -> str:
    if source.options.name_pattern or len(re.findall(r"\d+", source.constants[FILE_NAME])) < 2:
        return ""
    return (
        " If file names hold the ids, give a name pattern, such as sub-{participant}_scene-{item}."
    )
