from dataclasses import fields, replace

import numpy as np
import pandas as pd
import pytest

from gazedash.errors import InputError, Unavailable
from gazedash.settings import Settings
from gazedash.study import (
    Config,
    Tables,
    apply_settings,
    assemble,
    describe_selection,
    get_exclusion_reasons,
)
from tests.study.small import assert_same


def make_tables(seed=0):
    rng = np.random.default_rng(seed)
    ids, items = [f"p{n}" for n in range(14)], list("abcd")
    trials = pd.MultiIndex.from_product([ids, items], names=["participant", "item"])
    trials = trials.to_frame(index=False).assign(
        correct=rng.integers(0, 2, 56),
        rt_ms=3000.0,
        cue=rng.choice(["none", "valid", "left, late"], 56),
        load=rng.choice([2, 10], 56),
    )
    fixations = trials.loc[trials.index.repeat(6), ["participant", "item"]].reset_index(drop=True)
    fixations = fixations.assign(
        start_ms=np.tile(100 + 450.0 * np.arange(6), 56),
        duration_ms=rng.integers(50, 400, 336).astype(float),
        x=rng.uniform(0, 800, 336),
        y=rng.uniform(0, 600, 336),
    )
    participants = pd.DataFrame(
        {
            "participant": ids,
            "site": np.resize(["York", "Bath", "Hull"], 14),
            "iq": rng.normal(100, 15, 14),
            "family": [f"f{min(n, 12)}" for n in range(14)],
        }
    )
    aois = pd.DataFrame({"item": items, "aoi": [f"left of {item}" for item in items]})
    aois = aois.assign(left=0, top=0, right=400, bottom=600)
    return Tables(fixations, trials, participants, aois, Config(screen=(800, 600)))


TABLES = make_tables()
STUDY = assemble(TABLES)


def filter_tables(query, tables=TABLES):
    trials = tables.trials.merge(tables.participants).query(query)[tables.trials.columns]
    participants = tables.participants
    return replace(
        tables,
        fixations=tables.fixations.merge(trials[["participant", "item"]]),
        trials=trials,
        participants=participants.query(query) if "site" in query else participants,
        aois=tables.aois[tables.aois["item"].isin(trials["item"])],
    )


def assert_same_gaze(actual, expected):
    assert_same(actual, expected)
    for field in fields(actual.gaze):
        np.testing.assert_array_equal(
            getattr(actual.gaze, field.name), getattr(expected.gaze, field.name), field.name
        )


@pytest.mark.parametrize(
    ("where", "query"),
    [
        ("item=a,c", "item in ['a', 'c']"),
        ("cue=none", "cue == 'none'"),
        ("cue=left, late", "cue == 'left, late'"),
        ('Cue = "left, late", VALID', "cue != 'none'"),
        (["load=10.0", "item=b"], "load == 10 and item == 'b'"),
        ({"load": 2, "item": ["a", "d"]}, "load == 2 and item in ['a', 'd']"),
        ("site=York,Hull", "site != 'Bath'"),
        ("site=York", "site == 'York'"),
        ("correct=1", "correct == 1"),
    ],
)
def test_where_equals_filtered_tables(where, query):
    actual, expected = STUDY.select(where), assemble(filter_tables(query))
    assert_same_gaze(actual, expected)
    np.testing.assert_array_equal(actual.tracking_ratio, expected.tracking_ratio)


def test_duration_bounds_equal_filtered_tables():
    fixations = TABLES.fixations.query("100 <= duration_ms <= 300")
    actual = STUDY.select(min_duration_ms=100, max_duration_ms=300)
    assert_same_gaze(actual, assemble(replace(TABLES, fixations=fixations)))


@pytest.mark.parametrize("onset_ms", [None, 0.0])
def test_window_equals_clipped_tables(onset_ms):
    origin = 100.0 if onset_ms is None else onset_ms
    trials = TABLES.trials.assign(onset_ms=origin)
    start = TABLES.fixations["start_ms"].clip(lower=origin + 200)
    end = TABLES.fixations.eval("start_ms + duration_ms").clip(upper=origin + 1500)
    fixations = TABLES.fixations.assign(start_ms=start, duration_ms=end - start)[end > start]
    study = STUDY if onset_ms is None else assemble(replace(TABLES, trials=trials))
    actual = study.select(window_start_ms=200, window_end_ms=1500)
    assert_same_gaze(actual, assemble(replace(TABLES, fixations=fixations, trials=trials)))
    whole_trial_ratios = dict(zip(study.participant_ids, study.tracking_ratio, strict=True))
    assert (
        dict(zip(actual.participant_ids, actual.tracking_ratio, strict=True)) == whole_trial_ratios
    )


def test_window_without_start_times_uses_cumulative_durations():
    fixations = pd.DataFrame({"duration_ms": [300, 40, 400], "aoi": list("abc")})
    study = assemble(Tables(fixations.assign(participant="p", item="i")))
    gaze = study.select(min_duration_ms=50, window_start_ms=100, window_end_ms=400).gaze
    assert (gaze.duration_ms.tolist(), gaze.time_from_onset_ms.tolist()) == ([200, 60], [100, 340])


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"where": "cu=none"}, InputError, "no column 'cu'. Did you mean cue"),
        ({"where": "cue=late"}, InputError, "no value 'late'.*none, valid"),
        ({"where": "load=x"}, InputError, "no value 'x'.*2, 10"),
        ({"where": "cue"}, InputError, "COLUMN=VALUE"),
        ({"min_duration_ms": 9, "max_duration_ms": 8}, InputError, "must not exceed"),
        ({"window_end_ms": "late"}, InputError, "window_end_ms must be a number"),
        ({"where": ["item=a", "item=b"]}, Unavailable, "leaves no fixations"),
    ],
)
def test_invalid_selection(arguments, error, message):
    with pytest.raises(error, match=message):
        STUDY.select(**arguments)


def test_apply_settings_preserves_identity():
    assert apply_settings(STUDY, Settings(k=9, exclude=("unknown",), min_tracking=0.01)) is STUDY
    selected = apply_settings(STUDY, Settings(where=("item=a",)))
    assert apply_settings(STUDY, Settings(where=("item=a",), k=9)) is selected
    assert describe_selection(STUDY, STUDY, Settings()) == ""


def test_exclusions_use_the_selected_trials():
    settings = Settings(where=("item=a",), min_tracking=0.4, exclude=("p10",))
    ratios = (
        TABLES.fixations.query("item == 'a'").groupby("participant")["duration_ms"].sum() / 3000
    )
    expected = {*ratios.index[ratios < 0.4], "p10"}
    selected = apply_settings(STUDY, settings)
    assert set(get_exclusion_reasons(STUDY, settings)) == expected
    assert set(selected.participant_ids) == set(ratios.index) - expected
    n = 14 - len(expected)
    assert describe_selection(STUDY, selected, settings) == (
        f"Selected: item = a. {len(expected)} participants are excluded. This leaves {n} of 14 "
        f"participants, 1 of 4 items, {n} of 56 trials and {6 * n} of 336 fixations."
    )


@pytest.mark.parametrize("where", ["participant=p11,p12", "family=f11,f12"])
def test_selection_description_omits_identifiers(where):
    settings = Settings(where=(where,))
    description = describe_selection(STUDY, apply_settings(STUDY, settings), settings)
    assert "2 values of" in description and "11" not in description


def test_mean_score_aggregation():
    study = apply_settings(STUDY, Settings(score_aggregation="mean"))
    expected = TABLES.trials.groupby("participant")["correct"].mean()
    np.testing.assert_allclose(study.scores, expected[list(study.participant_ids)])


def test_clusters_merge_transitively_and_ignore_labels():
    copy = TABLES.fixations.query("participant == 'p0'").assign(participant="copy")
    fixations = pd.concat([TABLES.fixations, copy])
    families = {"p0": "A", "p1": "A", "copy": "B", "p2": "B", "p3": "C", "p4": "D"}
    families |= {"no gaze 1": "C", "no gaze 2": "D"}

    def get_clusters(labels):
        participants = pd.DataFrame({"participant": list(families), "family": labels})
        study = assemble(Tables(fixations, participants=participants))
        study = apply_settings(study, Settings(cluster_column="family"))
        return pd.Series(study.gaze.cluster, study.participant_ids)

    clusters = get_clusters(list(families.values()))
    assert clusters[["p0", "p1", "copy", "p2"]].nunique() == 1
    assert clusters.nunique() == 12 and clusters["p3"] == clusters["no gaze 1"]
    relabeled = get_clusters([float(-ord(label)) for label in families.values()])
    assert relabeled.to_dict() == clusters.to_dict()
    with pytest.raises(InputError, match="cluster_column: there is no column 'clan'"):
        apply_settings(STUDY, Settings(cluster_column="clan"))
