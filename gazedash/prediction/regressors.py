"""Each estimator's fitted state as plain data. These fields are part of the model file's format."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import msgspec
import numpy as np

from gazedash.analysis.models.predictor import PooledPredictor
from gazedash.analysis.similarity import Scanpaths
from gazedash.analysis.successor.fitted import FittedSuccessor
from gazedash.arrays import Floats, Ints
from gazedash.estimators import (
    ParticipantGaze,
    PooledGazeRegressor,
    ScanpathNeighborsRegressor,
    SuccessorRegressor,
)
from gazedash.estimators.samples import GazeSchema
from gazedash.estimators.states import StateEncoder
from gazedash.prediction.metadata import ModelName

Samples = Sequence[ParticipantGaze]
Parameters = Mapping[str, Any]


class PooledState(msgspec.Struct, frozen=True, tag="pooled"):
    predictor: PooledPredictor
    covariate_names: tuple[str, ...]

    TRAINING_DATA: ClassVar[str] = (
        "the means, SDs and weights of features, each item's mean fixation maps, the least, mean "
        "and greatest value of the measure, and each item's distinct encoded scanpaths with a "
        "weight that depends on the measure of those who made them"
    )

    @classmethod
    def fit(cls, parameters: Parameters, samples: Samples, values: Floats) -> Self:
        estimator = PooledGazeRegressor(**parameters).fit(samples, values)
        return cls(estimator.predictors_[0], estimator.covariate_names_)

    def predict(self, schema: GazeSchema, samples: Samples) -> Floats:
        estimator = PooledGazeRegressor()
        estimator.schema_, estimator.covariate_names_ = schema, self.covariate_names
        estimator.predictors_ = [self.predictor]
        return estimator.predict(samples)


class NeighborsState(msgspec.Struct, frozen=True, tag="neighbours"):
    k: int
    alignment: str
    bins: int
    encoder: StateEncoder | None
    scanpaths: Scanpaths
    trial_index: Ints  # (n_participants, n_items) into `scanpaths`, or -1
    values: Floats  # (n_participants,)

    TRAINING_DATA: ClassVar[str] = (
        "every training participant's encoded scanpaths, linked to their value of the measure"
    )

    @classmethod
    def fit(cls, parameters: Parameters, samples: Samples, values: Floats) -> Self:
        fitted = ScanpathNeighborsRegressor(**parameters).fit(samples, values)
        references = fitted.scanpaths_, fitted.trial_index_, fitted.y_
        return cls(fitted.k, fitted.alignment, fitted.bins, fitted.state_encoder_, *references)

    def predict(self, schema: GazeSchema, samples: Samples) -> Floats:
        estimator = ScanpathNeighborsRegressor(self.k, alignment=self.alignment, bins=self.bins)
        estimator.schema_, estimator.state_encoder_ = schema, self.encoder
        estimator.scanpaths_, estimator.trial_index_ = self.scanpaths, self.trial_index
        estimator.y_ = self.values
        return estimator.predict(samples)


class SuccessorState(msgspec.Struct, frozen=True, tag="successor"):
    drop_first: bool
    adjust_items: bool
    encoder: StateEncoder
    regression: FittedSuccessor

    TRAINING_DATA: ClassVar[str] = (
        "each item's mean successor representation, the SDs and weights of its cells, and the "
        "mean and range of the measure"
    )

    @classmethod
    def fit(cls, parameters: Parameters, samples: Samples, values: Floats) -> Self:
        fitted = SuccessorRegressor(**parameters).fit(samples, values)
        return cls(fitted.drop_first, fitted.adjust_items, fitted.encoder_, fitted.model_)

    def predict(self, schema: GazeSchema, samples: Samples) -> Floats:
        estimator = SuccessorRegressor(drop_first=self.drop_first, adjust_items=self.adjust_items)
        estimator.schema_, estimator.encoder_ = schema, self.encoder
        estimator.model_ = self.regression
        return estimator.predict(samples)


State = PooledState | NeighborsState | SuccessorState
STATE_TYPES: dict[ModelName, type[State]] = {
    "pooled": PooledState,
    "neighbours": NeighborsState,
    "successor": SuccessorState,
}


class Regressors(msgspec.Struct, frozen=True):
    """One state for a number or for the later of two levels; else one per level."""

    schema: GazeSchema
    is_group: bool
    states: tuple[State, ...]

    @classmethod
    def fit(
        cls, model: ModelName, parameters: Parameters, samples: Samples, targets: Floats
    ) -> Self:
        """`targets` is (n_participants, 1) values, or (n_participants, n_levels) indicators."""
        n_columns = targets.shape[1]
        columns = targets.T[1:] if n_columns == 2 else targets.T
        states = tuple(STATE_TYPES[model].fit(parameters, samples, values) for values in columns)
        return cls(samples[0].schema, n_columns > 1, states)

    def predict(self, samples: Samples) -> Floats:
        """Return (n_participants, 1) values, or (n_participants, n_levels) probabilities."""
        predicted = np.column_stack([state.predict(self.schema, samples) for state in self.states])
        if not self.is_group:
            return predicted
        if len(self.states) == 1:
            return np.hstack([1 - predicted, predicted]).clip(0, 1)
        probabilities = predicted.clip(np.finfo(float).eps, 1)
        return probabilities / probabilities.sum(axis=1, keepdims=True)
