"""Stimulus images of the reasoning items."""

from functools import cache
from io import BytesIO

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from gazedash.simulate.puzzles import (
    CELL_SIZE,
    OPTION_CENTERS,
    OPTIONS,
    SCREEN,
    Figure,
    Puzzle,
    make_puzzles,
)

OVERSAMPLING = 3  # Pillow does not smooth the edges of shapes
BACKGROUND_COLOR = (250, 250, 247)
FOREGROUND_COLORS = ((38, 62, 102), (32, 84, 84), (88, 54, 98), (58, 62, 70))
# Number of corners and rotation, in sets whose members are easy to tell apart.
SHAPE_SETS = (((60, 0), (3, 0), (4, 0)), ((4, 45), (60, 0), (3, 60)), ((6, 0), (3, 0), (4, 45)))
SHADES = (0, 95, 255)  # palette indices, from background to foreground
COPY_POSITIONS = (((0.5, 0.5),), ((0.3, 0.5), (0.7, 0.5)), ((0.5, 0.3), (0.3, 0.68), (0.7, 0.68)))


def draw_puzzles(n_items: int, seed: int) -> dict[str, bytes]:
    """PNG files by name, for the study that `simulate_test` makes from the same arguments."""
    return {f"{puzzle.name}.png": _draw_puzzle(puzzle) for puzzle in make_puzzles(n_items, seed)}


def _draw_puzzle(puzzle: Puzzle) -> bytes:
    image = Image.new("L", SCREEN)
    shape_set = puzzle.style % len(SHAPE_SETS)
    figures = [*puzzle.cells[:-1], None, *puzzle.options]
    corners = (np.vstack([puzzle.centers, OPTION_CENTERS]) - CELL_SIZE / 2).astype(int).tolist()
    for figure, corner in zip(figures, corners, strict=True):
        image.paste(_draw_tile(figure, shape_set), tuple(corner))
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(20)
    for option, (x, y) in zip(OPTIONS, OPTION_CENTERS, strict=True):
        draw.text((x, y + CELL_SIZE / 2 + 10), option, 190, font, anchor="mm")
    color = FOREGROUND_COLORS[puzzle.style % len(FOREGROUND_COLORS)]
    image.putpalette(np.linspace(BACKGROUND_COLOR, color, 256).astype(np.uint8).tobytes())
    file = BytesIO()
    image.save(file, "PNG", compress_level=3)
    return file.getvalue()


@cache
def _draw_tile(figure: Figure | None, shape_set: int) -> Image.Image:
    size = CELL_SIZE * OVERSAMPLING
    tile = Image.new("L", (size, size))
    draw = ImageDraw.Draw(tile)
    frame = (0.04 * size, 0.04 * size, 0.96 * size, 0.96 * size)
    draw.rounded_rectangle(frame, 0.07 * size, 0 if figure else 22, 70, 2 * OVERSAMPLING)
    if figure is None:
        draw.text((size / 2, size / 2), "?", 200, ImageFont.load_default(size / 2), anchor="mm")
    else:
        corners, rotation = SHAPE_SETS[shape_set][figure.shape]
        radius = size * (0.17 if figure.copies else 0.28)
        edge = 3 * OVERSAMPLING / np.cos(np.pi / corners)
        for x, y in COPY_POSITIONS[figure.copies]:
            for outer_radius, shade in (radius, 255), (radius - edge, SHADES[figure.shade]):
                draw.regular_polygon((x * size, y * size, outer_radius), corners, rotation, shade)
    return tile.reduce(OVERSAMPLING)
