"""The parser for all user-supplied tables.

    sheet = open_sheet(path, lambda keys: "participant" in keys)
    column = sheet.require("participant", "subject")    # the column's name as written
    cells = sheet.read()                                # text; the index is the row in the file
    values = sheet.parse_numbers(cells[["age", "iq"]])  # floats, or an error naming the cell

It reads delimited text (comma, semicolon, tab, bar or spaces; UTF-8, UTF-16 or Windows-1252; plain
or gzip), Excel and SPSS, regardless of the extension. Titles above the header, empty rows, trailing
delimiters and spaces around cells are ignored. Cells stay text (`007`, `NA`), and only an empty
cell is missing; `cells.py` converts them to values. Every failure is an InputError.
"""

import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import islice
from pathlib import Path
from typing import TextIO

import pandas as pd

from gazedash.errors import InputError
from gazedash.formatting import format_count, format_list
from gazedash.tabular.cells import NumberReader, normalize_header
from gazedash.tabular.header import Header, HeaderPredicate, find_header, split_line
from gazedash.tabular.rows import parse_rows
from gazedash.tabular.text import (
    MAX_LINE_LENGTH,
    detect_encoding,
    iter_text_blocks,
    normalize_text,
    open_text,
)
from gazedash.tabular.workbook import Worksheet, read_worksheets

MAX_HEADER_LINE = 200
MAX_ROWS = 200_000_000
PREVIEW_LENGTH = 1 << 20  # characters
COMMENT = re.compile(r"#(?<![^\n]#).*")  # a leading literal keeps the search fast
# Trackers write a word such as "Hello unescaped, with a quotation mark that its cell never closes.
UNCLOSED_QUOTE = re.compile(r'"(?<![^\t\n]")(?!(?:[^"\t\n]|"")*+"(?![^\t\n]))[^\t\n]*')
METADATA_LINE = re.compile(r'[#"\s]*([^:\t]+):[\s",;]*(.*?)[\s",;]*$')


def open_sheet(path: Path, is_header: HeaderPredicate | None = None) -> "Sheet":
    """Locate the table in a file from its first lines. `is_header` tells headers from titles.

    Of a workbook, the visible worksheet that is most like a data table is selected.
    """
    worksheets = read_worksheets(path)
    encoding = detect_encoding(path) if worksheets is None else "utf_8"
    sources: dict[str, Worksheet | None] = {"": None} if worksheets is None else {**worksheets}
    sheets = {}
    for title, worksheet in sources.items():
        with _open_source(path, encoding, worksheet) as stream:
            head = stream.read(MAX_LINE_LENGTH).split("\n", MAX_HEADER_LINE)[:MAX_HEADER_LINE]
        if head[0].count("\0") > len(head[0]) / 4 > 1:
            raise InputError(f"{path.name} is not a table. Export or save it as CSV (UTF-8).")
        head = [normalize_text(line) for line in head]
        if header := find_header(head, is_header):
            name = f"{path.name} (sheet {title})" if len(sources) > 1 else path.name
            sheets[title] = Sheet(path, name, encoding, worksheet, head, header)
    if not sheets:
        raise InputError(f"{path.name} is empty. It needs a header row, and rows of data below it.")
    titles = [title for title in sheets if sheets[title].header.is_expected] or list(sheets)
    selected = max(titles, key=lambda title: _rank_worksheet(sheets[title]))
    if others := [title for title in titles if title != selected]:
        sheets[selected].notes.append(
            f"{path.name}: only the sheet {selected} is read, not {format_list(others, 6)}. To use "
            "another, save it as a file of its own."
        )
    return sheets[selected]


def _rank_worksheet(sheet: "Sheet") -> tuple[bool, bool]:
    """In a codebook, column names occur in rows below another header, and no cell is a number."""
    rows = [split_line(line, sheet.header.delimiter) for line in sheet.head]
    width = sum(map(bool, sheet.header.cells))
    is_topmost = all(sum(map(bool, row)) < width for row in rows[: sheet.header.line])
    body = rows[sheet.header.line + 1 :]
    return is_topmost, any(re.fullmatch(r"-?[\d.,]+", cell) for row in body for cell in row)


def _open_source(
    path: Path, encoding: str, worksheet: Worksheet | None
) -> AbstractContextManager[TextIO]:
    return io.StringIO(worksheet.text, newline=None) if worksheet else open_text(path, encoding)


class Sheet:
    """One table in a file. Rows are parsed on demand."""

    def __init__(
        self,
        path: Path,
        name: str,
        encoding: str,
        worksheet: Worksheet | None,
        head: list[str],
        header: Header,
    ) -> None:
        self.path, self.name, self.encoding, self.header = path, name, encoding, header
        self.worksheet = worksheet  # None for a text file
        self.head = head  # the first lines
        self.notes: list[str] = []  # assumptions made while parsing
        # Extra columns, each computed from a source column through a mapping.
        self.lookups: dict[str, tuple[str, pd.Series]] = {}
        self.set_decimal_commas(header.delimiter == ";")
        # The `Name: value` lines above the header.
        matches = (METADATA_LINE.match(line[:500]) for line in head[: header.line])
        self.metadata = {match[1].strip(): match[2] for match in matches if match and match[2]}
        body = (line for line in head[header.line + 1 :] if line.strip())
        rows = [split_line(line, header.delimiter) for line in islice(body, 20)]
        # Trailing delimiters can make rows wider or narrower than the header.
        widths = Counter(len(row) for row in rows)
        self._width = widths.most_common(1)[0][0] if rows else len(header.cells)
        self._indices: dict[str, int] = {}
        for index, cell in enumerate(header.cells):
            if cell or any(row[index] for row in rows if index < len(row)):
                unique_name = f"{cell} (column {index + 1})" if cell in self._indices else cell
                self._indices[unique_name or f"column {index + 1}"] = index

    @property
    def columns(self) -> list[str]:
        """Names as written. A column with data and no name is `column 3`."""
        return [*self._indices, *self.lookups]

    def set_decimal_commas(self, commas_are_decimal: bool) -> None:
        """Set whether `parse_numbers` reads `1,234` as 1.234 without further evidence."""
        delimiter = "," if self.worksheet else self.header.delimiter
        self.parse_numbers = NumberReader(self.name, commas_are_decimal, delimiter)

    def get_header_cell(self, column: str) -> str:
        """Return the column's header cell, which may be empty or a duplicate."""
        return column if column in self.lookups else self.header.cells[self._indices[column]]

    def find(self, *names: str) -> str | None:
        """Return the column with the first of `names` present, ignoring case and spacing."""
        for name in names:
            key = normalize_header(name)
            matches = [
                c for c in self._indices if normalize_header(self.get_header_cell(c) or c) == key
            ]
            if name in matches and len({*map(self.get_header_cell, matches)}) == len(matches):
                return name
            if len(matches) > 1:
                raise InputError(
                    f"{self.name}, row {self.header.line + 1}: {len(matches)} columns are called "
                    f"{name}. Rename or delete all but one."
                )
            if matches or name in self._indices:
                return matches[0] if matches else name
        return None

    def require(self, *names: str) -> str:
        """Like `find`, but raise InputError if no column matches."""
        if column := self.find(*names):
            return column
        raise InputError(
            f"{self.name} has no column {names[0]}. Its header (row {self.header.line + 1}) has: "
            f"{format_list(self.columns, 30)}. Add the column, or rename the one that holds it."
        )

    def read(self, columns: Sequence[str] | None = None, *, export: bool = False) -> pd.DataFrame:
        """Return `columns` (default: all) as text, without the rows where all are empty."""
        return pd.concat(self.iter_blocks(columns, export=export))

    def read_preview(self) -> pd.DataFrame:
        """Return the first rows of an export, in all columns, without adding to `notes`."""
        notes = list(self.notes)
        preview = next(self.iter_blocks(export=True, block_length=PREVIEW_LENGTH))
        self.notes = notes
        return preview

    def iter_blocks(
        self,
        columns: Sequence[str] | None = None,
        *,
        export: bool = False,
        empty_ok: bool = False,
        block_length: int | None = None,
    ) -> Iterator[pd.DataFrame]:
        """Yield the result of `read` in blocks of a few megabytes.

        With `export`, lines that start with # are comments, and a truncated last row is dropped.
        """
        columns = columns or self.columns
        sources = (self.lookups[name][0] if name in self.lookups else name for name in columns)
        indices = {name: self._indices[name] for name in sources}
        row, has_rows, short_rows = self.header.line + 2, False, []
        with _open_source(self.path, self.encoding, self.worksheet) as stream:
            for _ in range(self.header.line + 1):
                stream.readline()
            for text in iter_text_blocks(stream, self.path, block_length):
                for _ in range(100 if '"' in text and text.count('"') % 2 else 0):
                    text += (line := normalize_text(stream.readline(MAX_LINE_LENGTH)))
                    if line.count('"') % 2:  # a multi-line cell ends here
                        break
                if export:
                    text = self._clean_export(text, max(indices.values()))
                cells, row_count, block_short_rows = parse_rows(
                    text, self.name, self.header, self._width, indices, row
                )
                row += row_count
                short_rows += block_short_rows
                if row > MAX_ROWS:
                    raise InputError(f"{self.name} has over {MAX_ROWS:,} rows. Split the study.")
                if len(cells):
                    has_rows = True
                    for name in self.lookups.keys() & columns:
                        source, mapping = self.lookups[name]
                        cells[name] = cells[source].map(mapping)
                    yield cells
        if short_rows:
            self.add_note(
                f"{format_count(len(short_rows), 'row')} with fewer cells than the header (first: "
                f"row {short_rows[0]}). The cells at their end were taken as empty."
            )
        if not has_rows and not empty_ok:
            raise InputError(f"{self.name} has a header but no rows. Add data, or leave it out.")

    def with_cells(self, cells: pd.DataFrame) -> "Sheet":
        """Return a sheet of the same file that holds `cells`, whose index is the row number."""
        text = cells.reindex(range(2, cells.index.max() + 1)).to_csv(sep="\t", index=False)
        head = text.split("\n", MAX_HEADER_LINE)[:MAX_HEADER_LINE]
        header = Header(0, "\t", list(cells), is_expected=True)
        sheet = Sheet(self.path, self.name, self.encoding, Worksheet(text), head, header)
        sheet.metadata, sheet.notes = dict(self.metadata), list(self.notes)
        sheet.parse_numbers = self.parse_numbers
        return sheet

    def add_note(self, text: str) -> None:
        if (note := f"{self.name}: {text}") not in self.notes:
            self.notes.append(note)

    def _clean_export(self, text: str, max_index: int) -> str:
        """Remove comments and a truncated last row, and escape unclosed quotation marks."""
        last_line = text[text.rfind("\n") + 1 :]
        width = len(split_line(last_line, self.header.delimiter)) if last_line.strip() else None
        if width and width < self._width:
            self.add_note("1 row, the last, is cut off and was left out. Is the file complete?")
            text = text.removesuffix(last_line)
        elif width == max_index + 1:
            self.add_note(
                "the last row has no line end, so it may be cut off. Is the file complete?"
            )
        if '"' in text and self.header.delimiter == "\t" and self.worksheet is None:
            text = UNCLOSED_QUOTE.sub(lambda cell: '"' + cell[0].replace('"', '""') + '"', text)
        return COMMENT.sub("", text) if "#" in text else text
