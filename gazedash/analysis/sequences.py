"""Each trial as a sequence of letters: its fixations laid end to end, in equal bins of time."""

import string
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gazedash.analysis.spaces import NO_STATE, States
from gazedash.arrays import Ints
from gazedash.kernels.binning import bin_by_midpoint
from gazedash.study.gaze import ROLE_LETTERS, Gaze

NO_POSITION = "no position"
# Past a to Z, states are written with this long contiguous range of Unicode letters.
FIRST_IDEOGRAPH = 0x4E00


@dataclass(frozen=True, eq=False)
class Sequences:
    codes: Ints  # (trials, bins) unsigned index into `names`, in Gaze's trial order
    names: tuple[str, ...]
    symbols: str  # the character of each name

    def decode(self, trials: slice | Ints = slice(None)) -> list[str]:
        characters = np.array(list(self.symbols))[self.codes[trials]]
        return characters.view(f"U{self.codes.shape[1]}").ravel().tolist()

    @cached_property
    def constant_share(self) -> float:
        """The share of sequences that are one repeated letter."""
        return float(np.mean(self.codes.min(axis=1) == self.codes.max(axis=1)))


def bin_sequences(gaze: Gaze, states: States, n_bins: int) -> Sequences:
    """A bin takes the state at its midpoint; a midpoint on a boundary takes the later one."""
    names, state = states.names, states.state
    if (state == NO_STATE).any():
        names, state = (*names, NO_POSITION), np.where(state == NO_STATE, len(names), state)
    codes = np.empty((gaze.n_trials, n_bins), np.min_scalar_type(len(names) - 1))
    for item in range(gaze.n_items):  # an item at a time, to keep temporaries small
        trials = gaze.get_trial_slice(item)
        fixation_index = np.empty(codes[trials].shape, np.int64)
        bin_by_midpoint(gaze.offsets[trials.start :], gaze.duration_ms, fixation_index)
        codes[trials] = state[fixation_index]
    symbols = ROLE_LETTERS if states.space == "roles" else _make_symbols(len(names))
    return Sequences(codes, names, symbols)


def _make_symbols(n_symbols: int) -> str:
    code_points = range(FIRST_IDEOGRAPH, FIRST_IDEOGRAPH + n_symbols - len(string.ascii_letters))
    surrogates = range(0xD800, 0xE000)
    ideographs = (
        chr(code + len(surrogates) if code >= surrogates.start else code) for code in code_points
    )
    return string.ascii_letters[:n_symbols] + "".join(ideographs)
