"""Conversion of text cells to values. A column's index holds its row numbers in the file."""

import re
import unicodedata
from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gazedash.errors import InputError
from gazedash.formatting import format_count

MISSING = ("na", "n/a", "nan", "#n/a", "#null!", "null", "none", ".", "-")  # not applied to ids
OUTCOMES = {
    **dict.fromkeys(("1", "true", "yes", "correct"), 1.0),
    **dict.fromkeys(("0", "false", "no", "incorrect"), 0.0),
}
NUMBER = r"[+\-−]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+\-]?[0-9]+)?"
# In 1,234 and 1.234 the mark is either a decimal mark or a thousands separator.
AMBIGUOUS_NUMBER = r"[+\-−]?[1-9][0-9]{0,2}[.,][0-9]{3}"
AMBIGUITY_MESSAGE = (
    "is ambiguous: its {!r} could separate thousands or mark decimals. "
    "Save the numbers with decimal points and no thousands separators."
)


def normalize_header(name: str) -> str:
    """Return a column name in snake case, without punctuation."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", name).casefold()).strip("_")


def check_cells(file: str, cells: pd.Series, is_invalid: pd.Series, problem: str) -> None:
    """Raise InputError for the first invalid cell, if any. `problem` follows the cell's text."""
    if count := int(is_invalid.sum()):
        first = int(np.argmax(is_invalid))
        cell = "an empty cell" if pd.isna(cells.iloc[first]) else repr(str(cells.iloc[first])[:60])
        others = f" The same goes for {format_count(count - 1, 'more row')}." if count > 1 else ""
        raise InputError(
            f"{file}, row {cells.index[first]}, column {cells.name}: {cell} {problem}{others}"
        )


def mask_missing(cells: pd.Series) -> pd.Series:
    """Replace the keywords in MISSING with NaN."""
    return cells.mask(cells.str.lower().isin(MISSING))


def is_number(cells: pd.Series) -> pd.Series:
    return cells.str.fullmatch(NUMBER)


def coerce_numbers(cells: pd.Series) -> pd.Series:
    """Parse numbers with either decimal mark, for heuristics. Any other cell becomes NaN."""
    return pd.to_numeric(cells.str.replace(",", ".").str.replace("−", "-"), errors="coerce")


def parse_keywords(file: str, cells: pd.Series, allowed: Collection[str]) -> pd.Series:
    """Return the cells in lower case. Raise InputError for a value outside `allowed`."""
    keywords = mask_missing(cells).str.lower()
    problem = f"is not known. Use one of: {', '.join(allowed)}."
    check_cells(file, cells, keywords.notna() & ~keywords.isin(allowed), problem)
    return keywords


def parse_outcomes(file: str, cells: pd.Series) -> pd.Series:
    """Return 1, 0 or NaN for 1/0, true/false, yes/no or correct/incorrect."""
    keywords = (
        mask_missing(cells)
        .str.lower()
        .str.replace(r"^([01])([.,]0*)?(e\+?0+)?$", r"\1", regex=True)
    )
    problem = "is not an outcome. Use 1 or 0 (or true/false, yes/no), and empty for not attempted."
    check_cells(file, cells, keywords.notna() & ~keywords.isin(OUTCOMES), problem)
    return keywords.map(OUTCOMES).astype(float)


class NumberReader:
    """Parses one file's numbers, with decimal points or commas, to the nearest float.

    A column in which every value ends in % is read as those percentages: 85% is 85.
    """

    def __init__(self, file: str, commas_are_decimal: bool = False, delimiter: str = ",") -> None:
        self._file, self._delimiter = file, delimiter
        self._commas_are_decimal = commas_are_decimal
        self._points_are_decimal = False

    def __call__(self, cells: pd.DataFrame) -> pd.DataFrame:
        """Parse all numeric columns in one call, since they disambiguate each other's `1,234`."""
        values, has_commas = {}, False
        for name, column in cells.items():
            try:
                numbers = _cast_to_float(column)
            except pa.ArrowInvalid:
                numbers = self._parse_localized(column)
                has_commas |= column.str.contains(",", regex=False).any()
            check_cells(self._file, column, np.isinf(numbers), "is infinite. Correct or empty it.")
            values[name] = numbers
        if has_commas:
            self._check_mixed_marks(cells)
        self._check_thousands_points(cells, values)
        return pd.DataFrame(values, index=cells.index, copy=False)

    def _parse_localized(self, column: pd.Series) -> np.ndarray:
        text = mask_missing(column)
        if (text.str.endswith("%") | text.isna()).all():
            text = text.str.removesuffix("%").str.rstrip()
        problem = (
            "is not a number. Write a plain number, with no unit and no thousands "
            "separator, or leave the cell empty."
        )
        check_cells(self._file, column, text.notna() & ~is_number(text), problem)
        return _cast_to_float(text.str.replace(",", ".").str.replace("−", "-"))

    def _check_mixed_marks(self, cells: pd.DataFrame) -> None:
        """Reject ambiguous numbers in a table that contains commas."""
        self._commas_are_decimal = self._commas_are_decimal or _has_decimal_mark(cells, ",")
        is_settled = self._commas_are_decimal and not _has_decimal_mark(cells, ".")
        for mark in "." if is_settled else ",.":
            for _, column in cells.items():
                with_mark = column[column.str.contains(mark, regex=False)]
                is_ambiguous = with_mark.str.fullmatch(AMBIGUOUS_NUMBER)
                check_cells(self._file, with_mark, is_ambiguous, AMBIGUITY_MESSAGE.format(mark))

    def _check_thousands_points(self, cells: pd.DataFrame, values: dict) -> None:
        """Reject `1.250` in a column with `980`, unless some number has a clear decimal point."""
        self._points_are_decimal = self._points_are_decimal or any(
            _has_decimal_mark(rows, ".") for rows in (cells.iloc[:100], cells)
        )
        if self._points_are_decimal:
            return
        for name, column in cells.items():
            has_point = (column.str.contains(".", regex=False) & (column != ".")).to_numpy()
            magnitudes = np.abs(values[name])
            integers = magnitudes[~has_point & ~np.isnan(magnitudes)]
            if not has_point.any() or not len(integers) or integers.max() >= 1000:
                continue
            # A program that writes 980 without decimals would write 1.250 as 1.25.
            if (
                self._delimiter == ";"
                or column[has_point].str.endswith("0").any()
                or (self._delimiter != "," and 10 * magnitudes[has_point].min() < integers.max())
            ):
                check_cells(self._file, column, has_point, AMBIGUITY_MESSAGE.format("."))


def _has_decimal_mark(cells: pd.DataFrame, mark: str) -> bool:
    """Return whether some cell uses `mark` where it cannot be a thousands separator."""
    with_mark = (column[column.str.contains(mark, regex=False)] for _, column in cells.items())
    return any(
        (column.str.contains("[0-9]") & ~column.str.fullmatch(AMBIGUOUS_NUMBER)).any()
        for column in with_mark
    )


def _cast_to_float(cells: pd.Series) -> np.ndarray:
    return pc.cast(pa.array(cells), pa.float64()).to_numpy(zero_copy_only=False)
