"""One monotonic fraction from the nested and consecutive loops of a job."""

import time
from dataclasses import dataclass

# The number of loops is unknown, so each outermost loop fills this share of what is left.
LOOP_SHARE = 0.7
MIN_LOOP_DURATION_S = 0.3  # a shorter loop fills nothing


@dataclass
class _Loop:
    label: str
    total: int
    started: float
    done: int = 0


class JobProgress:
    """`label` names the current step, and `fraction` never decreases."""

    def __init__(self) -> None:
        self.label = "Computing"
        self.fraction = 0.0
        self._completed_fraction = 0.0
        self._loops: list[_Loop] = []  # outermost first

    def update(self, label: str, done: int, total: int) -> None:
        """Record that the loop `label` has finished `done` of its `total` steps."""
        self.label = f"{label}: {done:,} of {total:,}" if total > 1 else label
        if not total:
            return
        labels = [loop.label for loop in self._loops]
        if label in labels:
            del self._loops[labels.index(label) + 1 :]
        else:
            self._loops.append(_Loop(label, total, time.monotonic()))
        self._loops[-1].done, self._loops[-1].total = done, total
        if time.monotonic() - self._loops[0].started >= MIN_LOOP_DURATION_S:
            share = 0.0
            for loop in reversed(self._loops):
                share = (loop.done + share) / loop.total
            remainder = 1 - self._completed_fraction
            fraction = self._completed_fraction + LOOP_SHARE * remainder * min(share, 1)
            self.fraction = max(self.fraction, fraction)
        if done >= total:
            self._loops.pop()
        if not self._loops:
            self._completed_fraction = self.fraction
