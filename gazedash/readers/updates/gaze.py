"""The addition of newly read exports to a saved study."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd

from gazedash.errors import InputError
from gazedash.formatting import format_count, format_list
from gazedash.readers.draft import Draft
from gazedash.readers.importer import Importer, ImportRequest
from gazedash.readers.merge import unify_outcomes
from gazedash.readers.options import ColumnQuestion, OptionQuestion
from gazedash.readers.supplements.joining import format_suggestions, match_ids, update_table
from gazedash.readers.updates.cells import match_rows
from gazedash.readers.updates.record import (
    parse_column_mapping,
    parse_detection_options,
    read_record,
)
from gazedash.readers.updates.working_copy import WorkingCopy, format_ids
from gazedash.study import Tables, save_config
from gazedash.study.directory import READERS
from gazedash.study.geometry import AOI_COLUMNS, BOX, TIME_LIMITS, fill_aoi_columns
from gazedash.study.validation import TRIAL, validate_tables

# By question: each answer with its description.
ANSWERS = {
    "existing_trials": {
        "keep": "keep the saved trials, and leave these out",
        "replace": "replace the saved trials",
        "repeat": "add them as later viewings, such as scene#2",
    },
    "similar_ids": {"match": "they are the same", "separate": "they are different"},
    "differing_aois": {
        "keep": "use the study's AOIs for everyone",
        "add": "give these participants the outlines of their exports",
    },
}
VIEWING_SUFFIX = r"#\d+$"
RECORDED_AOI_COLUMN = "aoi_recorded"  # the aoi column, once outlines assign the AOIs


def read_new_exports(importer: Importer, request: ImportRequest, study_directory: Path) -> Draft:
    """Read exports. Columns and detection options default to those of the study's last import."""
    record = read_record(study_directory)
    recorded_columns = parse_column_mapping(record)
    overrides = {name: v for name, v in asdict(request.options.detection).items() if v is not None}
    detection = replace(parse_detection_options(record), **overrides)
    request = replace(request, options=replace(request.options, detection=detection))

    def inherit_columns(columns: Mapping[str, str], available: Sequence[str]) -> dict[str, str]:
        return {
            field: name
            for field, name in recorded_columns.items()
            if field not in request.options.columns
            and name in available
            and columns.get(field) != name
        }

    try:
        draft = importer.build_draft(request)
    except ColumnQuestion as question:
        columns = {**question.columns, question.field: ""}
        if not (inherited := inherit_columns(columns, question.available_columns)):
            raise
    else:
        mappings = [inherit_columns(r.columns, r.available_columns) for r in draft.recordings]
        if not (
            mappings and (inherited := mappings[0]) and mappings.count(inherited) == len(mappings)
        ):
            return draft
    options = replace(request.options, columns={**request.options.columns, **inherited})
    return read_new_exports(importer, replace(request, options=options), study_directory)


def add_gaze(copy: WorkingCopy, draft: Draft, answers: Mapping[str, str]) -> pd.DataFrame:
    """Add the trials of `draft` that the study lacks, and return their participants and items."""
    if draft.tables.config.simulated and not copy.config.simulated:
        raise InputError("These data are simulated, and are not added to a real study.")
    new = _match_similar_ids(copy, validate_tables(draft.tables), answers)
    stored = copy.fixations
    new = replace(new, fixations=_select_fixation_columns(copy, new.fixations))
    trials = _drop_stored_trials(copy, new.fixations)
    stored_trials = stored[TRIAL].drop_duplicates().astype("str")
    trials["is_conflict"] = match_rows(trials, stored_trials)
    trials["stored_item"] = trials["item"]
    if trials["is_conflict"].any():
        trials = _resolve_conflicts(copy, trials, stored_trials, answers)
    if trials.empty:
        return trials[TRIAL]

    keys = trials[["participant", "stored_item"]].set_axis(TRIAL, axis=1)
    _describe_added_trials(copy, keys[~trials["is_conflict"]], draft)
    rows = _select_trials(new.fixations, trials)
    with copy.edit_table("fixations") as table:
        table.drop_rows(keys[trials["is_conflict"]])
        if "aoi" not in stored:
            rows = rows.rename(columns={"aoi": RECORDED_AOI_COLUMN})
        table.append_rows(rows)
    _add_variables(copy, new, pd.concat([trials, _list_trials_without_gaze(new, trials)]))
    if new.aois is not None:
        _add_aois(copy, new.aois, trials, set(stored_trials["item"]), answers)
    if new.stimuli is not None:
        rows = new.stimuli[new.stimuli["item"].isin(keys["item"])]
        copy.write_table("stimuli", _fill_table(copy, "stimuli", rows, ["item"]), ["item"])
    _record_detection(copy, draft.tables.config.fixation_detection, keys["participant"].nunique())
    return keys


def _get_answer(answers: Mapping[str, str], option: str, reason: str, prompt: str) -> str:
    if answers.get(option) not in ANSWERS[option]:
        raise OptionQuestion(reason, prompt, option, ANSWERS[option])
    return answers[option]


def _match_similar_ids(copy: WorkingCopy, new: Tables, answers: Mapping[str, str]) -> Tables:
    for field in TRIAL:
        match = match_ids(field, new.fixations[field].unique(), copy.list_ids(field))
        if not match.suggestions:
            continue
        pairs = format_suggestions(match.suggestions, len(match.suggestions))
        reason = f"Some {field}s are written almost as in the study: {pairs}."
        if _get_answer(answers, "similar_ids", reason, "Are they the same?") == "separate":
            continue
        copy.cautions.append(f"Matched as you accepted: {pairs}.")
        renamed = {
            name: table.assign(**{field: table[field].astype("str").replace(match.suggestions)})
            for name in READERS
            if (table := getattr(new, name)) is not None and field in table
        }
        new = replace(new, **renamed)
    return new


def _select_fixation_columns(copy: WorkingCopy, fixations: pd.DataFrame) -> pd.DataFrame:
    """Keep the columns that the study uses. One with gaps would make some fixations unusable."""
    stored = copy.fixations
    missing = [name for name in ("duration_ms", "x", "y", "aoi") if name in stored]
    if missing := [name for name in missing if name not in fixations]:
        hint = "Choose that column."
        if missing == ["aoi"] and "x" in stored:
            hint += " Or assign AOIs by their outlines (--use-outlines, or on the AOIs page)."
        raise InputError(
            f"The study's fixations have {format_list(missing)}, which these files lack. {hint}"
        )
    unused = [n for n in ("duration_ms", "x", "y") if n in fixations and n not in stored]
    if unused:
        copy.cautions.append(f"{format_list(unused)}: left out, since the study has none.")
    return fixations.drop(columns=unused)


def _summarize_trials(fixations: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """Return per trial the `stimulus`, exact features, and order-sensitive sums of positions."""
    groups = [fixations[name] for name in TRIAL]
    rank = fixations.groupby(groups, observed=True).cumcount() + 1
    features = pd.DataFrame(
        {"length": 1, "duration": 0.0, "aoi": 0, "x": 0.0, "y": 0.0}, rank.index
    )
    if "duration_ms" in columns:
        features["duration"] = fixations["duration_ms"] * rank
    if "x" in columns:
        features[["x", "y"]] = fixations[["x", "y"]].mul(rank, axis=0)
    else:
        hashes = pd.util.hash_pandas_object(fixations["aoi"].astype("str"), index=False)
        features["aoi"] = (hashes % 2**20).astype(int) * rank
    table = features.groupby(groups, observed=True, sort=False).sum().reset_index()
    table = table.astype(dict.fromkeys(TRIAL, "str"))
    return table.assign(stimulus=table["item"].str.replace(VIEWING_SUFFIX, "", regex=True))


def _drop_stored_trials(copy: WorkingCopy, fixations: pd.DataFrame) -> pd.DataFrame:
    """Return the trials of `fixations` that the study does not hold yet, under any participant."""
    columns = list(copy.fixations)
    new, stored = (_summarize_trials(table, columns) for table in (fixations, copy.fixations))
    exact_features = ["stimulus", "length", "duration", "aoi"]
    pairs = new.merge(stored, on=exact_features, suffixes=("", "_stored"))
    positions = pairs[["x", "y"]].to_numpy(), pairs[["x_stored", "y_stored"]].to_numpy()
    pairs = pairs[np.isclose(*positions, rtol=1e-9, atol=1e-6).all(axis=1)]
    is_own = pairs["participant"] == pairs["participant_stored"]
    is_stored = match_rows(new, pairs.loc[is_own, TRIAL])
    if is_stored.any():
        subject = format_count(int(is_stored.sum()), "trial is", "trials are")
        copy.cautions.append(f"{subject} in the study already, and not added again.")
    if "x" in columns:  # without positions, two participants' trials can be equal by chance
        others = pairs[~pairs["participant"].isin(stored["participant"])]
        counts = others.groupby(["participant", "participant_stored"])["item"].nunique()
        for (participant, original), count in counts.items():
            if count == (is_copy := (new["participant"] == participant).to_numpy()).sum():
                is_stored = is_stored | is_copy
                copy.cautions.append(f"{participant} has the gaze of {original}, and is not added.")
    return new.loc[~is_stored, [*TRIAL, "stimulus"]].reset_index(drop=True)


def _resolve_conflicts(
    copy: WorkingCopy, trials: pd.DataFrame, stored_trials: pd.DataFrame, answers: Mapping[str, str]
) -> pd.DataFrame:
    """Apply the answer on trials that the study has with other fixations."""
    conflicts = trials[trials["is_conflict"]]
    participants = format_ids(set(conflicts["participant"]), "participant", 12)
    subject = f"{format_count(len(conflicts), 'trial')} of {participants}"
    reason = f"The study has other fixations for {subject}."
    answer = _get_answer(answers, "existing_trials", reason, "What is to happen to the new ones?")
    if answer == "keep":
        copy.cautions.append(f"Left out, since the study has other fixations: {subject}.")
        return trials[~trials["is_conflict"]]
    if answer == "replace":
        copy.changes.append(f"The fixations are replaced in {subject}.")
        return trials
    used_keys = {tuple(key) for table in (stored_trials, trials) for key in table[TRIAL].to_numpy()}
    for index, participant, stimulus in conflicts[["participant", "stimulus"]].itertuples():
        number = 2
        while (participant, item := f"{stimulus}#{number}") in used_keys:
            number += 1
        used_keys.add((participant, item))
        trials.loc[index, "stored_item"] = item
    return trials.assign(is_conflict=False)


def _select_trials(table: pd.DataFrame, trials: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of `table` on `trials`, with the item under which each is stored."""
    rows = table.astype(dict.fromkeys(TRIAL, "str")).merge(
        trials[[*TRIAL, "stored_item"]], on=TRIAL
    )
    return rows.assign(item=rows.pop("stored_item"))


def _describe_added_trials(copy: WorkingCopy, keys: pd.DataFrame, draft: Draft) -> None:
    participants, items = (set(copy.fixations[field].unique()) for field in TRIAL)
    is_new = ~keys["participant"].isin(participants)
    for rows, template in (
        (keys[is_new], "Added: {participants}, with {trials}."),
        (keys[~is_new], "Added: {trials} of {participants} whom the study has already."),
    ):
        if len(rows):
            ids = format_ids(set(rows["participant"]), "participant")
            copy.changes.append(
                template.format(participants=ids, trials=format_count(len(rows), "trial"))
            )
    if new_items := set(keys["item"]) - items:
        copy.changes.append(f"Added: {format_ids(new_items, 'item')}.")
        if new_items == set(keys["item"]):
            copy.cautions.append("The study has none of these items. Is the item's column right?")
    screens = {recording.screen for recording in draft.recordings}
    if draft.original:
        screens.add(draft.original[1].config.screen)
    for other in sorted(filter(None, screens - {draft.tables.config.screen})):
        copy.cautions.append("These files give another screen size, {} × {}.".format(*other))


def _fill_table(copy: WorkingCopy, name: str, rows: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    """Return the table `name` with its empty cells filled from `rows`."""
    if (stored := copy.read_table(name)) is None:
        return rows
    return update_table(update_table(stored, rows, key)[0], stored, key)[0]


def _list_trials_without_gaze(new: Tables, trials: pd.DataFrame) -> pd.DataFrame:
    """Return the added participants' trials that have no fixations; their outcomes still count."""
    if new.trials is None:
        return trials[:0]
    rows = new.trials[TRIAL]
    is_added = rows["participant"].isin(trials["participant"])
    rows = rows[is_added & ~match_rows(rows, new.fixations[TRIAL])]
    return rows.assign(stored_item=rows["item"], is_conflict=False)


def _add_variables(copy: WorkingCopy, new: Tables, trials: pd.DataFrame) -> None:
    """Add the outcomes and variables of the exports, each to its table in the study."""
    key = ["participant"]
    rows = trials[TRIAL] if new.trials is None else trials[TRIAL].merge(new.trials, "left", TRIAL)
    participants = trials[key].drop_duplicates()
    if new.participants is not None:
        participants = participants.merge(new.participants, "left", key)
    # With few participants, an import cannot tell a trial variable from a participant's.
    if (stored := copy.read_table("trials")) is not None:
        names = [n for n in participants if n in stored and n not in rows]
        rows = rows.merge(participants[[*key, *names]], on=key)
        participants = participants.drop(columns=names)
    if (stored := copy.read_table("participants")) is not None:
        constant = rows.columns.drop(TRIAL)
        constant = [n for n in constant if (rows.groupby(key)[n].nunique() <= 1).all()]
        trial_columns = [] if (table := copy.read_table("trials")) is None else list(table)
        names = [n for n in constant if n in stored and n not in [*participants, *trial_columns]]
        if names:
            participants = participants.merge(rows.groupby(key, as_index=False)[names].first())
            rows = rows.drop(columns=names)
    if len(rows.columns) > len(TRIAL):
        table = _fill_table(copy, "trials", _select_trials(rows, trials), TRIAL)
        replaced_rows = _select_trials(rows, trials[trials["is_conflict"]])
        table = update_table(table, replaced_rows, TRIAL)[0] if len(replaced_rows) else table
        copy.changes += copy.write_table("trials", unify_outcomes(table), TRIAL)
    if len(participants.columns) > len(key):
        table = _fill_table(copy, "participants", participants, key)
        copy.changes += copy.write_table("participants", table, key)


def _add_aois(
    copy: WorkingCopy,
    aois: pd.DataFrame,
    trials: pd.DataFrame,
    stored_items: set[str],
    answers: Mapping[str, str],
) -> None:
    """Add the exports' AOIs of new items, and the outlines that differ between participants."""
    aois, stored = fill_aoi_columns(aois), fill_aoi_columns(copy.read_table("aois"))
    is_shared = aois["participant"].isna()
    shared_rows = aois[is_shared].drop(columns="participant").merge(trials[TRIAL], on="item")
    rows = _select_trials(
        pd.concat([shared_rows.assign(is_shared=True), aois[~is_shared].assign(is_shared=False)]),
        trials,
    )
    is_new_item = ~rows["item"].isin({*stored_items, *stored["item"]})
    new_item_rows = rows[is_new_item]
    new_item_rows = new_item_rows.assign(
        participant=new_item_rows["participant"].mask(new_item_rows["is_shared"])
    )
    name, key = ["item", "aoi"], ["item", "aoi", "participant"]
    stored_shared_rows = stored[stored["participant"].isna()]
    rows = rows[~is_new_item & ~match_rows(rows, stored[key].dropna())]
    if unknown_names := set(rows["aoi"][~match_rows(rows, stored[name])]):
        copy.cautions.append(
            f"Not added, since the study's AOIs are kept: {format_ids(unknown_names, 'AOI', 6)} "
            "of these exports."
        )
    rows = rows[match_rows(rows, stored[name])]
    has_shared_row = match_rows(rows, stored_shared_rows[name])
    outline = [*name, *BOX, "points", *TIME_LIMITS]
    outlines = (table[outline].astype("str").fillna("") for table in (rows, stored_shared_rows))
    is_equal = match_rows(*outlines)
    is_differing = match_rows(rows, rows.loc[has_shared_row & ~is_equal, key])
    if is_differing.any():
        items = format_ids(set(rows["item"][is_differing]), "item", 6)
        reason = f"The AOIs of these exports lie elsewhere than the study's on {items}."
        if _get_answer(answers, "differing_aois", reason, "Which are right for them?") == "keep":
            is_differing = np.zeros(len(rows), bool)
    # Exports give no roles, so a participant's row takes the one on which the stored rows agree.
    roles = stored[[*name, "role"]].dropna().drop_duplicates().drop_duplicates(name, keep=False)
    own_rows = rows[~has_shared_row | is_differing].drop(columns="role")
    own_rows = own_rows.merge(roles.astype("str"), "left", name)
    rows = pd.concat([new_item_rows, own_rows])[AOI_COLUMNS].drop_duplicates()
    if len(rows):
        with copy.edit_table("aois") as table:
            table.append_rows(rows.dropna(axis=1, how="all"))
        copy.changes.append(f"aois.csv: {format_count(len(rows), 'row')} added from the exports.")


def _record_detection(copy: WorkingCopy, detection: str, participant_count: int) -> None:
    """Extend the methods sentence if the added fixations were detected in another way."""
    stored = copy.config.fixation_detection
    if detection == re.split(r" ?For [\d,]+ participants? added later:", stored)[0]:
        return
    subject = f"For {format_count(participant_count, 'participant')} added later:"
    sentence = detection or "Fixations were taken from the exports."
    save_config(copy.directory, {"fixation_detection": f"{stored} {subject} {sentence}".strip()})
    copy.cautions.append(
        "These fixations were not detected exactly as the study's first ones. The methods text "
        "gives both."
    )
