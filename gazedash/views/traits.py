"""The Traits page: participant measures and groups predicted from similar scanpaths."""

from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd

from gazedash.errors import Unavailable
from gazedash.figures.traits import ITEM_SET_STYLES, plot_trait_forest, plot_trait_predictions
from gazedash.results.fit import Verdict
from gazedash.results.targets import get_numeric_target
from gazedash.results.traits import ANALYSIS, fits, tables
from gazedash.views.classification import make_classification_panel
from gazedash.views.controls import Picker
from gazedash.views.parts import Click, Content, Page, Panel
from gazedash.views.scores import FDR, TRIM
from gazedash.views.shared import LEVEL, MEASURE_SET, SEQUENCE_CONTROLS, K
from gazedash.views.view import View
from gazedash.views.wording import render_summary

TRAIT = Picker("measure", "Measure", lambda study: {name: name for name in fits.list_traits(study)})
ITEMS = Picker(
    "items",
    "Items used",
    {name: style.label for name, style in ITEM_SET_STYLES.items()},
    help="Informative items are those where gaze tells better answers from worse ones.",
)
SELECT_TRAIT = Click(("measure", "items"), panel="predicted")


def render_answer(view: View) -> Content:
    summary = ANALYSIS.summarize(_select_measure_set(view))
    return Content(summary.text, summary.tone, note=summary.note)


def render_predictions(view: View) -> Content:
    fits.check_trait_requirements(view)
    run = view.with_controls(TRAIT)
    target = get_numeric_target(run, view.get_value(TRAIT))
    predicted = fits.get_trait_predictions(run, target, _get_item_set(view))
    participant_ids = view.study.participant_ids
    return Content(
        figure=plot_trait_predictions(participant_ids, target.values, predicted, target.label)
    )


def render_selected_fit(view: View) -> Content:
    family = fits.evaluate_traits(view.with_controls(TRAIT, MEASURE_SET))
    key = view.get_value(TRAIT), _get_item_set(view)
    if key not in family.evaluations:
        raise Unavailable(family.skipped[key])
    subject = "gaze" if key[1] == "all" else "gaze on the informative items"
    return render_summary(family.evaluations[key].summarize(subject))


def render_forest(view: View) -> Content:
    table = _build_fits_by_group(view)
    try:
        counts = np.unique(fits.require_item_selection(view).is_informative.sum(axis=1))
        count_range = f"{counts[0]} to {counts[-1]}" if len(counts) > 1 else counts[0]
        n_items = len(view.study.items)
        note = f"Informative items are chosen inside folds: {count_range} of {n_items}."
    except Unavailable as reason:
        note = str(reason)
    is_significant = ~table["verdict"].isin([Verdict.NO_EVIDENCE, Verdict.UNTESTED]).to_numpy()
    return Content(
        figure=plot_trait_forest(table, is_significant, view.get_highlight(TRAIT)), note=note
    )


def render_fits(view: View) -> Content:
    table = _build_fits_by_group(view)
    columns = ["measure", "group", "items", "n", "r", "r2", "q2", "auc", "shared_baseline_q2"]
    return Content(table=table.filter([*columns, "p", "p_adjusted", "verdict"]))


def _get_item_set(view: View) -> fits.ItemSet:
    return cast(fits.ItemSet, view.get_value(ITEMS))


def _select_measure_set(view: View) -> View:
    """Return the view of the whole `measure_set`, whichever measure and items are selected."""
    return view.with_controls(MEASURE_SET).with_settings(measure=None, items=None)


def _build_fits_by_group(view: View) -> pd.DataFrame:
    """Build `trait_fits` for both item sets, in the order of study.toml's groups."""
    table = tables.build_trait_fits(_select_measure_set(view))
    ranks = {name: rank for rank, name in enumerate(tables.get_measure_groups(view.study))}
    return table.sort_values(
        "measure", key=lambda names: names.map(ranks), kind="stable", ignore_index=True
    )


PAGE = Page(
    "traits",
    "Traits",
    "Does gaze predict traits and other measures?",
    {
        "Prediction": (TRAIT, replace(K, live=False), ITEMS, MEASURE_SET, LEVEL),
        "Sequences": SEQUENCE_CONTROLS,
        "Checks": (TRIM, replace(FDR, live=False)),
    },
    (
        Panel("answer", "", render_answer, export="trait_fits"),
        Panel(
            "predicted",
            "Predicted against observed",
            render_predictions,
            "The mean, over items, of the neighbours' values. Averaging pulls predictions toward "
            "the middle: the vertical axis is stretched, and Q² stays small. Click a point for "
            "that participant's scanpaths.",
            width=7,
            export="trait_predictions",
            click=Click(("participant",), page="scanpaths"),
            preload=("k",),
        ),
        Panel("fit", "This measure", render_selected_fit, width=5, export="trait_fits"),
        make_classification_panel(fits.evaluate_trait, TRAIT, "trait_classification", [ITEMS]),
        Panel(
            "forest",
            "Every measure",
            render_forest,
            "r with its 95% interval. A filled point passes the shuffle test after correction. "
            "Chance is seldom 0: nobody is their own neighbour, and participants may differ in "
            "the items that they saw. Click a point to see that measure.",
            export="trait_fits",
            click=SELECT_TRAIT,
        ),
        Panel("fits", "All fits", render_fits, export="trait_fits", click=SELECT_TRAIT),
    ),
    ANALYSIS.tables,
    ANALYSIS.columns,
)
