"""Alignment scores of many row sequences against one vector of column sequences, a pair per lane.

Sequence s is `codes[offsets[s]:offsets[s + 1]]`. A query profile holds the gain of pairing each
code with each position of the column sequences. Sequences are padded with a gain of 0, which
changes no score. Each sweep fills a stripe of several rows of the dynamic-programming table, so
that they stay in registers and the processor can overlap them.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from gazedash.arrays import Ints
from gazedash.kernels import kernel
from gazedash.kernels.simd import (
    broadcast_narrow,
    load_narrow,
    maximum,
    store,
    subtract_saturating,
)

LOCAL_STRIPE_HEIGHT = 10
GLOBAL_STRIPE_HEIGHT = 5
MAX_CHECKPOINTS = 20
PADDING_ROW, MISMATCH_ROW = 0, 1


@register_jitable
def _build_profile(
    codes: Ints, offsets: Ints, match_gain: int, mismatch_gain: int, scores: Ints, dtype: Any
) -> tuple[Ints, Ints, int]:
    """Return the profile (rows × length, lanes), each code's row in it, and the padded length.

    Only codes that occur in the column sequences get a row: an item has few of a study's AOIs.
    """
    length, max_code = 0, 0
    for lane in range(len(offsets) - 1):
        length = max(length, offsets[lane + 1] - offsets[lane])
    for code in codes:
        max_code = max(max_code, code)
    code_rows = np.full(max_code + 1, MISMATCH_ROW, np.int32)
    n_rows = MISMATCH_ROW + 1
    for code in codes:
        if code_rows[code] == MISMATCH_ROW:
            code_rows[code] = n_rows
            n_rows += 1
    profile = np.zeros((n_rows * length, scores.shape[1]), dtype)
    for lane in range(len(offsets) - 1):
        for j in range(offsets[lane + 1] - offsets[lane]):
            profile[MISMATCH_ROW * length + j, lane] = mismatch_gain
    for row in range((MISMATCH_ROW + 1) * length, len(profile)):
        store(profile, row, load_narrow(profile, row - length))
    for lane in range(len(offsets) - 1):
        for j in range(offsets[lane + 1] - offsets[lane]):
            profile[code_rows[codes[offsets[lane] + j]] * length + j, lane] = match_gain
    return profile, code_rows, length


@register_jitable
def _locate_stripe(
    codes: Ints, start: int, stop: int, code_rows: Ints, length: int, stripe: Ints
) -> None:
    """Fill `stripe` with the profile offsets of the codes from `start`, padded after `stop`."""
    for i in range(len(stripe)):
        row = PADDING_ROW
        if start + i < stop:
            code = np.uint32(codes[np.uintp(start + i)])
            row = code_rows[code] if code < len(code_rows) else MISMATCH_ROW
        stripe[i] = row * length


@register_jitable
def _count_shared_codes(codes: Ints, offsets: Ints, row: int) -> int:
    """Return the length of the common prefix of sequence `row` and the one before it."""
    if row == 0:
        return 0
    previous, start, count = offsets[row - 1], offsets[row], 0
    limit = min(start - previous, offsets[row + 1] - start)
    while count < limit and codes[previous + count] == codes[start + count]:
        count += 1
    return count


@register_jitable
def _advance_local_rows(
    gain1: Any, gain2: Any, diagonal: Any, up: Any, left1: Any, left2: Any, best: Any, one: Any
) -> Any:
    """Return the next cells of two adjacent rows, and the running maximum.

    The second cell needs the maximum of one cell from each row, which serves `best` as well.
    """
    cell1 = subtract_saturating(maximum(maximum(diagonal + gain1, left1), up), one)
    gap = maximum(cell1, left2)
    return cell1, subtract_saturating(maximum(left1 + gain2, gap), one), maximum(best, gap)


@kernel
def compute_local_scores(
    row_codes: Ints, row_offsets: Ints, column_codes: Ints, column_offsets: Ints, scores: Ints
) -> None:
    """Smith-Waterman, into `scores` (rows, lanes), whose dtype must hold the top score + 1.

    Every move costs 1, down to the floor of 0, so a match gains 2 and a mismatch 0. The table's
    row after each stripe is kept as a checkpoint, and the next sequence resumes from the last
    one within their common prefix. So sorted rows are faster.
    """
    profile, code_rows, length = _build_profile(
        column_codes, column_offsets, 2, 0, scores, scores.dtype
    )
    # A checkpoint is a row of the table and the running maximum. The last one is scratch space.
    checkpoints = np.zeros(((MAX_CHECKPOINTS + 1) * (length + 1), scores.shape[1]), scores.dtype)
    stripe = np.empty(LOCAL_STRIPE_HEIGHT, np.intp)
    zero, one = broadcast_narrow(profile, 0), broadcast_narrow(profile, 1)
    for row in range(len(scores)):
        n_shared = _count_shared_codes(row_codes, row_offsets, row)
        level = min(n_shared // LOCAL_STRIPE_HEIGHT, MAX_CHECKPOINTS - 1)
        best = load_narrow(checkpoints, level * (length + 1) + length)
        first = row_offsets[row] + level * LOCAL_STRIPE_HEIGHT
        for start in range(first, row_offsets[row + 1], LOCAL_STRIPE_HEIGHT):
            above = level * (length + 1)
            level = min(level + 1, MAX_CHECKPOINTS)
            below = level * (length + 1)
            _locate_stripe(row_codes, start, row_offsets[row + 1], code_rows, length, stripe)
            p1, p2, p3, p4, p5 = stripe[0], stripe[1], stripe[2], stripe[3], stripe[4]
            p6, p7, p8, p9, p10 = stripe[5], stripe[6], stripe[7], stripe[8], stripe[9]
            h0 = h1 = h2 = h3 = h4 = h5 = h6 = h7 = h8 = h9 = h10 = zero
            for j in range(length):
                m0 = load_narrow(checkpoints, above + j)
                g1, g2 = load_narrow(profile, p1 + j), load_narrow(profile, p2 + j)
                h1, m2, best = _advance_local_rows(g1, g2, h0, m0, h1, h2, best, one)
                g1, g2 = load_narrow(profile, p3 + j), load_narrow(profile, p4 + j)
                h3, m4, best = _advance_local_rows(g1, g2, h2, m2, h3, h4, best, one)
                g1, g2 = load_narrow(profile, p5 + j), load_narrow(profile, p6 + j)
                h5, m6, best = _advance_local_rows(g1, g2, h4, m4, h5, h6, best, one)
                g1, g2 = load_narrow(profile, p7 + j), load_narrow(profile, p8 + j)
                h7, m8, best = _advance_local_rows(g1, g2, h6, m6, h7, h8, best, one)
                g1, g2 = load_narrow(profile, p9 + j), load_narrow(profile, p10 + j)
                h9, h10, best = _advance_local_rows(g1, g2, h8, m8, h9, h10, best, one)
                store(checkpoints, below + j, h10)
                h0, h2, h4, h6, h8 = m0, m2, m4, m6, m8
            best = maximum(maximum(maximum(h2, h4), maximum(h6, h8)), maximum(h10, best))
            store(checkpoints, below + length, best)
        store(scores, row, best)


@register_jitable
def _advance_global_cell(gain: Any, across: Any, down: Any) -> Any:
    increment = maximum(maximum(gain, down), across)
    return increment - down, increment - across


@kernel
def compute_global_scores(
    row_codes: Ints, row_offsets: Ints, column_codes: Ints, column_offsets: Ints, scores: Ints
) -> None:
    """Needleman-Wunsch, into `scores` (rows, lanes of one byte).

    Every position gains 1 too many, so gaps are free, a match gains 3 and a mismatch 1. Only the
    differences between adjacent cells are kept (Suzuki and Kasahara, 2018). They never exceed 3,
    so bytes suffice for any length.
    """
    profile, code_rows, length = _build_profile(
        column_codes, column_offsets, 3, 1, scores, np.uint8
    )
    above = np.empty((length, scores.shape[1]), np.uint8)
    stripe = np.empty(GLOBAL_STRIPE_HEIGHT, np.intp)
    zero = broadcast_narrow(profile, 0)
    for row in range(len(scores)):
        for j in range(length):
            store(above, j, zero)
        for start in range(row_offsets[row], row_offsets[row + 1], GLOBAL_STRIPE_HEIGHT):
            _locate_stripe(row_codes, start, row_offsets[row + 1], code_rows, length, stripe)
            p1, p2, p3, p4, p5 = stripe[0], stripe[1], stripe[2], stripe[3], stripe[4]
            down1 = down2 = down3 = down4 = down5 = zero
            for j in range(length):
                across = load_narrow(above, j)
                across, down1 = _advance_global_cell(load_narrow(profile, p1 + j), across, down1)
                across, down2 = _advance_global_cell(load_narrow(profile, p2 + j), across, down2)
                across, down3 = _advance_global_cell(load_narrow(profile, p3 + j), across, down3)
                across, down4 = _advance_global_cell(load_narrow(profile, p4 + j), across, down4)
                across, down5 = _advance_global_cell(load_narrow(profile, p5 + j), across, down5)
                store(above, j, across)
        for lane in range(len(column_offsets) - 1):
            column_length = column_offsets[lane + 1] - column_offsets[lane]
            scores[row, lane] = row_offsets[row] - row_offsets[row + 1] - column_length
        for j in range(length):
            for lane in range(scores.shape[1]):
                scores[row, lane] += above[j, lane]
