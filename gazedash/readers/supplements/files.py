"""The addition of supplementary files to a draft, with a report on each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import pandas as pd

from gazedash.errors import InputError
from gazedash.formatting import format_count, format_list
from gazedash.readers.draft import Draft
from gazedash.readers.sources import check_file_size
from gazedash.readers.supplements.answer_key import apply_answer_key, read_answer_key
from gazedash.readers.supplements.joining import (
    IdMatch,
    format_suggestions,
    join_table,
    match_ids,
    match_table_ids,
)
from gazedash.readers.supplements.measures import read_measures
from gazedash.readers.supplements.outcomes import read_outcomes
from gazedash.study import Tables

SupplementKind = Literal["key", "outcomes", "measures"]


@dataclass(frozen=True)
class SupplementaryFile:
    path: Path
    kind: SupplementKind
    columns: Mapping[str, str] = field(default_factory=dict)  # field to column, or "" for none
    accepted_fields: tuple[str, ...] = ()  # id fields whose suggestions (`7` as `007`) are accepted
    missing_codes: tuple[str, ...] = ()  # see `apply_missing_codes`
    is_graded: bool = False  # whether the outcomes are points


@dataclass
class JoinReport:
    file: SupplementaryFile
    columns: dict[str, str] = field(default_factory=dict)  # the column used for each field
    pending_matches: list[IdMatch] = field(default_factory=list)  # with unaccepted suggestions
    lines: list[str] = field(default_factory=list)
    error: InputError | None = None  # if set, the file has added nothing


def add_supplementary_files(
    draft: Draft, files: Sequence[SupplementaryFile]
) -> tuple[Draft, list[JoinReport]]:
    """A key scores the responses in the outcome files or, without any, those in the exports."""
    if not files:
        return draft, []
    tables, key = draft.tables, dict[str, str]()
    reports = [JoinReport(file) for file in files]
    # Items that the user has matched in any file are matched in the key too.
    accepts_items = any("item" in file.accepted_fields for file in files)
    for report in sorted(reports, key=lambda report: report.file.kind != "key"):
        try:
            check_file_size(report.file.path.name, report.file.path.stat().st_size)
            if report.file.kind != "key":
                tables = _join_file(tables, report, key)
                continue
            has_outcome_file = any(file.kind == "outcomes" for file in files)
            answers = _read_key(tables, report, accepts_items, has_outcome_file)
            if not has_outcome_file:
                trials = pd.DataFrame() if tables.trials is None else tables.trials
                trials, notes = apply_answer_key(trials, answers)
                tables = replace(tables, trials=trials)
                report.lines += notes
            key |= answers
        except InputError as error:
            report.error = error
    added_paths = {file.path.resolve() for file in files}
    return replace(
        draft,
        tables=tables,
        skipped_files={
            p: r for p, r in draft.skipped_files.items() if p.resolve() not in added_paths
        },
        join_report=tuple(line for report in reports for line in report.lines),
    ), reports


def _read_key(
    tables: Tables, report: JoinReport, accepts_items: bool, has_outcome_file: bool
) -> dict[str, str]:
    path, items = report.file.path, _get_ids(tables, "item")
    answers = read_answer_key(path, items, report.file.columns)
    report.lines = [f"{path.name}: Answers to {format_count(len(answers), 'item')}."]
    match = match_ids("item", answers, items)
    if not match.suggestions:
        return answers
    if not accepts_items:
        report.pending_matches = [match]
        return answers
    report.lines.append(
        f"{path.name}: Matched as you accepted: {format_suggestions(match.suggestions)}."
    )
    renamed = {match.suggestions.get(item, item): answer for item, answer in answers.items()}
    # An outcome file may spell the items as the key does, or as the gaze data do.
    return answers | renamed if has_outcome_file else renamed


def _join_file(tables: Tables, report: JoinReport, key: dict[str, str]) -> Tables:
    file = report.file
    arguments = (file.path, _get_ids(tables, "participant"), _get_ids(tables, "item"), file.columns)
    if file.kind == "outcomes":
        parsed = read_outcomes(
            *arguments, key or None, is_graded=file.is_graded, missing_codes=file.missing_codes
        )
        lines = []
    else:
        stored_columns = [] if tables.participants is None else list(tables.participants)
        parsed = read_measures(
            *arguments, missing_codes=file.missing_codes, stored_columns=stored_columns
        )
        names = format_list(parsed.table.columns.drop("participant"))
        lines = [f"{parsed.file}: The measures are {names}."]
    report.columns = parsed.columns
    report.pending_matches = [
        match
        for match in match_table_ids(tables, parsed)
        if match.suggestions and match.field not in file.accepted_fields
    ]
    tables, join_lines = join_table(tables, parsed, file.accepted_fields)
    report.lines = [*join_lines, *lines, *parsed.notes]
    return tables


def _get_ids(tables: Tables, field: str) -> set[str]:
    return set(tables.fixations[field].unique())
