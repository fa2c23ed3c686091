"""The nested SR fit and its permutation test, against a plain implementation, on one core each."""

import os
from collections.abc import Iterator
from dataclasses import replace
from unittest import mock

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.measure import Ratio, time_interleaved
from benchmarks.plain_successor import PlainModel
from gazedash.analysis.successor.model import fit_model
from gazedash.analysis.successor.permutation_test import run_permutation_test
from gazedash.analysis.successor.sample import SuccessorParameters, select_sample
from gazedash.progress import THREADS_VARIABLE
from gazedash.results import Run
from gazedash.results.inputs import get_measure
from gazedash.results.successor.scope import get_state_sequences
from gazedash.simulate import simulate_scenes
from gazedash.study import assemble


def run() -> Iterator[Ratio]:
    scenes = Run(assemble(simulate_scenes(seed=7))).with_settings(adjust_items=False)
    sequences, measure = get_state_sequences(scenes, "radiating"), get_measure(scenes, "reasoning")
    arguments = (select_sample(sequences, measure), measure, SuccessorParameters())
    plain, results = PlainModel(sequences, measure), {}

    def search_plain_grid() -> None:
        results["starts"] = plain.search_grid()

    def refine_plain_points() -> None:
        results["expected"] = plain.cross_validate(plain.refine_points(results["starts"]))[0]

    # Shared decompositions are keyed by the sequences' identity, so a copy starts without them.
    def fit_nested_model() -> None:
        results["actual"] = fit_model(replace(sequences), *arguments).predicted

    def run_test() -> None:
        run_permutation_test(replace(sequences), *arguments, n_permutations=1000, seed=0)

    with threadpool_limits(1), mock.patch.dict(os.environ, {THREADS_VARIABLE: "1"}):
        grid_s, refine_s, fit_s, test_s = time_interleaved(
            search_plain_grid, refine_plain_points, fit_nested_model, run_test, rounds=3
        )
    actual = results["actual"][np.isfinite(measure)]
    np.testing.assert_allclose(actual, results["expected"], atol=1e-6)

    plain_s, size = grid_s + refine_s, f"{len(actual)} participants × 40 scenes"
    yield Ratio(
        "Nested SR fit, speed over a plain baseline",
        plain_s / fit_s,
        at_least=10,
        detail=f"{size}: {fit_s:.2f} s against {plain_s:.1f} s (grid {grid_s:.1f} s)",
    )
    yield Ratio(
        "1,000-permutation SR test, time over one plain fit",
        test_s / plain_s,
        at_most=1,
        detail=f"{size}: {test_s:.2f} s against {plain_s:.1f} s",
    )
