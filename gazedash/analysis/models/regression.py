"""Ordinary multiple regression on all participants. It is descriptive, with nothing held out."""

from dataclasses import dataclass

import numpy as np

from gazedash.arrays import Floats
from gazedash.errors import Unavailable
from gazedash.stats.metrics import has_variance
from gazedash.stats.scaling import standardize

# A predictor whose residual SD, given the earlier ones, is under this is collinear with them.
COLLINEARITY_TOLERANCE = 1e-6
MIN_UNEXPLAINED_SHARE = 1e-18


@dataclass(frozen=True, eq=False)
class Regression:
    """Arrays are (predictors,), with NaN for one that is constant or collinear."""

    n: int
    residual_df: int
    r2: float
    adjusted_r2: float
    slopes: Floats  # standardized: SDs of the target per SD of the predictor
    standard_errors: Floats

    @property
    def p(self) -> Floats:
        """The two-sided t-test of each slope."""
        from scipy.special import stdtr  # slow to import

        return 2 * stdtr(self.residual_df, -np.abs(self.slopes / self.standard_errors))

    @property
    def model_p(self) -> float:
        """The F-test of all predictors together."""
        from scipy.special import betainc  # slow to import

        model_df = self.n - 1 - self.residual_df
        return float(betainc(self.residual_df / 2, model_df / 2, 1 - self.r2))


def fit_least_squares(predictors: Floats, values: Floats) -> Regression:
    """Fit the participants who have a value and every predictor."""
    is_complete = np.isfinite(predictors).all(axis=1) & np.isfinite(values)
    x, y, n = predictors[is_complete], values[is_complete], int(is_complete.sum())
    if n < x.shape[1] + 2 or not has_variance(y):
        raise Unavailable(
            f"A regression on {x.shape[1]} predictors requires at least {x.shape[1] + 2} "
            f"participants with all of them, whose scores differ; got {n}. Use smaller groups."
        )
    x, y = standardize(x), (y - y.mean()) / y.std()
    columns = _find_independent_columns(x)
    if not columns:
        raise Unavailable("No predictor varies. Add measures to participants.csv.")
    inverse = np.linalg.pinv(x[:, columns])
    slopes, standard_errors = np.full((2, x.shape[1]), np.nan)
    slopes[columns], residual_df = inverse @ y, n - 1 - len(columns)
    residuals = y - x[:, columns] @ slopes[columns]
    unexplained = float(np.clip(np.mean(residuals**2), MIN_UNEXPLAINED_SHARE, 1))
    standard_errors[columns] = np.sqrt((inverse**2).sum(axis=1) * unexplained * n / residual_df)
    adjusted_r2 = 1 - unexplained * (n - 1) / residual_df
    return Regression(n, residual_df, 1 - unexplained, adjusted_r2, slopes, standard_errors)


def _find_independent_columns(x: Floats) -> list[int]:
    columns, residuals = [], x.copy()
    for column in range(x.shape[1]):
        if (norm := np.linalg.norm(residuals[:, column])) > COLLINEARITY_TOLERANCE * len(x) ** 0.5:
            columns.append(column)
            direction = residuals[:, column] / norm
            residuals -= np.outer(direction, direction @ residuals)
    return columns
