"""A general factor of several measures."""

from dataclasses import dataclass

import numpy as np

from gazedash.arrays import Floats
from gazedash.errors import Unavailable
from gazedash.stats.metrics import has_variance


@dataclass(frozen=True, eq=False)
class Factor:
    scores: Floats  # (n_participants,) NaN if any measure is missing
    loadings: Floats  # (n_measures,)


def fit_general_factor(measures: Floats) -> Factor:
    """Fit a maximum-likelihood factor to (n_participants, n_measures), signed to agree."""
    from sklearn.decomposition import FactorAnalysis  # slow to import

    is_complete = np.isfinite(measures).all(axis=1)
    values = measures[is_complete]
    if values.shape[1] < 2 or len(values) <= values.shape[1] or not has_variance(values.T).all():
        raise Unavailable(
            "A general factor needs two or more measures that vary, and more participants who "
            f"have all of them than there are measures; got {len(values)} participants with all "
            f"{values.shape[1]}."
        )
    standardized = (values - values.mean(axis=0)) / values.std(axis=0)
    model = FactorAnalysis(1, svd_method="lapack", tol=1e-5, max_iter=10_000).fit(standardized)
    sign = -1 if model.components_.sum() < 0 else 1
    scores = np.full(len(measures), np.nan)
    scores[is_complete] = sign * model.transform(standardized)[:, 0]
    return Factor(scores, sign * model.components_[0])
