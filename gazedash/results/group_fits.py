"""How well each model classifies each group, beside the shared baseline."""

import pandas as pd

from gazedash.errors import Unavailable
from gazedash.results.analysis import Table
from gazedash.results.classification import list_group_targets
from gazedash.results.evaluation import Claim, evaluate_family
from gazedash.results.fit import CLASSIFICATION_COLUMNS, Evaluation, build_metrics_row
from gazedash.results.models.pooled import make_pooled_claim
from gazedash.results.run import Run
from gazedash.results.successor.fits import get_predictor
from gazedash.results.successor.scope import get_default_space
from gazedash.results.targets import Target, get_target, make_group_target
from gazedash.results.traits.fits import predict_with_neighbors
from gazedash.results.variables import get_group_columns

FIRST_COLUMNS = ("measure", "model", "n", *CLASSIFICATION_COLUMNS, "p", "verdict")


def list_classified_groups(run: Run) -> list[Target]:
    """List the targets in scope. A named numeric column of 3 to 12 values counts as a group."""
    name = run.settings.measure or run.settings.compare_by
    levels = get_group_columns(run.study).get(name or "")
    if name and levels is not None and len(levels.categories) > 2:
        return [make_group_target(run.study, name)]
    return [get_target(run, one) for one in list_group_targets(run.with_settings(measure=name))]


def build_group_fits(run: Run) -> pd.DataFrame:
    """Build the rows of `measure` or `compare_by`, or else of every group, as one family.

    The SR model is tuned, in the first of the study's usual spaces.
    """
    run = run.with_settings(alpha=None, gamma=None)
    space = get_default_space(run.full_study)
    claims: dict[tuple[str, str], Claim] = {}
    for target in list_classified_groups(run):
        name = target.name
        claims[name, "neighbours"] = Claim(predict_with_neighbors, target)
        claims[name, "successor"] = Claim(get_predictor(space), target)
        claims[name, "pooled"] = make_pooled_claim(target)
    evaluations = evaluate_family(run, claims, "model_shuffles").evaluations

    rows = []
    for name in dict.fromkeys(name for name, _ in evaluations):
        models = {model: one for (measure, model), one in evaluations.items() if measure == name}
        for model, evaluation in models.items():
            row = {"measure": name, "model": model, **evaluation.to_row()}
            rows.append(row | {"space": space if model == "successor" else None})
        rows.append({"measure": name, **_build_baseline_row([*models.values()][-1])})
    table = pd.DataFrame(rows)
    return table[[*FIRST_COLUMNS, *table.columns.drop(list(FIRST_COLUMNS))]]


def _build_baseline_row(evaluation: Evaluation) -> dict[str, object]:
    metrics = evaluation.baseline_classification
    if metrics is None:
        raise Unavailable(f"{evaluation.target.name} is not a group.")
    classification = {name: getattr(metrics, name) for name in CLASSIFICATION_COLUMNS}
    return {"model": "baseline", **build_metrics_row(evaluation.baseline), **classification}


GROUP_FITS = Table(
    build_group_fits, "Each model's classification of each group, and the baseline's."
)
