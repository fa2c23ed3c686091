"""Counts, tracking quality and exclusions."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from gazedash.analysis.descriptives import count_trials_and_fixations
from gazedash.formatting import format_count, format_number
from gazedash.results.analysis import Summary
from gazedash.results.frames import (
    sort_naturally,
)
from gazedash.results.run import Run
from gazedash.study import Study, get_exclusion_reasons
from gazedash.study.quality import (
    find_duplicate_participants,
    find_incomplete_participants,
    find_overlapping_participants,
    find_session_ids,
)
from gazedash.study.selection import apply_filters

LOW_TRACKING_FACTOR = 0.75  # of the median tracking ratio, under which the summary warns
MAX_FIXATION_SHARE = 0.05  # dropped or off the screen, over which the summary warns
MAX_LISTED_WARNINGS = 5

COLUMNS = {
    "tracking_ratio": "The tracking_ratio column of trials.csv, or else fixation time over trial "
    "time. It describes whole trials.",
}


def count_contents(study: Study) -> dict[str, int]:
    """Return the rows of `study_counts`. Those that do not apply to the study are absent."""
    gaze, is_attempted = study.gaze, np.isfinite(study.outcomes)
    counts = {
        "people": len(study.participant_ids),
        "items": len(study.items),
        "trials with gaze": gaze.n_trials,
        "fixations": len(gaze.x),
    }
    if gaze.screen is not None and gaze.has_positions:
        counts["fixations off the screen"] = gaze.off_screen
    counts["people with no fixations"] = int((~gaze.has_gaze).sum())
    if is_attempted.any():
        counts["people with no score"] = int(np.isnan(study.scores).sum())
        counts["trials with an outcome"] = int(is_attempted.sum())
    return counts | {"measures": len(study.measures.columns)}


def compute_median_tracking_ratio(study: Study) -> float:
    """Return the median over the participants who have a ratio; NaN if none has."""
    return float(pd.Series(study.tracking_ratio).median())


def summarize_quality(run: Run) -> Summary:
    study, counts = run.study, count_contents(run.study)
    excluded_count = len(get_exclusion_reasons(run.full_study, run.settings))
    text = (
        f"{format_count(int(study.gaze.has_gaze.sum()), 'participant')} made "
        f"{format_count(counts['fixations'], 'fixation')} on "
        f"{format_count(counts['items'], 'item')}"
        f"{f', after excluding {excluded_count:,}' if excluded_count else ''}. "
    )
    warnings = _list_warnings(run)
    if len(warnings) > MAX_LISTED_WARNINGS:
        warnings[MAX_LISTED_WARNINGS:] = [f"and {len(warnings) - MAX_LISTED_WARNINGS} more"]
    if warnings:
        text += f"Worth a look: {'; '.join(warnings)}."
    elif np.isfinite(study.tracking_ratio).any():
        text += "Nobody's tracking stands out as poor."
    else:
        text += "Without trial times, the quality of tracking cannot be judged."
    note = (
        f"Reading the files left {format_count(len(study.notes), 'note')}." if study.notes else ""
    )
    return Summary(text, "caution" if warnings else "plain", note=note)


def build_counts_table(run: Run) -> pd.DataFrame:
    recorded, analyzed = count_contents(run.full_study), count_contents(run.study)
    rows = [(name, count, analyzed.get(name, 0)) for name, count in recorded.items()]
    rows += [(f"fixations dropped: {reason}", n, 0) for reason, n in run.full_study.dropped.items()]
    return pd.DataFrame(rows, columns=["what", "recorded", "analysed"])


def build_notes_table(run: Run) -> pd.DataFrame:
    return pd.DataFrame({"note": run.full_study.notes})


def build_tracking_table(run: Run) -> pd.DataFrame:
    """List the participants of the selected trials, with those who are excluded."""
    study = apply_filters(run.full_study, run.settings)
    reasons = get_exclusion_reasons(run.full_study, run.settings)
    trial_counts, fixation_counts = count_trials_and_fixations(study.gaze)
    columns = {
        "tracking_ratio": study.tracking_ratio,
        "trials": trial_counts,
        "fixations": fixation_counts,
        "excluded": [name in reasons for name in study.participant_ids],
    }
    table = pd.DataFrame(columns, pd.Index(study.participant_ids, name="participant"))
    return sort_naturally(table.reset_index(), "participant")


def build_exclusions_table(run: Run) -> pd.DataFrame:
    reasons = get_exclusion_reasons(run.full_study, run.settings)
    return pd.DataFrame(reasons.items(), columns=["participant", "reason"])


def _list_warnings(run: Run) -> list[str]:
    """List what is doubtful among the analyzed participants, gravest first and without ids."""
    study, full_study = run.study, run.full_study
    gaze, ratio = study.gaze, study.tracking_ratio
    analyzed_ids = set(study.participant_ids)

    def count_members(id_sets: Iterable[list[str]]) -> int:
        analyzed_sets = [analyzed_ids.intersection(ids) for ids in id_sets]
        return len({name for ids in analyzed_sets if len(ids) > 1 for name in ids})

    copies = find_duplicate_participants(full_study) + find_overlapping_participants(full_study)
    sessions = [] if run.settings.cluster_column else find_session_ids(study)
    threshold = LOW_TRACKING_FACTOR * compute_median_tracking_ratio(study)
    lacks_score = gaze.has_gaze & np.isnan(study.scores) & np.isfinite(study.outcomes).any()
    participant_counts = {
        "duplicated scanpaths": count_members(copies),
        "ids that look like sessions": count_members(sessions),
        "far fewer trials than the rest": len(find_incomplete_participants(study)),
        f"a tracking ratio under {format_number(threshold)}": int((ratio < threshold).sum()),
        "more fixation time than trial time": int((ratio > 1).sum()),
        "no fixations": int((~gaze.has_gaze).sum()),
        "no outcome": int(lacks_score.sum()),
    }
    dropped_count = sum(full_study.dropped.values())
    fixation_shares = {
        "were dropped": dropped_count / (dropped_count + len(full_study.gaze.x)),
        "are off the screen": gaze.off_screen / len(gaze.x),
    }
    return [
        f"{format_count(count, 'participant has', 'participants have')} {problem}"
        for problem, count in participant_counts.items()
        if count
    ] + [
        f"{share:.0%} of fixations {problem}"
        for problem, share in fixation_shares.items()
        if share > MAX_FIXATION_SHARE
    ]
