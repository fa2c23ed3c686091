"""The commands that open the dashboard."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from gazedash.paths import get_studies_directory


def add_server_options(command: Callable[..., None]) -> Callable[..., None]:
    options = (
        click.option("--host", default="127.0.0.1", show_default=True, help="Address to serve on."),
        click.option(
            "--port",
            type=click.IntRange(0, 65535),
            default=8050,
            show_default=True,
            help="0 takes any free port.",
        ),
        click.option("--no-browser", is_flag=True, help="Do not open a browser."),
        click.option(
            "--no-precompute", is_flag=True, help="Compute only what pages ask for, nothing ahead."
        ),
        click.option(
            "--token",
            envvar="GAZEDASH_TOKEN",
            help="Access token to require. On any address but loopback, one is generated.",
        ),
        click.option("--no-token", is_flag=True, help="Let in anyone who can reach the address."),
        click.option(
            "--writable/--read-only",
            default=None,
            envvar="GAZEDASH_WRITABLE",
            help="Allow imports and AOI edits. The default only on loopback with no token.",
        ),
        click.option(
            "--allow-host",
            multiple=True,
            envvar="GAZEDASH_HOSTS",
            metavar="NAME",
            help="A further host name that viewers may use.",
        ),
    )
    for option in reversed(options):
        command = option(command)
    return command


@click.command()
@add_server_options
def demo(**options: Any) -> None:
    """Open the dashboard on the two simulated studies."""
    from gazedash.simulate import ensure_demo_studies

    _open_dashboard(ensure_demo_studies(), **options)


@click.command()
@click.argument("studies", nargs=-1, type=click.Path(path_type=Path))
@click.option("--with-demo", is_flag=True, help="Show the simulated studies too.")
@add_server_options
def serve(studies: tuple[Path, ...], with_demo: bool, **options: Any) -> None:
    """Open the dashboard on your STUDIES: study folders, or folders of them.

    With none, it opens on the Import page, and lists the studies imported before.
    """
    from gazedash.simulate import ensure_demo_studies
    from gazedash.web.registry import find_study_directories

    requested = [
        directory for path in studies for directory in find_study_directories(path) or [path]
    ]
    imported = [] if studies else find_study_directories(get_studies_directory())
    demos = ensure_demo_studies() if with_demo else []
    slug = "" if studies or with_demo else "import"
    _open_dashboard([*requested, *imported, *demos], slug=slug, required=requested, **options)


def _open_dashboard(
    directories: list[Path],
    host: str,
    port: int,
    no_browser: bool,
    no_precompute: bool,
    token: str | None,
    no_token: bool,
    writable: bool | None,
    allow_host: tuple[str, ...],
    slug: str = "",
    required: Sequence[Path] = (),
) -> None:
    """Serve `directories`. A study in `required` that fails to load stops the command."""
    # Imported here, so that the other commands do not wait for Dash.
    from gazedash.web.access import Access, generate_token, is_loopback
    from gazedash.web.app import create_app
    from gazedash.web.registry import StudyRegistry
    from gazedash.web.server import run_server

    registry = StudyRegistry(directories)
    for directory in required:
        registry.get_study(registry.add(directory))
    # An additional host name implies a proxy, and therefore viewers on other machines.
    public = not is_loopback(host) or bool(allow_host)
    token = None if no_token else token or (generate_token() if public else None)
    access = Access(
        public=public,
        token=token,
        writable=not (public or token) if writable is None else writable,
        hosts=(*allow_host, host),
    )
    app = create_app(registry, access, precompute=not no_precompute)
    run_server(app, access, host, port, slug if access.writable else "", not no_browser)
