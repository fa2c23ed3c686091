"""The page's controls, and the runs that they select."""

from dataclasses import replace
from typing import cast

from gazedash.results.successor import scope
from gazedash.results.targets import Target, get_numeric_target, get_small_measure_set
from gazedash.settings import SPACES, Space
from gazedash.study import Study
from gazedash.views import shared
from gazedash.views.controls import MultiPicker, Options, Picker, Slider, Switch
from gazedash.views.view import View


def _get_default_measure(study: Study) -> str:
    return scope.select_default_measure(study, scope.list_default_measures(study))


def _get_space_options(study: Study) -> Options:
    """List every space, so that an unavailable one reports what it needs and is never replaced."""
    usable = scope.list_successor_spaces(study)
    return {
        space: shared.SPACE_LABELS[space] + ("" if space in usable else " (unavailable)")
        for space in sorted(SPACES, key=lambda space: space not in usable)
    }


def _get_further_space_options(study: Study) -> Options:
    defaults, options = scope.list_default_spaces(study), _get_space_options(study)
    return {space: label for space, label in options.items() if space not in defaults}


MEASURE = replace(
    shared.MEASURE, default=_get_default_measure, precompute_options=scope.list_default_measures
)
MEASURE_SET = replace(shared.MEASURE_SET, default=get_small_measure_set)
SPACE = Picker(
    "space",
    "State space",
    _get_space_options,
    default=scope.get_default_space,
    precompute_options=scope.list_default_spaces,
)
MORE_SPACES = MultiPicker("more_spaces", "Further spaces", _get_further_space_options, empty="None")
ALPHA = Slider(
    "alpha",
    "Learning rate (α)",
    0.01,
    1,
    0.01,
    default=scope.DEFAULT_ALPHA,
    help="How much a step counts against the steps before it.",
)
GAMMA = Slider(
    "gamma",
    "Discount (γ)",
    0,
    0.99,
    0.01,
    default=scope.DEFAULT_GAMMA,
    help="How far ahead a state looks; 0 counts only the next step.",
)
DROP_FIRST = Switch(
    "drop_first",
    "Skip the first fixation",
    help="As the paper does: it only shows where the trial began.",
)
SPACE_SIZES = (
    Slider("border_percent", "Border width (%)", 1, 40, live=False, help="Of the screen's size."),
    Slider("grid_rows", "Grid rows", 1, 5, live=False),
    Slider("grid_columns", "Grid columns", 1, 5, live=False),
    Slider("hotspots", "Hotspots per item", 2, 12, paper=5, live=False),
)


def get_space(view: View) -> Space:
    return cast(Space, view.get_value(SPACE))


def get_selected_target(view: View) -> Target:
    """Return the selected measure, or the selected level of a group against the rest."""
    return get_numeric_target(
        view, view.get_value(MEASURE) or scope.list_measures_in_scope(view)[0]
    )


def with_tuning(view: View) -> View:
    """Return `view` with α and γ tuned, whatever the sliders show."""
    return view.with_settings(alpha=None, gamma=None)


def with_sliders(view: View) -> View:
    return view.with_controls(ALPHA, GAMMA)


def with_family(view: View) -> View:
    """Return the tuned `view` on the selected cell, within the measures × spaces table."""
    return with_tuning(view).with_controls(MEASURE, SPACE, MEASURE_SET, MORE_SPACES)
