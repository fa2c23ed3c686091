"""Edit one file of a study atomically, preserving what the user added to it."""

from collections.abc import Mapping, MutableMapping
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd
import tomlkit

from gazedash.atomic import replace_atomically
from gazedash.errors import InputError
from gazedash.formatting import format_list
from gazedash.settings import DEFAULTS, SCOPE_SETTINGS, Settings
from gazedash.study.assemble import build_study
from gazedash.study.config_file import CONFIG_FILE, parse_config
from gazedash.study.directory import find_study_file, read_tables
from gazedash.study.files import open_table, read_aoi_table
from gazedash.study.geometry import AOI_COLUMNS, AOI_KEY, AOI_NUMBERS
from gazedash.study.save import write_csv
from gazedash.study.selection import apply_settings
from gazedash.study.validation import validate_aois
from gazedash.tabular.cells import NumberReader, normalize_header
from gazedash.tabular.text import open_text
from gazedash.tabular.workbook import EXCEL_MAGIC

# The keys of study.toml whose values do not refer to the tables.
INDEPENDENT_KEYS = {"name", "screen", "simulated", "fixation_detection"}


def read_aois(study_directory: Path) -> pd.DataFrame:
    """Read aois.csv with every standard column. Unlike in `Study.aois`, nothing is inferred."""
    path = find_study_file(study_directory, "aois.csv")
    table = read_aoi_table(path)[0] if path.exists() else pd.DataFrame()
    return _standardize_aois(table).reset_index(drop=True)


def save_aois(study_directory: Path, aois: pd.DataFrame) -> None:
    """Validate `aois`, and replace aois.csv with them.

    The file's title lines and extra columns are preserved. Their cells follow an AOI by its name,
    or by the optional column `former`: its name on disk, or NaN for a new AOI.

    Raises InputError if the file is read-only, or is a workbook with several sheets.
    """
    path = find_study_file(study_directory, "aois.csv")
    table = _standardize_aois(aois).reset_index(drop=True)
    preamble, extra_columns = "", table[[]]
    if path.exists():
        check_single_sheet(path)
        former_keys = table.assign(aoi=aois.get("former", table["aoi"]).astype("str").array)
        preamble, extra_columns = _read_user_content(path, former_keys)
    columns = [name for name in AOI_COLUMNS if name in ("item", "aoi") or table[name].count()]
    validate_aois(table[columns], path.name, NumberReader(path.name))
    with replace_atomically(path) as temporary_path:
        write_csv(pd.concat([table[columns], extra_columns], axis=1), temporary_path, preamble)
        read_aoi_table(temporary_path)


def save_config(study_directory: Path, changes: Mapping[str, Any]) -> None:
    """Set keys of study.toml, preserving its comments and other keys.

    Parameters
    ----------
    study_directory : Path
    changes : mapping
        Nested tables are merged, and None removes a key. For example,
        ``{"groups": {"traits": ["openness", "trust"], "old group": None}}``.

    Raises
    ------
    InputError
        If the study would not open with the result, for example because it names an unknown
        participant, measure or `cluster_column`. The file is then unchanged.
    """
    path = find_study_file(study_directory, CONFIG_FILE)
    document = tomlkit.document()
    if path.exists():
        with open_text(path) as stream:
            parse_config(text := stream.read())
        document = tomlkit.parse(text)
    spellings = {normalize_header(key): key for key in document}
    _merge_changes(document, {spellings.get(key, key): value for key, value in changes.items()})
    config, _ = parse_config(text := tomlkit.dumps(document))
    if not changes.keys() <= INDEPENDENT_KEYS:
        apply_settings(build_study(read_tables(study_directory, config)), config.settings)
    with replace_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8")


def save_default_settings(study_directory: Path, settings: Settings) -> None:
    """Store `settings` in study.toml, with exclusions and clusters, as the study's defaults.

    Settings at their built-in default are removed from the file. `SCOPE_SETTINGS`, which only pick
    rows of a table, are left as they are.
    """
    changes = {
        name: None if getattr(settings, name) == getattr(DEFAULTS, name) else value
        for name, value in msgspec.to_builtins(settings).items()
        if name not in SCOPE_SETTINGS
    }
    exclusions = {"participants": changes["exclude"], "min_tracking": changes["min_tracking"]}
    analysis = changes | {"exclude": None, "min_tracking": None}
    save_config(study_directory, {"exclusions": exclusions, "analysis": analysis})


def _merge_changes(table: MutableMapping[str, Any], changes: Mapping[str, Any]) -> None:
    for key, value in changes.items():
        if value is None:
            table.pop(key, None)
        elif isinstance(value, Mapping):
            if not isinstance(table.get(key), Mapping):
                table[key] = {}
            _merge_changes(table[key], value)
            if not table[key]:
                del table[key]
        else:
            table[key] = value


def _standardize_aois(aois: pd.DataFrame) -> pd.DataFrame:
    dtypes = {name: float if name in AOI_NUMBERS else "str" for name in AOI_COLUMNS}
    return aois.reindex(columns=AOI_COLUMNS).astype(dtypes)


def check_single_sheet(path: Path) -> None:
    with path.open("rb") as file:
        if file.read(4) not in EXCEL_MAGIC:
            return
    with pd.ExcelFile(path, engine="calamine") as workbook:
        sheet_names = workbook.sheet_names
    if len(sheet_names) > 1:
        raise InputError(
            f"{path.name} is a workbook with the sheets {format_list(sheet_names, 6)}, and saving "
            f"would keep only one, so it is left as it is. Rename it to {path.stem}.xlsx, save "
            f"its data sheet as {path.name} (CSV), and save again."
        )


def _read_user_content(path: Path, former_keys: pd.DataFrame) -> tuple[str, pd.DataFrame]:
    """Return the lines above the header, and the extra columns aligned with `former_keys`."""
    stored_table, _ = read_aoi_table(path)
    stored_aois = _standardize_aois(stored_table)
    sheet, standard_columns = open_table(path, ["item", "aoi"], list(stored_table.columns))
    title_lines = [line for line in sheet.head[: sheet.header.line] if not line.startswith("sep=")]
    preamble = "".join(f"{line}\n" for line in title_lines)
    extra_columns = [column for column in sheet.columns if column not in standard_columns]
    if stored_aois.empty:
        return preamble, pd.DataFrame(index=former_keys.index, columns=extra_columns, dtype="str")

    def add_part_index(aois: pd.DataFrame) -> pd.DataFrame:
        return aois[AOI_KEY].assign(part=aois.groupby(AOI_KEY, dropna=False).cumcount())

    stored_keys = add_part_index(stored_aois).reset_index(names="row")
    rows = add_part_index(former_keys).merge(stored_keys, how="left", on=[*AOI_KEY, "part"])["row"]
    return preamble, sheet.read()[extra_columns].reindex(rows).reset_index(drop=True)
