"""Detection over the traces of one file: viewing geometry, lost samples and the methods text."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from gazedash.arrays import Floats
from gazedash.readers.options import (
    RIGHT_EYE_MARGIN,
    Coordinates,
    DetectionOptions,
    ReadOptions,
    Size,
)
from gazedash.readers.samples import ivt
from gazedash.readers.samples.ivt import Detection, detect_fixations
from gazedash.readers.units import DEFAULT_SCREEN, convert_to_pixels, make_screen_question

DEFAULT_DIAGONAL_MM = 22 * 25.4
DEFAULT_DISTANCE_MM = 650.0
MAX_SCREENS_FROM_CENTER = 2.5  # a more distant sample is a code for lost gaze, such as -32768
MAX_TRACE_LENGTH = 1_000_000  # samples; a longer trace is processed in parts, to bound memory
PREVIEW_COUNT, PREVIEW_MS = 3, 4000


@dataclass(frozen=True, eq=False)
class Trace:
    """The beginning of one viewing's samples, kept for a preview of the detection."""

    label: str
    time_ms: Floats  # (n_samples,)
    position: Floats  # (2, n_samples) in pixels from the top left; NaN where lost
    degrees_per_pixel: Floats  # (2,)

    def detect(self, options: DetectionOptions) -> Detection:
        return detect_fixations(
            self.time_ms,
            self.position,
            self.degrees_per_pixel,
            options.velocity_threshold,
            options.min_fixation_ms,
        )


class FixationDetector:
    """Detects fixations one trace at a time, and records the parameters that were used."""

    def __init__(self, options: ReadOptions, coordinates: Coordinates, screen: Size | None) -> None:
        self.options, self._eye = options.detection, options.eye
        if not screen and self.options.screen_mm and coordinates in ("pixels", "center"):
            raise make_screen_question(
                "The screen's size in millimetres gives visual angles only with its size in pixels."
            )
        self._coordinates, self._screen = coordinates, screen or DEFAULT_SCREEN
        pixels = np.array(self._screen, float)
        size_mm = np.array(
            self.options.screen_mm or pixels * DEFAULT_DIAGONAL_MM / math.hypot(*pixels)
        )
        distance_mm = self.options.distance_mm or DEFAULT_DISTANCE_MM
        self._degrees_per_pixel = np.degrees(np.arctan(size_mm / pixels / distance_mm))
        origin, unit_point = self._convert_to_pixels(np.array([[0.0, 1.0], [0.0, 1.0]])).T
        pixels_per_unit = unit_point - origin
        self._degrees_per_unit = self._degrees_per_pixel * abs(pixels_per_unit)
        self._center = ((pixels / 2 - origin) / pixels_per_unit)[:, None]
        self._max_offset = abs(MAX_SCREENS_FROM_CENTER * pixels / pixels_per_unit)[:, None]
        self.geometry = (
            f"a screen of {size_mm[0]:.0f} × {size_mm[1]:.0f} mm"
            f"{'' if self.options.screen_mm else ' (assumed)'} seen from {distance_mm:g} mm"
            f"{'' if self.options.distance_mm else ' (assumed)'}"
        )
        self.eyes: set[str] = set()
        self.previews: list[Trace] = []
        self.parameters: list[tuple[float, float, float]] = []  # interval, window, threshold

    def detect(self, label: str, time_ms: Floats, positions: Floats) -> Detection:
        """`positions` is (2, n_samples), or (4, n_samples) with the left eye before the right."""
        eyes = [self._mask_lost(positions[row : row + 2]) for row in range(0, len(positions), 2)]
        position = eyes[0] if len(eyes) == 1 else self._select_eye(*eyes)
        detection = detect_fixations(
            time_ms,
            position,
            self._degrees_per_unit,
            self.options.velocity_threshold,
            self.options.min_fixation_ms,
        )
        if len(detection.fixations):
            self.parameters.append(
                (detection.interval_ms, detection.window_ms, detection.threshold)
            )
            if len(self.previews) < PREVIEW_COUNT:
                start = detection.fixations[0, 0]
                samples = slice(*np.searchsorted(time_ms, [start, start + PREVIEW_MS]))
                pixels = self._convert_to_pixels(position[:, samples])
                self.previews.append(
                    Trace(label, time_ms[samples] - time_ms[0], pixels, self._degrees_per_pixel)
                )
        return detection

    def _convert_to_pixels(self, position: Floats) -> Floats:
        return np.stack(
            convert_to_pixels(position[0], position[1], self._coordinates, self._screen)
        )

    def _mask_lost(self, position: Floats) -> Floats:
        """Replace the codes that trackers write for a lost sample with NaN."""
        x, y = position
        is_lost = (abs(position - self._center) > self._max_offset).any(axis=0)
        if not self._coordinates.startswith("center"):
            is_lost |= (x == y) & (x <= 0)  # (0, 0), (-1, -1) and the like
        return np.where(is_lost, np.nan, position) if is_lost.any() else position

    def _select_eye(self, left: Floats, right: Floats) -> Floats:
        left_count, right_count = (np.isfinite(eye[0]).sum() for eye in (left, right))
        if self._eye and left_count and right_count:
            use_right = self._eye == "right"
        else:
            use_right = right_count > RIGHT_EYE_MARGIN * left_count
        if left_count or right_count:
            self.eyes.add("right" if use_right else "left")
        return right if use_right else left


def describe_detection(detectors: Sequence[FixationDetector]) -> str:
    """Return the sentences for the import record and the methods text."""
    parameters = [row for detector in detectors for row in detector.parameters]
    if not parameters:
        return ""
    intervals, windows, thresholds = np.array(parameters).T
    geometry = " or ".join(dict.fromkeys(detector.geometry for detector in detectors))
    is_adaptive = np.ptp(windows) > 0 or np.ptp(thresholds) > 0
    return (
        f"Fixations were detected in raw samples ({_format_range(1000 / intervals)} Hz) by "
        "velocity-threshold identification (I-VT; Salvucci & Goldberg, 2000), with a threshold of "
        f"{_format_range(thresholds)}°/s and a velocity window of {_format_range(windows)} ms"
        f"{', adapted to the noise of each trial' if is_adaptive else ''}, for {geometry}. "
        f"Gaps of up to {ivt.MAX_GAP_MS:g} ms were interpolated, fixations under "
        f"{detectors[0].options.min_fixation_ms or ivt.MIN_FIXATION_MS:g} ms were discarded, and "
        f"those within {ivt.MAX_MERGE_GAP_MS:g} ms and {ivt.MAX_MERGE_DEGREES:g}° of each other "
        "were merged."
    )


def _format_range(values: Iterable[float]) -> str:
    rounded = [round(value) for value in values]
    return " to ".join(f"{value:,}" for value in sorted({min(rounded), max(rounded)}))
