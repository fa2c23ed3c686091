from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from gazedash import similarity
from gazedash.analysis.similarity import SIMILARITY_MEASURES, multimatch
from gazedash.errors import InputError, Unavailable
from gazedash.results import Run, scores
from gazedash.results.scanpaths import ANALYSIS, tables
from gazedash.results.scanpaths.trials import get_compared_levels
from gazedash.simulate.null_designs import simulate_design_tables
from gazedash.study import Config, Tables, assemble, load_study


@pytest.fixture(scope="module")
def run():
    data = simulate_design_tables("sparse", 0, n_participants=15, n_items=4)
    participants = data.participants.assign(site=["north", "south", "west"] * 5)
    trials = data.trials.assign(cue=np.resize(["valid", "invalid", "valid"], len(data.trials)))
    return Run(assemble(replace(data, participants=participants, trials=trials)))


@pytest.mark.parametrize("alignment", SIMILARITY_MEASURES)
def test_neighbor_weights_reproduce_item_predictions(run, alignment):
    run = run.with_settings(k=3, alignment=alignment)
    rows = tables.build_neighbor_table(run)
    actual = (rows["weight"] * rows["correct"]).groupby([rows["participant"], rows["item"]]).sum()
    expected = scores.ANALYSIS.tables["item_predictions"].build(run)
    expected = expected.set_index(["participant", "item"])["predicted"]
    assert len(actual) > len(expected) / 2
    assert actual.tolist() == pytest.approx(expected[actual.index].tolist())


def test_similarity_table_equals_public_function(run):
    table = tables.build_similarity_table(run)
    assert list(table)[:4] == ["item", "participant", "other", "similarity"]
    for item, sequences in tables.build_sequence_table(run).groupby("item"):
        matrix = table[table["item"] == item].pivot(
            index="participant", columns="other", values="similarity"
        )
        assert matrix.index.tolist() == sequences["participant"].tolist()
        assert (matrix.to_numpy() == similarity(sequences["sequence"])).all()


def test_similarity_table_joins_variables_of_both_participants(run):
    table = tables.build_similarity_table(run)
    own = table.groupby(["participant", "item"])[["site", "cue", "correct"]].first()
    sites = dict(zip(run.study.participant_ids, run.study.groups["site"], strict=True))
    assert table["site"].tolist() == table["participant"].map(sites).tolist()
    expected = own.loc[list(zip(table["other"], table["item"], strict=True))]
    for name in own:
        assert table[f"other_{name}"].tolist() == expected[name].tolist()


def test_similarity_table_has_multimatch_dimensions(run):
    run = run.with_settings(alignment="multimatch")
    table = tables.build_similarity_table(run)
    assert tuple(table)[4:9] == multimatch.DIMENSIONS
    np.testing.assert_allclose(table["similarity"], table[list(multimatch.DIMENSIONS)].mean(axis=1))
    merged = tables.build_neighbor_table(run).merge(
        table,
        left_on=["item", "participant", "neighbour"],
        right_on=["item", "participant", "other"],
    )
    assert merged["similarity_x"].tolist() == merged["similarity_y"].tolist()


def test_similarity_table_limits_row_count(run, monkeypatch):
    monkeypatch.setattr(tables, "MAX_SIMILARITY_ROWS", 50)
    with pytest.raises(Unavailable, match="Set item, participant or where"):
        tables.build_similarity_table(run)
    assert len(tables.build_similarity_table(run.with_settings(participant="p003"))) <= 50


@pytest.mark.parametrize("name", ["sequences", "neighbours", "similarity_matrix"])
def test_tables_apply_scope_settings(run, name):
    build = ANALYSIS.tables[name].build
    table = build(run)
    last = table.iloc[-1]
    for columns in (["item"], ["participant"], ["item", "participant"]):
        expected = table[(table[columns] == last[columns]).all(axis=1)].reset_index(drop=True)
        pd.testing.assert_frame_equal(build(run.with_settings(**last[columns])), expected)


@pytest.mark.parametrize("setting", ["item", "participant", "compare"])
def test_unknown_scope_value_raises(run, setting):
    build = tables.build_density_table if setting == "compare" else tables.build_sequence_table
    with pytest.raises(InputError, match="'nonesuch'"):
        build(run.with_settings(**{setting: "nonesuch"}))


@pytest.mark.parametrize(
    ("comparison", "expected"),
    [("measure:site", ["north", "south", "west"]), ("trial:cue", ["invalid", "valid"])],
)
def test_compared_levels_partition_item_trials(run, comparison, expected):
    levels = get_compared_levels(run.with_settings(compare=comparison), 0)
    assert list(levels) == expected
    assert (sum(levels.values()) == (run.study.gaze.trial_index[:, 0] >= 0)).all()


def test_density_table_peaks_at_fixated_position():
    fixations = pd.DataFrame({"participant": "a", "item": "i", "x": [205.0], "y": [105.0]})
    study = assemble(Tables(fixations, config=Config(screen=(960, 480))))
    table = tables.build_density_table(Run(study))
    assert table.loc[table["density"].idxmax(), ["x", "y"]].tolist() == [205, 105]
    assert table["density"].mean() == pytest.approx(1)


def test_real_sequences_equal_independent_implementation(shared):
    expected = pd.read_csv(shared / "expected" / "math-questions" / "sequences.csv")
    expected = expected.sort_values(["participant", "item"], ignore_index=True)
    run = Run(load_study(shared / "studies" / "math-questions", warn=False))
    pd.testing.assert_frame_equal(tables.build_sequence_table(run), expected, check_dtype=False)


def test_compared_levels_after_selection_removes_levels():
    data = simulate_design_tables("complete", 0, n_participants=15, n_items=2)
    participants = data.participants.assign(
        site=["north", "south", "west"] * 5, dose=[1_000_001, 1_000_002, 1_000_002] * 5
    )
    is_north = data.trials["participant"].isin(participants["participant"][::3])
    cue = pd.Series(np.resize(["valid", "invalid"], len(data.trials))).mask(is_north.to_numpy())
    run = Run(
        assemble(replace(data, participants=participants, trials=data.trials.assign(cue=cue)))
    )

    def count_levels(**settings):
        levels = get_compared_levels(run.with_settings(**settings), 0)
        return {level: mask.sum() for level, mask in levels.items()}

    assert count_levels(where="site=north", compare="measure:site") == {"north": 5}
    assert count_levels(where="site=north", compare="trial:cue") == {}
    assert count_levels(compare="measure:dose") == {"dose = 1000002": 10, "dose = 1000001": 5}
