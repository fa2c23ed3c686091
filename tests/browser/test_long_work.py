"""Progress, cancellation, and recovery from a lost server or an edited study."""

import shutil
import socket

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.browser.driver import TIMEOUT_MS, run_gazedash
from tests.browser.reference import compute_score_predictions, get_plotted_predictions
from tests.web.callback_client import CallbackClient
from tests.web.concurrent_viewers import simulate_viewers

# Seconds of work for several cards of the Successor page.
SLOW_STATE = {"study": "scenes", "shuffles": 10_000}


def list_running_panels(dashboard, server, slug):
    """Ask the server which of this tab's panels are subscribed to a job."""
    client = CallbackClient.from_url(server, viewer=dashboard.page.evaluate("gazedash.viewerId"))
    outputs = [[], [], [], {"id": "jobs", "property": "data"}]
    return client.call("poll", outputs, slug, {})["jobs"]["data"]["keys"]


def test_cancel_stops_all_cards_and_result_appears_later(dashboard, server):
    state = SLOW_STATE | {"seed": 1}
    page = dashboard.navigate(server, "successor", **state).page
    page.wait_for_function(
        "() => document.querySelectorAll('[data-state=working]').length > 2", timeout=TIMEOUT_MS
    )
    page.get_by_role("button", name="Cancel").last.dispatch_event("click")
    dashboard.wait_until_idle()
    assert list_running_panels(dashboard, server, "successor") == {}
    expect(dashboard.get_panel("answer")).to_contain_text("Cancelled.")

    expect(dashboard.get_panel("answer").get_by_role("button", name="Run")).to_be_visible()
    dashboard.navigate(server, "scores", study="test", bins=990)
    dashboard.get_panel("predicted").get_by_role("button", name="Cancel").dispatch_event("click")
    dashboard.wait_until_idle()
    other_viewer = CallbackClient.from_url(server)
    other_viewer.wait_for_card("scores", "predicted", {"study": "test", "bins": 990})
    expect(dashboard.get_graph("predicted")).to_be_visible(timeout=TIMEOUT_MS)


def test_each_job_has_one_monotonic_progress_bar(dashboard, server):
    page = dashboard.navigate(server, "successor", **SLOW_STATE, seed=2, more_spaces="grid").page
    bar = dashboard.get_panel("answer").locator("progress[value]")
    fractions = []
    while len(set(fractions)) < 3:
        fractions.append(float(bar.get_attribute("value")))
        page.wait_for_timeout(100)
    assert fractions == sorted(fractions)
    page.wait_for_function("""() => {
        const keys = gazedash.cards.map((card) => card.result?.jobKey).filter(Boolean);
        const barCount = document.querySelectorAll("progress:not([hidden])").length;
        return barCount === new Set(keys).size && barCount < keys.length;
    }""")
    page.get_by_role("button", name="Cancel").first.dispatch_event("click")
    dashboard.wait_until_idle()


@pytest.mark.slow
def test_setting_change_ends_run_and_others_are_served(dashboard, server, study_directories):
    dashboard.open(server, "models", study="test", splits=10_000)
    card = dashboard.get_panel("splits")
    card.get_by_role("button", name="Run").click()
    card.locator("progress[value]").wait_for()
    assert simulate_viewers(server, study_directories, 3, duration_s=1)[1] == []
    assert "splits" in list_running_panels(dashboard, server, "models")
    dashboard.press_slider_key("k")
    expect(card.get_by_role("button", name="Run")).to_be_visible()
    assert list_running_panels(dashboard, server, "models") == {}


@pytest.mark.slow
def test_page_recovers_from_restart_and_reports_new_token(dashboard, study_directories):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    directory, banner = study_directories["test"], dashboard.page.locator("#connection")
    with run_gazedash("serve", directory, port=port) as url:
        dashboard.open(url, "scores")
    dashboard.get_input("bins").fill("20")
    expect(banner).to_contain_text("not answering", timeout=TIMEOUT_MS)
    with run_gazedash("serve", directory, "--token=new", port=port):
        expect(banner).to_contain_text("needs a new token", timeout=TIMEOUT_MS)
    with run_gazedash("serve", directory, port=port):
        expect(banner).to_be_empty(timeout=TIMEOUT_MS)
        expected = compute_score_predictions(directory, bins=20)
        assert get_plotted_predictions(dashboard.wait_until_idle()) == expected
        dashboard.close_page()
    dashboard.errors.clear()  # the browser logs each failed request


@pytest.mark.slow
def test_page_follows_edit_on_disk(dashboard, study_directories, tmp_path):
    directory = shutil.copytree(study_directories["test"], tmp_path / "edited")
    trials = pd.read_csv(directory / "trials.csv")
    with run_gazedash("serve", directory) as url:
        original = get_plotted_predictions(dashboard.open(url, "scores"))
        (directory / "trials.csv").write_text("participant,item,correct\np01,item01,maybe\n")
        expect(dashboard.page.get_by_role("alert")).to_contain_text(
            "trials.csv", timeout=TIMEOUT_MS
        )
        trials.assign(correct=1 - trials["correct"]).to_csv(tmp_path / "trials.csv", index=False)
        (tmp_path / "trials.csv").replace(directory / "trials.csv")
        dashboard.get_panel("predicted").wait_for()
        actual = get_plotted_predictions(dashboard.wait_until_idle())
        assert actual == compute_score_predictions(directory) != original
        dashboard.close_page()
