"""Fixations, sequences, neighbors, similarities and densities, with the tables that export them."""

import numpy as np
import pandas as pd

from gazedash.analysis.density import compute_fixation_density
from gazedash.analysis.neighbors.queries import NearestNeighbors, find_nearest_neighbors
from gazedash.analysis.overview import compute_seriation, sample_trials
from gazedash.analysis.similarity import compute_similarity_matrix, get_similarity_measure
from gazedash.analysis.similarity.traceback import MATCH_SCORES, PairAlignment, trace_alignment
from gazedash.analysis.viewport import Box, expand_box, get_screen_box
from gazedash.arrays import Floats, Ints
from gazedash.errors import Unavailable
from gazedash.progress import map_in_threads, track
from gazedash.results.alignment import get_neighbor_graph, get_scanpaths, get_sequences
from gazedash.results.frames import (
    build_trial_table,
    decode_labels,
    sort_by_trial,
)
from gazedash.results.run import Run
from gazedash.results.scanpaths.trials import (
    get_compared_levels,
    get_item_index,
    get_item_trials,
    get_outcome_name,
    list_item_indices,
    select_trials,
)
from gazedash.results.variables import join_variables

MAX_SIMILARITY_ROWS = 20_000_000


def build_fixation_table(run: Run) -> pd.DataFrame:
    study, table = run.study, run.study.fixations
    if run.settings.item is not None:
        table = table.iloc[study.gaze.get_item_fixation_slice(get_item_index(run))]
    if not study.gaze.has_durations:
        table = table.drop(columns="duration_ms")
    return sort_by_trial(table.astype({"participant": "str", "item": "str"}))


def build_sequence_table(run: Run) -> pd.DataFrame:
    trials = select_trials(run)
    sequences = get_sequences(run).decode(trials)
    return sort_by_trial(build_trial_table(run.study, trials, sequence=sequences))


def build_alphabet_table(run: Run) -> pd.DataFrame:
    sequences = get_sequences(run)
    return pd.DataFrame({"letter": list(sequences.symbols), "stands_for": sequences.names})


def find_trial_neighbors(run: Run, trial: int) -> NearestNeighbors:
    """Search those with an outcome, as the prediction does; on an item with none, everyone."""
    study = run.study
    item, participant = int(study.gaze.trial_item[trial]), int(study.gaze.trial_participant[trial])
    has_outcome = np.isfinite(study.outcomes[:, item])
    reference_mask = has_outcome if has_outcome.any() else ~has_outcome
    graph = get_neighbor_graph(run)
    return find_nearest_neighbors(graph, item, participant, run.settings.k, reference_mask)


def build_neighbor_table(run: Run) -> pd.DataFrame:
    study, trials = run.study, select_trials(run)
    lists = [find_trial_neighbors(run, trial) for trial in track(trials, "Listing neighbours")]
    trials = np.repeat(trials, [len(neighbors.weight) for neighbors in lists])
    neighbor = np.concatenate([neighbors.participant_index for neighbors in lists])
    table = build_trial_table(
        study,
        trials,
        neighbour=decode_labels(neighbor, study.participant_ids),
        similarity=np.concatenate([neighbors.similarity for neighbors in lists]),
        weight=np.concatenate([neighbors.weight for neighbors in lists]),
        **{get_outcome_name(study): study.outcomes[neighbor, study.gaze.trial_item[trials]]},
    )
    return sort_by_trial(table)


def predict_trial(run: Run, trial: int) -> float:
    """Return the neighbors' weighted mean outcome; NaN on an item without outcomes."""
    neighbors, item = find_trial_neighbors(run, trial), run.study.gaze.trial_item[trial]
    return float(neighbors.weight @ run.study.outcomes[neighbors.participant_index, item])


def compare_trials(run: Run, rows: Ints, columns: Ints) -> dict[str, Floats]:
    """Return (rows, columns) arrays: "similarity", and each dimension of the measure, if any."""
    scanpaths, measure = get_scanpaths(run), get_similarity_measure(run.settings.alignment)
    pair = scanpaths.select(rows), scanpaths.select(columns)
    if measure.compute_dimensions is None:
        return {"similarity": compute_similarity_matrix(*pair)}
    values = measure.compute_dimensions(*pair)
    dimensions = dict(zip(measure.dimensions, np.moveaxis(values, 2, 0), strict=True))
    return {"similarity": values.mean(axis=2), **dimensions}


def get_pair_alignment(run: Run, pair: Ints) -> PairAlignment | None:
    """Return the alignment of two trials' sequences; None for a measure that has no traceback."""
    if run.settings.alignment not in MATCH_SCORES:
        return None
    first, second = get_sequences(run).codes[pair]
    return run.cache_in_memory(trace_alignment)(first, second, run.settings.alignment)


def get_seriated_sample(run: Run, item: int) -> tuple[Ints, Floats]:
    """Return a sample of the item's trials with similar ones adjacent, and their similarities."""
    trials = sample_trials(run.study.gaze, item)
    seriation = run.cache_in_memory(compute_seriation)(get_scanpaths(run).select(trials))
    return trials[seriation.order], seriation.similarity[np.ix_(seriation.order, seriation.order)]


def build_similarity_table(run: Run) -> pd.DataFrame:
    """Every ordered pair of trials on one item, each with itself included."""
    study, trials = run.study, select_trials(run)
    items = study.gaze.trial_item[trials]
    n_rows = int(np.bincount(study.gaze.trial_item)[items].sum())
    if n_rows > MAX_SIMILARITY_ROWS:
        raise Unavailable(
            f"similarity_matrix would have {n_rows:,} rows, and the limit is "
            f"{MAX_SIMILARITY_ROWS:,}. Set item, participant or where."
        )
    get_scanpaths(run)  # encoded once, before the threads start

    def build_item_rows(item: int) -> pd.DataFrame:
        rows, columns = trials[items == item], get_item_trials(study, item)
        values = {name: one.ravel() for name, one in compare_trials(run, rows, columns).items()}
        other_index = np.tile(study.gaze.trial_participant[columns], len(rows))
        other = decode_labels(other_index, study.participant_ids)
        table = build_trial_table(study, np.repeat(rows, len(columns)), other=other, **values)
        table.insert(0, "item", table.pop("item"))
        return table.sort_values(["participant", "other"])

    parts = map_in_threads(build_item_rows, np.unique(items), "Comparing scanpaths")
    table = pd.concat(parts, ignore_index=True)
    others = join_variables(
        pd.DataFrame({"participant": table["other"], "item": table["item"]}), study
    )
    return join_variables(table.join(others.iloc[:, 2:].add_prefix("other_")), study)


def get_density_maps(run: Run, item: int) -> tuple[Box, dict[str, Floats]]:
    """Return the box that the maps cover, and each compared level's map."""
    study = run.study
    box = expand_box(get_screen_box(study, study.items[item]), study.gaze, item)
    return box, {
        level: compute_fixation_density(study.gaze, item, mask, box)
        for level, mask in get_compared_levels(run, item).items()
    }


def build_density_table(run: Run) -> pd.DataFrame:
    parts = []
    for item in track(list_item_indices(run), "Mapping fixations"):
        (left, top, right, bottom), maps = get_density_maps(run, item)
        for level, density in maps.items():
            row, column = np.indices(density.shape).reshape(2, -1) + 0.5
            cells = {
                "x": left + column * (right - left) / density.shape[1],
                "y": top + row * (bottom - top) / density.shape[0],
                "density": density.ravel() * density.size,
            }
            parts.append(pd.DataFrame({"item": run.study.items[item], "level": level, **cells}))
    if not parts:
        raise Unavailable("Nobody with a scanpath is in those groups. Set compare to another.")
    return pd.concat(parts, ignore_index=True)
