"""What a model can predict, and which targets form a family of tests."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
import pandas as pd

from gazedash.arrays import Floats, Ints
from gazedash.errors import InputError, Unavailable
from gazedash.formatting import format_list
from gazedash.results.inputs import SCORE, get_measure, list_measures
from gazedash.results.run import Run
from gazedash.study import Study, find_identifier_columns
from gazedash.study.labels import format_label
from gazedash.study.selection import get_cluster_column

# Each SR model is a nested fit and its test, so a page starts with a set of at most this many.
MAX_DEFAULT_SET_SIZE = 12
REST = "the rest"


@dataclass(frozen=True, eq=False)
class Target:
    """One value per participant, NaN where it is missing.

    A group of two levels has its two recorded values, and is predicted like a measure. A group of
    more has level indices, and is predicted through `split_levels`.
    """

    name: str
    values: Floats
    kind: Literal["score", "measure", "group"] = "measure"
    labels: tuple[str, ...] = ()  # a group's levels, in the order of their values
    is_negated: bool = False  # a lower-is-better measure
    strata: Ints | None = None  # for stratified folds: a group's level index, or −1
    outcomes: Floats | None = None  # a score's (participants, items) trials

    @property
    def label(self) -> str:
        """The name for an axis, or wherever a sign or a weight is shown."""
        if len(self.labels) == 2:
            return f"{self.name} ({self.labels[1]} against {self.labels[0]})"
        return f"{self.name} (negated)" if self.is_negated else self.name

    @property
    def phrase(self) -> str:
        """The name inside a sentence."""
        return "the score" if self.kind == "score" and self.name == SCORE else self.name

    def split_levels(self) -> list["Target"]:
        """Return the numeric targets to predict: this one, or each level against the rest."""
        if len(self.labels) <= 2:
            return [self]
        is_missing = np.isnan(self.values)
        return [
            Target(
                self.name,
                np.where(is_missing, np.nan, self.values == index),
                "group",
                (REST, label),
                strata=self.strata,
            )
            for index, label in enumerate(self.labels)
        ]


@lru_cache(maxsize=8)
def _get_identifiers(study: Study) -> frozenset[str]:
    return frozenset(find_identifier_columns(study))


@lru_cache(maxsize=8)
def _get_groups(study: Study) -> pd.DataFrame:
    return study.groups


def list_default_targets(study: Study) -> list[str]:
    """List the targets without the columns that identify participants."""
    return [name for name in list_targets(study) if name not in _get_identifiers(study)]


def list_targets(study: Study) -> list[str]:
    """List general factors, measures, groups of three or more levels, and last the test score."""
    measures = list_measures(study)
    groups = [name for name in _get_groups(study) if name not in measures]
    return sorted([*measures, *groups], key=lambda name: is_score(study, name))


def get_target(run: Run, name: str) -> Target:
    study = run.study
    if is_score(study, name):
        return Target(name, study.scores, "score", outcomes=study.outcomes)
    if name in _get_groups(study) and name not in study.measures:
        return make_group_target(study, name)

    if name not in list_measures(study) and name in list_targets(run.full_study):
        raise Unavailable(f"The selection leaves {name} with one value or none. Widen it.")
    values, is_negated = get_measure(run, name), name in study.config.lower_is_better
    distinct, first = np.unique(values, return_index=True)
    first = first[np.isfinite(distinct)]
    if len(first) != 2 or name in study.config.factors:
        return Target(name, values, is_negated=is_negated)
    if name in _get_groups(study):
        labels = tuple(map(str, _get_groups(study)[name].iloc[first]))
    else:
        labels = tuple(map(format_label, study.measures[name].iloc[first]))
    strata = np.where(np.isnan(values), -1, values == values[first[1]])
    return Target(name, values, "group", labels, is_negated, strata)


def make_group_target(study: Study, name: str) -> Target:
    """Treat the participant column `name` as a group, of the levels that have gaze."""
    labels = study.get_participant_labels(name)
    levels = pd.Categorical.from_codes(
        np.where(study.gaze.has_gaze, labels.codes, -1), labels.names
    )
    levels = levels.remove_unused_categories()
    codes = levels.codes.astype(int)
    values = np.where(codes < 0, np.nan, codes)
    return Target(name, values, "group", tuple(levels.categories), strata=codes)


def get_numeric_target(run: Run, name: str) -> Target:
    """Return the target, or for a group of three or more levels the `level` against the rest."""
    target = get_target(run, name)
    if len(target.labels) <= 2:
        return target
    level = run.settings.level
    return target.split_levels()[target.labels.index(level) if level in target.labels else 0]


def get_covariates(run: Run, target: Target) -> Floats:
    """Return (participants, columns) with a group as indicators. A target is not its own."""
    columns = []
    for name in sorted(set(run.settings.covariates) - {target.name}):
        with suppress(Unavailable):  # constant in the selection
            levels = get_target(run, name).split_levels()
            columns += [level.values for level in levels[1:] or levels]
    return np.column_stack(columns) if columns else np.empty((len(target.values), 0))


@lru_cache(maxsize=8)
def get_measure_sets(study: Study) -> dict[str, tuple[str, list[str]]]:
    """Return the label and the targets of each value of the `measure_set` setting."""
    names, groups = list_default_targets(study), study.config.groups
    ungrouped = [name for name in names if not any(name in group for group in groups.values())]
    sets = {"all": ("All measures", names)}
    if len(ungrouped) < len(names):
        sets["ungrouped"] = ("In no group", ungrouped)
    for group, members in groups.items():
        sets[f"group:{group}"] = (group, [name for name in names if name in members])
    if all(not 0 < len(members) <= MAX_DEFAULT_SET_SIZE for _, members in sets.values()):
        sets["first"] = (f"The first {MAX_DEFAULT_SET_SIZE}", names[:MAX_DEFAULT_SET_SIZE])
    return {key: entry for key, entry in sets.items() if entry[1]}


def get_small_measure_set(study: Study) -> str:
    """Return the first `measure_set` of at most MAX_DEFAULT_SET_SIZE targets; "" with no target."""
    sets = get_measure_sets(study)
    return next((key for key in sets if len(sets[key][1]) <= MAX_DEFAULT_SET_SIZE), "")


def list_family(run: Run, candidates: Sequence[str] | None = None) -> list[str]:
    """List the targets that p is adjusted across, among `candidates` (by default, all targets).

    With `measure_set`, they are that set and the named `measure`. Without, they are the named
    `measure` alone, or else every candidate. A covariate, the cluster column or an
    identifier is a target only where it is named.
    """
    settings = run.settings
    names = list_targets(run.full_study) if candidates is None else list(candidates)
    if settings.measure_set is None:
        if settings.measure in names:
            return [settings.measure]
        members = set(names) - _get_identifiers(run.full_study)
    else:
        sets = get_measure_sets(run.full_study)
        if settings.measure_set not in sets:
            raise InputError(
                f"The setting measure_set cannot be {settings.measure_set!r}. Use one of: "
                f"{format_list(sets)}."
            )
        members = set(sets[settings.measure_set][1])
    members -= {*settings.covariates, get_cluster_column(run.full_study, settings)}
    if members.issuperset(names):  # `measure` is then not read, so a change of it redraws nothing
        return names
    return [name for name in names if name in members or name == settings.measure]


def is_score(study: Study, name: str) -> bool:
    return name == SCORE and name not in study.measures and bool(np.isfinite(study.scores).any())
