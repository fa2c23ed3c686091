"""From a study to a `FittedModel`: its verdict, its estimator, and its intervals."""

import math
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from os import PathLike
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from gazedash.analysis.models.splits import check_target_values, make_cv_splits
from gazedash.arrays import Floats
from gazedash.cache import get_default_store
from gazedash.errors import InputError
from gazedash.estimators import ScanpathNeighborsRegressor, SuccessorRegressor
from gazedash.formatting import format_list
from gazedash.prediction.intervals import calibrate_intervals, resolve_coverage
from gazedash.prediction.metadata import MODEL_NAMES, Metadata, ModelName
from gazedash.prediction.model import FittedModel
from gazedash.prediction.preprocessing import build_preprocessing
from gazedash.prediction.regressors import STATE_TYPES, Regressors
from gazedash.results import Run
from gazedash.results.alignment import check_similarity_requirements, get_alphabet
from gazedash.results.evaluation import Claim, evaluate
from gazedash.results.fit import Evaluation
from gazedash.results.models.pooled import get_feature_settings, make_pooled_claim
from gazedash.results.successor.fits import get_predictor
from gazedash.results.successor.scope import get_default_space
from gazedash.results.targets import Target, get_target
from gazedash.results.traits.fits import predict_trait
from gazedash.results.validation import validate_settings
from gazedash.settings import DEFAULTS, FIELD_TYPES
from gazedash.study import Study, load_study


def fit_model(
    study: Study | str | PathLike[str],
    measure: str,
    model: str = "pooled",
    *,
    coverage: float | None = None,
    **settings: Any,
) -> FittedModel:
    """Fit a model on all participants, to predict new ones from their gaze.

    The model is cross-validated and tested as on the dashboard's pages, as a family of one. A new
    participant has no outcomes, so the score is predicted and tested like any other measure.

    Parameters
    ----------
    study : Study or path
        At least 12 independent participants need fixations and a value of `measure`.
    measure : str
        A measure, a general factor, a group, or "score".
    model : {"pooled", "neighbours", "successor"}, default "pooled"
    coverage : float, optional
        The share of new participants whose interval should hold their value. By default 0.95, or
        with under 19 independent participants the most that they support.
    **settings
        Any setting, such as `covariates`, `window_end_ms`, `k` or `space`. Only the pooled model
        uses covariates to predict; for the others they join the baseline of the verdict.

    Returns
    -------
    FittedModel

    Raises
    ------
    InputError
        For an unknown measure, model or setting.
    Unavailable
        If the study cannot support the model.

    Examples
    --------
    >>> model = gazedash.fit_model(study, "band", model="neighbours", folds=3)
    >>> model.metadata.levels
    ('high', 'low')
    >>> bool(model.predict(study)["predicted"].between(0, 1).all())
    True
    """
    if model not in MODEL_NAMES:
        raise InputError(f"model must be one of {format_list(MODEL_NAMES)}; got {model!r}.")
    if not measure:
        raise InputError(f"measure must name a measure, a group or score; got {measure!r}.")
    DEFAULTS.with_changes({name: None for name in settings if name not in FIELD_TYPES})
    study = study if isinstance(study, Study) else load_study(study)
    resolved = validate_settings(study, settings | {"measure": measure, "measure_set": None})
    assert resolved.measure is not None
    run = Run(study, resolved, get_default_store())
    with threadpool_limits(1):
        return _fit_target(run, get_target(run, resolved.measure), model, coverage)


def _fit_target(run: Run, target: Target, model: ModelName, coverage: float | None) -> FittedModel:
    study, settings, gaze = run.study, run.settings, run.study.gaze
    is_training = gaze.has_gaze & np.isfinite(target.values)
    values, clusters = target.values[is_training], gaze.cluster[is_training]
    check_target_values(values, clusters)
    coverage = resolve_coverage(coverage, len(np.unique(clusters)))
    has_trial = (gaze.trial_index[is_training] >= 0).any(axis=0)
    items = tuple(study.items[index] for index in np.flatnonzero(has_trial))
    covariates = sorted(set(settings.covariates) - {target.name}) if model == "pooled" else []
    preprocessing = build_preprocessing(run, covariates, items)
    samples = preprocessing.build_samples(study)
    samples = [samples[index] for index in np.flatnonzero(is_training[gaze.has_gaze])]

    parameters, evaluation = _evaluate_model(run, target, model)
    levels, targets = _encode_target(study, target)
    fit = partial(Regressors.fit, model, parameters)
    strata = None if target.strata is None else target.strata[is_training]
    splits = make_cv_splits(values, clusters, settings.folds, settings.seed, strata)
    targets = targets[is_training]
    calibration = calibrate_intervals(fit, samples, targets, splits, coverage, settings.seed)
    figures = {name: one for name, one in evaluation.to_row().items() if name != "verdict"}
    histograms = " For offset correction, it holds each item's histogram of all fixations."
    metadata = Metadata(
        model=model,
        measure=target.name,
        levels=levels,
        study_name=study.name,
        is_simulated=study.config.simulated,
        gazedash_version=version("gazedash"),
        n_participants=len(samples),
        items=items,
        parameters=parameters,
        fit={name: None if math.isnan(one) else one for name, one in figures.items()},
        verdict=evaluation.verdict,
        verdict_text=evaluation.describe(f"the {model} model"),
        training_data="The model holds no participant id. It holds the names of the study, its "
        f"items and AOIs, quantiles of the held-out errors, {STATE_TYPES[model].TRAINING_DATA}."
        + (histograms if settings.correct_offsets else ""),
    )
    return FittedModel(metadata, calibration, preprocessing, fit(samples, targets))


def _evaluate_model(
    run: Run, target: Target, model: ModelName
) -> tuple[dict[str, Any], Evaluation]:
    """Return the estimator's parameters, and the evaluation of the model that they define."""
    # As a measure, a score is predicted without outcomes. It keeps the score's shared baseline.
    gaze_only = replace(target, kind="measure") if target.kind == "score" else target
    if model == "pooled":
        parameters = get_feature_settings(run)
        evaluation = evaluate(run, make_pooled_claim(gaze_only), "model_shuffles")
    elif model == "neighbours":
        check_similarity_requirements(run)
        parameters = _get_settings(run, ScanpathNeighborsRegressor().get_params())
        parameters["alphabet"] = get_alphabet(run)
        evaluation = evaluate(run, Claim(predict_trait, gaze_only))
    else:
        space = run.settings.space or get_default_space(run.full_study)
        parameters = _get_settings(run, SuccessorRegressor().get_params()) | {"space": space}
        evaluation = evaluate(run, Claim(get_predictor(space), gaze_only))
    return parameters, replace(evaluation, target=target)


def _get_settings(run: Run, defaults: dict[str, Any]) -> dict[str, Any]:
    return {name: getattr(run.settings, name) for name in defaults}


def _encode_target(study: Study, target: Target) -> tuple[tuple[str, ...], Floats]:
    """Return a group's sorted levels and (n_participants, n_levels) indicators of them.

    Any other target has no levels, and (n_participants, 1) values in their recorded sign.
    """
    if target.kind != "group" or target.strata is None:
        sign = -1 if target.is_negated and target.name in study.measures else 1
        return (), sign * target.values[:, None]
    is_text = target.name in study.participant_labels
    levels = sorted(target.labels, key=str.casefold if is_text else float)
    codes = [target.labels.index(level) for level in levels]
    return tuple(levels), (target.strata[:, None] == codes).astype(float)
