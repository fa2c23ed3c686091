"""Each analysis from an empty cache: in Python, on the command line, and in the browser."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

import gazedash
from benchmarks.measure import Ratio, time_call
from benchmarks.processes import measure_command, simulate_study
from gazedash.cache import get_default_store
from gazedash.results.memory import clear_memory_cache
from tests.browser.driver import Dashboard, launch_chromium, run_gazedash

SIZES = ({"test": 182, "scenes": 65}, {"test": 2000, "scenes": 650})
ONE_MODEL = {"measure": "reasoning", "space": "radiating"}
# Study kind, page, function, its main table, and settings.
FEATURES = [
    ("test", "study", gazedash.describe_study, "study_counts", {}),
    ("test", "scanpaths", gazedash.explore_scanpaths, "sequences", {}),
    ("test", "strategies", gazedash.find_strategies, "strategies", {}),
    ("test", "scores", gazedash.predict_scores, "score_fits", {}),
    ("test", "traits", gazedash.predict_traits, "trait_fits", {}),
    ("test", "groups", gazedash.compare_groups, "group_differences", {"compare_by": "training"}),
    ("test", "models", gazedash.compare_models, "pooled_fits", {"measure": "score"}),
    ("scenes", "successor", gazedash.fit_successor, "sr_fits", ONE_MODEL),
]


def _clear_caches() -> None:
    get_default_store().clear()
    clear_memory_cache()


def _time_command(directory: Path, table: str, settings: dict[str, str]) -> float:
    flags = [f"--{name}={value}" for name, value in settings.items()]
    with tempfile.TemporaryDirectory() as out:
        return measure_command("export", directory, "--out", out, "--only", table, *flags).seconds


def _time_page(browser: Browser, directory: Path, slug: str, settings: dict[str, str]) -> float:
    """Time the page until its verdict shows. Its other panels are being computed meanwhile."""
    query = "&".join(f"{name}={value}" for name, value in settings.items())
    with run_gazedash("serve", directory) as url, browser.new_page() as page:
        start = time.perf_counter()
        page.goto(f"{url}{slug}?{query}")
        Dashboard(page).get_panel("answer").locator(".lead").wait_for(timeout=600_000)
        return time.perf_counter() - start


def run() -> Iterator[Ratio]:
    measure_command("precompute", simulate_study("test", 40, 6))  # compiles the kernels
    with sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        for n_participants in SIZES:
            for kind, slug, analysis, table, settings in FEATURES:
                directory = simulate_study(kind, n_participants[kind], 41 if kind == "test" else 40)
                result = analysis(gazedash.load_study(directory), **settings)
                _clear_caches()
                first, again = (time_call(lambda r=result, t=table: r.table(t)) for _ in range(2))
                _clear_caches()
                command = _time_command(directory, table, settings)
                _clear_caches()
                page = _time_page(browser, directory, slug, settings)
                yield Ratio(
                    f"{slug}, {n_participants[kind]:,} participants: {table} in Python (s)",
                    first,
                    detail=f"again {again:.2f} s; command {command:.1f} s; browser {page:.1f} s",
                )
