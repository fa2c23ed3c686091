"""Calibration offsets: the shift that aligns a participant's fixations with the others'.

The log-likelihood of a participant's fixations under the other participants' kernel density is
summed over items on a grid of shifts, and maximized. No outcome is used. Lengths are relative to
the longer side of the screen.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gazedash.arrays import Bools, Floats, Ints
from gazedash.errors import Unavailable
from gazedash.study import Gaze, Study

GRID_CELLS = 100  # along the longer side
BANDWIDTH_CELLS = 2.0  # the SD of the Gaussian kernel
MAX_SHIFT_CELLS = 15
UNIFORM_WEIGHT = 0.1  # of a uniform component, which bounds the influence of stray fixations
MAX_FOLDS = 12  # a participant's reference density excludes their whole fold
MIN_CLUSTERS = 5

# An offset is flagged if it passes all three thresholds.
MIN_FLAGGED_CELLS = 2.0
MIN_FLAGGED_Z = 3.5  # distance in robust SDs of all participants' offsets
MIN_LOG_LIKELIHOOD_GAIN = 10.0


@dataclass(frozen=True, eq=False)
class Offsets:
    """Estimated calibration offsets.

    Attributes
    ----------
    shifts : ndarray of shape (n_participants, 2)
        The (dx, dy) in pixels to add to a participant's positions; NaN if it cannot be estimated.
    is_flagged : ndarray of shape (n_participants,)
    """

    shifts: Floats
    is_flagged: Bools


def check_offset_inputs(gaze: Gaze) -> None:
    if not gaze.has_positions:
        raise Unavailable("Calibration offsets need positions. Add x and y to fixations.csv.")
    if (count := len(np.unique(gaze.cluster[gaze.has_gaze]))) < MIN_CLUSTERS:
        raise Unavailable(
            f"Calibration offsets need at least {MIN_CLUSTERS} independent participants with "
            f"fixations; got {count}."
        )


def estimate_offsets(gaze: Gaze) -> Offsets:
    """Estimate every participant's offset, and flag those that stand out.

    If any is flagged, the estimate is repeated against densities in which those are corrected.
    """
    check_offset_inputs(gaze)
    offsets = _estimate_against_reference(gaze, np.zeros((gaze.n_participants, 2)))
    if offsets.is_flagged.any():
        offsets = _estimate_against_reference(gaze, get_corrections(offsets))
    return offsets


def get_corrections(offsets: Offsets) -> Floats:
    """Return the (n_participants, 2) shifts of the flagged participants, and 0 for the rest."""
    return np.where(offsets.is_flagged[:, None], offsets.shifts, 0.0)


@lru_cache(maxsize=4)
def correct_offsets(study: Study, offsets: Offsets) -> Study:
    """Return `study` with the flagged participants' gaze shifted and assigned to AOIs again."""
    return study.shift_gaze(get_corrections(offsets)) if offsets.is_flagged.any() else study


def _estimate_against_reference(gaze: Gaze, reference_shifts: Floats) -> Offsets:
    origin, size = get_extent(gaze)
    cell_size = size.max() / GRID_CELLS
    # The padding keeps shifted participants' off-screen fixations in the grid.
    origin = origin - MAX_SHIFT_CELLS * cell_size
    grid_shape = np.ceil(size / cell_size).astype(int) + 2 * MAX_SHIFT_CELLS
    kernels = [make_gaussian_kernel(length) for length in grid_shape]
    participant_index = gaze.expand_to_fixations(gaze.trial_participant)
    folds = np.unique(gaze.cluster[gaze.has_gaze]).searchsorted(gaze.cluster) % MAX_FOLDS

    window = 2 * MAX_SHIFT_CELLS + 1
    log_likelihood = np.zeros((gaze.n_participants, window, window))
    for item in np.unique(gaze.trial_item):
        fixation_slice = gaze.get_item_fixation_slice(item)
        points = np.column_stack([gaze.x[fixation_slice], gaze.y[fixation_slice]])
        cells = (points - origin) / cell_size
        is_in_grid = ((cells >= 0) & (cells < grid_shape)).all(axis=1)
        cells, owners = cells[is_in_grid], participant_index[fixation_slice][is_in_grid]
        reference_cells = (cells + reference_shifts[owners] / cell_size).clip(0, grid_shape - 1)
        counts = np.zeros((MAX_FOLDS, *grid_shape), np.float32)
        np.add.at(counts, (folds[owners], *reference_cells.astype(int).T), np.float32(1))
        for fold in np.unique(folds[owners]):
            reference_counts = counts.sum(axis=0) - counts[fold]
            if not reference_counts.any():
                continue
            density = kernels[0] @ reference_counts @ kernels[1] / reference_counts.sum()
            floor = np.float32(UNIFORM_WEIGHT * cell_size**2 / size.prod())
            windows = make_likelihood_windows(density / floor)
            in_fold = folds[owners] == fold
            fold_cells = cells[in_fold].astype(int)
            members, starts = np.unique(owners[in_fold], return_index=True)
            for member, own_cells in zip(members, np.split(fold_cells, starts[1:]), strict=True):
                log_likelihood[member] += windows[own_cells[:, 0], own_cells[:, 1]].sum(axis=0)

    shifts, is_flagged = find_shifts(log_likelihood)
    return Offsets(shifts * cell_size, is_flagged)


def make_likelihood_windows(relative_density: Floats) -> Floats:
    """Return (columns, rows, window, window) the log likelihood of each shift of each cell."""
    log_density = np.pad(np.log1p(relative_density), MAX_SHIFT_CELLS)
    return sliding_window_view(log_density, (2 * MAX_SHIFT_CELLS + 1,) * 2)


def find_shifts(log_likelihood: Floats, robust_sd: Floats | None = None) -> tuple[Floats, Bools]:
    """Return the (n, 2) best shifts in cells, and which are large and unusual.

    `robust_sd` (2,) is the scale of a usual shift; by default, that of these shifts.
    """
    peak = log_likelihood.max(axis=(1, 2))
    shifts = np.where(peak[:, None] > 0, _locate_peaks(log_likelihood) - MAX_SHIFT_CELLS, np.nan)
    gain = peak - log_likelihood[:, MAX_SHIFT_CELLS, MAX_SHIFT_CELLS]
    z = np.hypot(*(shifts / (compute_robust_sd(shifts) if robust_sd is None else robust_sd)).T)
    is_outlier = (np.hypot(*shifts.T) >= MIN_FLAGGED_CELLS) & (z >= MIN_FLAGGED_Z)
    return shifts, is_outlier & (gain >= MIN_LOG_LIKELIHOOD_GAIN)


def get_extent(gaze: Gaze) -> tuple[Floats, Floats]:
    """Return the origin and size of the screen, or else of the central 98% of fixations."""
    if gaze.screen:
        return np.zeros(2), np.array(gaze.screen, float)
    low, high = np.nanquantile([gaze.x, gaze.y], [0.01, 0.99], axis=1)
    return low, np.maximum(high - low, (high - low).max() / 10 or 1)


def make_gaussian_kernel(length: int) -> Floats:
    """Return the symmetric (length, length) matrix of a 1-D blur, truncated at 4 SD."""
    z = np.subtract.outer(np.arange(length), np.arange(length)) / BANDWIDTH_CELLS
    weights = np.exp(-(z**2) / 2) * (np.abs(z) <= 4) / (BANDWIDTH_CELLS * np.sqrt(2 * np.pi))
    return weights.astype(np.float32)


def _locate_peaks(surfaces: Floats) -> Floats:
    """Return the (n, 2) maxima of (n, size, size) `surfaces`, by parabolic interpolation."""
    n, size, _ = surfaces.shape
    peaks: Ints = np.column_stack(np.divmod(surfaces.reshape(n, -1).argmax(axis=1), size))
    locations = peaks.astype(float)
    for axis, step in enumerate(np.eye(2, dtype=int)):
        before, center, after = (
            surfaces[np.arange(n), *(peaks + sign * step).clip(0, size - 1).T]
            for sign in (-1, 0, 1)
        )
        curvature = 2 * center - before - after
        is_interior = (peaks[:, axis] % (size - 1) > 0) & (curvature > 0)
        locations[is_interior, axis] += (after - before)[is_interior] / (2 * curvature[is_interior])
    return locations


def compute_robust_sd(shifts: Floats) -> Floats:
    """Return the (2,) SD about 0 of (n, 2) `shifts` in cells, from their median magnitude."""
    estimated = shifts[np.isfinite(shifts[:, 0])]
    median = np.median(np.abs(estimated), axis=0) if len(estimated) else np.zeros(2)
    return np.maximum(1.4826 * median, 1e-6)
