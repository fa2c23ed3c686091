from dataclasses import asdict

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gazedash.analysis.successor.fitted import FittedSuccessor
from gazedash.errors import InputError
from gazedash.estimators import SuccessorRegressor, SuccessorTransformer, load_samples
from gazedash.results import Run
from gazedash.results.successor.fits import get_model
from gazedash.results.successor.scope import get_participant_srs
from gazedash.results.targets import get_target
from gazedash.settings import SPACES
from gazedash.simulate.null_designs import simulate_design

FIXED = {"alpha": 0.25, "gamma": 0.5}


def simulate(design, n_participants=20):
    return simulate_design(design, seed=0, n_participants=n_participants, effect=1)


@pytest.mark.parametrize(
    ("design", "parameters"),
    [
        ("complete", {"space": "vertical"}),
        ("duplicates", {"space": "roles", "gamma": 0.0}),
        ("lists", {"space": "grid", **FIXED}),
        ("timed", {"space": "aois", "adjust_items": False, "kept_components": 2, **FIXED}),
    ],
    ids=str,
)
def test_cross_val_predict_equals_fused_cross_validation(design, parameters):
    study = simulate(design, n_participants=14)
    X, y = load_samples(study, "ability")
    groups = [sample.cluster for sample in X]
    regressor = SuccessorRegressor(**parameters)
    predicted = cross_val_predict(regressor, X, y, groups=groups, cv=LeaveOneGroupOut())
    run = Run(study).with_settings(**parameters)
    expected = get_model(run, get_target(run, "ability"), parameters["space"]).predicted
    np.testing.assert_allclose(predicted, expected, atol=1e-8)


@pytest.mark.parametrize("space", SPACES)
def test_transform_equals_participant_srs(space):
    study = simulate("timed")
    transformer = SuccessorTransformer(space).set_output(transform="pandas")
    srs = transformer.fit_transform(load_samples(study)[0])
    np.testing.assert_allclose(srs, get_participant_srs(Run(study), space, **FIXED), atol=1e-12)
    assert list(srs.columns[:2]) == ["sr_1_to_1", "sr_2_to_1"]


@pytest.mark.parametrize("space", ["vertical", "hotspots"])
def test_prediction_is_independent_of_batch(space):
    X, y = load_samples(simulate("sparse"), "ability")
    regressor = SuccessorRegressor(space, **FIXED).fit(X[:15], y[:15])
    separate = [regressor.predict([sample])[0] for sample in X[15:]]
    np.testing.assert_allclose(separate, regressor.predict(X)[15:], atol=1e-12)


def test_fitted_state_round_trip(tmp_path):
    X, y = load_samples(simulate("timed"), "ability")
    regressor = SuccessorRegressor("roles", alpha=0.3).fit(X, y)
    expected = regressor.predict(X)
    np.savez(tmp_path / "model.npz", allow_pickle=False, **asdict(regressor.model_))
    regressor.model_ = FittedSuccessor(**np.load(tmp_path / "model.npz"))
    np.testing.assert_array_equal(regressor.predict(X), expected)
    assert regressor.score(X, y) == pytest.approx(regressor.model_.training_r2)


def test_grid_search_selects_informative_space():
    X, y = load_samples(simulate("complete", n_participants=48), "ability")
    pipeline = make_pipeline(SuccessorTransformer(), StandardScaler(), Ridge(10))
    grid = {
        "successortransformer__space": ["horizontal", "roles"],
        "successortransformer__gamma": np.array([0, 0.5]),
    }
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(X, y)
    assert search.best_params_["successortransformer__space"] == "roles"
    assert search.best_score_ > 0


def test_parameter_validation():
    X, y = load_samples(simulate("complete"), "ability")
    with pytest.raises(NotFittedError):
        clone(SuccessorRegressor(**FIXED).fit(X, y)).predict(X)
    for estimator, message in [
        (SuccessorRegressor("diagonal"), "space cannot be 'diagonal'"),
        (SuccessorRegressor(gamma=1), "gamma cannot be 1"),
        (SuccessorTransformer(alpha=None), "requires a value for alpha"),
    ]:
        with pytest.raises(InputError, match=message):
            estimator.fit(X, y)
