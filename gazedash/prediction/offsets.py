"""Calibration offsets of new participants, each estimated against the training gaze alone."""

from collections.abc import Sequence

import msgspec
import numpy as np

from gazedash.analysis import offsets
from gazedash.analysis.offsets import MAX_SHIFT_CELLS, Offsets
from gazedash.arrays import Floats, Ints
from gazedash.study import Study


class OffsetReference(msgspec.Struct, frozen=True):
    """The corrected training fixations as one histogram per item, pooled over participants."""

    origin: Floats  # (2,) pixels
    cell_size: float
    uniform_density: float  # per cell
    offset_sd: Floats  # (2,) the robust SD of the training offsets, in cells
    counts: dict[str, Ints]  # by item: (columns, rows)


def build_offset_reference(
    corrected: Study, estimate: Offsets, items: Sequence[str]
) -> OffsetReference:
    origin, size = offsets.get_extent(corrected.gaze)
    cell_size = float(size.max() / offsets.GRID_CELLS)
    shape = np.ceil(size / cell_size).astype(int) + 2 * MAX_SHIFT_CELLS
    reference = OffsetReference(
        origin - MAX_SHIFT_CELLS * cell_size,
        cell_size,
        float(offsets.UNIFORM_WEIGHT * cell_size**2 / size.prod()),
        offsets.compute_robust_sd(estimate.shifts / cell_size),
        {item: np.zeros(shape, np.int32) for item in items},
    )
    for item, counts in reference.counts.items():
        np.add.at(counts, tuple(_locate_fixations(reference, corrected, item)[0].T), 1)
    return reference


def estimate_corrections(reference: OffsetReference, study: Study) -> Floats:
    """Return (n_participants, 2) pixels to add; 0 unless the offset would be flagged."""
    window = 2 * MAX_SHIFT_CELLS + 1
    log_likelihood = np.zeros((study.gaze.n_participants, window, window))
    for item in study.items:
        if (counts := reference.counts.get(item)) is None or not counts.any():
            continue
        x_kernel, y_kernel = map(offsets.make_gaussian_kernel, counts.shape)
        density = x_kernel @ counts @ y_kernel / counts.sum()
        windows = offsets.make_likelihood_windows(density / reference.uniform_density)
        cells, participants = _locate_fixations(reference, study, item)
        for participant in np.unique(participants):
            log_likelihood[participant] += windows[*cells[participants == participant].T].sum(0)
    shifts, is_flagged = offsets.find_shifts(log_likelihood, reference.offset_sd)
    return np.where(is_flagged[:, None], shifts * reference.cell_size, 0.0)


def _locate_fixations(reference: OffsetReference, study: Study, item: str) -> tuple[Ints, Ints]:
    """Return the (n, 2) cells and (n,) participants of the item's fixations inside the grid."""
    gaze = study.gaze
    fixation_slice = gaze.get_item_fixation_slice(study.items.index(item))
    points = np.column_stack([gaze.x[fixation_slice], gaze.y[fixation_slice]])
    cells = (points - reference.origin) / reference.cell_size
    is_inside = ((cells >= 0) & (cells < reference.counts[item].shape)).all(axis=1)
    participants = gaze.expand_to_fixations(gaze.trial_participant)[fixation_slice]
    return cells[is_inside].astype(int), participants[is_inside]
