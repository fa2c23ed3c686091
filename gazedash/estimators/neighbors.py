"""The neighbor model of Bardach et al. (2024) as a scikit-learn regressor."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from gazedash.analysis.neighbors.alphabet import choose_alphabet
from gazedash.analysis.neighbors.prediction import BINARY_PRIOR
from gazedash.analysis.neighbors.queries import predict_from_references
from gazedash.analysis.sequences import Sequences, bin_sequences
from gazedash.analysis.similarity import Scanpaths, encode_scanpaths, get_similarity_measure
from gazedash.arrays import Floats
from gazedash.errors import InputError
from gazedash.estimators.base import GazeEstimator, check_target
from gazedash.estimators.states import StateEncoder
from gazedash.settings import DEFAULTS, Space
from gazedash.study import Gaze


class ScanpathNeighborsRegressor(RegressorMixin, GazeEstimator):
    """Predict from the training participants whose scanpaths are most similar, item by item.

    Leaving out one cluster at a time gives the predictions of the Traits page if `y` is a measure,
    and those of the Scores page if `y` holds the outcome of every trial.

    Parameters
    ----------
    k : int, default=5
        The number of neighbors. Those tied at rank k share the remaining ranks.
    alignment : str, default="local"
        "local", "global", "levenshtein", "scanmatch" or "multimatch".
    alphabet : str, optional
        The state space of the sequences. By default, the training gaze chooses it.
    bins : int, default=50
        The number of letters in a sequence.
    border_percent, grid_rows, grid_columns, hotspots, seed
        The parameters of the state spaces, as in the settings.

    Attributes
    ----------
    state_encoder_ : StateEncoder or None
        The alphabet, as its `space`. None for a measure that compares no sequences.
    scanpaths_ : Scanpaths
        The training scanpaths.
    trial_index_ : ndarray of shape (n_participants, n_items)
        Each training trial's index in `scanpaths_`, or -1.
    y_ : ndarray of shape (n_participants,) or (n_participants, n_items)

    Examples
    --------
    >>> from gazedash.estimators import load_samples
    >>> from gazedash.simulate.null_designs import simulate_design
    >>> X, y = load_samples(simulate_design("complete", seed=0), "ability")
    >>> ScanpathNeighborsRegressor(k=7).fit(X[:40], y[:40]).predict(X[40:]).shape
    (8,)
    """

    def __init__(
        self,
        k: int = DEFAULTS.k,
        *,
        alignment: str = DEFAULTS.alignment,
        alphabet: Space | None = None,
        bins: int = DEFAULTS.bins,
        border_percent: float = DEFAULTS.border_percent,
        grid_rows: int = DEFAULTS.grid_rows,
        grid_columns: int = DEFAULTS.grid_columns,
        hotspots: int = DEFAULTS.hotspots,
        seed: int = DEFAULTS.seed,
    ) -> None:
        self.k = k
        self.alignment = alignment
        self.alphabet = alphabet
        self.bins = bins
        self.border_percent = border_percent
        self.grid_rows = grid_rows
        self.grid_columns = grid_columns
        self.hotspots = hotspots
        self.seed = seed

    def fit(self, X: Iterable[Any], y: Any) -> Self:
        """Store the training scanpaths and their values.

        Parameters
        ----------
        X : sequence of ParticipantGaze, length n_participants
        y : array-like of shape (n_participants,) or (n_participants, n_items)
            A measure, or each trial's outcome with NaN where it was not attempted.

        Returns
        -------
        self
        """
        # Parameter grids hold numpy scalars, which the settings' validation does not accept.
        DEFAULTS.with_changes({n: np.array(v).tolist() for n, v in self.get_params().items()})
        gaze = self._validate_gaze(X, reset=True)
        shape = gaze.n_participants, gaze.n_items
        self.y_ = _check_outcomes(y, shape) if np.ndim(y) == 2 else check_target(y, shape[0])
        self.state_encoder_ = None
        if get_similarity_measure(self.alignment).uses_sequences:
            alphabet = self.alphabet or choose_alphabet(
                gaze, lambda name: self._bin_sequences(gaze, self._fit_states(gaze, name))
            )
            self.state_encoder_ = self._fit_states(gaze, alphabet)
        self.scanpaths_, self.trial_index_ = self._encode(gaze), gaze.trial_index
        return self

    def predict(self, X: Iterable[Any]) -> Floats:
        """Predict the measure, or every trial's outcome.

        A trial without a similar scanpath gets the item's training mean. A measure is averaged
        over the items with a scanpath; a participant with none gets the training mean.

        Parameters
        ----------
        X : sequence of ParticipantGaze, length n_participants

        Returns
        -------
        ndarray of shape (n_participants,) or (n_participants, n_items), as `y` was
        """
        gaze = self._validate_gaze(X, reset=False)
        scanpaths, is_measure = self._encode(gaze), self.y_.ndim == 1
        trials = np.full((gaze.n_participants, gaze.n_items), np.nan)
        means = np.full(gaze.n_items, np.nan)
        for item, trial_index in enumerate(self.trial_index_.T):
            values = self.y_ if is_measure else self.y_[:, item]
            is_reference = np.isfinite(values) & (trial_index >= 0)
            is_counted = is_reference if is_measure else np.isfinite(values)
            means[item] = values[is_counted].mean() if is_counted.any() else np.nan
            queries = gaze.get_trial_slice(item)
            trials[gaze.trial_participant[queries], item] = predict_from_references(
                scanpaths.select(queries),
                self.scanpaths_.select(trial_index[is_reference]),
                values[is_reference],
                self.k,
            )
        trials = np.where(np.isnan(trials), means, trials)
        if is_measure:
            is_unused = np.isnan(trials) | (gaze.trial_index < 0)
            return np.ma.array(trials, mask=is_unused).mean(axis=1).filled(self.y_.mean())
        outcomes = self.y_[np.isfinite(self.y_)]
        prior = BINARY_PRIOR if np.isin(outcomes, (0, 1)).all() else outcomes.mean()
        return np.where(np.isnan(trials), prior, trials)

    def score(self, X: Iterable[Any], y: Any, sample_weight: Any = None) -> float:
        """Return R² of the measure, or of the sums of the attempted trials' outcomes."""
        predicted, observed = self.predict(X), np.asarray(y, float)
        if predicted.ndim == 2:
            is_attempted = np.isfinite(_check_outcomes(observed, predicted.shape))
            predicted, observed = (a.sum(axis=1, where=is_attempted) for a in (predicted, observed))
        return float(r2_score(observed, predicted, sample_weight=sample_weight))

    def _fit_states(self, gaze: Gaze, space: Space) -> StateEncoder:
        grid = self.grid_rows, self.grid_columns
        return StateEncoder.fit(gaze, space, self.border_percent, *grid, self.hotspots, self.seed)

    def _bin_sequences(self, gaze: Gaze, encoder: StateEncoder) -> Sequences:
        return bin_sequences(gaze, encoder.assign(gaze), self.bins)

    def _encode(self, gaze: Gaze) -> Scanpaths:
        encoder = self.state_encoder_
        sequences = None if encoder is None else self._bin_sequences(gaze, encoder)
        return encode_scanpaths(gaze, sequences, self.alignment)


def _check_outcomes(y: Any, shape: tuple[int, ...]) -> Floats:
    outcomes = np.array(y, float)
    if outcomes.shape != shape:
        raise InputError(
            f"A two-dimensional y must have shape {shape}, one column per item; "
            f"got {outcomes.shape}."
        )
    if np.isinf(outcomes).any() or np.isnan(outcomes).all():
        raise InputError("y must have at least one outcome, and no infinite value.")
    return outcomes
