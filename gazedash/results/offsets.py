"""Calibration offsets of a run: their table, summary and methods sentence."""

import numpy as np
import pandas as pd

from gazedash.analysis import offsets
from gazedash.analysis.offsets import Offsets
from gazedash.formatting import format_count, format_list, join_sentences
from gazedash.results.analysis import Summary
from gazedash.results.frames import (
    sort_naturally,
)
from gazedash.results.run import Run
from gazedash.study import Study, apply_settings

COLUMNS = {
    "dx": "Pixels to add to x so that the participant's fixations best match the others'.",
    "dy": "Pixels to add to y, which runs downwards.",
    "flagged": "Whether the offset is large and stands out from the others'. Only these are "
    "corrected.",
}


def get_uncorrected_study(run: Run) -> Study:
    """Return `run.study` before offset correction. It has the same participants, in order."""
    return apply_settings(run.full_study, run.settings)


def check_offset_requirements(run: Run) -> None:
    offsets.check_offset_inputs(get_uncorrected_study(run).gaze)


def get_offsets(run: Run) -> Offsets:
    check_offset_requirements(run)
    return run.cache_on_disk(offsets.estimate_offsets)(get_uncorrected_study(run).gaze)


def build_offsets_table(run: Run) -> pd.DataFrame:
    study, estimate = get_uncorrected_study(run), get_offsets(run)
    dx, dy = estimate.shifts.T
    columns = {"dx": dx, "dy": dy, "flagged": estimate.is_flagged}
    table = pd.DataFrame(columns, pd.Index(study.participant_ids, name="participant"))
    return sort_naturally(table[study.gaze.has_gaze].reset_index(), "participant")


def summarize_offsets(run: Run) -> Summary:
    study, table = get_uncorrected_study(run), build_offsets_table(run)
    flagged_ids = table.loc[table["flagged"], "participant"]
    if flagged_ids.empty:
        return Summary("Nobody's gaze stands out as shifted.")
    is_corrected = run.settings.correct_offsets
    text = (
        f"Gaze is shifted for {len(flagged_ids):,} of {format_count(len(table), 'participant')} "
        f"({format_list(flagged_ids, 6)}). "
    )
    text += "It is corrected on every page." if is_corrected else "It is not corrected."
    lacks_outlines = study.has_aoi_column and study.aois["shape"].isna().all()
    note = join_sentences(
        "A participant who looks elsewhere by choice can also be flagged.",
        "AOIs have no outlines, so a correction changes positions only." if lacks_outlines else "",
    )
    return Summary(text, "plain" if is_corrected else "caution", note=note)


def describe_offset_correction(run: Run) -> str:
    """Return the sentences for the methods text; "" unless `correct_offsets` is set."""
    if not run.settings.correct_offsets:
        return ""
    gaze = run.study.gaze  # computes the estimate synchronously, so the next line is a cache hit
    estimate = get_offsets(run)
    text = (
        "Each participant's calibration offset was estimated, without any outcome, as the shift "
        "that maximised the likelihood of their fixations under the other participants' kernel "
        "density, over all items."
    )
    if not estimate.is_flagged.any():
        return f"{text} None stood out, so no gaze was shifted."
    distance = np.median(np.hypot(*estimate.shifts[estimate.is_flagged].T))
    return (
        f"{text} It stood out for {estimate.is_flagged.sum():,} of "
        f"{format_count(int(gaze.has_gaze.sum()), 'participant')} (median {distance:.0f} pixels), "
        "whose fixations were shifted by it and, where AOIs had outlines, assigned to them again."
    )
