"""Stimulus images: their file names, their items, and their position on the screen."""

import re
import unicodedata
import warnings
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import xxhash
from PIL import ExifTags, Image

from gazedash.atomic import INVALID_FILE_NAME_CHARACTERS, WINDOWS_DEVICE_NAME
from gazedash.formatting import format_count, format_list
from gazedash.study.ids import suggest_similar_id

SUFFIXES = (".png", ".jpg", ".jpeg")
# Of an image's name in an item id, before any number of a repeated viewing.
IMAGE_SUFFIX = re.compile(r"\.(png|jpe?g|bmp|gif|tiff?|webp)(?=$|#)", re.IGNORECASE)
TRANSPOSING_ORIENTATIONS = (5, 6, 7, 8)  # the EXIF orientations that swap width and height
ASPECT_RATIO_TOLERANCE = 0.01

Size = tuple[int, int]


class StimulusBox(NamedTuple):
    """The position of an image on the screen, in pixels from the top left."""

    left: float
    top: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height


def fit_stimulus_box(image_size: Size, screen: Size | None) -> StimulusBox:
    """Center an image on the screen without distortion.

    An image with the screen's aspect ratio is a scaled copy of it. Any other is never enlarged.
    """
    width, height = image_size
    if screen is None:
        return StimulusBox(0, 0, width, height)
    scale = min(screen[0] / width, screen[1] / height)
    if not _has_same_aspect_ratio(image_size, screen):
        scale = min(scale, 1)
    left, top = (screen[0] - width * scale) / 2, (screen[1] - height * scale) / 2
    return StimulusBox(left, top, width * scale, height * scale)


def describe_stimulus_boxes(
    image_sizes: Mapping[str, Size], stated_boxes: Mapping[str, StimulusBox], screen: Size | None
) -> list[str]:
    """Return notes on the images whose position is assumed, or stated with another aspect ratio."""
    hint = "If they lay elsewhere, give item, left, top, width and height in stimuli.csv."
    items_by_note: dict[str, list[str]] = {}
    for item, size in sorted(image_sizes.items()):
        if item in stated_boxes:
            if _has_same_aspect_ratio(size, stated_boxes[item][2:]):
                continue
            note = "stretched, since stimuli.csv gives other proportions than the file has."
        elif screen is None or size == screen:
            continue
        elif _has_same_aspect_ratio(size, screen):
            note = f"scaled to fill the screen, whose proportions match. {hint}"
        else:
            note = f"centred on the screen. {hint}"
        items_by_note.setdefault(note, []).append(item)
    return [
        f"{format_count(len(items), 'picture')} ({format_list(items, 4)}): {note}"
        for note, items in items_by_note.items()
    ]


def make_stimulus_file_name(item: str, suffix: str) -> str:
    """Return a file name for the image of `item` that is valid on every operating system."""
    pattern = rf"{INVALID_FILE_NAME_CHARACTERS}|%|^\.|^(?={WINDOWS_DEVICE_NAME})."
    stem = re.sub(pattern, lambda match: f"%{ord(match[0]):02X}", item)
    if len(stem.encode()) > 200:
        stem = quote(stem, safe="")[:100] + xxhash.xxh64_hexdigest(item.encode())
    return stem + suffix


def read_image_size(path: Path) -> Size | None:
    """Return (width, height) after EXIF rotation, or None unless the content is PNG or JPEG."""
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(path, "r", ["PNG", "JPEG"]) as image,
        ):
            # For a PNG without an EXIF header, `getexif` would decode the whole image.
            exif = image.getexif() if "exif" in image.info else {}
            width, height = image.size
    except (OSError, ValueError, Image.DecompressionBombError):
        return None
    is_transposed = exif.get(ExifTags.Base.Orientation) in TRANSPOSING_ORIENTATIONS
    return (height, width) if is_transposed else (width, height)


def match_stimuli(items: Collection[str], paths: Iterable[Path]) -> dict[str, Path]:
    """Match by `make_stimulus_file_name`, or else ignoring case, with `_` for invalid characters.

    The items `scene.bmp`, `images/scene` and `scene#2` (a second viewing) all match scene.png.
    """
    paths_by_stem = {
        unicodedata.normalize("NFC", path.stem): path for path in sorted(paths, reverse=True)
    }
    paths_by_key = {_normalize_stem(stem): path for stem, path in paths_by_stem.items()}
    matches = {}
    for item in items:
        stimulus_name = re.sub(r"#\d+$", "", item)
        stem = IMAGE_SUFFIX.sub("", stimulus_name)
        names = (item, stimulus_name, stem, re.split(r"[/\\]", stem)[-1])
        exact_matches = [
            paths_by_stem.get(make_stimulus_file_name(name, "")) or paths_by_stem.get(name)
            for name in names
        ]
        normalized_matches = [paths_by_key.get(_normalize_stem(name)) for name in names]
        if path := next(filter(None, exact_matches + normalized_matches), None):
            matches[item] = path
    return matches


def find_stimuli(
    study_directory: Path, items: Collection[str]
) -> tuple[dict[str, Path], dict[str, Size], list[str]]:
    """Return each item's image and its size, and notes. `study_directory` must be resolved."""
    image_directory = study_directory / "stimuli"
    paths = sorted(image_directory.iterdir()) if image_directory.is_dir() else []
    paths = [path for path in paths if path.name[0] != "." and path.name != "Thumbs.db"]
    sizes = {
        path: size
        for path in paths
        if path.suffix.lower() in SUFFIXES
        and path.is_file()
        and path.resolve().is_relative_to(study_directory)
        and (size := read_image_size(path))
    }
    matches = match_stimuli(items, sizes)
    notes = []
    if rejected_names := [path.name for path in paths if path not in sizes]:
        notes.append(
            f"stimuli: {format_list(rejected_names, 4)} not used. Pictures must be PNG or JPEG "
            "files, and not links to somewhere outside the study."
        )
    notes += describe_unmatched_stimuli(items, sizes, matches)
    return matches, {item: sizes[path] for item, path in matches.items()}, notes


def describe_unmatched_stimuli(
    items: Collection[str], paths: Collection[Path], matches: dict[str, Path]
) -> list[str]:
    if not (unmatched_paths := sorted(set(paths) - set(matches.values()))):
        return []
    hint = suggest_similar_id(
        (path.stem for path in unmatched_paths), set(items) - set(matches), "the fixations"
    )
    names = format_list((path.name for path in unmatched_paths), 4)
    return [
        f"No item goes with {format_count(len(unmatched_paths), 'picture')} ({names})."
        f"{hint or ' Name each after its item.'}"
    ]


def _normalize_stem(name: str) -> str:
    return re.sub(INVALID_FILE_NAME_CHARACTERS, "_", name).casefold()


def _has_same_aspect_ratio(size: tuple[float, ...], other: tuple[float, ...]) -> bool:
    return abs(size[0] * other[1] / (size[1] * other[0]) - 1) <= ASPECT_RATIO_TOLERANCE
