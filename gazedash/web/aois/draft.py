"""Conversion between the layouts that the browser edits and the rows of aois.csv."""

import unicodedata
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import pandas as pd
from msgspec import Meta

from gazedash.study.geometry import AOI_COLUMNS, BOX, format_points, parse_points

Pixel = Annotated[float, Meta(ge=-1e6, le=1e6)]
Vertices = Annotated[tuple[tuple[Pixel, Pixel], ...], Meta(min_length=3, max_length=10_000)]


class Area(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One row of aois.csv. Areas of an item with one name are the parts of one AOI.

    A polygon has `points`, a rectangle or ellipse has `box`, and an AOI with no outline neither.
    """

    name: Annotated[str, Meta(min_length=1, max_length=1000)]
    role: Literal["question", "target", "distractor", "other"] | None = None
    shape: Literal["rectangle", "ellipse", "polygon"] | None = None
    box: tuple[Pixel, Pixel, Pixel, Pixel] | None = None
    points: Vertices | None = None
    former: str | None = None  # the name on disk; None for a new area
    start_ms: float | None = None
    end_ms: float | None = None
    participant: str | None = None  # None for an area that all participants share

    def __post_init__(self) -> None:
        if self.name != unicodedata.normalize("NFC", self.name.strip()) or "\0" in self.name:
            raise ValueError(f"the name {self.name!r} would not be read back unchanged")
        needs_box, needs_points = self.shape in ("rectangle", "ellipse"), self.shape == "polygon"
        if (self.box is not None, self.points is not None) != (needs_box, needs_points):
            raise ValueError(f"the outline of {self.name!r} does not match shape {self.shape!r}")
        if self.box and not (self.box[0] < self.box[2] and self.box[1] < self.box[3]):
            raise ValueError(f"{self.name!r} needs left < right and top < bottom; got {self.box}")


Layouts = Mapping[str, list[Area]]  # by item


def build_layouts(
    rows: pd.DataFrame, recorded_aois: Mapping[str, Iterable[str]]
) -> dict[str, list[Area]]:
    """Return the layout of each item in `recorded_aois`, with the AOIs that `rows` lacks."""
    layouts: dict[str, list[Area]] = {item: [] for item in recorded_aois}
    rows = rows[rows["item"].isin(layouts)]
    for row in rows.astype(object).where(rows.notna(), None).itertuples():
        layouts[row.item].append(_convert_row_to_area(row))
    for item, areas in layouts.items():
        names = {area.name for area in areas if area.participant is None}
        areas += [Area(name, former=name) for name in recorded_aois[item] if name not in names]
        areas.sort(key=lambda area: area.participant is not None)
    return layouts


def apply_layouts(rows: pd.DataFrame, layouts: Layouts) -> pd.DataFrame:
    """Return `rows` with the items of `layouts` replaced, and a column of `former` names."""
    retained_rows = rows[~rows["item"].isin(layouts)]
    retained_rows = retained_rows.assign(former=retained_rows["aoi"])
    areas = [(item, area) for item, item_areas in layouts.items() for area in item_areas]
    new_rows = pd.DataFrame(
        [_convert_area_to_row(item, area) for item, area in areas], columns=[*AOI_COLUMNS, "former"]
    )
    table = pd.concat([new_rows, retained_rows], ignore_index=True)
    item_order = pd.Index([*rows["item"], *layouts]).unique().get_indexer(table["item"])
    return table.iloc[np.argsort(item_order, kind="stable")]


def _convert_row_to_area(row: Any) -> Area:
    outline: dict[str, Any] = {}
    if row.points is not None:
        vertices = parse_points(row.points).tolist()
        outline = {"shape": "polygon", "points": tuple(map(tuple, vertices))}
    elif row.left is not None:
        box = tuple(float(getattr(row, edge)) for edge in BOX)
        outline = {"shape": row.shape or "rectangle", "box": box}
    scope = {name: getattr(row, name) for name in ("start_ms", "end_ms", "participant")}
    return Area(row.aoi, row.role, former=row.aoi, **scope, **outline)


def _convert_area_to_row(item: str, area: Area) -> dict[str, Any]:
    return {
        **msgspec.structs.asdict(area),
        **(dict(zip(BOX, area.box, strict=True)) if area.box else {}),
        "item": item,
        "aoi": area.name,
        "points": area.points and format_points(np.array(area.points)),
    }
