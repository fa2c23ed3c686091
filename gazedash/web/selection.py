"""The line under the header: what the selection leaves, and whether the data are simulated."""

from typing import Any
from urllib.parse import urlsplit

from dash import Dash, Input, Output, html
from dash.development.base_component import Component

from gazedash.errors import UserError
from gazedash.settings import DEFAULTS
from gazedash.views import PAGES
from gazedash.views.shared import SELECTION_CONTROLS
from gazedash.views.view import View
from gazedash.web.backend import Backend
from gazedash.web.query import build_link, parse_query


def list_active_selection(view: View) -> list[str]:
    """Return the names of the selection settings that differ from their defaults."""
    names = (control.name for control in SELECTION_CONTROLS)
    return [name for name in names if getattr(view.all_settings, name) != getattr(DEFAULTS, name)]


def register_selection_line(app: Dash, backend: Backend) -> None:
    @app.callback(Output("selection-line", "children"), Input("url", "href"), Input("page", "data"))
    def render_selection_line(href: str, page: dict[str, Any] | None) -> list[Component]:
        if not page or page["slug"] not in PAGES:
            return []
        state = parse_query(urlsplit(href).query) | {"study": page["study"]}
        try:
            view = backend.open_view(state, wait=True)
            is_active, text = bool(list_active_selection(view)), view.describe_selection()
        except UserError as error:
            is_active, text = True, backend.describe_error(error)
        text = text or "All trials and fixations are analysed."
        children: list[Component] = [html.Span(text, title=text)]
        if is_active:
            url = build_link(page["slug"], _clear_selection(state, backend))
            children.append(html.A("Clear selection", href=url, className="go"))
        return children


def _clear_selection(state: dict[str, Any], backend: Backend) -> dict[str, Any]:
    """Return `state` without a selection, which means overriding one that study.toml makes."""
    names = {control.name for control in SELECTION_CONTROLS}
    cleared_state = {name: value for name, value in state.items() if name not in names}
    try:
        configured_names = list_active_selection(backend.open_view({"study": state["study"]}))
    except UserError:
        return cleared_state
    defaults = {name: getattr(DEFAULTS, name) for name in configured_names}
    return cleared_state | {
        name: "" if value in (None, ()) else str(value).lower() for name, value in defaults.items()
    }
