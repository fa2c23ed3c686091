import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline

from gazedash.errors import InputError
from gazedash.estimators import ScanpathNeighborsRegressor, load_samples
from gazedash.results import scores, traits
from gazedash.results.targets import get_target
from gazedash.simulate.null_designs import simulate_design
from tests.reference_neighbors import make_random_run


@pytest.fixture(scope="module")
def samples():
    return load_samples(simulate_design("timed", 0, 36, 6, effect=2), "ability")


def predict_held_out(estimator, X, y):
    clusters = [sample.cluster for sample in X]
    return cross_val_predict(estimator, X, y, groups=clusters, cv=LeaveOneGroupOut())


@pytest.mark.parametrize(
    "parameters",
    [
        {"k": 3, "alignment": "local"},
        {"k": 30, "alignment": "global", "alphabet": "grid"},
        {"k": 2, "alignment": "scanmatch"},
        {"k": 4, "alignment": "multimatch"},
    ],
)
def test_cross_val_predict_equals_fused_cross_validation(parameters):
    run = make_random_run(0, 20, 4, cluster_column="family", **parameters)
    study, estimator = run.study, ScanpathNeighborsRegressor(bins=6, **parameters)
    expected = traits.fits.predict_trait(run, get_target(run, "trait"), 0).predicted
    actual = predict_held_out(estimator, *load_samples(study, "trait"))
    np.testing.assert_allclose(actual, expected[np.isfinite(expected)], atol=1e-12)

    X, outcomes = load_samples(study, "outcomes")
    assert len(X) == len(study.participant_ids)
    actual = np.where(np.isnan(outcomes), np.nan, predict_held_out(estimator, X, outcomes))
    np.testing.assert_allclose(actual, scores.fits.get_trial_predictions(run).predicted, atol=1e-12)


def test_grid_search_over_pipeline(samples):
    grid = {"scanpathneighborsregressor__k": np.array([1, 9])}
    search = GridSearchCV(
        make_pipeline(ScanpathNeighborsRegressor()), grid, cv=3, error_score="raise"
    )
    search.fit(*samples)
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    assert search.best_score_ > 0.2


@pytest.mark.parametrize("alphabet", [None, "hotspots"])
def test_prediction_ignores_other_queries(samples, alphabet):
    X, y = samples
    estimator = ScanpathNeighborsRegressor(alphabet=alphabet).fit(X[:30], y[:30])
    separately = [estimator.predict([sample])[0] for sample in X[30:]]
    np.testing.assert_allclose(separately, estimator.predict(X[30:]), atol=1e-12)


def test_score_of_outcomes_uses_attempted_trials():
    X, outcomes = load_samples(simulate_design("timed", 0, 20, 6), "outcomes")
    estimator = ScanpathNeighborsRegressor(k=1).fit(X, outcomes)
    assert estimator.score(X, outcomes) == pytest.approx(1)


def test_invalid_input_is_rejected(samples):
    X, y = samples
    with pytest.raises(NotFittedError):
        ScanpathNeighborsRegressor().predict(X)
    with pytest.raises(InputError, match="k cannot be 0"):
        ScanpathNeighborsRegressor(k=0).fit(X, y)
    with pytest.raises(InputError, match="one column per item"):
        ScanpathNeighborsRegressor().fit(X, y[:, None])
