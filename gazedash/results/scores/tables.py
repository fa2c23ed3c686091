"""The exported tables of the neighbor model of the score."""

import numpy as np
import pandas as pd

from gazedash.results import fit, scanpaths
from gazedash.results.analysis import Table
from gazedash.results.frames import (
    sort_by_trial,
    sort_naturally,
)
from gazedash.results.run import Run
from gazedash.results.scores import fits
from gazedash.stats.metrics import compute_regression_metrics
from gazedash.stats.permutations import adjust_p_values
from gazedash.study import Study

COLUMNS = fit.COLUMNS | {
    "variant": "Gaze is the paper's model. The baseline is each item's mean outcome among the "
    "others; blind and trimmed are the two controls.",
    "correct": "The trial's outcome: 1 or 0, or its points.",
    "has_scanpath": "Whether the trial has fixations. Without, its prediction is the baseline.",
    "observed": "The score: the sum or the mean of the outcomes.",
    "predicted": "The prediction from the most similar scanpaths.",
    "baseline": "The prediction from the others' mean outcome, with no gaze.",
    "baseline_q2": "Q² of the prediction from the others' mean outcome.",
    "mean_observed": "The mean observed score.",
    "mean_predicted": "The mean predicted score.",
    "attempted": "How many participants have an outcome on the item.",
    "share_right": "The share of those participants who answered right.",
    "mean_points": "The mean points of those participants.",
    "auc": "The chance that a right answer is predicted above a wrong one.",
    "rho": "Spearman's rank correlation of predicted with observed points.",
    "informative": "Whether the corrected p is within the false discovery rate.",
    "fold": "A part of the participants, held out while k is chosen.",
    "k": "The number of neighbours.",
}


def build_item_predictions(run: Run) -> pd.DataFrame:
    trials, study, settings = fits.get_trial_predictions(run), run.study, run.settings
    participant_ids, items = pd.array(study.participant_ids, "str"), pd.array(study.items, "str")
    is_listed = np.isfinite(study.outcomes)
    if settings.participant is not None:
        is_listed &= np.asarray(participant_ids == settings.participant)[:, None]
    if settings.item is not None:
        is_listed &= np.asarray(items == settings.item)
    participant, item = np.nonzero(is_listed)
    table = pd.DataFrame(
        {
            "participant": participant_ids.take(participant),
            "item": items.take(item),
            "correct": study.outcomes[is_listed],
            "predicted": trials.predicted[is_listed],
            "baseline": trials.baseline[is_listed],
            "has_scanpath": study.gaze.trial_index[is_listed] >= 0,
        }
    )
    return sort_by_trial(table)


def build_score_predictions(run: Run) -> pd.DataFrame:
    predicted, baseline = fits.get_predicted_scores(run), fits.get_baseline_scores(run)
    study = run.study
    return _build_score_rows(study, observed=study.scores, predicted=predicted, baseline=baseline)


def build_score_fits(run: Run) -> pd.DataFrame:
    gaze_row = fits.evaluate_score(run).to_row()
    baseline = fits.get_score_metrics(run, fits.get_baseline_scores(run))
    rows = {"gaze": gaze_row, "baseline": fit.build_metrics_row(baseline)}
    rows |= {name: control.to_row() for name, control in fits.evaluate_controls(run).items()}
    return pd.DataFrame({"variant": name, **row} for name, row in rows.items())


def build_fits_by_k(run: Run) -> pd.DataFrame:
    evaluations = fits.evaluate_every_k(run)
    return pd.DataFrame({"k": k, **one.to_row()} for k, one in evaluations.items())


def build_permutation_table(run: Run) -> pd.DataFrame:
    target, n_permutations = fits.get_score_target(run), run.settings.shuffles
    r = fits.predict_score(run, target, n_permutations).statistics[1:]
    return pd.DataFrame({"shuffle": np.arange(1, len(r) + 1), "r": r})


def build_best_k_table(run: Run) -> pd.DataFrame:
    """One row per fold. The fit is that of all folds together, so every row repeats it."""
    best = fits.get_best_k(run)
    fold_sizes = np.bincount(best.fold[best.fold >= 0])
    folds = {"fold": np.arange(1, len(best.k) + 1), "held_out": fold_sizes, "k": best.k}
    return pd.DataFrame(folds | fits.evaluate_best_k(run).to_row())


def build_block_predictions(run: Run) -> pd.DataFrame:
    study, outcomes, parts = run.study, fits.get_outcomes(run), []
    for code, mask in fits.get_block_masks(run).items():
        predictions = fits.get_block_predictions(run, mask)
        rows = _build_score_rows(
            study,
            block=study.blocks.names[code],
            observed=outcomes.aggregate(outcomes.values, mask),
            predicted=predictions.predicted,
            baseline=predictions.baseline,
        )
        parts.append(rows)
    return pd.concat(parts).sort_values(["participant", "block"], ignore_index=True)


def build_block_fits(run: Run) -> pd.DataFrame:
    evaluations, masks, rows = fits.evaluate_blocks(run), fits.get_block_masks(run), []
    for code, evaluation in evaluations.items():
        observed = evaluation.target.values
        predictions = fits.get_block_predictions(run, masks[code])
        baseline = run.cache_in_memory(compute_regression_metrics)(
            observed, predictions.baseline, seed=run.settings.seed
        )
        rows.append(
            {
                "block": run.study.blocks.names[code],
                **fit.build_metrics_row(evaluation.metrics),
                "mean_observed": np.nanmean(observed),
                "mean_predicted": np.nanmean(predictions.predicted),
                "baseline_q2": baseline.q2,
                **evaluation.to_row(),
            }
        )
    return sort_naturally(pd.DataFrame(rows), "block")


def build_item_fits(run: Run) -> pd.DataFrame:
    tests, study = fits.get_item_tests(run), run.study
    n_attempted = np.isfinite(study.outcomes).sum(axis=0)
    mean_outcome = np.nansum(study.outcomes, axis=0) / np.where(n_attempted, n_attempted, np.nan)
    p_adjusted = adjust_p_values(tests.p)
    is_informative = pd.Series(p_adjusted <= run.settings.fdr, dtype=object)
    table = pd.DataFrame(
        {
            "item": study.items,
            "attempted": n_attempted,
            "mean_points" if study.is_graded else "share_right": mean_outcome,
            "rho" if study.is_graded else "auc": tests.statistic,
            "p": tests.p,
            "p_adjusted": p_adjusted,
            "informative": is_informative.where(np.isfinite(p_adjusted), None),
        }
    )
    return sort_naturally(table, "item")


def _build_score_rows(study: Study, **columns: object) -> pd.DataFrame:
    table = pd.DataFrame({"participant": study.participant_ids, **columns})
    return table.dropna(subset="observed").sort_values("participant", ignore_index=True)


TABLES = {
    **{name: scanpaths.ANALYSIS.tables[name] for name in ("sequences", "sequence_alphabet")},
    "item_predictions": Table(build_item_predictions, "Each attempted trial's predicted outcome."),
    "score_predictions": Table(
        build_score_predictions, "Each participant's observed and predicted score."
    ),
    "score_fits": Table(build_score_fits, "The fit of gaze, the baseline and the two controls."),
    "score_fits_by_k": Table(
        build_fits_by_k, "The fit at every k from 1 to 50, each as if it had been fixed beforehand."
    ),
    "score_best_k": Table(build_best_k_table, "Each fold's k, and the fit of all folds together."),
    "score_shuffles": Table(build_permutation_table, "The correlation under each shuffle."),
    "block_predictions": Table(build_block_predictions, "Each participant's scores by block."),
    "block_fits": Table(build_block_fits, "The fit of each block's scores."),
    "item_fits": Table(
        build_item_fits, "Each item's AUC or rank correlation, and whether it is informative."
    ),
}
