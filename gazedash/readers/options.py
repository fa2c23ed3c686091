"""The options of an import, and the errors that ask the user to set one."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from gazedash.errors import InputError

# The fields that a column can be mapped to, with their labels on the Import page.
FIELDS = {
    "participant": "Participant",
    "item": "Item (the stimulus)",
    "trial": "Trial number",
    "start_ms": "Fixation start, or sample time",
    "end_ms": "Fixation end",
    "duration_ms": "Fixation duration",
    "x": "Position across (x)",
    "y": "Position down (y)",
    "aoi": "AOI name",
    "fixation": "Fixation number",
    "event": "Event type",
    "correct": "Right or wrong",
    "points": "Points",
    "response": "Answer given",
    "block": "Block",
    "rt_ms": "Response time",
    "onset_ms": "Stimulus onset",
}
TRIAL_FIELDS = ("correct", "points", "response", "block", "rt_ms", "onset_ms")
NUMERIC_FIELDS = ("start_ms", "end_ms", "duration_ms", "x", "y")
UNUSED = "none"  # as a column name: the field is not read
ALL_EVENTS = "all"  # as `fixation_code`: every row is a fixation
RIGHT_EYE_MARGIN = 1.1  # by default, the right eye needs this many times the left eye's data

Eye = Literal["left", "right"]
TimeUnit = Literal["s", "ms", "us", "ns"]
Coordinates = Literal["pixels", "fractions", "fractions-up", "center", "center-height"]
Size = tuple[int, int]


@dataclass(frozen=True)
class DetectionOptions:
    """Parameters of fixation detection in raw samples. None selects the default."""

    screen_mm: Size | None = None
    distance_mm: float | None = None
    velocity_threshold: float | None = None  # degrees per second
    min_fixation_ms: float | None = None

    def __post_init__(self) -> None:
        for name in ("distance_mm", "velocity_threshold", "min_fixation_ms"):
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise InputError(f"{name} must be a positive number; got {value}.")


@dataclass(frozen=True)
class ReadOptions:
    """How to read each export. None, or a field absent from `columns`, defers to the format."""

    columns: Mapping[str, str] = field(default_factory=dict)  # field to column name, or UNUSED
    eye: Eye | None = None
    time_unit: TimeUnit | None = None
    positions: Coordinates | None = None
    name_pattern: str | None = None  # such as "sub-{participant}_scene-{item}"
    fixation_code: str | None = None  # the event column's values on fixations, comma-separated
    onset_message: str | None = None  # .asc: the message at stimulus onset, or UNUSED
    offset_message: str | None = None  # .asc: the message at stimulus offset, or UNUSED
    detection: DetectionOptions = DetectionOptions()


class ImportQuestion(InputError):
    """The files are ambiguous, and the user must select one of `candidates`."""

    reason: str
    candidates: Mapping[str, str]  # value to description, the most likely first

    def __init__(self, reason: str, candidates: Mapping[str, str], hint: str) -> None:
        self.reason, self.candidates = reason, candidates
        lines = "".join(f"\n  {value}  ({about})" for value, about in candidates.items())
        super().__init__(f"{reason} {hint}\nCandidates:{lines}" if candidates else reason)


class ColumnQuestion(ImportQuestion):
    """The column for `field` is unknown. The last three attributes are as in Recording."""

    def __init__(
        self,
        reason: str,
        field: str,
        candidates: Mapping[str, str],
        columns: Mapping[str, str],
        available_columns: Sequence[str],
        format_name: str,
    ) -> None:
        self.field, self.columns = field, columns
        self.available_columns, self.format_name = available_columns, format_name
        first = next(iter(candidates), "")
        argument = f"{field}={first}" if first.isidentifier() else f'"{field}={first}"'
        super().__init__(reason, candidates, f"Name the {field} column, as in: --column {argument}")


class OptionQuestion(ImportQuestion):
    """The value of `option`, an attribute of ReadOptions or "screen", is unknown."""

    def __init__(self, reason: str, prompt: str, option: str, candidates: Mapping[str, str]):
        self.prompt, self.option = prompt, option
        first = next(iter(candidates), "")
        argument = first if first.replace("-", "").isalnum() else f'"{first}"'
        flag = "--" + option.replace("_", "-")
        super().__init__(reason, candidates, f"{prompt} Say so, as in: {flag} {argument}")
