from dataclasses import replace
from itertools import pairwise, takewhile

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gazedash.analysis.indicators import (
    DIRECTIONS,
    DURATION_INDICATORS,
    compute_group_index,
    compute_indicators,
)
from gazedash.errors import Unavailable
from gazedash.results import Run
from gazedash.results.strategies import ANALYSIS, indicators
from gazedash.simulate.null_designs import DESIGNS, simulate_design, simulate_design_tables
from gazedash.study import assemble
from tests.strategy_studies import build_tables

NAMES = list(DIRECTIONS)


@pytest.fixture(scope="module")
def run():
    tables = simulate_design_tables("timed", 3, n_participants=40, n_items=6, effect=1)
    block = np.where(tables.trials["item"] < "item03", "early", "late")
    return Run(assemble(replace(tables, trials=tables.trials.assign(block=block))))


def compute_reference_indicators(trial):
    sides = [{"question": "q", "other": "-"}.get(role, "o") for role in trial["role"]]
    fixations = list(zip(sides, trial["duration_ms"], strict=True))
    total_ms = trial["duration_ms"].sum()
    toggles = sum(a != b for a, b in pairwise(side for side in sides if side != "-"))

    def take_until_option(start):
        return list(takewhile(lambda fixation: fixation[0] != "o", fixations[start:]))

    first_stay = take_until_option(sides.index("q")) if "q" in sides else []
    return [
        toggles,
        toggles / (total_ms / 1000),
        sum(duration for side, duration in fixations if side == "q") / total_ms,
        sum(duration for side, duration in first_stay if side == "q"),
        sum(duration for _, duration in take_until_option(0)) / total_ms,
        trial["aoi"][[side == "o" for side in sides]].nunique(),
    ]


def assert_row_equals_regression(row, data, confounds):
    """A partial correlation's p is that of its coefficient in the multiple regression."""
    expected = stats.pearsonr(data[row.sign], data["correct"])
    assert (row.r_raw, row.p_raw) == pytest.approx(tuple(expected))
    design = np.column_stack([data[row.sign], np.ones(len(data)), data[confounds]])
    coefficients, (sse,), *_ = np.linalg.lstsq(design, data["correct"])
    df = len(data) - design.shape[1]
    t = coefficients[0] / np.sqrt(sse / df * np.linalg.inv(design.T @ design)[0, 0])
    assert row.r_success == pytest.approx(t / np.sqrt(t**2 + df))
    assert row.p_success == pytest.approx(2 * stats.t.sf(abs(t), df))


def test_indicators_worked_example():
    tables = build_tables({("a", "i"): "dqxqtdq"})
    tables.fixations["duration_ms"] = [100.0, 200, 50, 300, 150, 100, 100]
    values = compute_indicators(assemble(tables).gaze).values
    assert values[0, :-1] == pytest.approx([3, 3, 0.6, 500, 0, 2])


def test_indicators_equal_reference(run):
    table = indicators.build_trial_indicator_table(run).set_index(["participant", "item"])
    for key, trial in run.study.fixations.groupby(["participant", "item"], observed=True):
        assert table.loc[key, NAMES].tolist() == pytest.approx(compute_reference_indicators(trial))


def test_duration_indicators_require_durations():
    tables = build_tables({("a", "i"): "qdt"})
    gaze = assemble(replace(tables, fixations=tables.fixations.drop(columns="duration_ms"))).gaze
    assert set(NAMES) - set(compute_indicators(gaze).names) == set(DURATION_INDICATORS)


def test_group_index_equals_cliffs_delta(run):
    values = compute_indicators(run.study.gaze).values[run.study.gaze.get_trial_slice(0)]
    is_member = np.arange(len(values)) % 3 == 0
    dominance = np.sign(values[is_member, None, :-1] - values[~is_member, :-1])
    expected = (dominance * list(DIRECTIONS.values())).mean()
    assert compute_group_index(values[is_member, -1], len(values)) == pytest.approx(expected)


def test_correlations_equal_regression(run):
    run = run.with_settings(covariates=["noise"])
    durations = run.study.fixations.groupby(["participant", "item"], observed=True)["duration_ms"]
    amounts = durations.agg(count="size", log_time=lambda values: np.log(values.sum()))
    amounts["log_count"] = np.log(amounts["count"])
    trials = indicators.build_trial_indicator_table(run).join(amounts, on=["participant", "item"])
    noise = pd.Series(run.study.measures["noise"].to_numpy(), run.study.participant_ids)
    confounds = [*amounts, "noise"]

    item_rows = indicators.build_item_correlation_table(run).dropna()
    assert len(item_rows) >= 28
    for row in item_rows.itertuples():
        data = trials[trials["item"] == row.item].assign(noise=trials["participant"].map(noise))
        assert_row_equals_regression(row, data, confounds)

    columns = ["correct", *NAMES, "lean", *amounts]
    centered = trials[columns] - trials.groupby("item")[columns].transform("mean")
    design = centered[list(amounts)].assign(noise=trials["participant"].map(noise), intercept=1)
    residuals = centered - design.to_numpy() @ np.linalg.lstsq(design, centered)[0]
    raw, partial = (one.groupby(trials["participant"]).mean() for one in (centered, residuals))
    for row in indicators.build_block_correlation_table(run).tail(7).itertuples():
        assert (row.r_raw, row.p_raw) == pytest.approx(
            tuple(stats.pearsonr(raw[row.sign], raw["correct"]))
        )
        assert row.r_success == pytest.approx(partial[row.sign].corr(partial["correct"]))


def test_duplicated_study_adds_no_degrees_of_freedom():
    tables = simulate_design_tables("complete", 0, n_participants=16, n_items=4)
    doubled = {
        name: pd.concat([table, table.assign(participant=table["participant"] + " copy")])
        for name in ("fixations", "trials", "participants")
        for table in [getattr(tables, name)]
    }
    runs = Run(assemble(tables)), Run(assemble(replace(tables, **doubled)))
    for name in ("sign_success_by_item", "sign_success_by_block", "block_signs"):
        expected, actual = (ANALYSIS.tables[name].build(one).drop(columns="people") for one in runs)
        pd.testing.assert_frame_equal(actual, expected)


def test_block_means_count_each_participant_once(run):
    trials = indicators.build_trial_indicator_table(run)
    block = np.where(trials["item"] < "item03", "early", "late")
    means = trials.groupby([block, "participant"])[NAMES].mean()
    for row in indicators.build_block_table(run).query("block != 'all items'").itertuples():
        values = means.loc[row.block, row.sign]
        expected = (values.mean(), *stats.ttest_1samp(values, 0).confidence_interval())
        assert (row.mean, row.mean_low, row.mean_high) == pytest.approx(expected)


def list_overall_verdicts(design, n_seeds, effect=0):
    runs = (Run(simulate_design(design, seed, effect=effect)) for seed in range(n_seeds))
    return [indicators.build_block_correlation_table(one)["verdict"].iloc[-1] for one in runs]


def test_slow_errors_yield_no_strategy_claim():
    verdicts = list_overall_verdicts("slow_errors", 10)
    assert "predicts" not in verdicts
    seed = verdicts.index("related, but no better than the baseline")
    text = ANALYSIS.summarize(Run(simulate_design("slow_errors", seed))).text
    assert "no evidence that either strategy works better beyond the amount of gaze" in text


def test_planted_effect_is_claimed():
    summary = ANALYSIS.summarize(Run(simulate_design("slow_errors", 0, effect=1)))
    assert "constructive matching are right more often" in summary.text
    assert summary.tone == "good"


def test_effect_in_last_fixation_fails_control():
    """Only a right answer ends on an option, and nothing else differs."""
    rng = np.random.default_rng(0)
    outcomes = {(f"p{p}", f"i{i}"): rng.random() < p / 60 for p in range(60) for i in range(8)}
    sequences = {
        trial: "".join(rng.choice(["qqdq", "qdqq"], 2)) + ("t" if is_right else "q")
        for trial, is_right in outcomes.items()
    }
    table = indicators.build_block_correlation_table(
        Run(assemble(build_tables(sequences, outcomes)))
    )
    assert table.set_index("sign").loc["lean", "verdict"] == "fails a control"


@pytest.mark.slow
@pytest.mark.parametrize("design", DESIGNS)
def test_null_design_false_claim_rate(design):
    assert list_overall_verdicts(design, 25).count("predicts") <= 2


@pytest.mark.parametrize("missing_role", ["question", "distractor"])
def test_indicators_require_roles(missing_role):
    tables = build_tables({(name, "i"): "qqdt" for name in "abc"})
    run = Run(assemble(replace(tables, aois=tables.aois[tables.aois["role"] != missing_role])))
    assert not {"label", "lean", "toggles"} & set(ANALYSIS.tables["strategies"].build(run))
    assert "Cliff" not in ANALYSIS.describe_methods(run)
    with pytest.raises(Unavailable, match="question and answer options"):
        indicators.build_trial_indicator_table(run)
