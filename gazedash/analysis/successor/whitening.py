"""Whitening of item-adjusted features, so that participants are exchangeable.

Where participants saw different items, their estimated effects have unequal errors, and those who
saw the same items share the errors of the item effects. In a timed test both go with ability, and
permuting the measure against the effects themselves rejects about twice too often.
"""

from dataclasses import dataclass

import numpy as np

from gazedash.arrays import Floats
from gazedash.stats.two_way import TwoWayDesign

TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class Whitener:
    """A square root of the participants' reduced normal matrix: (I − U diag(shrinkage) Uᵀ) √D.

    That matrix is the precision of the participant effects. D holds the trial counts, and U the
    left singular vectors of the incidence matrix divided by the roots of its margins.
    """

    root_counts: Floats  # (n, 1) relative to their mean, so that features keep their scale
    vectors: Floats  # (n, rank)
    shrinkage: Floats  # (rank, 1)

    def apply(self, effects: Floats) -> Floats:
        """Whiten `effects` (..., n, n_features) of the n participants who have a trial."""
        scaled = self.root_counts * effects
        return scaled - self.vectors @ (self.shrinkage * (self.vectors.T @ scaled))


def build_whitener(design: TwoWayDesign) -> Whitener:
    participants, row = np.unique(design.participant, return_inverse=True)
    counts = design.participant_counts[participants]
    incidence = np.zeros((len(participants), len(design.item_counts)))
    incidence[row, design.item] = (counts[row] * design.item_counts[design.item]) ** -0.5
    vectors, singular_values, _ = np.linalg.svd(incidence, full_matrices=False)
    # A singular value of 1 belongs to a list's constant, which the effects do not determine.
    efficiency = 1 - singular_values**2
    shrinkage = 1 - np.sqrt(np.where(efficiency > TOLERANCE, efficiency, 0))
    return Whitener(np.sqrt(counts / counts.mean())[:, None], vectors, shrinkage[:, None])
