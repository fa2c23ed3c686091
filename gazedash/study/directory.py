"""Load a study directory."""

import os
from dataclasses import replace
from os import PathLike
from pathlib import Path

import msgspec
import xxhash

from gazedash.errors import InputError
from gazedash.study import files
from gazedash.study.assemble import build_study
from gazedash.study.config import Config
from gazedash.study.config_file import CONFIG_FILE, read_config
from gazedash.study.measures import describe_text_columns
from gazedash.study.model import Study, Tables
from gazedash.study.quality import collect_quality_warnings, emit_quality_warnings
from gazedash.study.references import resolve_references
from gazedash.study.stimuli import Size, describe_stimulus_boxes, find_stimuli

IMPORT_RECORD = "import.txt"
READERS = {
    "fixations": files.read_fixations,
    "trials": files.read_trials,
    "participants": files.read_participants,
    "aois": files.read_aoi_table,
    "stimuli": files.read_stimulus_table,
}


def load_study(path: str | PathLike[str], *, warn: bool = True) -> Study:
    """Load and validate a study directory.

    Parameters
    ----------
    path : str or path-like
        The directory that holds fixations.csv.
    warn : bool, default True
        Whether to emit warnings. `Study.notes` lists them in either case.

    Returns
    -------
    Study

    Raises
    ------
    InputError
        If a file is invalid. The message names the file, the row or column, and the correction.

    Warns
    -----
    DataQualityWarning
        For data that are valid but probably unintended, such as a duplicated participant.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     _ = Path(directory, "fixations.csv").write_text("participant,item,x,y\\n007,cat,30,40")
    ...     study = load_study(directory)
    >>> study.participant_ids, study.items
    (('007',), ('cat',))
    """
    study_directory = Path(path).expanduser().resolve()
    study = build_study(read_tables(study_directory))
    stimuli, image_sizes, stimulus_warnings = find_stimuli(study_directory, study.items)
    study, notes = _infer_screen(replace(study, stimuli=stimuli), set(image_sizes.values()))
    warnings = [*study.notes, *stimulus_warnings, *collect_quality_warnings(study)]
    if warn:
        emit_quality_warnings(warnings, stacklevel=2)
    notes += describe_stimulus_boxes(image_sizes, study.stimulus_boxes, study.gaze.screen)
    notes += [
        f"participants.csv: {text}" for text in describe_text_columns(study.participant_labels)
    ]
    if (study_directory / IMPORT_RECORD).is_file():
        notes.append(
            f"{IMPORT_RECORD}, in the study's folder, says what the import assumed or left out."
        )
    return replace(study, directory=study_directory, notes=(*warnings, *notes))


def read_tables(study_directory: Path, config: Config | None = None) -> Tables:
    """Read and validate the tables of a study directory. `config` replaces its study.toml."""
    if not study_directory.is_dir():
        problem = "is not a folder" if study_directory.exists() else "does not exist"
        raise InputError(
            f"{study_directory} {problem}. Give the folder that holds fixations.csv, or make one "
            "with: gazedash import"
        )
    if not find_study_file(study_directory, "fixations.csv").exists():
        raise InputError(
            f"{study_directory} has no fixations.csv, so it is not a study. To make one from "
            "tracker exports, run: gazedash import FILE... --out STUDY"
        )
    frames, notes = {}, []
    for name, read_table in READERS.items():
        if (path := find_study_file(study_directory, f"{name}.csv")).exists():
            frames[name], table_notes = read_table(path)
            notes += table_notes
    config_path = find_study_file(study_directory, CONFIG_FILE)
    if config is None and config_path.exists():
        config, config_notes = read_config(config_path)
        notes += config_notes
    tables = Tables(**frames, config=config or Config(), notes=tuple(notes))
    tables = resolve_references(tables, suffix=".csv")
    return replace(
        tables,
        **{
            name: table.reset_index(drop=True)
            for name in READERS
            if (table := getattr(tables, name)) is not None
        },
    )


def find_study_file(study_directory: Path, name: str) -> Path:
    """Return the path of the file `name`, matched case-insensitively. It may not exist."""
    path = study_directory / name
    if path.exists():
        return path
    return next((e for e in _list_entries(study_directory) if e.name.lower() == name), path)


def compute_fingerprint(study_directory: Path) -> str:
    """Hash the metadata of the study's files. The result changes with any edit to them."""
    names = {CONFIG_FILE, *(f"{name}.csv" for name in READERS)}
    paths = [path for path in _list_entries(study_directory) if path.name.lower() in names]
    digest = xxhash.xxh64()
    for path in paths + _list_entries(study_directory / "stimuli"):
        try:
            status = path.stat()
        except OSError:  # deleted concurrently, or a broken link
            continue
        metadata = (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
        digest.update(os.fsencode(path) + repr(metadata).encode())
    return digest.hexdigest()


def _list_entries(directory: Path) -> list[Path]:
    try:
        return sorted(directory.iterdir())
    except OSError:
        return []


def _infer_screen(study: Study, image_sizes: set[Size]) -> tuple[Study, list[str]]:
    """Use the images' common size as a missing screen size, if it contains most fixations."""
    if study.gaze.screen or study.stimulus_boxes or len(image_sizes) != 1:
        return study, []
    (size,) = image_sizes
    gaze, size_text = replace(study.gaze, screen=size), "{} × {}".format(*size)
    if gaze.off_screen > len(gaze.x) / 2:
        return study, [
            f"The pictures' size, {size_text}, is not the screen's: most fixations lie outside it. "
            f"Give screen = [width, height] in {CONFIG_FILE}."
        ]
    config = msgspec.structs.replace(study.config, screen=size)
    note = f"The screen is taken to be the pictures' size, {size_text}."
    return replace(study, gaze=gaze, config=config), [note]
