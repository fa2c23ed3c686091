"""The panels of the elastic nets and their robustness checks."""

from gazedash.errors import Unavailable
from gazedash.figures import theme
from gazedash.figures.models import (
    MAX_WEIGHTS,
    plot_gains,
    plot_q2_bars,
    plot_split_boxes,
    plot_weights,
)
from gazedash.formatting import format_number, format_p_value, join_sentences
from gazedash.results import fit
from gazedash.results.models import COLUMNS, net_tables, nets
from gazedash.results.models.text import describe_gains, describe_leakage
from gazedash.study import Study
from gazedash.views.controls import Options, Picker
from gazedash.views.parts import Content, Stat
from gazedash.views.view import View


def _get_model_options(study: Study) -> Options:
    return {name: name for name in nets.list_net_names(study)}


def _get_default_model(study: Study) -> str:
    """Return gaze with the first group of measures, or gaze alone if there is none."""
    return nets.list_net_names(study)[:3][-1]


MODEL = Picker("model", "Net to inspect", _get_model_options, default=_get_default_model)


def render_fits(view: View) -> Content:
    rows = net_tables.build_fit_table(view.with_settings(model=None))
    colors = [theme.GAZE if net.inputs.uses_gaze else theme.ORANGE for net in nets.list_nets(view)]
    figure = plot_q2_bars(
        [*rows["model"], "baseline"],
        [*rows["q2"], rows["shared_baseline_q2"].iloc[0]],
        [*colors, theme.BASELINE],
    )
    table = rows[["model", "n", "r", "r2", "q2", "rmse", "verdict"]]
    return Content(figure=figure, table=table, note=describe_leakage(view))


def render_gains(view: View) -> Content:
    rows = net_tables.build_gain_table(view.with_settings(model=None))
    leakage = describe_leakage(view) if view.study.config.groups else ""
    return Content(
        leakage or describe_gains(view),
        "caution" if leakage else "plain",
        figure=plot_gains(rows),
        table=rows[["added", "over", "gain", "verdict"]],
    )


def render_weights(view: View) -> Content:
    rows = net_tables.build_weight_table(view.with_controls(MODEL))
    if rows.empty:
        raise Unavailable(describe_leakage(view))
    note = f"The net for {view.get_value(MODEL)}"
    if len(rows) > MAX_WEIGHTS:
        note += f": the {MAX_WEIGHTS} largest of {len(rows)} weights"
    figure = plot_weights(rows["feature"], rows, "Points of score per SD of the feature")
    return Content(figure=figure, note=f"{note}.")


def render_regression(view: View) -> Content:
    rows = net_tables.build_regression_table(view.with_controls(MODEL))
    first = rows.iloc[0]
    stats = [
        Stat("n", f"{first['n']:,}", fit.COLUMNS["n"]),
        Stat("R²", format_number(first["model_r2"]), COLUMNS["model_r2"]),
        Stat("Adjusted R²", format_number(first["adjusted_r2"]), COLUMNS["adjusted_r2"]),
        Stat("p", format_p_value(first["p_model"]), COLUMNS["p_model"]),
    ]
    collinearity = "A predictor with no beta is constant, or a sum of earlier ones."
    note = join_sentences(
        f"The score on {first['model']}.", collinearity if rows["beta"].isna().any() else ""
    )
    table = rows.sort_values("p_beta", kind="stable")[["predictor", "beta", "se", "p_beta"]]
    return Content(stats=stats, table=table, note=note)


def render_tests(view: View) -> Content:
    rows = net_tables.build_test_table(view.with_settings(model=None))
    return Content(table=rows[["model", "tested_r", "chance_r", "p_adjusted", "verdict"]])


def render_splits(view: View) -> Content:
    rows = net_tables.build_split_table(view.with_settings(model=None))
    n_usable = rows.dropna(subset="q2")["split"].nunique()
    if not n_usable:
        raise Unavailable("A tenth of these participants is too few to evaluate a fit. Add more.")
    remainder = "In the rest, the held-out scores did not differ."
    note = join_sentences(
        f"{n_usable:,} splits.", remainder if n_usable < rows["split"].max() else ""
    )
    return Content(figure=plot_split_boxes(rows), note=note)
