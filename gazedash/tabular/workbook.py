"""Conversion of Excel and SPSS files to delimited text, so that one parser reads every table."""

import zipfile
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import pyreadstat
from python_calamine import SheetVisibleEnum

from gazedash.errors import InputError

EXCEL_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
SPSS_MAGIC = (b"$FL2", b"$FL3")
MAX_BYTES = 1_000_000_000  # these formats are loaded into memory whole


@dataclass(frozen=True)
class Worksheet:
    text: str  # tab-delimited
    # SPSS only: the label of each code by column, and the columns declared ordinal or scale.
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)
    ordered_columns: frozenset[str] = frozenset()


def read_worksheets(path: Path) -> dict[str, Worksheet] | None:
    """Return the visible worksheets by name, or None if the content is neither Excel nor SPSS."""
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise InputError(f"{path.name} cannot be read: {error.strerror} ({path}).") from None
    if magic not in EXCEL_MAGIC + SPSS_MAGIC:
        return None
    try:
        if _get_uncompressed_size(path) > MAX_BYTES:
            raise ValueError(f"it holds more than {MAX_BYTES / 1e9:g} GB")
        return {"": _read_spss(path)} if magic in SPSS_MAGIC else _read_excel(path)
    except Exception as error:  # the engines have no common exception class
        raise InputError(
            f"{path.name} cannot be read as an Excel or SPSS file ({error}). "
            "Save it again, as CSV if you can."
        ) from None


def _read_excel(path: Path) -> dict[str, Worksheet]:
    with pd.ExcelFile(path, engine="calamine") as workbook:
        hidden_names = {
            sheet.name
            for sheet in workbook.book.sheets_metadata
            if sheet.visible != SheetVisibleEnum.Visible
        }
        names = [name for name in workbook.sheet_names if name not in hidden_names]
        tables = pd.read_excel(workbook, names, header=None, dtype=object, na_filter=False)
    return {
        name: Worksheet(table.to_csv(sep="\t", index=False, header=False))
        for name, table in tables.items()
    }


def _read_spss(path: Path) -> Worksheet:
    table, metadata = pyreadstat.read_sav(path)
    levels = metadata.variable_measure
    return Worksheet(
        table.to_csv(sep="\t", index=False, float_format=_format_code),
        {
            column: {_format_code(code): label for code, label in labels.items()}
            for column, labels in metadata.variable_value_labels.items()
        },
        frozenset(column for column in levels if levels[column] in ("ordinal", "scale")),
    )


def _get_uncompressed_size(path: Path) -> int:
    if not zipfile.is_zipfile(path):
        return path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


def _format_code(code: float | str) -> str:
    """SPSS stores the id 7 as 7.0."""
    return code if isinstance(code, str) else repr(float(code)).removesuffix(".0")
