"""Write a new study directory."""

import csv
import io
from collections.abc import Mapping
from pathlib import Path

import msgspec
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import tomlkit

from gazedash.atomic import create_directory_atomically, is_portable_name
from gazedash.errors import InputError
from gazedash.study.config_file import CONFIG_FILE
from gazedash.study.directory import READERS
from gazedash.study.model import Tables


def save_study(
    tables: Tables, study_directory: Path, stimuli: Mapping[str, bytes] | None = None
) -> None:
    """Write a study directory atomically.

    Parameters
    ----------
    tables : Tables
        For example, from `Study.to_tables`.
    study_directory : Path
        Must not exist, or be empty.
    stimuli : mapping of str to bytes, optional
        Image files by name. See `make_stimulus_file_name`.
    """
    with create_directory_atomically(study_directory) as temporary_directory:
        write_tables(tables, temporary_directory)
        for name, content in (stimuli or {}).items():
            if not is_portable_name(name):
                raise InputError(f"{name!r} cannot be the name of a picture's file.")
            (temporary_directory / "stimuli").mkdir(exist_ok=True)
            (temporary_directory / "stimuli" / name).write_bytes(content)


def write_tables(tables: Tables, study_directory: Path) -> None:
    for name in READERS:
        if (table := getattr(tables, name)) is not None:
            write_csv(table, study_directory / f"{name}.csv")
    fields = msgspec.to_builtins(tables.config)
    (study_directory / CONFIG_FILE).write_text(tomlkit.dumps(fields), encoding="utf-8")


def write_csv(table: pd.DataFrame, path: Path, preamble: str = "") -> None:
    """Write UTF-8, with the shortest digits that round-trip. `preamble` precedes the header."""
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow(table.columns)
    narrow_columns = table.select_dtypes(["float32", "float16"]).columns
    table = table.astype(dict.fromkeys(narrow_columns, float))
    arrow_table = pa.Table.from_pandas(table, preserve_index=False)
    # Arrow quotes all text or none, and raises for "none" if a cell needs quotes.
    for quoting in ("none", "needed"):
        with path.open("wb") as file:
            file.write((preamble + header.getvalue()).encode())
            options = pyarrow.csv.WriteOptions(include_header=False, quoting_style=quoting)
            try:
                pyarrow.csv.write_csv(arrow_table, file, options)
                return
            except pa.ArrowInvalid:
                if quoting == "needed":
                    raise
