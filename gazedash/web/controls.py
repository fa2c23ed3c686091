"""The sidebar: each declared control as a Dash component."""

import math
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from dash import MATCH, Dash, Input, Output, State, dcc, html
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from gazedash.views import PAGES
from gazedash.views.controls import (
    Control,
    FilterPicker,
    MultiPicker,
    NumberField,
    Options,
    Picker,
    Slider,
    Switch,
)
from gazedash.views.parts import Page
from gazedash.views.shared import SELECTION_CONTROLS
from gazedash.views.view import View
from gazedash.web.backend import Backend
from gazedash.web.query import build_link
from gazedash.web.selection import list_active_selection

MAX_OPTIONS = 200  # longer lists are searched on the server
MIN_SEARCHABLE_OPTIONS = 9
STEP_RESOLUTION = 1000  # a slider's finest step is the reciprocal of this
MIN_MARK_DISTANCE = 0.2  # of a slider's range


def list_controls(page: Page) -> dict[str, Control]:
    """Return the page's own controls and the selection controls, by name."""
    return {control.name: control for control in SELECTION_CONTROLS} | page.controls_by_name


def build_sidebar(page: Page, view: View) -> list[Component]:
    """Return the sidebar's children, with a store that assets/pages/controls.js reads."""
    components = {
        name: _build_component(control, view) for name, control in list_controls(page).items()
    }

    def build_fields(controls: Iterable[Control]) -> list[html.Div]:
        return [_build_field(control, components[control.name]) for control in controls]

    sections = [
        html.Section([html.H2(heading), *build_fields(controls)])
        for heading, controls in page.controls.items()
    ]
    selection_fields = build_fields(
        control for control in SELECTION_CONTROLS if control.name not in page.controls_by_name
    )
    selection = html.Details(
        [html.Summary("Selection"), html.Div(selection_fields, className="selection-fields")],
        open=not sections,
        className="selection active" if list_active_selection(view) else "selection",
    )
    reset_url = build_link(page.slug, {"study": view.state["study"]})
    specs = {
        name: _describe_control(control, components[name], view)
        for name, control in list_controls(page).items()
    }
    return [
        selection,
        *sections,
        html.A("Reset all controls", href=reset_url, className="go reset"),
        dcc.Store("controls", data=specs),
    ]


def collect_reset_rules() -> dict[str, tuple[str, ...]]:
    """Return `resets_on` by control name, for all pages: a value outlives its page in the URL."""
    return {
        name: control.resets_on
        for page in PAGES.values()
        for name, control in list_controls(page).items()
        if control.resets_on
    }


def register_option_search(app: Dash, backend: Backend) -> None:
    dropdown = {"control": MATCH, "widget": "search"}

    @app.callback(
        Output(dropdown, "options"),
        Input(dropdown, "search_value"),
        State(dropdown, "value"),
        State(dropdown, "id"),
        State("page", "data"),
        prevent_initial_call=True,
    )
    def search_options(
        text: str | None, value: Any, id_: dict[str, str], page: dict[str, Any]
    ) -> list[Any]:
        control = list_controls(PAGES[page["slug"]]).get(id_["control"])
        if not isinstance(control, Picker | MultiPicker):
            raise PreventUpdate
        options = control.get_options(backend.registry.get_study(page["study"]))
        return _match_options(options, text or "", value if isinstance(value, list) else [value])


def _build_field(control: Control, component: Component) -> html.Div:
    attributes: dict[str, Any] = {"aria-label": control.label, "data-control": control.name}
    children: list[Component] = [component]
    if isinstance(control, NumberField):
        children = [html.Label([control.label, component])]
    elif isinstance(control, Slider):
        children = [html.Label([html.Span(control.label, className="label"), component])]
    elif not isinstance(control, Switch):
        children.insert(0, html.Div(control.label, className="label"))
    if control in SELECTION_CONTROLS:
        attributes["title"] = control.help
    elif control.help:
        children.append(html.P(control.help, className="help"))
    return html.Div(children, className=f"field {_get_kind(control)}", role="group", **attributes)


def _get_kind(control: Control) -> str:
    return type(control).__name__


def _describe_control(control: Control, component: Any, view: View) -> dict[str, Any]:
    spec = {"id": component.id, "kind": _get_kind(control), "value": component.value}
    if control.resets_on:
        default_view = View(view.full_study)
        spec["default"] = _to_component_value(control, default_view)
    if isinstance(control, Slider):
        spec["live"] = control.live
    if isinstance(control, MultiPicker):
        spec["maxCount"] = control.max_count
    return spec


def _to_component_value(control: Control, view: View) -> Any:
    value: Any = view.get_value(control)
    if isinstance(control, Switch):
        return "true" if value else "false"
    if isinstance(control, NumberField):
        return "" if value is None else f"{value:.15g}"
    if isinstance(control, FilterPicker):
        return [option for clause in value for option in _split_clause(clause)]
    if isinstance(control, MultiPicker):
        return list(value)
    return value if isinstance(control, Slider) else value or None


def _split_clause(clause: str) -> list[str]:
    column, _, values = clause.partition("=")
    return [f"{column}={value}" for value in values.split(",")]


def _build_component(control: Control, view: View) -> Component:
    value, id_ = _to_component_value(control, view), {"control": control.name, "widget": "input"}
    if isinstance(control, Switch):
        # dcc.Checklist nests its checkbox in a listbox option, which hides it from screen readers.
        attributes: dict[str, Any] = {"role": "switch", "aria-checked": value}
        return html.Button(control.label, id_ | {"widget": "switch"}, value=value, **attributes)
    if isinstance(control, NumberField):
        # Text, so that the server names an invalid number instead of the browser dropping it.
        return dcc.Input(
            value, "text", debounce=True, inputMode="numeric", placeholder=control.empty, id=id_
        )
    if isinstance(control, Slider):
        return dcc.Slider(
            min(control.low, value),
            max(control.high, value),
            _compute_step(control, value),
            marks=_build_marks(control),
            value=value,
            drag_value=value,
            id=id_ | {"widget": "slider"},
        )
    options, is_multiple = control.get_options(view.full_study), isinstance(control, MultiPicker)
    return dcc.Dropdown(
        _match_options(options, "", value if is_multiple else [value]),
        value,
        multi=is_multiple,
        closeOnSelect=not is_multiple,
        clearable=control.empty is not None,
        searchable=len(options) >= MIN_SEARCHABLE_OPTIONS,
        disabled=not (options or value),
        placeholder=control.empty or "None in this study",
        labels={"search": f"Search all {len(options):,}"},
        maxHeight=320,
        id=id_ | {"widget": "search"} if len(options) > MAX_OPTIONS else id_,
    )


def _match_options(options: Options, text: str, selected: Sequence[str | None]) -> list[Any]:
    """Return the first matches of `text`, and `selected`, which a dropdown would otherwise drop."""
    matches = (value for value, label in options.items() if text.lower() in label.lower())
    values = dict.fromkeys([*islice(matches, MAX_OPTIONS), *filter(None, selected)])
    return [{"value": value, "label": options.get(value, value)} for value in values]


def _compute_step(slider: Slider, value: float) -> float:
    """Return a finer step where a link or study.toml gives a `value` between two steps."""
    step, offset = (round(number * STEP_RESOLUTION) for number in (slider.step, value - slider.low))
    return math.gcd(step, offset) / STEP_RESOLUTION


def _build_marks(slider: Slider) -> dict[str, str]:
    """Return the ends and the paper's value, which hides an end that it would overprint."""
    min_distance = MIN_MARK_DISTANCE * (slider.high - slider.low)
    marks = {
        f"{end:g}": f"{end:g}"
        for end in (slider.low, slider.high)
        if slider.paper is None or abs(end - slider.paper) > min_distance
    }
    if slider.paper is not None:
        marks[f"{slider.paper:g}"] = f"paper: {slider.paper:g}"
    return marks
