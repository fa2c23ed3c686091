"""Test scores from similar scanpaths: the predictions, and their evaluations."""

import copy
import threading
from contextlib import suppress
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np
from cachetools import cached

from gazedash.analysis.neighbors.best_k import K_GRID, BestK, compute_metrics_by_k, select_k
from gazedash.analysis.neighbors.item_tests import ItemTests, compute_item_tests
from gazedash.analysis.neighbors.prediction import (
    MIN_SAMPLE_SIZE,
    Predictions,
    TrialOutcomes,
    compute_trial_baseline,
    predict_scores_by_k,
    predict_trials,
)
from gazedash.analysis.neighbors.score_permutations import (
    compute_block_correlations,
    compute_score_correlations,
)
from gazedash.arrays import Bools, Floats
from gazedash.errors import Unavailable
from gazedash.results.alignment import get_neighbor_graph
from gazedash.results.evaluation import Claim, evaluate, evaluate_family, list_controls
from gazedash.results.fit import Evaluation
from gazedash.results.inputs import SCORE
from gazedash.results.run import Pending, Run
from gazedash.results.targets import Target
from gazedash.stats.cross_validation import CrossValidation
from gazedash.stats.metrics import (
    RegressionMetrics,
    compute_regression_metrics,
    correlate,
    has_variance,
)
from gazedash.stats.permutations import adjust_p_values
from gazedash.study import Study

MAX_TRIALS_TO_TEST_EVERY_K = 20_000


def get_outcomes(run: Run) -> TrialOutcomes:
    """Return the study's outcomes, or raise Unavailable if no participant has a score."""
    study = run.study
    if not np.isfinite(study.scores).any():
        raise Unavailable(
            "No participant has both fixations and an outcome. Add trials.csv with the columns "
            "participant, item, and correct or points."
        )
    return _wrap_outcomes(study)


def get_observed_scores(run: Run) -> Floats:
    """Return (participants,) scores, or raise Unavailable if they cannot be fitted."""
    outcomes, scores = get_outcomes(run), run.study.scores
    is_scored = np.isfinite(scores)
    if is_scored.sum() < MIN_SAMPLE_SIZE:
        raise Unavailable(
            f"At least {MIN_SAMPLE_SIZE} participants with fixations and outcomes are required; "
            f"got {is_scored.sum()}. Add participants."
        )
    values = outcomes.values[is_scored]
    if not outcomes.is_graded and np.nanmin(values) == np.nanmax(values):
        raise Unavailable(
            f"Every answer is {'right' if np.nanmax(values) else 'wrong'}, so there is nothing to "
            "predict. The correct column of trials.csv needs both right and wrong answers."
        )
    if not has_variance(scores[is_scored]):
        raise Unavailable(
            "All participants have the same score, so there is nothing to predict. Add "
            "participants or items."
        )
    return scores


def get_score_target(run: Run) -> Target:
    return Target(SCORE, get_observed_scores(run), "score", outcomes=run.study.outcomes)


def get_k_values(run: Run) -> tuple[tuple[int, ...], int]:
    """Return the values of k that are computed together with the setting, and its index in them."""
    k = run.settings.k
    return (K_GRID, K_GRID.index(k)) if k in K_GRID else ((k,), 0)


def get_trial_predictions(run: Run) -> Predictions:
    outcomes = get_outcomes(run)
    return run.cache_in_memory(predict_trials)(get_neighbor_graph(run), outcomes, run.settings.k)


def get_predicted_scores(run: Run) -> Floats:
    k_values, index = get_k_values(run)
    return get_scores_by_k(run, k_values)[:, index]


def get_scores_by_k(run: Run, k_values: tuple[int, ...] = K_GRID) -> Floats:
    """Return (participants, n_k) predicted scores."""
    outcomes = get_outcomes(run)
    return run.cache_on_disk(predict_scores_by_k)(get_neighbor_graph(run), outcomes, k_values)


def get_baseline_scores(run: Run) -> Floats:
    """Return (participants,) scores predicted by the items' mean outcomes in other clusters."""
    outcomes = get_outcomes(run)
    baseline = run.cache_in_memory(compute_trial_baseline)(outcomes, run.study.gaze.cluster)
    return outcomes.aggregate(baseline, _get_scored_trials(run))


def get_score_metrics(run: Run, predicted: Floats) -> RegressionMetrics:
    """Return the metrics of (participants,) `predicted` scores, without a test."""
    compute = run.cache_in_memory(compute_regression_metrics)
    return compute(get_observed_scores(run), predicted, seed=run.settings.seed)


def get_metrics_by_k(run: Run) -> tuple[RegressionMetrics, ...]:
    observed, compute = get_observed_scores(run), run.cache_on_disk(compute_metrics_by_k)
    return compute(observed, get_scores_by_k(run), run.settings.seed)


def predict_score(run: Run, target: Target, n_permutations: int) -> CrossValidation:
    """The neighbor model of the test score, as a predictor for the evaluation layer."""
    predicted, (k_values, index) = get_predicted_scores(run), get_k_values(run)
    # Testing every k costs eight times as much as one. A large study uses that result only if it is
    # cached, which it is once the table by k or the best k has been computed.
    grid_run = copy.copy(run)
    grid_run.wait = run.wait and run.gaze.n_trials <= MAX_TRIALS_TO_TEST_EVERY_K
    try:
        statistics = _get_correlations(grid_run, target, k_values, n_permutations)[:, index]
    except Pending:
        if run.gaze.n_trials <= MAX_TRIALS_TO_TEST_EVERY_K:
            raise
        statistics = _get_correlations(run, target, (run.settings.k,), n_permutations)[:, 0]
    return CrossValidation(predicted, run.gaze.cluster, statistics)


def evaluate_score(run: Run) -> Evaluation:
    """Evaluate the paper's model at the setting `k`. Its verdict is the headline."""
    return evaluate(run, Claim(predict_score, get_score_target(run)))


def evaluate_every_k(run: Run) -> dict[int, Evaluation]:
    """Evaluate the model at each k of K_GRID, as `evaluate_score` does at one."""

    def predict_from_grid(run: Run, target: Target, n_permutations: int) -> CrossValidation:
        _get_correlations(run, target, K_GRID, n_permutations)  # `predict_score` finds it cached
        return predict_score(run, target, n_permutations)

    claim = Claim(predict_from_grid, get_score_target(run))
    return {k: evaluate(run.with_settings(k=k), claim) for k in K_GRID}


def evaluate_controls(run: Run) -> dict[str, Evaluation]:
    """Evaluate the model under each control that applies, whatever the headline verdict."""
    evaluations: dict[str, Evaluation] = {}
    for control in list_controls(run):
        with suppress(Unavailable):
            evaluations[control] = evaluate_score(run.with_control(control))
    return evaluations


def get_best_k(run: Run) -> BestK:
    get_observed_scores(run)
    settings, select = run.settings, run.cache_on_disk(select_k)
    return select(get_neighbor_graph(run), get_outcomes(run), settings.folds, settings.seed)


def evaluate_best_k(run: Run) -> Evaluation:
    """Evaluate k selected inside folds. The tested statistic is the highest r over all k."""

    def predict_at_best_k(run: Run, target: Target, n_permutations: int) -> CrossValidation:
        statistics = np.fmax.reduce(_get_correlations(run, target, K_GRID, n_permutations), axis=1)
        return CrossValidation(get_best_k(run).predicted, run.gaze.cluster, statistics)

    return evaluate(run, Claim(predict_at_best_k, get_score_target(run)))


def get_block_masks(run: Run) -> dict[int, Bools]:
    """Return the (participants, items) mask of each block's scored trials, by block index."""
    codes = np.where(_get_scored_trials(run), run.study.blocks.codes, -1)
    if codes.max() < 0:
        raise Unavailable("This study has no blocks. Add a block column to trials.csv.")
    return {int(code): codes == code for code in np.flatnonzero(np.bincount(codes[codes >= 0]))}


def get_block_predictions(run: Run, trial_mask: Bools) -> Predictions:
    """Return (participants,) predicted scores over `trial_mask`; NaN without a trial in it."""
    outcomes, trials = get_outcomes(run), get_trial_predictions(run)
    return Predictions(
        outcomes.aggregate(trials.predicted, trial_mask),
        outcomes.aggregate(trials.baseline, trial_mask),
    )


def evaluate_blocks(run: Run) -> dict[int, Evaluation]:
    """Evaluate each block's scores as one family, by block index."""
    get_observed_scores(run)
    outcomes, masks = get_outcomes(run), get_block_masks(run)

    def predict_block(code: int, run: Run, _target: Target, n_permutations: int) -> CrossValidation:
        settings, blocks = run.settings, run.study.blocks.codes
        statistics = run.cache_on_disk(compute_block_correlations)(
            get_neighbor_graph(run), outcomes, blocks, settings.k, n_permutations, settings.seed
        )
        predicted = get_block_predictions(run, masks[code]).predicted
        return CrossValidation(predicted, run.gaze.cluster, statistics[:, code])

    claims = {}
    for code, mask in masks.items():
        if mask.any(axis=1).sum() >= MIN_SAMPLE_SIZE:
            name = f"The score of block {run.study.blocks.names[code]}"
            scores = outcomes.aggregate(outcomes.values, mask)
            target = Target(name, scores, "score", outcomes=np.where(mask, outcomes.values, np.nan))
            claims[code] = Claim(partial(predict_block, code), target)
    if not claims:
        raise Unavailable(
            f"No block has outcomes from {MIN_SAMPLE_SIZE} participants. Add participants."
        )
    return evaluate_family(run, claims).evaluations


def get_item_tests(run: Run) -> ItemTests:
    outcomes, settings = get_outcomes(run), run.settings
    return run.cache_on_disk(compute_item_tests)(
        get_neighbor_graph(run), outcomes, settings.k, settings.shuffles, settings.seed
    )


def get_informative_items(run: Run) -> Bools:
    """Return (items,) whether each item's test passes, after correction across the items."""
    if run.settings.shuffles == 0:
        raise Unavailable("Informative items are found by a shuffle test. Set shuffles above 0.")
    return adjust_p_values(get_item_tests(run).p) <= run.settings.fdr


def _get_scored_trials(run: Run) -> Bools:
    return np.isfinite(get_outcomes(run).values) & run.study.gaze.has_gaze[:, None]


def _get_correlations(
    run: Run, target: Target, k_values: tuple[int, ...], n_permutations: int
) -> Floats:
    """Return (1 + n_permutations, n_k) r, the real one first."""
    if n_permutations == 0:
        is_scored = np.isfinite(target.values)
        predicted = get_scores_by_k(run, k_values)[is_scored]
        return correlate(predicted.T, target.values[is_scored])[None]
    return run.cache_on_disk(compute_score_correlations)(
        get_neighbor_graph(run), get_outcomes(run), k_values, n_permutations, run.settings.seed
    )


# One object per study, which the cache then hashes once.
@cached(WeakKeyDictionary(), key=lambda study: study, lock=threading.Lock())
def _wrap_outcomes(study: Study) -> TrialOutcomes:
    return TrialOutcomes(study.outcomes, study.is_graded, study.score_aggregation)
