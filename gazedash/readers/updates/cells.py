"""A study's table as text cells, so that an edit preserves whatever the study does not use."""

from collections.abc import Callable, Collection
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import is_float_dtype

from gazedash.errors import InputError
from gazedash.study.edit import check_single_sheet
from gazedash.study.files import open_table
from gazedash.study.geometry import AOI_COLUMNS
from gazedash.study.model import STIMULUS_BOX
from gazedash.study.validation import (
    CORE_TRIAL_COLUMNS,
    FIXATION_NUMBERS,
    OPTIONAL_TRIAL_NUMBERS,
    TRIAL,
)

# By table: its required and its optional standard columns.
STANDARD_COLUMNS = {
    "fixations": (TRIAL, [*FIXATION_NUMBERS, "aoi"]),
    "trials": (TRIAL, [*CORE_TRIAL_COLUMNS, *OPTIONAL_TRIAL_NUMBERS]),
    "participants": (["participant"], []),
    "aois": (["item", "aoi"], AOI_COLUMNS),
    "stimuli": (["item", *STIMULUS_BOX], []),
}


class CellTable:
    """`cells` has the standard column names. `save` restores the headers and the title lines."""

    def __init__(self, path: Path, name: str, parsed: pd.DataFrame | None) -> None:
        """`parsed` is the validated table of `path`, which identifies the numeric columns."""
        required, optional = STANDARD_COLUMNS[name]
        self._path, self._preamble = path, ""
        self._headers: dict[str, str] = {}
        self.cells = pd.DataFrame(columns=required, dtype="str")
        if not path.exists():
            return
        if parsed is None:
            raise InputError(
                f"{path.name} holds something else, and is left as it is. Rename it, or give it "
                f"the columns {', '.join(required)}."
            )
        check_single_sheet(path)
        sheet, names = open_table(path, required, optional)
        blocks = list(sheet.iter_blocks(empty_ok=True))
        cells = pd.concat(blocks or [pd.DataFrame(columns=sheet.columns, dtype="str")])
        self.cells = cells.rename(columns=names)
        self._headers = {names.get(c, c): sheet.get_header_cell(c) for c in sheet.columns}
        title_lines = sheet.head[: sheet.header.line]
        self._preamble = "".join(f"{line}\n" for line in title_lines if not line.startswith("sep="))
        # The file is saved with commas between cells, so a decimal comma must become a point.
        columns = self.cells.columns.intersection(parsed.select_dtypes(float).columns)
        for column, numbers in sheet.parse_numbers(
            self.cells[columns.drop("correct", errors="ignore")]
        ).items():
            text = self.cells[column]
            if sheet.header.delimiter != "," or text.str.contains(",", regex=False).any():
                is_plain = np.isclose(pd.to_numeric(text, errors="coerce"), numbers, 1e-12, 0)
                self.cells[column] = text.where(is_plain | numbers.isna(), format_cells(numbers))
        self.cells = self.cells.reset_index(drop=True)

    def append_rows(self, rows: pd.DataFrame) -> None:
        text = pd.DataFrame({name: format_cells(column) for name, column in rows.items()})
        self.cells = pd.concat([self.cells, text], ignore_index=True).astype("str")

    def drop_rows(self, keys: pd.DataFrame) -> None:
        """Drop the rows that equal a row of `keys` in its columns."""
        self.cells = self.cells[~match_rows(self.cells, keys)]

    def drop_columns(self, names: Collection[str]) -> None:
        self.cells = self.cells.drop(columns=list(names))

    def transform_numbers(self, column: str, function: Callable[[pd.Series], pd.Series]) -> None:
        text = self.cells[column]
        is_number = pd.to_numeric(text, errors="coerce").notna()
        values = function(text.where(is_number).astype(float))
        self.cells[column] = text.mask(is_number, format_cells(values))

    def apply_difference(
        self, before: pd.DataFrame | None, after: pd.DataFrame, key: list[str]
    ) -> None:
        """Write the cells in which `after` differs from `before`, the parsed form of this table."""
        old, new = align_tables(before, after, key)
        if before is not None:
            self.drop_columns(before.columns.difference(after.columns).intersection([*self.cells]))
        positions = new.index.get_indexer(pd.MultiIndex.from_frame(self.cells[key]))
        for column in new:
            is_changed = np.append(new[column].fillna("") != old[column].fillna(""), False)
            values = np.append(new[column].to_numpy(object), np.nan)
            if column not in self.cells:
                self.cells[column] = pd.Series(index=self.cells.index, dtype="str")
            self.cells[column] = self.cells[column].mask(is_changed[positions], values[positions])
        self.append_rows(after[~match_rows(after, self.cells[key])])

    def save(self) -> None:
        headers = [self._headers.get(name, name) for name in self.cells]
        with self._path.open("w", encoding="utf-8", newline="") as file:
            file.write(self._preamble)
            self.cells.to_csv(file, header=headers, index=False, lineterminator="\n")


def format_cells(column: pd.Series) -> pd.Series:
    """Convert to text. Floats get the shortest digits that round-trip."""
    if not is_float_dtype(column):
        return column.astype("str")
    text = pa.array(column.to_numpy(), from_pandas=True).cast(pa.string())
    return text.to_pandas().astype("str").set_axis(column.index)


def match_rows(table: pd.DataFrame, keys: pd.DataFrame) -> np.ndarray:
    """Return the mask of the rows of `table` that equal a row of `keys` in its columns."""
    index, key_index = (
        pd.MultiIndex.from_frame(frame[list(keys)].astype("str"))
        for frame in (table, keys.drop_duplicates())
    )
    return index.isin(key_index)


def align_tables(
    before: pd.DataFrame | None, after: pd.DataFrame, key: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return both tables as text, with the rows and columns of `after`, indexed by `key`."""

    def index_cells(table: pd.DataFrame) -> pd.DataFrame:
        cells = pd.DataFrame({name: format_cells(column) for name, column in table.items()})
        return cells.drop(columns=key).set_axis(pd.MultiIndex.from_frame(cells[key]))

    new = index_cells(after)
    old = index_cells(after[:0] if before is None else before)
    return old.reindex(index=new.index, columns=new.columns).astype("str"), new
