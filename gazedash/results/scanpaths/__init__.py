"""The Scanpaths analysis: how did participants look at one item?"""

import numpy as np

from gazedash.formatting import format_count, join_sentences
from gazedash.results.alignment import (
    SIMILARITY_SETTINGS,
    check_similarity_requirements,
    describe_constant_sequences,
    describe_similarity,
)
from gazedash.results.analysis import Analysis, Summary, Table
from gazedash.results.run import Run
from gazedash.results.scanpaths import tables
from gazedash.results.scanpaths.trials import OUTCOME, get_item_index, split_participants
from gazedash.study.gaze import QUESTION


def summarize(run: Run) -> Summary:
    study, item = run.study, get_item_index(run)
    gaze = study.gaze
    trials, fixation_slice = gaze.get_trial_slice(item), gaze.get_item_fixation_slice(item)
    offsets = gaze.offsets[trials.start : trials.stop + 1] - fixation_slice.start
    duration_ms, is_question = (
        gaze.duration_ms[fixation_slice],
        gaze.role[fixation_slice] == QUESTION,
    )
    total_ms = np.add.reduceat(duration_ms, offsets[:-1])
    question_share = np.add.reduceat(duration_ms * is_question, offsets[:-1]) / total_ms
    time = f" that last {np.median(total_ms) / 1000:,.1f} s in all" if gaze.has_durations else ""
    text = (
        f"{format_count(len(total_ms), 'participant')} looked at {study.items[item]}, with a "
        f"median of {np.median(np.diff(offsets)):g} fixations{time}."
    )
    outcomes = _describe_outcomes(run, item, question_share)
    return Summary(join_sentences(text, outcomes))


def _describe_outcomes(run: Run, item: int, question_share: np.ndarray) -> str:
    study = run.study
    participants = study.gaze.trial_participant[study.gaze.get_trial_slice(item)]
    levels = split_participants(study, item, OUTCOME)
    if len(levels) == 2 and question_share.any():
        prefix = "with " if study.is_graded else "who were "
        high, low = (f"{mask.sum():,} {prefix}{level.lower()}" for level, mask in levels.items())
        high_share, low_share = (question_share[m[participants]].mean() for m in levels.values())
        return (
            f"The {high} gave the question {high_share:.0%} of their gaze, and the {low} "
            f"gave it {low_share:.0%}."
        )
    outcomes = study.outcomes[participants, item]
    outcomes = outcomes[np.isfinite(outcomes)]
    if len(outcomes) == 0:
        return ""
    if study.is_graded:
        return f"The {len(outcomes):,} who answered had a mean of {outcomes.mean():.3g} points."
    return f"Of those who answered, {outcomes.sum():,.0f} of {len(outcomes):,} were right."


def describe_methods(run: Run) -> str:
    check_similarity_requirements(run)
    return join_sentences(describe_similarity(run), describe_constant_sequences(run))


ANALYSIS = Analysis(
    name="scanpaths",
    requirements={
        "Scanpaths": lambda _run: None,  # every study has fixations
        "Scanpath similarity": check_similarity_requirements,
    },
    summarize=summarize,
    describe_methods=describe_methods,
    tables={
        "sequences": Table(tables.build_sequence_table, "Each trial as a sequence of letters."),
        "sequence_alphabet": Table(tables.build_alphabet_table, "What each letter stands for."),
        "neighbours": Table(
            tables.build_neighbor_table, "Each trial's neighbours.", on_request=True
        ),
        "similarity_matrix": Table(
            tables.build_similarity_table, "Every pair's similarity on each item.", on_request=True
        ),
        "scanpath_fixations": Table(
            tables.build_fixation_table, "The analysed fixations, with AOIs.", on_request=True
        ),
        "density": Table(
            tables.build_density_table, "Each compared group's density map.", on_request=True
        ),
    },
    settings=(*SIMILARITY_SETTINGS, "k", "item", "participant", "compare"),
    columns={
        "neighbour": "One of the k most similar others on the item.",
        "other": "The participant whose scanpath is compared.",
        "similarity": "By the chosen measure. 1 is the same scanpath.",
        "weight": "This neighbour's share of the prediction.",
        "correct": "1 for a right answer, 0 for a wrong one.",
        "points": "The graded outcome.",
        "vector": "MultiMatch: similarity of the aligned saccades as vectors.",
        "direction": "MultiMatch: similarity of the aligned saccades' angles.",
        "length": "MultiMatch: similarity of the aligned saccades' amplitudes.",
        "position": "MultiMatch: similarity of the aligned fixations' positions.",
        "duration": "MultiMatch: similarity of the aligned fixations' durations.",
        "density": "Blurred fixation time, as a multiple of an even spread.",
    },
)
