import re
from dataclasses import replace

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest

from gazedash.errors import Unavailable
from gazedash.figures.fit import MAX_POINTS
from gazedash.figures.quality import plot_ranked_participants
from gazedash.results import models, scores, successor
from gazedash.simulate import simulate_scenes, simulate_test
from gazedash.study import Config, Tables, assemble, load_study, save_study
from gazedash.views.present import serialize_panel
from gazedash.views.study import PAGE
from gazedash.views.view import View

PANELS = {panel.name: panel.render for panel in PAGE.panels}
SMALL = Tables(
    fixations=pd.DataFrame(
        [
            ("a", "q1", 900.0, 10.0, 10.0),
            ("a", "q2", 700, 150, 10),
            ("b", "q1", 300, 20, 20),
            ("b", "q1", 0, 20, 20),
            ("<i>c", "q1", 850, 30, 30),
            ("d", "q1", 800, 40, 40),
        ],
        columns=["participant", "item", "duration_ms", "x", "y"],
    ),
    trials=pd.DataFrame(
        [
            ("a", "q1", 1.0, 1000.0, "one"),
            ("a", "q2", 1, 1000, "two"),
            ("b", "q1", 0, 1000, "one"),
            ("<i>c", "q1", 1, 1000, "one"),
            ("e", "q1", 1, np.nan, "one"),
        ],
        columns=["participant", "item", "correct", "rt_ms", "block"],
    ),
    participants=pd.DataFrame({"participant": ["a", "b", "<i>c"], "<b>iq": [110.0, 90, 97]}),
    config=Config(screen=(100, 100)),
)


def build_table(name, tables=SMALL, **state):
    return PAGE.tables[name].build(View(assemble(tables), state))


def test_answer_lists_counts_and_warnings():
    content = PANELS["answer"](View(assemble(SMALL)))
    assert content.text == (
        "4 participants made 5 fixations on 2 items. Worth a look: 1 participant has a tracking "
        "ratio under 0.60; 1 participant has no fixations; 1 participant has no outcome; "
        "17% of fixations were dropped; "
        "20% of fixations are off the screen."
    )
    values = [stat.value for stat in content.stats]
    assert values == ["5", "2", "5", "5", "1", "1", "1", "0.80"]


def test_descriptives_omit_unscored_and_excluded():
    table = build_table("descriptives").set_index("measure")
    assert table.loc["score"].tolist() == [3, 2, 1, 1, 0, 1, 2]
    assert table["n"].to_dict() == {"<b>iq": 3, "score": 3, "score in one": 3, "score in two": 1}
    assert (
        build_table("descriptives", min_tracking=0.5).set_index("measure").loc["score", "mean"]
        == 1.5
    )


def test_descriptives_formatting():
    participants = SMALL.participants.assign(share=[0.5, 0.6, 0.7], ms=[5e4, 6e4, 7e4])
    view = View(assemble(replace(SMALL, participants=participants)))
    (panel,) = (panel for panel in PAGE.panels if panel.name == "descriptives")
    serialized = serialize_panel(PAGE, panel, view, panel.render(view))["table"]["columns"]
    assert {column["name"]: column["cells"] for column in serialized}["sd"][-2:] == [
        "0.10",
        "10,000",
    ]


def test_exclusion_reasons_and_config_line(tmp_path):
    state = {"min_tracking": 0.5, "exclude": ["<i>c"]}
    content = PANELS["exclusions"](View(assemble(SMALL), state))
    assert content.table.to_numpy().tolist() == [
        ["<i>c", "excluded by name"],
        ["b", "tracking ratio 0.300 is under 0.5"],
    ]
    assert build_table("study_counts", **state).iloc[0].tolist() == ["people", 5, 3]

    save_study(SMALL, tmp_path)
    toml = tmp_path / "study.toml"
    toml.write_text(f"{content.note.splitlines()[-1]}\n{toml.read_text()}")
    result = PANELS["exclusions"](View(load_study(tmp_path)))
    assert result.table.equals(content.table)
    assert result.note == "As set in study.toml."


def test_correlation_cell_links_to_pair():
    study = assemble(simulate_scenes(items=2))
    heatmap, markers = PANELS["correlations"](View(study)).figure["data"]
    first, second = markers["customdata"][4]
    expected = study.measures[first].corr(study.measures[second])
    assert heatmap["z"][2, 1] == pytest.approx(expected, abs=1e-4)
    points, _ = PANELS["pair"](View(study, {"first": first, "second": second})).figure["data"]
    assert np.corrcoef(points["x"], points["y"])[0, 1] == pytest.approx(expected)


def test_headlines_equal_page_summaries():
    study = assemble(simulate_test(24, 4, effect=2))
    state = {"shuffles": 19, "model_shuffles": 19}
    view = View(study, state | {"measure": "trust", "space": "grid"})
    for name, module in {"neighbours": scores, "successor": successor, "pooled": models}.items():
        summary, content = module.ANALYSIS.summarize(View(study, state)), PANELS[name](view)
        assert (content.text, content.tone) == (summary.text, summary.tone)
        assert go.Figure(content.figure).data[0].x[0] == summary.evaluation.metrics.q2


def test_no_exclusions_gives_empty_table():
    assert build_table("exclusions").empty
    assert PANELS["exclusions"](View(assemble(SMALL))).table is None


def test_ids_sort_naturally_and_identifiers_are_not_described():
    ids = [10, 2, 1]
    fixations = pd.DataFrame({"participant": ids, "item": "i", "x": ids, "y": 0})
    participants = pd.DataFrame({"participant": ids, "iq": [90, 97, 110], "student_id": [5, 9, 7]})
    tables = Tables(fixations, participants=participants)
    for name in ("tracking", "participant_values"):
        assert build_table(name, tables)["participant"].tolist() == ["1", "2", "10"]
    assert build_table("descriptives", tables)["measure"].tolist() == ["iq"]


def test_duplicate_warning_ends_with_exclusion():
    fixations = simulate_scenes(people=8, items=2).fixations
    copy = fixations[fixations["participant"] == "p01"].assign(participant="copy")
    study = assemble(Tables(pd.concat([fixations, copy])))
    assert "2 participants have duplicated scanpaths" in PANELS["answer"](View(study)).text
    assert PANELS["answer"](View(study, {"exclude": ["copy"]})).tone == "plain"


def test_offset_example_shows_flagged_participant():
    tables = simulate_test(20, 6)
    tables.fixations.loc[tables.fixations["participant"] == "p03", "x"] += 100
    view = View(assemble(tables))
    assert "1 of 20 participants (p03)" in PANELS["offsets"](view).note
    _, before, _, after = go.Figure(PANELS["offset_example"](view).figure).data
    assert before.name == "p03"
    np.testing.assert_allclose(before.x - after.x, 100, atol=20)


def test_large_ranking_keeps_lowest_values():
    values = np.random.default_rng(0).random(10_000)
    result, _ = plot_ranked_participants(
        [str(n) for n in range(10_000)], values, values < 0, "", 0
    )["data"]
    assert len(result["y"]) <= MAX_POINTS
    assert set(np.sort(values)[[*range(300), -1]]) <= set(result["y"])


@pytest.mark.parametrize(
    ("tables", "state"),
    [
        (SMALL, {}),
        (SMALL, {"min_tracking": 1, "exclude": ["d"]}),
        (SMALL, {"exclude": ["a", "b"], "first": "score in two"}),
        (Tables(SMALL.fixations[:1]), {"min_tracking": 0.5}),
        (Tables(SMALL.fixations[["participant", "item"]].assign(aoi="left")), {"exclude": ["a"]}),
        (replace(SMALL, participants=SMALL.participants.assign(**{"<b>iq": 1.0}), trials=None), {}),
    ],
)
def test_sparse_data_renders_without_nan_or_markup(tables, state):
    view = View(assemble(tables), state)
    for render in PANELS.values():
        try:
            content = render(view)
        except Unavailable:
            continue
        text = " ".join([content.text, content.note, *(stat.value for stat in content.stats)])
        assert not re.search(r"\bnan\b|–", text)
        if content.figure:
            serialized = go.Figure(content.figure).update_traces(customdata=None).to_dict()
            assert not re.search("<i>c|<b>iq", str(serialized))
    assert len(PAGE.tables["tracking"].build(view)) == len(view.full_study.participant_ids)
