"""Each control's repaint in Chromium, side by side with a checkout of commit bba610e.

git worktree add ../baseline bba610e
GAZEDASH_BASELINE=../baseline python -m benchmarks dashboard
"""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np
from playwright.sync_api import Browser, ViewportSize, sync_playwright

from benchmarks.commands import make_environments
from benchmarks.measure import Ratio
from benchmarks.processes import simulate_study
from gazedash.paths import get_cache_directory
from tests.browser.driver import Dashboard, launch_chromium, run_gazedash

WIDTH, HEIGHT = 1366, 768
# At this height both versions show, and so repaint, the SR's fit, weights and components.
TALL_HEIGHT = 1500
PAUSE_MS = 500  # between moves, so that neither version is still busy with the previous one
# A repaint reads cached results, so permutations would only lengthen the untimed computation.
COMMON_QUERY = {"shuffles": 0, "model_shuffles": 0}


class Case(NamedTuple):
    study: str
    slug: str
    control: str
    move_count: int
    max_ratio: float = 1.5
    height: int = HEIGHT
    starts_jobs: bool = False  # if so, an untimed pass first fills the caches


CASES = (
    Case("test", "scores", "k", 7, 1),
    Case("test", "scanpaths", "k", 7, 1),
    Case("scenes", "successor", "gamma", 5, 1),
    Case("scenes", "successor", "gamma", 5, 1, TALL_HEIGHT),
    Case("scenes", "successor", "alpha", 5, 1),
    Case("scenes", "successor", "alpha", 5, 1, TALL_HEIGHT),
    Case("test", "strategies", "list_size", 5),
    Case("test", "scanpaths", "item", 5),
    Case("test", "strategies", "item", 5),
    Case("test", "traits", "measure", 3, starts_jobs=True),
    Case("scenes", "successor", "measure", 3, starts_jobs=True),
    Case("scenes", "successor", "space", 2, starts_jobs=True),
)

# Resolves with the time from the next key press to the frame after the last change in view.
# Both are also marked in Chromium's trace, which has the main thread's CPU clock.
START_TIMER = """(moveId) => { window.repaintMs = new Promise((resolve) => {
    const cards = [...document.querySelectorAll("[data-panel]")]
        .filter((card) => card.offsetHeight && card.getBoundingClientRect().top < innerHeight - 80);
    const isBusy = (card) => ["stale", "working"].includes(card.dataset.state);
    addEventListener("keydown", ({ timeStamp }) => {
        let lastFrameMs, timer;
        console.timeStamp(moveId);
        const recordFrame = () => {
            lastFrameMs = performance.now() - timeStamp;
            console.timeStamp(moveId);
            clearTimeout(timer);
            timer = setTimeout(() => cards.some(isBusy) || resolve(lastFrameMs), 400);
        };
        const awaitFrame = () => requestAnimationFrame(
            () => scheduler.postTask(recordFrame, { priority: "user-blocking" }));
        const invisibleAttributes = ["class", "data-dash-is-loading"];
        const isDrawn = ({ attributeName }) => !invisibleAttributes.includes(attributeName);
        const observer = new MutationObserver((records) => records.some(isDrawn) && awaitFrame());
        const changes = { subtree: true, attributes: true, childList: true, characterData: true };
        for (const card of cards) observer.observe(card, changes);
        window.repaintMs.then(() => observer.disconnect());
        awaitFrame();
    }, { once: true, capture: true });
}); }"""


def prepare_move(dashboard: Dashboard, name: str) -> str:
    """Focus the control, and return the key that moves it to its next value."""
    control = dashboard.get_control(name)
    if (slider := control.get_by_role("slider")).count():
        slider.focus()
        return "ArrowRight"
    if (select := control.locator("select")).count():  # the baseline's picker
        select.focus()
        return "ArrowDown"
    dashboard.get_dropdown(name).click()
    dashboard.page.locator(".dash-dropdown-option input:checked:focus").wait_for()
    dashboard.page.keyboard.press("ArrowDown")
    return "Space"


def time_move(dashboard: Dashboard, name: str, move_id: str) -> float:
    key = prepare_move(dashboard, name)
    dashboard.page.wait_for_timeout(PAUSE_MS)
    dashboard.page.evaluate(START_TIMER, move_id)
    dashboard.page.keyboard.press(key)
    milliseconds = dashboard.page.evaluate("window.repaintMs")
    dashboard.wait_until_idle()
    return milliseconds


def read_cpu_times(trace: bytes) -> dict[str, float]:
    """Return the CPU milliseconds between the first and last mark of each move, by its id."""
    clocks = defaultdict(list)
    for event in json.loads(trace)["traceEvents"]:
        if event["name"] == "TimeStamp":
            clocks[event["args"]["data"]["message"]].append(event["tts"] / 1000)
    return {move_id: max(values) - min(values) for move_id, values in clocks.items()}


def compare_case(browser: Browser, urls: Sequence[str], case: Case, study_id: str) -> Ratio:
    """Alternate between the two servers, and compare the median times."""

    def open_page(dashboard: Dashboard, url: str) -> None:
        # The extra parameter defeats the baseline's memory of rendered panels.
        dashboard.open(url, case.slug, study=study_id, visit=os.urandom(4).hex(), **COMMON_QUERY)

    viewport: ViewportSize = {"width": WIDTH, "height": case.height}
    with ExitStack() as stack:
        dashboards = [
            Dashboard(stack.enter_context(browser.new_page(viewport=viewport))) for _ in urls
        ]
        for dashboard, url in zip(dashboards, urls, strict=True):
            open_page(dashboard, url)
            if case.starts_jobs:
                for _ in range(case.move_count):
                    time_move(dashboard, case.control, "untimed")
                open_page(dashboard, url)
        move_ids = [[f"{url} {index}" for url in urls] for index in range(case.move_count)]
        browser.start_tracing(categories=["devtools.timeline"])
        wall_times = [
            [
                time_move(dashboard, case.control, move_id)
                for dashboard, move_id in zip(dashboards, row, strict=True)
            ]
            for row in move_ids
        ]
        cpu_times = read_cpu_times(browser.stop_tracing())
    if errors := [error for dashboard in dashboards for error in dashboard.errors]:
        raise RuntimeError(f"{case} had browser errors: {errors}")
    wall_ms = np.median(wall_times, axis=0)
    cpu_ms = np.median([[cpu_times[move_id] for move_id in row] for row in move_ids], axis=0)
    return Ratio(
        f"{case.slug}, {case.control}, {WIDTH} × {case.height}: repaint / bba610e",
        wall_ms[0] / wall_ms[1],
        at_most=case.max_ratio,
        detail="{:.0f} / {:.0f} ms; browser CPU {:.0f} / {:.0f} ms".format(*wall_ms, *cpu_ms),
    )


def run() -> Iterator[Ratio]:
    directories = {
        "test": simulate_study("test", 182, 41),
        "scenes": simulate_study("scenes", 65, 40),
    }
    arguments = ("serve", *directories.values())
    current, baseline = make_environments(get_cache_directory() / "dashboard")
    with (
        sync_playwright() as playwright,
        run_gazedash(*arguments, env=current) as current_url,
        run_gazedash(*arguments, env=baseline, cwd=baseline["PYTHONPATH"]) as baseline_url,
    ):
        browser = launch_chromium(playwright)
        for case in CASES:
            yield compare_case(
                browser, (current_url, baseline_url), case, directories[case.study].name
            )
