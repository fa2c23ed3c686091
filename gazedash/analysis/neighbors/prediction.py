"""Trial outcomes and test scores, predicted from the most similar scanpaths."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gazedash.analysis.neighbors.graph import ItemChunk, NeighborGraph
from gazedash.analysis.neighbors.index import NeighborIndex, sum_other_clusters
from gazedash.arrays import Bools, Floats, Ints
from gazedash.kernels.neighbors import scatter_add
from gazedash.progress import track

BINARY_PRIOR = 0.5
# The correlation of two points is always 1 or -1.
MIN_SAMPLE_SIZE = 3


@dataclass(frozen=True, eq=False)
class TrialOutcomes:
    """The outcome of every trial, and how a participant's outcomes make a score."""

    values: Floats  # (participants, items) NaN where not attempted
    is_graded: bool = False  # whether the values are points instead of 1 and 0
    aggregation: Literal["sum", "mean"] = "sum"

    def aggregate(self, trial_values: Floats, trial_mask: Bools) -> Floats:
        """Reduce (participants, items) over `trial_mask`. NaN for a participant with no trial."""
        return trial_values.sum(axis=1, where=trial_mask) / self.get_divisor(trial_mask)

    def get_divisor(self, trial_mask: Bools) -> Floats:
        """Return (participants,) what turns a sum over `trial_mask` into a score, or NaN."""
        counts = trial_mask.sum(axis=1)
        return np.where(counts, counts if self.aggregation == "mean" else 1, np.nan)


@dataclass(frozen=True, eq=False)
class Predictions:
    """Per trial (participants, items) or per participant. NaN where nothing is predicted."""

    predicted: Floats
    baseline: Floats


class ChunkPredictor:
    """Predicts a chunk's attempted trials from neighbors, or else by the item baseline.

    Attributes
    ----------
    participant_index, item : ndarray of shape (n_trials,)
        The attempted trials, by item and then participant.
    """

    def __init__(
        self,
        graph: NeighborGraph,
        chunk: ItemChunk,
        values: Floats,
        baseline: Floats,
        k_values: tuple[int, ...],
        masks: tuple[Bools, Bools],
    ) -> None:
        """The arrays are (participants, items). `masks` are the references and attempted trials."""
        self.items, self._k_values = chunk.items, np.array(k_values)
        self._index = NeighborIndex(graph, chunk, *masks, k_values[-1])
        self._values, self._baseline = (a[:, self.items].T.ravel() for a in (values, baseline))
        is_attempted = masks[1][:, self.items].T
        chunk_item, self.participant_index = np.nonzero(is_attempted)
        self.item = chunk_item + self.items.start
        # A trial's cell is its index in the flattened (items, participants) arrays of the chunk.
        self.cells = np.flatnonzero(is_attempted)
        self._first_cell = (self._index.item[:, None] - self.items.start) * graph.n_participants
        self._isolated_rows = np.flatnonzero(self._index.is_isolated)
        is_missing = ~graph.has_scanpath[self.participant_index, self.item]
        self._missing = self.participant_index[is_missing, None], self.cells[is_missing, None]

    def add_predictions(
        self, out: Floats, locate: Callable[[Ints, Ints], Ints], permutations: Ints | None = None
    ) -> None:
        """Add the predictions to `out` (targets, n_permutations, n_k).

        `locate(participant_index, cell)` maps trials, as (rows, n_permutations or 1) arrays, to
        indices of `out`. Each row of `permutations` reassigns the scanpaths among an item's
        attempted trials that have one; None is the identity.
        """
        index = self._index
        if permutations is None:
            receiver = index.participant_index[:, None]
        else:
            receiver = index.restrict_permutations(permutations)
        cell = self._first_cell + receiver
        target = locate(receiver, cell)
        index.add_means(self._values.take(cell), self._k_values, target, out)
        if len(rows := self._isolated_rows):
            scatter_add(self._baseline.take(cell[rows]), target[rows], out)
        if len(missing_cell := self._missing[1]):
            scatter_add(self._baseline.take(missing_cell), locate(*self._missing), out)

    def predict_trials(self, permutations: Ints | None = None) -> Floats:
        """Return (n_trials, n_permutations) predictions at the first k."""
        n_lanes = 1 if permutations is None else len(permutations)
        out = np.zeros((len(self.cells), n_lanes, len(self._k_values)))
        trial_by_cell = np.empty(len(self._values), np.intp)
        trial_by_cell[self.cells] = np.arange(len(self.cells))
        self.add_predictions(out, lambda _, cell: trial_by_cell.take(cell), permutations)
        return out[:, :, 0]


def build_chunk_predictors(
    graph: NeighborGraph,
    outcomes: TrialOutcomes,
    k_values: tuple[int, ...],
    training_mask: Bools | None = None,
) -> Iterator[ChunkPredictor]:
    """Yield a predictor per chunk, whose references are the participants of `training_mask`."""
    baseline = compute_trial_baseline(outcomes, graph.baseline_cluster, training_mask)
    is_attempted = np.isfinite(outcomes.values)
    is_reference = is_attempted if training_mask is None else is_attempted & training_mask[:, None]
    masks = is_reference, is_attempted
    for chunk in track(graph.chunks, "Finding neighbours"):
        yield ChunkPredictor(graph, chunk, outcomes.values, baseline, k_values, masks)


def predict_trials(
    graph: NeighborGraph, outcomes: TrialOutcomes, k: int, training_mask: Bools | None = None
) -> Predictions:
    """Predict each attempted trial from the participants of `training_mask` in other clusters."""
    predicted = np.full(outcomes.values.shape, np.nan)
    for predictor in build_chunk_predictors(graph, outcomes, (k,), training_mask):
        predicted[predictor.participant_index, predictor.item] = predictor.predict_trials()[:, 0]
    baseline = compute_trial_baseline(outcomes, graph.baseline_cluster, training_mask)
    return Predictions(predicted, baseline)


def predict_scores(
    graph: NeighborGraph, outcomes: TrialOutcomes, k: int, training_mask: Bools | None = None
) -> Predictions:
    """Aggregate `predict_trials` to (participants,) scores."""
    trials = predict_trials(graph, outcomes, k, training_mask)
    trial_mask = get_scored_trials(graph, outcomes)
    return Predictions(
        outcomes.aggregate(trials.predicted, trial_mask),
        outcomes.aggregate(trials.baseline, trial_mask),
    )


def predict_scores_by_k(
    graph: NeighborGraph,
    outcomes: TrialOutcomes,
    k_values: tuple[int, ...],
    training_mask: Bools | None = None,
) -> Floats:
    """Return (participants, n_k) predicted scores for ascending `k_values`, in one pass."""
    sums = np.zeros((graph.n_participants, 1, len(k_values)))
    for predictor in build_chunk_predictors(graph, outcomes, k_values, training_mask):
        predictor.add_predictions(sums, lambda participant_index, _: participant_index)
    return sums[:, 0] / outcomes.get_divisor(get_scored_trials(graph, outcomes))[:, None]


def compute_observed_scores(graph: NeighborGraph, outcomes: TrialOutcomes) -> Floats:
    """Return (participants,) scores; NaN without a fixation or without an outcome."""
    return outcomes.aggregate(outcomes.values, get_scored_trials(graph, outcomes))


def get_scored_trials(graph: NeighborGraph, outcomes: TrialOutcomes) -> Bools:
    """Return the (participants, items) mask of the attempted trials of participants with gaze."""
    return np.isfinite(outcomes.values) & graph.has_gaze[:, None]


def compute_trial_baseline(
    outcomes: TrialOutcomes, cluster: Ints, training_mask: Bools | None = None
) -> Floats:
    """Return (participants, items) the item's mean outcome in other clusters, on attempted trials.

    If no other cluster attempted the item, the baseline is BINARY_PRIOR, or for points their mean
    over all items in other clusters.
    """
    is_attempted = np.isfinite(outcomes.values)
    is_counted = is_attempted if training_mask is None else is_attempted & training_mask[:, None]
    sums = sum_other_clusters(np.where(is_counted, outcomes.values, 0.0), cluster)
    counts = sum_other_clusters(is_counted.astype(float), cluster)
    with np.errstate(invalid="ignore", divide="ignore"):
        prior = (sums.sum(axis=1) / counts.sum(axis=1))[:, None]
        means = np.where(counts > 0, sums / counts, prior if outcomes.is_graded else BINARY_PRIOR)
    return np.where(is_attempted, means, np.nan)
