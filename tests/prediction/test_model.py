"""Fitting a model and predicting new participants."""

import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from click.testing import CliRunner
from msgspec import structs

import gazedash
from gazedash import InputError, Verdict, fit_model, load_model
from gazedash.cli import main
from gazedash.estimators import (
    PooledGazeRegressor,
    ScanpathNeighborsRegressor,
    SuccessorRegressor,
    load_samples,
)
from gazedash.figures.intervals import plot_intervals
from gazedash.prediction.intervals import compute_conformal_quantile
from gazedash.study import assemble, save_study
from tests.prediction.studies import FAST_SETTINGS, FIXED_SR, select_participants, simulate_tables

TRAINING, NEW = slice(32), slice(32, None)


@pytest.fixture(scope="module")
def tables():
    return simulate_tables()


@pytest.fixture(scope="module")
def training(tables):
    return select_participants(tables, TRAINING)


@pytest.fixture(scope="module")
def new_study(tables):
    return select_participants(tables, NEW, has_outcomes=False)


@pytest.fixture(scope="module")
def model(training):
    return fit_model(training, "ability", "neighbours", **FAST_SETTINGS)


@pytest.mark.parametrize(
    ("name", "estimator_type"),
    [
        ("pooled", PooledGazeRegressor),
        ("neighbours", ScanpathNeighborsRegressor),
        ("successor", SuccessorRegressor),
    ],
)
def test_saved_model_equals_estimator(name, estimator_type, training, new_study, tmp_path):
    fit_model(training, "ability", name, **FAST_SETTINGS, **FIXED_SR).save(tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    table = loaded.predict(new_study).set_index("participant")
    estimator = estimator_type(**loaded.metadata.parameters).fit(*load_samples(training, "ability"))
    expected = estimator.predict(load_samples(new_study)[0])
    assert table.loc[list(new_study.participant_ids), "predicted"].tolist() == pytest.approx(
        expected
    )
    assert ((table["low"] < table["predicted"]) & (table["predicted"] < table["high"])).all()
    assert loaded.metadata.fit["q2"] > 0.3


def test_fit_and_verdict_equal_the_page(training, model):
    fits = gazedash.predict_traits(training, measure="ability", items="all", **FAST_SETTINGS)
    assert model.metadata.fit["q2"] == pytest.approx(fits.evaluation.metrics.q2)
    assert model.verdict is Verdict.PREDICTS
    null_model = fit_model(training, "noise", "neighbours", **FAST_SETTINGS)
    assert null_model.verdict is Verdict.NO_EVIDENCE
    assert str(null_model).startswith("There is no evidence")


def test_score_is_cross_validated_without_outcomes(tables):
    study = select_participants(tables, TRAINING)
    totals = tables.trials.groupby("participant")["correct"].sum()
    participants = tables.participants.assign(total=totals.to_numpy())
    as_measure = select_participants(replace(tables, participants=participants), TRAINING)
    settings = FAST_SETTINGS | {"model_shuffles": 0}
    score, total = fit_model(study, "score", **settings), fit_model(as_measure, "total", **settings)
    assert score.metadata.fit["q2"] == pytest.approx(total.metadata.fit["q2"])


def test_prediction_is_independent_of_other_participants(tables, tmp_path):
    fixations = tables.fixations.copy()
    fixations.loc[fixations["participant"] == "p033", ["x", "y"]] += np.array([70, -60])
    trials = tables.trials.assign(block=tables.trials["item"].str[-1].radd("b"))
    is_dropped = [
        (t["participant"] == "p034") & (t["item"] == "item00") for t in (fixations, trials)
    ]
    tables = replace(tables, fixations=fixations[~is_dropped[0]], trials=trials[~is_dropped[1]])
    excluded_id, selected_ids = "p000", ",".join(f"p{index:03}" for index in range(31))
    fit_model(
        select_participants(tables, TRAINING),
        "ability",
        **FAST_SETTINGS | {"model_shuffles": 0},
        where=["block=b0,b1,b2", f"participant={selected_ids}"],
        exclude=[excluded_id],
        covariates=["site"],
        window_end_ms=3500,
        correct_offsets=True,
    ).save(tmp_path / "model")
    model = load_model(tmp_path / "model")
    together = model.predict(select_participants(tables, NEW, has_outcomes=False))
    for row, index in enumerate(range(32, 35)):
        alone = model.predict(select_participants(tables, [index], has_outcomes=False))
        pd.testing.assert_frame_equal(alone, together.iloc[[row]].reset_index(drop=True), rtol=1e-9)
    assert together["n_items"].tolist()[:3] == [3, 3, 2]
    assert together["participant"][together["note"] != ""].tolist() == ["p033"]
    shift = together["note"][1].partition("(")[2].partition(")")[0].split(",")
    assert np.array(shift, float) == pytest.approx([-70, 60], abs=25)
    with zipfile.ZipFile(tmp_path / "model") as archive:
        text = archive.read("model.json").decode()
    assert [name for name in tables.participants["participant"] if name in text] == []


def test_fixation_bounds_are_the_models(training, new_study):
    model = fit_model(training, "ability", "neighbours", window_end_ms=1500, **FAST_SETTINGS)
    selected = new_study.select(window_end_ms=1500)
    plain = fit_model(training.select(window_end_ms=1500), "ability", "neighbours", **FAST_SETTINGS)
    pd.testing.assert_frame_equal(model.predict(new_study), plain.predict(selected))
    with pytest.raises(InputError, match="The model fixes the others"):
        model.predict(new_study, window_end_ms=900)


def test_lower_is_better_keeps_recorded_sign(tables, model, new_study):
    config = structs.replace(tables.config, lower_is_better=("ability", "band"))
    study = select_participants(replace(tables, config=config), TRAINING)
    negated = fit_model(study, "ability", "neighbours", **FAST_SETTINGS)
    pd.testing.assert_frame_equal(negated.predict(new_study), model.predict(new_study))
    group = fit_model(study, "band", "neighbours", **FAST_SETTINGS).predict(new_study)
    assert group["predicted"].corr(model.predict(new_study)["predicted"]) < -0.7


def test_groups(training, new_study, model):
    ability = model.predict(new_study)["predicted"]
    two = fit_model(training, "band", **FAST_SETTINGS | {"model_shuffles": 0}).predict(new_study)
    assert two["predicted"].equals(two["probability_low"])
    assert two["predicted"].corr(ability) < -0.7
    assert two[["low", "predicted", "high"]].stack().between(0, 1).all()

    three = fit_model(training, "tier", "neighbours", **FAST_SETTINGS).predict(new_study)
    probabilities = three.filter(like="probability_")
    assert probabilities.sum(axis=1).tolist() == pytest.approx([1] * 8)
    assert three["predicted"].tolist() == probabilities.idxmax(axis=1).str[-1].tolist()
    assert three["predicted"][[ability.idxmin(), ability.idxmax()]].tolist() == ["c", "b"]
    assert all(row.predicted in row.plausible_levels for row in three.itertuples())
    bars = go.Figure(plot_intervals(three, "tier", ("a", "b", "c"))).data
    assert sum(bar.y for bar in bars) == pytest.approx([1] * 8)
    points = go.Figure(plot_intervals(two, "band", ("High", "low"))).data[0]
    assert points.y + points.error_y.array == pytest.approx(np.sort(two["high"]))


def test_missing_items_are_reported_and_widen_the_interval(tables, training):
    # At 95%, the half-width of 32 participants is their single largest error.
    model = fit_model(training, "ability", "neighbours", coverage=0.8, **FAST_SETTINGS)
    participant, item = tables.fixations["participant"], tables.fixations["item"]
    is_dropped = (participant == "p032") & (item != "item01") | (participant == "p033")
    table = model.predict(
        select_participants(replace(tables, fixations=tables.fixations[~is_dropped]), NEW)
    )
    assert table["n_items"].tolist()[:3] == [1, 0, 4]
    assert table["missing_items"][0] == "item00 | item02 | item03"
    widths = table["high"] - table["low"]
    assert widths[0] > widths[2]
    assert np.isnan(table["predicted"][1])
    assert table["note"][1] == "No usable fixations."


def test_incompatible_study_is_rejected(tables, model):
    config = structs.replace(tables.config, screen=(1920, 1080))
    with pytest.raises(InputError, match=r"screen must be \(1000, 800\).*\(1920, 1080\)"):
        model.predict(assemble(replace(tables, config=config)))
    longer = assemble(simulate_tables(12, 5))
    with pytest.raises(InputError, match="1 item that the model was not fitted on: item04"):
        model.predict(longer)
    assert model.predict(longer, where="item=item00,item01")["n_items"].eq(2).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"measure": "height"}, "no measure 'height'"),
        ({"model": "forest"}, "model must be one of"),
        ({"coverage": 0.99}, "at most 0.969"),
        ({"bin": 3}, "unknown field `bin`"),
    ],
)
def test_invalid_fit_arguments(training, arguments, message):
    with pytest.raises(InputError, match=message):
        fit_model(training, **{"measure": "ability"} | arguments)


def test_conformal_quantile_counts_clusters():
    errors = np.arange(1.0, 20)
    assert compute_conformal_quantile(errors, np.arange(19), 0.9) == 18
    assert compute_conformal_quantile(errors.repeat(3), np.arange(19).repeat(3), 0.9) == 18
    assert compute_conformal_quantile(errors, np.arange(19), 0.96) == np.inf


def test_intervals_cover_new_participants_with_few_items():
    tables = simulate_tables(400, 8)
    training = select_participants(tables, slice(150))
    model = fit_model(training, "ability", "neighbours", coverage=0.8, folds=5, shuffles=0)
    new_study = select_participants(tables, slice(150, None))
    widths = []
    for where in ([], ["item=item03"]):
        table = model.predict(new_study, where=where).set_index("participant")
        observed = new_study.measures["ability"][table.index]
        assert observed.between(table["low"], table["high"]).mean() == pytest.approx(0.8, abs=0.1)
        widths.append((table["high"] - table["low"]).mean())
    assert widths[1] > 1.2 * widths[0]


def test_commands_equal_python(training, new_study, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_study(training.to_tables(), tmp_path / "old")
    save_study(new_study.to_tables(), tmp_path / "new")
    fit = "fit old --measure ability --model neighbours --folds 2 --shuffles 39 --out model"
    assert CliRunner().invoke(main, fit, catch_exceptions=False).exit_code == 0
    assert "add --overwrite" in CliRunner().invoke(main, fit).output
    output = (
        CliRunner().invoke(main, "predict model new --out a.csv", catch_exceptions=False).output
    )
    for text in ("Verdict: predicts", "Q²", "simulated data", "Predicted 8 of 8 participants"):
        assert text in output
    columns = ["participant", "predicted", "low", "high"]
    written = pd.read_csv("a.csv")
    pd.testing.assert_frame_equal(written.iloc[:, :4], model.predict(new_study)[columns])
    assert written["model_simulated"].all()
    assert CliRunner().invoke(main, "predict model new --out model --overwrite").exit_code != 0
    assert load_model("model").metadata.measure == "ability"


@pytest.mark.filterwarnings("ignore::gazedash.DataQualityWarning")
def test_durations_are_ignored_if_training_had_none(tables, new_study):
    untimed = replace(tables, fixations=tables.fixations.drop(columns="duration_ms"))
    model = fit_model(
        select_participants(untimed, TRAINING), "ability", "neighbours", folds=2, shuffles=0
    )
    expected = model.predict(select_participants(untimed, NEW))
    pd.testing.assert_frame_equal(model.predict(new_study), expected)
