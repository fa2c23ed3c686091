"""Arguments, options and progress output that several commands share."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
from tqdm import tqdm

from gazedash.progress import THREADS_VARIABLE, report_progress_to
from gazedash.settings import DEFAULTS, FIELD_TYPES, HELP, format_flag

study_argument = click.argument("study", type=click.Path(path_type=Path))
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace files that exist.")


def _set_thread_count(_context: click.Context, _option: click.Parameter, count: int | None) -> None:
    if count is not None:
        os.environ[THREADS_VARIABLE] = str(count)


threads_option = click.option(
    "--threads",
    type=click.IntRange(1),
    expose_value=False,
    callback=_set_thread_count,
    help=f"Threads to compute with. [default: {THREADS_VARIABLE}, or one per core]",
)


def add_settings_options(
    command: Callable[..., None], names: Sequence[str] = tuple(FIELD_TYPES)
) -> Callable[..., None]:
    """Add a flag for each of `names`. Values pass through as text, and Settings validates them."""
    for name in reversed(names):
        default = getattr(DEFAULTS, name)
        flags = dict.fromkeys([format_flag(name), f"--{name.replace('_', '-')}"])
        # A switch may stand alone: --correct-offsets is --correct-offsets=true.
        switch: dict[str, Any] = {"flag_value": "true"} if isinstance(default, bool) else {}
        command = click.option(
            *flags,
            name,
            is_flag=False,
            multiple=isinstance(default, tuple),
            metavar="VALUE",
            help=HELP[name] + ("" if default in (None, ()) else f" [default: {default}]"),
            **switch,
        )(command)
    return command


def parse_settings_flags(flags: dict[str, Any]) -> dict[str, Any]:
    """Keep the flags that were given. An empty value clears a setting of study.toml."""
    return {
        name: tuple(filter(None, value)) if isinstance(value, tuple) else value
        for name, value in flags.items()
        if value not in (None, ())
    }


@contextmanager
def show_progress() -> Iterator[None]:
    """Show one bar for the running loop, in a terminal only."""
    with tqdm(leave=False, disable=None, delay=0.2, unit="") as bar:

        def update_bar(label: str, n_completed: int, total: int) -> None:
            if n_completed == 0:
                bar.set_description(label, refresh=False)
                bar.reset(total)
            bar.update(n_completed - bar.n)

        with report_progress_to(update_bar):
            yield
