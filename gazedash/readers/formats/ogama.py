"""OGAMA."""

from gazedash.readers.formats.spec import (
    INCOMPLETE_SAMPLES,
    FormatSpec,
    PositionColumns,
    UnsupportedExport,
)
from gazedash.tabular.sheet import Sheet

HINT = "In OGAMA's Fixations module, export the gaze fixations table."
DEFAULT_TRIAL_NAME = "NamelessTrial"
ITEM_COLUMN = "Trial name or ID"


def add_item_column(sheet: Sheet) -> Sheet:
    """TrialID identifies a stimulus. A trial name may be the default, or shared by several ids."""
    name_column, id_column = sheet.find("Trial Name", "TrialName"), sheet.find("TrialID")
    if not (name_column and id_column):
        return sheet
    table = sheet.read(export=True)
    names, ids = table[name_column], table[id_column]
    names = names.mask(names == DEFAULT_TRIAL_NAME)
    is_shared = ids.groupby(names).transform("nunique") > 1
    table[ITEM_COLUMN] = names.mask(is_shared, names + " (" + ids + ")").fillna(ids)
    return sheet.with_cells(table)


ID_COLUMNS = {"participant": "SubjectName", "trial": "TrialSequence"}
FIXATIONS = FormatSpec(
    "OGAMA fixation table",
    signature=("SubjectName", "PosX", "Length|Duration"),
    columns={
        **ID_COLUMNS,
        "item": f"{ITEM_COLUMN}|TrialName|TrialID",
        "start_ms": "StartTime",
        "duration_ms": "Length|Duration",
        "aoi": "AOI|AOIName",
    },
    positions=(PositionColumns("PosX", "PosY"),),
    no_aoi_labels=("nowhere",),
    aoi_delimiter="#",
    prepare=add_item_column,
)

SAMPLES = FormatSpec(
    "OGAMA raw data",
    signature=("SubjectName", "Time", "GazePosX", "GazePosY"),
    columns={**ID_COLUMNS, "item": "TrialID", "start_ms": "Time"},
    positions=(PositionColumns("GazePosX", "GazePosY"),),
    has_samples=True,
    trial_numbers="TrialSequence",
)

FORMATS = (FIXATIONS, SAMPLES)
UNSUPPORTED_EXPORTS = (UnsupportedExport(("SubjectName", "GazePosX"), INCOMPLETE_SAMPLES, HINT),)
