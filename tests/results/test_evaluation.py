"""The evaluation layer, driven by a plain least-squares model on the share of question time."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from gazedash.analysis.answer_controls import merge_answer_options, trim_trials
from gazedash.results import Run
from gazedash.results.evaluation import Claim, evaluate, evaluate_family, get_baseline
from gazedash.results.fit import Verdict
from gazedash.results.targets import Target, get_target, list_family
from gazedash.simulate.null_designs import simulate_design
from gazedash.stats.cross_validation import CrossValidation
from gazedash.stats.metrics import correlate
from gazedash.stats.permutations import generate_permutations
from gazedash.study.gaze import DISTRACTOR, QUESTION, TARGET


def make_predictor(compute_feature):
    def predict(run, target, n_permutations):
        design = np.vander(compute_feature(run.gaze), 2)
        hat = design @ np.linalg.pinv(design)
        hat = (hat - np.diag(hat.diagonal())) / (1 - hat.diagonal())[:, None]
        values = target.values[generate_permutations(run.gaze.cluster, n_permutations, 0)]
        predicted = values @ hat.T
        return CrossValidation(predicted[0], run.gaze.cluster, correlate(values, predicted))

    return predict


def compute_role_share(gaze, role):
    participant = gaze.expand_to_fixations(gaze.trial_participant)
    return np.bincount(participant, gaze.role == role) / np.bincount(participant)


def compute_last_look_share(gaze):
    return np.bincount(gaze.trial_participant, gaze.role[gaze.offsets[1:] - 1] == TARGET)


BY_QUESTION = make_predictor(lambda gaze: compute_role_share(gaze, QUESTION))
BY_LAST_LOOK = make_predictor(compute_last_look_share)
BY_COUNT = make_predictor(lambda gaze: np.bincount(gaze.trial_participant, np.diff(gaze.offsets)))


@pytest.fixture(scope="module")
def planted():
    return simulate_design("complete", 0, n_participants=90, effect=1)


@pytest.mark.parametrize(
    ("design", "effect", "predict", "expected"),
    [
        ("complete", 1, BY_QUESTION, Verdict.PREDICTS),
        ("complete", 0, BY_QUESTION, Verdict.NO_EVIDENCE),
        ("last_look", 0, BY_LAST_LOOK, Verdict.FAILS_CONTROL),
        ("slow_errors", 0, BY_COUNT, Verdict.RELATED),
        ("timed", 0, BY_COUNT, Verdict.RELATED),
        ("unreached_zero", 0, BY_COUNT, Verdict.RELATED),
    ],
)
@pytest.mark.parametrize("name", ["ability", "score"])
def test_verdicts(design, effect, predict, expected, name):
    run = Run(simulate_design(design, 0, effect=effect))
    evaluation = evaluate(run, Claim(predict, get_target(run, name)))
    assert evaluation.verdict is expected
    assert ("predicts" in evaluation.describe().partition("that")[0]) == (effect == 1)


@pytest.mark.parametrize("design", ["timed", "unreached_zero", "sessions"])
def test_baseline_ignores_own_cluster_outcomes(design):
    study = simulate_design(design, 1)
    folds = np.arange(48) // 2
    outcomes = np.where((folds == 3)[:, None], 1 - study.outcomes, study.outcomes)
    before, after = (
        get_baseline(Run(one), get_target(Run(one), "score"), folds)
        for one in (study, replace(study, outcomes=outcomes))
    )
    np.testing.assert_allclose(after[folds == 3], before[folds == 3], rtol=1e-10)
    assert not np.allclose(after, before)


def test_verdict_is_invariant_to_units(planted):
    run = Run(planted)
    values = get_target(run, "ability").values
    first, second = (
        evaluate(run, Claim(BY_QUESTION, Target("ability", one))).to_row()
        for one in (values, 1e-7 * values + 1e-4)
    )
    assert first.pop("verdict") == second.pop("verdict")
    assert second == pytest.approx(first | {"rmse": 1e-7 * first["rmse"]}, rel=1e-6)


def test_covariates_join_the_baseline(planted):
    rng = np.random.default_rng(0)
    ability, age = planted.measures["ability"].to_numpy(), rng.normal(size=90)
    measures = planted.measures.assign(
        related=ability + rng.normal(size=90),
        age=age,
        mixed=ability + 1.3 * age,
        proxy=ability + rng.normal(0, 0.1, 90),
    )

    def get_verdict(name, covariate):
        run = Run(replace(planted, measures=measures)).with_settings(covariates=[covariate])
        return evaluate(run, Claim(BY_QUESTION, get_target(run, name))).verdict

    assert get_verdict("mixed", "age") is Verdict.PREDICTS
    assert get_verdict("ability", "related") is Verdict.PREDICTS
    assert get_verdict("ability", "proxy") is Verdict.RELATED
    assert get_verdict("ability", "ability") is Verdict.PREDICTS


def test_large_family_extends_only_its_strongest_tests(planted):
    run, rng = Run(planted), np.random.default_rng(0)
    claims = {n: Claim(BY_QUESTION, Target(str(n), rng.normal(size=90))) for n in range(59)}
    claims["ability"] = Claim(BY_QUESTION, get_target(run, "ability"))
    rows = {key: one.to_row() for key, one in evaluate_family(run, claims).evaluations.items()}
    assert (rows["ability"]["verdict"], rows["ability"]["permutations"]) == ("predicts", 2400)
    assert (rows[0]["verdict"], rows[0]["permutations"]) == ("no evidence", 1000)
    quick = evaluate_family(run.with_settings(shuffles=99), claims).evaluations
    assert {one.verdict for one in quick.values()} == {Verdict.UNTESTED}


def test_three_level_group_is_classified(planted):
    levels = pd.qcut(planted.measures["ability"], [0, 0.6, 0.85, 1], labels=["low", "mid", "top"])
    run = Run(replace(planted, participant_labels=pd.DataFrame({"band": levels})))
    evaluation = evaluate(run, Claim(BY_QUESTION, get_target(run, "band")))
    assert evaluation.verdict is Verdict.PREDICTS
    assert evaluation.metrics.n == evaluation.classification.confusion.sum() == 90
    assert evaluation.classification.auc > evaluation.baseline_classification.auc + 0.2


def test_family_follows_measure_and_measure_set(planted):
    run = Run(planted)
    assert list_family(run) == ["ability", "noise", "score"]
    assert list_family(run.with_settings(measure="noise")) == ["noise"]
    assert list_family(run.with_settings(measure="noise", measure_set="all")) == list_family(run)
    assert list_family(run.with_settings(covariates=["noise"])) == ["ability", "score"]


def test_controls_transform_gaze(planted):
    gaze = planted.gaze
    trimmed = trim_trials(gaze, 0.2)
    expected = 0.8 * gaze.sum_per_trial(gaze.duration_ms)
    np.testing.assert_allclose(trimmed.sum_per_trial(trimmed.duration_ms), expected)
    np.testing.assert_array_equal(trimmed.x[trimmed.offsets[:-1]], gaze.x[gaze.offsets[:-1]])
    blind = merge_answer_options(gaze)
    is_option = np.isin(gaze.role, [TARGET, DISTRACTOR])
    assert len(np.unique(blind.x[is_option])) == gaze.n_items
    assert len(np.unique(blind.aoi[is_option])) == len(np.unique(blind.role[is_option])) == 1
    np.testing.assert_array_equal(blind.x[~is_option], gaze.x[~is_option])
