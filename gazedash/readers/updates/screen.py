"""The correction of a study's screen size."""

from functools import partial

import numpy as np
import pandas as pd

from gazedash.arrays import Floats
from gazedash.readers.options import OptionQuestion, Size
from gazedash.readers.updates.record import parse_coordinate_systems, read_record
from gazedash.readers.updates.working_copy import WorkingCopy
from gazedash.study import save_config
from gazedash.study.geometry import format_points, parse_points

STORED_POSITIONS = {
    "pixels": "pixels from the top left, which stay where they are",
    "fractions": "fractions of the screen, which are scaled",
    "center": "pixels from the centre, which are shifted",
    "center-height": "screen heights from the centre, which are scaled and shifted",
}
AXIS_COLUMNS = {"fixations": (["x"], ["y"]), "aois": (["left", "right"], ["top", "bottom"])}
DECIMALS = 9  # as in `convert_to_pixels`


def correct_screen(copy: WorkingCopy, screen: Size, stored_positions: str | None) -> bool:
    """Set the screen, and return whether positions moved.

    `stored_positions` is a key of STORED_POSITIONS, or None to take it from the import record.
    """
    if screen == (old_screen := copy.config.screen):
        return False
    save_config(copy.directory, {"screen": list(screen)})
    size = "{} × {}".format(*screen)
    if old_screen is None:
        copy.changes.append(f"The screen is set to {size}.")
        return False
    copy.changes.append("The screen changes from {} × {} to {}.".format(*old_screen, size))
    if copy.config.fixation_detection:
        copy.cautions.append(
            "Fixations were detected with the earlier screen size, and are not detected again."
        )
    coordinates = stored_positions or _get_recorded_coordinates(copy)
    if coordinates == "pixels":
        copy.changes.append("Positions are in pixels, so they and the AOIs stay where they are.")
        return False
    old_size, new_size = np.array(old_screen), np.array(screen)
    ratios = new_size / old_size
    scale = {"fractions": ratios, "center": np.ones(2), "center-height": ratios[[1, 1]]}[
        coordinates
    ]
    offset = np.zeros(2) if coordinates == "fractions" else (new_size - scale * old_size) / 2
    _transform_tables(copy, scale, offset)
    copy.changes.append(
        f"Positions were read as {STORED_POSITIONS[coordinates]}. AOIs and pictures move with them."
    )
    return True


def _get_recorded_coordinates(copy: WorkingCopy) -> str:
    names = parse_coordinate_systems(read_record(copy.study_directory)) or {"pixels"}
    if len(names) > 1:
        raise OptionQuestion(
            "The study's exports gave positions in different units, and a new screen size can move "
            "only all of them or none.",
            "How are all stored positions to be treated?",
            "stored_positions",
            {name: text for name, text in STORED_POSITIONS.items() if name in names},
        )
    return names.pop()


def _transform_tables(copy: WorkingCopy, scale: Floats, offset: Floats) -> None:
    """Map each position p to scale * p + offset. Both have shape (2,)."""

    def transform_axis(axis: int, values: pd.Series) -> pd.Series:
        return (values * scale[axis] + offset[axis]).round(DECIMALS)

    def transform_points(text: str) -> str:
        return format_points(parse_points(text) * scale + offset)

    for name, columns_by_axis in AXIS_COLUMNS.items():
        if copy.read_table(name) is None:
            continue
        with copy.edit_table(name) as table:
            for axis, columns in enumerate(columns_by_axis):
                for column in table.cells.columns.intersection(columns):
                    table.transform_numbers(column, partial(transform_axis, axis))
            if name == "aois" and "points" in table.cells:
                points = table.cells["points"].map(transform_points, na_action="ignore")
                table.cells["points"] = points.astype("str")
    if (boxes := copy.read_table("stimuli")) is None:
        return
    # An image keeps its aspect ratio, so only its center follows both scales.
    sizes = boxes[["width", "height"]].to_numpy()
    centers = (boxes[["left", "top"]].to_numpy() + sizes / 2) * scale + offset
    sizes = sizes * scale.min()
    boxes = boxes.copy()
    boxes[["left", "top", "width", "height"]] = np.hstack([centers - sizes / 2, sizes]).round(6)
    copy.write_table("stimuli", boxes, ["item"])
    if not np.isclose(*scale):
        copy.cautions.append(
            "The screen has other proportions now, and pictures keep theirs. Check their positions "
            "on the AOIs page."
        )
