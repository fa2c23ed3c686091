"""A table of no known format, with one row per fixation, event or sample."""

from gazedash.readers.formats.spec import (
    ITEM_NAMES,
    PARTICIPANT_NAMES,
    FormatSpec,
    PositionColumns,
)

HINT = "Export one row per fixation, or raw samples with a time, x and y."
# Aggregate columns, which identify a table of summary metrics if it has no durations or positions.
AGGREGATE_NAMES = (
    "dwell*|total*|fixation_count|n_fix*|number_of_fix*|time_to_first*|first_fixation*"
)


def _add_time_units(names: str) -> str:
    units = ("_ms", "", "_s", "_sec", "_us", "_µs", "_ns")
    return "|".join(name + unit for name in names.split("|") for unit in units)


def _make_axis_names(axis: str, *prefixes: str) -> str:
    """Return names such as fix_x, xAvg and gaze_x_px."""
    names = [name for prefix in prefixes for name in (f"{prefix}_{axis}", f"{axis}_{prefix}")]
    return "|".join(name + unit for name in names for unit in ("", "_px"))


def _make_eye_names(axis: str, eye: str) -> str:
    return _make_axis_names(axis, eye, eye[0], f"{eye}_gaze", f"gaze_{eye}", f"{eye}_eye")


AXIS_PREFIXES = (
    *("", "fix", "fixation", "pos", "position", "fix_pos", "fixation_point", "avg", "mean"),
    *("center", "centre", "coord", "location", "gaze", "gaze_pos", "gaze_point"),
)
POSITION = PositionColumns(
    _make_axis_names("x", *AXIS_PREFIXES), _make_axis_names("y", *AXIS_PREFIXES)
)
BINOCULAR_POSITION = PositionColumns(
    _make_eye_names("x", "left"),
    _make_eye_names("y", "left"),
    right_eye=(_make_eye_names("x", "right"), _make_eye_names("y", "right")),
)

GENERIC = FormatSpec(
    "Table of fixations",
    signature=(f"{POSITION.x}|{BINOCULAR_POSITION.x}|aoi|participant|subject|duration*",),
    columns={
        "participant": f"{PARTICIPANT_NAMES}|participant_name|subject_name",
        "recording": "session",
        "eye": "eye",
        "item": f"{ITEM_NAMES}|stimuli_name|stimuli|stim|image|image_name|picture|scene",
        "trial": "trial|trial_index|trial_id|trial_number",
        "start_ms": _add_time_units(
            "start|start_time|t_start|onset|fix_start|fixation_start|time|timestamp|t"
        ),
        "end_ms": _add_time_units("end|end_time|t_end|fix_end|fixation_end"),
        "duration_ms": _add_time_units("duration|dur|fix_dur|fix_duration|fixation_duration"),
        "onset_ms": _add_time_units("stimulus_onset|stim_onset") + "|onset_ms",
        "aoi": "aoi|aoi_name|roi",
        "validity": "valid|is_valid|gaze_valid",
    },
    positions=(POSITION, BINOCULAR_POSITION),
    start_unit=None,
    duration_unit=None,
    variable_pattern=".",
    required_fields=("participant", "item"),
    no_aoi_labels=(),
)
