"""The long tables of AOI metrics, trial metrics and transitions. They need no group."""

from contextlib import suppress
from functools import lru_cache

import numpy as np
import pandas as pd

from gazedash.analysis.metrics.aois import AOI_METRICS, AoiMetrics, compute_aoi_metrics
from gazedash.analysis.metrics.transitions import count_transitions
from gazedash.analysis.metrics.trials import compute_trial_metrics
from gazedash.analysis.spaces import list_available_spaces
from gazedash.arrays import Ints
from gazedash.errors import Unavailable
from gazedash.results.frames import (
    build_trial_table,
    decode_labels,
    rank_naturally,
)
from gazedash.results.inputs import get_selected_item, get_states
from gazedash.results.run import Run
from gazedash.results.variables import join_variables
from gazedash.settings import Space
from gazedash.study import ROLES, Study
from gazedash.study.gaze import OTHER


def get_default_region_space(study: Study, use_roles: bool = True) -> Space:
    """Return the first that the study has of roles, AOI names, the grid and hotspots."""
    available_spaces = list_available_spaces(study.gaze)
    candidates: tuple[Space, ...] = ("roles", "aois", "grid", "hotspots")
    for space in candidates[0 if use_roles else 1 :]:
        if space in available_spaces:
            return space
    raise Unavailable(
        "This needs AOIs or positions. Add an aoi column, or x and y, to fixations.csv."
    )


def get_aoi_metrics(run: Run, space: Space) -> AoiMetrics:
    """Return the metrics of each state that a trial offered: of an item's AOIs, only its own."""
    gaze, states = run.gaze, get_states(run, space)
    trial, state = np.empty((2, 0), int)
    everywhere = np.arange(len(states.names))
    if space in ("aois", "roles"):
        trial, aoi, role = _list_trial_aois(run.study)
        state, outside = (aoi, len(gaze.aoi_names)) if space == "aois" else (role, OTHER)
        everywhere = np.full(int((gaze.aoi < 0).any()), outside)
    trial = np.append(trial, np.repeat(np.arange(gaze.n_trials), len(everywhere)))
    state = np.append(state, np.tile(everywhere, gaze.n_trials))
    return run.cache_in_memory(compute_aoi_metrics)(gaze, states, trial, state)


def build_aoi_metrics_table(run: Run) -> pd.DataFrame:
    """Build one row per trial and AOI. Without AOIs, the states of `space` stand in for them."""
    gaze = run.gaze
    space = "aois" if gaze.aoi_names else run.settings.space or get_default_region_space(run.study)
    metrics, names = get_aoi_metrics(run, space), get_states(run, space).names
    trial, state, values = metrics.trial, metrics.state, metrics.values
    role = np.full(len(trial), -1)
    if space == "aois":
        is_aoi = state < len(gaze.aoi_names)
        trial, state, values = trial[is_aoi], state[is_aoi], values[is_aoi]
        listed_trial, listed_aoi, listed_role = _list_trial_aois(run.study)
        listed_keys = pd.Index(listed_trial * len(names) + listed_aoi)
        role = np.append(listed_role, OTHER)[listed_keys.get_indexer(trial * len(names) + state)]
    columns = {
        "aoi": decode_labels(state, names),
        "role": decode_labels(role, ROLES),
        **dict(zip(AOI_METRICS, values.T, strict=True)),
    }
    table = _build_joined_table(run, trial, columns)
    return table.astype({"fixation_count": int, "visit_count": int})


def build_trial_metrics_table(run: Run) -> pd.DataFrame:
    states = None
    with suppress(Unavailable):
        states = get_states(run, get_default_region_space(run.study, use_roles=False))
    metrics = run.cache_on_disk(compute_trial_metrics)(
        run.gaze, states, run.settings.recurrence_radius
    )
    table = _build_joined_table(run, np.arange(run.gaze.n_trials), metrics)
    return table[[*table.columns.drop(list(metrics)), *metrics]].astype({"fixation_count": int})


def build_transitions_table(run: Run) -> pd.DataFrame:
    """Build one row per trial and pair of AOIs, or of states of `space`, with a count above 0."""
    states = get_states(
        run, run.settings.space or get_default_region_space(run.study, use_roles=False)
    )
    transitions = run.cache_in_memory(count_transitions)(run.gaze, states)
    columns = {
        "sender": decode_labels(transitions.sender, states.names),
        "receiver": decode_labels(transitions.receiver, states.names),
        "count": transitions.count,
        "space": states.space,
    }
    return _build_joined_table(run, transitions.trial, columns)


def _build_joined_table(run: Run, trial: Ints, columns: dict) -> pd.DataFrame:
    """Prepend the ids, apply the scope, sort by participant and item, and join the variables."""
    study, gaze = run.study, run.gaze
    participant, item = gaze.trial_participant[trial], gaze.trial_item[trial]
    order = np.lexsort(
        [rank_naturally(study.items)[item], rank_naturally(study.participant_ids)[participant]]
    )
    if (selected_item := get_selected_item(run)) is not None:
        order = order[item[order] == selected_item]
    table = build_trial_table(study, trial, **columns).take(order)
    if (selected_participant := run.settings.participant) is not None:
        table = table[table["participant"] == selected_participant]
    return join_variables(table.reset_index(drop=True), study)


@lru_cache(maxsize=2)
def _list_trial_aois(study: Study) -> tuple[Ints, Ints, Ints]:
    """Return the trial, AOI and role of each AOI that a trial showed.

    Those are the rows of aois.csv for its item and participant, and any other AOI that the `aoi`
    column names on that item.
    """
    gaze = study.gaze
    aois, n_aois = study.aois, len(gaze.aoi_names)
    declared = pd.DataFrame(
        {
            "item": pd.Index(study.items).get_indexer(aois["item"]),
            "aoi": pd.Index(gaze.aoi_names).get_indexer(aois["aoi"]),
            "role": pd.Index(ROLES).get_indexer(aois["role"].fillna(ROLES[OTHER])),
            "participant": pd.Index(study.participant_ids).get_indexer(aois["participant"]),
            "is_personal": aois["participant"].notna().to_numpy(),
        }
    ).query("aoi >= 0")
    keys = gaze.expand_to_fixations(gaze.trial_item.astype(np.int64)) * n_aois + gaze.aoi
    declared_keys = declared["item"] * n_aois + declared["aoi"]
    item, aoi = np.divmod(np.setdiff1d(pd.unique(keys[gaze.aoi >= 0]), declared_keys), n_aois)
    undeclared = pd.DataFrame({"item": item, "aoi": aoi, "role": OTHER})
    shared = pd.concat([declared.loc[~declared["is_personal"], list(undeclared)], undeclared])
    trials = pd.DataFrame({"participant": gaze.trial_participant, "item": gaze.trial_item})
    trials = trials.rename_axis("trial").reset_index()
    personal = trials.merge(declared[declared["is_personal"]], on=["participant", "item"])
    rows = pd.concat([personal, trials.merge(shared.drop_duplicates(), on="item")])
    trial, aoi, role = rows.drop_duplicates(["trial", "aoi"])[["trial", "aoi", "role"]].to_numpy().T
    return trial, aoi, role
