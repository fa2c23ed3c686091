"""`gazedash check`."""

import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from gazedash.cli.options import show_progress, study_argument
from gazedash.results.readiness import check_readiness
from gazedash.study import Study, load_study
from gazedash.study.counts import summarize_counts


@click.command()
@study_argument
def check(study: Path) -> None:
    """List a study's counts and problems, and which analyses can run."""
    with show_progress():
        loaded = load_study(study, warn=False)
    click.echo(loaded.name + (" (simulated)" if loaded.config.simulated else ""))
    echo_facts(summarize_counts(loaded))
    echo_list("Problems and assumptions", loaded.notes or ["None."])
    echo_readiness(loaded)


def echo_facts(facts: Mapping[str, str]) -> None:
    for label, text in facts.items():
        click.echo(f"  {label:<11}{textwrap.indent(text, ' ' * 13).lstrip()}")


def echo_list(heading: str, lines: Sequence[str]) -> None:
    if lines:
        click.echo(f"\n{heading}" + "".join(f"\n  - {line}" for line in lines))


def echo_readiness(study: Study) -> None:
    analyses = check_readiness(study)
    echo_list("Can run", [name for name, missing in analyses.items() if not missing])
    echo_list(
        "Cannot run yet", [f"{name}: {missing}" for name, missing in analyses.items() if missing]
    )
