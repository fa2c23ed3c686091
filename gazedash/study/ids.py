"""Ids are text and match only when equal. These functions explain a mismatch."""

import difflib
import re
from collections.abc import Collection, Iterable

import pandas as pd

from gazedash.errors import InputError
from gazedash.formatting import format_count, format_list


def normalize_id(name: str) -> str:
    """Return a key that ignores case, spaces, leading zeros and a spreadsheet's `.0`."""
    name = re.sub(r"^(\d+)[.,]0+$", r"\1", name.strip())
    return re.sub(r"(?<!\d)0+(?=\d)|\s+", "", name.casefold())


def suggest_similar_id(unknown_ids: Iterable[str], valid_ids: Iterable[str], source: str) -> str:
    """Return a hint on the first unknown id that normalizes to a valid id of `source`, or ""."""
    ids_by_key = {normalize_id(name): name for name in valid_ids}
    for name in unknown_ids:
        if similar_id := ids_by_key.get(normalize_id(name)):
            return (
                f" Is {name!r} the {similar_id!r} of {source}? Ids are text and must be written "
                "the same way; spreadsheets drop leading zeros unless the column is formatted as "
                "text."
            )
    return ""


def suggest_close_match(name: str, valid_names: Iterable[str]) -> str:
    matches = difflib.get_close_matches(name, list(valid_names), n=1)
    return f" Did you mean {matches[0]}?" if matches else ""


def check_ids(
    source: str, column: pd.Series, reference: str, valid_ids: Collection[str], consequence: str
) -> list[str]:
    """Raise if no id of `column` is in the table `reference`, and return a note if some are not."""
    ids = column.dropna().drop_duplicates()
    unknown_ids = ids[~ids.isin(valid_ids)]
    if unknown_ids.empty:
        return []
    location = f"{source}, row {unknown_ids.index[0]}"
    hint = suggest_similar_id(unknown_ids, sorted(set(valid_ids) - set(ids)), reference)
    if len(unknown_ids) == len(ids):
        raise InputError(
            f"{location}: no {column.name} here ({format_list(ids, 4)}) is in {reference}, which "
            f"has {format_list(sorted(valid_ids), 4)}.{hint or ' Use the same ids in both tables.'}"
        )
    return [
        f"{location}: no fixations for {format_count(len(unknown_ids), str(column.name))} "
        f"({format_list(unknown_ids, 6)}), so {consequence}.{hint}"
    ]
