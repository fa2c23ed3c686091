"""Participant measures and groups, from a wide table or a long one (a row per measure)."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from gazedash.errors import InputError
from gazedash.formatting import format_list
from gazedash.readers.supplements.missing_codes import apply_missing_codes
from gazedash.readers.supplements.outcomes import find_item_columns, has_outcomes
from gazedash.readers.supplements.sheet import MissingColumnError, ParsedTable, SupplementSheet
from gazedash.study.labels import MAX_LEVELS
from gazedash.study.measures import describe_text_columns, parse_measures, split_participant_columns
from gazedash.study.validation import drop_duplicate_rows


def read_measures(
    path: Path,
    participant_ids: Collection[str] = (),
    items: Collection[str] = (),
    columns: Mapping[str, str] | None = None,
    *,
    missing_codes: Sequence[str] = (),
    stored_columns: Collection[str] = (),
) -> ParsedTable:
    """Read the measures of a CSV, Excel or SPSS file.

    `stored_columns` are in the study already, and are kept whatever their number of levels here.
    The other arguments are as in `read_outcomes`.
    """
    sheet = SupplementSheet(path, "participant", columns)
    participants = sheet.require_ids("participant", participant_ids)
    has_repeats = participants.value_counts().median() > 1
    if has_repeats and (names := sheet.find("measure")) is not None:
        table, notes = _pivot_measures(sheet, participants, names), list[str]()
    else:
        cells = sheet.label_nominal_columns(_list_measure_columns(sheet, items))
        cells = _select_constant_columns(sheet, participants, cells) if has_repeats else cells
        table, notes = parse_measures(sheet.sheet, cells)
        table = table.drop(columns="participant", errors="ignore")
        table = _drop_uninformative_text(sheet, table, stored_columns)
        labels = split_participant_columns(table.drop(columns=[*stored_columns], errors="ignore"))[
            1
        ]
        notes += [f"{sheet.name}: {text}" for text in describe_text_columns(labels)]
        table.insert(0, "participant", participants)
    if len(table.columns) < 2:
        raise InputError(
            f"{sheet.name} has no measure: a column of numbers, or of text with 2 to {MAX_LEVELS} "
            "values, with one value per participant."
        )
    table = drop_duplicate_rows(sheet.name, table, ["participant"])
    table, code_notes, confirmed_measures = apply_missing_codes(sheet.name, table, missing_codes)
    result = sheet.build_result(table, notes + code_notes, is_per_trial=False)
    return replace(result, confirmed_measures=tuple(confirmed_measures))


def _list_measure_columns(sheet: SupplementSheet, items: Collection[str]) -> list[str]:
    item_columns = [
        column
        for column, (item, _) in (find_item_columns(sheet, items, None) if items else {}).items()
        if item in items or has_outcomes(sheet.cells[column])
    ]
    if item_columns:
        sheet.add_note(f"the columns of items ({format_list(item_columns, 4)}) are not measures.")
    return [column for column in sheet.unmapped_columns if column not in item_columns]


def _drop_uninformative_text(
    sheet: SupplementSheet, table: pd.DataFrame, stored_columns: Collection[str]
) -> pd.DataFrame:
    """Drop text that forms no groups or clusters. Names and addresses thus stay out of a study."""
    names = [
        name
        for name, column in table.select_dtypes(exclude=float).items()
        if name not in stored_columns and not 2 <= column.nunique() <= max(3, 0.8 * column.count())
    ]
    if names:
        sheet.add_note(f"text that forms no groups is not used ({format_list(names, 6)}).")
    return table.drop(columns=names)


def _pivot_measures(
    sheet: SupplementSheet, participants: pd.Series, names: pd.Series
) -> pd.DataFrame:
    cells = sheet.find("value")
    if cells is None:
        raise MissingColumnError(sheet.name, "value", sheet.unmapped_columns)
    values = sheet.sheet.parse_numbers(cells.to_frame()).iloc[:, 0]
    rows = pd.DataFrame({"participant": participants, "measure": names, "value": values})
    key = ["participant", "measure"]
    rows = drop_duplicate_rows(sheet.name, rows.dropna(subset="measure"), key)
    table = rows.pivot(index="participant", columns="measure", values="value")
    return table.rename_axis(columns=None).reset_index()


def _select_constant_columns(
    sheet: SupplementSheet, participants: pd.Series, cells: pd.DataFrame
) -> pd.DataFrame:
    """Of a table with many rows per participant, keep the columns with one value for each."""
    varying = cells.columns[(cells.groupby(participants).nunique() > 1).any()]
    if len(varying):
        sheet.add_note(
            f"columns that change within a participant are not used ({format_list(varying, 6)})."
        )
    constant = cells.drop(columns=varying)
    return constant.groupby(participants).transform("first") if len(constant.columns) else constant
