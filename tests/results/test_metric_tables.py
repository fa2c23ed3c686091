"""The long tables of metrics against plain pandas references."""

from itertools import groupby, pairwise

import numpy as np
import pandas as pd
import pytest

from gazedash.results import Run
from gazedash.results.groups import TABLES
from gazedash.results.variables import join_variables
from gazedash.study import Study, load_study

pytestmark = pytest.mark.filterwarnings("ignore::gazedash.study.quality.DataQualityWarning")
KEYS = ["participant", "item"]


def build_table(study, name, **settings):
    return TABLES[name].build(Run(study).with_settings(**settings))


def compute_reference_aoi_metrics(fixations):
    """Return the metrics of the fixated AOIs, from fixations in time order."""
    table = fixations.astype({"participant": str, "item": str, "aoi": object})
    table["aoi"] = table["aoi"].fillna("")
    trials = table.groupby(KEYS)
    table["latency"] = table["start_ms"] - trials["start_ms"].transform("first")
    table["share"] = table["duration_ms"] / trials["duration_ms"].transform("sum")
    table["visit"] = (table["aoi"] != trials["aoi"].shift()).cumsum()
    table["visit_ms"] = table.groupby("visit")["duration_ms"].transform("sum")
    return (
        table[table["aoi"] != ""]
        .groupby([*KEYS, "aoi"])
        .agg(
            dwell_ms=("duration_ms", "sum"),
            dwell_share=("share", "sum"),
            fixation_count=("visit", "size"),
            visit_count=("visit", "nunique"),
            time_to_first_fixation_ms=("latency", "first"),
            first_visit_ms=("visit_ms", "first"),
        )
    )


def assert_matches_reference(study, fixations):
    table = build_table(study, "aoi_metrics").set_index([*KEYS, "aoi"])
    expected = compute_reference_aoi_metrics(fixations)
    np.testing.assert_allclose(table.loc[expected.index, expected.columns], expected)
    unfixated = table.drop(expected.index)[expected.columns]
    assert unfixated.pop("time_to_first_fixation_ms").isna().all()
    assert len(unfixated) > 0 and (unfixated == 0).all(axis=None)


def compute_reference_recurrence(points, radius):
    n = len(points)
    pairs = {
        (i, j)
        for i in range(n)
        for j in range(i + 1, n)
        if np.linalg.norm(points[i] - points[j]) <= radius
    }

    def count_on_lines(di, dj):
        return sum((i + di, j + dj) in pairs or (i - di, j - dj) in pairs for i, j in pairs)

    total = len(pairs) or np.nan
    return [
        100 * 2 * len(pairs) / (n * (n - 1) or np.nan),
        100 * count_on_lines(1, 1) / total,
        100 * (count_on_lines(0, 1) + count_on_lines(1, 0)) / (2 * total),
    ]


@pytest.fixture(scope="module")
def fixations():
    rng = np.random.default_rng(0)
    trial = np.repeat(np.arange(24), [1, 2, *rng.integers(2, 20, 22)])
    n = len(trial)
    return pd.DataFrame(
        {
            "participant": [f"p{index}" for index in trial // 4],
            "item": [f"i{index}" for index in trial % 4],
            "start_ms": np.arange(n) * 400.0,
            "duration_ms": rng.integers(80, 390, n).astype(float),
            "x": rng.integers(0, 250, n).astype(float),
            "y": rng.integers(0, 150, n).astype(float),
            "aoi": rng.choice(np.array(["left", "right", "top", None]), n),
        }
    )


def test_aoi_metrics_match_reference(fixations):
    assert_matches_reference(Study.from_dataframes(fixations), fixations)


@pytest.mark.parametrize("name", ["math-questions", "visual-search"])
def test_aoi_metrics_match_reference_on_real_studies(shared, name):
    study = load_study(shared / "studies" / name)
    assert_matches_reference(study, study.fixations)


def test_aoi_rows_follow_parts_personal_rows_and_onsets():
    fixations = pd.DataFrame(
        {"participant": ["a"] * 3 + ["b"], "item": "i", "start_ms": [100, 300, 600, 50]}
    ).assign(duration_ms=[100, 200, 100, 50], x=[5, 25, 95, 45], y=5)
    aois = pd.DataFrame(
        {
            "aoi": ["eyes", "eyes", "mouth", "mouth", "cue"],
            "role": ["question", "question", "distractor", "target", "other"],
            "participant": [None, None, None, "b", "a"],
            "left": [0, 20, 40, 40, 60],
        }
    ).assign(item="i", top=0, bottom=10, right=lambda table: table["left"] + 10)
    trials = pd.DataFrame({"participant": ["a"], "item": "i", "onset_ms": 40})
    table = build_table(Study.from_dataframes(fixations, trials, aois=aois), "aoi_metrics")
    assert table.drop(columns="item").fillna(-1).to_numpy().tolist() == [
        ["a", "cue", "other", 0, 0, 0, 0, -1, 0],
        ["a", "eyes", "question", 300, 0.75, 2, 1, 60, 300],
        ["a", "mouth", "distractor", 0, 0, 0, 0, -1, 0],
        ["b", "eyes", "question", 0, 0, 0, 0, -1, 0],
        ["b", "mouth", "target", 50, 1, 1, 1, 0, 50],
    ]


def test_aoi_metrics_use_grid_without_aois(fixations):
    study = Study.from_dataframes(fixations.drop(columns="aoi"), screen=(250, 150))
    table = build_table(study, "aoi_metrics")
    assert len(table) == 24 * 9
    np.testing.assert_allclose(table.groupby(KEYS)["dwell_share"].sum(), 1)


def test_times_are_missing_without_durations(fixations):
    study = Study.from_dataframes(fixations[[*KEYS, "aoi"]])
    aois, trials = build_table(study, "aoi_metrics"), build_table(study, "trial_metrics")
    assert aois[["dwell_ms", "time_to_first_fixation_ms", "first_visit_ms"]].isna().all(axis=None)
    assert trials[["mean_duration_ms", "mean_amplitude", "path_length"]].isna().all(axis=None)
    assert trials["recurrence"].max() > 0


def test_trial_metrics_and_transitions_match_reference(fixations):
    study = Study.from_dataframes(fixations)
    table = build_table(study, "trial_metrics", recurrence_radius=70).set_index(KEYS)
    transitions = build_table(study, "transitions").set_index([*KEYS, "sender", "receiver"])
    expected_counts = {}
    for key, trial in fixations.groupby(KEYS):
        points = trial[["x", "y"]].to_numpy()
        amplitudes = pd.Series([np.linalg.norm(b - a) for a, b in pairwise(points)], dtype=float)
        steps = sorted(pairwise(trial["aoi"].fillna("no AOI")))
        counts = {step: len(list(run)) for step, run in groupby(steps)}
        senders = [sender for sender, _ in steps]
        entropy = -sum(
            count / len(steps) * np.log2(count / senders.count(sender))
            for (sender, _), count in counts.items()
        )
        expected_counts |= {key + step: count for step, count in counts.items()}
        expected = [len(trial), trial["duration_ms"].sum(), trial["duration_ms"].mean()]
        expected += [amplitudes.mean(), amplitudes.sum(), entropy if steps else np.nan]
        expected += compute_reference_recurrence(points, 70)
        np.testing.assert_allclose(table.loc[key].astype(float), expected, atol=1e-12)
    assert transitions["count"].to_dict() == expected_counts


def test_join_keeps_labels_and_renames_clashes(fixations):
    trials = fixations[KEYS].drop_duplicates()
    trials = trials.assign(count=trials["item"].map({"i0": "few"}).fillna("many"), kind="trial")
    participants = pd.DataFrame({"participant": [f"p{index}" for index in range(6)]})
    participants = participants.assign(kind=["x", "y", "z"] * 2, older=[0, 1] * 3)
    study = Study.from_dataframes(fixations, trials, participants)
    table = pd.DataFrame({"participant": ["p1", "p2"], "item": ["i0", "i3"], "Count": [7, 8]})
    assert join_variables(table, study).to_dict("list") == table.to_dict("list") | {
        "trial_count": ["few", "many"],
        "kind": ["trial", "trial"],
        "participant_kind": ["y", "z"],
        "older": ["1", "0"],
    }
