"""Participant measures, predicted from the most similar scanpaths."""

import threading
from collections.abc import Callable

import numpy as np
from cachetools import LRUCache, cached

from gazedash.analysis.neighbors.graph import NeighborGraph
from gazedash.analysis.neighbors.item_tests import ItemSelection
from gazedash.analysis.neighbors.prediction import MIN_SAMPLE_SIZE
from gazedash.analysis.neighbors.trait_predictor import TraitPredictor
from gazedash.arrays import Bools, Floats, Ints
from gazedash.errors import Unavailable
from gazedash.stats.cross_validation import CrossValidation
from gazedash.stats.metrics import TOLERANCE
from gazedash.stats.permutations import compute_p_value, generate_permutations, map_permutations
from gazedash.stats.verdict import is_significant

MAX_PERMUTATION_BYTES = 2**26
BATCH_SIZE = 64
FIRST_STAGE_SIZE = 2 * BATCH_SIZE  # of a test that may stop early; each further stage doubles it
# The second test can only raise p, so it is skipped where p is far from significant.
MAX_P_FOR_SECOND_TEST = 0.2


# A measure's two item sets, under gaze and both controls. Other measures with the same missing
# values reuse them.
@cached(
    LRUCache(6),
    key=lambda graph, is_observed, *options: (graph, is_observed.tobytes(), *options),
    lock=threading.Lock(),
)
def _get_predictor(
    graph: NeighborGraph,
    is_observed: Bools,
    selection: ItemSelection | None,
    k_values: tuple[int, ...],
) -> TraitPredictor:
    item_mask = None if selection is None else selection.get_item_mask()
    return TraitPredictor(graph, is_observed, item_mask, k_values)


# Such measures also share their permutations.
_get_permutations = cached(
    LRUCache(MAX_PERMUTATION_BYTES, getsizeof=lambda permutations: permutations.nbytes),
    key=lambda clusters, *options: (clusters.tobytes(), *options),
    lock=threading.Lock(),
)(generate_permutations)


def predict_measure(
    graph: NeighborGraph, values: Floats, selection: ItemSelection | None, k_values: tuple[int, ...]
) -> Floats:
    """Predict `values` (participants,) from other clusters, at each of the ascending `k_values`.

    Returns (participants, n_k), with NaN for a participant without a value or without an item.
    """
    predictor = _get_predictor(graph, np.isfinite(values), selection, k_values)
    predicted_values = values[predictor.is_predicted]
    if len(predicted_values) < MIN_SAMPLE_SIZE:
        item_kind = "a shared" if selection is None else "an informative"
        raise Unavailable(
            f"At least {MIN_SAMPLE_SIZE} participants with a value and a scanpath on {item_kind} "
            f"item are required; got {len(predicted_values)}."
        )
    if np.ptp(predicted_values) == 0:
        raise Unavailable("All participants have the same value, so there is nothing to predict.")
    origin = predicted_values.min()  # subtracted, so that an offset costs no precision
    return origin + predictor.predict(values - origin)


def cross_validate_measure(
    graph: NeighborGraph,
    values: Floats,
    selection: ItemSelection | None,
    k: int,
    n_permutations: int,
    seed: int,
    may_stop_early: bool = False,
) -> CrossValidation:
    """Return `predict_measure` at `k`, and its r with `values` under each permutation.

    Scanpaths are permuted within items, so participants keep their measure and their items. On a
    complete design, that is a permutation of the measure. On any other it splits up a participant's
    scanpaths, which is liberal if participants have strong habits, so the measure is also permuted,
    and the statistics are those of the test with the larger p.

    With `may_stop_early`, a test on an incomplete design ends once all `n_permutations` could no
    longer give a significant p. No decision at that level or below depends on it.
    """
    predicted = predict_measure(graph, values, selection, (k,))[:, 0]
    predictor = _get_predictor(graph, np.isfinite(values), selection, (k,))
    members = np.flatnonzero(predictor.is_permuted).astype(np.int32)
    scaled = (values - values[members].min()) / np.ptp(values[members])
    parts, is_complete = predictor.get_parts(n_permutations), predictor.is_complete

    def permute_scanpaths(draws: Ints) -> Floats:
        permutations = np.zeros((len(draws), len(values)), np.int32)
        permutations[:, members] = members[draws]
        permuted = predictor.predict_permuted(parts, scaled, permutations)
        return _correlate_columns(permuted, scaled[:, None])

    def permute_measure(draws: Ints) -> Floats:
        permuted = np.zeros((len(values), len(draws)))
        permuted[members] = scaled[members][draws.T]
        return _correlate_columns(predictor.predict_columns(parts, permuted), permuted)

    def run_test(compute_batch: Callable[[Ints], Floats]) -> Floats:
        n_drawn = FIRST_STAGE_SIZE - 1 if may_stop_early and not is_complete else n_permutations
        statistics = np.empty(0)
        while len(statistics) <= n_permutations:
            draws = _get_permutations(graph.cluster[members], min(n_drawn, n_permutations), seed)
            stage = map_permutations(
                compute_batch, draws[len(statistics) :], BATCH_SIZE, "Permuting"
            )
            statistics, n_drawn = np.append(statistics, stage), 2 * n_drawn + 1
            min_p = (compute_p_value(statistics) or 1) * len(statistics) / (1 + n_permutations)
            if not is_significant(min_p):
                break
        return statistics

    statistics = run_test(permute_scanpaths)
    p = compute_p_value(statistics)
    if not is_complete and p is not None and p <= MAX_P_FOR_SECOND_TEST:
        second = run_test(permute_measure)
        statistics = second if (compute_p_value(second) or 0) > p else statistics
    return CrossValidation(predicted, graph.cluster, statistics)


def _correlate_columns(predicted: Floats, values: Floats) -> Floats:
    """Correlate the columns of `predicted` and `values` (range 0 to 1), without NaN predictions."""
    is_predicted = np.isfinite(predicted)
    n = is_predicted.sum(axis=0)

    def center(columns: Floats) -> Floats:
        columns = np.where(is_predicted, columns, 0.0)
        return (columns - columns.sum(axis=0) / np.maximum(n, 1)) * is_predicted

    x, y = center(predicted), center(values)
    xx, yy, xy = (np.einsum("ij,ij->j", a, b) for a, b in ((x, x), (y, y), (x, y)))
    is_defined = (n >= MIN_SAMPLE_SIZE) & (np.minimum(xx, yy) > n * TOLERANCE**2)
    return np.clip(xy / np.sqrt(np.where(is_defined, xx * yy, np.nan)), -1, 1)
