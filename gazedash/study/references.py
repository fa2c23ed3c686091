"""Validate the references between a study's tables, and from its configuration to them."""

from dataclasses import replace

import pandas as pd

from gazedash.formatting import format_count, format_list
from gazedash.study.config_file import resolve_config
from gazedash.study.ids import check_ids, suggest_similar_id
from gazedash.study.measures import split_participant_columns
from gazedash.study.model import Tables
from gazedash.study.validation import TRIAL, get_outcome_column

# The consequence of an id without fixations, by table and column.
FOREIGN_KEYS = {
    ("trials", "participant"): "they are not predicted",
    ("trials", "item"): "gaze predicts nothing there",
    ("participants", "participant"): "they are not predicted",
    ("aois", "item"): "those AOIs are not used",
    ("aois", "participant"): "those AOIs are not used",
}


def resolve_references(tables: Tables, suffix: str = "") -> Tables:
    """Check validated `tables` against each other. Messages name a table with `suffix`."""
    notes = [*tables.notes, *_check_foreign_keys(tables, suffix)]
    if tables.stimuli is not None:
        items = tables.fixations["item"].unique()
        if unknown_items := sorted(set(tables.stimuli["item"]) - set(items)):
            notes.append(
                f"stimuli{suffix}: no fixations for {format_count(len(unknown_items), 'item')} "
                f"({format_list(unknown_items, 6)}), so those positions are not used."
                f"{suggest_similar_id(unknown_items, items, 'fixations' + suffix)}"
            )
    if "aoi" in tables.fixations and tables.aois is not None:
        notes += _check_aoi_names(tables.fixations["aoi"], tables.aois["aoi"], suffix)

    has_outcomes = get_outcome_column(tables.trials) is not None
    participants = tables.participants
    columns = pd.DataFrame() if participants is None else participants.drop(columns="participant")
    measures, labels = split_participant_columns(columns)
    measure_names = {name: name for name in measures}
    if has_outcomes and participants is not None and "score" in participants:
        new_name = "score"
        while new_name in participants:
            new_name += "_recorded"
        participants = participants.rename(columns={"score": new_name})
        if "score" in measure_names:
            measure_names["score"] = new_name
        notes.append(
            f"participants{suffix}: the column score is called {new_name} here, since score is "
            f"the sum of the outcomes in trials{suffix}."
        )
    participant_ids = {
        participant_id
        for table in (tables.fixations, tables.trials, participants)
        if table is not None
        for participant_id in table["participant"].unique()
    }
    config = resolve_config(
        tables.config, measure_names, labels.columns, has_outcomes, participant_ids
    )
    return replace(tables, participants=participants, config=config, notes=tuple(notes))


def _check_foreign_keys(tables: Tables, suffix: str) -> list[str]:
    reference = f"fixations{suffix}"
    valid_ids = {column: set(tables.fixations[column].unique()) for column in TRIAL}
    notes = []
    for (name, column), consequence in FOREIGN_KEYS.items():
        table = getattr(tables, name)
        if table is not None and column in table:
            ids = table[column]
            notes += check_ids(name + suffix, ids, reference, valid_ids[column], consequence)
    for name, column in (
        ("trials", "participant"),
        ("participants", "participant"),
        ("aois", "item"),
    ):
        table = getattr(tables, name)
        if table is None or table.empty:
            continue
        if missing_ids := valid_ids[column] - set(table[column].unique()):
            notes.append(
                f"{name}{suffix} has no row for {format_count(len(missing_ids), column)} of "
                f"{reference} ({format_list(sorted(missing_ids), 6)})."
            )
    return notes


def _check_aoi_names(fixated_aois: pd.Series, defined_aois: pd.Series, suffix: str) -> list[str]:
    if defined_aois.empty:
        return []
    if not fixated_aois.count():
        return [
            f"fixations{suffix}: the column aoi is empty, so no fixation is in an AOI. Delete the "
            f"column to use the outlines in aois{suffix}."
        ]
    unknown_names = sorted(set(fixated_aois.dropna().unique()) - set(defined_aois.unique()))
    if not unknown_names:
        return []
    hint = suggest_similar_id(unknown_names, defined_aois.unique(), f"aois{suffix}")
    return [
        f"aois{suffix} has no row for {format_count(len(unknown_names), 'AOI')} of "
        f"fixations{suffix} ({format_list(unknown_names, 6)}), so their role is other.{hint}"
    ]
