"""When each trial's stimulus was displayed, which image it was, and where it lay."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PureWindowsPath

import numpy as np
import pandas as pd

from gazedash.errors import InputError
from gazedash.formatting import format_count, format_list
from gazedash.readers.asc.log import Trial, parse_number, split_message
from gazedash.readers.options import UNUSED, ReadOptions, Size
from gazedash.readers.recording import IMAGE_BOX, IMAGE_CENTER, Recording

ONSET_MESSAGES = ("SYNCTIME", "DISPLAY_ON")  # in order of precedence
OFFSET_MESSAGES = ("BLANK_SCREEN",)
IMAGE_MESSAGE = re.compile(r"IMGLOAD\s+(\S+)\s+(.+?\.\w{3,4})(?:\s+(.*))?$")
SAME_DISPLAY_MS = 10  # images that are loaded within this interval form one display


@dataclass
class Image:
    name: str
    onset: float
    offset: float = math.inf
    placement: dict[str, float] = field(default_factory=dict)  # IMAGE_BOX or IMAGE_CENTER


def find_stimulus_intervals(
    recording: Recording, trials: Sequence[Trial], options: ReadOptions
) -> np.ndarray:
    """Return the (2, n_trials) onsets and offsets that messages mark; NaN where none does."""
    onset_names, offset_names = (
        defaults if name is None else () if name.lower() == UNUSED else (name,)
        for name, defaults in (
            (options.onset_message, ONSET_MESSAGES),
            (options.offset_message, OFFSET_MESSAGES),
        )
    )
    onsets = [_find_message(trial, onset_names, -math.inf) for trial in trials]
    # Without an onset, a blank screen may precede the stimulus, unless the user has named it.
    earliest = [-math.inf if options.offset_message and math.isnan(t) else t for t in onsets]
    offsets = [
        _find_message(trial, offset_names, time)
        for trial, time in zip(trials, earliest, strict=True)
    ]
    for name, times in ((options.onset_message, onsets), (options.offset_message, offsets)):
        if name and name.lower() != UNUSED:
            _check_message_count(recording, trials, name, int(np.isnan(times).sum()))
    return np.array([onsets, offsets])


def select_stimulus_images(
    trials: Sequence[Trial], fixations: pd.DataFrame, screen: Size | None
) -> list[Image | None]:
    """Select each trial's longest viewed image, except those that most trials share (masks)."""
    images = [_list_images(trial, screen) for trial in trials]
    trial_counts = Counter(name for row in images for name in {image.name for image in row})
    rows_by_trial = fixations.groupby("viewing").indices
    starts = fixations["start_ms"].to_numpy()
    ends = starts + fixations["duration_ms"].to_numpy()

    def rank_image(index: int, image: Image) -> tuple[bool, float, float]:
        rows = rows_by_trial.get(index, [])
        overlaps = np.minimum(ends[rows], image.offset) - np.maximum(starts[rows], image.onset)
        is_specific = trial_counts[image.name] <= max(1, len(trials) / 2)
        return is_specific, overlaps[overlaps > 0].sum(), image.onset

    return [
        max(row, key=lambda image: rank_image(index, image), default=None)
        for index, row in enumerate(images)
    ]


def _find_message(trial: Trial, names: Sequence[str], after: float) -> float:
    """Return the first time later than `after` of the first of `names` that has one."""
    for name in names:
        pattern = re.compile(rf"{re.escape(name.strip())}(?!\w)", re.IGNORECASE)
        times = [time - _get_delay(text) for time, text in trial.messages if pattern.match(text)]
        if times := [time for time in times if time > after]:
            return min(times)
    return math.nan


def _get_delay(message: str) -> int:
    """Older scripts write the offset after the text, as in `SYNCTIME 12`."""
    keyword, argument = split_message(message)
    return int(argument) if keyword == "SYNCTIME" and re.fullmatch(r"-?\d{1,9}", argument) else 0


def _check_message_count(
    recording: Recording, trials: Sequence[Trial], name: str, missing_count: int
) -> None:
    if missing_count == len(trials):
        counts = Counter(k for t in trials for k in {split_message(m)[0] for _, m in t.messages})
        raise InputError(
            f"{recording.path.name}: no trial has the message {name!r} at a usable time. Its "
            f"messages begin with: {format_list((k for k, _ in counts.most_common()), 30)}."
        )
    if missing_count:
        recording.notes.append(
            f"{recording.path.name}: the message {name} is missing in "
            f"{format_count(missing_count, 'trial')}, where nothing is cut at it."
        )


def _list_images(trial: Trial, screen: Size | None) -> list[Image]:
    images = [
        Image(PureWindowsPath(match[2]).name, time, placement=_parse_placement(match, screen))
        for time, text in trial.messages
        if (match := IMAGE_MESSAGE.match(text))
    ]
    for image in images:
        successors = (
            other.onset
            for other in images
            if other.onset > image.onset + SAME_DISPLAY_MS and other.name != image.name
        )
        image.offset = min(successors, default=math.inf)
    return images


def _parse_placement(match: re.Match[str], screen: Size | None) -> dict[str, float]:
    """Parse FILL, or CENTER or TOP_LEFT with an optional position and size."""
    anchor, numbers = match[1].upper(), [parse_number(cell) for cell in (match[3] or "").split()]
    if anchor == "FILL" and screen:
        return dict(zip(IMAGE_BOX, (0, 0, *screen), strict=True))
    if anchor == "CENTER" and len(numbers) >= 4:
        x, y, width, height = numbers[:4]
        return dict(zip(IMAGE_BOX, (x - width / 2, y - height / 2, width, height), strict=True))
    if anchor == "CENTER":
        center = numbers[:2] or [side / 2 for side in screen or ()]
        return dict(zip(IMAGE_CENTER, center, strict=False))
    if anchor == "TOP_LEFT":
        return dict(zip(IMAGE_BOX, numbers or (0, 0), strict=False))
    return {}
