"""Permutation tests of tables of trial features: AOI metrics, transitions and SR cells."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gazedash.analysis.groups.contrasts import (
    ESTIMATE_COLUMNS,
    Contrast,
    build_contrast,
    compute_control_p,
)
from gazedash.analysis.groups.design import Design, split_indices
from gazedash.analysis.metrics.aois import AoiMetrics
from gazedash.analysis.metrics.transitions import Transitions
from gazedash.analysis.successor.state_sequences import StateSequences, compute_trial_srs
from gazedash.arrays import Floats, Ints
from gazedash.progress import track
from gazedash.stats.permutations import compute_p_value, map_permutations
from gazedash.stats.two_way import TwoWayDesign

PERMUTATION_BATCH_SIZE = 1024
# A test is repeated with `max_permutations` if at most this many reach its statistic.
MAX_EXCEEDANCES_TO_EXTEND = 10


@dataclass(frozen=True)
class PermutationPlan:
    """The number of permutations of every test, and that of the tests with the smallest p."""

    n_permutations: int
    max_permutations: int
    seed: int


@dataclass(frozen=True, eq=False)
class FeatureTests:
    """One row per contrast and feature. A feature that does not vary has no p."""

    level: Ints  # (rows,) the level that is set against the others
    feature: Ints  # (rows,)
    estimates: Floats  # (rows, len(ESTIMATE_COLUMNS))
    p: Floats  # (rows,) the larger of `p_uncontrolled` and the p at equal amounts of gaze
    p_uncontrolled: Floats  # (rows,) two-sided, by permutation


@dataclass(frozen=True, eq=False)
class ParticipantMeans:
    """One row per participant, level and state."""

    participant: Ints
    level: Ints
    state: Ints
    values: Floats  # (rows, metrics)


def list_contrast_levels(design: Design) -> list[int]:
    """List the levels that are set against the rest. Of two levels, that is the second alone."""
    return [1] if design.n_levels == 2 else list(range(design.n_levels))


def locate_trials(design: Design, trial: Ints) -> tuple[Ints, Ints]:
    """Return the rows of `trial` that `design` compares, and their indices in `design`."""
    rows = np.flatnonzero(np.isin(trial, design.trial))
    return rows, np.searchsorted(design.trial, trial[rows])


def compare_aoi_metrics(design: Design, metrics: AoiMetrics, plan: PermutationPlan) -> FeatureTests:
    """Test every metric of every state. A feature is `state * n_metrics + metric`."""
    rows, index = locate_trials(design, metrics.trial)
    n_metrics = metrics.values.shape[1]
    samples = []
    for state, state_rows in split_indices(metrics.state[rows]).items():
        values = metrics.values[rows[state_rows]]
        is_observed = np.isfinite(values)
        for columns in split_indices(is_observed.sum(axis=0)).values():
            is_complete = is_observed[:, columns].all(axis=1)
            sample_values = values[np.ix_(is_complete, columns)]
            sample_index = index[state_rows[is_complete]]
            samples.append((state * n_metrics + columns, sample_index, sample_values))
    return _test_samples(design, samples, plan)


def compare_transitions(
    design: Design, transitions: Transitions, n_states: int, plan: PermutationPlan
) -> FeatureTests:
    """Test each transition's share of the steps, as feature `receiver * n_states + sender`."""
    trial, row = np.unique(transitions.trial, return_inverse=True)
    counts = np.zeros((len(trial), n_states**2))
    counts[row, transitions.receiver * n_states + transitions.sender] = transitions.count
    return _test_matrix(design, trial, counts / counts.sum(axis=1, keepdims=True), plan)


def compare_srs(
    design: Design, sequences: StateSequences, alpha: float, gamma: float, plan: PermutationPlan
) -> FeatureTests:
    """Test each cell of the trial SRs, as feature `receiver * n_states + sender`."""
    return _test_matrix(design, sequences.trial, compute_trial_srs(sequences, alpha, gamma), plan)


def compute_participant_means(design: Design, metrics: AoiMetrics) -> ParticipantMeans:
    """Average by participant and level, less the item effects of a level + item fit."""
    rows, index = locate_trials(design, metrics.trial)
    participant, item = design.member[index], design.block[index]
    if design.assignment == "item":
        participant, item = item, participant
    level, state, values = design.level[index], metrics.state[rows], metrics.values[rows]
    for state_rows in split_indices(state).values():
        for column in range(values.shape[1]):
            observed = state_rows[np.isfinite(values[state_rows, column])]
            if len(observed):
                items, item_index = np.unique(item[observed], return_inverse=True)
                fit = TwoWayDesign(level[observed], item_index, design.n_levels, len(items))
                effects = fit.estimate_item_effects(*fit.sum_trials(values[observed, column, None]))
                values[observed, column] -= effects[item_index, 0]

    keys, cell = np.unique([participant, level, state], axis=1, return_inverse=True)
    sums = np.column_stack([np.bincount(cell, column) for column in np.nan_to_num(values).T])
    counts = np.column_stack([np.bincount(cell, column) for column in np.isfinite(values).T])
    return ParticipantMeans(keys[0], keys[1], keys[2], sums / np.where(counts, counts, np.nan))


def _test_matrix(
    design: Design, trial: Ints, values: Floats, plan: PermutationPlan
) -> FeatureTests:
    rows, index = locate_trials(design, trial)
    return _test_samples(design, [(np.arange(values.shape[1]), index, values[rows])], plan)


def _test_samples(
    design: Design, samples: Sequence[tuple[Ints, Ints, Floats]], plan: PermutationPlan
) -> FeatureTests:
    """Test each sample: its feature numbers, its indices in `design`, and its values."""
    parts = [np.empty((0, 4 + len(ESTIMATE_COLUMNS)))]
    for feature, index, values in track(samples, "Permuting labels"):
        for level in list_contrast_levels(design):
            if (contrast := build_contrast(design, level, index, values)) is None:
                continue
            estimates = contrast.estimate()
            difference = estimates[:, ESTIMATE_COLUMNS.index("difference")]
            p = _compute_p_values(contrast, plan.n_permutations, plan.seed)
            is_extended = p * (1 + plan.n_permutations) < 1.5 + MAX_EXCEEDANCES_TO_EXTEND
            if plan.max_permutations > plan.n_permutations and is_extended.any():
                strongest = replace(contrast, y=contrast.y[:, is_extended])
                p[is_extended] = _compute_p_values(strongest, plan.max_permutations, plan.seed)
            control_p = compute_control_p(design, level, index, values, difference)
            levels = np.full(len(p), level)
            parts.append(np.column_stack([levels, feature, np.maximum(p, control_p), p, estimates]))
    table = np.vstack(parts)
    table = table[np.lexsort([table[:, 1], table[:, 0]])]
    level_index, feature_index = table[:, :2].astype(int).T
    return FeatureTests(level_index, feature_index, table[:, 4:], table[:, 2], table[:, 3])


def _compute_p_values(contrast: Contrast, n_permutations: int, seed: int) -> Floats:
    labelings = contrast.permute_labels(n_permutations, seed)
    t = map_permutations(
        lambda rows: np.abs(contrast.compute_t(labelings[rows])),
        np.arange(len(labelings)),
        PERMUTATION_BATCH_SIZE,
        "Permuting labels",
    )
    p = np.array([compute_p_value(column) for column in t.T], float)
    return np.where(contrast.y.any(axis=0), p, np.nan)
