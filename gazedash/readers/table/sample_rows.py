"""Streaming of a table of raw samples through the fixation detector."""

from collections.abc import Iterator, Mapping
from typing import get_args

import numpy as np
import pandas as pd

from gazedash.arrays import Floats, Ints
from gazedash.readers.file_names import get_stem
from gazedash.readers.options import Eye
from gazedash.readers.samples.detector import FixationDetector
from gazedash.readers.samples.traces import TraceBuffer
from gazedash.readers.table.rows import (
    get_hits,
    iter_field_blocks,
    join_hit_names,
    parse_numeric_fields,
    prefetch,
    take_first_values,
)
from gazedash.readers.table.source import TableSource
from gazedash.readers.viewings import find_run_starts
from gazedash.tabular.cells import coerce_numbers

POSITION_FIELDS = ("x", "y", "right_x", "right_y")
KEY_FIELDS = ("participant", "recording", "trial", "onset", "item")
MIN_RUN_LENGTH = 3  # with shorter runs on average, the rows of several traces are interleaved
MIN_VALIDITY = 0.5


def read_sample_rows(
    source: TableSource, columns: Mapping[str, str], detector: FixationDetector, time_scale: float
) -> pd.DataFrame:
    """Return a row per detected fixation, or one with no duration for a viewing that has none.

    The columns are the text fields of `columns`, and viewing, start_ms, duration_ms, x, y, aoi,
    first_sample_ms and tracking_ratio. `time_scale` converts the sample times to milliseconds.
    """
    buffers: list[TraceBuffer] = []
    open_indices: dict[tuple, int] = {}
    trial_rows, aoi_codes = [], dict[str, int]()
    blocks = _iter_chunks(source, columns, detector, aoi_codes, time_scale)
    for firsts, chunks, is_interleaved in prefetch(blocks):
        indices = []
        keys = firsts.filter(KEY_FIELDS).astype("str").fillna("")
        for key, chunk in zip(keys.itertuples(), chunks, strict=True):
            if key[1:] not in open_indices:
                while open_indices and not is_interleaved:
                    buffers[open_indices.popitem()[1]].flush()
                open_indices[key[1:]] = len(buffers)
                ids = (getattr(key, field, "") for field in ("participant", "item"))
                label = ", ".join(filter(None, ids)) or get_stem(source.sheet.path)
                buffers.append(TraceBuffer(label, detector))
            indices.append(open_indices[key[1:]])
            buffers[indices[-1]].append(chunk)
        trial_rows.append(firsts.assign(buffer=indices))
    if not buffers:
        return pd.DataFrame()
    trials = pd.concat(trial_rows).groupby("buffer").first()
    return _build_table(trials, buffers, list(aoi_codes))


def _iter_chunks(
    source: TableSource,
    columns: Mapping[str, str],
    detector: FixationDetector,
    aoi_codes: dict[str, int],
    time_scale: float,
) -> Iterator[tuple[pd.DataFrame, list[Floats], bool]]:
    """Per block, yield each run's text fields and samples, and whether runs were interleaved."""
    selected_eyes: dict[str, str] = {}
    sample_fields = ["start_ms", *POSITION_FIELDS, "aoi", "validity", *source.hit_columns]
    for cells in iter_field_blocks(source, columns):
        if "eye" in cells:
            cells = _select_eye_rows(cells, selected_eyes, source.options.eye)
        if len(cells):
            cells, starts, is_interleaved = _group_rows(
                cells, [*cells.columns.intersection(KEY_FIELDS)]
            )
            samples = _parse_samples(source, cells, columns, aoi_codes)
            samples[0] *= time_scale
            firsts = take_first_values(cells.drop(columns=sample_fields, errors="ignore"), starts)
            yield firsts, np.split(samples, starts[1:], axis=1), is_interleaved
    detector.eyes |= {eye for eye in get_args(Eye) if eye[0].upper() in selected_eyes.values()}


def _select_eye_rows(
    cells: pd.DataFrame, selected: dict[str, str], eye: Eye | None
) -> pd.DataFrame:
    """Keep `eye` (default: left), or else the only eye in a participant's first block."""
    initials = cells["eye"].str[:1].str.upper().fillna("")
    participants = cells.get("participant", pd.Series("", cells.index)).fillna("")
    preferred = (eye or "left")[0].upper()
    for participant, values in initials.groupby(participants).unique().items():
        selected.setdefault(participant, preferred if preferred in values else max(values))
    is_selected = (initials == participants.map(selected)) | (initials == "")
    return cells[is_selected].drop(columns="eye")


def _group_rows(cells: pd.DataFrame, keys: list[str]) -> tuple[pd.DataFrame, Ints, bool]:
    """Return the rows in runs of equal `keys`, the runs' starts, and whether they were sorted."""
    starts = np.flatnonzero(find_run_starts(cells[keys]))
    if len(starts) < 10 or len(cells) > MIN_RUN_LENGTH * len(starts):
        return cells, starts, False
    groups = cells.groupby(keys, sort=False, dropna=False).ngroup().to_numpy()
    cells = cells.iloc[np.argsort(groups, kind="stable")]
    return cells, np.flatnonzero(find_run_starts(cells[keys])), True


def _parse_samples(
    source: TableSource, cells: pd.DataFrame, columns: Mapping[str, str], aoi_codes: dict[str, int]
) -> Floats:
    """Return a chunk for TraceBuffer. New AOI labels are added to `aoi_codes`."""
    fields = ["start_ms", "start_ms", *(field for field in POSITION_FIELDS if field in cells)]
    samples = parse_numeric_fields(source, cells, columns, fields)
    samples[1] = -1
    if source.hit_columns or "aoi" in cells:
        has_hits = bool(source.hit_columns)
        labels = join_hit_names(source, get_hits(source, cells)) if has_hits else cells["aoi"].array
        indices, names = labels.factorize()
        codes = [aoi_codes.setdefault(name, len(aoi_codes)) for name in names]
        samples[1] = np.array([*codes, -1])[indices]
    if "validity" in cells:
        validity = coerce_numbers(cells["validity"].str.lower().replace("false", "0"))
        samples[2:, (validity < MIN_VALIDITY).to_numpy()] = np.nan
    return samples


def _build_table(
    trials: pd.DataFrame, buffers: list[TraceBuffer], aoi_names: list[str]
) -> pd.DataFrame:
    viewings = [(index, v) for index, buffer in enumerate(buffers) for v in buffer.flush()]
    if not viewings:
        return pd.DataFrame()
    placeholder = np.array([[np.nan] * 4 + [-1]])
    arrays = [np.concatenate(viewing.fixations) for _, viewing in viewings]
    arrays = [array if len(array) else placeholder for array in arrays]
    viewing = np.repeat(np.arange(len(viewings)), [len(array) for array in arrays])
    start_ms, duration_ms, x, y, aoi = np.concatenate(arrays).T
    table = trials.iloc[np.array([index for index, _ in viewings])[viewing]].assign(
        viewing=viewing,
        start_ms=start_ms.round(3),
        duration_ms=duration_ms.round(3),
        x=x.round(6),
        y=y.round(6),
        first_sample_ms=np.array([v.first_sample_ms for _, v in viewings]).round(3)[viewing],
        tracking_ratio=np.array([v.tracking_ratio for _, v in viewings])[viewing],
    )
    table = table.reset_index(drop=True)
    if aoi_names:
        table["aoi"] = pd.array([*aoi_names, None], dtype="str").take(aoi.astype(int))
    return table
