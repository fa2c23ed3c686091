"""Controls that several pages have. Their options come from the study before exclusions."""

from functools import lru_cache

from gazedash.analysis.similarity import SIMILARITY_MEASURES
from gazedash.analysis.spaces import list_available_spaces
from gazedash.formatting import make_natural_sort_key
from gazedash.results.alignment import get_default_alphabet
from gazedash.results.targets import get_measure_sets, list_targets
from gazedash.settings import Space
from gazedash.study import Study, find_identifier_columns, get_filter_labels, list_filter_columns
from gazedash.study.labels import MAX_LEVELS
from gazedash.views.controls import (
    FilterPicker,
    MultiPicker,
    NumberField,
    Options,
    Picker,
    Slider,
    Switch,
)

SPACE_LABELS: dict[Space, str] = {
    "radiating": "Radiating",
    "vertical": "Vertical",
    "horizontal": "Horizontal",
    "roles": "Roles",
    "aois": "AOI names",
    "grid": "Grid",
    "hotspots": "Hotspots",
}


@lru_cache(maxsize=4)
def _make_sorted_options(names: tuple[str, ...]) -> Options:
    return {name: name for name in sorted(names, key=make_natural_sort_key)}


def get_participant_options(study: Study) -> Options:
    return _make_sorted_options(study.participant_ids)


def get_item_options(study: Study) -> Options:
    return _make_sorted_options(study.items)


@lru_cache(maxsize=8)
def get_measure_options(study: Study) -> Options:
    """Identifier columns come last, so that none is the default."""
    identifiers = find_identifier_columns(study)
    return {name: name for name in sorted(list_targets(study), key=identifiers.__contains__)}


def get_space_options(study: Study) -> Options:
    return {space: SPACE_LABELS[space] for space in list_available_spaces(study.gaze)}


def get_measure_set_options(study: Study) -> Options:
    sets = get_measure_sets(study)
    return {key: f"{label} ({len(names)})" for key, (label, names) in sets.items()}


def get_level_options(study: Study) -> Options:
    """The levels of the groups that have more than two."""
    levels = (column.cat.categories for _, column in study.groups.items())
    return {level: level for names in levels if len(names) > 2 for level in names}


@lru_cache(maxsize=8)
def _get_filter_options(study: Study) -> Options:
    levels = {name: get_filter_labels(study, name).names for name in list_filter_columns(study)}
    items = levels.pop("item")
    levels = {name: values for name, values in levels.items() if len(values) <= MAX_LEVELS}
    levels["item"] = tuple(sorted(items, key=make_natural_sort_key))
    return {f"{name}={one}": f"{name}: {one}" for name, values in levels.items() for one in values}


def _get_column_options(study: Study) -> Options:
    return {name: name for name in map(str, [*study.measures, *study.groups])}


def _get_cluster_options(study: Study) -> Options:
    return {name: name for name in study.participant_columns}


ITEM = Picker("item", "Item", get_item_options)
PARTICIPANT = Picker(
    "participant", "Participant", get_participant_options, empty="Click a point, or choose"
)
MEASURE = Picker("measure", "Measure", get_measure_options)
MEASURE_SET = Picker(
    "measure_set",
    "Measures tested together",
    get_measure_set_options,
    help="p is corrected across all of these.",
)
LEVEL = Picker(
    "level",
    "Level against the rest",
    get_level_options,
    empty="The first",
    help="For a group of three or more levels.",
    resets_on=("measure",),
)
K = Slider("k", "Neighbours (k)", 1, 50, paper=5, help="How many similar scanpaths predict each.")

SEQUENCE_CONTROLS = (
    Picker(
        "alphabet",
        "Alphabet",
        get_space_options,
        default=get_default_alphabet,
        help="What a letter of the sequence stands for. The paper uses roles.",
    ),
    Slider("bins", "Time bins", 10, 200, 5, paper=50, live=False, help="Letters in a sequence."),
    Picker(
        "alignment",
        "Similarity measure",
        {name: measure.label for name, measure in SIMILARITY_MEASURES.items()},
        help="Local scores the best matching stretch; the others score the whole scanpath.",
    ),
)

# On every analysis page, apart from its own controls.
SELECTION_CONTROLS = (
    FilterPicker("where", "Only these trials", _get_filter_options, empty="All"),
    NumberField("window_start_ms", "From (ms after onset)", empty="Onset"),
    NumberField("window_end_ms", "Until (ms after onset)", empty="End"),
    NumberField("min_duration_ms", "Shortest fixation (ms)", empty="Any"),
    NumberField("max_duration_ms", "Longest fixation (ms)", empty="Any"),
    MultiPicker(
        "covariates",
        "Covariates",
        _get_column_options,
        empty="None",
        help="They join the baseline, so gaze must predict beyond them.",
    ),
    Picker(
        "cluster_column",
        "Clusters",
        _get_cluster_options,
        empty="None",
        help="A column that marks sessions of one participant, or families.",
    ),
    Picker("score_aggregation", "Score", {"sum": "Sum", "mean": "Mean over attempted items"}),
    Switch(
        "adjust_items", "Adjust for items seen", help="Off, a participant's plain mean is used."
    ),
)
