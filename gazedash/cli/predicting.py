"""The commands that fit a model and apply it."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from gazedash.cli.options import (
    add_settings_options,
    overwrite_option,
    parse_settings_flags,
    show_progress,
    study_argument,
)
from gazedash.export import check_output_file, to_csv, write_text_atomically
from gazedash.prediction.metadata import (
    DEFAULT_COVERAGE,
    FIT_SETTINGS,
    MODEL_NAMES,
    PREDICTION_SETTINGS,
)
from gazedash.study import load_study

output_option = click.option(
    "--out", required=True, type=click.Path(dir_okay=False, path_type=Path)
)


@click.command()
@study_argument
@click.option("--measure", required=True, help="The measure or group to predict, or score.")
@output_option
@click.option(
    "--model",
    type=click.Choice(MODEL_NAMES),
    default=MODEL_NAMES[0],
    show_default=True,
    help="The model to fit.",
)
@click.option(
    "--coverage",
    type=float,
    help=f"Share of new participants that intervals should cover. [default: {DEFAULT_COVERAGE}]",
)
@overwrite_option
@partial(add_settings_options, names=FIT_SETTINGS)
def fit(
    study: Path,
    measure: str,
    out: Path,
    model: str,
    coverage: float | None,
    overwrite: bool,
    **flags: Any,
) -> None:
    """Fit a model on a study, and save it to predict new participants."""
    from gazedash.prediction.fitting import fit_model  # imports scikit-learn, which is slow

    check_output_file(out, overwrite)
    settings = parse_settings_flags(flags)
    with show_progress():
        fitted = fit_model(
            load_study(study, warn=False), measure, model, coverage=coverage, **settings
        )
    fitted.save(out, overwrite)
    click.echo(f"{fitted}\nWrote {out}")


@click.command()
@click.argument("model", type=click.Path(path_type=Path))
@study_argument
@output_option
@overwrite_option
@partial(add_settings_options, names=PREDICTION_SETTINGS)
def predict(model: Path, study: Path, out: Path, overwrite: bool, **flags: Any) -> None:
    """Predict a study's participants with a saved model, and write a CSV file."""
    from gazedash.prediction.model import describe_predictions, load_model

    check_output_file(out, overwrite)
    if out.exists() and model.exists() and out.samefile(model):
        raise click.UsageError("--out names the model file. Give it another path.")
    fitted = load_model(model)
    click.echo(fitted)
    loaded_study = load_study(study, warn=False)
    with show_progress():
        table = fitted.predict(loaded_study, **parse_settings_flags(flags))
    write_text_atomically(out, to_csv(table, loaded_study))
    click.echo(f"{describe_predictions(table)}\nWrote {out}")
