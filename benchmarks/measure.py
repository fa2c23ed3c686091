"""Timing on a noisy machine: contenders are interleaved in one run, and only ratios are judged."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial


@dataclass(frozen=True)
class Ratio:
    label: str
    value: float
    at_least: float | None = None
    at_most: float | None = None
    detail: str = ""  # the timings behind it

    @property
    def is_met(self) -> bool:
        is_high_enough = self.at_least is None or self.value >= self.at_least
        return is_high_enough and (self.at_most is None or self.value <= self.at_most)


def time_call(function: Callable[[], object]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def run_interleaved(
    *timers: Callable[[], float], rounds: int = 5, warm: bool = True
) -> list[float]:
    """Return the median of each timer's seconds, after one uncounted round if `warm`."""
    samples = [[timer() for timer in timers] for _ in range(rounds + warm)][warm:]
    return [statistics.median(seconds) for seconds in zip(*samples, strict=True)]


def time_interleaved(*functions: Callable[[], object], rounds: int = 5) -> list[float]:
    """Apply `run_interleaved` to functions that do not time themselves."""
    return run_interleaved(*(partial(time_call, one) for one in functions), rounds=rounds)
