"""The held-out classification of each group, as a table for any model."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from gazedash.errors import Unavailable
from gazedash.results.analysis import Table
from gazedash.results.fit import Evaluation
from gazedash.results.run import Run
from gazedash.results.targets import get_target, list_targets

# Takes a run and a target's name.
TargetEvaluator = Callable[[Run, str], Evaluation]


def list_group_targets(run: Run) -> list[str]:
    """List the named `measure` if it is a group, or with none named every group."""
    measure = run.settings.measure
    names = [name for name in list_targets(run.study) if measure in (None, name)]
    groups = [name for name in names if _is_group(run, name)]
    if not groups:
        raise Unavailable(
            f"{measure or 'No measure'} is{' not' if measure else ''} a group. A group is a column "
            "of participants.csv with 2 to 12 text labels, or with two numbers."
        )
    return groups


def evaluate_without_test(run: Run, evaluate_target: TargetEvaluator, name: str) -> Evaluation:
    """Evaluate the target `name` alone and with no permutation, for its predictions."""
    untested = run.with_settings(measure=name, measure_set=None, shuffles=0, model_shuffles=0)
    return evaluate_target(untested, name)


def make_classification_table(evaluate_target: TargetEvaluator) -> Table:
    """Make the table that holds a model's ROC curves and confusion matrices."""

    def build_table(run: Run) -> pd.DataFrame:
        parts = [
            _build_rows(run, evaluate_without_test(run, evaluate_target, name))
            for name in list_group_targets(run)
        ]
        table = pd.concat(parts)
        return table.sort_values(["measure", "participant"], kind="stable", ignore_index=True)

    return Table(build_table, "Each participant's observed and predicted group, with its scores.")


def _is_group(run: Run, name: str) -> bool:
    return name not in run.study.config.factors and get_target(run, name).kind == "group"


def _build_rows(run: Run, evaluation: Evaluation) -> pd.DataFrame:
    target, classification = evaluation.target, evaluation.classification
    assert classification is not None and target.strata is not None
    rows, labels = np.flatnonzero(evaluation.folds >= 0), np.array(target.labels, object)
    return pd.concat(
        pd.DataFrame(
            {
                "measure": target.name,
                "participant": np.array(run.study.participant_ids, object)[rows],
                "observed": labels[target.strata[rows]],
                "predicted": labels[classification.predicted_level],
                "level": level.labels[1],
                "score": scores[rows],
            }
        )
        for level, scores in zip(target.split_levels(), evaluation.predicted, strict=True)
    )
