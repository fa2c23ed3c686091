"""Stimulus images of an import: their items, their position, and what they say of the screen."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from gazedash.formatting import format_count, format_list
from gazedash.readers.options import Size
from gazedash.readers.recording import IMAGE_BOX, IMAGE_CENTER, Recording
from gazedash.readers.units import DEFAULT_SCREEN, make_screen_question
from gazedash.study.model import STIMULUS_BOX
from gazedash.study.stimuli import describe_unmatched_stimuli, match_stimuli, read_image_size

MIN_SHARE_ON_IMAGE = 0.5  # of the fixations, for the images' size to be taken as the screen's


def match_images(
    items: Collection[str], paths: Sequence[Path], viewings: pd.DataFrame | None = None
) -> tuple[dict[str, Path], list[str]]:
    """Match images to items by name, or else by the one `image_name` of an item's viewings."""
    valid_paths = [path for path in paths if read_image_size(path)]
    images = match_stimuli(items, valid_paths)
    if viewings is not None and "image_name" in viewings:
        pairs = viewings[["item", "image_name"]].dropna().drop_duplicates()
        names = dict(pairs.drop_duplicates("item", keep=False).to_numpy())
        by_name = match_stimuli(set(names.values()), valid_paths)
        images = {item: by_name[name] for item, name in names.items() if name in by_name} | images
    return images, describe_unmatched_stimuli(items, valid_paths, images)


def get_common_size(paths: Collection[Path]) -> Size | None:
    sizes = {read_image_size(path) for path in set(paths)}
    return sizes.pop() if len(sizes) == 1 else None


def is_plausible_screen(size: Size, fixations: Sequence[pd.DataFrame]) -> bool:
    """Return whether a screen of `size` contains most of the positions, which are in pixels."""
    tables = [table[["x", "y"]].dropna().to_numpy() for table in fixations if "x" in table]
    positions = np.concatenate([np.empty((0, 2)), *tables])
    is_inside = ((positions >= 0) & (positions < size)).all(axis=1)
    return is_inside.sum() >= MIN_SHARE_ON_IMAGE * len(positions)


def infer_screen(
    recordings: Sequence[Recording], image_size: Size | None, notes: list[str]
) -> Size | None:
    """Return the size that the files state, or else the images' size if it is plausible."""
    counts = Counter(recording.screen for recording in recordings if recording.screen)
    if len(counts) > 1:
        sizes = format_list(f"{width} × {height}" for (width, height), _ in counts.most_common())
        notes.append(f"The files disagree on the screen ({sizes}). The first is used.")
    if counts:
        return counts.most_common(1)[0][0]
    if any(recording.coordinates.startswith("center") for recording in recordings):
        raise make_screen_question(
            "Positions count from the screen's centre, and no file gives the screen's size."
        )
    in_pixels = [r.fixations for r in recordings if r.coordinates == "pixels"]
    is_offset = any((r.viewings.filter(IMAGE_BOX[:2]) > 0).any(axis=None) for r in recordings)
    if image_size and not is_offset and is_plausible_screen(image_size, in_pixels):
        notes.append("No file gives the screen, so it is taken to be the pictures' size.")
        return image_size
    if len(in_pixels) < len(recordings):
        notes.append(
            "Positions are fractions, and no file gives the screen. It is assumed to be "
            "{} × {}; give its size if that is wrong.".format(*DEFAULT_SCREEN)
        )
        return DEFAULT_SCREEN
    return None


def build_stimulus_table(
    viewings: pd.DataFrame, images: Mapping[str, Path], notes: list[str]
) -> pd.DataFrame | None:
    """Return each item's most frequent image position. A size that is not stated is the image's."""
    boxes = viewings.reindex(columns=[*IMAGE_BOX, *IMAGE_CENTER]).astype(float)
    if boxes.isna().all(axis=None):
        return None
    sizes = {item: read_image_size(path) for item, path in images.items()}
    for index in range(2):
        corner, extent = IMAGE_BOX[index], IMAGE_BOX[index + 2]
        image_extents = {item: size[index] for item, size in sizes.items() if size}
        boxes[extent] = boxes[extent].fillna(viewings["item"].map(image_extents).astype(float))
        boxes[corner] = boxes[corner].fillna(boxes[IMAGE_CENTER[index]] - boxes[extent] / 2)
    table = boxes[IMAGE_BOX].set_axis(STIMULUS_BOX, axis=1).assign(item=viewings["item"]).dropna()
    table = table[(table["width"] > 0) & (table["height"] > 0)]
    table = table[["item", *STIMULUS_BOX]].value_counts().index.to_frame(index=False)
    if len(moved := table["item"][table["item"].duplicated()].unique()):
        notes.append(
            f"The picture of {format_count(len(moved), 'item')} ({format_list(moved, 4)}) lay in "
            "several positions. The most frequent is used."
        )
    table = table.drop_duplicates("item").sort_values("item", ignore_index=True)
    return None if table.empty else table
