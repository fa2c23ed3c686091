"""The cross-validated SR model of one measure in one state space."""

from dataclasses import dataclass

import numpy as np

from gazedash.analysis.successor.regression import Regressions, regress_on_srs
from gazedash.analysis.successor.sample import Sample, SuccessorParameters
from gazedash.analysis.successor.state_sequences import StateSequences
from gazedash.analysis.successor.tuning import tune_parameters
from gazedash.arrays import Bools, Floats, Ints
from gazedash.errors import Unavailable


@dataclass(frozen=True, eq=False)
class HeldOutPredictions:
    """Held-out predictions, for all participants of the study."""

    observed: Floats  # (n_participants,) NaN outside the sample
    predicted: Floats  # (n_participants,) NaN outside the sample
    is_clipped: Bools  # (n_participants,) whether the prediction was moved to its bound
    fold: Ints  # (n_participants,) the fold that held each out; −1 outside the sample
    training_r2: float  # of the fit on all participants


@dataclass(frozen=True, eq=False)
class SuccessorModel(HeldOutPredictions):
    """Matrices are indexed [receiver, sender], and apply to standardized cells."""

    alpha: float  # of the fit on all participants
    gamma: float
    fold_points: Floats  # (n_folds, 2) α and γ
    fold_r2: Floats  # (n_folds,) training R²
    weights: Floats  # (n_states, n_states) mean over folds
    # (n_kept, n_states, n_states) signed so that more goes with a higher measure
    components: Floats
    captured: Floats  # (n_kept,) share of the measure's training variance, as a mean over folds


def fit_model(
    sequences: StateSequences, sample: Sample, measure: Floats, parameters: SuccessorParameters
) -> SuccessorModel:
    """Cross-validate every step: centering, scaling, components, their selection, and tuning."""
    _, norms, unit_deviations = sample.split_measure(measure[sample.participants])
    points = tune_parameters(sequences, sample, unit_deviations, parameters)
    folds = np.arange(len(points))
    regressions = regress_on_srs(sequences, sample, unit_deviations, parameters, folds, points)
    check_variation(regressions)
    components, captured = compute_mean_components(regressions.directions, regressions.shares)
    shape = (sequences.n_states, sequences.n_states)
    return SuccessorModel(
        **vars(assemble_predictions(sample, measure, regressions)),
        alpha=float(points[-1, 0]),
        gamma=float(points[-1, 1]),
        fold_points=points[:-1],
        fold_r2=regressions.r2[:-1],
        weights=(norms[:, None] * regressions.weights)[:-1].mean(axis=0).reshape(shape),
        components=components.reshape(-1, *shape),
        captured=captured,
    )


def check_variation(regressions: Regressions) -> None:
    if not regressions.scale.any():
        raise Unavailable(
            "All participants have the same successor representation in this state space. Choose "
            "another space, or check the screen size in study.toml."
        )


def assemble_predictions(
    sample: Sample, measure: Floats, regressions: Regressions
) -> HeldOutPredictions:
    """Convert each training set's held-out estimates to the measure's units, within bounds."""
    values = measure[sample.participants]
    means, norms, _ = sample.split_measure(values)
    unbounded = means[sample.fold, np.arange(len(values))]
    estimates = norms[:, None] * regressions.held_out_estimates
    unbounded[sample.held_out[sample.is_held_out]] += estimates[sample.is_held_out]
    lower, upper = sample.compute_prediction_bounds(values)
    predicted = unbounded.clip(lower, upper)
    return HeldOutPredictions(
        observed=sample.expand_to_study(values),
        predicted=sample.expand_to_study(predicted),
        is_clipped=sample.expand_to_study((predicted != unbounded) & (lower < upper), False),
        fold=sample.expand_to_study(sample.fold, -1),
        training_r2=float(regressions.r2[-1]),
    )


def compute_mean_components(directions: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """Cluster the folds' components by k-means, and return the cluster means, strongest first.

    `directions` is (n_folds + 1, n_kept, n_cells). Its last set, fitted on all participants,
    initializes the clusters.
    """
    from scipy.cluster.vq import kmeans, vq  # slow to import

    is_used = shares > 0
    members, member_shares = directions[:-1][is_used[:-1]], shares[:-1][is_used[:-1]]
    if len(members) == 0 or not is_used[-1].any():
        return members[:0], member_shares[:0]
    labels = vq(members, kmeans(members, directions[-1][is_used[-1]], thresh=0)[0])[0]
    membership = labels == np.unique(labels)[:, None]
    captured = membership @ member_shares / (len(shares) - 1)
    order = np.argsort(-captured, kind="stable")
    return (membership @ members / membership.sum(axis=1, keepdims=True))[order], captured[order]
