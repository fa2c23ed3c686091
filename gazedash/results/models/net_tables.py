"""The elastic nets and their robustness checks as tables. Each honors the `model` setting."""

import numpy as np
import pandas as pd

from gazedash.errors import InputError, Unavailable
from gazedash.formatting import format_list
from gazedash.results.models import nets
from gazedash.results.models.nets import NetSpecification
from gazedash.results.models.pooled_tables import build_prediction_rows, summarize_fold_weights
from gazedash.results.run import Run
from gazedash.results.scores.fits import get_observed_scores

TEST_COLUMNS = (
    *("model", "n", "r", "r2", "q2", "rmse", "p", "r_low", "r_high", "p_adjusted", "verdict"),
    *("tested_r", "chance_r", "permutations"),
)


def select_nets(run: Run) -> dict[int, NetSpecification]:
    """Return the nets in scope, by their index among all."""
    model, valid_names = run.settings.model, nets.list_net_names(run.full_study)
    if model is not None and model not in valid_names:
        raise InputError(f"model must be one of {format_list(valid_names)}; got {model!r}.")
    selected = {
        index: net for index, net in enumerate(nets.list_nets(run)) if model in (None, net.name)
    }
    if not selected:
        raise Unavailable(
            f"No measure in {model} both varies and is known for enough participants."
        )
    return selected


def build_fit_table(run: Run) -> pd.DataFrame:
    rows, evaluations = [], nets.evaluate_nets(run)
    for net in select_nets(run).values():
        names = ", ".join(nets.list_leaking_measures(run, net))
        handling = "left out" if net.inputs.drops_leakage else "used"
        leakage = {"restating_score": f"{handling}: {names}" if names else None}
        rows.append({"model": net.name, **evaluations[net.name].to_row(), **leakage})
    return pd.DataFrame(rows)


def build_test_table(run: Run) -> pd.DataFrame:
    return build_fit_table(run)[list(TEST_COLUMNS)]


def build_gain_table(run: Run) -> pd.DataFrame:
    names = {net.name for net in select_nets(run).values()}
    rows = [
        {
            **{"model": one.model, "over": one.over, "gain": one.gain.q2},
            **{"gain_low": one.gain.low, "gain_high": one.gain.high, "gain_p": one.gain.p},
            **{"p_adjusted": one.p_adjusted, "added": one.added, "verdict": one.verdict.value},
        }
        for one in nets.evaluate_gains(run)
        if names & {one.model, one.over}
    ]
    return pd.DataFrame(rows)


def build_prediction_table(run: Run) -> pd.DataFrame:
    parts, validations = [], nets.get_net_validations(run)
    for index, net in select_nets(run).items():
        parts.append(
            build_prediction_rows(run, get_observed_scores(run), validations[index].predicted)
        )
        parts[-1].insert(0, "model", net.name)
    return pd.concat(parts, ignore_index=True)


def build_weight_table(run: Run) -> pd.DataFrame:
    """A measure that every fold left out has no row, which differs from a weight of 0."""
    parts, validations = [], nets.get_net_validations(run)
    for index, net in select_nets(run).items():
        weights = validations[index].weights
        names = {"model": net.name, "feature": net.features}
        rows = pd.DataFrame(names | summarize_fold_weights(weights))
        rows["folds_used"] = np.count_nonzero(weights, axis=0)
        dropped = nets.list_leaking_measures(run, net) if net.inputs.drops_leakage else []
        parts.append(rows[~rows["feature"].isin(dropped) | (rows["folds_used"] > 0)])
    return pd.concat(parts, ignore_index=True)


def build_split_table(run: Run) -> pd.DataFrame:
    selected, splits = select_nets(run), nets.get_random_splits(run)
    numbers = np.arange(len(splits.r)) + 1
    parts = [
        pd.DataFrame(
            {
                "model": net.name,
                "split": numbers,
                "r": splits.r[:, index],
                "q2": splits.q2[:, index],
            }
        )
        for index, net in selected.items()
    ]
    return pd.concat(parts, ignore_index=True)


def build_regression_table(run: Run) -> pd.DataFrame:
    parts, reasons = [], []
    for net in select_nets(run).values():
        try:
            names, fit = nets.fit_regression(run, net)
        except Unavailable as reason:
            reasons.append(reason)
            continue
        slopes = {"beta": fit.slopes, "se": fit.standard_errors, "p_beta": fit.p}
        overall = {"model_r2": fit.r2, "adjusted_r2": fit.adjusted_r2, "p_model": fit.model_p}
        parts.append(
            pd.DataFrame({"model": net.name, "predictor": names, **slopes, "n": fit.n, **overall})
        )
    if not parts:
        raise reasons[-1]
    return pd.concat(parts, ignore_index=True)
