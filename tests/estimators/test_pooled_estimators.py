from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_predict
from sklearn.pipeline import Pipeline

from gazedash.analysis.features import protocol
from gazedash.analysis.models import splits
from gazedash.analysis.models.predictor import PooledPredictor
from gazedash.cache import codec
from gazedash.errors import InputError
from gazedash.estimators import PooledGazeClassifier, PooledGazeRegressor, load_samples
from gazedash.results import Run
from gazedash.results.memory import clear_memory_cache
from gazedash.results.models.pooled import get_feature_settings, predict_pooled
from gazedash.results.targets import get_target
from gazedash.simulate.null_designs import simulate_design, simulate_design_tables
from gazedash.study import Study, assemble


def make_study(design="timed", seed=0, n_participants=24):
    """Add a group of two levels, and a measure with missing values."""
    tables = simulate_design_tables(design, seed, n_participants, 6, effect=1)
    ability = tables.participants["ability"]
    participants = tables.participants.assign(
        level=np.where(ability > ability.median(), "high", "low"),
        partial=ability.where(np.arange(len(ability)) % 6 > 0),
    )
    return assemble(replace(tables, participants=participants))


def assert_fused_equals_estimator(run, measure, covariates=(), tolerance=1e-7):
    fused = predict_pooled(run, get_target(run, measure), 0)
    is_fitted = fused.folds >= 0
    X, y = load_samples(run.study, measure, covariates)
    folds, settings = PredefinedSplit(fused.folds[is_fitted]), get_feature_settings(run)
    if measure == "level":
        estimator = PooledGazeClassifier(**settings)
        predicted = cross_val_predict(estimator, X, y, cv=folds, method="predict_proba")[:, 1]
    else:
        predicted = cross_val_predict(PooledGazeRegressor(**settings), X, y, cv=folds)
    assert np.std(predicted) > 0.05
    assert predicted == pytest.approx(fused.predicted[is_fitted], abs=tolerance)


@pytest.fixture(scope="module")
def fitted():
    X, y = load_samples(make_study(n_participants=40), "ability")
    return PooledGazeRegressor().fit(X, y), X, y


@pytest.mark.parametrize(
    ("design", "measure", "settings"),
    [
        ("complete", "level", {}),
        ("timed", "partial", {"covariates": ("noise",)}),
        ("lists", "ability", {"alignment": "multimatch"}),
        ("sparse", "ability", {"adjust_items": False, "alphabet": "grid"}),
        ("sessions", "level", {}),
        ("data_loss", "ability", {}),
    ],
)
def test_fused_cross_validation_equals_estimator(design, measure, settings, monkeypatch):
    monkeypatch.setattr(protocol, "BATCH_TRIAL_COUNT", 40)
    run = Run(make_study(design)).with_settings(folds=3, **settings)
    assert_fused_equals_estimator(run, measure, settings.get("covariates", ()))


def test_fused_cross_validation_equals_estimator_with_fewer_references(monkeypatch):
    monkeypatch.setattr(splits, "MAX_REFERENCES", 14)
    run = Run(make_study("duplicates", 1, 36)).with_settings(folds=3)
    assert_fused_equals_estimator(run, "ability", tolerance=1e-4)
    clear_memory_cache()

    X, y = load_samples(run.study, "ability")
    forward, backward = (PooledGazeRegressor().fit(X[::step], y[::step]) for step in (1, -1))
    assert forward.predict(X) == pytest.approx(backward.predict(X), abs=1e-4)
    assert forward.score(X, y) > 0.3


def test_prediction_is_independent_of_other_participants(fitted):
    model = fitted[0]
    X = load_samples(make_study(seed=1))[0][:5]
    assert [model.predict([one])[0] for one in X] == pytest.approx(model.predict(X), abs=1e-10)


@pytest.mark.filterwarnings("ignore::gazedash.study.DataQualityWarning")
def test_prediction_for_another_study_maps_items_and_aois_by_name(fitted):
    model, X, _ = fitted
    tables = simulate_design_tables("timed", 0, 40, 6, effect=1)
    fixations = tables.fixations[tables.fixations["item"] != "item00"]
    aois = tables.aois[tables.aois["item"] != "item00"]
    extra = aois.iloc[:1].assign(aoi="a margin", left=0, top=0, right=1, bottom=1, role="other")
    other = Study.from_dataframes(fixations, aois=pd.concat([aois, extra]), screen=(1000, 800))
    same = Study.from_dataframes(fixations, tables.trials, aois=tables.aois, screen=(1000, 800))
    assert other.items != same.items == X[0].schema.items
    assert model.predict(load_samples(other)[0]) == pytest.approx(
        model.predict(load_samples(same)[0])
    )


def test_fit_is_invariant_to_sample_order_and_target_units(fitted):
    model, X, y = fitted
    rescaled = clone(model).fit(X[::-1], 1e6 - 1e3 * y[::-1])
    assert (1e6 - rescaled.predict(X)) / 1e3 == pytest.approx(model.predict(X), abs=1e-7)


def test_predictor_codec_round_trip(fitted):
    model, X, _ = fitted
    data = codec.encode(model.predictors_[0])
    assert X[0].participant_id.encode() not in data
    restored = clone(model)
    restored.schema_, restored.covariate_names_ = model.schema_, ()
    restored.predictors_ = [codec.decode(data, PooledPredictor)]
    assert restored.predict(X).tolist() == model.predict(X).tolist()


def test_grid_search_over_a_pipeline(fitted):
    _, X, y = fitted
    pipeline = Pipeline([("model", PooledGazeRegressor())])
    search = GridSearchCV(pipeline, {"model__bins": np.array([5, 20])}, cv=2).fit(X, y)
    assert search.best_score_ > 0.2
    assert len(set(search.cv_results_["mean_test_score"])) == 2


def test_classifier_with_three_classes(fitted):
    _, X, y = fitted
    labels = np.array(["low", "middle", "high"])[np.digitize(y, np.quantile(y, [1 / 3, 2 / 3]))]
    model = PooledGazeClassifier().fit(X, labels)
    assert model.classes_.tolist() == ["high", "low", "middle"]
    assert model.predict_proba(X).sum(axis=1) == pytest.approx(1)
    assert model.score(X, labels) > 0.6


@pytest.mark.parametrize(
    ("columns", "screen"),
    [(["x", "y"], None), (["x", "y"], (1000, 800)), (["aoi", "duration_ms"], None)],
)
def test_fit_with_minimal_columns(columns, screen):
    study = simulate_design("complete", 0, 40, 6, effect=1.5)
    fixations = study.fixations[["participant", "item", *columns]]
    participants = study.measures.assign(participant=study.participant_ids)
    minimal = Study.from_dataframes(fixations, participants=participants, screen=screen)
    X, y = load_samples(minimal, "ability")
    assert PooledGazeRegressor().fit(X[:28], y[:28]).score(X[28:], y[28:]) > 0.3


def test_invalid_inputs_raise(fitted):
    model, X, y = fitted
    fixations = simulate_design_tables("complete", 0, 4, 7).fixations
    aois = simulate_design_tables("complete", 0, 4, 7).aois
    for screen, message in (((1000, 800), "item06"), ((1920, 1080), "screen must be")):
        with pytest.raises(InputError, match=message):
            model.predict(
                load_samples(Study.from_dataframes(fixations, aois=aois, screen=screen))[0]
            )
    with pytest.raises(NotFittedError):
        PooledGazeRegressor().predict(X)
    with pytest.raises(InputError, match="sequence of ParticipantGaze"):
        PooledGazeRegressor().fit(np.ones((40, 2)), y)
    with pytest.raises(InputError, match="y must be finite"):
        PooledGazeRegressor().fit(X, y * np.nan)
    with pytest.raises(InputError, match="at least 2 classes"):
        PooledGazeClassifier().fit(X, ["a"] * 40)
    with_covariate = PooledGazeRegressor().fit(*load_samples(make_study(), "ability", ["noise"]))
    with pytest.raises(InputError, match="X lacks 'noise'"):
        with_covariate.predict(X)
