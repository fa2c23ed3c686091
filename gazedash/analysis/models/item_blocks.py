"""Blocks that compare participants within each item, so that every item has its own weights.

The kernel is the sum over items of the item's kernel, double centered on its references, divided by
the square root of each participant's trial count.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gazedash.analysis.features.protocol import ItemBatch, TrialFeatures, iterate_valid_trials
from gazedash.analysis.models.shared_blocks import Batches, References, build_incidence
from gazedash.analysis.similarity import Scanpaths, compute_similarity_matrix
from gazedash.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class SingleItemWeights:
    """Weights of the feature `columns`, or of the similarity to each of `scanpaths`."""

    weights: Floats
    intercept: float
    columns: Ints | None = None
    scanpaths: Scanpaths | None = None

    def predict(self, values: Any) -> Floats:
        if self.scanpaths is not None:
            inputs = _compute_kernel(values, self.scanpaths)
        else:
            inputs = values[:, self.columns]
        predicted: Floats = inputs @ self.weights + self.intercept
        return predicted


@dataclass(frozen=True, eq=False)
class ItemWeights:
    """A fitted block."""

    by_item: tuple[SingleItemWeights | None, ...]  # None for an item without references

    def sum_batch(self, batch: ItemBatch, features: TrialFeatures) -> tuple[Floats, Floats]:
        """Return each participant's summed trial predictions and trial count in one batch."""
        sums, counts = np.zeros((2, batch.gaze.n_participants))
        for item, trials, participant in iterate_valid_trials(batch, features.is_valid):
            counts[participant] += 1
            if (weights := self.by_item[item]) is not None:
                sums[participant] += weights.predict(_select(features.values, trials))
        return sums, counts


class ItemAccumulator:
    """Sums the items' kernels once, and keeps what each split's centering takes from that sum."""

    def __init__(self, references: References) -> None:
        self.references = references
        self._is_column = references.masks.sum(axis=0) > 0
        self._column_index = np.cumsum(self._is_column) - 1
        self._total = np.zeros((len(self._is_column), self._is_column.sum()))
        self._counts = np.zeros(len(self._is_column))
        self._trials: list[tuple[Ints, Ints, Floats]] = []  # participant, item and shifts

    def add(self, batch: ItemBatch, features: TrialFeatures) -> None:
        for item, trials, participant in iterate_valid_trials(batch, features.is_valid):
            self._counts[participant] += 1
            is_column = self._is_column[participant]
            if not is_column.any():
                continue
            rows = _select(features.values, trials)
            columns = rows if is_column.all() else _select(features.values, trials[is_column])
            kernel = _compute_kernel(rows, columns)
            if kernel.shape == self._total.shape:
                self._total += kernel
            else:
                cells = np.ix_(participant, self._column_index[participant[is_column]])
                self._total[cells] += kernel
            is_reference = self.references.masks[:, participant[is_column]].T
            shares = is_reference / np.maximum(is_reference.sum(axis=0), 1)
            means = kernel @ shares
            # Double centering takes shifts[a] + shifts[b] from the cell of a and b.
            shifts = means - (means[is_column] * shares).sum(axis=0) / 2
            self._trials.append((participant, np.full(len(trials), item), shifts))

    def compute_kernel(self, split: int) -> Floats | None:
        """Return the (participants, references) kernel of one split."""
        if not self._trials:
            return None
        mask = self.references.masks[split]
        participants, items, trial_shifts = zip(*self._trials, strict=True)
        participant, item = (np.concatenate(column) for column in (participants, items))
        shape = len(mask), self.references.n_items
        shifts = np.zeros(shape)
        shifts[participant, item] = np.concatenate([one[:, split] for one in trial_shifts])
        incidence = build_incidence(participant, item, shape)
        kernel = self._total[:, self._column_index[mask]]
        kernel -= (incidence[np.flatnonzero(mask)] @ shifts.T).T + incidence @ shifts[mask].T
        scale = np.maximum(self._counts, 1) ** -0.5
        return kernel * scale[:, None] * scale[mask]

    def build_weights(self, split: int, dual: Floats, batches: Batches) -> ItemWeights:
        """Convert (references,) coefficients to weights. `batches` holds the references alone."""
        dual = dual / np.sqrt(np.maximum(self._counts[self.references.masks[split]], 1))
        by_item: list[SingleItemWeights | None] = [None] * self.references.n_items
        for batch, features in batches:
            for item, trials, participant in iterate_valid_trials(batch, features.is_valid):
                coefficients = dual[participant] - dual[participant].mean()
                by_item[item] = _fit_item(_select(features.values, trials), coefficients)
        return ItemWeights(tuple(by_item))


def _fit_item(values: Any, coefficients: Floats) -> SingleItemWeights:
    if isinstance(values, Scanpaths):
        intercept = -float(np.mean(_compute_kernel(values, values) @ coefficients))
        distinct, inverse = values.deduplicate()
        summed = np.bincount(inverse, coefficients).astype(float)
        return SingleItemWeights(summed, intercept, scanpaths=distinct)
    weights = values.T @ coefficients
    columns = np.flatnonzero(weights).astype(np.int32)
    return SingleItemWeights(weights[columns], -float(np.mean(values @ weights)), columns)


def _select(values: Any, trials: Ints) -> Any:
    """Return the rows `trials`, without a copy if they are consecutive."""
    is_consecutive = trials[-1] - trials[0] == len(trials) - 1
    index = slice(int(trials[0]), int(trials[-1]) + 1) if is_consecutive else trials
    return values.select(index) if isinstance(values, Scanpaths) else values[index]


def _compute_kernel(rows: Any, columns: Any) -> Floats:
    """Return inner products, or similarities with 0 in place of negative ones."""
    if isinstance(rows, Scanpaths):
        return np.maximum(compute_similarity_matrix(rows, None if columns is rows else columns), 0)
    if not isinstance(rows, np.ndarray):
        used_columns = np.unique(columns.indices)
        rows, columns = rows[:, used_columns].toarray(), columns[:, used_columns].toarray()
    kernel: Floats = rows @ columns.T
    return kernel
