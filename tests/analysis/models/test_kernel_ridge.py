"""The closed forms against dense Gaussian algebra."""

import numpy as np
import pytest

from gazedash.analysis.models import ridge
from gazedash.analysis.models.pooled import Link

TRAINING = np.arange(30) < 24


@pytest.fixture(scope="module")
def problem():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(30, 40)) / 40**0.5
    linear = np.column_stack([np.ones(30), rng.normal(size=(30, 2))])
    y = (3 * features[:, 0] + linear[:, 1] + rng.normal(size=30))[TRAINING]
    kernel = features @ features.T
    basis = ridge.decompose_kernel(kernel[:, TRAINING], TRAINING, TRAINING)
    return kernel, basis, linear, (y - y.mean()) / y.std()


def build_covariance(kernel, linear, index):
    """A large prior variance stands for the unpenalized intercept."""
    scale, ratio = ridge.LINEAR_SCALES[index[0]], ridge.VARIANCE_RATIOS[index[1]]
    return np.eye(30) + ratio * kernel + scale * linear[:, 1:] @ linear[:, 1:].T + 1e7


def test_ridge_grid_equals_gaussian_process(problem):
    kernel, basis, linear, y = problem
    grid = ridge.fit_ridge_grid(basis, linear[TRAINING], y, TRAINING)
    expected_likelihood = np.empty(grid.log_likelihood.shape)
    for index in np.ndindex(expected_likelihood.shape):
        covariance = build_covariance(kernel, linear, index)
        dual = np.linalg.solve(covariance[:24, :24], y)
        log_determinant = np.linalg.slogdet(covariance[:24, :24])[1]
        expected_likelihood[index] = -(log_determinant + 23 * np.log(y @ dual)) / 2
        predicted = linear @ grid.linear_weights[index] + basis.scores @ grid.axis_weights[index]
        assert predicted[24:] == pytest.approx(covariance[24:, :24] @ dual, abs=1e-5)
    assert np.ptp(grid.log_likelihood - expected_likelihood) < 1e-5


def test_held_out_residuals_equal_refits(problem):
    kernel, basis, linear, y = problem
    grid, index = ridge.fit_ridge_grid(basis, linear[TRAINING], y, TRAINING), (2, 6)
    clusters = np.append(np.arange(18), [0, 0, 1, 2, 3, 3])
    residuals = ridge.compute_held_out_residuals(
        basis, grid, index, linear[TRAINING], y, TRAINING, clusters
    )
    covariance = build_covariance(kernel, linear, index)[:24, :24]
    for test in clusters == np.arange(18)[:, None]:
        dual = np.linalg.solve(covariance[~test][:, ~test], y[~test])
        expected = y[test] - covariance[test][:, ~test] @ dual
        assert residuals[test] == pytest.approx(expected, abs=1e-5)


def test_average_ridges_equals_dense_average(problem):
    kernel, basis, _, y = problem
    log_likelihoods, predictions = [], []
    for ratio in ridge.VARIANCE_RATIOS:
        covariance = np.eye(24) + ratio * kernel[:24, :24]
        dual = np.linalg.solve(covariance, y)
        log_likelihoods.append(-(np.linalg.slogdet(covariance)[1] + 23 * np.log(y @ dual)) / 2)
        predictions.append(ratio * kernel[24:, :24] @ dual)
    expected = np.average(predictions, axis=0, weights=np.exp(log_likelihoods))
    targets = np.column_stack([y, 5 - 2 * y])
    predicted = ridge.average_ridges([basis], [1.0], targets, TRAINING, ~TRAINING)[0]
    assert predicted == pytest.approx(np.column_stack([expected, -2 * expected]))


@pytest.mark.parametrize("n_references", [24, 10])
def test_decompositions_reproduce_a_low_rank_kernel(n_references):
    features = np.random.default_rng(1).normal(size=(30, 4))
    references = np.arange(30) < n_references
    kernel = features @ features[references].T
    for basis in (
        ridge.decompose_kernel(kernel, TRAINING, references),
        ridge.decompose_features(features, TRAINING, references),
    ):
        scores, weights = basis.scores, np.arange(4.0)
        assert scores @ scores.T == pytest.approx(features @ features.T, abs=1e-5)
        assert scores[:24].T @ scores[:24] == pytest.approx(np.diag(basis.eigenvalues), abs=1e-4)
        dual = basis.compute_dual(weights, TRAINING)
        assert kernel @ dual == pytest.approx(scores @ weights, abs=1e-5)


def test_link_equals_the_posterior_of_two_gaussian_classes():
    base_rate, distance, x = 0.2, 1.5, np.linspace(-3, 4, 9)
    odds = base_rate / (1 - base_rate) * np.exp(distance * x - distance**2 / 2)
    between = base_rate * (1 - base_rate) * distance**2
    slope = between / distance / (1 + between)
    linear = base_rate + slope * (x - base_rate * distance)
    link = Link(3.0, 5.0, 3 + 2 * base_rate, q2=between / (1 + between))
    assert link.apply(3 + 2 * linear) == pytest.approx(3 + 2 * odds / (1 + odds))


def test_link_limits_predictions_to_one_range_beyond_the_training_values():
    assert Link(2.0, 5.0, 3.0).apply(np.array([-9, 6, 1e16])).tolist() == [-1, 6, 8]
