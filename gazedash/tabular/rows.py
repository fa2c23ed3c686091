"""Parsing of one block of delimited text with Arrow, keeping each row's number in the file."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from gazedash.errors import InputError
from gazedash.tabular.header import WHITESPACE, Header, split_line

TEXT = pa.large_string()


def parse_rows(
    text: str, file: str, header: Header, width: int, indices: dict[str, int], first_row: int
) -> tuple[pd.DataFrame, int, list[int]]:
    """Return the columns at `indices`, the row count, and the numbers of rows that are too short.

    `width` is the most common cell count of a row. Rows of another width take a slower path.
    """
    delimiter, header_width = header.delimiter, len(header.cells)
    min_width = max((index + 1 for index, cell in enumerate(header.cells) if cell), default=0)
    text = _remove_padding(text, delimiter)
    surplus = range(header_width, width)
    table, ragged_lines = _read_csv(
        text, file, delimiter, width, sorted({*indices.values(), *surplus})
    )
    row_count = table.num_rows + len(ragged_lines)
    if '"' in text and text.count('"') % 2 and row_count < text.rstrip("\n").count("\n") + 1:
        lines = enumerate(text.split("\n"), first_row)
        row = next(row for row, line in lines if line.count('"') % 2)
        raise InputError(f'{file}, row {row}: a quotation mark (") is never closed. Remove it.')

    rows = np.delete(np.arange(row_count), [number - 1 for number in ragged_lines]) + first_row
    is_padded = " " in text or not text.isascii() or (delimiter != "\t" and "\t" in text)
    columns = {int(n): _trim(table[n]) if is_padded else table[n] for n in table.column_names}
    ragged_rows = {first_row + n - 1: split_line(s, delimiter) for n, s in ragged_lines.items()}
    long_rows = [row for index in surplus for row in rows[columns[index].is_valid().to_numpy()][:1]]
    long_rows += [row for row, cells in ragged_rows.items() if any(cells[header_width:])]
    if long_rows:
        raise InputError(
            f"{file}, row {min(long_rows)} has more cells than the header's {header_width}. If a "
            f"cell holds a {delimiter!r} (a decimal comma, say), put it in quotes or use another "
            "separator; otherwise give every column a name."
        )

    frame = pa.table({name: columns[index] for name, index in indices.items()}).to_pandas()
    frame.index = pd.Index(rows)
    if all(columns[index].null_count for index in indices.values()):
        frame = frame.dropna(how="all")
    short_rows = frame.index.tolist() if width < min_width else []
    if ragged_rows := {row: cells for row, cells in ragged_rows.items() if any(cells)}:
        short_rows += [row for row, cells in ragged_rows.items() if len(cells) < min_width]
        padded = {
            name: [row[index] or None if index < len(row) else None for row in ragged_rows.values()]
            for name, index in indices.items()
        }
        ragged = pd.DataFrame(padded, index=list(ragged_rows), dtype="str").dropna(how="all")
        frame = pd.concat([frame, ragged]).sort_index()
    return frame, row_count, short_rows


def _remove_padding(text: str, delimiter: str) -> str:
    """Remove the spaces outside quotes that Arrow would misparse."""
    if delimiter == WHITESPACE:
        text = text.strip(" ")
        if any(padding in text for padding in ("  ", " \n", "\n ")):
            return re.sub(r'("[^"]*")|(?<=[ \n]) +| +(?=\n)', r"\1", text)
    elif '"' in text and f'{delimiter} "' in text:  # Arrow reads a quote after a space as text
        return re.sub(f'("[^"]*")|(?<={re.escape(delimiter)}) +(?=")', r"\1", text)
    return text


def _read_csv(
    text: str, file: str, delimiter: str, width: int, indices: list[int]
) -> tuple[pa.Table, dict[int, str]]:
    """Return the rows of `width` cells, and the text of every other row by its number."""
    ragged_lines: dict[int, str] = {}

    def skip_row(row: csv.InvalidRow) -> str:
        ragged_lines[row.number] = row.text
        return "skip"

    data = text.encode() or b"\n"
    names = [str(index) for index in indices]
    try:
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(
                column_names=[str(index) for index in range(width)],
                use_threads=False,
                block_size=len(data) + 1,
            ),
            csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=skip_row,
            ),
            csv.ConvertOptions(
                column_types=dict.fromkeys(names, TEXT),
                include_columns=names,
                include_missing_columns=True,
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid as error:
        raise InputError(f"{file} is damaged ({str(error)[:200]}). Save it again.") from None
    return table, ragged_lines


def _trim(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    cells = pc.utf8_trim_whitespace(cells)
    is_blank = pc.equal(pc.binary_length(cells), 0)
    return pc.if_else(is_blank, pa.scalar(None, TEXT), cells) if pc.any(is_blank).as_py() else cells
