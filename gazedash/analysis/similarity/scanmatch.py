"""ScanMatch (Cristino et al., 2010): global alignment of grid cells, scored by their distance."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from gazedash.analysis.sequences import Sequences
from gazedash.analysis.similarity.protocol import (
    Scanpaths,
    SimilarityMeasure,
    check_screen_positions,
)
from gazedash.analysis.spaces import NO_STATE, assign_grid_states
from gazedash.arrays import Floats, Ints
from gazedash.errors import Unavailable
from gazedash.kernels import kernel
from gazedash.kernels.simd import VECTOR_BYTES, broadcast, load, maximum, store
from gazedash.study import Gaze

GRID_ROWS, GRID_COLUMNS = 8, 12
LETTER_DURATION_MS = 50
MAX_SUBSTITUTION_SCORE = 3.5
# Time grows with the square of a trial's duration. This is 10,000 letters.
MAX_TRIAL_DURATION_MS = 500_000
# Equal sums in another order differ in their last bits. Rounding keeps such ties tied.
DECIMALS = 12
N_LANES = VECTOR_BYTES // 8
STRIPE_HEIGHT = 4


def _build_substitution_matrix() -> Floats:
    """Return the scores of the cells, and of a last padding letter that scores 0.

    Gaps are free, so no alignment uses a negative score, and those can be 0 too.
    """
    row, column = np.divmod(np.arange(GRID_ROWS * GRID_COLUMNS), GRID_COLUMNS)
    distance = np.hypot(row[:, None] - row, column[:, None] - column)
    return np.pad(np.maximum(0, MAX_SUBSTITUTION_SCORE - distance), (0, 1))


SUBSTITUTION_MATRIX = _build_substitution_matrix()


def check_requirements(gaze: Gaze) -> None:
    check_screen_positions("ScanMatch", gaze)
    max_duration_ms = gaze.sum_per_trial(gaze.duration_ms).max()
    if max_duration_ms > MAX_TRIAL_DURATION_MS:
        raise Unavailable(
            f"ScanMatch takes at most {MAX_TRIAL_DURATION_MS / 1000:g} s of fixations per trial; "
            f"got {max_duration_ms / 1000:,.0f} s. Set window_end_ms or max_duration_ms, or set "
            "alignment to local."
        )


def encode(gaze: Gaze, _sequences: Sequences | None) -> Scanpaths:
    """Repeat each fixation's cell once per 50 ms, rounded half up; once if it has no duration."""
    cell = assign_grid_states(gaze, GRID_ROWS, GRID_COLUMNS).state
    n_letters = (cell != NO_STATE).astype(np.int64)
    if gaze.has_durations:
        n_letters *= np.floor(gaze.duration_ms / LETTER_DURATION_MS + 0.5).astype(np.int64)
    offsets = np.append(0, np.cumsum(n_letters))[gaze.offsets]
    return Scanpaths("scanmatch", np.repeat(cell.astype(np.uint8), n_letters), offsets)


def compute_scores(rows: Scanpaths, columns: Scanpaths) -> Floats:
    padded = np.full((columns.lengths.max(), N_LANES), len(SUBSTITUTION_MATRIX) - 1)
    for lane in range(len(columns)):
        letters = columns.get_elements(lane)
        padded[: len(letters), lane] = letters
    scores = np.empty((len(rows), N_LANES))
    _align(rows.elements.astype(np.int32), rows.offsets, padded, SUBSTITUTION_MATRIX, scores)
    longer_length = np.maximum.outer(rows.lengths, columns.lengths).clip(min=1)
    return np.round(scores[:, : len(columns)] / (MAX_SUBSTITUTION_SCORE * longer_length), DECIMALS)


@register_jitable
def _advance_cell(gain: Any, diagonal: Any, up: Any, left: Any) -> Any:
    return maximum(maximum(diagonal + gain, left), up)


@kernel
def _align(
    row_codes: Ints, row_offsets: Ints, columns: Ints, substitution: Floats, scores: Floats
) -> None:
    """Needleman-Wunsch with free gaps, into `scores` (rows, lanes). `columns` is (length, lanes).

    The query profile and the stripes are as in `gazedash.kernels.alignment`.
    """
    length, padding = len(columns), len(substitution) - 1
    profile = np.empty((len(substitution) * length, N_LANES))
    for code in range(len(substitution)):
        for j in range(length):
            for lane in range(N_LANES):
                profile[code * length + j, lane] = substitution[code, columns[j, lane]]
    above = np.empty((length, N_LANES))
    zero = broadcast(profile, 0.0)
    for row in range(len(scores)):
        for j in range(length):
            store(above, j, zero)
        h4, stop = zero, row_offsets[row + 1]
        for i in range(row_offsets[row], stop, STRIPE_HEIGHT):
            p1 = length * row_codes[i]
            p2 = length * (row_codes[i + 1] if i + 1 < stop else padding)
            p3 = length * (row_codes[i + 2] if i + 2 < stop else padding)
            p4 = length * (row_codes[i + 3] if i + 3 < stop else padding)
            h0 = h1 = h2 = h3 = h4 = zero
            for j in range(length):
                m0 = load(above, j)
                m1 = _advance_cell(load(profile, p1 + j), h0, m0, h1)
                m2 = _advance_cell(load(profile, p2 + j), h1, m1, h2)
                m3 = _advance_cell(load(profile, p3 + j), h2, m2, h3)
                h4 = _advance_cell(load(profile, p4 + j), h3, m3, h4)
                store(above, j, h4)
                h0, h1, h2, h3 = m0, m1, m2, m3
        store(scores, row, h4)


MEASURE = SimilarityMeasure(
    name="scanmatch",
    label="ScanMatch",
    description="Similarity was ScanMatch (Cristino et al., 2010): fixations were coded on a "
    f"{GRID_COLUMNS} × {GRID_ROWS} grid with one letter per {LETTER_DURATION_MS} ms, and aligned "
    f"globally with a substitution score of {MAX_SUBSTITUTION_SCORE} minus the distance between "
    f"cells and no gap cost; the score was divided by {MAX_SUBSTITUTION_SCORE} times the longer "
    "length.",
    citation="Cristino, F., Mathôt, S., Theeuwes, J., & Gilchrist, I. D. (2010). ScanMatch: A "
    "novel method for comparing fixation sequences. Behavior Research Methods, 42(3), 692–700.",
    encode=encode,
    compute_scores=compute_scores,
    block_size=N_LANES,
    check_requirements=check_requirements,
)
