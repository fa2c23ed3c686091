"""Atomic writes: they either complete or change nothing."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gazedash.errors import InputError

IS_WINDOWS = os.name == "nt"
INVALID_FILE_NAME_CHARACTERS = r'[\x00-\x1f<>:"/\\|?*]'
# Windows treats these names as devices, with any extension.
WINDOWS_DEVICE_NAME = r"(?i:(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|$))"


def is_portable_name(name: str) -> bool:
    """Return whether `name` can name a file or a directory on every operating system."""
    return not re.search(rf"^$|{INVALID_FILE_NAME_CHARACTERS}|^{WINDOWS_DEVICE_NAME}|[. ]$", name)


def check_directory_is_new(directory: Path) -> None:
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise InputError(f"{directory} already exists, and is left as it is. Choose another name.")


def check_file_is_writable(path: Path) -> None:
    """Raise for a read-only file, which a rename would replace regardless of its mode."""
    if path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
        raise InputError(f"{path} is read-only, and is left as it is. Make it writable first.")


@contextmanager
def create_directory_atomically(directory: Path) -> Iterator[Path]:
    """Yield a temporary directory, and rename it to `directory` if no exception is raised."""
    with _make_temporary_path(directory) as (directory, temporary_directory):
        check_directory_is_new(directory)
        temporary_directory.mkdir()
        yield temporary_directory
        check_directory_is_new(directory)
        directory.parent.mkdir(parents=True, exist_ok=True)
        if directory.exists():
            shutil.copymode(directory, temporary_directory)
            directory.rmdir()
        temporary_directory.rename(directory)


@contextmanager
def replace_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, and rename it to `path` if no exception is raised."""
    with _make_temporary_path(path) as (path, temporary_path):
        check_file_is_writable(path)
        yield temporary_path
        with temporary_path.open("rb+") as file:
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, temporary_path)
        temporary_path.replace(path)


@contextmanager
def _make_temporary_path(target: Path) -> Iterator[tuple[Path, Path]]:
    """Yield the resolved `target`, and a temporary path of that name on the same file system."""
    if IS_WINDOWS and target.name not in ("", "..") and not is_portable_name(target.name):
        raise InputError(f"Windows does not allow the name {target.name!r}. Choose another name.")
    target = target.resolve()
    try:
        parent = next(path for path in (*target.parents, target) if path.exists())
        # Not `tempfile`: on Windows, the target would inherit its owner-only access control list.
        staging_directory = parent / f".gazedash-{secrets.token_hex(6)}"
        staging_directory.mkdir(mode=0o777 if IS_WINDOWS else 0o700)
        try:
            yield target, staging_directory / target.name
        finally:
            shutil.rmtree(staging_directory, ignore_errors=True)
    except OSError as error:
        raise InputError(
            f"{target} could not be written: {error.strerror or error}. Nothing was changed."
        ) from None
