"""Principal component regression, for a batch of m models: pairs of a point (α, γ) and a fold.

Training scores are orthonormal. With a measure of unit norm, a component's regression coefficient
is therefore its correlation with the measure, whichever other components are kept.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gazedash.analysis.successor.sample import Sample, SuccessorParameters
from gazedash.arrays import Bools, Floats, Ints
from gazedash.kernels.eigen import MATRIX_BATCH_SIZE, diagonalize
from gazedash.stats.metrics import TOLERANCE

MIN_SINGULAR_VALUE = 1e-6  # relative to the largest
# All cells of an SR have one unit. A cell whose training SD is smaller than this, relative to the
# largest, is constant: it holds traces such as γ**30, which standardization would magnify.
MIN_RELATIVE_STD = 1e-4
CACHE_BLOCK_SIZE = 2**16  # floats; arrays of this size stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Features:
    """The features of a sample's participants at several points, centered within lists."""

    values: Floats  # (n_points, n, n_cells)
    sample: Sample

    @property
    def is_wide(self) -> bool:
        """Whether the participants' Gram matrix is smaller than the cells' scatter matrix."""
        return self.values.shape[2] > self.values.shape[1]

    @cached_property
    def scatter(self) -> Floats:
        """(n_points, n_cells, n_cells) sums of squares and products over all participants."""
        return self.values.mT @ self.values

    def iterate_batches(self, n_models: int) -> Iterator[slice]:
        """Split `n_models` models into batches whose temporary arrays fit the cache."""
        _, n_participants, n_cells = self.values.shape
        n_rows = max(min(n_participants, n_cells), self.sample.held_out.shape[1])
        n_batches = max(1, CACHE_BLOCK_SIZE // (n_rows * n_cells * MATRIX_BATCH_SIZE))
        size = n_batches * MATRIX_BATCH_SIZE
        return (slice(start, start + size) for start in range(0, n_models, size))


@dataclass(frozen=True, eq=False)
class Components:
    """The principal components of m training sets. A component past the rank is all zeros."""

    scale: Floats  # (m, n_cells) 1 / SD, or 0 for a constant cell
    directions: Floats  # (m, n_cells, n_components) unit vectors over standardized cells
    inverse_singular_values: Floats  # (m, n_components)
    held_out_deviations: Floats  # (m, n_held_out, n_cells) from the training means
    n_training: Floats  # (m,)

    def standardize_held_out(self, max_abs_z: float) -> Floats:
        """Return (m, n_held_out, n_cells) z-scores, with outliers shrunk."""
        z_scores = self.held_out_deviations * self.scale[:, None]
        return shrink_outliers(z_scores, max_abs_z, self.n_training[:, None, None])


def shrink_outliers(z_scores: Floats, max_abs_z: float, n_training: Floats | int) -> Floats:
    """Replace each z beyond a limit by `limit**2 / z`.

    The limit is `max_abs_z`, or √`n_training` if that is larger: no training value can exceed it.
    Beyond it, the cell hardly varied in training compared with this value, so its weight says
    nothing about it. Its contribution falls continuously to 0, which is that of a constant cell.
    """
    limit = np.maximum(max_abs_z, np.sqrt(n_training))
    return z_scores / np.maximum(np.abs(z_scores) / limit, 1) ** 2


def decompose(features: Features, points: Ints, folds: Ints, n_components: int) -> Components:
    """Find the components of m models, given as indices `points` and `folds` of shape (m,)."""
    sample = features.sample
    rows = features.values[points[:, None], sample.held_out[folds]]
    deviations = sample.center_held_out(rows, folds)
    matrices: Floats
    if features.is_wide:
        standardized = features.values[points]
        total_squares = np.einsum("mpc,mpc->mc", standardized, standardized)
        standardized += sample.list_indicators @ sample.compute_mean_shifts(rows, folds)
        standardized[~sample.is_training[folds]] = 0
        squares = np.einsum("mpc,mpc->mc", standardized, standardized)
        inverse_norms = _invert_norms(squares, total_squares)
        standardized *= inverse_norms[:, None]
        matrices = standardized @ standardized.mT
    else:
        matrices, inverse_norms = _downdate_correlations(features.scatter[points], rows, deviations)

    eigenvalues, eigenvectors = diagonalize(matrices)
    order, inverse = _rank_eigenvalues(eigenvalues, n_components)
    directions = eigenvectors.mT[np.arange(len(order))[:, None], order].mT
    if features.is_wide:
        directions = standardized.mT @ (directions * inverse[:, None])
    else:
        directions = directions * (inverse > 0)[:, None]
    counts = sample.training_counts[folds]
    residual_df = np.maximum(counts - 1, 0).sum(axis=1, keepdims=True)
    root_df = np.sqrt(np.maximum(residual_df, 1))
    return Components(
        inverse_norms * root_df, directions, inverse / root_df, deviations, counts.sum(axis=1)
    )


def compute_r2_from_moments(
    scatter: Floats,
    held_out_rows: Floats,
    held_out_deviations: Floats,
    products: Floats,
    parameters: SuccessorParameters,
) -> Floats:
    """Return the (m,) training R², without forming eigenvectors.

    `scatter` (m, n_cells, n_cells) is overwritten. `products` (m, n_cells) holds each cell's inner
    product with the measure's unit deviations.
    """
    correlations, inverse_norms = _downdate_correlations(
        scatter, held_out_rows, held_out_deviations
    )
    eigenvalues, projected = diagonalize(correlations, (products * inverse_norms)[:, None])
    order, inverse = _rank_eigenvalues(eigenvalues, parameters.n_components)
    coefficients = np.take_along_axis(projected[:, 0], order, axis=1) * inverse
    return sum_largest_squares(coefficients, parameters.n_kept)


def sum_largest_squares(coefficients: Floats, n_kept: int) -> Floats:
    return np.sort(coefficients**2, axis=-1)[..., -n_kept:].sum(axis=-1)


def _downdate_correlations(
    scatter: Floats, held_out_rows: Floats, held_out_deviations: Floats
) -> tuple[Floats, Floats]:
    """Turn all participants' `scatter` into the training correlations, in place."""
    total_squares = np.diagonal(scatter, axis1=1, axis2=2).copy()
    # matmul has no fast path for an outer product.
    multiply = np.multiply if held_out_rows.shape[1] == 1 else np.matmul
    scatter -= multiply(held_out_rows.mT, held_out_deviations)
    inverse_norms = _invert_norms(np.diagonal(scatter, axis1=1, axis2=2), total_squares)
    scatter *= inverse_norms[:, :, None]
    scatter *= inverse_norms[:, None, :]
    return scatter, inverse_norms


def _invert_norms(squares: Floats, total_squares: Floats) -> Floats:
    """Return 1 / sqrt of the training sums of `squares` (m, n_cells), or 0 for a constant cell."""
    rounding_error = TOLERANCE * np.maximum(total_squares.max(axis=1), 1e3 * TOLERANCE)
    threshold = np.maximum(MIN_RELATIVE_STD**2 * squares.max(axis=1), rounding_error)
    return _invert_root(squares, squares > threshold[:, None])


def _rank_eigenvalues(eigenvalues: Floats, n_components: int) -> tuple[Ints, Floats]:
    """Return the indices of the largest eigenvalues, and their inverse roots; 0 past the rank."""
    order = np.argsort(-eigenvalues, axis=1)[:, :n_components]
    largest = np.take_along_axis(eigenvalues, order, axis=1)
    # A correlation matrix has an eigenvalue of at least 1, unless every cell is constant.
    threshold = MIN_SINGULAR_VALUE**2 * np.maximum(largest[:, :1], 1)
    return order, _invert_root(largest, largest > threshold)


def _invert_root(values: Floats, is_defined: Bools) -> Floats:
    return 1 / np.sqrt(np.where(is_defined, values, np.inf))
