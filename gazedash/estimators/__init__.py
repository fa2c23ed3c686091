"""scikit-learn estimators. `X` is a one-dimensional array with one element per participant."""

from gazedash.estimators.neighbors import ScanpathNeighborsRegressor
from gazedash.estimators.pooled import PooledGazeClassifier, PooledGazeRegressor
from gazedash.estimators.samples import ParticipantGaze, load_samples
from gazedash.estimators.successor import SuccessorRegressor, SuccessorTransformer

__all__ = [
    "ParticipantGaze",
    "PooledGazeClassifier",
    "PooledGazeRegressor",
    "ScanpathNeighborsRegressor",
    "SuccessorRegressor",
    "SuccessorTransformer",
    "load_samples",
]
