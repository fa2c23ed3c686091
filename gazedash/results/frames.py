"""The id columns and the row order of exported tables."""

from collections.abc import Iterable, Sequence

import pandas as pd

from gazedash.arrays import Ints
from gazedash.formatting import make_natural_sort_key
from gazedash.study import Study


def decode_labels(codes: Ints, names: Sequence[str]) -> pd.api.extensions.ExtensionArray:
    """Return the names of `codes` as text, missing for -1."""
    return pd.array(list(names), "str").take(codes, allow_fill=True)


def build_trial_table(study: Study, trials: Ints, **columns: object) -> pd.DataFrame:
    """Return participant, item and `columns`, with a row for each of `trials`."""
    participant_ids = decode_labels(study.gaze.trial_participant[trials], study.participant_ids)
    items = decode_labels(study.gaze.trial_item[trials], study.items)
    return pd.DataFrame({"participant": participant_ids, "item": items, **columns})


def rank_naturally(names: Iterable[str]) -> Ints:
    """Return each name's rank among the distinct `names`, in natural order: 1, 2, 10."""
    names = list(names)
    return pd.Index(sorted(set(names), key=make_natural_sort_key)).get_indexer(names)


def sort_naturally(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """Sort stably by the text `column`, in natural order."""
    return table.take(rank_naturally(table[column]).argsort(stable=True)).reset_index(drop=True)


def sort_by_trial(table: pd.DataFrame) -> pd.DataFrame:
    """Sort stably by participant and then item, in lexicographic order."""
    return table.sort_values(["participant", "item"], kind="stable", ignore_index=True)
