"""A timed reasoning test, solved by constructive matching or by response elimination."""

import numpy as np
import pandas as pd
from numpy.random import Generator

from gazedash.arrays import Floats, Ints
from gazedash.errors import InputError
from gazedash.simulate.personality import GROUPS, simulate_personality
from gazedash.simulate.puzzles import (
    OPTION_CENTERS,
    OPTIONS,
    SCREEN,
    Puzzle,
    build_aoi_table,
    make_puzzles,
)
from gazedash.simulate.recording import RecordingModel
from gazedash.simulate.sampling import (
    assign_levels,
    check_parameters,
    concatenate_items,
    make_ids,
    sample_correlated,
)
from gazedash.study import Config, Tables

# The planted effects at effect = 1.
STYLE_BY_ABILITY = 0.88
STYLE_BY_SUCCESS = 0.25
TRAINING_BY_STYLE = 1.5
LAST_LOOK_PROBABILITY = 0.1

MEDIAN_FIXATION_COUNT = 25
LAST_LOOK_SHARE = 0.1  # of a trial's fixations
QUESTION = -1  # the region code of the question; the options have their indices


def simulate_test(
    people: int = 182,
    items: int = 41,
    effect: float = 1.0,
    seed: int = 0,
    last_look: float | None = None,
) -> Tables:
    """Simulate a timed test in which abler participants study the question first and toggle less.

    The group `training` has a planted difference in strategy, and the condition `sound` has none.

    Parameters
    ----------
    people, items : int
        The numbers of participants and items.
    effect : float
        Scales every association between gaze, outcomes, traits and groups. 0 removes them.
    seed : int
    last_look : float, optional
        Each trial ends on an option. This is the probability that it is set to the chosen one.

    Returns
    -------
    Tables

    Examples
    --------
    >>> simulate_test(people=4, items=3).participants["training"].value_counts().tolist()
    [2, 2]
    """
    n_participants = people
    check_parameters(n_participants, items, effect)
    capped_effect = min(effect, 1)
    last_look = LAST_LOOK_PROBABILITY * capped_effect if last_look is None else last_look
    if not 0 <= last_look <= 1:
        raise InputError(f"last_look must be from 0 to 1; got {last_look}.")

    rng = np.random.default_rng([seed, 1])
    puzzles = make_puzzles(items, seed)
    ability, slowness = rng.standard_normal((2, n_participants))
    style = sample_correlated(rng, ability, effect * STYLE_BY_ABILITY)
    # At effect 0 slowness must not show in gaze either, since it lowers the score.
    trial_length_factor = sample_correlated(rng, slowness, capped_effect)
    last_position = np.clip(1.05 - 0.13 * slowness, 0.5, None)
    last_position[slowness.argmin()] = np.inf  # so that every item is attempted
    recording = RecordingModel.sample(rng, n_participants, duration_ms=235)
    measures = simulate_personality(rng, ability, capped_effect)
    # A habit independent of ability, so that the style does not show in mean saccade amplitude.
    stride = rng.random(n_participants)

    fixations, trials = [], []
    for puzzle in puzzles:
        attempting = np.flatnonzero(last_position >= puzzle.position)
        n_trials = len(attempting)
        difficulty = 2.6 * puzzle.position - 1.3 + rng.normal(0, 0.4)
        response = _sample_responses(rng, puzzle, ability[attempting] - difficulty)
        correct = response == puzzle.target
        matching = style[attempting] + effect * STYLE_BY_SUCCESS * (2 * correct - 1)
        matching = _apply_logistic(1.3 * matching + rng.normal(0, 0.9, n_trials))
        log_length = 0.15 * trial_length_factor[attempting] + 0.15 * capped_effect * difficulty
        lengths = np.maximum(8, MEDIAN_FIXATION_COUNT * rng.lognormal(log_length, 0.25))
        lengths = lengths.round().astype(int)
        random_option = rng.integers(len(OPTIONS), size=n_trials)
        last_option = np.where(rng.random(n_trials) < last_look, response, random_option)
        regions = _sample_regions(rng, lengths, matching, last_option)
        points = _sample_points(rng, puzzle, regions, np.repeat(stride[attempting], lengths))
        table, is_recorded = recording.record(rng, np.repeat(attempting, lengths), points)
        end_ms = (table["start_ms"] + table["duration_ms"]).to_numpy()[np.cumsum(lengths) - 1]
        columns = {
            "correct": correct.astype(float),
            "response": np.take(OPTIONS, response),
            "rt_ms": end_ms + rng.integers(20, 120, n_trials),
        }
        fixations.append(table[is_recorded])
        trials.append(
            pd.DataFrame(columns, attempting)
            .reindex(pd.RangeIndex(n_participants, name="participant"))
            .assign(block=puzzle.block)
            .reset_index()
        )

    # Training goes with the part of the style that is independent of ability, and so of the score.
    slope = effect * STYLE_BY_ABILITY
    residual_style = style * np.hypot(slope, 1) - slope * ability
    training = assign_levels(
        rng, residual_style, effect * TRAINING_BY_STYLE, ("control", "coached")
    )
    sound = assign_levels(rng, np.zeros((n_participants, items)), 0, ("music", "silence"))
    participant_ids, item_names = make_ids("p", n_participants), [one.name for one in puzzles]
    return Tables(
        fixations=concatenate_items(fixations, participant_ids, item_names),
        trials=concatenate_items(trials, participant_ids, item_names).assign(sound=sound.T.ravel()),
        participants=pd.DataFrame(
            {"participant": participant_ids, **measures, "training": training}
        ),
        aois=build_aoi_table(puzzles),
        config=Config("Simulated reasoning test", SCREEN, simulated=True, groups=GROUPS),
    )


def _sample_responses(rng: Generator, puzzle: Puzzle, logit: Floats) -> Ints:
    """Sample option indices. A participant who does not solve the item guesses."""
    is_solved = rng.random(len(logit)) < _apply_logistic(1.1 * logit)
    return np.where(is_solved, puzzle.target, rng.integers(len(OPTIONS), size=len(logit)))


def _sample_regions(rng: Generator, lengths: Ints, matching: Floats, last_option: Ints) -> Ints:
    """Sample each fixation's option index or QUESTION, independently of the target."""
    length, matching = np.repeat(lengths, lengths), np.repeat(matching, lengths)
    n_fixations = len(length)
    index = np.arange(n_fixations)
    rank = index - np.repeat(np.cumsum(lengths) - lengths, lengths)
    is_initial_visit = rank < length * (0.06 + 0.66 * matching)
    is_return = rng.random(n_fixations) < 0.28 - 0.2 * matching
    options = rng.integers(len(OPTIONS), size=n_fixations)
    regions = np.where(is_initial_visit | is_return, QUESTION, options)
    is_transition = is_initial_visit | (rng.random(n_fixations) < 0.8 - 0.2 * matching)
    regions = regions[np.maximum.accumulate(np.where(is_transition, index, 0))]
    is_last_look = length - rank <= np.maximum(1, (LAST_LOOK_SHARE * length).round())
    return np.where(is_last_look, np.repeat(last_option, lengths), regions)


def _sample_points(rng: Generator, puzzle: Puzzle, regions: Ints, stride: Floats) -> Floats:
    """Sample (n_fixations, 2) positions within `regions`.

    On the question, gaze alternates between the first and the last figure with probability
    `stride`, and otherwise reads the figures in order.
    """
    n_cells = len(puzzle.centers)
    steps = rng.choice([1, 0, -1], len(regions), p=[0.4, 0.5, 0.1])
    is_long = rng.random(len(regions)) < stride
    cells = np.cumsum(steps) % n_cells
    cells = np.where(is_long, np.arange(len(regions)) % 2 * (n_cells - 1), cells)
    means = np.where((regions == QUESTION)[:, None], puzzle.centers[cells], OPTION_CENTERS[regions])
    std = np.where(rng.random(len(regions)) < 0.04, 110, 24)
    return means + std[:, None] * rng.standard_normal(means.shape)


def _apply_logistic(values: Floats) -> Floats:
    return 1 / (1 + np.exp(-values))
