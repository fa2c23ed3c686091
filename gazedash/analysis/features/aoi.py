"""Dwell shares and latencies: of each item's AOIs, and of the roles across items."""

from typing import Any

import numpy as np

from gazedash.analysis.features.protocol import (
    Block,
    FeatureFamily,
    FeatureParameters,
    ItemBatch,
    TrialFeatures,
)
from gazedash.arrays import Ints
from gazedash.study import ROLES, Gaze

METRICS = ("dwell share", "earliness of the first look", "lateness of the last look")


def extract_aoi_metrics(batch: ItemBatch) -> TrialFeatures:
    gaze = batch.gaze
    values = compute_region_metrics(gaze, gaze.aoi + 1, len(gaze.aoi_names) + 1)
    return TrialFeatures(values, np.ones(gaze.n_trials, bool))


def extract_role_metrics(batch: ItemBatch) -> TrialFeatures:
    gaze = batch.gaze
    values = compute_region_metrics(gaze, gaze.role, len(ROLES)).toarray()
    names = tuple(f"{role}: {metric}" for role in ROLES for metric in METRICS)
    return TrialFeatures(values, np.ones(gaze.n_trials, bool), names)


def compute_region_metrics(gaze: Gaze, region: Ints, n_regions: int) -> Any:
    """Return a sparse (trials, n_regions * 3) array of METRICS, which are 0 without a fixation.

    The dwell share is square-rooted. Times are the midpoints of fixations, as shares of the trial's
    summed fixation time.
    """
    from scipy.sparse import csr_array  # slow to import

    share = gaze.duration_ms / gaze.expand_to_fixations(gaze.sum_per_trial(gaze.duration_ms))
    trial = gaze.expand_to_fixations(np.arange(gaze.n_trials))
    midpoint = np.cumsum(share) - share / 2 - trial  # the shares of each trial sum to 1
    key = trial * n_regions + region
    order = np.argsort(key, kind="stable")
    starts = np.flatnonzero(np.diff(key[order], prepend=-1))
    first, last = order[starts], order[np.append(starts[1:], len(order)) - 1]
    values = np.column_stack(
        [np.sqrt(np.add.reduceat(share[order], starts)), 1 - midpoint[first], midpoint[last]]
    )
    columns = len(METRICS) * region[first, None].astype(int) + np.arange(len(METRICS))
    return csr_array(
        (values.ravel(), (trial[first].repeat(len(METRICS)), columns.ravel())),
        (gaze.n_trials, n_regions * len(METRICS)),
    )


def list_blocks(parameters: FeatureParameters) -> list[Block]:
    by_item = [Block("AOIs", "item", extract_aoi_metrics)] if parameters.has_aois else []
    shared = [Block("roles", "shared", extract_role_metrics)] if parameters.has_roles else []
    return by_item + shared


AOI = FeatureFamily("aoi", "AOI", "dwell shares and latencies of AOIs", list_blocks)
