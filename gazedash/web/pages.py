"""The callbacks that follow the URL: they render a page, and write its controls back."""

from collections.abc import Mapping
from typing import Any

from dash import ALL, Dash, Input, Output, html
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from gazedash.errors import InputError, UserError
from gazedash.figures.theme import SIMULATED_MARK
from gazedash.views import PAGES
from gazedash.views.present import describe_panel
from gazedash.web import layout
from gazedash.web.backend import Backend
from gazedash.web.clientside import add_clientside_callback
from gazedash.web.controls import build_sidebar, collect_reset_rules
from gazedash.web.query import build_link, parse_query
from gazedash.web.tool import GO, Tool


def register_page_callbacks(app: Dash, backend: Backend, tools: Mapping[str, Tool]) -> None:
    @app.callback(
        Output("header", "children"),
        Output("notice", "children"),
        Output("frame", "children"),
        Output("page", "data"),
        Input("route", "data"),
    )
    def render_page(route: dict[str, Any] | None) -> tuple[Any, Any, Any, Any]:
        if not route:
            raise PreventUpdate
        state, study_names = parse_query(route["query"]), backend.registry.get_names()
        study_id = state["study"] = str(state.get("study", next(iter(study_names), "")))
        titles = {slug: page.title for slug, page in PAGES.items() if study_names} | {
            slug: tool.title for slug, tool in tools.items() if study_names or not tool.needs_study
        }
        slug = route["slug"] or next(iter(titles), "")
        page = {
            "routeId": route["id"],
            "slug": slug,
            "title": titles.get(slug, "Not found"),
            "study": study_id,
            # An analysis page is rendered again when this changes. A tool may hold unsaved work.
            "fingerprint": backend.registry.get_fingerprint(study_id) if slug in PAGES else None,
        }
        notice = None
        try:
            if slug not in titles:
                raise InputError(f"There is no page called {slug!r} here.")
            if slug in PAGES or tools[slug].needs_study:
                study = backend.registry.get_study(study_id)
                notice = layout.build_simulated_notice() if study.config.simulated else None
                page |= {"studyName": study.name, "mark": SIMULATED_MARK if notice else None}
            if slug in PAGES:
                body = _build_analysis_page(backend, slug, state, can_edit=bool(tools))
                page["panels"] = list(map(describe_panel, PAGES[slug].panels))
                page["resetRules"] = collect_reset_rules()
            else:
                body = [tools[slug].layout(backend.registry, study_id, state)]
        except UserError as error:
            retry_state = {"study": study_id} if study_id in study_names else {}
            retry_url = build_link(slug if slug in titles else "", retry_state)
            body = [layout.build_error_page(backend.describe_error(error), retry_url)]
        header = layout.build_header(titles, slug, backend.registry.get_names(), study_id)
        return header, notice, html.Div(body, id=f"route-{route['id']}"), page

    @app.callback(
        Output("sidebar", "children"), Input("sidebar-query", "data"), prevent_initial_call=True
    )
    def render_sidebar(route: dict[str, Any]) -> list[Component]:
        """Follow a link or the back button within one page, which keeps its cards."""
        try:
            return build_sidebar(
                PAGES[route["slug"]], backend.open_view(parse_query(route["query"]))
            )
        except UserError:
            raise PreventUpdate from None  # the cards show the message

    add_clientside_callback(
        app, "followUrl", Output("route", "data"), Input("url", "href"), prevent_initial_call=False
    )
    add_clientside_callback(
        app,
        "readControls",
        Input({"control": ALL, "widget": ALL}, "value"),
        Input({"control": ALL, "widget": "slider"}, "drag_value"),
    )
    add_clientside_callback(
        app, "toggleSwitch", Input({"control": ALL, "widget": "switch"}, "n_clicks")
    )
    add_clientside_callback(app, "openPage", Input("page", "data"))
    add_clientside_callback(app, "selectStudy", Input("study", "value"))
    add_clientside_callback(app, "followLink", Input(GO, "data"))
    add_clientside_callback(app, "checkConnection", Input("heartbeat", "n_intervals"))
    add_clientside_callback(app, "showMethods", Input("show-methods", "n_clicks"))
    add_clientside_callback(app, "showReport", Input("show-report", "n_clicks"))


def _build_analysis_page(
    backend: Backend, slug: str, state: Mapping[str, Any], can_edit: bool
) -> list[Component]:
    view = backend.open_view(state)
    body: list[Component] = [layout.build_analysis_page(PAGES[slug], view)]
    gaze = view.full_study.gaze
    if slug == "study" and can_edit and gaze.has_positions and not gaze.aoi_names:
        body.insert(0, layout.build_missing_aois_hint(state["study"]))
    return body
