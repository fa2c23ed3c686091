"""All fixations as flat arrays, without outcomes or participant ids."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gazedash.arrays import Bools, Floats, Ints
from gazedash.study.immutable import freeze_array_fields, make_read_only

ROLES = ("question", "target", "distractor", "other")
ROLE_LETTERS = "qtdo"
QUESTION, TARGET, DISTRACTOR, OTHER = range(4)
FIXATION_FIELDS = ("start_ms", "duration_ms", "x", "y", "aoi", "role")  # arrays of Gaze


@dataclass(frozen=True, eq=False)
class Gaze:
    """The scanpaths of a study, as read-only arrays.

    Trials are sorted by item, then participant. Each has at least one fixation, in time order.
    Participants are indexed in an order that depends only on their gaze, so a seeded permutation
    gives the same result for any ids and any row order.

    Attributes
    ----------
    n_items : int
    cluster : ndarray of shape (n_participants,)
        Cluster index from 0. Participants with duplicated gaze, or with one value of
        `cluster_column`, share it. The members of a cluster need not be adjacent.
    screen : (width, height) or None
    aoi_names : tuple of str
        Sorted.
    defined_roles : tuple of int
        Indices into `ROLES` of the roles that the AOI table uses.
    trial_participant, trial_item : ndarray of shape (n_trials,)
    onset_ms : ndarray of shape (n_trials,)
        The stated stimulus onset, on the clock of `start_ms`; NaN where none is stated.
    offsets : ndarray of shape (n_trials + 1,)
        Trial ``t`` holds the fixations ``offsets[t]:offsets[t + 1]``.
    start_ms, x, y : ndarray of shape (n_fixations,)
        NaN where unknown.
    duration_ms : ndarray of shape (n_fixations,)
        Positive; all 1 unless `has_durations`.
    aoi : ndarray of shape (n_fixations,)
        Index into `aoi_names`, or -1 outside every AOI.
    role : ndarray of shape (n_fixations,)
        uint8 index into `ROLES`.
    has_durations : bool
    """

    n_items: int
    cluster: Ints
    screen: tuple[int, int] | None
    aoi_names: tuple[str, ...]
    defined_roles: tuple[int, ...]

    trial_participant: Ints
    trial_item: Ints
    onset_ms: Floats
    offsets: Ints

    start_ms: Floats
    duration_ms: Floats
    x: Floats
    y: Floats
    aoi: Ints
    role: Ints
    has_durations: bool

    def __post_init__(self) -> None:
        freeze_array_fields(self)

    @property
    def n_participants(self) -> int:
        return len(self.cluster)

    @property
    def n_trials(self) -> int:
        return len(self.trial_participant)

    @cached_property
    def has_positions(self) -> bool:
        return bool(np.isfinite(self.x).any())

    @cached_property
    def off_screen(self) -> int:
        """The number of fixations outside the screen; 0 if the screen is unknown."""
        if self.screen is None:
            return 0
        width, height = self.screen
        return int(((self.x < 0) | (self.x >= width) | (self.y < 0) | (self.y >= height)).sum())

    @cached_property
    def has_gaze(self) -> Bools:
        """(n_participants,) mask of the participants with at least one fixation."""
        trial_counts = np.bincount(self.trial_participant, minlength=self.n_participants)
        return make_read_only(trial_counts > 0)

    @cached_property
    def trial_index(self) -> Ints:
        """(n_participants, n_items) trial index, or -1 where there is no scanpath."""
        index = np.full((self.n_participants, self.n_items), -1, np.int32)
        index[self.trial_participant, self.trial_item] = np.arange(self.n_trials)
        return make_read_only(index)

    @cached_property
    def time_from_onset_ms(self) -> Floats:
        """(n_fixations,) each fixation's start relative to the stimulus onset.

        The onset is `onset_ms`, or else the start of the trial's first fixation. In a trial with a
        missing `start_ms`, the fixations are concatenated by duration from 0.
        """
        first_indices = self.offsets[:-1]
        onset_ms = np.where(np.isnan(self.onset_ms), self.start_ms[first_indices], self.onset_ms)
        time_ms = self.start_ms - self.expand_to_fixations(onset_ms)
        for trial in np.flatnonzero(np.isnan(self.sum_per_trial(self.start_ms))).tolist():
            fixation_slice = self.get_fixation_slice(trial)
            time_ms[fixation_slice] = np.append(0, self.duration_ms[fixation_slice][:-1].cumsum())
        return make_read_only(time_ms)

    def get_trial_slice(self, item: int) -> slice:
        start, stop = np.searchsorted(self.trial_item, [item, item + 1])
        return slice(int(start), int(stop))

    def get_fixation_slice(self, trial: int) -> slice:
        return slice(int(self.offsets[trial]), int(self.offsets[trial + 1]))

    def get_item_fixation_slice(self, item: int) -> slice:
        trial_slice = self.get_trial_slice(item)
        return slice(int(self.offsets[trial_slice.start]), int(self.offsets[trial_slice.stop]))

    def expand_to_fixations(self, per_trial: np.ndarray) -> np.ndarray:
        return np.repeat(per_trial, np.diff(self.offsets))

    def sum_per_trial(self, per_fixation: np.ndarray) -> Floats:
        return np.add.reduceat(per_fixation, self.offsets[:-1], dtype=float)

    def take_trials(self, trials: Ints) -> "Gaze":
        """Return the trials at the indices `trials`. Participants and items keep their indices."""
        lengths = self.offsets[trials + 1] - self.offsets[trials]
        offsets = np.append(0, np.cumsum(lengths))
        fixations = np.repeat(self.offsets[trials] - offsets[:-1], lengths) + np.arange(offsets[-1])
        return replace(
            self,
            trial_participant=self.trial_participant[trials],
            trial_item=self.trial_item[trials],
            onset_ms=self.onset_ms[trials],
            offsets=offsets,
            **{name: make_read_only(getattr(self, name)[fixations]) for name in FIXATION_FIELDS},
        )

    def select_participants(self, participant_mask: Bools) -> "Gaze":
        """Return the gaze of the masked participants. Their order and the items are unchanged."""
        selected = self.take_trials(np.flatnonzero(participant_mask[self.trial_participant]))
        return replace(
            selected,
            cluster=np.unique(self.cluster[participant_mask], return_inverse=True)[1],
            trial_participant=(np.cumsum(participant_mask) - 1)[selected.trial_participant],
        )
