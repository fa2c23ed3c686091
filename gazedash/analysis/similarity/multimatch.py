"""MultiMatch (Dewhurst et al., 2012) without simplification, as multimatch-gaze computes it."""

from functools import partial

import numpy as np
from numba.extending import register_jitable

from gazedash.analysis.sequences import Sequences
from gazedash.analysis.similarity.protocol import (
    Scanpaths,
    SimilarityMeasure,
    check_screen_positions,
)
from gazedash.arrays import Floats, Ints
from gazedash.kernels import kernel
from gazedash.study import Gaze

DIMENSIONS = ("vector", "direction", "length", "position", "duration")
MIN_FIXATIONS = 3
# The rows of a saccade array: the fixation that it leaves, and its vector.
X, Y, DURATION, DX, DY, AMPLITUDE, ANGLE = range(7)


def encode(gaze: Gaze, _sequences: Sequences | None) -> Scanpaths:
    """Keep x, y and duration of the fixations that have a position."""
    has_position = np.isfinite(gaze.x)
    fixations = np.column_stack([gaze.x, gaze.y, gaze.duration_ms])[has_position]
    offsets = np.append(0, np.cumsum(has_position))[gaze.offsets]
    return Scanpaths("multimatch", fixations, offsets, screen=gaze.screen)


def compute_dimensions(rows: Scanpaths, columns: Scanpaths) -> Floats:
    """Return (rows, columns, 5) similarities; NaN where a scanpath has under MIN_FIXATIONS."""
    assert rows.screen is not None
    medians = np.full((len(rows), len(columns), len(DIMENSIONS)), np.nan)
    _compare_all(
        _compute_saccades(rows), rows.offsets, _compute_saccades(columns), columns.offsets, medians
    )
    diagonal = np.hypot(*rows.screen)
    return 1 - medians / [2 * diagonal, np.pi, diagonal, diagonal, 1]


def compute_scores(rows: Scanpaths, columns: Scanpaths) -> Floats:
    return np.nan_to_num(compute_dimensions(rows, columns).mean(axis=2))


def _compute_saccades(scanpaths: Scanpaths) -> Floats:
    """Return (7, fixations). The vector of a scanpath's last fixation has no meaning."""
    x, y, duration = scanpaths.elements.T
    dx, dy = np.roll(x, -1) - x, np.roll(y, -1) - y
    return np.array([x, y, duration, dx, dy, np.sqrt(dx**2 + dy**2), np.arctan2(dy, dx)])


@kernel
def _compare_all(
    rows: Floats, row_offsets: Ints, columns: Floats, column_offsets: Ints, medians: Floats
) -> None:
    """Fill `medians` (rows, columns, 5) with the median differences along each pair's path."""
    for row in range(len(row_offsets) - 1):
        for column in range(len(column_offsets) - 1):
            a, b = row_offsets[row], column_offsets[column]
            n_a, n_b = row_offsets[row + 1] - a, column_offsets[column + 1] - b
            if min(n_a, n_b) < MIN_FIXATIONS:
                continue
            first, second = rows, columns
            # Paths can tie. One order for each pair keeps the result symmetric even then.
            if _is_greater(first, a, n_a, second, b, n_b):
                first, a, n_a, second, b, n_b = second, b, n_b, first, a, n_a
            cost = _accumulate_costs(first, a, n_a - 1, second, b, n_b - 1)
            differences, n_steps = _trace_differences(first, a, second, b, cost)
            for dimension in range(len(differences)):
                medians[row, column, dimension] = np.median(differences[dimension, :n_steps])


@register_jitable
def _is_greater(first: Floats, a: int, n_a: int, second: Floats, b: int, n_b: int) -> bool:
    """Compare two scanpaths by length, and then lexicographically."""
    if n_a != n_b:
        return n_a > n_b
    for i in range(n_a):
        for field in range(DURATION + 1):
            if first[field, a + i] != second[field, b + i]:
                return first[field, a + i] > second[field, b + i]
    return False


@register_jitable
def _accumulate_costs(first: Floats, a: int, n_a: int, second: Floats, b: int, n_b: int) -> Floats:
    """Return (n_a, n_b): the least sum of vector differences on a path to each pair of saccades."""
    cost = np.empty((n_a, n_b))
    dx, dy = second[DX, b : b + n_b], second[DY, b : b + n_b]
    for i in range(n_a):
        own_dx, own_dy = first[DX, a + i], first[DY, a + i]
        for j in range(n_b):
            cost[i, j] = np.sqrt((own_dx - dx[j]) ** 2 + (own_dy - dy[j]) ** 2)
    cost[0, 0] = 0.0
    for j in range(1, n_b):
        cost[0, j] += cost[0, j - 1]
    for i in range(1, n_a):
        diagonal = cost[i - 1, 0]
        left = cost[i, 0] = cost[i, 0] + diagonal
        for j in range(1, n_b):
            up = cost[i - 1, j]
            left = cost[i, j] = cost[i, j] + min(min(diagonal, up), left)
            diagonal = up
    return cost


@register_jitable
def _trace_differences(
    first: Floats, a: int, second: Floats, b: int, cost: Floats
) -> tuple[Floats, int]:
    """Return the (5, steps) differences along the cheapest path, and how many steps it has."""
    i, j, n_steps = cost.shape[0] - 1, cost.shape[1] - 1, 0
    differences = np.empty((len(DIMENSIONS), i + j + 1))
    while i >= 0:
        p, q = a + i, b + j
        angle = abs(first[ANGLE, p] - second[ANGLE, q])
        duration_a, duration_b = first[DURATION, p], second[DURATION, q]
        differences[0, n_steps] = np.sqrt(
            (first[DX, p] - second[DX, q]) ** 2 + (first[DY, p] - second[DY, q]) ** 2
        )
        differences[1, n_steps] = min(angle, 2 * np.pi - angle)
        differences[2, n_steps] = abs(first[AMPLITUDE, p] - second[AMPLITUDE, q])
        differences[3, n_steps] = np.sqrt(
            (first[X, p] - second[X, q]) ** 2 + (first[Y, p] - second[Y, q]) ** 2
        )
        differences[4, n_steps] = abs(duration_a - duration_b) / max(duration_a, duration_b)
        n_steps += 1
        if j == 0:
            i -= 1
        elif i == 0:
            j -= 1
        elif cost[i - 1, j - 1] <= min(cost[i - 1, j], cost[i, j - 1]):
            i, j = i - 1, j - 1
        elif cost[i - 1, j] <= cost[i, j - 1]:
            i -= 1
        else:
            j -= 1
    return differences, n_steps


MEASURE = SimilarityMeasure(
    name="multimatch",
    label="MultiMatch",
    description="Similarity was the mean of MultiMatch's vector, direction, length, position and "
    "duration similarities (Dewhurst et al., 2012), without simplification; a scanpath of fewer "
    f"than {MIN_FIXATIONS} fixations had a similarity of 0.",
    citation="Dewhurst, R., Nyström, M., Jarodzka, H., Foulsham, T., Johansson, R., & Holmqvist, "
    "K. (2012). It depends on how you look at it: Scanpath comparison in multiple dimensions with "
    "MultiMatch, a vector-based approach. Behavior Research Methods, 44(4), 1079–1100.",
    encode=encode,
    compute_scores=compute_scores,
    block_size=16,
    check_requirements=partial(check_screen_positions, "MultiMatch"),
    dimensions=DIMENSIONS,
    compute_dimensions=compute_dimensions,
)
