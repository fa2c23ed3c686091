"""Every item's score matrix, computed in threads and never all held at once."""

import threading
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from gazedash.analysis.similarity.pairwise import compute_score_matrix
from gazedash.analysis.similarity.protocol import Scanpaths
from gazedash.arrays import Ints
from gazedash.progress import map_in_threads
from gazedash.study import Gaze

R = TypeVar("R")

# What the threads' score matrices may hold between them.
MAX_SCORE_BYTES = 8 * 10**8


def map_item_scores(
    function: Callable[[Ints, Ints, Scanpaths, np.ndarray], R], gaze: Gaze, scanpaths: Scanpaths
) -> list[R]:
    """Return `function(participant_index, inverse, unique, scores)` for each item.

    `participant_index` and `inverse` are (the item's trials,), and `inverse` indexes the distinct
    scanpaths `unique`. `scores` is (unique, unique), and `function` may overwrite it.
    """
    max_trial_count = int(np.bincount(gaze.trial_item).max(initial=1))
    matrix_bytes = max_trial_count**2 * (2 if scanpaths.has_integer_scores else 8)
    semaphore = threading.Semaphore(max(1, MAX_SCORE_BYTES // matrix_bytes))

    def process_item(item: int) -> R:
        trials = gaze.get_trial_slice(item)
        unique, inverse = scanpaths.select(trials).deduplicate(sort=True)
        participant_index = gaze.trial_participant[trials].astype(np.int32)
        with semaphore:
            return function(participant_index, inverse, unique, compute_score_matrix(unique))

    return map_in_threads(process_item, range(gaze.n_items), "Comparing scanpaths")
