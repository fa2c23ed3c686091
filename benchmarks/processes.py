"""Running gazedash as users do, on studies simulated for the purpose."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from gazedash.paths import get_cache_directory

# A child's peak memory starts at its parent's, so a small process stands between them.
METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float  # peak resident memory


def measure_python(*arguments: object, env: dict[str, str] | None = None) -> Cost:
    command = [sys.executable, "-c", METER, sys.executable, "-P", *map(str, arguments)]
    seconds, peak = map(float, subprocess.check_output(command, env=env).split())
    return Cost(seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e9)


def measure_command(*arguments: object, env: dict[str, str] | None = None) -> Cost:
    return measure_python("-m", "gazedash", *arguments, env=env)


def simulate_study(kind: str, n_participants: int, n_items: int) -> Path:
    """Write a study once, with a seed that neither the demo nor the tests use."""
    directory = get_cache_directory() / "benchmark-studies" / f"{kind}-{n_participants}-{n_items}"
    if not directory.exists():
        size = ("--people", n_participants, "--items", n_items)
        measure_command("simulate", "--out", directory, "--kind", kind, *size, "--seed", 8191)
    return directory
