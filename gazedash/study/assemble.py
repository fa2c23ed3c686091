"""Build a study from tables: order participants and fixations, and assign AOIs."""

from dataclasses import replace

import msgspec
import numpy as np
import pandas as pd

from gazedash.arrays import Bools, Floats, Ints
from gazedash.errors import InputError
from gazedash.study.clusters import find_near_duplicates, merge_clusters
from gazedash.study.config import Config
from gazedash.study.gaze import ROLES, Gaze
from gazedash.study.geometry import assign_aois, fill_aoi_columns
from gazedash.study.immutable import make_read_only
from gazedash.study.labels import Labels, encode_labels
from gazedash.study.measures import (
    describe_text_columns,
    mask_missing_codes,
    split_participant_columns,
)
from gazedash.study.model import STIMULUS_BOX, Study, Tables
from gazedash.study.quality import collect_quality_warnings, emit_quality_warnings
from gazedash.study.references import resolve_references
from gazedash.study.stimuli import StimulusBox
from gazedash.study.validation import TRIAL, get_outcome_column, validate_tables

NON_VARIABLE_COLUMNS = (*TRIAL, "correct", "response", "rt_ms", "onset_ms", "tracking_ratio")


def create_study(tables: Tables, screen: tuple[int, int] | None) -> Study:
    """Implement `Study.from_dataframes`."""
    fields = msgspec.to_builtins(tables.config)
    try:
        if screen is not None:
            fields["screen"] = np.asarray(screen).tolist()
        config = msgspec.convert(fields, Config, strict=False)
    except ValueError as error:
        raise InputError(
            f"screen must be (width, height) in whole pixels, and config valid; got {screen!r}: "
            f"{error}."
        ) from None
    study = build_study(resolve_references(validate_tables(replace(tables, config=config))))
    warnings = (*study.notes, *collect_quality_warnings(study))
    emit_quality_warnings(warnings, stacklevel=3)
    return replace(study, notes=(*warnings, *describe_text_columns(study.participant_labels)))


def assemble(tables: Tables) -> Study:
    """Validate each of `tables` and build the study, without data-quality warnings."""
    return build_study(validate_tables(tables))


def build_study(tables: Tables) -> Study:
    """Build the study from validated `tables`."""
    fixations = tables.fixations
    trials = _get_table_or_empty(tables.trials, TRIAL)
    participants, missing_code_notes = mask_missing_codes(
        _get_table_or_empty(tables.participants, ["participant"]), tables.config.missing_codes
    )
    aois = fill_aoi_columns(tables.aois)
    participant_ids = _collect_names("participant", fixations, trials, participants)
    items = _collect_names("item", fixations, trials)
    aoi_names = _collect_names("aoi", fixations, aois)

    is_usable, dropped = _find_usable_fixations(fixations)
    participant_codes = _encode_column(fixations["participant"], participant_ids)
    item_codes = _encode_column(fixations["item"], items)
    rows: Ints = np.flatnonzero(is_usable)
    trial_keys = item_codes[rows].astype(np.int64) * len(participant_ids) + participant_codes[rows]
    rows = _sort_by_trial_and_time(rows, trial_keys, fixations)
    del trial_keys
    starts = np.flatnonzero(
        np.diff(participant_codes[rows], prepend=-1) | np.diff(item_codes[rows], prepend=-1)
    )
    lengths = np.diff(starts, append=len(rows))
    trial_participant, trial_item = participant_codes[rows[starts]], item_codes[rows[starts]]

    gaze_hashes = np.zeros(len(participant_ids), np.uint64)
    np.add.at(gaze_hashes, trial_participant, _hash_trials(fixations, rows, starts, lengths))
    outcome_column = get_outcome_column(trials) or "correct"
    outcomes = _TrialGrid(trials, participant_ids, items).get_numbers(outcome_column)
    measures, labels = split_participant_columns(
        participants.set_index("participant").reindex(participant_ids)
    )
    # Ties between identical gaze are broken by the participants' data, so that ids never matter.
    # Such participants share a fold, so this order cannot leak an outcome into its prediction.
    label_keys = [column.cat.codes.to_numpy() * (gaze_hashes > 0) for _, column in labels.items()]
    order = np.lexsort([*label_keys, *measures.to_numpy().T, *outcomes.T, gaze_hashes])
    participant_ids = participant_ids[order]
    trial_participant = np.argsort(order)[trial_participant]

    trial_order = np.lexsort([trial_participant, trial_item])
    trial_participant, trial_item = trial_participant[trial_order], trial_item[trial_order]
    starts, lengths = starts[trial_order], lengths[trial_order]
    offsets = np.append(0, np.cumsum(lengths))
    rows = rows[np.repeat(starts - offsets[:-1], lengths) + np.arange(len(rows))]

    grid = _TrialGrid(trials, participant_ids, items)
    x, y = _get_numbers(fixations, "x")[rows], _get_numbers(fixations, "y")[rows]
    lacks_position = np.isnan(x) | np.isnan(y)
    x[lacks_position] = y[lacks_position] = np.nan
    has_aoi_column = "aoi" in fixations
    unassigned = make_read_only(np.empty(0, np.int32))
    gaze = Gaze(
        n_items=len(items),
        cluster=np.unique(gaze_hashes[order], return_inverse=True)[1],
        screen=tables.config.screen,
        aoi_names=tuple(aoi_names),
        defined_roles=tuple(i for i, role in enumerate(ROLES) if (aois["role"] == role).any()),
        trial_participant=trial_participant,
        trial_item=trial_item.astype(np.int64),
        onset_ms=grid.get_numbers("onset_ms")[trial_participant, trial_item],
        offsets=offsets,
        start_ms=make_read_only(_get_numbers(fixations, "start_ms")[rows]),
        duration_ms=make_read_only(_get_numbers(fixations, "duration_ms", default=1.0)[rows]),
        x=make_read_only(x),
        y=make_read_only(y),
        aoi=_encode_column(fixations["aoi"], aoi_names)[rows] if has_aoi_column else unassigned,
        role=unassigned,
        has_durations="duration_ms" in fixations,
    )
    gaze = assign_aois(gaze, aois, participant_ids, items, has_aoi_column)
    gaze = merge_clusters(gaze, find_near_duplicates(gaze))
    fixated_ms = np.zeros(outcomes.shape)
    fixated_ms[trial_participant, trial_item] = gaze.sum_per_trial(gaze.duration_ms)
    stimuli = _get_table_or_empty(tables.stimuli, ["item", *STIMULUS_BOX])
    return Study(
        config=tables.config,
        participant_ids=tuple(participant_ids),
        items=tuple(items),
        gaze=gaze,
        outcomes=outcomes[order],
        is_graded=outcome_column == "points",
        rt_ms=grid.get_numbers("rt_ms"),
        responses=grid.get_labels("response"),
        trial_variables={
            name: grid.get_labels(name)
            for name in trials
            if name not in (*NON_VARIABLE_COLUMNS, outcome_column) and trials[name].count()
        },
        measures=measures.iloc[order].rename_axis("participant"),
        participant_labels=labels.iloc[order].rename_axis("participant"),
        aois=aois,
        dropped=dropped,
        fixation_columns=tuple(fixations.columns),
        participant_columns=tuple(participants.columns.drop("participant")),
        has_trial_row=grid.fill_matrix(np.ones(len(trials), bool), False),
        fixated_ms=fixated_ms,
        stated_tracking_ratio=grid.get_numbers("tracking_ratio"),
        stimulus_boxes={
            item: StimulusBox(*box)
            for item, *box in stimuli[["item", *STIMULUS_BOX]].itertuples(index=False)
        },
        notes=(*tables.notes, *missing_code_notes),
    )


class _TrialGrid:
    """Converts columns of the trials table to (n_participants, n_items) matrices."""

    def __init__(self, trials: pd.DataFrame, participant_ids: pd.Index, items: pd.Index) -> None:
        self._trials = trials
        self._shape = len(participant_ids), len(items)
        self._cells = (
            _encode_column(trials["participant"], participant_ids),
            _encode_column(trials["item"], items),
        )

    def fill_matrix(self, values: np.ndarray, fill_value: float) -> np.ndarray:
        matrix = np.full(self._shape, fill_value)
        matrix[self._cells] = values
        return matrix

    def get_numbers(self, column: str) -> Floats:
        return self.fill_matrix(_get_numbers(self._trials, column), np.nan)

    def get_labels(self, column: str) -> Labels:
        if column not in self._trials:
            return Labels((), np.full(self._shape, -1))
        labels = encode_labels(self._trials[column])
        return replace(labels, codes=self.fill_matrix(labels.codes, -1))


def _find_usable_fixations(fixations: pd.DataFrame) -> tuple[Bools, dict[str, int]]:
    """Return the mask of usable rows, and the number of other rows by reason."""
    has_location = np.isfinite(_get_numbers(fixations, "x") + _get_numbers(fixations, "y"))
    has_location |= "aoi" in fixations
    has_duration = _get_numbers(fixations, "duration_ms", default=1.0) > 0
    if not (has_location & has_duration).any():
        raise InputError(
            "fixations.csv has no usable fixation. Each needs x and y (or an aoi column), "
            "and a duration_ms above 0 if that column is there."
        )
    masks = {"no position": ~has_location, "no positive duration": has_location & ~has_duration}
    dropped = {reason: int(mask.sum()) for reason, mask in masks.items() if mask.any()}
    return has_location & has_duration, dropped


def _sort_by_trial_and_time(rows: Ints, trial_keys: Ints, fixations: pd.DataFrame) -> Ints:
    """Sort `rows` stably by trial and start. A trial with a missing start keeps its row order."""
    order = np.argsort(trial_keys, kind="stable")
    rows, trial_keys = rows[order], trial_keys[order]
    start_ms = _get_numbers(fixations, "start_ms")[rows]
    is_inversion = (start_ms[1:] < start_ms[:-1]) & (trial_keys[1:] == trial_keys[:-1])
    unsorted_trials = np.setdiff1d(trial_keys[1:][is_inversion], trial_keys[np.isnan(start_ms)])
    indices = np.flatnonzero(np.isin(trial_keys, unsorted_trials))
    rows[indices] = rows[indices[np.lexsort([start_ms[indices], trial_keys[indices]])]]
    return rows


def _hash_trials(fixations: pd.DataFrame, rows: Ints, starts: Ints, lengths: Ints) -> Ints:
    """Hash each trial's item and ordered fixations. Every seeded result depends on these values."""
    hashes = (np.arange(len(rows)) - np.repeat(starts, lengths)).astype(np.uint64)
    for name in ("item", "duration_ms", "x", "y", "aoi"):
        if name in fixations:
            column = fixations[name]
            # Adding 0 makes -0.0 hash as 0.0; NaN has several bit patterns.
            cells = column if name in ("item", "aoi") else column.astype(float).fillna(np.inf) + 0
            hashes ^= pd.util.hash_pandas_object(cells, index=False).to_numpy()[rows]
            hashes = pd.util.hash_array(hashes)
    return np.add.reduceat(hashes, starts)


def _get_table_or_empty(table: pd.DataFrame | None, columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame(columns=columns) if table is None else table


def _collect_names(column: str, *tables: pd.DataFrame) -> pd.Index:
    names = (table[column].dropna().unique() for table in tables if column in table)
    return pd.Index(sorted(set().union(*names)), dtype=object)


def _encode_column(column: pd.Series, names: pd.Index) -> Ints:
    values = column.astype("category").array
    return np.append(names.get_indexer(values.categories), -1).astype(np.int32)[values.codes]


def _get_numbers(table: pd.DataFrame, column: str, default: float = np.nan) -> Floats:
    if column in table:
        return table[column].to_numpy(float)
    return np.broadcast_to(default, len(table))
