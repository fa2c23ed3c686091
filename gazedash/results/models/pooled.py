"""The pooled model of a run: its predictor for the evaluation layer, and its evaluations."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import numpy as np

from gazedash.analysis.baseline import BaselineFeatures
from gazedash.analysis.features.parameters import build_feature_parameters
from gazedash.analysis.features.protocol import FeatureParameters
from gazedash.analysis.features.registry import FEATURE_FAMILIES
from gazedash.analysis.models.decomposition import Decomposition, decompose_splits
from gazedash.analysis.models.pooled_permutations import compute_test_statistics
from gazedash.analysis.models.pooled_validation import (
    PooledProblem,
    PooledValidation,
    cross_validate_pooled,
)
from gazedash.analysis.models.score_inputs import ScoreInputs
from gazedash.analysis.models.splits import check_target_values, make_cv_splits
from gazedash.arrays import Bools, Floats
from gazedash.cache import make_content_key
from gazedash.errors import Unavailable
from gazedash.results.alignment import (
    check_similarity_requirements,
    get_alphabet,
    get_neighbor_graph,
)
from gazedash.results.evaluation import (
    Claim,
    Family,
    evaluate_family,
    get_baseline_features,
    get_item_scoring,
)
from gazedash.results.fit import Evaluation
from gazedash.results.inputs import SCORE
from gazedash.results.memory import get_or_compute
from gazedash.results.run import Run, cache_result
from gazedash.results.scores.fits import get_outcomes
from gazedash.results.targets import (
    Target,
    get_covariates,
    get_measure_sets,
    get_numeric_target,
    get_small_measure_set,
    get_target,
    is_score,
    list_default_targets,
    list_family,
)
from gazedash.settings import DEFAULTS
from gazedash.stats.cross_validation import CrossValidation
from gazedash.stats.two_way import TwoWayDesign
from gazedash.study import Gaze, Study

R = TypeVar("R")

# The settings that `build_feature_parameters` reads, but for `alphabet`.
FEATURE_SETTINGS = (
    *("bins", "alignment", "border_percent", "grid_rows", "grid_columns", "hotspots"),
    *("drop_first", "adjust_items", "seed"),
)
# With more targets than this, the page starts with a smaller set.
MAX_DEFAULT_FAMILY_SIZE = 50
NOTHING_TO_PREDICT = (
    "There is nothing to predict. Add outcomes (correct or points) to trials.csv, or measures to "
    "participants.csv."
)


def get_default_measure(study: Study) -> str:
    """Return the score if there is one, else the first target; "" with none."""
    names = list_default_targets(study)
    return SCORE if SCORE in names else next(iter(names), "")


def get_default_measure_set(study: Study) -> str:
    sets = get_measure_sets(study)
    is_small = "all" in sets and len(sets["all"][1]) <= MAX_DEFAULT_FAMILY_SIZE
    return "all" if is_small else get_small_measure_set(study)


def get_family_label(name: str) -> str:
    """Return the label of a feature family, of the baseline, or of all families together."""
    return FEATURE_FAMILIES[name].label if name in FEATURE_FAMILIES else name.capitalize()


def check_pooled_requirements(run: Run) -> None:
    """Raise Unavailable unless some target in scope can be cross-validated."""
    reason = Unavailable(NOTHING_TO_PREDICT)
    for name in list_family(run):
        try:
            check_target_values(_get_values(run, get_target(run, name)), run.study.gaze.cluster)
        except Unavailable as error:
            reason = error
        else:
            return
    raise reason


def get_feature_settings(run: Run) -> dict[str, object]:
    """Return the parameters with which a pooled estimator is this run's model."""
    return {name: getattr(run.settings, name) for name in FEATURE_SETTINGS} | {
        "alphabet": get_alphabet(run)
    }


def get_feature_parameters(run: Run) -> FeatureParameters:
    """An alphabet or a similarity measure that was asked for must be available."""
    if run.settings.alphabet or run.settings.alignment != DEFAULTS.alignment:
        check_similarity_requirements(run)
    return run.cache_on_disk(_build_parameters)(run.gaze, get_feature_settings(run))


@cache_result
def get_score_inputs(run: Run) -> ScoreInputs:
    outcomes = get_outcomes(run)
    scoring = get_item_scoring(run, outcomes.values)
    return ScoreInputs(scoring, get_neighbor_graph(run), outcomes, run.settings.k)


def get_problem(run: Run, target: Target) -> PooledProblem:
    values, clusters, settings = _get_values(run, target), run.study.gaze.cluster, run.settings
    splits = make_cv_splits(values, clusters, settings.folds, settings.seed, target.strata)
    score_inputs = None
    if target.kind == "score":
        with suppress(Unavailable):  # no alphabet, and so no neighbors
            score_inputs = get_score_inputs(run)
    return PooledProblem(values, clusters, splits, get_covariates(run, target), score_inputs)


def get_validation(run: Run, target: Target) -> PooledValidation:
    """Cross-validate a numeric target, without a test."""
    problem = get_problem(run, target)
    return run.cache_on_disk(validate_with_shared_features)(
        run.gaze, get_feature_parameters(run), problem
    )


def predict_pooled(run: Run, target: Target, n_permutations: int) -> CrossValidation:
    """The pooled model, as a predictor for the evaluation layer. Use `make_pooled_claim`."""
    problem, predicted = get_problem(run, target), get_validation(run, target).predicted
    statistics = run.cache_on_disk(_run_permutation_test)(
        run.gaze,
        get_feature_parameters(run),
        problem,
        get_baseline_features(run, target),
        n_permutations,
        run.settings.seed,
    )
    return CrossValidation(predicted, problem.splits.folds, statistics)


def make_pooled_claim(target: Target) -> Claim:
    return Claim(predict_pooled, target, has_covariates=True)


def evaluate_pooled(run: Run) -> Family[str]:
    """Evaluate every target in scope, by name."""
    evaluations: dict[str, Evaluation] = {}
    skipped: dict[str, str] = {}
    for names in _split_family(run):
        try:
            family = _evaluate_names(run, names)
        except Unavailable as reason:
            family = Family({}, dict.fromkeys(names, str(reason)))
        evaluations |= family.evaluations
        skipped |= family.skipped
    if not evaluations:
        raise Unavailable(next(iter(skipped.values()), NOTHING_TO_PREDICT))
    return Family(evaluations, skipped)


def evaluate_target(run: Run, name: str) -> Evaluation:
    """Return the evaluation of `name` in `evaluate_pooled`, with `name` as the run's `measure`."""
    run = run.with_settings(measure=name)
    check_target_values(_get_values(run, get_target(run, name)), run.study.gaze.cluster)
    names = next(names for names in _split_family(run) if name in names)
    family = _evaluate_names(run, names)
    if name in family.skipped:
        raise Unavailable(family.skipped[name])
    return family.evaluations[name]


def map_targets(run: Run, function: Callable[[Run, Target], R]) -> list[tuple[Target, R]]:
    """Apply `function` to the numeric target of `measure`, or else of every target in scope.

    A target for which it raises Unavailable is skipped, unless all are.
    """
    results, reason = [], Unavailable(NOTHING_TO_PREDICT)
    for name in [run.settings.measure] if run.settings.measure else sorted(list_family(run)):
        try:
            target = get_numeric_target(run, name)
            results.append((target, function(run, target)))
        except Unavailable as error:
            reason = error
    if not results:
        raise reason
    return results


def validate_with_shared_features(
    gaze: Gaze, parameters: FeatureParameters, problem: PooledProblem
) -> PooledValidation:
    decompositions = get_decompositions(gaze, parameters, problem.splits.training)
    return cross_validate_pooled(decompositions, problem)


def get_decompositions(
    gaze: Gaze, parameters: FeatureParameters, training: Bools, for_ablation: bool = False
) -> tuple[Decomposition, ...]:
    """Targets with the same folds share these. They are too large for the disk cache."""
    arguments = gaze, parameters, training, for_ablation
    key = make_content_key(decompose_splits, *arguments)
    result: tuple[Decomposition, ...] | Unavailable = get_or_compute(
        key, decompose_splits, None, lambda: decompose_splits(*arguments)
    )
    if isinstance(result, Unavailable):
        raise Unavailable(*result.args)
    return result


def _get_values(run: Run, target: Target) -> Floats:
    return np.where(run.study.gaze.has_gaze, target.values, np.nan)


def _split_family(run: Run) -> list[tuple[str, ...]]:
    """The score is a test's one planned outcome, so it is no part of the search among measures."""
    names = list_family(run)
    planned = [name for name in names if is_score(run.full_study, name)]
    others = [name for name in names if name not in planned]
    return [tuple(part) for part in (planned, others) if part]


@cache_result
def _evaluate_names(run: Run, names: tuple[str, ...]) -> Family[str]:
    claims, skipped = {}, {}
    for name in names:
        try:
            claims[name] = make_pooled_claim(get_target(run, name))
        except Unavailable as reason:
            skipped[name] = str(reason)
    if not claims:
        return Family({}, skipped)
    family = evaluate_family(run, claims, "model_shuffles")
    return Family(family.evaluations, skipped | family.skipped)


def _build_parameters(gaze: Gaze, settings: dict[str, object]) -> FeatureParameters:
    return build_feature_parameters(gaze, DEFAULTS.with_changes(settings))


def _run_permutation_test(
    gaze: Gaze,
    parameters: FeatureParameters,
    problem: PooledProblem,
    baseline: BaselineFeatures,
    n_permutations: int,
    seed: int,
) -> Floats:
    decompositions = get_decompositions(gaze, parameters, problem.splits.training)
    design = TwoWayDesign(gaze.trial_participant, gaze.trial_item, *gaze.trial_index.shape)
    return compute_test_statistics(
        decompositions, problem, baseline, design.components, n_permutations, seed
    )
