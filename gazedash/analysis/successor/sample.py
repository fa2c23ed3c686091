"""The participants of a model, their folds and stimulus lists, and the model's hyperparameters."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gazedash.analysis.successor.state_sequences import StateSequences
from gazedash.arrays import Bools, Floats, Ints
from gazedash.errors import Unavailable
from gazedash.stats.metrics import TOLERANCE, has_variance
from gazedash.stats.splits import assign_folds
from gazedash.stats.verdict import MIN_PARTICIPANTS

MAX_LEAVE_ONE_OUT = 300  # participants


@dataclass(frozen=True)
class SuccessorParameters:
    alpha: float | None = None  # None is tuned
    gamma: float | None = None
    n_components: int = 20
    n_kept: int = 5
    max_abs_z: float = 10.0  # see `shrink_outliers`


@dataclass(frozen=True, eq=False)
class Sample:
    """The n participants of a model. It holds no value of the measure.

    There is one training set per fold, and a last one that holds nobody out. Features and the
    measure are centered on the training mean of each stimulus list.
    """

    n_study_participants: int
    participants: Ints  # (n,) ascending indices into the study
    cluster: Ints  # (n,)
    stimulus_list: Ints  # (n,) from 0; lists share no item
    fold: Ints  # (n,) from 0; −1 for a participant who is never held out
    is_stratified: bool = False  # whether the folds were balanced on the measure

    @property
    def n_folds(self) -> int:
        return int(self.fold.max()) + 1

    @cached_property
    def key(self) -> bytes:
        """Identifies everything that the decompositions depend on."""
        return np.array([self.participants, self.stimulus_list, self.fold], np.int64).tobytes()

    @cached_property
    def is_training(self) -> Bools:
        """(n_folds + 1, n)"""
        return self.fold != np.arange(self.n_folds + 1)[:, None]

    @cached_property
    def held_out(self) -> Ints:
        """(n_folds + 1, n_held_out) each fold's participants, padded with training participants."""
        n_held_out = max(1, (~self.is_training).sum(axis=1).max())
        return np.argsort(self.is_training, axis=1, kind="stable")[:, :n_held_out]

    @cached_property
    def is_held_out(self) -> Bools:
        """(n_folds + 1, n_held_out) False for the padding of `held_out`."""
        return ~np.take_along_axis(self.is_training, self.held_out, axis=1)

    @cached_property
    def list_indicators(self) -> Floats:
        """(n, n_lists)"""
        return (self.stimulus_list[:, None] == np.arange(self.stimulus_list.max() + 1)) * 1.0

    @cached_property
    def training_counts(self) -> Floats:
        """(n_folds + 1, n_lists)"""
        return self.is_training @ self.list_indicators

    def center_within_lists(self, values: Floats) -> Floats:
        """Subtract from `values` (..., n, n_features) the mean of each participant's list."""
        means = (self.list_indicators / self.training_counts[-1]).T @ values
        return values - (means if means.shape[-2] == 1 else means[..., self.stimulus_list, :])

    def compute_mean_shifts(self, held_out_rows: Floats, folds: Ints) -> Floats:
        """Return (m, n_lists, n_features) each list's mean less its training mean.

        `held_out_rows` (m, n_held_out, n_features) are the rows `held_out[folds]` of values that
        are centered within lists.
        """
        indicators = self.list_indicators[self.held_out[folds]] * self.is_held_out[folds, :, None]
        return indicators.mT @ held_out_rows / np.maximum(self.training_counts[folds, :, None], 1)

    def center_held_out(self, held_out_rows: Floats, folds: Ints) -> Floats:
        """Center `held_out_rows` on their lists' training means instead. Padding becomes 0."""
        shifts = self.compute_mean_shifts(held_out_rows, folds)
        lists = self.stimulus_list[self.held_out[folds]]
        deviations = held_out_rows + shifts[np.arange(len(folds))[:, None], lists]
        return deviations * self.is_held_out[folds, :, None]

    def split_measure(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        """Decompose `values` (n,) in each training set, without reading a held-out value.

        Returns
        -------
        means : (n_folds + 1, n)
            The training mean of each participant's list; of all lists if theirs is held out whole.
        norms : (n_folds + 1,)
            The norm of the training deviations from `means`; 0 if they are rounding errors.
        unit_deviations : (n_folds + 1, n)
            The deviations divided by their norm, with 0 for held-out participants.
        """
        training_values = np.where(self.is_training, values, 0)
        sums, counts = training_values @ self.list_indicators, self.training_counts
        overall = sums.sum(axis=1, keepdims=True) / counts.sum(axis=1, keepdims=True)
        means = np.where(counts > 0, sums / np.maximum(counts, 1), overall)[:, self.stimulus_list]
        deviations = np.where(self.is_training, values - means, 0)
        largest = np.abs(deviations).max(axis=1)
        is_varying = largest > TOLERANCE * np.abs(training_values).max(axis=1)
        deviations /= np.where(is_varying, largest, np.inf)[:, None]  # squares cannot overflow
        norms = np.linalg.norm(deviations, axis=1)
        return means, norms * largest, deviations / np.maximum(norms, 1)[:, None]

    def compute_prediction_bounds(self, values: Floats) -> tuple[Floats, Floats]:
        """Return the limits of each participant's held-out prediction, from `values` (..., n)."""
        order = np.argsort(self.fold, kind="stable")
        starts = np.searchsorted(self.fold[order], np.arange(self.n_folds))

        def find_training_maximum(signed_values: Floats) -> Floats:
            maxima = np.maximum.reduceat(signed_values[..., order], starts, axis=-1)
            second, first = np.split(np.partition(maxima, -2)[..., -2:], 2, axis=-1)
            return np.where(maxima == first, second, first)[..., self.fold]

        return extend_range(-find_training_maximum(-values), find_training_maximum(values))

    def expand_to_study(self, values: np.ndarray, fill_value: float = np.nan) -> np.ndarray:
        """Scatter `values` (n,) to all participants of the study."""
        expanded = np.full(self.n_study_participants, fill_value)
        expanded[self.participants] = values
        return expanded


def extend_range(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """Return the limits of a prediction: the training range, extended by its width on each side."""
    return low - (high - low), high + (high - low)


def select_sample(
    sequences: StateSequences,
    measure: Floats,
    n_folds: int = 10,
    seed: int = 0,
    strata: Ints | None = None,
) -> Sample:
    """Select the participants who have a step and a value of `measure` (n_participants,).

    Each cluster is a fold. Above MAX_LEAVE_ONE_OUT participants there are `n_folds` folds,
    balanced on `strata` (n_participants,).
    """
    is_observed = np.isfinite(measure)
    participants = np.flatnonzero(sequences.has_steps & is_observed)
    if len(participants) < MIN_PARTICIPANTS:
        raise Unavailable(
            f"At least {MIN_PARTICIPANTS} participants with a value of the measure and a step from "
            f"one fixation to the next are required; {is_observed.sum():,} have a value, "
            f"{sequences.has_steps.sum():,} have a step, and {len(participants)} have both. Add "
            "participants, or choose another measure."
        )
    if not has_variance(measure[participants]):
        raise Unavailable(
            "All participants have the same value of this measure. Choose another measure."
        )
    cluster = sequences.cluster[participants]
    if np.ptp(cluster) == 0:
        raise Unavailable(
            "All participants are in one cluster, so none can be held out. Check fixations.csv for "
            "copies, and cluster_column."
        )
    fold, is_stratified = cluster, False
    if len(participants) > MAX_LEAVE_ONE_OUT:
        is_stratified = strata is not None
        fold = assign_folds(
            cluster, n_folds, seed, None if strata is None else strata[participants]
        )
    fold = np.unique(fold, return_inverse=True)[1]
    stimulus_list = assign_stimulus_lists(sequences, participants)
    sample = Sample(len(measure), participants, cluster, stimulus_list, fold, is_stratified)
    if stimulus_list.any() and sample.split_measure(measure[participants])[1][-1] == 0:
        raise Unavailable(
            f"The measure does not vary within any of the {stimulus_list.max() + 1:,} stimulus "
            "lists, which share no item, so gaze cannot be separated from the items seen. Set "
            "adjust_items to false to ignore the lists."
        )
    return sample


def assign_stimulus_lists(sequences: StateSequences, participants: Ints) -> Ints:
    """Return each participant's list, from 0. Without `adjust_items` there is one list."""
    if not sequences.adjust_items:
        return np.zeros(len(participants), int)
    return np.unique(sequences.design.components[participants], return_inverse=True)[1]
