"""Strategy indicators of a run, their correlations with success, and their tables."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
import pandas as pd

from gazedash.analysis.indicator_correlations import (
    MIN_CLUSTERS,
    CorrelationTable,
    correlate_by_block,
    correlate_by_item,
)
from gazedash.analysis.indicators import (
    STRATEGY_INDEX,
    StrategyIndicators,
    check_indicator_requirements,
    compute_group_means,
    compute_indicators,
    find_eligible_items,
    list_block_trials,
)
from gazedash.arrays import Floats
from gazedash.errors import Unavailable
from gazedash.results.frames import build_trial_table, sort_by_trial
from gazedash.results.run import Run
from gazedash.results.scanpaths.trials import get_outcome_name, list_item_indices
from gazedash.results.scores.fits import get_informative_items
from gazedash.results.targets import Target, get_covariates
from gazedash.stats.intervals import estimate_mean
from gazedash.stats.verdict import determine_verdict, is_significant
from gazedash.study import Gaze, Study

ALL_BLOCKS = "all items"


def check_requirements(run: Run) -> None:
    run.cache_in_memory(check_indicator_requirements)(run.study.gaze)


def check_correlation_requirements(run: Run) -> None:
    check_requirements(run)
    gaze = run.study.gaze
    is_usable = (gaze.trial_index >= 0) & run.cache_in_memory(find_eligible_items)(gaze)
    outcomes = pd.DataFrame(np.where(is_usable, run.study.outcomes, np.nan))
    n_clusters = len(np.unique(gaze.cluster[outcomes.notna().any(axis=1)]))
    if n_clusters < MIN_CLUSTERS or not (outcomes.max() > outcomes.min()).any():
        raise Unavailable(
            "Relating signs to success needs outcomes that differ within an item, from at least "
            f"{MIN_CLUSTERS} independent participants with scanpaths; got {n_clusters}. Add "
            "outcomes (correct or points) to trials.csv."
        )


def get_indicators(run: Run) -> StrategyIndicators:
    check_requirements(run)
    return run.cache_on_disk(compute_indicators)(run.gaze)


def list_selected_items(run: Run) -> list[int]:
    """List the items that the settings `item` and `informative` select."""
    items = list_item_indices(run)
    if not run.settings.informative:
        return items
    is_informative = get_informative_items(run)
    if not is_informative[items].any():
        subject = f"{run.settings.item} is not" if run.settings.item else "No item is"
        raise Unavailable(
            f"{subject} informative at k = {run.settings.k}. Switch the filter informative off."
        )
    return [item for item in items if is_informative[item]]


def build_trial_indicator_table(run: Run) -> pd.DataFrame:
    study, indicators = run.study, get_indicators(run)
    gaze = study.gaze
    trials = np.flatnonzero(np.isin(gaze.trial_item, list_selected_items(run)))
    outcomes = study.outcomes[gaze.trial_participant[trials], gaze.trial_item[trials]]
    columns = dict(zip(indicators.names, indicators.values[trials].T, strict=True))
    table = build_trial_table(study, trials, **{get_outcome_name(study): outcomes}, **columns)
    return sort_by_trial(table.dropna(subset=STRATEGY_INDEX))


def build_participant_table(run: Run) -> pd.DataFrame:
    study, indicators = run.study, get_indicators(run)
    means = run.cache_in_memory(compute_group_means)(
        study.gaze.trial_participant, indicators.values, len(study.participant_ids)
    )
    columns = dict(zip(indicators.names, means.T, strict=True))
    table = pd.DataFrame({"participant": study.participant_ids, "score": study.scores, **columns})
    return table.dropna(subset=STRATEGY_INDEX).sort_values("participant", ignore_index=True)


def build_block_table(run: Run) -> pd.DataFrame:
    """The strategy index is left out: it is relative to the item, so every block's is about 0."""
    study, indicators = run.study, get_indicators(run)
    gaze, rows = study.gaze, []
    trial_sets = list_block_trials(gaze, study.blocks.codes, len(study.blocks.names))
    for block, trials in zip(_get_block_names(study), trial_sets, strict=True):
        trials = trials[np.isfinite(indicators.values[trials, 0])]
        participants, index = np.unique(gaze.trial_participant[trials], return_inverse=True)
        if len(participants) == 0:
            continue
        means = compute_group_means(index, indicators.values[trials, :-1], len(participants))
        clusters, index = np.unique(gaze.cluster[participants], return_inverse=True)
        means = compute_group_means(index, means, len(clusters))
        for name, values in zip(indicators.names[:-1], means.T, strict=True):
            rows.append([block, name, len(participants), *estimate_mean(values)])
    return pd.DataFrame(rows, columns=["block", "sign", "people", "mean", "mean_low", "mean_high"])


def build_item_correlation_table(run: Run) -> pd.DataFrame:
    """p is adjusted across all items, even where the settings select fewer.

    Informative items are chosen by their outcomes, so they are no smaller family.
    """
    items = [run.study.items[item] for item in list_selected_items(run)]
    table = _build_correlation_table(run, "item", run.study.items, _correlate_by_item)
    return table[table["item"].isin(items)].reset_index(drop=True)


def build_block_correlation_table(run: Run) -> pd.DataFrame:
    return _build_correlation_table(run, "block", _get_block_names(run.study), _correlate_by_block)


def _get_block_names(study: Study) -> tuple[str, ...]:
    pooled_name = ALL_BLOCKS
    while pooled_name in study.blocks.names:
        pooled_name += "*"
    return (*study.blocks.names, pooled_name)


def _get_correlation_inputs(run: Run) -> tuple[Gaze, StrategyIndicators, Floats, Floats]:
    check_correlation_requirements(run)
    covariates = get_covariates(run, Target("score", run.study.scores))
    return run.gaze, get_indicators(run), run.study.outcomes, covariates


def _correlate_by_item(run: Run) -> CorrelationTable:
    return run.cache_on_disk(correlate_by_item)(*_get_correlation_inputs(run))


def _correlate_by_block(run: Run) -> CorrelationTable:
    blocks = run.study.blocks
    inputs = _get_correlation_inputs(run)
    return run.cache_on_disk(correlate_by_block)(*inputs, blocks.codes, len(blocks.names))


def _build_correlation_table(
    run: Run, key: str, set_names: tuple[str, ...], correlate: Callable[[Run], CorrelationTable]
) -> pd.DataFrame:
    """Give each correlation the common verdict.

    The raw correlation is the test, the partial one is the gain over the amount of gaze, and the
    trimmed control repeats it. No indicator tells a target from a distractor, so all are blind.
    """
    correlations, names = correlate(run), get_indicators(run).names
    raw, adjusted = correlations.raw, correlations.partial
    get_trimmed = cache(lambda: correlate(run.with_control("trimmed")).partial)
    gain = np.nan_to_num(np.sign(raw.r * adjusted.r) * adjusted.r**2)

    def passes_control(cell: tuple[int, ...]) -> bool:
        trimmed = get_trimmed()
        has_same_sign = trimmed.r[cell] * adjusted.r[cell] > 0
        return bool(has_same_sign and is_significant(trimmed.p_adjusted[cell]))

    verdicts = [
        determine_verdict(
            n_clusters=correlations.cluster_counts.item(cell[0]) if np.isfinite(raw.r[cell]) else 0,
            p_adjusted=raw.p_adjusted.item(cell),
            min_p_adjusted=0,
            gain=gain.item(cell),
            gain_p=adjusted.p_adjusted.item(cell),
            passes_controls=partial(passes_control, cell),
        ).value
        for cell in np.ndindex(raw.r.shape)
    ]
    table = pd.DataFrame(
        {
            key: np.repeat(set_names, len(names)),
            "sign": np.tile(names, len(set_names)),
            "people": np.repeat(correlations.participant_counts, len(names)),
            "r_success": adjusted.r.ravel(),
            "p_success": adjusted.p.ravel(),
            "p_success_adjusted": adjusted.p_adjusted.ravel(),
            "r_raw": raw.r.ravel(),
            "p_raw": raw.p.ravel(),
            "p_raw_adjusted": raw.p_adjusted.ravel(),
            "verdict": verdicts,
        }
    )
    return table[table["people"] > 0].reset_index(drop=True)
