"""Where on each item a participant looked: blurred fixation maps, weighted by duration."""

from functools import partial

import numpy as np

from gazedash.analysis.features.protocol import (
    Block,
    FeatureFamily,
    FeatureParameters,
    ItemBatch,
    TrialFeatures,
)
from gazedash.arrays import Floats

BLURS = (0.02, 0.05, 0.1)  # the Gaussian's SD, as a share of the screen's width
HISTOGRAM_COLUMNS = 80  # fixations are first rounded to a grid of this width
SAMPLE_SPACING = 1.3  # between the points at which a map is evaluated, in SDs of its blur


def compute_root_maps(batch: ItemBatch, blur: float) -> TrialFeatures:
    """Return the square root of each trial's map, which sums to 1 before it.

    The inner product of two is their Bhattacharyya coefficient. A fixation off the screen counts
    at the nearest edge.
    """
    from scipy.sparse import csr_array  # slow to import

    gaze = batch.gaze
    assert gaze.screen is not None
    width, height = gaze.screen
    n_rows = max(1, round(HISTOGRAM_COLUMNS * height / width))
    has_position = np.isfinite(gaze.x)
    trial = gaze.expand_to_fixations(np.arange(gaze.n_trials))[has_position]
    row = np.clip(gaze.y[has_position] * n_rows / height, 0, n_rows - 1).astype(int)
    column = np.clip(gaze.x[has_position] * HISTOGRAM_COLUMNS / width, 0, HISTOGRAM_COLUMNS - 1)
    histograms = csr_array(
        (gaze.duration_ms[has_position], (trial * n_rows + row, column.astype(int))),
        (gaze.n_trials * n_rows, HISTOGRAM_COLUMNS),
    )
    blurred_rows = histograms @ _build_blur_matrix(HISTOGRAM_COLUMNS, 1.0, blur).T
    row_blur = _build_blur_matrix(n_rows, height / width, blur)
    maps = (row_blur @ blurred_rows.reshape(gaze.n_trials, n_rows, -1)).reshape(gaze.n_trials, -1)
    totals = maps.sum(axis=1, keepdims=True)
    maps /= np.where(totals > 0, totals, 1)
    return TrialFeatures(np.sqrt(maps, out=maps), totals[:, 0] > 0)


def _build_blur_matrix(n_cells: int, extent: float, blur: float) -> Floats:
    """Return the (sample points, n_cells) Gaussian along an axis of `extent` screen widths."""
    points = np.linspace(0, extent, int(np.ceil(extent / blur / SAMPLE_SPACING)) + 1)
    distances = (points[:, None] - (np.arange(n_cells) + 0.5) * extent / n_cells) / blur
    # Cutting the tails keeps the products away from subnormal numbers, which are slow.
    return np.where(np.abs(distances) < 8, np.exp(-(distances**2) / 2), 0)


def extract_root_maps(blur: float, batch: ItemBatch) -> TrialFeatures:
    return batch.compute_once(compute_root_maps, blur)


def list_blocks(parameters: FeatureParameters) -> list[Block]:
    return [
        Block(f"density, {blur:.0%} blur", "item", partial(extract_root_maps, blur))
        for blur in BLURS
        if parameters.has_screen
    ]


DENSITY = FeatureFamily(
    "density",
    "Density",
    f"fixation maps of each item (blurred by {', '.join(f'{one:.0%}' for one in BLURS)} of the "
    "screen's width)",
    list_blocks,
)
