"""Streaming of a table's rows, and their reduction to one row per fixation."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

import numpy as np
import pandas as pd

from gazedash.arrays import Bools, Ints
from gazedash.readers.options import NUMERIC_FIELDS
from gazedash.readers.recording import AOI_SEPARATOR
from gazedash.readers.table.source import TableSource
from gazedash.readers.viewings import find_run_starts

Block = TypeVar("Block")

HIT_VALUES = ["1", "1.0", "1,0"]


def iter_field_blocks(source: TableSource, columns: Mapping[str, str]) -> Iterator[pd.DataFrame]:
    """Yield the rows that the format selects: a text column per field, and the hit columns.

    A marker column becomes `onset`, the number of stimulus onsets so far.
    """
    spec, hit_names, onset_count = source.spec, list(source.hit_columns), 0
    has_event_rows = not spec.value_row and not spec.has_samples and "fixation" not in columns
    names = list(dict.fromkeys([*columns.values(), *hit_names]))
    for block in prefetch(source.sheet.iter_blocks(names, export=True)):
        cells = pd.DataFrame({field: block[name] for field, name in columns.items()})
        if "marker" in cells:
            is_onset = cells.pop("marker").str.fullmatch(spec.onset_marker)
            cells["onset"] = onset_count + is_onset.cumsum()
            onset_count = cells["onset"].iloc[-1]
        is_selected = np.ones(len(cells), bool)
        if "event" in cells:
            events = cells.pop("event")
            is_selected &= events.str.fullmatch(spec.event_pattern, case=False).to_numpy()
            if has_event_rows:
                counts = events[~is_selected].fillna("empty").value_counts()
                source.recording.excluded_events += counts.to_dict()
        if "fixation" in cells and spec.value_row:
            is_selected &= cells["fixation"].notna().to_numpy()
        cells = pd.concat([cells, block[hit_names]], axis=1)
        if is_selected.any():
            yield cells if is_selected.all() else cells[is_selected]


def read_fixation_rows(source: TableSource, columns: Mapping[str, str]) -> pd.DataFrame:
    """Return a column per field: floats for times and positions, and otherwise text."""
    numeric_fields = [field for field in NUMERIC_FIELDS if field in columns]
    value_row = source.spec.value_row or ("first" if "fixation" in columns else "")
    identity = ["fixation"] if "fixation" in columns else ["duration_ms", "x", "y"]
    identity += ["participant", "recording", "trial", "eye"]
    identity = [field for field in identity if field in columns]
    run_keys = [*identity, "item"] if "item" in columns else identity

    parts = []
    for cells, starts in _iter_runs(iter_field_blocks(source, columns), run_keys, bool(value_row)):
        fields = cells.drop(columns=list(source.hit_columns))
        if value_row == "last":
            part = fields.iloc[np.append(starts[1:], len(cells)) - 1]
        else:
            part = take_first_values(fields, starts)
        part[numeric_fields] = parse_numeric_fields(source, part, columns, numeric_fields).T
        if source.hit_columns:
            hit_counts = np.add.reduceat(get_hits(source, cells), starts, dtype=np.int32)
            # A hit may begin after the fixation's first row, and a stray row is no hit.
            is_hit = (hit_counts > 0) & (2 * hit_counts >= hit_counts.max(axis=1, keepdims=True))
            part["aoi"] = join_hit_names(source, is_hit)
        parts.append(part)
    if not parts:
        return pd.DataFrame()
    return _merge_split_fixations(pd.concat(parts), identity) if value_row else pd.concat(parts)


def parse_numeric_fields(
    source: TableSource, cells: pd.DataFrame, columns: Mapping[str, str], fields: Sequence[str]
) -> np.ndarray:
    """Return (n_fields, n_rows) floats. Errors name the file's own columns."""
    numbers = source.sheet.parse_numbers(
        pd.DataFrame({columns[f]: cells[f] for f in fields}, cells.index)
    )
    return np.array([numbers[columns[f]].to_numpy() for f in fields]).reshape(-1, len(cells))


def take_first_values(cells: pd.DataFrame, starts: Ints) -> pd.DataFrame:
    """Return each column's first non-missing value in each run of rows."""
    if len(starts) == len(cells):
        return cells
    # The row of a key press or a similar event leaves the fixation's other cells empty.
    rows, last_rows = np.arange(len(cells)), np.append(starts[1:], len(cells)) - 1
    values = {}
    for name, column in cells.items():
        first_rows = starts
        if column.hasnans:
            first_rows = np.minimum.reduceat(np.where(column.notna(), rows, len(rows)), starts)
        values[name] = column.array.take(np.minimum(first_rows, last_rows))
    return pd.DataFrame(values, index=cells.index[starts])


def get_hits(source: TableSource, cells: pd.DataFrame) -> Bools:
    return cells[list(source.hit_columns)].isin(HIT_VALUES).to_numpy()


def join_hit_names(source: TableSource, is_hit: Bools) -> pd.api.extensions.ExtensionArray:
    """Return the joined AOI names for each row of the (n_rows, n_hit_columns) mask."""
    names = np.array(list(source.hit_columns.values()))
    packed = np.ascontiguousarray(np.packbits(is_hit, axis=1))
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    _, first_rows, inverse = np.unique(keys, return_index=True, return_inverse=True)
    labels = [AOI_SEPARATOR.join(names[row]) or None for row in is_hit[first_rows]]
    return pd.array(labels, dtype="str").take(inverse)


def prefetch(blocks: Iterator[Block]) -> Iterator[Block]:
    """Produce the next block on another thread while the caller processes this one."""
    context = copy_context()  # carries the progress listener

    def read_block() -> Block | None:
        return context.run(lambda: next(blocks, None))

    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(read_block)
        while (block := future.result()) is not None:
            future = pool.submit(read_block)
            yield block


def _iter_runs(
    blocks: Iterator[pd.DataFrame], keys: list[str], has_runs: bool
) -> Iterator[tuple[pd.DataFrame, Ints]]:
    """Yield blocks of whole runs of equal `keys`, each with the runs' first indices."""
    open_run = None
    for cells in blocks:
        if not has_runs:
            yield cells, np.arange(len(cells))
            continue
        cells = cells if open_run is None else pd.concat([open_run, cells])
        starts = np.flatnonzero(find_run_starts(cells[keys]))
        open_run = cells.iloc[starts[-1] :]
        if len(starts) > 1:
            yield cells.iloc[: starts[-1]], starts[:-1]
    if open_run is not None:
        yield open_run, np.zeros(1, int)


def _merge_split_fixations(runs: pd.DataFrame, identity: list[str]) -> pd.DataFrame:
    """Assign a fixation that straddles stimuli to the first, and drop one that is listed again."""
    fixation = np.cumsum(find_run_starts(runs[identity]))
    has_no_item = runs["item"].isna() if "item" in runs else np.zeros(len(runs), bool)
    order = np.lexsort([has_no_item, fixation])
    table = runs.iloc[order[np.unique(fixation[order], return_index=True)[1]]]
    if "start_ms" not in table:
        return table
    keys = table.columns.intersection([*identity, "item", "start_ms", "duration_ms"])
    return table[~table.duplicated(keys)]
