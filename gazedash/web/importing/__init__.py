"""The Import and Edit pages, which create and change a study as `gazedash import` does."""

import json
import secrets
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from dash import ALL, Dash, Input, Output, State, ctx, dcc, html, no_update
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from gazedash.errors import InputError
from gazedash.progress import Cancelled
from gazedash.study import Study
from gazedash.web.importing import actions, save_step
from gazedash.web.importing.changes_step import render_changes_step
from gazedash.web.importing.detection import register_detection_preview
from gazedash.web.importing.files_step import render_files_step
from gazedash.web.importing.review_step import render_review_step
from gazedash.web.importing.session import SESSION, TOKEN, Session, SessionStore
from gazedash.web.importing.study_step import SAVED_SETTINGS, render_study_step
from gazedash.web.importing.supplements_step import render_supplements_step
from gazedash.web.importing.uploads import add_upload_route
from gazedash.web.importing.widgets import (
    STEP_TITLES,
    collect_control_values,
    make_message,
    make_step,
)
from gazedash.web.query import build_link
from gazedash.web.registry import StudyRegistry
from gazedash.web.tool import GO, Tool

STEPS, SAVE_STEP, RENDERED = "import-steps", "import-last", "import-rendered"
UPLOADED, POLL_TIMER, CONTEXT = "import-uploaded", "import-poll", "import-context"
BUSY, LABEL, BAR, CANCEL = "import-busy", "import-label", "import-bar", "import-cancel"
# The page that each save button leads to.
DESTINATIONS = {f"{save_step.SAVE}.n_clicks": "", f"{save_step.SAVE_AND_DRAW}.n_clicks": "aois"}


def render_import_layout(
    registry: StudyRegistry, _study_id: str, query: Mapping[str, Any]
) -> Component:
    return _render_layout(registry, "", query)


def _render_layout(registry: StudyRegistry, study_id: str, query: Mapping[str, Any]) -> Component:
    """Return the Edit page of `study_id`, or for "" the Import page."""
    # The URL names the session, so that a reload loses no upload.
    parameter = "changes" if study_id else "draft"
    is_resumed = bool(TOKEN.fullmatch(token := str(query.get(parameter))))
    token = token if is_resumed else secrets.token_hex(16)
    context = {
        "study": study_id,
        "is_resumed": is_resumed,
        "settings": {name: value for name, value in query.items() if name in SAVED_SETTINGS},
    }
    status = [
        html.Span(id=LABEL),
        html.Progress(id=BAR),
        html.Button("Cancel", id=CANCEL, className="button"),
    ]
    attributes: dict[str, Any] = {"data-draft": token, "data-parameter": parameter}
    return html.Main(
        [
            html.H1("Change this study" if study_id else "Bring in your own study"),
            html.Div(id=STEPS, className="import-steps"),
            html.Div(save_step.render_save_step(registry.show_paths), id=SAVE_STEP, hidden=True),
            html.Div(status, id=BUSY, className="status import-busy", role="status", hidden=True),
            dcc.Store(SESSION, data=token),
            dcc.Store(CONTEXT, data=context),
            dcc.Store(UPLOADED),
            dcc.Store(RENDERED, data={}),
            dcc.Interval(POLL_TIMER, interval=500, disabled=True),
        ],
        id="content",
        className="import import-edit" if study_id else "import",
        tabIndex=-1,
        **attributes,
    )


def register_callbacks(app: Dash, registry: StudyRegistry) -> None:
    sessions = SessionStore()
    add_upload_route(app.server, sessions)
    register_detection_preview(app, sessions)

    @app.callback(
        output={
            "steps": Output(STEPS, "children"),
            "rendered": Output(RENDERED, "data"),
            "readiness": Output(save_step.READINESS, "children"),
            "hide_save": Output(SAVE_STEP, "hidden"),
            "save_error": Output(save_step.ERROR, "children"),
            "url": Output(GO, "data", allow_duplicate=True),
        },
        inputs=[
            Input(SESSION, "data"),
            Input(UPLOADED, "data"),
            Input({"import-set": ALL}, "value"),
            Input({"import-do": ALL}, "n_clicks"),
            Input(save_step.SAVE, "n_clicks"),
            Input(save_step.SAVE_AND_DRAW, "n_clicks"),
        ],
        state=[State(CONTEXT, "data"), State(RENDERED, "data"), State(save_step.NAME, "value")],
        running=[
            (Output(BUSY, "hidden"), False, True),
            (Output(POLL_TIMER, "disabled"), False, True),
        ],
        prevent_initial_call="initial_duplicate",
    )
    def update_page(token: str, upload: Any, *values: Any) -> dict[str, Any]:
        context, rendered, name = values[-3:]
        triggers = {trigger["prop_id"] for trigger in ctx.triggered if trigger["value"]}
        changes = _collect_changes(rendered)
        destination = next((page for key, page in DESTINATIONS.items() if key in triggers), None)
        has_upload = f"{UPLOADED}.data" in triggers
        if rendered.get("is_rendered") and not (changes or has_upload or destination is not None):
            raise PreventUpdate  # newly rendered controls report their initial values

        session = sessions.get(token)

        def redact(text: str) -> str:
            return text if registry.show_paths else registry.redact_paths(session.redact(text))

        with session.lock_for_request():
            errors = [str(upload["message"])] if has_upload and upload.get("message") else []
            if session.is_new and (context["is_resumed"] or rendered.get("has_changes")):
                errors.append("The server was restarted, so unsaved uploads are gone.")
            session.is_new = False
            if context["study"]:
                errors += _edit_study(session, registry, context, changes)
            else:
                session.study = None
                errors += actions.apply_changes(session, changes)
            if destination is None or errors:
                return _render_outputs(session, context, errors, redact)
            try:
                study_directory = actions.save_draft(session, name or "")
            except (InputError, Cancelled) as error:
                message = make_message(
                    redact(str(error)) or "Cancelled. Nothing was saved.", "error"
                )
                return _render_outputs(session, context, [], redact) | {"save_error": message}
        names = ("steps", "readiness", "hide_save", "save_error")
        url = build_link(destination, {"study": registry.add(study_directory)})
        return dict.fromkeys(names, no_update) | {
            "url": url,
            "rendered": rendered | {"has_changes": False},
        }

    @app.callback(
        Output(LABEL, "children"),
        Output(BAR, "value"),
        Input(POLL_TIMER, "n_intervals"),
        Input(CANCEL, "n_clicks"),
        State(SESSION, "data"),
        prevent_initial_call=True,
    )
    def poll_progress(_tick: int, _clicks: int, token: str) -> tuple[str, str | None]:
        session = sessions.get(token)
        if ctx.triggered_id == CANCEL:
            session.cancel()
        label, completed, total = session.progress
        return (f"{label}…", str(completed / total)) if completed < total else ("Working…", None)


def _edit_study(
    session: Session,
    registry: StudyRegistry,
    context: Mapping[str, Any],
    changes: list[tuple[list[str], Any]],
) -> list[str]:
    """Apply the Edit page's actions, then save or undo on request. Return the error messages."""
    study = registry.get_study(context["study"])
    if session.study and session.study.directory != study.directory:
        session.clear()
    session.study, session.notice = study, ""
    link_settings = _get_link_settings(study, context)
    changes = [(a, link_settings if a == ["use-link-settings"] else v) for a, v in changes]
    errors = actions.apply_changes(session, changes)
    for action, _ in () if errors else changes:
        try:
            match action:
                case ["save-update", digest]:
                    actions.save_update(session, digest)
                case ["undo-update"]:
                    actions.revert_update(session)
        except InputError as error:
            errors.append(str(error))
    session.study = registry.get_study(context["study"])
    return errors


def _get_link_settings(study: Study, context: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings in the URL that differ from the study's; none if one is invalid."""
    defaults = settings = study.config.settings
    with suppress(InputError):
        settings = defaults.with_changes(context["settings"])
    values = {name: getattr(settings, name) for name in SAVED_SETTINGS}
    return {name: value for name, value in values.items() if value != getattr(defaults, name)}


def _collect_changes(rendered: Mapping[str, Any]) -> list[tuple[list[str], Any]]:
    """Return the action and the value of each changed control, and then of each clicked button."""
    controls, buttons = ctx.inputs_list[2:4]
    changes = [
        (key, control.get("value"))
        for control in controls
        if (control.get("value") or None)
        != (rendered.get(key := control["id"]["import-set"]) or None)
    ]
    changes += [(button["id"]["import-do"], None) for button in buttons if button.get("value")]
    return [(json.loads(key), value) for key, value in changes]


def _render_outputs(
    session: Session, context: Mapping[str, Any], errors: list[str], redact: Callable[[str], str]
) -> dict[str, Any]:
    state, study = session.state, session.study
    steps = [render_files_step(session, redact)]
    if state.draft or state.error:
        steps.append(render_review_step(session, redact))
    if state.draft or study:
        steps.append(render_supplements_step(session, redact))
    else:
        steps += [make_step(t, class_name="import-pending") for t in STEP_TITLES[len(steps) :]]
    if study:
        steps.append(render_study_step(session, study, _get_link_settings(study, context)))
        steps = [html.Div(steps), render_changes_step(session, study, context["study"], redact)]
    draft = None if study else state.draft
    messages = [make_message(redact(text), "error") for text in errors]
    steps.append(html.Div(messages, className="import-errors"))
    return {
        "steps": steps,
        "rendered": {
            "is_rendered": True,
            "has_changes": session.has_changes,
            **collect_control_values(steps),
        },
        "readiness": save_step.render_readiness(draft),
        "hide_save": not draft,
        "save_error": None,
        "url": no_update,
    }


TOOL = Tool("import", "Import", render_import_layout, register_callbacks, needs_study=False)
# The Import page's callbacks serve both pages.
EDIT_TOOL = Tool("edit", "Edit", _render_layout, register=lambda _app, _registry: None)
