"""Ids that are taken from a file's path."""

import re
from dataclasses import replace
from pathlib import Path

from gazedash.errors import InputError
from gazedash.readers.options import FIELDS, NUMERIC_FIELDS, ReadOptions
from gazedash.readers.recording import DEFAULT_ITEM

# Virtual columns, constant within a file, that the user can map to a field.
FILE_NAME, DIRECTORY_NAME = "file name", "folder name"
PATH_COLUMNS = (FILE_NAME, DIRECTORY_NAME, "folder and file name")
PATTERN_SUFFIX = " in file name"  # "item in file name" holds {item} of the name pattern

# What browsers and file managers add to the name of a copy.
COPY_MARK = re.compile(r"(?i)^copy of |( ?\(\d+\)|( -)? (copy|kopie|copie|copia)( \(?\d+\)?)?)+$")
PLACEHOLDER = re.compile(r"\{(\w+)\}")


def get_stem(path: Path) -> str:
    return Path(re.sub(r"(?i)\.gz$", "", path.name)).stem


def get_recording_directory(path: Path) -> Path:
    """Return the file's directory, without the exports/000/surfaces that Pupil Player adds."""
    return Path(re.sub(r"(/exports/\d+)?(/surfaces)?$", "", path.parent.resolve().as_posix()))


def parse_path(path: Path, stem_pattern: str = "(?P<participant>.*)") -> dict[str, str]:
    """Return the values of PATH_COLUMNS, and the default participant and item.

    `stem_pattern` is the format's regular expression, with groups `participant` and `item`.
    """
    stem = get_stem(path)
    original_stem = COPY_MARK.sub("", stem)
    ids = _match_stem(stem_pattern, original_stem)
    # `P (1)` and `P (2)` may be two participants, whereas `P_fixations (1)` is a copy.
    if ids.get("participant") == original_stem:
        ids = _match_stem(stem_pattern, stem)
    file, directory = ids.get("participant", stem), get_recording_directory(path).name or "top"
    values = dict(zip(PATH_COLUMNS, (file, directory, f"{directory} {file}"), strict=True))
    return {"participant": directory, "item": DEFAULT_ITEM, **ids, **values}


def get_path_columns(path: Path, stem_pattern: str, options: ReadOptions) -> dict[str, str]:
    """Return the virtual columns of a file: PATH_COLUMNS and those of `options.name_pattern`."""
    values = parse_path(path, stem_pattern)
    ids = _match_name_pattern(options.name_pattern, path) if options.name_pattern else {}
    return {
        **{name: values[name] for name in PATH_COLUMNS},
        **{name + PATTERN_SUFFIX: value for name, value in ids.items()},
    }


def map_pattern_fields(options: ReadOptions) -> ReadOptions:
    """Map each field that the name pattern captures, unless the user has mapped it."""
    names = PLACEHOLDER.findall(options.name_pattern or "")
    columns = {
        name: name + PATTERN_SUFFIX for name in names if name in FIELDS.keys() - NUMERIC_FIELDS
    }
    return replace(options, columns={**columns, **options.columns})


def _match_stem(pattern: str, stem: str) -> dict[str, str]:
    match = re.fullmatch(pattern, stem, re.IGNORECASE | re.DOTALL)
    return {name: value for name, value in match.groupdict().items() if value} if match else {}


def _match_name_pattern(pattern: str, path: Path) -> dict[str, str]:
    """`{name}` captures text, `*` skips text, and `/` reaches into the parent directories."""
    parts = PLACEHOLDER.split(pattern.replace("\\", "/"))
    literals, names = parts[::2], parts[1::2]
    if not names or len(set(names)) < len(names) or not all(literals[1:-1]):
        raise InputError(
            f"The name pattern {pattern!r} must hold each of its names once, in braces and with "
            "text between them, as in: sub-{participant}_scene-{item}"
        )
    expression = "([^/]+?)".join(re.escape(text).replace(r"\*", "[^/]*") for text in literals)
    depth = expression.count("/") - expression.count("[^/]")
    directories = path.resolve().parent.parts[-depth:] if depth else ()
    stem = get_stem(path)
    for name in (stem, path.name, path.stem, COPY_MARK.sub("", stem)):
        if match := re.fullmatch(expression, "/".join([*directories, name]), re.IGNORECASE):
            return dict(zip(names, match.groups(), strict=True))
    raise InputError(
        f"{path.name} does not match the name pattern {pattern!r}. Correct the pattern, in which "
        "* stands for any text, or leave the file out."
    )
