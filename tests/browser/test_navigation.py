"""The URL, the history, and the controls that every page shares."""

import pytest
from playwright.sync_api import expect

from gazedash.simulate import simulate_test
from gazedash.study import save_study
from tests.browser.driver import run_gazedash
from tests.browser.reference import compute_score_predictions, get_plotted_predictions

LIST_GEOMETRY = (
    "paths => paths.map(path => path.getAttribute('transform') + path.getAttribute('d'))"
)
IS_PRELOADED = """([name, count]) =>
    [...gazedash.findCard(name).variants.values()].filter(Boolean).length >= count"""


def test_link_reload_and_back_restore_view(dashboard, server, study_directories):
    page, directory = dashboard.open(server, "scores", study="test").page, study_directories["test"]
    dashboard.enter_value("k", 12)
    dashboard.select_option("alphabet", "Grid")
    assert dashboard.query == {"study": "test", "k": "12", "alphabet": "grid"}
    expected = compute_score_predictions(directory, k=12, alphabet="grid")
    assert get_plotted_predictions(dashboard) == expected

    page.reload()
    assert get_plotted_predictions(dashboard.wait_until_idle()) == expected
    expect(dashboard.get_dropdown("alphabet")).to_have_text("Grid")
    with dashboard.expect_url_change():
        page.go_back()
    assert get_plotted_predictions(dashboard) == compute_score_predictions(directory, k=12)
    expect(dashboard.get_dropdown("alphabet")).to_contain_text("Roles")
    dashboard.click_link("Reset all controls")
    expect(dashboard.get_input("k")).to_have_value("5")
    assert get_plotted_predictions(dashboard) == compute_score_predictions(directory)


def test_typed_values_survive_tab_click_and_back_restores_scroll(dashboard, server):
    page = dashboard.open(server, "scores", study="test").page
    page.evaluate("scrollTo(0, 900)")
    dashboard.get_input("bins").fill("30")
    dashboard.click_link("Scanpaths")
    assert (dashboard.query["bins"], page.evaluate("scrollY")) == ("30", 0)
    with dashboard.expect_url_change():
        page.go_back()
    assert (dashboard.query["bins"], page.evaluate("scrollY")) == ("30", 900)

    page.get_by_text("Selection", exact=True).click()
    dashboard.get_input("min_duration_ms").fill("150")
    dashboard.click_link("Scanpaths")
    assert dashboard.query["min_duration_ms"] == "150"


def test_preloaded_slider_moves_figure_without_server(dashboard, server, study_directories):
    page = dashboard.open(server, "scores", study="test").page
    page.wait_for_function(IS_PRELOADED, arg=["predicted", 12])
    paths = dashboard.get_panel("predicted").locator(".scatterlayer path")
    initial_geometry = paths.evaluate_all(LIST_GEOMETRY)
    page.route("**/_dash-update-component", lambda route: None)  # never answered
    for _ in range(3):
        dashboard.get_control("k").get_by_role("slider").press("ArrowRight")
    page.wait_for_url("**k=8")
    expect(dashboard.get_panel("predicted")).to_have_attribute("data-state", "done")
    expected = compute_score_predictions(study_directories["test"], k=8)
    assert get_plotted_predictions(dashboard) == expected

    moved_geometry = paths.evaluate_all(LIST_GEOMETRY)
    page.unroute_all(behavior="ignoreErrors")
    page.reload()
    dashboard.wait_until_idle()
    assert moved_geometry == paths.evaluate_all(LIST_GEOMETRY) != initial_geometry
    dashboard.errors.clear()  # the held requests fail when the page unloads


def test_drag_ends_on_last_value(dashboard, server, study_directories):
    page = dashboard.open(server, "scores", study="test").page
    thumb = dashboard.get_control("k").get_by_role("slider")
    thumb.hover()
    page.mouse.down()
    page.mouse.move(150, thumb.bounding_box()["y"], steps=20)
    page.mouse.up()
    k = thumb.get_attribute("aria-valuenow")
    page.wait_for_url(f"**k={k}")
    expected = compute_score_predictions(study_directories["test"], k=int(k))
    assert int(k) > 20
    assert get_plotted_predictions(dashboard.wait_until_idle()) == expected
    dashboard.enter_value("k", 999)
    assert dashboard.query["k"] == dashboard.get_input("k").input_value() == "50"


@pytest.mark.slow
def test_selection_is_visible_on_every_page_and_can_be_cleared(
    dashboard, server, study_directories
):
    page = dashboard.open(server, "scores", study="test", k=7).page
    line, directory = page.locator("#selection-line"), study_directories["test"]
    page.get_by_text("Selection", exact=True).click()
    for item in ("item01", "item02", "item03", "item04"):
        dashboard.select_option("where", f"item: {item}")
    dashboard.enter_value("window_end_ms", 9000)
    settings = {"where": "item=item01,item02,item03,item04", "window_end_ms": "9000"}
    assert dashboard.query == {"study": "test", "k": "7", **settings}
    assert get_plotted_predictions(dashboard) == compute_score_predictions(
        directory, k=7, **settings
    )

    dashboard.click_link("Scanpaths")
    page.evaluate("scrollTo(0, 1500)")
    expect(line).to_contain_text("item01")
    expect(line).to_be_in_viewport()
    dashboard.click_link("Clear selection")
    assert dashboard.query == {"study": "test", "k": "7"}
    expect(line).to_have_text("All trials and fixations are analysed.")


def test_repeated_message_is_shown_once(dashboard, server):
    page = dashboard.open(server, "scores", study="test", min_tracking=1).page
    expect(page.locator(".card .message:visible")).to_have_count(1)


def test_study_picker_drops_other_controls(dashboard, server):
    dashboard.open(server, "scanpaths", study="test", item="item03")
    dashboard.select_option("study", "Simulated scene viewing")
    assert dashboard.query == {"study": "scenes"}
    expect(dashboard.get_dropdown("item")).to_have_text("scene01")
    expect(dashboard.page.get_by_role("note")).to_contain_text("Simulated data")


@pytest.mark.parametrize(
    ("slug", "query", "message"),
    [
        ("scanpaths", {"study": "test", "bins": 10**9}, "bins cannot be"),
        pytest.param("scanpaths", {"study": "../test"}, "No study called", marks=pytest.mark.slow),
        pytest.param("nowhere", {}, "no page called", marks=pytest.mark.slow),
    ],
)
def test_invalid_link_shows_error_and_retry(dashboard, server, slug, query, message):
    page = dashboard.open(server, slug, **query).page
    expect(page.get_by_role("alert")).to_contain_text(message)
    dashboard.click_link("Try again with default settings")
    assert dashboard.get_text("answer")


@pytest.mark.slow
def test_long_option_list_is_searched_on_server(dashboard, tmp_path):
    save_study(simulate_test(people=250, items=2), tmp_path / "large")
    with run_gazedash("serve", tmp_path / "large") as url:
        dashboard.open(url, "scanpaths")
        dashboard.select_option("participant", "p249")
        assert dashboard.get_traces("paths")[0]["name"].startswith("p249")
        dashboard.close_page()
