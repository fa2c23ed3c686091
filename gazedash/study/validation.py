"""Validate and normalize each table of a study, whether it comes from a file or a DataFrame.

Each `validate_*` function takes a table of text or typed columns, the `source` name for messages
and a number parser. It returns the typed table and notes, and is idempotent. Errors quote the
table's index, which for a file is the row number.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_float_dtype, is_numeric_dtype

from gazedash.errors import InputError
from gazedash.formatting import format_list
from gazedash.study.gaze import ROLES
from gazedash.study.geometry import AOI_COLUMNS, AOI_KEY, BOX, SHAPES, TIME_LIMITS, is_polygon
from gazedash.study.labels import format_label
from gazedash.study.measures import NumberParser, mask_missing_labels, parse_participant_columns
from gazedash.study.model import STIMULUS_BOX, Tables
from gazedash.tabular.cells import (
    NumberReader,
    check_cells,
    normalize_header,
    parse_keywords,
    parse_outcomes,
)

TRIAL = ["participant", "item"]
FIXATION_NUMBERS = ["start_ms", "duration_ms", "x", "y"]
CORE_TRIAL_COLUMNS = [*TRIAL, "correct", "response", "block", "rt_ms"]
OPTIONAL_TRIAL_NUMBERS = ["points", "onset_ms", "tracking_ratio"]

ValidatedTable = tuple[pd.DataFrame, list[str]]


def validate_tables(tables: Tables, suffix: str = "") -> Tables:
    """Validate each table separately. Messages name a table with `suffix`, such as ".csv"."""
    validated, notes = {}, list(tables.notes)
    for name, validate_table in VALIDATORS.items():
        table, source = getattr(tables, name), name + suffix
        if table is None and name != "fixations":
            continue
        if not isinstance(table, pd.DataFrame):
            raise InputError(f"{name} must be a pandas DataFrame; got {type(table).__name__}.")
        validated[name], table_notes = validate_table(table, source, NumberReader(source))
        notes += table_notes
    return replace(tables, **validated, notes=tuple(dict.fromkeys(notes)))


def validate_fixations(
    table: pd.DataFrame, source: str, parse_numbers: NumberParser
) -> ValidatedTable:
    columns = [*TRIAL, *FIXATION_NUMBERS, "aoi"]
    table, notes = _standardize_columns(table, source, TRIAL, columns)
    if "x" in table or "y" in table:
        _require_columns(table, source, ["x", "y"])
    elif "aoi" not in table:
        raise InputError(
            f"{source} needs the columns x and y, or a column aoi. Its header has: "
            f"{format_list(table.columns, 30)}. Add or rename them."
        )
    table = table[[name for name in table if name in columns]]
    for name in table.columns.intersection([*TRIAL, "aoi"]):
        table[name] = convert_to_labels(table[name])
    _check_ids_present(table, source, TRIAL)
    return _convert_numbers(table, source, FIXATION_NUMBERS, parse_numbers), notes


def validate_trials(
    table: pd.DataFrame, source: str, parse_numbers: NumberParser
) -> ValidatedTable:
    standard_columns = [*CORE_TRIAL_COLUMNS, *OPTIONAL_TRIAL_NUMBERS]
    table, notes = _standardize_columns(table, source, TRIAL, standard_columns)
    table = table.dropna(how="all", subset=table.columns.intersection(CORE_TRIAL_COLUMNS))
    table = _convert_text(table, [*TRIAL, "correct", "response", "block"])
    _check_ids_present(table, source, TRIAL)
    if "correct" in table:
        table["correct"] = parse_outcomes(source, table["correct"])
    table = _convert_numbers(table, source, ["rt_ms"], parse_numbers)
    for name in table.columns.difference(standard_columns):
        table[name] = _convert_trial_variable(table[name], source, parse_numbers)
    for name in table.columns.intersection(OPTIONAL_TRIAL_NUMBERS):
        try:
            numbers = _convert_numbers(table[[name]], source, [name], parse_numbers)[name]
            if name == "tracking_ratio":
                check_cells(source, numbers, (numbers < 0) | (numbers > 1), "is not from 0 to 1.")
            table[name] = numbers
        except InputError as error:
            # A column of this name may hold something else, such as coordinates.
            notes.append(f"{error} The column {name} is not used.")
            del table[name]
    strict_columns = list(CORE_TRIAL_COLUMNS)
    if get_outcome_column(table) == "points":
        strict_columns.append("points")
    elif "points" in table and table["points"].count():
        notes.append(
            f"{source} has both correct and points. The outcome is correct; delete that column to "
            "use points."
        )
    table, merge_notes = _merge_duplicate_rows(table, source, TRIAL, strict_columns)
    return table, notes + merge_notes


def validate_participants(
    table: pd.DataFrame, source: str, parse_numbers: NumberParser
) -> ValidatedTable:
    key = ["participant"]
    table, _ = _standardize_columns(table, source, key, key)
    numeric_columns = [name for name in table.columns.drop(key) if _has_number_dtype(table[name])]
    table = _convert_text(table, table.columns.drop(numeric_columns))
    table = _convert_numbers(table, source, numeric_columns, parse_numbers)
    _check_ids_present(table, source, key)
    values, notes = parse_participant_columns(table.drop(columns=key), source, parse_numbers)
    measure_names = [
        name for name, column in values.items() if is_float_dtype(column) or column.nunique() == 2
    ]
    values.insert(0, "participant", table["participant"].array)
    table, merge_notes = _merge_duplicate_rows(values, source, key, [*key, *measure_names])
    return table, notes + merge_notes


def validate_aois(table: pd.DataFrame, source: str, parse_numbers: NumberParser) -> ValidatedTable:
    table, notes = _standardize_columns(table, source, ["item", "aoi"], AOI_COLUMNS)
    table = table[[name for name in table if name in AOI_COLUMNS]]
    table = _convert_text(table, [*AOI_KEY, "role", "shape", "points"])
    _check_ids_present(table, source, ["item", "aoi"])
    for name, keywords in {"role": ROLES, "shape": SHAPES}.items():
        if name in table:
            table[name] = parse_keywords(source, table[name], keywords)
    if any(edge in table for edge in BOX):
        _require_columns(table, source, BOX)
    table = _convert_numbers(table, source, [*BOX, *TIME_LIMITS], parse_numbers)
    _check_outlines(table.reindex(columns=AOI_COLUMNS), source)
    if "role" in table:  # the parts of an AOI must not differ in role
        key = [name for name in AOI_KEY if name in table]
        drop_duplicate_rows(source, table[[*key, "role"]].dropna(subset="role"), key)
    return table.drop_duplicates(), notes


def validate_stimuli(
    table: pd.DataFrame, source: str, parse_numbers: NumberParser
) -> ValidatedTable:
    columns = ["item", *STIMULUS_BOX]
    table, _ = _standardize_columns(table, source, columns, columns)
    table = _convert_text(table[columns], ["item"])
    _check_ids_present(table, source, ["item"])
    table = _convert_numbers(table, source, STIMULUS_BOX, parse_numbers)
    table = table.dropna(how="all", subset=STIMULUS_BOX)
    for name in STIMULUS_BOX:
        problem = "leaves the position incomplete. Give left, top, width and height, in pixels."
        check_cells(source, table[name], table[name].isna(), problem)
    for name in ("width", "height"):
        check_cells(source, table[name], table[name] <= 0, "is not a size above 0, in pixels.")
    return drop_duplicate_rows(source, table, ["item"]), []


VALIDATORS = {
    "fixations": validate_fixations,
    "trials": validate_trials,
    "participants": validate_participants,
    "aois": validate_aois,
    "stimuli": validate_stimuli,
}


def get_outcome_column(trials: pd.DataFrame | None) -> str | None:
    """Return the first of "correct" and "points" that has a value in `trials`, or None."""
    if trials is None:
        return None
    return next(
        (name for name in ("correct", "points") if name in trials and trials[name].count()), None
    )


def drop_duplicate_rows(source: str, table: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    """Drop exact duplicates. Raises InputError if rows with one `key` differ."""
    if not table.duplicated(key).any():
        return table
    table = table.drop_duplicates()
    conflicts = table[table.duplicated(key, keep=False)]
    if conflicts.empty:
        return table
    _, rows = next(iter(conflicts.groupby(key, dropna=False, sort=False)))
    rows = rows.iloc[:2]
    column = next(name for name in rows if rows[name].nunique(dropna=False) > 1)
    key_text = ", ".join(f"{name} {cell}" for name, cell in rows.iloc[0][key].dropna().items())
    first, second = ("empty" if pd.isna(cell) else format_label(cell) for cell in rows[column])
    raise InputError(
        f"{source}, rows {rows.index[0]} and {rows.index[1]}: two rows for {key_text} disagree on "
        f"{column} ({first} and {second}). Delete one, or give it a name of its own."
    )


def convert_to_labels(column: pd.Series) -> pd.Categorical:
    """Convert a column of any dtype to categorical text, stripped, with "" as missing."""
    codes, values = column.factorize()
    names = pd.Index([format_label(value).strip() or None for value in values], dtype="str")
    name_codes, unique_names = names.factorize()
    return pd.Categorical.from_codes(np.append(name_codes, -1)[codes], unique_names, validate=False)


def _standardize_columns(
    table: pd.DataFrame, source: str, required: Sequence[str], standard: Sequence[str]
) -> ValidatedTable:
    """Rename the columns that match a `standard` name in any case and spacing."""
    if index_names := [n for n in table.index.names if n in required and n not in table]:
        table = table.reset_index(index_names)
    names, notes = [str(name) for name in table.columns], []
    for position, name in enumerate(names):
        key = normalize_header(name)
        if key in standard and key not in names:
            names[position] = key
    for name in names:
        if names.count(name) > 1:
            raise InputError(
                f"{source}: {names.count(name)} columns are called {name}. Rename or delete all "
                "but one."
            )
        name_with_unit = f"{normalize_header(name)}_ms"
        if name_with_unit in standard and name_with_unit not in names:
            notes.append(
                f"{source}: the column {name} is not used as a time. If it holds milliseconds, "
                f"rename it {name_with_unit}."
            )
    table = table.set_axis(names, axis="columns")
    _require_columns(table, source, required)
    return table, notes


def _require_columns(table: pd.DataFrame, source: str, names: Sequence[str]) -> None:
    for name in names:
        if name not in table:
            raise InputError(
                f"{source} has no column {name}. Its header has: {format_list(table.columns, 30)}. "
                "Add the column, or rename the one that holds it."
            )


def _check_ids_present(table: pd.DataFrame, source: str, names: Sequence[str]) -> None:
    for name in names:
        problem = f"names no {name}. Fill it in, or delete the row (a total or a remark, say)."
        check_cells(source, table[name], table[name].isna(), problem)


def _has_number_dtype(column: pd.Series) -> bool:
    return is_numeric_dtype(column) and not is_bool_dtype(column)


def _convert_text(table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    table = table.copy(deep=False)
    for name in table.columns.intersection(names):
        table[name] = pd.Series(convert_to_labels(table[name])).astype("str").array
    return table


def _convert_numbers(
    table: pd.DataFrame, source: str, names: Sequence[str], parse_numbers: NumberParser
) -> pd.DataFrame:
    """Convert those of the columns `names` that exist to floats, which must not be infinite."""
    table = table.copy(deep=False)
    text_columns = []
    for name in (name for name in names if name in table):
        if _has_number_dtype(table[name]):
            table[name] = table[name].astype(float)
            problem = "is infinite. Correct or empty it."
            check_cells(source, table[name], np.isinf(table[name]), problem)
        else:
            text_columns.append(name)
    cells = table[text_columns]
    # Text from a file is already stripped and has no "", and converting it would be slow.
    is_clean = {name: cells[name].dtype == "str" and not cells[name].eq("").any() for name in cells}
    cells = _convert_text(cells, [name for name in cells if not is_clean[name]])
    for name, numbers in parse_numbers(cells).items():
        table[name] = numbers.to_numpy()
    return table


def _convert_trial_variable(
    column: pd.Series, source: str, parse_numbers: NumberParser
) -> pd.Series:
    """Return floats if every cell is a number without leading zeros, and else text."""
    name = str(column.name)
    if not _has_number_dtype(column):
        column = mask_missing_labels(_convert_text(column.to_frame(), [name])[name])
        if (column.str.match(r"0\d") | (column.str.lower() == "none")).any():
            return column
    with suppress(InputError):
        return _convert_numbers(column.to_frame(), source, [name], parse_numbers)[name]
    return _convert_text(column.to_frame(), [name])[name]


def _merge_duplicate_rows(
    table: pd.DataFrame, source: str, key: list[str], strict_columns: list[str]
) -> ValidatedTable:
    """Keep one row per `key`. A conflict raises in `strict_columns`, and is emptied elsewhere."""
    if not table.duplicated(key).any():
        return table, []
    drop_duplicate_rows(source, table[table.columns.intersection(strict_columns)], key)
    notes = []
    for name in table.columns.difference(strict_columns):
        has_conflict = table.groupby(key)[name].transform("nunique", dropna=False) > 1
        if has_conflict.any():
            table[name] = table[name].mask(has_conflict)
            notes.append(
                f"{source}, row {has_conflict.idxmax()}: rows for one {' and '.join(key)} disagree "
                f"on {name}, which is left empty for them."
            )
    return table.drop_duplicates(key), notes


def _check_outlines(table: pd.DataFrame, source: str) -> None:
    points, shape = table["points"], table["shape"]
    has_points = points.notna()
    problem = "is not a polygon. Write three or more corners that enclose an area: 0,0 90,0 0,50"
    check_cells(source, points, points.map(is_polygon, na_action="ignore").eq(False), problem)
    problem = "goes with left, top, right and bottom, but the row has points. Write polygon."
    check_cells(source, shape, has_points & shape.notna() & (shape != "polygon"), problem)
    problem = "gives the polygon no corners. Write them as: 0,0 90,0 0,50"
    check_cells(source, points, ~has_points & (shape == "polygon"), problem)
    has_box = ~has_points & (table[BOX].notna().any(axis=1) | (shape == "ellipse"))
    for edge in BOX:
        problem = "leaves the outline unfinished. Give all of left, top, right and bottom, or none."
        check_cells(source, table[edge], has_box & table[edge].isna(), problem)
    for low, high in (("left", "right"), ("top", "bottom")):
        problem = (
            f"is not more than {low}. Give the edges (not a width or a height), in pixels from the "
            "top left."
        )
        check_cells(source, table[high], has_box & (table[high] <= table[low]), problem)
    problem = "is not more than start_ms. Give both as times from the stimulus onset."
    check_cells(source, table["end_ms"], table["end_ms"] <= table["start_ms"], problem)
