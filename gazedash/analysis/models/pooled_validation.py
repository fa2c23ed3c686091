"""The pooled model's cross-validation. Each fold equals a `PooledPredictor` fitted on it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gazedash.analysis.models.decomposition import TOGETHER, Decomposition
from gazedash.analysis.models.linear_sets import COVARIATES, NEIGHBORS
from gazedash.analysis.models.pooled import PooledSolver
from gazedash.analysis.models.score_inputs import ScoreInputs
from gazedash.analysis.models.splits import Splits
from gazedash.arrays import Floats, Ints
from gazedash.progress import track
from gazedash.stats.scaling import append_missing_indicators


@dataclass(frozen=True, eq=False)
class PooledProblem:
    values: Floats  # (participants,) NaN outside the fit
    clusters: Ints
    splits: Splits
    covariates: Floats  # (participants, covariates)
    score_inputs: ScoreInputs | None = None  # for a test score

    def make_solver(
        self, decomposition: Decomposition, uses_baseline: bool = True, uses_neighbors: bool = True
    ) -> PooledSolver:
        """For a score, the baseline includes the difficulty of the items attempted."""
        training = decomposition.training
        offset: Floats | float = 0.0
        columns = {COVARIATES: append_missing_indicators(self.covariates)} if uses_baseline else {}
        if self.score_inputs is not None and uses_baseline:
            offset = self.score_inputs.predict_from_items(training)
        if self.score_inputs is not None and uses_neighbors:
            features = self.score_inputs.build_features(training)
            # Rounded, so that rounding errors do not become a predictor once standardized.
            columns[NEIGHBORS] = np.round(features.predicted - features.baseline, 10)
        return PooledSolver(
            decomposition, self.values, self.clusters, columns, offset, uses_baseline
        )


@dataclass(frozen=True, eq=False)
class BlockWeights:
    family: str
    names: tuple[str, ...]
    weights: Floats  # (folds, features) in the target's units per SD, before the link


@dataclass(frozen=True, eq=False)
class PooledValidation:
    predicted: Floats  # (participants,) NaN outside the fit
    n_clipped: int  # predictions that were limited to one range beyond the training values
    family_shares: dict[str, Floats]  # (folds,) the posterior of each family alone and of TOGETHER
    block_weights: dict[str, BlockWeights]  # of the blocks whose features have names


def cross_validate_pooled(
    decompositions: Sequence[Decomposition], problem: PooledProblem
) -> PooledValidation:
    predicted, n_clipped = np.full(len(problem.values), np.nan), 0
    n_folds = len(decompositions)
    family_shares: dict[str, Floats] = {}
    block_weights: dict[str, BlockWeights] = {}
    for fold in track(range(n_folds), "Fitting the pooled model"):
        decomposition, test = decompositions[fold], problem.splits.test[fold]
        fit = problem.make_solver(decomposition).fit()
        predicted[test] = fit.predicted[test]
        if fit.link.q2 is None:
            n_clipped += int(np.sum(predicted[test] != fit.linear_predicted[test]))
        for family in (*decomposition.families, TOGETHER):
            shares = family_shares.setdefault(family, np.zeros(n_folds))
            shares[fold] = fit.family_shares.get(family, 0.0)
        for family, blocks in decomposition.families.items():
            for block in blocks:
                if (features := decomposition.shared_features.get(block)) is not None:
                    zeros = np.zeros((n_folds, len(features.names)))
                    entry = block_weights.setdefault(
                        block, BlockWeights(family, features.names, zeros)
                    )
                    weights = fit.duals[block] @ features.reference_values
                    entry.weights[fold] = weights * features.reliability
    return PooledValidation(predicted, n_clipped, family_shares, block_weights)
