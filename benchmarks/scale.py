"""`precompute` from an empty cache, at ten times the papers' participants and at 10,000."""

from collections.abc import Iterator

from benchmarks.commands import compare_command
from benchmarks.measure import Ratio
from benchmarks.processes import Cost, measure_command, simulate_study


def _measure_precompute(kind: str, n_participants: int, n_items: int) -> Cost:
    directory = simulate_study(kind, n_participants, n_items)
    measure_command("cache", "clear")
    return measure_command("precompute", directory)


def run() -> Iterator[Ratio]:
    _measure_precompute("test", 40, 6)  # compiles the kernels
    for kind, n_participants, n_items in (("test", 200, 41), ("scenes", 65, 40)):
        n_large = 10 * n_participants
        small, large = (_measure_precompute(kind, n, n_items) for n in (n_participants, n_large))
        yield Ratio(
            f"{kind}, {n_large:,} participants / {n_participants}: time",
            large.seconds / small.seconds,
            at_most=12,
            detail=f"{large.seconds:.1f} s, {small.seconds:.1f} s",
        )
        label = f"{kind}, {n_large:,} participants: peak memory (GB)"
        yield Ratio(label, large.gigabytes, at_most=2)
    largest = simulate_study("test", 10_000, 50)
    yield compare_command("precompute, 10,000 × 50", 2, "precompute", largest)
