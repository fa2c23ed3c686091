"""A study and its settings without anything that identifies a participant."""

from dataclasses import replace

import msgspec
import pandas as pd

from gazedash.errors import InputError
from gazedash.settings import Settings
from gazedash.study import Study, find_identifier_columns
from gazedash.study.config import Exclusions
from gazedash.tabular.cells import normalize_header


def pseudonymize(study: Study, settings: Settings) -> tuple[Study, Settings]:
    """Replace the ids, and drop the columns that identify, such as `student_number`.

    Pseudonyms are numbered in the study's order, a hash of the gaze, so they say nothing about the
    ids or the order of testing. Results do not depend on ids, so none is computed again.
    """
    identifiers = set(find_identifier_columns(study))
    _check_identifiers_unused(settings, identifiers)
    n_digits = len(str(len(study.participant_ids)))
    pseudonyms = {
        name: f"Person {number:0{n_digits}}" for number, name in enumerate(study.participant_ids, 1)
    }
    renamed = study.rename_participants(pseudonyms)
    measures, labels = renamed.measures, renamed.participant_labels
    recoded = {
        name: _recode(labels[name] if name in labels else measures[name])
        for name in identifiers
        if normalize_header(name) == normalize_header(settings.cluster_column or "")
    }
    config = msgspec.structs.replace(
        study.config,
        name=study.name,
        exclusions=Exclusions(),
        analysis={},
        groups={
            group: tuple(name for name in names if name not in identifiers)
            for group, names in study.config.groups.items()
        },
    )
    anonymous = replace(
        renamed,
        config=config,
        measures=measures.drop(columns=list(identifiers), errors="ignore"),
        participant_labels=labels.drop(columns=list(identifiers), errors="ignore").assign(
            **recoded
        ),
        participant_columns=tuple(
            name for name in study.participant_columns if name not in identifiers - set(recoded)
        ),
        notes=(),  # they can quote ids
    )
    excluded = [pseudonyms[name] for name in settings.exclude if name in pseudonyms]
    return anonymous, settings.with_changes({"exclude": excluded})


def _recode(column: pd.Series) -> pd.Series:
    """Number the values by first appearance."""
    codes, values = column.factorize()
    names = [f"cluster {number + 1}" for number in range(len(values))]
    return pd.Series(pd.Categorical.from_codes(codes, names), column.index)


def _check_identifiers_unused(settings: Settings, identifiers: set[str]) -> None:
    keys = {normalize_header(name) for name in (*identifiers, "participant")}
    filtered = (clause.partition("=")[0] for clause in settings.where)
    for name in (*filtered, *settings.covariates, settings.measure, settings.compare_by):
        if name and normalize_header(name) in keys:
            raise InputError(
                f"The column {name} identifies participants, so a report with pseudonyms cannot "
                "use it. Leave participants out with exclude, or ask for real names."
            )
