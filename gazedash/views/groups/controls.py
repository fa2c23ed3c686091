"""The controls of the Groups page."""

from dataclasses import replace

from gazedash.results.groups.comparison import get_comparison_variables, list_default_variables
from gazedash.results.groups.metrics import get_default_region_space
from gazedash.results.successor.scope import DEFAULT_ALPHA, DEFAULT_GAMMA
from gazedash.study import Study
from gazedash.views import shared
from gazedash.views.controls import Options, Picker, Slider

METRIC_LABELS = {
    "dwell_share": "Share of dwell time",
    "dwell_ms": "Dwell time (ms)",
    "fixation_count": "Fixations",
    "visit_count": "Visits",
    "time_to_first_fixation_ms": "Time to first fixation (ms)",
    "first_visit_ms": "First visit (ms)",
}


def _get_variable_options(study: Study) -> Options:
    return {name: name for name in get_comparison_variables(study)}


def _get_level_options(study: Study) -> Options:
    """Return the levels of the variables that have more than two."""
    variables_by_level: dict[str, list[str]] = {}
    for name, column in get_comparison_variables(study).items():
        for level in column.categories if len(column.categories) > 2 else ():
            variables_by_level.setdefault(level, []).append(name)
    return {level: f"{level} ({', '.join(names)})" for level, names in variables_by_level.items()}


COMPARE_BY = Picker(
    "compare_by",
    "Group or condition",
    _get_variable_options,
    default=lambda study: next(iter(list_default_variables(study)), ""),
    precompute_options=list_default_variables,
)
LEVEL = replace(
    shared.LEVEL,
    options=_get_level_options,
    help="Where there are three or more levels.",
    resets_on=("compare_by",),
)
MAP_ITEM = replace(shared.ITEM, label="Item on the map", empty="All items")
METRIC = Picker("metric", "AOI metric", METRIC_LABELS)
SPACE = Picker("space", "Regions", shared.get_space_options, default=get_default_region_space)
ALPHA = Slider("alpha", "Learning rate (α)", 0.05, 1, 0.05, DEFAULT_ALPHA, live=False)
GAMMA = Slider("gamma", "Discount (γ)", 0, 0.95, 0.05, DEFAULT_GAMMA, live=False)
