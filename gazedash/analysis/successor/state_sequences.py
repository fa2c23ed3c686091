"""Trials as state sequences, and the successor representations (SRs) learned from them.

An SR is stored flat: cell `receiver * n_states + sender` holds M[receiver, sender].
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gazedash.analysis.spaces import NO_STATE, States
from gazedash.analysis.successor.whitening import Whitener, build_whitener
from gazedash.arrays import Bools, Floats, Ints
from gazedash.errors import Unavailable
from gazedash.kernels.successor import POINT_BATCH_SIZE, sum_srs
from gazedash.stats.two_way import TwoWayDesign
from gazedash.study import Gaze

# An SR has a cell for each pair of states, and tuning decomposes them thousands of times.
MAX_STATES = 25
MAX_CELLS_PER_PASS = 2**17  # bounds the kernel's buffer when every trial's SR is kept


@dataclass(frozen=True, eq=False)
class StateSequences:
    """The trials that have at least one step, sorted by participant."""

    n_states: int
    n_items: int
    cluster: Ints  # (n_participants,) as in Gaze
    trial: Ints  # (n_sequences,) the trial's index in Gaze
    participant: Ints  # (n_sequences,)
    item: Ints  # (n_sequences,)
    offsets: Ints  # (n_sequences + 1,) sequence s is state[offsets[s]:offsets[s + 1]]
    state: Ints  # uint8
    adjust_items: bool  # whether a participant's SR is adjusted for the items they saw

    @cached_property
    def design(self) -> TwoWayDesign:
        return TwoWayDesign(self.participant, self.item, len(self.cluster), self.n_items)

    @cached_property
    def whitener(self) -> Whitener:
        return build_whitener(self.design)

    @cached_property
    def has_steps(self) -> Bools:
        """(n_participants,) whether the participant has a sequence."""
        return np.bincount(self.participant, minlength=len(self.cluster)) > 0

    @property
    def needs_adjustment(self) -> bool:
        """Whether participant effects differ from plain means."""
        return self.adjust_items and not self.design.is_complete

    def get_states(self, sequence: int) -> Ints:
        return self.state[self.offsets[sequence] : self.offsets[sequence + 1]]

    def compute_srs(self, participants: Ints, points: Floats) -> Floats:
        """Return (n_points, len(participants), n_cells) SRs at each (α, γ) of `points`.

        `participants` is ascending, and each of them has a step. Item effects are estimated from
        all participants' sequences.
        """
        srs = np.empty((len(points), len(participants), self.n_states**2))
        for start in range(0, len(points), POINT_BATCH_SIZE):
            batch = slice(start, start + POINT_BATCH_SIZE)
            if self.needs_adjustment:
                sums = self.sum_by_participant_and_item(points[batch])
                means = self.design.estimate_participant_effects(*sums)[participants]
            else:
                means = self._compute_mean_srs(participants, points[batch])
            srs[batch] = means.reshape(len(participants), srs.shape[2], -1).transpose(2, 0, 1)
        return srs

    def compute_whitened_srs(self, participants: Ints, points: Floats) -> Floats:
        """Return `compute_srs` with errors that are uncorrelated and equal across participants."""
        with_steps = np.flatnonzero(self.has_steps)
        whitened = self.whitener.apply(self.compute_srs(with_steps, points))
        return whitened[:, np.searchsorted(with_steps, participants)]

    def sum_by_participant_and_item(self, points: Floats) -> tuple[Floats, Floats]:
        """Return SR sums of shape (n_participants, n_cells * n_points) and (n_items, the same)."""
        n_participants = len(self.cluster)
        groups = np.column_stack([self.participant, n_participants + self.item])
        sums = self.sum_srs(np.arange(len(groups)), groups, n_participants + self.n_items, points)
        sums = sums.reshape(len(sums), -1)
        return sums[:n_participants], sums[n_participants:]

    def _compute_mean_srs(self, participants: Ints, points: Floats) -> Floats:
        row = np.full(len(self.cluster), -1)
        row[participants] = np.arange(len(participants))
        sequences = np.flatnonzero(row[self.participant] >= 0)
        rows = row[self.participant[sequences]]
        sums = self.sum_srs(sequences, rows[:, None], len(participants), points)
        return sums / np.bincount(rows)[:, None, None]

    def sum_srs(self, sequences: Ints, groups: Ints, n_groups: int, points: Floats) -> Floats:
        return sum_srs(self.state, self.offsets, sequences, groups, n_groups, self.n_states, points)


def build_state_sequences(
    gaze: Gaze, states: States, drop_first: bool, adjust_items: bool = False
) -> StateSequences:
    """Collect each trial's states. A fixation with no state is skipped."""
    n_states = len(states.names)
    check_state_count(states.space, n_states)
    is_included = states.state != NO_STATE
    if drop_first:
        is_included[gaze.offsets[:-1]] = False
    lengths = np.add.reduceat(is_included, gaze.offsets[:-1], dtype=np.int32).astype(np.int64)
    starts = np.cumsum(lengths) - lengths
    trial = np.flatnonzero(lengths > 1)
    trial = trial[np.argsort(gaze.trial_participant[trial], kind="stable")]
    offsets = np.append(0, np.cumsum(lengths[trial]))
    source = np.repeat(starts[trial] - offsets[:-1], lengths[trial])
    source += np.arange(len(source))
    return StateSequences(
        n_states=n_states,
        n_items=gaze.n_items,
        cluster=gaze.cluster,
        trial=trial,
        participant=gaze.trial_participant[trial],
        item=gaze.trial_item[trial],
        offsets=offsets,
        state=states.state[is_included].astype(np.uint8)[source],
        adjust_items=adjust_items,
    )


def check_state_count(space: str, n_states: int) -> None:
    if not 2 <= n_states <= MAX_STATES:
        raise Unavailable(
            f"Successor representations require 2 to {MAX_STATES} states; the {space} space has "
            f"{n_states}. Change its size, or choose another space."
        )


def compute_participant_srs(sequences: StateSequences, alpha: float, gamma: float) -> Floats:
    """Return (n_participants, n_cells) SRs, with NaN for a participant who has no step."""
    srs = np.full((len(sequences.cluster), sequences.n_states**2), np.nan)
    if len(participants := np.flatnonzero(sequences.has_steps)):
        srs[participants] = sequences.compute_srs(participants, np.array([[alpha, gamma]]))[0]
    return srs


def compute_trial_srs(
    sequences: StateSequences, alpha: float, gamma: float, indices: Ints | None = None
) -> Floats:
    """Return the (len(indices), n_cells) SRs of the sequences `indices`; by default, of all."""
    indices = np.arange(len(sequences.trial)) if indices is None else indices
    srs = np.empty((len(indices), sequences.n_states**2))
    batch_size, points = MAX_CELLS_PER_PASS // srs.shape[1], np.array([[alpha, gamma]])
    for start in range(0, len(indices), batch_size):
        batch = indices[start : start + batch_size]
        groups = np.arange(len(batch))[:, None]
        sums = sequences.sum_srs(batch, groups, len(batch), points)
        srs[start : start + batch_size] = sums[:, :, 0]
    return srs


def has_shared_aois(gaze: Gaze) -> bool:
    """Return whether at least half of the fixated AOI names are fixated on several items."""
    fixated = [
        np.unique(gaze.aoi[gaze.get_item_fixation_slice(item)]) for item in range(gaze.n_items)
    ]
    aois, item_counts = np.unique(np.concatenate(fixated), return_counts=True)
    item_counts = item_counts[aois >= 0]
    return len(item_counts) > 0 and (gaze.n_items == 1 or bool(np.mean(item_counts > 1) >= 0.5))
