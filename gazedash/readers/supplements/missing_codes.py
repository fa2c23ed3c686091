"""Numeric codes for missing values, such as -99 and 999, which only the user can confirm."""

from collections.abc import Sequence

import pandas as pd

from gazedash.errors import InputError
from gazedash.formatting import format_count, join_words
from gazedash.readers.options import UNUSED
from gazedash.study.labels import format_label
from gazedash.study.measures import find_missing_codes


class MissingCodeQuestion(InputError):
    """The file has values that resemble missing codes. `codes` would declare exactly those."""

    def __init__(self, file: str, suspects: dict[str, list[float]], codes: list[str]) -> None:
        self.codes = codes
        values = "; ".join(
            f"{join_words([*map(format_label, column_codes)])} in {name}"
            for name, column_codes in suspects.items()
        )
        super().__init__(f"{file} has values far from all others: {values}. Do they mean missing?")


def apply_missing_codes(
    file: str, table: pd.DataFrame, declared_codes: Sequence[str]
) -> tuple[pd.DataFrame, list[str], list[str]]:
    """Empty the declared codes in the float columns, and ask about any other suspect value.

    Each of `declared_codes` is `CODE`, `COLUMN=CODE`, or UNUSED to confirm all other values.
    Returns the table, notes, and the columns whose suspect values are confirmed.
    """
    codes = [_parse_code(text) for text in declared_codes if text != UNUSED]
    table, notes, suspects = table.copy(deep=False), [], {}
    for name, column in table.select_dtypes(float).items():
        is_missing = column.isin([code for target, code in codes if target in ("", name)])
        table[name] = column.mask(is_missing)
        if is_missing.any():
            values = join_words([*map(format_label, column[is_missing].unique())])
            count = format_count(int(is_missing.sum()), "row")
            notes.append(f"{file}: in {name}, {values} is read as missing ({count}).")
        if column_codes := find_missing_codes(table[name]):
            suspects[name] = column_codes
    if suspects and UNUSED not in declared_codes:
        raise MissingCodeQuestion(file, suspects, _suggest_codes(table, suspects))
    return table, notes, list(suspects)


def _parse_code(text: str) -> tuple[str, float]:
    column, _, code = text.rpartition("=")
    try:
        return column.strip(), float(code.replace("−", "-"))
    except ValueError:
        raise InputError(
            f"A missing code must be a number, COLUMN=NUMBER or {UNUSED}; got {text!r}."
        ) from None


def _suggest_codes(table: pd.DataFrame, suspects: dict[str, list[float]]) -> list[str]:
    """Qualify a code with its column if it is an ordinary value in another, as 99 in an IQ."""
    numbers = table.select_dtypes(float)
    suggestions = []
    for name, codes in suspects.items():
        for code in codes:
            others = [column for column in numbers if code not in suspects.get(column, ())]
            is_ordinary = (numbers[others] == code).any(axis=None)
            suggestions.append(
                f"{name}={format_label(code)}" if is_ordinary else format_label(code)
            )
    return list(dict.fromkeys(suggestions))
