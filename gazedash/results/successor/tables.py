"""The SR tables. A scope setting of None means every measure, the default spaces, and tuning."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from gazedash.analysis.successor.examples import compute_step_lengths
from gazedash.arrays import Floats
from gazedash.errors import Unavailable
from gazedash.results.analysis import Table
from gazedash.results.classification import make_classification_table
from gazedash.results.fit import Evaluation
from gazedash.results.frames import (
    rank_naturally,
)
from gazedash.results.inputs import get_factor, get_states
from gazedash.results.run import Run
from gazedash.results.successor import fits, scope
from gazedash.results.successor.fits import Cell, ModelName
from gazedash.results.targets import Target
from gazedash.results.variables import join_variables
from gazedash.settings import Space
from gazedash.stats.gain import estimate_gain

RowBuilder = Callable[[Run, Target, Space], pd.DataFrame]

BASELINE_MODELS: tuple[ModelName, ...] = ("transitions", "metrics")


def build_fits_table(run: Run) -> pd.DataFrame:
    """Build a row per cell and model. Each model's rows are one family of tests."""
    successor = fits.evaluate_cells(run).evaluations
    baselines = {}
    for model in BASELINE_MODELS:
        with suppress(Unavailable):  # first-order SRs can be equal where longer ones differ
            baselines[model] = fits.evaluate_cells(run, model).evaluations
    rows = []
    for cell, evaluation in sorted(successor.items()):
        rows.append(_build_fit_row(run, cell, "successor", evaluation))
        rows += [
            _build_fit_row(run, cell, model, family[cell])
            | _compare_models(run, evaluation, family[cell])
            for model, family in baselines.items()
            if cell in family
        ]
    return pd.DataFrame(rows)


def build_overview_table(run: Run) -> pd.DataFrame:
    """Build the page's measures × spaces table: the SR model's rows of `sr_fits`."""
    run = scope.with_default_measure_set(run)
    untested = fits.evaluate_cells(run.with_settings(shuffles=0), "metrics").evaluations
    rows = [
        _build_fit_row(run, cell, "successor", evaluation)
        | {"metrics_q2": untested[cell].metrics.q2}
        for cell, evaluation in sorted(fits.evaluate_cells(run).evaluations.items())
    ]
    return pd.DataFrame(rows).drop(columns="model")


def build_weight_rows(run: Run, target: Target, space: Space) -> pd.DataFrame:
    """Build one model's weights, with its components as further columns."""
    model = fits.get_model(run, target, space)
    columns = _flatten_matrices(model.weights, "weight")
    for number, component in enumerate(model.components, 1):
        columns |= _flatten_matrices(component, f"component_{number}")
    return label_rows(pd.DataFrame(columns), target, space)


def build_states_table(run: Run) -> pd.DataFrame:
    def build_rows(space: Space) -> pd.DataFrame:
        sequences = scope.get_state_sequences(run, space)
        columns = {
            "space": space,
            "state": np.arange(1, sequences.n_states + 1),
            "name": get_states(run, space).names,
            "fixations": np.bincount(sequences.state, minlength=sequences.n_states),
        }
        return pd.DataFrame(columns)

    return pd.concat(map(build_rows, sorted(scope.list_spaces_in_scope(run))), ignore_index=True)


def build_features_table(run: Run) -> pd.DataFrame:
    """Build each participant's SR in long form, at `alpha` and `gamma` or else their defaults."""
    study, (alpha, gamma) = run.study, scope.get_fixed_parameters(run)
    ids = np.array(study.participant_ids, object)
    order = rank_naturally(ids).argsort()

    def build_rows(space: Space) -> pd.DataFrame:
        sequences = scope.get_state_sequences(run, space)
        participants, n_states = order[sequences.has_steps[order]], sequences.n_states
        srs = scope.get_participant_srs(run, space, alpha, gamma)[participants]
        cells = _flatten_matrices(srs.reshape(-1, n_states, n_states), "value")
        keys = {"participant": ids[participants].repeat(n_states**2), "space": space}
        return pd.DataFrame(keys | cells | {"alpha": alpha, "gamma": gamma})

    table = pd.concat(map(build_rows, sorted(scope.list_spaces_in_scope(run))), ignore_index=True)
    if table.empty:
        raise Unavailable("No trial has a step from one fixation to the next.")
    return join_variables(table, study)


def build_loadings_table(run: Run) -> pd.DataFrame:
    config = run.full_study.config
    reason = (
        "No measure here is a general factor. Name one and its measures under [factors] in "
        "study.toml."
    )
    rows = []
    for factor in sorted(set(scope.list_measures_in_scope(run)) & set(config.factors)):
        try:
            loadings = get_factor(run, factor).loadings
        except Unavailable as error:
            reason = str(error)
            continue
        rows += [
            (factor, part, loading, part in config.lower_is_better)
            for part, loading in sorted(zip(config.factors[factor], loadings, strict=True))
        ]
    if not rows:
        raise Unavailable(reason)
    return pd.DataFrame(rows, columns=["factor", "part", "loading", "negated"])


def label_rows(rows: pd.DataFrame, target: Target, space: Space) -> pd.DataFrame:
    """Add the columns that say which model `rows` belong to, and what its signs mean."""
    keys = pd.DataFrame({"measure": target.name, "space": space}, index=rows.index)
    level = target.labels[1] if target.labels else ""
    return pd.concat([keys, rows], axis=1).assign(negated=target.is_negated, level=level)


def _build_fit_row(
    run: Run, cell: Cell, model: ModelName, evaluation: Evaluation
) -> dict[str, Any]:
    measure, space = cell
    levels = evaluation.target.split_levels()
    predictions = [fits.get_predictions(run, level, space, model) for level in levels]
    return {
        "measure": measure,
        "space": space,
        "model": model,
        **evaluation.to_row(),
        "tests": evaluation.n_tests,
        "training_r2": np.mean([level.training_r2 for level in predictions]),
        "grid_r": evaluation.statistics[0] if len(evaluation.statistics) > 1 else np.nan,
        "n_clipped": fits.count_clipped(run, evaluation.target, space, model),
        "negated": evaluation.target.is_negated,
    }


def _compare_models(run: Run, successor: Evaluation, baseline: Evaluation) -> dict[str, float]:
    """Estimate the SR model's gain in Q². A group's levels are centered and concatenated."""
    observed = np.array([level.values for level in successor.target.split_levels()])
    mean = observed[:, successor.folds >= 0].mean(axis=1, keepdims=True)
    gain = estimate_gain(
        (observed - mean).ravel(),
        (successor.predicted - mean).ravel(),
        (baseline.predicted - mean).ravel(),
        np.tile(run.gaze.cluster, len(observed)),
    )
    return {"gain": gain.q2, "gain_low": gain.low, "gain_high": gain.high}


def _make_model_table(build_rows: RowBuilder, about: str) -> Table:
    """Make a table of `build_rows` for each cell, and for `level` or else each level of a group."""

    def build_cell(run: Run, target: Target, space: Space) -> pd.DataFrame:
        levels = target.split_levels()
        if len(levels) > 1 and run.settings.level in target.labels:
            levels = [levels[target.labels.index(run.settings.level)]]
        return pd.concat(build_rows(run, level, space) for level in levels)

    def build_table(run: Run) -> pd.DataFrame:
        results = fits.map_cells(run, fits.list_cells(run), build_cell).get_nonempty_results()
        return pd.concat((results[cell] for cell in sorted(results)), ignore_index=True)

    return Table(build_table, about)


def _flatten_matrices(matrices: Floats, name: str) -> dict[str, np.ndarray]:
    """Convert (..., receiver, sender) to long form, ordered by sender and then receiver."""
    sender, receiver = np.indices(matrices.shape)[-2:] + 1
    return {"sender": sender.ravel(), "receiver": receiver.ravel(), name: matrices.mT.ravel()}


def _build_prediction_rows(run: Run, target: Target, space: Space) -> pd.DataFrame:
    model = fits.get_model(run, target, space)
    participants = np.flatnonzero(model.fold >= 0)
    fold = model.fold[participants]
    columns = {
        "participant": [run.study.participant_ids[index] for index in participants],
        "observed": model.observed[participants],
        "predicted": model.predicted[participants],
        "fold": fold + 1,
        "alpha": model.fold_points[fold, 0],
        "gamma": model.fold_points[fold, 1],
        "clipped": model.is_clipped[participants],
    }
    return label_rows(pd.DataFrame(columns).sort_values("participant"), target, space)


def _build_component_rows(run: Run, target: Target, space: Space) -> pd.DataFrame:
    captured = fits.get_model(run, target, space).captured
    rows = pd.DataFrame({"component": np.arange(1, len(captured) + 1), "captured": captured})
    return label_rows(rows, target, space)


def _build_fold_rows(run: Run, target: Target, space: Space) -> pd.DataFrame:
    model = fits.get_model(run, target, space)
    rows = pd.DataFrame(model.fold_points, columns=["alpha", "gamma"])
    rows.insert(0, "fold", rows.index + 1)
    return label_rows(rows.assign(training_r2=model.fold_r2), target, space)


def _build_surface_rows(run: Run, target: Target, space: Space) -> pd.DataFrame:
    surface = fits.get_surface(run, target, space)
    return label_rows(
        pd.DataFrame(surface, columns=["alpha", "gamma", "training_r2"]), target, space
    )


def _build_example_rows(run: Run, target: Target, space: Space) -> pd.DataFrame:
    def join_numbers(numbers: Iterable[int]) -> str:
        return " ".join(map(str, numbers))

    examples, grid_columns = fits.get_examples(run, target, space), run.settings.grid_columns
    rows = pd.DataFrame(
        {
            "scorer": scorer,
            "participant": run.study.participant_ids[example.participant],
            "item": run.study.items[example.item],
            "observed": example.observed,
            "match": example.r,
            "states": join_numbers(example.states + 1),
            "step_lengths": join_numbers(compute_step_lengths(example.states, space, grid_columns)),
        }
        for scorer, example in zip(("high", "low"), examples, strict=True)
    )
    return label_rows(rows, target, space)


def _build_skipped_table(run: Run) -> pd.DataFrame:
    def fit_levels(run: Run, target: Target, space: Space) -> None:
        for level in target.split_levels():
            fits.get_model(run, level, space)

    skipped = fits.map_cells(run, fits.list_cells(run), fit_levels).skipped
    rows = [(*cell, reason) for cell, reason in sorted(skipped.items())]
    return pd.DataFrame(rows, columns=["measure", "space", "reason"])


# `sr_fits` is first: a cell's fit and its permutation test then share their decompositions.
TABLES = {
    "sr_fits": Table(build_fits_table, "The SR model and its two baselines, with their verdicts."),
    "sr_overview": Table(build_overview_table, "The page's measures × spaces table."),
    "sr_predictions": _make_model_table(
        _build_prediction_rows, "Each participant's held-out SR prediction."
    ),
    "sr_weights": _make_model_table(
        build_weight_rows, "Mean weights and mean components, by SR cell."
    ),
    "sr_components": _make_model_table(
        _build_component_rows, "The variance that each mean component captures."
    ),
    "sr_folds": _make_model_table(_build_fold_rows, "Each fold's α, γ and training R²."),
    "sr_surface": _make_model_table(
        _build_surface_rows, "R² on all participants at each α and γ of the grid."
    ),
    "sr_examples": _make_model_table(
        _build_example_rows, "The illustrative high and low scanpaths."
    ),
    "sr_classification": make_classification_table(fits.evaluate_target),
    "sr_features": Table(build_features_table, "Each participant's SR, with the groups joined."),
    "sr_states": Table(build_states_table, "Each state's name, and its number of fixations."),
    "sr_skipped": Table(_build_skipped_table, "Measures and spaces with no fit, and the reasons."),
    "factor_loadings": Table(build_loadings_table, "Each general factor's loadings."),
}
