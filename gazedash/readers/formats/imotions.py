"""iMotions sensor data: one row per sample, each repeating its fixation's values."""

from dataclasses import replace

from gazedash.readers.formats.spec import FormatSpec, PositionColumns
from gazedash.tabular.header import split_line
from gazedash.tabular.sheet import Sheet


def read_preamble(sheet: Sheet) -> Sheet:
    """Add the `#Name,value` lines above the header to the sheet's metadata."""
    for line in sheet.head[: sheet.header.line]:
        name, *values = split_line(line, sheet.header.delimiter) or [""]
        if name.startswith("#") and len(values := list(filter(None, values))) == 1:
            sheet.metadata[name.lstrip("# ")] = values[0]
    return sheet


SOURCE_COLUMNS = "SourceStimuliName|SlideType|EventSource"
ID_COLUMNS = {
    "participant": "Respondent Name|Respondent|Name",
    "item": "SourceStimuliName|StimulusName",
}
FIXATIONS = FormatSpec(
    "iMotions sensor data",
    signature=(SOURCE_COLUMNS, "FixationSeq|Fixation Index", "FixationX", "FixationDuration"),
    columns={
        **ID_COLUMNS,
        "fixation": "FixationSeq|Fixation Index",
        "start_ms": "FixationStart",
        "duration_ms": "FixationDuration",
    },
    positions=(PositionColumns("FixationX", "FixationY"),),
    value_row="first",
    has_trial_clock=False,
    prepare=read_preamble,
)
SAMPLES = replace(
    FIXATIONS,
    name="iMotions gaze samples",
    signature=(SOURCE_COLUMNS, "MediaTime|Timestamp", "GazeY|ET_GazeLefty"),
    # The rows of other sensors leave the gaze columns empty.
    columns={**ID_COLUMNS, "start_ms": "MediaTime|Timestamp", "event": "ET_GazeLeftx|GazeX"},
    event_pattern=".+",
    positions=(
        PositionColumns("GazeX", "GazeY"),
        PositionColumns(
            "ET_GazeLeftx", "ET_GazeLefty", right_eye=("ET_GazeRightx", "ET_GazeRighty")
        ),
    ),
    has_samples=True,
)

FORMATS = (FIXATIONS, SAMPLES)
UNSUPPORTED_EXPORTS = ()
