"""The pooled model's panels."""

from dataclasses import replace

from gazedash.errors import Unavailable
from gazedash.figures import theme
from gazedash.figures.canvas import build_canvas
from gazedash.figures.fit import plot_predicted_against_observed
from gazedash.figures.models import (
    MAX_WEIGHTS,
    plot_family_q2,
    plot_family_shares,
    plot_item_correlations,
    plot_learning_curves,
    plot_q2_bars,
    plot_score_map,
    plot_weights,
)
from gazedash.formatting import format_list, format_number
from gazedash.results.models import explanation, pooled, pooled_tables
from gazedash.results.models.text import summarize_pooled
from gazedash.results.targets import Target, get_numeric_target
from gazedash.views import shared
from gazedash.views.parts import Content
from gazedash.views.view import View
from gazedash.views.wording import render_summary

MEASURE = replace(shared.MEASURE, label="Predict", default=pooled.get_default_measure)
MEASURE_SET = replace(shared.MEASURE_SET, default=pooled.get_default_measure_set)
ITEM = replace(shared.ITEM, label="Item on the map")
FIT_COLUMNS = ["measure", "n", "r", "q2", "shared_baseline_q2", "p", "p_adjusted", "verdict"]


def render_answer(view: View) -> Content:
    return render_summary(summarize_pooled(_select_measure(view).with_controls(MEASURE_SET)))


def render_predictions(view: View) -> Content:
    rows = pooled_tables.build_prediction_table(_select_measure(view))
    figure = plot_predicted_against_observed(
        rows["participant"].tolist(),
        rows["observed"].to_numpy(),
        rows["predicted"].to_numpy(),
        rows["target"].iloc[0],
        view.get_highlight(shared.PARTICIPANT),
        height=theme.FIRST_SCREEN_HEIGHT,
    )
    return Content(figure=figure)


def render_comparison(view: View) -> Content:
    rows = pooled_tables.build_untested_comparison_table(_select_measure(view)).dropna(subset="q2")
    names, colors = rows["model"].tolist(), {"pooled": theme.GAZE, "baseline": theme.BASELINE}
    bar_colors = [colors.get(name.partition(",")[0], theme.SKY) for name in names]
    figure = plot_q2_bars(names, rows["q2"], bar_colors, theme.FIRST_SCREEN_HEIGHT)
    return Content(figure=figure)


def render_families(view: View) -> Content:
    rows = explanation.build_family_table(_select_measure(view))
    labels = [pooled.get_family_label(name) for name in rows["family"]]
    return Content(figure=plot_family_q2(labels, rows["q2_alone"], rows["q2_lost"]))


def render_feature_weights(view: View) -> Content:
    rows = pooled_tables.build_feature_weight_table(_select_measure(view))
    label, n_weights = rows["target"].iloc[0], len(rows)
    # An SR spreads its weight over many cells, so the metrics alone would fill one ranking.
    rows = rows.sort_values("weight", key=abs, ascending=False, kind="stable")
    rows = rows.groupby(rows["family"] == "successor").head(MAX_WEIGHTS // 2)
    names = [
        f"{row.block}: {row.feature}" if row.family == "successor" else row.feature
        for row in rows.itertuples()
    ]
    figure = plot_weights(names, rows, f"Weight per SD, for {theme.escape_label(label)}")
    return Content(figure=figure, note=f"The largest SR cells and metrics, of {n_weights:,}.")


def render_map(view: View) -> Content:
    run, item = _select_measure(view).with_controls(ITEM), view.get_value(ITEM)
    rows, target = explanation.build_map_table(run), _get_target(view)
    canvas = build_canvas(view.study, item, view.get_stimulus_source(item))
    high, low = target.labels[::-1] or ("high scorers", "low scorers")
    note = (
        f"By {target.label}. Red: {high} (n = {rows['n_high'].iloc[0]:,}) looked more. "
        f"Blue: {low} (n = {rows['n_low'].iloc[0]:,})."
    )
    return Content(figure=plot_score_map(canvas, rows, f"{high} − {low}"), note=note)


def render_items(view: View) -> Content:
    rows = explanation.build_item_table(_select_measure(view)).dropna(subset="item_r")
    if rows.empty:
        raise Unavailable("No item was seen by enough participants for a correlation.")
    return Content(figure=plot_item_correlations(rows, view.get_highlight(ITEM)))


def render_learning_curves(view: View) -> Content:
    rows = explanation.build_curve_table(_select_measure(view))
    return Content(figure=plot_learning_curves(rows))


def render_offsets(view: View) -> Content:
    rows = explanation.build_offset_table(_select_measure(view))
    recorded, _, corrected = map(format_number, rows["q2"])
    text = f"With every participant's offset corrected, Q² goes from {recorded} to {corrected}."
    return Content(text, table=rows[["corrected", "shifted", "q2"]])


def render_family_shares(view: View) -> Content:
    rows = pooled_tables.build_share_table(_select_measure(view))
    labels = [pooled.get_family_label(name) for name in rows["features"]]
    return Content(figure=plot_family_shares(labels, rows))


def render_every_measure(view: View) -> Content:
    run = _select_measure(view).with_controls(MEASURE_SET)
    rows = pooled_tables.build_fit_table(run).sort_values("q2", ascending=False, kind="stable")
    skipped = pooled.evaluate_pooled(run).skipped
    note = f"Too few participants, or no variation, in: {format_list(skipped)}." if skipped else ""
    return Content(table=rows[FIT_COLUMNS], note=note)


def _select_measure(view: View) -> View:
    if not view.get_value(MEASURE):
        raise Unavailable(pooled.NOTHING_TO_PREDICT)
    return view.with_controls(MEASURE)


def _get_target(view: View) -> Target:
    return get_numeric_target(view, view.get_value(MEASURE))
