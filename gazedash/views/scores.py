"""The Scores page: test scores predicted from similar scanpaths, and the checks on that."""

from contextlib import suppress

import numpy as np

from gazedash.errors import Unavailable
from gazedash.figures.fit import plot_predicted_against_observed
from gazedash.figures.scores import (
    plot_item_statistics,
    plot_metrics_by_k,
    plot_participant_trials,
    plot_permutation_histogram,
)
from gazedash.figures.theme import FIRST_SCREEN_HEIGHT
from gazedash.formatting import format_count, format_number, join_sentences
from gazedash.results.frames import (
    sort_naturally,
)
from gazedash.results.scores import ANALYSIS, check_blind_requirements, fits, tables
from gazedash.views.controls import Slider
from gazedash.views.parts import Click, Content, Page, Panel
from gazedash.views.shared import PARTICIPANT, SEQUENCE_CONTROLS, K
from gazedash.views.view import View
from gazedash.views.wording import build_evaluation_stats, render_summary

TRIM = Slider(
    "trim",
    "Share cut when trimmed",
    0.05,
    0.5,
    0.05,
    live=False,
    help="How much of the end of each trial the trimmed control leaves out.",
)
FDR = Slider(
    "fdr",
    "False discovery rate",
    0.01,
    0.2,
    0.01,
    help="The corrected p up to which an item counts as informative.",
)


def render_answer(view: View) -> Content:
    return render_summary(ANALYSIS.summarize(view))


def render_predictions(view: View) -> Content:
    observed, predicted = fits.get_observed_scores(view), fits.get_predicted_scores(view)
    figure = plot_predicted_against_observed(
        view.study.participant_ids,
        observed,
        predicted,
        "score",
        view.get_highlight(PARTICIPANT),
        height=FIRST_SCREEN_HEIGHT,
    )
    return Content(figure=figure)


def render_fits_by_k(view: View) -> Content:
    metrics, nested = fits.get_metrics_by_k(view), None
    with suppress(Unavailable):
        nested = fits.get_score_metrics(view, fits.get_best_k(view).predicted)
    baseline = fits.evaluate_score(view.with_settings(shuffles=0, k=1)).baseline
    return Content(figure=plot_metrics_by_k(metrics, view.settings.k, baseline, nested))


def render_participant(view: View) -> Content:
    fits.get_outcomes(view)
    study, participant_id = view.study, view.get_value(PARTICIPANT)
    if not participant_id:
        return Content(note="Click a point above, or choose a participant, to see their items.")
    if participant_id not in study.participant_ids:
        raise Unavailable(f"{participant_id} is not in the selection. Choose another participant.")
    index = study.participant_ids.index(participant_id)
    if np.isnan(study.scores[index]):
        raise Unavailable(f"{participant_id} has no score: that needs fixations and an outcome.")
    trials = sort_naturally(tables.build_item_predictions(view.with_settings(item=None)), "item")
    predicted, baseline = fits.get_predicted_scores(view), fits.get_baseline_scores(view)
    decimals = 2 if study.score_aggregation == "mean" else 1
    n_without_scanpath = int((~trials["has_scanpath"]).sum())
    return Content(
        f"{participant_id} scored {study.scores[index]:.4g} on "
        f"{format_count(len(trials), 'attempted item')}. Gaze predicts "
        f"{format_number(predicted[index], decimals)}, and the others' mean outcomes "
        f"{format_number(baseline[index], decimals)}.",
        figure=plot_participant_trials(trials, study.is_graded),
        note=f"Open markers: {format_count(n_without_scanpath, 'trial')} with no scanpath, "
        "predicted by the others' mean."
        if n_without_scanpath
        else "",
    )


def render_variants(view: View) -> Content:
    table, note = tables.build_score_fits(view), ""
    try:
        check_blind_requirements(view)
    except Unavailable as reason:
        note = str(reason)
    return Content(table=table[["variant", "r", "r2", "q2", "rmse", "p", "verdict"]], note=note)


def render_permutations(view: View) -> Content:
    target, n_permutations = fits.get_score_target(view), view.settings.shuffles
    if n_permutations == 0:
        raise Unavailable("The shuffle test is off. Set shuffles above 0.")
    statistics = fits.predict_score(view, target, n_permutations).statistics
    if np.isnan(statistics[0]):
        raise Unavailable("All participants get the same prediction, so there is no r to test.")
    return Content(figure=plot_permutation_histogram(statistics))


def render_best_k(view: View) -> Content:
    evaluation = fits.evaluate_best_k(view)
    low, median, high = np.quantile(fits.get_best_k(view).k, [0, 0.5, 1], method="lower")
    k_range = "" if low == high else f" (median; {low} to {high} across the folds)"
    text = f"The best k is {median}{k_range}. {evaluation.describe('gaze at that k')}"
    stats = [stat for stat in build_evaluation_stats(evaluation) if stat.label in ("r", "Q²", "p")]
    return Content(text, stats=stats)


def render_blocks(view: View) -> Content:
    columns = ["block", "n", "r", "q2", "shared_baseline_q2", "p_adjusted", "verdict"]
    return Content(table=tables.build_block_fits(view)[columns])


def render_items(view: View) -> Content:
    table, is_graded = tables.build_item_fits(view), view.study.is_graded
    statistic = table["rho" if is_graded else "auc"].to_numpy()
    is_tested, is_informative = np.isfinite(statistic), table["informative"].eq(True).to_numpy()
    if not is_tested.any():
        raise Unavailable("No item has outcomes that differ, so none can be tested.")
    name, neutral_value = ("rank correlation", 0.0) if is_graded else ("AUC", 0.5)
    text = (
        f"Real scanpaths beat shuffled ones on {is_informative.sum()} of {is_tested.sum()} items."
    )
    note = join_sentences(
        "" if is_tested.all() else f"An item with one outcome only has no {name}.",
        f"An item's {name} can lie under {neutral_value:g} and beat the shuffles: where many "
        "scanpaths are identical, leaving each participant out pushes chance far lower."
        if (statistic[is_informative] <= neutral_value).any()
        else "",
    )
    return Content(
        text if view.settings.shuffles else "Set shuffles above 0 to find the informative items.",
        figure=plot_item_statistics(
            table["item"].tolist(), statistic, is_informative, name, neutral_value
        ),
        table=table,
        note=note,
    )


PAGE = Page(
    "scores",
    "Scores",
    "Does gaze predict the test score?",
    {"Prediction": (K, PARTICIPANT), "Sequences": SEQUENCE_CONTROLS, "Checks": (TRIM, FDR)},
    (
        Panel("answer", "", render_answer, export="score_fits", preload=("k",)),
        Panel(
            "predicted",
            "Predicted against observed",
            render_predictions,
            "Each participant is predicted by others who looked at each item in a similar way. "
            "Click a point for that participant's items.",
            width=6,
            export="score_predictions",
            click=Click(("participant",), panel="person"),
            preload=("k",),
        ),
        Panel(
            "by_k",
            "Fit by number of neighbours",
            render_fits_by_k,
            "Picking the peak flatters the fit. The dotted line is the fair figure for a best k.",
            width=6,
            export="score_fits_by_k",
            click=Click(("k",)),
            preload=("k",),
        ),
        Panel(
            "person",
            "One participant's items",
            render_participant,
            "Click an item for the scanpath and its neighbours.",
            export="item_predictions",
            click=Click(("item", "participant"), page="scanpaths"),
            in_report=False,
        ),
        Panel(
            "variants",
            "What gaze adds",
            render_variants,
            "This baseline row knows only which items were attempted; the verdicts use the fuller "
            "baseline above. Blind merges target and distractors, and trimmed cuts the end of each "
            "trial: both hide a last look at the chosen answer, and rule out no other leak.",
            width=7,
            export="score_fits",
        ),
        Panel(
            "shuffles",
            "Shuffle test",
            render_permutations,
            "Each shuffle gives every item's scanpaths to other participants who attempted it.",
            width=5,
            export="score_shuffles",
        ),
        Panel(
            "blocks",
            "Blocks",
            render_blocks,
            "The same predictions, scored within each block.",
            width=7,
            export="block_fits",
        ),
        Panel(
            "best_k",
            "Best k, chosen inside folds",
            render_best_k,
            "Each participant's k is the one with the highest r in the other folds. p compares "
            "the highest r over all k with each shuffle's highest.",
            width=5,
            export="score_best_k",
        ),
        Panel(
            "items",
            "Informative items",
            render_items,
            "How well the predictions sort better answers from worse ones. Click an item for its "
            "strategies.",
            export="item_fits",
            click=Click(("item",), page="strategies"),
        ),
    ),
    ANALYSIS.tables,
    ANALYSIS.columns,
)
