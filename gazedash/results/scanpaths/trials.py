"""The items, trials and levels that the settings `item`, `participant` and `compare` select."""

import numpy as np

from gazedash.analysis.overview import find_median_trial
from gazedash.arrays import Bools, Floats, Ints
from gazedash.errors import InputError, Unavailable
from gazedash.formatting import format_list, make_natural_sort_key
from gazedash.results.run import Run
from gazedash.study import Study
from gazedash.study.labels import Labels, format_label

OUTCOME, SCORE, BLOCK, EVERYONE = "outcome", "score", "block", "everyone"
COLUMN_PREFIX, TRIAL_VARIABLE_PREFIX = "measure:", "trial:"


def get_item_index(run: Run) -> int:
    """Return the index of the `item` setting; by default, of the first item with a scanpath."""
    study, name = run.study, run.settings.item
    is_viewed = np.bincount(study.gaze.trial_item, minlength=len(study.items)) > 0
    viewed_items = [item for item, viewed in zip(study.items, is_viewed, strict=True) if viewed]
    if name is None:
        return study.items.index(min(viewed_items, key=make_natural_sort_key))
    if name in viewed_items:
        return study.items.index(name)
    alternatives = format_list(sorted(viewed_items, key=make_natural_sort_key), 5)
    if name not in run.full_study.items:
        raise InputError(f"There is no item {name!r}. Use one of: {alternatives}.")
    raise Unavailable(f"Nobody selected has a scanpath on {name}. Choose one of: {alternatives}.")


def list_item_indices(run: Run) -> list[int]:
    """List the item that the `item` setting names, or else every item with a scanpath."""
    if run.settings.item is None:
        return np.unique(run.study.gaze.trial_item).tolist()
    return [get_item_index(run)]


def get_item_trials(study: Study, item: int) -> Ints:
    trials = study.gaze.get_trial_slice(item)
    return np.arange(trials.start, trials.stop)


def select_trials(run: Run) -> Ints:
    """Return the trials that match the settings `item` and `participant`."""
    gaze, name = run.study.gaze, run.settings.participant
    if run.settings.item is not None:
        item = get_item_index(run)
        return np.array([find_trial(run, name, item)]) if name else get_item_trials(run.study, item)
    if name is None:
        return np.arange(gaze.n_trials)
    trials = np.flatnonzero(gaze.trial_participant == _find_participant(run, name))
    if len(trials) == 0:
        raise Unavailable(f"{name} has no scanpath. Choose another participant.")
    return trials


def find_trial(run: Run, participant_id: str, item: int) -> int:
    trial = int(run.study.gaze.trial_index[_find_participant(run, participant_id), item])
    if trial < 0:
        raise Unavailable(
            f"{participant_id} has no scanpath on {run.study.items[item]}. Choose another "
            "participant or item."
        )
    return trial


def list_typical_trials(study: Study, item: int) -> list[int]:
    """List a trial of median length for each level of the outcome; without outcomes, one of all."""
    trial_index = study.gaze.trial_index[:, item]
    masks = [*split_participants(study, item, OUTCOME).values()] or [trial_index >= 0]
    return [find_median_trial(study.gaze, trial_index[mask]) for mask in masks]


def get_participant_id(study: Study, trial: int) -> str:
    return study.participant_ids[study.gaze.trial_participant[trial]]


def get_outcome_name(study: Study) -> str:
    return "points" if study.is_graded else "correct"


def describe_trial(study: Study, trial: int) -> str:
    """Return the participant's id, followed by their outcome if there is one."""
    outcome = study.outcomes[study.gaze.trial_participant[trial], study.gaze.trial_item[trial]]
    name = get_participant_id(study, trial)
    if np.isnan(outcome):
        return name
    if study.is_graded:
        return f"{name} (points: {outcome:g})"
    return f"{name} ({'right' if outcome else 'wrong'})"


def get_compare_options(study: Study) -> dict[str, str]:
    """Return the label of each value of the `compare` setting. The first is the default."""
    labels = {}
    if np.isfinite(study.scores).any():
        labels = {OUTCOME: "Points" if study.is_graded else "Right and wrong answers"}
    labels |= {COLUMN_PREFIX + str(name): str(name) for name in study.groups}
    labels |= {TRIAL_VARIABLE_PREFIX + name: name for name in study.conditions if name != BLOCK}
    if OUTCOME in labels:
        labels[SCORE] = "Score"
    if len(study.blocks.names) > 1:
        labels[BLOCK] = "Block"
    labels |= {COLUMN_PREFIX + str(name): str(name) for name in study.measures}
    return labels | {EVERYONE: "Everyone together"}


def get_compared_levels(run: Run, item: int) -> dict[str, Bools]:
    """Return `split_participants` for the `compare` setting."""
    comparisons = get_compare_options(run.full_study)
    comparison = run.settings.compare or next(iter(comparisons))
    if comparison not in comparisons:
        raise InputError(
            f"The setting compare cannot be {comparison!r}. Use one of: {format_list(comparisons)}."
        )
    return split_participants(run.study, item, comparison)


def split_participants(study: Study, item: int, comparison: str) -> dict[str, Bools]:
    """Return a (participants,) mask per level, of those with a scanpath on `item`; none empty."""
    has_scanpath, outcomes = study.gaze.trial_index[:, item] >= 0, study.outcomes[:, item]
    name = comparison.partition(":")[2]
    levels: dict[str, Bools] = {}
    if comparison == EVERYONE:
        levels = {"Everyone": has_scanpath}
    elif comparison == OUTCOME and study.is_graded:
        levels = _split_at_median("points", np.where(has_scanpath, outcomes, np.nan))
    elif comparison == OUTCOME:
        levels = {"Right": outcomes == 1, "Wrong": outcomes == 0}
    elif comparison == SCORE:
        levels = _split_at_median(SCORE, study.scores)
    elif comparison == BLOCK:
        levels = _split_by_label(study.blocks, item)
    elif comparison.startswith(TRIAL_VARIABLE_PREFIX):
        if name in study.trial_variables:  # a selection drops a variable that it leaves empty
            levels = _split_by_label(study.trial_variables[name], item)
    elif name in study.participant_labels:
        column = study.participant_labels[name]
        levels = {str(level): (column == level).to_numpy() for level in column.cat.categories}
    elif name in study.measures:
        levels = _split_at_median(name, np.where(study.gaze.has_gaze, study.measures[name], np.nan))
    masks = {level: mask & has_scanpath for level, mask in levels.items()}
    return {level: mask for level, mask in masks.items() if mask.any()}


def _find_participant(run: Run, participant_id: str) -> int:
    if participant_id not in run.full_study.participant_ids:
        raise InputError(f"There is no participant {participant_id!r}.")
    if participant_id not in run.study.participant_ids:
        raise Unavailable(
            f"{participant_id} is excluded, or not selected. Choose another participant, or see "
            "the Study page."
        )
    return run.study.participant_ids.index(participant_id)


def _split_by_label(labels: Labels, item: int) -> dict[str, Bools]:
    return {name: labels.codes[:, item] == code for code, name in enumerate(labels.names)}


def _split_at_median(name: str, values: Floats) -> dict[str, Bools]:
    """Return the higher level first. Up to two distinct values are levels of their own."""
    levels = np.unique(values[np.isfinite(values)])[::-1]
    if len(levels) <= 2:
        return {f"{name} = {format_label(level)}": values == level for level in levels}
    median = np.nanmedian(values)
    if median == levels[0]:
        return {
            f"{name} = {median:.4g}": values == median,
            f"{name} < {median:.4g}": values < median,
        }
    return {f"{name} > {median:.4g}": values > median, f"{name} ≤ {median:.4g}": values <= median}
