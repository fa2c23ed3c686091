"""A copy of a study's tables and configuration, on which an update is carried out."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from gazedash.errors import InputError
from gazedash.formatting import format_count, format_list, make_natural_sort_key
from gazedash.readers.options import Size
from gazedash.readers.updates.cells import CellTable, align_tables
from gazedash.study import Config, Tables, load_study
from gazedash.study.config_file import CONFIG_FILE, read_config
from gazedash.study.directory import IMPORT_RECORD, READERS, find_study_file
from gazedash.study.stimuli import find_stimuli

FILE_NAMES = (*(f"{name}.csv" for name in READERS), CONFIG_FILE, IMPORT_RECORD)
MAX_LISTED_IDS = 1000


class WorkingCopy:
    def __init__(self, study_directory: Path, directory: Path) -> None:
        """Copy the study into `directory`, whose previous content is deleted."""
        self.study_directory, self.directory = study_directory, directory
        self.changes: list[str] = []  # sentences for the preview and the import record
        self.cautions: list[str] = []
        # By path relative to the study: the new image, or None for one to delete.
        self.image_files: dict[str, Path | None] = {}
        self._tables: dict[str, pd.DataFrame | None] = {}
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir(parents=True)
        for name in FILE_NAMES:
            if (path := find_study_file(study_directory, name)).is_file():
                shutil.copyfile(path, directory / path.name)

    def get_path(self, name: str) -> Path:
        return find_study_file(self.directory, name)

    @property
    def config(self) -> Config:
        path = self.get_path(CONFIG_FILE)
        return read_config(path)[0] if path.exists() else Config()

    @property
    def fixations(self) -> pd.DataFrame:
        if (table := self.read_table("fixations")) is None:
            raise InputError(f"{self.study_directory} has no fixations.csv, so it is not a study.")
        return table

    @property
    def tables(self) -> Tables:
        """Validated one by one. Unlike in `read_tables`, columns have their names on disk."""
        others = {name: self.read_table(name) for name in READERS if name != "fixations"}
        return Tables(self.fixations, config=self.config, notes=(), **others)

    def list_ids(self, field: str) -> set[str]:
        """Return the participants or the items of all tables but those of AOIs and stimuli."""
        tables = map(self.read_table, ("fixations", "trials", "participants"))
        return {id_ for t in tables if t is not None and field in t for id_ in t[field].unique()}

    def list_images(self) -> dict[str, Path]:
        """Return each item's image in the saved study."""
        return find_stimuli(self.study_directory, self.list_ids("item"))[0]

    def get_screen(self) -> Size | None:
        """Return the stated screen, or else the one that the saved study infers from its images."""
        if (screen := self.config.screen) or not self.list_images():
            return screen
        return load_study(self.study_directory, warn=False).gaze.screen

    def read_table(self, name: str) -> pd.DataFrame | None:
        if name not in self._tables:
            path = self.get_path(f"{name}.csv")
            self._tables[name] = READERS[name](path)[0] if path.exists() else None
        return self._tables[name]

    @contextmanager
    def edit_table(self, name: str) -> Iterator[CellTable]:
        table = CellTable(self.get_path(f"{name}.csv"), name, self.read_table(name))
        yield table
        table.save()
        del self._tables[name]

    def write_table(self, name: str, after: pd.DataFrame | None, key: list[str]) -> list[str]:
        """Store the cells of `after` that differ from the table, and describe them by column."""
        before = self.read_table(name)
        if after is None or after is before:
            return []
        old, new = align_tables(before, after, key)
        is_changed = new.fillna("") != old.fillna("")
        counts = {
            "added": (is_changed & old.isna()).sum(),
            "replaced": (is_changed & old.notna() & new.notna()).sum(),
            "emptied": (is_changed & new.isna()).sum(),
        }
        lines = [
            f"{name}.csv, {column}: "
            + ", ".join(
                f"{format_count(count[column], 'value')} {verb}"
                for verb, count in counts.items()
                if count[column]
            )
            + "."
            for column in new.columns[is_changed.any()]
        ]
        if before is not None:
            lines += [f"{name}.csv, {c}: removed." for c in before if c not in after]
        if lines:
            with self.edit_table(name) as table:
                table.apply_difference(before, after, key)
        return lines


def format_ids(ids: set[str], noun: str, max_count: int = MAX_LISTED_IDS) -> str:
    """Return text such as "2 participants (p1, p2)"."""
    names = format_list(sorted(ids, key=make_natural_sort_key), max_count)
    return f"{format_count(len(ids), noun)} ({names})"
