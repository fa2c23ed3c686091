"""Small studies for the tests of the Scanpaths and Strategies analyses."""

import numpy as np
import pandas as pd

from gazedash.study import Config, Tables

AOI_ROLES = {"q": "question", "t": "target", "d": "distractor"}


def build_tables(sequences, outcomes=None, **settings):
    """Build tables from {(participant, item): "qqdt"}, with one fixation per letter.

    Each trial has its own duration per fixation, so that no two participants form a cluster.
    """
    rows = [
        (*trial, letter, 200.0 + index)
        for index, (trial, letters) in enumerate(sequences.items())
        for letter in letters
    ]
    fixations = pd.DataFrame(rows, columns=["participant", "item", "aoi", "duration_ms"])
    aois = [(item, *pair) for item in fixations["item"].unique() for pair in AOI_ROLES.items()]
    trials = None
    if outcomes:
        rows = [(*trial, float(outcome)) for trial, outcome in outcomes.items()]
        trials = pd.DataFrame(rows, columns=["participant", "item", "correct"])
    aoi_table = pd.DataFrame(aois, columns=["item", "aoi", "role"])
    return Tables(fixations, trials, aois=aoi_table, config=Config(analysis=settings))


def generate_tied_tables(seed, n_participants, **settings):
    """Generate two items of short sequences, with many ties and some missing trials."""
    rng = np.random.default_rng(seed)
    trials = [(f"p{index:02}", item) for index in range(n_participants) for item in ("i", "j")]
    sequences = {
        trial: rng.choice(list("qtdx"), rng.integers(1, 6))
        for trial in trials
        if rng.random() < 0.85 or trial[1] == "i"
    }
    return build_tables(sequences, bins=6, **settings)
