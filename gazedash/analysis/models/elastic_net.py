"""One elastic net, with everything learned from its training participants."""

import warnings
from dataclasses import dataclass

import numpy as np

from gazedash.arrays import Floats, Ints
from gazedash.stats.scaling import Standardizer, fit_standardizer
from gazedash.stats.splits import assign_folds

L1_RATIOS = (0.1, 0.5, 1.0)
ALPHA_RATIOS = np.geomspace(1, 0.001, 16)  # of alpha_max, the least penalty that zeroes all weights
INNER_FOLDS = 5
TOLERANCE = 1e-10


@dataclass(frozen=True, eq=False)
class ElasticNetModel:
    standardizer: Standardizer
    intercept: float
    weights: Floats  # (features,) in the target's units per SD of the feature

    def predict(self, features: Floats) -> Floats:
        return self.intercept + self.standardizer.transform(features) @ self.weights


def fit_elastic_net(features: Floats, values: Floats, clusters: Ints, seed: int) -> ElasticNetModel:
    """Fit with the alpha and l1_ratio of least squared error in an inner cross-validation."""
    standardizer = fit_standardizer(features)
    x, mean, std = standardizer.transform(features), float(values.mean()), float(values.std())
    y = (values - mean) / (std or 1)
    alpha_max = np.abs(x.T @ y).max(initial=0) / len(y)
    folds = assign_folds(clusters, INNER_FOLDS, seed)
    if alpha_max <= TOLERANCE or folds.max() == 0:
        return ElasticNetModel(standardizer, mean, np.zeros(x.shape[1]))

    errors = np.zeros((len(L1_RATIOS), len(ALPHA_RATIOS)))
    for test in folds == np.unique(folds)[:, None]:
        x_mean, y_mean = x[~test].mean(axis=0), y[~test].mean()
        paths = _compute_paths(x[~test] - x_mean, y[~test] - y_mean, alpha_max, L1_RATIOS)
        errors += (((x[test] - x_mean) @ paths + y_mean - y[test, None]) ** 2).sum(axis=1)
    ratio_index, alpha_index = divmod(int(errors.argmin()), len(ALPHA_RATIOS))
    path = _compute_paths(x, y, alpha_max, (L1_RATIOS[ratio_index],))[0]
    return ElasticNetModel(standardizer, mean, std * path[:, alpha_index])


def _compute_paths(x: Floats, y: Floats, alpha_max: float, l1_ratios: tuple[float, ...]) -> Floats:
    """Return (l1_ratios, features, alphas) weights. ElasticNetCV would mostly validate input."""
    from sklearn.linear_model import enet_path  # slow to import

    x = np.asfortranarray(x)
    options = {"precompute": np.ascontiguousarray(x.T @ x), "Xy": x.T @ y, "check_input": False}
    with warnings.catch_warnings():
        # With more features than participants the least penalties converge slowly, and lose anyway.
        warnings.filterwarnings("ignore", "Objective did not converge")
        paths = [
            enet_path(x, y, l1_ratio=ratio, alphas=ALPHA_RATIOS * alpha_max / ratio, **options)[1]
            for ratio in l1_ratios
        ]
    return np.array(paths)
