"""The steps of an update to a saved study, shared by the command and the dashboard."""

import filecmp
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd
import xxhash

from gazedash.errors import InputError
from gazedash.formatting import format_list
from gazedash.readers.draft import Draft
from gazedash.readers.options import Size
from gazedash.readers.supplements.files import (
    JoinReport,
    SupplementaryFile,
    add_supplementary_files,
)
from gazedash.readers.updates.cells import match_rows
from gazedash.readers.updates.gaze import RECORDED_AOI_COLUMN, add_gaze
from gazedash.readers.updates.images import ImagePosition, add_images, set_image_positions
from gazedash.readers.updates.record import prepend_entry
from gazedash.readers.updates.screen import correct_screen
from gazedash.readers.updates.versions import check_files_are_writable, commit_files
from gazedash.readers.updates.working_copy import WorkingCopy, format_ids
from gazedash.settings import FIELD_TYPES, SCOPE_SETTINGS
from gazedash.study import (
    Study,
    compute_fingerprint,
    load_study,
    save_config,
    save_default_settings,
)
from gazedash.study.counts import summarize_counts
from gazedash.study.directory import IMPORT_RECORD, READERS
from gazedash.study.ids import suggest_similar_id
from gazedash.study.measures import find_missing_codes
from gazedash.study.validation import TRIAL

RECORDED_FACTS = ("Format", "Encoding", "Units", "Eye", "Detection", "Left out")


@dataclass(frozen=True)
class Update:
    """The requested changes. Each default leaves the study as it is."""

    exports: Draft | None = None  # from `read_new_exports`
    supplements: tuple[SupplementaryFile, ...] = ()
    image_paths: tuple[Path, ...] = ()  # files, matched to items by name
    image_positions: Mapping[str, ImagePosition] = field(default_factory=dict)
    removed_participants: tuple[str, ...] = ()
    removed_measures: tuple[str, ...] = ()
    screen: Size | None = None
    use_outlines: bool = False  # whether outlines take over from the aoi column
    name: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)  # new defaults, by name
    measure_groups: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # () removes one
    lower_is_better: tuple[str, ...] | None = None
    answers: Mapping[str, str] = field(default_factory=dict)  # to an OptionQuestion, by its option


@dataclass(frozen=True)
class UpdatePlan:
    study_directory: Path
    fingerprint: str  # of the study on which the plan is based
    files: dict[str, Path | None]  # by relative path: the new content, or None to delete
    dependent_names: list[str]  # files whose later edits would be wrong after an undo
    changes: list[str]
    cautions: list[str]
    reports: list[JoinReport]
    study: Study  # as it will be

    @property
    def digest(self) -> str:
        """A hash of the preview, by which a request to save names the plan that the user saw."""
        return xxhash.xxh64_hexdigest(repr((self.fingerprint, self.changes)).encode())

    def commit(self) -> None:
        if errors := [report.error for report in self.reports if report.error]:
            raise errors[0]
        if compute_fingerprint(self.study_directory) != self.fingerprint:
            raise InputError("The study was changed elsewhere meanwhile, so nothing was saved.")
        if self.files:
            commit_files(self.study_directory, self.files, self.changes, self.dependent_names)


def plan_update(study_directory: Path, update: Update, scratch_directory: Path) -> UpdatePlan:
    """Carry out `update` on a copy in `scratch_directory`, and validate the resulting study."""
    study_directory = study_directory.resolve()
    fingerprint = compute_fingerprint(study_directory)
    copy = WorkingCopy(study_directory, scratch_directory / "working copy")
    answers, exports = update.answers, update.exports
    _remove_participants(copy, set(update.removed_participants))
    _remove_measures(copy, update.removed_measures)
    if update.use_outlines:
        _switch_to_outlines(copy)
    screen = update.screen
    if not screen and exports and not copy.config.screen:
        screen = exports.tables.config.screen
    has_moved = screen and correct_screen(copy, screen, answers.get("stored_positions"))
    added_trials = add_gaze(copy, exports, answers) if exports else pd.DataFrame(columns=TRIAL)
    reports = _add_supplements(copy, update.supplements)
    images = add_images(copy, update.image_paths, exports.images if exports else {})
    set_image_positions(copy, images, update.image_positions)
    _update_config(copy, update)
    _describe_gaps(copy, added_trials)

    study = replace(load_study(copy.directory, warn=False), stimuli=images)
    study = replace(study, directory=study_directory)
    files: dict[str, Path | None] = {}
    if _list_changed_files(copy) or copy.image_files:
        details = _describe_exports(exports) if exports and len(added_trials) else []
        details += [*(line for report in reports for line in report.lines), *copy.cautions]
        prepend_entry(copy.get_path(IMPORT_RECORD), copy.changes, details, summarize_counts(study))
        files = {**copy.image_files, **_list_changed_files(copy)}
    check_files_are_writable(study_directory, files)
    dependent_names = [copy.get_path(n).name for n in ("aois.csv", "stimuli.csv") if has_moved]
    changes = copy.changes if files else []
    return UpdatePlan(
        study_directory, fingerprint, files, dependent_names, changes, copy.cautions, reports, study
    )


def _list_changed_files(copy: WorkingCopy) -> dict[str, Path]:
    paths = {path: copy.study_directory / path.name for path in sorted(copy.directory.iterdir())}
    return {
        path.name: path
        for path, stored in paths.items()
        if path.is_file() and not (stored.exists() and filecmp.cmp(path, stored, shallow=False))
    }


def _remove_participants(copy: WorkingCopy, participant_ids: set[str]) -> None:
    stored_ids = copy.list_ids("participant")
    if unknown_ids := sorted(participant_ids - stored_ids):
        hint = suggest_similar_id(unknown_ids, stored_ids, "the study")
        raise InputError(f"There is no participant {format_list(unknown_ids)} to remove.{hint}")
    if not participant_ids:
        return
    if set(copy.fixations["participant"].unique()) <= participant_ids:
        raise InputError("That would remove every participant with fixations. Keep at least one.")
    settings = copy.config.settings
    if participant_ids & {*settings.exclude, *copy.config.exclusions.participants}:
        exclude = [name for name in settings.exclude if name not in participant_ids]
        save_default_settings(copy.directory, settings.with_changes({"exclude": exclude}))
    keys = pd.DataFrame({"participant": sorted(participant_ids)})
    for name in READERS:
        table = copy.read_table(name)
        if table is not None and "participant" in table and match_rows(table, keys).any():
            with copy.edit_table(name) as cell_table:
                cell_table.drop_rows(keys)
    copy.changes.append(f"Removed: {format_ids(participant_ids, 'participant')}, with all data.")


def _remove_measures(copy: WorkingCopy, names: tuple[str, ...]) -> None:
    if not names:
        return
    table, config = copy.read_table("participants"), copy.config
    columns = [] if table is None else list(table.columns.drop("participant"))
    if unknown_names := [name for name in names if name not in columns]:
        raise InputError(
            f"There is no measure {format_list(unknown_names)} to remove. The study has: "
            f"{format_list(columns, 30) or 'none'}."
        )

    def omit_names(members: tuple[str, ...]) -> list[str] | None:
        return [member for member in members if member not in names] or None

    references = {
        "groups": {group: omit_names(members) for group, members in config.groups.items()},
        "lower_is_better": omit_names(config.lower_is_better),
        "missing_codes": dict.fromkeys(names),
    }
    if config.groups or config.lower_is_better or config.missing_codes:
        save_config(copy.directory, references)
    with copy.edit_table("participants") as cell_table:
        cell_table.drop_columns(names)
    copy.changes.append(f"Removed: {format_ids(set(names), 'measure')}.")


def _switch_to_outlines(copy: WorkingCopy) -> None:
    if "aoi" not in copy.fixations:
        return
    if "x" not in copy.fixations:
        raise InputError("Outlines need positions, and fixations.csv has no x and y.")
    with copy.edit_table("fixations") as table:
        new_name = RECORDED_AOI_COLUMN
        while new_name in table.cells:
            new_name += "_2"
        table.cells = table.cells.rename(columns={"aoi": new_name})
    copy.changes.append(
        f"Outlines now decide each fixation's AOI. The column aoi of fixations.csv is kept as "
        f"{new_name}, and is not used."
    )


def _add_supplements(copy: WorkingCopy, files: tuple[SupplementaryFile, ...]) -> list[JoinReport]:
    before = copy.tables
    draft, reports = add_supplementary_files(Draft(before), files)
    copy.changes += copy.write_table("trials", draft.tables.trials, TRIAL)
    lines = copy.write_table("participants", draft.tables.participants, ["participant"])
    copy.changes += lines
    stored = pd.DataFrame() if before.participants is None else before.participants
    stored = stored.select_dtypes(float)
    # Confirming the values of a new file must not turn a stored missing code into a value.
    confirmed = {
        name: list(codes)
        for name, codes in draft.tables.config.missing_codes.items()
        if name not in before.config.missing_codes
        and not (name in stored and find_missing_codes(stored[name]))
    }
    if confirmed and lines:
        save_config(copy.directory, {"missing_codes": confirmed})
    return reports


def _update_config(copy: WorkingCopy, update: Update) -> None:
    config, changes = copy.config, dict[str, Any]()
    if update.name and update.name != config.name:
        changes["name"] = update.name
        copy.changes.append(f"The study is renamed to {update.name}.")
    for name, members in update.measure_groups.items():
        if members != config.groups.get(name, ()):
            changes.setdefault("groups", {})[name] = list(members) or None
            outcome = f"is set to {format_list(members, 100)}" if members else "is removed"
            copy.changes.append(f"The measure group {name} {outcome}.")
    if update.lower_is_better not in (None, config.lower_is_better):
        names = list(update.lower_is_better or ())
        changes["lower_is_better"] = names or None
        copy.changes.append(f"Lower is better for: {format_list(names, 100) or 'no measure'}.")
    if changes:
        save_config(copy.directory, changes)
    if scope_names := [name for name in update.settings if name in SCOPE_SETTINGS]:
        raise InputError(f"{format_list(scope_names)} only selects rows, and is not saved.")
    before, after = config.settings, config.settings.with_changes(update.settings)
    if after != before:
        save_default_settings(copy.directory, after)
        copy.changes += [
            f"The default of {name} changes from {format_setting(old)} to {format_setting(new)}."
            for name in FIELD_TYPES
            if (old := getattr(before, name)) != (new := getattr(after, name))
        ]


def format_setting(value: Any) -> str:
    if isinstance(value, tuple | list) or value is None:
        return format_list(value or (), 1000) or "none"
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def _describe_gaps(copy: WorkingCopy, added_trials: pd.DataFrame) -> None:
    """Name the columns for which the added participants have no value."""
    participant_ids = set(added_trials["participant"])
    names = []
    for table in map(copy.read_table, ("trials", "participants")):
        if table is not None and participant_ids:
            counts = table[table["participant"].isin(participant_ids)].count()
            names += [n for n in table if n not in TRIAL and table[n].count() and not counts[n]]
    if names:
        copy.cautions.append(
            f"The added participants have no {format_list(names)} yet. Add outcomes, measures or "
            "the answer key for them, now or later."
        )


def _describe_exports(exports: Draft) -> list[str]:
    facts = exports.provenance | {label: exports.summary.get(label, "") for label in RECORDED_FACTS}
    lines = [f"{label}: {text}" for label, text in facts.items() if text]
    return [*lines, *exports.notes, *exports.skipped_files.values()]
