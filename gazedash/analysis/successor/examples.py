"""A high and a low scorer's scanpaths that illustrate the weights."""

from dataclasses import dataclass

import numpy as np

from gazedash.analysis.successor.model import SuccessorModel
from gazedash.analysis.successor.state_sequences import StateSequences, compute_trial_srs
from gazedash.arrays import Floats, Ints
from gazedash.errors import Unavailable
from gazedash.settings import SCREEN_SPACES, Space
from gazedash.stats.metrics import correlate

N_EXTREME_SCORERS = 5


@dataclass(frozen=True, eq=False)
class Example:
    participant: int
    item: int
    trial: int  # index in Gaze
    observed: float
    r: float  # of the trial's SR with the mean weights
    sr: Floats  # (n_states, n_states)
    states: Ints


def select_examples(sequences: StateSequences, model: SuccessorModel) -> tuple[Example, Example]:
    """Select a high and a low scorer's trials on one item whose r with the weights differs most.

    Trial SRs use the α and γ of the fit on all participants. Ties in the measure are broken by
    participant index.
    """
    fitted = np.flatnonzero(np.isfinite(model.observed))

    def list_candidates(sign: int) -> list[Example]:
        order = np.argsort(-sign * model.observed[fitted], kind="stable")
        indices = np.flatnonzero(np.isin(sequences.participant, fitted[order[:N_EXTREME_SCORERS]]))
        srs = compute_trial_srs(sequences, model.alpha, model.gamma, indices)
        return [
            Example(
                participant=int(sequences.participant[index]),
                item=int(sequences.item[index]),
                trial=int(sequences.trial[index]),
                observed=float(model.observed[sequences.participant[index]]),
                r=float(r),
                sr=sr.reshape(model.weights.shape).copy(),
                states=sequences.get_states(int(index)),
            )
            for index, sr, r in zip(
                indices, srs, correlate(srs, model.weights.ravel()), strict=True
            )
            if np.isfinite(r)
        ]

    low_by_item: dict[int, list[Example]] = {}
    for low in list_candidates(-1):
        low_by_item.setdefault(low.item, []).append(low)
    pairs = [
        (high, low)
        for high in list_candidates(1)
        for low in low_by_item.get(high.item, [])
        if high.observed > low.observed
    ]
    if not pairs:
        raise Unavailable(
            f"The {N_EXTREME_SCORERS} highest and {N_EXTREME_SCORERS} lowest scorers have no item "
            "in common whose SRs can be correlated with the weights. Choose another space."
        )
    return max(pairs, key=lambda pair: pair[0].r - pair[1].r)


def compute_step_lengths(states: Ints, space: Space, grid_columns: int) -> Ints:
    """Count the states that each step crosses. Between unordered states, any move crosses one."""
    states = states.astype(int)
    if space == "grid":
        return np.abs(np.diff(np.divmod(states, grid_columns))).max(axis=0)
    distances = np.abs(np.diff(states))
    return distances if space in SCREEN_SPACES else np.minimum(distances, 1)
