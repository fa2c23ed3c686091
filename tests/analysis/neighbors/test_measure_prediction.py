from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazedash.analysis.neighbors import trait_predictor, traits
from gazedash.analysis.neighbors.item_tests import ItemSelection, select_informative_items
from gazedash.analysis.neighbors.traits import cross_validate_measure, predict_measure
from gazedash.results.alignment import get_neighbor_graph
from gazedash.results.scores.fits import get_outcomes
from gazedash.stats.permutations import compute_p_value, generate_permutations
from tests import reference_neighbors

SELECTION = ItemSelection(np.arange(20) % 3, np.array([[1, 0, 1], [0, 1, 0], [0, 0, 0]], bool))


def predict_reference(matrices, values, cluster, k, item_mask):
    predicted = np.full(len(values), np.nan)
    for row in np.flatnonzero(np.isfinite(values)):
        means = []
        for similarity in matrices[item_mask[row], row]:
            is_other = np.isfinite(similarity + values) & (cluster != cluster[row])
            if is_other.any():
                mean = reference_neighbors.compute_weighted_mean(
                    similarity[is_other], values[is_other], k
                )
                means.append(values[is_other].mean() if mean is None else mean)
        predicted[row] = np.mean(means) if means else np.nan
    return predicted


def correlate_observed(predicted, values):
    return np.corrcoef(np.array([predicted, values])[:, np.isfinite(predicted)])[0, 1]


@pytest.mark.parametrize("selection", [None, SELECTION])
@pytest.mark.parametrize("alignment", ["global", "multimatch"])
def test_predictions_equal_reference(alignment, selection):
    run = reference_neighbors.make_random_run(4, 20, alignment=alignment, cluster_column="family")
    graph, values = get_neighbor_graph(run), run.study.measures["trait"].to_numpy()
    item_mask = selection.get_item_mask() if selection else np.ones((20, 3), bool)
    matrices = reference_neighbors.compute_similarities(run)
    expected = [predict_reference(matrices, values, graph.cluster, k, item_mask) for k in (1, 3)]
    np.testing.assert_allclose(predict_measure(graph, values, selection, (1, 3)).T, expected)


@pytest.mark.parametrize("selection", [None, SELECTION])
@pytest.mark.parametrize("min_dense_items", [1, 3])
def test_permutations_keep_item_sets(selection, min_dense_items, monkeypatch):
    monkeypatch.setattr(trait_predictor, "MIN_DENSE_ITEMS", min_dense_items)
    monkeypatch.setattr(traits, "MAX_P_FOR_SECOND_TEST", 0)
    run = reference_neighbors.make_random_run(4, 20, alignment="global")
    graph, values = replace(get_neighbor_graph(run)), run.study.measures["trait"].to_numpy()
    matrices = reference_neighbors.compute_similarities(run)
    is_eligible = np.isfinite(values)[:, None] & (run.gaze.trial_index >= 0)
    members, expected = np.flatnonzero(is_eligible.any(axis=1)), []
    for draw in generate_permutations(graph.cluster[members], 9, 0):
        permutation = np.arange(20)
        permutation[members] = members[draw]
        item_mask = selection.get_item_mask() if selection else np.ones((20, 3), bool)
        for item, is_present in enumerate(is_eligible.T):
            receivers = reference_neighbors.restrict_permutation(permutation, is_present)
            item_mask[receivers, item] = item_mask[is_present, item]
        permuted = reference_neighbors.permute_scanpaths(matrices, is_eligible, permutation)
        predicted = predict_reference(permuted, values, graph.cluster, 3, item_mask)
        expected.append(correlate_observed(predicted, values))
    result = cross_validate_measure(graph, values, selection, 3, 9, 0)
    np.testing.assert_allclose(result.statistics, expected)


@pytest.mark.parametrize("selection", [None, SELECTION])
@pytest.mark.parametrize("max_weights", [0, trait_predictor.MAX_WEIGHTS])
def test_complete_design_permutes_measure(selection, max_weights, monkeypatch):
    monkeypatch.setattr(trait_predictor, "MAX_WEIGHTS", max_weights)
    run = reference_neighbors.make_random_run(5, 20, missing_rate=0)
    graph, values = replace(get_neighbor_graph(run)), run.study.measures["trait"].to_numpy()
    expected = [
        correlate_observed(predict_measure(graph, permuted, selection, (3,))[:, 0], permuted)
        for permuted in values[generate_permutations(graph.cluster, 19, 0)]
    ]
    result = cross_validate_measure(graph, values, selection, 3, 19, 0)
    np.testing.assert_allclose(result.statistics, expected)


def test_incomplete_design_reports_larger_p_of_both_tests():
    n_raised = 0
    for seed in range(12):
        run = reference_neighbors.make_random_run(seed, 20, 6, missing_rate=0.4)
        graph, values = get_neighbor_graph(run), np.random.default_rng(seed).normal(size=20)
        assert graph.has_gaze.all()
        with patch.object(traits, "MAX_P_FOR_SECOND_TEST", 0):
            within_items = cross_validate_measure(graph, values, None, 3, 19, 0).statistics
        with patch.object(traits, "MAX_P_FOR_SECOND_TEST", 1):
            actual = cross_validate_measure(graph, values, None, 3, 19, 0).statistics
        between_participants = [
            correlate_observed(predict_measure(graph, permuted, None, (3,))[:, 0], permuted)
            for permuted in values[generate_permutations(graph.cluster, 19, 0)]
        ]
        expected = max(within_items, np.array(between_participants), key=compute_p_value)
        np.testing.assert_allclose(actual, expected)
        n_raised += expected is not within_items
    assert 0 < n_raised < 12


def test_early_stopping_changes_no_decision():
    run = reference_neighbors.make_random_run(0, 20, 12, missing_rate=0.03)
    graph, lengths = get_neighbor_graph(run), set()
    for values in np.random.default_rng(0).normal(size=(40, 20)):
        full, stopped = (
            cross_validate_measure(graph, values, None, 3, 399, 0, flag).statistics
            for flag in (False, True)
        )
        lengths.add(len(stopped))
        if min(compute_p_value(full), compute_p_value(stopped)) <= 0.05:
            np.testing.assert_allclose(stopped, full)
            lengths.add("significant")
    assert {128, 400, "significant"} <= lengths


@pytest.mark.parametrize(("scale", "origin"), [(1e-15, 0), (1e15, 0), (1, 2.0**40), (-1, 0)])
def test_statistics_ignore_units_and_origin(scale, origin):
    run = reference_neighbors.make_random_run(6)
    graph, values = get_neighbor_graph(run), np.round(8 * run.study.measures["trait"].to_numpy())
    before, after = (
        cross_validate_measure(graph, one, None, 3, 19, 0).statistics
        for one in (values, scale * values + origin)
    )
    np.testing.assert_allclose(after, before, atol=1e-12)


@given(st.integers(0, 10**6), st.sampled_from([None, "family"]))
def test_prediction_ignores_measure_and_outcomes_of_own_cluster(seed, cluster_column):
    run = reference_neighbors.make_random_run(seed, 30, 6, cluster_column=cluster_column)
    graph, outcomes = get_neighbor_graph(run), get_outcomes(run)
    values = run.study.measures["trait"].to_numpy()
    row = np.random.default_rng(seed).choice(np.flatnonzero(np.isfinite(values)))
    is_own = graph.cluster == graph.cluster[row]
    flipped = np.where(is_own[:, None], 1 - np.nan_to_num(outcomes.values), outcomes.values)

    def predict_own(values, outcomes):
        # At so high a false discovery rate, the selection is sensitive to every outcome.
        selection = select_informative_items(graph, outcomes, 3, 0.9, 3, 0)
        predicted = predict_measure(graph, values, None, (3,))[row, 0]
        return [predicted, *selection.get_item_mask()[row]]

    after = predict_own(values + 100 * is_own, replace(outcomes, values=flipped))
    np.testing.assert_allclose(after, predict_own(values, outcomes), atol=1e-12)
