"""A study that has been read from exports and not saved yet."""

import shutil
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import msgspec

from gazedash.atomic import create_directory_atomically
from gazedash.formatting import format_list
from gazedash.readers.recording import Recording
from gazedash.readers.samples.detector import Trace
from gazedash.readers.summary import format_column_mapping, summarize_import
from gazedash.study import Study, Tables, assemble, load_study, make_stimulus_file_name, save_config
from gazedash.study.directory import IMPORT_RECORD, READERS, find_study_file
from gazedash.study.quality import collect_quality_warnings
from gazedash.study.save import write_csv, write_tables

DETECTION_OPTIONS = "Detection options"  # a label in the import record


@dataclass(frozen=True, eq=False)
class Draft:
    tables: Tables
    images: dict[str, Path] = field(default_factory=dict)  # by item
    recordings: tuple[Recording, ...] = ()
    all_items: tuple[str, ...] = ()  # including the skipped items
    excluded: Counter[str] = field(default_factory=Counter)  # fixation counts by reason
    notes: tuple[str, ...] = ()
    skipped_files: dict[Path, str] = field(default_factory=dict)  # each with the reason
    join_report: tuple[str, ...] = ()  # on the supplementary files
    # If the files were already a study: its directory, and its tables as they were read.
    original: tuple[Path, Tables] | None = None

    @cached_property
    def study(self) -> Study:
        study = assemble(self.tables)
        notes = dict.fromkeys([*self.notes, *study.notes, *collect_quality_warnings(study)])
        return replace(study, stimuli=self.images, notes=tuple(notes))

    @cached_property
    def summary(self) -> dict[str, str]:
        return summarize_import(self.recordings, self.excluded, len(self.skipped_files), self.study)

    @property
    def provenance(self) -> dict[str, str]:
        """The import record's first facts, whose columns and options a later import reuses."""
        files = format_list((recording.path.name for recording in self.recordings), 1000)
        facts = {"Files": files, "Columns": format_column_mapping(self.recordings)}
        if detectors := [recording.detector for recording in self.recordings if recording.detector]:
            facts[DETECTION_OPTIONS] = msgspec.json.encode(detectors[0].options).decode()
        return facts

    @property
    def preview_traces(self) -> list[Trace]:
        """Excerpts of the raw samples in which fixations were detected."""
        return [trace for r in self.recordings if r.detector for trace in r.detector.previews]

    def save(self, study_directory: Path, name: str = "") -> Study:
        """Create `study_directory` atomically, after reading back and validating its files."""
        config = self.tables.config
        config = msgspec.structs.replace(config, name=name or config.name)
        tables = replace(self.tables, config=config)
        with create_directory_atomically(study_directory) as staging_directory:
            if self.original:
                _copy_study(*self.original, tables, staging_directory)
            else:
                write_tables(tables, staging_directory)
                record_path = staging_directory / IMPORT_RECORD
                record_path.write_text(self.format_record(), "utf-8", "replace")
            self.copy_images(staging_directory / "stimuli")
            study = load_study(staging_directory, warn=False)
        paths = {item: study_directory / "stimuli" / p.name for item, p in study.stimuli.items()}
        return replace(study, directory=study_directory, stimuli=paths)

    def copy_images(self, image_directory: Path) -> None:
        for item, path in self.images.items():
            if self.images.get(item.rpartition("#")[0]) != path:  # a second viewing shares it
                image_directory.mkdir(exist_ok=True)
                suffix = ".png" if path.suffix.lower() == ".png" else ".jpg"
                shutil.copyfile(path, image_directory / make_stimulus_file_name(item, suffix))

    def format_record(self) -> str:
        """Return the text of the import record: the provenance that the tables do not show."""
        lines = [f"{label}: {text}" for label, text in (self.provenance | self.summary).items()]
        details = [*self.notes, *self.join_report, *self.skipped_files.values()]
        return "\n".join([*lines, "", *details, ""])


def _copy_study(source: Path, before: Tables, after: Tables, destination: Path) -> None:
    """Copy the files unchanged, except those whose content the import changed."""
    for file in source.iterdir():
        if file.is_file() and not file.name.startswith(".") and file.suffix.lower() != ".zip":
            shutil.copyfile(file, destination / file.name)
    for name in READERS:
        if (table := getattr(after, name)) is not getattr(before, name):
            write_csv(table, find_study_file(destination, f"{name}.csv"))
    values = {key: getattr(after.config, key) for key in ("name", "screen", "missing_codes")}
    if changes := {key: v for key, v in values.items() if v != getattr(before.config, key)}:
        save_config(destination, changes)
