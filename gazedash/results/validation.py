"""Settings from flags or arguments, where a name that matches nothing is an error."""

from collections.abc import Collection, Mapping
from typing import Any

from gazedash.analysis.similarity import get_similarity_measure
from gazedash.analysis.spaces import list_available_spaces
from gazedash.errors import InputError
from gazedash.formatting import format_list
from gazedash.results.inputs import get_states
from gazedash.results.run import Run
from gazedash.results.targets import list_family, list_targets
from gazedash.settings import FIELD_TYPES, Settings
from gazedash.study import Study
from gazedash.tabular.cells import normalize_header


def validate_settings(study: Study, overrides: Mapping[str, Any]) -> Settings:
    """Return the study's settings with `overrides`, ignoring the keys that are not settings.

    As in the files, case and spacing do not matter in the name of `measure`.
    """
    changes = {name: value for name, value in overrides.items() if name in FIELD_TYPES}
    settings = study.config.settings.with_changes(changes)
    if unknown := sorted(set(settings.exclude) - set(study.participant_ids)):
        raise InputError(f"Cannot exclude {unknown[0]!r}: the study has no such participant.")
    targets = list_targets(study)
    if settings.measure is not None and settings.measure not in targets:
        spellings = {normalize_header(name): name for name in reversed(targets)}
        measure = spellings.get(normalize_header(settings.measure), settings.measure)
        settings = settings.with_changes({"measure": measure})
    _check_name("measure", settings.measure, targets)
    _check_name("item", settings.item, study.items)
    _check_name("participant", settings.participant, study.participant_ids)
    for name in settings.covariates:
        _check_name("measure", name, targets)
    get_similarity_measure(settings.alignment)
    run = Run(study, settings)
    list_family(run)
    for space in (settings.space, settings.alphabet, *settings.more_spaces):
        if space is not None and space not in list_available_spaces(study.gaze):
            get_states(run, space)  # raises Unavailable, with what to add
    return settings


def _check_name(kind: str, name: str | None, valid_names: Collection[str]) -> None:
    if name is not None and name not in valid_names:
        raise InputError(
            f"There is no {kind} {name!r}. The study has: {format_list(valid_names, 40) or 'none'}."
        )
