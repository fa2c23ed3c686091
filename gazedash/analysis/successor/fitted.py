"""An SR model fitted on one training set, as arrays that apply to each participant separately."""

from dataclasses import dataclass, replace

import numpy as np

from gazedash.analysis.successor.components import shrink_outliers
from gazedash.analysis.successor.model import check_variation
from gazedash.analysis.successor.regression import regress_on_srs
from gazedash.analysis.successor.sample import (
    Sample,
    SuccessorParameters,
    assign_stimulus_lists,
    extend_range,
)
from gazedash.analysis.successor.state_sequences import StateSequences, compute_participant_srs
from gazedash.analysis.successor.tuning import tune_parameters
from gazedash.arrays import Floats
from gazedash.errors import Unavailable


@dataclass(frozen=True, eq=False)
class FittedSuccessor:
    """The training means are stored by item, since a participant's items identify their list."""

    alpha: float
    gamma: float
    training_r2: float
    item_srs: Floats  # (n_items, n_cells) the expected trial SR: list mean + item effect
    item_intercepts: Floats  # (n_items,) the mean of the measure in the item's list
    scale: Floats  # (n_cells,) 1 / SD, or 0 for a constant cell
    weights: Floats  # (n_cells,) of the standardized cells
    bounds: Floats  # (2,) of a prediction
    max_abs_z: float
    n_training: int

    def predict(self, sequences: StateSequences) -> Floats:
        """Return (n_participants,) predictions; NaN for a participant who has no step."""
        deviations = compute_residual_srs(sequences, self.alpha, self.gamma, self.item_srs)
        intercepts = _compute_item_means(sequences, self.item_intercepts[:, None])[:, 0]
        z_scores = shrink_outliers(deviations * self.scale, self.max_abs_z, self.n_training)
        return (intercepts + z_scores @ self.weights).clip(*self.bounds)


def fit_successor_regression(
    sequences: StateSequences, measure: Floats, parameters: SuccessorParameters
) -> FittedSuccessor:
    """Tune and fit on all participants who have a step. `measure` (n_participants,) is finite."""
    participants = np.flatnonzero(sequences.has_steps)
    if len(participants) < 2:
        raise Unavailable(
            "At least 2 participants with a step from one fixation to the next are required; got "
            f"{len(participants)}."
        )
    stimulus_list, values = assign_stimulus_lists(sequences, participants), measure[participants]
    no_fold = np.full(len(participants), -1)
    sample = Sample(
        len(measure), participants, sequences.cluster[participants], stimulus_list, no_fold
    )
    _, norms, unit_deviations = sample.split_measure(values)
    points = tune_parameters(sequences, sample, unit_deviations, parameters)
    regression = regress_on_srs(
        sequences, sample, unit_deviations, parameters, np.zeros(1, int), points
    )
    check_variation(regression)

    # An item's means are those of any participant's list who saw it, or else the overall means.
    columns = np.column_stack([values, sequences.compute_srs(participants, points)[0]])
    list_means = columns - sample.center_within_lists(columns)
    item_means = np.tile(columns.mean(axis=0), (sequences.n_items, 1))
    item_means[sequences.item] = list_means[np.searchsorted(participants, sequences.participant)]
    alpha, gamma = points[0].tolist()
    return FittedSuccessor(
        alpha=alpha,
        gamma=gamma,
        training_r2=float(regression.r2[0]),
        item_srs=item_means[:, 1:] + estimate_item_effects(sequences, alpha, gamma),
        item_intercepts=item_means[:, 0],
        scale=regression.scale[0],
        weights=norms[0] * regression.weights[0],
        bounds=np.array(extend_range(values.min(), values.max())),
        max_abs_z=parameters.max_abs_z,
        n_training=len(participants),
    )


def estimate_item_effects(sequences: StateSequences, alpha: float, gamma: float) -> Floats:
    """Return (n_items, n_cells) effects of the participant + item fit; 0 without `adjust_items`."""
    if not sequences.adjust_items:
        return np.zeros((sequences.n_items, sequences.n_states**2))
    sums = sequences.sum_by_participant_and_item(np.array([[alpha, gamma]]))
    return sequences.design.estimate_item_effects(*sums)


def compute_residual_srs(
    sequences: StateSequences, alpha: float, gamma: float, item_srs: Floats
) -> Floats:
    """Return (n_participants, n_cells) the mean of trial SRs less their rows of `item_srs`."""
    means = compute_participant_srs(replace(sequences, adjust_items=False), alpha, gamma)
    return means - _compute_item_means(sequences, item_srs)


def _compute_item_means(sequences: StateSequences, item_values: Floats) -> Floats:
    sums = sequences.design.sum_trials(item_values[sequences.item])[0]
    return sums / np.maximum(sequences.design.participant_counts, 1)[:, None]
