"""The commands that compute a study's results."""

from pathlib import Path
from typing import Any

import click
from tqdm import tqdm

from gazedash.cache import get_default_store
from gazedash.cli.options import (
    add_settings_options,
    overwrite_option,
    parse_settings_flags,
    show_progress,
    study_argument,
)
from gazedash.export import check_output_file, export_tables, write_text_atomically
from gazedash.formatting import format_count
from gazedash.report.page import build_report
from gazedash.results import Run
from gazedash.results.registry import TABLES
from gazedash.results.validation import validate_settings
from gazedash.study import load_study
from gazedash.views.plan import list_planned_renders


def _open_run(directory: Path, flags: dict[str, Any]) -> Run:
    study = load_study(directory, warn=False)
    if study.notes:
        count = format_count(len(study.notes), "note")
        click.echo(f"`gazedash check` has {count} on this study's data.", err=True)
    return Run(study, validate_settings(study, parse_settings_flags(flags)), get_default_store())


@click.command()
@click.argument("studies", metavar="STUDY...", nargs=-1, type=click.Path(path_type=Path))
@click.option("--demo", is_flag=True, help="Compute the simulated studies.")
@click.option(
    "--plan",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A TOML file of views to compute, in place of the papers' settings.",
)
def precompute(studies: tuple[Path, ...], demo: bool, plan: Path | None) -> None:
    """Fill the cache. It resumes where it stopped, and redoes only what changed."""
    from gazedash.simulate import ensure_demo_studies

    if not studies and not demo:
        raise click.UsageError("Name a study directory, or add --demo.")
    store = get_default_store()
    for directory in [*studies, *(ensure_demo_studies() if demo else [])]:
        study = load_study(directory, warn=False)
        renders = tqdm(list_planned_renders(study, store, plan), desc=study.name, unit=" panels")
        with renders, show_progress():
            for render in renders:
                render()
    click.echo(f"The results are in {store.directory} ({store.get_size() / 1e6:.1f} MB).")


@click.command(
    epilog="\b\nTables (* only when named in --only):\n"
    + "\n".join(f"{name}{'*' * table.on_request}: {table.about}" for name, table in TABLES.items())
)
@study_argument
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path))
@click.option("--only", default="", metavar="TABLE,TABLE", help="Compute only these tables.")
@overwrite_option
@add_settings_options
def export(study: Path, out: Path, only: str, overwrite: bool, **flags: Any) -> None:
    """Write the results as CSV files, one per table."""
    names = [name.strip() for name in only.split(",") if name.strip()]
    with show_progress():
        outcomes = export_tables(_open_run(study, flags), out, names, overwrite)
    for name, outcome in outcomes.items():
        click.echo(
            f"Wrote {outcome}" if isinstance(outcome, Path) else f"Skipped {name}: {outcome}"
        )


@click.command()
@study_argument
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--real-names", is_flag=True, help="Keep participants' ids instead of pseudonyms.")
@click.option("--stimuli", is_flag=True, help="Include the pictures.")
@overwrite_option
@add_settings_options
def report(
    study: Path, out: Path, real_names: bool, stimuli: bool, overwrite: bool, **flags: Any
) -> None:
    """Write one HTML file that opens offline."""
    check_output_file(out, overwrite)
    with show_progress():
        write_text_atomically(out, build_report(_open_run(study, flags), real_names, stimuli))
    click.echo(f"Wrote {out}")


@click.command()
@click.argument("action", type=click.Choice(["show", "clear"]), default="show")
def cache(action: str) -> None:
    """Show where the cache is and its size, or clear it. No study is touched."""
    store = get_default_store()
    if action == "clear":
        store.clear()
    used, limit = store.get_size() / 1e6, store.size_limit / 1e6
    click.echo(f"{store.directory}: {used:,.1f} MB of at most {limit:,.0f} MB")
