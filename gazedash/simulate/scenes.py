"""Free viewing of scenes, in which a few transition habits correlate with cognitive measures."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from gazedash.arrays import Floats, Ints
from gazedash.settings import ScreenSpace
from gazedash.simulate.recording import RecordingModel
from gazedash.simulate.sampling import (
    assign_levels,
    check_parameters,
    concatenate_items,
    make_ids,
    sample_correlated,
)
from gazedash.study import Config, Tables


class Transition(NamedTuple):
    """States count from 1. The sign is for better performance, whichever way a measure runs."""

    measure: str
    space: ScreenSpace
    sender: int
    receiver: int
    sign: int


PLANTED_TRANSITIONS = (
    Transition("reasoning", "radiating", 3, 1, +1),
    Transition("reasoning", "radiating", 2, 4, -1),
    Transition("working_memory", "vertical", 2, 3, +1),
    Transition("working_memory", "vertical", 4, 3, -1),
    Transition("trail_making_s", "horizontal", 2, 3, +1),
    Transition("trail_making_s", "horizontal", 3, 4, +1),
)
PLANTED_MEASURES = tuple(dict.fromkeys(planted.measure for planted in PLANTED_TRANSITIONS))
NULL_MEASURES = ("vocabulary", "simple_rt_ms")
# The mean, and the change for one SD of better performance.
SCALES = {
    "reasoning": (22, 4.5),
    "working_memory": (56, 9),
    "trail_making_s": (52, -11),
    "vocabulary": (41, 6),
    "simple_rt_ms": (285, -32),
}
HABIT_BY_MEASURE = 3.0  # at effect = 1
HABIT_LOG_ODDS = 0.75  # log odds of a planted transition, per SD of the habit
TASK_BY_SKY = 1.0  # at effect = 1

SCREEN = (1280, 960)
VIEWING_MS = 12_000
MAX_FIXATIONS = 56
OBJECTS_PER_RING = (2, 4, 5, 6, 4)
SACCADE_PIXELS = 260
SKY_ROWS = 3  # of the grid's ten


@dataclass(frozen=True, eq=False)
class Scene:
    """Each object has a cell of a 10 × 10 grid to itself, and so one state in each screen space."""

    name: str
    cells: Ints  # (objects, 2) column and row
    centers: Floats  # (objects, 2) in pixels
    salience: Floats  # (objects,)


def make_scenes(n_items: int, seed: int) -> list[Scene]:
    rng = np.random.default_rng([seed, 0])
    grid = np.argwhere(np.ones((10, 10)))
    rings = [
        grid[_get_states(grid, "radiating") == ring + 1] for ring in range(len(OBJECTS_PER_RING))
    ]
    scenes = []
    for name in make_ids("scene", n_items):
        cells = np.vstack(
            [rng.permutation(ring)[:n] for ring, n in zip(rings, OBJECTS_PER_RING, strict=True)]
        )
        centers = (cells + rng.uniform(0.4, 0.6, cells.shape)) * SCREEN / 10
        central_bias = np.take([1.6, 1.1, 1, 0.9, 0.8], _get_states(cells, "radiating") - 1)
        scenes.append(Scene(name, cells, centers, central_bias * rng.lognormal(0, 0.3, len(cells))))
    return scenes


def simulate_scenes(
    people: int = 65, items: int = 40, effect: float = 1.0, seed: int = 0
) -> Tables:
    """Simulate free viewing in which the `PLANTED_TRANSITIONS` correlate with the measures.

    The condition `task` has a planted difference in gaze on the sky; the group `site` has none.

    Parameters
    ----------
    people, items : int
        The numbers of participants and items.
    effect : float
        Scales the associations of gaze with the measures and the condition. 0 removes them.
    seed : int

    Returns
    -------
    Tables

    Examples
    --------
    >>> sorted(simulate_scenes(people=3, items=2).participants["site"])
    ['east', 'north', 'west']
    """
    n_participants = people
    check_parameters(n_participants, items, effect)
    rng = np.random.default_rng([seed, 1])
    general_factor = rng.standard_normal(n_participants)
    skills = {
        name: sample_correlated(rng, general_factor, 0.9 * (name in PLANTED_MEASURES))
        for name in SCALES
    }
    habits = np.column_stack(
        [
            sample_correlated(rng, skills[name], effect * HABIT_BY_MEASURE)
            for name in PLANTED_MEASURES
        ]
    )
    recording = RecordingModel.sample(rng, n_participants, duration_ms=265)
    amplitude_scale = rng.lognormal(0, 0.1, n_participants)
    participant_ids, scenes = make_ids("p", n_participants), make_scenes(items, seed)
    measures = _sample_measures(rng, skills)

    fixations, sky_shares = [], []
    participant_index = np.arange(n_participants)
    for scene in scenes:
        points = _sample_points(rng, scene, habits, amplitude_scale)
        table, is_recorded = recording.record(rng, participant_index.repeat(MAX_FIXATIONS), points)
        table["duration_ms"] = np.minimum(table["duration_ms"], VIEWING_MS - table["start_ms"])
        table = table[is_recorded & (table["duration_ms"] >= 60)]
        fixations.append(table)
        is_on_sky = table["y"] < SKY_ROWS * SCREEN[1] / 10
        sky_share = is_on_sky.groupby(table["participant"]).mean().to_numpy()
        sky_shares.append((sky_share - sky_share.mean()) / (sky_share.std() or 1))

    task = assign_levels(rng, np.transpose(sky_shares), effect * TASK_BY_SKY, ("memory", "weather"))
    site = assign_levels(rng, np.zeros(n_participants), 0, ("east", "north", "west"))
    trials = pd.DataFrame({"participant": participant_index, "rt_ms": float(VIEWING_MS)})
    item_names = [scene.name for scene in scenes]
    trials = concatenate_items([trials] * items, participant_ids, item_names)
    return Tables(
        fixations=concatenate_items(fixations, participant_ids, item_names),
        trials=trials.assign(task=task.T.ravel()),
        participants=pd.DataFrame({"participant": participant_ids, **measures, "site": site}),
        config=Config(
            "Simulated scene viewing",
            SCREEN,
            simulated=True,
            lower_is_better=tuple(name for name, (_, step) in SCALES.items() if step < 0),
            groups={"capacity": PLANTED_MEASURES, "other tests": NULL_MEASURES},
            factors={"general_capacity": PLANTED_MEASURES},
        ),
    )


def _sample_measures(rng: Generator, skills: dict[str, Floats]) -> dict[str, Floats]:
    """Sample the measures. Their missing values mostly coincide, as after a missed session."""
    absence = rng.standard_normal(len(skills["reasoning"]))
    measures = {}
    for name, (mean, step) in SCALES.items():
        absence_rank = sample_correlated(rng, absence, 4).argsort().argsort()
        is_tested = absence_rank < rng.uniform(0.56, 0.64) * len(absence_rank)
        measures[name] = np.where(is_tested, (mean + step * skills[name]).round(1), np.nan)
    return measures


def _sample_points(rng: Generator, scene: Scene, habits: Floats, amplitude_scale: Floats) -> Floats:
    """Sample (n_participants × MAX_FIXATIONS, 2) random walks over near and salient objects."""
    distance = np.linalg.norm(scene.centers[:, None] - scene.centers, axis=2) / SACCADE_PIXELS
    planted_signs = np.zeros((len(PLANTED_MEASURES), *distance.shape))
    for measure, space, sender, receiver, sign in PLANTED_TRANSITIONS:
        state = _get_states(scene.cells, space)
        planted_signs[PLANTED_MEASURES.index(measure)] += sign * np.outer(
            state == sender, state == receiver
        )
    log_odds = (
        HABIT_LOG_ODDS * np.tensordot(habits, planted_signs, 1)
        - distance / amplitude_scale[:, None, None]
    )
    cumulative_probability = np.cumsum(
        scene.salience * np.exp(log_odds), axis=2
    )  # (participant, from, to)
    cumulative_probability /= cumulative_probability[:, :, -1:]

    participant_index = np.arange(len(habits))
    visited = np.zeros((len(habits), MAX_FIXATIONS), int)
    for step, uniform in enumerate(rng.random((MAX_FIXATIONS - 1, len(habits), 1))):
        visited[:, step + 1] = (
            cumulative_probability[participant_index, visited[:, step]] < uniform
        ).sum(axis=1)
    means = scene.centers[visited]
    means[:, 0] = np.divide(SCREEN, 2)
    std = np.where(rng.random((*visited.shape, 1)) < 0.08, 80, 19)
    std[:, 0] = 10
    return (means + std * rng.standard_normal(means.shape)).reshape(-1, 2)


def _get_states(cells: Ints, space: ScreenSpace) -> Ints:
    ring = np.abs(cells - 4.5).max(axis=1).astype(int) + 1
    band = (cells[:, int(space == "vertical")] + 1) // 2
    return ring if space == "radiating" else np.where(ring == 5, 5, band)
