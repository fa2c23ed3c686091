"""Counts for recurrence quantification analysis (Anderson et al., 2013)."""

import numpy as np

from gazedash.arrays import Floats, Ints
from gazedash.kernels import kernel


@kernel
def count_recurrences(x: Floats, y: Floats, offsets: Ints, radius: float) -> Ints:
    """Return (trials, 3) counts of recurrent pairs in the upper triangle of the recurrence plot.

    Trial t is fixations offsets[t]:offsets[t + 1], and a pair recurs at a distance of at most
    `radius`. The columns count all such pairs, those on diagonal lines, and those on horizontal
    plus those on vertical lines. A line has at least two pairs.
    """
    counts = np.zeros((len(offsets) - 1, 3), np.int64)
    for trial in range(len(counts)):
        start, n = offsets[trial], offsets[trial + 1] - offsets[trial]
        # Three consecutive rows of the plot. Fixation j is column j + 1, so both ends are zeros.
        previous = np.zeros(n + 2, np.uint8)
        current = np.zeros(n + 2, np.uint8)
        following = np.zeros(n + 2, np.uint8)
        for i in range(n):
            following[: i + 2] = 0
            for j in range(i + 1, n):
                dx, dy = x[start + j] - x[start + i], y[start + j] - y[start + i]
                following[j + 1] = dx * dx + dy * dy <= radius * radius
            for j in range(i + 1, n + 1):
                if current[j]:
                    counts[trial, 0] += 1
                    counts[trial, 1] += previous[j - 1] | following[j + 1]
                    counts[trial, 2] += current[j - 1] | current[j + 1]
                    counts[trial, 2] += previous[j] | following[j]
            previous, current, following = current, following, previous
    return counts
