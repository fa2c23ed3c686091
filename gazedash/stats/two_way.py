"""Least-squares participant effects in an incomplete participant × item design."""

from functools import cached_property

import numpy as np

from gazedash.arrays import Floats, Ints


class TwoWayDesign:
    """The model `value = participant effect + item effect`, for the given trials.

    Within each component, the item effects average 0 over the trials. A participant's effect is
    therefore their plain mean wherever a component's participants all have the same items.

    Parameters
    ----------
    participant, item : (trials,) int
        Each trial's participant index and item index.
    """

    def __init__(self, participant: Ints, item: Ints, n_participants: int, n_items: int) -> None:
        from scipy.sparse import csr_array  # slow to import

        self.participant, self.item = participant, item
        self.participant_counts = np.bincount(participant, minlength=n_participants)
        self.item_counts = np.bincount(item, minlength=n_items)
        shape = (n_participants, n_items)
        self._incidence = csr_array((np.ones(len(item)), (participant, item)), shape)

    @cached_property
    def components(self) -> Ints:
        """(participants,) the stimulus list: equal for participants linked by shared items."""
        from scipy.sparse import block_array
        from scipy.sparse.csgraph import connected_components

        graph = block_array([[None, self._incidence], [self._incidence.T, None]])
        return connected_components(graph, directed=False)[1][: len(self.participant_counts)]

    @cached_property
    def is_complete(self) -> bool:
        """Whether every participant has all the items of their component."""
        component = self.components[self.participant]
        return bool((self.item_counts[self.item] == np.bincount(self.components)[component]).all())

    def adjust(self, values: Floats) -> Floats:
        """Return participant effects (participants, features) of `values` (trials, features)."""
        return self.estimate_participant_effects(*self.sum_trials(values))

    def sum_trials(self, values: Floats) -> tuple[Floats, Floats]:
        """Return the sums of `values` (trials, features) by participant and by item."""
        from scipy.sparse import csr_array

        trials, ones = np.arange(len(values)), np.ones(len(values))
        n_participants, n_items = self._incidence.shape
        return (
            csr_array((ones, (self.participant, trials)), (n_participants, len(trials))) @ values,
            csr_array((ones, (self.item, trials)), (n_items, len(trials))) @ values,
        )

    def estimate_participant_effects(self, participant_sums: Floats, item_sums: Floats) -> Floats:
        """Return (participants, features) effects, NaN for a participant with no trial."""
        if not self.is_complete:
            item_effects = self.estimate_item_effects(participant_sums, item_sums)
            participant_sums = participant_sums - self._incidence @ item_effects
        counts = self.participant_counts[:, None]
        return participant_sums / np.where(counts, counts, np.nan)

    def estimate_item_effects(self, participant_sums: Floats, item_sums: Floats) -> Floats:
        """Return (items, features) effects, 0 for an item with no trial."""
        means = participant_sums / np.maximum(self.participant_counts, 1)[:, None]
        return self._item_solver @ (item_sums - self._incidence.T @ means)

    @cached_property
    def _item_solver(self) -> Floats:
        """The inverse of the items' reduced normal equations, with the zero-mean constraints."""
        weighted = self._incidence / np.maximum(self.participant_counts, 1)[:, None]
        counts = np.maximum(self.item_counts, 1).astype(float)
        normal = np.diag(counts) - (self._incidence.T @ weighted).toarray()
        component = -1 - np.arange(len(counts))  # an item with no trial is a component of its own
        component[self.item] = self.components[self.participant]
        constraint = (component[:, None] == component) * np.outer(counts, counts)
        return np.linalg.inv(normal + constraint / constraint.sum(axis=1) * counts)
