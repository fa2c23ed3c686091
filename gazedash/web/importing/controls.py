"""The controls for ReadOptions."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from dash import html
from dash.development.base_component import Component

from gazedash.readers.draft import Draft
from gazedash.readers.formats.eyelink import ASC
from gazedash.readers.options import FIELDS, DetectionOptions, ReadOptions, Size
from gazedash.readers.units import UNIT_NAMES
from gazedash.web.importing.session import Session
from gazedash.web.importing.widgets import make_dropdown, make_field_grid, make_text_input

MAIN_FIELDS = ("participant", "item", "correct")
COORDINATE_LABELS = {
    "pixels": "Pixels, from the top left",
    "fractions": "0 to 1, from the top",
    "fractions-up": "0 to 1, from the bottom",
    "center": "Pixels, from the centre",
    "center-height": "Screen heights, from the centre",
}
# By option: the label and the choices of a dropdown, or the label and placeholder of a text input.
OPTION_CONTROLS: dict[str, tuple[str, dict[str, str] | str]] = {
    "eye": ("Eye, where both were recorded", {"left": "Left", "right": "Right"}),
    "time_unit": ("Times are in", {unit: name.capitalize() for unit, name in UNIT_NAMES.items()}),
    "positions": ("Positions are in", COORDINATE_LABELS),
    "fixation_code": ("Event type of a fixation", "Automatic"),
    "onset_message": ("Message at stimulus onset", "SYNCTIME or DISPLAY_ON"),
    "offset_message": ("Message at stimulus offset", "BLANK_SCREEN"),
}
ASC_OPTIONS = ("eye", "onset_message", "offset_message")
TABLE_OPTIONS = ("eye", "time_unit", "positions", "fixation_code")


def format_size(size: Size | None) -> str:
    return "{} x {}".format(*size) if size else ""


def make_screen_input(screen: Size | None) -> Component:
    return make_text_input(
        "Screen, in pixels", ["option", "screen"], format_size(screen), "width x height"
    )


def list_screen_inputs(session: Session, screen: Size | None) -> list[Component]:
    """The Edit page has its screen input among the study's own controls."""
    return [] if session.study else [make_screen_input(screen)]


def make_name_pattern_input(session: Session) -> Component:
    return make_text_input(
        "Ids in file names",
        ["option", "name_pattern"],
        session.options.name_pattern,
        "sub-{participant}_{item}",
    )


def make_column_dropdowns(
    columns: Mapping[str, str], available_columns: Sequence[str], fields: Iterable[str]
) -> dict[str, Component]:
    options = {name: name for name in available_columns}
    return {
        field: make_dropdown(
            FIELDS[field], ["column", field], options, columns.get(field), placeholder="None"
        )
        for field in fields
    }


def render_draft_controls(session: Session, draft: Draft) -> Component:
    screen_inputs = list_screen_inputs(session, draft.tables.config.screen)
    if not draft.recordings:
        return make_field_grid(screen_inputs)
    item_dropdown = make_dropdown(
        "Items to leave out",
        ["skipped-items"],
        {item: item for item in draft.all_items},
        list(session.skipped_items),
        multi=True,
        placeholder="None",
    )
    first = draft.recordings[0]
    names = [*dict.fromkeys(name for r in draft.recordings for name in r.available_columns)]
    dropdowns = make_column_dropdowns(first.columns, names, first.fields)
    main_controls = [
        *(dropdowns.pop(field) for field in MAIN_FIELDS),
        *screen_inputs,
        item_dropdown,
    ]
    option_names = {
        name
        for recording in draft.recordings
        for name in (ASC_OPTIONS if recording.format_name.startswith(ASC.name) else TABLE_OPTIONS)
    }
    columns = {f: name for f, name in session.options.columns.items() if f not in MAIN_FIELDS}
    details = render_details(
        session,
        "More columns, eye and units",
        [*dropdowns.values(), make_name_pattern_input(session)],
        option_names,
        replace(session.options, columns=columns, detection=DetectionOptions()) != ReadOptions(),
    )
    return html.Div([make_field_grid(main_controls), details])


def render_details(
    session: Session,
    title: str,
    controls: Iterable[Component],
    option_names: Collection[str] = OPTION_CONTROLS,
    is_open: bool = False,
) -> Component:
    """Return a disclosure with `controls`, followed by the controls of `option_names`."""
    options = [_make_option_control(session, n) for n in OPTION_CONTROLS if n in option_names]
    return html.Details([html.Summary(title), make_field_grid([*controls, *options])], open=is_open)


def _make_option_control(session: Session, name: str) -> Component:
    (label, choices), value = OPTION_CONTROLS[name], getattr(session.options, name)
    if isinstance(choices, str):
        return make_text_input(label, ["option", name], value, choices)
    return make_dropdown(label, ["option", name], choices, value, placeholder="Automatic")
