from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from scipy.stats import mannwhitneyu, norm, spearmanr
from sklearn.metrics import roc_auc_score

from gazedash.analysis.neighbors.index import NeighborIndex
from gazedash.analysis.neighbors.item_tests import compute_item_tests, compute_rank_test_p_values
from gazedash.analysis.neighbors.prediction import TrialOutcomes
from gazedash.analysis.neighbors.score_permutations import (
    compute_block_correlations,
    compute_score_correlations,
)
from gazedash.kernels.neighbors import restrict_permutations
from gazedash.results import Run
from gazedash.results.alignment import get_neighbor_graph
from gazedash.results.scores.fits import get_outcomes
from gazedash.stats.permutations import generate_permutations
from gazedash.study import assemble
from tests import reference_neighbors

N_PERMUTATIONS = 19


@pytest.mark.parametrize(
    ("k", "options"),
    [
        (3, {"alignment": "local"}),
        (8, {"alignment": "global", "score_aggregation": "mean"}),
        (4, {"alignment": "scanmatch", "is_graded": True}),
    ],
)
def test_permuted_statistics_equal_reference(k, options):
    run = reference_neighbors.make_random_run(k, 16, **options)
    graph, outcomes = get_neighbor_graph(run), get_outcomes(run)
    values, matrices = outcomes.values, reference_neighbors.compute_similarities(run)
    is_attempted, is_scored = np.isfinite(values), np.isfinite(run.study.scores)
    trials = [
        reference_neighbors.predict_trials(
            reference_neighbors.permute_scanpaths(matrices, is_attempted, permutation),
            values,
            graph.cluster,
            k,
        )
        for permutation in generate_permutations(graph.cluster, N_PERMUTATIONS, 7)
    ]

    def correlate_scores(items):
        rows = np.ix_(is_scored & is_attempted[:, items].any(axis=1), items)
        aggregate = getattr(np, f"nan{outcomes.aggregation}")
        observed = aggregate(values[rows], axis=1)
        return [np.corrcoef(aggregate(one[rows], axis=1), observed)[0, 1] for one in trials]

    def score_item(predicted, item):
        pair = values[is_attempted[:, item], item], predicted[is_attempted[:, item], item].round(10)
        return spearmanr(*pair).statistic if outcomes.is_graded else roc_auc_score(*pair)

    r = compute_score_correlations(graph, outcomes, (1, k, 30), N_PERMUTATIONS, 7)
    np.testing.assert_allclose(r[:, 1], correlate_scores([0, 1, 2]))
    blocks = run.study.blocks.codes
    block_r = compute_block_correlations(graph, outcomes, blocks, k, N_PERMUTATIONS, 7)
    np.testing.assert_allclose(block_r.T, [correlate_scores([0]), correlate_scores([1, 2])])
    statistics = np.array([[score_item(one, item) for item in range(3)] for one in trials])
    item_tests = compute_item_tests(graph, outcomes, k, N_PERMUTATIONS, 7)
    np.testing.assert_allclose(item_tests.statistic, statistics[0])
    np.testing.assert_allclose(item_tests.p, np.mean(statistics >= statistics[0] - 1e-12, axis=0))


def test_cluster_permutations_equal_reference():
    tables = reference_neighbors.make_random_tables(0, 16, missing_rate=0, cluster_column="family")
    tables.participants["family"] = np.arange(16) // 2.0
    run = Run(assemble(tables))
    graph, outcomes = get_neighbor_graph(run), get_outcomes(run)
    matrices, is_attempted = (
        reference_neighbors.compute_similarities(run),
        np.isfinite(outcomes.values),
    )
    expected = []
    for permutation in generate_permutations(graph.cluster, 5, 0):
        permuted = reference_neighbors.permute_scanpaths(matrices, is_attempted, permutation)
        predicted = reference_neighbors.predict_trials(permuted, outcomes.values, graph.cluster, 3)
        expected.append(np.corrcoef(predicted.sum(axis=1), run.study.scores)[0, 1])
    np.testing.assert_allclose(
        compute_score_correlations(graph, outcomes, (3,), 5, 0)[:, 0], expected
    )


def test_restrict_permutations_is_uniform():
    all_permutations = np.array(list(permutations(range(5))), np.int32)
    present, receiver = np.array([0, 2, 3], np.int32), np.empty((3, 120), np.intp)
    restrict_permutations(
        all_permutations, present, 0 * present, np.isin([range(5)], present), receiver
    )
    assert Counter(map(tuple, receiver.T)) == dict.fromkeys(permutations(present), 20)


@pytest.mark.parametrize("missing_rate", [0.1, 0.6])
def test_restricted_permutations_equal_reference(missing_rate):
    graph = get_neighbor_graph(reference_neighbors.make_random_run(0, 30, 8, missing_rate))
    trials = graph.has_scanpath & (np.random.default_rng(0).random((30, 8)) > missing_rate)
    index = NeighborIndex(graph, graph.merge_items(1, 8), trials, trials, 1)
    draws = generate_permutations(np.arange(30), 9, 0)
    expected = [
        np.concatenate(
            [reference_neighbors.restrict_permutation(draw, column) for column in trials.T[1:]]
        )
        for draw in draws
    ]
    np.testing.assert_array_equal(index.restrict_permutations(draws).T, expected)


def test_one_missing_trial_changes_one_pair():
    draws, present = generate_permutations(np.arange(30), 5, 0), np.arange(1, 30, dtype=np.int32)
    receiver = np.empty((29, 6), np.intp)
    restrict_permutations(draws, present, 0 * present, np.arange(30)[None] > 0, receiver)
    assert (draws[:, 1:] != receiver.T).sum(axis=1).max() == 1


@pytest.mark.parametrize("is_graded", [False, True])
def test_rank_test_equals_scipy(is_graded):
    rng = np.random.default_rng(0)
    values = 1.0 * rng.integers(5 if is_graded else 2, size=(40, 6))
    predicted = rng.integers(8, size=values.shape) + values
    values[:, 4], predicted[:, 5] = 1, 0.5
    values[rng.random(values.shape) < 0.2] = np.nan
    p = compute_rank_test_p_values(predicted + 0 * values, TrialOutcomes(values, is_graded))
    for item in range(4):
        x, y = (array[np.isfinite(values[:, item]), item] for array in (predicted, values))
        if is_graded:
            expected = norm.sf(spearmanr(x, y).statistic * np.sqrt(len(x) - 1))
        else:
            expected = mannwhitneyu(x[y == 1], x[y == 0], alternative="greater").pvalue
        assert p[item] == pytest.approx(expected)
    np.testing.assert_array_equal(p[4:], [np.nan, 1])
