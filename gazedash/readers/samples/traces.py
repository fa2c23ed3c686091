"""Buffering of streamed samples into one trace per viewing."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from gazedash.arrays import Floats
from gazedash.readers.samples.detector import MAX_TRACE_LENGTH, FixationDetector

SPLIT_SEARCH_LENGTH = 5000  # samples at the end of a part, in which to look for a saccade
MAX_REVERSAL_SHARE = 0.05  # with more backward steps, rows are unsorted and not repeated trials
MAX_JITTER_MS = 100  # a larger backward step is a clock that restarts


@dataclass
class DetectedViewing:
    first_sample_ms: float
    # Per part: start_ms, duration_ms, x, y and the AOI code at the fixation's midpoint
    fixations: list[Floats] = field(default_factory=list)
    duration_ms: float = 0.0
    tracked_ms: float = 0.0

    @property
    def tracking_ratio(self) -> float:
        return self.tracked_ms / self.duration_ms if self.duration_ms else np.nan


class TraceBuffer:
    """Collects the samples of one trial. A clock that restarts begins another viewing.

    A chunk has the rows time_ms, AOI code, x and y, and optionally x and y of the right eye.
    """

    def __init__(self, label: str, detector: FixationDetector) -> None:
        self._label, self._detector = label, detector
        self._chunks: list[Floats] = []
        self._length = 0
        self._viewings: list[DetectedViewing] = []

    def append(self, chunk: Floats) -> None:
        self._chunks.append(chunk)
        self._length += chunk.shape[1]
        if self._length > MAX_TRACE_LENGTH:
            samples = np.concatenate(self._chunks, axis=1)
            steps = np.nan_to_num(np.abs(np.diff(samples[2, -SPLIT_SEARCH_LENGTH:])))
            split = samples.shape[1] - len(steps) + int(steps.argmax())
            self._chunks, self._length = [samples[:, split:].copy()], samples.shape[1] - split
            self._detect(samples[:, :split])

    def flush(self) -> list[DetectedViewing]:
        if self._chunks:
            self._detect(np.concatenate(self._chunks, axis=1))
        self._chunks, self._length = [], 0
        return self._viewings

    def _detect(self, samples: Floats) -> None:
        for index, trace in enumerate(_split_at_clock_restarts(samples)):
            time_ms = trace[0]
            if index or not self._viewings:
                self._viewings.append(DetectedViewing(time_ms[0]))
            viewing = self._viewings[-1]
            detection = self._detector.detect(self._label, time_ms, trace[2:])
            starts, durations = detection.fixations[:, :2].T
            midpoints = time_ms.searchsorted(starts + durations / 2, "right") - 1
            aoi_codes = trace[1, midpoints, None]
            viewing.fixations.append(np.concatenate([detection.fixations, aoi_codes], axis=1))
            viewing.duration_ms += time_ms[-1] - time_ms[0]
            viewing.tracked_ms += (time_ms[-1] - time_ms[0]) * detection.tracking_ratio


def _split_at_clock_restarts(samples: Floats) -> Iterator[Floats]:
    """Yield non-empty traces, each sorted by time."""
    if (samples[0, 1:] >= samples[0, :-1]).all() and samples.shape[1] > 1:
        yield samples
        return
    samples = samples[:, ~np.isnan(samples[0])]
    steps = np.diff(samples[0])
    reversal_count = np.count_nonzero(steps < 0)
    is_unsorted = reversal_count > MAX_REVERSAL_SHARE * len(steps)
    restarts = np.flatnonzero((steps < -MAX_JITTER_MS) & (not is_unsorted)) + 1
    for trace in np.split(samples, restarts, axis=1):
        if trace.size:
            yield trace[:, np.argsort(trace[0], kind="stable")] if reversal_count else trace
