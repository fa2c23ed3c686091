"""Twenty viewers on loopback move different controls for a minute."""

from collections.abc import Iterator

import numpy as np

from benchmarks.measure import Ratio
from benchmarks.processes import measure_command, simulate_study
from tests.browser.driver import run_gazedash
from tests.web.concurrent_viewers import simulate_viewers

VIEWER_COUNT, DURATION_S = 20, 60


def run() -> Iterator[Ratio]:
    directories = {
        "test": simulate_study("test", 182, 41),
        "scenes": simulate_study("scenes", 65, 40),
    }
    measure_command("precompute", *directories.values())
    with run_gazedash("serve", *directories.values(), precompute=True) as url:
        latencies, failures = simulate_viewers(url, directories, VIEWER_COUNT, DURATION_S)
    detail = f"{len(latencies):,} responses, median latency {1000 * np.median(latencies):.0f} ms"
    label = f"{VIEWER_COUNT} viewers for {DURATION_S} s: errors and responses for other settings"
    yield Ratio(label, len(failures), at_most=0, detail=detail)
