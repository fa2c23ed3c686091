"""Cross-validation of elastic nets that predict the score from measures, gaze, or both."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gazedash.analysis.models.elastic_net import fit_elastic_net
from gazedash.analysis.models.leakage import detect_target_leakage
from gazedash.analysis.models.ridge import Basis, average_ridges, decompose_features
from gazedash.analysis.models.score_inputs import ScoreInputs
from gazedash.analysis.models.splits import Splits
from gazedash.arrays import Bools, Floats, Ints
from gazedash.progress import track
from gazedash.stats.metrics import correlate, has_variance
from gazedash.stats.permutations import generate_permutations, map_permutations
from gazedash.stats.scaling import fit_standardizer
from gazedash.stats.splits import assign_folds

RANDOM_SPLIT_PARTS = 10  # a random split holds out one
PERMUTATION_BATCH_SIZE = 256
TOLERANCE = 1e-12


@dataclass(frozen=True, eq=False)
class NetInputs:
    """One net's features, in this order: measures, gaze, the item baseline and the covariates."""

    measures: Floats  # (participants, measures) NaN where missing
    uses_gaze: bool
    drops_leakage: bool  # whether measures that restate the score are left out
    uses_item_baseline: bool  # False where all participants have the same items
    covariates: Floats  # (participants, covariates)

    def get_measures(self, score_inputs: ScoreInputs, training: Bools) -> Floats:
        """Return the measures, with NaN for those that restate the `training` scores."""
        if not self.drops_leakage:
            return self.measures
        outcomes = score_inputs.outcomes.values
        is_leaking = detect_target_leakage(self.measures[training], outcomes[training])
        return np.where(is_leaking, np.nan, self.measures)

    def stack_features(self, measures: Floats, gaze: Floats, item_baseline: Floats) -> Floats:
        optional = [(gaze, self.uses_gaze), (item_baseline, self.uses_item_baseline)]
        columns = [column for column, is_used in optional if is_used]
        return np.column_stack([measures, *columns, self.covariates])


@dataclass(frozen=True, eq=False)
class NetValidation:
    predicted: Floats  # (participants,) NaN outside the fit
    weights: Floats  # (folds, features) points of score per SD of the feature


@dataclass(frozen=True, eq=False)
class RandomSplits:
    """(splits, nets) figures among each split's test participants; NaN where undefined."""

    r: Floats
    q2: Floats


def cross_validate_nets(
    nets: Sequence[NetInputs], score_inputs: ScoreInputs, scores: Floats, splits: Splits, seed: int
) -> tuple[NetValidation, ...]:
    predicted, weights = np.full((len(nets), len(scores)), np.nan), []
    for fold in track(range(len(splits.test)), "Fitting elastic nets"):
        test = splits.test[fold]
        predicted[:, test], fold_weights = _fit_split(
            nets, score_inputs, scores, splits.training[fold], test, seed
        )
        weights.append(fold_weights)
    return tuple(map(NetValidation, predicted, map(np.array, zip(*weights, strict=True))))


def validate_on_random_splits(
    nets: Sequence[NetInputs], score_inputs: ScoreInputs, scores: Floats, n_splits: int, seed: int
) -> RandomSplits:
    """Fit random 90/10 splits, each with its own gaze feature and tuning."""
    is_scored, clusters = np.isfinite(scores), score_inputs.graph.cluster
    r, q2 = np.full((2, n_splits, len(nets)), np.nan)
    seeds = np.random.default_rng(seed).integers(2**32, size=n_splits)
    for split in track(range(n_splits), "Fitting random splits"):
        test = is_scored.copy()
        test[is_scored] = assign_folds(clusters[is_scored], RANDOM_SPLIT_PARTS, seeds[split]) == 0
        predicted = _fit_split(nets, score_inputs, scores, is_scored & ~test, test, seed)[0]
        if has_variance(observed := scores[test]):
            r[split] = correlate(observed, predicted)
            q2[split] = 1 - ((observed - predicted) ** 2).mean(axis=1) / observed.var()
    return RandomSplits(r, q2)


def compute_net_statistics(
    nets: Sequence[NetInputs],
    score_inputs: ScoreInputs,
    splits: Splits,
    n_permutations: int,
    seed: int,
) -> Floats:
    """Return (1 + n_permutations, nets) held-out r on what the item baseline leaves over.

    Outcomes are permuted within each item, so participants keep their attempted items, and the gaze
    feature is rebuilt for each permutation and fold. A ridge regression on the net's features
    stands in for the net, since it has a closed form for all permutations at once.
    """
    is_scored = splits.folds >= 0
    rows = np.flatnonzero(is_scored)
    bases = [
        [_decompose_measures(net, score_inputs, training) for net in nets]
        for training in splits.training
    ]
    # Trials without a scanpath are not permuted. Unreached items that are scored 0 would otherwise
    # stay in the residuals, and the number of items reached would pass for gaze.
    values = np.where(score_inputs.graph.has_scanpath, score_inputs.outcomes.values, np.nan)
    score_inputs = replace(score_inputs, outcomes=replace(score_inputs.outcomes, values=values))

    def correlate_batch(permutations: Ints) -> Floats:
        shape = len(is_scored), len(permutations)
        held_out_residuals, predicted = np.zeros(shape), np.zeros((len(nets), *shape))
        for training, test, fold_bases in zip(splits.training, splits.test, bases, strict=True):
            features = score_inputs.build_features(training, permutations)
            residuals = features.observed - features.baseline
            held_out_residuals[test] = residuals[test]
            gaze_part = _regress_columns(
                features.predicted - features.baseline, residuals, training
            )
            for index, (net, basis) in enumerate(zip(nets, fold_bases, strict=True)):
                offset = gaze_part if net.uses_gaze else np.zeros(shape)
                targets = (residuals - offset)[training]
                measure_part = average_ridges([basis], [1.0], targets, training, test)[0]
                predicted[index, test] = offset[test] + measure_part
        return np.nan_to_num(correlate(held_out_residuals[rows].T, predicted[:, rows].mT)).T

    clusters = score_inputs.graph.cluster[rows]
    permutations = np.tile(np.arange(len(is_scored), dtype=np.int32), (1 + n_permutations, 1))
    permutations[:, rows] = rows[generate_permutations(clusters, n_permutations, seed)]
    label = "Testing the elastic nets"
    return map_permutations(correlate_batch, permutations, PERMUTATION_BATCH_SIZE, label)


def _fit_split(
    nets: Sequence[NetInputs],
    score_inputs: ScoreInputs,
    scores: Floats,
    training: Bools,
    test: Bools,
    seed: int,
) -> tuple[Floats, list[Floats]]:
    """Return the (nets, test participants) predictions, and each net's weights."""
    gaze = score_inputs.build_features(training).predicted[:, 0]
    item_baseline = score_inputs.predict_from_items(training, includes_own=True)
    clusters = score_inputs.graph.cluster[training]
    predicted, weights = [], []
    for net in nets:
        features = net.stack_features(net.get_measures(score_inputs, training), gaze, item_baseline)
        model = fit_elastic_net(features[training], scores[training], clusters, seed)
        predicted.append(model.predict(features[test]))
        weights.append(model.weights)
    return np.array(predicted), weights


def _decompose_measures(net: NetInputs, score_inputs: ScoreInputs, training: Bools) -> Basis:
    measures = net.get_measures(score_inputs, training)
    z_scores = fit_standardizer(measures[training]).transform(measures)
    return decompose_features(z_scores / np.sqrt(max(1, measures.shape[1])), training, training)


def _regress_columns(x: Floats, y: Floats, training: Bools) -> Floats:
    """Return each column of `x`, centered, times its slope for that of `y`, floored at 0."""
    x = x - x[training].mean(axis=0)
    squares = (x[training] ** 2).sum(axis=0)
    products = (x[training] * y[training]).sum(axis=0)
    return x * np.maximum(products / np.where(squares > TOLERANCE, squares, np.inf), 0)
