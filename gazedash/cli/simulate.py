"""`gazedash simulate`."""

from pathlib import Path

import click

from gazedash.atomic import check_directory_is_new


@click.command()
@click.option("--out", type=click.Path(path_type=Path), required=True, help="A new study folder.")
@click.option(
    "--kind",
    type=click.Choice(["test", "scenes"]),
    default="test",
    show_default=True,
    help="A timed reasoning test, or free viewing of scenes.",
)
@click.option("--people", type=click.IntRange(1, 100_000), help="[default: 182, or 65 for scenes]")
@click.option("--items", type=click.IntRange(1, 1000), help="[default: 41, or 40 for scenes]")
@click.option(
    "--effect",
    type=click.FloatRange(0, 10),
    default=1.0,
    show_default=True,
    help="How much gaze tells: 0 is nothing, and 1 as much as in the demos.",
)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
def simulate(out: Path, kind: str, seed: int, **options: float | None) -> None:
    """Write a simulated study with known effects."""
    from gazedash.simulate import write_simulated  # deferred, to keep --help fast

    check_directory_is_new(out)
    overrides = {name: value for name, value in options.items() if value is not None}
    fixations = write_simulated(out, kind, seed, **overrides).fixations
    click.echo(
        f"Wrote a simulated study to {out}: {fixations['participant'].nunique():,} people, "
        f"{fixations['item'].nunique():,} items and {len(fixations):,} fixations."
    )
