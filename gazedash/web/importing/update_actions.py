"""The effect of the Edit page's own controls on a session's update."""

from dataclasses import replace
from typing import Any

from gazedash.readers.updates.gaze import ANSWERS
from gazedash.readers.updates.screen import STORED_POSITIONS
from gazedash.settings import DEFAULTS, FIELD_TYPES
from gazedash.study import Study
from gazedash.web.importing.session import Session

LIST_FIELDS = ("removed_participants", "removed_measures", "lower_is_better")
QUESTIONS = {**ANSWERS, "stored_positions": STORED_POSITIONS}


def apply_update_action(session: Session, study: Study, action: list[str], value: Any) -> None:
    """An action that the page does not offer is ignored."""
    update, changes = session.update, dict[str, Any]()
    match action, value:
        case ["discard"], _:
            session.clear()
            return
        case ["update", "name"], str() | None:
            changes["name"] = (value or "").strip()
        case ["update", name], list() | None if name in LIST_FIELDS:
            changes[name] = tuple(map(str, value or ()))
        case ["update", name], str() if value in QUESTIONS.get(name, ()):
            changes["answers"] = {**update.answers, name: value}
        case ["measure-group", name], list() | None:
            changes["measure_groups"] = {
                **update.measure_groups,
                name: tuple(map(str, value or ())),
            }
        case ["new-group"], str() if name := value.strip():
            members = study.config.groups.get(name, ())
            changes["measure_groups"] = {name: members, **update.measure_groups}
        case ["setting", name], _ if name in FIELD_TYPES:
            changes["settings"] = {**update.settings, name: _parse_setting(name, value)}
        case ["use-link-settings"], dict():
            changes["settings"] = {**update.settings, **value}
    study.config.settings.with_changes(changes.get("settings", {}))  # raises for an invalid value
    session.update = replace(update, **changes)


def _parse_setting(name: str, value: Any) -> Any:
    """An empty value is the built-in default. Semicolons separate the entries of a typed list."""
    default = getattr(DEFAULTS, name)
    if isinstance(value, str) and isinstance(default, tuple):
        return [entry.strip() for entry in value.split(";") if entry.strip()]
    return (value.strip() if isinstance(value, str) else value) or default
