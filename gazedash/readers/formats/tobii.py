"""Tobii Pro Lab and Tobii Studio."""

from dataclasses import replace

from gazedash.readers.formats.spec import (
    INCOMPLETE_SAMPLES,
    SUMMARY_METRICS,
    FormatSpec,
    PositionColumns,
    UnsupportedExport,
    match_columns,
)
from gazedash.tabular.sheet import Sheet

PRO_LAB_HINT = (
    "In Pro Lab, use Data Export, and tick Eye movement type, its index, the event duration "
    "and Fixation point X and Y."
)
STUDIO_HINT = (
    "In Tobii Studio, use Data Export, and tick FixationIndex, GazeEventType, GazeEventDuration "
    "and FixationPointX and Y."
)


def add_snapshot_note(sheet: Sheet) -> Sheet:
    """Gaze that is mapped onto snapshots has separate fixations, with no stated durations."""
    if match_columns("Mapped fixation X*", sheet.columns):
        sheet.add_note(
            "these are the fixations in the scene camera, not those mapped onto snapshots. For "
            "those, make an event-based Metrics export with a TOI per snapshot."
        )
    return sheet


PRO_LAB_SCREEN = ("Recording resolution width*", "Recording resolution height*")


def make_pro_lab_positions(prefix: str) -> tuple[PositionColumns, ...]:
    media, camera = (
        tuple("|".join(f"{name} {side}*" for name in names) for side in ("width", "height"))
        for names in (("Original Media", "Presented Media"), ("Recording media", "Original Media"))
    )
    x, y = f"{prefix} X", f"{prefix} Y"
    return (
        PositionColumns(f"{x} [DACS px]", f"{y} [DACS px]", size=PRO_LAB_SCREEN),
        PositionColumns(x, y, size=PRO_LAB_SCREEN),
        PositionColumns(f"{x} [MCS px]", f"{y} [MCS px]", "pixels", "the media", camera),
        PositionColumns(f"{x} [MCS norm]", f"{y} [MCS norm]", "fractions", "the media", media),
    )


PRO_LAB_COLUMNS = {
    "participant": "Participant name|Recording name",
    "recording": "Recording name",
    "item": "Presented Stimulus name|Presented Media name",
    "marker": "Event",
    "start_ms": "Recording timestamp*|Computer timestamp*",
    "image_name": "Presented Media name",
    "image_left": "Presented Media position X*",
    "image_top": "Presented Media position Y*",
    "image_width": "Presented Media width*",
    "image_height": "Presented Media height*",
}
PRO_LAB = FormatSpec(
    "Tobii Pro Lab data export",
    signature=("Eye movement type", "Gaze event duration*|Eye movement event duration*"),
    columns={
        **PRO_LAB_COLUMNS,
        "event": "Eye movement type",
        "fixation": "Eye movement type index",
        "duration_ms": "Gaze event duration*|Eye movement event duration*",
    },
    positions=make_pro_lab_positions("Fixation point"),
    event_pattern="Fixation",
    onset_marker=r"(Image|Video|Text)StimulusStart",
    value_row="first",
    start_unit=None,
    has_trial_clock=False,
    screen_size=PRO_LAB_SCREEN,
    hit_pattern=r"AOI hit \[(.+)\]",
    aoi_prefix_delimiter=" - ",
    non_item_pattern="Eyetracker Calibration",
    prepare=add_snapshot_note,
)
PRO_LAB_SAMPLES = replace(
    PRO_LAB,
    name="Tobii Pro Lab gaze samples",
    signature=("Recording timestamp*", "Gaze point Y*"),
    columns={**PRO_LAB_COLUMNS, "event": "Sensor"},
    positions=make_pro_lab_positions("Gaze point"),
    has_samples=True,
    event_pattern="Eye Tracker",
    prepare=None,
)

PRO_LAB_EVENTS = FormatSpec(
    "Tobii Pro Lab event-based metrics",
    signature=("TOI", "Event_type", "Start", "Duration"),
    columns={
        "participant": "Participant|Recording",
        "recording": "Recording",
        "item": "TOI",
        "trial": "Interval",
        "event": "Event_type",
        "start_ms": "Start",
        "duration_ms": "Duration",
        "aoi": "AOI",
    },
    positions=(PositionColumns("FixationPointX", "FixationPointY", "fractions", "the media"),),
    event_pattern="Fixation",
    start_unit=None,
    duration_unit=None,
)


def make_studio_positions(prefix: str) -> tuple[PositionColumns, ...]:
    x, y, media = f"{prefix}X", f"{prefix}Y", ("MediaWidth", "MediaHeight")
    return (
        PositionColumns(f"{x} (MCSpx)", f"{y} (MCSpx)", "pixels", "the media", media),
        PositionColumns(f"{x} (ADCSpx)", f"{y} (ADCSpx)", size=("RecordingResolution",)),
    )


STUDIO_COLUMNS = {
    "participant": "ParticipantName|RecordingName",
    "recording": "RecordingName",
    "item": "MediaName|SceneName",
    "marker": "StudioEvent",
    "start_ms": "RecordingTimestamp",
    "image_left": "MediaPosX*",
    "image_top": "MediaPosY*",
    "image_width": "MediaWidth",
    "image_height": "MediaHeight",
}
STUDIO = FormatSpec(
    "Tobii Studio data export",
    signature=("GazeEventDuration", "FixationIndex|GazeEventType"),
    columns={
        **STUDIO_COLUMNS,
        "event": "GazeEventType",
        "fixation": "FixationIndex",
        "duration_ms": "GazeEventDuration",
    },
    positions=make_studio_positions("FixationPoint"),
    event_pattern="Fixation",
    onset_marker=r"(Image|Movie)Start",
    value_row="first",
    has_trial_clock=False,
    screen_size=("RecordingResolution",),
    hit_pattern=r"AOI ?\[(.+)\] ?Hit(?:_\d+)?",
)
STUDIO_SAMPLES = replace(
    STUDIO,
    name="Tobii Studio gaze samples",
    signature=("RecordingTimestamp", "GazePointY (MCSpx)|GazePointY (ADCSpx)"),
    columns=STUDIO_COLUMNS,
    positions=make_studio_positions("GazePoint"),
    has_samples=True,
)

LEGACY_STUDIO = FormatSpec(
    "Tobii Studio 1 or 2 fixation data",
    signature=("FixationDuration", "MappedFixationPointX"),
    columns={
        "participant": "Participant|Subject|user",
        "recording": "Recording",
        "item": "StimuliName",
        "fixation": "FixationIndex",
        "start_ms": "Timestamp",
        "duration_ms": "FixationDuration",
        "aoi": "AoiNames",
    },
    positions=(
        PositionColumns(
            "MappedFixationPointX", "MappedFixationPointY", size=("Screen resolution",)
        ),
    ),
    value_row="first",
    has_trial_clock=False,
    no_aoi_labels=("Content",),
    non_item_pattern="No Media",
    stem_pattern=r"(?P<participant>.*?)(-(Fixation|All)-Data)?",
)

FORMATS = (PRO_LAB, PRO_LAB_EVENTS, STUDIO, LEGACY_STUDIO, STUDIO_SAMPLES, PRO_LAB_SAMPLES)
UNSUPPORTED_EXPORTS = (
    UnsupportedExport(
        ("TOI", "Duration_of_interval|Total_duration_of*|Number_of*|Time_to_first*|Average_*"),
        SUMMARY_METRICS,
        PRO_LAB_HINT,
    ),
    UnsupportedExport(
        ("Total_duration_of_fixations*|Total_duration_of_whole_fixations*",),
        SUMMARY_METRICS,
        PRO_LAB_HINT,
    ),
    UnsupportedExport(
        ("GazePointX*|GazePointLeftX*|GazePointXLeft", "MediaName|StudioProjectName|StimuliName"),
        "raw gaze samples without RecordingTimestamp, or without GazePointX and Y in pixels",
        STUDIO_HINT,
    ),
    UnsupportedExport(("Recording timestamp*", "Gaze point*"), INCOMPLETE_SAMPLES, PRO_LAB_HINT),
)
