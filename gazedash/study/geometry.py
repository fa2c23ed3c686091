"""AOI shapes, and the assignment of fixations to AOIs."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gazedash.arrays import Bools, Floats, Ints
from gazedash.study.gaze import OTHER, ROLES, Gaze
from gazedash.study.immutable import make_read_only

SHAPES = ("rectangle", "ellipse", "polygon")
BOX = ["left", "top", "right", "bottom"]
TIME_LIMITS = ["start_ms", "end_ms"]  # from the stimulus onset; empty means unlimited
AOI_KEY = ["item", "aoi", "participant"]  # rows with one key are the parts of one AOI
AOI_NUMBERS = [*BOX, *TIME_LIMITS]
AOI_COLUMNS = ["item", "aoi", "role", *BOX, "shape", "points", "participant", *TIME_LIMITS]


def parse_points(text: str) -> Floats:
    """Parse "x,y x,y x,y" into an (n_vertices, 2) array. Raises ValueError for other text."""
    return np.array(re.split(r"[\s,;]+", text.strip(" ;")), dtype=float).reshape(-1, 2)


def format_points(vertices: Floats) -> str:
    return " ".join(f"{x:.10g},{y:.10g}" for x, y in vertices)


def is_polygon(text: str) -> bool:
    """Return whether `text` lists finite vertices that enclose an area."""
    try:
        vertices = parse_points(text)
    except ValueError:
        return False
    return bool(np.isfinite(vertices).all() and np.linalg.matrix_rank(vertices - vertices[0]) == 2)


def fill_aoi_columns(aois: pd.DataFrame | None) -> pd.DataFrame:
    """Return `aois` with every column, explicit shapes and bounding boxes, sorted by `AOI_KEY`.

    The parts of an AOI share their role. A participant's row inherits a missing role or outline
    from the item's rows. `shape` stays empty for an AOI without an outline.
    """
    table = (pd.DataFrame() if aois is None else aois).reindex(columns=AOI_COLUMNS)
    dtypes = {name: float if name in AOI_NUMBERS else object for name in AOI_COLUMNS}
    table = table.astype(dtypes).reset_index(drop=True)
    has_points = table["points"].notna()
    for row, text in table.loc[has_points, "points"].items():
        vertices = parse_points(text)
        table.loc[row, BOX] = [*vertices.min(axis=0), *vertices.max(axis=0)]
    has_outline = table["left"].notna()
    shapes = table["shape"].mask(has_points, "polygon").fillna("rectangle")
    table["shape"] = shapes.where(has_outline)
    table["role"] = table.groupby(AOI_KEY, dropna=False)["role"].transform("first")

    is_shared = table["participant"].isna()
    if not is_shared.all():
        shared_rows = table[is_shared].drop(columns="participant")
        merged = table[~is_shared].merge(
            shared_rows, how="left", on=["item", "aoi"], suffixes=("", "_shared")
        )
        merged["role"] = merged["role"].where(merged["role"].notna(), merged["role_shared"])
        inherits_outline = merged["left"].isna()
        for name in [*AOI_NUMBERS, "shape", "points"]:
            is_inherited = inherits_outline & merged[name].isna()
            merged[name] = merged[name].mask(is_inherited, merged[f"{name}_shared"])
        table = pd.concat([table[is_shared], merged[AOI_COLUMNS]])
    table = table.astype(dtypes).where(table.notna(), np.nan).drop_duplicates()
    return table.sort_values([*AOI_KEY, *TIME_LIMITS, *BOX], ignore_index=True)


def select_visible_aois(
    aois: pd.DataFrame, item: str, participant: str | None = None
) -> pd.DataFrame:
    """Return the rows of a filled AOI table that apply to `participant` on `item`, one per part."""
    rows = np.flatnonzero(aois["item"].array == item)
    owners, names = (aois[column].array[rows] for column in ("participant", "aoi"))
    is_own = np.asarray(owners == participant)
    return aois.take(rows[is_own | (owners.isna() & ~names.isin(names[is_own]))])


def assign_aois(
    gaze: Gaze,
    aois: pd.DataFrame,
    participant_ids: Sequence[str],
    items: Sequence[str],
    has_aoi_column: bool,
) -> Gaze:
    """Return `gaze` with roles, and with AOIs from the outlines unless `has_aoi_column`."""
    layouts = Layouts(aois, pd.Index(participant_ids), pd.Index(gaze.aoi_names))
    is_timed = aois[TIME_LIMITS].notna().any(axis=None)
    aoi, role = np.empty(len(gaze.x), np.int32), np.empty(len(gaze.x), np.uint8)
    fixation_counts = np.diff(gaze.offsets)
    for item_index, item in enumerate(items):
        trial_slice = gaze.get_trial_slice(item_index)
        fixation_slice = gaze.get_item_fixation_slice(item_index)
        aoi[fixation_slice], role[fixation_slice] = layouts.label(
            item,
            np.repeat(gaze.trial_participant[trial_slice], fixation_counts[trial_slice]),
            gaze.x[fixation_slice],
            gaze.y[fixation_slice],
            gaze.aoi[fixation_slice] if has_aoi_column else None,
            gaze.time_from_onset_ms[fixation_slice] if is_timed else None,
        )
    return replace(gaze, aoi=make_read_only(aoi), role=make_read_only(role))


class Layouts:
    """A filled AOI table, indexed to label the fixations of one item at a time."""

    def __init__(self, aois: pd.DataFrame, participant_ids: pd.Index, aoi_names: pd.Index) -> None:
        aois = aois[aois["participant"].isna() | aois["participant"].isin(participant_ids)]
        self._rows_by_item = aois.groupby("item").indices
        self._n_participants = len(participant_ids)
        self._participant = participant_ids.get_indexer(aois["participant"])
        self._aoi = aoi_names.get_indexer(aois["aoi"])
        self._part = aois.groupby(AOI_KEY, dropna=False).cumcount().to_numpy()
        self._role = pd.Index(ROLES).get_indexer(aois["role"].fillna(ROLES[OTHER]))
        self._box = aois[BOX].to_numpy(float)
        self._start_ms = aois["start_ms"].fillna(-np.inf).to_numpy(float)
        self._end_ms = aois["end_ms"].fillna(np.inf).to_numpy(float)
        self._is_ellipse = (aois["shape"] == "ellipse").to_numpy()
        self._is_polygon = (aois["shape"] == "polygon").to_numpy()
        self._points = aois["points"].to_numpy()
        left, top, right, bottom = self._box.T
        box_area = np.nan_to_num((right - left) * (bottom - top))
        self._area = box_area * np.where(self._is_ellipse, np.pi / 4, 1)
        for row in np.flatnonzero(self._is_polygon):
            x, y = parse_points(self._points[row]).T
            self._area[row] = abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2

    def label(
        self,
        item: str,
        participant_index: Ints,
        x: Floats,
        y: Floats,
        recorded_aoi: Ints | None,
        time_from_onset_ms: Floats | None = None,
    ) -> tuple[Ints, Ints]:
        """Return each fixation's AOI index and role. All arrays have shape (n_fixations,).

        The AOI is `recorded_aoi` if given, or else the smallest one that contains the fixation. An
        AOI consists of its parts that are active at the fixation's start, and its size is the sum
        of their areas. Without `time_from_onset_ms`, every part is active.
        """
        aoi = np.full(len(x), -1) if recorded_aoi is None else recorded_aoi
        role = np.full(len(x), OTHER)
        min_area = np.full(len(x), np.inf)
        item_rows = self._rows_by_item.get(item, np.empty(0, int))
        for aoi_index in np.unique(self._aoi[item_rows]):  # ascending, so names break size ties
            aoi_rows = item_rows[self._aoi[item_rows] == aoi_index]
            part_rows = self._get_part_rows(aoi_rows)[:, participant_index]
            if recorded_aoi is None:
                is_inside, area = self._test_parts(part_rows, x, y, time_from_onset_ms)
                is_hit = is_inside & (area < min_area)
                min_area[is_hit] = area[is_hit]
                aoi[is_hit] = aoi_index
            else:
                is_hit = (part_rows[0] >= 0) & (recorded_aoi == aoi_index)
            role[is_hit] = self._role[part_rows[0, is_hit]]
        return aoi, role

    def _get_part_rows(self, rows: Ints) -> Ints:
        """Return the (n_parts, n_participants) table rows of one AOI, with -1 for no such part."""
        is_shared = self._participant[rows] < 0
        shared_rows, own_rows = rows[is_shared], rows[~is_shared]
        part_rows = np.full((self._part[rows].max() + 1, self._n_participants), -1)
        part_rows[self._part[shared_rows]] = shared_rows[:, None]
        part_rows[:, self._participant[own_rows]] = -1
        part_rows[self._part[own_rows], self._participant[own_rows]] = own_rows
        return part_rows

    def _test_parts(
        self, part_rows: Ints, x: Floats, y: Floats, time_ms: Floats | None
    ) -> tuple[Bools, Floats]:
        """Return whether an active part contains each fixation, and the active parts' area."""
        is_inside, area = np.zeros(len(x), bool), np.zeros(len(x))
        if time_ms is not None:
            time_ms = np.maximum(time_ms, 0)  # a fixation may begin before the onset
        for rows in part_rows:
            is_active = rows >= 0
            if time_ms is not None:
                is_active &= (self._start_ms[rows] <= time_ms) & (time_ms < self._end_ms[rows])
            is_inside |= is_active & self._contains_points(rows, x, y)
            area += self._area[rows] * is_active
        return is_inside, area

    def _contains_points(self, rows: Ints, x: Floats, y: Floats) -> Bools:
        left, top, right, bottom = (edge[rows] for edge in self._box.T)
        is_inside = (left <= x) & (x < right) & (top <= y) & (y < bottom)
        indices = np.flatnonzero(is_inside & self._is_ellipse[rows])
        left, top, right, bottom = self._box[rows[indices]].T
        unit_x = (2 * x[indices] - left - right) / (right - left)
        unit_y = (2 * y[indices] - top - bottom) / (bottom - top)
        is_inside[indices] = unit_x**2 + unit_y**2 <= 1
        for row in np.unique(rows[is_inside & self._is_polygon[rows]]):
            mask = is_inside & (rows == row)
            is_inside[mask] = _is_in_polygon(parse_points(self._points[row]), x[mask], y[mask])
        return is_inside


def _is_in_polygon(vertices: Floats, x: Floats, y: Floats) -> Bools:
    """Apply the even-odd rule. As for rectangles, only the left and top edges are inside."""
    is_inside = np.zeros(len(x), bool)
    for (x0, y0), (x1, y1) in zip(vertices, np.roll(vertices, 1, axis=0), strict=True):
        if y0 != y1:
            is_inside ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
    return is_inside
