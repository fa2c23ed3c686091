"""Answer keys, and the scoring of responses against them."""

import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

import pandas as pd

from gazedash.errors import InputError
from gazedash.formatting import format_count, format_list
from gazedash.readers.supplements.sheet import FIELD_NAMES, MissingColumnError, SupplementSheet
from gazedash.study.ids import suggest_similar_id
from gazedash.study.validation import drop_duplicate_rows
from gazedash.tabular.cells import check_cells, mask_missing, normalize_header

AnswerKey = Mapping[str, str]  # the correct answer by item
INTEGER_WITH_DECIMALS = r"^(\d+)[.,]0+$"


def read_answer_key(
    path: Path, items: Collection[str] = (), columns: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Read a key with a row per item, or with a column per item and one row of answers."""
    sheet = SupplementSheet(path, "item", columns)
    item_columns = [column for column in sheet.cells if column in items]
    if item_columns == [sheet.cells.columns[0]] and sheet.cells[item_columns[0]].isin(items).all():
        raise InputError(f"{sheet.name} has no header. Add a first row with: item, key")
    # Beside a column per item, a column `item` only labels the row.
    if len(sheet.cells) == 1 and (sheet.find("item") is None or len(item_columns) > 1):
        return sheet.cells[sheet.unmapped_columns].iloc[0].dropna().to_dict()
    item_ids = sheet.require_ids("item", items)
    answers = sheet.find("key")
    if answers is None:
        names, others = {*FIELD_NAMES["response"], "correct", "target"}, sheet.unmapped_columns
        candidates = [column for column in others if normalize_header(column) in names] or others
        if not candidates:
            raise InputError(f"{sheet.name} has no answers. Add a column `key` beside the items.")
        if len(candidates) > 1:
            raise MissingColumnError(sheet.name, "key", candidates)
        answers = sheet.cells[candidates[0]]
    check_cells(sheet.name, answers, answers.isna(), "is no answer. Fill it in, or delete the row.")
    table = pd.DataFrame({"item": item_ids, "key": answers})
    return dict(drop_duplicate_rows(sheet.name, table, ["item"]).to_numpy())


def normalize_answer(answer: str) -> str:
    """Remove differences in letter case, and a spreadsheet's `.0`."""
    return re.sub(INTEGER_WITH_DECIMALS, r"\1", answer.strip().casefold())


def parse_responses(sheet: SupplementSheet, cells: pd.Series, answers: Iterable[str]) -> pd.Series:
    """Mask keywords such as `none`, unless they are among the correct `answers`.

    SPSS codes become their labels, unless the answers are given as codes.
    """
    valid_answers = {normalize_answer(answer) for answer in answers}
    labels = sheet.get_value_labels(cells)
    if labels is not None and valid_answers.isdisjoint(cells.dropna()):
        cells = labels
    responses = cells.where(cells.str.casefold().isin(valid_answers), mask_missing(cells))
    return responses.str.replace(INTEGER_WITH_DECIMALS, r"\1", regex=True)


def score_responses(responses: pd.Series, answers: pd.Series) -> pd.Series:
    """Return 1 or 0, and NaN where either is missing. Reject a key with another coding."""
    is_complete = responses.notna() & answers.notna()
    actual, expected = (cells[is_complete].map(normalize_answer) for cells in (responses, answers))
    subject = (
        f"The responses ({format_list(sorted(set(responses[is_complete])), 6)}) and the answer "
        f"key ({format_list(sorted(set(answers[is_complete])), 6)})"
    )
    if set(actual) == {"0", "1"} and "0" not in set(expected):
        raise InputError(
            f"{subject} do not go together. If 1 and 0 are outcomes, leave the key out."
        )
    if is_complete.any() and set(actual).isdisjoint(expected):
        raise InputError(f"{subject} have no value in common. Write both in the same way.")
    return (actual == expected).astype(float).reindex(responses.index)


def apply_answer_key(trials: pd.DataFrame, key: AnswerKey) -> tuple[pd.DataFrame, list[str]]:
    """Set `correct` from the responses on the key's items. Return the trials and notes."""
    if "response" not in trials:
        raise InputError("An answer key needs responses to mark. Choose the response column.")
    items = trials["item"].astype("str")
    missing_items = sorted(set(items) - set(key))
    hint = suggest_similar_id(missing_items, sorted(set(key) - set(items)), "the answer key")
    if len(missing_items) == items.nunique():
        raise InputError(
            f"No item in the answer key ({format_list(key, 4)}) has responses; those are for "
            f"{format_list(missing_items, 4)}.{hint or ' Use the same ids in both files.'}"
        )
    correct = score_responses(trials["response"].astype("str"), items.map(dict(key)))
    notes = []
    if missing_items:
        notes.append(
            f"The answer key lacks {format_count(len(missing_items), 'item')} "
            f"({format_list(missing_items, 6)}), whose responses are not marked.{hint}"
        )
    if "correct" in trials:
        if count := int(((correct - trials["correct"]).abs() > 0).sum()):
            notes.append(f"The answer key overrules {format_count(count, 'recorded outcome')}.")
        correct = correct.fillna(trials["correct"])
    return trials.assign(correct=correct), notes
