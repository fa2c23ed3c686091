"""The Edit page's preview of an update, and the undo of the last one."""

from collections.abc import Callable
from typing import Any

from dash import html
from dash.development.base_component import Component

from gazedash.readers.options import OptionQuestion
from gazedash.readers.updates.versions import get_last_changes
from gazedash.study import Study
from gazedash.study.counts import summarize_counts
from gazedash.web.importing.review_step import render_question
from gazedash.web.importing.session import Session
from gazedash.web.importing.widgets import make_button, make_list, make_message, make_step
from gazedash.web.query import build_link


def render_changes_step(
    session: Session, study: Study, study_id: str, redact: Callable[[str], str]
) -> Component:
    state, children = session.state, list[Component | None]()
    plan, error = state.plan, state.update_error
    if session.notice:
        link = html.A("See the results", href=build_link("", {"study": study_id}), className="go")
        children.append(make_message([f"{session.notice} ", link], "good"))
    if isinstance(error, OptionQuestion):
        children.append(render_question(error.prompt, error.reason, error, "update", error.option))
    elif error:
        children.append(make_message(redact(str(error)), "error"))
    elif state.error:
        children.append(make_message("The tracker's files are not read yet.", "caution"))
    elif plan and plan.changes:
        children.append(html.Div(make_list(plan.changes), id="import-changes"))
    else:
        children.append(html.P("Nothing changes so far.", className="note"))
    if plan and plan.cautions:
        children.append(make_message(make_list(map(redact, plan.cautions)), "caution"))
    buttons = []
    if plan and plan.changes:
        buttons.append(
            make_button("Save the changes", "save-update", plan.digest, class_name="button primary")
        )
    if session.has_changes:
        buttons.append(make_button("Discard", "discard"))
    children.append(html.Div(buttons, className="row"))
    children.append(_render_counts(study, plan.study if plan else study))
    changes = get_last_changes(study.directory) if study.directory else None
    if changes is not None and not session.has_changes:
        undo_button = make_button("Undo the last change", "undo-update")
        children += [html.H3("The last change"), make_list(changes), undo_button]
    return make_step("What will change", *children, class_name="import-preview")


def _render_counts(study: Study, new_study: Study) -> Component:
    before, rows = summarize_counts(study), []
    for label, text in summarize_counts(new_study).items():
        previous = before.get(label, "none")
        content: Any = text if text == previous else [html.Del(previous), "\n", html.Ins(text)]
        rows += [html.Dt(label), html.Dd(content)]
    return html.Dl(rows, className="import-facts")
