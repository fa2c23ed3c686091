"""The two forms of a study: its tables, and the arrays that analyses read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from gazedash.arrays import Bools, Floats
from gazedash.errors import InputError
from gazedash.formatting import format_list
from gazedash.study.config import Config
from gazedash.study.gaze import ROLES, Gaze
from gazedash.study.geometry import assign_aois
from gazedash.study.ids import suggest_close_match
from gazedash.study.immutable import DataFrameField, freeze_array_fields, make_read_only
from gazedash.study.labels import MAX_LEVELS, Labels, encode_labels
from gazedash.study.measures import split_participant_columns
from gazedash.study.stimuli import StimulusBox, fit_stimulus_box, read_image_size

STIMULUS_BOX = list(StimulusBox._fields)

Where = str | Iterable[str] | Mapping[str, object]


@dataclass(frozen=True, eq=False)
class Tables:
    """The files of a study directory. An absent file is None, and optional columns may be absent.

    After validation, ids and labels are text or categorical text, numbers and `correct` are floats,
    missing values are NaN, and roles and shapes are lower case.
    """

    fixations: pd.DataFrame
    trials: pd.DataFrame | None = None
    participants: pd.DataFrame | None = None
    aois: pd.DataFrame | None = None
    config: Config = field(default_factory=Config)
    notes: tuple[str, ...] = ()  # data-quality warnings from reading
    stimuli: pd.DataFrame | None = None  # item, left, top, width, height


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Study:
    """An immutable eye-tracking study.

    Create one with `load_study` or `Study.from_dataframes`. Arrays are read-only and DataFrames
    are copies, so to change the data, edit the tables from `to_tables` and create a new study.

    Attributes
    ----------
    config : Config
        The contents of study.toml.
    participant_ids : tuple of str
        In the order of every participant axis, which depends on gaze and not on the ids.
    items : tuple of str
        Sorted; the order of every item axis.
    gaze : Gaze
        The fixations as arrays. `fixations` gives them as a DataFrame.
    outcomes : ndarray of shape (n_participants, n_items)
        1 or 0, or points if `is_graded`; NaN for a trial that was not attempted.
    rt_ms : ndarray of shape (n_participants, n_items)
    responses : Labels
    trial_variables : dict of str to Labels
        `block` and every further column of the trials table.
    measures : DataFrame of shape (n_participants, n_measures)
        Floats, indexed by participant. A text column with two levels is coded 0 and 1.
    participant_labels : DataFrame of shape (n_participants, n_text_columns)
        Every text column of the participants table, as a categorical. See also `groups`.
    aois : DataFrame
        One row per part of an AOI, with every column of aois.csv.
    dropped : dict of str to int
        The number of unusable fixations, by reason.
    notes : tuple of str
        Data-quality warnings, and what was assumed in reading.
    stimuli : dict of str to Path
        The image file of each item that has one. See `get_stimulus_box`.
    score_aggregation : {"sum", "mean"}
        How `scores` combines the outcomes.
    """

    config: Config
    participant_ids: tuple[str, ...]
    items: tuple[str, ...]
    gaze: Gaze
    outcomes: Floats
    rt_ms: Floats
    responses: Labels
    trial_variables: dict[str, Labels]
    measures: DataFrameField = DataFrameField()  # noqa: RUF009
    participant_labels: DataFrameField = DataFrameField()  # noqa: RUF009
    aois: DataFrameField = DataFrameField()  # noqa: RUF009
    dropped: dict[str, int]
    fixation_columns: tuple[str, ...]  # the columns that the fixations table had
    participant_columns: tuple[str, ...]  # measures and text columns, in the table's order
    has_trial_row: Bools  # (n_participants, n_items)
    fixated_ms: Floats  # (n_participants, n_items) fixation time of the whole trial
    stated_tracking_ratio: Floats  # (n_participants, n_items) the trials table's column, or NaN
    stimulus_boxes: dict[str, StimulusBox] = field(default_factory=dict)  # as stated, by item
    notes: tuple[str, ...] = ()
    stimuli: dict[str, Path] = field(default_factory=dict)
    directory: Path | None = None
    is_graded: bool = False
    score_aggregation: Literal["sum", "mean"] = "sum"

    def __post_init__(self) -> None:
        freeze_array_fields(self)

    def __repr__(self) -> str:
        counts = f"{len(self.participant_ids)} participants, {len(self.items)} items"
        return f"<Study {self.name!r}: {counts}>"

    @staticmethod
    def from_dataframes(
        fixations: pd.DataFrame,
        trials: pd.DataFrame | None = None,
        participants: pd.DataFrame | None = None,
        aois: pd.DataFrame | None = None,
        screen: tuple[int, int] | None = None,
        *,
        config: Config | None = None,
    ) -> "Study":
        """Create a study from DataFrames, with the same validation as `load_study`.

        The data are copied. Ids of any dtype become text.

        Parameters
        ----------
        fixations : DataFrame with n_fixations rows
            participant, item, [start_ms], [duration_ms], and x, y or aoi or all three.
        trials : DataFrame with one row per participant and item, optional
            participant, item, [correct or points], [response], [block], [rt_ms], [onset_ms],
            [tracking_ratio], and any trial variables.
        participants : DataFrame with one row per participant, optional
            participant, then numeric measures and text groups.
        aois : DataFrame with one row per part of an AOI, optional
            item, aoi, [role], [left, top, right, bottom], [shape, points], [participant],
            [start_ms, end_ms].
        screen : (width, height), optional
            In pixels. Overrides ``config.screen``.
        config : Config, optional
            What study.toml would hold.

        Returns
        -------
        Study

        Raises
        ------
        InputError
            If a table is invalid. The message names the table, the index label and the column.

        Warns
        -----
        DataQualityWarning
            For data that are valid but probably unintended.

        Examples
        --------
        >>> fixations = pd.DataFrame(
        ...     {"participant": [1, 1, 2], "item": "cat", "x": [310, 420, 95], "y": [200, 260, 80]}
        ... )
        >>> participants = pd.DataFrame({"participant": [1, 2], "age": ["young", "old"]})
        >>> study = Study.from_dataframes(fixations, participants=participants, screen=(800, 600))
        >>> study
        <Study 'Study': 2 participants, 1 items>
        >>> study.groups.loc["2", "age"]
        'old'
        """
        from gazedash.study.assemble import create_study  # deferred: it imports this module.

        return create_study(
            Tables(fixations, trials, participants, aois, config or Config()), screen
        )

    def select(
        self,
        where: Where = (),
        *,
        min_duration_ms: float | None = None,
        max_duration_ms: float | None = None,
        window_start_ms: float | None = None,
        window_end_ms: float | None = None,
    ) -> "Study":
        """Return the study that a filtered copy of the tables would give.

        Tracking ratios still describe the whole of each selected trial.

        Parameters
        ----------
        where : str, list of str or dict, optional
            Conditions ``"COLUMN=VALUE[,VALUE]"``, or ``{column: value or values}``. A trial is kept
            if it matches all. The column is ``item``, or a column of the trials or participants
            table.
        min_duration_ms, max_duration_ms : float, optional
            Inclusive bounds on a fixation's recorded duration.
        window_start_ms, window_end_ms : float, optional
            A time window from the stimulus onset. Fixations are clipped at its edges.

        Returns
        -------
        Study
            This object, if no argument is given.

        Raises
        ------
        InputError
            For an unknown column or value, or invalid bounds.
        Unavailable
            If no fixation is left.

        Examples
        --------
        >>> fixations = pd.DataFrame(
        ...     {"participant": "a", "item": ["cat", "cat", "dog"], "duration_ms": [300, 400, 250],
        ...      "aoi": ["head", "tail", "head"]}
        ... )
        >>> selected = Study.from_dataframes(fixations).select("item=cat", window_end_ms=500)
        >>> selected.items, selected.fixations["duration_ms"].tolist()
        (('cat',), [300.0, 200.0])
        """
        from gazedash.study.filters import select_data  # deferred: it imports this module.

        return select_data(
            self, where, (min_duration_ms, max_duration_ms), (window_start_ms, window_end_ms)
        )

    @property
    def name(self) -> str:
        return self.config.name or (self.directory.name if self.directory else "Study")

    @property
    def fixations(self) -> pd.DataFrame:
        """The (n_fixations, 8) table of the fixations that analyses use, with AOI and role."""
        gaze = self.gaze
        decode = pd.Categorical.from_codes
        participant_index = gaze.expand_to_fixations(gaze.trial_participant)
        return pd.DataFrame(
            {
                "participant": decode(participant_index, self.participant_ids),
                "item": decode(gaze.expand_to_fixations(gaze.trial_item), self.items),
                "start_ms": gaze.start_ms,
                "duration_ms": gaze.duration_ms,
                "x": gaze.x,
                "y": gaze.y,
                "aoi": decode(gaze.aoi, gaze.aoi_names),
                "role": decode(gaze.role, ROLES),
            }
        )

    @property
    def groups(self) -> pd.DataFrame:
        """The (n_participants, n_groups) columns of `participant_labels` with 2 to 12 levels.

        The codes of a group with two levels equal its column in `measures`.
        """
        labels = self.participant_labels
        return labels[[name for name in labels if 2 <= labels[name].nunique() <= MAX_LEVELS]]

    @property
    def conditions(self) -> dict[str, Labels]:
        """The `trial_variables` with 2 to 12 levels."""
        variables = self.trial_variables.items()
        return {name: labels for name, labels in variables if 2 <= len(labels.names) <= MAX_LEVELS}

    @cached_property
    def blocks(self) -> Labels:
        """The trial variable `block`; without levels if the study has none."""
        return self.trial_variables.get("block") or Labels((), np.full(self.outcomes.shape, -1))

    @property
    def has_aoi_column(self) -> bool:
        """Whether the fixations table names the AOIs, so that outlines do not assign them."""
        return "aoi" in self.fixation_columns

    @cached_property
    def scores(self) -> Floats:
        """(n_participants,) aggregated outcomes; NaN without fixations or without any outcome."""
        attempt_counts = np.isfinite(self.outcomes).sum(axis=1)
        scores = np.nansum(self.outcomes, axis=1)
        if self.score_aggregation == "mean":
            scores = scores / np.maximum(1, attempt_counts)
        return make_read_only(np.where(self.gaze.has_gaze & (attempt_counts > 0), scores, np.nan))

    @cached_property
    def tracking_ratio(self) -> Floats:
        """(n_participants,) mean tracking ratio of the trials that have one; else NaN.

        A trial's ratio is its `tracking_ratio` column, or else fixation time over `rt_ms`. Trials
        are weighted by `rt_ms`, or equally for a participant who lacks it on one of them.
        """
        is_stated, is_timed = np.isfinite(self.stated_tracking_ratio), self.rt_ms > 0
        has_ratio = is_stated | (is_timed & self.gaze.has_durations)
        weights = np.where((is_stated & ~is_timed).any(axis=1, keepdims=True), 1.0, self.rt_ms)
        with np.errstate(invalid="ignore", divide="ignore"):
            tracked = np.where(
                is_stated,
                self.stated_tracking_ratio * weights,
                self.fixated_ms * (weights / self.rt_ms),
            )
            ratio = tracked.sum(axis=1, where=has_ratio) / weights.sum(axis=1, where=has_ratio)
        return make_read_only(ratio)

    def get_participant_labels(self, column: str) -> Labels:
        """Return any text or numeric participant `column` as (n_participants,) codes.

        Raises InputError if there is no such column.
        """
        table = self._get_participant_table()
        if column not in table:
            raise InputError(
                f"participants.csv has no column {column!r}.{suggest_close_match(column, table)} "
                f"Its columns are: {format_list(table, 30) or 'none'}."
            )
        return encode_labels(table[column])

    def get_stimulus_box(self, item: str) -> StimulusBox | None:
        """Return where the image of `item` lay on the screen, in pixels; None without an image.

        This is the row of stimuli.csv if there is one. Otherwise the image keeps its aspect ratio:
        it fills a screen of the same ratio, and on any other is centered, at its own size or scaled
        down to fit.
        """
        if item in self.stimulus_boxes:
            return self.stimulus_boxes[item]
        image_size = read_image_size(self.stimuli[item]) if item in self.stimuli else None
        return fit_stimulus_box(image_size, self.gaze.screen) if image_size else None

    def select_participants(self, participant_mask: Bools) -> "Study":
        """Return the study of the masked participants. Their order and the items are unchanged."""

        def select_rows(labels: Labels) -> Labels:
            return replace(labels, codes=labels.codes[participant_mask])

        binary_measures, labels = split_participant_columns(
            self.participant_labels[participant_mask]
        )
        measures = self.measures[participant_mask]
        for name in binary_measures.columns.difference(measures.columns):
            measures[name] = binary_measures[name]
        matrices = ("outcomes", "rt_ms", "has_trial_row", "fixated_ms", "stated_tracking_ratio")
        return replace(
            self,
            participant_ids=tuple(np.array(self.participant_ids, object)[participant_mask]),
            gaze=self.gaze.select_participants(participant_mask),
            responses=select_rows(self.responses),
            trial_variables={name: select_rows(v) for name, v in self.trial_variables.items()},
            measures=measures,
            participant_labels=labels,
            **{name: getattr(self, name)[participant_mask] for name in matrices},
        )

    def rename_participants(self, new_ids: Mapping[str, str]) -> "Study":
        """Return the study with new participant ids. `config` and `notes` are unchanged."""
        aois = self.aois
        aois = aois[aois["participant"].isna() | aois["participant"].isin(self.participant_ids)]
        return replace(
            self,
            participant_ids=tuple(new_ids[name] for name in self.participant_ids),
            measures=self.measures.rename(index=new_ids),
            participant_labels=self.participant_labels.rename(index=new_ids),
            aois=aois.assign(participant=aois["participant"].map(new_ids).astype(object)),
        )

    def shift_gaze(self, shifts: Floats) -> "Study":
        """Add the (n_participants, 2) `shifts` to x and y, and assign the moved fixations again.

        An AOI from the `aoi` column is replaced only on items where every AOI has an outline.
        """
        gaze, aois = self.gaze, self.aois
        dx, dy = shifts[gaze.expand_to_fixations(gaze.trial_participant)].T
        shifted = replace(gaze, x=make_read_only(gaze.x + dx), y=make_read_only(gaze.y + dy))
        assigned = assign_aois(shifted, aois, self.participant_ids, self.items, False)
        is_moved = ((dx != 0) | (dy != 0)) & np.isfinite(gaze.x)
        if self.has_aoi_column:
            outlined = aois.dropna(subset="shape")
            for item_index, item in enumerate(self.items):
                fixation_slice = gaze.get_item_fixation_slice(item_index)
                names = {gaze.aoi_names[i] for i in np.unique(gaze.aoi[fixation_slice]) if i >= 0}
                is_moved[fixation_slice] &= names <= {*outlined["aoi"][outlined["item"] == item]}
        aoi = np.where(is_moved, assigned.aoi, gaze.aoi)
        role = np.where(is_moved, assigned.role, gaze.role)
        return replace(self, gaze=replace(shifted, aoi=aoi, role=role))

    def to_tables(self) -> Tables:
        """Return tables from which this study can be saved or built again.

        Unusable fixations, and columns that the study does not use, are not in them.
        """
        participants = self._get_participant_table()
        participants.insert(0, "participant", self.participant_ids, allow_duplicates=True)
        boxes = [(item, *box) for item, box in self.stimulus_boxes.items()]
        trials, aois = self._get_trial_table(), self.aois
        return Tables(
            fixations=self.fixations[list(self.fixation_columns)],
            trials=trials if len(trials) else None,
            participants=participants.reset_index(drop=True) if participants.shape[1] > 1 else None,
            aois=aois if len(aois) else None,
            config=self.config,
            stimuli=pd.DataFrame(boxes, columns=["item", *STIMULUS_BOX]) if boxes else None,
        )

    def _get_participant_table(self) -> pd.DataFrame:
        columns = dict(self.measures.items()) | dict(self.participant_labels.items())
        names = [
            name for name in dict.fromkeys([*self.participant_columns, *columns]) if name in columns
        ]
        return pd.DataFrame({name: columns[name] for name in names}, self.measures.index)

    def _get_trial_table(self) -> pd.DataFrame:
        gaze = self.gaze
        onset_ms = np.full(self.outcomes.shape, np.nan)
        onset_ms[gaze.trial_participant, gaze.trial_item] = gaze.onset_ms
        cells = np.nonzero(self.has_trial_row | np.isfinite(self.outcomes))
        columns = {
            "participant": np.array(self.participant_ids, object)[cells[0]],
            "item": np.array(self.items, object)[cells[1]],
            "points" if self.is_graded else "correct": self.outcomes[cells],
            "response": self.responses.decode(self.responses.codes[cells]),
            "rt_ms": self.rt_ms[cells],
            "onset_ms": onset_ms[cells],
            "tracking_ratio": self.stated_tracking_ratio[cells],
        }
        for name, labels in self.trial_variables.items():
            columns[name] = labels.decode(labels.codes[cells])
        return pd.DataFrame(columns).dropna(axis="columns", how="all")
