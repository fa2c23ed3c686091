"""SR models and their two baselines, as cached fits and as evaluated families of claims."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Generic, Literal, TypeVar

import numpy as np

from gazedash.analysis.baseline import TraditionalMetrics, compute_traditional_metrics
from gazedash.analysis.successor.examples import Example, select_examples
from gazedash.analysis.successor.grid import compute_surface
from gazedash.analysis.successor.metrics_model import (
    fit_metrics_model,
    run_metrics_permutation_test,
)
from gazedash.analysis.successor.model import HeldOutPredictions, SuccessorModel, fit_model
from gazedash.analysis.successor.permutation_test import run_permutation_test
from gazedash.analysis.successor.sample import (
    MAX_LEAVE_ONE_OUT,
    Sample,
    SuccessorParameters,
    select_sample,
)
from gazedash.analysis.successor.state_sequences import StateSequences
from gazedash.arrays import Floats
from gazedash.errors import Unavailable
from gazedash.progress import label_progress, map_in_threads
from gazedash.results.evaluation import Claim, Family, Predictor, evaluate, evaluate_family
from gazedash.results.fit import Evaluation
from gazedash.results.run import Run, cache_result
from gazedash.results.successor.scope import (
    get_default_space,
    get_state_sequences,
    list_measures_in_scope,
    list_spaces_in_scope,
)
from gazedash.results.targets import Target, get_target
from gazedash.settings import Space
from gazedash.stats.cross_validation import CrossValidation
from gazedash.stats.metrics import RegressionMetrics, compute_regression_metrics, correlate

R = TypeVar("R")
Cell = tuple[str, Space]  # a measure and a space
ModelName = Literal["successor", "transitions", "metrics"]

# With more states, a model at fixed α and γ is too slow to compute during a slider's move.
MAX_LIVE_STATES = 9


def check_requirements(run: Run) -> None:
    """Raise Unavailable unless some measure has enough participants in some space."""
    reasons = []
    for measure, space in list_cells(run):
        try:
            get_sample(run, get_target(run, measure), space)
        except Unavailable as reason:
            reasons.append(str(reason))
        else:
            return
    raise Unavailable(reasons[0])


def list_cells(run: Run) -> list[Cell]:
    """List the cells in scope, space by space: the measures of a space share decompositions."""
    measures = list_measures_in_scope(run)
    return [(measure, space) for space in list_spaces_in_scope(run) for measure in measures]


def get_sample(run: Run, target: Target, space: Space) -> Sample:
    sequences, settings = get_state_sequences(run, space), run.settings
    select = run.cache_in_memory(select_sample)
    return select(sequences, target.values, settings.folds, settings.seed, target.strata)


def get_model(run: Run, target: Target, space: Space) -> SuccessorModel:
    """Fit a numeric target at the run's α and γ. One that is None is tuned inside each fold."""
    sequences, sample, values, parameters = _get_arguments(run, target, space)
    is_fixed = None not in (parameters.alpha, parameters.gamma)
    is_live = is_fixed and sequences.n_states <= MAX_LIVE_STATES
    cache = run.cache_in_memory if is_live else run.cache_on_disk
    return cache(fit_model)(sequences, sample, values, parameters)


def get_surface(run: Run, target: Target, space: Space) -> Floats:
    """Return (n_points, 3) each grid point's α, γ and R² on all participants."""
    return run.cache_on_disk(compute_surface)(*_get_arguments(run, target, space))


def get_examples(run: Run, target: Target, space: Space) -> tuple[Example, Example]:
    model = get_model(run, target, space)
    return run.cache_in_memory(select_examples)(get_state_sequences(run, space), model)


def get_traditional_metrics(run: Run) -> TraditionalMetrics:
    return run.cache_in_memory(compute_traditional_metrics)(run.gaze)


def get_predictions(run: Run, target: Target, space: Space, model: ModelName) -> HeldOutPredictions:
    """Return one model's predictions of a numeric target."""
    if model != "metrics":
        return get_model(_select_model(run, model), target, space)
    fit = run.cache_in_memory(fit_metrics_model)
    return fit(get_traditional_metrics(run), get_sample(run, target, space), target.values)


def count_clipped(run: Run, target: Target, space: Space, model: ModelName = "successor") -> int:
    """Count the participants whose prediction was moved to its bound, for any level of a group."""
    levels = [get_predictions(run, level, space, model) for level in target.split_levels()]
    return int(np.any([level.is_clipped for level in levels], axis=0).sum())


def get_regression_metrics(run: Run, predictions: HeldOutPredictions) -> RegressionMetrics:
    """Return the figures of a fit, without any test."""
    compute = run.cache_in_memory(compute_regression_metrics)
    return compute(predictions.observed, predictions.predicted, seed=run.settings.seed)


def get_predictor(space: Space, model: ModelName = "successor") -> Predictor:
    """Return the model in `space` as the `predict` of a `Claim`."""
    return partial(_cross_validate, space=space, model=model)


def evaluate_cells(run: Run, model: ModelName = "successor") -> Family[Cell]:
    """Evaluate `model` in every cell in scope, with p adjusted across them."""
    # Keyed by the cells, so that selecting another cell of one family finds the same entry.
    unscoped = run.with_settings(measure=None, measure_set=None, space=None, more_spaces=())
    return _evaluate_family(unscoped, tuple(list_cells(run)), model)


def evaluate_target(run: Run, name: str) -> Evaluation:
    """Evaluate the SR model of one target, in `space` or the first default space."""
    space = run.settings.space or get_default_space(run.full_study)
    return evaluate(run, Claim(get_predictor(space), get_target(run, name)))


def iterate_samples(run: Run) -> Iterator[tuple[Target, Space, Sample]]:
    """Yield each cell in scope that has enough participants."""
    for measure, space in list_cells(run):
        with suppress(Unavailable):
            target = get_target(run, measure)
            yield target, space, get_sample(run, target, space)


@dataclass(frozen=True, eq=False)
class CellResults(Generic[R]):
    results: dict[Cell, R]
    skipped: dict[Cell, str]  # the reason why each other cell is unavailable

    def get_nonempty_results(self) -> dict[Cell, R]:
        """Return `results`, or raise Unavailable with the first reason if there are none."""
        if not self.results:
            raise Unavailable(next(iter(self.skipped.values())))
        return self.results


def map_cells(
    run: Run, cells: Sequence[Cell], function: Callable[[Run, Target, Space], R]
) -> CellResults[R]:
    """Apply `function` to each cell, and skip those for which it raises Unavailable."""
    results, skipped = {}, {}
    for number, (measure, space) in enumerate(cells, 1):
        try:
            with label_progress(f"Model {number} of {len(cells)}"):
                results[measure, space] = function(run, get_target(run, measure), space)
        except Unavailable as reason:
            skipped[measure, space] = str(reason)
    return CellResults(results, skipped)


@cache_result
def _evaluate_family(run: Run, cells: tuple[Cell, ...], model: ModelName) -> Family[Cell]:
    def make_claim(run: Run, target: Target, space: Space) -> Claim:
        return Claim(get_predictor(space, model), target, uses_gaze=model != "metrics")

    def cross_validate(claim: Claim) -> None:
        with suppress(Unavailable):
            for level in claim.target.split_levels():
                claim.predict(run, level, run.settings.shuffles)

    claims = map_cells(run, cells, make_claim)
    if run.wait and len(cells) > 1 and run.gaze.n_participants <= MAX_LEAVE_ONE_OUT:
        # Leave-one-out tuning uses one thread, so fill the cache with several cells at a time.
        map_in_threads(cross_validate, claims.results.values(), f"Fitting {model} models")
    family = evaluate_family(run, claims.get_nonempty_results())
    return Family(family.evaluations, claims.skipped | family.skipped)


def _cross_validate(
    run: Run, target: Target, n_permutations: int, *, space: Space, model: ModelName
) -> CrossValidation:
    predictions, seed = get_predictions(run, target, space, model), run.settings.seed
    if n_permutations == 0:
        is_fitted = predictions.fold >= 0
        statistics = correlate(target.values[is_fitted], predictions.predicted[is_fitted])[None]
    elif model == "metrics":
        sample = get_sample(run, target, space)
        statistics = run.cache_on_disk(run_metrics_permutation_test)(
            get_traditional_metrics(run), sample, target.values, n_permutations, seed
        )
    else:
        arguments = _get_arguments(_select_model(run, model), target, space)
        statistics = run.cache_on_disk(run_permutation_test)(*arguments, n_permutations, seed)
    return CrossValidation(predictions.predicted, predictions.fold, statistics)


def _select_model(run: Run, model: ModelName) -> Run:
    return run.with_settings(gamma=0.0) if model == "transitions" else run


def _get_arguments(
    run: Run, target: Target, space: Space
) -> tuple[StateSequences, Sample, Floats, SuccessorParameters]:
    settings = run.settings
    parameters = SuccessorParameters(
        settings.alpha, settings.gamma, settings.components, settings.kept_components
    )
    sample = get_sample(run, target, space)
    return get_state_sequences(run, space), sample, target.values, parameters
