"""What every cross-validated model returns."""

from dataclasses import dataclass

from gazedash.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class CrossValidation:
    predicted: Floats  # (participants,) held-out predictions; NaN outside the fit
    folds: Ints  # (participants,) the fold that held each out; for leave-one-out, the cluster
    statistics: Floats  # (1 + permutations,) the tested correlation: real, then permuted
