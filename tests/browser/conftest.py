import os
from dataclasses import replace

import pytest
from msgspec import structs
from playwright.sync_api import Error, sync_playwright

from gazedash.simulate import simulate_scenes, simulate_test
from gazedash.study import save_study
from tests.browser.driver import TIMEOUT_MS, Dashboard, launch_chromium, run_gazedash

FAST_SETTINGS = {"shuffles": 39, "model_shuffles": 19, "folds": 4}
MEASURE_COUNT = 4


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        try:
            chromium = launch_chromium(playwright)
        except Error as error:
            # In CI a browser test that cannot run is a failure.
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"No Chromium: {error}")
        yield chromium
        chromium.close()


@pytest.fixture(scope="session")
def study_directories(tmp_path_factory):
    """Two small simulated studies, by their id on the server. Tests must not edit them."""
    root = tmp_path_factory.mktemp("browser")
    studies = {
        "test": simulate_test(people=40, items=9, effect=2, seed=1),
        "scenes": simulate_scenes(people=32, items=8, effect=2, seed=1),
    }
    for name, tables in studies.items():
        config = structs.replace(
            tables.config, analysis=FAST_SETTINGS, groups={}, factors={}, lower_is_better=()
        )
        surplus_measures = tables.participants.select_dtypes("number").columns[MEASURE_COUNT:]
        participants = tables.participants.drop(columns=surplus_measures)
        save_study(replace(tables, participants=participants, config=config), root / name)
    return {name: root / name for name in studies}


@pytest.fixture(scope="session")
def server(study_directories):
    """The URL of a server on both studies. For another, use `driver.run_gazedash`."""
    with run_gazedash("serve", *study_directories.values()) as url:
        yield url


@pytest.fixture(scope="session")
def shared_dashboard(browser):
    """One tab for all tests: in a new one, compiling Plotly again takes seconds."""
    page = browser.new_page()
    page.set_default_timeout(TIMEOUT_MS / 2)
    return Dashboard(page)


@pytest.fixture
def dashboard(shared_dashboard):
    """Fails the test on any console error, failed panel, or request to another host."""
    shared_dashboard.errors.clear()
    shared_dashboard.page.set_viewport_size({"width": 1366, "height": 768})
    yield shared_dashboard
    errors = list(shared_dashboard.errors)
    shared_dashboard.page.unroute_all(behavior="ignoreErrors")
    shared_dashboard.page.context.set_offline(False)
    shared_dashboard.close_page()
    assert errors == []
