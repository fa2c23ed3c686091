"""The analyses' tables as CSV files."""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pandas as pd

from gazedash.atomic import replace_atomically
from gazedash.errors import InputError, Unavailable
from gazedash.results import Run
from gazedash.results.registry import TABLES
from gazedash.study import Study
from gazedash.study.directory import find_study_file

# Where a spreadsheet would find a formula: at the start of a cell, or after what another locale
# takes for a separator. A signed number such as -1 is harmless, and stays as it is.
FORMULA = re.compile(r"(?:^(?![+-][\d.]+\Z)|(?<=[;\t\r\n]))(?= *[=+\-@])")


def to_csv(table: pd.DataFrame, study: Study) -> str:
    """Format at full precision. Text that would be a formula gets a leading apostrophe."""
    escaped_table = table.rename(columns=_escape_formula)
    for name, cells in escaped_table.items():
        if not pd.api.types.is_numeric_dtype(cells):
            escaped = {cell: _escape_formula(cell) for cell in cells.dropna().unique()}
            if any(cell != text for cell, text in escaped.items()):
                escaped_table[name] = cells.astype(object).map(escaped)
    if study.config.simulated:
        escaped_table["simulated"] = True
    return str(escaped_table.to_csv(index=False, lineterminator="\r\n"))


def export_tables(
    run: Run, output_directory: Path, only: Sequence[str] = (), overwrite: bool = False
) -> dict[str, Path | Unavailable]:
    """Write the tables, and return each one's file or the reason why it was skipped.

    No file changes until every table is built. With `overwrite`, an earlier file of a skipped table
    is deleted, so that the directory does not mix two runs.
    """
    if unknown := [name for name in only if name not in TABLES]:
        raise InputError(f"There is no table {unknown[0]!r}. The tables are: {', '.join(TABLES)}.")
    names = only or [name for name, table in TABLES.items() if not table.on_request]
    files = {name: output_directory / f"{name}.csv" for name in names}
    for file in files.values():
        check_output_file(file, overwrite)

    outcomes: dict[str, Path | Unavailable] = {}
    with ExitStack() as drafts:
        for name, file in files.items():
            try:
                text = to_csv(TABLES[name].build(run), run.full_study)
            except Unavailable as reason:
                outcomes[name] = reason
            else:
                drafts.enter_context(replace_atomically(file)).write_bytes(text.encode())
                outcomes[name] = file
        output_directory.mkdir(parents=True, exist_ok=True)
    for name, file in files.items():
        if overwrite and isinstance(outcomes[name], Unavailable):
            file.unlink(missing_ok=True)
    return outcomes


def check_output_file(file: Path, overwrite: bool) -> None:
    """Reject an existing `file` without `overwrite`, and in any case a study's own data."""
    target = file.resolve()
    directory = target.parent.parent if target.parent.name.lower() == "stimuli" else target.parent
    is_in_study = find_study_file(directory, "fixations.csv").is_file()
    # A new CSV file could be read as part of the study, and any existing file could be its data.
    is_data = target.exists() or target.suffix.lower() in (".csv", ".toml")
    if is_in_study and is_data and target.suffix.lower() not in (".html", ".htm"):
        raise InputError(
            f"{file} lies among the data of the study in {directory}, and is not written. Give "
            "--out a path outside the study."
        )
    if file.exists() and not overwrite:
        raise InputError(f"{file} exists. Give --out another path, or add --overwrite.")


def write_text_atomically(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with replace_atomically(file) as draft:
        draft.write_bytes(text.encode())


def _escape_formula(cell: Any) -> Any:
    return FORMULA.sub("'", cell) if isinstance(cell, str) else cell
