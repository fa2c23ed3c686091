"""The Import page's components. A control's id encodes its action, as in actions.py."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from dash import dcc, html
from dash.development.base_component import Component

from gazedash.readers.sources import MAX_FILE_BYTES

FILES_STEP, REVIEW_STEP, SUPPLEMENTS_STEP, LAST_STEP = STEP_TITLES = (
    "Add what the tracker wrote",
    "Check what was read",
    "Add how people did, and what they saw",
    "Save, and see the results",
)
MAX_REMOVE_BUTTONS = 40  # a longer list of files has one dropdown instead
MAX_UNSEARCHABLE_OPTIONS = 8


def make_button(label: Any, *action: str, class_name: str = "button") -> Component:
    return html.Button(label, id={"import-do": json.dumps(action)}, className=class_name)


def make_dropdown(
    label: str, action: Sequence[str], options: Mapping[str, str], value: Any, **props: Any
) -> Component:
    """`options` maps values to their labels."""
    control = dcc.Dropdown(
        [{"value": key, "label": text} for key, text in options.items()],
        value,
        id=_make_control_id(action),
        searchable=len(options) > MAX_UNSEARCHABLE_OPTIONS,
        **props,
    )
    return make_field(label, control)


def make_text_input(
    label: str, action: Sequence[str], value: str | None, placeholder: str
) -> Component:
    control = dcc.Input(
        value or "", id=_make_control_id(action), placeholder=placeholder, debounce=True
    )
    return make_labeled_input(label, control)


def make_labeled_input(label: str, control: Component, *children: Any) -> Component:
    """A text box needs a <label>: the name of its group does not name it."""
    labeled = html.Label([html.Span(label, className="label"), control])
    attributes: dict[str, Any] = {"role": "group", "aria-label": label}
    return html.Div([labeled, *children], className="field", **attributes)


def make_field(label: str, *children: Any) -> Component:
    attributes: dict[str, Any] = {"role": "group", "aria-label": label}
    return html.Div(
        [html.Span(label, className="label"), *children], className="field", **attributes
    )


def make_field_grid(fields: Iterable[Component]) -> Component:
    return html.Div(list(fields), className="import-fields")


def make_step(title: str, *children: Any, class_name: str = "") -> Component:
    """A title of STEP_TITLES gets its number, which the Edit page hides."""
    numbers = [index + 1 for index, step in enumerate(STEP_TITLES) if step == title]
    heading = html.H2([*(html.Span(str(n), className="import-number") for n in numbers), title])
    return html.Section([heading, *children], className=f"card import-step {class_name}")


def make_file_list(category: str, descriptions: Mapping[str, str]) -> Component:
    """List every upload by its name, with its description and a way to remove it alone."""
    has_buttons = len(descriptions) <= MAX_REMOVE_BUTTONS
    lines = [
        [
            f"{name}: {description} " if description else f"{name} ",
            make_button("Remove", "remove", category, name, class_name="link")
            if has_buttons
            else "",
        ]
        for name, description in descriptions.items()
    ]
    children = [make_list(lines)]
    if not has_buttons:
        names = {name: name for name in descriptions}
        dropdown = make_dropdown("Remove one file", ["remove-file", category], names, None)
        children.append(make_field_grid([dropdown]))
    return html.Div(children, className="import-file-list")


def make_drop_zone(
    category: str, title: str, description: str, accepts_directories: bool = False
) -> Component:
    """assets/importing.js performs the upload."""
    labels = {"files": "Choose files…"}
    if accepts_directories:
        labels["directory"] = "Choose a folder…"
    buttons = [
        html.Button(label, className="button", **dict[str, Any]({"data-choose": mode}))
        for mode, label in labels.items()
    ]
    attributes: dict[str, Any] = {
        "data-category": category,
        "data-max-bytes": MAX_FILE_BYTES,
        "aria-label": title,
    }
    return html.Div(
        [html.H3(title), html.P(description), html.Div(buttons, className="row")],
        className="import-drop",
        role="group",
        **attributes,
    )


def make_message(content: Any, tone: str = "") -> Component:
    return html.Div(content, className=f"message {tone}", role="alert" if tone == "error" else None)


def make_list(lines: Iterable[Any]) -> Component:
    return html.Ul([html.Li(line) for line in lines], className="import-list")


def collect_control_values(component: Any) -> dict[str, Any]:
    """Return each control's rendered value, so that a later report can be told from a change."""
    if isinstance(component, list | tuple):
        return {k: v for child in component for k, v in collect_control_values(child).items()}
    control_id = getattr(component, "id", None)
    if isinstance(control_id, dict) and "import-set" in control_id:
        return {control_id["import-set"]: component.value}
    children = getattr(component, "children", None)
    return {} if children is None else collect_control_values(children)


def _make_control_id(action: Sequence[str]) -> dict[str, str]:
    return {"import-set": json.dumps(list(action))}
