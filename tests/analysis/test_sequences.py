from fractions import Fraction
from itertools import accumulate

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazedash.analysis.answer_controls import trim_trials
from gazedash.analysis.sequences import bin_sequences
from gazedash.analysis.spaces import assign_aoi_states, assign_grid_states, assign_role_states
from gazedash.study import Config, Tables, assemble
from tests.strategy_studies import build_tables


def bin_trial(letters, durations, n_bins=50, trim=0):
    tables = build_tables({("a", "i"): letters})
    tables.fixations["duration_ms"] = np.array(durations, float)
    gaze = trim_trials(assemble(tables).gaze, trim)
    return bin_sequences(gaze, assign_role_states(gaze), n_bins).decode()[0]


def test_worked_example():
    assert bin_trial("qdt", [300, 100, 100]) == "q" * 30 + "d" * 10 + "t" * 10


@pytest.mark.parametrize("duration", [1, 0.1, 16.7, 1 / 3])
def test_midpoint_on_boundary_takes_later_fixation(duration):
    assert bin_trial("qtdxqt", [duration] * 6, n_bins=3) == "tot"


@given(st.lists(st.integers(1, 12), min_size=1, max_size=9), st.integers(1, 60), st.integers(0, 9))
def test_binning_equals_rational_arithmetic(durations, n_bins, trimmed_tenths):
    letters = ("qtd" * 3)[: len(durations)]
    total = sum(durations) * Fraction(10 - trimmed_tenths, 10)
    ends = list(zip(letters, accumulate(durations), strict=True))
    midpoints = (total * (2 * index + 1) / (2 * n_bins) for index in range(n_bins))
    expected = "".join(next(letter for letter, end in ends if end > mid) for mid in midpoints)
    assert bin_trial(letters, durations, n_bins, trimmed_tenths / 10) == expected


def test_large_alphabet_has_distinct_symbols():
    names = [f"word {index:03}" for index in range(600)]
    fixations = pd.DataFrame({"participant": np.repeat(["a", "b"], 300), "item": "i", "aoi": names})
    gaze = assemble(Tables(fixations)).gaze
    assert len(set("".join(bin_sequences(gaze, assign_aoi_states(gaze), 300).decode()))) == 600


def test_missing_position_has_own_letter():
    fixations = pd.DataFrame(
        {"participant": "a", "item": "i", "x": [1, np.nan], "y": 1, "aoi": "z"}
    )
    gaze = assemble(Tables(fixations, config=Config(screen=(90, 90)))).gaze
    sequences = bin_sequences(gaze, assign_grid_states(gaze, 3, 3), 2)
    names = [sequences.names[code] for code in sequences.codes[0]]
    assert names == ["row 1, column 1", "no position"]


def test_constant_share():
    gaze = assemble(build_tables({("a", "i"): "qq", ("b", "i"): "qt"})).gaze
    assert bin_sequences(gaze, assign_role_states(gaze), 4).constant_share == 0.5
