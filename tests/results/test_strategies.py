from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, ttest_1samp

from gazedash.analysis.indicators import ELIMINATION, MATCHING
from gazedash.analysis.similarity import SIMILARITY_MEASURES, compute_score_matrix
from gazedash.errors import Unavailable
from gazedash.results import Run
from gazedash.results.alignment import get_scanpaths, get_sequences
from gazedash.results.scores.fits import get_informative_items
from gazedash.results.strategies import ANALYSIS
from gazedash.results.strategies.representatives import build_strategy_table, get_representatives
from gazedash.simulate.null_designs import simulate_design
from gazedash.study import assemble, load_study
from tests.strategy_studies import build_tables, generate_tied_tables

MATCHING_TRIALS = {(f"m{index}", "i"): "qqqqqqqt" for index in range(4)}
ELIMINATION_TRIALS = {(f"e{index}", "i"): "dqtqdqdt" for index in range(3)}


def select_reference_representatives(scores, sequences, cluster, list_size, n_rounds):
    """Return (sequence, references, group) for each round, participant by participant."""
    everyone, lists = range(len(scores)), []
    for source in everyone:
        others = [other for other in everyone if cluster[other] != cluster[source]]
        nearest = sorted(scores[source, others], reverse=True)[:list_size]
        lists.append(
            {j for j in others if scores[source, j] >= nearest[-1] and scores[source, j] > 0}
        )
    remaining, rounds = set(everyone), []
    while remaining and len(rounds) < n_rounds:
        sources = {j: [i for i in remaining if j in lists[i]] for j in remaining}
        best = min(
            remaining,
            key=lambda j: (-len(sources[j]), -scores[sources[j], j].sum(), sequences[j], j),
        )
        if not sources[best]:
            break
        rounds.append((sequences[best], len(sources[best]), {best, *sources[best]}))
        remaining -= rounds[-1][2]
    return rounds


def assert_representatives_equal_reference(run):
    gaze, settings = run.study.gaze, run.settings
    items = list(range(gaze.n_items))
    for item, actual in zip(items, get_representatives(run, items), strict=True):
        trials = gaze.get_trial_slice(item)
        sequences = get_sequences(run).decode(trials)
        expected = select_reference_representatives(
            compute_score_matrix(get_scanpaths(run).select(trials)).astype(float),
            sequences,
            gaze.cluster[gaze.trial_participant[trials]],
            settings.list_size,
            settings.rounds,
        )
        assert expected == [
            (sequences[trial], count, set(np.flatnonzero(actual.group == index)))
            for index, (trial, count) in enumerate(
                zip(actual.trial, actual.reference_counts, strict=True)
            )
        ]


@given(
    seed=st.integers(0, 1000),
    n_participants=st.integers(2, 70),
    list_size=st.integers(1, 60),
    rounds=st.integers(1, 6),
    alignment=st.sampled_from(["local", "global", "levenshtein"]),
)
def test_representatives_equal_reference_with_ties(seed, n_participants, **settings):
    tables = generate_tied_tables(seed, n_participants, **settings)
    assert_representatives_equal_reference(Run(assemble(tables)))


@pytest.mark.parametrize("alignment", SIMILARITY_MEASURES)
def test_representatives_equal_reference_with_clusters(alignment):
    run = Run(simulate_design("sessions", 0, n_participants=24, n_items=2))
    assert len(set(run.study.gaze.cluster)) == 12
    assert_representatives_equal_reference(run.with_settings(alignment=alignment, list_size=3))


@pytest.mark.parametrize("alignment", SIMILARITY_MEASURES)
def test_methods_describe_similarity_measure(alignment):
    run = Run(simulate_design("complete", 0, 6, 1)).with_settings(alignment=alignment)
    assert SIMILARITY_MEASURES[alignment].description in ANALYSIS.describe_methods(run)


def test_duplicate_participants_give_no_reference():
    tables = build_tables({("a", "i"): "qqqq", ("b", "i"): "dddd"})
    copy = tables.fixations.query("participant == 'a'").assign(participant="a copy")
    tables = replace(tables, fixations=pd.concat([tables.fixations, copy], ignore_index=True))
    assert build_strategy_table(Run(assemble(tables))).empty


def test_success_rate_counts_observed_outcomes_only():
    outcomes = {("m0", "i"): 1, ("m1", "i"): 1, ("m2", "i"): 0}
    tables = build_tables(MATCHING_TRIALS | ELIMINATION_TRIALS, outcomes, list_size=2)
    first, second = build_strategy_table(Run(assemble(tables))).itertuples()
    interval = binomtest(2, 3).proportion_ci(method="wilson")
    assert (first.people, first.answered, second.people, second.answered) == (4, 3, 3, 0)
    assert (first.success_rate, first.success_low, first.success_high) == (2 / 3, *interval)
    assert np.isnan(second.success_rate)
    assert (first.label, second.label) == (MATCHING, ELIMINATION)


def test_graded_success_is_mean_points():
    points = dict(zip(MATCHING_TRIALS, [0.5, 3, 2, 7], strict=True))
    tables = build_tables(MATCHING_TRIALS, points)
    run = Run(assemble(replace(tables, trials=tables.trials.rename(columns={"correct": "points"}))))
    (row,) = build_strategy_table(run).itertuples()
    interval = ttest_1samp(list(points.values()), 0).confidence_interval()
    assert (row.success_rate, row.success_low, row.success_high) == pytest.approx(
        (3.125, *interval)
    )
    assert "mean points: 3.12" in ANALYSIS.summarize(run).text


def test_summary_names_settings_when_one_group_holds_everyone():
    run = Run(assemble(build_tables(MATCHING_TRIALS | ELIMINATION_TRIALS)))
    assert build_strategy_table(run)["label"].isna().all()
    note = ANALYSIS.summarize(run).note
    assert all(text in note for text in ("holds everyone", "list_size", "alphabet"))
    assert ANALYSIS.summarize(run.with_settings(list_size=2)).note == ""


def test_tables_apply_informative_filter():
    run = Run(simulate_design("complete", 1, n_participants=120, effect=1)).with_settings(
        shuffles=199
    )
    expected = set(np.array(run.study.items)[get_informative_items(run)])
    assert 0 < len(expected) < len(run.study.items)
    for name in ("strategies", "trial_signs", "sign_success_by_item"):
        table = ANALYSIS.tables[name].build(run)
        pd.testing.assert_frame_equal(
            ANALYSIS.tables[name].build(run.with_settings(informative=True)),
            table[table["item"].isin(expected)].reset_index(drop=True),
        )
    note = ANALYSIS.summarize(run.with_settings(informative=True)).note
    assert f"at k = 5, they are {len(expected)} of 12" in note


@pytest.mark.parametrize(
    ("sequences", "label", "table"),
    [
        ({("a", "i"): "qdt", ("b", "j"): "qdt"}, "Strategies", "strategies"),
        ({("a", "i"): "qq", ("b", "j"): "dt"}, "Strategy signs", "trial_signs"),
        (MATCHING_TRIALS, "Strategy signs against success", "sign_success_by_block"),
    ],
)
def test_requirement_raises_same_error_as_table(sequences, label, table):
    run = Run(assemble(build_tables(sequences)))
    with pytest.raises(Unavailable) as from_requirement:
        ANALYSIS.requirements[label](run)
    with pytest.raises(Unavailable) as from_table:
        ANALYSIS.tables[table].build(run)
    assert str(from_requirement.value) == str(from_table.value)


@pytest.mark.parametrize("name", ["math-questions", "visual-search"])
def test_real_studies_equal_independent_implementation(shared, name):
    expected = pd.read_csv(shared / "expected" / name / "strategies.csv")
    actual = build_strategy_table(Run(load_study(shared / "studies" / name, warn=False)))
    pd.testing.assert_frame_equal(
        actual[expected.columns], expected, check_dtype=False, atol=1e-6, rtol=0
    )
