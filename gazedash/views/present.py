"""Pages, panels and tables as JSON, for the report's renderer and the dashboard's tables."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np
import orjson
import pandas as pd

from gazedash.errors import Unavailable
from gazedash.figures.theme import SIMULATED_MARK
from gazedash.formatting import format_number, format_p_value
from gazedash.results.fit import COLUMNS
from gazedash.views.parts import Content, Page, Panel
from gazedash.views.view import View

MAX_ROWS = 200
HEADINGS = {"r2": "r²", "q2": "Q²", "rmse": "RMSE", "sd": "SD", "auc": "AUC", "aoi": "AOI"}


def describe_page(page: Page, view: View, panels: list[Panel] | None = None) -> dict[str, Any]:
    return {
        "slug": page.slug,
        "question": page.question,
        "study": view.full_study.name,
        "mark": SIMULATED_MARK if view.full_study.config.simulated else None,
        "panels": list(map(describe_panel, page.panels if panels is None else panels)),
    }


def describe_panel(panel: Panel) -> dict[str, Any]:
    return {
        "name": panel.name,
        "title": panel.title,
        "caption": panel.caption,
        "width": panel.width,
        "export": panel.export,
        "click": panel.click and asdict(panel.click),
        "preload": panel.preload,
    }


def render_panel(panel: Panel, view: View) -> Content | Unavailable:
    try:
        return panel.render(view)
    except Unavailable as reason:
        return reason


def serialize_panel(
    page: Page, panel: Panel, view: View, content: Content | Unavailable
) -> dict[str, Any]:
    """Return the `content` that `view` has just rendered, with the controls that it read."""
    if isinstance(content, Unavailable):
        return {"unavailable": str(content), "reads": sorted(view.accessed_settings)}
    return {
        "text": content.text,
        "tone": content.tone,
        "stats": list(content.stats),
        "figure": content.figure,
        "table": None if content.table is None else serialize_table(content.table, page, panel),
        "note": content.note,
        "reads": sorted(view.accessed_settings),
    }


def to_json(value: Any) -> bytes:
    return orjson.dumps(value, default=_to_list, option=orjson.OPT_SERIALIZE_NUMPY)


def serialize_table(table: pd.DataFrame, page: Page, panel: Panel) -> dict[str, Any]:
    """Return the first MAX_ROWS rows as formatted columns, with the values that a click sets."""
    meanings = {**COLUMNS, **page.columns}
    values = {str(name): cells.tolist() for name, cells in table.head(MAX_ROWS).items()}
    columns = [
        {**_format_column(name, cells), "meaning": meanings.get(name)}
        for name, cells in values.items()
    ]
    names = panel.click.sets if panel.click else ()
    is_clickable = bool(names) and all(name in values for name in names)
    clicks = list(zip(*(values[name] for name in names), strict=True)) if is_clickable else None
    return {"columns": columns, "clicks": clicks, "total": len(table)}


def _to_list(value: Any) -> Any:
    # orjson does not serialize arrays that are strided or hold text.
    return value.tolist() if hasattr(value, "tolist") else list(value)


def _format_column(name: str, cells: list[Any]) -> dict[str, Any]:
    values = [cell for cell in cells if not pd.isna(cell)]
    is_numeric = all(
        isinstance(value, int | float | np.number) and not isinstance(value, bool)
        for value in values
    )
    is_integer = is_numeric and all(float(value).is_integer() for value in values)
    max_magnitude = max(map(abs, values), default=0) if is_numeric else 0
    is_p_value = name == "p" or name.startswith("p_") or name.endswith("_p")

    def format_cell(cell: Any) -> str:
        if pd.isna(cell):
            return "–"
        if isinstance(cell, bool | np.bool_):
            return "yes" if cell else "no"
        if not is_numeric:
            return str(cell)
        if is_p_value:
            return format_p_value(cell)
        # Decimals align down a column, unless it mixes large values with small ones.
        magnitude = max_magnitude if max_magnitude < 100 else abs(cell)
        return format_number(cell, 0 if is_integer else _count_decimals(magnitude))

    return {
        "name": name,
        "heading": " ".join(HEADINGS.get(word, word) for word in name.split("_")),
        "numeric": is_numeric,
        "cells": list(map(format_cell, cells)),
    }


def _count_decimals(magnitude: float) -> int:
    if 0 < magnitude < 0.1:
        return 1 - math.floor(math.log10(max(magnitude, 1e-5)))
    return 0 if magnitude >= 1000 else 1 if magnitude >= 100 else 2
