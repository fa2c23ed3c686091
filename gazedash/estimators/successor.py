"""Successor representations (SRs) as a scikit-learn transformer and regressor."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from gazedash.analysis.successor.fitted import (
    compute_residual_srs,
    estimate_item_effects,
    fit_successor_regression,
)
from gazedash.analysis.successor.sample import SuccessorParameters
from gazedash.analysis.successor.state_sequences import StateSequences, build_state_sequences
from gazedash.arrays import Floats
from gazedash.errors import InputError
from gazedash.estimators.base import GazeEstimator, check_target
from gazedash.estimators.states import StateEncoder
from gazedash.settings import DEFAULTS, Settings


class _SuccessorEstimator(GazeEstimator):
    """An estimator whose parameters are named, and validated, as the fields of `Settings`."""

    def _validate_settings(self, required: tuple[str, ...] = ("space",)) -> Settings:
        parameters = {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in self.get_params().items()
        }
        settings = DEFAULTS.with_changes(parameters)
        for name in required:
            if getattr(settings, name) is None:
                raise InputError(f"{type(self).__name__} requires a value for {name}; got None.")
        return settings

    def _build_sequences(self, X: Iterable[Any], reset: bool) -> StateSequences:
        gaze, settings = self._validate_gaze(X, reset), self._validate_settings()
        if reset:
            assert settings.space is not None
            self.encoder_ = StateEncoder.fit(
                gaze,
                settings.space,
                settings.border_percent,
                settings.grid_rows,
                settings.grid_columns,
                settings.hotspots,
                settings.seed,
            )
        states = self.encoder_.assign(gaze)
        if reset:
            self.state_names_ = states.names
        return build_state_sequences(gaze, states, settings.drop_first, settings.adjust_items)


class SuccessorTransformer(TransformerMixin, _SuccessorEstimator):
    """Transform each participant's gaze into their mean successor representation.

    Parameters
    ----------
    space : {"radiating", "vertical", "horizontal", "roles", "aois", "grid", "hotspots"}
        The state space.
    alpha, gamma : float
        The learning rate, in (0, 1], and the discount, in [0, 1).
    drop_first : bool
        Whether to skip each trial's first fixation.
    adjust_items : bool
        Whether to subtract the item effects of the training data from each trial's SR.
    border_percent, grid_rows, grid_columns, hotspots, seed
        The settings of those names, for the spaces that use them.

    Attributes
    ----------
    state_names_ : tuple of str
    item_effects_ : ndarray of shape (n_items, n_states**2)
    encoder_ : StateEncoder
        The state space, with any hotspots found in the training data.

    References
    ----------
    Hayes and Henderson (2017), Journal of Vision 17(5):23.

    Examples
    --------
    >>> from gazedash.estimators import SuccessorTransformer, load_samples
    >>> from gazedash.simulate.null_designs import simulate_design
    >>> X, _ = load_samples(simulate_design("complete", seed=0))
    >>> SuccessorTransformer(space="vertical").fit_transform(X).shape
    (48, 25)
    """

    def __init__(
        self,
        space: str = "radiating",
        *,
        alpha: float = 0.25,
        gamma: float = 0.5,
        drop_first: bool = DEFAULTS.drop_first,
        adjust_items: bool = DEFAULTS.adjust_items,
        border_percent: float = DEFAULTS.border_percent,
        grid_rows: int = DEFAULTS.grid_rows,
        grid_columns: int = DEFAULTS.grid_columns,
        hotspots: int = DEFAULTS.hotspots,
        seed: int = DEFAULTS.seed,
    ) -> None:
        self.space, self.alpha, self.gamma = space, alpha, gamma
        self.drop_first, self.adjust_items = drop_first, adjust_items
        self.border_percent, self.hotspots, self.seed = border_percent, hotspots, seed
        self.grid_rows, self.grid_columns = grid_rows, grid_columns

    def fit(self, X: Iterable[Any], y: Any = None) -> Self:
        """Estimate the item effects from `X`, a sequence of `ParticipantGaze`. `y` is ignored."""
        self._validate_settings(required=("alpha", "gamma"))
        sequences = self._build_sequences(X, reset=True)
        self.item_effects_ = estimate_item_effects(sequences, self.alpha, self.gamma)
        return self

    def transform(self, X: Iterable[Any]) -> Floats:
        """Return SRs of shape (n_participants, n_states**2); NaN for a participant with no step.

        Column `receiver * n_states + sender` holds M[receiver, sender].
        """
        sequences = self._build_sequences(X, reset=False)
        return compute_residual_srs(sequences, self.alpha, self.gamma, self.item_effects_)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return a name such as "sr_1_to_2" for each column. States are numbered from 1."""
        check_is_fitted(self)
        states = range(1, len(self.state_names_) + 1)
        names = [f"sr_{sender}_to_{receiver}" for receiver in states for sender in states]
        return np.array(names, object)


class SuccessorRegressor(RegressorMixin, _SuccessorEstimator):
    """Hayes and Henderson's principal component regression on successor representations.

    Parameters
    ----------
    space : {"radiating", "vertical", "horizontal", "roles", "aois", "grid", "hotspots"}
        The state space.
    alpha, gamma : float, optional
        The learning rate and the discount. One that is None is tuned on the training R².
    components, kept_components : int
        The regression uses the `kept_components` of the first `components` principal components
        that correlate most with `y`.
    drop_first : bool
        Whether to skip each trial's first fixation.
    adjust_items : bool
        Whether to remove item effects from the SRs, and center within stimulus lists.
    border_percent, grid_rows, grid_columns, hotspots, seed
        The settings of those names, for the spaces that use them.

    Attributes
    ----------
    model_ : FittedSuccessor
        The fitted state, as numbers and arrays. It holds no participant's data.
    alpha_, gamma_ : float
    weights_ : ndarray of shape (n_states, n_states)
        The change in `y` per SD of each cell, indexed [receiver, sender].
    state_names_ : tuple of str
    encoder_ : StateEncoder
        The state space, with any hotspots found in the training data.

    Notes
    -----
    `cross_val_predict` with `LeaveOneGroupOut` reproduces `fit_successor`. They differ slightly
    where item effects or hotspots are needed: this estimator takes them from the training gaze,
    and `fit_successor` from all gaze. Neither uses `y` for them.

    References
    ----------
    Hayes and Henderson (2017), Journal of Vision 17(5):23.

    Examples
    --------
    >>> from gazedash.estimators import SuccessorRegressor, load_samples
    >>> from gazedash.simulate.null_designs import simulate_design
    >>> X, y = load_samples(simulate_design("complete", seed=0, effect=1), "ability")
    >>> model = SuccessorRegressor(space="roles", alpha=0.25, gamma=0.5).fit(X[:40], y[:40])
    >>> model.predict(X[40:]).shape
    (8,)
    """

    def __init__(
        self,
        space: str = "radiating",
        *,
        alpha: float | None = None,
        gamma: float | None = None,
        components: int = DEFAULTS.components,
        kept_components: int = DEFAULTS.kept_components,
        drop_first: bool = DEFAULTS.drop_first,
        adjust_items: bool = DEFAULTS.adjust_items,
        border_percent: float = DEFAULTS.border_percent,
        grid_rows: int = DEFAULTS.grid_rows,
        grid_columns: int = DEFAULTS.grid_columns,
        hotspots: int = DEFAULTS.hotspots,
        seed: int = DEFAULTS.seed,
    ) -> None:
        self.space, self.alpha, self.gamma = space, alpha, gamma
        self.components, self.kept_components = components, kept_components
        self.drop_first, self.adjust_items = drop_first, adjust_items
        self.border_percent, self.hotspots, self.seed = border_percent, hotspots, seed
        self.grid_rows, self.grid_columns = grid_rows, grid_columns

    def fit(self, X: Iterable[Any], y: Any) -> Self:
        """Fit on `X`, a sequence of `ParticipantGaze`, and `y` of shape (n_participants,)."""
        settings, sequences = self._validate_settings(), self._build_sequences(X, reset=True)
        parameters = SuccessorParameters(
            settings.alpha, settings.gamma, settings.components, settings.kept_components
        )
        measure = check_target(y, len(sequences.cluster))
        self.model_ = fit_successor_regression(sequences, measure, parameters)
        self.alpha_, self.gamma_ = self.model_.alpha, self.model_.gamma
        self.weights_ = self.model_.weights.reshape(sequences.n_states, sequences.n_states)
        return self

    def predict(self, X: Iterable[Any]) -> Floats:
        """Return predictions of shape (n_participants,); NaN for a participant with no step."""
        sequences = self._build_sequences(X, reset=False)
        return self.model_.predict(sequences)
