"""From a run's gaze to sequences, encoded scanpaths and the neighbor graph."""

import threading
from weakref import WeakKeyDictionary

from cachetools import cached

from gazedash.analysis.neighbors.alphabet import MAX_CONSTANT_SHARE, choose_alphabet
from gazedash.analysis.neighbors.graph import NeighborGraph, build_neighbor_graph
from gazedash.analysis.sequences import Sequences, bin_sequences
from gazedash.analysis.similarity import Scanpaths, encode_scanpaths, get_similarity_measure
from gazedash.analysis.spaces import list_available_spaces
from gazedash.results.inputs import get_states
from gazedash.results.run import Run
from gazedash.settings import Space
from gazedash.study import Study

BARDACH_2024 = (
    "Bardach et al. (2024). Taking another look at intelligence and personality using an "
    "eye-tracking approach. doi:10.1038/s41539-024-00252-8"
)
# The settings that the neighbor graph depends on.
SIMILARITY_SETTINGS = (
    *("alphabet", "bins", "alignment"),
    *("border_percent", "grid_rows", "grid_columns", "hotspots"),
)


@cached(WeakKeyDictionary(), key=lambda study: study, lock=threading.Lock())
def get_default_alphabet(study: Study) -> Space:
    """Choose from gaze alone, under the study's own settings, so that it holds for every run."""
    run = Run(study)
    return choose_alphabet(study.gaze, lambda name: get_sequences(run.with_settings(alphabet=name)))


def get_alphabet(run: Run) -> Space:
    return run.settings.alphabet or get_default_alphabet(run.full_study)


def get_sequences(run: Run) -> Sequences:
    states = get_states(run, get_alphabet(run))
    return run.cache_in_memory(bin_sequences)(run.gaze, states, run.settings.bins)


def get_scanpaths(run: Run) -> Scanpaths:
    measure = get_similarity_measure(run.settings.alignment)
    sequences = get_sequences(run) if measure.uses_sequences else None
    return run.cache_in_memory(encode_scanpaths)(run.gaze, sequences, measure.name)


def get_neighbor_graph(run: Run) -> NeighborGraph:
    return run.cache_on_disk(build_neighbor_graph)(run.gaze, get_scanpaths(run))


def check_similarity_requirements(run: Run) -> None:
    """Raise Unavailable if the study lacks the inputs of the similarity measure or its alphabet."""
    measure = get_similarity_measure(run.settings.alignment)
    measure.check_requirements(run.study.gaze)
    if measure.uses_sequences and get_alphabet(run) not in list_available_spaces(run.study.gaze):
        get_states(run, get_alphabet(run))  # raises, and names what the alphabet lacks


def describe_similarity(run: Run) -> str:
    """Return the methods text on sequences and their similarity."""
    measure = get_similarity_measure(run.settings.alignment)
    if not measure.uses_sequences:
        return measure.description
    return (
        f"Each trial's fixation time was cut into {run.settings.bins} equal bins, each coded by "
        f"the state at its midpoint, using {describe_space(run, get_alphabet(run))}. "
        f"{measure.description}"
    )


def describe_space(run: Run, space: Space) -> str:
    """Name a state space inside a sentence, with its parameters."""
    settings = run.settings
    match space:
        case "roles":
            return "AOI roles (question, target, distractor, other)"
        case "aois":
            return "AOI names"
        case "grid":
            return f"a {settings.grid_rows} × {settings.grid_columns} grid"
        case "hotspots":
            return f"each item's {settings.hotspots} hotspots"
    return f"the five-state {space} space ({settings.border_percent:g}% border)"


def describe_constant_sequences(run: Run) -> str:
    """Return a note if most sequences are one repeated letter, else ""."""
    if not get_similarity_measure(run.settings.alignment).uses_sequences:
        return ""
    share = get_sequences(run).constant_share
    if share <= MAX_CONSTANT_SHARE:
        return ""
    return (
        f"In the {get_alphabet(run)} alphabet, {share:.0%} of sequences are one repeated letter, "
        "so most scanpaths tie. Try another value of the alphabet setting."
    )
