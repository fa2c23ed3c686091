"""The pooled model's predictors that do not say where anyone looked, in a few small sets."""

from dataclasses import dataclass

import numpy as np

from gazedash.analysis.baseline import (
    MAX_ABS_Z,
    MAX_ITEM_COMPONENTS,
    compute_gaze_amounts,
    compute_traditional_metrics,
)
from gazedash.analysis.features.protocol import Block, ItemBatch, TrialFeatures, stack_named_columns
from gazedash.analysis.metrics.saccades import sum_saccade_amplitudes
from gazedash.arrays import Bools, Floats
from gazedash.stats.scaling import Standardizer, fit_standardizer
from gazedash.study import Gaze

ITEM_SETS, AMOUNTS, METRICS = "item sets", "amounts", "metrics"
COVARIATES, NEIGHBORS = "covariates", "neighbors"
# Directions with less than this share of a set's variance are dropped.
MIN_VARIANCE_SHARE = 1e-3
TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class LinearWeights:
    """Maps a set's raw columns to principal components or, once fitted, to a prediction."""

    standardizer: Standardizer
    max_abs_z: float
    weights: Floats  # (columns, components), or (columns,) once fitted

    def transform(self, columns: Floats) -> Floats:
        z_scores = self.standardizer.transform(columns).clip(-self.max_abs_z, self.max_abs_z)
        return z_scores @ self.weights


def extract_trial_amounts(batch: ItemBatch) -> TrialFeatures:
    gaze = batch.gaze
    total_amplitude, saccade_count = sum_saccade_amplitudes(gaze)
    columns = {
        "fixation count": np.diff(gaze.offsets),
        "fixation time": gaze.sum_per_trial(gaze.duration_ms),
        "amplitude": total_amplitude / np.maximum(saccade_count, 1),
    }
    return stack_named_columns({f"log {name}": np.log1p(one) for name, one in columns.items()})


# Adjusted for items like a family's block, but then a part of the METRICS set.
TRIAL_AMOUNTS = Block("trial amounts", "shared", extract_trial_amounts)


def compute_gaze_columns(gaze: Gaze) -> dict[str, Floats]:
    """Return the sets' raw (participants, columns) values. METRICS lacks TRIAL_AMOUNTS."""
    metrics = compute_traditional_metrics(gaze)
    by_name = dict(zip(metrics.names, metrics.values.T, strict=True))
    missing = np.full(gaze.n_participants, np.nan)
    names = ("fixation duration", "saccade amplitude", "fixations per trial")
    return {
        ITEM_SETS: (gaze.trial_index >= 0).astype(float),
        AMOUNTS: compute_gaze_amounts(gaze),
        METRICS: np.column_stack([by_name.get(name, missing) for name in names]),
    }


def append_trial_amounts(columns: dict[str, Floats], trial_amounts: Floats) -> dict[str, Floats]:
    return columns | {METRICS: np.hstack([columns[METRICS], trial_amounts])}


def fit_linear_encoder(name: str, columns: Floats, mask: Bools) -> LinearWeights:
    """Find the set's principal components among `mask`, scaled to a total variance of 1."""
    standardizer = fit_standardizer(columns[mask])
    if name == ITEM_SETS:  # an item that one participant lacks must not weigh as much as a list
        standardizer = Standardizer(standardizer.mean, np.ones(columns.shape[1]))
    max_abs_z = MAX_ABS_Z if name in (AMOUNTS, METRICS) else np.inf
    z_scores = standardizer.transform(columns[mask]).clip(-max_abs_z, max_abs_z)
    _, singular_values, axes = np.linalg.svd(z_scores, full_matrices=False)
    variances = singular_values**2 / len(z_scores)
    is_kept = variances > max(MIN_VARIANCE_SHARE * variances.sum(), TOLERANCE)
    if name == ITEM_SETS and len(variances) > MAX_ITEM_COMPONENTS:
        # Whole ties are dropped: the order of equal components is arbitrary.
        is_kept &= variances > variances[MAX_ITEM_COMPONENTS] + TOLERANCE
    scale = np.sqrt(max(variances[is_kept].sum(), TOLERANCE))
    return LinearWeights(standardizer, max_abs_z, axes[is_kept].T / scale)
