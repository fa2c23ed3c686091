"""How often each model claims to predict, on simulated designs with no effect and with one.

`python -m benchmarks.calibration [--studies 200] [--planted 10] [DESIGN...]`
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from multiprocessing import get_context

import click
import msgspec
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from gazedash.errors import Unavailable
from gazedash.progress import THREADS_VARIABLE, get_thread_count
from gazedash.results import Run
from gazedash.results.evaluation import Claim, evaluate
from gazedash.results.fit import Evaluation, Verdict
from gazedash.results.memory import clear_memory_cache
from gazedash.results.models import nets
from gazedash.results.models.pooled import make_pooled_claim
from gazedash.results.scores.fits import evaluate_score
from gazedash.results.strategies.indicators import build_block_correlation_table
from gazedash.results.successor.fits import get_predictor
from gazedash.results.targets import get_target
from gazedash.results.traits.fits import predict_trait, predict_trait_from_informative_items
from gazedash.simulate.null_designs import DESIGNS, simulate_design
from gazedash.stats.verdict import is_significant

# With one permutation fewer than a multiple of 20, an exact test rejects in exactly 5% of studies.
SETTINGS = {"shuffles": 99, "model_shuffles": 59, "folds": 5}
FIRST_PLANTED_SEED = 100_000
MAX_FALSE_CLAIMS = 0.08
STUDY_SIZE = {"n_participants": 40, "n_items": 10}

# The permutation test's p, and whether the model is claimed to predict.
Outcome = tuple[float | None, bool]


def _get_outcome(evaluation: Evaluation) -> Outcome:
    return evaluation.metrics.p, evaluation.verdict is Verdict.PREDICTS


def _make_model(make_claim: Callable[..., Claim], name: str) -> Callable[[Run], Outcome]:
    """Evaluate one claim as a family of one, which no correction helps."""
    return lambda run: _get_outcome(evaluate(run, make_claim(get_target(run, name))))


def _evaluate_net_gain(run: Run) -> Outcome:
    """Evaluate gaze alone in a net, and what gaze adds to the measure `noise`."""
    config = msgspec.structs.replace(run.full_study.config, groups={"other": ("noise",)})
    run = Run(replace(run.full_study, config=config), run.all_settings)
    gain = next(gain for gain in nets.evaluate_gains(run) if gain.added == nets.GAZE)
    p, is_claimed = _get_outcome(nets.evaluate_nets(run)[nets.GAZE])
    return p, is_claimed or gain.verdict is Verdict.PREDICTS


def _evaluate_strategy(run: Run) -> Outcome:
    row = build_block_correlation_table(run).iloc[-1]
    return None, row["verdict"] == Verdict.PREDICTS


MODELS: dict[str, Callable[[Run], Outcome]] = {
    "Scores": lambda run: _get_outcome(evaluate_score(run)),
    "Traits": _make_model(partial(Claim, predict_trait), "ability"),
    "Informative": _make_model(partial(Claim, predict_trait_from_informative_items), "ability"),
    "SR, tuned": _make_model(partial(Claim, get_predictor("vertical")), "ability"),
    "SR, roles": lambda run: _make_model(partial(Claim, get_predictor("roles")), "ability")(
        run.with_settings(alpha=0.25, gamma=0.5)
    ),
    "Pooled, score": _make_model(make_pooled_claim, "score"),
    "Pooled, measure": _make_model(make_pooled_claim, "ability"),
    "Net": _evaluate_net_gain,
    "Strategy": _evaluate_strategy,
}


def evaluate_study(
    design: str, effect: float, seed: int, models: Sequence[str] = tuple(MODELS)
) -> list[dict[str, object]]:
    """Return one row per model that the study supports."""
    study = simulate_design(design, seed, effect=effect, **STUDY_SIZE)
    run, rows = Run(study).with_settings(**SETTINGS), []
    with threadpool_limits(1):
        for model in models:
            with suppress(Unavailable):
                p, is_claimed = MODELS[model](run)
                is_rejected = np.nan if p is None else float(is_significant(p))
                row = {"model": model, "rejected": is_rejected, "claimed": is_claimed}
                rows.append({"design": design, "effect": effect, "seed": seed, **row})
    clear_memory_cache()
    return rows


def _format_rates(rows: pd.DataFrame, column: str, n_studies: int | None = None) -> str:
    """Format percentages of `n_studies`, or else of the studies in which each model had a value."""
    cells = rows.groupby(["design", "model"], sort=False)[column]
    rates = cells.mean() if n_studies is None else cells.sum() / n_studies
    table = rates.unstack().reindex(index=rows["design"].unique(), columns=list(MODELS))
    return (100 * table.dropna(axis=1, how="all")).to_string(na_rep="–", float_format="%.1f")


@click.command(help=__doc__)
@click.argument("designs", nargs=-1, type=click.Choice(list(DESIGNS)))
@click.option("--studies", default=200, type=click.IntRange(1), help="Studies with no effect.")
@click.option("--planted", default=10, type=click.IntRange(1), help="Studies with an effect.")
@click.option("--model", "models", multiple=True, type=click.Choice(list(MODELS)))
def main(designs: Sequence[str], studies: int, planted: int, models: Sequence[str]) -> None:
    seeds = {0.0: range(studies), 1.0: range(FIRST_PLANTED_SEED, FIRST_PLANTED_SEED + planted)}
    tasks = [
        (design, effect, seed, models or tuple(MODELS))
        for design in designs or DESIGNS
        for effect in seeds
        for seed in seeds[effect]
    ]
    n_processes, os.environ[THREADS_VARIABLE] = get_thread_count(), "1"
    with ProcessPoolExecutor(n_processes, get_context("spawn")) as pool:
        results = tqdm(
            pool.map(evaluate_study, *zip(*tasks, strict=True)), total=len(tasks), disable=None
        )
        rows = pd.DataFrame([row for result in results for row in result])
    null, with_effect = rows[rows["effect"] == 0], rows[rows["effect"] > 0]
    click.echo(f'No effect, "predicts" (%)\n{_format_rates(null, "claimed", studies)}\n')
    click.echo(f"No effect, p ≤ 0.05 (%)\n{_format_rates(null, 'rejected')}\n")
    click.echo(f'Planted effect, "predicts" (%)\n{_format_rates(with_effect, "claimed", planted)}')
    false_claims = null.groupby(["design", "model"])["claimed"].sum() / studies
    raise SystemExit(int(false_claims.max() > MAX_FALSE_CLAIMS))


if __name__ == "__main__":
    main()
