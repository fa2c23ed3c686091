"""Small simulated studies whose design could pass for a difference between levels.

Each has the variable `level`. With `effect` 0, it has no influence on where anyone looks. With an
effect, level "b" looks more at the AOI PLANTED_AOI in the second half of each trial.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from gazedash.arrays import Bools, Ints
from gazedash.study import Config, Gaze, Study
from gazedash.study.gaze import OTHER

SCREEN = (1000, 800)
AOI_CENTERS = {"a1": (250, 200), "a2": (750, 200), "a3": (250, 600), "a4": (750, 600)}
AOI_HALF_SIZE = 180
PLANTED_AOI = "a2"
TRIAL_MS = 5000
STAY_PROBABILITY = 0.3


@dataclass(frozen=True)
class GroupDesign:
    description: str
    assignment: Literal["group", "lists", "blocks", "random", "style", "sessions", "items"] = (
        "group"
    )
    shares: tuple[float, ...] = (0.5, 0.5)  # of the levels
    item_sets: Literal["complete", "lists", "overlapping"] = "complete"
    trial_retention: float = 1.0  # at level "b"
    fixation_retention: float = 1.0  # at level "b"
    n_sessions: int = 1


GROUP_DESIGNS = {
    "balanced": GroupDesign("Two groups of equal size"),
    "unbalanced": GroupDesign("Groups of 32 and 8", shares=(0.8, 0.2)),
    "three_groups": GroupDesign("Three unequal groups", shares=(0.5, 0.3, 0.2)),
    "group_lists": GroupDesign("Stimulus lists go with the group", item_sets="lists"),
    "different_items": GroupDesign("Groups mostly saw different items", item_sets="overlapping"),
    "fewer_trials": GroupDesign(
        "The smaller group loses half its trials", shares=(0.7, 0.3), trial_retention=0.5
    ),
    "fewer_fixations": GroupDesign(
        "The smaller group loses half its fixations", shares=(0.7, 0.3), fixation_retention=0.5
    ),
    "sessions": GroupDesign("Two sessions per participant", n_sessions=2),
    "counterbalanced": GroupDesign("A condition in two counterbalanced lists", "lists"),
    "blocks": GroupDesign("A condition in blocks, with lists of 28 and 12", "blocks", (0.7, 0.3)),
    "rare_condition": GroupDesign("A condition on a random quarter", "random", (0.75, 0.25)),
    "condition_loss": GroupDesign(
        "One condition loses half its fixations", "lists", fixation_retention=0.5
    ),
    "style_condition": GroupDesign("A condition that one viewing style has more often", "style"),
    "session_condition": GroupDesign("One session at each level", "sessions", n_sessions=2),
    "item_condition": GroupDesign("A condition that belongs to the item", "items"),
}


def simulate_group_gaze(
    name: str, seed: int, n_participants: int = 40, n_items: int = 12, effect: float = 0.0
) -> tuple[Gaze, Ints]:
    """Simulate design `name` of GROUP_DESIGNS, with each trial's level. `effect` is in log odds."""
    design, rng = GROUP_DESIGNS[name], np.random.default_rng([seed, *name.encode()])
    owner = np.arange(n_participants) // design.n_sessions
    level = _assign_levels(design, owner, n_items, rng)
    has_gaze = _draw_item_sets(design, level, rng)
    has_gaze &= rng.random(level.shape) < np.where(level == 1, design.trial_retention, 1)
    item, participant = np.nonzero(has_gaze.T)

    # Items differ in where everyone looks, and participants have habits and a pace of their own.
    n_aois = len(AOI_CENTERS)
    log_odds = rng.normal(0, 0.6, (n_items, n_aois))[item]
    log_odds += rng.normal(0, 0.3, (n_participants, n_aois))[owner[participant]]
    if design.assignment == "style":
        log_odds[:, 0] += participant % 2
    pace = rng.lognormal(0, 0.15, n_participants)[owner[participant]]
    counts = 4 + rng.poisson(14 * pace)
    trial = np.repeat(np.arange(len(counts)), counts)
    first = np.cumsum(counts) - counts
    interval = rng.lognormal(0, 0.35, len(trial))
    interval *= TRIAL_MS / np.bincount(trial, interval)[trial]
    start_ms = np.cumsum(interval) - interval - TRIAL_MS * trial
    is_level_b = level[participant, item][trial] == 1

    utility = log_odds[trial] + rng.gumbel(size=(len(trial), n_aois))
    is_planted = is_level_b & (start_ms > TRIAL_MS / 2)
    utility[is_planted, list(AOI_CENTERS).index(PLANTED_AOI)] += effect
    is_new = rng.random(len(trial)) > STAY_PROBABILITY
    is_new[first] = True
    aoi = utility.argmax(axis=1)[is_new][np.cumsum(is_new) - 1]
    centers = np.array(list(AOI_CENTERS.values()))
    x, y = (centers[aoi] + rng.normal(0, 70, (len(trial), 2))).round(1).T
    retention = design.fixation_retention ** rng.uniform(0.5, 1.5, n_participants)
    is_recorded = rng.random(len(trial)) < np.where(is_level_b, retention[participant[trial]], 1)
    is_recorded[first] = True

    is_inside = np.maximum(abs(x - centers[aoi, 0]), abs(y - centers[aoi, 1])) < AOI_HALF_SIZE
    gaze = Gaze(
        n_items=n_items,
        cluster=owner,
        screen=SCREEN,
        aoi_names=tuple(AOI_CENTERS),
        defined_roles=(),
        trial_participant=participant,
        trial_item=item,
        onset_ms=np.zeros(len(item)),
        offsets=np.append(0, np.cumsum(np.bincount(trial[is_recorded]))),
        start_ms=start_ms.round().clip(0)[is_recorded],
        duration_ms=(0.9 * interval).round()[is_recorded],
        x=x[is_recorded],
        y=y[is_recorded],
        aoi=np.where(is_inside, aoi, -1)[is_recorded],
        role=np.full(is_recorded.sum(), OTHER, np.uint8),
        has_durations=True,
    )
    return gaze, level[participant, item]


def simulate_group_design(
    name: str, seed: int, n_participants: int = 40, n_items: int = 12, effect: float = 0.0
) -> Study:
    """Return `simulate_group_gaze` as a study, whose group or trial variable is `level`."""
    design = GROUP_DESIGNS[name]
    gaze, level = simulate_group_gaze(name, seed, n_participants, n_items, effect)
    ids = np.array([f"p{index:04}" for index in range(n_participants)])
    items = np.array([f"item{index:02}" for index in range(n_items)])
    keys = {"participant": ids[gaze.trial_participant], "item": items[gaze.trial_item]}
    fixations = pd.DataFrame(
        {column: gaze.expand_to_fixations(values) for column, values in keys.items()}
    ).assign(start_ms=gaze.start_ms, duration_ms=gaze.duration_ms, x=gaze.x, y=gaze.y)
    trials = pd.DataFrame(keys).assign(onset_ms=0, level=np.array(list("abc"))[level])
    participants = pd.DataFrame({"participant": ids, "family": gaze.cluster})
    if design.assignment in ("group", "sessions"):
        labels = trials.pop("level").groupby(trials["participant"]).first()
        participants = participants.join(labels, on="participant")
    centers = np.array(list(AOI_CENTERS.values()))
    boxes = np.tile(np.hstack([centers - AOI_HALF_SIZE, centers + AOI_HALF_SIZE]), (n_items, 1))
    aois = pd.DataFrame(boxes, columns=["left", "top", "right", "bottom"])
    aois = aois.assign(item=items.repeat(len(centers)), aoi=list(AOI_CENTERS) * n_items)
    analysis = {"cluster_column": "family"} if design.n_sessions > 1 else {}
    config = Config(name=design.description, screen=SCREEN, simulated=True, analysis=analysis)
    return Study.from_dataframes(fixations, trials, participants, aois, config=config)


def _assign_levels(
    design: GroupDesign, owner: Ints, n_items: int, rng: np.random.Generator
) -> Ints:
    """Return (participants, items) levels."""
    thresholds, item = np.cumsum(design.shares), np.arange(n_items)
    group = np.searchsorted(thresholds, (owner + 0.5) / (owner.max() + 1))[:, None]
    match design.assignment:
        case "lists":
            return (group + item) % 2
        case "blocks":
            return (group + (item >= n_items / 2)) % 2
        case "random":
            return np.searchsorted(thresholds, rng.random((len(owner), n_items)))
        case "style":
            return 1 * (rng.random((len(owner), n_items)) < 0.25 + 0.5 * (owner[:, None] % 2))
        case "sessions":
            group = np.arange(len(owner))[:, None] % 2
        case "items":
            return np.tile(item % 2, (len(owner), 1))
    return np.repeat(group, n_items, axis=1)


def _draw_item_sets(design: GroupDesign, level: Ints, rng: np.random.Generator) -> Bools:
    """Return (participants, items) who is shown what."""
    n_participants, n_items = level.shape
    is_own_item = level == np.arange(n_items) % 2
    match design.item_sets:
        case "lists":  # every fourth participant has the other group's list
            return is_own_item != (np.arange(n_participants) % 4 == 0)[:, None]
        case "overlapping":
            return rng.random(level.shape) < np.where(is_own_item, 0.9, 0.3)
    return np.ones(level.shape, bool)
