"""The pooled model as a regressor and as a classifier."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin

from gazedash.analysis.features.parameters import build_feature_parameters
from gazedash.analysis.models.predictor import PooledPredictor, fit_predictors
from gazedash.analysis.similarity import get_similarity_measure
from gazedash.arrays import Floats
from gazedash.errors import InputError
from gazedash.estimators.base import GazeEstimator, check_target
from gazedash.estimators.samples import ParticipantGaze, check_samples
from gazedash.formatting import format_list
from gazedash.settings import DEFAULTS, Space

MIN_TRAINING_PARTICIPANTS = 3


class PooledGazeEstimator(GazeEstimator):
    """What `PooledGazeRegressor` and `PooledGazeClassifier` share."""

    predictors_: list[PooledPredictor]
    covariate_names_: tuple[str, ...]

    def __init__(
        self,
        *,
        alphabet: Space | None = None,
        bins: int = DEFAULTS.bins,
        alignment: str = DEFAULTS.alignment,
        border_percent: float = DEFAULTS.border_percent,
        grid_rows: int = DEFAULTS.grid_rows,
        grid_columns: int = DEFAULTS.grid_columns,
        hotspots: int = DEFAULTS.hotspots,
        drop_first: bool = DEFAULTS.drop_first,
        adjust_items: bool = DEFAULTS.adjust_items,
        seed: int = DEFAULTS.seed,
    ) -> None:
        self.alphabet = alphabet
        self.bins = bins
        self.alignment = alignment
        self.border_percent = border_percent
        self.grid_rows = grid_rows
        self.grid_columns = grid_columns
        self.hotspots = hotspots
        self.drop_first = drop_first
        self.adjust_items = adjust_items
        self.seed = seed

    def _fit_targets(self, samples: list[ParticipantGaze], targets: list[Floats]) -> Self:
        if len(samples) < MIN_TRAINING_PARTICIPANTS:
            raise InputError(
                f"X must hold at least {MIN_TRAINING_PARTICIPANTS} participants; "
                f"got {len(samples)}."
            )
        # A parameter grid may hold NumPy scalars, which Settings does not accept.
        settings = DEFAULTS.with_changes(
            {name: np.asarray(value).item() for name, value in self.get_params().items()}
        )
        gaze = self._validate_gaze(samples, reset=True)
        get_similarity_measure(settings.alignment).check_requirements(gaze)
        self.covariate_names_ = tuple(sorted({name for one in samples for name in one.covariates}))
        parameters = build_feature_parameters(gaze, settings)
        self.predictors_ = fit_predictors(gaze, parameters, targets, self._get_covariates(samples))
        return self

    def _predict_targets(self, X: Iterable[Any]) -> Floats:
        """Return (n_participants, n_predictors) predictions."""
        samples = check_samples(X)
        gaze = self._validate_gaze(samples, reset=False)
        covariates = self._get_covariates(samples)
        return np.column_stack([one.predict(gaze, covariates) for one in self.predictors_])

    def _get_covariates(self, samples: list[ParticipantGaze]) -> Floats:
        """Return (n_participants, n_covariates) values. The indicator of an absent level is 0."""
        names = self.covariate_names_
        values = np.empty((len(samples), len(names)))
        for sample, row in zip(samples, values, strict=True):
            for index, name in enumerate(names):
                prefix = name.partition("=")[0] + "="
                levels = [one for key, one in sample.covariates.items() if key.startswith(prefix)]
                if name not in sample.covariates and not levels:
                    raise InputError(
                        f"The model uses the covariates {format_list(names)}, and X lacks "
                        f"{name!r}. Pass them to load_samples(covariates=...)."
                    )
                row[index] = sample.covariates.get(name, np.nan if np.isnan(levels).any() else 0)
        return values


class PooledGazeRegressor(RegressorMixin, PooledGazeEstimator):
    """Predict a participant measure from all feature families of gaze.

    Ridge regressions on the families are averaged by their marginal likelihood, so there is no
    penalty to tune. A prediction depends on that participant's gaze alone.

    Parameters
    ----------
    alphabet : str, optional
        The state space of the aligned sequences. By default, the first of "roles", "aois", "grid"
        and "hotspots" that is available and in which the sequences vary.
    bins : int, default 50
        Letters in a sequence.
    alignment : str, default "local"
        The similarity measure.
    border_percent, grid_rows, grid_columns, hotspots
        The sizes of the state spaces, as in `Settings`.
    drop_first : bool, default True
        Whether successor representations skip each trial's first fixation.
    adjust_items : bool, default True
        Whether mean features are adjusted for the items that a participant saw.
    seed : int, default 0
        The seed of the hotspots.

    Attributes
    ----------
    predictors_ : list of PooledPredictor
        The fitted model as plain arrays; one element.
    covariate_names_ : tuple of str
        The covariates that the training samples carried.
    schema_ : GazeSchema
        The items, AOI names and screen of the training data.

    Examples
    --------
    >>> from sklearn.model_selection import cross_val_predict
    >>> from gazedash.estimators import PooledGazeRegressor, load_samples
    >>> from gazedash.simulate import simulate_scenes
    >>> from gazedash.study import assemble
    >>> X, y = load_samples(assemble(simulate_scenes(24, 4)), "reasoning")
    >>> cross_val_predict(PooledGazeRegressor(), X, y, cv=2).shape == y.shape
    True
    """

    def fit(self, X: Iterable[Any], y: Any) -> Self:
        """Fit `y` of shape (n_participants,) from `X`, a sequence of `ParticipantGaze`."""
        samples = check_samples(X)
        return self._fit_targets(samples, [check_target(y, len(samples))])

    def predict(self, X: Iterable[Any]) -> Floats:
        """Return predictions of shape (n_participants,)."""
        return self._predict_targets(X)[:, 0]


class PooledGazeClassifier(ClassifierMixin, PooledGazeEstimator):
    """Predict a participant's group from all feature families of gaze.

    The parameters are those of `PooledGazeRegressor`. Three or more classes are each fitted against
    the rest.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    predictors_ : list of PooledPredictor
        One per class; for two classes, only that of the later one.
    covariate_names_, schema_
        As in `PooledGazeRegressor`.
    """

    classes_: np.ndarray

    def fit(self, X: Iterable[Any], y: Any) -> Self:
        """Fit the labels `y` of shape (n_participants,) from `X`."""
        samples = check_samples(X)
        codes, classes = pd.factorize(np.asarray(y).ravel(), sort=True)
        codes = check_target(np.where(codes < 0, np.nan, codes), len(samples))
        if len(classes) < 2:
            raise InputError(f"y must have at least 2 classes; got {format_list(classes)}.")
        self.classes_ = np.asarray(classes)
        levels = range(len(classes)) if len(classes) > 2 else [1]
        return self._fit_targets(samples, [(codes == level).astype(float) for level in levels])

    def predict_proba(self, X: Iterable[Any]) -> Floats:
        """Return probabilities of shape (n_participants, n_classes), in the order of `classes_`."""
        probabilities = self._predict_targets(X)
        if len(self.classes_) == 2:
            return np.hstack([1 - probabilities, probabilities])
        probabilities = np.maximum(probabilities, np.finfo(float).tiny)
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def predict(self, X: Iterable[Any]) -> np.ndarray:
        """Return the most probable class of each participant."""
        class_index = self.predict_proba(X).argmax(axis=1)
        return self.classes_[class_index]
