"""The measures and state spaces that a run's settings select, and the SRs in those spaces."""

from functools import lru_cache

from gazedash.analysis.spaces import list_available_spaces
from gazedash.analysis.successor.state_sequences import (
    MAX_STATES,
    StateSequences,
    build_state_sequences,
    compute_participant_srs,
    has_shared_aois,
)
from gazedash.arrays import Floats
from gazedash.errors import Unavailable
from gazedash.results.inputs import get_states
from gazedash.results.run import Run
from gazedash.results.targets import (
    get_measure_sets,
    get_small_measure_set,
    list_family,
)
from gazedash.settings import SCREEN_SPACES, SPACES, Space
from gazedash.study import Study

# Used where α and γ are neither tuned nor set.
DEFAULT_ALPHA, DEFAULT_GAMMA = 0.25, 0.5


def list_successor_spaces(study: Study) -> list[Space]:
    """List the usable spaces. AOI names count if items share them and there are at most 24."""
    available = list_available_spaces(study.gaze)
    return [space for space in available if space != "aois" or _has_usable_aois(study)]


def list_default_spaces(study: Study) -> list[Space]:
    """List the paper's three spaces, or all usable ones if those are unavailable."""
    usable = list_successor_spaces(study)
    return [space for space in usable if space in SCREEN_SPACES] or usable


def get_default_space(study: Study) -> Space:
    """Return the first default space; with none, one whose analysis reports what is missing."""
    return [*list_default_spaces(study), *list_available_spaces(study.gaze), SPACES[0]][0]


def list_default_measures(study: Study) -> list[str]:
    """List the measures of the set that the page starts with."""
    measure_set = get_small_measure_set(study)
    return get_measure_sets(study)[measure_set][1] if measure_set else []


def select_default_measure(study: Study, names: list[str]) -> str:
    """Return the first recorded measure. A factor lacks everyone who lacks one of its parts."""
    return min(names, key=lambda name: name in study.config.factors, default="")


def list_measures_in_scope(run: Run) -> list[str]:
    if names := list_family(run):
        return names
    raise Unavailable(
        "There is no measure to predict. Add participants.csv with a column per measure, or a "
        "correct column to trials.csv."
    )


def list_spaces_in_scope(run: Run) -> list[Space]:
    """List `space` alone, or else the default spaces with `more_spaces` and `space`.

    As with `measure`, a named `space` joins the family of a `measure_set` instead of replacing it.

    Raises
    ------
    Unavailable
        If a space that the settings name is unavailable.
    """
    settings, study = run.settings, run.full_study
    named = [*settings.more_spaces, *([settings.space] if settings.space else [])]
    for space in named:
        get_state_sequences(run, space)
    if settings.space and not (settings.measure_set or settings.more_spaces):
        return named
    selected = {*(list_default_spaces(study) or named or [get_default_space(study)]), *named}
    return [space for space in SPACES if space in selected]


def with_default_measure_set(run: Run) -> Run:
    """Return `run` on the page's initial `measure_set`, unless its settings set the scope."""
    if run.settings.measure or run.settings.measure_set or run.settings.space:
        return run
    return run.with_settings(measure_set=get_small_measure_set(run.full_study))


def get_fixed_parameters(run: Run) -> tuple[float, float]:
    """Return the settings `alpha` and `gamma` for SRs that are not tuned, or their defaults."""
    alpha, gamma = run.settings.alpha, run.settings.gamma
    return DEFAULT_ALPHA if alpha is None else alpha, DEFAULT_GAMMA if gamma is None else gamma


def get_state_sequences(run: Run, space: Space) -> StateSequences:
    states = get_states(run, space)
    if space == "aois" and not _has_usable_aois(run.full_study):
        raise Unavailable(
            f"AOI names can be states if items share them and there are at most {MAX_STATES - 1}; "
            f"this study has {len(run.full_study.gaze.aoi_names):,}. Give corresponding AOIs one "
            "name in every item, or give them roles in aois.csv."
        )
    settings = run.settings
    build = run.cache_in_memory(build_state_sequences)
    return build(run.gaze, states, settings.drop_first, settings.adjust_items)


def get_participant_srs(run: Run, space: Space, alpha: float, gamma: float) -> Floats:
    """Return (n_participants, n_cells) SRs under `adjust_items`; NaN without a step."""
    sequences = get_state_sequences(run, space)
    return run.cache_in_memory(compute_participant_srs)(sequences, alpha, gamma)


@lru_cache(maxsize=4)
def _has_usable_aois(study: Study) -> bool:
    return len(study.gaze.aoi_names) < MAX_STATES and has_shared_aois(study.gaze)
