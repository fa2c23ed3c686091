"""The join of outcomes and measures to the gaze data by id, with a report of the matches."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace

import msgspec
import pandas as pd
from pandas.api.types import is_float_dtype

from gazedash.errors import InputError
from gazedash.formatting import format_count, format_list
from gazedash.readers.merge import unify_outcomes
from gazedash.readers.supplements.sheet import ParsedTable
from gazedash.study import Tables
from gazedash.study.ids import normalize_id
from gazedash.study.labels import format_label
from gazedash.study.stimuli import IMAGE_SUFFIX


@dataclass(frozen=True)
class IdMatch:
    """The comparison of one id column of a file with the gaze data's. All are sorted."""

    field: str  # participant or item
    matched: tuple[str, ...]
    only_in_file: tuple[str, ...]
    only_in_gaze: tuple[str, ...]
    suggestions: dict[str, str]  # from an id of only_in_file to the similar id of only_in_gaze

    def accept_suggestions(self) -> "IdMatch":
        return IdMatch(
            self.field,
            tuple(sorted([*self.matched, *self.suggestions.values()])),
            tuple(name for name in self.only_in_file if name not in self.suggestions),
            tuple(sorted(set(self.only_in_gaze) - set(self.suggestions.values()))),
            {},
        )

    def describe(self) -> list[str]:
        lines = [f"{format_count(len(self.matched), self.field)} matched."]
        lines += [
            f"{label}: {format_count(len(names), self.field)} ({format_list(names, 8)})."
            for label, names in (
                ("Left out, for lack of gaze", self.only_in_file),
                ("In the gaze data only", self.only_in_gaze),
            )
            if names
        ]
        if self.suggestions:
            lines.append(
                f"{format_count(len(self.suggestions), self.field)} would match if you accept "
                f"{format_suggestions(self.suggestions)}."
            )
        return lines


def format_suggestions(suggestions: Mapping[str, str], max_count: int = 4) -> str:
    return format_list((f"{old!r} as {new!r}" for old, new in suggestions.items()), max_count)


def match_ids(field: str, file_ids: Iterable[str], gaze_ids: Iterable[str]) -> IdMatch:
    """Only equal ids match. A pair is suggested if each is similar to the other and to no third."""
    in_file, in_gaze = set(file_ids), set(gaze_ids)
    suggestions: dict[str, str] = {}
    for make_key in _normalize_name, _extract_number:
        gaze_groups = _group_by_key(in_gaze - set(suggestions.values()), make_key)
        file_groups = _group_by_key(in_file - set(suggestions), make_key)
        for key in gaze_groups.keys() & file_groups.keys() - {""}:
            if len(gaze_groups[key]) == len(file_groups[key]) == 1:
                (file_id,), (gaze_id,) = file_groups[key], gaze_groups[key]
                # `P7` may be `7`, but `age7` is not `item7`.
                if file_id != gaze_id and key in map(_normalize_name, (file_id, gaze_id)):
                    suggestions[file_id] = gaze_id
    return IdMatch(
        field,
        tuple(sorted(in_file & in_gaze)),
        tuple(sorted(in_file - in_gaze)),
        tuple(sorted(in_gaze - in_file)),
        dict(sorted(suggestions.items())),
    )


def match_table_ids(tables: Tables, parsed: ParsedTable) -> list[IdMatch]:
    """Compare the participants, and the items of a per-trial table."""
    return [
        match_ids(field, parsed.table[field].unique(), tables.fixations[field].dropna().unique())
        for field in _get_id_fields(parsed)
    ]


def join_table(
    tables: Tables, parsed: ParsedTable, accepted_fields: Collection[str] = ()
) -> tuple[Tables, list[str]]:
    """Return the tables with `parsed` joined, and a report.

    `accepted_fields` lists the id fields whose suggestions the user has accepted. A value in
    `parsed` replaces an existing one, and the report counts these.
    """
    rows, report = parsed.table, []
    for match in match_table_ids(tables, parsed):
        field, suggestions = match.field, format_suggestions(match.suggestions)
        if field in accepted_fields and suggestions:
            report.append(f"Matched as you accepted: {suggestions}.")
            rows = rows.assign(**{field: rows[field].map(match.suggestions).fillna(rows[field])})
            match = match.accept_suggestions()
        if not match.matched:
            hint = f"Accept the match of {suggestions}, or use" if suggestions else "Use"
            raise InputError(
                f"{parsed.file}: no {field} here ({format_list(match.only_in_file, 4)}) is in the "
                f"gaze data, which has {format_list(match.only_in_gaze, 4)}. {hint} the same ids "
                "in both."
            )
        rows = rows[rows[field].isin(match.matched)]
        report += match.describe()
    name = "trials" if parsed.is_per_trial else "participants"
    existing = getattr(tables, name)
    if (
        existing is not None
        and "points" in rows
        and "correct" not in rows
        and "correct" in existing
    ):
        # The study uses `correct` where it has both, which would hide the added points.
        report.append("These points replace the earlier right and wrong outcomes.")
        existing = existing.drop(columns="correct")
    merged, counts = update_table(existing, rows, _get_id_fields(parsed))
    report += [
        f"Replaced {format_count(n, 'earlier value')} of {c}." for c, n in counts.items() if n
    ]
    codes = tables.config.missing_codes | dict.fromkeys(parsed.confirmed_measures, ())
    tables = replace(
        tables,
        config=msgspec.structs.replace(tables.config, missing_codes=codes),
        **{name: unify_outcomes(merged) if parsed.is_per_trial else merged},
    )
    return tables, [f"{parsed.file}: {line}" for line in report]


def update_table(
    existing: pd.DataFrame | None, rows: pd.DataFrame, id_fields: list[str]
) -> tuple[pd.DataFrame, dict[str, int]]:
    """Overlay the non-missing values of `rows`. Also count the replaced values by column."""
    if existing is None:
        return rows.reset_index(drop=True), {}
    label_columns = [*id_fields, *existing.select_dtypes("category")]
    old = existing.astype(dict.fromkeys(label_columns, "str")).set_index(id_fields)
    new = rows.set_index(id_fields)
    for name in old.columns.intersection(new.columns):
        if is_float_dtype(old[name]) != is_float_dtype(new[name]):
            for table in (old, new):
                table[name] = table[name].map(format_label, na_action="ignore").astype("str")
    merged = new.combine_first(old)
    is_replaced = (merged.loc[old.index, old.columns] != old) & old.notna()
    columns = old.columns.union(merged.columns, sort=False)
    return merged[columns].reset_index(), dict(is_replaced.sum())


def _get_id_fields(parsed: ParsedTable) -> list[str]:
    return ["participant", "item"] if parsed.is_per_trial else ["participant"]


def _group_by_key(names: Iterable[str], make_key: Callable[[str], str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[make_key(name)].append(name)
    return groups


def _normalize_name(name: str) -> str:
    return normalize_id(IMAGE_SUFFIX.sub("", name))


def _extract_number(name: str) -> str:
    match = re.fullmatch(r"\D*(\d+)", _normalize_name(name))
    return match[1] if match else ""
