"""The AOI editor. assets/aois/ holds the draft in the browser until it is saved."""

from collections.abc import Mapping
from typing import Any

from dash import ClientsideFunction, Dash, Input, Output, dcc, html

from gazedash.web.aois.routes import add_routes
from gazedash.web.registry import StudyRegistry
from gazedash.web.tool import Tool


def _build_layout(_registry: StudyRegistry, study_id: str, query: Mapping[str, Any]) -> html.Div:
    parameters = {"study": study_id, "item": query.get("item")}
    return html.Div([html.Div(id="aoi-editor"), dcc.Store("aoi-parameters", data=parameters)])


def _register_callbacks(app: Dash, registry: StudyRegistry) -> None:
    # Dash runs the callback of a new page only if it has an output there.
    app.clientside_callback(
        ClientsideFunction("aois", "openEditor"),
        Output("aoi-editor", "className"),
        Input("aoi-parameters", "data"),
    )
    add_routes(app.server, registry)


TOOL = Tool("aois", "AOIs", _build_layout, _register_callbacks)
