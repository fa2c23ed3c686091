"""The alignment behind one pair's similarity, letter by letter."""

from dataclasses import dataclass

import numpy as np

from gazedash.arrays import Ints

GAP = -1
# The measures that can be traced, with the score of a match. Levenshtein counts only differences.
MATCH_SCORES = {"local": 1, "global": 1, "levenshtein": 0}


@dataclass(frozen=True, eq=False)
class PairAlignment:
    """One optimal alignment of several that may tie. Each step is two bins, or one and a GAP."""

    first: Ints  # (steps,)
    second: Ints
    n_matches: int
    n_mismatches: int
    n_gaps: int
    similarity: float  # a global one may be negative


def trace_alignment(first: Ints, second: Ints, measure: str) -> PairAlignment:
    """Align two sequences of one length by `measure`, a key of MATCH_SCORES."""
    is_local = measure == "local"
    gain = np.where(first[:, None] == second, MATCH_SCORES[measure], -1)
    table = _fill_score_table(gain, is_local)
    i, j = divmod(int(table.argmax()), len(table)) if is_local else gain.shape
    score = int(table[i, j]) + (len(first) if measure == "levenshtein" else 0)

    steps = []
    while table[i, j] > 0 if is_local else i or j:
        if i and j and table[i, j] == table[i - 1, j - 1] + gain[i - 1, j - 1]:
            i, j = i - 1, j - 1
            steps.append((i, j))
        elif i and table[i, j] == table[i - 1, j] - 1:
            i -= 1
            steps.append((i, GAP))
        else:
            j -= 1
            steps.append((GAP, j))
    first_bins, second_bins = np.array(steps[::-1], int).reshape(-1, 2).T
    is_paired = (first_bins != GAP) & (second_bins != GAP)
    n_matches = int((first[first_bins[is_paired]] == second[second_bins[is_paired]]).sum())
    n_gaps = int((~is_paired).sum())
    n_mismatches = len(steps) - n_matches - n_gaps
    return PairAlignment(
        first_bins, second_bins, n_matches, n_mismatches, n_gaps, score / len(first)
    )


def _fill_score_table(gain: Ints, is_local: bool) -> Ints:
    ramp = np.arange(len(gain) + 1)
    table = np.zeros((len(ramp), len(ramp)), int) if is_local else -np.add.outer(ramp, ramp)
    for i, row_gain in enumerate(gain, 1):
        table[i, 1:] = np.maximum(table[i - 1, :-1] + row_gain, table[i - 1, 1:] - 1)
        # A run of gaps costs 1 a step, which a running maximum along a ramp finds at once.
        row = np.maximum(table[i], 0) if is_local else table[i]
        table[i] = np.maximum.accumulate(row + ramp) - ramp
    return table
