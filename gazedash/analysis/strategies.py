"""Representative scanpaths: those that most participants list among their most similar."""

from dataclasses import dataclass

import numpy as np

from gazedash.analysis.neighbors.graph import NeighborGraph
from gazedash.analysis.neighbors.queries import list_neighbor_edges
from gazedash.analysis.sequences import Sequences
from gazedash.arrays import Ints
from gazedash.study import Gaze

# Summed float similarities that agree to this many decimals are tied.
TIE_DECIMALS = 9


@dataclass(frozen=True, eq=False)
class Representatives:
    """One item's representatives, by round. Trials are indexed from the item's first."""

    trial: Ints  # (representatives,)
    reference_counts: Ints
    group: Ints  # (trials,) the round of the representative whose group holds the trial, or -1


def select_representatives(
    gaze: Gaze, graph: NeighborGraph, sequences: Sequences, item: int, list_size: int, n_rounds: int
) -> Representatives:
    """Greedily take the scanpath with the most references, and remove its group.

    Ties go to the higher summed similarity, then to the first of `sequences` in alphabetical
    order. A participant's own cluster gives no reference.
    """
    node, first_trial = graph.items[item].node, gaze.get_trial_slice(item).start
    group = np.full(len(node), -1)
    if len(node) == 0:
        return Representatives(group, group, group)
    source, target, score = list_neighbor_edges(graph, item, list_size)
    cluster = graph.cluster[graph.items[item].participant_index].astype(np.int64)
    # Edges lead to nodes, which identical scanpaths share. A key is one node and one cluster.
    keys, trial_key = np.unique(cluster * len(node) + node, return_inverse=True)
    edge_keys = cluster[source] * len(node) + target
    edge_key = keys.searchsorted(edge_keys).clip(max=len(keys) - 1)
    is_within_cluster = keys[edge_key] == edge_keys

    def sum_incoming(weights: np.ndarray) -> np.ndarray:
        """Return (trials,) the sum over edges from other clusters."""
        own = np.bincount(edge_key, weights * is_within_cluster, len(keys))
        return (np.bincount(target, weights, len(node))[node] - own[trial_key]) * (group < 0)

    trials, reference_counts = [], []
    for round_index in range(n_rounds):
        is_active = group[source] < 0
        counts = sum_incoming(is_active)
        if not counts.any():
            break
        candidates = np.flatnonzero(counts == counts.max())
        sums = sum_incoming(is_active * score)[candidates].round(TIE_DECIMALS)
        candidates = candidates[sums == sums.max()]
        trial = min(zip(sequences.decode(first_trial + candidates), candidates, strict=True))[1]
        group[source[is_active & (target == node[trial])]] = round_index
        group[(group < 0) & (node == node[trial])] = round_index
        trials.append(trial)
        reference_counts.append(counts[trial])
    return Representatives(np.array(trials, int), np.array(reference_counts, int), group)
