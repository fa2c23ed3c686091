"""Each page: its first screen, its accessibility, and what its controls and clicks do."""

import io
import json

import cairosvg
import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from PIL import Image
from playwright.sync_api import expect

import gazedash
from gazedash.cache import get_default_store
from gazedash.views import PAGES
from gazedash.views.present import to_json
from gazedash.views.view import View
from gazedash.web.panels import find_panel
from tests.browser.driver import TO_WINDOW_COORDINATES, Dashboard
from tests.browser.reference import build_expected_predictions, get_plotted_predictions

TABLET = {"width": 820, "height": 1180}
# Page, study, its main control, and the panels that must be in view with it.
FIRST_SCREENS = [
    ("scores", "test", "k", ["predicted", "by_k"]),
    ("successor", "scenes", "gamma", ["fixed_weights", "fixed_predictions", "space"]),
    ("scanpaths", "test", "item", ["paths"]),
    ("strategies", "test", "list_size", ["representatives", "every_item"]),
    ("traits", "test", "measure", ["predicted"]),
    ("groups", "scenes", "item", ["density", "aoi_metrics"]),
    pytest.param("study", "test", "min_tracking", ["tracking"], marks=pytest.mark.slow),
    pytest.param("models", "test", "measure", ["pooled"], marks=pytest.mark.slow),
]
# Labels that extend beyond their figure, or overlap one another.
FIND_LABEL_COLLISIONS = """
() => [...document.querySelectorAll(".js-plotly-plot")].flatMap((plot) => {
    const frame = plot.getBoundingClientRect();
    const labels = [...plot.querySelectorAll(
        "[class$=tick] text, .infolayer text, .heatmap-label text"
    )].map((text) => ({ text, box: text.getBoundingClientRect() })).filter(({ box }) => box.width);
    const isSlanted = ({ text }) => /rotate\\(-?(?!0,|90,)\\d/.test(text.getAttribute("transform"));
    const getOverlap = (a, b, low, high) => Math.min(a[high], b[high]) - Math.max(a[low], b[low]);
    const isClipped = ({ box }) => box.left < frame.left - 2 || box.right > frame.right + 2
        || box.top < frame.top - 3 || box.bottom > frame.bottom + 3;
    const collide = (a, b) => !isSlanted(a) && !isSlanted(b)
        && getOverlap(a.box, b.box, "left", "right") > 3
        && getOverlap(a.box, b.box, "top", "bottom") > 4;
    const panel = plot.closest("[data-panel]").dataset.panel;
    return labels.flatMap((a, i) => [
        ...(isClipped(a) ? [`${panel}: ${a.text.textContent} is clipped`] : []),
        ...labels.slice(0, i).filter((b) => collide(a, b))
            .map((b) => `${panel}: ${a.text.textContent} overlaps ${b.text.textContent}`),
    ]);
})"""
FIND_SMALL_TEXT = """() => [...document.querySelectorAll("body :not(svg *, script)")]
    .filter((element) => !element.children.length && element.innerText?.trim()
        && element.checkVisibility() && parseFloat(getComputedStyle(element).fontSize) < 13)
    .map((element) => element.innerText)"""


def assert_figure_equals_view(dashboard, directory, slug, name):
    """Compare what is plotted with the panel rendered in Python for the page's URL."""
    view = View(gazedash.load_study(directory), dashboard.query, get_default_store())
    figure = json.loads(to_json(find_panel(slug, name)[1].render(view).figure))
    for actual, expected in zip(dashboard.get_traces(name), figure["data"], strict=True):
        assert [actual.get(axis) for axis in "xyz"] == [expected.get(axis) for axis in "xyz"]


def test_first_screens_cover_every_page():
    assert {getattr(row, "values", row)[0] for row in FIRST_SCREENS} == set(PAGES)


@pytest.mark.parametrize(("slug", "study", "control", "panels"), FIRST_SCREENS)
def test_first_screen_shows_control_with_its_figures(
    dashboard, server, slug, study, control, panels
):
    page = dashboard.open(server, slug, study=study).page
    for element in (dashboard.get_control(control), *map(dashboard.get_graph, panels)):
        expect(element).to_be_in_viewport(ratio=0.99)
    assert page.evaluate(FIND_SMALL_TEXT) == []
    assert page.evaluate(FIND_LABEL_COLLISIONS) == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.slow
@pytest.mark.parametrize("slug", ["scores", "scanpaths", "strategies", "aois", "edit", "import"])
def test_page_has_no_serious_axe_violation(dashboard, server, slug):
    page = dashboard.open(server, slug, study="test", participant="p01").page
    page.get_by_role("slider").evaluate_all("sliders => sliders.forEach((each) => each.focus())")
    # A figure is one labelled image. dcc.Dropdown's hidden input passes its focus to the button.
    excluded = [".plot > *", ".dash-dropdown-focus-target"]
    violations = Axe().run(page, {"exclude": excluded}).response["violations"]
    serious = [entry for entry in violations if entry["impact"] in ("serious", "critical")]
    assert [(entry["id"], entry["nodes"][0]["html"]) for entry in serious] == []


def test_successor_controls_move_weights_and_svg_is_sharp(dashboard, server, study_directories):
    directory = study_directories["scenes"]
    dashboard.open(server, "successor", study="scenes", measure="reasoning")
    tuned = get_plotted_predictions(dashboard, "predictions")
    dashboard.enter_value("gamma", 0.8)
    dashboard.press_slider_key("alpha")
    settings = {"measure": "reasoning", "space": "radiating", "alpha": 0.26, "gamma": 0.8}
    expected = gazedash.fit_successor(directory, **settings).table("sr_predictions")
    assert get_plotted_predictions(dashboard, "fixed_predictions") == build_expected_predictions(
        expected
    )
    assert get_plotted_predictions(dashboard, "predictions") == tuned
    assert_figure_equals_view(dashboard, directory, "successor", "fixed_weights")

    svg = dashboard.download("fixed_weights", "SVG").read_bytes()
    assert b"<image" not in svg
    assert all(text in svg for text in (b"Sender", b"Receiver", b"colorbar", b"Simulated data"))
    pixels = np.asarray(Image.open(io.BytesIO(cairosvg.svg2png(svg, scale=2))).convert("RGB"))
    colors, counts = np.unique(pixels.reshape(-1, 3), axis=0, return_counts=True)
    cell_counts = counts[(np.ptp(colors, axis=1) > 10) & (counts > 2000)]
    assert cell_counts.sum() > 0.2 * counts.sum()  # a blurred bitmap has no large flat area


def test_click_reveals_participant_and_leads_to_scanpath(dashboard, server):
    dashboard.open(server, "scores", study="test")
    points = dashboard.get_traces("predicted")[0]
    index = int(np.argmax(points["y"]))
    dashboard.click_point("predicted", points["x"][index], points["y"][index])
    (participant,) = points["customdata"][index]
    expect(dashboard.get_dropdown("participant")).to_have_text(participant)
    expect(dashboard.get_graph("person")).to_be_in_viewport(ratio=0.99)

    trials = dashboard.get_traces("person")[1]
    dashboard.click_point("person", trials["x"][0], trials["y"][0])
    assert "/scanpaths?" in dashboard.page.url
    assert dashboard.query == {"study": "test", "participant": participant, "item": trials["x"][0]}


def test_scanpaths_resets_limits_and_replay(dashboard, server, study_directories):
    dashboard.open(server, "scanpaths", study="test", participant="p07")
    neighbor = dashboard.get_rows("neighbours")[2][0]
    dashboard.click_row("neighbours", 2)
    assert dashboard.query["neighbour"] == neighbor
    dashboard.select_option("item", "item02")
    assert "neighbour" not in dashboard.query
    expect(dashboard.get_dropdown("neighbour")).not_to_contain_text(neighbor)
    assert_figure_equals_view(dashboard, study_directories["test"], "scanpaths", "paths")

    panel = dashboard.get_panel("paths")
    points = panel.locator(".scatterlayer .trace").first.locator(".point")
    fixation_count = len(dashboard.get_traces("paths")[0]["x"])
    panel.get_by_role("slider").press("Home")
    expect(points).to_have_count(1)
    panel.get_by_role("button", name="Play").click()
    expect(points).to_have_count(fixation_count, timeout=60_000)

    with dashboard.expect_url_change():
        dashboard.get_dropdown("others").click()
        dashboard.page.get_by_role("button", name="Select All", exact=True).click()
    max_count = PAGES["scanpaths"].controls_by_name["others"].max_count
    assert len(dashboard.query["others"]) == max_count
    expect(dashboard.get_dropdown("others")).to_contain_text(f"{max_count} selected")
    names = {trace.get("name", "").split(" ")[0] for trace in dashboard.get_traces("paths")}
    assert set(dashboard.query["others"]) <= names


def test_informative_filter_changes_first_screen(dashboard, server):
    dashboard.open(server, "strategies", study="test")
    unfiltered = dashboard.get_traces("every_item")
    dashboard.toggle_switch("informative")
    assert dashboard.get_traces("every_item") != unfiltered
    switch = dashboard.get_control("informative").get_by_role("switch")
    expect(switch).to_be_checked()
    dashboard.toggle_switch("informative")
    expect(switch).not_to_be_checked()
    assert dashboard.get_traces("every_item") == unfiltered


def test_preloaded_item_moves_highlight(dashboard, server, study_directories):
    page = dashboard.open(server, "strategies", study="test").page
    graph = dashboard.get_graph("every_item")
    dashboard.get_dropdown("item").focus()
    page.wait_for_function("() => gazedash.findCard('every_item').variants.size > 1")
    dashboard.select_option("item", "item02")
    assert_figure_equals_view(dashboard, study_directories["test"], "strategies", "every_item")
    band = graph.locator(".scatterlayer .js-line").bounding_box()
    _, expected_y = graph.evaluate(TO_WINDOW_COORDINATES, [0, "item02"])
    assert band["y"] + band["height"] / 2 == pytest.approx(expected_y, abs=2)
    traces = graph.locator(".scatterlayer .trace")
    expect(traces).to_have_count(len(dashboard.get_traces("every_item")))


def test_tablet_layout_and_swipe(browser, server):
    with browser.new_context(viewport=TABLET, has_touch=True, is_mobile=True) as context:
        dashboard = Dashboard(context.new_page()).open(server, "strategies", study="test")
        page, graph = dashboard.page, dashboard.get_graph("representatives")
        assert page.evaluate(FIND_LABEL_COLLISIONS) == []
        box, session = graph.bounding_box(), context.new_cdp_session(page)
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] * 0.7
        for kind, offset in (
            ("Start", 0),
            ("Move", 40),
            ("Move", 90),
            ("Move", 140),
            ("End", None),
        ):
            points = [] if offset is None else [{"x": x, "y": y - offset}]
            session.send(
                "Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points}
            )
        page.wait_for_function("() => scrollY > 0")
        assert graph.evaluate("plot => plot.layout.dragmode") is False
        header, sidebar = (page.locator(name).bounding_box() for name in (".status-bar", "aside"))
        assert header["y"] + header["height"] <= sidebar["y"] + 1
        assert dashboard.errors == []


@pytest.mark.slow
def test_successor_labels_fit_tablet_width(dashboard, server):
    dashboard.page.set_viewport_size(TABLET)
    page = dashboard.open(server, "successor", study="scenes").page
    assert page.evaluate(FIND_LABEL_COLLISIONS) == []


@pytest.mark.slow
def test_keyboard_reaches_controls_tooltips_and_rows(dashboard, server):
    page = dashboard.open(server, "scores", study="test").page

    def press_tab_until(selector):
        for _ in range(150):
            page.keyboard.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"Tab never reaches {selector}")

    press_tab_until('[data-control="k"] [role=slider]')
    with dashboard.expect_url_change():
        page.keyboard.press("ArrowRight")
    assert dashboard.query["k"] == "6"
    press_tab_until("dt [data-meaning]")
    expect(page.get_by_role("tooltip")).to_contain_text("participants")
    press_tab_until('[data-panel="items"] td button')
    with dashboard.expect_url_change():
        page.keyboard.press("Enter")
    assert "/strategies?" in page.url
