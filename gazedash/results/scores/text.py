"""The summary and the methods text of the neighbor model of the score."""

import numpy as np

from gazedash.formatting import join_sentences
from gazedash.results.alignment import describe_constant_sequences, describe_similarity
from gazedash.results.analysis import Summary
from gazedash.results.run import Run
from gazedash.results.scores.fits import evaluate_score, get_observed_scores
from gazedash.study import Study


def summarize_scores(run: Run) -> Summary:
    evaluation = evaluate_score(run)
    note = join_sentences(describe_constant_sequences(run), describe_missing_data(run.study))
    return evaluation.summarize("gaze", note)


def describe_missing_data(study: Study) -> str:
    """Count the participants without a score, and the trials that could not use gaze."""
    gaze, is_attempted = study.gaze, np.isfinite(study.outcomes)
    masks = {
        "Participants with no fixations, who get no score": ~gaze.has_gaze,
        "Participants with no outcome, who get no score": gaze.has_gaze & ~is_attempted.any(axis=1),
        "Trials with an outcome but no scanpath, which get the baseline": (
            is_attempted & (gaze.trial_index < 0) & gaze.has_gaze[:, None]
        ),
    }
    return " ".join(f"{label}: {mask.sum():,}." for label, mask in masks.items() if mask.any())


def describe_neighbors(run: Run) -> str:
    """Name a trial's neighbors inside a sentence."""
    has_clusters = np.bincount(run.study.gaze.cluster[run.study.gaze.has_gaze]).max() > 1
    others = "participants of other clusters" if has_clusters else "other participants"
    return f"the k = {run.settings.k} {others} with the most similar scanpaths"


def describe_score_methods(run: Run) -> str:
    get_observed_scores(run)
    study, settings = run.study, run.settings
    aggregation = (
        "averaged over attempted items"
        if study.score_aggregation == "mean"
        else "summed over items"
    )
    statistic = "the rank correlation" if study.is_graded else "the AUC"
    tests = (
        "The permutation test reassigned scanpaths among participants within each item, with one "
        f"order of the participants for all items. An item was informative if {statistic} of its "
        "predictions with its outcomes passed the same test at a Benjamini-Hochberg false "
        f"discovery rate of {settings.fdr:g}."
    )
    return join_sentences(
        "Test scores were predicted following Bardach et al. (2024).",
        describe_similarity(run),
        f"Each trial's outcome was predicted as the similarity-weighted mean outcome of "
        f"{describe_neighbors(run)}, with ties sharing the last ranks. Predictions and outcomes "
        f"were {aggregation} to a score. A trial with no similar scanpath was predicted by the "
        "others' mean outcome on the item.",
        f"Where a best k is reported, it was chosen from 1 to 50 inside each of {settings.folds} "
        "folds.",
        tests if settings.shuffles else "",
    )
