"""A panel as a card.

Its figure is a `dcc.Graph`. Its text, statistics and table are data that the report's renderer
(assets/panels.js) writes into empty containers: Dash visits every mounted component on each
update, so a component per table cell would slow every control.
"""

from typing import Any

import orjson
from dash import dcc, html
from dash.development.base_component import Component

from gazedash.figures.theme import PLOT_CONFIG, Figure
from gazedash.views.parts import Panel
from gazedash.views.present import to_json

PLAYER_STEP_COUNT = 60
PLAYER_INTERVAL_MS = 90


def make_id(part: str, panel: Any) -> dict[str, Any]:
    """Return the pattern-matching id of one part of a card. `panel` is a name or a wildcard."""
    return {"part": part, "panel": panel}


def build_card(panel: Panel) -> html.Section:
    """Return the empty card, which the `render_cards` callback fills."""
    attributes: dict[str, Any] = {"data-panel": panel.name, "data-state": "new"}
    children: list[Component] = [
        html.Div(id=make_id("status", panel.name), className="status"),
        html.Div(className="summary"),
        html.Div(id=make_id("figure", panel.name), className="figure"),
        html.Div(className="details"),
    ]
    if panel.title:
        head = [html.H2(panel.title), html.Div(className="tools")]
        children.insert(0, html.Div(head, className="card-head"))
    else:
        attributes["aria-live"] = "polite"
    classes = ["card", f"span-{panel.width}", *([] if panel.title else ["answer"])]
    return html.Section(children, className=" ".join(classes), **attributes)


def encode_json(value: Any) -> Any:
    """Serialize `value` ahead of Dash's encoder, which would visit each number in Python."""
    return orjson.Fragment(to_json(value))


def build_graph(panel: Panel, figure: Figure, has_frames: bool) -> list[Component]:
    """Return the children of the card's figure container."""
    graph = dcc.Graph(
        make_id("graph", panel.name),
        figure=encode_json(figure),
        config=PLOT_CONFIG,
        responsive=True,
    )
    attributes: dict[str, Any] = {"aria-label": f"{panel.title}. {panel.caption}"}
    plot = html.Div(
        graph,
        className="plot clickable" if panel.click else "plot",
        style={"height": figure["layout"]["height"]},
        role="img",
        **attributes,
    )
    return [plot, _build_player(panel)] if has_frames else [plot]


def build_offer(panel: Panel, is_cancelled: bool) -> list[Component]:
    text = "Cancelled." if is_cancelled else "This takes a while, so it runs when you ask."
    button = html.Button("Run", id=make_id("run", panel.name), className="button primary")
    return [html.Span(text), button]


def build_progress(panel: Panel, label: str, fraction: float | None) -> list[Component]:
    """Return the status line of a waiting card. With `fraction` None, another card has the bar."""
    attributes: dict[str, Any] = {"aria-label": "Progress", "value": fraction or None}
    return [
        html.Span(f"{label}…", id=make_id("label", panel.name)),
        html.Progress(id=make_id("progress", panel.name), hidden=fraction is None, **attributes),
        html.Button("Cancel", id=make_id("cancel", panel.name), className="button"),
    ]


def _build_player(panel: Panel) -> html.Div:
    attributes: dict[str, Any] = {"aria-label": "Time"}
    children = [
        html.Button("Play", id=make_id("play", panel.name), className="button"),
        dcc.Slider(
            0,
            PLAYER_STEP_COUNT,
            1,
            marks=None,
            value=PLAYER_STEP_COUNT,
            updatemode="drag",
            allow_direct_input=False,
            id=make_id("step", panel.name),
        ),
        html.Output(),
        dcc.Interval(make_id("timer", panel.name), PLAYER_INTERVAL_MS, disabled=True),
    ]
    return html.Div(children, className="player", role="group", **attributes)
