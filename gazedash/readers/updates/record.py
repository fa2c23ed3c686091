"""The import record of a saved study: what it says of earlier imports, and new entries."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path

import msgspec

from gazedash.errors import InputError
from gazedash.readers.draft import DETECTION_OPTIONS
from gazedash.readers.options import FIELDS, DetectionOptions
from gazedash.study.directory import IMPORT_RECORD, find_study_file

ENTRY_TITLE = "== Changed on "
FIRST_IMPORT_TITLE = "== The first import, before the changes above =="
# The values of --stored-positions, by the unit in the record.
COORDINATE_PATTERNS = {
    "pixels": r"pixels of [^,\n]*, from the top|.*moved to where the media lay",
    "fractions": r"fractions of (?!.*moved to where the media lay)",
    "center": r"pixels of [^,\n]*, from the centre",
    "center-height": r"heights of ",
}


def read_record(study_directory: Path) -> str:
    path = find_study_file(study_directory, IMPORT_RECORD)
    return path.read_text("utf-8", "replace") if path.is_file() else ""


def parse_coordinate_systems(record: str) -> set[str]:
    """Return the keys of COORDINATE_PATTERNS in which the study's exports gave positions."""
    return {
        name
        for name, pattern in COORDINATE_PATTERNS.items()
        if re.search(f"positions in (?:{pattern})", record)
    }


def parse_column_mapping(record: str) -> dict[str, str]:
    """Return the column that the latest import of gaze used for each field."""
    match = re.search(r"^Columns: (.+)", record, re.MULTILINE)
    parts = re.split(rf"(?:^|, )({'|'.join(FIELDS)})=", match[1] if match else "")
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def parse_detection_options(record: str) -> DetectionOptions:
    """Return the options of the latest import of raw samples, or the defaults."""
    match = re.search(rf"^{DETECTION_OPTIONS}: (.+)", record, re.MULTILINE)
    try:
        return msgspec.json.decode(match[1] if match else "{}", type=DetectionOptions)
    except msgspec.DecodeError as error:
        raise InputError(
            f"{IMPORT_RECORD}, {DETECTION_OPTIONS}: {error}. Correct or delete that line."
        ) from None


def prepend_entry(
    path: Path, changes: Sequence[str], details: Sequence[str], counts: Mapping[str, str]
) -> None:
    """Put an entry at the top, so that the record opens with the study's current counts."""
    previous = path.read_bytes() if path.exists() else b""
    lines = [f"{ENTRY_TITLE}{datetime.now().astimezone():%Y-%m-%d %H:%M} =="]
    lines += [*changes, "", "The study after this change:"]
    lines += [f"{label}: {text}" for label, text in counts.items()]
    lines += ["", *details] if details else []
    lines.append("")
    if previous and not previous.startswith(ENTRY_TITLE.encode()):
        lines.append(FIRST_IMPORT_TITLE)
    path.write_bytes("\n".join([*lines, ""]).encode("utf-8", "replace") + previous)
