"""Parse `where` conditions, and resolve their columns and values against a study."""

import csv
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from gazedash.errors import InputError
from gazedash.formatting import format_list
from gazedash.study.ids import suggest_close_match
from gazedash.study.labels import Labels, encode_labels, format_label
from gazedash.study.model import Study, Where
from gazedash.tabular.cells import normalize_header


def list_filter_columns(study: Study) -> list[str]:
    """Return the columns that `where` accepts. A trial column hides a participant column."""
    names = ["item", *study.trial_variables, *study.participant_labels, *study.measures]
    if np.isfinite(study.outcomes).any():
        names.append("points" if study.is_graded else "correct")
    if study.responses.names:
        names.append("response")
    return list(dict.fromkeys([*names, "participant"]))


def get_filter_labels(study: Study, column: str) -> Labels:
    """Return one of `list_filter_columns`, with (n_participants,) or per-trial codes."""
    shape = study.outcomes.shape
    if column == "item":
        return Labels(study.items, np.broadcast_to(np.arange(shape[1]), shape))
    if column == "participant":
        return Labels(study.participant_ids, np.arange(shape[0]))
    if column in study.trial_variables:
        return study.trial_variables[column]
    if column in study.participant_labels or column in study.measures:
        return study.get_participant_labels(column)
    if column == "response":
        return study.responses
    labels = encode_labels(pd.Series(study.outcomes.ravel()))
    return replace(labels, codes=labels.codes.reshape(shape))


def parse_conditions(study: Study, where: Where | None) -> list[tuple[str, list[str]]]:
    """Return each condition's column and values, spelled as in the study."""
    if not where:
        return []
    pairs: list[tuple[str, object]] = []
    if isinstance(where, Mapping):
        pairs += where.items()
    else:
        for condition in [where] if isinstance(where, str) else where:
            name, separator, text = str(condition).partition("=")
            if not (separator and text.strip()):
                raise InputError(f"where must be COLUMN=VALUE[,VALUE]; got {condition!r}.")
            pairs.append((name.strip(), text.strip()))
    conditions = []
    for name, requested in pairs:
        column = resolve_column("where", name, list_filter_columns(study))
        labels = get_filter_labels(study, column)
        values: Iterable[object]
        if isinstance(requested, str):  # a level may itself contain a comma
            is_level = requested in labels.names
            rows = csv.reader(requested.splitlines(), skipinitialspace=True)
            values = [requested] if is_level else [cell for row in rows for cell in row]
        else:
            values = list(requested) if isinstance(requested, Iterable) else [requested]
        levels = [_resolve_level(column, format_label(value).strip(), labels) for value in values]
        conditions.append((column, list(dict.fromkeys(levels))))
    return conditions


def resolve_column(parameter: str, name: str, columns: list[str]) -> str:
    if name in columns:
        return name
    for column in columns:
        if normalize_header(column) == normalize_header(name):
            return column
    raise InputError(
        f"{parameter}: there is no column {name!r}.{suggest_close_match(name, columns)} The "
        f"columns are: {format_list(dict.fromkeys(columns), 30) or 'none; add participants.csv'}."
    )


def _resolve_level(column: str, value: str, labels: Labels) -> str:
    """Match `value` exactly, or else by number or by a unique case-insensitive match."""
    if value in labels.names:
        return value
    key = value.casefold()
    if labels.is_numeric:
        key = format_label(float(pd.to_numeric(value, errors="coerce")))
    matches = [name for name in labels.names if name.casefold() == key]
    if len(matches) != 1:
        raise InputError(
            f"where: the column {column} has no value {value!r}. Its values are: "
            f"{format_list(labels.names, 20)}."
        )
    return matches[0]
