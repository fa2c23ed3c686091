"""Categorical variables of participants and trials."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.types import is_float_dtype

from gazedash.arrays import Ints
from gazedash.formatting import make_natural_sort_key
from gazedash.study.immutable import freeze_array_fields
from gazedash.tabular.cells import OUTCOMES

MAX_LEVELS = 12  # of a group or a condition


@dataclass(frozen=True, eq=False)
class Labels:
    """An integer-coded variable.

    Attributes
    ----------
    names : tuple of str
        The levels, sorted; by value if `is_numeric`.
    codes : ndarray of shape (n_participants, n_items) or (n_participants,)
        Index into `names`, or -1 for a missing value.
    is_numeric : bool
        Whether each name is a formatted number.
    """

    names: tuple[str, ...]
    codes: Ints
    is_numeric: bool = False

    def __post_init__(self) -> None:
        freeze_array_fields(self)

    def decode(self, codes: Ints) -> pd.Series:
        """Return the values of the 1-D `codes`: floats if `is_numeric`, else a categorical."""
        values = pd.Series(pd.Categorical.from_codes(codes, pd.Index(self.names, dtype="str")))
        return values.astype(float) if self.is_numeric else values


def encode_labels(column: pd.Series) -> Labels:
    """Encode a float or text column. A categorical keeps the order of its categories."""
    values = column.astype("category").cat.remove_unused_categories().array
    is_numeric = is_float_dtype(column)
    names = map(format_label, values.categories)
    return Labels(tuple(names), values.codes.astype(np.int64), is_numeric)


def format_label(value: object) -> str:
    """Format an id or a level. Integral floats have no decimals: 7.0 becomes "7"."""
    if isinstance(value, float | np.floating):
        return str(value + 0).removesuffix(".0")
    return str(value)


def categorize_levels(column: pd.Series) -> pd.Series:
    """Return a text column as a categorical whose levels are sorted, ignoring case.

    Two levels are in the order of their 0/1 coding: alphabetical, but incorrect before correct.
    """
    levels = list(column.dropna().unique())
    if len(levels) == 2:
        levels.sort(key=lambda level: (OUTCOMES.get(level.casefold(), 0.5), level.casefold()))
    else:
        levels.sort(key=lambda level: make_natural_sort_key(level.casefold()))
    categories = pd.Index(levels, dtype="str")
    values = pd.Categorical.from_codes(categories.get_indexer(column.astype("str")), categories)
    return pd.Series(values, column.index, name=column.name)
