"""What the pooled model's held-out fit depends on: families, items and the amount of data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gazedash.analysis.baseline import BaselineFeatures
from gazedash.analysis.features.alignment import ALIGNMENT
from gazedash.analysis.features.protocol import FeatureParameters
from gazedash.analysis.models.decomposition import Decomposition, GazeFeatures, drop_family
from gazedash.analysis.models.pooled_permutations import compute_residuals
from gazedash.analysis.models.pooled_validation import PooledProblem
from gazedash.analysis.models.predictor import build_predictor
from gazedash.analysis.models.splits import Splits
from gazedash.arrays import Bools, Floats, Ints
from gazedash.progress import label_progress, track
from gazedash.stats.metrics import correlate
from gazedash.study import Gaze

BASELINE = "baseline"
CURVE_SHARES = (0.125, 0.25, 0.5, 0.75, 1.0)
CURVE_REPEATS = 3
MIN_CURVE_CLUSTERS = 8
MIN_ITEM_PARTICIPANTS = 6


@dataclass(frozen=True, eq=False)
class Ablation:
    """Held-out (participants,) predictions by family name, and for BASELINE."""

    alone: dict[str, Floats]
    without: dict[str, Floats]


@dataclass(frozen=True, eq=False)
class ItemSignal:
    participant_counts: Ints  # (items,)
    r: Floats  # (items,) NaN with too few participants


@dataclass(frozen=True, eq=False)
class LearningCurve:
    sizes: Ints  # (points,) mean training participants, or items
    q2: Floats  # (points, repeats)
    baseline_q2: Floats  # (points, repeats) of the model without any family


def ablate_families(
    decompositions: Sequence[Decomposition],
    ablation_decompositions: Sequence[Decomposition],
    problem: PooledProblem,
) -> Ablation:
    """Cross-validate each family alone, and the model without it.

    For a score, the neighbor prediction counts as part of the alignment family.
    """
    names = [*dict.fromkeys(name for one in decompositions for name in one.families), BASELINE]
    alone = {name: np.full(len(problem.values), np.nan) for name in names}
    without = {name: values.copy() for name, values in alone.items()}
    for fold in track(range(len(decompositions)), "Leaving out each family"):
        decomposition, test = decompositions[fold], problem.splits.test[fold]
        bases = ablation_decompositions[fold].bases | decomposition.bases
        decomposition, families = replace(decomposition, bases=bases), decomposition.families
        solvers = {
            (uses_baseline, uses_neighbors): problem.make_solver(
                decomposition, uses_baseline, uses_neighbors
            )
            for uses_baseline in (False, True)
            for uses_neighbors in (False, True)
        }
        for name in names[:-1]:
            is_alignment = name == ALIGNMENT.name
            own = {name: families[name]} if name in families else {}
            alone[name][test] = solvers[False, is_alignment].fit(own).predicted[test]
            others = drop_family(families, name)
            without[name][test] = solvers[True, not is_alignment].fit(others).predicted[test]
        alone[BASELINE][test] = solvers[True, False].fit({}).predicted[test]
        without[BASELINE][test] = solvers[False, True].fit().predicted[test]
    return Ablation(alone, without)


def compute_item_signal(
    gaze: Gaze, parameters: FeatureParameters, problem: PooledProblem, baseline: BaselineFeatures
) -> ItemSignal:
    """Predict each held-out participant from one trial at a time, by the families' weights.

    Each item's predictions are correlated with what the baseline's predictors leave of the target.
    """
    features = GazeFeatures(gaze, parameters, problem.splits.training)
    predicted = np.full(gaze.n_trials, np.nan)
    for fold, test in enumerate(problem.splits.test):
        with label_progress(f"Fold {fold + 1} of {len(problem.splits.test)}"):
            solver = problem.make_solver(features.decompose(fold))
            predictor = build_predictor(gaze, features, fold, solver)
            held_out = gaze.select_participants(test)
            trials = np.arange(held_out.n_trials)
            by_trial = replace(held_out, cluster=trials, trial_participant=trials)
            predicted[test[gaze.trial_participant]] = predictor.predict_from_families(by_trial)[0]
    residuals = problem.values.copy()
    residuals[np.isfinite(residuals)] = compute_residuals(problem, baseline)[0]
    is_predicted = np.isfinite(predicted)
    counts = np.bincount(gaze.trial_item[is_predicted], minlength=gaze.n_items)
    r = np.full(gaze.n_items, np.nan)
    for item in np.flatnonzero(counts >= MIN_ITEM_PARTICIPANTS):
        trials = np.flatnonzero(is_predicted & (gaze.trial_item == item))
        r[item] = correlate(predicted[trials], residuals[gaze.trial_participant[trials]])
    return ItemSignal(counts, r)


def compute_participant_curve(
    gaze: Gaze, parameters: FeatureParameters, problem: PooledProblem, seed: int
) -> LearningCurve:
    """Cross-validate on the same test folds, with nested random parts of each training set."""
    rng, splits, clusters = np.random.default_rng(seed), problem.splits, problem.clusters
    keys = rng.random((CURVE_REPEATS, len(splits.test), clusters.max() + 1))[..., clusters]
    n_clusters = min(len(np.unique(clusters[mask])) for mask in splits.training)
    sizes, results = [], []
    for share in CURVE_SHARES:
        if share < 1 and share * n_clusters < MIN_CURVE_CLUSTERS:
            continue
        subsets = [
            _take_share(splits.training, one, share) for one in keys[: None if share < 1 else 1]
        ]
        sizes.append(round(float(np.mean(np.sum(subsets, axis=2)))))
        problems = [replace(problem, splits=Splits(subset, splits.test)) for subset in subsets]
        with label_progress(f"{sizes[-1]} participants"):
            results.append([_compute_q2(gaze, parameters, one) for one in problems])
    return _build_curve(sizes, results)


def compute_item_curve(
    gaze: Gaze, parameters: FeatureParameters, problem: PooledProblem, seed: int
) -> LearningCurve:
    """Cross-validate with the gaze on nested random subsets of the items. The target is whole."""
    rng, items = np.random.default_rng(seed), np.unique(gaze.trial_item)
    orders = [rng.permutation(items) for _ in range(CURVE_REPEATS)]
    sizes = sorted({max(1, round(share * len(items))) for share in CURVE_SHARES})
    results = []
    for size in sizes:
        subsets = [order[:size] for order in orders[: None if size < len(items) else 1]]
        masks = [np.isin(np.arange(gaze.n_items), subset) for subset in subsets]
        with label_progress(f"{size} items"):
            results.append(
                [
                    _compute_q2(
                        gaze.take_trials(np.flatnonzero(mask[gaze.trial_item])),
                        parameters,
                        _hide_items(problem, mask),
                    )
                    for mask in masks
                ]
            )
    return _build_curve(sizes, results)


def _take_share(training: Bools, keys: Floats, share: float) -> Bools:
    """Keep the `share` of each training set's clusters with the lowest `keys`."""
    subset = training.copy()
    for mask, split_keys in zip(subset, keys, strict=True):
        distinct = np.unique(split_keys[mask])
        mask &= split_keys <= distinct[round(share * len(distinct)) - 1]
    return subset


def _hide_items(problem: PooledProblem, item_mask: Bools) -> PooledProblem:
    """Limit the neighbor prediction of a score to the items of `item_mask`."""
    if (inputs := problem.score_inputs) is None:
        return problem
    outcomes = replace(inputs.outcomes, values=np.where(item_mask, inputs.outcomes.values, np.nan))
    return replace(problem, score_inputs=replace(inputs, outcomes=outcomes))


def _compute_q2(gaze: Gaze, parameters: FeatureParameters, problem: PooledProblem) -> Floats:
    """Return the Q² of the whole model, and of the model without any family."""
    features = GazeFeatures(gaze, parameters, problem.splits.training)
    predicted = np.full((2, len(problem.values)), np.nan)
    for fold in track(range(len(problem.splits.test)), "Fitting the pooled model"):
        decomposition, test = features.decompose(fold), problem.splits.test[fold]
        predicted[0, test] = problem.make_solver(decomposition).fit().predicted[test]
        solver = problem.make_solver(decomposition, uses_neighbors=False)
        predicted[1, test] = solver.fit({}).predicted[test]
    return 1 - np.nanmean((predicted - problem.values) ** 2, axis=1) / np.nanvar(problem.values)


def _build_curve(sizes: list[int], results: list[list[Floats]]) -> LearningCurve:
    """The full size has one result, which stands for every repeat."""
    q2 = np.array([np.broadcast_to(repeats, (CURVE_REPEATS, 2)) for repeats in results])
    return LearningCurve(np.array(sizes), q2[..., 0], q2[..., 1])
