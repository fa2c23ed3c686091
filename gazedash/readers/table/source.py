"""The state that the steps of reading one table share."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn

import pandas as pd

from gazedash.readers.columns import rank_candidates
from gazedash.readers.file_names import DIRECTORY_NAME, FILE_NAME
from gazedash.readers.formats.generic import GENERIC
from gazedash.readers.formats.spec import FormatSpec, PositionColumns, match_columns
from gazedash.readers.options import NUMERIC_FIELDS, ColumnQuestion, ReadOptions
from gazedash.readers.recording import Recording
from gazedash.tabular.sheet import Sheet

MAX_PREVIEW_ROWS = 20_000


@dataclass
class TableSource:
    sheet: Sheet
    spec: FormatSpec
    options: ReadOptions
    recording: Recording  # filled in by the steps
    constants: dict[str, str]  # virtual columns: metadata lines and parts of the path

    @property
    def columns(self) -> dict[str, str]:
        return self.recording.columns

    @property
    def is_generic(self) -> bool:
        return self.spec.signature == GENERIC.signature

    @cached_property
    def preview(self) -> pd.DataFrame:
        """The first rows, in all columns."""
        return self.sheet.read_preview().iloc[:MAX_PREVIEW_ROWS]

    @cached_property
    def hit_columns(self) -> dict[str, str]:
        """The name of the AOI of each hit column."""
        if not self.spec.hit_pattern or "aoi" in self.options.columns:
            return {}
        pattern = re.compile(self.spec.hit_pattern, re.IGNORECASE)
        matches = {c: pattern.fullmatch(self.sheet.get_header_cell(c)) for c in self.sheet.columns}
        return {column: match[1].strip() for column, match in matches.items() if match}

    @property
    def position(self) -> PositionColumns | None:
        """The format's description of the x column, if it has one."""
        x = [self.columns.get("x", "")]
        return next((p for p in self.spec.positions if match_columns(p.x, x)), None)

    def get_preview_fields(self, *fields: str) -> pd.DataFrame:
        """Return the preview's columns for those of `fields` that are in the table."""
        names = {f: self.columns[f] for f in fields if self.columns.get(f) in self.preview}
        return pd.DataFrame(
            {f: self.preview[name] for f, name in names.items()}, self.preview.index
        )

    def raise_column_question(self, field: str, reason: str) -> NoReturn:
        """Ask for the column of `field`, with the unmapped columns as candidates."""
        used_names = {name for other, name in self.columns.items() if other != "trial"}
        pattern = "" if field in NUMERIC_FIELDS else self.spec.variable_pattern
        names = [c for c in self.preview if c not in used_names and re.match(pattern, c, re.I)]
        candidates = rank_candidates(self.preview[names], field)
        if field not in NUMERIC_FIELDS:
            candidates |= {name: self.constants[name] for name in (FILE_NAME, DIRECTORY_NAME)}
        raise ColumnQuestion(
            reason,
            field,
            candidates,
            self.columns,
            self.recording.available_columns,
            self.spec.name,
        )
