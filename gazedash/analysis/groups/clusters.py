"""Cluster-based permutation tests (Maris and Oostenveld, 2007) of density maps and time courses."""

from dataclasses import dataclass, replace

import numpy as np

from gazedash.analysis.groups.contrasts import (
    ESTIMATE_COLUMNS,
    Contrast,
    build_contrast,
    compute_control_p,
)
from gazedash.analysis.groups.design import Design
from gazedash.analysis.groups.features import locate_trials
from gazedash.analysis.metrics.aois import AoiMetrics
from gazedash.analysis.spaces import NO_STATE, States
from gazedash.arrays import Bools, Floats, Ints
from gazedash.errors import Unavailable
from gazedash.progress import track
from gazedash.stats.permutations import compute_p_value, map_permutations
from gazedash.study import Gaze

CLUSTER_FORMING_P = 0.05  # two-sided
PERMUTATION_BATCH_SIZE = 256
MAP_CELLS = 48  # along the longer side
BLUR_CELLS = 1.5  # the Gaussian's SD
# Cells with less than this multiple of an even spread have too few fixations for a t statistic.
MIN_DENSITY = 0.2
# Likewise, a share this close to 0 or 1 is so skewed that a small level often has no variance.
MIN_SHARE = 0.05
MAX_TIME_COURSE_STATES = 12
TIME_BINS = 40

_TOO_FEW_UNITS = (
    "Too few participants have both sides of this comparison here. A condition that belongs to the "
    "item can be compared only over all items."
)


@dataclass(frozen=True, eq=False)
class ClusterTest:
    """A grid of differences: y × x for a map, or state × time for time courses."""

    row_values: np.ndarray  # (rows,) the cells' centers, or the state indices
    column_values: Floats  # (columns,)
    estimates: Floats  # (rows, columns, len(ESTIMATE_COLUMNS))
    cluster: Ints  # (rows, columns) numbered from 1 by descending mass; 0 outside every cluster
    p: Floats  # (clusters,) corrected across the grid
    p_uncontrolled: Floats  # (clusters,) without the control for the amount of gaze


def compare_densities(
    gaze: Gaze, design: Design, level: int, item: int | None, n_permutations: int, seed: int
) -> ClusterTest:
    """Compare the share of fixation time in each screen cell, as a multiple of an even spread.

    With `item` None, a unit's map is the mean over its trials. A cluster's p is at least that of
    its summed density at equal amounts of gaze.
    """
    from scipy.ndimage import gaussian_filter  # slow to import
    from scipy.sparse import csr_array

    y_edges, x_edges = _compute_map_edges(gaze)
    shape = (len(y_edges) - 1, len(x_edges) - 1)
    trial = gaze.expand_to_fixations(np.arange(gaze.n_trials))
    row, column = np.digitize(gaze.y, y_edges) - 1, np.digitize(gaze.x, x_edges) - 1
    is_mapped = (row >= 0) & (row < shape[0]) & (column >= 0) & (column < shape[1])
    if item is not None:
        is_mapped &= gaze.trial_item[trial] == item
    mapped_trial, trial_row = np.unique(trial[is_mapped], return_inverse=True)
    duration_ms, n_cells = gaze.duration_ms[is_mapped], shape[0] * shape[1]
    share = n_cells * duration_ms / np.bincount(trial_row, duration_ms)[trial_row]
    cell = (row * shape[1] + column)[is_mapped]
    rows, index = locate_trials(design, mapped_trial)
    maps = csr_array((share, (trial_row, cell)), (len(mapped_trial), n_cells))[rows]
    if (contrast := build_contrast(design, level, index, maps)) is None:
        raise Unavailable(_TOO_FEW_UNITS)

    def apply_blur(values: Floats) -> Floats:
        grids = values.astype(float).reshape(-1, *shape)
        return gaussian_filter(grids, BLUR_CELLS, axes=(1, 2)).reshape(values.shape)

    contrast = replace(
        contrast, y=apply_blur(contrast.y), grand_mean=apply_blur(contrast.grand_mean)
    )
    estimates = contrast.estimate()
    tested = contrast.with_values(contrast.y * (contrast.grand_mean >= MIN_DENSITY))
    cluster, p_uncontrolled = _test_clusters(tested, shape, True, n_permutations, seed)
    p = p_uncontrolled
    if len(p):
        masks = cluster.ravel() == np.arange(1, 1 + len(p))[:, None]
        difference = masks @ estimates[:, ESTIMATE_COLUMNS.index("difference")]
        p = np.maximum(
            p, compute_control_p(design, level, index, maps @ apply_blur(masks).T, difference)
        )
    y_centers, x_centers = ((edges[1:] + edges[:-1]) / 2 for edges in (y_edges, x_edges))
    return ClusterTest(
        y_centers, x_centers, estimates.reshape(*shape, -1), cluster, p, p_uncontrolled
    )


def compare_time_courses(
    gaze: Gaze,
    design: Design,
    level: int,
    states: States,
    metrics: AoiMetrics,
    n_permutations: int,
    seed: int,
) -> ClusterTest:
    """Compare each state's share of the fixation time in each bin of time since the onset.

    The bins end at the median trial's last fixation. A trial counts only in the bins where it has a
    fixation. The states are the MAX_TIME_COURSE_STATES of `metrics` with the most fixations.
    """
    counts = np.bincount(states.state[states.state != NO_STATE], minlength=len(states.names))
    candidates = np.unique(metrics.state)
    by_count = candidates[np.argsort(-counts[candidates], kind="stable")]
    selected_states = np.sort(by_count[:MAX_TIME_COURSE_STATES])
    state_column = np.full(len(states.names), len(selected_states))
    state_column[selected_states] = np.arange(len(selected_states))

    start_ms = gaze.time_from_onset_ms
    end_ms = start_ms + gaze.duration_ms
    if not gaze.has_durations:  # time is then counted in fixations
        start_ms = np.arange(len(start_ms)) - gaze.expand_to_fixations(gaze.offsets[:-1])
        end_ms = start_ms + 1
    first_ms = max(0, start_ms[gaze.offsets[design.trial]].min())
    last_ms = np.quantile(end_ms[gaze.offsets[design.trial + 1] - 1], 0.5, method="lower")
    n_bins = TIME_BINS if gaze.has_durations else min(TIME_BINS, int(last_ms))
    edges = np.linspace(first_ms, last_ms, n_bins + 1)
    trial = gaze.expand_to_fixations(np.arange(gaze.n_trials))
    fixation, index = locate_trials(design, np.where(states.state == NO_STATE, -1, trial))
    start_ms, end_ms = start_ms[fixation], end_ms[fixation]
    n_trials, n_columns = len(design.trial), len(selected_states) + 1
    cell = index * n_columns + state_column[states.state[fixation]]

    overall = build_contrast(design, level, np.arange(n_trials), np.zeros((n_trials, 1)))
    if overall is None:
        raise Unavailable(_TOO_FEW_UNITS)
    shape = (len(selected_states), n_bins)
    estimates = np.full((*shape, len(ESTIMATE_COLUMNS)), np.nan)
    y = np.zeros((len(overall.key), *shape))  # a unit without data in a bin adds nothing to it
    for bin_index in track(range(n_bins), "Averaging time bins"):
        low, high = edges[bin_index : bin_index + 2]
        inside = np.flatnonzero((start_ms < high) & (end_ms > low))
        overlap_ms = np.minimum(end_ms[inside], high) - np.maximum(start_ms[inside], low)
        dwell_ms = np.bincount(cell[inside], overlap_ms, n_trials * n_columns).reshape(n_trials, -1)
        observed = np.flatnonzero(dwell_ms.any(axis=1))
        shares = dwell_ms[observed, :-1] / dwell_ms[observed].sum(axis=1, keepdims=True)
        contrast = build_contrast(design, level, observed, shares)
        if contrast is not None and contrast.is_paired == overall.is_paired:
            estimates[:, bin_index] = contrast.estimate()
            is_tested = np.abs(contrast.grand_mean - 0.5) <= 0.5 - MIN_SHARE
            y[np.searchsorted(overall.key, contrast.key), :, bin_index] = contrast.y * is_tested
    tested = overall.with_values(y.reshape(len(y), -1))
    cluster, p = _test_clusters(tested, shape, False, n_permutations, seed)
    return ClusterTest(selected_states, (edges[1:] + edges[:-1]) / 2, estimates, cluster, p, p)


def _test_clusters(
    contrast: Contrast, shape: tuple[int, int], connects_rows: bool, n_permutations: int, seed: int
) -> tuple[Ints, Floats]:
    """Return the clusters of the real labels, and the p of each against the largest mass."""
    from scipy.ndimage import label  # slow to import
    from scipy.special import stdtrit

    threshold = stdtrit(len(contrast.x) - contrast.basis.shape[1] - 1, 1 - CLUSTER_FORMING_P / 2)
    structure: Bools = np.zeros((3, 3, 3), bool)  # no neighbors along the axis of labelings
    structure[1, 1, :] = True
    structure[1, ::2, 1] = connects_rows
    labelings = contrast.permute_labels(n_permutations, seed)

    def find_clusters(rows: Ints) -> tuple[Ints, Floats]:
        t = contrast.compute_t(labelings[rows]).reshape(-1, *shape)
        positive, n_positive = label(t > threshold, structure)
        negative, _ = label(t < -threshold, structure)
        cluster = np.where(negative, negative + n_positive, positive)
        mass = np.bincount(cluster.ravel(), np.abs(t).ravel()).astype(float).round(5)
        mass[0] = 0
        return cluster, mass

    def find_largest_masses(rows: Ints) -> Floats:
        cluster, mass = find_clusters(rows)
        return mass[cluster].max(axis=(1, 2))

    largest_masses = map_permutations(
        find_largest_masses, np.arange(len(labelings)), PERMUTATION_BATCH_SIZE, "Permuting labels"
    )
    cluster, mass = find_clusters(np.zeros(1, int))
    order = np.argsort(-mass[1:], kind="stable")
    p = [compute_p_value(np.append(value, largest_masses[1:])) for value in mass[1:][order]]
    return np.append(0, 1 + np.argsort(order))[cluster[0]], np.array(p, float)


def _compute_map_edges(gaze: Gaze) -> tuple[Floats, Floats]:
    """Return the cells' edges along y and x: over the screen, or else nearly all fixations."""
    if gaze.screen is not None:
        low, high = np.zeros(2), np.array(gaze.screen[::-1], float)
    else:
        low, high = np.nanquantile([gaze.y, gaze.x], [0.005, 0.995], axis=1)
        padding = 0.05 * ((high - low).max() or 1)
        low, high = low - padding, high + padding
    n_cells = np.ceil(MAP_CELLS * (high - low) / (high - low).max()).astype(int).clip(2, MAP_CELLS)
    y_edges, x_edges = map(np.linspace, low, high, n_cells + 1)
    return y_edges, x_edges
