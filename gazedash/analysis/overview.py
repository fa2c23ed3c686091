"""Which of an item's trials to show, and in what order."""

from dataclasses import dataclass

import numpy as np

from gazedash.analysis.similarity import Scanpaths, compute_similarity_matrix
from gazedash.arrays import Floats, Ints
from gazedash.study import Gaze

# More rows than this are thinner than a line, and their matrix is heavy to send.
MAX_ROWS = 200


@dataclass(frozen=True, eq=False)
class Seriation:
    order: Ints  # puts similar scanpaths side by side
    similarity: Floats  # in the input order


def sample_trials(gaze: Gaze, item: int) -> Ints:
    """Participants are ordered by a hash of their gaze, so the first trials are a fair sample."""
    trials = gaze.get_trial_slice(item)
    return np.arange(trials.start, min(trials.stop, trials.start + MAX_ROWS))


def compute_seriation(scanpaths: Scanpaths) -> Seriation:
    """Order the scanpaths as the leaves of an average-linkage tree."""
    from scipy.cluster.hierarchy import leaves_list, linkage  # slow to import

    similarity = compute_similarity_matrix(scanpaths)
    if len(scanpaths) < 3:
        return Seriation(np.arange(len(scanpaths)), similarity)
    distances = 1 - similarity[np.triu_indices(len(scanpaths), 1)]
    return Seriation(leaves_list(linkage(distances, "average", optimal_ordering=True)), similarity)


def find_median_trial(gaze: Gaze, trials: Ints) -> int:
    """Return the one of `trials` with the median number of fixations."""
    fixation_counts = gaze.offsets[trials + 1] - gaze.offsets[trials]
    return int(trials[np.argsort(fixation_counts, stable=True)[len(trials) // 2]])
