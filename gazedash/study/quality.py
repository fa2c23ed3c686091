"""Data-quality warnings: what a study may contain, but more often by mistake than by design."""

import re
import unicodedata
import warnings
from collections.abc import Hashable, Iterable, Mapping
from weakref import WeakKeyDictionary

import numpy as np

from gazedash.arrays import Ints
from gazedash.formatting import format_count, format_list, make_natural_sort_key
from gazedash.study.clusters import MIN_OVERLAP_SHARE, find_near_duplicates
from gazedash.study.gaze import Gaze
from gazedash.study.ids import normalize_id
from gazedash.study.model import Study

MAX_COMPARED_AOI_NAMES = 24  # more are the words of a text, where `The` and `the` do differ
MAX_TRIAL_SHARE = 0.6  # of the median participant's trials, at or under which one has far fewer
MAX_SESSIONS = 6  # more ids with one stem are the members of a group
SESSION_WORDS = "pre|post|test|retest|baseline|follow[ _-]?up|copy|redo|repeat"
# The suffix of an id such as P01_s2, 7b, 007-2, anna_pre, sub-01_ses-2 or P01 (1).
SESSION_SUFFIX = re.compile(
    rf"(?i)((?<=\d)[ _.-]*([a-d]|[stvrdw][ _-]?\d{{1,2}}|{SESSION_WORDS})|(?<=\d)[ _.-]0?\d"
    rf"|[ _.-]+({SESSION_WORDS})| ?\(\d\)"
    r"|(?<=[^ _.-])[ _.-]*(ses|sess|session|visit|day|time|wave|run|part)[ _-]?\d{1,2})$"
)

_overlaps_by_gaze: WeakKeyDictionary[Gaze, Ints] = WeakKeyDictionary()


class DataQualityWarning(UserWarning):
    """Data that are valid but probably unintended. `Study.notes` holds the same messages."""


def emit_quality_warnings(messages: Iterable[str], stacklevel: int) -> None:
    """Warn of each message. `stacklevel` counts from the caller, as in `warnings.warn`."""
    for message in messages:
        warnings.warn(message, DataQualityWarning, stacklevel=stacklevel + 1)


def collect_quality_warnings(study: Study) -> list[str]:
    return [
        *_check_timing(study.gaze),
        *_check_units(study.gaze),
        *_check_similar_names(study),
        *_check_participants(study),
    ]


def find_duplicate_participants(study: Study) -> list[list[str]]:
    """Return the sets of ids with the same gaze, in a study to which no setting was applied."""
    gaze = study.gaze
    clusters = zip(study.participant_ids, gaze.cluster.tolist(), gaze.has_gaze, strict=True)
    return _group_ids({name: cluster for name, cluster, has_gaze in clusters if has_gaze})


def find_overlapping_participants(study: Study) -> list[list[str]]:
    """Return the pairs of ids that share many scanpaths, but too few to be in one cluster."""
    gaze = study.gaze
    return sorted(
        sorted((study.participant_ids[index] for index in pair), key=make_natural_sort_key)
        for pair in _find_overlaps(gaze)
        if gaze.cluster[pair[0]] != gaze.cluster[pair[1]]
    )


def find_session_ids(study: Study) -> list[list[str]]:
    """Return the sets of ids that differ only in a suffix such as _s1 and _s2."""
    stems = {name: SESSION_SUFFIX.sub("", name).casefold() for name in study.participant_ids}
    return [ids for ids in _group_ids(stems) if len(ids) <= MAX_SESSIONS]


def find_incomplete_participants(study: Study) -> dict[str, int]:
    """Return the trial count of each participant with gaze, but on far fewer trials than most."""
    counts = np.bincount(study.gaze.trial_participant, minlength=len(study.participant_ids))
    median = np.median(counts[counts > 0])
    indices = np.flatnonzero((counts > 0) & (counts <= min(MAX_TRIAL_SHARE * median, median - 2)))
    ids = {study.participant_ids[index]: int(counts[index]) for index in indices}
    return {name: ids[name] for name in sorted(ids, key=make_natural_sort_key)}


def _find_overlaps(gaze: Gaze) -> Ints:
    if gaze not in _overlaps_by_gaze:
        _overlaps_by_gaze[gaze] = find_near_duplicates(gaze, MIN_OVERLAP_SHARE)
    return _overlaps_by_gaze[gaze]


def _group_ids(keys_by_id: Mapping[str, Hashable]) -> list[list[str]]:
    ids_by_key: dict[Hashable, list[str]] = {}
    for name in sorted(keys_by_id, key=make_natural_sort_key):
        ids_by_key.setdefault(keys_by_id[name], []).append(name)
    return [ids for ids in ids_by_key.values() if len(ids) > 1]


def _check_participants(study: Study) -> list[str]:
    messages = []
    if duplicates := find_duplicate_participants(study):
        messages.append(
            "Duplicated participants, whose gaze is identical or nearly so: "
            f"{format_list((' = '.join(ids) for ids in duplicates), 10)}. Copies share a fold and "
            "never predict each other, but each still counts in n. Exclude all but one of each."
        )
    if overlaps := find_overlapping_participants(study):
        messages.append(
            "Participants who share some scanpaths, fixation for fixation, but differ in others: "
            f"{format_list((' and '.join(ids) for ids in overlaps), 10)}. Were their files mixed? "
            "They count as independent unless one is excluded, or cluster_column joins them."
        )
    if not study.config.settings.cluster_column and (sessions := find_session_ids(study)):
        messages.append(
            "Ids that look like sessions of one participant: "
            f"{format_list((' + '.join(ids) for ids in sessions), 6)}. If they are, one session "
            "would predict the other: add a column to participants.csv that names the participant, "
            "and set cluster_column to it."
        )
    if incomplete := find_incomplete_participants(study):
        trial_counts = np.bincount(study.gaze.trial_participant)
        messages.append(
            f"{format_count(len(incomplete), 'participant has', 'participants have')} far fewer "
            f"trials than the median of {np.median(trial_counts[trial_counts > 0]):g}: "
            f"{format_list((f'{name} ({count})' for name, count in incomplete.items()), 10)}. A "
            "few unfinished sessions can create a correlation; consider excluding them."
        )
    return messages


def _check_timing(gaze: Gaze) -> list[str]:
    messages = []
    trial_ends = gaze.offsets[1:-1] - 1
    has_same_start = gaze.start_ms[1:] == gaze.start_ms[:-1]
    has_same_start[trial_ends] = False
    repeats = np.flatnonzero(has_same_start)
    for values in (gaze.duration_ms, gaze.aoi, *((gaze.x, gaze.y) if gaze.has_positions else ())):
        repeats = repeats[values[repeats] == values[repeats + 1]]
    if len(repeats):
        messages.append(
            f"fixations.csv: {format_count(len(repeats), 'row repeats', 'rows repeat')} another "
            "exactly. All are kept; delete the repeats if a file was added twice."
        )
    overlaps_next = np.diff(gaze.start_ms) < gaze.duration_ms[:-1] / 2
    overlaps_next[trial_ends] = overlaps_next[repeats] = False
    if gaze.has_durations and (count := int(overlaps_next.sum())) > len(overlaps_next) / 4:
        messages.append(
            f"fixations.csv: {format_count(count, 'fixation begins', 'fixations begin')} well "
            "before the last has ended. Are two eyes or two viewings mixed, or is start_ms in "
            "other units?"
        )
    if gaze.has_durations and np.isfinite(gaze.onset_ms).any():
        count = int((gaze.time_from_onset_ms + gaze.duration_ms <= 0).sum())
        if count:
            messages.append(
                f"fixations.csv: {format_count(count, 'fixation ends', 'fixations end')} before "
                "the trial's onset_ms. All are kept; set window_start_ms to 0 to drop them."
            )
    return messages


def _check_units(gaze: Gaze) -> list[str]:
    messages = []
    if gaze.has_durations and gaze.duration_ms.max() < 20 and np.ptp(gaze.duration_ms) > 0:
        messages.append("fixations.csv: every duration_ms is under 20. Are they seconds?")
    if gaze.screen and min(gaze.screen) > 10 and gaze.has_positions:
        pixel_like_count = np.count_nonzero((gaze.x > 2) | (gaze.y > 2))
        if pixel_like_count < len(gaze.x) / 100:
            messages.append(
                "fixations.csv: x and y look like fractions of the screen. Give pixels."
            )
    return messages


def _check_similar_names(study: Study) -> list[str]:
    names_by_kind = {
        "participants": study.participant_ids,
        "items": study.items,
        "blocks": study.blocks.names,
    }
    for name, labels in study.conditions.items():
        if name != "block" and not labels.is_numeric:
            names_by_kind[f"levels of {name}"] = labels.names
    if len(study.gaze.aoi_names) <= MAX_COMPARED_AOI_NAMES:
        names_by_kind["AOIs"] = study.gaze.aoi_names
    messages = []
    for kind, names in names_by_kind.items():
        names_by_key: dict[str, str] = {}
        for name in sorted(names):
            key = normalize_id(unicodedata.normalize("NFKC", name).rstrip("."))
            if (similar_name := names_by_key.setdefault(key, name)) != name:
                messages.append(
                    f"{similar_name!r} and {name!r} count as two {kind}. If they are one, write "
                    "them alike."
                )
                break
    return messages
