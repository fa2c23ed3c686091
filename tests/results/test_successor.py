from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control

from gazedash.errors import Unavailable
from gazedash.results import Run
from gazedash.results.successor import ANALYSIS, fits
from gazedash.settings import SCREEN_SPACES
from gazedash.simulate import PLANTED_TRANSITIONS, simulate_scenes
from gazedash.simulate.null_designs import simulate_design, simulate_design_tables
from gazedash.study import Config, assemble, load_study
from tests.analysis.successor.studies import build_aoi_study

FIXED = {"alpha": 0.25, "gamma": 0.5}


def build_table(name, study, **settings):
    return ANALYSIS.tables[name].build(Run(study).with_settings(**settings))


def evaluate(study, measure, **settings):
    return fits.evaluate_target(Run(study).with_settings(shuffles=99, **settings), measure)


@pytest.fixture(scope="module")
def tables():
    return simulate_scenes(26, 5, effect=2, seed=2)


@pytest.fixture(scope="module")
def study(tables):
    return assemble(tables)


@pytest.fixture(scope="module")
def scene_memory(shared):
    return load_study(shared / "studies" / "scene-memory", warn=False)


@pytest.mark.parametrize(("name", "n_keys"), [("sr_predictions", 3), ("sr_weights", 4)])
def test_real_data_equals_independent_implementation(shared, scene_memory, name, n_keys):
    expected = pd.read_csv(shared / "expected" / "scene-memory" / f"{name}.csv")
    expected = expected.sort_values(list(expected.columns[:n_keys]), ignore_index=True)
    actual = build_table(name, scene_memory, measure="older_adult", adjust_items=False, **FIXED)
    pd.testing.assert_frame_equal(
        actual.iloc[:, :5], expected, check_dtype=False, atol=1e-6, rtol=0
    )


@pytest.mark.slow
def test_real_data_grid_statistics(scene_memory):
    for space, expected_r in {"radiating": 0.45, "vertical": 0.46, "horizontal": 0.06}.items():
        age = evaluate(scene_memory, "older_adult", space=space, adjust_items=False)
        assert round(age.statistics[0], 2) == expected_r
        assert (age.metrics.p <= 0.05) == (space != "horizontal")


def test_real_data_with_sparse_cells_needs_no_clipping(shared):
    study = load_study(shared / "studies" / "math-questions", warn=False)
    settings = {"measure": "score", "space": "grid", "alpha": 0.999, "gamma": 0.001, "shuffles": 0}
    table = build_table("sr_fits", study, adjust_items=False, **settings)
    assert (table["n_clipped"] == 0).all()
    assert (table["q2"] > -2).all()


@pytest.mark.slow
def test_weights_recover_planted_transitions():
    study = assemble(simulate_scenes(520, 20, effect=2, seed=3))
    for measure, space, sender, receiver, sign in PLANTED_TRANSITIONS:
        weights = build_table("sr_weights", study, measure=measure, space=space, alpha=0.1, gamma=0)
        largest = (sign * weights.set_index(["sender", "receiver"])["weight"]).nlargest(3)
        assert largest.get((sender, receiver), 0) > 0


@pytest.mark.parametrize("design", ["timed", "lists"])
def test_adjust_items_removes_design_effect(design):
    def compute_mean_p(adjust_items):
        settings = {"space": "roles", "adjust_items": adjust_items, **FIXED}
        return np.mean([evaluate(study, "ability", **settings).metrics.p for study in studies])

    studies = [simulate_design(design, seed) for seed in range(12)]
    assert compute_mean_p(adjust_items=False) < 0.3 < compute_mean_p(adjust_items=True)


@pytest.mark.parametrize(
    ("design", "effect", "expected"),
    [("sparse", 1, "predicts"), ("lists", 1, "predicts"), ("last_look", 0, "fails a control")],
)
def test_verdict_on_simulated_designs(design, effect, expected):
    study = simulate_design(design, seed=0, effect=effect)
    measure = "ability" if effect else "score"
    assert evaluate(study, measure, space="roles", **FIXED).verdict.value == expected


@pytest.mark.parametrize("space", ["vertical", "hotspots"])
def test_invariance_to_row_order_and_participant_ids(tables, study, space):
    ids = tables.participants["participant"]
    new_ids = dict(zip(ids, ids[::-1], strict=True))

    def permute_and_rename(frame):
        frame = frame.sample(frac=1, random_state=0).reset_index(drop=True)
        return frame.assign(participant=frame["participant"].astype(str).map(new_ids))

    names = ("fixations", "participants", "trials")
    renamed = assemble(
        replace(tables, **{n: permute_and_rename(getattr(tables, n)) for n in names})
    )
    settings = {"measure": "general_capacity", "space": space, "shuffles": 20}
    for name in ANALYSIS.tables.keys() - {"sr_classification"}:
        expected, actual = (build_table(name, one, **settings) for one in (study, renamed))
        if "participant" in actual:
            actual["participant"] = actual["participant"].map(new_ids)
            expected, actual = (
                table.set_index("participant").sort_index(kind="stable")
                for table in (expected, actual)
            )
        pd.testing.assert_frame_equal(actual, expected, check_exact=True)


def test_negated_measure_is_labeled(tables, study):
    as_recorded = assemble(replace(tables, config=Config(screen=tables.config.screen)))
    settings = {"measure": "trail_making_s", "space": "vertical", "shuffles": 0, **FIXED}
    negated, plain = (build_table("sr_weights", one, **settings) for one in (study, as_recorded))
    np.testing.assert_allclose(negated["weight"], -plain["weight"])
    assert not plain["negated"].any()
    for name in ("sr_weights", "sr_predictions", "sr_examples", "sr_fits"):
        assert build_table(name, study, **settings)["negated"].all()
    loadings = build_table("factor_loadings", study)
    assert (loadings["loading"] > 0).all()
    assert loadings.loc[loadings["negated"], "part"].tolist() == ["trail_making_s"]


def test_one_fixed_parameter(study):
    folds = build_table("sr_folds", study, measure="reasoning", space="radiating", gamma=0.35)
    assert (folds["gamma"] == 0.35).all()
    assert folds["alpha"].nunique() > 1


def test_fits_table_baselines_and_gains(study):
    settings = {"measure": "reasoning", "space": "vertical", "shuffles": 50}
    table = build_table("sr_fits", study, **settings)
    assert list(table)[:9] == ["measure", "space", "model", "n", "r", "r2", "q2", "rmse", "p"]
    assert table["model"].tolist() == ["successor", "transitions", "metrics"]
    np.testing.assert_allclose(table["gain"][1:], table["q2"][0] - table["q2"][1:])
    assert table["r"][1] == build_table("sr_fits", study, gamma=0, **settings)["r"][0]
    assert table[["p", "verdict"]].notna().all(axis=None)
    assert build_table("sr_fits", study, **settings | {"shuffles": 0})["p"].isna().all()


def test_summary_overview_and_fits_share_one_family(study):
    settings = {"measure_set": "group:other tests", "more_spaces": ["grid"], **FIXED}
    settings |= {"measure": "reasoning", "space": "vertical", "shuffles": 300}
    overview, table = (build_table(name, study, **settings) for name in ("sr_overview", "sr_fits"))
    assert len(overview) == 3 * 4
    np.testing.assert_allclose(overview["p_adjusted"], false_discovery_control(overview["p"]))
    columns = ["measure", "space", "p_adjusted", "verdict"]
    successor = table[table["model"] == "successor"].reset_index(drop=True)
    pd.testing.assert_frame_equal(successor[columns], overview[columns])
    summary = ANALYSIS.summarize(Run(study).with_settings(**settings))
    row = overview.set_index(["measure", "space"]).loc["reasoning", "vertical"]
    assert summary.evaluation.p_adjusted == row["p_adjusted"]
    assert len(summary.weights) == 25


def test_predictions_need_no_permutations(study, monkeypatch):
    monkeypatch.setattr(fits, "run_permutation_test", lambda *_: pytest.fail("permuted"))
    assert set(build_table("sr_predictions", study, **FIXED)["space"]) == set(SCREEN_SPACES)


def test_constant_measure_is_skipped_with_reason(tables):
    participants = tables.participants[["participant", "reasoning"]].assign(constant=1.0)
    config = Config(screen=tables.config.screen)
    study = assemble(replace(tables, participants=participants, config=config))
    assert set(build_table("sr_predictions", study, **FIXED)["measure"]) == {"reasoning"}
    assert build_table("sr_skipped", study, **FIXED)["measure"].tolist() == ["constant"] * 3
    with pytest.raises(Unavailable, match="same value"):
        build_table("sr_predictions", study, measure="constant")


@pytest.mark.parametrize("settings", [{"space": "roles"}, {"more_spaces": ["roles"]}], ids=str)
def test_unavailable_space_raises(study, settings):
    run = Run(study).with_settings(**settings)
    for function in (ANALYSIS.summarize, ANALYSIS.tables["sr_fits"].build, fits.check_requirements):
        with pytest.raises(Unavailable, match="no roles"):
            function(run)


def test_group_of_three_levels():
    tables = simulate_design_tables("complete", seed=0, effect=1)
    band = pd.qcut(tables.participants["ability"], 3, labels=["low", "middle", "high"]).astype(str)
    study = assemble(replace(tables, participants=tables.participants.assign(band=band)))
    settings = {"measure": "band", "space": "roles", "shuffles": 50, **FIXED}
    assert build_table("sr_fits", study, **settings)["p"][0] < 0.05
    assert set(build_table("sr_weights", study, **settings)["level"]) == {"low", "middle", "high"}
    rows = build_table("sr_predictions", study, level="middle", **settings)
    is_middle = pd.Series(band.to_numpy() == "middle", tables.participants["participant"])
    assert rows["observed"].tolist() == is_middle[rows["participant"]].tolist()
    assert len(build_table("sr_classification", study, **settings)) == 48 * 3

    features = build_table("sr_features", study, space="roles")
    assert list(features)[:5] == ["participant", "space", "sender", "receiver", "value"]
    assert len(features) == 48 * 16
    assert (features["band"] == "middle").tolist() == is_middle[features["participant"]].tolist()


def test_features_table_orientation():
    study = build_aoi_study({("p", "1"): "AB"})
    table = build_table("sr_features", study, drop_first=False, alpha=0.5)
    assert table.loc[table["value"] > 0, ["sender", "receiver", "value"]].values.tolist() == [
        [1, 2, 0.5]
    ]


def test_methods_text_follows_design_and_settings(study):
    def describe(study, **settings):
        return ANALYSIS.describe_methods(Run(study).with_settings(**settings))

    text = describe(study, measure="reasoning", space="grid", gamma=0.5)
    assert "3 × 3 grid" in text and "fixed the discount γ at 0.5" in text
    assert not any(word in text for word in ("negated", "factor", "lists", "item least-squares"))
    assert "We negated trail_making_s" in describe(study)
    assert "item least-squares" in describe(simulate_design("timed", 0))
    assert "stimulus lists" in describe(simulate_design("lists", 0))
    assert "leave-one-cluster-out" in describe(simulate_design("sessions", 0))
