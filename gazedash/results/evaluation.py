"""From a model's cross-validation to its verdict: the same tests for every model and target."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from math import ceil
from typing import Generic, Literal, TypeVar

import numpy as np

from gazedash.analysis.answer_controls import Control, has_answer_options
from gazedash.analysis.baseline import (
    BaselineFeatures,
    ItemScoring,
    build_baseline_features,
    partial_out,
    predict_baseline,
)
from gazedash.arrays import Floats, Ints
from gazedash.errors import Unavailable
from gazedash.progress import label_progress, track
from gazedash.results.fit import Evaluation
from gazedash.results.run import Run
from gazedash.results.targets import Target, get_covariates
from gazedash.settings import DEFAULTS
from gazedash.stats.classification import ClassificationMetrics, compute_classification_metrics
from gazedash.stats.cross_validation import CrossValidation
from gazedash.stats.gain import Gain, estimate_gain
from gazedash.stats.metrics import RegressionMetrics, compute_regression_metrics, has_variance
from gazedash.stats.permutations import adjust_p_values, compute_p_value
from gazedash.stats.verdict import SIGNIFICANCE, Verdict, determine_verdict
from gazedash.study.gaze import TARGET

K = TypeVar("K", bound=Hashable)

# Takes a run, a numeric target and the number of permutations. It may raise Unavailable.
Predictor = Callable[[Run, Target, int], CrossValidation]
PermutationSetting = Literal["shuffles", "model_shuffles"]

# A test is repeated with more permutations if at most this many reached its statistic. That stays
# valid: below that p, the reported p is the longer test's.
MAX_EXCEEDANCES_TO_EXTEND = 2
# The longer test can reach half the corrected threshold, so that one exceedance does not fail it.
EXTENSION_FACTOR = 2


@dataclass(frozen=True)
class Claim:
    """That the model `predict` predicts `target`.

    `has_covariates` marks a model that uses the covariates itself. For any other, they are
    partialled out of its errors and the baseline's. `uses_gaze` is False for a model that
    cannot see a look at the chosen answer, and so needs no controls.
    """

    predict: Predictor
    target: Target
    has_covariates: bool = False
    uses_gaze: bool = True


@dataclass(frozen=True, eq=False)
class Family(Generic[K]):
    evaluations: dict[K, Evaluation]
    skipped: dict[K, str]  # the reason why each other claim cannot be evaluated


def evaluate(run: Run, claim: Claim, setting: PermutationSetting = "shuffles") -> Evaluation:
    """Evaluate a family of one claim."""
    return evaluate_family(run, {0: claim}, setting).evaluations[0]


def evaluate_family(
    run: Run, claims: Mapping[K, Claim], setting: PermutationSetting = "shuffles"
) -> Family[K]:
    """Test each claim, adjust p across them, and decide their verdicts.

    `setting` names the number of permutations. Unless it is set below its default, the strongest
    tests of a large family get as many more as they need to pass the correction. Under
    `run.with_control(...)`, no further control is run.

    Raises
    ------
    Unavailable
        If no claim can be evaluated.
    """
    n_permutations = getattr(run.settings, setting)
    max_permutations = get_max_permutations(run, setting, len(claims))

    fits, skipped = {}, {}
    steps = track(claims.items(), "Testing models") if len(claims) > 1 else claims.items()
    for number, (key, claim) in enumerate(steps, 1):
        try:
            with label_progress(f"Model {number} of {len(claims)}" if len(claims) > 1 else ""):
                fits[key] = _cross_validate(run, claim, n_permutations, max_permutations)
        except Unavailable as reason:
            skipped[key] = str(reason)
    if not fits:
        raise Unavailable(next(iter(skipped.values()), "There is nothing to predict."))

    p = np.array([compute_p_value(_average_statistics(fit)) for fit in fits.values()], float)
    adjusted = adjust_p_values(p) if len(p) > 1 else p
    min_p_adjusted = len(fits) / (1 + max_permutations)
    evaluations = {
        key: _evaluate_fit(run, claims[key], fit, setting, p_adjusted, min_p_adjusted, len(fits))
        for (key, fit), p_adjusted in zip(fits.items(), adjusted.tolist(), strict=True)
    }
    return Family(evaluations, skipped)


def get_max_permutations(run: Run, setting: PermutationSetting, n_tests: int) -> int:
    """Return the permutations that one effect needs to pass the correction across `n_tests`.

    A `setting` below its default is never extended.
    """
    n_permutations: int = getattr(run.settings, setting)
    if n_permutations < getattr(DEFAULTS, setting):
        return n_permutations
    return max(n_permutations, ceil(EXTENSION_FACTOR * n_tests / SIGNIFICANCE))


def list_controls(run: Run) -> list[Control]:
    """List the controls that apply: none where there is no answer to look at."""
    study = run.study
    if has_answer_options(study.gaze):
        return ["blind", "trimmed"]
    has_answers = TARGET in study.gaze.defined_roles or np.isfinite(study.scores).any()
    return ["trimmed"] if has_answers else []


def get_baseline_features(run: Run, target: Target) -> BaselineFeatures:
    attempted = None if target.outcomes is None else np.isfinite(target.outcomes)
    return run.cache_on_disk(build_baseline_features)(run.study.gaze, attempted)


def get_item_scoring(run: Run, outcomes: Floats) -> ItemScoring:
    study = run.study
    return ItemScoring(outcomes, study.gaze.trial_index >= 0, study.score_aggregation == "mean")


def get_baseline(run: Run, target: Target, folds: Ints, use_covariates: bool = True) -> Floats:
    """Return (participants,) the shared baseline's predictions. `folds` is −1 outside the fit."""
    features = get_baseline_features(run, target)
    scoring = None if target.outcomes is None else get_item_scoring(run, target.outcomes)
    covariates = get_covariates(run, target)[:, : None if use_covariates else 0]
    return run.cache_on_disk(predict_baseline)(features, target.values, folds, covariates, scoring)


def _cross_validate(
    run: Run, claim: Claim, n_permutations: int, max_permutations: int
) -> list[CrossValidation]:
    levels = claim.target.split_levels()
    fit = [claim.predict(run, level, n_permutations) for level in levels]
    is_fitted = np.isfinite(fit[0].predicted + claim.target.values)
    if len(np.unique(fit[0].folds[is_fitted])) < 2 or not all(
        has_variance(level.values[is_fitted]) for level in levels
    ):
        raise Unavailable(
            f"{claim.target.name} does not vary between independent participants in the model, so "
            "there is nothing to predict. Add participants, or check cluster_column."
        )
    if max_permutations > n_permutations:
        p = compute_p_value(_average_statistics(fit))
        if p is not None and round(p * (1 + n_permutations)) - 1 <= MAX_EXCEEDANCES_TO_EXTEND:
            return [claim.predict(run, level, max_permutations) for level in levels]
    return fit


def _average_statistics(fit: list[CrossValidation]) -> Floats:
    """Average over a group's levels, which one seed gives the same permutations."""
    if len(fit) == 1:
        return fit[0].statistics
    return np.nan_to_num([level.statistics for level in fit]).mean(axis=0)


def _evaluate_fit(
    run: Run,
    claim: Claim,
    fit: list[CrossValidation],
    setting: PermutationSetting,
    p_adjusted: float,
    min_p_adjusted: float,
    n_tests: int,
) -> Evaluation:
    target, levels = claim.target, claim.target.split_levels()
    observed = np.array([level.values for level in levels])
    predicted = np.array([level.predicted for level in fit])
    is_fitted = np.isfinite(observed + predicted).all(axis=0)
    folds = np.where(is_fitted, fit[0].folds, -1)
    baseline = np.array([get_baseline(run, level, folds) for level in levels])

    # The levels of a group are centered and concatenated, so that Q² is a Brier skill score.
    mean = observed[:, is_fitted].mean(axis=1, keepdims=True)

    def concatenate(values: Floats) -> Floats:
        return (values[:, is_fitted] - (mean if len(levels) > 1 else 0)).ravel()

    def compute_metrics(values: Floats) -> RegressionMetrics:
        compute = run.cache_in_memory(compute_regression_metrics)
        metrics = compute(concatenate(observed), concatenate(values), seed=run.settings.seed)
        if len(levels) == 1:
            return metrics
        return replace(metrics, n=int(is_fitted.sum()), r_low=None, r_high=None)

    clusters = run.study.gaze.cluster[is_fitted]
    gain = _estimate_gain(run, claim, observed, predicted, baseline, folds)

    controls: dict[Control, Evaluation | None] = {}

    def run_controls() -> bool:
        for control in list_controls(run) if claim.uses_gaze and run.control is None else []:
            try:
                with label_progress(f"The {control} control"):
                    controls[control] = evaluate(run.with_control(control), claim, setting)
            except Unavailable:  # the controlled gaze no longer tells participants apart
                controls[control] = None
        return all(one is not None and one.verdict is Verdict.PREDICTS for one in controls.values())

    n_clusters = len(np.unique(clusters))
    verdict = determine_verdict(
        n_clusters=n_clusters,
        p_adjusted=None if np.isnan(p_adjusted) else p_adjusted,
        min_p_adjusted=min_p_adjusted,
        gain=gain.q2,
        gain_p=gain.p,
        passes_controls=run_controls,
    )
    statistics = _average_statistics(fit)
    return Evaluation(
        target=target,
        predicted=np.where(is_fitted, predicted, np.nan),
        baseline_predicted=baseline,
        folds=folds,
        n_clusters=n_clusters,
        metrics=replace(compute_metrics(predicted), p=compute_p_value(statistics)),
        statistics=statistics,
        p_adjusted=None if np.isnan(p_adjusted) else p_adjusted,
        n_tests=n_tests,
        baseline=compute_metrics(baseline),
        covariates=tuple(name for name in run.settings.covariates if name != target.name),
        gain=gain,
        controls=controls,
        verdict=verdict,
        classification=_classify(run, target, predicted, folds),
        baseline_classification=_classify(run, target, baseline, folds),
    )


def _estimate_gain(
    run: Run, claim: Claim, observed: Floats, predicted: Floats, baseline: Floats, folds: Ints
) -> Gain:
    """Compare (levels, participants) predictions with the best of the baseline and the mean."""
    rows = folds >= 0
    centered = observed[:, rows] - observed[:, rows].mean(axis=1, keepdims=True)
    errors = [(observed - predicted)[:, rows], (observed - baseline)[:, rows], centered]
    covariates = get_covariates(run, claim.target)[rows]
    if covariates.size and not claim.has_covariates:
        plain = [get_baseline(run, level, folds, False) for level in claim.target.split_levels()]
        errors.append((observed - plain)[:, rows])
        errors = list(partial_out(np.array(errors), covariates))
    reference = min(errors[1:], key=lambda values: np.sum(values**2))
    return estimate_gain(
        centered.ravel(),
        (centered - errors[0]).ravel(),
        (centered - reference).ravel(),
        np.tile(run.study.gaze.cluster[rows], len(observed)),
    )


def _classify(
    run: Run, target: Target, predicted: Floats, folds: Ints
) -> ClassificationMetrics | None:
    if target.kind != "group" or target.strata is None:
        return None
    rows = folds >= 0
    level, scores = target.strata[rows], predicted[:, rows]
    if len(scores) == 1:
        low, high = np.unique(target.values[rows])
        level = (target.values[rows] == high).astype(int)
        share = (scores[0] - low) / (high - low)
        scores = np.array([1 - share, share])
    compute = run.cache_in_memory(compute_classification_metrics)
    return compute(level, scores, folds[rows], run.settings.seed)
