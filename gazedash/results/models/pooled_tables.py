"""The pooled model's fits, predictions and weights as tables."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from gazedash.arrays import Floats
from gazedash.errors import Unavailable
from gazedash.results.evaluation import get_baseline, list_controls
from gazedash.results.fit import build_metrics_row
from gazedash.results.models.pooled import (
    evaluate_pooled,
    evaluate_target,
    get_problem,
    get_validation,
    map_targets,
)
from gazedash.results.run import Run
from gazedash.results.scores.fits import evaluate_score
from gazedash.results.successor.fits import evaluate_cells, get_model
from gazedash.results.successor.scope import list_default_spaces
from gazedash.results.targets import Target
from gazedash.results.traits.fits import evaluate_traits, predict_with_neighbors
from gazedash.stats.metrics import compute_regression_metrics


def concatenate_by_target(
    run: Run, build_rows: Callable[[Run, Target], pd.DataFrame]
) -> pd.DataFrame:
    """Stack each target's rows, between the columns `measure` and `target`."""
    parts = []
    for target, rows in map_targets(run, build_rows):
        rows.insert(0, "measure", target.name)
        parts.append(rows.assign(target=target.label))
    return pd.concat(parts, ignore_index=True)


def build_prediction_rows(run: Run, observed: Floats, predicted: Floats) -> pd.DataFrame:
    columns = {"observed": observed, "predicted": predicted}
    rows = pd.DataFrame({"participant": run.study.participant_ids, **columns})
    return rows.dropna().sort_values("participant", ignore_index=True)


def summarize_fold_weights(weights: Floats) -> dict[str, Any]:
    """Return the columns that describe (folds, features) `weights`."""
    return {
        "weight": weights.mean(axis=0),
        "weight_sd": weights.std(axis=0, ddof=1),
        "weight_min": weights.min(axis=0),
        "weight_max": weights.max(axis=0),
    }


def build_fit_table(run: Run) -> pd.DataFrame:
    rows = []
    for name, evaluation in sorted(evaluate_pooled(run).evaluations.items()):
        levels = evaluation.target.split_levels()
        n_clipped = sum(get_validation(run, level).n_clipped for level in levels)
        extras = {"baseline_q2": evaluation.baseline.q2, "clipped": n_clipped}
        rows.append({"measure": name, **evaluation.to_row(), **extras})
    return pd.DataFrame(rows)


def build_prediction_table(run: Run) -> pd.DataFrame:
    def build_rows(run: Run, target: Target) -> pd.DataFrame:
        return build_prediction_rows(run, target.values, get_validation(run, target).predicted)

    return concatenate_by_target(run, build_rows)


def build_share_table(run: Run) -> pd.DataFrame:
    def build_rows(run: Run, target: Target) -> pd.DataFrame:
        shares = get_validation(run, target).family_shares
        weights = summarize_fold_weights(np.column_stack(list(shares.values())))
        return pd.DataFrame({"features": list(shares), **weights})

    return concatenate_by_target(run, build_rows)


def build_feature_weight_table(run: Run) -> pd.DataFrame:
    return concatenate_by_target(run, _build_feature_weight_rows)


def build_comparison_table(run: Run) -> pd.DataFrame:
    def build_rows(run: Run, target: Target) -> pd.DataFrame:
        rows = _build_comparison_rows(run, target)
        return rows.assign(verdict=rows["model"].map(_get_comparison_verdicts(run, target)))

    return concatenate_by_target(run, build_rows)


def build_untested_comparison_table(run: Run) -> pd.DataFrame:
    """Return `build_comparison_table` without the verdicts, which need every model's tests."""
    return concatenate_by_target(run, _build_comparison_rows)


def _build_feature_weight_rows(run: Run, target: Target) -> pd.DataFrame:
    parts = []
    for block, entry in get_validation(run, target).block_weights.items():
        weights = summarize_fold_weights(entry.weights)
        agreement = np.mean(np.sign(entry.weights) == np.sign(weights["weight"]), axis=0)
        names = {"family": entry.family, "block": block, "feature": entry.names}
        rows = pd.DataFrame(names | weights | {"sign_agreement": agreement})
        parts.append(rows[entry.weights.any(axis=0)])
    if not parts:
        raise Unavailable("No SR cell or metric varies between the participants.")
    return pd.concat(parts, ignore_index=True)


def _build_comparison_rows(run: Run, target: Target) -> pd.DataFrame:
    """The pooled model, each paper's model that the study allows, and the shared baseline."""
    predictions = {"pooled": get_validation(run, target).predicted}
    if target.kind == "score" and "blind" in list_controls(run):
        with suppress(Unavailable):
            blind = get_validation(run.with_control("blind"), target)
            predictions["pooled, blind"] = blind.predicted
    with suppress(Unavailable):
        predictions["neighbours"] = predict_with_neighbors(run, target, 0).predicted
    tuned = run.with_settings(alpha=None, gamma=None)
    for space in list_default_spaces(run.study):
        with suppress(Unavailable):
            predictions[f"SR, {space}"] = get_model(tuned, target, space).predicted
    predictions["baseline"] = get_baseline(run, target, get_problem(run, target).splits.folds)
    compute_metrics, seed = run.cache_in_memory(compute_regression_metrics), run.settings.seed
    rows = [
        {"model": model, **build_metrics_row(compute_metrics(target.values, predicted, seed=seed))}
        for model, predicted in predictions.items()
    ]
    return pd.DataFrame(rows).drop(columns="p")


def _get_comparison_verdicts(run: Run, target: Target) -> dict[str, str]:
    """Return each model's verdict in its own analysis, under the same settings."""
    name, evaluations = target.name, {}
    with suppress(Unavailable):
        evaluations["pooled"] = evaluate_pooled(run).evaluations.get(name)
    if target.kind == "score" and "blind" in list_controls(run):
        with suppress(Unavailable):
            evaluations["pooled, blind"] = evaluate_target(run.with_control("blind"), name)
    with suppress(Unavailable):
        evaluations["neighbours"] = (
            evaluate_score(run)
            if target.kind == "score"
            else evaluate_traits(run).evaluations.get((name, "all"))
        )
    with suppress(Unavailable):
        cells = evaluate_cells(run.with_settings(alpha=None, gamma=None, space=None)).evaluations
        for space in list_default_spaces(run.study):
            evaluations[f"SR, {space}"] = cells.get((name, space))
    return {model: one.verdict.value for model, one in evaluations.items() if one is not None}
