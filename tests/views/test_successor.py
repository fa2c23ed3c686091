import re
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from PIL import Image

from gazedash.analysis.spaces import assign_screen_states
from gazedash.errors import Unavailable
from gazedash.results import Pending
from gazedash.results.memory import clear_memory_cache
from gazedash.settings import SCREEN_SPACES, SPACES
from gazedash.simulate import simulate_scenes
from gazedash.simulate.null_designs import simulate_design_tables
from gazedash.study import assemble
from gazedash.views.present import to_json
from gazedash.views.successor import PAGE
from gazedash.views.view import View
from tests.analysis.successor.studies import build_aoi_study, build_trial_gaze

PANELS = {panel.name: panel for panel in PAGE.panels}
MODEL_PANELS = sorted(PANELS.keys() - {"space", "measure", "loadings", "classification"})


def render(name, study, **state):
    return PANELS[name].render(View(study, state))


@pytest.fixture(scope="module")
def study():
    return assemble(simulate_scenes(26, 5, effect=2, seed=2))


def test_slider_panels_are_synchronous_and_others_ignore_sliders(study):
    clear_memory_cache()
    for name in ("fixed_predictions", "fixed_weights", "fixed_components", "space"):
        assert PANELS[name].render(View(study, wait=False)).figure
    with pytest.raises(Pending):
        PANELS["predictions"].render(View(study, wait=False))
    for name, panel in PANELS.items():
        view = View(study, {"shuffles": 20, "measure_set": "ungrouped"})
        panel.render(view)
        assert bool(view.accessed_settings & {"alpha", "gamma"}) == name.startswith("fixed"), name


def test_weight_heatmap_equals_exported_table(study):
    view = View(study, {"measure": "trail_making_s", "space": "vertical", "gamma": 0.8})
    table = view.build_table(PAGE, PANELS["fixed_weights"])
    expected = table.pivot(index="receiver", columns="sender", values="weight")
    figure = PANELS["fixed_weights"].render(view).figure
    np.testing.assert_array_equal(figure["data"][0]["z"], expected)


@pytest.mark.parametrize("name", ["fixed_weights", "fixed_predictions", "components", "examples"])
def test_negated_measure_is_labeled_in_figure(study, name):
    assert "(negated)" in str(render(name, study, measure="trail_making_s").figure["layout"])


@pytest.mark.parametrize("name", [*MODEL_PANELS, "space"])
def test_unavailable_space_is_not_replaced(study, name):
    with pytest.raises(Unavailable, match="no roles"):
        render(name, study, space="roles")


@pytest.mark.parametrize(
    "space",
    [pytest.param(one, marks=pytest.mark.slow) if one != "roles" else one for one in SPACES],
)
def test_figures_are_valid_and_escape_markup(space):
    tables = simulate_design_tables("complete", seed=4, n_participants=13, n_items=3)
    frames = {
        name: frame.assign(participant="<a>" + frame["participant"].astype(str))
        for name in ("fixations", "trials", "participants")
        for frame in [getattr(tables, name)]
    }
    groups = {"<a>": ["<a>", "b"] * 6 + ["b"], "constant": 1.0}
    frames["participants"] = frames["participants"][["participant"]].assign(**groups)
    study = assemble(replace(tables, **frames))
    view = View(study, {"measure": "<a>", "space": space, "shuffles": 20})
    for panel in PAGE.panels:
        content = panel.render(view)
        assert not re.search(r"\bnan\b", f"{content.text} {content.stats} {content.note}")
        if content.figure:
            go.Figure(content.figure)
            traces = [{**trace, "customdata": None} for trace in content.figure["data"]]
            assert b"<a>" not in to_json([traces, content.figure["layout"]])
    assert "same value" in PANELS["overview"].render(view).note


def test_space_and_examples_show_stimulus(study, tmp_path):
    Image.new("RGB", study.gaze.screen).save(tmp_path / "scene.png")
    with_stimuli = replace(study, stimuli=dict.fromkeys(study.items, tmp_path / "scene.png"))
    view = View(with_stimuli, {"item": study.items[1]}, None, True, lambda _, item: f"/{item}.png")
    space, examples = (PANELS[name].render(view).figure["layout"] for name in ("space", "examples"))
    assert [image["source"] for image in space["images"]] == [f"/{study.items[1]}.png"]
    item = view.build_table(PAGE, PANELS["examples"])["item"][0]
    assert [image["source"] for image in examples["images"]] == [f"/{item}.png"] * 2


def test_state_labels_lie_inside_their_states(study):
    for space, border in product(SCREEN_SPACES, (10, 25)):
        labels = render("space", study, space=space, border_percent=border).figure["data"][-1]
        gaze = build_trial_gaze(list(zip(labels["x"], labels["y"], strict=True)), study.gaze.screen)
        assert (assign_screen_states(gaze, space, border).state + 1).tolist() == [1, 2, 3, 4, 5]
        assert labels["text"] == list("12345")


def test_study_without_positions_uses_aoi_space():
    rng, ids = np.random.default_rng(0), [f"p{n}" for n in range(13)]
    scanpaths = {(name, item): rng.choice(list("ABC"), 9) for name in ids for item in "12"}
    participants = pd.DataFrame({"participant": ids, "m": rng.random(13)})
    study = build_aoi_study(scanpaths, participants=participants)
    assert "in the AOI space" in render("answer", study).text
    assert render("space", study).table["fixations"].sum() == 13 * 2 * 8
    go.Figure(render("examples", study).figure)


@pytest.mark.parametrize(
    ("scanpaths", "has_measure", "reason"),
    [
        ({("p", "1"): "A", ("q", "1"): [None]}, False, "no measure to predict"),
        ({("p", "1"): "A", ("q", "1"): "AB"}, True, "At least 12 participants"),
        ({("p", "1"): "ABC", ("p", "2"): "DEF"}, True, "if items share them"),
    ],
)
def test_insufficient_study_raises_unavailable(scanpaths, has_measure, reason):
    participants = pd.DataFrame({"participant": ["p"], "m": [1.0]}) if has_measure else None
    study = build_aoi_study(scanpaths, participants=participants)
    for name in MODEL_PANELS:
        with pytest.raises(Unavailable, match=reason):
            render(name, study)


def test_clipped_count_agrees_between_page_and_tables():
    """With 16 components for 17 training participants, some predictions extrapolate."""
    rng, ids = np.random.default_rng(0), [f"p{n}" for n in range(18)]
    scanpaths = {(name, "item"): rng.choice(list("ABCD"), 60) for name in ids}
    participants = pd.DataFrame({"participant": ids, "noise": rng.random(18)})
    study = build_aoi_study(scanpaths, participants=participants)
    view = View(study, {"kept_components": 16, "shuffles": 0})
    n_clipped = view.build_table(PAGE, PANELS["predictions"])["clipped"].sum()
    fits = view.build_table(PAGE, PANELS["answer"]).set_index(["measure", "space", "model"])
    assert fits.loc[("noise", "aois", "successor"), "n_clipped"] == n_clipped > 0
    for name in ("answer", "predictions"):
        assert f"{n_clipped} extreme prediction" in PANELS[name].render(view).note
