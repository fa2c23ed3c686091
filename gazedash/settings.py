"""The one set of parameters behind flags, URLs, study.toml, cache keys and the methods text."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import Meta

from gazedash.errors import InputError

ScreenSpace = Literal["radiating", "vertical", "horizontal"]
Space = Literal[ScreenSpace, "roles", "aois", "grid", "hotspots"]

SCREEN_SPACES: tuple[Space, ...] = get_args(ScreenSpace)
SPACES: tuple[Space, ...] = get_args(Space)

Milliseconds = Annotated[float, Meta(ge=0, le=1e9)]
DECIMAL = re.compile(r"\s*[+-]?(\d+\.\d*|\.\d+)\s*")


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Every value that changes a number or a row of a table.

    Defaults are the papers' values. None leaves the choice to the data.
    """

    # Selection
    min_tracking: Annotated[float, Meta(ge=0, le=1)] = 0.0
    exclude: tuple[str, ...] = ()
    where: tuple[str, ...] = ()
    min_duration_ms: Milliseconds | None = None
    max_duration_ms: Milliseconds | None = None
    window_start_ms: Milliseconds | None = None
    window_end_ms: Milliseconds | None = None
    correct_offsets: bool = False

    # Design
    adjust_items: bool = True
    cluster_column: str | None = None
    covariates: tuple[str, ...] = ()
    score_aggregation: Literal["sum", "mean"] = "sum"
    compare_by: str | None = None

    # Sequences and their neighbors
    alphabet: Space | None = None
    bins: Annotated[int, Meta(ge=1, le=1000)] = 50
    alignment: str = "local"  # a key of the similarity registry, which validates it
    k: Annotated[int, Meta(ge=1, le=1000)] = 5
    trim: Annotated[float, Meta(gt=0, le=0.9)] = 0.2
    list_size: Annotated[int, Meta(ge=1, le=1000)] = 11
    rounds: Annotated[int, Meta(ge=1, le=20)] = 3

    # State spaces
    border_percent: Annotated[float, Meta(ge=1, le=40)] = 10.0
    grid_rows: Annotated[int, Meta(ge=1, le=8)] = 3
    grid_columns: Annotated[int, Meta(ge=1, le=8)] = 3
    hotspots: Annotated[int, Meta(ge=2, le=12)] = 5
    recurrence_radius: Annotated[float, Meta(gt=0, le=1e5)] = 64.0

    # Successor representations
    drop_first: bool = True
    components: Annotated[int, Meta(ge=1, le=100)] = 20
    kept_components: Annotated[int, Meta(ge=1, le=20)] = 5

    # Statistics
    shuffles: Annotated[int, Meta(ge=0, le=10_000)] = 1000
    model_shuffles: Annotated[int, Meta(ge=0, le=10_000)] = 200
    splits: Annotated[int, Meta(ge=2, le=10_000)] = 1000
    folds: Annotated[int, Meta(ge=2, le=50)] = 10
    fdr: Annotated[float, Meta(gt=0, lt=1)] = 0.05
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0

    # Scope: which rows a table has. See SCOPE_SETTINGS.
    measure: str | None = None
    measure_set: str | None = None
    level: str | None = None
    space: Space | None = None
    more_spaces: tuple[Space, ...] = ()
    alpha: Annotated[float, Meta(gt=0, le=1)] | None = None
    gamma: Annotated[float, Meta(ge=0, lt=1)] | None = None
    item: str | None = None
    participant: str | None = None
    informative: bool = False
    items: Literal["all", "informative"] | None = None
    model: str | None = None
    group: str | None = None
    metric: str | None = None
    compare: str | None = None

    def with_changes(self, changes: Mapping[str, Any]) -> "Settings":
        """Return a copy with `changes` applied and validated. Numbers may be given as text."""
        values = {name: _normalize_value(name, value) for name, value in changes.items()}
        try:
            return msgspec.convert({**msgspec.to_builtins(self), **values}, Settings, strict=False)
        except msgspec.ValidationError as error:
            raise InputError(_explain_error(error, changes)) from None


DEFAULTS = Settings()
FIELD_TYPES = {field.name: field.type for field in msgspec.structs.fields(Settings)}
# A panel's table is built with each of these at its default, unless the panel has read it.
SCOPE_SETTINGS = tuple(FIELD_TYPES)[tuple(FIELD_TYPES).index("measure") :]
# Every analysis accepts these. Each names its others in `Analysis.settings`.
COMMON_SETTINGS = (
    *tuple(FIELD_TYPES)[: tuple(FIELD_TYPES).index("compare_by")],
    *("shuffles", "model_shuffles", "splits", "folds", "fdr", "seed"),
)
TEXT_SETTINGS = frozenset(name for name, type_ in FIELD_TYPES.items() if type_ == str | None)

HELP = {
    "min_tracking": "Exclude participants whose tracking ratio is under this.",
    "exclude": "Exclude this participant. Repeatable.",
    "where": "COLUMN=VALUE[,VALUE]: keep the trials that match a trial variable, a participant "
    "column or item. Repeatable.",
    "min_duration_ms": "Drop shorter fixations.",
    "max_duration_ms": "Drop longer fixations.",
    "window_start_ms": "Start of the analysed time window, from the stimulus onset.",
    "window_end_ms": "End of the analysed time window, from the stimulus onset.",
    "correct_offsets": "Shift flagged participants' gaze by their estimated calibration offset: "
    "true or false.",
    "adjust_items": "Adjust participants' mean features for the items they saw: true or false.",
    "cluster_column": "A column of participants.csv. Participants with one value of it share a "
    "fold, are never each other's neighbours, and are permuted together.",
    "covariates": "A measure or group that joins the baseline. Repeatable.",
    "score_aggregation": "sum, or mean over attempted items.",
    "compare_by": "The group or condition whose levels are compared.",
    "alphabet": f"What a letter stands for: {', '.join(SPACES)}.",
    "bins": "Letters in a sequence.",
    "alignment": "The similarity measure: local, global, levenshtein, scanmatch or multimatch.",
    "k": "Neighbours that predict each trial.",
    "trim": "Share of fixation time that the trimmed control cuts from the end.",
    "list_size": "Similar participants that each participant lists, for strategies.",
    "rounds": "Representatives per item.",
    "border_percent": "Width of the border state, in per cent of the screen.",
    "grid_rows": "Rows of the grid space.",
    "grid_columns": "Columns of the grid space.",
    "hotspots": "Hotspots per item.",
    "recurrence_radius": "Pixels within which two fixations recur, for trial metrics.",
    "drop_first": "Whether SRs skip each trial's first fixation: true or false.",
    "components": "Principal components to choose from.",
    "kept_components": "Components that the SR model keeps.",
    "shuffles": "Permutations in a permutation test. 0 skips the tests.",
    "model_shuffles": "Permutations for elastic nets and the pooled model.",
    "splits": "Random 90/10 splits in the robustness check.",
    "folds": "Folds, wherever participants are not left out one at a time.",
    "fdr": "False discovery rate for informative items.",
    "seed": "Seed of everything random.",
    "measure": "Only this measure or group.",
    "measure_set": "The measures that p is adjusted across: all, ungrouped, first or group:NAME.",
    "level": "For a group of three or more levels, the level that is set against the rest.",
    "space": f"Only this state space: {', '.join(SPACES)}.",
    "more_spaces": "A state space to add to the usual ones. Repeatable.",
    "alpha": "The SR's learning rate. Tuned if not given.",
    "gamma": "The SR's discount. Tuned if not given.",
    "item": "Only this item.",
    "participant": "Only this participant.",
    "informative": "Only the informative items, for strategies: true or false.",
    "items": "Only trait predictions from all items, or from the informative ones.",
    "model": "Only this elastic net.",
    "group": "Only this group of measures, for descriptives.",
    "metric": "Only this AOI metric, for group differences.",
    "compare": "How density maps are split: outcome, score, block, everyone or measure:NAME.",
}


def format_flag(name: str) -> str:
    """Return a setting's command-line flag. `covariates` takes one value at a time."""
    return "--covariate" if name == "covariates" else f"--{name.replace('_', '-')}"


def _normalize_value(name: str, value: Any) -> Any:
    """Accept one string for a tuple, "" for None, and decimals such as ".05" that JSON forbids."""
    if not isinstance(value, str):
        return value
    default = getattr(DEFAULTS, name, "")
    if isinstance(default, tuple):
        return [value] if value else []
    if default is None and not value:
        return None
    return float(value) if name not in TEXT_SETTINGS and DECIMAL.fullmatch(value) else value


def _explain_error(error: msgspec.ValidationError, changes: Mapping[str, Any]) -> str:
    problem, _, path = str(error).partition(" - at `$.")
    name = path.rstrip("`").partition("[")[0]
    if name not in changes:
        return f"{problem}. The settings are: {', '.join(FIELD_TYPES)}."
    keywords = _list_keywords(FIELD_TYPES[name])
    hint = f"Use one of: {', '.join(keywords)}" if keywords else problem.replace("`", "")
    return f"The setting {name} cannot be {changes[name]!r}. {hint}."


def _list_keywords(type_: Any) -> list[str]:
    """Return the strings of every Literal inside the annotation `type_`."""
    if isinstance(type_, str):
        return [type_]
    return [keyword for argument in get_args(type_) for keyword in _list_keywords(argument)]
