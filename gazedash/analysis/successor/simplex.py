"""Nelder-Mead for a batch of independent searches that advance together.

Each search takes the steps of SciPy's, which evaluates one point at a time and so could share no
work between folds.
"""

from collections.abc import Callable

import numpy as np

from gazedash.arrays import Bools, Floats, Ints
from gazedash.progress import track

# Takes search indices (m,) and points (m, n_dimensions), and returns values (m,).
Objective = Callable[[Ints, Floats], Floats]

MIN_IMPROVEMENT = 1e-13  # a smaller one is a rounding error


def maximize_batch(
    objective: Objective, simplices: Floats, tolerance: float, max_evaluations: int, label: str
) -> Floats:
    """Return (n_searches, n_dimensions) the best point that each search evaluated.

    A search starts from its row of `simplices` (n_searches, n_dimensions + 1, n_dimensions). It
    stops when its vertices and values agree within `tolerance`, or after `max_evaluations`.
    """
    n_searches, n_vertices, _ = simplices.shape
    best, highest = simplices[:, 0].copy(), np.full(n_searches, -np.inf)
    n_evaluations = np.zeros(n_searches, int)
    searches = np.arange(n_searches)  # those that have not stopped

    def evaluate(points: Floats, is_requested: Bools | bool = True) -> Floats:
        """Evaluate one point per running search; -inf where it is not requested."""
        rows = np.flatnonzero(is_requested & (n_evaluations[searches] < max_evaluations))
        results = np.full(len(points), -np.inf)
        if len(rows):
            results[rows] = objective(searches[rows], points[rows])
        n_evaluations[searches[rows]] += 1
        is_better = results > highest[searches] + MIN_IMPROVEMENT
        best[searches[is_better]] = points[is_better]
        highest[searches[is_better]] = results[is_better]
        return results

    values = np.column_stack([evaluate(simplices[:, vertex]) for vertex in range(n_vertices)])
    for _ in track(range(max_evaluations), label):
        if not len(searches):
            continue  # completes the progress bar
        order = np.argsort(-values, axis=1, kind="stable")
        values = np.take_along_axis(values, order, axis=1)
        simplices = np.take_along_axis(simplices, order[:, :, None], axis=1)
        extent = np.abs(simplices - simplices[:, :1]).max(axis=(1, 2))
        is_running = np.maximum(extent, values[:, 0] - values[:, -1]) > tolerance
        is_running &= n_evaluations[searches] < max_evaluations
        searches, simplices, values = (
            searches[is_running],
            simplices[is_running],
            values[is_running],
        )

        centroid, worst = simplices[:, :-1].sum(axis=1) / (n_vertices - 1), simplices[:, -1]
        reflected = 2 * centroid - worst
        reflected_value = evaluate(reflected)
        expands, contracts = reflected_value > values[:, 0], reflected_value <= values[:, -2]
        is_outside = reflected_value > values[:, -1]
        step = np.where(expands, 2, np.where(is_outside, 0.5, -0.5))[:, None]
        candidate = (1 + step) * centroid - step * worst
        value = evaluate(candidate, expands | contracts)
        is_accepted = np.where(
            expands,
            value > reflected_value,
            np.where(is_outside, value >= reflected_value, value > values[:, -1]),
        )
        shrinks = contracts & ~is_accepted
        simplices[~shrinks, -1] = np.where(is_accepted[:, None], candidate, reflected)[~shrinks]
        values[~shrinks, -1] = np.where(is_accepted, value, reflected_value)[~shrinks]
        for vertex in range(1, n_vertices):
            simplices[shrinks, vertex] = 0.5 * (simplices[shrinks, 0] + simplices[shrinks, vertex])
            values[shrinks, vertex] = evaluate(simplices[:, vertex], shrinks)[shrinks]
    return best
