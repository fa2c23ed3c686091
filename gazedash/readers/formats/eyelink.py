"""SR Research EyeLink: .asc files (read by `readers.asc`) and Data Viewer reports."""

import re
from dataclasses import replace

from gazedash.readers.formats.spec import (
    INCOMPLETE_SAMPLES,
    ITEM_NAMES,
    PARTICIPANT_NAMES,
    SUMMARY_METRICS,
    FormatSpec,
    PositionColumns,
    UnsupportedExport,
)

UNSET_VALUES = (".", "UNDEFINED", "UNDEFINEDnull")  # of a trial variable that was never set
EDF_MAGIC = b"SR_RESEARCH"
EDF_MESSAGE = (
    "is an EyeLink .edf recording. Convert it to .asc with edf2asc, or make a Fixation Report in "
    "Data Viewer."
)
HINT = "In Data Viewer, make a Fixation Report (Analysis, Reports)."

ASC = FormatSpec("EyeLink .asc", (), {"item": ITEM_NAMES}, trial_numbers="TRIALID")
ASC_SIGNATURE = re.compile(
    r"(?m)^(\*\* (CONVERTED FROM|TYPE: EDF)|(MSG|START)\s+\d+\s|[SE]FIX [LR]\s)"
)

ID_COLUMNS = {
    "participant": f"RECORDING_SESSION_LABEL|Session_Name_|DATA_FILE|{PARTICIPANT_NAMES}",
    "item": ITEM_NAMES,
    "trial": "TRIAL_INDEX|TRIAL_LABEL",
    "recording": "RECORDING_SESSION_LABEL",
}
FIXATION_REPORT = FormatSpec(
    "EyeLink Data Viewer fixation report",
    signature=("CURRENT_FIX_*",),
    columns={
        **ID_COLUMNS,
        "start_ms": "CURRENT_FIX_START",
        "end_ms": "CURRENT_FIX_END",
        "duration_ms": "CURRENT_FIX_DURATION",
        "aoi": "CURRENT_FIX_INTEREST_AREA_LABEL|CURRENT_FIX_INTEREST_AREA_ID|"
        "CURRENT_FIX_INTEREST_AREAS",
        "aoi_id": "CURRENT_FIX_INTEREST_AREA_ID",
        "eye": "EYE_USED",
    },
    positions=(PositionColumns("CURRENT_FIX_X", "CURRENT_FIX_Y"),),
    trial_numbers="TRIAL_INDEX|TRIAL_LABEL",
    variable_pattern=r"(?!(CURRENT|NEXT|PREVIOUS|LAST)_(FIX|SAC)|IP_|TRIAL_(FIXATION|START))",
    required_fields=("item",),
    no_aoi_labels=(".",),
    non_item_pattern=r"\.|UNDEFINED(null)?",
)
SAMPLE_REPORT = replace(
    FIXATION_REPORT,
    name="EyeLink Data Viewer sample report",
    signature=(
        "TIMESTAMP",
        "LEFT_GAZE_Y|RIGHT_GAZE_Y|AVERAGE_GAZE_Y",
        "RECORDING_SESSION_LABEL|TRIAL_INDEX",
    ),
    columns={**ID_COLUMNS, "start_ms": "TIMESTAMP"},
    positions=(
        PositionColumns("LEFT_GAZE_X", "LEFT_GAZE_Y", right_eye=("RIGHT_GAZE_X", "RIGHT_GAZE_Y")),
        PositionColumns("RIGHT_GAZE_X", "RIGHT_GAZE_Y"),
        PositionColumns("AVERAGE_GAZE_X", "AVERAGE_GAZE_Y"),
    ),
    has_samples=True,
    variable_pattern=r"(?!(LEFT|RIGHT|AVERAGE|SAMPLE|IP|RESOLUTION|TARGET|HTARGET)_|TRIAL_START)",
)

FORMATS = (FIXATION_REPORT, SAMPLE_REPORT)
UNSUPPORTED_EXPORTS = (
    UnsupportedExport(
        (
            "SAMPLE_INDEX|LEFT_GAZE_X|RIGHT_GAZE_X|AVERAGE_GAZE_X",
            "RECORDING_SESSION_LABEL|TRIAL_INDEX",
        ),
        INCOMPLETE_SAMPLES,
        HINT,
    ),
    UnsupportedExport(("IA_LABEL|IA_ID|IA_DWELL_TIME",), SUMMARY_METRICS, HINT),
    UnsupportedExport(
        ("RECORDING_SESSION_LABEL", "IA_FIRST_*|FIXATION_COUNT|AVERAGE_FIXATION_*"),
        SUMMARY_METRICS,
        HINT,
    ),
    UnsupportedExport(("CURRENT_SAC_*",), "saccades, not fixations", HINT),
    UnsupportedExport(("CURRENT_MSG_*",), "messages, not fixations", HINT),
)
