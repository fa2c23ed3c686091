"""Stimulus images of the scenes, with an object at each fixation target."""

from io import BytesIO
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw

from gazedash.simulate.scenes import SCREEN, SKY_ROWS, Scene, make_scenes
from gazedash.simulate.sprites import draw_sprite


class Landscape(NamedTuple):
    sky: tuple[str, str]  # high and low
    ground: tuple[str, str, str, str]  # far to near
    objects: str


LANDSCAPES = (
    Landscape(
        ("#8fc3e6", "#e3f1f4"),
        ("#a5c4c0", "#b9d69a", "#a6cb87", "#92bf79"),
        "house barn windmill tree tree sheep sheep car",
    ),
    Landscape(
        ("#86bde8", "#f1f0e0"),
        ("#a9c2cc", "#86c3d6", "#6db3cd", "#58a1c2"),
        "boat boat fish fish lighthouse",
    ),
    Landscape(
        ("#e9b99a", "#fbeccb"),
        ("#d6a283", "#eed3a0", "#e8c58c", "#dfb67c"),
        "cactus cactus tent car house",
    ),
    Landscape(
        ("#9fb4d8", "#e9e6ef"),
        ("#aab8d2", "#dde6f0", "#d0ddeb", "#c2d2e5"),
        "pine pine snowman house barn car",
    ),
    Landscape(
        ("#a9a4d4", "#fadfc4"),
        ("#a79cb8", "#cdc98c", "#bcbd7c", "#a8b070"),
        "pine tree tent sheep windmill house",
    ),
)
SKY_OBJECTS = ("cloud", "cloud", "cloud", "balloon", "balloon", "kite", "birds", "plane")
ACCENT_COLORS = ("#d1584a", "#e8963c", "#4c72b0", "#9a62a5")
RIDGES = ((0.275, 0.025), (0.32, 0.008), (0.52, 0.025), (0.75, 0.03))  # height and amplitude


def draw_scenes(n_items: int, seed: int) -> dict[str, bytes]:
    """JPEG files by name, for the study that `simulate_scenes` makes from the same arguments."""
    rng = np.random.default_rng([seed, 2])
    return {
        f"{scene.name}.jpg": _draw_scene(rng, scene, LANDSCAPES[index % len(LANDSCAPES)])
        for index, scene in enumerate(make_scenes(n_items, seed))
    }


def _draw_scene(rng: Generator, scene: Scene, landscape: Landscape) -> bytes:
    image = _draw_background(rng, landscape)
    for rank, n in enumerate(np.argsort(scene.centers[:, 1])):  # far to near
        row = scene.cells[n, 1]
        choices = SKY_OBJECTS if row < SKY_ROWS else landscape.objects.split()
        name = "sun" if rank == 0 and row < 2 else str(rng.choice(choices))
        size = 108 if row < 7 else 132
        sprite = draw_sprite(name, str(rng.choice(ACCENT_COLORS)), size)
        image.paste(sprite, tuple((scene.centers[n] - size / 2).astype(int).tolist()), sprite)
    file = BytesIO()
    image.save(file, "JPEG", quality=90)
    return file.getvalue()


def _draw_background(rng: Generator, landscape: Landscape) -> Image.Image:
    width, height = SCREEN
    high, low = (Image.new("RGB", (1, height), color) for color in landscape.sky)
    fade = Image.linear_gradient("L").resize((1, int(0.3 * height)))
    high.paste(low.crop((0, 0, 1, fade.height)), mask=fade)
    high.paste(low, (0, fade.height))
    image = high.resize(SCREEN, Image.Resampling.NEAREST)
    draw, x = ImageDraw.Draw(image), np.linspace(0, 1, 160)
    for color, (level, amplitude) in zip(landscape.ground, RIDGES, strict=True):
        waves = sum(np.sin(rng.uniform(3, 7) * n * x + rng.uniform(0, 7)) / n for n in (1, 2))
        ridge = np.column_stack([x * width, (level + amplitude * waves) * height])
        draw.polygon([*ridge.ravel(), width, height, 0, height], color)
    return image
