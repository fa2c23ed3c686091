"""Time units and coordinate systems."""

import re

import numpy as np
import pandas as pd

from gazedash.readers.options import Coordinates, OptionQuestion, Size, TimeUnit
from gazedash.tabular.cells import normalize_header

MILLISECONDS_PER_UNIT: dict[TimeUnit, float] = {"s": 1e3, "ms": 1.0, "us": 1e-3, "ns": 1e-6}
UNIT_NAMES = {"s": "seconds", "ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}
UNIT_ALIASES = {"sec": "s", "μs": "us", "msec": "ms", **{v: k for k, v in UNIT_NAMES.items()}}
COORDINATE_DESCRIPTIONS: dict[Coordinates, str] = {
    "pixels": "pixels of {}, from the top left",
    "fractions": "fractions of {}, from the top left",
    "fractions-up": "fractions of {}, from the bottom left",
    "center": "pixels of {}, from the centre with y up",
    "center-height": "heights of {}, from the centre with y up",
}
DEFAULT_SCREEN = (1920, 1080)
COMMON_SCREENS = ((800, 600), (1024, 768), (1280, 1024), (1440, 900), (1680, 1050), (1920, 1080))
MIN_NEGATIVE_SHARE = 0.1  # on both axes, or four times this on one, suggests a central origin


def parse_unit(header: str) -> TimeUnit | None:
    """Return the time unit at the end of a column name."""
    suffix = normalize_header(header).rpartition("_")[2]
    unit = UNIT_ALIASES.get(suffix, suffix)
    return unit if unit in MILLISECONDS_PER_UNIT else None


def parse_size(text: str) -> Size | None:
    """Parse "1920 x 1080" and its variants."""
    match = re.fullmatch(r"\s*(\d{1,6})(?:\.0*)?\s*[x×*,\s]\s*(\d{1,6})(?:\.0*)?\s*", text.lower())
    size = (int(match[1]), int(match[2])) if match else None
    return size if size and min(size) > 0 and max(size) <= 100_000 else None


def infer_coordinates(file: str, positions: pd.DataFrame) -> Coordinates:
    """Tell pixels from fractions by magnitude. Ask if the origin appears to be the center."""
    # Equal coordinates, such as (0, 0) or (-1, -1), are codes for lost gaze.
    distinct = positions[positions["x"] != positions["y"]].dropna()
    positions = distinct if len(distinct) else positions
    is_normalized = positions.abs().quantile(0.9).max() <= 1.5
    default: Coordinates = "fractions" if is_normalized else "pixels"
    is_negative = distinct < 0
    shares = is_negative.mean()
    is_centered = shares.min() >= MIN_NEGATIVE_SHARE or shares.max() >= 4 * MIN_NEGATIVE_SHARE
    if not is_centered or is_negative.any(axis=1).sum() < 2:
        return default
    candidates: tuple[Coordinates, ...] = ("center-height" if is_normalized else "center", default)
    raise OptionQuestion(
        f"{file}: {shares['x']:.0%} of x and {shares['y']:.0%} of y values are negative, as when "
        "positions count from the screen's centre.",
        "Where do positions count from?",
        "positions",
        {name: COORDINATE_DESCRIPTIONS[name].format("the screen") for name in candidates},
    )


def convert_to_pixels(
    x: np.ndarray, y: np.ndarray, coordinates: Coordinates, screen: Size
) -> tuple[np.ndarray, np.ndarray]:
    """Convert positions to pixels from the top left of `screen`."""
    width, height = screen
    match coordinates:
        case "pixels":
            return x, y
        case "fractions":
            x, y = x * width, y * height
        case "fractions-up":
            x, y = x * width, (1 - y) * height
        case _:
            scale = height if coordinates == "center-height" else 1
            x, y = width / 2 + x * scale, height / 2 - y * scale
    return x.round(9), y.round(9)


def make_screen_question(reason: str) -> OptionQuestion:
    sizes = {f"{width}x{height}": "pixels" for width, height in reversed(COMMON_SCREENS)}
    return OptionQuestion(reason, "What was the screen's size?", "screen", sizes)
