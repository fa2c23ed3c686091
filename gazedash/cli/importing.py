"""`gazedash import`."""

import signal
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import click

from gazedash.atomic import check_directory_is_new
from gazedash.cli.check import echo_facts, echo_list, echo_readiness
from gazedash.cli.options import show_progress
from gazedash.cli.updating import (
    UPDATE_OPTIONS,
    add_update_options,
    build_update,
    confirm_and_commit,
)
from gazedash.errors import InputError
from gazedash.formatting import format_count
from gazedash.readers.draft import Draft
from gazedash.readers.importer import Importer, ImportRequest
from gazedash.readers.options import (
    ALL_EVENTS,
    FIELDS,
    UNUSED,
    Coordinates,
    DetectionOptions,
    Eye,
    ReadOptions,
    Size,
    TimeUnit,
)
from gazedash.readers.samples import ivt
from gazedash.readers.summary import format_column_mapping
from gazedash.readers.supplements.files import (
    JoinReport,
    SupplementaryFile,
    SupplementKind,
    add_supplementary_files,
)
from gazedash.readers.supplements.joining import format_suggestions
from gazedash.readers.supplements.missing_codes import MissingCodeQuestion
from gazedash.readers.supplements.outcomes import GRADED_HINT
from gazedash.readers.supplements.sheet import FIELD_NAMES, MissingColumnError
from gazedash.readers.units import parse_size
from gazedash.readers.updates.plan import plan_update
from gazedash.readers.updates.versions import undo_update

SUPPLEMENT_KINDS: tuple[SupplementKind, ...] = ("outcomes", "measures", "key")
TABLE_PATH = click.Path(exists=True, dir_okay=False, path_type=Path)
MAX_LISTED_FILES = 10


@click.command("import")
@click.argument("files", metavar="FILE...", nargs=-1, type=click.Path(path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), help="A new study folder.")
@click.option(
    "--into",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A saved study to add to or change, in place of --out. FILE is then optional.",
)
@click.option("--name", default="", help="The study's title.")
@click.option("--screen", metavar="1920x1080", help="The screen's size in pixels.")
@click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="FIELD=COLUMN",
    help=f"Which column or trial variable is which, as in item=Target, or aoi={UNUSED}. Fields: "
    f"{', '.join(FIELDS)}. For an added file: outcomes.FIELD, measures.FIELD or key.FIELD.",
)
@click.option(
    "--name-pattern",
    metavar="PATTERN",
    help='Takes ids from file names, as in "sub-{participant}_scene-{item}". * is any text.',
)
@click.option("--eye", type=click.Choice(get_args(Eye)), help="Where both were recorded.")
@click.option("--time-unit", type=click.Choice(get_args(TimeUnit)), help="Overrides the format's.")
@click.option(
    "--positions",
    type=click.Choice(get_args(Coordinates)),
    help="Overrides the format's. fractions-up counts y from the bottom. center and center-height "
    "count from the screen's centre with y up, in pixels or in screen heights.",
)
@click.option(
    "--fixation-code",
    metavar="VALUE",
    help=f"The event column's value on fixations, or {ALL_EVENTS} if every row is one.",
)
@click.option(
    "--onset-message",
    metavar="TEXT",
    help=f"In an .asc, the message at stimulus onset, or {UNUSED}. [default: SYNCTIME, DISPLAY_ON]",
)
@click.option(
    "--offset-message",
    metavar="TEXT",
    help=f"In an .asc, the message at stimulus offset, or {UNUSED}. [default: BLANK_SCREEN]",
)
@click.option("--screen-mm", metavar="530x300", help="For raw samples: the screen's size in mm.")
@click.option("--distance-mm", type=float, help="For raw samples: the viewing distance.")
@click.option(
    "--velocity-threshold",
    type=float,
    help="For raw samples: the speed in degrees per second above which the eye is in a saccade. "
    f"[default: {ivt.VELOCITY_THRESHOLD:g}, raised in noisy trials]",
)
@click.option(
    "--min-fixation-ms",
    type=float,
    help=f"For raw samples: the shortest fixation. [default: {ivt.MIN_FIXATION_MS:g}]",
)
@click.option(
    "--skip-item", "skipped_items", multiple=True, metavar="ITEM", help="Leave this item out."
)
@click.option("--outcomes", multiple=True, type=TABLE_PATH, help="Right or wrong, or responses.")
@click.option("--graded", is_flag=True, help="The outcomes are points or ratings.")
@click.option("--measures", multiple=True, type=TABLE_PATH, help="Scores, traits and groups.")
@click.option(
    "--missing",
    "missing_codes",
    multiple=True,
    metavar="CODE",
    help="A number that means missing in outcomes and measures: -99, or age=99 for one column. "
    f"{UNUSED} confirms that all other values are real.",
)
@click.option("--key", multiple=True, type=TABLE_PATH, help="The right answer to each item.")
@click.option("--match-ids", is_flag=True, help="Accept the offered matches, such as 7 with 007.")
@click.option(
    "--stimuli",
    multiple=True,
    type=click.Path(path_type=Path),
    help="Pictures named after their items, or a folder or zip of them.",
)
@add_update_options
def import_(
    files: tuple[Path, ...], out: Path | None, into: Path | None, name: str, **flags: Any
) -> None:
    """Turn tracker exports into a study, or change a saved study.

    Each FILE is an export, or a folder or a zip of them. None is changed.
    """
    if into and not out:
        _update_study(files, into, name, flags)
        return
    if into or not out:
        raise click.UsageError("Give either --out for a new study, or --into for a saved one.")
    if update_flags := [key for key in UPDATE_OPTIONS if flags[key.replace("-", "_")]]:
        raise click.UsageError(f"--{update_flags[0]} changes a saved study, and needs --into.")
    if not files:
        raise click.UsageError("Missing argument 'FILE...'.")
    check_directory_is_new(out)
    request, supplements = parse_import_flags(files, flags)
    with create_scratch_directory() as scratch_directory, show_progress():
        draft = Importer(scratch_directory).build_draft(request)
        draft, reports = add_supplementary_files(draft, supplements)
        check_join_reports(reports)
        study = draft.save(out, name)
    _echo_exports(draft)
    _echo_join_reports(reports)
    echo_list("Notes", list(dict.fromkeys([*draft.notes, *study.notes])))
    echo_readiness(study)
    click.echo(f"\nWrote {out}. Open it with: gazedash serve {out}")


def _update_study(
    files: tuple[Path, ...], study_directory: Path, name: str, flags: Mapping[str, Any]
) -> None:
    if flags["undo"]:
        if (
            files
            or name
            or any(value for key, value in flags.items() if key not in ("undo", "yes"))
        ):
            raise click.UsageError("--undo goes with --into alone.")
        echo_list("Undone", undo_update(study_directory))
        return
    request, supplements = parse_import_flags(files, flags)
    with create_scratch_directory() as scratch_directory:
        with show_progress():
            update = build_update(study_directory, request, flags, scratch_directory)
            update = replace(update, name=name, supplements=tuple(supplements))
            plan = plan_update(study_directory, update, scratch_directory)
        check_join_reports(plan.reports)
        if update.exports:
            _echo_exports(update.exports)
        _echo_join_reports(plan.reports)
        echo_list("Notes", [*(update.exports.notes if update.exports else ()), *plan.cautions])
        confirm_and_commit(plan, flags)


def parse_import_flags(
    files: tuple[Path, ...], flags: Mapping[str, Any]
) -> tuple[ImportRequest, list[SupplementaryFile]]:
    columns = _parse_column_flags(flags["columns"])
    detection = DetectionOptions(
        _parse_size_flag("--screen-mm", flags["screen_mm"], "530x300"),
        *(flags[name] for name in ("distance_mm", "velocity_threshold", "min_fixation_ms")),
    )
    names = ("eye", "time_unit", "positions", "name_pattern", "fixation_code")
    values = {name: flags[name] or None for name in (*names, "onset_message", "offset_message")}
    request = ImportRequest(
        files,
        ReadOptions(columns[""], detection=detection, **values),
        _parse_size_flag("--screen", flags["screen"], "1920x1080"),
        flags["skipped_items"],
        flags["stimuli"],
    )
    accepted_fields = ("participant", "item") if flags["match_ids"] else ()
    codes = tuple(code.strip() for text in flags["missing_codes"] for code in text.split(","))
    return request, [
        SupplementaryFile(path, kind, columns[kind], accepted_fields, codes, flags["graded"])
        for kind in SUPPLEMENT_KINDS
        for path in flags[kind]
    ]


@contextmanager
def create_scratch_directory() -> Iterator[Path]:
    """Yield a private temporary directory. SIGTERM unwinds the stack, so that it is removed."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    if is_main_thread:
        previous_handler = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with tempfile.TemporaryDirectory(prefix="gazedash-") as directory:
            yield Path(directory)
    finally:
        if is_main_thread:
            signal.signal(signal.SIGTERM, previous_handler)


def check_join_reports(reports: Sequence[JoinReport]) -> None:
    """Raise the first error, with the flag that resolves it."""
    # A faulty key also makes the file of responses fail, so the key is reported first.
    for report in sorted(reports, key=lambda report: report.file.kind != "key"):
        match report.error:
            case None:
                continue
            case MissingColumnError(field=field):
                hint = f" Name it with: --column {report.file.kind}.{field}=COLUMN"
            case MissingCodeQuestion(codes=codes):
                value = ",".join(codes)
                value = f'"{value}"' if " " in value else value
                hint = f" If so, add: --missing {value}\nIf they are real, add: --missing {UNUSED}"
            case error if GRADED_HINT in str(error):
                hint = " For that, add --graded."
            case _:
                hint = " To accept it, add --match-ids." if report.pending_matches else ""
        raise InputError(f"{report.error}{hint}")


def _echo_exports(draft: Draft) -> None:
    mapping = format_column_mapping(draft.recordings)
    echo_facts(draft.summary | ({"Columns": mapping} if mapping else {}))
    reasons = list(draft.skipped_files.values())
    if (remainder := len(reasons) - MAX_LISTED_FILES) > 0:
        reasons[MAX_LISTED_FILES:] = [f"And {format_count(remainder, 'more file')}."]
    echo_list("Files passed over", reasons)


def _echo_join_reports(reports: Sequence[JoinReport]) -> None:
    lines = [line for report in reports for line in report.lines]
    if matches := [match for report in reports for match in report.pending_matches]:
        pairs = {old: new for match in matches for old, new in match.suggestions.items()}
        lines.append(
            "To accept these matches, import again with --match-ids. "
            f"They are: {format_suggestions(pairs, len(pairs))}."
        )
    echo_list("Added", lines)


def _parse_size_flag(flag: str, text: str | None, example: str) -> Size | None:
    if text is not None and not parse_size(text):
        raise InputError(f"{flag} cannot be {text!r}. Write it like {example}.")
    return parse_size(text or "")


def _parse_column_flags(pairs: Sequence[str]) -> Mapping[str, dict[str, str]]:
    """Return each field's column by the kind of file, where "" stands for the exports."""
    columns: dict[str, dict[str, str]] = {kind: {} for kind in ("", *SUPPLEMENT_KINDS)}
    for pair in pairs:
        name, separator, column = pair.partition("=")
        kind, _, field = name.strip().lower().rpartition(".")
        valid_fields = FIELD_NAMES if kind else FIELDS
        field = f"{field}_ms" if f"{field}_ms" in valid_fields else field
        field = "start_ms" if field in ("time", "time_ms") and not kind else field
        if not separator or kind not in columns or field not in valid_fields:
            raise InputError(
                f"--column cannot be {pair!r}. Write FIELD=COLUMN, as in item=Target, "
                f"where FIELD is one of: {', '.join(valid_fields)}."
            )
        columns[kind][field] = "" if kind and column == UNUSED else column.strip()
    return columns
