"""Selection of the experiment's own columns as trial variables and groups."""

import pandas as pd

from gazedash.readers.options import TRIAL_FIELDS
from gazedash.study.labels import MAX_LEVELS
from gazedash.study.measures import NUMBER_LIKE, mask_missing_labels
from gazedash.study.validation import TRIAL
from gazedash.tabular.cells import normalize_header

RESERVED_NAMES = {*TRIAL, *TRIAL_FIELDS, "tracking_ratio", "rt", "onset"}


def select_variables(cells: pd.DataFrame) -> pd.DataFrame:
    """Keep the text columns with 2 to MAX_LEVELS values, unless trials.csv reserves their name."""
    columns = {
        name: mask_missing_labels(column.astype("str"))
        for name, column in cells.items()
        if normalize_header(str(name)) not in RESERVED_NAMES
    }
    columns = {name: c for name, c in columns.items() if 2 <= c.nunique() <= MAX_LEVELS}
    return pd.DataFrame(columns, cells.index)


def split_participant_variables(
    variables: pd.DataFrame, participants: pd.Series
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """Move the groups, which are labels that several participants each keep, to their own table."""
    groups = variables.groupby(participants)
    is_constant, values = (groups.nunique() <= 1).all(), groups.first()
    names = [
        name
        for name, column in values.items()
        if is_constant[name]
        and column.dropna().duplicated().any()
        and not column.str.fullmatch(NUMBER_LIKE).any()
    ]
    table = values[names].rename_axis("participant").reset_index()
    return variables.drop(columns=names), table if names else None
