"""Read each table of a study directory as text, and pass it to its validator."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from gazedash.errors import InputError
from gazedash.study.geometry import AOI_COLUMNS, TIME_LIMITS
from gazedash.study.measures import parse_measures
from gazedash.study.model import STIMULUS_BOX
from gazedash.study.validation import (
    CORE_TRIAL_COLUMNS,
    FIXATION_NUMBERS,
    TRIAL,
    ValidatedTable,
    validate_aois,
    validate_fixations,
    validate_participants,
    validate_stimuli,
    validate_trials,
)
from gazedash.tabular.sheet import Sheet, open_sheet


def read_fixations(path: Path) -> ValidatedTable:
    sheet, names = open_table(path, TRIAL, [*FIXATION_NUMBERS, "aoi"])
    # Validating the header alone lets its errors and notes name every column.
    header = pd.DataFrame(columns=sheet.columns, dtype="str").rename(columns=names)
    _, notes = validate_fixations(header, sheet.name, sheet.parse_numbers)
    chunks: dict[str, list] = {name: [] for name in names.values()}
    for block in sheet.iter_blocks(list(names)):
        table, _ = validate_fixations(block.rename(columns=names), sheet.name, sheet.parse_numbers)
        for name, column in table.items():
            chunks[name].append(column.to_numpy() if name in FIXATION_NUMBERS else column.array)
    # Concatenate one column at a time, so that a large table is never held twice.
    columns = {
        name: (np.concatenate if name in FIXATION_NUMBERS else union_categoricals)(chunks.pop(name))
        for name in list(chunks)
    }
    return pd.DataFrame(columns, copy=False), sheet.notes + notes


def read_trials(path: Path) -> ValidatedTable:
    sheet, names = open_table(path, TRIAL, CORE_TRIAL_COLUMNS)
    cells = sheet.read([column for column in sheet.columns if sheet.get_header_cell(column)])
    table, notes = validate_trials(cells.rename(columns=names), sheet.name, sheet.parse_numbers)
    return table, sheet.notes + notes


def read_participants(path: Path) -> ValidatedTable:
    sheet, (id_column,) = open_table(path, ["participant"], [])
    cells = sheet.read()
    table, parse_notes = parse_measures(sheet, cells.drop(columns=id_column))
    table.insert(0, "participant", cells[id_column])
    table, notes = validate_participants(table, sheet.name, sheet.parse_numbers)
    return table, sheet.notes + parse_notes + notes


def read_aoi_table(path: Path) -> ValidatedTable:
    """Ignore time limits, with a note, if columns of their names hold something else."""
    sheet, names = open_table(path, ["item", "aoi"], AOI_COLUMNS)
    cells = _read_cells(sheet, names)
    try:
        table, notes = validate_aois(cells, sheet.name, sheet.parse_numbers)
    except InputError as error:
        cells = cells.drop(columns=TIME_LIMITS, errors="ignore")
        table, notes = validate_aois(cells, sheet.name, sheet.parse_numbers)
        notes.append(f"{error} Until then, no AOI is limited in time.")
    return table, sheet.notes + notes


def read_stimulus_table(path: Path) -> tuple[pd.DataFrame | None, list[str]]:
    """Return None, with a note, for a file of this name that holds something else."""
    try:
        sheet, names = open_table(path, ["item", *STIMULUS_BOX], [])
        table, notes = validate_stimuli(_read_cells(sheet, names), sheet.name, sheet.parse_numbers)
    except InputError as error:
        return None, [f"{path.name} is not used to position pictures. {error}"]
    return table, sheet.notes + notes


def open_table(
    path: Path, required: Sequence[str], optional: Sequence[str]
) -> tuple[Sheet, dict[str, str]]:
    """Return the sheet, and a mapping from its standard columns' headers to their names."""
    # A title line may contain one required name, but rarely all of them.
    sheet = open_sheet(path, lambda keys: {*required} <= {*keys} and len(keys) > 1)
    names = {sheet.require(name): name for name in required}
    return sheet, names | {column: name for name in optional if (column := sheet.find(name))}


def _read_cells(sheet: Sheet, names: dict[str, str]) -> pd.DataFrame:
    """Read and rename the columns `names` of a table that may have no rows."""
    blocks = list(sheet.iter_blocks(list(names), empty_ok=True))
    cells = pd.concat(blocks or [pd.DataFrame(columns=list(names), dtype="str")])
    return cells.rename(columns=names)
