"""Adjacency lists of the neighbor graph, and similarity-weighted means over them.

A node is a distinct scanpath. Its list is `neighbor[start:stop]`, by descending `score`. A list
holds all nodes of a tie or none, and only positive scores. A row is one participant's trial; the
rows of one item and cluster, c, are `cluster_rows[cluster_offsets[c]:cluster_offsets[c + 1]]`.

Inner loops use unsigned indices, for which numba omits the test for a negative index.
"""

from typing import Any

import numpy as np

from gazedash.arrays import Bools, Floats, Ints
from gazedash.kernels import kernel

# Untyped, since in numba a range over an unsigned bound yields unsigned values.
to_unsigned: Any = np.uint64


@kernel
def count_by_score(scores: Ints, weights: Ints, histogram: Ints) -> None:
    """Add `weights[column]` to `histogram[row, score]`. Negative scores count as 0."""
    for row in range(to_unsigned(len(scores))):
        for column in range(to_unsigned(len(weights))):
            histogram[row, to_unsigned(max(scores[row, column], 0))] += weights[column]


@kernel
def sort_by_score(scores: Ints, min_score: Ints, cursor: Ints, neighbor: Ints, score: Ints) -> None:
    """Counting sort of each row's columns from `min_score[row]` up, to `cursor[row, score]`."""
    for row in range(to_unsigned(len(scores))):
        threshold = min_score[row]
        for column in range(to_unsigned(scores.shape[1])):
            value = scores[row, column]
            if value >= threshold:
                neighbor[cursor[row, value]] = column
                score[cursor[row, value]] = value
                cursor[row, value] += 1


@kernel
def count_listed_references(
    start: Ints,
    stop: Ints,
    neighbor: Ints,
    node_size: Ints,
    node: Ints,
    is_reference: Bools,
    cluster_rows: Ints,
    cluster_offsets: Ints,
    max_count: int,
    counts: Ints,
) -> None:
    """Count the references of other clusters on each row's list, stopping at `max_count`."""
    size = node_size.copy()
    for cluster in range(len(cluster_offsets) - 1):
        first, last = cluster_offsets[cluster], cluster_offsets[cluster + 1]
        for index in range(first, last):
            size[node[cluster_rows[index]]] -= is_reference[cluster_rows[index]]
        for index in range(first, last):
            row = cluster_rows[index]
            count, edge = 0, start[node[row]]
            while count < max_count and edge < stop[node[row]]:
                count += size[neighbor[edge]]
                edge += 1
            counts[row] = count
        for index in range(first, last):
            size[node[cluster_rows[index]]] += is_reference[cluster_rows[index]]


@kernel
def add_neighbor_means(
    start: Ints,
    stop: Ints,
    neighbor: Ints,
    score: Ints | Floats,
    node_size: Ints,
    node: Ints,
    is_reference: Bools,
    cluster_rows: Ints,
    cluster_offsets: Ints,
    values: Floats,
    k_values: Ints,
    target: Ints,
    out: Floats,
) -> None:
    """Add each row's weighted mean of its k nearest references to `out[target, lane, k index]`.

    `values` is (rows, lanes), and a lane is one permutation. `target` is (rows, lanes), or
    (rows, 1) if it is equal in all lanes. `k_values` is ascending. References tied at rank k share
    the remaining ranks. A row without a neighbor adds nothing.
    """
    n_lanes, n_k = to_unsigned(values.shape[1]), to_unsigned(len(k_values))
    last_target = to_unsigned(target.shape[1] - 1)
    size = node_size.copy()
    node_sums = np.zeros((len(size), values.shape[1]))
    for row in range(to_unsigned(len(node))):
        if is_reference[row]:
            own = to_unsigned(node[row])
            for lane in range(n_lanes):
                node_sums[own, lane] += values[row, lane]

    tie_sum, weighted_sum = np.empty(values.shape[1]), np.empty(values.shape[1])
    means = np.empty((len(k_values), values.shape[1]))
    for cluster in range(len(cluster_offsets) - 1):
        first, last = cluster_offsets[cluster], cluster_offsets[cluster + 1]
        # The cluster's references are removed from their nodes while its rows are predicted.
        for index in range(first, last):
            row = to_unsigned(cluster_rows[index])
            if is_reference[row]:
                own = to_unsigned(node[row])
                size[own] -= 1
                for lane in range(n_lanes):
                    node_sums[own, lane] -= values[row, lane]

        for index in range(first, last):
            row = to_unsigned(cluster_rows[index])
            edge, end = start[node[row]], stop[node[row]]
            k_index, n_taken, total_weight = 0, 0, 0.0
            for lane in range(n_lanes):
                weighted_sum[lane] = 0.0
            while k_index < len(k_values) and edge < end:
                tie_score, n_tied = score[edge], 0
                for lane in range(n_lanes):
                    tie_sum[lane] = 0.0
                while edge < end and score[edge] == tie_score:
                    other = to_unsigned(neighbor[edge])
                    if size[other]:
                        n_tied += size[other]
                        for lane in range(n_lanes):
                            tie_sum[lane] += node_sums[other, lane]
                    edge += 1
                weight = np.float64(tie_score)
                while k_index < len(k_values) and k_values[k_index] <= n_taken + n_tied:
                    tie_weight = weight * (k_values[k_index] - n_taken)
                    share, scale = tie_weight / n_tied, 1 / (total_weight + tie_weight)
                    column = to_unsigned(k_index)
                    for lane in range(n_lanes):
                        means[column, lane] = (weighted_sum[lane] + share * tie_sum[lane]) * scale
                    k_index += 1
                n_taken += n_tied
                total_weight += weight * n_tied
                for lane in range(n_lanes):
                    weighted_sum[lane] += weight * tie_sum[lane]

            if n_taken:
                for column in range(to_unsigned(k_index), n_k):
                    for lane in range(n_lanes):
                        means[column, lane] = weighted_sum[lane] / total_weight
                if n_k == 1:
                    for lane in range(n_lanes):
                        receiver = to_unsigned(target[row, min(lane, last_target)])
                        out[receiver, lane, 0] += means[0, lane]
                else:
                    for lane in range(n_lanes):
                        receiver = to_unsigned(target[row, min(lane, last_target)])
                        for column in range(n_k):
                            out[receiver, lane, column] += means[column, lane]

        for index in range(first, last):
            row = to_unsigned(cluster_rows[index])
            if is_reference[row]:
                own = to_unsigned(node[row])
                size[own] += 1
                for lane in range(n_lanes):
                    node_sums[own, lane] += values[row, lane]


@kernel
def restrict_permutations(
    permutations: Ints, participant_index: Ints, item: Ints, is_present: Bools, receiver: Ints
) -> None:
    """Restrict `permutations` (lanes, participants) to each item's participants, by cycle walking.

    Fills `receiver` (rows, lanes) with the first participant after `participant_index[row]` on its
    cycle for whom `is_present[item[row]]` holds. The restriction of a uniform permutation is
    uniform, and it keeps the same pairs on every item where both are present.
    """
    for row in range(to_unsigned(len(participant_index))):
        origin, own_item = to_unsigned(participant_index[row]), to_unsigned(item[row])
        for lane in range(to_unsigned(len(permutations))):
            participant = to_unsigned(permutations[lane, origin])
            while not is_present[own_item, participant]:
                participant = to_unsigned(permutations[lane, participant])
            receiver[row, lane] = participant


@kernel
def restrict_sparse_permutations(
    permutations: Ints, participant_rows: Ints, offsets: Ints, item: Ints, receiver: Ints
) -> None:
    """`restrict_permutations` by one pass over each cycle, for items that few participants have.

    The rows of participant p are `participant_rows[offsets[p]:offsets[p + 1]]`.
    """
    n_items = item.max() + 1
    # By item: the cycle's first participant, and its last row, which still lacks a receiver.
    first_participant, last_row = np.empty(n_items, np.intp), np.full(n_items, -1)
    open_items = np.empty(n_items, np.intp)
    for lane in range(len(permutations)):
        is_visited = np.zeros(permutations.shape[1], np.bool_)
        for participant in range(permutations.shape[1]):
            n_open = 0
            while not is_visited[participant]:
                is_visited[participant] = True
                for index in range(offsets[participant], offsets[participant + 1]):
                    row = participant_rows[to_unsigned(index)]
                    own_item = to_unsigned(item[to_unsigned(row)])
                    if last_row[own_item] >= 0:
                        receiver[to_unsigned(last_row[own_item]), lane] = participant
                    else:
                        first_participant[own_item], open_items[n_open] = participant, own_item
                        n_open += 1
                    last_row[own_item] = row
                participant = permutations[lane, participant]
            for index in range(n_open):
                closed = open_items[index]
                receiver[last_row[closed], lane], last_row[closed] = first_participant[closed], -1


@kernel
def scatter_add(values: Floats, target: Ints, out: Floats) -> None:
    """Add `values[row, lane]` to `out[target[row, lane], lane, :]`. One lane is broadcast."""
    last_value, last_target = to_unsigned(values.shape[1] - 1), to_unsigned(target.shape[1] - 1)
    for row in range(to_unsigned(len(target))):
        for lane in range(to_unsigned(out.shape[1])):
            receiver = to_unsigned(target[row, min(lane, last_target)])
            value = values[row, min(lane, last_value)]
            for column in range(to_unsigned(out.shape[2])):
                out[receiver, lane, column] += value
