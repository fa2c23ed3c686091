"""The studies that a server shows, each reloaded whenever its directory changes."""

import os
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from gazedash.errors import InputError
from gazedash.paths import get_cache_directory
from gazedash.study import Study, load_study
from gazedash.study.directory import compute_fingerprint, find_study_file


@dataclass
class _StudyEntry:
    directory: Path
    fingerprint: str = ""
    study: Study | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)


class StudyRegistry:
    """Studies by id, which is the directory's name. No request ever names a path."""

    def __init__(self, directories: Iterable[Path] = ()) -> None:
        self._entries: dict[str, _StudyEntry] = {}
        self._lock = threading.Lock()
        self.show_paths = True  # False on a shared server
        for directory in directories:
            self.add(directory)

    def add(self, directory: Path) -> str:
        """Register the study in `directory` and return its id."""
        directory = directory.resolve()
        with self._lock:
            study_id, suffix = directory.name, 1
            while study_id in self._entries and self._entries[study_id].directory != directory:
                suffix += 1
                study_id = f"{directory.name}-{suffix}"
            self._entries.setdefault(study_id, _StudyEntry(directory))
        return study_id

    def get_names(self) -> dict[str, str]:
        """Return each study's display name, by id."""
        entries = dict(self._entries)
        return {id_: entry.study.name if entry.study else id_ for id_, entry in entries.items()}

    def get_directory(self, study_id: str) -> Path:
        return self._get_entry(study_id).directory

    def get_study(self, study_id: str) -> Study:
        return self.get_study_with_fingerprint(study_id)[0]

    def get_study_with_fingerprint(self, study_id: str) -> tuple[Study, str]:
        """Return the study as it is on disk now, and a hash that changes whenever its files do."""
        entry = self._get_entry(study_id)
        with entry.lock:
            fingerprint = compute_fingerprint(entry.directory)
            if entry.study is None or fingerprint != entry.fingerprint:
                entry.study = None  # frees the memory first, and stays None if loading fails
                entry.study = load_study(entry.directory, warn=False)
                entry.fingerprint = fingerprint
            return entry.study, entry.fingerprint

    def get_fingerprint(self, study_id: str) -> str:
        """Return the hash of the study's files without loading them, or "" for an unknown id."""
        entry = self._entries.get(study_id)
        return compute_fingerprint(entry.directory) if entry else ""

    def redact_paths(self, message: str) -> str:
        """Reduce the study and cache directories in `message` to names, unless `show_paths`."""
        if self.show_paths:
            return message
        directories = [entry.directory for entry in list(self._entries.values())]
        for directory in sorted([*directories, get_cache_directory()], reverse=True):
            message = message.replace(os.fspath(directory), directory.name)
        return message

    def _get_entry(self, study_id: str) -> _StudyEntry:
        if study_id not in self._entries:
            raise InputError(f"No study called {study_id!r} is open. Choose one at the top right.")
        return self._entries[study_id]


def find_study_directories(directory: Path) -> list[Path]:
    """Return `directory` if it is a study, or else the studies directly inside it."""
    if find_study_file(directory, "fixations.csv").exists():
        return [directory]
    children = sorted(directory.glob("[!.]*/"))
    return [child for child in children if find_study_file(child, "fixations.csv").exists()]
