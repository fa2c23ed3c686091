"""Segmentation of a file's fixations into viewings, eye selection, and per-viewing values."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from gazedash.arrays import Bools, Floats, Ints
from gazedash.errors import InputError
from gazedash.formatting import format_count, format_list
from gazedash.readers.formats.eyelink import UNSET_VALUES
from gazedash.readers.options import RIGHT_EYE_MARGIN, TRIAL_FIELDS, Eye, ReadOptions
from gazedash.readers.recording import Recording
from gazedash.readers.units import MILLISECONDS_PER_UNIT, parse_unit
from gazedash.tabular.cells import NumberReader, coerce_numbers, parse_outcomes


def find_run_starts(table: pd.DataFrame) -> Bools:
    """Mark the first row, and each row that differs from the previous one."""
    is_start = np.zeros(len(table), bool)
    for _, column in table.items():
        values = column.array
        is_different = np.asarray(values[1:] != values[:-1])
        if column.hasnans:
            is_missing = column.isna().to_numpy()
            is_different = is_different & ~(is_missing[1:] & is_missing[:-1])
        is_start[1:] |= is_different
    is_start[:1] = True
    return is_start


def get_viewing_keys(table: pd.DataFrame) -> list[str]:
    keys = [*table.columns.intersection(["participant", "recording", "trial", "onset", "item"])]
    # Trial numbers often restart in each block.
    has_blocks = "trial" in table and "block" in table and table["block"].notna().all()
    return [*keys, "block"] if has_blocks else keys


def assign_viewings(table: pd.DataFrame, notes: list[str]) -> Ints:
    """Number the viewings. One ends when a key changes, or when the clock restarts."""
    keys = get_viewing_keys(table)
    groups = table.groupby(keys, sort=False, dropna=False).ngroup().to_numpy()
    if "trial" in table:
        return groups
    is_start = find_run_starts(table[keys])
    if "start_ms" in table:
        is_start |= (table["start_ms"].diff() < 0).to_numpy()
    if is_start.sum() > max(len(table) / 3, 1.5 * (groups.max() + 1)):
        notes.append(
            "The rows are not in the order they were recorded, so each participant's rows for an "
            "item count as one viewing. If items were shown twice, name a trial column."
        )
        return groups
    return np.cumsum(is_start) - 1


def select_eye(recording: Recording, table: pd.DataFrame, eye: Eye | None) -> pd.DataFrame:
    """Keep `eye`, or each participant's better tracked eye. Monocular segments are kept whole.

    `table` has the columns participant, eye, segment and, optionally, duration_ms.
    """
    initial = table["eye"].str[:1].str.upper()
    is_left, is_right = initial == "L", initial == "R"
    has_left, has_right = (
        mask.groupby(table["segment"]).transform("any") for mask in (is_left, is_right)
    )
    is_binocular = has_left & has_right
    durations = table.get("duration_ms", pd.Series(1.0, table.index)).where(is_binocular)
    left_total, right_total = (
        durations.where(mask).groupby(table["participant"]).transform("sum")
        for mask in (is_left, is_right)
    )
    use_right = right_total > RIGHT_EYE_MARGIN * left_total if eye is None else eye == "right"
    is_dropped = is_binocular & ((is_left & use_right) | (is_right & np.logical_not(use_right)))
    recording.excluded += {"of the other eye": int(is_dropped.sum())}
    masks = {"left": is_left, "right": is_right}
    recording.eye = describe_eyes({name for name in masks if (masks[name] & ~is_dropped).any()})
    return table[~is_dropped]


def describe_eyes(eyes: set[str]) -> str:
    return " or ".join(sorted(eyes)) + (", one at a time" if len(eyes) == 2 else "")


def clip_to_stimulus(
    recording: Recording, table: pd.DataFrame, onsets: Floats, offsets: Floats
) -> pd.DataFrame:
    """Drop the fixations outside their row's [onset, offset), and cut those that straddle it.

    A bound that is NaN does not apply.
    """
    starts = table["start_ms"].to_numpy()
    has_durations = "duration_ms" in table
    ends = starts + table["duration_ms"].to_numpy() if has_durations else starts
    is_early, is_late = (ends <= onsets) & (starts < onsets), starts >= offsets
    is_cut = ((starts < onsets) | (ends > offsets)) & ~is_early & ~is_late
    recording.excluded += {
        "before the stimulus onset": int(is_early.sum()),
        "after the stimulus offset": int(is_late.sum()),
    }
    if is_cut.any():
        new_starts = np.fmax(starts, onsets)
        table = table.assign(
            start_ms=np.where(is_cut, new_starts, starts),
            duration_ms=np.where(is_cut, np.fmin(ends, offsets) - new_starts, table["duration_ms"]),
        )
        recording.notes.append(
            f"{recording.path.name}: {format_count(int(is_cut.sum()), 'fixation')} cut at the "
            "stimulus onset or offset."
        )
    return table[~is_early & ~is_late]


def check_has_fixations(recording: Recording, fixation_count: int) -> None:
    """Raise InputError, with the reasons, if every fixation has been excluded."""
    if fixation_count:
        return
    excluded = recording.excluded
    reasons = format_list(f"{count:,} {reason}" for reason, count in excluded.items())
    if len(excluded) == 1:
        reasons = f"all {excluded.total():,} are {next(iter(excluded))}"
    hint = "Export the experiment's stimuli too, or check the participant and item columns."
    raise InputError(f"{recording.path.name} has no fixation to import: {reasons}. {hint}")


def build_viewing_table(
    recording: Recording, cells: pd.DataFrame, viewing: Ints, options: ReadOptions
) -> pd.DataFrame:
    """Return one row per viewing, from text columns named by field and indexed by file row."""
    first_rows = np.unique(viewing, return_index=True)[1]
    viewings = cells[["participant", "item"]].iloc[first_rows].reset_index(drop=True)
    for field in cells.columns.intersection(TRIAL_FIELDS):
        column = cells[field].rename(recording.columns[field])
        try:
            values = _parse_trial_field(recording.path.name, field, column)
            groups = values.groupby(viewing)
            if varying_count := int((groups.nunique() > 1).sum()):
                raise InputError(
                    f"{recording.path.name}: the column {column.name} changes within "
                    f"{format_count(varying_count, 'trial')}, so it cannot be their {field}. "
                    "Choose another, or name the trial column."
                )
        except InputError as error:
            if field in options.columns:
                raise
            del recording.columns[field]  # matched by name only
            recording.notes.append(f"{column.name} is not used as {field}. {error}")
        else:
            is_graded = field == "correct" and not values.dropna().isin([0, 1]).all()
            viewings["points" if is_graded else field] = groups.first().to_numpy()
    return viewings


def has_partial_credit(cells: pd.Series) -> bool:
    """Return whether the numbers in `cells` lie in [0, 1], and some are neither 0 nor 1."""
    numbers = coerce_numbers(cells).dropna()
    return bool(numbers.between(0, 1).all() and not numbers.isin([0, 1]).all())


def _parse_trial_field(file: str, field: str, cells: pd.Series) -> pd.Series:
    if cells.dtype == float:  # already converted, together with the fixation times
        return cells
    cells = cells.mask(cells.isin(UNSET_VALUES))
    if field in ("response", "block"):
        return cells
    if field == "correct" and not has_partial_credit(cells):
        return parse_outcomes(file, cells)
    numbers = NumberReader(file, commas_are_decimal=True)(cells.to_frame()).iloc[:, 0]
    if field.endswith("_ms"):
        return numbers * MILLISECONDS_PER_UNIT[parse_unit(str(cells.name)) or "ms"]
    return numbers


def add_constants(cells: pd.DataFrame, constants: Mapping[str, str]) -> pd.DataFrame:
    return cells.assign(**{name: text for name, text in constants.items() if name not in cells})
