"""The tables that explain the pooled model. They describe, and make no claim."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gazedash.analysis.density import compute_fixation_density
from gazedash.analysis.features.protocol import FeatureParameters
from gazedash.analysis.models.explanation import (
    Ablation,
    ablate_families,
    compute_item_curve,
    compute_item_signal,
    compute_participant_curve,
)
from gazedash.analysis.models.pooled_validation import PooledProblem
from gazedash.analysis.offsets import correct_offsets, estimate_offsets
from gazedash.analysis.viewport import get_screen_box
from gazedash.arrays import Bools, Floats
from gazedash.errors import Unavailable
from gazedash.results.evaluation import get_baseline_features
from gazedash.results.inputs import get_selected_item
from gazedash.results.models.pooled import (
    get_decompositions,
    get_feature_parameters,
    get_problem,
    get_validation,
    validate_with_shared_features,
)
from gazedash.results.models.pooled_tables import concatenate_by_target
from gazedash.results.run import Run
from gazedash.results.targets import Target
from gazedash.study import Gaze

EXTREME_SHARE = 1 / 3  # of the participants, who count as high or as low scorers
MAP_STEP = 2  # the density's blur has an SD of 2 cells, so every second cell loses nothing


def build_family_table(run: Run) -> pd.DataFrame:
    def build_rows(run: Run, target: Target) -> pd.DataFrame:
        problem = get_problem(run, target)
        ablation = run.cache_on_disk(_run_ablation)(run.gaze, get_feature_parameters(run), problem)
        q2_alone, q2_without = (
            np.array([_compute_q2(target, predicted) for predicted in by_family.values()])
            for by_family in (ablation.alone, ablation.without)
        )
        q2 = _compute_q2(target, get_validation(run, target).predicted)
        columns = {"q2_alone": q2_alone, "q2_without": q2_without, "q2_lost": q2 - q2_without}
        return pd.DataFrame({"family": list(ablation.alone), **columns})

    return concatenate_by_target(run, build_rows)


def build_item_table(run: Run) -> pd.DataFrame:
    def build_rows(run: Run, target: Target) -> pd.DataFrame:
        problem = get_problem(run, target)
        signal = run.cache_on_disk(compute_item_signal)(
            run.gaze, get_feature_parameters(run), problem, get_baseline_features(run, target)
        )
        columns = {"item": run.study.items, "n": signal.participant_counts, "item_r": signal.r}
        rows = pd.DataFrame(columns)[signal.participant_counts > 0]
        return rows.sort_values("item_r", ascending=False, kind="stable")

    return concatenate_by_target(run, build_rows)


def build_curve_table(run: Run) -> pd.DataFrame:
    def build_rows(run: Run, target: Target) -> pd.DataFrame:
        problem, parts = get_problem(run, target), []
        functions = {"participants": compute_participant_curve, "items": compute_item_curve}
        for name, function in functions.items():
            curve = run.cache_on_disk(function)(
                run.gaze, get_feature_parameters(run), problem, run.settings.seed
            )
            columns = {
                "q2": curve.q2.mean(axis=1),
                "q2_min": curve.q2.min(axis=1),
                "q2_max": curve.q2.max(axis=1),
                "q2_without_families": curve.baseline_q2.mean(axis=1),
            }
            parts.append(pd.DataFrame({"over": name, "size": curve.sizes, **columns}))
        return pd.concat(parts, ignore_index=True)

    return concatenate_by_target(run, build_rows)


def build_offset_table(run: Run) -> pd.DataFrame:
    """Shift nobody, the flagged participants, and everyone, with the same folds.

    An offset that a whole group shares does not stand out, and so only the last row removes it.
    """

    def build_rows(run: Run, target: Target) -> pd.DataFrame:
        recorded = run.with_settings(correct_offsets=False)
        offsets = run.cache_in_memory(estimate_offsets)(recorded.study.gaze)
        all_offsets = replace(offsets, is_flagged=np.isfinite(offsets.shifts[:, 0]))
        all_shifted = run.cache_on_disk(validate_with_shared_features)(
            correct_offsets(recorded.study, all_offsets).gaze,
            get_feature_parameters(recorded),
            get_problem(recorded, target),
        )
        flagged_shifted = get_validation(run.with_settings(correct_offsets=True), target)
        validations = get_validation(recorded, target), flagged_shifted, all_shifted
        return pd.DataFrame(
            {
                "corrected": ["nobody", "flagged", "everyone"],
                "shifted": [0, offsets.is_flagged.sum(), all_offsets.is_flagged.sum()],
                "q2": [_compute_q2(target, one.predicted) for one in validations],
            }
        )

    return concatenate_by_target(run, build_rows)


def build_map_table(run: Run) -> pd.DataFrame:
    def build_rows(run: Run, target: Target) -> pd.DataFrame:
        masks = _select_extremes(get_problem(run, target).values)
        maps = [_build_item_map(run, item, masks) for item in _list_items(run)]
        if not (parts := [rows for rows in maps if rows is not None]):
            raise Unavailable(
                "High and low scorers do not both have fixations with positions on this item. "
                "Choose another."
            )
        return pd.concat(parts, ignore_index=True)

    return concatenate_by_target(run, build_rows)


def _list_items(run: Run) -> list[str]:
    item = get_selected_item(run)
    return list(run.study.items) if item is None else [run.study.items[item]]


def _select_extremes(values: Floats) -> tuple[Bools, Bools]:
    """Return the masks of the highest and the lowest third, as nearly as ties allow."""
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    shares_below = np.cumsum(counts)[:-1] / counts.sum()
    low, high = (
        np.abs(shares - EXTREME_SHARE).argmin() for shares in (shares_below, 1 - shares_below)
    )
    return values > distinct[high], values <= distinct[low]


def _build_item_map(run: Run, item: str, masks: tuple[Bools, Bools]) -> pd.DataFrame | None:
    gaze, index = run.study.gaze, run.study.items.index(item)
    left, top, right, bottom = box = get_screen_box(run.study, item)
    high, low = (compute_fixation_density(gaze, index, mask, box) for mask in masks)
    if not (high.any() and low.any()):
        return None
    n_rows, n_columns = high.shape
    x, y = np.meshgrid(
        left + (np.arange(n_columns) + 0.5) * (right - left) / n_columns,
        top + (np.arange(n_rows) + 0.5) * (bottom - top) / n_rows,
    )
    maps = {"x": x, "y": y, "high": high * high.size, "low": low * low.size}
    columns = {name: values[::MAP_STEP, ::MAP_STEP].ravel() for name, values in maps.items()}
    n_high, n_low = (int((gaze.trial_index[mask, index] >= 0).sum()) for mask in masks)
    rows = pd.DataFrame({"item": item, **columns})
    return rows.assign(difference=rows["high"] - rows["low"], n_high=n_high, n_low=n_low)


def _compute_q2(target: Target, predicted: Floats) -> float:
    is_fitted = np.isfinite(predicted)
    observed = target.values[is_fitted]
    return float(1 - np.mean((observed - predicted[is_fitted]) ** 2) / observed.var())


def _run_ablation(gaze: Gaze, parameters: FeatureParameters, problem: PooledProblem) -> Ablation:
    full, reduced = (
        get_decompositions(gaze, parameters, problem.splits.training, for_ablation)
        for for_ablation in (False, True)
    )
    return ablate_families(full, reduced, problem)
