"""A study's groups and trial variables, and their join onto long tables."""

import numpy as np
import pandas as pd

from gazedash.arrays import Ints
from gazedash.study import Study
from gazedash.study.labels import MAX_LEVELS


def get_group_columns(study: Study) -> dict[str, pd.Categorical]:
    """Return the text groups, then the numeric participant columns with 2 to 12 values."""
    level_counts = study.measures.nunique()
    names = [*study.groups, *level_counts.index[level_counts.between(2, MAX_LEVELS)]]
    labels_by_name = {name: study.get_participant_labels(name) for name in names}
    return {
        name: pd.Categorical.from_codes(labels.codes, labels.names)
        for name, labels in labels_by_name.items()
    }


def get_trial_columns(study: Study, participant: Ints, item: Ints) -> dict[str, pd.Categorical]:
    """Return the trial variables of the trials (`participant`, `item`)."""
    return {
        name: pd.Categorical.from_codes(labels.codes[participant, item], labels.names)
        for name, labels in study.trial_variables.items()
        if labels.names
    }


def join_variables(table: pd.DataFrame, study: Study) -> pd.DataFrame:
    """Append the study's groups to a long table, and its trial variables if it has `item`.

    Parameters
    ----------
    table
        Has a `participant` column of ids, and optionally an `item` column of names.

    Returns
    -------
    pandas.DataFrame
        The columns of `table`, then the trial variables, the outcome and the groups. A joined
        column whose name is taken gets the prefix `trial_` or `participant_`. Names are compared
        without case, as SPSS does.
    """
    participant = _find_indices(table["participant"], study.participant_ids)
    joined: list[tuple[str, str, object]] = []
    if "item" in table:
        item = _find_indices(table["item"], study.items)
        trial_columns = get_trial_columns(study, participant, item)
        joined += [("trial_", name, column) for name, column in trial_columns.items()]
        if np.isfinite(study.outcomes).any():
            outcome_name = "points" if study.is_graded else "correct"
            joined.append(("trial_", outcome_name, study.outcomes[participant, item]))
    for name, column in get_group_columns(study).items():
        joined.append(("participant_", name, column[participant]))

    used_names = {str(name).casefold() for name in table.columns}
    columns = {}
    for prefix, name, values in joined:
        while name.casefold() in used_names:
            name = prefix + name
        used_names.add(name.casefold())
        columns[name] = values
    return pd.concat([table, pd.DataFrame(columns, index=table.index)], axis=1)


def _find_indices(column: pd.Series, names: tuple[str, ...]) -> Ints:
    codes, distinct_values = pd.factorize(column)
    return pd.Index(names).get_indexer(distinct_values)[codes]
