from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from gazedash.analysis.neighbors.best_k import K_GRID, select_k
from gazedash.analysis.neighbors.graph import LIST_DEPTH, build_neighbor_graph
from gazedash.analysis.neighbors.prediction import (
    predict_scores,
    predict_scores_by_k,
    predict_trials,
)
from gazedash.analysis.neighbors.queries import find_nearest_neighbors, list_neighbor_edges
from gazedash.analysis.neighbors.score_features import build_score_features
from gazedash.results import Run
from gazedash.results.alignment import get_neighbor_graph, get_scanpaths
from gazedash.results.scores.fits import get_outcomes
from gazedash.stats.permutations import generate_permutations
from gazedash.study import assemble
from tests import reference_neighbors
from tests.reference_neighbors import compute_similarities, make_random_run, make_tables

ALIGNMENTS = st.sampled_from(["local", "global", "scanmatch", "multimatch"])
CLUSTER_COLUMNS = st.sampled_from([None, "family"])


def build_shallow_graph(run, depth):
    with patch.multiple(
        build_neighbor_graph.__module__, LIST_DEPTH=depth, MAX_LIST_LENGTH=2 * depth + 1
    ):
        return build_neighbor_graph(run.gaze, get_scanpaths(run))


def test_tied_neighbors_share_ranks():
    n_matches = {"a": 9, "b": 8, "c": 6, "d": 6, "e": 6, "f": 2, "query": 10}
    sequences = {(name, "i"): "q" * n + "t" * (10 - n) for name, n in n_matches.items()}
    outcomes = dict(zip(sequences, [1, 0, 1, 0, 0, 1, 0], strict=True))
    run = Run(assemble(make_tables(sequences, outcomes, bins=10)))
    graph, query = get_neighbor_graph(run), run.study.participant_ids.index("query")
    predicted = predict_trials(graph, get_outcomes(run), 3).predicted
    assert predicted[query, 0] == pytest.approx(1.1 / 2.3)
    neighbors = find_nearest_neighbors(graph, 0, query, 3, np.ones(7, bool))
    assert neighbors.similarity.tolist() == [0.9, 0.8, 0.6, 0.6, 0.6]
    assert neighbors.share == pytest.approx([1, 1, 1 / 3, 1 / 3, 1 / 3])


@given(
    st.integers(1, 30),
    st.integers(1, 35),
    ALIGNMENTS,
    CLUSTER_COLUMNS,
    st.integers(1, 6),
    st.floats(0, 1),
)
@example(150, 60, "local", "family", LIST_DEPTH, 0.5)
@example(30, 4, "scanmatch", "family", 1, 0.5)
def test_predictions_equal_reference_at_any_list_depth(
    n_participants, k, alignment, cluster_column, depth, training_share
):
    run = make_random_run(
        n_participants + k, n_participants, alignment=alignment, cluster_column=cluster_column
    )
    graph, outcomes = build_shallow_graph(run, depth), get_outcomes(run)
    matrices = compute_similarities(run)
    for mask in (None, np.random.default_rng(k).random(n_participants) < training_share):
        expected = reference_neighbors.predict_trials(
            matrices, outcomes.values, graph.cluster, k, True if mask is None else mask
        )
        predicted = predict_trials(graph, outcomes, k, mask).predicted
        np.testing.assert_allclose(predicted, expected, atol=1e-12)
        scores = np.where(np.isfinite(run.study.scores), np.nansum(expected, axis=1), np.nan)
        by_k = predict_scores_by_k(graph, outcomes, tuple(range(1, k + 3)), mask)
        np.testing.assert_allclose(by_k[:, k - 1], scores, atol=1e-12)


@pytest.mark.parametrize("alignment", ["global", "scanmatch"])
def test_nearest_neighbors_reproduce_prediction(alignment):
    run = make_random_run(0, alignment=alignment, cluster_column="family")
    graph, outcomes = get_neighbor_graph(run), get_outcomes(run)
    trials, is_attempted = predict_trials(graph, outcomes, 4), np.isfinite(outcomes.values)
    for row, item in np.argwhere(is_attempted):
        neighbors = find_nearest_neighbors(graph, item, row, 4, is_attempted[:, item])
        assert graph.cluster[row] not in graph.cluster[neighbors.participant_index]
        mean = neighbors.weight @ outcomes.values[neighbors.participant_index, item]
        expected = mean if len(neighbors.weight) else trials.baseline[row, item]
        assert trials.predicted[row, item] == pytest.approx(expected)


@given(st.integers(1, 30), st.integers(1, 35), ALIGNMENTS, CLUSTER_COLUMNS, st.integers(1, 6))
def test_edges_equal_nearest_neighbors(n_participants, k, alignment, cluster_column, depth):
    run = make_random_run(k, n_participants, 1, alignment=alignment, cluster_column=cluster_column)
    graph = build_shallow_graph(run, depth)
    source, target, _ = list_neighbor_edges(graph, 0, k)
    item = graph.items[0]
    for trial, row in enumerate(item.participant_index):
        neighbors = find_nearest_neighbors(graph, 0, row, k, np.ones(n_participants, bool))
        nodes = item.node[np.isin(item.participant_index, neighbors.participant_index)]
        assert sorted(target[source == trial]) == sorted(set(nodes))


@given(st.integers(0, 10**6), CLUSTER_COLUMNS, st.booleans())
def test_prediction_ignores_outcomes_of_own_cluster(seed, cluster_column, is_graded):
    run = make_random_run(seed, is_graded=is_graded, cluster_column=cluster_column)
    graph, outcomes = get_neighbor_graph(run), get_outcomes(run)
    is_own = graph.cluster == graph.cluster[seed % graph.n_participants]
    flipped = replace(
        outcomes, values=np.where(is_own[:, None], 1 - outcomes.values, outcomes.values)
    )

    def predict_own(outcomes):
        scores, best = predict_scores(graph, outcomes, 5), select_k(graph, outcomes, 3, 0)
        return scores.predicted[is_own], scores.baseline[is_own], best.predicted[is_own]

    np.testing.assert_allclose(predict_own(flipped), predict_own(outcomes), atol=1e-12)


def test_prediction_ignores_held_out_outcomes():
    run = make_random_run(1)
    graph, outcomes = get_neighbor_graph(run), get_outcomes(run)
    training_mask = np.arange(graph.n_participants) % 3 > 0
    values = np.where(training_mask[:, None], outcomes.values, 1 - outcomes.values)
    before, after = (
        predict_scores(graph, one, 5, training_mask)
        for one in (outcomes, replace(outcomes, values=values))
    )
    np.testing.assert_array_equal(before.predicted, after.predicted)
    np.testing.assert_array_equal(before.baseline, after.baseline)


def test_participants_without_gaze_count_in_each_others_baseline():
    sequences = {("a", "i"): "q", ("b", "i"): "qt"}
    outcomes = {("a", "i"): 0, ("b", "i"): 0, ("c", "i"): 0, ("d", "i"): 1}
    run = Run(assemble(make_tables(sequences, outcomes)))
    baseline = predict_trials(get_neighbor_graph(run), get_outcomes(run), 5).baseline
    assert baseline[run.study.participant_ids.index("c"), 0] == pytest.approx(1 / 3)


def test_best_k_equals_nested_reference():
    run = make_random_run(2, 18)
    graph, outcomes, scores = get_neighbor_graph(run), get_outcomes(run), run.study.scores
    assert np.isfinite(scores).all()
    matrices, best = compute_similarities(run), select_k(graph, outcomes, 3, 0)
    for fold in range(3):
        rows = best.fold != fold
        subset = matrices[:, rows][:, :, rows], outcomes.values[rows], graph.cluster[rows]
        by_k = [
            np.nansum(reference_neighbors.predict_trials(*subset, k), axis=1) for k in K_GRID[:12]
        ]
        r = [np.corrcoef(predicted, scores[rows])[0, 1].round(10) for predicted in by_k]
        assert best.k[fold] == 1 + np.argmax(r)
        expected = reference_neighbors.predict_trials(
            matrices, outcomes.values, graph.cluster, best.k[fold]
        )
        np.testing.assert_allclose(best.predicted[~rows], np.nansum(expected, axis=1)[~rows])


@pytest.mark.parametrize(("is_graded", "aggregation"), [(False, "sum"), (True, "mean")])
def test_score_features_equal_reference(is_graded, aggregation):
    # Sparse enough that some trials have no reference on their item.
    run = make_random_run(
        3, 9, 8, 0.5, is_graded, cluster_column="family", score_aggregation=aggregation
    )
    graph, outcomes = get_neighbor_graph(run), get_outcomes(run)
    matrices, training_mask = compute_similarities(run), np.arange(9) % 3 > 0
    permutations = generate_permutations(graph.cluster, 3, 0)
    features = build_score_features(graph, outcomes, 2, training_mask, permutations)
    is_scored, aggregate = np.isfinite(run.study.scores), getattr(np, f"nan{aggregation}")
    for lane, permutation in enumerate(permutations):
        values = outcomes.values.copy()
        for item, is_present in enumerate((np.isfinite(values) & (run.gaze.trial_index >= 0)).T):
            values[is_present, item] = values[
                reference_neighbors.restrict_permutation(permutation, is_present), item
            ]
        predicted, baseline = (
            reference_neighbors.predict_trials(
                matrices, values, graph.cluster, k, training_mask, is_graded
            )
            for k in (2, 0)
        )
        for name, trials in {
            "observed": values,
            "predicted": predicted,
            "baseline": baseline,
        }.items():
            expected = aggregate(trials[is_scored], axis=1)
            np.testing.assert_allclose(
                getattr(features, name)[is_scored, lane], expected, atol=1e-12
            )
        if lane == 0:
            actual = predict_trials(graph, outcomes, 2, training_mask).predicted
            np.testing.assert_allclose(actual, predicted, atol=1e-12)
