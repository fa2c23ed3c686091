"""The statistics of group differences against plain references."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gazedash.analysis.groups.contrasts import ESTIMATE_COLUMNS, build_contrast
from gazedash.analysis.groups.design import build_design, compute_orthonormal_basis
from gazedash.analysis.groups.similarity_test import center_similarities
from gazedash.errors import Unavailable
from gazedash.study import Study

pytestmark = pytest.mark.filterwarnings("ignore::gazedash.study.quality.DataQualityWarning")


@pytest.fixture(scope="module")
def gaze():
    """16 participants on 6 items."""
    participant, item = np.divmod(np.arange(96), 6)
    fixations = pd.DataFrame({"participant": participant, "item": item, "x": np.arange(96), "y": 0})
    return Study.from_dataframes(fixations).gaze


def make_design(gaze, level):
    return build_design(gaze, level.astype(int), np.empty((gaze.n_participants, 0)))


def estimate_contrast(design, values):
    contrast = build_contrast(design, 1, np.arange(len(design.trial)), values[design.trial, None])
    t = contrast.compute_t(contrast.x[None])[0, 0]
    return dict(zip(ESTIMATE_COLUMNS, contrast.estimate()[0], strict=True)), t


def test_assignment_is_inferred(gaze):
    participant, item = gaze.trial_participant, gaze.trial_item
    assert make_design(gaze, participant < 5).assignment == "between"
    assert make_design(gaze, (participant + item) % 2).assignment == "within"
    assert make_design(gaze, item % 2).assignment == "item"


def test_levels_without_shared_items_are_unavailable(gaze):
    level = gaze.trial_participant % 2
    with pytest.raises(Unavailable, match="share neither items nor participants"):
        make_design(gaze, np.where(level == gaze.trial_item % 2, level, -1))


def test_between_contrast_is_welch_t(gaze):
    values = np.random.default_rng(0).normal(gaze.trial_item, 1 + (gaze.trial_participant < 5))
    estimates, t = estimate_contrast(make_design(gaze, gaze.trial_participant < 5), values)
    means = pd.Series(values).groupby(gaze.trial_participant).mean()
    expected = stats.ttest_ind(means[:5], means[5:], equal_var=False)
    assert t == pytest.approx(expected.statistic, abs=1e-6)
    assert (estimates["low"], estimates["high"]) == pytest.approx(expected.confidence_interval())
    assert estimates["mean"] == pytest.approx(means[:5].mean())
    assert estimates["reference_mean"] == pytest.approx(means[5:].mean())
    pooled_sd = np.sqrt((4 * means[:5].var() + 10 * means[5:].var()) / 14)
    assert estimates["effect_size"] == pytest.approx(estimates["difference"] / pooled_sd * 52 / 55)


def test_within_contrast_is_paired_t_of_item_centered_values(gaze):
    level = (gaze.trial_participant + gaze.trial_item) % 2
    values = np.random.default_rng(1).normal(3 * gaze.trial_item + level)
    estimates, t = estimate_contrast(make_design(gaze, level), values)
    centered = values - pd.Series(values).groupby(gaze.trial_item).transform("mean")
    means = centered.groupby([gaze.trial_participant, level]).mean().unstack()
    expected = stats.ttest_rel(means[1], means[0])
    assert t == pytest.approx(expected.statistic, abs=1e-6)
    assert (estimates["low"], estimates["high"]) == pytest.approx(expected.confidence_interval())


def test_difference_is_unbiased_by_item_sets(gaze):
    level = gaze.trial_participant % 2
    is_seen = (level == gaze.trial_item % 2) | (gaze.trial_participant < 4)
    values = 100.0 * (gaze.trial_item % 2) + 2 * level
    estimates, _ = estimate_contrast(make_design(gaze, np.where(is_seen, level, -1)), values)
    assert estimates["difference"] == pytest.approx(2)


def test_centering_matches_least_squares():
    rng, n = np.random.default_rng(2), 14
    matrix = rng.random((n, n))
    matrix += matrix.T
    basis = compute_orthonormal_basis(np.column_stack([np.ones(n), rng.random(n)]))
    cluster = np.append([0, 0, 1, 1], np.arange(2, n - 2))
    is_dependent = cluster[:, None] == cluster
    rows, columns = np.nonzero(~is_dependent)
    terms = np.zeros((len(rows), n, 2))
    terms[np.arange(len(rows)), rows] = basis[columns]
    terms[np.arange(len(rows)), columns] = basis[rows]
    terms, cells = terms.reshape(len(rows), -1), matrix[rows, columns]
    expected = cells - terms @ np.linalg.lstsq(terms, cells)[0]
    centered = center_similarities(matrix, basis, is_dependent)
    np.testing.assert_allclose(centered[rows, columns], expected, atol=1e-8)
    assert not centered[is_dependent].any()


def test_quadratic_form_is_proportional_to_within_less_between():
    rng, n, n_first = np.random.default_rng(3), 11, 4
    is_first, ratios = np.arange(n) < n_first, []
    for matrix in rng.random((3, n, n)):
        matrix += matrix.T
        kernel = center_similarities(matrix, np.full((n, 1), n**-0.5), np.eye(n, dtype=bool))
        within = [
            np.mean([matrix[pair] for pair in combinations(np.flatnonzero(mask), 2)])
            for mask in (is_first, ~is_first)
        ]
        statistic = np.mean(within) - matrix[:n_first, n_first:].mean()
        ratios.append(is_first @ kernel @ is_first / statistic)
    assert ratios[0] > 0
    np.testing.assert_allclose(ratios, ratios[0], rtol=1e-6)
