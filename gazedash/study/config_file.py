"""Parse study.toml, and validate it against the study's tables."""

import graphlib
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path

import msgspec
from msgspec.structs import replace

from gazedash.errors import InputError
from gazedash.formatting import format_list
from gazedash.study.config import Config
from gazedash.study.ids import suggest_close_match, suggest_similar_id
from gazedash.tabular.cells import normalize_header
from gazedash.tabular.text import normalize_text, open_text

CONFIG_FILE = "study.toml"
EXAMPLES = {
    "name": 'name = "My study"',
    "screen": "screen = [1920, 1080]",
    "simulated": "simulated = true",
    "fixation_detection": 'fixation_detection = "Fixations were detected by the tracker."',
    "lower_is_better": 'lower_is_better = ["errors", "time"]',
    "missing_codes": "[missing_codes] and below it: span = [-99]",
    "groups": '[groups] and below it: traits = ["openness", "extraversion"]',
    "factors": '[factors] and below it: g = ["span", "speed", "matrices"]',
    "exclusions": '[exclusions] and below it: participants = ["007"] or min_tracking = 0.5',
    "analysis": "[analysis] and below it: k = 5",
}


def read_config(path: Path) -> tuple[Config, list[str]]:
    with open_text(path) as stream:
        return parse_config(normalize_text(stream.read()))


def parse_config(text: str) -> tuple[Config, list[str]]:
    """Return the configuration, and a note for each unused key."""
    try:
        document = {normalize_header(key): value for key, value in tomllib.loads(text).items()}
        config = msgspec.convert(document, Config)
        config.settings  # noqa: B018  Validates [analysis].
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{CONFIG_FILE}: {error}. Each line is name = value, with text in straight quotes "
            '("...").'
        ) from None
    except msgspec.ValidationError as error:
        problem, _, key_path = str(error).replace("`", "").partition(" - at $.")
        example = next(line for key, line in EXAMPLES.items() if key_path.startswith(key))
        raise InputError(f"{CONFIG_FILE}, {key_path}: {problem}. Write it like {example}") from None
    except InputError as error:
        raise InputError(f"{CONFIG_FILE}: {error}") from None
    notes = [
        f"{CONFIG_FILE}: {key} is not used.{suggest_close_match(key, EXAMPLES)}"
        for key in document
        if key not in EXAMPLES
    ]
    return config, notes


def resolve_config(
    config: Config,
    measure_names: Mapping[str, str],
    text_columns: Collection[str],
    has_outcomes: bool,
    participant_ids: Collection[str],
) -> Config:
    """Return `config` with measures spelled as in the study. Raises InputError for unknown names.

    `measure_names` maps each measure's column in participants.csv to its name in the study.
    """
    for name in config.factors:
        if name in measure_names or name == "score":
            raise InputError(
                f"{CONFIG_FILE}, factors: {name} already names a measure. Rename the factor."
            )
    derived_names = [*config.factors, *(["score"] if has_outcomes else [])]
    valid_names = {name: name for name in derived_names} | dict(measure_names)

    def resolve_sets(key: str, min_count: int) -> dict[str, tuple[str, ...]]:
        sets = {}
        for name, members in getattr(config, key).items():
            sets[name] = _resolve_names(f"{key}.{name}", members, valid_names)
            if len(sets[name]) < min_count:
                raise InputError(f"{CONFIG_FILE}, {key}.{name}: list {min_count} or more measures.")
        return sets

    groups, factors = resolve_sets("groups", 1), resolve_sets("factors", 2)
    try:
        graphlib.TopologicalSorter(factors).prepare()
    except graphlib.CycleError as error:
        raise InputError(
            f"{CONFIG_FILE}, factors: a factor is made of itself ({' → '.join(error.args[1])}). "
            "Remove it from its own list."
        ) from None

    lower_is_better = _resolve_names("lower_is_better", config.lower_is_better, valid_names)
    for name in lower_is_better:
        if name in derived_names:
            raise InputError(
                f"{CONFIG_FILE}, lower_is_better: {name} is computed so that higher is better. "
                "List only columns of participants.csv."
            )
    missing_codes = {
        _resolve_names("missing_codes", [name], measure_names)[0]: codes
        for name, codes in config.missing_codes.items()
    }
    analysis = dict(config.analysis)
    if measure := config.settings.measure:
        target_names = {name: name for name in text_columns} | valid_names
        (analysis["measure"],) = _resolve_names("analysis.measure", [measure], target_names)
    for name in (*config.exclusions.participants, *config.settings.exclude):
        if name not in participant_ids:
            hint = suggest_similar_id([name], participant_ids, "the tables")
            raise InputError(
                f"{CONFIG_FILE}, exclusions: there is no participant {name!r}."
                f"{hint or ' Correct or remove the id.'}"
            )
    return replace(
        config,
        lower_is_better=lower_is_better,
        missing_codes=missing_codes,
        groups=groups,
        factors=factors,
        analysis=analysis,
    )


def _resolve_names(
    key_path: str, names: Collection[str], valid_names: Mapping[str, str]
) -> tuple[str, ...]:
    normalized_names = {normalize_header(name): value for name, value in valid_names.items()}
    resolved_names = []
    for name in names:
        resolved_name = valid_names.get(name) or normalized_names.get(normalize_header(name))
        if resolved_name is None:
            raise InputError(
                f"{CONFIG_FILE}, {key_path}: there is no measure {name!r}."
                f"{suggest_close_match(name, valid_names)} The study has: "
                f"{format_list(valid_names, 30) or 'none; add participants.csv'}."
            )
        resolved_names.append(resolved_name)
    return tuple(dict.fromkeys(resolved_names))
