"""The options of `gazedash import --into`."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from gazedash.cli.check import echo_facts, echo_list
from gazedash.errors import InputError
from gazedash.readers.identify import FileKind, identify_file
from gazedash.readers.importer import Importer, ImportRequest
from gazedash.readers.sources import gather_sources
from gazedash.readers.updates.gaze import ANSWERS, read_new_exports
from gazedash.readers.updates.plan import Update, UpdatePlan
from gazedash.readers.updates.screen import STORED_POSITIONS
from gazedash.results.validation import validate_settings
from gazedash.settings import DEFAULTS
from gazedash.study import load_study
from gazedash.study.counts import summarize_counts

UPDATE_OPTIONS: dict[str, dict[str, Any]] = {
    "remove-participant": {"multiple": True, "metavar": "ID", "help": "delete their data."},
    "remove-measure": {"multiple": True, "metavar": "NAME", "help": "delete this measure."},
    "default": {
        "multiple": True,
        "metavar": "SETTING=VALUE",
        "help": "save a default, as in k=7, exclude=007 or cluster_column=family. Repeat it for "
        "a list; an empty value resets it.",
    },
    "measure-group": {
        "multiple": True,
        "metavar": "NAME=A,B",
        "help": "save a group of measures. NAME= removes it.",
    },
    "use-outlines": {"is_flag": True, "help": "assign AOIs by outlines, not by the aoi column."},
    "existing-trials": {
        "type": click.Choice(list(ANSWERS["existing_trials"])),
        "help": "for trials that the study has with other fixations.",
    },
    "similar-ids": {
        "type": click.Choice(list(ANSWERS["similar_ids"])),
        "help": "for ids in the exports that resemble the study's, such as 7 and 007.",
    },
    "differing-aois": {
        "type": click.Choice(list(ANSWERS["differing_aois"])),
        "help": "for AOIs that lie elsewhere in the exports than in the study.",
    },
    "stored-positions": {
        "type": click.Choice(list(STORED_POSITIONS)),
        "help": "how the saved positions were read, for --screen. [default: as import.txt says]",
    },
    "dry-run": {"is_flag": True, "help": "show what would change, and save nothing."},
    "yes": {"is_flag": True, "help": "do not ask before saving."},
    "undo": {"is_flag": True, "help": "restore the study as it was before its last change."},
}


def add_update_options(command: Callable[..., None]) -> Callable[..., None]:
    for name, attributes in reversed(UPDATE_OPTIONS.items()):
        attributes = attributes | {"help": f"With --into: {attributes['help']}"}
        command = click.option(f"--{name}", **attributes)(command)
    return command


def build_update(
    study_directory: Path, request: ImportRequest, flags: Mapping[str, Any], scratch_directory: Path
) -> Update:
    """Read the exports of `request`, and return the update without its supplementary files."""
    screen = request.screen or load_study(study_directory, warn=False).gaze.screen
    paths, image_paths = (
        [source.path for source in gather_sources(group, scratch_directory)]
        for group in (request.paths, request.image_paths)
    )
    exports = None
    if all(identify_file(path).kind == FileKind.IMAGE for path in paths) and (
        paths or not request.paths
    ):
        image_paths += paths
    else:
        export_request = replace(request, screen=screen)
        exports = read_new_exports(Importer(scratch_directory), export_request, study_directory)
    answers = {name: flags[name] for name in (*ANSWERS, "stored_positions") if flags[name]}
    groups = _parse_pairs("--measure-group", flags["measure_group"], "traits=openness,trust")
    return Update(
        exports,
        image_paths=tuple(image_paths),
        removed_participants=flags["remove_participant"],
        removed_measures=flags["remove_measure"],
        screen=request.screen,
        use_outlines=flags["use_outlines"],
        settings=_parse_settings(flags["default"]),
        measure_groups={
            name: tuple(filter(None, map(str.strip, ",".join(values).split(","))))
            for name, values in groups.items()
        },
        answers=({"similar_ids": "match"} if flags["match_ids"] else {}) | answers,
    )


def confirm_and_commit(plan: UpdatePlan, flags: Mapping[str, Any]) -> None:
    """Show the changes, and save them. Only a user at a terminal is asked first."""
    if not plan.changes:
        click.echo("\nNothing changes.")
        return
    validate_settings(plan.study, {})
    echo_list("Changes", plan.changes)
    click.echo("\nThe study after them")
    echo_facts(summarize_counts(plan.study))
    if flags["dry_run"]:
        click.echo("\nNothing was saved, because of --dry-run.")
        return
    if not flags["yes"] and sys.stdin.isatty():
        click.confirm("\nSave these changes?", abort=True)
    plan.commit()
    click.echo(f"\nSaved. To take it back: gazedash import --into {plan.study_directory} --undo")


def _parse_settings(pairs: Sequence[str]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for name, values in _parse_pairs("--default", pairs, "k=7").items():
        name = name.replace("-", "_")
        default = getattr(DEFAULTS, name, None)
        is_list = isinstance(default, tuple)
        settings[name] = list(filter(None, values)) if is_list else values[-1] or default
    return settings


def _parse_pairs(flag: str, pairs: Sequence[str], example: str) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for pair in pairs:
        name, separator, value = pair.partition("=")
        if not (separator and name.strip()):
            raise InputError(f"{flag} cannot be {pair!r}. Write it like {example}.")
        values.setdefault(name.strip(), []).append(value.strip())
    return values
