"""Each trial's successor representations, in every state space and at three discounts."""

from functools import partial

import numpy as np

from gazedash.analysis.features.parameters import assign_batch_states
from gazedash.analysis.features.protocol import (
    Block,
    FeatureFamily,
    FeatureParameters,
    ItemBatch,
    TrialFeatures,
)
from gazedash.analysis.successor.state_sequences import build_state_sequences
from gazedash.settings import Space

ALPHA, GAMMAS = 0.25, (0.0, 0.5, 0.9)


def extract_srs(space: Space, batch: ItemBatch) -> TrialFeatures:
    gaze, states = batch.gaze, batch.compute_once(assign_batch_states, space)
    sequences = build_state_sequences(gaze, states, batch.parameters.drop_first)
    points = np.array([(ALPHA, gamma) for gamma in GAMMAS])
    indices = np.arange(len(sequences.trial))
    srs = sequences.sum_srs(indices, sequences.trial[:, None], gaze.n_trials, points)
    names = tuple(
        f"{sender} → {receiver}, γ {gamma:g}"
        for receiver in states.names
        for sender in states.names
        for gamma in GAMMAS
    )
    is_valid = np.bincount(sequences.trial, minlength=gaze.n_trials) > 0
    return TrialFeatures(srs.reshape(gaze.n_trials, -1), is_valid, names)


def list_blocks(parameters: FeatureParameters) -> list[Block]:
    return [
        Block(f"{space} SR", "shared", partial(extract_srs, space)) for space in parameters.spaces
    ]


SUCCESSOR = FeatureFamily(
    "successor",
    "Successor",
    f"successor representations (α = {ALPHA}; γ = {', '.join(f'{one:g}' for one in GAMMAS)})",
    list_blocks,
)
