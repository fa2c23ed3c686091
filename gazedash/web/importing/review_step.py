"""Step 2: what was read from the tracker's files, or the question that reading raised."""

from collections.abc import Callable

import numpy as np
from dash import dcc, html
from dash.development.base_component import Component

from gazedash.errors import InputError, Unavailable
from gazedash.figures import theme
from gazedash.figures.canvas import build_canvas, make_canvas_figure, make_scanpath_traces
from gazedash.readers.draft import Draft
from gazedash.readers.options import FIELDS, ColumnQuestion, OptionQuestion, ReadOptions
from gazedash.readers.units import COMMON_SCREENS
from gazedash.study import Gaze
from gazedash.views.view import encode_stimulus
from gazedash.web.importing import controls
from gazedash.web.importing.detection import render_detection
from gazedash.web.importing.session import Session
from gazedash.web.importing.widgets import (
    REVIEW_STEP,
    make_button,
    make_field_grid,
    make_list,
    make_message,
    make_step,
)

MAX_CANDIDATES = 8
PREVIEW_HEIGHT = 310
PROMPTS = {
    "participant": "Which column says who was looking?",
    "item": "Which column says what was on the screen?",
}


def render_review_step(session: Session, redact: Callable[[str], str]) -> Component:
    error, draft = session.state.error, session.state.draft
    if not draft:
        return make_step(REVIEW_STEP, *_render_error(session, error, redact))
    rows = [cell for key, text in draft.summary.items() for cell in (html.Dt(key), html.Dd(text))]
    summary = [html.Dl(rows, className="import-facts"), _render_scanpath(session, draft)]
    notes = draft.study.notes
    return make_step(
        REVIEW_STEP,
        html.Div(summary, className="import-read"),
        _render_screen_prompt(draft.study.gaze),
        make_message(make_list(map(redact, notes)), "caution") if notes else None,
        render_detection(session, draft),
        controls.render_draft_controls(session, draft),
    )


def _render_error(
    session: Session, error: InputError | None, redact: Callable[[str], str]
) -> list[Component]:
    if isinstance(error, ColumnQuestion):
        prompt = PROMPTS.get(error.field, f"Which column holds the {FIELDS[error.field].lower()}?")
        reason = f"Read as: {error.format_name}. {error.reason}"
        dropdowns = controls.make_column_dropdowns(error.columns, error.available_columns, FIELDS)
        return [
            render_question(prompt, reason, error, "column", error.field),
            make_field_grid([controls.make_name_pattern_input(session)]),
            controls.render_details(session, "Choose among all columns", dropdowns.values()),
        ]
    if isinstance(error, OptionQuestion):
        children = [render_question(error.prompt, error.reason, error, "option", error.option)]
    else:
        children = [make_message(redact(str(error)), "error")]
    if session.options != ReadOptions() or session.skipped_items:
        children.append(make_button("Undo my choices", "reset-options"))
    elif session.state.is_cancelled:
        children.append(make_button("Read the files", "reset-options"))
    inputs = [controls.make_name_pattern_input(session)]
    screen_inputs = controls.list_screen_inputs(session, session.screen)
    if isinstance(error, OptionQuestion) and error.option == "screen":
        children.append(make_field_grid(screen_inputs))
    else:
        inputs = [*screen_inputs, *inputs]
    return [*children, controls.render_details(session, "Reading options", inputs)]


def render_question(
    prompt: str, reason: str, question: ColumnQuestion | OptionQuestion, *action: str
) -> Component:
    buttons = [
        make_button(
            [html.B(value), html.Span(description)],
            *("answer", *action, value),
            class_name="import-candidate",
        )
        for value, description in list(question.candidates.items())[:MAX_CANDIDATES]
    ]
    return html.Div(
        [
            html.H3(prompt),
            html.P(reason, className="note"),
            html.Div(buttons, className="import-candidates"),
        ],
        className="import-question",
    )


def _render_screen_prompt(gaze: Gaze) -> Component | None:
    if gaze.screen or not gaze.has_positions:
        return None
    text = "The files do not give the screen's size, and most analyses need it. Type it in below."
    right, bottom = (np.nanquantile(values, 0.98) for values in (gaze.x, gaze.y))
    if not (screen := next((s for s in COMMON_SCREENS if s[0] >= right and s[1] >= bottom), None)):
        return make_message(text, "caution")
    size = controls.format_size(screen)
    button = make_button(f"It was {size}", "answer", "option", "screen", size, class_name="link")
    return make_message([f"{text} The fixations would fit {size}. ", button], "caution")


def _render_scanpath(session: Session, draft: Draft) -> Component:
    study = draft.study
    gaze = study.gaze
    # Trials with an image come first, and among them those of typical length.
    lengths = gaze.sum_per_trial(np.isfinite(gaze.x))
    lacks_image = np.array([item not in study.stimuli for item in study.items])[gaze.trial_item]
    order = np.lexsort([abs(lengths - np.median(lengths)), lacks_image])
    trial = int(order[session.preview_trial % len(order)])
    participant = study.participant_ids[gaze.trial_participant[trial]]
    item = study.items[gaze.trial_item[trial]]
    try:
        image = encode_stimulus(study, item) if item in study.stimuli else None
        canvas = build_canvas(study, item, image, participant)
    except Unavailable:
        return make_message("These fixations have no positions, so there is no scanpath to draw.")
    figure = make_canvas_figure(
        [canvas],
        make_scanpath_traces(gaze, trial, participant, theme.BLUE),
        PREVIEW_HEIGHT,
        showlegend=False,
        margin={"l": 1, "r": 1, "t": 2, "b": 2},
    )
    button = (
        make_button("Show another", "next-trial", class_name="link") if len(order) > 1 else None
    )
    return html.Figure(
        [
            html.Figcaption([html.Span(f"{participant} looking at {item}"), button]),
            dcc.Graph(
                id="import-sample",
                figure=figure,
                config=theme.PLOT_CONFIG,
                style={"height": PREVIEW_HEIGHT},
            ),
        ]
    )
