"""Transitions between the states of consecutive fixations, and their entropy."""

from dataclasses import dataclass

import numpy as np

from gazedash.analysis.spaces import NO_STATE, States
from gazedash.arrays import Floats, Ints
from gazedash.study import Gaze


@dataclass(frozen=True, eq=False)
class Transitions:
    """The non-zero counts, sorted by trial, sender and receiver. Each array is (rows,)."""

    trial: Ints  # index in Gaze
    sender: Ints
    receiver: Ints
    count: Ints


def count_transitions(gaze: Gaze, states: States) -> Transitions:
    """Count each trial's steps, repeats of a state included. A NO_STATE fixation is skipped."""
    has_state = states.state != NO_STATE
    trial = gaze.expand_to_fixations(np.arange(gaze.n_trials, dtype=np.int64))[has_state]
    state, n_states = states.state[has_state], len(states.names)
    key = (trial[:-1] * n_states + state[:-1]) * n_states + state[1:]
    key, count = np.unique(key[trial[1:] == trial[:-1]], return_counts=True)
    row_trial, sender, receiver = np.unravel_index(key, (gaze.n_trials, n_states, n_states))
    return Transitions(row_trial, sender, receiver, count)


def compute_transition_entropy(transitions: Transitions, n_trials: int) -> Floats:
    """Return (trials,) the entropy of the receiver given the sender, in bits.

    NaN for a trial without a transition.
    """
    trial, count = transitions.trial, transitions.count
    is_new_sender = np.diff(trial, prepend=-1) | np.diff(transitions.sender, prepend=-1)
    sender_index = np.cumsum(is_new_sender != 0) - 1
    surprisal = np.log2(np.bincount(sender_index, count)[sender_index] / count)
    total = np.bincount(trial, count, n_trials)
    return np.bincount(trial, count * surprisal, n_trials) / np.where(total, total, np.nan)
