"""False-alarm rates and power of the Groups tests: `python -m benchmarks.group_calibration`."""

import argparse
import time
from collections.abc import Collection

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from gazedash.analysis.groups.clusters import compare_densities, compare_time_courses
from gazedash.analysis.groups.design import build_design
from gazedash.analysis.groups.features import (
    PermutationPlan,
    compare_aoi_metrics,
    compare_srs,
    compare_transitions,
)
from gazedash.analysis.groups.similarity_test import run_similarity_test
from gazedash.analysis.metrics.aois import compute_aoi_metrics
from gazedash.analysis.metrics.transitions import count_transitions
from gazedash.analysis.sequences import bin_sequences
from gazedash.analysis.similarity import encode_scanpaths
from gazedash.analysis.spaces import assign_aoi_states
from gazedash.analysis.successor.state_sequences import build_state_sequences
from gazedash.results.successor.scope import DEFAULT_ALPHA, DEFAULT_GAMMA
from gazedash.settings import DEFAULTS
from gazedash.simulate.group_designs import GROUP_DESIGNS, simulate_group_gaze
from gazedash.stats.verdict import SIGNIFICANCE

N_PERMUTATIONS = 99
PLANTED_EFFECT = 1.0
TEST_KINDS = ("similarity", "tables", "clusters")


def measure_rejections(
    name: str, seed: int, effect: float = 0.0, kinds: Collection[str] = TEST_KINDS
) -> dict[str, float]:
    """Return the share of each test's p-values at or under 0.05, in one simulated study.

    A cluster test has one p-value, that of its strongest cluster.
    """
    gaze, level = simulate_group_gaze(name, seed, effect=effect)
    design = build_design(gaze, level, np.empty((gaze.n_participants, 0)))
    states, plan = assign_aoi_states(gaze), PermutationPlan(N_PERMUTATIONS, N_PERMUTATIONS, seed)
    n_states = len(states.names)
    offered_pairs = np.divmod(np.arange(gaze.n_trials * n_states), n_states)
    metrics = compute_aoi_metrics(gaze, states, *offered_pairs)
    p = {}
    if "similarity" in kinds:
        scanpaths = encode_scanpaths(gaze, bin_sequences(gaze, states, DEFAULTS.bins), "local")
        test = run_similarity_test(scanpaths, design, N_PERMUTATIONS, seed)
        p["Overall"], p["Without the control"] = test.p[:1], test.p_uncontrolled[:1]
        p["Per item"] = test.p[:0] if design.assignment == "item" else test.p[1:]
    if "tables" in kinds:
        sequences = build_state_sequences(gaze, states, DEFAULTS.drop_first)
        p["AOI metrics"] = compare_aoi_metrics(design, metrics, plan).p
        p["Transitions"] = compare_transitions(
            design, count_transitions(gaze, states), n_states, plan
        ).p
        p["SR cells"] = compare_srs(design, sequences, DEFAULT_ALPHA, DEFAULT_GAMMA, plan).p
    if "clusters" in kinds:
        density = compare_densities(gaze, design, 1, None, N_PERMUTATIONS, seed)
        time_course = compare_time_courses(gaze, design, 1, states, metrics, N_PERMUTATIONS, seed)
        p["Density"] = density.p.min(initial=1, keepdims=True)
        p["Time course"] = time_course.p.min(initial=1, keepdims=True)
    return {
        label: np.mean(values[np.isfinite(values)] <= SIGNIFICANCE) if len(values) else np.nan
        for label, values in p.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", default=list(GROUP_DESIGNS))
    parser.add_argument("--studies", type=int, default=200, help="null studies per design")
    parser.add_argument("--planted", type=int, default=20, help="studies with a difference")
    parser.add_argument("--tests", nargs="+", choices=TEST_KINDS, default=TEST_KINDS)
    arguments = parser.parse_args()
    threadpool_limits(1)
    for index, name in enumerate(arguments.designs):
        rates = pd.DataFrame(
            measure_rejections(name, seed, 0.0, arguments.tests)
            for seed in range(arguments.studies)
        ).mean()
        rates["Power"] = pd.Series(
            measure_rejections(name, seed, PLANTED_EFFECT, ["similarity"])["Overall"]
            for seed in range(arguments.planted)
        ).mean()
        if index == 0:
            print(f"| Design | {' | '.join(rates.index)} |\n{'|---' * (1 + len(rates))}|")
        cells = ("–" if pd.isna(rate) else f"{rate:.1%}" for rate in rates)
        print(f"| {GROUP_DESIGNS[name].description} | {' | '.join(cells)} |", flush=True)
    print(f"\n{time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main()
