"""Standardization of features that may be constant or have missing values."""

from dataclasses import dataclass

import numpy as np

from gazedash.arrays import Floats

TOLERANCE = 1e-10


@dataclass(frozen=True, eq=False)
class Standardizer:
    mean: Floats
    inverse_std: Floats  # 0 for a constant feature

    def transform(self, features: Floats) -> Floats:
        """Return z-scores, with 0 for a missing value and for a constant feature."""
        return np.where(np.isfinite(features), (features - self.mean) * self.inverse_std, 0)


def fit_standardizer(features: Floats) -> Standardizer:
    """Fit (participants, features) values, which may hold NaN."""
    is_observed = np.isfinite(features)
    counts = np.maximum(1, is_observed.sum(axis=0))
    mean = features.sum(axis=0, where=is_observed) / counts
    std = np.sqrt(((features - mean) ** 2).sum(axis=0, where=is_observed) / counts)
    return Standardizer(mean, 1 / np.where(std > TOLERANCE * np.abs(mean), std, np.inf))


def standardize(features: Floats) -> Floats:
    return fit_standardizer(features).transform(features)


def append_missing_indicators(features: Floats) -> Floats:
    return np.hstack([features, np.isnan(features)])
