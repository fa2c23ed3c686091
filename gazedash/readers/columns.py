"""Mapping of fields to columns, and ranking of candidate columns for a question."""

import re
from collections.abc import Mapping, Sequence

import pandas as pd

from gazedash.errors import InputError
from gazedash.formatting import format_list
from gazedash.readers.formats.spec import TRIAL_FIELD_NAMES, FormatSpec, match_columns
from gazedash.readers.options import NUMERIC_FIELDS, UNUSED
from gazedash.tabular.cells import is_number, mask_missing, normalize_header

MAX_CANDIDATES = 40
# Words in a column name that suggest a field.
FIELD_WORDS = {
    "participant": r"part\w*|subj\w*|sub|pp\w?|vp\w?|pid|sid|user\w*|obs\w*|respondent|person",
    "item": r"item\w*|stim\w*|im(a?g|age)\w*|pic\w*|scene|media|slide|page|target|bild|task",
    "start_ms": r"start\w*|onset|begin\w*|time\w*|stime|ts",
    "end_ms": r"end\w*|offset|stop|etime",
    "duration_ms": r"d(ur|auer)\w*|len(gth)?",
    "x": r"a?xp?|x(pos|coord)\w*|h|hor\w*|col",
    "y": r"a?yp?|y(pos|coord)\w*|v|ver\w*|row",
}


def map_columns(
    file: str, spec: FormatSpec, available_columns: Sequence[str], overrides: Mapping[str, str]
) -> dict[str, str]:
    """Return the column for each field: from `overrides`, or else by the format's names."""
    columns = {}
    for field, names in {**TRIAL_FIELD_NAMES, **spec.columns}.items():
        matches = match_columns(names, available_columns)
        # Two columns that end in ACC belong to two tasks, and the user must select one.
        if len(matches) == 1 or (matches and field not in TRIAL_FIELD_NAMES):
            columns[field] = matches[0]
    for position in reversed(spec.positions):
        x, y = (match_columns(names, available_columns) for names in (position.x, position.y))
        if x and y:
            columns |= {"x": x[0], "y": y[0]}
    if "x" not in columns and spec.positions:  # a lone axis, so that the question is for the other
        for axis in "xy":
            if matches := match_columns(getattr(spec.positions[0], axis), available_columns):
                columns[axis] = matches[0]
    if "item" not in columns and (numbers := match_columns(spec.trial_numbers, available_columns)):
        columns["item"] = numbers[0]

    for field, name in overrides.items():
        similar = [c for c in available_columns if normalize_header(c) == normalize_header(name)]
        if similar:
            columns[field] = name if name in similar else similar[0]
        elif name.lower() in (UNUSED, ""):
            columns.pop(field, None)
        else:
            raise InputError(
                f"{file} has no column {name!r} to use as {field}. "
                f"It has: {format_list(available_columns, 60)}."
            )
    if "aoi" in overrides:
        columns.pop("aoi_id", None)
    if "end_ms" in overrides and "duration_ms" not in overrides:
        columns.pop("duration_ms", None)
    if "duration_ms" in columns or "start_ms" not in columns:
        columns.pop("end_ms", None)
    if columns.get("onset_ms") == columns.get("start_ms"):
        columns.pop("onset_ms", None)
    for field, other in (("correct", "points"), ("points", "correct")):
        if field in overrides and field in columns and other not in overrides:
            columns.pop(other, None)
    return columns


def rank_candidates(cells: pd.DataFrame, field: str) -> dict[str, str]:
    """Return the columns that could hold `field`, most likely first, each with example values."""
    candidates = []
    for name, column in cells.items():
        values = column.dropna().unique()
        is_numeric = is_number(mask_missing(column).dropna()).all()
        if not len(values) or (field in NUMERIC_FIELDS and not is_numeric):
            continue
        name_rank = _rank_name(str(name), field)
        if field in NUMERIC_FIELDS:
            rank: tuple[float, ...] = (name_rank, -len(values))
        else:
            # An id is constant over runs of rows. A participant has one run, an item several.
            run_count = int(column.ne(column.shift()).sum())
            has_runs = run_count <= max(len(column) / 2, 3)
            is_typical = (run_count == len(values)) == (field == "participant")
            is_quantity = is_numeric and not normalize_header(str(name)).endswith(("_id", "_nr"))
            rank = (
                *(name_rank, not has_runs, len(values) == 1),
                *(not is_typical, is_quantity, -len(values)),
            )
        total = f", … {len(values):,} values" if len(values) > 3 else ""
        candidates.append((rank, str(name), format_list(values[:3], 3) + total))
    candidates.sort(key=lambda candidate: candidate[0])
    return {name: examples for _, name, examples in candidates[:MAX_CANDIDATES]}


def _rank_name(name: str, field: str) -> int:
    """Return 0 if `name` suggests only `field`, 1 with others, 2 for none, 3 for others only."""
    words = normalize_header(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)).split("_")
    suggested = {
        candidate
        for candidate, pattern in FIELD_WORDS.items()
        if any(re.fullmatch(pattern, word) for word in words)
    }
    return 2 * (field not in suggested) + bool(suggested - {field})
