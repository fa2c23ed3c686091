"""The declarative description of an export format."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from gazedash.readers.options import Coordinates, TimeUnit
from gazedash.tabular.cells import normalize_header
from gazedash.tabular.sheet import Sheet

# Common column names, in tables of the user's own and in exports that they have edited.
PARTICIPANT_NAMES = "participant|participant_id|subject|subject_id|subject_nr|subj|sub|observer"
ITEM_NAMES = "item|item_id|item_name|stimulus|stimulus_id|stimulus_name"
TRIAL_FIELD_NAMES = {
    "correct": "correct|is_correct|accuracy|acc|*_acc",
    "points": "points",
    "response": "response",
    "block": "block",
    "rt_ms": "rt_ms",
}


@dataclass(frozen=True)
class PositionColumns:
    """One of the coordinate systems that an export may hold."""

    x: str
    y: str
    coordinates: Coordinates = "pixels"
    frame: str = "the screen"
    size: tuple[str, ...] = ()  # columns with the frame's width and height, or one with "W x H"
    right_eye: tuple[str, ...] = ()  # samples: x and y of the right eye, if `x` and `y` are left


@dataclass(frozen=True)
class FormatSpec:
    """Column names match in any case and spacing. `a|b` is a, or else b; `*` is any text.

    A `Name: value` line above the header counts as a column. Besides `options.FIELDS`, `columns`
    may map `recording` (fixation numbers and clocks restart with each), `eye`, `marker` (matched
    against `onset_marker`), `aoi_id`, `image_name`, the fields of `recording.IMAGE_BOX`, and
    `validity` (a sample is lost where it is under 0.5).
    """

    name: str
    signature: tuple[str, ...]  # columns that, together, identify the format
    columns: Mapping[str, str]
    positions: tuple[PositionColumns, ...] = ()  # in order of preference
    has_samples: bool = False  # rows are raw samples, and `start_ms` is their time
    event_pattern: str = ""  # matches `event` on the rows to read
    onset_marker: str = ""  # matches `marker` at a stimulus onset
    value_row: str = ""  # "first" or "last": the row with the values of a multi-row fixation
    start_unit: TimeUnit | None = "ms"  # where the header states none; None if it varies
    duration_unit: TimeUnit | None = "ms"
    has_trial_clock: bool = True  # whether start times count from the trial's start
    screen_size: tuple[str, ...] = ()  # as PositionColumns.size, for positions in "the media"
    trial_numbers: str = ""  # columns that only number the trials; the item if nothing else is
    variable_pattern: str = ""  # matches the experiment's own columns
    required_fields: tuple[str, ...] = ()  # the user is asked for these if no column matches
    hit_pattern: str = ""  # matches columns that hold 1 on an AOI; group 1 is the AOI's name
    no_aoi_labels: tuple[str, ...] = (".", "-")
    aoi_delimiter: str = ""  # joins the names of overlapping AOIs, and occurs in no name
    ambiguous_aoi_delimiter: str = ""  # the same, but may also occur within a name
    aoi_prefix_delimiter: str = ""  # between the stimulus's name and the AOI's
    non_item_pattern: str = ""  # matches the software's own stimuli, such as calibration
    stimulus_directory_columns: str = ""  # with one of these, each directory is one stimulus
    stem_pattern: str = "(?P<participant>.*)"  # the ids in a file's name
    prepare: Callable[[Sheet], Sheet] | None = field(default=None, compare=False)

    def matches(self, keys: Collection[str]) -> bool:
        return has_columns(self.signature, keys)


@dataclass(frozen=True)
class UnsupportedExport:
    """An export that holds no sequence of fixations."""

    signature: tuple[str, ...]
    content: str  # completes "FILE holds ..."
    hint: str  # the export to make instead


SUMMARY_METRICS = "summary metrics, not a sequence of fixations"
INCOMPLETE_SAMPLES = "raw gaze samples without their times or both coordinates"


def has_columns(signature: Collection[str], keys: Collection[str]) -> bool:
    return all(match_columns(names, keys) for names in signature)


def match_columns(names: str, columns: Collection[str]) -> list[str]:
    """Return the columns that match the first of the alternatives in `names` with any match."""
    keys = {column: normalize_key(column) for column in columns}
    for name in filter(None, names.split("|")):
        # `*_acc` requires a whole word, and `duration*` may be followed by a unit.
        if name.startswith("*"):
            matches = [c for c in columns if normalize_header(c).endswith(name[1:].lower())]
        else:
            pattern = _compile_name(name)
            matches = [column for column, key in keys.items() if pattern.fullmatch(key)]
        if matches:
            return matches
    return []


@lru_cache(maxsize=8192)
def normalize_key(name: str) -> str:
    """Return a column name in lower case, with letters and digits only."""
    return normalize_header(name).replace("_", "")


@lru_cache(maxsize=8192)
def _compile_name(name: str) -> re.Pattern[str]:
    return re.compile(".*".join(re.escape(normalize_key(part)) for part in name.split("*")))
