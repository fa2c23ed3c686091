"""The replacement of several files of a study as one transaction, with one level of undo.

New files, backups and a manifest are written to PENDING_DIRECTORY, whose creation is also the
lock. Only then are the new files renamed into the study. An exception rolls them back, and after a
killed process `undo_update` does. On success the directory becomes PREVIOUS_DIRECTORY.
"""

import os
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec
import xxhash

from gazedash.atomic import check_file_is_writable, replace_atomically
from gazedash.errors import InputError
from gazedash.formatting import format_list
from gazedash.readers.sources import join_safely

PENDING_DIRECTORY, PREVIOUS_DIRECTORY = ".pending-version", ".previous-version"
MANIFEST = "manifest.json"


class Manifest(msgspec.Struct):
    changes: list[str]
    # By relative path: the content hash before and after, or None where the file is absent.
    hashes: dict[str, tuple[str | None, str | None]]


def commit_files(
    study_directory: Path,
    files: Mapping[str, Path | None],
    changes: Sequence[str],
    dependent_names: Collection[str] = (),
) -> None:
    """Replace each relative path in `files` with a copy of its value, or delete it for None.

    A later edit to one of `files` or `dependent_names` blocks the undo.
    """
    check_files_are_writable(study_directory, files)
    pending_directory = study_directory / PENDING_DIRECTORY
    with _translate_os_errors(study_directory):
        try:
            pending_directory.mkdir()
        except FileExistsError:
            raise InputError(
                f"Another change to {study_directory.name} is being saved, or was interrupted. "
                "If it was interrupted, undo it first (--undo)."
            ) from None
        try:
            manifest = Manifest(list(changes), {})
            for name in dependent_names:
                content_hash = _hash_file(study_directory / name)
                manifest.hashes[name] = content_hash, content_hash
            for name, source in files.items():
                manifest.hashes[name] = _stage_file(study_directory, name, source)
            with replace_atomically(pending_directory / MANIFEST) as manifest_path:
                manifest_path.write_bytes(msgspec.json.encode(manifest))
            for name, source in files.items():
                staged_path = pending_directory / "new" / name
                _move_file(staged_path if source else None, study_directory / name)
            if (previous_directory := study_directory / PREVIOUS_DIRECTORY).exists():
                shutil.rmtree(previous_directory)
            pending_directory.rename(previous_directory)
        except BaseException:
            _restore_version(study_directory, pending_directory)
            raise


def check_files_are_writable(study_directory: Path, names: Collection[str]) -> None:
    for name in names:
        path = study_directory / name
        if not path.parent.resolve().is_relative_to(study_directory.resolve()):
            raise InputError(f"{path.parent} is a link that leaves the study, and is not changed.")
        for checked_path in (path, path.parent, study_directory):
            check_file_is_writable(checked_path)


def get_last_changes(study_directory: Path) -> list[str] | None:
    """Return the description of the update that `undo_update` would revert, or None."""
    if (directory := _find_version_directory(study_directory)) is None:
        return None
    manifest = _read_manifest(directory)
    return manifest.changes if manifest else ["A change that was interrupted."]


def undo_update(study_directory: Path) -> list[str]:
    """Restore the files that the last update changed, and return that update's description."""
    changes = get_last_changes(study_directory)
    directory = _find_version_directory(study_directory)
    if directory is None or changes is None:
        raise InputError(f"{study_directory.name} has no change to undo.")
    with _translate_os_errors(study_directory):
        manifest = _read_manifest(directory)
        hashes = manifest.hashes if manifest else {}
        current = {name: _hash_file(join_safely(study_directory, name)) for name in hashes}
        if edited_names := [name for name in hashes if current[name] not in hashes[name]]:
            raise InputError(
                f"{format_list(edited_names)} changed after that update, and an undo would lose "
                f"or invalidate the edit. The earlier files are in {directory / 'old'}."
            )
        check_files_are_writable(study_directory, [n for n in hashes if current[n] != hashes[n][0]])
        _restore_version(study_directory, directory)
    return changes


def _stage_file(
    study_directory: Path, name: str, source: Path | None
) -> tuple[str | None, str | None]:
    """Back up the file `name`, stage its replacement, and return the hashes of both."""
    path = study_directory / name
    backup_path, staged_path = (
        study_directory / PENDING_DIRECTORY / version / name for version in ("old", "new")
    )
    if os.path.lexists(path):
        backup_path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path, backup_path, follow_symlinks=False)
    if source:
        staged_path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, staged_path)
        with staged_path.open("rb+") as file:
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, staged_path)
    return _hash_file(path), _hash_file(staged_path)


def _restore_version(study_directory: Path, version_directory: Path) -> None:
    """Move the backups into the study. This can be repeated after an interruption."""
    manifest = _read_manifest(version_directory)
    for name, (old_hash, _) in manifest.hashes.items() if manifest else ():
        path = join_safely(study_directory, name)
        if _hash_file(path) != old_hash:
            _move_file(join_safely(version_directory / "old", name) if old_hash else None, path)
    shutil.rmtree(version_directory)


def _move_file(source: Path | None, destination: Path) -> None:
    if source is None:
        destination.unlink(missing_ok=True)
    else:
        destination.parent.mkdir(exist_ok=True)
        source.replace(destination)


def _find_version_directory(study_directory: Path) -> Path | None:
    directories = (study_directory / name for name in (PENDING_DIRECTORY, PREVIOUS_DIRECTORY))
    return next((path for path in directories if path.is_dir() and not path.is_symlink()), None)


def _read_manifest(version_directory: Path) -> Manifest | None:
    """Return None if the update stopped before it changed any file."""
    if not (path := version_directory / MANIFEST).exists():
        return None
    try:
        return msgspec.json.decode(path.read_bytes(), type=Manifest)
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is damaged ({error}). Move its folder elsewhere.") from None


def _hash_file(path: Path) -> str | None:
    if not path.is_file():
        return None
    digest = xxhash.xxh128()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


@contextmanager
def _translate_os_errors(study_directory: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{study_directory} could not be written: {error.strerror or error}."
        ) from None
