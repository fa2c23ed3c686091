"""Representative scanpaths of a run, and their table."""

from contextlib import suppress

import numpy as np
import pandas as pd

from gazedash.analysis.indicators import compute_group_index, get_strategy_label
from gazedash.analysis.strategies import Representatives, select_representatives
from gazedash.errors import Unavailable
from gazedash.results.alignment import (
    check_similarity_requirements,
    get_neighbor_graph,
    get_sequences,
)
from gazedash.results.run import Run
from gazedash.results.scanpaths.trials import get_item_index
from gazedash.results.strategies.indicators import get_indicators, list_selected_items
from gazedash.stats.intervals import estimate_mean, estimate_proportion

COLUMNS = [
    *("item", "rank", "participant", "sequence", "references"),
    *("success_rate", "success_low", "success_high", "people"),
]


def check_requirements(run: Run) -> None:
    check_similarity_requirements(run)
    gaze = run.study.gaze
    cluster, item = gaze.cluster[gaze.trial_participant], gaze.trial_item
    if not ((item[1:] == item[:-1]) & (cluster[1:] != cluster[:-1])).any():
        raise Unavailable(
            "Strategies need an item with scanpaths from two independent participants. Add "
            "participants, or check cluster_column."
        )


def get_representatives(run: Run, items: list[int]) -> list[Representatives]:
    check_requirements(run)
    inputs = run.gaze, get_neighbor_graph(run), get_sequences(run)
    select, settings = run.cache_in_memory(select_representatives), run.settings
    return [select(*inputs, item, settings.list_size, settings.rounds) for item in items]


def build_strategy_table(run: Run) -> pd.DataFrame:
    study, items, indicators = run.study, list_selected_items(run), None
    representatives_by_item, sequences = get_representatives(run, items), get_sequences(run)
    with suppress(Unavailable):
        indicators = get_indicators(run)
    estimate_success = estimate_mean if study.is_graded else estimate_proportion
    rows = []
    for item, representatives in zip(items, representatives_by_item, strict=True):
        trials = study.gaze.get_trial_slice(item)
        participants = study.gaze.trial_participant[trials]
        decoded = sequences.decode(trials.start + representatives.trial)
        for index, trial in enumerate(representatives.trial):
            is_member = representatives.group == index
            outcomes = study.outcomes[participants[is_member], item]
            outcomes = outcomes[np.isfinite(outcomes)]
            row = [study.items[item], index + 1, study.participant_ids[participants[trial]]]
            row += [decoded[index], representatives.reference_counts[index]]
            row += [*estimate_success(outcomes), is_member.sum()]
            if indicators:
                values = indicators.values[trials][is_member]
                group_index = compute_group_index(values[:, -1], len(participants))
                row += [*values[:, :-1].mean(axis=0), group_index, get_strategy_label(group_index)]
            rows.append([*row, len(outcomes), is_member.mean()])
    indicator_columns = [*indicators.names, "label"] if indicators else []
    return pd.DataFrame(rows, columns=[*COLUMNS, *indicator_columns, "answered", "share"])


def get_item_strategies(run: Run) -> pd.DataFrame:
    """Return the rows of `strategies` for one item, whether or not it is informative."""
    item = run.study.items[get_item_index(run)]
    table = build_strategy_table(run.with_settings(item=item, informative=False))
    if table.empty:
        raise Unavailable(
            f"No two independent scanpaths on {item} are similar, so none represents others. "
            "Choose another item, or an alphabet with fewer letters."
        )
    return table
