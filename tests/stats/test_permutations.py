import numpy as np
import pytest

from gazedash.stats.permutations import adjust_p_values, compute_p_value, generate_permutations
from gazedash.stats.splits import assign_folds
from gazedash.stats.verdict import Verdict, determine_verdict


def test_unrestricted_permutations_are_numpy_draws():
    expected = np.random.default_rng(3).permuted(np.tile(np.arange(9), (20, 1)), axis=1)
    permutations = generate_permutations(np.arange(9), 20, 3)
    np.testing.assert_array_equal(permutations, [np.arange(9), *expected])


def test_clusters_move_together_within_strata():
    clusters = np.array([5, 1, 5, 2, 3, 2, 4, 7, 8, 7, 8, 9])
    strata = np.array([0] * 7 + [1] * 5)
    permutations = generate_permutations(clusters, 200, 0, strata)
    assert (np.sort(permutations) == np.arange(12)).all()
    assert (strata[permutations] == strata).all()
    same_cluster = clusters[:, None] == clusters
    for donors in clusters[permutations]:
        np.testing.assert_array_equal(donors[:, None] == donors, same_cluster)
    assert len(np.unique(permutations, axis=0)) == 2 * 6 * 2
    np.testing.assert_array_equal(
        permutations[:51], generate_permutations(-clusters, 50, 0, strata)
    )


def test_clusters_of_unique_sizes_are_reordered_as_blocks():
    permutations = generate_permutations(np.array([0, 1, 1, 2, 2, 2]), 100, 0)
    assert len(np.unique(permutations, axis=0)) == 6
    assert [3, 4, 5, 0, 1, 2] in permutations.tolist()


def test_p_value_counts_ties_and_the_real_statistic():
    assert compute_p_value(np.array([0.5, 0.5 - 1e-15, 0.9, 0.1, np.nan])) == 3 / 5
    assert compute_p_value(np.array([0.5])) is None
    assert compute_p_value(np.array([np.nan, 0.1])) is None
    adjusted = adjust_p_values(np.array([0.01, np.nan, 0.04]))
    np.testing.assert_allclose(adjusted, [0.02, np.nan, 0.04])


def test_stratified_folds_are_balanced_and_keep_clusters():
    clusters, strata = np.arange(60) // 2, (np.arange(60) < 20).astype(int)
    folds = assign_folds(clusters, 5, 1, strata)
    assert (folds[::2] == folds[1::2]).all()
    assert np.bincount(folds, strata).tolist() == [4] * 5
    np.testing.assert_array_equal(folds, assign_folds(clusters, 5, 1, 1 - strata))


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, Verdict.PREDICTS),
        ({"passes_controls": lambda: False}, Verdict.FAILS_CONTROL),
        ({"gain": 0.01}, Verdict.RELATED),
        ({"gain_p": 0.06}, Verdict.RELATED),
        ({"p_adjusted": 0.051}, Verdict.NO_EVIDENCE),
        ({"p_adjusted": None}, Verdict.NO_EVIDENCE),
        ({"p_adjusted": 0.1, "min_p_adjusted": 0.1}, Verdict.UNTESTED),
        ({"n_clusters": 11}, Verdict.UNTESTED),
    ],
)
def test_verdict_table(changes, expected):
    passing = {"n_clusters": 12, "p_adjusted": 0.05, "min_p_adjusted": 0.001, "gain": 0.1}
    passing |= {"gain_p": 0.01, "passes_controls": lambda: True}
    assert determine_verdict(**passing | changes) is expected
