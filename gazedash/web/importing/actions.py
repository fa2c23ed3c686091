"""The effect of each control and button on a session. An action is a list: [verb, *arguments]."""

import re
import shutil
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, get_args

from gazedash.errors import InputError
from gazedash.paths import get_studies_directory
from gazedash.readers.options import (
    FIELDS,
    UNUSED,
    Coordinates,
    DetectionOptions,
    Eye,
    ReadOptions,
    Size,
    TimeUnit,
)
from gazedash.readers.sources import join_safely
from gazedash.readers.units import parse_size
from gazedash.readers.updates.versions import undo_update
from gazedash.web.importing import update_actions
from gazedash.web.importing.session import CATEGORIES, SUPPLEMENT_KINDS, Session

CHOICES = {
    "eye": get_args(Eye),
    "time_unit": get_args(TimeUnit),
    "positions": get_args(Coordinates),
}
TEXT_OPTIONS = ("name_pattern", "fixation_code", "onset_message", "offset_message")
DETECTION_OPTIONS = [field.name for field in fields(DetectionOptions)]


def apply_changes(session: Session, changes: list[tuple[list[str], Any]]) -> list[str]:
    """Apply the actions and read again. Options that make reading fail are rolled back.

    Returns the error messages.
    """
    previous, errors = (session.options, session.screen, session.skipped_items), []
    had_failed = session.state.has_failed
    for action, value in changes:
        try:
            apply_action(session, action, value)
        except InputError as error:
            errors.append(str(error))
    session.refresh()
    has_changed = (session.options, session.screen, session.skipped_items) != previous
    if session.state.has_failed and not had_failed and has_changed:
        errors.append(f"That choice was taken back. {session.state.error}")
        session.options, session.screen, session.skipped_items = previous
        session.refresh()
    return errors


def apply_action(session: Session, action: list[str], value: Any) -> None:
    """An action that the page does not offer is ignored."""
    match action, value:
        case ["column", field], str() | None if field in FIELDS:
            columns = {**session.options.columns, field: value or UNUSED}
            session.options = replace(session.options, columns=columns)
            if field == "item":
                session.skipped_items = ()
        case ["option", name], str() | None:
            _set_option(session, name, (value or "").strip())
        case ["answer", verb, name, answer], _ if verb in ("column", "option", "update"):
            apply_action(session, [verb, name], answer)
        case ["apply-threshold"], _ if session.preview_threshold:
            _set_option(session, "velocity_threshold", str(session.preview_threshold))
        case ["reset-options"], _:
            session.options, session.skipped_items = ReadOptions(), ()
        case ["skipped-items"], list() | None:
            session.skipped_items = tuple(map(str, value or ()))
        case ["next-trial"], _:
            session.preview_trial += 1
        case ["next-trace"], _:
            session.preview_trace += 1
        case ["remove", category], _ if category in CATEGORIES:
            shutil.rmtree(session.get_upload_directory(category), ignore_errors=True)
            if category == "exports":
                apply_action(session, ["reset-options"], None)
        case ["remove", category, name], _ if category in CATEGORIES:
            path = join_safely(session.get_upload_directory(category), name)
            path.unlink(missing_ok=True)
            session.supplements.pop(path, None)
            session.declined_matches -= {(path, "participant"), (path, "item")}
        case ["remove-file", category], str():
            apply_action(session, ["remove", category, value], None)
        case ["use-as", kind, name], _ if kind in SUPPLEMENT_KINDS:
            _copy_skipped_file(session, kind, name)
        case ["supplement", kind, name, *change], _ if kind in SUPPLEMENT_KINDS:
            _update_supplement(session, kind, name, change, value)
        case _ if session.study:
            update_actions.apply_update_action(session, session.study, action, value)


def save_draft(session: Session, name: str) -> Path:
    """Save the draft in the user's studies directory, and return its own directory."""
    state = session.state
    if not state.draft:
        raise InputError("There is nothing to save yet. Finish the steps above.")
    _check_reports(session)
    name = name.strip() or state.draft.tables.config.name
    if not (slug := re.sub(r"[\W_]+", "-", name.lower()).strip("-")[:60]):
        raise InputError("Give the study a name.")
    study_directory = get_studies_directory() / slug
    state.draft.save(study_directory, name)
    session.clear()
    return study_directory


def save_update(session: Session, digest: str) -> None:
    """Commit the update, if its plan is the one whose preview had `digest`."""
    plan = session.state.plan
    if plan is None or plan.digest != digest:
        raise InputError("The changes are no longer those that were shown. Check them, and save.")
    _check_reports(session)
    plan.commit()
    session.clear()
    session.notice = "The changes are saved."


def revert_update(session: Session) -> None:
    undo_update(session.get_study_directory())
    session.notice = "The last change is undone."


def _check_reports(session: Session) -> None:
    for report in session.state.reports:
        name = report.file.path.name
        if session.list_unanswered_matches(report):
            raise InputError(f"First say whether the ids in {name} match those of the gaze data.")
        if report.error:
            raise InputError(f"{name} is not added yet. See its message above, or remove it.")


def _set_option(session: Session, name: str, text: str) -> None:
    """Set the screen, or an attribute of ReadOptions or DetectionOptions. "" is the default."""
    options = session.options
    changes: dict[str, Any] = {name: text or None}
    if name == "screen":
        session.screen = _parse_screen(text, "1920 x 1080")
    elif name in DETECTION_OPTIONS:
        changes[name] = (
            _parse_screen(text, "530 x 300") if name == "screen_mm" else _parse_float(text)
        )
        session.options = replace(options, detection=replace(options.detection, **changes))
        session.preview_threshold = None
    elif name in TEXT_OPTIONS or (name in CHOICES and text in ("", *CHOICES[name])):
        session.options = replace(options, **changes)


def _parse_screen(text: str, example: str) -> Size | None:
    if text and not parse_size(text):
        raise InputError(f"The screen cannot be {text!r}. Write it like {example}.")
    return parse_size(text)


def _parse_float(text: str) -> float | None:
    try:
        return float(text.replace(",", ".")) if text else None
    except ValueError:
        raise InputError(f"{text!r} is not a number.") from None


def _update_supplement(
    session: Session, kind: str, name: str, change: list[str], value: Any
) -> None:
    file = session.get_supplement(join_safely(session.get_upload_directory(kind), name), kind)
    match change, value:
        case ["accept", field], _:
            file = replace(file, accepted_fields=(*file.accepted_fields, field))
        case ["decline", field], _:
            session.declined_matches.add((file.path, field))
        case ["column", field], str() | None:
            file = replace(file, columns={**file.columns, field: value or ""})
        case ["add-missing-codes", *codes], _:
            file = replace(file, missing_codes=(*file.missing_codes, *codes))
        case ["missing-codes"], str() | None:
            codes = [code.strip() for code in (value or "").split(",")]
            file = replace(file, missing_codes=tuple(filter(None, codes)))
        case ["graded"], _:
            file = replace(file, is_graded=value == "yes")
    session.supplements[file.path] = file


def _copy_skipped_file(session: Session, kind: str, name: str) -> None:
    """Use a table that was uploaded with the exports as a supplementary file."""
    draft, directory = session.state.draft, session.get_upload_directory(kind)
    for path in draft.skipped_files if draft else ():
        if path.name == name:
            directory.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, directory / path.name)
            session.reused_files[path] = directory / path.name
