"""Apply and describe the settings that define the analyzed data."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

import numpy as np

from gazedash.errors import Unavailable
from gazedash.formatting import format_count, format_list, join_words, make_natural_sort_key
from gazedash.settings import Settings
from gazedash.study.clusters import find_equal_code_pairs, merge_clusters
from gazedash.study.identifiers import find_identifier_columns
from gazedash.study.model import Study
from gazedash.study.where import parse_conditions, resolve_column

FILTER_SETTINGS = (
    "where",
    "min_duration_ms",
    "max_duration_ms",
    "window_start_ms",
    "window_end_ms",
)
SELECTION_SETTINGS = (
    "exclude",
    "min_tracking",
    *FILTER_SETTINGS,
    "cluster_column",
    "score_aggregation",
)


def apply_settings(study: Study, settings: Settings) -> Study:
    """Apply the `SELECTION_SETTINGS`: filters, then exclusions, clusters and score aggregation.

    Returns `study` itself if none has an effect, and one memoized object for equal values.
    """
    return _apply_settings(study, _extract_settings(settings, SELECTION_SETTINGS))


def apply_filters(study: Study, settings: Settings) -> Study:
    """Apply only the `FILTER_SETTINGS`, memoized. Exclusions are decided on the result."""
    return _apply_filters(study, _extract_settings(settings, FILTER_SETTINGS))


def get_cluster_column(study: Study, settings: Settings) -> str | None:
    """Return the setting `cluster_column` as the study spells it. Raises InputError if unknown."""
    if not settings.cluster_column:
        return None
    columns = [*study.participant_labels, *study.measures]
    return resolve_column("cluster_column", settings.cluster_column, columns)


def get_exclusion_reasons(study: Study, settings: Settings) -> dict[str, str]:
    """Return the reason for each participant of the full `study` that `settings` exclude.

    A participant whose tracking ratio is unknown is not excluded by `min_tracking`.
    """
    study = apply_filters(study, settings)
    reasons = {
        participant_id: f"tracking ratio {ratio:.3f} is under {settings.min_tracking:g}"
        for participant_id, ratio in zip(study.participant_ids, study.tracking_ratio, strict=True)
        if ratio < settings.min_tracking
    }
    reasons |= dict.fromkeys(set(settings.exclude) & set(study.participant_ids), "excluded by name")
    return {name: reasons[name] for name in sorted(reasons, key=make_natural_sort_key)}


def describe_selection(full: Study, selected: Study, settings: Settings) -> str:
    """Describe the filters and exclusions and what they leave, without participant ids.

    Returns "" if `settings` select everything.
    """
    parts = []
    for column, values in parse_conditions(full, settings.where):
        if column == "participant" or column in find_identifier_columns(full):
            parts.append(format_count(len(values), "value") + f" of {column}")
        else:
            parts.append(
                f"{column} = {' or '.join(values) if len(values) < 4 else format_list(values)}"
            )
    minimum, maximum = settings.min_duration_ms, settings.max_duration_ms
    if minimum is not None and maximum is not None:
        parts.append(f"fixations of {minimum:,g} to {maximum:,g} ms")
    elif minimum is not None:
        parts.append(f"fixations of at least {minimum:,g} ms")
    elif maximum is not None:
        parts.append(f"fixations of at most {maximum:,g} ms")
    start, end = settings.window_start_ms, settings.window_end_ms
    if end is not None:
        parts.append(f"{start or 0:,g} to {end:,g} ms from the stimulus onset")
    elif start is not None:
        parts.append(f"{start:,g} ms from the stimulus onset onwards")
    sentences = [f"Selected: {'; '.join(parts)}."] if parts else []
    if excluded_count := len(get_exclusion_reasons(full, settings)):
        sentences.append(
            f"{format_count(excluded_count, 'participant is', 'participants are')} excluded."
        )
    if not sentences:
        return ""
    remainders = [
        f"{count:,} of {format_count(total, noun)}"
        for noun, count, total in zip(
            ("participant", "item", "trial", "fixation"),
            _count_gaze(selected),
            _count_gaze(full),
            strict=True,
        )
    ]
    return " ".join([*sentences, f"This leaves {join_words(remainders)}."])


def _extract_settings(settings: Settings, names: Iterable[str]) -> Settings:
    return Settings(**{name: getattr(settings, name) for name in names})


@lru_cache(maxsize=4)
def _apply_filters(study: Study, settings: Settings) -> Study:
    return study.select(**{name: getattr(settings, name) for name in FILTER_SETTINGS})


@lru_cache(maxsize=4)
def _apply_settings(full_study: Study, settings: Settings) -> Study:
    study = apply_filters(full_study, settings)
    if reasons := get_exclusion_reasons(full_study, settings):
        participant_mask = np.array([name not in reasons for name in study.participant_ids])
        if not (participant_mask & study.gaze.has_gaze).any():
            raise Unavailable(
                "Everyone is excluded. Lower the tracking threshold, or exclude fewer participants."
            )
        study = study.select_participants(participant_mask)
    if column := get_cluster_column(study, settings):
        pairs = find_equal_code_pairs(study.get_participant_labels(column).codes)
        study = replace(study, gaze=merge_clusters(study.gaze, pairs))
    if settings.score_aggregation != study.score_aggregation:
        study = replace(study, score_aggregation=settings.score_aggregation)
    return study


def _count_gaze(study: Study) -> tuple[int, int, int, int]:
    gaze = study.gaze
    return int(gaze.has_gaze.sum()), len(np.unique(gaze.trial_item)), gaze.n_trials, len(gaze.x)
