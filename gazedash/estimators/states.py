"""A state space fitted on training gaze, which then assigns states to any participant's gaze."""

from dataclasses import dataclass
from typing import Self

from gazedash.analysis import spaces
from gazedash.arrays import Floats
from gazedash.settings import Space
from gazedash.study import Gaze


@dataclass(frozen=True, eq=False)
class StateEncoder:
    """Only the hotspots depend on the training gaze."""

    space: Space
    border_percent: float
    grid_rows: int
    grid_columns: int
    hotspot_centers: Floats | None  # (n_items, n_hotspots, 2)

    @classmethod
    def fit(
        cls,
        gaze: Gaze,
        space: Space,
        border_percent: float,
        grid_rows: int,
        grid_columns: int,
        hotspots: int,
        seed: int,
    ) -> Self:
        centers = spaces.find_hotspots(gaze, hotspots, seed) if space == "hotspots" else None
        return cls(space, border_percent, grid_rows, grid_columns, centers)

    def assign(self, gaze: Gaze) -> spaces.States:
        grid_shape = self.grid_rows, self.grid_columns
        return spaces.assign_states(
            gaze, self.space, self.border_percent, grid_shape, self.hotspot_centers
        )
