"""How a variable's levels were assigned, which decides how its labels may be permuted."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from gazedash.arrays import Bools, Floats, Ints
from gazedash.errors import Unavailable
from gazedash.stats.two_way import TwoWayDesign
from gazedash.study import Gaze

Assignment = Literal["between", "within", "item"]

MIN_UNITS_PER_LEVEL = 2
RANK_TOLERANCE = 1e-8


@dataclass(frozen=True, eq=False)
class Design:
    """The trials that are compared. Arrays are (compared trials,) unless noted.

    Attributes
    ----------
    assignment
        Whether the level belongs to the participant ("between"), varies within both participants
        and items ("within"), or belongs to the item ("item").
    level_codes : (levels,)
        The input codes of the levels that can be compared. `level` indexes them.
    trial
        The index in Gaze.
    unit
        What the level was assigned to, numbered from 0: a cluster of participants, or an item.
    block
        Trials are compared within a block: an item, or for "item" a participant.
    member
        The other index of the trial: its participant, or for "item" its item.
    cluster
        Two trials of a block with one value are dependent, and are never compared.
    stratum
        Labels are permuted only within a stratum: a stimulus list that shares no item.
    covariates : (compared trials, n_covariates)
    """

    assignment: Assignment
    level_codes: Ints
    trial: Ints
    level: Ints
    unit: Ints
    block: Ints
    member: Ints
    cluster: Ints
    stratum: Ints
    fixation_count: Ints
    fixation_time: Floats
    covariates: Floats

    @property
    def n_levels(self) -> int:
        return len(self.level_codes)

    @property
    def n_units(self) -> int:
        return int(self.unit.max()) + 1


def build_design(gaze: Gaze, level: Ints, covariates: Floats) -> Design:
    """Infer the assignment, and keep the blocks in which at least two levels can be compared.

    Parameters
    ----------
    level : (trials,) int
        Each trial's level, or -1 where it is missing.
    covariates : (participants, n_covariates) float
        A participant with a missing value is left out.

    Raises
    ------
    Unavailable
        If no block has two levels with MIN_UNITS_PER_LEVEL units each.
    """
    has_covariates = np.isfinite(covariates.sum(axis=1))
    trial: Ints = np.flatnonzero((level >= 0) & has_covariates[gaze.trial_participant])
    level, participant, item = level[trial], gaze.trial_participant[trial], gaze.trial_item[trial]
    cluster, n_levels = gaze.cluster[participant], int(level.max(initial=0)) + 1

    assignment: Assignment
    if compute_mixed_share(item, level) == 0:
        assignment, block, member, cluster, unit = "item", participant, item, item, item
    elif compute_mixed_share(cluster, level) >= 0.5:
        assignment, block, member, unit = "within", item, participant, cluster
    else:  # the few clusters that span levels count once in each, which is conservative
        assignment, block, member, unit = "between", item, participant, cluster * n_levels + level

    is_compared = _find_comparable_trials(block, level, cluster, n_levels)
    if not is_compared.any():
        raise Unavailable(
            f"No item has scanpaths of {MIN_UNITS_PER_LEVEL} independent participants at each of "
            f"two levels, and no participant has {MIN_UNITS_PER_LEVEL} items of each level of a "
            "condition that belongs to the item. Levels that share neither items nor participants "
            "cannot be told apart from their stimuli."
        )
    trial, level, unit, block, member, cluster, participant = (
        values[is_compared] for values in (trial, level, unit, block, member, cluster, participant)
    )
    unit = encode_densely(unit)
    lists = TwoWayDesign(unit, block, int(unit.max()) + 1, int(block.max()) + 1).components
    return Design(
        assignment,
        np.unique(level),
        trial,
        encode_densely(level),
        unit,
        block,
        member,
        cluster,
        stratum=lists[unit],
        fixation_count=np.diff(gaze.offsets)[trial],
        fixation_time=gaze.sum_per_trial(gaze.duration_ms)[trial],
        covariates=covariates[participant],
    )


def encode_densely(values: Ints) -> Ints:
    """Return each value's rank among the distinct values."""
    return np.unique(values, return_inverse=True)[1]


def split_indices(keys: Ints) -> dict[int, Ints]:
    """Return the indices at which each distinct key occurs, in order."""
    order = np.argsort(keys, kind="stable")
    distinct_keys, starts = np.unique(keys[order], return_index=True)
    return dict(zip(distinct_keys.tolist(), np.split(order, starts[1:]), strict=False))


def compute_mixed_share(keys: Ints, level: Ints) -> float:
    """Return the share of the distinct `keys` that occur with more than one `level`."""
    _, first, index = np.unique(keys, return_index=True, return_inverse=True)
    return len(np.unique(index[level != level[first][index]])) / max(1, len(first))


def compute_orthonormal_basis(columns: Floats) -> Floats:
    """Return (n, rank) orthonormal columns with the span of `columns`, whatever their units."""
    norms = np.linalg.norm(columns, axis=0)
    left, singular_values, _ = np.linalg.svd(columns[:, norms > 0] / norms[norms > 0], False)
    return left[:, singular_values > RANK_TOLERANCE]


def _find_comparable_trials(block: Ints, level: Ints, cluster: Ints, n_levels: int) -> Bools:
    if len(block) == 0:
        return np.zeros(0, bool)
    cell, n_clusters = block.astype(np.int64) * n_levels + level, int(cluster.max()) + 1
    unit_counts = np.bincount(
        np.unique(cell * n_clusters + cluster) // n_clusters,
        minlength=(int(block.max()) + 1) * n_levels,
    )
    is_filled = unit_counts.reshape(-1, n_levels) >= MIN_UNITS_PER_LEVEL
    return is_filled[block, level] & (is_filled.sum(axis=1) >= 2)[block]
