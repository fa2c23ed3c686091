"""The Scores and Traits analyses, from studies to tables and verdicts."""

from dataclasses import replace
from functools import wraps

import numpy as np
import pandas as pd
import pytest

from gazedash.errors import Unavailable
from gazedash.results import Run, scores, traits
from gazedash.results.alignment import describe_constant_sequences, get_default_alphabet
from gazedash.results.memory import clear_memory_cache
from gazedash.results.targets import get_target
from gazedash.simulate.null_designs import simulate_design, simulate_design_tables
from gazedash.stats.permutations import compute_p_value
from gazedash.study import Config, Tables, assemble, load_study
from tests.reference_neighbors import make_random_run, make_random_tables, make_tables

TABLES = scores.ANALYSIS.tables | traits.ANALYSIS.tables


def build_table(name, study, **settings):
    return TABLES[name].build(Run(study).with_settings(**settings))


@pytest.fixture(scope="module")
def planted_tables():
    tables = simulate_design_tables("complete", 0, n_participants=80, effect=1.5)
    ability = tables.participants["ability"]
    tables.participants["half"] = np.where(ability > ability.median(), "high", "low")
    tables.participants["third"] = pd.qcut(ability, 3, labels=["a", "b", "c"]).astype(str)
    return replace(tables, config=replace_settings(tables.config, shuffles=199))


@pytest.fixture(scope="module")
def planted_study(planted_tables):
    return assemble(planted_tables)


def replace_settings(config, **settings):
    return Config(screen=config.screen, analysis={**config.analysis, **settings})


@pytest.mark.filterwarnings("ignore::gazedash.study.DataQualityWarning")
@pytest.mark.parametrize(
    ("study_name", "table_name"),
    [
        ("math-questions", "sequences"),
        ("math-questions", "item_predictions"),
        ("math-questions", "score_predictions"),
        ("visual-search", "score_predictions"),
    ],
)
def test_real_studies_equal_separate_implementation(shared, study_name, table_name):
    path = shared / "expected" / study_name / f"{table_name}.csv"
    expected = pd.read_csv(path, dtype={"participant": str})
    actual = build_table(table_name, load_study(shared / "studies" / study_name))
    actual, expected = (
        table[expected.columns].sort_values(list(expected.columns[:2]), ignore_index=True)
        for table in (actual, expected)
    )
    pd.testing.assert_frame_equal(actual, expected, check_dtype=False, rtol=0, atol=1e-9)


def test_planted_effect_passes_controls(planted_study):
    verdicts = build_table("score_fits", planted_study).set_index("variant")["verdict"]
    assert verdicts.dropna().to_dict() == dict.fromkeys(["gaze", "blind", "trimmed"], "predicts")
    assert set(build_table("score_best_k", planted_study)["verdict"]) == {"predicts"}


def test_last_look_fails_controls():
    study = simulate_design("last_look", 0, n_participants=90, n_items=20)
    fits = build_table("score_fits", study, shuffles=99).set_index("variant")
    assert fits.loc["gaze", "verdict"] == "fails a control"
    assert fits.loc["blind", "verdict"] == "no evidence"
    assert set(build_table("score_best_k", study, shuffles=99)["verdict"]) == {"fails a control"}


def test_trait_verdicts_separate_signal_from_noise(planted_study):
    fits = build_table("trait_fits", planted_study).set_index(["items", "measure"]).loc["all"]
    assert fits["verdict"].to_dict() == {
        **dict.fromkeys(["ability", "half", "third"], "predicts"),
        "noise": "no evidence",
    }
    assert (fits.loc[["half", "third"], "auc"] > 0.7).all()
    assert fits.loc[["ability", "noise"], "auc"].isna().all()
    assert traits.ANALYSIS.summarize(Run(planted_study)).text.startswith("Gaze predicts 3 of 4")


def test_covariate_removes_gain(planted_study):
    fits = build_table("trait_fits", planted_study, measure="half", covariates="ability")
    assert set(fits["verdict"]) == {"related, but no better than the baseline"}


@pytest.mark.parametrize("design", ["timed", "lists"])
def test_unequal_item_sets_keep_trait_test_level(design):
    runs = [Run(simulate_design(design, seed)) for seed in range(12)]
    statistics = [
        traits.fits.predict_trait(run, get_target(run, "ability"), 39).statistics for run in runs
    ]
    assert np.median([one[0] for one in statistics]) > 0.4  # the design alone gives a high r
    assert sum(compute_p_value(one) <= 0.05 for one in statistics) <= 2


def test_named_measure_computes_nothing_else(planted_study, monkeypatch):
    predicted_names = set()

    def record_prediction(run, target, n_permutations):
        predicted_names.add(target.name)
        return traits.fits.predict_trait(run, target, n_permutations)

    clear_memory_cache()
    monkeypatch.setitem(traits.fits.PREDICTORS, "all", record_prediction)
    fits = build_table("trait_fits", planted_study, measure="noise")
    assert predicted_names == set(fits["measure"]) == {"noise"}


def test_predictions_need_no_permutations(monkeypatch):
    for module in ("score_permutations", "traits"):
        monkeypatch.setattr(f"gazedash.analysis.neighbors.{module}.map_permutations", None)
    study = make_random_run(6).study
    assert len(build_table("score_predictions", study)) == np.isfinite(study.scores).sum()
    assert len(build_table("item_predictions", study)) == np.isfinite(study.outcomes).sum()
    assert len(build_table("trait_predictions", study)) > 0


@pytest.mark.parametrize("column", ["correct", "points"])
def test_informative_item_is_selected(column):
    rng = np.random.default_rng(0)
    trials = [(f"p{index}", item) for index in range(40) for item in ("noise", "signal")]
    is_high = {trial: rng.integers(2) for trial in trials}
    sequences = {
        trial: "".join(rng.choice(list("qx"), 5)) + "dt"[high * (trial[1] == "signal")] * 5
        for trial, high in is_high.items()
    }
    points = {trial: 100 + 10 * high + rng.integers(5) for trial, high in is_high.items()}
    outcomes = is_high if column == "correct" else points
    study = assemble(make_tables(sequences, outcomes, column=column, bins=10, shuffles=199))
    assert scores.fits.get_informative_items(Run(study)).tolist() == [False, True]
    assert build_table("trait_items", study)["informative_in"].tolist() == [0, 10]
    assert ("rho" in build_table("item_fits", study)) == (column == "points")


@pytest.mark.parametrize(("aggregation", "origin"), [("sum", 0), ("mean", 1e4)])
def test_graded_results_ignore_units(aggregation, origin):
    tables = make_random_tables(1, is_graded=True, score_aggregation=aggregation)
    scale = 1e-13 if origin == 0 else 3.0
    rescaled = replace(
        tables, trials=tables.trials.assign(points=lambda t: t.points * scale + origin)
    )
    for name in ("score_fits", "block_fits", "item_fits", "trait_items"):
        before, after = (
            build_table(name, assemble(one)).filter(
                ["r", "q2", "rho", "p", "verdict", "informative_in"]
            )
            for one in (tables, rescaled)
        )
        pd.testing.assert_frame_equal(after, before, atol=1e-8)


def test_row_order_and_ids_change_no_table():
    tables = simulate_design_tables("duplicates", 0, n_participants=25, n_items=6, effect=2)
    tables.trials["block"] = tables.trials["item"] < "item03"
    ids = tables.participants["participant"]
    new_ids = dict(zip(ids, map(str, np.random.default_rng(0).permutation(len(ids))), strict=True))
    shuffled = {
        name: table.assign(participant=table["participant"].map(new_ids)).sample(
            frac=1, random_state=0
        )
        for name in ("trials", "participants")
        if (table := getattr(tables, name)) is not None
    }
    # Without start times, the file order of a trial's fixations counts.
    fixations = tables.fixations.assign(participant=tables.fixations["participant"].map(new_ids))
    shuffled["fixations"] = fixations.sort_values(["participant", "item"], kind="stable")
    studies = assemble(tables), assemble(replace(tables, **shuffled))
    for name in TABLES.keys() - {"trait_classification"}:
        expected, actual = (build_table(name, study, shuffles=39) for study in studies)
        if "participant" in expected:
            expected["participant"] = expected["participant"].map(new_ids)
            keys = list(expected.filter(["measure", "items", "participant", "item", "block"]))
            expected, actual = (t.sort_values(keys, ignore_index=True) for t in (expected, actual))
        pd.testing.assert_frame_equal(actual, expected, check_exact=True)


def test_large_study_tests_one_k_with_equal_result(monkeypatch):
    study, test_one = make_random_run(8).study, scores.fits.compute_score_correlations
    expected, calls = build_table("score_fits", study), []

    @wraps(test_one)
    def record_call(graph, outcomes, k_values, *args):
        calls.append(len(k_values))
        return test_one(graph, outcomes, k_values, *args)

    clear_memory_cache()
    monkeypatch.setattr(scores.fits, "MAX_TRIALS_TO_TEST_EVERY_K", 0)
    monkeypatch.setattr(scores.fits, "compute_score_correlations", record_call)
    pd.testing.assert_frame_equal(build_table("score_fits", study), expected)
    assert set(calls) == {1}
    build_table("score_fits_by_k", study)
    calls.clear()
    build_table("score_shuffles", study, k=9)
    assert calls == []


def test_block_scores_sum_to_scores():
    study = make_random_run(5).study
    totals = build_table("score_predictions", study).set_index("participant")
    blocks = build_table("block_predictions", study)
    pd.testing.assert_frame_equal(blocks.groupby("participant")[list(totals)].sum(), totals)


def test_mean_aggregation_averages_attempted_items():
    study = make_random_run(5, score_aggregation="mean").full_study
    actual = build_table("score_predictions", study).set_index("participant")
    trials = build_table("item_predictions", study).rename(columns={"correct": "observed"})
    expected = trials.groupby("participant")[list(actual)].mean().loc[actual.index]
    pd.testing.assert_frame_equal(actual, expected)


def test_unscored_participants_are_counted():
    sequences = {(name, "i"): "q" * n + "t" for n, name in enumerate("abcde")}
    outcomes = {(name, "i"): n % 2 for n, name in enumerate("bcdefg")}
    study = assemble(make_tables(sequences, outcomes, shuffles=9))
    assert build_table("score_predictions", study)["participant"].tolist() == list("bcde")
    assert scores.ANALYSIS.summarize(Run(study)).note == (
        "Participants with no fixations, who get no score: 2. "
        "Participants with no outcome, who get no score: 1."
    )


def test_single_fixations_and_fixations_outside_aois():
    fixations = pd.DataFrame({"participant": list("abbc"), "item": "i", "aoi": [*"AAB", None]})
    trials = pd.DataFrame({"participant": list("abc"), "item": "i", "correct": [1.0, 0, 1]})
    study = assemble(Tables(fixations, trials))
    assert build_table("sequences", study, bins=2)["sequence"].tolist() == ["aa", "ab", "cc"]
    assert build_table("item_predictions", study)["predicted"].tolist() == [0, 1, 0.5]


@pytest.mark.parametrize(
    ("position_range", "role", "expected"),
    [((0, 900), None, "grid"), ((400, 500), None, "hotspots"), ((0, 900), "question", "grid")],
)
def test_default_alphabet_avoids_constant_sequences(position_range, role, expected):
    x, y = np.random.default_rng(0).uniform(*position_range, (2, 120))
    fixations = pd.DataFrame({"participant": np.arange(120) // 10, "item": "i", "x": x, "y": y})
    box = {"left": 0, "top": 0, "right": 900, "bottom": 900}
    aois = pd.DataFrame([{"item": "i", "aoi": "screen", "role": role, **box}])
    study = assemble(Tables(fixations, aois=aois, config=Config(screen=(900, 900))))
    assert get_default_alphabet(study) == expected
    assert describe_constant_sequences(Run(study)) == ""
    note = describe_constant_sequences(Run(study).with_settings(alphabet="aois"))
    assert "100% of sequences" in note
    assert "alphabet setting" in note


def test_methods_describe_only_available_parts(planted_tables, planted_study):
    assert "Informative items" in traits.ANALYSIS.describe_methods(Run(planted_study))
    run = Run(assemble(replace(planted_tables, trials=None)))
    text = traits.ANALYSIS.describe_methods(run)
    assert "50 equal bins" in text
    assert "Informative items" not in text
    with pytest.raises(Unavailable, match=r"trials\.csv"):
        scores.ANALYSIS.describe_methods(run)
