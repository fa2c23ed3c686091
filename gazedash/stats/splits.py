"""Seeded cross-validation folds that keep clusters together."""

import numpy as np

from gazedash.arrays import Ints


def assign_folds(clusters: Ints, n_folds: int, seed: int, strata: Ints | None = None) -> Ints:
    """Return each participant's fold. The members of a cluster share one.

    With `strata` (n,), each stratum is spread evenly over the folds, and a cluster counts in the
    stratum of its first member.
    """
    _, first, unit = np.unique(clusters, return_index=True, return_inverse=True)
    rank = np.random.default_rng(seed).permutation(len(first))
    if strata is not None:
        # Strata are ordered by their first member, so that renaming a level changes no fold.
        _, stratum_start, stratum = np.unique(strata, return_index=True, return_inverse=True)
        rank = np.argsort(np.lexsort([rank, stratum_start[stratum[first]]]))
    return (rank % n_folds)[unit]
