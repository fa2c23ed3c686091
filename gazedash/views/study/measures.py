"""Panels on the distributions and correlations of scores and measures."""

from functools import lru_cache

from gazedash.figures.descriptives import plot_correlations, plot_histograms, plot_pair
from gazedash.figures.fit import MAX_POINTS
from gazedash.formatting import format_number, format_p_value
from gazedash.results.descriptives import variables
from gazedash.study import Study
from gazedash.views.controls import Options, Picker
from gazedash.views.parts import Content, Stat
from gazedash.views.view import View

MAX_PLOTTED_VARIABLES = 56


@lru_cache(maxsize=4)
def _get_variable_options(study: Study) -> Options:
    return {name: name for name in variables.collect_variables(study)}


def _get_default_second(study: Study) -> str:
    """Return the first measure after the first variable, or else a block score."""
    names = list(_get_variable_options(study))[1:]
    return min(names, key=lambda name: name not in study.measures, default="")


GROUP = Picker(
    "group",
    "Group of measures",
    lambda study: {name: name for name in study.config.groups},
    empty="All measures",
    help="These are set in study.toml.",
)
FIRST = Picker("first", "Across", _get_variable_options)
SECOND = Picker("second", "Up", _get_variable_options, default=_get_default_second)


def render_distributions(view: View) -> Content:
    distributions = variables.get_distributions(view.with_controls(GROUP))
    plotted = dict(list(distributions.items())[:MAX_PLOTTED_VARIABLES])
    score_names = plotted.keys() - set(view.study.measures)
    figure = plot_histograms(plotted, score_names)
    return Content(figure=figure, note=_describe_truncation(len(distributions)))


def render_descriptives(view: View) -> Content:
    view = view.with_controls(GROUP)
    names, _ = variables.get_variables(view)  # in the order of the figures
    table = variables.build_descriptives_table(view).set_index("measure").loc[names].reset_index()
    negated = [name for name in view.study.config.lower_is_better if name in set(table["measure"])]
    note = f"As recorded. Models negate these, where lower is better: {', '.join(negated)}."
    return Content(table=table, note=note if negated else "")


def render_correlations(view: View) -> Content:
    names, correlations = variables.get_correlations(view.with_controls(GROUP))
    figure = plot_correlations(names[:MAX_PLOTTED_VARIABLES], correlations)
    return Content(figure=figure, note=_describe_truncation(len(names)))


def render_pair(view: View) -> Content:
    names = view.get_value(FIRST), view.get_value(SECOND)
    n, r, p = variables.get_pair_statistics(view, *names)
    texts = {"n": f"{n:,}", "r": format_number(r), "p": format_p_value(p)}
    values = variables.collect_variables(view.study)
    x, y = (values[name] for name in names)
    return Content(
        stats=[Stat(label, text, variables.COLUMNS[label]) for label, text in texts.items()],
        figure=plot_pair(view.study.participant_ids, x, y, names),
        note=f"{MAX_POINTS} of the participants are drawn." if n > MAX_POINTS else "",
    )


def _describe_truncation(count: int) -> str:
    if count <= MAX_PLOTTED_VARIABLES:
        return ""
    return (
        f"The first {MAX_PLOTTED_VARIABLES} of {count:,} are drawn. Choose a group of measures, or "
        "save the CSV."
    )
