"""What both papers' analyses start from: states for the fixations, and participants' measures."""

from contextlib import suppress

import numpy as np

from gazedash.analysis import spaces
from gazedash.analysis.factor import Factor, fit_general_factor
from gazedash.analysis.spaces import States
from gazedash.arrays import Floats
from gazedash.errors import InputError, Unavailable
from gazedash.formatting import format_list
from gazedash.results.run import Run
from gazedash.settings import Space
from gazedash.study import Study

SCORE = "score"


def get_states(run: Run, space: Space) -> States:
    """Return the cached states. This reads, and so depends on, only the settings of `space`."""
    gaze, settings = run.gaze, run.settings
    match space:
        case "roles":
            return run.cache_in_memory(spaces.assign_role_states)(gaze)
        case "aois":
            return run.cache_in_memory(spaces.assign_aoi_states)(gaze)
        case "grid":
            return run.cache_in_memory(spaces.assign_grid_states)(
                gaze, settings.grid_rows, settings.grid_columns
            )
        case "hotspots":
            return run.cache_on_disk(spaces.assign_hotspot_states)(
                gaze, settings.hotspots, settings.seed
            )
    return run.cache_in_memory(spaces.assign_screen_states)(gaze, space, settings.border_percent)


def list_measures(study: Study) -> list[str]:
    """List the general factors, the participants' measures, and last the test score."""
    names = [*study.config.factors, *study.measures.columns]
    return [*names, SCORE] if np.isfinite(study.scores).any() else names


def get_measure(run: Run, name: str) -> Floats:
    """Return (participants,) values, negated where lower is better, and NaN where missing."""
    study = run.study
    if name in study.config.factors:
        return get_factor(run, name).scores
    if name in study.measures:
        values = study.measures[name].to_numpy()
        return -values if name in study.config.lower_is_better else values
    if name in list_measures(study):
        return study.scores
    valid_names = ", ".join(list_measures(study)) or "none; add participants.csv"
    raise InputError(f"There is no measure {name!r}. This study has: {valid_names}.")


def get_measures(run: Run) -> dict[str, Floats]:
    """Return every measure that can be computed."""
    measures = {}
    for name in list_measures(run.study):
        with suppress(Unavailable):
            measures[name] = get_measure(run, name)
    return measures


def get_factor(run: Run, name: str) -> Factor:
    parts = [get_measure(run, part) for part in run.study.config.factors[name]]
    return run.cache_on_disk(fit_general_factor)(np.column_stack(parts))


def get_selected_item(run: Run) -> int | None:
    """Return the index of the `item` setting in `run.study`."""
    if (item := run.settings.item) is None:
        return None
    if item in run.study.items:
        return run.study.items.index(item)
    if item in run.full_study.items:
        raise Unavailable(f"The selection leaves out item {item}. Choose another item.")
    raise InputError(
        f"The setting item cannot be {item!r}. Use one of: {format_list(run.full_study.items)}."
    )
