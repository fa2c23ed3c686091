"""Small simulated studies whose design could pass for gaze that predicts.

With `effect` 0, where a participant looks carries nothing about them, apart from a last look at
the chosen option in two designs. Each study has a test score, the measure `ability` that the score
derives from, and the unrelated measure `noise`.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from gazedash.arrays import Bools, Floats
from gazedash.study import Config, Study, Tables, assemble

SCREEN = (1000, 800)
N_OPTIONS = 4
MEAN_FIXATIONS = 14
# How strongly ability moves the log odds of a look at the question, at an effect of 1.
EFFECT_ON_LOG_ODDS = 0.8


@dataclass(frozen=True)
class Design:
    description: str
    item_sets: Literal["complete", "timed", "lists", "sparse"] = "complete"
    scores_unreached_as_zero: bool = False
    wrong_fixation_ratio: float = 1.0
    has_data_loss: bool = False
    has_last_look: bool = False
    has_large_target: bool = False
    repeats: Literal["none", "duplicates", "sessions"] = "none"
    # Whether the design alone is the trap, so that the permutation test itself must hold its level.
    is_exchangeable: bool = True


DESIGNS = {
    "complete": Design("Everyone sees every item"),
    "timed": Design("Abler participants reach more items", "timed"),
    "lists": Design("Stimulus lists go with the measure", "lists"),
    "sparse": Design("Each participant sees a random half of the items", "sparse"),
    "unreached_zero": Design("Unreached items are scored 0", "timed", True),
    "slow_errors": Design(
        "Wrong answers take 1.65 times as many fixations",
        wrong_fixation_ratio=1.65,
        is_exchangeable=False,
    ),
    "data_loss": Design(
        "Data loss goes with the measure", has_data_loss=True, is_exchangeable=False
    ),
    "last_look": Design(
        "A last look at the chosen option", has_last_look=True, is_exchangeable=False
    ),
    "large_target": Design(
        "A last look, and a large target",
        has_last_look=True,
        has_large_target=True,
        is_exchangeable=False,
    ),
    "duplicates": Design("A fifth of the participants are imported twice", repeats="duplicates"),
    "sessions": Design("Two sessions per participant, with personal habits", repeats="sessions"),
}


def simulate_design(
    name: str, seed: int, n_participants: int = 48, n_items: int = 12, effect: float = 0.0
) -> Study:
    """Simulate the design `name` of DESIGNS. An `effect` of 1 plants a strong one."""
    return assemble(simulate_design_tables(name, seed, n_participants, n_items, effect))


def simulate_design_tables(
    name: str, seed: int, n_participants: int = 48, n_items: int = 12, effect: float = 0.0
) -> Tables:
    design, rng = DESIGNS[name], np.random.default_rng([seed, *name.encode()])
    owner = np.arange(n_participants) // (2 if design.repeats == "sessions" else 1)
    ability, noise = rng.normal(size=(2, n_participants))[:, owner]
    difficulty = np.linspace(-1.2, 1.2, n_items)
    is_right = rng.logistic(size=(n_participants, n_items)) < 1.5 * ability[:, None] - difficulty
    is_seen = _draw_item_sets(design, ability, n_items, rng)
    has_gaze = is_seen.copy()
    retention = np.ones(n_participants)
    if design.has_data_loss:
        retention = 0.35 + 0.65 / (1 + np.exp(-1.5 * ability))
        has_gaze &= rng.random(is_seen.shape) < retention[:, None]

    # Items differ in where everyone looks. Regions are the question, then the options.
    log_odds = rng.normal(0, 0.8, (1, n_items, 1 + N_OPTIONS)) + np.eye(1 + N_OPTIONS)[0]
    habit_sd = 0.8 if design.repeats == "sessions" else 0.3
    log_odds = log_odds + rng.normal(0, habit_sd, (n_participants, 1, 1 + N_OPTIONS))[owner]
    log_odds[:, :, 0] += effect * EFFECT_ON_LOG_ODDS * ability[:, None]
    mean_counts = MEAN_FIXATIONS * rng.uniform(0.7, 1.4, n_items) * retention[:, None]
    mean_counts = mean_counts * np.where(is_right, 1, design.wrong_fixation_ratio)

    participant, item = np.nonzero(has_gaze)
    counts = 3 + rng.poisson(mean_counts[has_gaze])
    trial = np.repeat(np.arange(len(counts)), counts)
    region = np.argmax(log_odds[has_gaze][trial] + rng.gumbel(size=(len(trial), 1 + N_OPTIONS)), 1)
    duration = rng.lognormal(5.4, 0.35, len(trial)).round()
    target = rng.integers(N_OPTIONS, size=n_items)
    if design.has_last_look:
        error = np.where(is_right[has_gaze], 0, rng.integers(1, N_OPTIONS, len(counts)))
        last = np.cumsum(counts) - 1
        region[last] = 1 + (target[item] + error) % N_OPTIONS
        duration[last] = (0.15 * np.bincount(trial, duration)).round()
    boxes = _lay_out_regions(target, design.has_large_target)
    box = boxes[item[trial], region]
    x, y = (box[:, :2] + rng.uniform(0.05, 0.95, (len(trial), 2)) * (box[:, 2:] - box[:, :2])).T

    ids = np.array([f"p{index:03}" for index in range(n_participants)], object)
    items = np.array([f"item{index:02}" for index in range(n_items)], object)
    fixations = {"participant": ids[participant[trial]], "item": items[item[trial]]}
    is_scored = is_seen | design.scores_unreached_as_zero
    rows, columns = np.nonzero(is_scored)
    trials = {"participant": ids[rows], "item": items[columns]}
    measures = {"participant": ids, "ability": ability, "noise": noise}
    frames = [
        pd.DataFrame(fixations | {"duration_ms": duration, "x": x.round(1), "y": y.round(1)}),
        pd.DataFrame(trials | {"correct": 1.0 * (is_right & is_seen)[is_scored]}),
        pd.DataFrame(measures | ({"family": 1.0 * owner} if design.repeats == "sessions" else {})),
    ]
    if design.repeats == "duplicates":
        frames = [_append_copies(frame, ids[: n_participants // 5]) for frame in frames]
    analysis = {"cluster_column": "family"} if design.repeats == "sessions" else {}
    config = Config(name=design.description, screen=SCREEN, simulated=True, analysis=analysis)
    return Tables(frames[0], frames[1], frames[2], _build_aoi_table(items, boxes, target), config)


def _draw_item_sets(
    design: Design, ability: Floats, n_items: int, rng: np.random.Generator
) -> Bools:
    """Return (participants, items) who is shown what."""
    position, tendency = np.arange(n_items), ability + rng.normal(0, 0.4, len(ability))
    match design.item_sets:
        case "timed":
            return position < np.clip(n_items * (0.62 + 0.22 * tendency), 2, None)[:, None]
        case "lists":
            return position % 2 == (tendency > np.median(tendency))[:, None]
        case "sparse":
            return rng.permuted(np.tile(position % 2 == 0, (len(ability), 1)), axis=1)
    return np.ones((len(ability), n_items), bool)


def _lay_out_regions(target: np.ndarray, has_large_target: bool) -> Floats:
    """Return (items, regions, 4) left, top, right and bottom."""
    width, height = SCREEN
    sizes = np.where(np.arange(N_OPTIONS) == target[:, None], 5.0 if has_large_target else 1.0, 1)
    edges = np.pad(np.cumsum(sizes / sizes.sum(axis=1, keepdims=True), axis=1), ((0, 0), (1, 0)))
    boxes = np.empty((len(target), 1 + N_OPTIONS, 4))
    boxes[:, 0] = 0.2 * width, 0.1 * height, 0.8 * width, 0.55 * height
    boxes[:, 1:, 1], boxes[:, 1:, 3] = 0.65 * height, 0.95 * height
    boxes[:, 1:, 0], boxes[:, 1:, 2] = edges[:, :-1] * width, edges[:, 1:] * width
    return boxes


def _build_aoi_table(items: np.ndarray, boxes: Floats, target: np.ndarray) -> pd.DataFrame:
    roles = np.where(np.arange(-1, N_OPTIONS) == target[:, None], "target", "distractor")
    roles[:, 0] = "question"
    names = ["question", *(f"option {number + 1}" for number in range(N_OPTIONS))]
    table = pd.DataFrame(boxes.reshape(-1, 4), columns=["left", "top", "right", "bottom"])
    return table.assign(item=items.repeat(len(names)), aoi=names * len(items), role=roles.ravel())


def _append_copies(table: pd.DataFrame, ids: np.ndarray) -> pd.DataFrame:
    copies = table[table["participant"].isin(ids)]
    renamed = copies.assign(participant=copies["participant"] + " copy")
    return pd.concat([table, renamed], ignore_index=True)
