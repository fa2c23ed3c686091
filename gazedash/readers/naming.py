"""Participant and item names, checked and disambiguated across all files of an import."""

from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

import pandas as pd

from gazedash.formatting import format_list
from gazedash.readers.asc.reader import IMAGE_VARIABLE
from gazedash.readers.columns import rank_candidates
from gazedash.readers.duplicates import compute_overlap
from gazedash.readers.file_names import (
    COPY_MARK,
    FILE_NAME,
    PATH_COLUMNS,
    PATTERN_SUFFIX,
    get_recording_directory,
    get_stem,
    parse_path,
)
from gazedash.readers.formats.pupil import DEFAULT_START_EVENT
from gazedash.readers.options import ColumnQuestion, ReadOptions
from gazedash.readers.recording import DEFAULT_ITEM, Recording
from gazedash.study.validation import TRIAL


def drop_copied_files(
    recordings: Sequence[Recording], options: ReadOptions
) -> tuple[list[Recording], dict[Path, str]]:
    """Remove each file such as `P1 (1).asc` that repeats `P1.asc`, and return the reasons.

    Such a file would otherwise get a participant or an item of its own from its name.
    """
    by_stem: dict[str, list[Recording]] = {}
    for recording in sorted(recordings, key=lambda recording: len(recording.path.name)):
        by_stem.setdefault(COPY_MARK.sub("", get_stem(recording.path)), []).append(recording)
    reasons = {}
    for stem, group in by_stem.items():
        for index, copy in enumerate(group):
            ids = (copy.columns.get(field, "") for field in TRIAL)
            is_named_by_file = any(n in PATH_COLUMNS or n.endswith(PATTERN_SUFFIX) for n in ids)
            if get_stem(copy.path) == stem or not is_named_by_file:
                continue
            originals = [r for r in group[:index] if compute_overlap(copy, r) > 0.5]
            if originals:
                reasons[copy.path] = f"{copy.path.name} is a copy of {originals[0].path.name}."
            elif get_stem(group[0].path) == stem and "participant" not in options.columns:
                raise _make_participant_question(
                    [group[0], copy],
                    f"{copy.path.name} is named like a copy of {group[0].path.name} but holds "
                    "other fixations. Rename or remove it, or confirm how participants are named.",
                )
    return [recording for recording in recordings if recording.path not in reasons], reasons


def combine_viewings(recordings: Sequence[Recording], options: ReadOptions) -> pd.DataFrame:
    """Return all viewings, with the index of their `file`. Ask if they refute a default."""
    viewings = pd.concat([r.viewings.assign(file=index) for index, r in enumerate(recordings)])
    viewings = viewings.reset_index(drop=True).astype({"participant": "str", "item": "str"})
    if "participant" not in options.columns:
        for index, name in _disambiguate_participants(recordings).items():
            viewings.loc[viewings["file"] == index, "participant"] = name
    _add_stimulus_directories(recordings, viewings)
    _check_trial_order(recordings, viewings)
    return viewings


def describe_numbered_items(recordings: Sequence[Recording]) -> list[str]:
    """Where items default to trial numbers, list the variables that could be the item instead."""
    for recording in recordings:
        if recording.items_are_trial_numbers:
            counts = recording.variables.nunique()
            names = counts[counts > 1].sort_values(ascending=False, kind="stable").index
            hint = f" These change from trial to trial: {format_list(names, 8)}."
            return [
                f"Items are the trials' numbers ({recording.columns['item']}). That is right only "
                "if everyone saw the same stimuli in the same order; if not, choose the item's "
                f"column.{hint if len(names) else ''}"
            ]
    return []


def _disambiguate_participants(recordings: Sequence[Recording]) -> dict[int, str]:
    """Return new participants for files that all give one name: P01/data.asc and P02/data.asc."""
    locations = {
        index: (r.viewings["participant"].iloc[0], get_recording_directory(r.path).parts)
        for index, r in enumerate(recordings)
        if r.columns["participant"] in PATH_COLUMNS
    }
    names = {name for name, _ in locations.values()}
    if len(names) == len(set(locations.values())):
        return {}
    affected = [recordings[index] for index in locations]
    if len(names) > 1 and any(r.columns["participant"] == FILE_NAME for r in affected):
        # a/01.asc and b/01.asc may be two sessions, or the first participants of two groups.
        raise _make_participant_question(
            affected,
            "Files in different folders have the same name, so they may or may not be one "
            "participant.",
        )
    levels = zip(*(parts for _, parts in locations.values()), strict=False)
    depth = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
    return {index: " ".join(parts[depth:]) or name for index, (name, parts) in locations.items()}


def _make_participant_question(recordings: Sequence[Recording], reason: str) -> ColumnQuestion:
    names = pd.DataFrame([parse_path(recording.path) for recording in recordings], dtype="str")
    candidates = rank_candidates(names[list(PATH_COLUMNS)], "participant")
    return _make_question(recordings[0], "participant", reason, candidates)


def _make_question(
    recording: Recording, field: str, reason: str, candidates: dict[str, str]
) -> ColumnQuestion:
    context = recording.columns, recording.available_columns, recording.format_name
    return ColumnQuestion(reason, field, candidates, *context)


def _add_stimulus_directories(recordings: Sequence[Recording], viewings: pd.DataFrame) -> None:
    """Name items after their directory, where the format writes one directory per stimulus."""
    directories = pd.Series([r.stimulus_directory or None for r in recordings], dtype="str")
    names = viewings["file"].map(directories).astype("str")
    is_default = viewings["item"].isin([DEFAULT_ITEM, DEFAULT_START_EVENT])
    items = names + " " + viewings["item"] if directories.nunique() > 1 else viewings["item"]
    viewings["item"] = items.mask(is_default, names).fillna(viewings["item"])


def _check_trial_order(recordings: Sequence[Recording], viewings: pd.DataFrame) -> None:
    """Ask for the item if a variable shows that participants saw the stimuli in other orders."""
    indices = [index for index, r in enumerate(recordings) if r.items_are_trial_numbers]
    if not indices:
        return
    variables = pd.concat([recordings[index].variables for index in indices], ignore_index=True)
    trials = viewings[viewings["file"].isin(indices)].reset_index(drop=True)
    names = []
    for name, values in variables.items():
        pairs = trials[TRIAL].assign(value=values).dropna()
        is_inconsistent = pairs.groupby("item")["value"].nunique() > 1
        is_shared = pairs.groupby("value")["participant"].transform("nunique") > 1
        value_counts = pairs.groupby("participant")["value"].nunique()
        # Several values under one number for one participant are repetitions, not another order.
        first_pairs = pairs.drop_duplicates(TRIAL)
        has_other_images = (
            name == IMAGE_VARIABLE
            and (first_pairs.groupby("item")["value"].nunique() > 1).any()
            and is_shared.any()
        )
        if has_other_images or (
            len(pairs) >= 0.8 * len(trials)
            and value_counts.sum() >= len(pairs) / 2
            and value_counts.max() > 4
            and is_shared.mean() > 0.8
            and is_inconsistent.mean() > 0.5
        ):
            names.append(name)
    if names:
        column = recordings[indices[0]].columns["item"]
        raise _make_question(
            recordings[indices[0]],
            "item",
            f"{column} cannot be the item, since participants saw things in different orders.",
            rank_candidates(variables[names], "item") | {column: "the trial's number, even so"},
        )
