"""The result of reading one export file, common to all readers."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from gazedash.readers.options import Coordinates, Size
from gazedash.readers.samples.detector import FixationDetector

AOI_SEPARATOR = "\u2063"  # joins the names of all AOIs that contain one fixation
DEFAULT_ITEM = "recording"  # the item where no column or file name gives one
# Columns of `Recording.viewings` that locate the stimulus image on the screen, in pixels. An
# export that gives the center but no size has the last two instead.
IMAGE_BOX = ["image_left", "image_top", "image_width", "image_height"]
IMAGE_CENTER = ["image_center_x", "image_center_y"]


@dataclass(eq=False)
class Recording:
    """A viewing is one presentation of an item to a participant. A file can hold many."""

    path: Path
    format_name: str
    columns: dict[str, str]  # the column used for each field
    available_columns: list[str]
    fields: tuple[str, ...]  # the fields that the user can map to columns
    encoding: str = "utf_8"

    # viewing (a row index of `viewings`), and any of start_ms, duration_ms, x, y and aoi
    fixations: pd.DataFrame = field(default_factory=pd.DataFrame)
    # In presentation order: participant, item, and any of TRIAL_FIELDS, tracking_ratio,
    # image_name, IMAGE_BOX and IMAGE_CENTER
    viewings: pd.DataFrame = field(default_factory=pd.DataFrame)
    # The experiment's own variables as text, aligned with `viewings`
    variables: pd.DataFrame = field(default_factory=pd.DataFrame)
    items_are_trial_numbers: bool = False
    stimulus_directory: str = ""  # set where the format writes one directory per stimulus
    # viewing, aoi, shape, left, top, right, bottom, points, start_ms, end_ms
    aois: pd.DataFrame | None = None

    screen: Size | None = None
    coordinates: Coordinates = "pixels"  # of x and y in `fixations`
    units: str = ""  # a description
    eye: str = ""
    detector: FixationDetector | None = None  # set where fixations were detected in raw samples
    excluded: Counter[str] = field(default_factory=Counter)  # fixation counts by reason
    excluded_events: Counter[str] = field(default_factory=Counter)  # row counts by event type
    notes: list[str] = field(default_factory=list)
