"""A plain reference for the SR model: numba SRs, scikit-learn and SciPy, one fold at a time.

The benchmark times gazedash against it, and the tests require the same results.
"""

from itertools import product

import numba
import numpy as np
from scipy.optimize import minimize
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression

from gazedash.analysis.successor.grid import ALPHAS, GAMMAS
from gazedash.analysis.successor.tuning import (
    BOUNDS,
    MAX_EVALUATIONS,
    TOLERANCE,
    build_initial_simplex,
)


@numba.njit
def compute_mean_srs(state, offsets, spans, n_states, alpha, gamma):
    """Average the SRs of the sequences `spans[i, 0]:spans[i, 1]`, for each row i."""
    srs = np.zeros((len(spans), n_states, n_states))
    for index in range(len(spans)):
        start, stop = spans[index, 0], spans[index, 1]
        for trial in range(start, stop):
            m = np.zeros((n_states, n_states))
            for step in range(offsets[trial], offsets[trial + 1] - 1):
                i, j = state[step], state[step + 1]
                for row in range(n_states):
                    m[row, i] += alpha * ((row == j) + gamma * m[row, j] - m[row, i])
            for row in range(n_states):
                for column in range(n_states):
                    srs[index, row, column] += m[row, column] / (stop - start)
    return srs.reshape(len(spans), -1)


def regress(cells, measure, train, lists=None, n_components=20, n_kept=5):
    """Return the training R², every participant's prediction, and the weights."""
    lists = np.zeros(len(measure), int) if lists is None else lists
    cells, intercepts = cells.copy(), np.empty(len(measure))
    for members in lists == np.unique(lists)[:, None]:
        cells[members] -= cells[members & train].mean(axis=0)
        intercepts[members] = measure[members & train].mean()
    deviations = measure - intercepts
    std = cells[train].std(axis=0, ddof=len(np.unique(lists)))
    z_scores = cells / np.where(std > 1e-4 * std.max(), std, np.inf)
    pca = PCA(min(n_components, *z_scores[train].shape), svd_solver="full").fit(z_scores[train])
    directions = pca.components_[pca.singular_values_ > 1e-6 * pca.singular_values_[0]]
    r = np.corrcoef(deviations[train], directions @ z_scores[train].T)[0, 1:]
    directions = directions[np.argsort(-np.abs(r))[:n_kept]]
    line = LinearRegression().fit(z_scores[train] @ directions.T, deviations[train])
    weights = line.coef_ @ directions
    r2 = 1 - np.var((deviations - z_scores @ weights)[train]) / np.var(deviations[train])
    squared_limit = max(100, train.sum())
    is_outlier = z_scores**2 > squared_limit
    z_scores[is_outlier] = squared_limit / z_scores[is_outlier]
    low, high = measure[train].min(), measure[train].max()
    return r2, np.clip(intercepts + z_scores @ weights, 2 * low - high, 2 * high - low), weights


class PlainModel:
    """Cross-validation over the participants who have the measure. A fixed α or γ is not tuned.

    `folds` and `lists` are for those participants; the default is leave-one-out in one list.
    """

    def __init__(self, sequences, measure, alpha=None, gamma=None, folds=None, lists=None):
        participants = np.flatnonzero(sequences.has_steps & np.isfinite(measure))
        self.sequences, self.measure, self.lists = sequences, measure[participants], lists
        self.spans = np.searchsorted(sequences.participant, participants[:, None] + [0, 1])
        self.folds = np.arange(len(participants)) if folds is None else folds
        self.training_masks = self.folds != np.unique(self.folds)[:, None]
        self.free_axes = [axis for axis, value in enumerate((alpha, gamma)) if value is None]
        self.grid = list(
            product(ALPHAS if alpha is None else [alpha], GAMMAS if gamma is None else [gamma])
        )

    def compute_srs(self, point):
        state, offsets = self.sequences.state, self.sequences.offsets
        n_states = self.sequences.n_states
        return compute_mean_srs(state, offsets, self.spans, n_states, *map(float, point))

    def search_grid(self):
        """Return each fold's best grid point. The grid's SRs are computed once."""
        srs = [self.compute_srs(point) for point in self.grid]
        r2 = [[self._regress(cells, train)[0] for cells in srs] for train in self.training_masks]
        return [self.grid[best] for best in np.argmax(r2, axis=1)]

    def refine_points(self, starts):
        return [self._refine(*pair) for pair in zip(starts, self.training_masks, strict=True)]

    def cross_validate(self, points):
        """Return held-out predictions and the mean weights, from each fold's (α, γ)."""
        predicted, weights = np.empty(len(self.measure)), []
        for point, train in zip(points, self.training_masks, strict=True):
            _, fold_predictions, fold_weights = self._regress(self.compute_srs(point), train)
            predicted[~train] = fold_predictions[~train]
            weights.append(fold_weights)
        return predicted, np.mean(weights, axis=0)

    def _regress(self, cells, train):
        return regress(cells, self.measure, train, self.lists)

    def _refine(self, start, train):
        point = np.array(start)

        def compute_loss(free_values):
            point[self.free_axes] = free_values
            if not all(BOUNDS[a][0] <= point[a] <= BOUNDS[a][1] for a in self.free_axes):
                return np.inf
            return -self._regress(self.compute_srs(point), train)[0]

        initial = point[self.free_axes]
        options = {
            "initial_simplex": build_initial_simplex(initial),
            **{"xatol": TOLERANCE, "fatol": TOLERANCE, "maxfev": MAX_EVALUATIONS},
        }
        point[self.free_axes] = minimize(
            compute_loss, initial, method="Nelder-Mead", options=options
        ).x
        return point
