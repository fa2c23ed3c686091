"""Import of two 500 MB files, against the time that pandas takes to read them."""

import tempfile
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import Ratio, run_interleaved
from benchmarks.processes import measure_command, measure_python

FILE_BYTES = 500_000_000
PANDAS_SCRIPT = "import sys, pandas; pandas.read_csv(sys.argv[1], sep='\\t')"
PLACEHOLDER_ID = "P___"


def make_pro_lab_table() -> pd.DataFrame:
    """Five minutes at 120 Hz: a row per sample, each repeating its fixation's values."""
    sample_count, fixation_length, item_length = 36_000, 30, 1200
    random, sample = np.random.default_rng(0), np.arange(sample_count)
    event = sample // fixation_length
    is_saccade = sample % fixation_length >= fixation_length - 4

    def draw_per_fixation(limit: int) -> pd.Series:
        values = random.integers(limit, size=sample_count)[event]
        return pd.Series(values, dtype="Int64").mask(is_saccade)

    return pd.DataFrame(
        {
            "Recording timestamp": sample * 8333,
            "Sensor": "Eye Tracker",
            "Participant name": PLACEHOLDER_ID,
            "Recording name": f"Recording {PLACEHOLDER_ID}",
            "Recording resolution width": 1920,
            "Recording resolution height": 1080,
            "Event": "",
            **{f"Gaze value {n}": random.normal(0, 300, sample_count).round(3) for n in range(24)},
            "Presented Stimulus name": [f"scene {n}" for n in sample // item_length],
            "Eye movement type": np.where(is_saccade, "Saccade", "Fixation"),
            "Gaze event duration": np.where(is_saccade, 33, 217),
            "Eye movement type index": event + 1,
            "Fixation point X": draw_per_fixation(1920),
            "Fixation point Y": draw_per_fixation(1080),
            **{f"AOI hit [scene - area {n}]": draw_per_fixation(2) for n in range(6)},
        }
    )


def make_sample_table() -> pd.DataFrame:
    """Sixty trials of 5 s at 500 Hz, each with one blink."""
    trial_count, trial_length, fixation_length = 60, 2500, 125
    random, sample = np.random.default_rng(0), np.arange(trial_count * trial_length)
    targets = random.uniform(0, [1920, 1080], (len(sample) // fixation_length, 2))
    position = targets.repeat(fixation_length, axis=0) + random.normal(0, 1, (len(sample), 2))
    position[abs(sample % trial_length - 1000) < 40] = 0
    return pd.DataFrame(
        {
            "participant": PLACEHOLDER_ID,
            "item": [f"scene{n}" for n in sample // trial_length],
            "time_ms": sample % trial_length * 2,
            **dict(zip("xy", position.round(2).T, strict=True)),
        }
    )


def write_export(path: Path, table: pd.DataFrame) -> None:
    """Repeat one participant's `table` until the file has FILE_BYTES."""
    header, rows = table.to_csv(sep="\t", index=False).split("\n", 1)
    with path.open("w") as file:
        file.write(header + "\n")
        for participant in range(-(-FILE_BYTES // len(rows))):
            file.write(rows.replace(PLACEHOLDER_ID, f"P{participant:03}"))


def compare_with_pandas(
    name: str, make_table: Callable[[], pd.DataFrame], max_ratio: float
) -> Iterator[Ratio]:
    with tempfile.TemporaryDirectory() as directory:
        write_export(path := Path(directory) / "export.tsv", make_table())
        costs, study_directories = [], (Path(directory) / str(n) for n in count())

        def time_import() -> float:
            costs.append(measure_command("import", path, "--out", next(study_directories)))
            return costs[-1].seconds

        import_s, pandas_s = run_interleaved(
            time_import,
            lambda: measure_python("-c", PANDAS_SCRIPT, path).seconds,
            rounds=3,
            warm=False,
        )
        detail = f"{import_s:.1f} s against {pandas_s:.1f} s for {path.stat().st_size / 1e6:.0f} MB"
    ratio, gigabytes = import_s / pandas_s, max(cost.gigabytes for cost in costs)
    yield Ratio(f"{name}: import time over pandas' read", ratio, at_most=max_ratio, detail=detail)
    yield Ratio(f"{name}: peak memory of the import, in GB", gigabytes, at_most=1)


def run() -> Iterator[Ratio]:
    yield from compare_with_pandas("Tobii export", make_pro_lab_table, max_ratio=2)
    yield from compare_with_pandas("Raw samples", make_sample_table, max_ratio=3)
