"""Conversion of an .asc file's event log to a Recording."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from gazedash.arrays import Floats
from gazedash.errors import InputError
from gazedash.formatting import format_count
from gazedash.readers.asc.displays import Image, find_stimulus_intervals, select_stimulus_images
from gazedash.readers.asc.interest_areas import read_interest_areas
from gazedash.readers.asc.log import FIXATION_COLUMNS, EventLog, Trial
from gazedash.readers.columns import map_columns
from gazedash.readers.file_names import FILE_NAME, PATTERN_SUFFIX, get_path_columns
from gazedash.readers.formats.eyelink import ASC, UNSET_VALUES
from gazedash.readers.options import UNUSED, ReadOptions, Size
from gazedash.readers.recording import Recording
from gazedash.readers.samples.detector import FixationDetector
from gazedash.readers.viewings import (
    add_constants,
    build_viewing_table,
    check_has_fixations,
    clip_to_stimulus,
    describe_eyes,
    select_eye,
)
from gazedash.tabular.text import detect_encoding

ASC_FIELDS = ("participant", "item", "correct", "points", "response", "block", "rt_ms")
IMAGE_VARIABLE = "IMGLOAD"


def read_asc(
    path: Path, options: ReadOptions, screen: Size | None, companion_paths: Sequence[Path] = ()
) -> Recording:
    """`screen` is the user's, and is needed only to detect fixations in raw samples."""
    recording = Recording(path, ASC.name, {}, [], ASC_FIELDS, detect_encoding(path))
    log = _parse_log(recording, options, screen)
    table = pd.DataFrame(log.fixations, columns=FIXATION_COLUMNS)
    # A trial in which every sample was lost still has a tracking ratio.
    has_samples = [n for n, t in enumerate(log.trials) if t.detected and "TRIALID" in t.variables]
    indices = np.union1d(table["trial"], has_samples).astype(int)
    trials = [log.trials[index] for index in indices]
    table["viewing"] = np.searchsorted(indices, table.pop("trial"))

    begins, ends = np.array([(trial.begin, trial.end) for trial in trials]).T
    is_between = _find_outside(table, begins, ends)
    recording.excluded += {"between trials": int(is_between.sum())}
    table = table[~is_between]
    table["segment"] = table.groupby(["viewing", "block"]).ngroup()
    table = select_eye(recording, table.assign(participant=path.name), options.eye)
    onsets, offsets = find_stimulus_intervals(recording, trials, options)
    viewing = table["viewing"].to_numpy()
    table = clip_to_stimulus(recording, table, onsets[viewing], offsets[viewing])

    images = select_stimulus_images(trials, table, log.screen)
    _describe_trials(recording, trials, images, options)
    if recording.columns["item"] == IMAGE_VARIABLE and options.onset_message != UNUSED:
        table, onsets = _clip_to_images(recording, table, images, onsets)
    recording.excluded += {"on damaged lines": log.damaged_count}
    check_has_fixations(recording, len(table))

    first_starts = table.groupby("viewing")["start_ms"].min().reindex(range(len(trials))).to_numpy()
    origins = np.fmin(first_starts, [trial.recording_start for trial in trials])
    origins = np.where(np.isnan(onsets), origins, onsets)
    table["start_ms"] -= origins[table["viewing"]]
    recording.fixations = table[["viewing", "start_ms", "duration_ms", "x", "y"]]
    recording.viewings["onset_ms"] = onsets - origins
    recording.screen = log.screen
    recording.units = "times in milliseconds; positions in pixels of the screen, from the top left"
    if "aoi" not in options.columns:
        recording.aois = read_interest_areas(recording, trials, origins, companion_paths)
    if recording.aois is not None:  # time limits count from `onset_ms`
        timed_rows = recording.aois.dropna(subset=["start_ms", "end_ms"], how="all")
        recording.viewings.loc[timed_rows["viewing"].unique(), "onset_ms"] = 0.0
    if recording.detector:
        recording.eye = describe_eyes(recording.detector.eyes)
        recording.viewings["tracking_ratio"] = [_compute_tracking_ratio(t) for t in trials]
    return recording


def _parse_log(recording: Recording, options: ReadOptions, screen: Size | None) -> EventLog:
    """Read the tracker's own fixations or, if it has none, detect them in a second pass."""
    path = recording.path
    log = EventLog(path).parse(recording.encoding)
    if log.damaged_count and not log.fixations:
        raise InputError(
            f"{path.name}: no EFIX line gives an eye, times and a position on the screen. "
            "Convert the .edf again, as in: edf2asc -e FILE.edf"
        )
    if not log.fixations:
        recording.detector = FixationDetector(options, "pixels", screen or log.screen)
        recording.format_name += " samples"
        log = EventLog(path, recording.detector).parse(recording.encoding)
    if not log.fixations:
        raise InputError(
            f"{path.name} holds no fixations (EFIX lines), and none was detected in samples. "
            "Convert the .edf again with events included, as in: edf2asc -e FILE.edf"
        )
    return log


def _describe_trials(
    recording: Recording,
    trials: Sequence[Trial],
    images: Sequence[Image | None],
    options: ReadOptions,
) -> None:
    """Map the trial variables to fields, and fill in the recording's viewings."""
    path = recording.path
    rows = [
        trial.variables | ({IMAGE_VARIABLE: image.name} if image else {})
        for trial, image in zip(trials, images, strict=True)
    ]
    variables = pd.DataFrame(rows, [trial.line for trial in trials], dtype="str")
    variables = variables.mask(variables.isin([*UNSET_VALUES, ""]))
    default_ids = pd.Series([f"block {n + 1}" for n in range(len(trials))], variables.index)
    variables["TRIALID"] = variables.get("TRIALID", default_ids).fillna(default_ids)

    constants = get_path_columns(path, ASC.stem_pattern, options)
    cells = add_constants(variables, constants)
    overrides = {field: name for field, name in options.columns.items() if field in ASC_FIELDS}
    columns = map_columns(path.name, ASC, list(cells), overrides)
    recording.columns = columns = {"participant": FILE_NAME, "item": "TRIALID", **columns}
    recording.available_columns = list(cells)
    recording.items_are_trial_numbers = columns["item"] == "TRIALID" and "item" not in overrides
    fields = pd.DataFrame({field: cells[name] for field, name in columns.items()})
    fields["participant"] = fields["participant"].ffill().bfill().fillna(constants[FILE_NAME])
    if missing_count := int(fields["item"].isna().sum()):
        fields["item"] = fields["item"].fillna("trial " + variables["TRIALID"])
        recording.notes.append(
            f"{path.name}: {columns['item']} is not set in {format_count(missing_count, 'trial')}. "
            "There the item is named after the TRIALID."
        )
    viewings = build_viewing_table(recording, fields, np.arange(len(trials)), options)
    placements = [
        {"image_name": image.name, **image.placement} if image else {} for image in images
    ]
    recording.viewings = viewings.join(pd.DataFrame(placements, viewings.index))
    names = [*variables, *(name for name in constants if name.endswith(PATTERN_SUFFIX))]
    names = [name for name in names if name not in (*columns.values(), "TRIALID", "start_trial")]
    variables = cells[names].rename(columns=lambda name: name.removesuffix(PATTERN_SUFFIX))
    recording.variables = variables.loc[:, ~variables.columns.duplicated()].reset_index(drop=True)


def _clip_to_images(
    recording: Recording, table: pd.DataFrame, images: Sequence[Image | None], onsets: Floats
) -> tuple[pd.DataFrame, Floats]:
    """Where the image is the item, keep the gaze on it. Return the table and the new onsets."""
    intervals = [(image.onset, image.offset) if image else (np.nan, np.nan) for image in images]
    begins, ends = np.array(intervals).T
    has_gaze = np.zeros(len(images), bool)
    has_gaze[table["viewing"][~_find_outside(table, begins, ends, keep_empty=False)]] = True
    # An IMGLOAD that was logged after the gaze ended does not mark the display.
    begins, ends = np.where(has_gaze, [begins, ends], np.nan)
    viewing = table["viewing"].to_numpy()
    table = clip_to_stimulus(recording, table, begins[viewing], ends[viewing])
    return table, np.fmax(onsets, begins)


def _find_outside(
    table: pd.DataFrame, begins: Floats, ends: Floats, keep_empty: bool = True
) -> pd.Series:
    """Mark the fixations outside their viewing's interval.

    With `keep_empty`, an interval that would exclude a whole viewing does not apply.
    """
    starts, viewing = table["start_ms"], table["viewing"]
    is_outside = (starts + table["duration_ms"] < begins[viewing]) | (starts > ends[viewing])
    return is_outside & ~(is_outside.groupby(viewing).transform("all") & keep_empty)


def _compute_tracking_ratio(trial: Trial) -> float:
    duration = sum(viewing.duration_ms for viewing in trial.detected)
    return sum(viewing.tracked_ms for viewing in trial.detected) / duration if duration else np.nan
