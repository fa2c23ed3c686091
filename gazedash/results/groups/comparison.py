"""Which variable is compared, its design, and the verdict on a difference."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

import numpy as np
import pandas as pd

from gazedash.analysis.groups.design import Design, build_design
from gazedash.analysis.groups.features import PermutationPlan, list_contrast_levels
from gazedash.arrays import Floats
from gazedash.errors import InputError, Unavailable
from gazedash.formatting import format_list
from gazedash.results.evaluation import get_max_permutations
from gazedash.results.run import Run
from gazedash.results.targets import REST, Target, get_covariates
from gazedash.results.variables import (
    get_group_columns,
    get_trial_columns,
)
from gazedash.stats.verdict import MIN_PARTICIPANTS, is_significant
from gazedash.study import Study
from gazedash.study.labels import MAX_LEVELS
from gazedash.study.selection import get_cluster_column

MAX_PERMUTATIONS = 20_000


class DifferenceVerdict(StrEnum):
    DIFFERS = "differs"
    FAILS_CONTROL = "not beyond the amount of gaze"
    NO_EVIDENCE = "no evidence"
    UNTESTED = "not tested"


@dataclass(frozen=True, eq=False)
class Comparison:
    """A variable with the labels of its levels, and the trials on which they are compared."""

    variable: str
    labels: tuple[str, ...]
    design: Design

    @property
    def contrast_labels(self) -> list[str]:
        """The levels that are each set against the others."""
        return [self.labels[level] for level in list_contrast_levels(self.design)]

    @property
    def reference_label(self) -> str:
        return self.labels[0] if len(self.labels) == 2 else REST

    @property
    def has_enough_units(self) -> bool:
        """Whether there are enough participants, or for a condition of the item enough items."""
        return self.design.n_units >= MIN_PARTICIPANTS or self.design.assignment == "item"


@lru_cache(maxsize=4)
def get_comparison_variables(study: Study) -> dict[str, pd.Categorical]:
    """Return each group's and condition's level per trial of `study.gaze`.

    Text groups come first, then conditions, then numeric groups by their number of levels. A
    condition with the name of a group gets the prefix `trial_`.
    """
    gaze = study.gaze
    groups = {
        name: column[gaze.trial_participant] for name, column in get_group_columns(study).items()
    }
    variables = {name: groups[name] for name in study.groups}
    for name, column in get_trial_columns(study, gaze.trial_participant, gaze.trial_item).items():
        variables[f"trial_{name}" if name in groups else name] = column
    variables |= dict(sorted(groups.items(), key=lambda entry: len(entry[1].categories)))
    variables = {name: column.remove_unused_categories() for name, column in variables.items()}
    return {
        name: column
        for name, column in variables.items()
        if 2 <= len(column.categories) <= MAX_LEVELS
    }


def list_default_variables(study: Study) -> list[str]:
    """List the variables, without numeric columns of over two values if there is any other."""
    variables = get_comparison_variables(study)
    measures = set(study.measures)
    names = [
        name
        for name, column in variables.items()
        if name not in measures or len(column.categories) == 2
    ]
    return names or list(variables)[:1]


def list_compared_variables(run: Run) -> list[str]:
    """List `compare_by`, or else the default variables that are not covariates or clusters."""
    settings = run.settings
    if (name := settings.compare_by) is None:
        excluded = {*settings.covariates, get_cluster_column(run.full_study, settings)}
        if names := [name for name in list_default_variables(run.study) if name not in excluded]:
            return names
        raise Unavailable(
            "There is nothing to compare. Add a column with 2 to 12 levels to participants.csv (a "
            "group) or to trials.csv (a condition)."
        )
    if name in get_comparison_variables(run.study):
        return [name]
    if name in (valid_names := get_comparison_variables(run.full_study)):
        raise Unavailable(f"The selection leaves fewer than two levels of {name}. Widen it.")
    raise InputError(
        f"The setting compare_by cannot be {name!r}. It must be a group or a trial variable with 2 "
        f"to {MAX_LEVELS} levels. This study has: {format_list(valid_names) or 'none'}."
    )


def list_comparisons(run: Run) -> list[Comparison]:
    """List the comparisons that the design allows. The first is the one that a summary reports."""
    variables, comparisons, reasons = get_comparison_variables(run.study), [], []
    for name in list_compared_variables(run):
        try:
            comparisons.append(_build_comparison(run, name, variables[name]))
        except Unavailable as reason:
            reasons.append(f"The levels of {name} cannot be compared. {reason}")
    if not comparisons:
        raise Unavailable(reasons[0])
    return comparisons


def get_comparison(run: Run) -> Comparison:
    return list_comparisons(run)[0]


def stack_comparisons(
    run: Run, build_rows: Callable[[Run, Comparison], pd.DataFrame]
) -> pd.DataFrame:
    """Concatenate each comparison's rows after a `variable` column, skipping unavailable ones."""
    parts, reasons = [], []
    for comparison in list_comparisons(run):
        try:
            parts.append(build_rows(run, comparison))
            parts[-1].insert(0, "variable", comparison.variable)
        except Unavailable as reason:
            reasons.append(reason)
    if not parts:
        raise reasons[0]
    return pd.concat(parts, ignore_index=True)


def list_selected_labels(run: Run, comparison: Comparison) -> list[str]:
    """List the contrasts' levels, narrowed to `level` if it is one of them."""
    labels = comparison.contrast_labels
    if (level := run.settings.level) is None or level in labels:
        return [label for label in labels if level in (None, label)]
    if not any(
        level in column.categories for column in get_comparison_variables(run.full_study).values()
    ):
        raise InputError(
            f"The setting level cannot be {level!r}. Use one of: {format_list(comparison.labels)}."
        )
    return labels


def get_permutation_plan(run: Run, n_tests: int) -> PermutationPlan:
    max_permutations = min(MAX_PERMUTATIONS, get_max_permutations(run, "shuffles", n_tests))
    return PermutationPlan(run.settings.shuffles, max_permutations, run.settings.seed)


def determine_difference_verdicts(
    comparison: Comparison, p: Floats, p_uncontrolled: Floats, min_p: Floats | float
) -> list[str]:
    """Return a verdict per test, from its corrected p-values and the lowest that it could reach."""

    def determine_verdict(p: float, p_uncontrolled: float, min_p: float) -> DifferenceVerdict:
        if np.isnan(p) or not comparison.has_enough_units:
            return DifferenceVerdict.UNTESTED
        if is_significant(p):
            return DifferenceVerdict.DIFFERS
        if is_significant(p_uncontrolled):
            return DifferenceVerdict.FAILS_CONTROL
        return (
            DifferenceVerdict.NO_EVIDENCE if is_significant(min_p) else DifferenceVerdict.UNTESTED
        )

    return [determine_verdict(*test).value for test in np.broadcast(p, p_uncontrolled, min_p)]


def _build_comparison(run: Run, name: str, column: pd.Categorical) -> Comparison:
    gaze = run.gaze
    covariates = get_covariates(run, Target(name, np.empty(gaze.n_participants)))
    codes, labels = column.codes.astype(int), list(column.categories)
    design = run.cache_in_memory(build_design)(gaze, codes, covariates)
    return Comparison(name, tuple(labels[code] for code in design.level_codes), design)
