"""Expansion of the user's paths into files: directories are walked and zip archives extracted."""

import shutil
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import xxhash

from gazedash import progress
from gazedash.errors import InputError

GB = 10**9
MAX_FILE_BYTES = 10 * GB
MAX_EXTRACTED_BYTES = 20 * GB
MAX_FILES = 50_000
MAX_COMPRESSION_RATIO = 500  # real exports compress 5 to 50 times


@dataclass(frozen=True)
class Source:
    path: Path
    is_explicit: bool  # named by the user, as opposed to contained in a directory or an archive


def gather_sources(paths: Sequence[Path], scratch_directory: Path) -> list[Source]:
    """List each file once. Archives are extracted under `scratch_directory`, once each."""
    sources: dict[Path, Source] = {}
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the name.")
        for file in _iter_files(path) if path.is_dir() else [path]:
            if not file.is_file():
                raise InputError(f"{file} is not an ordinary file. Save its content in one.")
            is_archive = _is_archive(file)
            for member in _iter_files(_extract(file, scratch_directory)) if is_archive else [file]:
                sources.setdefault(member.resolve(), Source(member, is_explicit=member == path))
            if len(sources) > MAX_FILES:
                raise InputError(f"{path} holds over {MAX_FILES:,} files. Name only the exports.")
    return list(sources.values())


def check_file_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{name} is {size / GB:.1f} GB, and the limit for one file is {MAX_FILE_BYTES // GB} "
            "GB. Export one file per recording, or fewer columns."
        )


def join_safely(directory: Path, name: str) -> Path:
    """Join the name of an archive member or an upload to `directory`. Reject path traversal."""
    path = PureWindowsPath(name)  # accepts both path separators
    if path.anchor or not path.parts or any(not p.strip(". ") or "\0" in p for p in path.parts):
        raise InputError(f"The name {name!r} points outside the study, so it is refused.")
    return directory.joinpath(*(part.replace(":", "_") for part in path.parts))


def _iter_files(directory: Path) -> Iterator[Path]:
    try:
        entries = sorted(directory.iterdir())
    except OSError as error:
        raise InputError(f"{directory} cannot be read: {error.strerror}.") from None
    for entry in entries:
        if entry.name.startswith((".", "~$")) or entry.name in ("__MACOSX", "Thumbs.db"):
            continue
        if entry.is_file():
            yield entry
        elif entry.is_dir() and not entry.is_symlink():
            yield from _iter_files(entry)


def _is_archive(file: Path) -> bool:
    """Return whether `file` is a zip archive other than a workbook."""
    try:
        with zipfile.ZipFile(file) as archive:
            return not {"[Content_Types].xml", "mimetype"} & set(archive.namelist())
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        return file.suffix.lower() == ".zip"  # damaged: `_extract` reports it


def _extract(file: Path, scratch_directory: Path) -> Path:
    status = file.stat()
    root = scratch_directory / xxhash.xxh64_hexdigest(
        ascii((file.resolve(), status.st_size, status.st_mtime_ns)).encode()
    )
    directory = root / "zip" / file.stem  # deep enough to contain a search of parent directories
    if (root / "done").exists():
        return directory
    try:
        with zipfile.ZipFile(file) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            _check_archive_size(file, members, scratch_directory)
            targets = [(member, join_safely(directory, member.filename)) for member in members]
            directory.mkdir(parents=True, exist_ok=True)
            for member, target in progress.track(targets, "Unpacking"):
                target.parent.mkdir(parents=True, exist_ok=True)
                # zipfile stops at the declared size, and a symbolic link becomes a regular file.
                with archive.open(member) as source, target.open("wb") as destination:
                    shutil.copyfileobj(source, destination)
    except InputError as error:
        raise InputError(f"{file.name}: {error}") from None
    except (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{file.name} cannot be unpacked ({error}). Zip the files again, with no password."
        ) from None
    (root / "done").touch()
    return directory


def _check_archive_size(file: Path, members: list[zipfile.ZipInfo], destination: Path) -> None:
    size = sum(member.file_size for member in members)
    hint = "Unpack it yourself, and import only the exports."
    if len(members) > MAX_FILES:
        raise InputError(f"it holds over {MAX_FILES:,} files, which is the limit. {hint}")
    if size > MAX_EXTRACTED_BYTES:
        raise InputError(
            f"it unpacks to {size / GB:.1f} GB, over the limit of {MAX_EXTRACTED_BYTES // GB}. "
            f"{hint}"
        )
    if size > max(GB / 10, MAX_COMPRESSION_RATIO * file.stat().st_size):
        raise InputError(
            f"it unpacks to over {MAX_COMPRESSION_RATIO} times its size, which is the limit. {hint}"
        )
    if size > shutil.disk_usage(destination).free:
        raise InputError(
            f"it unpacks to {size / GB:.1f} GB, and {destination} has less free space than that."
        )
