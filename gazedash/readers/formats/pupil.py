"""Pupil Labs: Pupil Core (Pupil Player) and Pupil Cloud."""

from pathlib import Path

import pandas as pd

from gazedash.readers.formats.spec import (
    INCOMPLETE_SAMPLES,
    SUMMARY_METRICS,
    FormatSpec,
    PositionColumns,
    UnsupportedExport,
)
from gazedash.readers.recording import AOI_SEPARATOR
from gazedash.tabular.sheet import Sheet, open_sheet

CORE_HINT = "In Pupil Player, turn on the Fixation Detector, export, and use fixations.csv."
CLOUD_HINT = "Use fixations.csv from the same download."
COMPANION_FILES = ("sections.csv", "aoi_fixations.csv")
DEFAULT_START_EVENT = "recording.begin"
SURFACE_SUFFIX = r"_?(fixations|gaze_positions)_on_surface_(?P<item>.+?)(_\d+\.\d+)?"


def read_section_columns(sheet: Sheet) -> tuple[dict[str, pd.Series], list[str]]:
    """Return the id columns of sections.csv, indexed by section id, and notes."""
    sections = _read_companion(sheet, "sections.csv", {"section id": ()})
    if sections is None:
        return {}, []
    sections = sections.drop_duplicates("section id").set_index("section id")
    columns = dict(sections.filter(["recording name", "wearer name", "start event name"]).items())
    if "wearer name" not in columns:
        return columns, []
    recordings = sections.get("recording name", sections.index)
    if sections["wearer name"].nunique() > 1 or recordings.nunique() == 1:
        columns["wearer"] = columns.pop("wearer name")
        return columns, []
    return columns, [
        "Every recording has the same wearer name, so each recording counts as a participant. "
        "If they are one person, choose wearer name as the participant."
    ]


def join_companion_files(sheet: Sheet) -> Sheet:
    """Add the wearer, event and AOI columns that Pupil Cloud stores in separate files."""
    if not (section := sheet.find("section id")):
        return sheet
    table = sheet.read()
    columns, notes = read_section_columns(sheet)
    for name, values in columns.items():
        if (cells := table[section].map(values)).notna().all():
            table[name] = cells
    required = {"section id": (), "fixation id": (), "aoi name": ("aoi label",)}
    fixation = sheet.find("fixation id")
    if fixation and (hits := _read_companion(sheet, "aoi_fixations.csv", required)) is not None:
        names = hits.dropna(subset="aoi name").groupby(["section id", "fixation id"])["aoi name"]
        keys = pd.MultiIndex.from_frame(table[[section, fixation]])
        table["aoi name"] = names.agg(AOI_SEPARATOR.join).reindex(keys).to_numpy()
    result = sheet.with_cells(table)
    result.notes += notes
    return result


def add_section_columns(sheet: Sheet) -> Sheet:
    """Sample files are too large to join in memory, so their ids are looked up per block."""
    if section := sheet.find("section id"):
        columns, notes = read_section_columns(sheet)
        sheet.lookups = {name: (section, values) for name, values in columns.items()}
        sheet.notes += notes
    return sheet


def _read_companion(
    sheet: Sheet, name: str, required: dict[str, tuple[str, ...]]
) -> pd.DataFrame | None:
    """`required` maps each required column to its alternative names."""
    # A time series download has a directory per recording, and one sections.csv above them.
    paths = (directory / name for directory in sheet.path.resolve().parents[:2])
    if not (path := next(filter(Path.is_file, paths), None)):
        return None
    companion = open_sheet(path, lambda keys: "section_id" in keys)
    if not (blocks := list(companion.iter_blocks(export=True, empty_ok=True))):
        return None
    names = {companion.require(column, *aliases): column for column, aliases in required.items()}
    return pd.concat(blocks).rename(columns=names).rename(columns=str.lower)


CORE_SURFACE = FormatSpec(
    "Pupil Core fixations on a surface",
    signature=("start_timestamp", "duration", "norm_pos_x", "on_surf|on_srf"),
    columns={
        "fixation": "fixation_id|id",
        "start_ms": "start_timestamp",
        "duration_ms": "duration",
    },
    positions=(PositionColumns("norm_pos_x", "norm_pos_y", "fractions-up", "the surface"),),
    value_row="first",
    start_unit="s",
    has_trial_clock=False,
    stem_pattern=rf"(?P<participant>.*?)({SURFACE_SUFFIX})?",
)

CORE = FormatSpec(
    "Pupil Core fixations",
    signature=("start_timestamp", "duration", "norm_pos_x"),
    columns={"start_ms": "start_timestamp", "duration_ms": "duration"},
    positions=(PositionColumns("norm_pos_x", "norm_pos_y", "fractions-up", "the scene camera"),),
    start_unit="s",
    has_trial_clock=False,
    stem_pattern=r"(?P<participant>.*?)(_?fixations)?",
)

CORE_SAMPLES = FormatSpec(
    "Pupil Core gaze positions",
    signature=("gaze_timestamp", "norm_pos_y|y_norm"),
    columns={"start_ms": "gaze_timestamp", "validity": "confidence"},
    positions=(
        PositionColumns("x_norm", "y_norm", "fractions-up", "the surface"),
        PositionColumns("norm_pos_x", "norm_pos_y", "fractions-up", "the scene camera"),
    ),
    has_samples=True,
    start_unit="s",
    stem_pattern=rf"(?P<participant>.*?)(_?gaze_positions|{SURFACE_SUFFIX})?",
)

CLOUD_ID_COLUMNS = {
    "participant": "wearer|recording name|recording id",
    "item": "start event name",
    "recording": "section id|recording id",
}
CLOUD = FormatSpec(
    "Pupil Cloud fixations",
    signature=("fixation id", "start timestamp [ns]", "duration [ms]"),
    columns={
        **CLOUD_ID_COLUMNS,
        "fixation": "fixation id",
        "start_ms": "start timestamp [ns]",
        "duration_ms": "duration [ms]",
        "aoi": "aoi name|aoi label",
    },
    positions=(
        PositionColumns(
            "fixation x [normalized]", "fixation y [normalized]", "fractions", "the surface"
        ),
        PositionColumns("fixation x [px]", "fixation y [px]", "pixels", "the image"),
    ),
    has_trial_clock=False,
    stimulus_directory_columns="fixation x [normalized]|fixation detected*",
    stem_pattern=rf"(?P<participant>.*?)(_?fixations|{SURFACE_SUFFIX})?",
    prepare=join_companion_files,
)

CLOUD_SAMPLES = FormatSpec(
    "Pupil Cloud gaze samples",
    signature=("timestamp [ns]", "gaze y*|gaze position * y*"),
    columns={**CLOUD_ID_COLUMNS, "start_ms": "timestamp [ns]"},
    positions=(
        PositionColumns(
            "gaze position on surface x*", "gaze position on surface y*", "fractions", "the surface"
        ),
        PositionColumns(
            "gaze position in reference image x*",
            "gaze position in reference image y*",
            frame="the image",
        ),
        PositionColumns("gaze x [px]", "gaze y [px]", frame="the scene camera"),
    ),
    has_samples=True,
    stimulus_directory_columns="gaze position*",
    stem_pattern=r"(?P<participant>.*?)(_?gaze)?",
    prepare=add_section_columns,
)

FORMATS = (CORE_SURFACE, CORE, CLOUD, CORE_SAMPLES, CLOUD_SAMPLES)
UNSUPPORTED_EXPORTS = (
    UnsupportedExport(("gaze_timestamp",), INCOMPLETE_SAMPLES, CORE_HINT),
    UnsupportedExport(("pupil_timestamp",), "pupil positions in the eye camera", CORE_HINT),
    UnsupportedExport(("timestamp [ns]", "gaze x*|gaze position*"), INCOMPLETE_SAMPLES, CLOUD_HINT),
    UnsupportedExport(
        ("recording id", "total fixations|total fixation duration*"), SUMMARY_METRICS, CLOUD_HINT
    ),
)
