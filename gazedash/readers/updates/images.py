"""The addition of stimulus images to a saved study, and their positions."""

import filecmp
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from gazedash.errors import InputError
from gazedash.readers.draft import Draft
from gazedash.readers.importer import describe_refused_images
from gazedash.readers.stimuli import match_images
from gazedash.readers.supplements.joining import update_table
from gazedash.readers.updates.working_copy import WorkingCopy, format_ids
from gazedash.study import StimulusBox, save_config
from gazedash.study.model import STIMULUS_BOX
from gazedash.study.stimuli import ASPECT_RATIO_TOLERANCE, read_image_size

ImagePosition = tuple[float, float, float]  # left, top and width; the image gives the height


def add_images(
    copy: WorkingCopy, paths: Sequence[Path], export_images: Mapping[str, Path]
) -> dict[str, Path]:
    """Add or replace images, and return each item's image after the change.

    `paths` are matched to items by name. `export_images` have been matched already.
    """
    items, stored = copy.list_ids("item"), copy.list_images()
    matches, notes = match_images(items, paths)
    copy.cautions += [*describe_refused_images(paths), *notes]
    changed = {
        item: path
        for item, path in {**export_images, **matches}.items()
        if item in items and not (item in stored and filecmp.cmp(path, stored[item], shallow=False))
    }
    if not changed:
        return stored
    if not copy.config.screen and (screen := copy.get_screen()):
        # An image of another size would end the inference of the screen from the images.
        save_config(copy.directory, {"screen": list(screen)})
    retained_paths = {path for item, path in stored.items() if item not in changed}
    for item in changed.keys() & stored.keys():
        if stored[item] not in retained_paths:
            copy.image_files[f"stimuli/{stored[item].name}"] = None
    Draft(copy.tables, changed).copy_images(image_directory := copy.directory / "new images")
    for path in image_directory.iterdir():
        # On a case-insensitive file system, cat.PNG and cat.png are one file.
        name = f"stimuli/{path.name}"
        name = next((old for old in copy.image_files if old.lower() == name.lower()), name)
        copy.image_files[f"stimuli/{path.name}" if copy.image_files.get(name) else name] = path
    for verb, ids in (("added", changed.keys() - stored), ("replaced", changed.keys() & stored)):
        if ids:
            copy.changes.append(f"The picture is {verb} for {format_ids(ids, 'item')}.")
    _refit_boxes(copy, changed)
    return stored | changed


def set_image_positions(
    copy: WorkingCopy, images: Mapping[str, Path], positions: Mapping[str, ImagePosition]
) -> None:
    boxes = {}
    for item, (left, top, width) in positions.items():
        if not (size := item in images and read_image_size(images[item])):
            raise InputError(f"The item {item!r} has no picture to position.")
        boxes[item] = StimulusBox(left, top, width, round(width * size[1] / size[0], 6))
    if boxes and _write_boxes(copy, boxes):
        copy.changes.append(f"The picture's position is set for {format_ids(set(boxes), 'item')}.")


def _refit_boxes(copy: WorkingCopy, new_images: Mapping[str, Path]) -> None:
    """Shrink each stated box that would distort its new image to the image's aspect ratio."""
    if (table := copy.read_table("stimuli")) is None:
        return
    boxes = {}
    for item, left, top, width, height in table[["item", *STIMULUS_BOX]].itertuples(index=False):
        if not (size := item in new_images and read_image_size(new_images[item])):
            continue
        scales = width / size[0], height / size[1]
        if max(scales) / min(scales) - 1 > ASPECT_RATIO_TOLERANCE:
            new_width, new_height = (extent * min(scales) for extent in size)
            corner = left + (width - new_width) / 2, top + (height - new_height) / 2
            boxes[item] = StimulusBox(*corner, new_width, new_height)
    if boxes:
        _write_boxes(copy, boxes)
        copy.cautions.append(
            f"The new picture of {format_ids(set(boxes), 'item', 6)} has other proportions than "
            "its stored position, and is centred in it. Check it on the AOIs page."
        )


def _write_boxes(copy: WorkingCopy, boxes: Mapping[str, StimulusBox]) -> bool:
    rows = pd.DataFrame(list(boxes.values()), dtype=float).assign(item=list(boxes))
    table, _ = update_table(copy.read_table("stimuli"), rows, ["item"])
    return bool(copy.write_table("stimuli", table, ["item"]))
