"""Principal component regressions of a measure on SRs, each in one training set at one (α, γ)."""

from dataclasses import dataclass

import numpy as np

from gazedash.analysis.successor.components import Features, decompose
from gazedash.analysis.successor.sample import Sample, SuccessorParameters
from gazedash.analysis.successor.shared_work import compute_features, map_without_progress
from gazedash.analysis.successor.state_sequences import StateSequences
from gazedash.arrays import Floats, Ints
from gazedash.kernels.successor import POINT_BATCH_SIZE


@dataclass(frozen=True, eq=False)
class Regressions:
    """m regressions of a measure whose training deviations have unit norm."""

    scale: Floats  # (m, n_cells) 1 / SD, or 0 for a constant cell
    weights: Floats  # (m, n_cells) of the standardized cells
    directions: Floats  # (m, n_kept, n_cells) signed so that more goes with a higher measure
    shares: Floats  # (m, n_kept) squared correlations with the measure, descending
    held_out_estimates: Floats  # (m, n_held_out) deviations from the training means

    @property
    def r2(self) -> Floats:
        return self.shares.sum(axis=1)


def regress_on_features(
    features: Features,
    unit_deviations: Floats,
    parameters: SuccessorParameters,
    folds: Ints,
    point_indices: Ints,
) -> Regressions:
    """Fit the training sets `folds` (m,) at `point_indices` (m,) of `features`."""
    products = np.empty((len(folds), features.values.shape[2]))
    for index, values in enumerate(features.values):
        products[point_indices == index] = unit_deviations[folds[point_indices == index]] @ values
    batches = []
    for batch in features.iterate_batches(len(folds)):
        components = decompose(
            features, point_indices[batch], folds[batch], parameters.n_components
        )
        inverse = components.inverse_singular_values
        correlations = (
            np.vecmat(products[batch] * components.scale, components.directions) * inverse
        )
        kept = np.argsort(-np.abs(correlations), axis=1, kind="stable")[:, : parameters.n_kept]
        kept_index = (np.arange(len(kept))[:, None], kept)
        coefficients, directions = correlations[kept_index], components.directions.mT[kept_index]
        weights = np.vecmat(coefficients * inverse[kept_index], directions)
        estimates = np.matvec(components.standardize_held_out(parameters.max_abs_z), weights)
        directions *= np.sign(coefficients)[:, :, None]
        batches.append(
            Regressions(components.scale, weights, directions, coefficients**2, estimates)
        )
    return _concatenate_regressions(batches)


def regress_on_srs(
    sequences: StateSequences,
    sample: Sample,
    unit_deviations: Floats,
    parameters: SuccessorParameters,
    folds: Ints,
    points: Floats,
) -> Regressions:
    """Fit the training sets `folds` (m,) at `points` (m, 2). Equal points share their SRs."""
    distinct, point_indices = np.unique(points, axis=0, return_inverse=True)
    batch_indices = point_indices // POINT_BATCH_SIZE

    def regress_batch(index: int) -> Regressions:
        start, models = index * POINT_BATCH_SIZE, batch_indices == index
        features = compute_features(sequences, sample, distinct[start : start + POINT_BATCH_SIZE])
        indices = point_indices[models] - start
        return regress_on_features(features, unit_deviations, parameters, folds[models], indices)

    batches = map_without_progress(regress_batch, range(batch_indices.max() + 1))
    return _concatenate_regressions(batches, np.argsort(np.argsort(batch_indices, kind="stable")))


def _concatenate_regressions(
    batches: list[Regressions], order: Ints | slice = slice(None)
) -> Regressions:
    columns = zip(*(vars(batch).values() for batch in batches), strict=True)
    return Regressions(*(np.concatenate(column)[order] for column in columns))
