"""The panels of the Scores and Traits pages."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest

from gazedash.errors import Unavailable
from gazedash.study import Tables, assemble
from gazedash.views import scores, traits
from gazedash.views.present import render_panel
from gazedash.views.view import View
from tests.reference_neighbors import make_random_tables, make_tables

PAGES = scores.PAGE, traits.PAGE


def render_page(page, study, **state):
    return {panel.name: render_panel(panel, View(study, state)) for panel in page.panels}


def make_one_item_tables(sequences, outcomes, trait):
    trials = [(f"p{index}", "i") for index in range(len(sequences))]
    participants = pd.DataFrame({"participant": [name for name, _ in trials], "trait": trait})
    outcomes = dict(zip(trials, outcomes, strict=False)) or None
    return make_tables(dict(zip(trials, sequences, strict=True)), outcomes, participants)


DEGENERATE_CASES = {
    "one participant": (make_one_item_tables(["q"], [1], [1.0]), "At least 3"),
    "two participants": (make_one_item_tables(["q", "qt"], [1, 0], [1.0, 2]), "At least 3"),
    "three participants": (
        make_one_item_tables(["q", "qt", "t"], [1, 0, 1], [1.0, 2, 4]),
        "not been tested",
    ),
    "constant outcome": (make_one_item_tables(["q", "qt", "td"], [1] * 3, 1.0), "answer is right"),
    "no outcomes": (make_one_item_tables(["q", "qt", "td"], [], [1.0, 2, 3]), "Add trials.csv"),
    "no similarity": (
        make_one_item_tables("qtdx", [1, 0, 1, 0], [1.0, 2, 3, np.nan]),
        "not been tested",
    ),
    "one cluster": (make_one_item_tables("xxxx", [1, 0, 1, 0], [1.0, 2, 3, 4]), "independent"),
    "positions alone": (
        Tables(pd.DataFrame({"participant": ["a"], "item": "i", "x": 1.0, "y": 1.0})),
        "Add trials.csv",
    ),
    "sparse points": (make_random_tables(7, 8, 12, 0.6, is_graded=True), "not been tested"),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("settings", [{"shuffles": 19}, {"shuffles": 0, "k": 70, "bins": 1}])
@pytest.mark.parametrize("case", DEGENERATE_CASES)
def test_degenerate_studies_give_reasons_without_nan(case, settings):
    tables, expected_text = DEGENERATE_CASES[case]
    study = assemble(tables)
    state = {"participant": study.participant_ids[0], **settings}
    contents = [one for page in PAGES for one in render_page(page, study, **state).values()]
    if settings["shuffles"]:
        assert expected_text in getattr(contents[0], "text", str(contents[0]))
    for content in contents:
        if not isinstance(content, Unavailable):
            texts = [content.text, content.note, *(stat.value for stat in content.stats)]
            assert "nan" not in " ".join(texts).lower().split()
            go.Figure(content.figure)  # raises for an invalid attribute
    for table in (scores.PAGE.tables | traits.PAGE.tables).values():
        try:
            rows = table.build(View(study, settings))
        except Unavailable:
            continue
        assert rows.filter(["observed", "predicted", "baseline"]).notna().all(axis=None)


@pytest.mark.parametrize("column", ["correct", "points"])
def test_participant_panel_marks_missing_scanpaths_in_natural_order(column):
    trials = [(name, item) for name in "abcd" for item in ("1", "2", "10")]
    sequences = {trial: "q" * index + "t" for index, trial in enumerate(trials)}
    del sequences["a", "2"]
    outcomes = {
        trial: index % 2 * (7 if column == "points" else 1) for index, trial in enumerate(trials)
    }
    study = assemble(make_tables(sequences, outcomes, column=column))
    figure = go.Figure(scores.render_participant(View(study, {"participant": "a"})).figure)
    assert figure.layout.xaxis.categoryarray == ("1", "2", "10")
    assert [trace.x for trace in figure.data if "no scanpath" in trace.name] == [("2",)]
    assert (figure.layout.yaxis.range is None) == (column == "points")


def test_group_is_shown_as_classification():
    tables = make_random_tables(0, 30)
    tables.participants["arm"] = np.array(["left", "middle", "right"])[np.arange(30) % 3]
    study = assemble(tables)
    contents = render_page(traits.PAGE, study, measure="arm", level="right")
    assert "AUC" in [stat.label for stat in contents["fit"].stats]
    assert contents["classification"].figure is not None
    assert (
        "right against the rest" in contents["predicted"].figure["layout"]["xaxis"]["title"]["text"]
    )
    assert render_page(traits.PAGE, study, measure="trait")["classification"].figure is None


@pytest.mark.parametrize(
    ("page", "name"), [(scores.PAGE, "answer"), *((p, "predicted") for p in PAGES)]
)
def test_preloaded_panels_need_no_job_at_another_k(page, name):
    study = assemble(make_random_tables(1))
    panel = next(panel for panel in page.panels if panel.name == name)
    first = panel.render(View(study, {"k": 1}))
    second = panel.render(View(study, {"k": 9}, wait=False))  # raises Pending if it needs one
    assert str(first) != str(second)
