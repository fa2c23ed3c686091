"""Filter a study's trials and fixations by conditions, durations and a time window."""

from dataclasses import replace
from numbers import Real

import msgspec
import numpy as np
import pandas as pd

from gazedash.arrays import Bools, Floats
from gazedash.errors import InputError, Unavailable
from gazedash.study.assemble import build_study
from gazedash.study.geometry import TIME_LIMITS
from gazedash.study.model import Study, Tables, Where
from gazedash.study.where import get_filter_labels, parse_conditions

Bounds = tuple[float | None, float | None]
NO_BOUNDS: Bounds = (None, None)


def select_data(study: Study, where: Where, duration_bounds: Bounds, window: Bounds) -> Study:
    """Implement `Study.select`: filter the study's tables, and build it again."""
    conditions = parse_conditions(study, where)
    _check_bounds(study, ("min_duration_ms", "max_duration_ms"), duration_bounds)
    _check_bounds(study, ("window_start_ms", "window_end_ms"), window)
    if not conditions and duration_bounds == window == NO_BOUNDS:
        return study

    participant_mask = np.ones(len(study.participant_ids), bool)
    trial_mask = np.ones(study.outcomes.shape, bool)
    for column, values in conditions:
        labels = get_filter_labels(study, column)
        is_match = np.isin(labels.codes, pd.Index(labels.names).get_indexer(values))
        if is_match.ndim == 1:
            participant_mask &= is_match
        else:
            trial_mask &= is_match
    trial_mask &= participant_mask[:, None]

    # Times count from the whole trial's onset, which must be stated once its start can be cut.
    has_timed_aois = study.aois[TIME_LIMITS].notna().any(axis=None)
    source = _make_onsets_explicit(study) if window[0] or has_timed_aois else study
    tables = source.to_tables()
    fixations = _filter_fixations(source, tables.fixations, trial_mask, duration_bounds, window)
    if fixations.empty:
        raise Unavailable(
            "The selection leaves no fixations. Remove a condition, or widen the time window or "
            "the duration bounds. To keep several values of a column, write COLUMN=A,B."
        )
    tables = _filter_tables(
        study, replace(tables, fixations=fixations), participant_mask, trial_mask
    )
    selected = build_study(tables)

    participant_index = pd.Index(study.participant_ids).get_indexer(selected.participant_ids)
    item_index = pd.Index(study.items).get_indexer(selected.items)
    return replace(
        selected,
        config=study.config,
        measures=_restore_configured_measures(study, selected.measures),
        fixated_ms=study.fixated_ms[np.ix_(participant_index, item_index)],
        dropped=study.dropped,
        notes=study.notes,
        stimuli={item: study.stimuli[item] for item in selected.items if item in study.stimuli},
        directory=study.directory,
        score_aggregation=study.score_aggregation,
    )


def _check_bounds(study: Study, names: tuple[str, str], bounds: Bounds) -> None:
    for name, bound in zip(names, bounds, strict=True):
        if bound is None:
            continue
        if not isinstance(bound, Real) or not bound >= 0:
            raise InputError(f"{name} must be a number of at least 0; got {bound!r}.")
        if not study.gaze.has_durations:
            raise InputError(f"{name} needs the column duration_ms in fixations.csv.")
    low, high = bounds
    if low is not None and high is not None and low > high:
        raise InputError(f"{names[0]} ({low:g}) must not exceed {names[1]} ({high:g}).")


def _make_onsets_explicit(study: Study) -> Study:
    """Return `study` with an explicit start for every fixation and onset for every trial."""
    gaze = study.gaze
    first_start_ms = gaze.start_ms[gaze.offsets[:-1]]
    onset_ms = np.where(np.isnan(gaze.onset_ms), first_start_ms, gaze.onset_ms)
    lacks_start = np.isnan(gaze.sum_per_trial(gaze.start_ms))
    start_ms = np.where(
        gaze.expand_to_fixations(lacks_start), gaze.time_from_onset_ms, gaze.start_ms
    )
    return replace(
        study,
        gaze=replace(gaze, start_ms=start_ms, onset_ms=np.where(lacks_start, 0.0, onset_ms)),
        fixation_columns=tuple(dict.fromkeys([*study.fixation_columns, "start_ms"])),
        has_trial_row=study.has_trial_row | (gaze.trial_index >= 0),
    )


def _filter_fixations(
    study: Study,
    fixations: pd.DataFrame,
    trial_mask: Bools,
    duration_bounds: Bounds,
    window: Bounds,
) -> pd.DataFrame:
    gaze = study.gaze
    mask = gaze.expand_to_fixations(trial_mask[gaze.trial_participant, gaze.trial_item])
    minimum, maximum = _fill_bounds(duration_bounds)
    mask &= (minimum <= gaze.duration_ms) & (gaze.duration_ms <= maximum)
    if window != NO_BOUNDS:
        start, end = _fill_bounds(window)
        time_ms = gaze.time_from_onset_ms
        clipped_start_ms: Floats = np.maximum(time_ms, start)
        clipped_end_ms: Floats = np.minimum(time_ms + gaze.duration_ms, end)
        mask &= clipped_end_ms > clipped_start_ms
        is_clipped = (time_ms < start) | (time_ms + gaze.duration_ms > end)
        clipped_duration_ms = clipped_end_ms - clipped_start_ms
        fixations["duration_ms"] = np.where(is_clipped, clipped_duration_ms, gaze.duration_ms)
        if "start_ms" in fixations:
            fixations["start_ms"] = gaze.start_ms + (clipped_start_ms - time_ms)
    return fixations[mask]


def _fill_bounds(bounds: Bounds) -> tuple[float, float]:
    low, high = bounds
    return -np.inf if low is None else low, np.inf if high is None else high


def _filter_tables(
    study: Study, tables: Tables, participant_mask: Bools, trial_mask: Bools
) -> Tables:
    """Filter every table but the fixations."""
    participant_ids, items = pd.Index(study.participant_ids), pd.Index(study.items)
    trials, participants, aois = tables.trials, tables.participants, tables.aois
    selected_items = set(tables.fixations["item"].unique())
    if trials is not None:
        cells = (
            participant_ids.get_indexer(trials["participant"]),
            items.get_indexer(trials["item"]),
        )
        trials = trials[trial_mask[cells]]
        selected_items |= set(trials["item"].unique())
    if participants is not None:
        participants = participants[participant_mask]
    if aois is not None:
        aois = aois[
            ~aois["item"].isin(set(items) - selected_items)
            & ~aois["participant"].isin(participant_ids[~participant_mask])
        ]
    # Missing codes were masked on the full study, and must not be detected again on a subset.
    config = msgspec.structs.replace(
        study.config, screen=study.gaze.screen, missing_codes=dict.fromkeys(study.measures, ())
    )
    return replace(tables, trials=trials, participants=participants, aois=aois, config=config)


def _restore_configured_measures(study: Study, measures: pd.DataFrame) -> pd.DataFrame:
    """Keep a two-level group that the selection made constant, if study.toml refers to it."""
    config = study.config
    for names in (config.lower_is_better, *config.groups.values(), *config.factors.values()):
        for name in names:
            if name in study.measures and name not in measures:
                measures[name] = study.measures[name]
    return measures
