"""Training and test sets, and the training participants from whom features are learned."""

from dataclasses import dataclass

import numpy as np

from gazedash.arrays import Bools, Floats, Ints
from gazedash.errors import Unavailable
from gazedash.stats.metrics import has_variance
from gazedash.stats.splits import assign_folds
from gazedash.stats.verdict import MIN_PARTICIPANTS
from gazedash.study import Gaze

# Kernels have one column per reference, so time and memory are linear in participants beyond it.
MAX_REFERENCES = 500


@dataclass(frozen=True, eq=False)
class Splits:
    """Masks of shape (splits, participants). No participant is tested twice."""

    training: Bools
    test: Bools

    @property
    def folds(self) -> Ints:
        """(participants,) the split that tests each, or −1."""
        return np.where(self.test.any(axis=0), self.test.argmax(axis=0), -1)


def check_target_values(values: Floats, clusters: Ints) -> None:
    """Raise Unavailable unless the finite `values` (participants,) can be cross-validated."""
    is_observed = np.isfinite(values)
    n_clusters = len(np.unique(clusters[is_observed]))
    if n_clusters < MIN_PARTICIPANTS:
        raise Unavailable(
            f"At least {MIN_PARTICIPANTS} independent participants with fixations and a value to "
            f"predict are required; got {n_clusters}. Add participants, or their values."
        )
    if not has_variance(values[is_observed]):
        raise Unavailable("All participants have the same value, so there is nothing to predict.")


def make_cv_splits(
    values: Floats, clusters: Ints, n_folds: int, seed: int, strata: Ints | None = None
) -> Splits:
    """Split the participants with finite `values` into folds that keep clusters together."""
    check_target_values(values, clusters)
    is_observed = np.isfinite(values)
    folds = np.full(len(values), -1)
    folds[is_observed] = assign_folds(
        clusters[is_observed], n_folds, seed, None if strata is None else strata[is_observed]
    )
    test = folds == np.arange(folds.max() + 1)[:, None]
    return Splits(is_observed & ~test, test)


def select_references(gaze: Gaze, training: Bools) -> Bools:
    """Return (splits, participants) about MAX_REFERENCES of each training set, in whole clusters.

    The choice is a hash of each participant's own fixations, so it does not depend on their order,
    and overlapping training sets choose mostly the same participants.
    """
    if training.sum(axis=1).max() <= MAX_REFERENCES:
        return training
    checksums = gaze.sum_per_trial(gaze.duration_ms + np.nan_to_num(gaze.x) + np.pi * gaze.aoi)
    sums = np.bincount(gaze.trial_participant, checksums, gaze.n_participants)
    hashes = np.modf(np.abs(sums) * np.e)[0]
    references = training.copy()
    for mask in references:
        cluster_hashes = np.ones(gaze.cluster.max() + 1)
        np.minimum.at(cluster_hashes, gaze.cluster[mask], hashes[mask])
        keys = cluster_hashes[gaze.cluster]
        mask &= keys <= np.sort(keys[mask])[:MAX_REFERENCES][-1]
    return references
