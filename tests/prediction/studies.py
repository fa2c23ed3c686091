"""Small simulated studies, split into training participants and new ones."""

from dataclasses import replace

import numpy as np

from gazedash.simulate.null_designs import simulate_design_tables
from gazedash.study import assemble

FAST_SETTINGS = {"folds": 2, "shuffles": 39, "model_shuffles": 39}
FIXED_SR = {"space": "roles", "alpha": 0.25, "gamma": 0.5}


def simulate_tables(n_participants=40, n_items=4, design="complete", effect=2):
    """Beside `ability` and `noise`, there are the groups `band`, `tier` and `site`."""
    tables = simulate_design_tables(design, 0, n_participants, n_items, effect)
    participants, ability = tables.participants, tables.participants["ability"]
    participants["band"] = np.where(ability > 0, "High", "low")
    participants["tier"] = np.array(["c", "a", "b"])[np.digitize(ability, [-0.4, 0.4])]
    participants["site"] = np.where(ability + participants["noise"] > 0, "east", "west")
    return tables


def select_participants(tables, indices, has_outcomes=True):
    """Return the study of the participants at `indices`, as if no other had been recorded."""
    participant_ids = tables.participants["participant"].iloc[indices]
    fixations, trials, participants = (
        table[table["participant"].isin(participant_ids)]
        for table in (tables.fixations, tables.trials, tables.participants)
    )
    if not has_outcomes:
        trials, participants = trials.drop(columns="correct"), participants[["participant", "site"]]
    return assemble(replace(tables, fixations=fixations, trials=trials, participants=participants))
