"""A table about participants or items, and the mapping of its columns to fields."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from gazedash.errors import InputError
from gazedash.formatting import format_count, format_list
from gazedash.study.ids import normalize_id
from gazedash.tabular.cells import check_cells, normalize_header
from gazedash.tabular.sheet import open_sheet

# The common headers of each field, as `normalize_header` writes them.
FIELD_NAMES = {
    field: (field, *names.split())
    for field, names in {
        "participant": "participant_id participantid participant_name subject subject_id "
        "subjectid subject_nr subj subj_id sub id pid person pp ppn vp vpn recording_session_label",
        "item": "item_id itemid item_name task_id stimulus stimulus_id stimulus_name stim question "
        "question_id image scene",
        "correct": "accuracy acc is_correct iscorrect corr correctness outcome success solved "
        "key_resp_corr cft_task",
        "points": "credit partial_credit item_score",
        "response": "resp answer choice chosen given_answer key_resp_keys",
        "key": "correct_answer correct_response correct_option corrans answer_key solution",
        "block": "block_id block_name",
        "rt_ms": "reaction_time_ms response_time_ms",
        "onset_ms": "stimulus_onset_ms stim_onset_ms",
        "measure": "variable scale",
        "value": "score",
    }.items()
}
# The id cell of a row of statistics below the data.
SUMMARY_LABEL = (
    r"(grand |overall |item )?(means?|average|avg|totals?|sum|median|m|n|sd|std\.?( ?dev\w*)?|stdev"
    r"|se|sem|min(imum)?|max(imum)?|count|variance|overall|mittelwert|summe|gesamt|% ?correct):?"
)
QUALTRICS_METADATA = (
    "StartDate|EndDate|Status|IPAddress|Progress|Duration \\(in seconds\\)|Finished|RecordedDate"
    "|ResponseId|Recipient\\w+|External\\w*Reference|Location(Latitude|Longitude)"
    "|DistributionChannel|UserLanguage"
)
MIN_RATING_SCALE_ITEMS = 3  # SPSS variables that share their value labels form a rating scale


class MissingColumnError(InputError):
    """The user must name the column of `field`. The most likely candidate comes first."""

    def __init__(self, file: str, field: str, candidates: list[str], hint: str = "") -> None:
        self.field, self.candidates = field, candidates
        names = format_list(candidates, 20)
        super().__init__(f"{file}: which column is {field!r}? Choose one of: {names}.{hint}")


@dataclass(frozen=True, eq=False)
class ParsedTable:
    file: str
    is_per_trial: bool  # whether the rows are for trials.csv, or else for participants.csv
    table: pd.DataFrame
    columns: dict[str, str]  # the column used for each field
    notes: tuple[str, ...] = ()
    # Measures whose values that resemble missing codes are confirmed to be real.
    confirmed_measures: tuple[str, ...] = ()


class SupplementSheet:
    """`overrides` maps fields to columns, or to "" for none, and takes precedence over names."""

    def __init__(self, path: Path, id_field: str, overrides: Mapping[str, str] | None) -> None:
        self._overrides = dict(overrides or {})
        if unknown_fields := self._overrides.keys() - FIELD_NAMES.keys():
            raise InputError(
                f"{format_list(unknown_fields)} is not a field. "
                f"Use one of: {format_list(FIELD_NAMES)}."
            )
        id_column = self._overrides.get(id_field)
        names = {normalize_header(id_column)} if id_column else {*FIELD_NAMES[id_field]}
        self.sheet = open_sheet(path, lambda keys: len(keys) > 1 and not names.isdisjoint(keys))
        self.name = self.sheet.name
        self.cells = self.sheet.read()
        self.columns = {f: self.sheet.require(name) for f, name in self._overrides.items() if name}
        self._drop_qualtrics_metadata()

    @property
    def unmapped_columns(self) -> list[str]:
        return [column for column in self.cells if column not in self.columns.values()]

    def find(self, field: str) -> pd.Series | None:
        """Return the field's cells, if a column is mapped to it or has one of its names."""
        if field not in self._overrides and field not in self.columns:
            columns = (self.sheet.find(name) for name in FIELD_NAMES[field])
            matches = [column for column in columns if column and column in self.unmapped_columns]
            if len(matches) > 1 and normalize_header(matches[0]) != field:
                raise MissingColumnError(self.name, field, matches)
            if matches:
                self.columns[field] = matches[0]
        return self.cells[self.columns[field]] if field in self.columns else None

    def is_overridden(self, field: str) -> bool:
        return field in self._overrides

    def require_ids(self, field: str, valid_ids: Collection[str], hint: str = "") -> pd.Series:
        """Return a complete id column, or ask for it with those that overlap `valid_ids` first.

        Rows of summary statistics, such as Mean, are removed from the sheet.
        """
        cells = self.find(field)
        if cells is None:
            keys = {normalize_id(name) for name in valid_ids}

            def compute_jaccard_index(column: pd.Series) -> float:
                values = {normalize_id(cell) for cell in column.dropna().unique()}
                return len(values & keys) / max(1, len(values | keys))

            candidates = self.rank_columns(compute_jaccard_index) or self.unmapped_columns
            raise MissingColumnError(self.name, field, candidates, hint)
        is_summary = cells.str.fullmatch(SUMMARY_LABEL, case=False) & ~cells.isin(valid_ids)
        if field == "participant" and is_summary.any() and not is_summary.all():
            self.add_note(
                f"left out {format_count(int(is_summary.sum()), 'row')} of statistics "
                f"({format_list(cells[is_summary].unique(), 4)})."
            )
            self.cells, cells = self.cells[~is_summary], cells[~is_summary]
        check_cells(
            self.name, cells, cells.isna(), f"names no {field}. Fill it in, or delete the row."
        )
        return cells

    def rank_columns(self, compute_score: Callable[[pd.Series], float]) -> list[str]:
        """Return the unmapped columns with a positive score, the highest first."""
        scores = {column: compute_score(self.cells[column]) for column in self.unmapped_columns}
        return sorted((column for column in scores if scores[column]), key=lambda c: -scores[c])

    def get_value_labels(self, cells: pd.Series) -> pd.Series | None:
        """Return the SPSS labels of a column's codes, if every code has one."""
        worksheet = self.sheet.worksheet
        labels = worksheet.value_labels.get(str(cells.name)) if worksheet else None
        if not labels or not cells.dropna().isin(labels).all():
            return None
        return cells.map(labels).astype("str")

    def label_nominal_columns(self, columns: Sequence[str]) -> pd.DataFrame:
        """Return `columns`, with SPSS labels in place of codes that are not on a scale."""
        cells = self.cells[list(columns)]
        if not (worksheet := self.sheet.worksheet):
            return cells
        label_sets = {
            name: tuple(labels.items()) for name, labels in worksheet.value_labels.items()
        }
        counts = Counter(label_sets.values())
        for name in (label_sets.keys() & columns) - worksheet.ordered_columns:
            labels = self.get_value_labels(cells[name])
            if labels is not None and counts[label_sets[name]] < MIN_RATING_SCALE_ITEMS:
                cells[name] = labels
        return cells

    def add_note(self, text: str) -> None:
        self.sheet.add_note(text)

    def build_result(
        self, table: pd.DataFrame, notes: list[str], is_per_trial: bool
    ) -> ParsedTable:
        table, all_notes = table.reset_index(drop=True), (*self.sheet.notes, *notes)
        return ParsedTable(self.name, is_per_trial, table, self.columns, all_notes)

    def _drop_qualtrics_metadata(self) -> None:
        """Qualtrics repeats the header as question texts and import ids, and adds columns."""
        head = self.cells.iloc[:2].fillna("")
        has_import_ids = head.apply(lambda column: column.str.startswith('{"ImportId"')).any(axis=1)
        metadata = [name for name in self.cells if re.fullmatch(QUALTRICS_METADATA, name)]
        has_texts = any(
            head[name].iloc[0].replace(" ", "").lower() == name.lower() for name in metadata
        )
        count = int(has_import_ids.argmax()) + 1 if has_import_ids.any() else int(has_texts)
        if not count:
            return
        unused = [name for name in metadata if name not in self.columns.values()]
        self.cells = self.cells.iloc[count:].drop(columns=unused)
        self.add_note("read as a Qualtrics export, without its extra header rows and own columns.")
        if self.cells.empty:
            raise InputError(f"{self.name} has no responses below its header rows.")
