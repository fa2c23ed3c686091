"""Neighbor queries: for one trial, for all trials of an item, and for new scanpaths."""

from dataclasses import dataclass

import numpy as np

from gazedash.analysis.neighbors.graph import NeighborGraph
from gazedash.analysis.neighbors.index import NeighborIndex
from gazedash.analysis.similarity import Scanpaths, compute_similarity_matrix
from gazedash.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class NearestNeighbors:
    """One trial's neighbors, most similar first. The prediction is `weight @ their outcomes`."""

    participant_index: Ints
    similarity: Floats
    share: Floats  # of a rank: 1, or less for those tied at rank k
    weight: Floats  # share times similarity, normalized to sum to 1


def find_nearest_neighbors(
    graph: NeighborGraph, item: int, participant_index: int, k: int, reference_mask: Bools
) -> NearestNeighbors:
    """Return a participant's k nearest neighbors on an item, among `reference_mask`.

    The result is empty if the participant has no scanpath on the item, or no positive similarity.
    """
    item_graph = graph.items[item]
    participants, scanpaths = item_graph.participant_index, item_graph.scanpaths
    own_node = item_graph.node[participants == participant_index]
    is_other = graph.cluster[participants] != graph.cluster[participant_index]
    candidates = np.flatnonzero(reference_mask[participants] & is_other)
    if len(own_node) == 0 or len(candidates) == 0:
        return NearestNeighbors(candidates[:0], np.empty(0), np.empty(0), np.empty(0))
    similarity = compute_similarity_matrix(
        scanpaths.select(own_node), scanpaths.select(item_graph.node[candidates])
    )[0]
    share = compute_rank_shares(similarity, k)
    order = np.argsort(-similarity, kind="stable")[: np.count_nonzero(share)]
    weight = (similarity * share)[order]
    return NearestNeighbors(
        participants[candidates[order]], similarity[order], share[order], weight / weight.sum()
    )


def predict_from_references(
    queries: Scanpaths, references: Scanpaths, values: Floats, k: int
) -> Floats:
    """Return each query's weighted mean of its k nearest references' `values`; NaN with none."""
    if len(queries) == 0 or len(references) == 0:
        return np.full(len(queries), np.nan)
    similarity = compute_similarity_matrix(queries, references)
    weights = similarity * compute_rank_shares(similarity, k)
    totals = weights.sum(axis=1)
    return weights @ values / np.where(totals > 0, totals, np.nan)


def compute_rank_shares(similarity: Floats, k: int) -> Floats:
    """Return each candidate's share of the first k ranks, along the last axis of `similarity`.

    Candidates tied at rank k share the remaining ranks. A similarity of 0 or less has no share.
    """
    kth = max(0, similarity.shape[-1] - k)
    threshold = np.partition(similarity, kth, axis=-1)[..., kth, None]
    is_above, is_tied = similarity > threshold, similarity == threshold
    tie_share = (k - is_above.sum(axis=-1, keepdims=True)) / is_tied.sum(axis=-1, keepdims=True)
    return np.where(similarity > 0, is_above + is_tied * np.minimum(1, tie_share), 0.0)


def list_neighbor_edges(graph: NeighborGraph, item: int, k: int) -> tuple[Ints, Ints, Floats]:
    """List each trial's k most similar trials outside its cluster, with whole ties at rank k.

    Returns
    -------
    source : ndarray of shape (n_edges,)
        The index of the trial within the item, ascending.
    target : ndarray of shape (n_edges,)
        The node that it lists, which holds at least one trial of another cluster.
    score : ndarray of shape (n_edges,)
        Positive, and descending within a source.
    """
    trial_mask = graph.has_scanpath
    index = NeighborIndex(graph, graph.merge_items(item, item + 1), trial_mask, trial_mask, k)
    lists, node_size = index.adjacency, np.bincount(index.node)
    cluster = graph.cluster[index.participant_index].astype(np.int64)
    length = (lists.stop - lists.start)[index.node]
    first_edge = np.cumsum(length) - length
    source = np.repeat(np.arange(len(length)), length)
    edge = (lists.start[index.node] - first_edge)[source] + np.arange(len(source))
    target, score = lists.neighbor[edge].astype(np.intp), lists.score[edge]

    own_keys = np.sort(cluster * len(node_size) + index.node)
    keys = cluster[source] * len(node_size) + target
    n_own = own_keys.searchsorted(keys, "right") - own_keys.searchsorted(keys)
    n_others = node_size[target] - n_own
    n_before = np.cumsum(n_others) - n_others
    starts_tie = np.ones(len(source), bool)
    starts_tie[1:] = (source[1:] != source[:-1]) | (score[1:] != score[:-1])
    n_ahead = np.maximum.accumulate(n_before * starts_tie) - n_before[first_edge[source]]
    is_listed = (n_ahead < k) & (n_others > 0)
    return source[is_listed], target[is_listed], score[is_listed]
