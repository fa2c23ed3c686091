"""The parser of an .asc file's events: recording blocks, trials, messages and fixations."""

import io
import math
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from gazedash.errors import InputError
from gazedash.readers.options import Size
from gazedash.readers.samples.detector import FixationDetector
from gazedash.readers.samples.traces import DetectedViewing, TraceBuffer
from gazedash.readers.units import parse_size
from gazedash.tabular.text import iter_text_blocks, open_text

# Most lines are samples, which this pattern skips without a Python step for each.
EVENT = re.compile(r"\n(EFIX|MSG|START|END|EVENTS|SAMPLES)[ \t]+([^\n]*)")
# The timestamp, an optional offset, and the text.
MESSAGE = re.compile(r"(\S+)\s+(?:([-+]?\d+(?:\.\d+)?)\s+)?(?:!V\s+)?(\S.*)")
NON_SAMPLE_LINE = re.compile(r"\n(?!\d)[^\n]*")
FIXATION_COLUMNS = ("trial", "block", "eye", "start_ms", "duration_ms", "x", "y")


@dataclass
class Trial:
    line: int
    variables: dict[str, str] = field(default_factory=dict)
    messages: list[tuple[float, str]] = field(default_factory=list)  # time and text
    recording_start: float = math.nan
    id_time: float = math.nan  # of its TRIALID or start_trial message
    # The trial's own interval, where the tracker also recorded between trials.
    begin: float = -math.inf
    end: float = math.inf
    detected: list[DetectedViewing] = field(default_factory=list)


class EventLog:
    """The state of the parser. With a `detector`, fixations come from the samples."""

    def __init__(self, path: Path, detector: FixationDetector | None = None) -> None:
        self.path, self._detector = path, detector
        self.trials: list[Trial] = []
        self.fixations: list[list] = []  # rows of FIXATION_COLUMNS
        self.damaged_count = 0
        self._screens: dict[str, Size | None] = {}
        self._variable_labels: list[str] = []
        self._block_count, self._block_start = 0, math.nan
        # The index of the open block's first fixation, while a TRIALID would name that block.
        self._unnamed_from: int | None = None
        self._awaits_block = False  # a TRIALID has been read, and its block has not
        self._has_href = False  # events give head-referenced x, y and pupil before screen x and y
        self._eyes = "L"
        self._sample_text: list[str] = []
        self._buffer: TraceBuffer | None = None

    @property
    def screen(self) -> Size | None:
        return self._screens.get("DISPLAY_COORDS") or self._screens.get("GAZE_COORDS")

    def parse(self, encoding: str) -> "EventLog":
        line = 0
        with open_text(self.path, encoding) as stream:
            for block in iter_text_blocks(stream, self.path):
                text, position, sample_start = "\n" + block, 0, 0
                for event in EVENT.finditer(text):
                    line += text.count("\n", position, event.start() + 1)
                    self._add_samples(text, sample_start, event.start())
                    position, sample_start = event.start() + 1, event.end()
                    self._handle_event(event[1], event[2], line)
                line += text.count("\n", position) - 1
                self._add_samples(text, sample_start, len(text))
                self._parse_samples()
        self._flush_samples(line)
        return self

    def _handle_event(self, keyword: str, text: str, line: int) -> None:
        match keyword:
            case "EFIX":
                self._handle_fixation(text, line)
            case "MSG":
                self._handle_message(text, line)
            case "START":
                self._handle_start(text, line)
            case "EVENTS":
                self._has_href = text.startswith("HREF")
            case "SAMPLES" if self._detector and not text.startswith("GAZE"):
                raise InputError(
                    f"{self.path.name} has no fixations, and its samples are not screen positions. "
                    "Convert the .edf again with events included, as in: edf2asc -e FILE.edf"
                )
            case "END":
                self._flush_samples(line)
                self._unnamed_from, self._block_start = None, math.nan

    def _get_trial(self, line: int) -> Trial:
        if not self.trials:
            self.trials.append(Trial(line))
        return self.trials[-1]

    def _handle_start(self, text: str, line: int) -> None:
        self._flush_samples(line)
        self._block_count += 1
        self._block_start = parse_number(text.split()[0]) if text.strip() else math.nan
        self._eyes = "".join(eye[0] for eye in ("LEFT", "RIGHT") if eye in text) or "L"
        self._unnamed_from = None if self._awaits_block else len(self.fixations)
        self._awaits_block = False
        trial = self._get_trial(line)
        if "TRIALID" not in trial.variables and not math.isnan(trial.recording_start):
            self.trials.append(trial := Trial(line))  # without ids, each block is a trial
        if math.isnan(trial.recording_start):
            trial.recording_start = self._block_start

    def _handle_fixation(self, text: str, line: int) -> None:
        eye, *cells = text.split() or [""]
        if self._has_href:
            del cells[3:6]
        start, _, duration, x, y = (*map(parse_number, cells[:5]), *[math.nan] * 5)[:5]
        is_unreadable = any(math.isnan(parse_number(cell)) and cell != "." for cell in cells[:5])
        # The pupil size follows y, so a line without it is truncated.
        if eye not in ("L", "R") or len(cells) < 6 or is_unreadable:
            self.damaged_count += 1
        else:
            self._add_fixation(line, eye, start, duration, x, y)

    def _add_fixation(self, line: int, eye: str, *values: float) -> None:
        self._get_trial(line)
        self._awaits_block = False
        self.fixations.append([len(self.trials) - 1, self._block_count, eye, *values])

    def _handle_message(self, text: str, line: int) -> None:
        if not (match := MESSAGE.match(text)):
            return
        time, message = parse_number(match[1]) - float(match[2] or 0), match[3].strip()
        keyword, argument = split_message(message)
        if keyword == "TRIALID":
            self._flush_samples(line)
            self._start_trial(argument, time, line)
        elif keyword == "start_trial" and "TRIALID" not in self._get_trial(line).variables:
            self._flush_samples(line)
            if keyword in self.trials[-1].variables:
                self._trim_lead_in()
                self.trials.append(Trial(line))
            self.trials[-1].variables[keyword] = argument
            self.trials[-1].id_time = time
        elif keyword in ("TRIAL_RESULT", "stop_trial", "end_trial"):
            self._get_trial(line).end = time
        elif keyword in ("TRIAL_VAR", "var") and argument:
            self._get_trial(line).variables.update([split_message(argument)])
        elif keyword == "TRIAL_VAR_LABELS":
            self._variable_labels = argument.split()
        elif keyword == "TRIAL_VAR_DATA":
            values = zip(self._variable_labels, argument.split(), strict=False)
            self._get_trial(line).variables.update(values)
        elif keyword in ("DISPLAY_COORDS", "GAZE_COORDS"):
            self._screens[keyword] = _parse_screen(argument) or self._screens.get(keyword)
        if self.trials or keyword in ("IAREA", "IMGLOAD"):
            self._get_trial(line).messages.append((time, message))

    def _start_trial(self, name: str, time: float, line: int) -> None:
        variables = {"TRIALID": name or str(len(self.trials) + 1)}
        if self._unnamed_from is not None and "TRIALID" not in self.trials[-1].variables:
            self.trials[-1].variables |= variables
        elif self._unnamed_from is not None:
            previous = self.trials[-1]
            self.trials.append(trial := Trial(line, variables, recording_start=self._block_start))
            for fixation in self.fixations[self._unnamed_from :]:
                fixation[0] = len(self.trials) - 1
            # The messages and samples since the block's start also belong to the new trial.
            while previous.messages and previous.messages[-1][0] >= self._block_start:
                trial.messages.insert(0, previous.messages.pop())
            while previous.detected and previous.detected[-1].first_sample_ms >= self._block_start:
                trial.detected.append(previous.detected.pop())
        else:
            self._trim_lead_in()
            self.trials.append(Trial(line, variables))
            self._awaits_block = True
        self.trials[-1].id_time = time
        self._unnamed_from = None

    def _trim_lead_in(self) -> None:
        """In a block that holds several trials, the first begins at its id message."""
        if self.trials and (trial := self.trials[-1]).id_time >= self._block_start:
            trial.begin = trial.recording_start = trial.id_time

    def _add_samples(self, text: str, start: int, stop: int) -> None:
        if self._detector and stop > start and not math.isnan(self._block_start):
            self._sample_text.append(text[start:stop])

    def _parse_samples(self) -> None:
        text, self._sample_text = NON_SAMPLE_LINE.sub("", "".join(self._sample_text)), []
        if not text or not self._detector:
            return
        indices = [0, 1, 2, 4, 5] if self._eyes == "LR" else [0, 1, 2]
        # The first line sets the width, so that a truncated sample line is padded with NaN.
        header = " ".join(map(str, range(indices[-1] + 1)))
        cells = pd.read_csv(
            io.StringIO(header + text.replace(",", ".")),
            sep=r"\s+",
            usecols=indices,
            index_col=False,
            na_values=".",
            quoting=3,
            low_memory=False,
        )
        samples = cells.apply(pd.to_numeric, errors="coerce").to_numpy(float, copy=True).T
        samples[np.isinf(samples)] = np.nan
        name = self.trials[-1].variables.get("TRIALID", len(self.trials))
        self._buffer = self._buffer or TraceBuffer(f"{self.path.name}, {name}", self._detector)
        self._buffer.append(np.insert(samples, 1, -1, axis=0))

    def _flush_samples(self, line: int) -> None:
        self._parse_samples()
        if not self._buffer or not self._detector:
            return
        viewings, self._buffer = self._buffer.flush(), None
        if len(self._eyes) == 1:
            self._detector.eyes.add("left" if self._eyes == "L" else "right")
        self._get_trial(line).detected += viewings
        for viewing in viewings:
            for fixation in np.concatenate(viewing.fixations)[:, :4].round(3).tolist():
                self._add_fixation(line, "", *fixation)


def split_message(message: str) -> tuple[str, str]:
    """Return the first word and the rest."""
    keyword, *argument = message.split(None, 1)
    return keyword, "".join(argument)


def parse_number(text: str) -> float:
    """Return NaN for anything but a finite number."""
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return math.nan
    return number if math.isfinite(number) else math.nan


def _parse_screen(text: str) -> Size | None:
    edges = [parse_number(cell.rstrip(",")) for cell in text.replace("=", " ").split()]
    if len(edges) != 4 or not np.isfinite(edges).all():
        return None
    # The last pixel is meant (1023), but many scripts give the size (1024). Sizes are even.
    width, height = (round(high - low) for low, high in zip(edges[:2], edges[2:], strict=True))
    return parse_size(f"{width + width % 2} {height + height % 2}")
