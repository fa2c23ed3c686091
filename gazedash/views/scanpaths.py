"""The Scanpaths page: how did participants look at this item?"""

from math import isnan

import numpy as np

from gazedash.analysis.similarity import get_similarity_measure
from gazedash.arrays import Bools, Floats, Ints
from gazedash.errors import Unavailable
from gazedash.figures import paths, scarf
from gazedash.figures.canvas import StimulusCanvas, build_canvas, expand_viewport
from gazedash.figures.theme import escape_label
from gazedash.formatting import format_number, join_sentences
from gazedash.results.alignment import describe_constant_sequences, get_sequences
from gazedash.results.scanpaths import ANALYSIS, tables
from gazedash.results.scanpaths.trials import (
    EVERYONE,
    OUTCOME,
    describe_trial,
    find_trial,
    get_compare_options,
    get_compared_levels,
    get_item_index,
    get_item_trials,
    get_participant_id,
    list_typical_trials,
    split_participants,
)
from gazedash.study import Study
from gazedash.views.controls import MultiPicker, Options, Picker
from gazedash.views.parts import Click, Content, Page, Panel, Stat
from gazedash.views.shared import ITEM, PARTICIPANT, SEQUENCE_CONTROLS, K, get_participant_options
from gazedash.views.view import View
from gazedash.views.wording import render_summary

BY_SIMILARITY, BY_COMPARISON = "similarity", "compare"


def _get_sort_options(study: Study) -> Options:
    options = {OUTCOME: "Outcome"} if np.isfinite(study.scores).any() else {}
    return options | {BY_SIMILARITY: "Similarity", BY_COMPARISON: "The compared groups"}


OTHERS = MultiPicker(
    "others",
    f"Also show (up to {len(paths.PATH_COLORS) - 1})",
    get_participant_options,
    empty="Nobody else",
    max_count=len(paths.PATH_COLORS) - 1,
)
NEIGHBOR = Picker(
    "neighbour",
    "Align with",
    get_participant_options,
    empty="The nearest neighbour",
    resets_on=("participant", "item"),
)
COMPARE = Picker(
    "compare",
    "Compare by",
    get_compare_options,
    help="A measure with more than two values is split at its median.",
)
SORT = Picker("sort", "Sort participants by", _get_sort_options)


def render_answer(view: View) -> Content:
    return render_summary(ANALYSIS.summarize(view.with_controls(ITEM)))


def render_paths(view: View) -> Content:
    study, item = view.study, _get_item(view)
    names = dict.fromkeys(filter(None, (view.get_highlight(PARTICIPANT), *view.get_value(OTHERS))))
    trials, notes = [], []
    for name in names:
        try:
            trials.append(find_trial(view, name, item))
        except Unavailable as reason:
            notes.append(str(reason))
    if not trials:
        trials = list_typical_trials(study, item)
        notes.append("Shown: scanpaths of median length.")
    first_id = get_participant_id(study, trials[0])
    if len(trials) > 1 and _has_participant_layouts(study, item):
        notes.append(f"AOIs differ between participants here. These are the ones {first_id} saw.")
    canvas, gaze = _build_canvas(view, first_id), study.gaze
    left, top, right, bottom = canvas.viewport
    x, y = (
        np.concatenate([positions[gaze.get_fixation_slice(trial)] for trial in trials])
        for positions in (gaze.x, gaze.y)
    )
    if n_hidden := np.sum(~((left <= x) & (x <= right) & (top <= y) & (y <= bottom))):
        notes.append(f"Out of view, or with no position: {n_hidden:,} of {len(x):,} fixations.")
    labels = [describe_trial(study, trial) for trial in trials]
    figure = paths.plot_scanpath_replay(canvas, gaze, trials, labels)
    return Content(figure=figure, note=join_sentences(*notes))


def render_neighbors(view: View) -> Content:
    study, trial = view.study, _get_focal_trial(view)
    _find_nearest_id(view, trial)
    scope = view.with_controls(ITEM).with_settings(participant=get_participant_id(study, trial))
    table = tables.build_neighbor_table(scope).drop(columns=["participant", "item"])
    prediction = tables.predict_trial(view, trial)
    note = join_sentences(
        f"Neighbours of {describe_trial(study, trial)}.",
        "" if isnan(prediction) else f"They predict {format_number(prediction)}.",
    )
    return Content(table=table.dropna(axis=1), note=note)


def render_alignment(view: View) -> Content:
    pair, measure = _get_pair(view), get_similarity_measure(view.settings.alignment)
    names = [get_participant_id(view.study, trial) for trial in pair]
    stats = [
        Stat(name.capitalize(), format_number(value.item()), ANALYSIS.columns.get(name, ""))
        for name, value in tables.compare_trials(view, pair[:1], pair[1:]).items()
    ]
    alignment = tables.get_pair_alignment(view, pair)
    if alignment is None:
        note = (
            f"{measure.label} of {names[0]} and {names[1]}. It compares fixations, not time bins."
        )
        return Content(stats=stats, note=note)
    stats += [
        Stat("Matches", str(alignment.n_matches), "Joined bins with the same letter."),
        Stat("Mismatches", str(alignment.n_mismatches), "Joined bins with different letters."),
        Stat("Gaps", str(alignment.n_gaps), "Bins that are skipped within the alignment."),
    ]
    figure = scarf.plot_pair_alignment(get_sequences(view), pair, names, alignment)
    note = "Lines join the bins of the best alignment. A local one leaves out the ends that would "
    return Content(stats=stats, figure=figure, note=note + "lower its score.")


def render_pair(view: View) -> Content:
    study, pair = view.study, _get_pair(view).tolist()
    canvases = [_build_canvas(view, get_participant_id(study, trial)) for trial in pair]
    labels = [describe_trial(study, trial) for trial in pair]
    return Content(figure=paths.plot_scanpath_pair(canvases, study.gaze, pair, labels))


def render_density(view: View) -> Content:
    view = view.with_controls(COMPARE)
    item, canvas = _get_item(view), _build_canvas(view)
    levels, (_, maps) = get_compared_levels(view, item), tables.get_density_maps(view, item)
    if not levels:
        raise Unavailable("Nobody who looked at this item is in those groups. Compare by another.")
    notes = []
    if len(levels) == 1 and view.settings.compare != EVERYONE:
        notes.append("Everyone who looked at this item is in one group, or in none.")
    if _has_participant_layouts(view.study, item):
        notes.append("AOIs differ between participants here, so a place may differ in meaning.")
    titles = [f"{escape_label(level)} (n = {mask.sum():,})" for level, mask in levels.items()]
    figure = paths.plot_density_maps(canvas, list(maps.values()), titles)
    return Content(figure=figure, note=join_sentences(*notes))


def render_scarves(view: View) -> Content:
    trials, _, levels, note = _sort_trials(view)
    names = [get_participant_id(view.study, trial) for trial in trials]
    selected_id = view.get_highlight(PARTICIPANT)
    figure = scarf.plot_scarves(get_sequences(view), trials, names, levels, selected_id)
    return Content(figure=figure, note=join_sentences(note, describe_constant_sequences(view)))


def render_similarity_matrix(view: View) -> Content:
    trials, similarity, _, note = _sort_trials(view)
    names = [get_participant_id(view.study, trial) for trial in trials]
    label = get_similarity_measure(view.settings.alignment).label
    return Content(figure=scarf.plot_similarity_matrix(similarity, names, label), note=note)


def _get_item(view: View) -> int:
    return get_item_index(view.with_controls(ITEM))


def _build_canvas(view: View, participant_id: str | None = None) -> StimulusCanvas:
    study, item = view.study, _get_item(view)
    name = study.items[item]
    canvas = build_canvas(study, name, view.get_stimulus_source(name), participant_id)
    return expand_viewport(canvas, study.gaze, item)


def _get_focal_trial(view: View) -> int:
    item, name = _get_item(view), view.get_value(PARTICIPANT)
    return find_trial(view, name, item) if name else list_typical_trials(view.study, item)[0]


def _find_nearest_id(view: View, trial: int) -> str:
    neighbors = tables.find_trial_neighbors(view, trial).participant_index
    if len(neighbors) == 0:
        raise Unavailable(
            "No other scanpath on this item resembles that of "
            f"{get_participant_id(view.study, trial)}. Choose another participant or item."
        )
    return view.study.participant_ids[neighbors[0]]


def _get_pair(view: View) -> Ints:
    trial, name = _get_focal_trial(view), view.get_value(NEIGHBOR)
    if not name or name == get_participant_id(view.study, trial):
        name = _find_nearest_id(view, trial)
    return np.array([trial, find_trial(view, name, _get_item(view))])


def _sort_trials(view: View) -> tuple[Ints, Floats, dict[str, Bools], str]:
    """Return the trials in order, their similarities, their levels, and a note on any sampling."""
    study, item, sort = view.study, _get_item(view), view.get_value(SORT)
    trials, similarity = tables.get_seriated_sample(view, item)
    if sort == BY_COMPARISON:
        levels = get_compared_levels(view.with_controls(COMPARE), item)
    else:
        levels = split_participants(study, item, OUTCOME)
    levels = {level: mask[study.gaze.trial_participant[trials]] for level, mask in levels.items()}
    order = np.arange(len(trials))
    if levels and sort != BY_SIMILARITY:
        order = np.select([*levels.values()], range(len(levels)), len(levels)).argsort(stable=True)
    n_trials = len(get_item_trials(study, item))
    note = f"A random {len(trials)} of {n_trials:,} participants." if len(trials) < n_trials else ""
    levels = {level: mask[order] for level, mask in levels.items()}
    return trials[order], similarity[np.ix_(order, order)], levels, note


def _has_participant_layouts(study: Study, item: int) -> bool:
    aois = study.aois
    return bool(aois.loc[aois["item"] == study.items[item], "participant"].notna().any())


PAGE = Page(
    slug="scanpaths",
    title="Scanpaths",
    question="How did people look at this item?",
    controls={
        "Show": (ITEM, PARTICIPANT, OTHERS),
        "Neighbours": (K, NEIGHBOR),
        "Everyone": (COMPARE, SORT),
        "Sequences": SEQUENCE_CONTROLS,
    },
    panels=(
        Panel("answer", "", render_answer),
        Panel(
            "paths",
            "Scanpaths on the screen",
            render_paths,
            "A circle's area grows with the fixation's duration, and a ring marks the first.",
            width=8,
            export="scanpath_fixations",
        ),
        Panel(
            "neighbours",
            "Most similar participants",
            render_neighbors,
            "The k nearest on this item. Those tied at the last place share it. Click to align.",
            width=4,
            export="neighbours",
            click=Click(("neighbour",), panel="alignment"),
            in_report=False,
            preload=("k",),
        ),
        Panel(
            "alignment",
            "The pair, aligned",
            render_alignment,
            export="similarity_matrix",
            in_report=False,
        ),
        Panel(
            "pair",
            "The pair on the screen",
            render_pair,
            export="scanpath_fixations",
            in_report=False,
        ),
        Panel(
            "density",
            "Where each group looked",
            render_density,
            "Fixation time, blurred, as a multiple of an even spread. Each participant weighs the "
            "same.",
            export="density",
        ),
        Panel(
            "scarf",
            "Everyone's sequence",
            render_scarves,
            "A row is a participant, and colour is where they looked. Click a row to follow them.",
            width=6,
            export="sequences",
            click=Click(("participant",), panel="paths"),
        ),
        Panel(
            "similarity",
            "Similarity of every pair",
            render_similarity_matrix,
            "In the same order. Dark squares are groups who looked alike. Click the diagonal to "
            "follow someone.",
            width=6,
            export="similarity_matrix",
            click=Click(("participant",), panel="paths"),
        ),
    ),
    tables=ANALYSIS.tables,
    columns=ANALYSIS.columns,
)
