"""The directed nearest-neighbor graph of each item's scanpaths. It uses no outcome."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from gazedash.analysis.neighbors.adjacency import (
    Adjacency,
    build_adjacency,
    concatenate_adjacencies,
)
from gazedash.analysis.similarity import Scanpaths
from gazedash.analysis.similarity.items import map_item_scores
from gazedash.arrays import Bools, Floats, Ints
from gazedash.study import Gaze

# Enough for k = 50 with a fold held out. NeighborIndex recomputes a list that is too short.
LIST_DEPTH = 72
MAX_LIST_LENGTH = 256
# Items are processed in chunks of about this many trials, so that small ones share a kernel call.
CHUNK_TRIALS = 1024


@dataclass(frozen=True, eq=False)
class ItemGraph:
    """One item's graph. A node is a distinct scanpath, which several trials may share."""

    participant_index: Ints  # (trials,) ascending
    node: Ints  # (trials,)
    scanpaths: Scanpaths  # one per node
    adjacency: Adjacency


@dataclass(frozen=True, eq=False)
class ItemChunk:
    """The disjoint union of the graphs of consecutive items."""

    items: slice
    item: Ints  # (trials,) ascending
    participant_index: Ints  # (trials,)
    node: Ints  # (trials,)
    node_offsets: Ints  # (items + 1,)
    adjacency: Adjacency


@dataclass(frozen=True, eq=False)
class NeighborGraph:
    """The graphs of all items. Participants of one cluster are never each other's neighbors."""

    items: tuple[ItemGraph, ...]
    cluster: Ints  # (participants,)

    @property
    def n_participants(self) -> int:
        return len(self.cluster)

    @cached_property
    def has_scanpath(self) -> Bools:
        """(participants, items)"""
        has_scanpath = np.zeros((self.n_participants, len(self.items)), bool)
        for item, item_graph in enumerate(self.items):
            has_scanpath[item_graph.participant_index, item] = True
        return has_scanpath

    @cached_property
    def has_gaze(self) -> Bools:
        """(participants,) whether each has a scanpath on any item."""
        return self.has_scanpath.sum(axis=1) > 0

    @cached_property
    def chunks(self) -> list[ItemChunk]:
        """All items, in chunks of about CHUNK_TRIALS trials or of one item."""
        n_trials = np.array([len(item.node) for item in self.items])
        labels = (np.cumsum(n_trials) - n_trials) // CHUNK_TRIALS
        starts = np.unique(labels, return_index=True)[1].tolist()
        return [self.merge_items(*bounds) for bounds in pairwise([*starts, len(self.items)])]

    def merge_items(self, start: int, stop: int) -> ItemChunk:
        items = self.items[start:stop]
        n_trials = [len(item.node) for item in items]
        node_offsets = np.cumsum([0, *(len(item.scanpaths) for item in items)])
        return ItemChunk(
            slice(start, stop),
            np.repeat(np.arange(start, stop), n_trials),
            np.concatenate([item.participant_index for item in items], dtype=np.intp),
            np.concatenate([item.node for item in items]) + node_offsets[:-1].repeat(n_trials),
            node_offsets,
            concatenate_adjacencies([item.adjacency for item in items]),
        )

    @cached_property
    def baseline_cluster(self) -> Ints:
        """`cluster`, with the clusters that have no gaze at all split into single participants."""
        is_split = ~np.isin(self.cluster, self.cluster[self.has_gaze])
        return np.where(is_split, -1 - np.arange(self.n_participants), self.cluster)


def build_neighbor_graph(gaze: Gaze, scanpaths: Scanpaths) -> NeighborGraph:
    """Compare each item's `scanpaths` (one per trial of `gaze`), and keep the best scores."""
    depth = LIST_DEPTH + min(LIST_DEPTH, int(np.bincount(gaze.cluster).max()))

    def build_item_graph(
        participant_index: Ints, node: Ints, unique: Scanpaths, scores: Ints | Floats
    ) -> ItemGraph:
        node_size = np.bincount(node, minlength=len(unique))
        adjacency = build_adjacency(scores, node_size, unique.max_score, depth, MAX_LIST_LENGTH)
        return ItemGraph(participant_index, node, unique, adjacency)

    return NeighborGraph(tuple(map_item_scores(build_item_graph, gaze, scanpaths)), gaze.cluster)
