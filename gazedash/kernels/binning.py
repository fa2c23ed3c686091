"""Temporal binning: fixations of any duration to sequences of one length."""

from gazedash.arrays import Floats, Ints
from gazedash.kernels import kernel

# A midpoint this close to a boundary, as a share of the trial, lies on it: sums of durations
# such as 16.7 ms are not exact.
BOUNDARY_TOLERANCE = 1e-12


@kernel
def bin_by_midpoint(offsets: Ints, duration: Floats, fixation_index: Ints) -> None:
    """Fill `fixation_index` (trials, bins) with the fixation under each bin's midpoint."""
    n_bins = fixation_index.shape[1]
    for trial in range(len(fixation_index)):
        current, last = offsets[trial], offsets[trial + 1] - 1
        total = 0.0
        for fixation in range(current, last + 1):
            total += duration[fixation]
        end = duration[current]
        for bin_index in range(n_bins):
            midpoint = total * ((bin_index + 0.5) / n_bins + BOUNDARY_TOLERANCE)
            while end <= midpoint and current < last:
                current += 1
                end += duration[current]
            fixation_index[trial, bin_index] = current
