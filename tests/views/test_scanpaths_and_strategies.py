"""The Scanpaths and Strategies pages on edge-case studies, without a browser."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from plotly.io.json import to_json_plotly

from gazedash.errors import Unavailable
from gazedash.simulate.null_designs import simulate_design, simulate_design_tables
from gazedash.study import assemble
from gazedash.views import scanpaths, strategies
from gazedash.views.view import View
from tests.strategy_studies import build_tables

PAGES = (scanpaths.PAGE, strategies.PAGE)
BASE = simulate_design_tables("complete", 5, n_participants=16, n_items=3, effect=1)
BASE = replace(BASE, trials=BASE.trials.assign(block=BASE.trials["item"].str[-1]))
MARKUP = "<a href='x'>%{y}"


def render(page, name, study, **state):
    return next(panel for panel in page.panels if panel.name == name).render(View(study, state))


def rename_values(tables, column, rename):
    frames = {
        name: getattr(tables, name) for name in ("fixations", "trials", "participants", "aois")
    }
    return replace(
        tables,
        **{
            name: frame.assign(**{column: frame[column].map(rename)})
            for name, frame in frames.items()
            if column in frame
        },
    )


def add_markup(tables):
    for column in ("participant", "item", "aoi", "block"):
        tables = rename_values(tables, column, lambda name: MARKUP + name)
    return tables


def filter_fixations(query):
    return replace(BASE, fixations=BASE.fixations.query(query))


EDGE_CASES = {
    "no durations": lambda: replace(BASE, fixations=BASE.fixations.drop(columns="duration_ms")),
    "no positions": lambda: build_tables(
        {(f"p{n}", "i"): f"q{n:b}".replace("0", "d").replace("1", "t") for n in range(14)},
        {(f"p{n}", "i"): n % 2 for n in range(14)},
    ),
    "no AOIs": lambda: replace(BASE, aois=None),
    "no roles": lambda: replace(BASE, aois=BASE.aois.drop(columns="role")),
    "no outcomes": lambda: replace(BASE, trials=None),
    "constant outcome": lambda: replace(BASE, trials=BASE.trials.assign(correct=1.0)),
    "graded": lambda: replace(
        BASE, trials=BASE.trials.drop(columns="correct").assign(points=np.arange(48) % 5 / 2)
    ),
    "one participant": lambda: filter_fixations("participant == 'p000'"),
    "two participants": lambda: filter_fixations("participant < 'p002'"),
    "one fixation per trial": lambda: replace(
        BASE, fixations=BASE.fixations.drop_duplicates(["participant", "item"])
    ),
    "first item unseen": lambda: filter_fixations("item != 'item00'"),
    "last item unseen": lambda: filter_fixations("item != 'item02'"),
    "constant position": lambda: replace(BASE, fixations=BASE.fixations.assign(x=5.0, y=5.0)),
    "markup": lambda: add_markup(BASE),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "state", [{}, {"alignment": "multimatch", "list_size": 2, "rounds": 5, "sort": "compare"}]
)
@pytest.mark.parametrize("case", EDGE_CASES)
def test_panels_render_or_raise_unavailable(case, state):
    study = assemble(EDGE_CASES[case]())
    for page in PAGES:
        for panel in page.panels:
            try:
                content = render(page, panel.name, study, **state)
            except Unavailable:
                continue
            figure = content.figure or {"data": [], "layout": {}}
            # Only what a click sends back stays unescaped.
            traces = [{**trace, "customdata": None} for trace in figure["data"]]
            figure_json = to_json_plotly([traces, figure["layout"]])
            assert not re.search(r"(<|\\u003c)a href", figure_json), panel.name
            assert not re.search(r"\b(nan|inf)\b", content.text + content.note + figure_json)
            if case == "markup":
                go.Figure(figure)  # validates every attribute


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("alignment", ["local", "scanmatch"])
def test_tables_are_invariant_to_row_order_and_ids(alignment):
    def rename(name):
        return f"x{999 - int(name[1:])}"

    tables = replace(BASE, fixations=BASE.fixations.assign(start_ms=1000.0 * BASE.fixations.index))
    renamed = rename_values(tables, "participant", rename)
    shuffled = {
        name: getattr(renamed, name).sample(frac=1, random_state=0)
        for name in ("fixations", "trials", "participants")
    }
    views = [
        View(assemble(one), {"alignment": alignment})
        for one in (tables, replace(renamed, **shuffled))
    ]
    for name, table in (entry for page in PAGES for entry in page.tables.items()):
        expected, actual = map(table.build, views)
        for column in {"participant", "neighbour", "other"} & set(expected):
            expected[column] = expected[column].map(rename)
        expected, actual = (t.sort_values(list(t), ignore_index=True) for t in (expected, actual))
        pd.testing.assert_frame_equal(actual, expected, check_dtype=False, obj=name)


def test_numeric_ids_label_their_own_rows():
    study = assemble(rename_values(BASE, "participant", lambda name: str(int(name[1:]) + 1)))
    figure = render(scanpaths.PAGE, "similarity", study).figure
    table = scanpaths.PAGE.tables["similarity_matrix"].build(View(study, {"item": "item00"}))
    matrix = table.pivot(index="participant", columns="other", values="similarity")
    x_axis, y_axis = figure["layout"]["xaxis"], figure["layout"]["yaxis"]
    assert x_axis["type"] == y_axis["type"] == "linear"
    expected = matrix.loc[y_axis["ticktext"], x_axis["ticktext"]]
    np.testing.assert_allclose(figure["data"][0]["z"], expected)


def test_numeric_items_sort_naturally():
    study = assemble(rename_values(BASE, "item", {"item00": "10", "item01": "9", "item02": "100"}))
    for name, axis in (("every_item", "yaxis"), ("signs_by_item", "xaxis")):
        layout = render(strategies.PAGE, name, study).figure["layout"]
        assert layout[axis]["categoryarray"] == ["9", "10", "100"]
    assert render(strategies.PAGE, "answer", study).text.startswith("On 9,")


def test_timeline_marks_each_participants_own_target():
    tables = build_tables(
        {(name, "i"): "qqqt" for name in "ab"} | {(name, "i"): "tqtq" for name in "cd"}, list_size=1
    )
    swapped_roles = {"t": "distractor", "d": "target"}
    rows = [("i", aoi, role, name) for name in "cd" for aoi, role in swapped_roles.items()]
    aois = pd.concat([tables.aois, pd.DataFrame(rows, columns=[*tables.aois, "participant"])])
    figure = render(strategies.PAGE, "representatives", assemble(replace(tables, aois=aois))).figure
    assert figure["layout"]["yaxis"]["ticktext"] == ["question", "d", "t", "elsewhere"]
    stars = [trace["y"] for trace in figure["data"] if trace.get("name") == "Target"]
    assert stars[:2] == [[1], [2]]


def test_missing_scanpath_is_reported():
    study = assemble(filter_fixations("participant != 'p001' or item != 'item00'"))
    assert "p001 has no scanpath" in render(scanpaths.PAGE, "paths", study, participant="p001").note
    with pytest.raises(Unavailable, match="p001 has no scanpath"):
        render(scanpaths.PAGE, "alignment", study, participant="p001")
    with pytest.raises(Unavailable, match="p002 is excluded"):
        render(scanpaths.PAGE, "neighbours", study, participant="p002", exclude=["p002"])


def test_paths_draw_every_accepted_participant():
    others = [f"p{index:03}" for index in range(1, 1 + scanpaths.OTHERS.max_count)]
    figure = render(
        scanpaths.PAGE, "paths", assemble(BASE), participant="p000", others=others
    ).figure
    names = [trace["name"][:4] for trace in figure["data"] if "lines" in trace["mode"]]
    assert names == ["p000", *others]


def test_density_draws_every_level_of_group():
    participants = BASE.participants.assign(site=list("abcdefgh") * 2)
    study = assemble(replace(BASE, participants=participants))
    figure = render(scanpaths.PAGE, "density", study, compare="measure:site").figure
    titles = [annotation["text"] for annotation in figure["layout"]["annotations"]]
    assert titles == [f"{site} (n = 2)" for site in "abcdefgh"]


def test_figure_size_is_bounded_for_large_study():
    study = simulate_design("complete", 1, n_participants=700, n_items=1)
    for name in ("paths", "density", "scarf", "similarity"):
        assert len(to_json_plotly(render(scanpaths.PAGE, name, study).figure)) < 300_000
    assert "200 of 700 participants" in render(scanpaths.PAGE, "scarf", study).note


def test_neighbor_panel_and_export_have_every_row():
    panel = next(panel for panel in scanpaths.PAGE.panels if panel.name == "neighbours")
    view = View(assemble(BASE), {"participant": "p001", "k": 15})
    exported = view.build_table(scanpaths.PAGE, panel)
    assert len(exported) == 15
    pd.testing.assert_frame_equal(panel.render(view).table, exported.iloc[:, 2:])


def test_selected_item_does_not_narrow_export_across_items():
    panel = next(panel for panel in strategies.PAGE.panels if panel.name == "every_item")
    table = View(assemble(BASE), {"item": "item01"}).build_table(strategies.PAGE, panel)
    assert table["item"].nunique() == 3
