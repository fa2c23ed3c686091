"""Trial outcomes, from a long table (a row per trial) or a wide one (a column per item)."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import pandas as pd

from gazedash.errors import InputError
from gazedash.formatting import format_count, format_list
from gazedash.readers.supplements.answer_key import (
    AnswerKey,
    apply_answer_key,
    parse_responses,
    score_responses,
)
from gazedash.readers.supplements.joining import match_ids
from gazedash.readers.supplements.missing_codes import apply_missing_codes
from gazedash.readers.supplements.sheet import (
    FIELD_NAMES,
    MissingColumnError,
    ParsedTable,
    SupplementSheet,
)
from gazedash.readers.variables import select_variables
from gazedash.readers.viewings import has_partial_credit
from gazedash.study.validation import TRIAL, drop_duplicate_rows
from gazedash.tabular.cells import parse_outcomes

NUMERIC_TRIAL_FIELDS = ("points", "rt_ms", "onset_ms")
# In a wide table, a tag as in `q1_acc` or `response q1` gives the column's field.
TAGS = {tag: f for f in ("correct", "response", *NUMERIC_TRIAL_FIELDS) for tag in FIELD_NAMES[f]}
TAG = "|".join(sorted(TAGS, key=len, reverse=True))
TAGGED_NAMES = (rf"(?P<item>.+?)[\s._-]+(?P<tag>{TAG})", rf"(?P<tag>{TAG})[\s._-]+(?P<item>.+)")
GRADED_HINT = "If the values are points or ratings, read them as graded."


def read_outcomes(
    path: Path,
    participant_ids: Collection[str] = (),
    items: Collection[str] = (),
    columns: Mapping[str, str] | None = None,
    key: AnswerKey | None = None,
    *,
    is_graded: bool = False,
    missing_codes: Sequence[str] = (),
) -> ParsedTable:
    """Read the outcomes of a CSV, Excel or SPSS file.

    `participant_ids` and `items` are those of the gaze data. They identify item columns and rank
    candidate columns; matching ids is left to `joining`. `columns` maps fields of FIELD_NAMES to
    columns, or to "" for none. With a `key`, item columns hold responses. With `is_graded`, or with
    values between 0 and 1, outcomes are points.
    """
    sheet = SupplementSheet(path, "participant", columns)
    if sheet.find("item") is not None:
        # PsychoPy and similar programs also log a row for each screen of instructions.
        fields = [sheet.find(field) for field in ("item", "correct", "points", "response")]
        if (is_blank := pd.concat(fields, axis=1).isna().all(axis=1)).any() and not is_blank.all():
            sheet.cells = sheet.cells[~is_blank]
            sheet.add_note(
                f"passed over {format_count(int(is_blank.sum()), 'row')} with no item or outcome."
            )
    participants = sheet.require_ids("participant", participant_ids)
    is_long = sheet.find("item") is not None
    if item_columns := {} if is_long else find_item_columns(sheet, items, key, is_graded):
        trials = _read_wide(sheet, participants, item_columns, key or {})
    else:
        trials = _read_long(sheet, participants, items, key or {}, is_graded)
    trials = drop_duplicate_rows(sheet.name, trials, TRIAL).reset_index(drop=True)
    trials, notes, _ = apply_missing_codes(sheet.name, trials, missing_codes)
    if key is not None:
        trials, key_notes = apply_answer_key(trials, key)
        notes += key_notes
    if "correct" not in trials and "points" not in trials:
        sheet.add_note("there are no outcomes here. Add an answer key, or choose their column.")
    elif "correct" not in trials:
        sheet.add_note("the outcomes are graded, and are saved as points.")
    return sheet.build_result(trials, notes, is_per_trial=True)


def find_item_columns(
    sheet: SupplementSheet, items: Collection[str], key: AnswerKey | None, is_graded: bool = False
) -> dict[str, tuple[str, str]]:
    """Return the item and the field of each column that is about one item."""
    default_field = "response" if key is not None else "points" if is_graded else "correct"
    valid_items = {*items, *(key or ())}
    parsed = {}
    for column in sheet.unmapped_columns:
        matches = (re.fullmatch(pattern, column, re.IGNORECASE) for pattern in TAGGED_NAMES)
        if (match := next(filter(None, matches), None)) and column not in valid_items:
            parsed[column] = match["item"], TAGS[match["tag"].lower()]
        else:
            parsed[column] = column, default_field
    if not valid_items:
        return {column: parsed[column] for column in parsed if has_outcomes(sheet.cells[column])}
    ids = match_ids("item", {item for item, _ in parsed.values()}, valid_items)
    # A single chance resemblance, such as `wave2` to item 2, does not make a table wide.
    accepted = {*ids.matched, *(ids.suggestions if len(ids.suggestions) > 1 or ids.matched else ())}
    return {column: (item, field) for column, (item, field) in parsed.items() if item in accepted}


def has_outcomes(cells: pd.Series) -> bool:
    try:
        return bool(parse_outcomes("", cells).notna().any())
    except InputError:
        return False


def _read_long(
    sheet: SupplementSheet,
    participants: pd.Series,
    items: Collection[str],
    key: AnswerKey,
    is_graded: bool,
) -> pd.DataFrame:
    examples = f" ({format_list(sorted(items), 3)})" if items else ""
    hint = f" Or use a column per item, named as in the gaze data{examples}."
    trials = pd.DataFrame(
        {"participant": participants, "item": sheet.require_ids("item", items, hint)}
    )
    answers, responses, correct = (sheet.find(field) for field in ("key", "response", "correct"))
    numeric = {
        field: cells for field in NUMERIC_TRIAL_FIELDS if (cells := sheet.find(field)) is not None
    }
    if (
        correct is not None
        and "points" not in numeric
        and (is_graded or has_partial_credit(correct))
    ):
        numeric["points"], correct = correct, None
    if "points" in numeric and (is_graded or sheet.is_overridden("points")):
        correct = correct if sheet.is_overridden("correct") else None
    if responses is not None:
        valid_answers = key.values() if answers is None else answers.dropna()
        trials["response"] = parse_responses(sheet, responses, valid_answers)
    if correct is not None:
        trials["correct"] = _parse_binary(sheet, correct, GRADED_HINT)
    elif responses is not None and answers is not None:
        expected = parse_responses(sheet, answers, valid_answers)
        trials["correct"] = score_responses(trials["response"], expected)
    elif key and responses is None:
        raise MissingColumnError(sheet.name, "response", sheet.unmapped_columns)
    elif not key and "points" not in numeric and not sheet.is_overridden("correct"):
        candidates = [] if is_graded else sheet.rank_columns(has_outcomes)
        if candidates or responses is None or is_graded:
            field = "points" if is_graded else "correct"
            raise MissingColumnError(sheet.name, field, candidates or sheet.unmapped_columns)
    if (blocks := sheet.find("block")) is not None:
        trials["block"] = blocks
    for field, cells in numeric.items():
        trials[field] = sheet.sheet.parse_numbers(cells.to_frame()).iloc[:, 0]
    return _rename_repeated_rows(sheet, _add_trial_variables(sheet, trials), items)


def _add_trial_variables(sheet: SupplementSheet, trials: pd.DataFrame) -> pd.DataFrame:
    names = [name for name in sheet.unmapped_columns if sheet.sheet.get_header_cell(name) == name]
    variables = select_variables(sheet.label_nominal_columns(names))
    # Rows that repeat a trial may differ in columns such as a row number.
    groups = variables.groupby([trials[name] for name in trials], dropna=False)
    variables = variables.loc[:, (groups.nunique(dropna=False) <= 1).all()]
    if len(variables.columns):
        sheet.add_note(f"the trial variables are {format_list(variables.columns, 20)}.")
    return trials.join(variables)


def _rename_repeated_rows(
    sheet: SupplementSheet, trials: pd.DataFrame, items: Collection[str]
) -> pd.DataFrame:
    viewing = trials.groupby(TRIAL).cumcount() + 1
    numbered = trials["item"] + "#" + viewing.astype("str")
    if (is_repeat := (viewing > 1) & numbered.isin(items)).any():
        sheet.add_note(
            f"{format_count(int(is_repeat.sum()), 'repeated row')} went to later viewings, such as "
            f"{numbered[is_repeat].iloc[0]}, in the file's order."
        )
    return trials.assign(item=trials["item"].mask(is_repeat, numbered))


def _read_wide(
    sheet: SupplementSheet,
    participants: pd.Series,
    item_columns: dict[str, tuple[str, str]],
    key: AnswerKey,
) -> pd.DataFrame:
    outcome_columns = [column for column, (_, field) in item_columns.items() if field == "correct"]
    if any(has_partial_credit(sheet.cells[column]) for column in outcome_columns):
        item_columns |= {column: (item_columns[column][0], "points") for column in outcome_columns}
    numeric_columns = [c for c, (_, field) in item_columns.items() if field in NUMERIC_TRIAL_FIELDS]
    numbers = sheet.sheet.parse_numbers(sheet.cells[numeric_columns])
    fields_by_item: dict[str, dict[str, pd.Series]] = {}
    for column, (item, field) in item_columns.items():
        fields = fields_by_item.setdefault(item, {})
        if field in fields:
            duplicates = [other for other in item_columns if item_columns[other] == (item, field)]
            raise InputError(
                f"{sheet.name}: {format_list(duplicates)} say the same of {item}. Keep one."
            )
        if field == "correct":
            hint = f"If these are responses, add an answer key. {GRADED_HINT}"
            fields[field] = _parse_binary(sheet, sheet.cells[column], hint)
        elif field == "response":
            fields[field] = parse_responses(sheet, sheet.cells[column], key.values())
        else:
            fields[field] = numbers[column]
    sheet.add_note(f"read with a column per item ({format_list(fields_by_item, 6)}).")
    if others := [column for column in sheet.unmapped_columns if column not in item_columns]:
        sheet.add_note(
            f"no item goes with {format_list(others, 6)}, so no outcome was read from there."
        )
    return pd.concat(
        pd.DataFrame({"participant": participants, "item": item, **fields})
        for item, fields in fields_by_item.items()
    )


def _parse_binary(sheet: SupplementSheet, cells: pd.Series, hint: str) -> pd.Series:
    """Parse outcomes, by their SPSS labels where these are outcomes such as correct or no."""
    labels = sheet.get_value_labels(cells)
    try:
        is_labeled = labels is not None and has_outcomes(labels)
        return parse_outcomes(sheet.name, labels if is_labeled else cells)
    except InputError as error:
        raise InputError(f"{error} {hint}") from None
