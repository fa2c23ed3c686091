"""Clusters: participants that share a fold, are not neighbors, and are permuted together."""

from dataclasses import replace

import numpy as np

from gazedash.arrays import Bools, Ints
from gazedash.study.gaze import Gaze

DURATION_TOLERANCE_MS = 1.0
# Relative to the SD of all positions. The first applies where varying durations agree as well.
WIDE_POSITION_TOLERANCE, NARROW_POSITION_TOLERANCE = 0.03, 0.005
MAX_COPIES = 4  # a scanpath that more trials share is a common pattern, and not a copy
MIN_COPIED_FIXATIONS = 20
# Shares of the trials of the participant with fewer: to form a cluster, and to be reported.
MIN_DUPLICATE_SHARE, MIN_OVERLAP_SHARE = 0.9, 0.2


def merge_clusters(gaze: Gaze, pairs: Ints) -> Gaze:
    """Merge the clusters of each of the (n_pairs, 2) participant index `pairs`, transitively.

    Clusters are numbered by their first participant with gaze, after those without gaze, so the
    numbers depend on neither ids nor labels.
    """
    if not len(pairs):
        return gaze
    from scipy.sparse import coo_array, csgraph  # slow to import

    n_participants = gaze.n_participants
    # Participants without gaze share a cluster, which must not connect other clusters.
    is_isolated = ~gaze.has_gaze & np.isin(np.arange(n_participants), pairs)
    edges = np.vstack([pairs, find_equal_code_pairs(np.where(is_isolated, -1, gaze.cluster))])
    graph = coo_array((np.ones(len(edges)), tuple(edges.T)), shape=(n_participants,) * 2)
    n_components, component = csgraph.connected_components(graph, directed=False)
    first_member = np.full(n_components, n_participants)
    np.minimum.at(first_member, component[gaze.has_gaze], np.flatnonzero(gaze.has_gaze))
    first_member[first_member == n_participants] = -1
    return replace(gaze, cluster=np.unique(first_member[component], return_inverse=True)[1])


def find_equal_code_pairs(codes: Ints) -> Ints:
    """Return (n_pairs, 2) indices that chain the entries with one code. -1 matches nothing."""
    order = np.argsort(codes, kind="stable")
    pairs = np.column_stack([order[:-1], order[1:]])
    return pairs[(codes[order[:-1]] == codes[order[1:]]) & (codes[order[1:]] >= 0)]


def find_near_duplicates(gaze: Gaze, min_share: float = MIN_DUPLICATE_SHARE) -> Ints:
    """Return the (n_pairs, 2) participants with `min_share` of one's scanpaths in the other's."""
    trial_pairs = _find_copied_trials(gaze)
    pairs, pair_index, copied_trial_counts = np.unique(
        np.sort(gaze.trial_participant[trial_pairs], axis=1),
        axis=0,
        return_inverse=True,
        return_counts=True,
    )
    copied_fixation_counts = np.bincount(pair_index, np.diff(gaze.offsets)[trial_pairs[:, 0]])
    trial_counts = np.bincount(gaze.trial_participant)[pairs].min(axis=1)
    return pairs[
        (copied_trial_counts >= min_share * trial_counts)
        & (copied_fixation_counts >= MIN_COPIED_FIXATIONS)
    ]


def _find_copied_trials(gaze: Gaze) -> Ints:
    """Return the (n_pairs, 2) trials of one item that agree in every fixation, up to rounding."""
    starts, lengths = gaze.offsets[:-1], np.diff(gaze.offsets)
    has_varying_durations = (
        np.maximum.reduceat(gaze.duration_ms, starts)
        - np.minimum.reduceat(gaze.duration_ms, starts)
        > 2 * DURATION_TOLERANCE_MS
    )
    total_ms = gaze.sum_per_trial(gaze.duration_ms)
    # Copies are adjacent in this order, or nearly so.
    sort_key = np.where(has_varying_durations, total_ms, gaze.sum_per_trial(gaze.x))
    order = np.lexsort([sort_key, lengths, gaze.trial_item])
    pairs = np.vstack(
        [np.column_stack([order[:-lag], order[lag:]]) for lag in range(1, MAX_COPIES + 1)]
    )
    first, second = pairs.T
    pairs = pairs[
        (gaze.trial_item[first] == gaze.trial_item[second])
        & (lengths[first] == lengths[second])
        & (has_varying_durations[first] | gaze.has_positions)
    ]
    position_sd = float(np.nanstd(gaze.x)) if gaze.has_positions else 0.0

    def compare_fixations(trial_pairs: Ints, rank: int) -> Bools:
        left, right = (starts[trial_pairs] + np.minimum(rank, lengths[trial_pairs] - 1)).T
        is_equal = np.abs(gaze.duration_ms[left] - gaze.duration_ms[right]) <= DURATION_TOLERANCE_MS
        if not gaze.has_positions:
            return is_equal & (gaze.aoi[left] == gaze.aoi[right])
        distance = np.maximum(*(np.abs(axis[left] - axis[right]) for axis in (gaze.x, gaze.y)))
        is_wide = has_varying_durations[trial_pairs[:, 0]]
        tolerance = np.where(is_wide, WIDE_POSITION_TOLERANCE, NARROW_POSITION_TOLERANCE)
        lack_positions = np.isnan(gaze.x[left]) & np.isnan(gaze.x[right]) & is_wide
        return is_equal & ((distance <= tolerance * position_sd) | lack_positions)

    rank = 0
    while len(pairs) and rank < lengths[pairs].max():
        pairs = pairs[compare_fixations(pairs, rank)]
        rank += 1
    match_counts = np.bincount(pairs.ravel(), minlength=gaze.n_trials)
    return pairs[match_counts[pairs].max(axis=1) < MAX_COPIES]
