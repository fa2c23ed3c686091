"""Each fold's α and γ: the best grid point, refined by Nelder-Mead on the training R²."""

import numpy as np

from gazedash.analysis.successor.grid import get_grid, list_grid_points, search_grid
from gazedash.analysis.successor.interpolation import InterpolatedObjective, is_worth_interpolating
from gazedash.analysis.successor.regression import regress_on_srs
from gazedash.analysis.successor.sample import Sample, SuccessorParameters
from gazedash.analysis.successor.simplex import maximize_batch
from gazedash.analysis.successor.state_sequences import StateSequences
from gazedash.arrays import Floats, Ints

BOUNDS = np.array([[0.001, 0.999], [0.0, 0.999]])  # α, γ
INITIAL_STEP = 0.05  # half the grid's spacing
TOLERANCE = 1e-4  # in α, γ and R²
MAX_EVALUATIONS = 200


def build_initial_simplex(start: Floats) -> Floats:
    """Return `start` (n_dimensions,), and one step from it towards 0.5 along each axis."""
    steps = np.diag(np.where(start < 0.5, INITIAL_STEP, -INITIAL_STEP))
    return np.vstack([start, start + steps])


def tune_parameters(
    sequences: StateSequences,
    sample: Sample,
    unit_deviations: Floats,
    parameters: SuccessorParameters,
) -> Floats:
    """Return (n_folds + 1, 2) each training set's α and γ. A fixed parameter keeps its value."""
    grid_points = list_grid_points(parameters)
    if len(grid_points) == 1:
        return grid_points.repeat(len(unit_deviations), axis=0)
    tuned = grid_points[search_grid(get_grid(sequences, sample, parameters), unit_deviations)]
    is_free = np.array([parameters.alpha is None, parameters.gamma is None])
    lower, upper = BOUNDS[is_free].T
    interpolated = None
    if is_worth_interpolating(sequences, sample):
        interpolated = InterpolatedObjective(sequences, sample, unit_deviations, parameters)

    def compute_objective(folds: Ints, free_values: Floats) -> Floats:
        points = tuned[folds]
        points[:, is_free] = free_values
        # A point out of bounds is the worst. Clipping it would collapse the simplex onto the edge.
        is_inside = ((lower <= free_values) & (free_values <= upper)).all(axis=1)
        r2 = np.where(is_inside, np.nan, -np.inf)
        if interpolated and is_inside.any():
            r2[is_inside] = interpolated.evaluate(folds[is_inside], points[is_inside])
        if (is_pending := np.isnan(r2)).any():
            r2[is_pending] = regress_on_srs(
                sequences,
                sample,
                unit_deviations,
                parameters,
                folds[is_pending],
                points[is_pending],
            ).r2
        return r2

    simplices = np.array([build_initial_simplex(start) for start in tuned[:, is_free]])
    tuned[:, is_free] = maximize_batch(
        compute_objective, simplices, TOLERANCE, MAX_EVALUATIONS, "Tuning α and γ"
    )
    return tuned
