"""Every panel of the Groups page renders a valid figure from its exported table."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest

from gazedash.errors import Unavailable
from gazedash.simulate.group_designs import simulate_group_design
from gazedash.study import Study
from gazedash.views.groups import PAGE
from gazedash.views.present import render_panel, to_json
from gazedash.views.view import View

pytestmark = pytest.mark.filterwarnings("ignore::gazedash.study.quality.DataQualityWarning")


def render_page(study, **state):
    view = View(study, {"shuffles": 50, "model_shuffles": 0, **state})
    panels = [panel for panel in PAGE.panels if panel.export != "group_fits"]
    return {panel.name: render_panel(panel, view) for panel in panels}


@pytest.mark.parametrize(
    ("design", "state", "unavailable"),
    [
        ("three_groups", {"level": "b", "metric": "time_to_first_fixation_ms"}, set()),
        ("counterbalanced", {"item": "item01", "space": "radiating"}, set()),
        ("item_condition", {"item": "item01"}, {"density", "items"}),
    ],
)
def test_panels_render(design, state, unavailable):
    contents = render_page(simulate_group_design(design, 0, effect=4.0), **state)
    assert {name for name, one in contents.items() if isinstance(one, Unavailable)} == unavailable
    assert contents["answer"].text.startswith("Scanpaths differ by level")
    for name in contents.keys() - unavailable:
        if figure := contents[name].figure:
            assert go.Figure(figure).data


def test_panel_shows_rows_of_its_export():
    study = simulate_group_design("three_groups", 0, effect=2.0)
    view = View(study, {"shuffles": 50, "level": "b", "metric": "visit_count", "item": "item01"})
    panels = {panel.name: panel for panel in PAGE.panels}
    table = panels["aoi_differences"].render(view).table
    exported = view.build_table(PAGE, panels["aoi_differences"])
    pd.testing.assert_frame_equal(table, exported[table.columns])
    assert len(view.build_table(PAGE, panels["items"])) == 1 + len(study.items)
    heatmap = panels["density"].render(view).figure["data"][0]
    exported = view.build_table(PAGE, panels["density"])
    np.testing.assert_allclose(heatmap["z"].ravel(), exported["difference"], atol=1e-3)


def test_every_participant_is_a_dot():
    figure = render_page(simulate_group_design("unbalanced", 0))["aoi_metrics"].figure
    dot_counts = {trace["name"]: len(trace["x"]) for trace in figure["data"]}
    assert (dot_counts["a"], dot_counts["b"]) == (32 * 5, 8 * 5)  # four AOIs, and outside them


def test_labels_are_escaped():
    tables = simulate_group_design("balanced", 0, effect=2.0).to_tables()
    participants = tables.participants.assign(
        level="<a>" + tables.participants["level"].astype(str)
    )
    aois = tables.aois.assign(aoi="<a>" + tables.aois["aoi"].astype(str))
    study = Study.from_dataframes(tables.fixations, None, participants, aois, (1000, 800))
    figures = [content.figure for content in render_page(study).values() if content.figure]
    assert len(figures) == 6 and b"<a>" not in to_json(figures)
