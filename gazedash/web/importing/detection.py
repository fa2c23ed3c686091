"""The controls of fixation detection, and a preview of one trace with a movable threshold."""

from dataclasses import replace
from typing import Any

from dash import Dash, Input, Output, State, dcc, html
from dash.development.base_component import Component
from dash.exceptions import PreventUpdate

from gazedash.figures import theme
from gazedash.figures.detection import make_detection_figure
from gazedash.formatting import format_count
from gazedash.readers.draft import Draft
from gazedash.readers.samples import detector, ivt
from gazedash.web.importing.controls import format_size
from gazedash.web.importing.session import SESSION, Session, SessionStore
from gazedash.web.importing.widgets import (
    make_button,
    make_field,
    make_field_grid,
    make_text_input,
)

GRAPH, CAPTION, SLIDER = "import-trace", "import-trace-caption", "import-threshold"
MIN_THRESHOLD, MAX_THRESHOLD = 5, 150  # of the slider, in degrees per second
HEIGHT = 320


def render_detection(session: Session, draft: Draft) -> Component | None:
    if not draft.preview_traces:
        return None
    options = session.options.detection
    figure, caption, threshold = _build_preview(session, draft)
    slider = dcc.Slider(
        MIN_THRESHOLD,
        max(MAX_THRESHOLD, round(2 * threshold)),
        1,
        value=round(threshold),
        marks={round(ivt.VELOCITY_THRESHOLD): f"{ivt.VELOCITY_THRESHOLD:g}"},
        updatemode="drag",
        id=SLIDER,
    )
    inputs = [
        make_text_input(
            "Screen, in mm", ["option", "screen_mm"], format_size(options.screen_mm), "530 x 300"
        )
    ]
    for name, label, placeholder in (
        ("distance_mm", "Viewing distance, in mm", f"{detector.DEFAULT_DISTANCE_MM:g}"),
        ("velocity_threshold", "Velocity threshold, in °/s", "Automatic"),
        ("min_fixation_ms", "Shortest fixation, in ms", f"{ivt.MIN_FIXATION_MS:g}"),
    ):
        text = "" if (value := getattr(options, name)) is None else f"{value:g}"
        inputs.append(make_text_input(label, ["option", name], text, placeholder))
    has_others = len(draft.preview_traces) > 1
    button = (
        make_button("Show another trace", "next-trace", class_name="link") if has_others else None
    )
    graph = dcc.Graph(id=GRAPH, figure=figure, config=theme.PLOT_CONFIG, style={"height": HEIGHT})
    return html.Div(
        [
            html.H3("Fixations detected in the raw samples"),
            html.Figure([html.Figcaption([html.Span(caption, id=CAPTION), button]), graph]),
            html.Div(
                [
                    make_field("Try a threshold on this trace, in °/s", slider),
                    make_button("Use it for all trials", "apply-threshold"),
                ],
                className="import-threshold",
            ),
            make_field_grid(inputs),
        ],
        className="import-detection",
    )


def register_detection_preview(app: Dash, sessions: SessionStore) -> None:
    @app.callback(
        Output(GRAPH, "figure"),
        Output(CAPTION, "children"),
        Input(SLIDER, "value"),
        State(SESSION, "data"),
        prevent_initial_call=True,
    )
    def update_preview(threshold: Any, token: str) -> tuple[theme.Figure, str]:
        session = sessions.get(token)
        draft = session.state.draft
        is_valid = isinstance(threshold, int | float) and 0 < threshold < 1e6
        if not (draft and draft.preview_traces and is_valid):
            raise PreventUpdate
        session.preview_threshold = threshold
        return _build_preview(session, draft)[:2]


def _build_preview(session: Session, draft: Draft) -> tuple[theme.Figure, str, float]:
    """Return the figure, its caption, and the threshold that it shows."""
    trace = draft.preview_traces[session.preview_trace % len(draft.preview_traces)]
    options = session.options.detection
    threshold = session.preview_threshold or options.velocity_threshold
    detection = trace.detect(replace(options, velocity_threshold=threshold))
    seconds = (trace.time_ms[-1] - trace.time_ms[0]) / 1000
    caption = (
        f"{trace.label}: {format_count(len(detection.fixations), 'fixation')} (shaded) in "
        f"{seconds:.1f} s at {detection.threshold:.0f}°/s"
    )
    return make_detection_figure(trace, detection, HEIGHT), caption, detection.threshold
