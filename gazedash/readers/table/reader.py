"""Reading of a tabular export, as its FormatSpec and the ReadOptions direct."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from gazedash.errors import InputError
from gazedash.readers.aoi_labels import clean_aoi_labels, merge_aoi_rows
from gazedash.readers.columns import map_columns
from gazedash.readers.file_names import (
    DIRECTORY_NAME,
    FILE_NAME,
    PATTERN_SUFFIX,
    get_path_columns,
    parse_path,
)
from gazedash.readers.formats import generic
from gazedash.readers.formats.spec import FormatSpec, match_columns
from gazedash.readers.options import FIELDS, NUMERIC_FIELDS, ReadOptions, Size
from gazedash.readers.recording import DEFAULT_ITEM, IMAGE_BOX, Recording
from gazedash.readers.samples.detector import FixationDetector
from gazedash.readers.table import checks, conversion, inference
from gazedash.readers.table.rows import read_fixation_rows
from gazedash.readers.table.sample_rows import KEY_FIELDS, read_sample_rows
from gazedash.readers.table.source import TableSource
from gazedash.readers.units import MILLISECONDS_PER_UNIT
from gazedash.readers.viewings import (
    add_constants,
    assign_viewings,
    build_viewing_table,
    check_has_fixations,
    clip_to_stimulus,
    describe_eyes,
    find_run_starts,
    get_viewing_keys,
    select_eye,
)
from gazedash.tabular.cells import coerce_numbers
from gazedash.tabular.sheet import Sheet

FILE_LEVEL_FIELDS = ("participant", "recording", "item")  # may come from a metadata line
VARIABLE = "variable "  # the prefix of the experiment's own columns among the fields


def read_table(
    sheet: Sheet, spec: FormatSpec, options: ReadOptions, screen: Size | None
) -> Recording:
    """`screen` is the user's, and is needed only to detect fixations in raw samples."""
    source = _open_source(sheet, spec, options)
    recording = source.recording
    checks.check_required_fields(source)
    has_known_coding = spec.event_pattern and not options.fixation_code
    may_have_events = source.is_generic or "event" in source.columns
    if may_have_events and not has_known_coding and not source.spec.has_samples:
        inference.resolve_event_column(source)

    fields = source.columns | conversion.map_size_columns(source) | _map_variables(source)
    columns = {field: name for field, name in fields.items() if name in source.sheet.columns}
    constants = {f: source.constants[name] for f, name in fields.items() if f not in columns}
    if source.spec.has_samples:
        table = _read_samples(source, columns, constants, screen)
    else:
        table = _read_fixations(source, columns, constants)
    conversion.locate_on_screen(source, table)

    viewing = table["viewing"].factorize()[0]
    recording.viewings = build_viewing_table(recording, table, viewing, options)
    extras = table.filter(["image_name", "tracking_ratio", *IMAGE_BOX])
    if not set(IMAGE_BOX) <= {*table}:
        extras = extras.drop(columns=IMAGE_BOX, errors="ignore")
    recording.viewings = recording.viewings.join(extras.groupby(viewing).first())
    variables = table.filter(regex=f"^{VARIABLE}").rename(columns=lambda c: c[len(VARIABLE) :])
    groups = variables.groupby(viewing)
    recording.variables = groups.first().loc[:, (groups.nunique() <= 1).all()]

    fixations = table.filter(NUMERIC_FIELDS).assign(viewing=viewing)
    if "aoi" in table:
        fixations = merge_aoi_rows(fixations.assign(aoi=clean_aoi_labels(table, source.spec)))
    if "onset_ms" in recording.viewings and "start_ms" in fixations:
        onsets = recording.viewings["onset_ms"].to_numpy()[fixations["viewing"]]
        fixations = clip_to_stimulus(recording, fixations, onsets, np.full(len(onsets), np.nan))
    if source.spec.has_samples:
        fixations = fixations.dropna(subset="duration_ms")
        if "onset_ms" not in recording.viewings:
            recording.viewings["onset_ms"] = table["first_sample_ms"].groupby(viewing).first()
    check_has_fixations(recording, len(fixations))
    recording.fixations = fixations
    recording.notes += source.sheet.notes
    return recording


def _open_source(sheet: Sheet, spec: FormatSpec, options: ReadOptions) -> TableSource:
    """Map the columns, and decide whether a generic table holds raw samples."""
    if spec is not generic.GENERIC:  # no tracker writes thousands separators
        sheet.set_decimal_commas(True)
    if spec.prepare:
        sheet = spec.prepare(sheet)
    constants = sheet.metadata | get_path_columns(sheet.path, spec.stem_pattern, options)
    available_columns = list(dict.fromkeys([*sheet.columns, *constants]))
    columns = {
        field: name
        for field, name in map_columns(sheet.name, spec, available_columns, options.columns).items()
        # A line such as `Time: 12:30` above the header is not a start time.
        if name in sheet.columns or field in FILE_LEVEL_FIELDS or field in options.columns
    }
    recording = Recording(
        sheet.path, spec.name, columns, available_columns, tuple(FIELDS), sheet.encoding
    )
    source = TableSource(sheet, spec, options, recording, constants)
    if source.is_generic:
        inference.drop_non_numeric_start(source)
        if inference.has_raw_samples(source):
            source.spec = replace(spec, name="Table of raw samples", has_samples=True)
            recording.format_name = source.spec.name
            columns.pop("event", None)
        elif columns.get("start_ms", "").lower() == "t" and "start_ms" not in options.columns:
            del columns["start_ms"]  # beside events, `t` is as likely to number the trials
            columns.pop("end_ms", None)
    if source.spec.has_samples:
        for field in ("duration_ms", "end_ms", "fixation"):
            columns.pop(field, None)
    elif not {"duration_ms", "end_ms"} & {*columns} and "duration_ms" not in options.columns:
        recording.notes.append(
            "No column is known to hold durations, so every fixation counts the same. "
            "If one does, choose it."
        )
    if "item" not in options.columns:
        is_number = match_columns(spec.trial_numbers, [columns.get("item", "")])
        recording.items_are_trial_numbers = bool(is_number)
        if match_columns(spec.stimulus_directory_columns, sheet.columns):
            recording.stimulus_directory = constants[DIRECTORY_NAME]
    return source


def _map_variables(source: TableSource) -> dict[str, str]:
    """Select the experiment's own columns: those that are constant in each previewed trial."""
    names = [name for name in source.constants if name.endswith(PATTERN_SUFFIX)]
    if pattern := source.spec.variable_pattern:
        trial = np.cumsum(find_run_starts(source.get_preview_fields(*KEY_FIELDS)))
        cells = source.preview[[c for c in source.preview if re.match(pattern, c, re.IGNORECASE)]]
        is_constant = (cells.groupby(trial).nunique() <= 1).all()
        names += [
            name
            for name in cells
            if is_constant[name] and source.sheet.get_header_cell(name) == name
        ]
    used_names = {name for field, name in source.columns.items() if field != "recording"}
    return {VARIABLE + n.removesuffix(PATTERN_SUFFIX): n for n in names if n not in used_names}


def _read_fixations(
    source: TableSource, columns: dict[str, str], constants: dict[str, str]
) -> pd.DataFrame:
    recording = source.recording
    table = read_fixation_rows(source, columns)
    if table.empty:
        raise InputError(f"{source.sheet.name} holds no fixations. {generic.HINT}")
    table = add_constants(table, constants)
    _fill_ids(source, table)
    checks.check_single_participant(source, table)
    if source.is_generic:
        table = inference.drop_repeated_rows(table, recording.notes)
    units = conversion.convert_times(source, table)
    if "x" in table:
        units.append(conversion.resolve_coordinates(source, table[["x", "y"]]))
    recording.units = "; ".join(units)
    table["viewing"] = assign_viewings(table, recording.notes)
    table = _drop_unassigned_rows(source, table)
    if "eye" in table:
        # The eyes may be listed one after the other, so viewings are known only once one is left.
        segment = table.groupby(get_viewing_keys(table), dropna=False).ngroup()
        table = select_eye(recording, table.assign(segment=segment), source.options.eye)
        table = table.assign(viewing=assign_viewings(table, []))
    return _normalize_starts(source, table) if "start_ms" in table else table


def _read_samples(
    source: TableSource, columns: dict[str, str], constants: dict[str, str], screen: Size | None
) -> pd.DataFrame:
    recording, position = source.recording, source.position
    stated_unit = conversion.get_stated_unit(source, "start_ms")
    if not (unit := stated_unit or inference.infer_sample_unit(source)):
        raise InputError(
            f"{source.sheet.name}: the unit of {columns['start_ms']} is not known. Give the time "
            "unit, or name another column as the start."
        )
    positions = source.get_preview_fields("x", "y").apply(coerce_numbers)
    recording.units = (
        f"times in {conversion.describe_unit(unit, bool(stated_unit))}; "
        f"{conversion.resolve_coordinates(source, positions)}"
    )
    right_eye = (
        [match_columns(name, source.sheet.columns) for name in position.right_eye]
        if position
        else []
    )
    if right_eye and all(right_eye):
        columns = columns | {"right_x": right_eye[0][0], "right_y": right_eye[1][0]}
    preview = add_constants(
        pd.DataFrame({field: source.preview[name] for field, name in columns.items()}), constants
    )
    sizes = [
        *conversion.find_sizes(preview, conversion.SCREEN_SIZE),
        *conversion.find_sizes(preview, conversion.FRAME_SIZE),
    ]
    screen = screen or next(iter(sizes), None)
    recording.detector = FixationDetector(source.options, recording.coordinates, screen)
    table = read_sample_rows(source, columns, recording.detector, MILLISECONDS_PER_UNIT[unit])
    if table.empty or table["duration_ms"].isna().all():
        raise InputError(
            f"{source.sheet.name}: no fixation was detected in its samples. Check the time unit, "
            "the positions, the screen's size and distance, and the velocity threshold."
        )
    recording.eye = describe_eyes(recording.detector.eyes)
    table = add_constants(table, constants)
    _fill_ids(source, table)
    conversion.convert_onsets(source, table, unit)
    if not source.is_generic:
        _shift_clock(table, table["first_sample_ms"])
    return _drop_unassigned_rows(source, table)


def _fill_ids(source: TableSource, table: pd.DataFrame) -> None:
    """Take the participant and the item from the path where no column has them."""
    columns, path_ids = source.columns, parse_path(source.sheet.path, source.spec.stem_pattern)
    for field in ("participant", "item"):
        if field in table and (table[field].notna().any() or field in source.options.columns):
            continue
        if field in table and field in source.spec.required_fields:
            source.raise_column_question(field, f"{source.sheet.name}: {columns[field]} is empty.")
        is_empty_participant = field == "participant" and field in table
        if is_empty_participant and "recording" in table and table["recording"].nunique() > 1:
            table[field], columns[field] = table["recording"], columns["recording"]
        else:
            table[field] = path_ids[field]
            columns.pop(field, None)
    if "participant" not in columns:
        is_file_name = path_ids["participant"] == path_ids[FILE_NAME]
        columns["participant"] = FILE_NAME if is_file_name else DIRECTORY_NAME
    is_default_item = "item" not in columns and path_ids["item"] == DEFAULT_ITEM
    if is_default_item and not source.recording.stimulus_directory:
        source.recording.notes.append(
            "No column names a stimulus, so a whole recording is one item."
        )


def _drop_unassigned_rows(source: TableSource, table: pd.DataFrame) -> pd.DataFrame:
    is_kept = np.ones(len(table), bool)
    is_fixation = table["duration_ms"].notna().to_numpy() if source.spec.has_samples else True
    for reason, is_dropped in {
        "with no participant": table["participant"].isna(),
        "outside every stimulus": table["item"].isna(),
        "in calibration or between stimuli": table["item"].str.fullmatch(
            source.spec.non_item_pattern, case=False
        ),
    }.items():
        source.recording.excluded += {reason: int((is_kept & is_fixation & is_dropped).sum())}
        is_kept &= ~is_dropped.to_numpy()
    check_has_fixations(source.recording, int(is_kept.sum()))
    return table[is_kept]


def _normalize_starts(source: TableSource, table: pd.DataFrame) -> pd.DataFrame:
    if "duration_ms" not in table or source.is_generic:
        checks.check_not_samples(source.sheet.name, table["start_ms"])
    if "fixation" in table and table.duplicated(["viewing", "start_ms"]).mean() > 0.3:
        source.recording.notes.append(
            "Start times repeat, as when a spreadsheet has rounded them. They are left out, and "
            "fixations are ordered by their numbers."
        )
        table["order"] = pd.to_numeric(table["fixation"], errors="coerce")
        return table.drop(columns="start_ms").sort_values(["viewing", "order"], kind="stable")
    if not source.spec.has_trial_clock:
        _shift_clock(table, table.groupby("viewing")["start_ms"].transform("min"))
    return table


def _shift_clock(table: pd.DataFrame, origins: pd.Series) -> None:
    origins = origins.copy()
    for field in table.columns.intersection(["start_ms", "onset_ms", "first_sample_ms"]):
        table[field] = (table[field] - origins).round(3)
