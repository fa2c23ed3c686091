"""Combination of the recordings of many files into the tables of one study."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gazedash.arrays import Ints
from gazedash.errors import InputError
from gazedash.formatting import format_count, format_list
from gazedash.readers.aoi_labels import select_innermost_aois
from gazedash.readers.duplicates import find_duplicate_viewings
from gazedash.readers.formats.eyelink import UNSET_VALUES
from gazedash.readers.options import TRIAL_FIELDS, Size
from gazedash.readers.recording import Recording
from gazedash.readers.samples.detector import describe_detection
from gazedash.readers.units import convert_to_pixels
from gazedash.readers.variables import select_variables, split_participant_variables
from gazedash.study import Config, Tables
from gazedash.study.geometry import BOX, TIME_LIMITS
from gazedash.study.validation import FIXATION_NUMBERS, TRIAL, convert_to_labels

MAX_FIXATIONS = 50_000_000


@dataclass
class MergeResult:
    tables: Tables
    viewings: pd.DataFrame  # those that were kept, with their final item names
    all_items: tuple[str, ...]  # including the skipped items
    excluded: Counter[str]
    notes: list[str]


def merge_recordings(
    recordings: Sequence[Recording],
    viewings: pd.DataFrame,
    screen: Size | None,
    skipped_items: Collection[str],
) -> MergeResult:
    """`viewings` is the result of `naming.combine_viewings`."""
    if (total := sum(len(recording.fixations) for recording in recordings)) > MAX_FIXATIONS:
        raise InputError(
            f"{total:,} fixations are over the limit of {MAX_FIXATIONS:,}. Split the study."
        )
    notes: list[str] = []
    excluded = sum((recording.excluded for recording in recordings), Counter[str]())
    offsets = np.cumsum([0, *(len(recording.viewings) for recording in recordings)])[:-1]
    fixations = pd.concat(
        [_convert_fixations(r, screen, n) for r, n in zip(recordings, offsets, strict=True)],
        ignore_index=True,
    )
    lengths = np.bincount(fixations["viewing"], minlength=len(viewings))

    is_duplicate = find_duplicate_viewings(viewings, fixations)
    viewings = viewings[~is_duplicate]
    viewings = viewings.assign(item=_rename_repeated_items(viewings, notes))
    all_items = tuple(sorted(viewings["item"].unique()))
    if unknown_items := set(skipped_items) - set(all_items):
        raise InputError(
            f"There is no item {format_list(sorted(unknown_items))} to leave out. "
            f"The items are: {format_list(all_items, 30)}."
        )
    stimuli = viewings["item"].str.replace(r"#\d+$", "", regex=True)
    is_skipped = viewings["item"].isin(skipped_items) | stimuli.isin(skipped_items)
    excluded += {
        "that another file holds too": int(lengths[is_duplicate].sum()),
        "on items that you left out": int(lengths[viewings.index[is_skipped]].sum()),
    }
    viewings = viewings[~is_skipped]
    if (fixations := fixations[fixations["viewing"].isin(viewings.index)]).empty:
        raise InputError("Every item is left out. Keep at least one.")

    detection = describe_detection([r.detector for r in recordings if r.detector])
    tables = Tables(
        _build_fixation_table(fixations, viewings, notes),
        *_build_trial_tables(recordings, viewings, notes),
        aois=_build_aoi_table(recordings, offsets, viewings),
        config=Config(screen=screen, fixation_detection=detection),
    )
    return MergeResult(tables, viewings, all_items, excluded, notes)


def unify_outcomes(trials: pd.DataFrame) -> pd.DataFrame:
    """Keep one outcome column. Beside graded outcomes, right and wrong are 1 and 0 points."""
    if not {"correct", "points"} <= {*trials} or not trials["points"].count():
        return trials
    if (trials["correct"].notna() | trials["points"].isna()).all():
        return trials  # every graded trial is also marked, so both columns are complete
    return trials.assign(points=trials["points"].fillna(trials["correct"])).drop(columns="correct")


def _convert_fixations(recording: Recording, screen: Size | None, offset: int) -> pd.DataFrame:
    table = recording.fixations.assign(viewing=recording.fixations["viewing"] + offset)
    if screen and "x" in table:
        x, y = table["x"].to_numpy(), table["y"].to_numpy()
        table["x"], table["y"] = convert_to_pixels(x, y, recording.coordinates, screen)
    return table


def _rename_repeated_items(viewings: pd.DataFrame, notes: list[str]) -> pd.Series:
    """Rename a participant's second viewing of `scene` to `scene#2`."""
    items = viewings["item"]
    while (count := items.groupby([viewings["participant"], items]).cumcount() + 1).max() > 1:
        items = items.mask(count > 1, items + "#" + count.astype("str"))
    if len(renamed := items[items != viewings["item"]]):
        notes.append(
            f"{format_count(len(renamed), 'trial shows', 'trials show')} an item that the "
            "participant had seen before. Such a viewing is an item of its own "
            f"({format_list(renamed.unique(), 3)})."
        )
    return items


def _build_fixation_table(
    fixations: pd.DataFrame, viewings: pd.DataFrame, notes: list[str]
) -> pd.DataFrame:
    rows = viewings.index.get_indexer(fixations["viewing"])
    table = pd.DataFrame(
        {name: convert_to_labels(viewings[name])[rows].remove_unused_categories() for name in TRIAL}
    )
    for name in FIXATION_NUMBERS:
        if name in fixations and fixations[name].notna().any():
            table[name] = fixations[name].to_numpy(float)
    if "aoi" in fixations and fixations["aoi"].notna().any():
        labels, count = select_innermost_aois(
            table["item"], fixations["aoi"].reset_index(drop=True)
        )
        table["aoi"] = convert_to_labels(labels)
        if count:
            notes.append(
                f"{format_count(count, 'fixation')} in several AOIs at once went to the one that "
                "is hit least, which is taken to be the smallest."
            )
    return table


def _build_trial_tables(
    recordings: Sequence[Recording], viewings: pd.DataFrame, notes: list[str]
) -> tuple[pd.DataFrame | None, pd.DataFrame | None]:
    """Return the trials and the participants tables; None for one that would hold only ids."""
    fields = viewings.filter([*TRIAL_FIELDS, "tracking_ratio"]).dropna(axis=1, how="all")
    variables = pd.concat(
        [r.variables.reindex(r.viewings.index) for r in recordings], ignore_index=True
    ).loc[viewings.index]
    variables = select_variables(variables.mask(variables.isin(UNSET_VALUES)))
    variables, participants = split_participant_variables(variables, viewings["participant"])
    if len(variables.columns):
        notes.append(f"Trial variables from the exports: {format_list(variables.columns, 20)}.")
    trials = unify_outcomes(pd.concat([viewings[TRIAL], fields, variables], axis=1))
    return trials.reset_index(drop=True) if len(trials.columns) > 2 else None, participants


def _build_aoi_table(
    recordings: Sequence[Recording], offsets: Ints, viewings: pd.DataFrame
) -> pd.DataFrame | None:
    """Return shared rows for an AOI that is the same for all, and else rows per participant."""
    tables = [
        recording.aois.assign(viewing=recording.aois["viewing"] + offset)
        for recording, offset in zip(recordings, offsets, strict=True)
        if recording.aois is not None
    ]
    if not tables:
        return None
    aois = pd.concat(tables, ignore_index=True).join(viewings[TRIAL], on="viewing", how="inner")
    if aois.empty:
        return None
    outline = ["item", "aoi", *BOX, "shape", "points", *TIME_LIMITS]
    outline_counts = aois.groupby(outline, dropna=False)["viewing"].transform("nunique")
    is_shared = outline_counts == aois.groupby("item")["viewing"].transform("nunique")
    is_shared = is_shared.groupby([aois["item"], aois["aoi"]]).transform("all")
    aois["participant"] = aois["participant"].mask(is_shared)
    table = aois[[*outline, "participant"]].drop_duplicates().reset_index(drop=True)
    return table.dropna(axis=1, how="all")
