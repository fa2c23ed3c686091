"""Indicators of constructive matching and response elimination, per trial."""

from dataclasses import dataclass

import numpy as np

from gazedash.arrays import Bools, Floats, Ints
from gazedash.errors import Unavailable
from gazedash.progress import track
from gazedash.study.gaze import DISTRACTOR, QUESTION, TARGET, Gaze

# +1 where a higher value points to constructive matching, and -1 to response elimination.
DIRECTIONS = {
    "toggles": -1,
    "toggles_per_second": -1,
    "question_share": 1,
    "first_stay_ms": 1,
    "share_before_options": 1,
    "options_visited": -1,
}
DURATION_INDICATORS = ("toggles_per_second", "first_stay_ms")
STRATEGY_INDEX = "lean"  # the column name of the mean Cliff's delta over the indicators
LABEL_THRESHOLD = 0.2
MATCHING, ELIMINATION, NEUTRAL = "constructive matching", "response elimination", "no clear lean"


@dataclass(frozen=True, eq=False)
class StrategyIndicators:
    names: tuple[str, ...]  # the last is the strategy index, from -1 (elimination) to 1 (matching)
    values: Floats  # (trials, indicators) NaN on items with no look at a question or at an option


def check_indicator_requirements(gaze: Gaze) -> None:
    # A target alone is no set of options, so distractors are required.
    if not {QUESTION, DISTRACTOR} <= set(gaze.defined_roles):
        raise Unavailable(
            "Telling strategies apart needs a question and answer options. Give AOIs the roles "
            "question, target and distractor, in aois.csv or on the AOIs page."
        )
    if not find_eligible_items(gaze).any():
        raise Unavailable(
            "No item has fixations on both a question and an option. Check that the AOIs lie "
            "where participants looked, on the AOIs page."
        )


def find_eligible_items(gaze: Gaze) -> Bools:
    """Return (items,) whether an item has fixations on both a question and an option."""
    roles = (gaze.role[gaze.get_item_fixation_slice(item)] for item in range(gaze.n_items))
    return np.array([(role == QUESTION).any() and _is_option(role).any() for role in roles])


def compute_indicators(gaze: Gaze) -> StrategyIndicators:
    """Compute every trial's indicators, and its strategy index against the item's other trials."""
    names = [name for name in DIRECTIONS if gaze.has_durations or name not in DURATION_INDICATORS]
    values = np.full((gaze.n_trials, len(names) + 1), np.nan)
    items = np.flatnonzero(find_eligible_items(gaze)).tolist()
    for item in track(items, "Measuring strategy signs"):
        indicators = _compute_item_indicators(gaze, item)
        deltas = [DIRECTIONS[name] * _compute_cliffs_delta(indicators[name]) for name in names]
        columns = [*(indicators[name] for name in names), np.mean(deltas, axis=0)]
        values[gaze.get_trial_slice(item)] = np.column_stack(columns)
    return StrategyIndicators((*names, STRATEGY_INDEX), values)


def compute_group_index(trial_indices: Floats, n_item_trials: int) -> float:
    """Return a group's mean Cliff's delta against the item's other trials; NaN if there are none.

    `trial_indices` holds the strategy index of each trial in the group.
    """
    n_others = n_item_trials - len(trial_indices)
    return float(trial_indices.mean() * (n_item_trials - 1) / n_others) if n_others else np.nan


def get_strategy_label(strategy_index: float) -> str | None:
    if np.isnan(strategy_index):
        return None
    if abs(strategy_index) < LABEL_THRESHOLD:
        return NEUTRAL
    return MATCHING if strategy_index > 0 else ELIMINATION


def compute_group_means(group: Ints, values: Floats, n_groups: int) -> Floats:
    """Return (groups, columns) means of the finite `values`; NaN for a group with none."""
    is_observed = np.isfinite(values)
    sums, counts = (
        np.array([np.bincount(group, column, n_groups) for column in part.T], float).T
        for part in (np.where(is_observed, values, 0), is_observed)
    )
    with np.errstate(invalid="ignore"):
        return sums / counts


def list_block_trials(gaze: Gaze, block_codes: Ints, n_blocks: int) -> list[Ints]:
    """List each block's trials, and last all trials. `block_codes` is (participants, items)."""
    codes = block_codes[gaze.trial_participant, gaze.trial_item]
    return [*(np.flatnonzero(codes == code) for code in range(n_blocks)), np.arange(gaze.n_trials)]


def _is_option(role: Ints) -> Bools:
    return (role == TARGET) | (role == DISTRACTOR)


def _compute_item_indicators(gaze: Gaze, item: int) -> dict[str, Floats]:
    fixation_slice = gaze.get_item_fixation_slice(item)
    starts = gaze.offsets[gaze.get_trial_slice(item)] - fixation_slice.start
    role, duration = gaze.role[fixation_slice], gaze.duration_ms[fixation_slice]
    n_trials, n_aois = len(starts), len(gaze.aoi_names)
    trial = np.repeat(np.arange(n_trials), np.diff(starts, append=len(role)))
    is_question, is_option = role == QUESTION, _is_option(role)

    def has_occurred(mask: Bools) -> Bools:
        """Whether `mask` holds for this fixation or an earlier one of its trial."""
        counts = np.cumsum(mask)
        return counts > (counts - mask)[starts][trial]

    def sum_durations(mask: Bools) -> Floats:
        return np.add.reduceat(duration * mask, starts)

    # A fixation elsewhere is skipped: question, elsewhere, option is one toggle.
    kept_trial, side = trial[is_question | is_option], is_option[is_question | is_option]
    is_toggle = (side[1:] != side[:-1]) & (kept_trial[1:] == kept_trial[:-1])
    toggles = np.bincount(kept_trial[1:], is_toggle, n_trials)
    visits = np.unique(trial[is_option] * n_aois + gaze.aoi[fixation_slice][is_option])
    has_left_question = has_occurred(is_option & has_occurred(is_question))
    total_ms = np.add.reduceat(duration, starts)
    return {
        "toggles": toggles,
        "toggles_per_second": 1000 * toggles / total_ms,
        "question_share": sum_durations(is_question) / total_ms,
        "first_stay_ms": sum_durations(is_question & ~has_left_question),
        "share_before_options": sum_durations(~has_occurred(is_option)) / total_ms,
        "options_visited": np.bincount(visits // n_aois, minlength=n_trials).astype(float),
    }


def _compute_cliffs_delta(values: Floats) -> Floats:
    """Return the share of the other values that lie below each one, minus the share above."""
    ordered = np.sort(values)
    n_below = ordered.searchsorted(values)
    n_above = len(values) - ordered.searchsorted(values, "right")
    return (n_below - n_above) / max(1, len(values) - 1)
