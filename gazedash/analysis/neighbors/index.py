"""k-nearest-neighbor means on a chunk of items, for any subset of reference trials."""

import numpy as np

from gazedash.analysis.neighbors.adjacency import build_adjacency
from gazedash.analysis.neighbors.graph import ItemChunk, ItemGraph, NeighborGraph
from gazedash.analysis.similarity import compute_score_matrix
from gazedash.arrays import Bools, Floats, Ints
from gazedash.kernels.neighbors import (
    add_neighbor_means,
    count_listed_references,
    restrict_permutations,
    restrict_sparse_permutations,
)

# Walking a cycle to the next participant who has the item takes 1 / density steps.
MIN_DENSITY_TO_WALK = 1 / 3


class NeighborIndex:
    """A chunk's scanpaths, with adjacency lists that reach `k` references of other clusters.

    Parameters
    ----------
    graph : NeighborGraph
    chunk : ItemChunk
    reference_mask, query_mask : ndarray of bool, shape (n_participants, n_items)
        The trials that may be neighbors, and those that get a row. Every reference must also be a
        query.
    k : int
        The largest number of neighbors that will be requested.

    Attributes
    ----------
    participant_index, item, node : ndarray of shape (n_rows,)
        The queries that have a scanpath, by item and then participant.
    is_isolated : ndarray of bool, shape (n_rows,)
        Whether the row has no neighbor with a positive similarity.
    adjacency : Adjacency
    """

    def __init__(
        self,
        graph: NeighborGraph,
        chunk: ItemChunk,
        reference_mask: Bools,
        query_mask: Bools,
        k: int,
    ) -> None:
        is_query = query_mask[chunk.participant_index, chunk.item]
        self.participant_index = chunk.participant_index[is_query]
        self.item, self.node = chunk.item[is_query], chunk.node[is_query]
        self._chunk_item = self.item - chunk.items.start
        self._is_present = np.zeros((len(chunk.node_offsets) - 1, graph.n_participants), bool)
        self._is_present[self._chunk_item, self.participant_index] = True
        is_reference = reference_mask[self.participant_index, self.item]
        self._node_size = np.bincount(self.node[is_reference], minlength=chunk.node_offsets[-1])
        cluster = graph.cluster[self.participant_index]
        cluster_rows, cluster_offsets = _group_rows(cluster, self.item)
        self._rows = self._node_size, self.node, is_reference, cluster_rows, cluster_offsets

        self.adjacency = chunk.adjacency
        counts = self._count_references(k)
        is_short = (counts < k) & ~self.adjacency.is_complete[self.node]
        if is_short.any():
            depth = k + int(np.diff(cluster_offsets).max())
            for item in np.unique(self.item[is_short]):
                nodes = np.unique(self.node[is_short & (self.item == item)])
                first_node = chunk.node_offsets[item - chunk.items.start]
                self._extend_lists(graph.items[item], first_node, nodes, depth)
            counts = self._count_references(1)
        self.is_isolated: Bools = counts == 0

    def add_means(self, values: Floats, k_values: Ints, target: Ints, out: Floats) -> None:
        """Add each row's similarity-weighted mean of its k nearest references' values to `out`.

        An isolated row adds nothing.

        Parameters
        ----------
        values : ndarray of shape (n_rows, n_lanes)
            A lane is one set of values, such as one permutation.
        k_values : ndarray of shape (n_k,)
            Ascending, and at most the `k` of the constructor.
        target : ndarray of shape (n_rows, n_lanes) or (n_rows, 1)
            The index into the first axis of `out`.
        out : ndarray of shape (n_targets, n_lanes, n_k)
        """
        lists = self.adjacency
        add_neighbor_means(
            *(lists.start, lists.stop, lists.neighbor, lists.score),
            *self._rows,
            np.ascontiguousarray(values, float),
            np.array(k_values, np.intp),
            np.ascontiguousarray(target, np.intp),
            out,
        )

    def restrict_permutations(self, permutations: Ints) -> Ints:
        """Restrict `permutations` (n_permutations, n_participants) to the rows of each item.

        Returns (n_rows, n_permutations): the participant who receives each row's scanpath.
        """
        receiver = np.empty((len(self.participant_index), len(permutations)), np.intp)
        participants, item, is_present = self.participant_index, self._chunk_item, self._is_present
        if 0 < len(item) < MIN_DENSITY_TO_WALK * is_present.size:
            rows = participants.argsort()
            offsets = participants[rows].searchsorted(np.arange(is_present.shape[1] + 1))
            restrict_sparse_permutations(permutations, rows, offsets, item, receiver)
        else:
            restrict_permutations(permutations, participants, item, is_present, receiver)
        return receiver

    def _count_references(self, max_count: int) -> Ints:
        lists, counts = self.adjacency, np.empty(len(self.node), np.intp)
        count_listed_references(
            lists.start, lists.stop, lists.neighbor, *self._rows, max_count, counts
        )
        return counts

    def _extend_lists(self, item: ItemGraph, first_node: int, nodes: Ints, depth: int) -> None:
        """Compare `nodes` with all references of their item again, and list `depth` of them."""
        scanpaths = item.scanpaths
        node_size = self._node_size[first_node : first_node + len(scanpaths)]
        if len(columns := np.flatnonzero(node_size)):
            rows = scanpaths.select(nodes - first_node)
            scores = compute_score_matrix(rows, scanpaths.select(columns))
            lists = build_adjacency(scores, node_size[columns], rows.max_score, depth, len(columns))
            self.adjacency = self.adjacency.replace_lists(nodes, lists, first_node + columns)


def sum_other_clusters(values: Floats, cluster: Ints, item: Ints | None = None) -> Floats:
    """Return, for each row of `values` (n_rows, ...), the sum of the rows of other clusters.

    With `item` (n_rows,), only rows of the same item count.
    """
    item = np.zeros(len(values), int) if item is None else item
    return _sum_groups(values, item) - _sum_groups(values, cluster, item)


def _sum_groups(values: Floats, *labels: Ints) -> Floats:
    """Return, for each row of `values`, the sum of the rows with the same `labels`."""
    rows, offsets = _group_rows(*labels)
    if len(offsets) > len(rows):
        return values
    if len(offsets) == 2:
        return np.broadcast_to(values.sum(axis=0), values.shape)
    sums = np.empty_like(values)
    sums[rows] = np.add.reduceat(values[rows], offsets[:-1]).repeat(np.diff(offsets), axis=0)
    return sums


def _group_rows(*labels: Ints) -> tuple[Ints, Ints]:
    """Return the rows sorted by `labels`, the last first, and the offsets of the groups in them."""
    rows = np.lexsort(labels)
    sorted_labels = np.array(labels)[:, rows]
    is_boundary = np.ones(len(rows) + 1, bool)
    is_boundary[1:-1] = (sorted_labels[:, 1:] != sorted_labels[:, :-1]).any(axis=0)
    return rows, np.flatnonzero(is_boundary)
