"""The rectangle of screen coordinates that an item's drawings and density maps cover."""

import numpy as np

from gazedash.arrays import Floats
from gazedash.errors import Unavailable
from gazedash.study import Gaze, Study
from gazedash.study.geometry import select_visible_aois

Box = tuple[float, float, float, float]  # left, top, right, bottom

MAX_MARGIN = 0.3  # of the screen, on each side


def get_screen_box(study: Study, item: str, participant: str | None = None) -> Box:
    """Return the screen. If that is unknown: the stimulus image, or else the data's extent."""
    if not study.gaze.has_positions:
        raise Unavailable("Drawing on the screen needs positions. Add x and y to fixations.csv.")
    if study.gaze.screen:
        return (0, 0, *study.gaze.screen)
    if box := study.get_stimulus_box(item):
        return box.left, box.top, box.right, box.bottom
    aois = select_visible_aois(study.aois, item, participant).dropna(subset="shape")
    corners = np.vstack([aois[["left", "top"]], aois[["right", "bottom"]]])
    return _compute_extent(_get_positions(study.gaze, study.items.index(item)), corners)


def expand_box(box: Box, gaze: Gaze, item: int) -> Box:
    """Add margins to `box` where more than 2% of the item's fixations lie beyond an edge."""
    positions = _get_positions(gaze, item)
    if len(positions) == 0:
        return box
    low, high = np.reshape(box, (2, 2))
    lower, upper = np.quantile(positions, [0.02, 0.98], axis=0)
    margin = MAX_MARGIN * (high - low)
    (left, top), (right, bottom) = lower.clip(low - margin, low), upper.clip(high, high + margin)
    return float(left), float(top), float(right), float(bottom)


def _compute_extent(positions: Floats, aoi_corners: Floats) -> Box:
    """Cover the AOIs and all fixations but far outliers, which would shrink the rest to a dot."""
    if len(positions) == 0:
        raise Unavailable("No fixation on this item has a position. Choose another item.")
    low, lower_quartile, upper_quartile, high = np.quantile(
        positions, [0.002, 0.25, 0.75, 0.998], axis=0, method="nearest"
    )
    fence = 3 * (upper_quartile - lower_quartile).max() or np.inf  # Tukey's
    limits = [np.maximum(low, lower_quartile - fence), np.minimum(high, upper_quartile + fence)]
    corners = np.vstack([*limits, aoi_corners])
    margin = 0.05 * (np.ptp(corners, axis=0).max() or 1)
    (left, top), (right, bottom) = corners.min(axis=0) - margin, corners.max(axis=0) + margin
    return float(left), float(top), float(right), float(bottom)


def _get_positions(gaze: Gaze, item: int) -> Floats:
    fixation_slice = gaze.get_item_fixation_slice(item)
    x, y = gaze.x[fixation_slice], gaze.y[fixation_slice]
    return np.column_stack([x, y])[np.isfinite(x)]
