"""Panels on calibration offsets."""

import numpy as np

from gazedash.errors import Unavailable
from gazedash.figures.canvas import build_canvas, expand_viewport
from gazedash.figures.offsets import plot_correction, plot_offsets
from gazedash.formatting import format_number, join_sentences
from gazedash.results import offsets
from gazedash.views.controls import Switch
from gazedash.views.parts import Content
from gazedash.views.shared import PARTICIPANT
from gazedash.views.view import View

CORRECT_OFFSETS = Switch(
    "correct_offsets",
    "Correct offsets",
    help="Shifts the flagged participants' gaze on every page. The files are not changed.",
)


def render_offsets(view: View) -> Content:
    summary = offsets.summarize_offsets(view)
    figure = plot_offsets(offsets.build_offsets_table(view))
    return Content(figure=figure, note=join_sentences(summary.text, summary.note))


def render_example(view: View) -> Content:
    """Draw the chosen participant, or else the one with the largest offset, flagged if any is."""
    study, estimate = offsets.get_uncorrected_study(view), offsets.get_offsets(view)
    gaze, distance = study.gaze, np.nan_to_num(np.hypot(*estimate.shifts.T), nan=-1)
    participant_id = view.get_highlight(PARTICIPANT)
    if participant_id in study.participant_ids:
        index = study.participant_ids.index(participant_id)
    else:
        index = int(np.lexsort([distance, estimate.is_flagged])[-1])
        participant_id = study.participant_ids[index]
    if distance[index] < 0:
        raise Unavailable(
            f"{participant_id} has no offset, for lack of fixations near the other participants'."
        )
    trials = np.flatnonzero(gaze.trial_participant == index)
    trial = int(trials[np.diff(gaze.offsets)[trials].argmax()])
    item_index = int(gaze.trial_item[trial])
    item = study.items[item_index]
    canvas = build_canvas(study, item, view.get_stimulus_source(item), participant_id)
    canvas = expand_viewport(canvas, gaze, item_index)
    dx, dy = (format_number(value, 0) for value in estimate.shifts[index])
    note = join_sentences(
        f"{participant_id} on {item}, shifted by dx = {dx} and dy = {dy} pixels.",
        "" if estimate.is_flagged[index] else "This offset is not flagged, so it is never applied.",
    )
    figure = plot_correction(canvas, gaze, trial, estimate.shifts[index], participant_id)
    return Content(figure=figure, note=note)
