"""What the trial outcomes add to a model of the test score, rebuilt for each training set."""

from dataclasses import dataclass

import numpy as np

from gazedash.analysis.baseline import ItemScoring
from gazedash.analysis.neighbors.graph import NeighborGraph
from gazedash.analysis.neighbors.prediction import TrialOutcomes
from gazedash.analysis.neighbors.score_features import ScoreFeatures, build_score_features
from gazedash.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class ScoreInputs:
    scoring: ItemScoring
    graph: NeighborGraph
    outcomes: TrialOutcomes
    k: int

    def build_features(self, training: Bools, permutations: Ints | None = None) -> ScoreFeatures:
        """Return the neighbor prediction, with the `training` participants as the neighbors."""
        return build_score_features(self.graph, self.outcomes, self.k, training, permutations)

    def predict_from_items(self, training: Bools, includes_own: bool = False) -> Floats:
        """Return (participants,) scores expected from the difficulty of the items attempted.

        A training participant's own outcomes are left out, unless `includes_own`. Leaving them out
        makes the result a decreasing function of their score, which a fitted weight would exploit.
        """
        rows = np.flatnonzero(np.isfinite(self.scoring.outcomes).any(axis=1))
        # A second copy of each participant, outside the training set, is predicted from all of it.
        mask = np.append(training[rows], np.zeros(len(rows), bool))
        predicted = self.scoring.predict_by_fold(np.tile(rows, 2), mask[None]).reshape(2, -1)
        expected = np.zeros(len(training))
        expected[rows] = predicted[int(includes_own)]
        return expected
