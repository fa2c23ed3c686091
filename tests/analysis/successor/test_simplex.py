import numpy as np
import pytest
from scipy.optimize import minimize

from gazedash.analysis.successor.simplex import maximize_batch


@pytest.mark.parametrize("max_evaluations", [15, 1000])
@pytest.mark.parametrize("n_dimensions", [1, 2, 3])
def test_each_search_evaluates_scipy_points(n_dimensions, max_evaluations):
    rng = np.random.default_rng(n_dimensions)
    simplices = rng.random((12, n_dimensions + 1, n_dimensions))
    peaks = rng.uniform(-0.2, 1.2, (12, n_dimensions))
    actual, expected = ([[] for _ in peaks] for _ in range(2))

    def evaluate(search, point, history):
        value = np.sin(40 * np.sum(point)) / 20 - np.linalg.norm(point - peaks[search])
        history[search].append((value, *point))
        return value

    def evaluate_batch(searches, points):
        return [evaluate(*pair, actual) for pair in zip(searches, points, strict=True)]

    best = maximize_batch(evaluate_batch, simplices, 1e-4, max_evaluations, "")
    for search, simplex in enumerate(simplices):
        minimize(
            lambda point, search=search: -evaluate(search, point, expected),
            simplex[0],
            method="Nelder-Mead",
            options={"initial_simplex": simplex, "maxfev": max_evaluations},
        )
        np.testing.assert_allclose(actual[search], expected[search], atol=1e-9)
        np.testing.assert_allclose(best[search], max(expected[search])[1:], atol=1e-9)
