"""The columns of a participants table: measures, text labels and numeric missing codes."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd
from pandas.api.types import is_float_dtype

from gazedash.formatting import format_count, format_list, join_words
from gazedash.study.labels import MAX_LEVELS, categorize_levels, format_label
from gazedash.tabular.cells import mask_missing
from gazedash.tabular.sheet import Sheet

NumberParser = Callable[[pd.DataFrame], pd.DataFrame]

# A number, optionally with thousands separators or a unit. Excludes dates, times and codes (2b).
NUMBER_LIKE = (
    "[(+−-]?[0-9０-９]*([ .,'\u00a0\u202f][0-9]{3})*[.,．]?[0-9０-９]*([eE][+-]?[0-9]+)?"
    "( ?(%|ms|s|sec|min|px|years?)|[)-])?"
)
MISSING_CODES = (-99999, -9999, -999, -888, -777, -99, -98, -88, -77, -9, 99, 999, 9999, 99999)


def parse_measures(sheet: Sheet, cells: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Apply `parse_participant_columns` to the named columns of a file, which exclude the id."""
    unnamed_columns = [column for column in cells if not sheet.get_header_cell(column)]
    table, notes = parse_participant_columns(
        cells.drop(columns=unnamed_columns), sheet.name, sheet.parse_numbers
    )
    for column in table.select_dtypes(float):
        if sheet.get_header_cell(column) != column:
            sheet.find(sheet.get_header_cell(column))  # raises for a duplicated header
    return table, notes + [
        f"{sheet.name}: {column} has no name in the header, and is not used."
        for column in unnamed_columns
    ]


def parse_participant_columns(
    cells: pd.DataFrame, source: str, parse_numbers: NumberParser
) -> tuple[pd.DataFrame, list[str]]:
    """Convert each text column of `cells` to floats or to labels, and return notes.

    A column with at least 50% numbers must be all numbers. In any other, labels that differ only
    in case are merged. Empty columns are dropped, and float columns are unchanged.
    """
    columns, numeric_names, notes = {}, [], []
    for name, column in cells.items():
        if is_float_dtype(column):
            columns[name] = column
            continue
        text = mask_missing(column)
        is_number = text.str.fullmatch(NUMBER_LIKE) & text.str.contains("[0-9０-９]")
        if not text.count():
            notes.append(f"{source}: {name} is empty, and is not used.")
            continue
        if 2 * is_number.sum() >= text.count():
            numeric_names.append(name)
        elif text.str.casefold().nunique() != 2:
            text = mask_missing_labels(column)
        elif none_count := mask_missing_labels(column).count() - text.count():
            notes.append(
                f"{source}: in {name}, none counts as missing ({format_count(none_count, 'row')}). "
                "To make it a third level, give it another label."
            )
        columns[name] = text.groupby(text.str.casefold().to_numpy()).transform("min")
    columns |= dict(parse_numbers(cells[numeric_names]).items())
    return pd.DataFrame(
        {name: column.array for name, column in columns.items()}, cells.index
    ), notes


def mask_missing_labels(column: pd.Series) -> pd.Series:
    """Mask the missing-value words except "none", which is a common level of a factor."""
    return column.where(mask_missing(column).notna() | (column.str.lower() == "none"))


def split_participant_columns(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the measures and the categorical text columns of `table`, which has no id column.

    A text column with two levels is in both; its measure is the code of its level.
    """
    measures, labels = {}, {}
    for name, column in table.items():
        if is_float_dtype(column):
            measures[name] = column
            continue
        labels[name] = categorize_levels(column)
        if len(labels[name].cat.categories) == 2:
            measures[name] = labels[name].cat.codes.where(column.notna()).astype(float)
    return pd.DataFrame(measures, table.index, dtype=float), pd.DataFrame(labels, table.index)


def describe_text_columns(labels: pd.DataFrame) -> list[str]:
    """Return a sentence on how each categorical column of `labels` is used."""
    notes = []
    for name, column in labels.items():
        levels = column.cat.categories
        if len(levels) == 2:
            notes.append(f"{name} is coded {levels[0]} = 0, {levels[1]} = 1.")
        elif 2 < len(levels) <= MAX_LEVELS:
            notes.append(f"{name} is a group with the levels {format_list(levels)}.")
        else:
            notes.append(
                f"{name} is text with {format_count(len(levels), 'value')}. It can select or "
                f"cluster participants, but a group has 2 to {MAX_LEVELS} levels."
            )
    return notes


def find_missing_codes(column: pd.Series) -> list[float]:
    """Return the conventional missing codes (-99, 999, ...) that are implausible in `column`.

    A code is implausible if it is over twice as large as every other value and over three ranges
    outside them, or if it is -77 or lower and no other value is negative.
    """
    values = column.dropna().to_numpy(float)
    is_code = np.isin(values, MISSING_CODES)
    other_values = values[~is_code]
    if len(other_values) < 3:
        return []
    low, high = other_values.min(), other_values.max()
    return [
        code
        for code in np.unique(values[is_code]).tolist()
        if (code <= -77 and low >= 0)
        or (code < 0 <= low and low - code > high - low)
        or (abs(code) > 2 * max(-low, high) and max(low - code, code - high) > 3 * (high - low))
    ]


def mask_missing_codes(
    participants: pd.DataFrame, declared_codes: Mapping[str, Sequence[float]]
) -> tuple[pd.DataFrame, list[str]]:
    """Replace missing codes with NaN. Columns not in `declared_codes` use `find_missing_codes`."""
    masked, notes = participants.copy(deep=False), []
    for name, column in participants.select_dtypes(float).items():
        codes = declared_codes[name] if name in declared_codes else find_missing_codes(column)
        is_missing = column.isin(codes)
        masked[name] = column.mask(is_missing)
        if codes and name not in declared_codes:
            notes.append(
                f"In the measure {name}, {join_words([*map(format_label, codes)])} is taken for a "
                f"missing code ({format_count(is_missing.sum(), 'participant')}). If it is a real "
                f'value, write "{name}" = [] under [missing_codes] in study.toml.'
            )
    return masked, notes
