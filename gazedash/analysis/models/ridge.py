"""Kernel ridge regressions, averaged by their marginal likelihood.

Each ridge is a linear model with normal priors on its weights, so its marginal likelihood on the
training participants has a closed form. Averaging by it tunes the penalty and weighs the kernels
without selecting one, and without the noise of an inner cross-validation.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gazedash.arrays import Bools, Floats, Ints

# Prior shares of the variance that a kernel explains. 0 leaves it out.
VARIANCE_SHARES = np.array([0, 0.05, 0.12, 0.2, 0.3, 0.42, 0.55, 0.68, 0.8, 0.9, 0.96])
VARIANCE_RATIOS = VARIANCE_SHARES / (1 - VARIANCE_SHARES)
# Multiples of the linear predictors' prior variance. The first all but leaves them out.
LINEAR_SCALES = np.array([1e-6, 0.3, 1, 3])
# Where there are more training participants than references, weaker axes are mostly noise.
MAX_APPROXIMATE_AXES = 256
RANK_TOLERANCE = 1e-8
MIN_RESIDUAL_SHARE = 1e-12


@dataclass(frozen=True, eq=False)
class Basis:
    """A kernel's principal axes, which are orthogonal among the training participants."""

    eigenvalues: Floats  # (axes,) the training participants' sum of squares along each
    scores: Floats  # (participants, axes)
    # (references, axes) such that scores = kernel @ projection. None if every training participant
    # is a reference, since it is then their scores over the eigenvalues.
    projection: Floats | None = None

    @property
    def shrinkage(self) -> Floats:
        """(ratios, axes) the factor from an axis's inner product with y to its weight."""
        return VARIANCE_RATIOS[:, None] / (1 + VARIANCE_RATIOS[:, None] * self.eigenvalues)

    @property
    def log_determinant(self) -> Floats:
        """(ratios,) of the training covariance I + ratio * kernel."""
        return np.log1p(VARIANCE_RATIOS[:, None] * self.eigenvalues).sum(axis=1)

    def compute_dual(self, weights: Floats, training: Bools) -> Floats:
        """Return (references,) coefficients with `kernel @ coefficients == scores @ weights`."""
        if self.projection is None:
            return self.scores[training] @ (weights / self.eigenvalues)
        return self.projection @ weights


@dataclass(frozen=True, eq=False)
class RidgeGrid:
    """One kernel's ridges. Arrays start with the axes (LINEAR_SCALES, VARIANCE_RATIOS)."""

    log_likelihood: Floats
    linear_weights: Floats  # (..., linear predictors)
    axis_weights: Floats  # (..., axes)
    precision: Floats  # (..., linear predictors, linear predictors) of the linear weights


def decompose_kernel(kernel: Floats, training: Bools, references: Bools) -> Basis:
    """Decompose the positive part of a (participants, references) kernel.

    With fewer references than training participants, this is the Nyström approximation.
    """
    eigenvalues, eigenvectors = _find_positive_axes(kernel[references])
    if references.sum() == training.sum():
        return Basis(eigenvalues, kernel @ (eigenvectors / np.sqrt(eigenvalues)))
    projection = (eigenvectors / np.sqrt(eigenvalues))[:, -MAX_APPROXIMATE_AXES:]
    return _orthogonalize(kernel @ projection, projection, training)


def decompose_features(features: Floats, training: Bools, references: Bools) -> Basis:
    """`decompose_kernel` for the kernel `features @ features[references].T`, but faster."""
    eigenvalues, eigenvectors = _find_positive_axes(features[references].T @ features[references])
    scores = features @ eigenvectors
    if references.sum() == training.sum():
        return Basis(eigenvalues, scores)
    return _orthogonalize(scores, scores[references] / eigenvalues, training)


def _orthogonalize(scores: Floats, projection: Floats, training: Bools) -> Basis:
    eigenvalues, rotation = _find_positive_axes(scores[training].T @ scores[training])
    # Single precision halves the memory of large studies, where this approximates anyway.
    return Basis(eigenvalues, (scores @ rotation).astype(np.float32), projection @ rotation)


def _find_positive_axes(matrix: Floats) -> tuple[Floats, Floats]:
    eigenvalues, eigenvectors = np.linalg.eigh(matrix)
    is_positive = eigenvalues > RANK_TOLERANCE * eigenvalues.max(initial=1.0)
    return eigenvalues[is_positive], eigenvectors[:, is_positive]


def fit_ridge_grid(basis: Basis, linear: Floats, y: Floats, training: Bools) -> RidgeGrid:
    """Fit y ~ N(linear @ b, σ² (I + ratio * kernel)), with b ~ N(0, σ² scale).

    `linear` is (training participants, predictors), and its first column is the unpenalized
    intercept. `y` is (training participants,), standardized.
    """
    inputs = np.column_stack([linear, y])
    projected, shrinkage = basis.scores[training].T @ inputs, basis.shrinkage
    products = inputs.T @ inputs - (projected.T * shrinkage[:, None]) @ projected
    penalties = np.diag(np.arange(linear.shape[1]) > 0) / LINEAR_SCALES[:, None, None, None]
    precision, cross = products[:, :-1, :-1] + penalties, products[:, :-1, -1]
    linear_weights = np.linalg.solve(precision, cross[None, :, :, None])[..., 0]
    residual_sum = products[:, -1, -1] - np.vecdot(linear_weights, cross)
    log_determinant = (
        basis.log_determinant
        + np.linalg.slogdet(precision)[1]
        + (linear.shape[1] - 1) * np.log(LINEAR_SCALES)[:, None]
    )
    axis_weights = shrinkage * (projected[:, -1] - linear_weights @ projected[:, :-1].T)
    log_likelihood = _compute_log_likelihood(log_determinant, residual_sum, len(y))
    return RidgeGrid(log_likelihood, linear_weights, axis_weights, precision)


def compute_held_out_residuals(
    basis: Basis,
    grid: RidgeGrid,
    index: tuple[int, int],
    linear: Floats,
    y: Floats,
    training: Bools,
    clusters: Ints,
) -> Floats:
    """Return the leave-one-cluster-out residuals of the ridge at `index` of `grid`."""
    scores, shrinkage = basis.scores[training], basis.shrinkage[index[1]]
    residuals = y - linear @ grid.linear_weights[index] - scores @ grid.axis_weights[index]
    whitened = linear - scores @ (shrinkage[:, None] * (scores.T @ linear))
    # The hat matrix is left @ right.T.
    left = np.hstack([scores * shrinkage, np.linalg.solve(grid.precision[index], whitened.T).T])
    right = np.hstack([scores, whitened])
    held_out = residuals / np.maximum(1 - np.vecdot(left, right), MIN_RESIDUAL_SHARE)
    for cluster in np.flatnonzero(np.bincount(clusters) > 1):
        rows = np.flatnonzero(clusters == cluster)
        complement = np.eye(len(rows)) - left[rows] @ right[rows].T
        held_out[rows] = np.linalg.lstsq(complement, residuals[rows])[0]
    return held_out


def compute_posterior(log_likelihoods: Floats, priors: Sequence[float], n_axes: int) -> Floats:
    """Normalize (kernels, ...) likelihoods times the kernels' priors over the first `n_axes`."""
    log_posterior = (log_likelihoods.T + np.log(priors)).T
    axes = tuple(range(n_axes))
    posterior = np.exp(log_posterior - log_posterior.max(axis=axes, keepdims=True))
    return posterior / posterior.sum(axis=axes, keepdims=True)


def average_ridges(
    bases: Sequence[Basis], priors: Sequence[float], targets: Floats, training: Bools, test: Bools
) -> tuple[Floats, Floats]:
    """Fit many (training participants, targets) `targets` at once, with no linear predictor.

    Returns the (test participants, targets) predicted deviations from the training mean, and the
    (kernels, ratios, targets) posterior. The mean is left out because across folds it correlates
    negatively with the held-out values, which would hide a weak effect from a permutation test.
    """
    mean, std = targets.mean(axis=0), targets.std(axis=0)
    y = (targets - mean) / np.where(std > 0, std, 1)
    projections = [basis.scores[training].T @ y for basis in bases]
    log_likelihoods = [
        _compute_log_likelihood(
            basis.log_determinant[:, None], len(y) - basis.shrinkage @ projected**2, len(y)
        )
        for basis, projected in zip(bases, projections, strict=True)
    ]
    posterior = compute_posterior(np.array(log_likelihoods), priors, 2)
    predicted = np.zeros((test.sum(), y.shape[1]))
    for basis, projected, weights in zip(bases, projections, posterior, strict=True):
        predicted += basis.scores[test] @ (basis.shrinkage.T @ weights * projected)
    return std * predicted, posterior


def _compute_log_likelihood(log_determinant: Floats, residual_sum: Floats, n: int) -> Floats:
    """The log marginal likelihood, up to a constant, with σ² and the intercept integrated out."""
    return -(log_determinant + (n - 1) * np.log(np.maximum(residual_sum, MIN_RESIDUAL_SHARE))) / 2
