"""Gazepoint Analysis."""

from gazedash.readers.formats.spec import (
    INCOMPLETE_SAMPLES,
    SUMMARY_METRICS,
    FormatSpec,
    PositionColumns,
    UnsupportedExport,
)

HINT = "In Gazepoint Analysis, export the fixations or all_gaze file of each user."
ID_COLUMNS = {"participant": "USER_NAME", "item": "MEDIA_NAME|MEDIA_ID", "recording": "MEDIA_ID"}
STEM_PATTERN = r"(?P<participant>.*?)(_all_gaze|_fixations)?"

FIXATIONS = FormatSpec(
    "Gazepoint export",
    signature=("FPOGD", "FPOGID"),
    columns={
        **ID_COLUMNS,
        "event": "FPOGV",
        "fixation": "FPOGID",
        "start_ms": "FPOGS",
        "duration_ms": "FPOGD",
        "aoi": "AOI",
    },
    positions=(PositionColumns("FPOGX", "FPOGY", "fractions"),),
    event_pattern=r"1([.,]0*)?|true",
    value_row="last",
    start_unit="s",
    duration_unit="s",
    ambiguous_aoi_delimiter="-",
    stem_pattern=STEM_PATTERN,
)

SAMPLES = FormatSpec(
    "Gazepoint gaze samples",
    signature=("BPOGX", "BPOGY", "TIME*"),
    columns={**ID_COLUMNS, "start_ms": "TIME|TIME(2*", "validity": "BPOGV"},
    positions=(PositionColumns("BPOGX", "BPOGY", "fractions"),),
    has_samples=True,
    start_unit="s",
    stem_pattern=STEM_PATTERN,
)

FORMATS = (FIXATIONS, SAMPLES)
UNSUPPORTED_EXPORTS = (
    UnsupportedExport(("BPOGX",), INCOMPLETE_SAMPLES, HINT),
    UnsupportedExport(("FPOGX",), "fixation positions without FPOGD and FPOGID", HINT),
    UnsupportedExport(("Time to 1st View*|Ave Time to 1st View*",), SUMMARY_METRICS, HINT),
)
