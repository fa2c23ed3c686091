"""SMI BeGaze, Event Detector and IDF Converter."""

import re

import pandas as pd

from gazedash.errors import InputError
from gazedash.readers.formats.spec import (
    INCOMPLETE_SAMPLES,
    SUMMARY_METRICS,
    FormatSpec,
    PositionColumns,
    UnsupportedExport,
)
from gazedash.tabular.header import split_line
from gazedash.tabular.sheet import Sheet
from gazedash.tabular.text import read_text

HINT = "In BeGaze, export the Event Statistics with one row per event, or run Event Detector."
STIMULUS_MESSAGE = re.compile(
    r"(?i)(?:# )?message:\s*(.+\.(?:jpe?g|png|bmp|gif|tiff?|avi|wmv|mp4|mkv|rtf|pdf))\s*$"
)


def extract_fixation_rows(sheet: Sheet) -> Sheet:
    """Reduce Event Detector text, which has a header per event type, to its fixations.

    The columns Eye and Stimulus are added.
    """
    names, delimiter = sheet.header.cells, sheet.header.delimiter
    rows, messages, damaged_count = {}, [], 0
    for number, line in enumerate(read_text(sheet.path).split("\n"), 1):
        if not re.match(r'"?(Fixation|User ?Event)', line):
            continue
        cells = split_line(line, delimiter)
        if cells[0].startswith("User"):
            is_complete = len(cells) > 4 and cells[3].isdecimal()
            if is_complete and (match := STIMULUS_MESSAGE.search(cells[4])):
                messages.append((cells[1], float(cells[3]), match[1]))
        elif any(cells[len(names) :]) or len(cells) < len(list(filter(None, names))):
            damaged_count += 1
        else:
            rows[number] = (cells + [""] * len(names))[: len(names)]
    if not rows:
        raise InputError(f"{sheet.name} holds no fixations. Export it again with fixations ticked.")
    table = pd.DataFrame(rows.values(), index=list(rows), columns=names, dtype="str")
    table = table.loc[:, (table.columns != "") & ~table.columns.duplicated()].copy()
    table["Eye"] = table[sheet.require("Event Type")].str[len("Fixation") :].str.strip()
    if (stimuli := _assign_stimuli(sheet, table, messages)).notna().any():
        table["Stimulus"] = stimuli
    result = sheet.with_cells(table)
    if damaged_count:
        result.add_note(f"{damaged_count} damaged fixation rows were left out.")
    result.metadata.pop("Stimulus", None)  # it applies to the first trial only
    return result


def _assign_stimuli(
    sheet: Sheet, table: pd.DataFrame, messages: list[tuple[str, float, str]]
) -> pd.Series:
    """Use the Image column, or else the trial's latest message that names a media file."""
    trials = table[sheet.require("Trial")]
    starts = sheet.parse_numbers(table[[sheet.require("Start")]]).iloc[:, 0]
    stimuli = pd.Series(None, index=table.index, dtype="str")
    for trial, time, name in sorted(messages):
        stimuli[(trials == trial) & ((starts >= time) | stimuli.isna())] = name
    if image := sheet.find("Image"):
        stimuli = table[image].mask(table[image].isin(["-", ""]), stimuli)
    if trials.nunique() == 1 and (only_stimulus := sheet.metadata.get("Stimulus")):
        stimuli = stimuli.fillna(only_stimulus)
    return stimuli.fillna("trial " + trials) if stimuli.notna().any() else stimuli


def drop_stimulus_metadata(sheet: Sheet) -> Sheet:
    sheet.metadata.pop("Stimulus", None)  # it applies to the first trial only
    return sheet


EVENT_DETECTOR = FormatSpec(
    "SMI Event Detector text",
    signature=("Event Type", "Location X", "Duration"),
    columns={
        "participant": "Subject",
        "item": "Stimulus",
        "trial": "Trial",
        "eye": "Eye",
        "start_ms": "Start",
        "duration_ms": "Duration",
        "aoi": "AOI hit",
    },
    positions=(PositionColumns("Location X", "Location Y", size=("Calibration Area",)),),
    start_unit="us",
    duration_unit="us",
    has_trial_clock=False,
    trial_numbers="Trial",
    no_aoi_labels=("-", "White Space"),
    stem_pattern=r"(?P<participant>.*?)([ _]Events)?",
    prepare=extract_fixation_rows,
)

BEGAZE = FormatSpec(
    "SMI BeGaze event table",
    signature=(
        "Event Duration*|Event End Trial Time*|Fixation Duration [ms]",
        "Eye L/R|Category|Position X|Fixation Position X*|Visual Intake Position X*",
    ),
    columns={
        "participant": "Participant|Subject",
        "item": "Stimulus",
        "trial": "Trial",
        "event": "Category",
        "eye": "Eye L/R",
        "start_ms": "Event Start Trial Time*|Fixation Start*|Event Start Raw Time*",
        "end_ms": "Event End Trial Time*",
        "duration_ms": "Event Duration*|Fixation Duration*",
        "aoi": "AOI Name|Area of Interest",
    },
    positions=(
        PositionColumns("Fixation Position X*", "Fixation Position Y*"),
        PositionColumns("Visual Intake Position X*", "Visual Intake Position Y*"),
        PositionColumns("Position X", "Position Y"),
    ),
    event_pattern="Fixation|Visual Intake",
    trial_numbers="Trial",
    no_aoi_labels=("-", "White Space"),
)

IDF_SAMPLES = FormatSpec(
    "SMI IDF samples",
    signature=("Time", "L POR Y*|R POR Y*|B POR Y*"),
    columns={
        "participant": "Subject",
        "item": "Stimulus",
        "trial": "Trial",
        "event": "Type",
        "start_ms": "Time",
    },
    positions=(
        PositionColumns(
            "L POR X*", "L POR Y*", size=("Calibration Area",), right_eye=("R POR X*", "R POR Y*")
        ),
        PositionColumns("R POR X*", "R POR Y*", size=("Calibration Area",)),
        PositionColumns("B POR X*", "B POR Y*", size=("Calibration Area",)),
    ),
    has_samples=True,
    event_pattern="SMP",
    start_unit="us",
    trial_numbers="Trial",
    stem_pattern=r"(?P<participant>.*?)([ _]Samples)?",
    prepare=drop_stimulus_metadata,
)

BEGAZE_SAMPLES = FormatSpec(
    "SMI BeGaze raw data",
    signature=("RecordingTime*", "Point of Regard * Y*"),
    columns={
        "participant": "Participant|Subject",
        "item": "Stimulus",
        "trial": "Trial",
        "event": "Category Group",
        "start_ms": "RecordingTime*",
    },
    positions=(
        PositionColumns(
            "Point of Regard Left X*",
            "Point of Regard Left Y*",
            right_eye=("Point of Regard Right X*", "Point of Regard Right Y*"),
        ),
        PositionColumns("Point of Regard Right X*", "Point of Regard Right Y*"),
        PositionColumns("Point of Regard Binocular X*", "Point of Regard Binocular Y*"),
    ),
    has_samples=True,
    event_pattern="Eye",
    trial_numbers="Trial",
)

FORMATS = (EVENT_DETECTOR, BEGAZE, IDF_SAMPLES, BEGAZE_SAMPLES)
UNSUPPORTED_EXPORTS = (
    UnsupportedExport(("L POR X*|R POR X*|B POR X*|Point of Regard*",), INCOMPLETE_SAMPLES, HINT),
    UnsupportedExport(
        ("Net Dwell Time*|Fixation Frequency*|Glances Count",), SUMMARY_METRICS, HINT
    ),
)
