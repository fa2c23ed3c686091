"""The reasoning test's items: their figures, layout and correct option."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from gazedash.arrays import Floats
from gazedash.simulate.sampling import make_ids

SCREEN = (1440, 900)
OPTIONS = ("A", "B", "C", "D", "E")
GRIDS = {"series": (1, 5), "analogies": (2, 3), "matrices": (3, 3)}  # rows and columns, by block
CELL_SIZE = 160  # pixels, of every figure's square
MARGIN = 28  # of an AOI around its squares
QUESTION_CENTER = (720, 330)
OPTION_CENTERS = np.array([(720 + 232 * (n - 2), 745) for n in range(len(OPTIONS))], float)
LEVELS = 3  # of each feature


class Figure(NamedTuple):
    shape: int
    copies: int
    shade: int


@dataclass(frozen=True)
class Puzzle:
    """Each feature steps through its levels by a fixed amount along rows and down columns."""

    name: str
    block: str
    position: float  # in its block, from 0 to 1
    cells: tuple[Figure, ...]  # in reading order; the last is the solution, and is not drawn
    options: tuple[Figure, ...]
    style: int  # selects the shape set and the color

    @property
    def target(self) -> int:
        return self.options.index(self.cells[-1])

    @property
    def centers(self) -> Floats:
        """(cells, 2) in pixels."""
        rows, columns = GRIDS[self.block]
        steps = np.array([(c, r) for r in range(rows) for c in range(columns)], float)
        return QUESTION_CENTER + (steps - steps.mean(axis=0)) * CELL_SIZE


def make_puzzles(n_items: int, seed: int) -> list[Puzzle]:
    rng = np.random.default_rng([seed, 0])
    blocks = np.array_split(make_ids("item", n_items), len(GRIDS))
    return [
        _make_puzzle(rng, str(name), block, (index + 0.5) / len(names))
        for block, names in zip(GRIDS, blocks, strict=True)
        for index, name in enumerate(names)
    ]


def _make_puzzle(rng: Generator, name: str, block: str, position: float) -> Puzzle:
    rows, columns = GRIDS[block]
    features = len(Figure._fields)
    # Later items change more features at once.
    is_changing = rng.permutation(features) < 1.5 + 1.5 * position
    column_step = rng.integers(1, LEVELS, features) * is_changing
    row_step = rng.integers(0, LEVELS, features)
    first = rng.integers(0, LEVELS, features)
    cells = tuple(
        Figure(*((first + r * row_step + c * column_step) % LEVELS).tolist())
        for r, c in product(range(rows), range(columns))
    )
    candidates = [Figure(*levels) for levels in product(range(LEVELS), repeat=features)]
    distractors = [other for other in candidates if 0 < np.not_equal(other, cells[-1]).sum() <= 2]
    options = [distractors[n] for n in rng.permutation(len(distractors))[: len(OPTIONS) - 1]]
    options.insert(rng.integers(len(OPTIONS)), cells[-1])
    return Puzzle(name, block, position, cells, tuple(options), int(rng.integers(1000)))


def build_aoi_table(puzzles: list[Puzzle]) -> pd.DataFrame:
    half_size = CELL_SIZE / 2 + MARGIN
    rows = []
    for puzzle in puzzles:
        box = [*(puzzle.centers[0] - half_size), *(puzzle.centers[-1] + half_size)]
        rows.append([puzzle.name, "question", "question", *box])
        for n, (option, center) in enumerate(zip(OPTIONS, OPTION_CENTERS, strict=True)):
            role = "target" if n == puzzle.target else "distractor"
            rows.append([puzzle.name, option, role, *(center - half_size), *(center + half_size)])
    return pd.DataFrame(rows, columns=["item", "aoi", "role", "left", "top", "right", "bottom"])
