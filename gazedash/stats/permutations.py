"""The permutation engine: seeded permutations that keep the design, and their p-values."""

from collections.abc import Callable

import numpy as np

from gazedash.arrays import Floats, Ints
from gazedash.progress import map_in_threads

# A permuted statistic within this of the real one is a tie, and counts against it.
TIE_TOLERANCE = 1e-12


def generate_permutations(
    clusters: Ints, n_permutations: int, seed: int, strata: Ints | None = None
) -> Ints:
    """Draw permutations of the participants that move clusters as units, within strata.

    A cluster is exchanged with clusters of its own size. Those whose size is unique in their
    stratum are laid end to end and reordered as blocks. A cluster that spans several strata counts
    as one cluster in each.

    Parameters
    ----------
    clusters : (n,) int
        Equal for participants who are permuted together.
    n_permutations, seed
        The first permutations for a seed do not depend on `n_permutations`.
    strata : (n,) int, optional
        Participants are exchanged only with those of the same value.

    Returns
    -------
    (1 + n_permutations, n) int32
        The identity, then the draws. `values[permutations]` gives the permuted values.
    """
    permutations = np.tile(np.arange(len(clusters), dtype=np.int32), (1 + n_permutations, 1))
    for index, members in enumerate(_list_exchangeable_sets(clusters, strata)):
        _, first, unit = np.unique(clusters[members], return_index=True, return_inverse=True)
        unit = np.argsort(np.argsort(first))[unit]  # numbered by first member, not by label
        order: Ints = np.tile(np.arange(len(first), dtype=np.int32), (n_permutations, 1))
        np.random.default_rng([seed, index] if index else seed).permuted(order, axis=1, out=order)
        if len(first) < len(members):
            order = np.argsort(np.argsort(order, axis=1)[:, unit], axis=1, kind="stable")
        permutations[1:, members[np.argsort(unit, kind="stable")]] = members[order]
    return permutations


def map_permutations(
    function: Callable[[Ints], Floats], permutations: Ints, batch_size: int, label: str
) -> Floats:
    """Apply `function` to batches of rows in threads, and concatenate along the first axis."""
    starts = range(0, len(permutations), batch_size)
    batches = [permutations[start : start + batch_size] for start in starts]
    return np.concatenate(map_in_threads(function, batches, label))


def compute_p_value(statistics: Floats) -> float | None:
    """Return the one-sided p of `statistics[0]` among the permuted `statistics[1:]`.

    None if there is no permutation, or if the real statistic is NaN.
    """
    if len(statistics) < 2 or np.isnan(statistics[0]):
        return None
    return int(np.sum(statistics >= statistics[0] - TIE_TOLERANCE)) / len(statistics)


def adjust_p_values(p: Floats) -> Floats:
    """Apply the Benjamini-Hochberg correction. NaN stays NaN, and is not counted as a test."""
    from scipy.stats import false_discovery_control  # slow to import

    adjusted = np.full(p.shape, np.nan)
    is_tested = np.isfinite(p)
    if is_tested.any():
        adjusted[is_tested] = false_discovery_control(p[is_tested])
    return adjusted


def _list_exchangeable_sets(clusters: Ints, strata: Ints | None) -> list[Ints]:
    """Return the participant indices of each set of exchangeable clusters, by first member."""
    strata = np.zeros(len(clusters), int) if strata is None else strata
    sets = []
    for stratum in np.unique(strata):
        members = np.flatnonzero(strata == stratum)
        _, unit, sizes = np.unique(clusters[members], return_inverse=True, return_counts=True)
        size_class = np.where(np.bincount(sizes)[sizes] > 1, sizes, 0)[unit]
        sets += [members[size_class == size] for size in np.unique(size_class)]
    return sorted(sets, key=lambda members: members[0])
