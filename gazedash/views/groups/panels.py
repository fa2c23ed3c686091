"""The content of each panel of the Groups page."""

from dataclasses import replace

import pandas as pd

from gazedash.errors import Unavailable
from gazedash.figures.canvas import StimulusCanvas, build_canvas
from gazedash.figures.groups.cells import plot_cell_differences
from gazedash.figures.groups.density import plot_density_difference
from gazedash.figures.groups.dots import plot_item_differences, plot_participant_metrics
from gazedash.figures.groups.style import find_differences
from gazedash.figures.groups.time_courses import plot_time_courses
from gazedash.formatting import format_number, format_p_value
from gazedash.results.group_fits import list_classified_groups
from gazedash.results.groups import ANALYSIS, COLUMNS, TABLES
from gazedash.results.groups.comparison import get_comparison
from gazedash.views.controls import Control
from gazedash.views.groups.controls import (
    ALPHA,
    COMPARE_BY,
    GAMMA,
    LEVEL,
    MAP_ITEM,
    METRIC,
    METRIC_LABELS,
    SPACE,
)
from gazedash.views.parts import Content, Stat
from gazedash.views.view import View
from gazedash.views.wording import render_summary

MAX_PLOTTED_AOIS = 9
MAX_PLOTTED_ITEMS = 15


def render_answer(view: View) -> Content:
    view = _apply_controls(view).with_settings(item=None)
    overall = TABLES["group_differences"].build(view).iloc[0]
    stats = [
        Stat("n", f"{overall['n']:,}", "The number of participants who are compared."),
        Stat("Within", format_number(overall["within"], 3), COLUMNS["within"]),
        Stat("Between", format_number(overall["between"], 3), COLUMNS["between"]),
        Stat("Difference", format_number(overall["statistic"], 3), COLUMNS["statistic"]),
        Stat("z", format_number(overall["z"], 1), COLUMNS["z"]),
        Stat("p", format_p_value(overall["p"]), COLUMNS["p"]),
    ]
    return replace(render_summary(ANALYSIS.summarize(view)), stats=stats)


def render_classification(view: View) -> Content:
    """Render nothing for a condition, which is not a property of a participant."""
    view = view.with_controls(COMPARE_BY).with_settings(measure=None)
    get_comparison(view.with_settings(level=None))
    try:
        list_classified_groups(view)
    except Unavailable:
        return Content()
    columns = ["model", "n", "auc", "auc_low", "auc_high", "balanced_accuracy", "q2", "p_adjusted"]
    return Content(table=TABLES["group_fits"].build(view)[[*columns, "verdict"]])


def render_density(view: View) -> Content:
    table = _build_contrast_table(view, "density_differences", MAP_ITEM)
    if item := view.get_value(MAP_ITEM):
        canvas = build_canvas(view.study, item, view.get_stimulus_source(item))
    else:
        canvas = _build_common_canvas(view, table)
    n_clusters = table.loc[find_differences(table), "cluster"].nunique()
    note = "" if n_clusters else "No cluster passes the test."
    return Content(figure=plot_density_difference(canvas, table), note=note)


def render_aoi_metrics(view: View) -> Content:
    view = _apply_controls(view, SPACE, METRIC).with_settings(level=None)
    metric = view.get_value(METRIC)
    differences, means = TABLES["aoi_differences"].build(view), TABLES["aoi_means"].build(view)
    if differences.empty:
        raise Unavailable("Too few participants have this metric. Choose another.")
    all_aois = differences["aoi"].unique()
    strongest = set(differences.sort_values("p", kind="stable")["aoi"].unique()[:MAX_PLOTTED_AOIS])
    figure = plot_participant_metrics(
        means,
        metric,
        METRIC_LABELS[metric],
        get_comparison(view).labels,
        [aoi for aoi in all_aois if aoi in strongest],
        list(differences.loc[find_differences(differences), "aoi"]),
    )
    note = f"The {len(strongest)} of {len(all_aois):,} regions with the lowest p."
    return Content(figure=figure, note=note if len(strongest) < len(all_aois) else "")


def render_aoi_differences(view: View) -> Content:
    table = _build_contrast_table(view, "aoi_differences", SPACE, METRIC)
    columns = ["level", "reference", "aoi", "mean", "reference_mean", "difference", "low", "high"]
    return Content(table=table[[*columns, "effect_size", "p_adjusted", "verdict"]])


def render_transitions(view: View) -> Content:
    table = _build_contrast_table(view, "transition_differences", SPACE)
    return Content(figure=plot_cell_differences(table))


def render_srs(view: View) -> Content:
    table = _build_contrast_table(view, "sr_differences", SPACE, ALPHA, GAMMA)
    return Content(figure=plot_cell_differences(table))


def render_time_courses(view: View) -> Content:
    table = _build_contrast_table(view, "time_course_differences", SPACE)
    return Content(figure=plot_time_courses(table, get_comparison(_apply_controls(view)).labels))


def render_items(view: View) -> Content:
    items = (
        TABLES["group_differences"].build(_apply_controls(view).with_settings(item=None)).iloc[1:]
    )
    if items.empty:
        raise Unavailable("Each item has one level of this condition, so none can be tested alone.")
    note = f"The first {MAX_PLOTTED_ITEMS} of {len(items):,} items."
    return Content(
        figure=plot_item_differences(items.head(MAX_PLOTTED_ITEMS)),
        note=note if len(items) > MAX_PLOTTED_ITEMS else "",
    )


def render_levels(view: View) -> Content:
    return Content(
        table=TABLES["group_levels"].build(_apply_controls(view)).drop(columns="variable")
    )


def _apply_controls(view: View, *controls: Control) -> View:
    """Pin `controls`, and `compare_by` to the variable that the page compares."""
    view = view.with_controls(*controls)
    return view.with_settings(compare_by=get_comparison(view).variable)


def _build_contrast_table(view: View, name: str, *controls: Control) -> pd.DataFrame:
    """Build the rows of table `name` for the selected level, or else for the first."""
    view = _apply_controls(view, *controls)
    labels, level = get_comparison(view).contrast_labels, view.get_value(LEVEL)
    table = TABLES[name].build(view.with_settings(level=level if level in labels else labels[0]))
    if table.empty:
        raise Unavailable("Too few participants have this measure at this level. Choose another.")
    return table


def _build_common_canvas(view: View, table: pd.DataFrame) -> StimulusCanvas:
    """Return the map's extent, with the AOI outlines that every item has."""
    study = view.study
    canvas = build_canvas(study, study.items[study.gaze.trial_item[0]], None)
    geometry = ["aoi", "left", "top", "right", "bottom"]
    item_counts = study.aois.groupby(geometry)["item"].nunique()
    is_common = pd.MultiIndex.from_frame(canvas.aois[geometry]).isin(
        item_counts.index[item_counts >= len(study.items)]
    )
    x, y = table["x"].unique(), table["y"].unique()
    half_width, half_height = (x[1] - x[0]) / 2, (y[1] - y[0]) / 2
    box = (x[0] - half_width, y[0] - half_height, x[-1] + half_width, y[-1] + half_height)
    return replace(canvas, box=box, viewport=box, aois=canvas.aois[is_common].assign(role="other"))
