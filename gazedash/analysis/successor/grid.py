"""The nested grid search: each fold selects the (α, γ) with the highest training R².

At a grid point, all participants' features are Q R. A training set's coefficients are a linear
function of Qᵀy and of the held-out values of y, whose matrix does not depend on y. It is computed
once, and each measure or permutation then costs a product of cells × components, whatever the
number of participants.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from gazedash.analysis.successor.components import Features, decompose, sum_largest_squares
from gazedash.analysis.successor.sample import Sample, SuccessorParameters
from gazedash.analysis.successor.shared_work import compute_features, get_or_compute
from gazedash.analysis.successor.state_sequences import StateSequences
from gazedash.arrays import Floats, Ints
from gazedash.errors import Unavailable
from gazedash.progress import map_in_threads

ALPHAS = (0.05, 0.15, 0.25, 0.35, 0.45, 0.55, 0.65, 0.75, 0.85, 0.95)
GAMMAS = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
MAX_GRID_BYTES = 2**30
BLOCK_BYTES = 8 * 2**20  # of the projections of one block of folds
TIE_TOLERANCE = 1e-12  # in R²; rounding must not decide between equivalent points


@dataclass(frozen=True, eq=False)
class FoldBlock:
    """The components of several folds at every grid point."""

    # (n_points, n_folds, rank + n_held_out, n_components) maps Qᵀy, followed by the held-out
    # values of y, to the coefficients. y is centered within lists.
    projections: Floats
    held_out_scores: Floats  # (n_points, n_folds, n_held_out, n_components)

    @property
    def nbytes(self) -> int:
        return self.projections.nbytes + self.held_out_scores.nbytes


class Grid:
    """Features at each candidate point, with their components in every training set."""

    def __init__(self, features: Features, parameters: SuccessorParameters) -> None:
        self.features, self.parameters = features, parameters
        self.q, self.r = np.linalg.qr(features.values)
        self.nbytes = features.values.nbytes + self.q.nbytes + 2 * self.r.nbytes
        self._cache_token = object()

        sample, (n_points, rank, _) = features.sample, self.r.shape
        self.n_components = min(parameters.n_components, rank)
        fold_bytes = 8 * n_points * (rank + 2 * sample.held_out.shape[1]) * self.n_components
        size = max(1, min(BLOCK_BYTES // fold_bytes, -(-sample.n_folds // 2)))
        folds = np.arange(sample.n_folds)
        self.fold_blocks = [folds[start : start + size] for start in range(0, len(folds), size)]

    def get_block(self, folds: Ints) -> FoldBlock:
        return get_or_compute((self._cache_token, int(folds[0])), lambda: self._build_block(folds))

    def compute_training_r2(self, folds: Ints, unit_deviations: Floats) -> Floats:
        """Return (n_points, len(folds)) R² for one block, from `Sample.split_measure`."""
        projections = self.get_block(folds).projections[:, :, : self.r.shape[1]]
        coefficients = np.vecmat(unit_deviations[folds] @ self.q, projections)
        return sum_largest_squares(coefficients, self.parameters.n_kept)

    def _build_block(self, folds: Ints) -> FoldBlock:
        n_points, rank, _ = self.r.shape
        n_models, n_held_out = n_points * len(folds), self.features.sample.held_out.shape[1]
        model_points, model_folds = np.repeat(range(n_points), len(folds)), np.tile(folds, n_points)
        projections = np.empty((n_models, rank + n_held_out, self.n_components))
        scores = np.empty((n_models, n_held_out, self.n_components))
        for batch in self.features.iterate_batches(n_models):
            points = model_points[batch]
            components = decompose(self.features, points, model_folds[batch], self.n_components)
            loadings = components.directions * components.inverse_singular_values[:, None]
            scores[batch] = components.standardize_held_out(self.parameters.max_abs_z) @ loadings
            loadings *= components.scale[:, :, None]
            np.matmul(self.r[points], loadings, out=projections[batch, :rank])
            projections[batch, rank:] = -components.held_out_deviations @ loadings
        shape = (n_points, len(folds), -1, self.n_components)
        return FoldBlock(projections.reshape(shape), scores.reshape(shape))


def list_grid_points(parameters: SuccessorParameters) -> Floats:
    """Return (n_points, 2) α and γ. A parameter that is fixed has one value."""
    alphas = ALPHAS if parameters.alpha is None else [parameters.alpha]
    gammas = GAMMAS if parameters.gamma is None else [parameters.gamma]
    return np.array(list(itertools.product(alphas, gammas)), float)


def get_grid(
    sequences: StateSequences, sample: Sample, parameters: SuccessorParameters, whiten: bool = False
) -> Grid:
    """Return the grid, which all measures of the same participants share."""

    def build_grid() -> Grid:
        points, n_participants = list_grid_points(parameters), len(sample.participants)
        if 8 * len(points) * n_participants * sequences.n_states**2 > MAX_GRID_BYTES:
            raise Unavailable(
                f"Tuning {sequences.n_states} states for {n_participants:,} participants requires "
                "too much memory. Choose a space with fewer states, or set alpha and gamma."
            )
        return Grid(compute_features(sequences, sample, points, whiten), parameters)

    return get_or_compute((sequences, sample.key, parameters, whiten), build_grid)


def search_grid(grid: Grid, unit_deviations: Floats) -> Ints:
    """Return (n_folds + 1,) the index of the best point in each training set."""
    blocks = [*grid.fold_blocks, np.array([grid.features.sample.n_folds])]
    r2 = np.hstack(
        map_in_threads(
            lambda folds: grid.compute_training_r2(folds, unit_deviations),
            blocks,
            "Searching the α × γ grid",
        )
    )
    return np.argmax(r2 >= r2.max(axis=0) - TIE_TOLERANCE, axis=0)


def compute_surface(
    sequences: StateSequences, sample: Sample, measure: Floats, parameters: SuccessorParameters
) -> Floats:
    """Return (n_points, 3) each grid point's α, γ and R² on all participants."""
    unit_deviations = sample.split_measure(measure[sample.participants])[2]
    grid = get_grid(sequences, sample, parameters)
    r2 = grid.compute_training_r2(np.array([sample.n_folds]), unit_deviations)
    return np.hstack([list_grid_points(parameters), r2])
