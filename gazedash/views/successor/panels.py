"""The content of each panel."""

import numpy as np

from gazedash.figures.canvas import build_canvas
from gazedash.figures.fit import plot_predicted_against_observed
from gazedash.figures.successor.examples import plot_examples
from gazedash.figures.successor.matrices import plot_components, plot_weights
from gazedash.figures.successor.overview import plot_overview
from gazedash.figures.successor.space import plot_state_space
from gazedash.figures.successor.tuning import plot_surface
from gazedash.figures.theme import FIRST_SCREEN_HEIGHT
from gazedash.formatting import format_count, format_number, join_sentences
from gazedash.results.fit import Evaluation
from gazedash.results.inputs import get_states
from gazedash.results.run import Run
from gazedash.results.successor import fits, scope, tables, text
from gazedash.views.parts import Content, Stat
from gazedash.views.shared import ITEM, SPACE_LABELS
from gazedash.views.successor.controls import (
    MEASURE,
    get_selected_target,
    get_space,
    with_family,
    with_sliders,
    with_tuning,
)
from gazedash.views.view import View
from gazedash.views.wording import render_summary

BASELINE_COLUMNS = [
    "model",
    "training_r2",
    "r",
    "q2",
    "p_adjusted",
    "gain",
    "gain_low",
    "gain_high",
]


def render_answer(view: View) -> Content:
    return render_summary(text.summarize(with_family(view)))


def render_fixed_weights(view: View) -> Content:
    return _render_weights(with_sliders(view))


def render_tuned_weights(view: View) -> Content:
    return _render_weights(with_tuning(view))


def render_fixed_predictions(view: View) -> Content:
    return _render_predictions(with_sliders(view), "At")


def render_tuned_predictions(view: View) -> Content:
    return _render_predictions(with_tuning(view), "Tuned on everyone:")


def render_fixed_components(view: View) -> Content:
    return _render_components(with_sliders(view))


def render_tuned_components(view: View) -> Content:
    return _render_components(with_tuning(view))


def render_state_space(view: View) -> Content:
    space, study = get_space(view), view.study
    if not study.gaze.has_positions:
        selected = view.with_settings(space=space, measure_set=None, more_spaces=())
        table = tables.build_states_table(selected).drop(columns="space")
        return Content(table=table, note="With x and y in fixations.csv, states are drawn here.")
    states, item = get_states(view, space), view.get_highlight(ITEM)
    if item not in study.items:  # the selection has removed it
        item = study.items[0]
    canvas = build_canvas(study, item, view.get_stimulus_source(item))
    figure = plot_state_space(canvas, study.gaze, states, study.items.index(item), view.settings)
    return Content(figure=figure, note=f"Item {item}.")


def render_surface(view: View) -> Content:
    arguments = (with_tuning(view), get_selected_target(view), get_space(view))
    return Content(figure=plot_surface(fits.get_surface(*arguments), fits.get_model(*arguments)))


def render_baselines(view: View) -> Content:
    name, space = get_selected_target(view).name, get_space(view)
    fits.get_model(with_tuning(view), get_selected_target(view), space)  # raises if it has no fit
    table = tables.build_fits_table(with_family(view))
    is_selected = (table["measure"] == name) & (table["space"] == space)
    return Content(table=table.loc[is_selected, BASELINE_COLUMNS].reset_index(drop=True))


def render_measure(view: View) -> Content:
    target = get_selected_target(view)
    observed = target.values[np.isfinite(target.values)]
    description = f"{len(observed):,} of {len(target.values):,} participants have {target.name}."
    if target.labels:
        low, high = target.labels
        return Content(description, note=f"Red weights go with {high}, and blue with {low}.")
    if len(observed) < 2:
        return Content(description)
    mean, std = observed.mean() * (-1 if target.is_negated else 1), observed.std(ddof=1)
    stats = [
        Stat("Mean", format_number(mean), "As recorded."),
        Stat("SD", format_number(std), "Standard deviation, to set RMSE against."),
    ]
    note = "Lower is better, so it is negated: red weights go with doing better."
    return Content(description, stats=stats, note=note if target.is_negated else "")


def render_loadings(view: View) -> Content:
    """Render nothing, which hides the panel, unless the measure is a general factor."""
    if (name := view.get_value(MEASURE)) not in view.study.config.factors:
        return Content()
    table = tables.build_loadings_table(view.with_settings(measure=name, measure_set=None))
    return Content(table=table.drop(columns="factor"))


def render_overview(view: View) -> Content:
    run = with_family(view)
    measures, spaces = scope.list_measures_in_scope(run), scope.list_spaces_in_scope(run)
    table, skipped = tables.build_overview_table(run), fits.evaluate_cells(run).skipped
    note = "No shuffle tests were run."
    if table["p"].notna().any():
        note = (
            f"p is adjusted by Benjamini-Hochberg across the {table['tests'].iloc[0]:,} tests in "
            f"this table ({format_count(len(measures), 'measure')} × "
            f"{format_count(len(spaces), 'space')})."
        )
    if skipped:
        (measure, space), reason = next(iter(skipped.items()))
        note += f" {len(skipped):,} could not be fitted, such as {measure} in {space}: {reason}"
    labels: dict[str, str] = {space: SPACE_LABELS[space] for space in spaces}
    return Content(figure=plot_overview(table, skipped, measures, labels), note=note)


def render_examples(view: View) -> Content:
    target, space, study = get_selected_target(view), get_space(view), view.study
    high, low = examples = fits.get_examples(with_tuning(view), target, space)
    item = study.items[high.item]
    canvases = [
        build_canvas(study, item, view.get_stimulus_source(item), participant_id)
        for participant_id in (study.participant_ids[one.participant] for one in examples)
        if study.gaze.has_positions
    ]
    figure = plot_examples(
        examples, canvases, study, get_states(view, space), view.settings, target.label
    )
    note = (
        f"Item {item}. The high scorer's trial SR correlates {format_number(high.r)} with the "
        f"tuned weights, and the low scorer's {format_number(low.r)}."
    )
    return Content(figure=figure, note=note)


def evaluate_tuned_target(run: Run, name: str) -> Evaluation:
    return fits.evaluate_target(run.with_settings(alpha=None, gamma=None), name)


def _render_weights(view: View) -> Content:
    target, space = get_selected_target(view), get_space(view)
    weights, names = fits.get_model(view, target, space).weights, get_states(view, space).names
    receiver, sender = divmod(int(np.abs(weights).argmax()), len(names))
    note = ""
    if weight := weights[receiver, sender]:
        note = (
            f"The largest weight, from {sender + 1} ({names[sender]}) to {receiver + 1} "
            f"({names[receiver]}), {'raises' if weight > 0 else 'lowers'} {target.label}."
        )
    return Content(figure=plot_weights(weights, names, target.label), note=note)


def _render_components(view: View) -> Content:
    target = get_selected_target(view)
    model = fits.get_model(view, target, get_space(view))
    return Content(figure=plot_components(model, target.label))


def _render_predictions(view: View, prefix: str) -> Content:
    target = get_selected_target(view)
    model = fits.get_model(view, target, get_space(view))
    metrics = fits.get_regression_metrics(view, model)
    note = join_sentences(
        f"r = {format_number(metrics.r)}, Q² = {format_number(metrics.q2)}, RMSE = "
        f"{format_number(metrics.rmse)}.",
        f"{prefix} α = {format_number(model.alpha)}, γ = {format_number(model.gamma)}, training "
        f"R² = {format_number(model.training_r2)}.",
        text.describe_clipping(int(model.is_clipped.sum())),
    )
    figure = plot_predicted_against_observed(
        view.study.participant_ids,
        model.observed,
        model.predicted,
        target.label,
        height=FIRST_SCREEN_HEIGHT,
    )
    return Content(figure=figure, note=note)
