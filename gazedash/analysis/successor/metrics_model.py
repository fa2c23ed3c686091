"""Hayes and Henderson's baseline: least squares on the three traditional eye-movement metrics."""

import numpy as np

from gazedash.analysis.baseline import TraditionalMetrics
from gazedash.analysis.successor.components import Features
from gazedash.analysis.successor.grid import Grid
from gazedash.analysis.successor.model import HeldOutPredictions, assemble_predictions
from gazedash.analysis.successor.permutation_test import permute_measure
from gazedash.analysis.successor.regression import regress_on_features
from gazedash.analysis.successor.sample import Sample, SuccessorParameters
from gazedash.arrays import Floats
from gazedash.stats.metrics import has_variance

# Regression on all components, with no shrinking of outliers, is ordinary least squares.
LEAST_SQUARES = SuccessorParameters(n_components=3, n_kept=3, max_abs_z=np.inf)


def fit_metrics_model(
    metrics: TraditionalMetrics, sample: Sample, measure: Floats
) -> HeldOutPredictions:
    """Cross-validate on the SR model's participants and folds."""
    unit_deviations = sample.split_measure(measure[sample.participants])[2]
    folds = np.arange(len(unit_deviations))
    regressions = regress_on_features(
        _build_features(metrics, sample),
        unit_deviations,
        LEAST_SQUARES,
        folds,
        np.zeros_like(folds),
    )
    return assemble_predictions(sample, measure, regressions)


def run_metrics_permutation_test(
    metrics: TraditionalMetrics, sample: Sample, measure: Floats, n_permutations: int, seed: int
) -> Floats:
    """Return (1 + n_permutations,) cross-validated r, as `run_permutation_test` does."""
    grid = Grid(_build_features(metrics, sample), LEAST_SQUARES)
    return permute_measure(grid, measure, n_permutations, seed)


def list_usable_metrics(metrics: TraditionalMetrics, sample: Sample) -> list[str]:
    """List the metrics that every participant of the sample has."""
    columns = zip(metrics.names, metrics.values[sample.participants].T, strict=True)
    return [name for name, values in columns if np.isfinite(values).all()]


def _build_features(metrics: TraditionalMetrics, sample: Sample) -> Features:
    """Scale the metrics to one SD, since `decompose` expects features of one unit."""
    columns = [metrics.names.index(name) for name in list_usable_metrics(metrics, sample)]
    values = metrics.values[sample.participants][:, columns]
    std = np.where(has_variance(values.T), values.std(axis=0), np.inf)
    return Features(sample.center_within_lists(values / std)[None], sample)
