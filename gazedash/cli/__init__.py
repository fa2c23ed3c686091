"""The `gazedash` command: arguments in, calls out."""

import io
import os
import sys
from typing import Any

import click
from threadpoolctl import threadpool_limits

from gazedash.cli import check, importing, predicting, results, serving, simulate
from gazedash.cli.options import threads_option
from gazedash.errors import UserError

# Libraries that load after `threadpool_limits`, such as scikit-learn's OpenMP, read these.
LIBRARY_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class _Commands(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        # Redirected output on Windows has a legacy encoding, which lacks α and most ids' scripts.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        return super().main(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UserError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise  # click ends quietly on this one
        except OSError as error:
            location = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{location}{error.strerror or error}.") from None


@click.group(cls=_Commands)
@click.version_option(package_name="gazedash")
def main() -> None:
    """Does the way people look predict how well they do?"""
    # The matrices are small, and the cores are used across items and folds.
    threadpool_limits(1)
    os.environ.update(dict.fromkeys(LIBRARY_THREAD_VARIABLES, "1"))


for command in (
    serving.demo,
    serving.serve,
    results.precompute,
    results.export,
    results.report,
    results.cache,
    predicting.fit,
    predicting.predict,
    check.check,
    importing.import_,
    simulate.simulate,
):
    main.add_command(threads_option(command))
