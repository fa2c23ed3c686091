"""Panels on the study's contents, tracking quality and exclusions."""

import numpy as np
import tomlkit

from gazedash.figures.quality import plot_ranked_participants
from gazedash.formatting import format_count, format_number, join_sentences
from gazedash.results.descriptives import quality
from gazedash.views.controls import MultiPicker, Slider
from gazedash.views.parts import Content, Stat
from gazedash.views.shared import get_participant_options
from gazedash.views.view import View

MIN_TRACKING = Slider(
    "min_tracking",
    "Least tracking ratio",
    0,
    1,
    0.01,
    live=False,
    help="The papers ask for 75 to 80% of samples. Fixation time runs lower: look for a gap.",
)
EXCLUDE = MultiPicker(
    "exclude",
    "By name",
    get_participant_options,
    empty="Nobody",
    help="Exclusions hold on every page.",
)
# The label and meaning of each row of `study_counts` that the answer shows.
COUNT_LABELS = {
    "people": ("People", "Everyone in any of the study's files, less those excluded."),
    "items": ("Items", "The stimuli or questions."),
    "trials with gaze": ("Trials", "One participant on one item, with at least one fixation."),
    "fixations": ("Fixations", "Those that the analyses use."),
    "fixations off the screen": ("Off screen", "These fixations are kept, and count as border."),
    "measures": ("Measures", "The numeric and two-level columns of participants.csv."),
}


def render_answer(view: View) -> Content:
    study, summary = view.study, quality.summarize_quality(view)
    counts = quality.count_contents(study)
    stats = [
        Stat(label, f"{counts[name]:,}", meaning)
        for name, (label, meaning) in COUNT_LABELS.items()
        if name in counts
    ]
    reasons = "; ".join(f"{count:,} with {reason}" for reason, count in study.dropped.items())
    meaning = f"Fixations left out in reading: {reasons or 'none lacks a position or a duration'}."
    stats.insert(4, Stat("Dropped", f"{sum(study.dropped.values()):,}", meaning))
    if np.isfinite(ratio := quality.compute_median_tracking_ratio(study)):
        meaning = f"The median participant's. {quality.COLUMNS['tracking_ratio']}"
        stats.append(Stat("Tracking ratio", format_number(ratio), meaning))
    return Content(summary.text, summary.tone, stats, note=summary.note)


def render_tracking(view: View) -> Content:
    table = quality.build_tracking_table(view)
    unknown_count = int(table["tracking_ratio"].isna().sum())
    if unknown_count == len(table):
        values, title, threshold = table["fixations"] / table["trials"], "Fixations per trial", 0.0
        note = (
            "For the tracking ratio and its threshold, add tracking_ratio to trials.csv, or rt_ms "
            "there and duration_ms to fixations.csv."
        )
    else:
        values, title = table["tracking_ratio"], "Tracking ratio"
        threshold = view.get_value(MIN_TRACKING)
        participants = format_count(unknown_count, "participant")
        note = (
            f"It is unknown for {participants}, whom no threshold drops." if unknown_count else ""
        )
    figure = plot_ranked_participants(
        list(table["participant"]),
        values.to_numpy(),
        table["excluded"].to_numpy(),
        title,
        threshold,
    )
    return Content(figure=figure, note=note)


def render_exclusions(view: View) -> Content:
    table, note = quality.build_exclusions_table(view), _describe_how_to_save(view)
    tracking = quality.build_tracking_table(view)
    if table.empty:
        rows = tracking.dropna().nsmallest(3, "tracking_ratio").itertuples()
        lowest = ", ".join(f"{r.participant} ({format_number(r.tracking_ratio)})" for r in rows)
        hint = f"The lowest tracking ratios: {lowest}." if lowest else ""
        return Content(join_sentences("Nobody is excluded.", hint), note=note)
    participants = format_count(len(tracking), "participant")
    return Content(f"Excluded: {len(table):,} of {participants}.", table=table, note=note)


def render_notes(view: View) -> Content:
    table = quality.build_notes_table(view)
    if table.empty:
        return Content(note="Nothing was doubtful, assumed or ignored.")
    return Content(table=table)


def _describe_how_to_save(view: View) -> str:
    excluded_ids, min_tracking = sorted(view.settings.exclude), view.settings.min_tracking
    saved = view.full_study.config.settings
    if (excluded_ids, min_tracking) == (sorted(saved.exclude), saved.min_tracking):
        return "As set in study.toml." if excluded_ids or min_tracking else ""
    values = {"min_tracking": min_tracking, "participants": excluded_ids}
    inline_table = tomlkit.inline_table()
    inline_table.update({key: value for key, value in values.items() if value})
    return (
        "To keep this, make it the first line of study.toml, in place of any other exclusions:\n"
        f"exclusions = {inline_table.as_string()}"
    )
