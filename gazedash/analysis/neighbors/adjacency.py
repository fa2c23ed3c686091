"""Adjacency lists of the highest scores in each row of a score matrix."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from gazedash.arrays import Bools, Floats, Ints
from gazedash.kernels.neighbors import count_by_score, sort_by_score

ROW_BATCH_SIZE = 512
COUNT_BITS = 32


@dataclass(frozen=True, eq=False)
class Adjacency:
    """The list of a node is `neighbor[start:stop]`, by descending score.

    A list holds all nodes of a tie or none, and only positive scores.
    """

    start: Ints  # (nodes,)
    stop: Ints
    is_complete: Bools  # (nodes,) whether the list has every node with a positive score
    neighbor: Ints  # (edges,)
    score: Floats  # (edges,) unsigned integers if the similarity measure has integer scores

    def replace_lists(self, nodes: Ints, lists: "Adjacency", columns: Ints) -> "Adjacency":
        """Return a copy in which `nodes` have `lists`, whose neighbors are indices of `columns`."""
        start, stop = self.start.copy(), self.stop.copy()
        start[nodes], stop[nodes] = lists.start + len(self.score), lists.stop + len(self.score)
        neighbor = np.append(self.neighbor, columns[lists.neighbor].astype(self.neighbor.dtype))
        return Adjacency(
            start, stop, self.is_complete, neighbor, np.append(self.score, lists.score)
        )


def concatenate_adjacencies(parts: Sequence[Adjacency]) -> Adjacency:
    """Return the disjoint union of `parts`, whose nodes are numbered in order."""
    if len(parts) == 1:
        return parts[0]
    n_nodes, n_edges = np.array([(len(part.start), len(part.score)) for part in parts]).T
    start, stop, is_complete, neighbor, score = (
        np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Adjacency)
    )
    edge_offset = np.repeat(np.cumsum(n_edges) - n_edges, n_nodes)
    neighbor = neighbor + np.repeat(np.cumsum(n_nodes) - n_nodes, n_edges)
    neighbor = neighbor.astype(_get_index_type(len(start)))
    return Adjacency(start + edge_offset, stop + edge_offset, is_complete, neighbor, score)


def build_adjacency(
    scores: Ints | Floats, column_size: Ints, max_score: int, depth: int, max_length: int
) -> Adjacency:
    """List each row's best columns, in whole ties, until they hold `depth` participants.

    `column_size` is the number of participants in each column, at least 1. A tie that would make
    a list longer than `max_length` columns is omitted, with all lower scores.
    """
    index_type = _get_index_type(len(column_size))
    if np.issubdtype(scores.dtype, np.integer):
        return _sort_integer_scores(scores, column_size, max_score, depth, max_length, index_type)
    return _sort_float_scores(scores, depth, max_length, index_type)


def _get_index_type(n_nodes: int) -> np.dtype:
    return np.min_scalar_type(max(n_nodes, np.iinfo(np.uint16).max))


def _sort_integer_scores(
    scores: np.ndarray,
    column_size: Ints,
    max_score: int,
    depth: int,
    max_length: int,
    index_type: np.dtype,
) -> Adjacency:
    # One pass counts columns in the low bits of the histogram, and participants in the high bits.
    histogram = np.zeros((len(scores), max_score + 1), np.int64)
    count_by_score(scores, (column_size.astype(np.int64) << COUNT_BITS) + 1, histogram)
    at_least = np.cumsum(histogram[:, ::-1], axis=1)[:, ::-1]
    participants_above, columns_above = np.divmod(at_least - histogram, 1 << COUNT_BITS)
    columns_at_least = at_least % (1 << COUNT_BITS)
    is_listed = (participants_above < depth) & (columns_at_least <= max_length)
    is_listed[:, 0] = False
    length = columns_at_least.max(axis=1, where=is_listed, initial=0)
    stop = np.cumsum(length)
    start = stop - length

    neighbor = np.empty(length.sum(), index_type)
    score = np.empty(length.sum(), np.min_scalar_type(max_score))
    min_score = max_score + 1 - is_listed.sum(axis=1)
    sort_by_score(scores, min_score, start[:, None] + columns_above, neighbor, score)
    return Adjacency(start, stop, length == columns_at_least[:, 1], neighbor, score)


def _sort_float_scores(
    scores: np.ndarray, depth: int, max_length: int, index_type: np.dtype
) -> Adjacency:
    length, is_complete = np.empty(len(scores), np.int64), np.empty(len(scores), bool)
    neighbors, edge_scores = [np.empty(0, index_type)], [np.empty(0)]
    kth = max(0, scores.shape[1] - depth)
    for first in range(0, len(scores), ROW_BATCH_SIZE):
        rows = slice(first, first + ROW_BATCH_SIZE)
        batch = scores[rows]
        threshold = np.partition(batch, kth, axis=1)[:, kth, None]
        is_listed = (batch >= threshold) & (batch > 0)
        is_listed &= (is_listed.sum(axis=1, keepdims=True) <= max_length) | (batch > threshold)
        row, column = np.nonzero(is_listed)
        order = np.lexsort((-batch[row, column], row))
        neighbors.append(column[order].astype(index_type))
        edge_scores.append(batch[row, column][order])
        length[rows] = is_listed.sum(axis=1)
        is_complete[rows] = length[rows] == (batch > 0).sum(axis=1)
    stop = np.cumsum(length)
    return Adjacency(
        stop - length, stop, is_complete, np.concatenate(neighbors), np.concatenate(edge_scores)
    )
