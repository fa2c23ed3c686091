"""Small studies whose fixations are listed or random."""

import numpy as np
import pandas as pd

from gazedash.analysis.spaces import assign_aoi_states
from gazedash.analysis.successor.state_sequences import build_state_sequences
from gazedash.study import Config, Tables, assemble


def build_aoi_study(scanpaths, **tables):
    """Build a study from {(participant, item): "ABBA"}, with a letter per fixation's AOI."""
    rows = [(*trial, aoi) for trial, scanpath in scanpaths.items() for aoi in scanpath]
    fixations = pd.DataFrame(rows, columns=["participant", "item", "aoi"])
    return assemble(Tables(fixations, **tables))


def build_trial_gaze(points, screen=(1000, 500), **columns):
    """Build the gaze of one trial with fixations at the (x, y) `points`."""
    table = pd.DataFrame(points, columns=["x", "y"], dtype=float)
    fixations = table.assign(**{"participant": "p", "item": "i", **columns})
    return assemble(Tables(fixations, config=Config(screen=screen))).gaze


def build_aoi_sequences(study, drop_first=False, adjust_items=False):
    return build_state_sequences(
        study.gaze, assign_aoi_states(study.gaze), drop_first, adjust_items
    )


def generate_problem(seed, n_participants=14, letters="ABC", n_items=4, is_seen=None, length=16):
    """Return random sequences and an unrelated measure. No fixation is outside the AOIs.

    With `is_seen(participant, item)`, the design is incomplete and SRs are adjusted for items.
    """
    rng = np.random.default_rng(seed)
    scanpaths = {
        (f"p{participant}", f"i{item}"): rng.choice(list(letters), rng.integers(4, length))
        for participant in range(n_participants)
        for item in range(n_items)
        if is_seen is None or is_seen(participant, item)
    }
    sequences = build_aoi_sequences(build_aoi_study(scanpaths), adjust_items=is_seen is not None)
    return sequences, rng.normal(10, 3, n_participants)
