"""The pooled model's permutation test, of what gaze adds to the baseline's predictors.

It is Freedman and Lane's scheme: the target is regressed on those predictors, and its residuals are
permuted, regressed on them again, and predicted from the gaze kernels by cross-validation.
"""

from collections.abc import Sequence

import numpy as np

from gazedash.analysis.baseline import BaselineFeatures
from gazedash.analysis.models.decomposition import Decomposition, list_candidates
from gazedash.analysis.models.pooled_validation import PooledProblem
from gazedash.analysis.models.ridge import average_ridges
from gazedash.arrays import Floats, Ints
from gazedash.stats.metrics import correlate
from gazedash.stats.permutations import generate_permutations, map_permutations
from gazedash.stats.scaling import append_missing_indicators, standardize

PERMUTATION_BATCH_SIZE = 256
# The most principal components that are regressed out, as shares of the independent participants.
MAX_METRIC_COMPONENT_SHARE, MAX_ITEM_COMPONENT_SHARE = 1 / 4, 1 / 8
MIN_COMPONENT_VARIANCE = 0.005  # of z-scores, or of the indicators of the items seen
TOLERANCE = 1e-9


def compute_residuals(problem: PooledProblem, baseline: BaselineFeatures) -> tuple[Floats, Floats]:
    """Return what the baseline's predictors leave of the target, and an orthonormal basis of them.

    Both have one row per participant in the fit. The residuals are in SDs of the target.
    """
    is_fitted = np.isfinite(problem.values)
    values = problem.values[is_fitted]
    std = values.std()
    if problem.score_inputs is not None:
        values = values - problem.score_inputs.predict_from_items(is_fitted)[is_fitted]
    n_clusters = len(np.unique(problem.clusters[is_fitted]))
    metrics = standardize(np.hstack([baseline.amounts, baseline.metrics])[is_fitted])
    parts = [
        np.ones((len(values), 1)),
        standardize(append_missing_indicators(problem.covariates[is_fitted])),
        _find_components(metrics, int(MAX_METRIC_COMPONENT_SHARE * n_clusters)),
        _find_components(baseline.item_sets[is_fitted], int(MAX_ITEM_COMPONENT_SHARE * n_clusters)),
    ]
    axes, singular_values, _ = np.linalg.svd(np.hstack(parts), full_matrices=False)
    nuisance = axes[:, singular_values > TOLERANCE * singular_values[0]]
    residuals = remove_nuisance((values - values.mean()) / std, nuisance)
    return np.where(residuals.std() > TOLERANCE, residuals, 0), nuisance


def remove_nuisance(values: Floats, nuisance: Floats) -> Floats:
    return values - nuisance @ (nuisance.T @ values)


def compute_test_statistics(
    decompositions: Sequence[Decomposition],
    problem: PooledProblem,
    baseline: BaselineFeatures,
    stimulus_lists: Ints,
    n_permutations: int,
    seed: int,
) -> Floats:
    """Return (1 + n_permutations,) partial correlations of held-out predictions, the real first.

    Clusters are permuted as units, within `stimulus_lists` (participants,).
    """
    is_fitted = np.isfinite(problem.values)
    residuals, nuisance = compute_residuals(problem, baseline)

    def correlate_batch(permutations: Ints) -> Floats:
        targets = remove_nuisance(residuals[permutations.T], nuisance)
        predicted = np.zeros(targets.shape)
        for decomposition, test in zip(decompositions, problem.splits.test, strict=True):
            if candidates := list_candidates(decomposition.families):
                training = decomposition.training
                predicted[test[is_fitted]] = average_ridges(
                    [decomposition.bases[candidate.blocks] for candidate in candidates],
                    [candidate.prior for candidate in candidates],
                    targets[training[is_fitted]],
                    training,
                    test,
                )[0]
        return np.nan_to_num(correlate(targets.T, remove_nuisance(predicted, nuisance).T))

    permutations = generate_permutations(
        problem.clusters[is_fitted], n_permutations, seed, stimulus_lists[is_fitted]
    )
    label = "Testing the pooled model"
    return map_permutations(correlate_batch, permutations, PERMUTATION_BATCH_SIZE, label)


def _find_components(columns: Floats, max_count: int) -> Floats:
    axes, singular_values, _ = np.linalg.svd(columns - columns.mean(axis=0), full_matrices=False)
    return axes[:, singular_values**2 > MIN_COMPONENT_VARIANCE * len(columns)][:, :max_count]
