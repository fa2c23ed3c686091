"""The pooled model and the elastic nets, from a study to their tables and panels."""

from dataclasses import replace

import msgspec
import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest

from gazedash.errors import Unavailable
from gazedash.figures.models import plot_q2_bars
from gazedash.results import Run
from gazedash.results.fit import Verdict
from gazedash.results.models import ANALYSIS, nets, pooled
from gazedash.results.models.pooled import evaluate_target
from gazedash.results.models.text import describe_leakage
from gazedash.results.scores.fits import get_predicted_scores
from gazedash.results.targets import get_target
from gazedash.simulate import simulate_test
from gazedash.simulate.null_designs import DESIGNS, simulate_design, simulate_design_tables
from gazedash.study import Study, assemble, load_study
from gazedash.views.models import PAGE
from gazedash.views.view import View

QUICK = {"folds": 4, "model_shuffles": 99, "splits": 6}


def make_run(study, **settings):
    return Run(study).with_settings(**QUICK | settings)


def build_table(name, run):
    return ANALYSIS.tables[name].build(run)


def replace_measures(study, groups=None, **measures):
    config = msgspec.structs.replace(study.config, groups=groups or {})
    return replace(study, config=config, measures=study.measures.iloc[:, :0].assign(**measures))


def compute_q2(run, name):
    target = get_target(run, name)
    predicted = pooled.get_validation(run, target).predicted
    return 1 - np.nanmean((predicted - target.values) ** 2) / np.nanvar(target.values)


def make_scene_study(effect, n_participants=40):
    """Plant `effect` on the measure `trait`: "durations", "item" or "offset"."""
    rng = np.random.default_rng(0)
    trait = rng.normal(size=n_participants)
    participant, item, _ = np.indices((n_participants, 6, 20)).reshape(3, -1)
    centers = rng.uniform(200, 800, (6, 4, 2))
    spot = rng.integers(4, size=len(item))
    if effect == "item":
        is_planted = (item == 2) & (rng.logistic(size=len(item)) < 2 * trait[participant])
        spot = np.where(item == 2, np.where(is_planted, 0, 1), spot)
    x, y = (centers[item, spot] + rng.normal(0, 15, (len(item), 2))).T
    if effect == "offset":
        x = x + 12 * trait[participant]
    log_sd = 0.3 * np.exp(0.4 * trait[participant] * (effect == "durations"))
    duration = 250 * rng.lognormal(-(log_sd**2) / 2, log_sd)  # the mean carries nothing
    fixations = {"participant": participant, "item": item, "duration_ms": duration, "x": x, "y": y}
    participants = pd.DataFrame({"participant": np.arange(n_participants), "trait": trait})
    study = Study.from_dataframes(pd.DataFrame(fixations), None, participants, screen=(1000, 1000))
    return study, centers


@pytest.fixture(scope="module")
def study():
    return simulate_design("complete", 0, 48, 12, effect=1)


def test_own_outcomes_never_reach_a_prediction():
    timed = simulate_design("timed", 0, 30, 8, effect=1)

    def predict(outcomes):
        run = make_run(replace(timed, outcomes=outcomes))
        validations = [pooled.get_validation(run, get_target(run, "score"))]
        return np.array([one.predicted for one in (*validations, *nets.get_net_validations(run))])

    flipped = timed.outcomes.copy()
    flipped[3] = 1 - flipped[3]
    before, after = predict(timed.outcomes), predict(flipped)
    assert after[:, 3] == pytest.approx(before[:, 3], abs=1e-9)
    assert (np.abs(after - before).max(axis=1) > 1e-3).all(), "they reach the other predictions"


def test_pooled_fits_verdict_is_corrected_and_matches_the_summary(study):
    run = make_run(study)
    fits = build_table("pooled_fits", run).set_index("measure")
    assert list(fits)[:6] == ["n", "r", "r2", "q2", "rmse", "p"]
    assert fits["verdict"][["ability", "noise"]].tolist() == ["predicts", "no evidence"]
    assert fits["p_adjusted"]["ability"] == pytest.approx(2 * fits["p"]["ability"])
    assert fits["p_adjusted"]["score"] == fits["p"]["score"]

    summary = ANALYSIS.summarize(run.with_settings(measure="ability", measure_set="all"))
    assert summary.evaluation.p_adjusted == fits["p_adjusted"]["ability"]
    assert set(summary.weights["measure"]) == {"ability"}
    assert ANALYSIS.summarize(run).evaluation.metrics.q2 == fits["q2"]["score"]
    alone = build_table("pooled_fits", run.with_settings(measure="ability"))
    assert alone["p_adjusted"].tolist() == [fits["p"]["ability"]]


@pytest.mark.parametrize("design", DESIGNS)
def test_null_design_gives_no_claim(design):
    run = make_run(simulate_design(design, 0))
    for name in ("score", "ability"):
        assert evaluate_target(run, name).verdict is not Verdict.PREDICTS
    gains = build_table("net_gains", run).set_index("added")
    assert gains["verdict"]["gaze"] != "predicts"


def test_last_look_fails_a_control():
    run = make_run(simulate_design("last_look", 0, 60))
    assert evaluate_target(run, "score").verdict is Verdict.FAILS_CONTROL


def test_measures_do_not_carry_gaze_through_the_controls():
    study = simulate_design("last_look", 0, 60)
    span = study.scores + np.random.default_rng(0).normal(0, np.std(study.scores), 60)
    fits = build_table("net_fits", make_run(replace_measures(study, span=span)))
    assert fits["verdict"].tolist() == [
        Verdict.FAILS_CONTROL,
        Verdict.PREDICTS,
        Verdict.FAILS_CONTROL,
    ]


def test_comparison_gives_each_models_own_verdict():
    run = make_run(simulate_design("last_look", 0, 60), measure="score", shuffles=99)
    verdicts = build_table("model_comparison", run).set_index("model")["verdict"]
    assert verdicts["pooled"] == verdicts["neighbours"] == Verdict.FAILS_CONTROL
    assert verdicts["pooled, blind"] != Verdict.PREDICTS
    assert verdicts.index[verdicts.isna()].tolist() == ["baseline"]


def test_covariate_that_explains_the_effect_removes_the_claim(study):
    ability = study.measures["ability"].to_numpy()
    outcome = ability + np.random.default_rng(0).normal(0, 0.3, len(ability))
    run = make_run(replace_measures(study, ability=ability, outcome=outcome))
    assert evaluate_target(run, "outcome").verdict is Verdict.PREDICTS
    adjusted = evaluate_target(run.with_settings(covariates=("ability",)), "outcome")
    assert adjusted.verdict is Verdict.NO_EVIDENCE
    assert adjusted.metrics.q2 > 0.85, "the model contains the covariate"


def test_three_level_group_is_classified():
    tables = simulate_design_tables("complete", 0, 48, 12, effect=1.5)
    band = pd.qcut(tables.participants["ability"], 3, ["low", "middle", "high"]).astype(str)
    run = make_run(assemble(replace(tables, participants=tables.participants.assign(band=band))))
    assert evaluate_target(run, "band").classification.auc > 0.75
    rows = build_table("pooled_predictions", run.with_settings(measure="band", level="low"))
    assert set(rows["target"]) == {"band (low against the rest)"}
    assert rows["predicted"].between(0, 1).all()


def test_graded_points_and_mean_aggregation():
    tables = simulate_design_tables("sparse", 0, 48, 16, effect=1.5)
    trials = tables.trials.assign(points=10 + 5 * tables.trials["correct"]).drop(columns="correct")
    graded, binary = (
        make_run(assemble(replace(tables, trials=one)), score_aggregation="mean")
        for one in (trials, tables.trials)
    )
    assert compute_q2(graded, "score") == pytest.approx(compute_q2(binary, "score"))
    assert compute_q2(graded, "score") > 0.3
    q2 = [build_table("net_fits", run)["q2"].tolist() for run in (graded, binary)]
    assert q2[0] == pytest.approx(q2[1])


def test_signal_in_durations_is_attributed_to_the_oculomotor_family():
    run = make_run(make_scene_study("durations")[0])
    assert evaluate_target(run, "trait").verdict is Verdict.PREDICTS
    families = build_table("pooled_families", run).set_index("family")
    assert families["q2_lost"]["oculomotor"] > 0.5
    assert families["q2_alone"].drop("oculomotor").max() < 0.25
    weights = build_table("pooled_features", run).set_index("feature")
    assert weights["block"][weights["weight"].abs().idxmax()] == "durations"
    assert weights["weight"]["SD of log duration"] > 0
    assert weights["sign_agreement"]["SD of log duration"] == 1
    assert build_table("pooled_weights", run).set_index("features")["weight"]["oculomotor"] > 0.9


def test_signal_on_one_item_is_located():
    scenes, centers = make_scene_study("item")
    run = make_run(scenes)
    items = build_table("pooled_items", run)
    assert items["item"].iloc[0] == "2"
    assert items["item_r"].iloc[0] > 0.5
    cells = build_table("pooled_maps", run.with_settings(item="2")).set_index(["x", "y"])
    assert cells["difference"].idxmax() == pytest.approx(centers[2, 0], abs=25)
    assert cells["difference"].idxmin() == pytest.approx(centers[2, 1], abs=25)


def test_offset_correction_removes_a_calibration_effect():
    rows = build_table("pooled_offsets", make_run(make_scene_study("offset")[0]))
    q2 = rows.set_index("corrected")["q2"]
    assert q2["nobody"] > 0.8
    assert q2["everyone"] < 0.3


def test_learning_curves_end_at_the_full_fit():
    run = make_run(simulate_design("complete", 0, 32, 4, effect=1.5), measure="score", folds=2)
    curves = build_table("pooled_learning_curves", run).groupby("over")
    assert curves["size"].last().to_dict() == {"items": 4, "participants": 16}
    assert curves["q2"].last().tolist() == pytest.approx([compute_q2(run, "score")] * 2)
    assert (curves["q2_min"].first() < curves["q2_max"].first()).all()


def test_leaking_measure_is_dropped_unless_declared(study):
    run = make_run(replace_measures(study, total=study.scores, noise=study.measures["noise"]))
    assert "total" not in set(build_table("net_weights", run)["feature"])
    assert "total" not in set(build_table("regression", run)["predictor"])
    assert build_table("net_fits", run)["q2"].max() < 0.9
    assert "Left out, because they restate the score: total." in describe_leakage(run)

    declared = make_run(replace_measures(study, {"mine": ("total",)}, total=study.scores))
    fits = build_table("net_fits", declared).set_index("model")
    assert (fits["q2"]["mine"] > 0.99, fits["restating_score"]["mine"]) == (True, "used: total")
    assert describe_leakage(declared).startswith("Caution")


def test_nets_separate_a_related_group_from_noise():
    plain = simulate_design("complete", 1, 90, 16, effect=1.5)
    rng = np.random.default_rng(0)
    related = plain.scores + rng.normal(0, 0.7 * plain.scores.std(), 90)
    groups = {"related": ("related",), "noise": ("noise",)}
    run = make_run(replace_measures(plain, groups, related=related, noise=rng.normal(size=90)))
    fits = build_table("net_fits", run).set_index("model")
    assert fits["verdict"].pop("noise") == "no evidence"
    assert set(fits["verdict"].drop("noise")) == {"predicts"}
    gains = build_table("net_gains", run)
    for row in gains.itertuples():
        assert (
            row.gain_low < row.gain == pytest.approx(fits["q2"][row.model] - fits["q2"][row.over])
        )
    verdicts = gains.set_index(["added", "over"])["verdict"]
    assert verdicts["gaze", "noise"] == verdicts["related", "gaze"] == "predicts"
    assert verdicts["noise", "gaze"] == "no evidence"
    splits = build_table("net_splits", run.with_settings(model="related"))
    assert splits["split"].tolist() == [1, 2, 3, 4, 5, 6]
    assert splits["r"].nunique() > 3 and splits["r"].median() > 0.5


def test_item_baseline_joins_the_nets_only_where_item_sets_differ(study):
    assert all(nets.ITEM_BASELINE not in net.features for net in nets.list_nets(make_run(study)))
    timed = make_run(simulate_design("timed", 0), covariates=("noise",))
    assert {net.features[-2:] for net in nets.list_nets(timed)} == {(nets.ITEM_BASELINE, "noise")}


def test_unmet_requirements_raise(study):
    check_pooled, check_nets = ANALYSIS.requirements.values()
    small = Run(study.select_participants(np.arange(48) < 11))
    for check in (check_pooled, check_nets, ANALYSIS.summarize):
        with pytest.raises(Unavailable, match=r"At least 12 independent participants .* got 11"):
            check(small)
    with pytest.raises(Unavailable, match="same value"):
        evaluate_target(Run(replace_measures(study, flat=1.0)), "flat")
    with pytest.raises(Unavailable, match="Add trials"):
        check_nets(Run(replace(study, outcomes=study.outcomes * np.nan)))


def test_methods_text_names_only_what_ran(study):
    text = ANALYSIS.describe_methods(make_run(study))
    assert "Elastic nets" in text and "latencies of AOIs" in text and "99 times" in text
    text = ANALYSIS.describe_methods(make_run(make_scene_study("item")[0], model_shuffles=0))
    assert "Elastic nets" not in text and "AOIs" not in text and "permuted" not in text


@pytest.mark.slow
def test_every_panel_renders_a_valid_figure_and_its_table():
    view = View(simulate_design("timed", 0, 24, 4, effect=1), QUICK | {"folds": 2})
    for panel in PAGE.panels:
        if panel.name == "classification":
            continue
        content = panel.render(view)
        assert content.text or content.figure or content.table is not None
        if content.figure:
            go.Figure(content.figure)
        assert len(view.build_table(PAGE, panel))


def test_cut_bar_is_marked():
    bars, markers = plot_q2_bars(["a", "b"], [0.4, -64], ["red", "red"])["data"]
    assert (bars["x"].tolist(), bars["text"]) == ([0.4, -0.5], ["0.40", "−64.00"])
    assert (markers["x"], markers["y"]) == ([-0.5], ["b"])


@pytest.mark.slow
def test_pooled_model_outperforms_neighbors_on_a_strong_effect():
    runs = [Run(assemble(simulate_test(effect=2, seed=seed))) for seed in range(9, 12)]
    neighbor_q2 = [
        1 - np.mean((get_predicted_scores(run) - run.study.scores) ** 2) / run.study.scores.var()
        for run in runs
    ]
    assert np.mean([compute_q2(run, "score") for run in runs]) > np.mean(neighbor_q2) + 0.15


@pytest.mark.slow
def test_floors_on_real_studies(shared):
    def load_run(name):
        return Run(load_study(shared / "studies" / name, warn=False))

    assert compute_q2(load_run("autism-scenes"), "group") >= 0.38
    memory = load_run("scene-memory")
    assert compute_q2(memory, "older_adult") >= 0.50
    assert compute_q2(memory, "d_prime") >= -0.05
    leaking = nets.list_leaking_measures(memory, nets.list_nets(memory)[1])
    assert leaking == ["accuracy", "hit_rate", "false_alarm_rate", "d_prime"]


def test_nets_exclude_the_score_and_its_factors(study):
    span = np.random.default_rng(0).normal(size=len(study.participant_ids))
    study = replace_measures(study, {"all": ("score", "g", "span")}, span=span)
    config = msgspec.structs.replace(study.config, factors={"g": ("score", "span")})
    run = make_run(replace(study, config=config))
    assert [net.measures for net in nets.list_nets(run)] == [(), ("span",), ("span",)]
