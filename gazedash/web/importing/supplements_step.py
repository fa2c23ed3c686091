"""Step 3: outcomes, measures, an answer key and stimulus images."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from dash import html
from dash.development.base_component import Component

from gazedash.errors import InputError
from gazedash.formatting import format_count, format_list
from gazedash.readers.options import FIELDS, TRIAL_FIELDS, UNUSED
from gazedash.readers.supplements.files import JoinReport
from gazedash.readers.supplements.joining import format_suggestions
from gazedash.readers.supplements.missing_codes import MissingCodeQuestion
from gazedash.readers.supplements.sheet import MissingColumnError
from gazedash.study.stimuli import read_image_size
from gazedash.tabular.cells import normalize_header
from gazedash.tabular.sheet import open_sheet
from gazedash.web.importing.session import Session
from gazedash.web.importing.widgets import (
    SUPPLEMENTS_STEP,
    make_button,
    make_drop_zone,
    make_dropdown,
    make_field_grid,
    make_file_list,
    make_list,
    make_message,
    make_step,
    make_text_input,
)

DROP_ZONES = {
    "outcomes": (
        "Outcomes",
        "Who got which item right, or what they answered: a row per trial, or a column per item.",
    ),
    "measures": ("Measures", "Test scores, traits, age or group: a row per person."),
    "key": ("Answer key", "The right answer to each item, if you have answers but no marks."),
    "images": ("Pictures", "A PNG or JPEG of each item, named after it."),
}
LABELS = {**FIELDS, "key": "Right answer", "measure": "Measure's name", "value": "Measure's value"}


def render_supplements_step(session: Session, redact: Callable[[str], str]) -> Component:
    zones = [make_drop_zone(category, *texts) for category, texts in DROP_ZONES.items()]
    children = [
        html.P("Each is optional. Tables can be CSV, Excel or SPSS files.", className="note"),
        html.Div(zones, className="import-zones"),
        *(_render_report(session, report, redact) for report in session.state.reports),
    ]
    if paths := session.list_uploads("images"):
        children.append(_render_images(session, paths))
    title = "Add or replace outcomes, measures and pictures" if session.study else SUPPLEMENTS_STEP
    return make_step(title, *children)


def _render_images(session: Session, paths: list[Path]) -> Component:
    source = session.state.plan if session.study else session.state.draft
    images = source.study.stimuli if source else {}
    items_by_path: dict[Path, list[str]] = {}
    for item, path in sorted(images.items()):
        items_by_path.setdefault(path, []).append(item)

    def describe_image(path: Path) -> str:
        if path in items_by_path:
            return f"for {format_list(items_by_path[path], 4)}."
        is_refused = path.suffix.lower() != ".zip" and not read_image_size(path)
        return "refused, since it is not a PNG or JPEG." if is_refused else ""

    descriptions = {
        session.get_upload_name("images", path): describe_image(path)
        for path in sorted(paths, key=items_by_path.__contains__)
    }
    text = f"{format_count(len(paths), 'file')} added."
    if source:
        text += (
            f" {len(images):,} of {format_count(len(source.study.items), 'item')} have a picture."
        )
    return _make_section(
        "Pictures",
        ("images",),
        html.P(text, className="note"),
        make_file_list("images", descriptions),
    )


def _render_report(session: Session, report: JoinReport, redact: Callable[[str], str]) -> Component:
    file = report.file
    name = session.get_upload_name(file.kind, file.path)
    action = ("supplement", file.kind, name)
    controls = _make_controls(report, action)
    return _make_section(
        f"{DROP_ZONES[file.kind][0]}: {name}",
        (file.kind, name),
        make_list(line.removeprefix(f"{file.path.name}: ") for line in report.lines),
        *_render_messages(session, report, action, redact),
        make_field_grid(controls),
    )


def _render_messages(
    session: Session, report: JoinReport, action: tuple[str, ...], redact: Callable[[str], str]
) -> list[Component]:
    messages, error, matches = [], report.error, session.list_unanswered_matches(report)
    if isinstance(error, MissingColumnError):
        text = f"Which column is “{LABELS[error.field]}”? Choose it below."
        messages.append(make_message(text, "caution"))
    elif isinstance(error, MissingCodeQuestion):
        accept = make_button("Yes, they mean missing", *action, "add-missing-codes", *error.codes)
        reject = make_button("No, they are real", *action, "add-missing-codes", UNUSED)
        messages.append(make_message([f"{error} ", accept, " ", reject], "caution"))
    elif error and not matches:
        messages.append(make_message(redact(str(error)), "error"))
    for match in matches:
        subject = format_count(len(match.suggestions), f"{match.field} is", f"{match.field}s are")
        text = (
            f"{subject} written differently here than in the gaze data. "
            f"Read {format_suggestions(match.suggestions, len(match.suggestions))}? "
        )
        accept = make_button("Yes, match them", *action, "accept", match.field)
        decline = make_button("No, they differ", *action, "decline", match.field)
        messages.append(make_message([text, accept, " ", decline], "caution"))
    return messages


def _make_controls(report: JoinReport, action: tuple[str, ...]) -> list[Component]:
    file = report.file
    columns: dict[str, str | None] = {**report.columns, **file.columns}
    if "item" in report.columns:
        columns |= {field: columns.get(field) for field in TRIAL_FIELDS}
    names: list[str] = []
    if isinstance(report.error, MissingColumnError):
        columns[report.error.field], names = None, report.error.candidates
    with suppress(InputError):  # already in `report.error`
        header_keys = {normalize_header(name) for name in [*names, *report.columns.values()]}
        names = [*names, *open_sheet(file.path, lambda keys: bool(header_keys & {*keys})).columns]
    options = {name: name for name in names}
    controls = [
        make_dropdown(
            LABELS[field], [*action, "column", field], options, column or None, placeholder="None"
        )
        for field, column in columns.items()
    ]
    if file.kind == "outcomes":
        choices, value = {"yes": "Points or ratings"}, "yes" if file.is_graded else None
        controls.append(
            make_dropdown(
                "Outcomes are", [*action, "graded"], choices, value, placeholder="Automatic"
            )
        )
    if file.kind != "key":
        codes = ", ".join(file.missing_codes)
        controls.append(
            make_text_input("Codes for missing", [*action, "missing-codes"], codes, "Such as -99")
        )
    return controls


def _make_section(title: str, upload: tuple[str, ...], *children: Any) -> Component:
    """`upload` is the category, and optionally the file's name, that Remove deletes."""
    remove = make_button(
        "Remove" if upload[1:] else "Remove all", "remove", *upload, class_name="link"
    )
    header = html.Div([html.H3(title), remove], className="card-head")
    return html.Div([header, *children], className="import-added")
