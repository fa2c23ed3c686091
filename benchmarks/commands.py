"""Whole commands, side by side with a checkout of the first release, named by GAZEDASH_BASELINE."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

from benchmarks.measure import Ratio
from benchmarks.processes import Cost, measure_command, simulate_study
from gazedash.paths import get_cache_directory
from tests.browser.driver import Dashboard, launch_chromium, run_gazedash


def make_environments(cache: Path) -> list[dict[str, str]]:
    """Return the environments of this checkout and of the baseline, with caches under `cache`."""
    baseline = str(Path(os.environ["GAZEDASH_BASELINE"]).resolve())
    return [
        os.environ | {"GAZEDASH_CACHE": str(cache / "current")},
        os.environ | {"GAZEDASH_CACHE": str(cache / "baseline"), "PYTHONPATH": baseline},
    ]


def measure_both(*arguments: object, setup: Sequence[object] = ()) -> list[Cost]:
    """Run a command once in each version, from an empty result cache or after `setup`."""
    costs = []
    with tempfile.TemporaryDirectory() as scratch:
        for index, environment in enumerate(make_environments(Path(scratch))):
            if setup:
                measure_command(*setup, env=environment)
            has_output = arguments[0] in ("export", "report")
            output = ("--out", Path(scratch) / f"output-{index}") if has_output else ()
            costs.append(measure_command(*arguments, *output, env=environment))
    return costs


def compare_command(label: str, target: float, *arguments: object, **options: Sequence) -> Ratio:
    current, baseline = measure_both(*arguments, **options)
    detail = "; ".join(f"{c.seconds:.1f} s, {c.gigabytes:.1f} GB" for c in (current, baseline))
    return Ratio(
        f"{label}: times as fast", baseline.seconds / current.seconds, target, None, detail
    )


def copy_with_measures(source: Path, n_measures: int) -> Path:
    """Copy a study, with `n_measures` random measures in place of its own."""
    directory = _copy_study(source, f"{n_measures}-measures")
    ids = pd.read_csv(source / "participants.csv", usecols=["participant"])
    values = np.random.default_rng(0).normal(size=(len(ids), n_measures))
    ids.join(pd.DataFrame(values).add_prefix("m")).to_csv(
        directory / "participants.csv", index=False
    )
    return directory


def copy_with_sparse_items(source: Path) -> Path:
    """Copy a study, with each item split into ten that a tenth of the participants see."""
    directory = _copy_study(source, "sparse")
    trials = pd.read_csv(source / "trials.csv")
    versions = trials[["participant", "item"]].assign(
        version=np.random.default_rng(0).integers(10, size=len(trials))
    )
    for name in ("fixations.csv", "trials.csv", "aois.csv"):
        table = pd.read_csv(source / name)
        if name == "aois.csv":
            table = table.merge(pd.DataFrame({"version": range(10)}), how="cross")
        else:
            table = table.merge(versions)
        table["item"] += "-" + table.pop("version").astype(str)
        table.to_csv(directory / name, index=False)
    return directory


def _copy_study(source: Path, suffix: str) -> Path:
    directory = source.with_name(f"{source.name}-{suffix}")
    shutil.copytree(source, directory, ignore=shutil.ignore_patterns("stimuli"), dirs_exist_ok=True)
    (directory / "study.toml").write_text("simulated = true\nscreen = [1920, 1080]\n")
    return directory


def time_first_verdict(environment: dict[str, str], cache: Path) -> float:
    """Time a first `demo` to the verdict on Scores, with numba's compilation."""
    environment = environment | {"NUMBA_CACHE_DIR": environment["GAZEDASH_CACHE"]}
    with sync_playwright() as playwright:
        page = launch_chromium(playwright).new_page()
        start = time.perf_counter()
        with run_gazedash("demo", env=environment, cwd=cache, precompute=True) as url:
            page.goto(f"{url}scores")
            Dashboard(page).get_panel("answer").locator(".stats").wait_for(timeout=300_000)
            return time.perf_counter() - start


def run() -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory(dir=get_cache_directory()) as scratch:
        cache = Path(scratch)
        current, baseline = (time_first_verdict(one, cache) for one in make_environments(cache))
    detail = f"{current:.1f} s; {baseline:.1f} s"
    yield Ratio("first demo, to its verdict: times as fast", baseline / current, 1, None, detail)

    measure_both("precompute", simulate_study("test", 40, 6))  # compiles the kernels
    test, large = simulate_study("test", 182, 41), simulate_study("test", 2000, 41)
    yield compare_command("report after precompute", 4, "report", test, setup=("precompute", test))
    yield compare_command("score_fits, 2,000", 2, "export", large, "--only", "score_fits")
    many, one_measure = copy_with_measures(test, 500), ("--measure", "m7", "--shuffles", 10_000)
    tables = ("--only", "trait_fits,pooled_fits")
    yield compare_command("one of 500 measures", 1, "export", many, *one_measure, *tables)
    twelve = copy_with_measures(test, 11)  # and the score
    yield compare_command("sr_fits, 12 measures", 3, "export", twelve, "--only", "sr_fits")
    sparse = copy_with_sparse_items(copy_with_measures(simulate_study("test", 182, 200), 2))
    yield compare_command("precompute, 2,000 sparse items", 4, "precompute", sparse)
    yield compare_command("full export, 182 participants", 3, "export", test)
