"""The scores and measures of a run, as recorded, and their descriptive statistics."""

import numpy as np
import pandas as pd

from gazedash.analysis import descriptives
from gazedash.analysis.descriptives import Correlations, Distribution
from gazedash.arrays import Floats
from gazedash.errors import InputError, Unavailable
from gazedash.formatting import format_list
from gazedash.results.frames import (
    sort_naturally,
)
from gazedash.results.inputs import SCORE
from gazedash.results.run import Run
from gazedash.stats.metrics import compute_correlation_p_values
from gazedash.study import Study, find_identifier_columns

COLUMNS = {
    "n": "The number of participants who have the value, or both values.",
    "missing": "The number of analysed participants who lack the value.",
    "sd": "Standard deviation, with n − 1.",
    "r": "Pearson's correlation among the participants who have both values.",
    "p": "Two-sided, and not corrected for the number of pairs.",
}


def collect_variables(study: Study) -> dict[str, Floats]:
    """Return the total, the block scores and the measures, except identifiers and empty ones."""
    blocks = study.blocks
    block_scores = descriptives.compute_block_scores(
        study.outcomes, blocks.codes, len(blocks.names), study.score_aggregation == "mean"
    )
    block_scores[np.isnan(study.scores)] = np.nan
    variables = {SCORE: study.scores}
    variables |= {f"{SCORE} in {name}": block_scores[:, i] for i, name in enumerate(blocks.names)}
    measures = study.measures.drop(columns=list(find_identifier_columns(study)), errors="ignore")
    variables |= {str(name): column.to_numpy() for name, column in measures.items()}
    return {name: values for name, values in variables.items() if np.isfinite(values).any()}


def get_variables(run: Run) -> tuple[list[str], Floats]:
    """Return names and (n_participants, n_variables) values: all, or the total and `group`."""
    variables, group = collect_variables(run.study), run.settings.group
    groups = run.study.config.groups
    if group and group not in groups:
        raise InputError(
            f"The setting group cannot be {group!r}. The groups of measures in study.toml are: "
            f"{format_list(groups) or 'none'}."
        )
    names = [name for name in variables if not group or name in (SCORE, *groups[group])]
    if not names:
        raise Unavailable(
            "There are no scores or measures to describe. Add participants.csv with a column per "
            "measure, or a correct column to trials.csv."
        )
    return names, np.column_stack([variables[name] for name in names])


def get_distributions(run: Run) -> dict[str, Distribution]:
    names, values = get_variables(run)
    distributions = run.cache_in_memory(descriptives.compute_distributions)(values)
    return dict(zip(names, distributions, strict=True))


def get_correlations(run: Run) -> tuple[list[str], Correlations]:
    names, values = get_variables(run)
    if len(names) < 2:
        raise Unavailable(
            f"There is nothing to correlate {names[0]} with. Add measures to participants.csv."
        )
    correlations = run.cache_in_memory(descriptives.compute_correlations)(values)
    if np.isnan(correlations.r[np.triu_indices(len(names), 1)]).all():
        raise Unavailable(
            f"A correlation needs two measures that vary among {descriptives.MIN_PAIRS} or more "
            "participants who have both. Add participants or measures."
        )
    return names, correlations


def get_pair_statistics(run: Run, first: str, second: str) -> tuple[int, float, float]:
    """Return n, r and p of two variables, as in the `correlations` table."""
    names, correlations = get_correlations(run.with_settings(group=None))
    if first != second and {first, second} <= {*names}:
        cell = names.index(first), names.index(second)
        n, r = correlations.n[cell], correlations.r[cell]
        if np.isfinite(r):
            return int(n), float(r), float(compute_correlation_p_values(r, n - 2))
    raise Unavailable(
        f"{first} and {second} have no correlation. Choose two different measures that vary among "
        f"{descriptives.MIN_PAIRS} or more participants who have both."
    )


def build_descriptives_table(run: Run) -> pd.DataFrame:
    n_participants = len(run.study.participant_ids)
    rows = [
        (name, d.n, n_participants - d.n, d.mean, d.sd, d.minimum, d.median, d.maximum)
        for name, d in sorted(get_distributions(run).items())
    ]
    columns = ["measure", "n", "missing", "mean", "sd", "min", "median", "max"]
    return pd.DataFrame(rows, columns=columns)


def build_distributions_table(run: Run) -> pd.DataFrame:
    rows = [
        (name, *row)
        for name, d in sorted(get_distributions(run).items())
        for row in zip(d.edges[:-1], d.edges[1:], d.counts, strict=True)
    ]
    return pd.DataFrame(rows, columns=["measure", "from", "to", "people"])


def build_correlations_table(run: Run) -> pd.DataFrame:
    """List each pair once. r and p are NaN for too few participants, or a constant variable."""
    names, correlations = get_correlations(run)
    pairs = np.triu_indices(len(names), 1)
    first, second = np.array(names, object)[np.array(pairs)]
    r, n = correlations.r[pairs], correlations.n[pairs]
    p = compute_correlation_p_values(r, n - 2)
    table = pd.DataFrame({"first": first, "second": second, "n": n, "r": r, "p": p})
    return table.sort_values(["first", "second"], ignore_index=True)


def build_values_table(run: Run) -> pd.DataFrame:
    study = run.study
    names, values = get_variables(run.with_settings(group=None))
    table = pd.DataFrame(values, pd.Index(study.participant_ids, name="participant"), names)
    for name in study.groups.columns.difference([*names, *find_identifier_columns(study)]):
        table[name] = study.groups[name].array
    return sort_naturally(table.reset_index(), "participant")
