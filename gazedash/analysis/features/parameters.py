"""Feature parameters from a study's inputs, and the states that they give the fixations."""

from functools import partial

import numpy as np

from gazedash.analysis import spaces
from gazedash.analysis.features.protocol import FeatureParameters, ItemBatch
from gazedash.analysis.neighbors.alphabet import choose_alphabet
from gazedash.analysis.sequences import Sequences, bin_sequences
from gazedash.analysis.spaces import States
from gazedash.analysis.successor.state_sequences import MAX_STATES
from gazedash.arrays import Floats
from gazedash.settings import SCREEN_SPACES, Settings, Space
from gazedash.study import Gaze

SR_SPACES: tuple[Space, ...] = ("roles", "aois", "grid", *SCREEN_SPACES, "hotspots")


def build_feature_parameters(gaze: Gaze, settings: Settings) -> FeatureParameters:
    """Resolve `settings` for `gaze`. With no `alphabet`, `choose_alphabet` selects it.

    Hotspots are the only states that are learned from gaze. They are found only where they are the
    alphabet, or where the screen's size is unknown and no other space can use the positions.
    """
    has_screen = gaze.has_positions and gaze.screen is not None
    available = [
        space
        for space in SR_SPACES
        if space in spaces.list_available_spaces(gaze) and not (space == "hotspots" and has_screen)
    ]
    if settings.alphabet is None and available == ["hotspots"]:
        alphabet = available[0]
    else:
        alphabet = settings.alphabet or choose_alphabet(gaze, partial(_bin_states, gaze, settings))
    centers: Floats = np.empty((gaze.n_items, 0, 2))
    if "hotspots" in (*available, alphabet):
        centers = spaces.find_hotspots(gaze, settings.hotspots, settings.seed)
    state_counts = {
        "aois": len(gaze.aoi_names) + 1,
        "grid": settings.grid_rows * settings.grid_columns,
    }
    return FeatureParameters(
        has_positions=gaze.has_positions,
        has_screen=has_screen,
        has_durations=gaze.has_durations,
        has_aois=bool(gaze.aoi_names),
        has_roles=bool(gaze.defined_roles),
        spaces=tuple(name for name in available if 2 <= state_counts.get(name, 2) <= MAX_STATES),
        alphabet=alphabet,
        bins=settings.bins,
        alignment=settings.alignment,
        border_percent=settings.border_percent,
        grid_rows=settings.grid_rows,
        grid_columns=settings.grid_columns,
        drop_first=settings.drop_first,
        adjust_items=settings.adjust_items,
        hotspot_centers=centers,
    )


def assign_batch_states(batch: ItemBatch, space: Space) -> States:
    gaze, parameters = batch.gaze, batch.parameters
    centers = parameters.hotspot_centers[batch.first_item :][: gaze.n_items]
    grid_shape = parameters.grid_rows, parameters.grid_columns
    return spaces.assign_states(gaze, space, parameters.border_percent, grid_shape, centers)


def _bin_states(gaze: Gaze, settings: Settings, space: Space) -> Sequences:
    centers = None
    if space == "hotspots":
        centers = spaces.find_hotspots(gaze, settings.hotspots, settings.seed)
    grid_shape = settings.grid_rows, settings.grid_columns
    states = spaces.assign_states(gaze, space, settings.border_percent, grid_shape, centers)
    return bin_sequences(gaze, states, settings.bins)
