"""Cross-validated ridge regression on a few features, for all folds at once.

Penalties and feature sets are averaged by their marginal likelihood in each training set, so
nothing is tuned on a held-out participant.
"""

from collections.abc import Sequence

import numpy as np

from gazedash.arrays import Bools, Floats

# Prior shares of the variance that a feature set explains. 0 leaves the set out.
VARIANCE_SHARES = np.append(np.linspace(0, 0.95, 20), [0.99, 0.999])
RANK_TOLERANCE = 1e-10


def predict_by_fold(
    fixed: Floats, feature_sets: Sequence[Floats], targets: Floats, training: Bools
) -> Floats:
    """Fit each fold's training participants, and predict everyone.

    Parameters
    ----------
    fixed : (n, q)
        Unpenalized predictors, including the intercept.
    feature_sets : sequence of (n, p)
        Alternative sets of penalized predictors, each with a total variance near 1.
    targets, training : (folds, n)
        Each fold's target values, and its training mask.

    Returns
    -------
    (folds, n)
    """
    is_training = training[:, :, None]
    projection = np.linalg.pinv(is_training * fixed, RANK_TOLERANCE)
    fixed_part = np.matvec(fixed, np.matvec(projection, np.where(training, targets, 0)))
    residuals = np.where(training, targets - fixed_part, 0)
    total = np.maximum(np.vecdot(residuals, residuals), np.finfo(float).tiny)[:, None]
    residual_df = training.sum(axis=1) - np.einsum("fqn,nq->f", projection, fixed)
    ratios = (VARIANCE_SHARES / (1 - VARIANCE_SHARES))[:, None]

    log_likelihoods, predictions = [], []
    for features in feature_sets:
        partial = features - fixed @ (projection @ features)
        eigenvalues, eigenvectors = np.linalg.eigh(partial.mT @ (is_training * partial))
        scaled = ratios * np.maximum(eigenvalues, 0)[:, None]  # (folds, shares, p)
        projections = residuals[:, None] @ partial @ eigenvectors
        coefficients = ratios / (1 + scaled) * projections
        unexplained = np.maximum(1 - np.vecdot(coefficients, projections) / total, RANK_TOLERANCE)
        log_determinant = np.log1p(scaled).sum(axis=2)
        log_likelihoods.append(-(log_determinant + residual_df[:, None] * np.log(unexplained)) / 2)
        predictions.append(coefficients @ eigenvectors.mT @ partial.mT)

    log_likelihood = np.hstack(log_likelihoods)
    weights = np.exp(log_likelihood - log_likelihood.max(axis=1, keepdims=True))
    weights /= weights.sum(axis=1, keepdims=True)
    return fixed_part + np.vecmat(weights, np.hstack(predictions))
