"""The fitted pooled model as plain arrays. A prediction uses one participant's gaze alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gazedash.analysis.features.protocol import FeatureParameters
from gazedash.analysis.models.decomposition import GazeFeatures, iterate_features, list_blocks
from gazedash.analysis.models.item_blocks import ItemAccumulator, ItemWeights
from gazedash.analysis.models.linear_sets import (
    COVARIATES,
    TRIAL_AMOUNTS,
    LinearWeights,
    append_trial_amounts,
    compute_gaze_columns,
)
from gazedash.analysis.models.pooled import Link, PooledSolver
from gazedash.analysis.models.shared_blocks import SharedWeights
from gazedash.arrays import Floats
from gazedash.stats.scaling import append_missing_indicators
from gazedash.study import Gaze


@dataclass(frozen=True, eq=False)
class PooledPredictor:
    """A fitted pooled model.

    Of the training data it holds means, SDs and weights, each item's mean fixation maps, and, in
    the block "similarity", the references' distinct encoded scanpaths with one weight each.
    """

    parameters: FeatureParameters
    shared_blocks: dict[str, SharedWeights]
    item_blocks: dict[str, ItemWeights]
    linear_sets: dict[str, LinearWeights]
    intercept: float
    link: Link

    def predict(self, gaze: Gaze, covariates: Floats | None = None) -> Floats:
        """Return (participants,) predictions. `gaze` has the training items and AOI names."""
        predicted, trial_amounts = self.predict_from_families(gaze)
        columns = append_trial_amounts(compute_gaze_columns(gaze), trial_amounts)
        if covariates is not None:
            columns[COVARIATES] = append_missing_indicators(covariates)
        for name, weights in self.linear_sets.items():
            predicted += weights.transform(columns[name])
        return self.link.apply(self.intercept + predicted)

    def predict_from_families(self, gaze: Gaze) -> tuple[Floats, Floats]:
        """Return the families' part of the linear prediction, and the TRIAL_AMOUNTS features."""
        fitted: dict[str, SharedWeights | ItemWeights] = {**self.shared_blocks, **self.item_blocks}
        blocks = [block for block in list_blocks(self.parameters) if block.name in fitted]
        totals: dict[str, tuple[Any, Any]] = {}
        for block, batch, features in iterate_features(gaze, self.parameters, blocks):
            sums, counts = fitted[block.name].sum_batch(batch, features)
            if previous := totals.get(block.name):
                sums, counts = sums + previous[0], counts + previous[1]
            totals[block.name] = sums, counts
        predicted = np.zeros(gaze.n_participants)
        for name, (sums, counts) in totals.items():
            if weights := self.shared_blocks.get(name):
                predicted += weights.transform(sums, counts) @ weights.weights
            else:
                predicted += sums / np.sqrt(np.maximum(counts, 1))
        amounts = self.shared_blocks[TRIAL_AMOUNTS.name].transform(*totals[TRIAL_AMOUNTS.name])
        return predicted, amounts


def fit_predictors(
    gaze: Gaze,
    parameters: FeatureParameters,
    targets: Sequence[Floats],
    covariates: Floats | None = None,
) -> list[PooledPredictor]:
    """Fit one model per (participants,) target on all participants of `gaze`."""
    features = GazeFeatures(gaze, parameters, np.ones((1, gaze.n_participants), bool))
    decomposition = features.decompose(0)
    columns = {} if covariates is None else {COVARIATES: append_missing_indicators(covariates)}
    solvers = [PooledSolver(decomposition, values, gaze.cluster, columns) for values in targets]
    return [build_predictor(gaze, features, 0, solver) for solver in solvers]


def build_predictor(
    gaze: Gaze, features: GazeFeatures, split: int, solver: PooledSolver
) -> PooledPredictor:
    """Fit `solver`, which is of `split`, and convert its dual coefficients to weights."""
    parameters, fit = features.parameters, solver.fit()
    reference_gaze = gaze.select_participants(features.references.masks[split])
    duals = {TRIAL_AMOUNTS.name: np.zeros(reference_gaze.n_participants), **fit.duals}
    shared_blocks, item_blocks = {}, {}
    for block in list_blocks(parameters):
        if block.name not in duals:
            continue
        accumulator, dual = features.accumulators[block.name], duals[block.name]
        batches = (one[1:] for one in iterate_features(reference_gaze, parameters, [block]))
        if isinstance(accumulator, ItemAccumulator):
            item_blocks[block.name] = accumulator.build_weights(split, dual, batches)
        else:
            weights = dual @ solver.decomposition.shared_features[block.name].reference_values
            shared_blocks[block.name] = accumulator.build_weights(split, weights, batches)
    encoders = solver.linear_encoders
    linear_sets = {
        name: replace(encoders[name], weights=encoders[name].weights @ weights)
        for name, weights in fit.set_weights.items()
    }
    return PooledPredictor(
        parameters, shared_blocks, item_blocks, linear_sets, fit.intercept, fit.link
    )
