"""Detection of a table's header line and delimiter."""

import csv
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from gazedash.tabular.cells import normalize_header

DELIMITERS = "\t;|,"  # the comma last, since it is also a decimal mark
WHITESPACE = " "  # as a delimiter, any run of spaces

# Takes the `normalize_header` keys of a line's cells, and returns whether it is the header.
HeaderPredicate = Callable[[Collection[str]], bool]


@dataclass(frozen=True)
class Header:
    line: int  # zero-based
    delimiter: str
    cells: list[str]
    is_expected: bool  # whether the caller's predicate accepted it


def split_line(line: str, delimiter: str) -> list[str]:
    line = line.strip() if delimiter == WHITESPACE else line
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:  # a cell exceeds the csv module's field size limit
        cells = [line]
    return [cell.strip() for cell in cells]


def find_header(lines: Sequence[str], is_header: HeaderPredicate | None) -> Header | None:
    """Return the first line that satisfies `is_header`, or else the first of full width."""
    sniffer = csv.Sniffer()
    sniffer.preferred = list(DELIMITERS)
    candidates = []
    for index, line in enumerate(lines):
        try:
            delimiter = sniffer.sniff(line[:1000], DELIMITERS).delimiter
        except csv.Error:
            delimiter = WHITESPACE if _is_space_delimited(lines[index : index + 21]) else ","
        cells = split_line(line, delimiter)
        if is_header and is_header({normalize_header(cell) for cell in cells}):
            return Header(index, delimiter, cells, is_expected=True)
        candidates.append(Header(index, delimiter, cells, is_expected=False))
    widths = [
        0 if candidate.cells and candidate.cells[0][:1] == "#" else sum(map(bool, candidate.cells))
        for candidate in candidates
    ]
    if not (nonzero_widths := sorted(filter(None, widths))):
        return None
    min_width = 0.6 * nonzero_widths[len(nonzero_widths) // 2]
    header = next(c for c, width in zip(candidates, widths, strict=True) if width > min_width)
    # Unquoted decimal commas make the rows wider than their header, which then resembles a title.
    is_numeric = sum(cell.isdecimal() for cell in header.cells) > len(header.cells) / 2
    if header.line and widths[header.line - 1] > 1 and is_numeric:
        return candidates[header.line - 1]
    return header


def _is_space_delimited(lines: Sequence[str]) -> bool:
    """Return whether the lines after the first have as many space-delimited cells as it has."""
    width = len(split_line(lines[0], WHITESPACE))
    rows = [line for line in lines[1:] if line.strip()]
    if width < 2 or any(delimiter in row for row in rows for delimiter in "\t;|"):
        return False
    cells = [split_line(row, WHITESPACE) for row in rows]
    # A comma between digits is a decimal mark. Any other comma is the actual delimiter.
    if any("," in cell and not cell.lstrip("-").replace(",", "", 1).isdecimal()
           for row in cells for cell in row):  # fmt: skip
        return False
    return sum(len(row) == width for row in cells) > 0.8 * len(cells)
