"""The area under the ROC curve, for many permutations at once."""

import numpy as np

from gazedash.arrays import Floats, Ints

# Predictions that agree to this many decimals are tied: they differ by the order of a sum.
DECIMALS = 10


def compute_auc(predicted: Floats, outcome: Floats) -> Floats:
    """Return the probability that an outcome of 1 is predicted above one of 0; ties count half.

    Along the last axis of `predicted`. NaN with one outcome only.
    """
    is_positive = outcome == 1
    n_positive, n_negative = int(is_positive.sum()), int((~is_positive).sum())
    if n_positive == 0 or n_negative == 0:
        return np.full(predicted.shape[:-1], np.nan)
    # The lowest bit carries the outcome through a plain sort. Sorting it both ways puts the
    # positives last and then first within each tie, and the mean of the two is their midrank.
    keys, ranks = 2 * _quantize(predicted), np.arange(len(outcome))
    last = np.vecdot(np.sort(keys + is_positive) & 1, ranks)
    first = ranks.sum() - np.vecdot(np.sort(keys + ~is_positive) & 1, ranks)
    return ((first + last) / 2 - n_positive * (n_positive - 1) / 2) / (n_positive * n_negative)


def _quantize(predicted: Floats) -> Ints:
    return np.rint(predicted * 10**DECIMALS).astype(np.int64, order="C")
