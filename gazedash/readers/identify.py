"""Classification of a file by its content, and dispatch to its reader."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from pathlib import Path

from gazedash.errors import InputError
from gazedash.readers.asc.interest_areas import AREA_LINE
from gazedash.readers.asc.reader import read_asc
from gazedash.readers.formats import FORMATS, UNSUPPORTED_EXPORTS, eyelink, pupil
from gazedash.readers.formats.generic import GENERIC
from gazedash.readers.formats.spec import FormatSpec, has_columns, match_columns
from gazedash.readers.options import ReadOptions, Size
from gazedash.readers.recording import Recording
from gazedash.readers.sources import check_file_size
from gazedash.readers.table.reader import read_table
from gazedash.study.stimuli import read_image_size
from gazedash.tabular.cells import normalize_header
from gazedash.tabular.sheet import Sheet, open_sheet


class FileKind(IntEnum):
    """From TABLE up, in order of precedence: in a directory, only the highest kind is read."""

    UNUSABLE = 0
    IMAGE = 1
    COMPANION = 2  # read together with an export
    TABLE = 3  # with no column that suggests gaze
    SAMPLE_TABLE = 4  # with a time and positions, but no durations
    SAMPLE_EXPORT = 5
    FIXATION_TABLE = 6
    FIXATION_EXPORT = 7


@dataclass(frozen=True)
class FileType:
    kind: FileKind
    spec: FormatSpec = GENERIC
    reason: str = ""  # why it is unusable


def identify_file(path: Path) -> FileType:
    status = path.stat()
    return _identify_file(path, status.st_size, status.st_mtime_ns)


def read_export(
    path: Path, options: ReadOptions, screen: Size | None, companion_paths: Sequence[Path] = ()
) -> Recording:
    file_type = identify_file(path)
    if file_type.reason:
        raise InputError(file_type.reason)
    if file_type.spec is eyelink.ASC:
        return read_asc(path, options, screen, companion_paths)
    return read_table(_open_table(path, options.columns.values()), file_type.spec, options, screen)


@lru_cache(maxsize=4096)
def _identify_file(path: Path, size: int, _modification_time: int) -> FileType:
    try:
        check_file_size(path.name, size)
        if read_image_size(path):
            return FileType(FileKind.IMAGE)
        with path.open("rb") as file:
            if file.read(32).startswith(eyelink.EDF_MAGIC):
                raise InputError(f"{path.name} {eyelink.EDF_MESSAGE}")
        sheet = _open_table(path)
    except (InputError, OSError) as error:
        return FileType(FileKind.UNUSABLE, reason=str(error))
    keys = {normalize_header(cell) for cell in sheet.header.cells}
    if spec := next((spec for spec in FORMATS if spec.matches(keys)), None):
        kind = FileKind.SAMPLE_EXPORT if spec.has_samples else FileKind.FIXATION_EXPORT
        return FileType(kind, spec)
    if eyelink.ASC_SIGNATURE.search("\n".join(sheet.head)):
        return FileType(FileKind.FIXATION_EXPORT, eyelink.ASC)
    if path.name in pupil.COMPANION_FILES or any(map(AREA_LINE.match, sheet.head[:5])):
        return FileType(FileKind.COMPANION)
    if reason := _describe_unsupported(keys):
        return FileType(FileKind.UNUSABLE, reason=f"{path.name} {reason}")
    if len(sheet.columns) < 2:
        reason = f"{path.name} is not a table, nor an export that is known."
        return FileType(FileKind.UNUSABLE, reason=reason)
    return FileType(_classify_generic_table(keys))


def _classify_generic_table(keys: Collection[str]) -> FileKind:
    if any(match_columns(GENERIC.columns[field], keys) for field in ("duration_ms", "end_ms")):
        return FileKind.FIXATION_TABLE
    if not any(match_columns(position.x, keys) for position in GENERIC.positions):
        return FileKind.TABLE
    has_times = match_columns(GENERIC.columns["start_ms"], keys)
    return FileKind.SAMPLE_TABLE if has_times else FileKind.FIXATION_TABLE


def _describe_unsupported(keys: Collection[str]) -> str:
    """Return the message, after the file's name, for an unsupported export with these columns."""
    matches = (export for export in UNSUPPORTED_EXPORTS if has_columns(export.signature, keys))
    return next((f"holds {export.content}. {export.hint}" for export in matches), "")


def _open_table(path: Path, mapped_columns: Collection[str] = ()) -> Sheet:
    def is_header(keys: Collection[str]) -> bool:
        if len(keys) < 2:
            return False
        if any(spec.matches(keys) for spec in FORMATS) or _describe_unsupported(keys):
            return True
        has_mapped_column = any(normalize_header(name) in keys for name in mapped_columns)
        return (GENERIC.matches(keys) or has_mapped_column) and len({*keys} - {""}) > 2

    return open_sheet(path, is_header)
