"""The layout around the cards: the shell, the header, and messages that take a whole page."""

from collections.abc import Mapping
from typing import Any

from dash import dcc, html
from dash.development.base_component import Component

from gazedash.views.parts import Page
from gazedash.views.view import View
from gazedash.web.cards import build_card
from gazedash.web.controls import build_sidebar
from gazedash.web.query import build_link
from gazedash.web.tool import GO

HEARTBEAT_INTERVAL_MS = 2000
# A clientside callback writes the first store of each pair, and a server callback the second.
STORE_IDS = (
    *("route", "page"),  # render_page
    *("request", "results"),  # render_cards
    *("preload", "preloaded"),  # render_variants
    *("poll", "jobs"),  # poll_jobs
    "sidebar-query",  # render_sidebar
    GO,
)


def build_shell() -> html.Div:
    status_bar = [html.Div(id="selection-line", role="status"), html.Div(id="notice")]
    return html.Div(
        [
            dcc.Location("url", refresh="callback-nav"),
            html.A("Skip to the results", href="#content", className="skip"),
            html.Header(id="header"),
            html.Div(status_bar, className="status-bar"),
            html.Div(html.Main(html.P("Opening…", className="opening")), id="frame"),
            html.Div(id="connection", role="status"),
            dcc.Interval("heartbeat", HEARTBEAT_INTERVAL_MS),
            *map(dcc.Store, STORE_IDS),
        ]
    )


def build_header(
    titles: Mapping[str, str], slug: str, study_names: Mapping[str, str], study_id: str
) -> list[Component]:
    def build_tab(tab_slug: str) -> html.A:
        attributes: dict[str, Any] = {"aria-current": "page"} if tab_slug == slug else {}
        url = build_link(tab_slug, {"study": study_id})
        return html.A(titles[tab_slug], href=url, className="go keep", **attributes)

    attributes: dict[str, Any] = {"aria-label": "Study", "data-control": "study"}
    dropdown = dcc.Dropdown(
        [{"value": id_, "label": name} for id_, name in study_names.items()],
        study_id if study_id in study_names else None,
        clearable=False,
        searchable=False,
        placeholder="Choose a study",
        id="study",
    )
    return [
        html.Span([html.Img(src="/assets/icon.svg", alt=""), "gazedash"], className="brand"),
        html.Nav(list(map(build_tab, titles))),
        html.Div(
            [
                html.Div(dropdown, className="study-picker", role="group", **attributes),
                html.Button("Methods", id="show-methods", className="button"),
                html.Button("Report", id="show-report", className="button"),
            ],
            className="header-tools",
            hidden=not study_names,
        ),
    ]


def build_analysis_page(page: Page, view: View) -> html.Div:
    attributes: dict[str, Any] = {"aria-label": "Controls"}
    cards = html.Div(list(map(build_card, page.panels)), className="panels")
    return html.Div(
        [
            html.Aside(build_sidebar(page, view), id="sidebar", className="sidebar", **attributes),
            html.Main([html.H1(page.question), cards], id="content", tabIndex=-1),
        ],
        className="with-sidebar",
    )


def build_simulated_notice() -> html.Div:
    detail = html.Span(" No person took part, and every effect was planted.")
    return html.Div([html.Strong("Simulated data."), detail], className="simulated", role="note")


def build_missing_aois_hint(study_id: str) -> html.Div:
    link = html.A("Draw them", href=build_link("aois", {"study": study_id}), className="go")
    return html.Div(["This study has no areas of interest yet. ", link], className="hint")


def build_error_page(message: str, retry_url: str) -> html.Main:
    return html.Main(
        [
            html.H1("This cannot be shown"),
            html.P(message, className="message error", role="alert"),
            html.A("Try again with default settings", href=retry_url, className="go button"),
        ],
        id="content",
        className="narrow",
    )
