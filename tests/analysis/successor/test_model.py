from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from benchmarks.plain_successor import PlainModel, regress
from gazedash.analysis.baseline import TraditionalMetrics
from gazedash.analysis.successor import interpolation, permutation_test
from gazedash.analysis.successor.examples import compute_step_lengths, select_examples
from gazedash.analysis.successor.grid import compute_surface
from gazedash.analysis.successor.metrics_model import (
    fit_metrics_model,
    list_usable_metrics,
    run_metrics_permutation_test,
)
from gazedash.analysis.successor.model import compute_mean_components, fit_model
from gazedash.analysis.successor.regression import regress_on_srs
from gazedash.analysis.successor.sample import SuccessorParameters, select_sample
from gazedash.errors import Unavailable
from gazedash.progress import Cancelled, report_progress_to
from gazedash.stats.permutations import generate_permutations
from tests.analysis.successor.studies import build_aoi_sequences, build_aoi_study, generate_problem

FIXED, TUNED = SuccessorParameters(0.25, 0.5), SuccessorParameters()

assert_close = partial(np.testing.assert_allclose, atol=1e-7, rtol=0)


def fit(sequences, measure, parameters=FIXED):
    return fit_model(sequences, select_sample(sequences, measure), measure, parameters)


def run_test(sequences, measure, parameters, n_permutations, strata=None):
    sample = select_sample(sequences, measure, strata=strata)
    arguments = (sequences, sample, measure, parameters, n_permutations)
    return permutation_test.run_permutation_test(*arguments, seed=0)


def generate_list_problem(seed, n_participants=18, letters="ABC"):
    """Return a problem with two stimulus lists that go with the measure, and uneven clusters."""
    sequences, measure = generate_problem(
        seed, n_participants, letters, n_items=8, is_seen=lambda p, item: p % 2 == item % 2
    )
    cluster = np.random.default_rng(seed).permutation(np.arange(n_participants) * 2 // 3)
    lists = sequences.design.components
    return replace(sequences, cluster=cluster), measure + 20 * lists, lists


@pytest.mark.parametrize("letters", ["AB", "ABCD", "ABCDEFG"])
@pytest.mark.parametrize("n_participants", [13, 40])
def test_fixed_model_equals_reference(n_participants, letters):
    sequences, measure = generate_problem(n_participants, n_participants, letters)
    measure[3] = np.nan
    point = np.random.default_rng(len(letters)).uniform(0.05, 0.95, 2).tolist()
    model, plain = (
        fit(sequences, measure, SuccessorParameters(*point)),
        PlainModel(sequences, measure),
    )
    predicted, weights = plain.cross_validate([point] * (n_participants - 1))
    assert_close(model.predicted, np.insert(predicted, 3, np.nan))
    assert_close(model.weights.ravel(), weights)
    is_training = np.ones(n_participants - 1, bool)
    assert_close(
        model.training_r2, regress(plain.compute_srs(point), plain.measure, is_training)[0]
    )


@pytest.mark.parametrize(
    "fixed", [pytest.param({}, marks=pytest.mark.slow), {"gamma": 0.0}, {"alpha": 0.3}], ids=str
)
def test_nested_tuning_equals_reference(fixed):
    sequences, measure = generate_problem(1, 12)
    model = fit(sequences, measure, SuccessorParameters(**fixed))
    plain = PlainModel(sequences, measure, **fixed)
    points = plain.refine_points(plain.search_grid())
    predicted, weights = plain.cross_validate(points)
    assert_close(model.fold_points, points)
    assert_close(model.predicted, predicted)
    assert_close(model.weights.ravel(), weights)


@pytest.mark.parametrize("letters", ["ABC", "ABCDE"])  # fewer and more cells than participants
def test_lists_and_clusters_equal_reference(letters):
    sequences, measure, lists = generate_list_problem(2, letters=letters)
    model = fit(sequences, measure, SuccessorParameters(alpha=0.3))
    plain = PlainModel(sequences, measure, alpha=0.3, folds=sequences.cluster, lists=lists)
    predicted, weights = plain.cross_validate(plain.refine_points(plain.search_grid()))
    assert model.fold.tolist() == sequences.cluster.tolist()
    assert_close(model.predicted, predicted)
    assert_close(model.weights.ravel(), weights)


@pytest.mark.parametrize("parameters", [TUNED, SuccessorParameters(gamma=0.0)], ids=str)
def test_interpolated_tuning_equals_exact_tuning(parameters, monkeypatch):
    sequences, measure, _ = generate_list_problem(3, n_participants=80)
    assert interpolation.is_worth_interpolating(sequences, select_sample(sequences, measure))
    interpolated = fit(sequences, measure, parameters)
    monkeypatch.setattr(interpolation, "MIN_FOLDS", 1000)
    assert_close(interpolated.fold_points, fit(sequences, measure, parameters).fold_points)


def test_interpolation_is_accurate_or_declined():
    sequences, measure = generate_problem(4, 20, "AAAAAAAABC", n_items=2, length=400)
    sample = select_sample(sequences, measure)
    deviations, folds = sample.split_measure(measure)[2], np.arange(21)
    points = np.random.default_rng(4).random((21, 2))
    points[:2] = [[0.001, 0], [0.999, 0.999]]
    r2 = interpolation.InterpolatedObjective(sequences, sample, deviations, TUNED).evaluate(
        folds, points
    )
    expected = regress_on_srs(sequences, sample, deviations, TUNED, folds, points).r2
    assert 0 < np.isnan(r2).sum() < len(r2)
    assert_close(r2[np.isfinite(r2)], expected[np.isfinite(r2)])


@pytest.mark.parametrize(("factor", "offset"), [(1.1, 0), (1e-170, 0), (1e170, 0), (-3, 1e6)])
def test_invariance_to_units_and_origin(factor, offset):
    sequences, measure = generate_problem(5, 20)
    converted = measure * factor + offset
    expected, actual = fit(sequences, measure, TUNED), fit(sequences, converted, TUNED)
    assert_close(actual.fold_points, expected.fold_points)
    assert_close((actual.predicted - offset) / factor, expected.predicted)
    assert_close(actual.weights / factor, expected.weights)
    assert_close(run_test(sequences, converted, TUNED, 20), run_test(sequences, measure, TUNED, 20))


def test_surface_equals_reference_and_bounds_tuning():
    sequences, measure = generate_problem(2)
    plain, is_training = PlainModel(sequences, measure), np.ones(14, bool)
    r2 = [regress(plain.compute_srs(point), measure, is_training)[0] for point in plain.grid]
    surface = compute_surface(sequences, select_sample(sequences, measure), measure, TUNED)
    assert_close(surface, np.column_stack([plain.grid, r2]))
    assert fit(sequences, measure, TUNED).training_r2 > max(r2)


@pytest.mark.parametrize("has_lists", [False, True])
def test_permutation_statistics_equal_reference(has_lists, monkeypatch):
    monkeypatch.setattr(permutation_test, "PERMUTATION_BATCH_SIZE", 3)
    sequences, measure, lists = (
        generate_list_problem(3) if has_lists else (*generate_problem(3, 12), np.zeros(12, int))
    )
    list_means = (np.bincount(lists, measure) / np.bincount(lists))[lists]
    expected = []
    for values in measure[generate_permutations(sequences.cluster, 4, 0, lists)]:
        plain = PlainModel(sequences, values, alpha=0.3, folds=sequences.cluster, lists=lists)
        predicted, _ = plain.cross_validate(plain.search_grid())
        expected.append(np.corrcoef(values - list_means, predicted - list_means)[0, 1])
    assert_close(run_test(sequences, measure, SuccessorParameters(alpha=0.3), 4), expected)


def test_metrics_model_is_least_squares():
    sequences, measure = generate_problem(4)
    values = np.random.default_rng(4).normal(size=(14, 3)) * [1, 1e6, 1]
    values[0, 2] = np.nan
    metrics, sample = TraditionalMetrics(("a", "b", "c"), values), select_sample(sequences, measure)
    expected = [
        cross_val_predict(LinearRegression(), values[:, :2] / [1, 1e6], y, cv=LeaveOneOut())
        for y in measure[generate_permutations(sequences.cluster, 3, seed=0)]
    ]
    assert list_usable_metrics(metrics, sample) == ["a", "b"]
    assert_close(fit_metrics_model(metrics, sample, measure).predicted, expected[0])
    permuted = measure[generate_permutations(sequences.cluster, 3, seed=0)]
    r = [np.corrcoef(*pair)[0, 1] for pair in zip(permuted, expected, strict=True)]
    assert_close(run_metrics_permutation_test(metrics, sample, measure, 3, seed=0), r)


@pytest.mark.parametrize("n_participants", [18, 80, 310])
@pytest.mark.parametrize("parameters", [FIXED, TUNED, None], ids=["fixed", "tuned", "metrics"])
def test_no_target_leakage(parameters, n_participants):
    sequences, measure, _ = generate_list_problem(5, n_participants)
    features = np.random.default_rng(5).normal(size=(n_participants, 2))
    metrics, sample = TraditionalMetrics(("a", "b"), features), select_sample(sequences, measure)

    def predict(values):
        if parameters is None:
            return fit_metrics_model(metrics, sample, values).predicted
        return fit_model(sequences, sample, values, parameters).predicted

    is_changed = sequences.cluster == np.bincount(sequences.cluster).argmax()
    before, after = predict(measure), predict(np.where(is_changed, 1e9, measure))
    np.testing.assert_allclose(after[is_changed], before[is_changed], atol=1e-11, rtol=0)
    assert is_changed.sum() > 1
    assert (before != after).mean() > 0.8


def test_ten_folds_above_300_participants():
    sequences, measure = generate_problem(6, 301, n_items=2)
    model = fit(sequences, measure)
    assert set(np.bincount(model.fold)) == {30, 31}
    plain = PlainModel(sequences, measure, folds=model.fold)
    assert_close(model.predicted, plain.cross_validate([(0.25, 0.5)] * 10)[0])
    assert_close(
        run_test(sequences, measure, FIXED, 0), np.corrcoef(measure, model.predicted)[0, 1]
    )
    measure[0] = np.nan
    assert len(fit(sequences, measure).fold_points) == 300


def test_stratified_folds_leave_permutation_statistic_unbiased():
    sequences, _ = generate_problem(6, 301, "AB", n_items=1)
    rng, parameters = np.random.default_rng(0), replace(FIXED, n_components=1)
    statistics = np.array(
        [
            run_test(sequences, 1.0 * levels, parameters, 10, strata=levels)
            for levels in rng.integers(2, size=(120, 301))
        ]
    )
    # With the training means in the statistic, the difference is about 0.04.
    assert abs(statistics[:, 0].mean() - statistics[:, 1:].mean()) < 0.02


@pytest.mark.parametrize("n_repeats", [3, 8, 40])
def test_nearly_constant_cell_does_not_inflate_prediction(n_repeats):
    """Training participants reach C from B only through a trace that decays with each repeat."""
    rng = np.random.default_rng(0)
    scanpaths = {
        (f"p{n}", "i"): "BC" + "B" * (n_repeats + n % 2) + "".join(rng.choice(list("AB"), 6))
        for n in range(24)
    }
    study = build_aoi_study(scanpaths | {("outlier", "i"): "ABABBC"})
    sequences, outlier = build_aoi_sequences(study), study.participant_ids.index("outlier")
    measure = rng.normal(size=25)
    model = fit(sequences, measure, SuccessorParameters(0.6, 0.0))
    assert not model.is_clipped.any()
    assert abs(model.predicted[outlier]) < np.abs(measure).max()
    plain = PlainModel(sequences, measure, folds=model.fold)
    assert_close(model.predicted, plain.cross_validate(model.fold_points)[0])


def test_prediction_is_clipped_to_extended_training_range():
    sequences, _ = generate_problem(0)
    measure = np.arange(14.0)
    features = np.where(measure == 13, 1000, measure)[:, None]
    metrics = TraditionalMetrics(("a",), features)
    predictions = fit_metrics_model(metrics, select_sample(sequences, measure), measure)
    assert np.flatnonzero(predictions.is_clipped).tolist() == [13]
    assert predictions.predicted[13] == 24


def test_compute_mean_components_matches_folds_in_any_order():
    a, b = np.eye(3)[:2]
    directions = np.array([[a, b], [b, a], [a + 0.3 * b, b], [a, b]])
    shares = np.array([[0.2, 0.3], [0.4, 0.1], [0.3, 0.2], [0.9, 0.1]])
    components, captured = compute_mean_components(directions, shares)
    assert_close(components, [b, a + 0.1 * b])
    assert_close(captured, [0.3, 0.2])


def test_component_signs_and_variance_shares():
    sequences, measure = generate_problem(7, 30)
    model = fit(sequences, measure)
    assert_close(fit(sequences, -measure).components, -model.components)
    assert np.sum(model.components[0] * model.weights) > 0
    assert len(model.components) == 5
    assert_close(model.captured.sum(), model.fold_r2.mean())


def test_examples_equal_exhaustive_search():
    sequences, measure = generate_problem(8, 20)
    model, plain, order = fit(sequences, measure), PlainModel(sequences, measure), measure.argsort()
    plain.spans = np.arange(80)[:, None] + [0, 1]
    r = np.corrcoef(model.weights.ravel(), plain.compute_srs((0.25, 0.5)))[0, 1:].reshape(20, 4)
    difference, *expected = max(
        (r[high, item] - r[low, item], high, low, item, item)
        for high in order[-5:]
        for low in order[:5]
        for item in range(4)
    )
    high, low = select_examples(sequences, model)
    assert [high.participant, low.participant, high.item, low.item] == expected
    assert_close(high.r - low.r, difference)


def test_step_lengths_by_space():
    states = np.array([0, 4, 4, 8, 2], np.uint8)
    assert compute_step_lengths(states, "radiating", 3).tolist() == [4, 0, 4, 6]
    assert compute_step_lengths(states, "grid", 3).tolist() == [1, 0, 1, 2]
    assert compute_step_lengths(states, "roles", 3).tolist() == [1, 0, 1, 1]


@pytest.mark.parametrize("parameters", [FIXED, TUNED], ids=str)
def test_degenerate_inputs_raise_unavailable(parameters):
    def build_sequences(scanpaths, **options):
        study = build_aoi_study({(f"p{n}", "i"): path for n, path in enumerate(scanpaths)})
        return build_aoi_sequences(study, **options)

    sequences, measure = generate_problem(9)
    equal_srs = build_sequences([first + "ABA" for first in "ABCDEFGHIJKLMN"], drop_first=True)
    own_items, _ = generate_problem(9, n_items=14, is_seen=lambda p, item: p == item)
    for case_sequences, values, reason in [
        (sequences, np.where(np.arange(14) < 11, measure, np.nan), "At least 12 .* 11 have both"),
        (build_sequences(["AB"] * 14, drop_first=True), measure, "0 have a step"),
        (sequences, np.full(14, 0.1), "same value"),
        (build_sequences(["ABA"] * 14), measure, "one cluster"),
        (equal_srs, measure, "same successor representation"),
        (own_items, measure, "14 stimulus lists"),
    ]:
        with pytest.raises(Unavailable, match=reason):
            fit(case_sequences, values, parameters)


def test_constant_training_set_predicts_its_mean():
    study = build_aoi_study({(f"p{n}", "i"): "ABA" for n in range(12)} | {("outlier", "i"): "BBA"})
    outlier, measure = study.participant_ids.index("outlier"), np.arange(13.0)
    model = fit(build_aoi_sequences(study), measure, TUNED)
    assert_close(model.predicted[outlier], np.delete(measure, outlier).mean())

    model = fit(generate_problem(10)[0], np.eye(14)[0], TUNED)
    assert model.predicted[0] == 0
    assert np.isfinite([*model.predicted, *model.weights.flat, *model.fold_r2]).all()


def test_tuning_is_cancellable():
    def cancel(label, n_completed, _total):
        if label.startswith("Tuning") and n_completed == 3:
            raise Cancelled

    with report_progress_to(cancel), pytest.raises(Cancelled):
        fit(*generate_problem(11), TUNED)
