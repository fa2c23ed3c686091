"""The callbacks that fill cards, report the progress of jobs, and preload a control's values."""

import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

import msgspec
from dash import ALL, MATCH, Dash, Input, Output, State, ctx, no_update

from gazedash.errors import UserError
from gazedash.figures.theme import Figure
from gazedash.results import Pending
from gazedash.views import PAGES
from gazedash.views.parts import Page, Panel
from gazedash.views.present import render_panel, serialize_panel
from gazedash.views.view import View
from gazedash.web import cards
from gazedash.web.backend import Backend
from gazedash.web.cards import encode_json, make_id
from gazedash.web.clientside import add_clientside_callback
from gazedash.web.jobs import Job, Subscriber
from gazedash.web.query import parse_query

# A request stops rendering after this long, so that the first results arrive early.
TIME_BUDGET_S = 0.15

# "update" starts a job unless the panel is on request, and "run" always does. "check", which a
# cancelled card sends, ends the card's subscription and renders only a cached result.
Action = Literal["update", "run", "check"]


class PageRequest(msgspec.Struct, kw_only=True, rename="camel"):
    viewer: str  # random id of the browser tab
    slug: str
    query: str = ""
    is_touch: bool = False


class CardRequest(msgspec.Struct, rename="camel"):
    panel: str
    action: Action = "update"
    graph_key: str | None = None  # of the graph on display
    has_status: bool = False  # whether the status line has content to remove


class RenderRequest(PageRequest):
    cards: list[CardRequest]


class PreloadRequest(PageRequest):
    control: str
    values: list[str]  # nearest first
    panels: list[list[str]]  # for each value


@dataclass
class CardUpdate:
    result: dict[str, Any]  # read by assets/pages/card.js
    figure: Any = no_update
    figure_children: Any = no_update
    status: Any = None


def find_panel(slug: str, name: str) -> tuple[Page, Panel]:
    """Return the page `slug` and its panel `name`. Raises KeyError if either is unknown."""
    page = PAGES[slug]
    return page, {panel.name: panel for panel in page.panels}[name]


def register_panel_callbacks(app: Dash, backend: Backend) -> None:
    @app.callback(
        Output(make_id("graph", ALL), "figure"),
        Output(make_id("figure", ALL), "children"),
        Output(make_id("status", ALL), "children"),
        Output("results", "data"),
        Input("request", "data"),
        prevent_initial_call=True,
    )
    def render_cards(data: dict[str, Any]) -> tuple[Any, ...]:
        request, updates = msgspec.convert(data, RenderRequest), {}
        deadline = time.monotonic() + TIME_BUDGET_S
        graph_panels = {output["id"]["panel"] for output in ctx.outputs_list[0]}
        for card in request.cards:
            card.graph_key = (card.graph_key or "") if card.panel in graph_panels else None
            updates[card.panel] = _render_card(backend, request, card)
            if time.monotonic() > deadline:
                break
        results = {name: update.result for name, update in updates.items()}
        return (
            _order_outputs(0, {name: each.figure for name, each in updates.items()}),
            _order_outputs(1, {name: each.figure_children for name, each in updates.items()}),
            _order_outputs(2, {name: each.status for name, each in updates.items()}),
            {"request": data, "results": encode_json(results)},
        )

    @app.callback(Output("preloaded", "data"), Input("preload", "data"), prevent_initial_call=True)
    def render_variants(data: dict[str, Any]) -> dict[str, Any]:
        entries = _render_variants(backend, msgspec.convert(data, PreloadRequest))
        return {"request": data, "entries": encode_json(entries)}

    @app.callback(
        Output(make_id("label", ALL), "children"),
        Output(make_id("progress", ALL), "value"),
        Output(make_id("progress", ALL), "hidden"),
        Output("jobs", "data"),
        Input("poll", "data"),
        prevent_initial_call=True,
    )
    def poll_jobs(data: dict[str, Any]) -> tuple[Any, ...]:
        request = msgspec.convert(data, PageRequest)
        jobs = backend.jobs.poll(request.viewer, request.slug)
        bar_jobs = _assign_progress_bars(request.slug, jobs)
        return (
            _order_outputs(0, {name: f"{job.progress.label}…" for name, job in jobs.items()}),
            _order_outputs(
                1, {name: job.progress.fraction or None for name, job in bar_jobs.items()}
            ),
            _order_outputs(2, {name: name not in bar_jobs for name in jobs}),
            {"request": data, "keys": {name: job.key for name, job in jobs.items()}},
        )

    for name, trigger in {
        "receiveResults": Input("results", "data"),
        "receivePreloaded": Input("preloaded", "data"),
        "receiveJobs": Input("jobs", "data"),
        "runPanel": Input(make_id("run", ALL), "n_clicks"),
        "cancelPanel": Input(make_id("cancel", ALL), "n_clicks"),
        "followGraphClick": Input(make_id("graph", ALL), "clickData"),
    }.items():
        add_clientside_callback(app, name, trigger)
    add_clientside_callback(
        app,
        "updatePlayer",
        Output(make_id("step", MATCH), "value"),
        Output(make_id("play", MATCH), "children"),
        Output(make_id("timer", MATCH), "disabled"),
        Input(make_id("step", MATCH), "value"),
        Input(make_id("play", MATCH), "n_clicks"),
        Input(make_id("timer", MATCH), "n_intervals"),
        State(make_id("step", MATCH), "max"),
        State(make_id("timer", MATCH), "disabled"),
    )


def _order_outputs(output_index: int, values_by_panel: dict[str, Any]) -> list[Any]:
    """Return the values for one of the running callback's ALL outputs."""
    outputs = ctx.outputs_list[output_index]
    return [values_by_panel.get(output["id"]["panel"], no_update) for output in outputs]


def _assign_progress_bars(slug: str, jobs: dict[str, Job]) -> dict[str, Job]:
    """Return each job under the name of the topmost panel that waits for it."""
    panels = reversed(PAGES[slug].panels)
    names_by_job = {jobs[panel.name]: panel.name for panel in panels if panel.name in jobs}
    return {name: job for job, name in names_by_job.items()}


def _render_content(
    request: PageRequest, name: str, view: View
) -> tuple[dict[str, Any], Figure | None]:
    """Return the panel's result for the browser, and its figure."""
    page, panel = find_panel(request.slug, name)
    result = serialize_panel(page, panel, view, render_panel(panel, view))
    result["state"] = "done"
    figure: Figure | None = result.pop("figure", None)
    if not figure:
        return result, None
    # Without a drag mode, a swipe scrolls the page instead of zooming the plot.
    layout = figure["layout"] | ({"dragmode": False} if request.is_touch else {})
    frames = figure.get("frames")
    # Figures with equal keys fit the same components, so only the graph's `figure` need change.
    result |= {"frames": frames, "graphKey": f"{layout['height']} {bool(frames)}"}
    return result, {"data": figure["data"], "layout": layout}


def _render_card(backend: Backend, request: PageRequest, card: CardRequest) -> CardUpdate:
    panel = find_panel(request.slug, card.panel)[1]
    try:
        view = backend.open_view(parse_query(request.query))
        try:
            result, figure = _render_content(request, card.panel, view)
        except Pending as pending:
            return _render_pending_card(backend, request, card, view, pending)
    except Exception as error:
        result, figure = {"state": "error", "error": backend.describe_error(error)}, None
    backend.jobs.unsubscribe(Subscriber(request.viewer, request.slug, card.panel))
    update = CardUpdate(result, status=None if card.has_status else no_update)
    if result.get("graphKey") != card.graph_key:
        update.figure_children = figure and cards.build_graph(panel, figure, bool(result["frames"]))
    elif figure:
        update.figure = encode_json(figure)
    return update


def _render_pending_card(
    backend: Backend, request: PageRequest, card: CardRequest, view: View, pending: Pending
) -> CardUpdate:
    """Subscribe to the job that computes `pending`, or else offer to run it."""
    panel = find_panel(request.slug, card.panel)[1]
    subscriber = Subscriber(request.viewer, request.slug, card.panel)
    job = None
    if card.action == "check":
        backend.jobs.unsubscribe(subscriber)
    else:
        job = backend.jobs.subscribe(
            subscriber,
            pending,
            lambda: panel.render(view.copy_with_empty_dependencies()),
            may_start=card.action == "run" or not panel.on_request,
            on_request=panel.on_request,
        )
    if job is None:
        offer = cards.build_offer(panel, is_cancelled=card.action == "check")
        result = {"state": "offer", "reads": sorted(view.accessed_settings)}
        return CardUpdate(result, figure_children=None, status=offer)
    bar_jobs = _assign_progress_bars(request.slug, backend.jobs.poll(request.viewer, request.slug))
    fraction = job.progress.fraction if card.panel in bar_jobs else None
    status = cards.build_progress(panel, job.progress.label, fraction)
    return CardUpdate({"state": "working", "jobKey": job.key}, status=status)


def _render_variants(backend: Backend, request: PreloadRequest) -> list[dict[str, Any]]:
    """Render the panels at the control's values until the budget is spent. Starts no job."""
    deadline, state = time.monotonic() + TIME_BUDGET_S, parse_query(request.query)
    entries = []
    for value, names in zip(request.values, request.panels, strict=True):
        variants: dict[str, Any] = dict.fromkeys(names)
        for name in names:
            # The card's own request reports an error if the control reaches this value.
            with suppress(Pending, UserError):
                view = backend.open_view(state | {request.control: value})
                result, figure = _render_content(request, name, view)
                variants[name] = {"result": result, "figure": figure}
        entries.append({"value": value, "variants": variants})
        if time.monotonic() > deadline:
            break
    return entries
