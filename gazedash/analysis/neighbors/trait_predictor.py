"""The linear map from a participant measure to its predictions by similar scanpaths."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from gazedash.analysis.neighbors.graph import NeighborGraph
from gazedash.analysis.neighbors.index import NeighborIndex, sum_other_clusters
from gazedash.arrays import Bools, Floats, Ints
from gazedash.kernels.neighbors import restrict_permutations, scatter_add
from gazedash.progress import map_in_threads

# Items with the same participants can share one dense weight matrix. A product with it costs about
# as much as one item's adjacency lists per this many participants.
PARTICIPANTS_PER_DENSE_ITEM = 200
MIN_DENSE_ITEMS = 3
MAX_WEIGHTS = 9_000_000  # 72 MB
COLUMN_BATCH_SIZE = 64


class _SparsePart:
    """Predicts a chunk's trials from their adjacency lists."""

    def __init__(
        self, index: NeighborIndex, trial_mask: Bools, cluster: Ints, k_values: tuple[int, ...]
    ) -> None:
        self.index, self.participant_index = index, index.participant_index
        self.n_used = 1.0 * trial_mask[index.participant_index, index.item, None]
        self._cluster, self._k_values = cluster[index.participant_index], np.array(k_values)

    def add_predictions(self, values: Floats, target: Ints, sums: Floats) -> None:
        """Predict from `values` (rows, lanes). The last row of `sums` takes the unused trials."""
        index = self.index
        if not self.n_used.all():
            target = np.where(self.n_used, target, len(sums) - 1)
        index.add_means(values, self._k_values, target, sums)
        if len(rows := np.flatnonzero(index.is_isolated)):
            other_sums, counts = (
                sum_other_clusters(terms, self._cluster, index.item)[rows]
                for terms in (values, np.ones((len(values), 1)))
            )
            scatter_add(other_sums / counts, target[rows], sums)

    def restrict_permutations(self, permutations: Ints) -> Ints:
        return self.index.restrict_permutations(permutations)


class _DensePart:
    """Predicts items that have the same participants, at one k, by one matrix product."""

    def __init__(self, parts: Sequence[_SparsePart], has_scanpath: Bools) -> None:
        """`has_scanpath` (participants,) holds on every item of `parts`."""
        rows = self.participant_index = np.flatnonzero(has_scanpath)
        self._has_scanpath = has_scanpath[None].copy()
        self.n_used = _count_items(parts, len(has_scanpath))[rows]

        def build_columns(first: int) -> Floats:
            columns = (
                np.arange(len(has_scanpath))[:, None] == rows[first : first + COLUMN_BATCH_SIZE]
            )
            return _sum_parts(parts, 1.0 * columns, 1)[rows, :, 0]

        starts = range(0, len(rows), COLUMN_BATCH_SIZE)
        self._weights = np.hstack(map_in_threads(build_columns, starts, "Weighting neighbours"))

    def add_predictions(self, values: Floats, target: Ints, sums: Floats) -> None:
        scatter_add(self._weights @ values, target, sums)

    def restrict_permutations(self, permutations: Ints) -> Ints:
        rows = self.participant_index
        receiver = np.empty((len(rows), len(permutations)), np.intp)
        restrict_permutations(permutations, rows, 0 * rows, self._has_scanpath, receiver)
        return receiver


Part = _SparsePart | _DensePart


class TraitPredictor:
    """The mean, over a participant's items, of the neighbors' weighted mean of a measure.

    It depends on who has the measure (`is_observed`), and not on the values. A trial without a
    similar scanpath takes the mean of the other clusters on its item. With `item_mask`
    (participants, items), only those scanpaths' predictions count; the others are still neighbors.

    Attributes
    ----------
    is_permuted : ndarray of bool, shape (n_participants,)
        Who has the measure, and a scanpath to compare on any item.
    is_predicted : ndarray of bool, shape (n_participants,)
        Who has one on an item of `item_mask`.
    is_complete : bool
        Whether every permuted participant has a scanpath on every item in use.
    """

    def __init__(
        self,
        graph: NeighborGraph,
        is_observed: Bools,
        item_mask: Bools | None,
        k_values: tuple[int, ...],
    ) -> None:
        self._graph, self._k_values, self._has_item_mask = graph, k_values, item_mask is not None
        trials = graph.has_scanpath & is_observed[:, None]
        cluster = np.broadcast_to(graph.cluster[:, None], trials.shape)
        trials &= (trials & (cluster != cluster.max(axis=0, where=trials, initial=0))).any(axis=0)
        self.is_permuted: Bools = trials.sum(axis=1) > 0
        self._is_used = trials if item_mask is None else trials & item_mask
        is_item_used = self._is_used.any(axis=0)
        self._trials = trials & is_item_used
        self.is_complete = bool(trials[np.ix_(self.is_permuted, is_item_used)].all())
        self._n_items = self._is_used.sum(axis=1, keepdims=True)
        self.is_predicted: Bools = self._n_items[:, 0] > 0
        self._sparse_parts = self._build_sparse_parts(self._trials)

    def get_parts(self, n_permutations: int) -> Sequence[Part]:
        """Return the fastest parts for so many columns, at the first k."""
        # A matrix costs one permutation per participant to build, and measures may share it.
        is_worthwhile = self._graph.n_participants <= 3 * n_permutations
        return self._mixed_parts if is_worthwhile else self._sparse_parts

    def predict(self, values: Floats) -> Floats:
        """Return (participants, n_k) predictions of `values`; NaN outside `is_predicted`."""
        sums = _sum_parts(self._sparse_parts, values[:, None], len(self._k_values))
        return _compute_means(sums[:, 0], self._n_items)

    def predict_columns(self, parts: Sequence[Part], values: Floats) -> Floats:
        """Predict each column of `values` (participants, lanes)."""
        return _compute_means(_sum_parts(parts, values, 1)[:, :, 0], self._n_items)

    def predict_permuted(self, parts: Sequence[Part], values: Floats, permutations: Ints) -> Floats:
        """Return (participants, n_permutations) predictions of `values`.

        Each row of `permutations` reassigns the scanpaths within each item.
        """
        sums = np.zeros((len(values) + 1, len(permutations), 1))
        counts = np.zeros((len(values), len(permutations)))
        for part in parts:
            receiver = part.restrict_permutations(permutations)
            part.add_predictions(values.take(receiver), receiver, sums)
            if self._has_item_mask:
                scatter_add(part.n_used, receiver, counts[:, :, None])
        return _compute_means(sums[:-1, :, 0], counts if self._has_item_mask else self._n_items)

    @cached_property
    def _mixed_parts(self) -> Sequence[Part]:
        items_by_pattern = defaultdict(list)
        for item in np.flatnonzero(self._trials.any(axis=0)):
            items_by_pattern[self._trials[:, item].tobytes()].append(item)
        parts, remaining, n_weights = [], self._trials.copy(), 0
        for items in sorted(items_by_pattern.values(), key=len, reverse=True):
            has_scanpath = self._trials[:, items[0]]
            n_rows = int(has_scanpath.sum())
            n_weights += n_rows**2
            min_items = max(MIN_DENSE_ITEMS, n_rows / PARTICIPANTS_PER_DENSE_ITEM)
            if n_weights > MAX_WEIGHTS or len(items) < min_items:
                break
            trials = np.zeros_like(remaining)
            trials[:, items], remaining[:, items] = remaining[:, items], False
            parts.append(_DensePart(self._build_sparse_parts(trials), has_scanpath))
        return [*parts, *self._build_sparse_parts(remaining)] if parts else self._sparse_parts

    def _build_sparse_parts(self, trials: Bools) -> list[_SparsePart]:
        graph, k_values = self._graph, self._k_values
        indexes = (
            NeighborIndex(graph, chunk, trials, trials, k_values[-1])
            for chunk in graph.chunks
            if trials[:, chunk.items].any()
        )
        return [_SparsePart(index, self._is_used, graph.cluster, k_values) for index in indexes]


def _sum_parts(parts: Sequence[Part], values: Floats, n_k: int) -> Floats:
    """Map `values` (participants, lanes) to (participants, lanes, n_k) sums over items."""
    sums = np.zeros((len(values) + 1, values.shape[1], n_k))
    for part in parts:
        rows = part.participant_index
        part.add_predictions(values[rows], rows.reshape(-1, 1), sums)
    return sums[:-1]


def _count_items(parts: Sequence[Part], n_participants: int) -> Floats:
    counts = np.zeros((n_participants, 1))
    for part in parts:
        scatter_add(part.n_used, part.participant_index.reshape(-1, 1), counts[:, :, None])
    return counts


def _compute_means(sums: Floats, counts: np.ndarray) -> Floats:
    return sums / np.where(counts, counts, np.nan)
