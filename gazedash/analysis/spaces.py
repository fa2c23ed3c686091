"""State spaces: assignments of every fixation to one of a few states."""

from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from gazedash.arrays import Floats, Ints
from gazedash.errors import Unavailable
from gazedash.progress import track
from gazedash.settings import SCREEN_SPACES, Space
from gazedash.study import ROLES, Gaze

NO_STATE = -1
OUTSIDE = "no AOI"
BORDER_STATE = 4
MAX_CLUSTERED_FIXATIONS = 20_000  # per item; enough to locate a few centers
SCREEN_STATE_NAMES = {
    "radiating": ("centre", "ring 2", "ring 3", "ring 4", "border"),
    "vertical": ("top", "upper middle", "lower middle", "bottom", "border"),
    "horizontal": ("left", "middle left", "middle right", "right", "border"),
}


@dataclass(frozen=True, eq=False)
class States:
    """States are numbered from 0 here, and from 1 wherever users see them."""

    space: Space
    names: tuple[str, ...]
    state: Ints  # (n_fixations,) int16; NO_STATE if the space needs a position and there is none
    centers: Floats | None = None  # of hotspots: (n_items, n_states, 2), NaN if an item has fewer


def list_available_spaces(gaze: Gaze) -> list[Space]:
    """List the spaces whose inputs `gaze` has."""
    has_screen = gaze.has_positions and gaze.screen is not None
    availability: dict[Space, bool] = {
        **dict.fromkeys(SCREEN_SPACES, has_screen),
        "roles": bool(gaze.defined_roles),
        "aois": bool(gaze.aoi_names),
        "grid": has_screen,
        "hotspots": gaze.has_positions,
    }
    return [space for space, has_inputs in availability.items() if has_inputs]


def assign_states(
    gaze: Gaze,
    space: Space,
    border_percent: float,
    grid_shape: tuple[int, int],
    hotspot_centers: Floats | None,
) -> States:
    """Assign the states of any space. Only "hotspots" needs the centers from `find_hotspots`."""
    match space:
        case "roles":
            return assign_role_states(gaze)
        case "aois":
            return assign_aoi_states(gaze)
        case "grid":
            return assign_grid_states(gaze, *grid_shape)
        case "hotspots":
            assert hotspot_centers is not None
            return assign_nearest_hotspots(gaze, hotspot_centers)
    return assign_screen_states(gaze, space, border_percent)


def assign_screen_states(gaze: Gaze, space: Space, border_percent: float) -> States:
    """Assign Hayes and Henderson's radiating, vertical or horizontal states."""
    width, height = _get_screen_size(gaze, space)
    inner_percent = 50 - border_percent  # from the center to the border
    state = np.empty(len(gaze.x), np.int16)
    for item in range(gaze.n_items):  # one item at a time keeps temporary arrays small
        fixation_slice = gaze.get_item_fixation_slice(item)
        # Multiply before dividing: real fixations lie exactly on edges.
        x, y = 10 * gaze.x[fixation_slice], 10 * gaze.y[fixation_slice]
        ring_x = 40 * np.abs(x - 5 * width) // (width * inner_percent)
        ring_y = 40 * np.abs(y - 5 * height) // (height * inner_percent)
        item_states = np.minimum(BORDER_STATE, np.maximum(ring_x, ring_y))
        if space != "radiating":
            position, size = (y, height) if space == "vertical" else (x, width)
            band = (20 * position - 2 * border_percent * size) // (size * inner_percent)
            item_states = np.where(item_states < BORDER_STATE, band.clip(0, 3), item_states)
        state[fixation_slice] = np.nan_to_num(item_states, nan=NO_STATE)
    return States(space, SCREEN_STATE_NAMES[space], state)


def assign_grid_states(gaze: Gaze, n_rows: int, n_columns: int) -> States:
    """Assign grid cells in reading order. A fixation off the screen belongs to the nearest."""
    width, height = _get_screen_size(gaze, "grid")
    cell = np.clip(n_rows * gaze.y // height, 0, n_rows - 1) * n_columns
    cell += np.clip(n_columns * gaze.x // width, 0, n_columns - 1)
    names = tuple(
        f"row {row + 1}, column {column + 1}" for row, column in np.ndindex(n_rows, n_columns)
    )
    return States("grid", names, np.nan_to_num(cell, nan=NO_STATE, copy=False).astype(np.int16))


def assign_role_states(gaze: Gaze) -> States:
    if not gaze.defined_roles:
        raise Unavailable(
            "This study has no roles. Give AOIs a role (question, target or distractor) in "
            "aois.csv or on the AOIs page."
        )
    return States("roles", ROLES, gaze.role.astype(np.int16))


def assign_aoi_states(gaze: Gaze) -> States:
    """Assign one state per AOI name in the study, and a last one for outside every AOI."""
    if not gaze.aoi_names:
        raise Unavailable(
            "This study has no AOIs. Add aois.csv or an aoi column to fixations.csv, or draw "
            "them on the AOIs page."
        )
    names = (*gaze.aoi_names, OUTSIDE)
    state = np.where(gaze.aoi < 0, len(names) - 1, gaze.aoi)
    dtype = np.promote_types(np.int16, np.min_scalar_type(-len(names)))
    return States("aois", names, state.astype(dtype))


def assign_hotspot_states(gaze: Gaze, n_hotspots: int, seed: int) -> States:
    """Assign each item's k-means clusters of all fixations, by descending dwell time."""
    return assign_nearest_hotspots(gaze, find_hotspots(gaze, n_hotspots, seed))


def find_hotspots(gaze: Gaze, n_hotspots: int, seed: int) -> Floats:
    """Return (n_items, n_hotspots, 2) centers by descending dwell; NaN if an item has fewer."""
    from sklearn.cluster import KMeans  # slow to import

    _check_positions(gaze, "hotspots")
    centers = np.full((gaze.n_items, n_hotspots, 2), np.nan)
    with threadpool_limits(1):  # after the import, which loads OpenMP
        for item in track(range(gaze.n_items), "Finding hotspots"):
            fixations, points = _get_item_positions(gaze, item)
            if len(points) == 0:
                continue
            # Outliers far off the screen would each get a hotspot.
            is_visible = ((points >= 0) & (points < (gaze.screen or np.inf))).all(axis=1)
            sample = np.flatnonzero(is_visible) if is_visible.any() else np.arange(len(points))
            sample = sample[:: 1 + len(sample) // MAX_CLUSTERED_FIXATIONS]
            n_clusters = min(n_hotspots, len(np.unique(points[sample] @ [1, 1j])))
            duration_ms = gaze.duration_ms[fixations]
            model = KMeans(n_clusters, n_init=3, random_state=seed)
            unranked = model.fit(points[sample], sample_weight=duration_ms[sample]).cluster_centers_
            dwell_ms = np.bincount(_find_nearest(points, unranked), duration_ms, n_clusters)
            centers[item, :n_clusters] = unranked[np.argsort(-dwell_ms, kind="stable")]
    return centers


def assign_nearest_hotspots(gaze: Gaze, centers: Floats) -> States:
    """Assign each fixation to the nearest of its item's `centers`, from `find_hotspots`."""
    state = np.full(len(gaze.x), NO_STATE, np.int16)
    for item, item_centers in enumerate(centers):
        fixations, points = _get_item_positions(gaze, item)
        if len(defined_centers := item_centers[np.isfinite(item_centers[:, 0])]):
            state[fixations] = _find_nearest(points, defined_centers)
    names = tuple(f"hotspot {index + 1}" for index in range(centers.shape[1]))
    return States("hotspots", names, state, centers)


def _get_item_positions(gaze: Gaze, item: int) -> tuple[Ints, Floats]:
    """Return the indices of the item's fixations that have a position, and their (x, y)."""
    fixation_slice = gaze.get_item_fixation_slice(item)
    fixations = fixation_slice.start + np.flatnonzero(np.isfinite(gaze.x[fixation_slice]))
    return fixations, np.column_stack([gaze.x[fixations], gaze.y[fixations]])


def _find_nearest(points: Floats, centers: Floats) -> Ints:
    return np.linalg.norm(points[:, None] - centers, axis=2).argmin(axis=1)


def _check_positions(gaze: Gaze, space: Space) -> None:
    if not gaze.has_positions:
        raise Unavailable(f"The {space} space needs positions. Add x and y to fixations.csv.")


def _get_screen_size(gaze: Gaze, space: Space) -> tuple[int, int]:
    _check_positions(gaze, space)
    if gaze.screen is None:
        raise Unavailable(
            f"The {space} space needs the screen's size in pixels. Add a line such as "
            "screen = [1920, 1080] to study.toml."
        )
    return gaze.screen
