"""The Groups analysis: null designs, planted differences, invariance and missing inputs."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import gazedash
from benchmarks.group_calibration import measure_rejections
from gazedash.errors import InputError, Unavailable
from gazedash.results import Run
from gazedash.results.alignment import get_sequences
from gazedash.results.groups import ANALYSIS, TABLES
from gazedash.simulate.group_designs import (
    AOI_CENTERS,
    AOI_HALF_SIZE,
    GROUP_DESIGNS,
    PLANTED_AOI,
    SCREEN,
    TRIAL_MS,
    simulate_group_design,
)
from gazedash.study import Study

pytestmark = pytest.mark.filterwarnings("ignore::gazedash.study.quality.DataQualityWarning")
DIFFERENCE_TABLES = [name for name in TABLES if name.endswith("_differences")]


def build_table(study, name, **settings):
    return TABLES[name].build(Run(study).with_settings(**{"compare_by": "level", **settings}))


def make_modified_study(study, **changes):
    tables = study.to_tables()
    names = ("fixations", "trials", "participants", "aois")
    frames = {name: getattr(tables, name) for name in names}
    frames |= {name: change(frames[name]) for name, change in changes.items()}
    return Study.from_dataframes(**frames, screen=SCREEN)


@pytest.fixture(scope="module")
def study():
    return simulate_group_design("unbalanced", 0, effect=2.0)


@pytest.mark.parametrize("design", GROUP_DESIGNS)
def test_null_design_is_calibrated(design):
    """At a rate of 5%, more than 2 of 5 studies are rejected with a probability of 0.001."""
    rates = pd.DataFrame(measure_rejections(design, seed) for seed in range(5)).mean()
    assert rates[["Overall", "Density", "Time course"]].max() <= 2 / 5
    assert rates[["Per item", "AOI metrics", "Transitions", "SR cells"]].max() <= 0.2


@pytest.mark.parametrize("design", ["unbalanced", "group_lists", "blocks", "item_condition"])
def test_planted_difference_is_localized(design):
    study = simulate_group_design(
        design, 1, n_items=40 if design == "item_condition" else 12, effect=2.0
    )
    assert build_table(study, "group_differences")["verdict"][0] == "differs"

    def select_increases(name, **settings):
        return build_table(study, name, **settings).query("verdict == 'differs' and difference > 0")

    assert set(select_increases("aoi_differences", metric="dwell_share")["aoi"]) == {PLANTED_AOI}
    for name in "transition_differences", "sr_differences":
        strongest = select_increases(name).nlargest(1, "difference")
        assert strongest["receiver"].tolist() == [PLANTED_AOI]
    bins = select_increases("time_course_differences")
    assert set(bins["aoi"]) == {PLANTED_AOI} and bins["time_ms"].median() > 0.65 * TRIAL_MS
    cells = select_increases("density_differences")[["x", "y"]]
    assert np.abs(cells.mean().to_numpy() - AOI_CENTERS[PLANTED_AOI]).max() < AOI_HALF_SIZE / 4


def test_planted_item_ranks_first():
    def add_difference(fixations):
        is_planted = (fixations["item"] == "item03") & (
            fixations["participant"].astype(str) > "p0019"
        )
        return fixations.assign(x=fixations["x"].mask(is_planted, 750))

    study = make_modified_study(simulate_group_design("balanced", 0), fixations=add_difference)
    items = build_table(study, "group_differences").iloc[1:]
    assert items[["item", "verdict"]].iloc[0].tolist() == ["item03", "differs"]
    assert items["statistic"].iloc[0] > 2 * items["statistic"].iloc[1:].max()


def test_statistic_matches_reference(study):
    table = build_table(study, "group_differences", shuffles=0)
    trials = study.gaze.get_trial_slice(2)
    matrix = gazedash.similarity(get_sequences(Run(study)).decode(trials))
    labels = study.groups["level"].to_numpy()[study.gaze.trial_participant[trials]]
    pairs = pd.DataFrame(
        ("".join(sorted(labels[[i, j]])), matrix[i, j])
        for i, j in combinations(range(len(labels)), 2)
    )
    means = pairs.groupby(0)[1].mean()
    statistic = table.set_index("item")["statistic"]
    assert statistic[study.items[2]] == pytest.approx((means["aa"] + means["bb"]) / 2 - means["ab"])
    assert statistic.iloc[0] == pytest.approx(statistic.iloc[1:].mean())
    assert set(table["verdict"]) == {"not tested"}


def test_data_loss_alone_fails_control():
    def drop_fixations(fixations):
        is_lossy = fixations["participant"].astype(str) > "p0019"
        return fixations[~is_lossy | (np.random.default_rng(0).random(len(fixations)) < 0.3)]

    study = make_modified_study(simulate_group_design("balanced", 0), fixations=drop_fixations)
    overall = build_table(study, "group_differences").iloc[0]
    assert overall["verdict"] == "not beyond the amount of gaze"
    counts = build_table(study, "aoi_differences", metric="fixation_count")
    assert "differs" not in set(counts["verdict"]) and counts["p_uncontrolled"].max() < 0.05


def test_covariate_explains_difference(study):
    def add_age(participants):
        noise = np.random.default_rng(0).normal(0, 0.01, len(participants))
        return participants.assign(age=(participants["level"] == "b") + noise)

    with_age = make_modified_study(study, participants=add_age)
    for name in "group_differences", "aoi_differences":
        strongest = build_table(with_age, name)["p"].idxmin()
        assert build_table(with_age, name)["verdict"][strongest] == "differs"
        assert build_table(with_age, name, covariates="age")["verdict"][strongest] != "differs"


def test_results_ignore_row_order_and_names(study):
    def shuffle_and_rename(table):
        renamed = table.assign(participant=table["participant"].astype(str).str[::-1])
        return renamed.sample(frac=1, random_state=0)

    scrambled = make_modified_study(
        study,
        fixations=shuffle_and_rename,
        trials=shuffle_and_rename,
        participants=shuffle_and_rename,
    )
    for name in DIFFERENCE_TABLES:
        expected = build_table(make_modified_study(study), name, shuffles=50)
        pd.testing.assert_frame_equal(build_table(scrambled, name, shuffles=50), expected)


def test_selection_equals_filtered_copy(study):
    def filter_fixations(table):
        return table[table["item"].isin(items) & (table["duration_ms"] >= 150)]

    items = study.items[:6]
    settings = {"where": f"item={','.join(items)}", "min_duration_ms": 150, "shuffles": 50}
    filtered = make_modified_study(
        study, fixations=filter_fixations, trials=lambda table: table[table["item"].isin(items)]
    )
    for name in "group_differences", "aoi_differences", "aoi_metrics":
        expected = build_table(filtered, name, shuffles=50)
        pd.testing.assert_frame_equal(build_table(study, name, **settings), expected)


def test_scope_selects_rows_without_changing_them():
    study = simulate_group_design("three_groups", 0, effect=1.0)
    whole = build_table(study, "aoi_differences", shuffles=200)
    scoped = build_table(study, "aoi_differences", shuffles=200, level="c", metric="visit_count")
    expected = whole.query("level == 'c' and metric == 'visit_count'").reset_index(drop=True)
    pd.testing.assert_frame_equal(scoped, expected)
    assert set(whole["level"]) == {"a", "b", "c"} and set(whole["reference"]) == {"the rest"}


def test_numeric_group_equals_text_group(study):
    numeric = make_modified_study(
        study, participants=lambda table: table.assign(level=5.0 * (table["level"] == "b"))
    )
    tables = [build_table(one, "aoi_differences", shuffles=50) for one in (study, numeric)]
    assert (tables[1]["level"][0], tables[1]["reference"][0]) == ("5", "0")
    np.testing.assert_allclose(tables[0]["difference"], tables[1]["difference"])


@pytest.mark.parametrize("columns", [["duration_ms", "x", "y"], ["duration_ms", "aoi"], ["aoi"]])
def test_missing_inputs(study, columns):
    fixations = study.fixations[["participant", "item", *columns]]
    reduced = make_modified_study(study, fixations=lambda _: fixations, aois=lambda _: None)
    for name in DIFFERENCE_TABLES:
        if name == "density_differences" and "x" not in columns:
            with pytest.raises(Unavailable, match="positions"):
                build_table(reduced, name)
        else:
            assert "differs" in set(build_table(reduced, name)["verdict"]), name
    run = Run(reduced)
    assert ANALYSIS.summarize(run).text.startswith("Scanpaths differ by level (a, b).")
    assert ("density" in ANALYSIS.describe_methods(run)) == ("x" in columns)


def test_small_study_is_not_tested():
    run = Run(simulate_group_design("balanced", 0, n_participants=8, effect=3.0))
    assert "is not tested: that needs 12 independent" in ANALYSIS.summarize(run).text


def test_invalid_settings_are_reported(study):
    for setting in "compare_by", "level", "metric":
        with pytest.raises(InputError, match=f"{setting} cannot be 'unknown'"):
            build_table(study, "aoi_differences", shuffles=0, **{setting: "unknown"})
    with pytest.raises(Unavailable, match="nothing to compare"):
        ANALYSIS.summarize(Run(make_modified_study(study, participants=lambda _: None)))
