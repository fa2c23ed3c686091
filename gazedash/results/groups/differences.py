"""The tables of whether and how the levels of a variable differ."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from gazedash.analysis.groups.clusters import ClusterTest, compare_densities, compare_time_courses
from gazedash.analysis.groups.contrasts import ESTIMATE_COLUMNS
from gazedash.analysis.groups.features import (
    FeatureTests,
    compare_aoi_metrics,
    compare_srs,
    compare_transitions,
    compute_participant_means,
)
from gazedash.analysis.groups.similarity_test import SimilarityTest, run_similarity_test
from gazedash.analysis.metrics.aois import AOI_METRICS
from gazedash.analysis.metrics.transitions import count_transitions
from gazedash.errors import InputError, Unavailable
from gazedash.results.alignment import get_scanpaths
from gazedash.results.frames import decode_labels
from gazedash.results.groups.comparison import (
    Comparison,
    determine_difference_verdicts,
    get_permutation_plan,
    list_selected_labels,
)
from gazedash.results.groups.metrics import get_aoi_metrics, get_default_region_space
from gazedash.results.inputs import get_selected_item, get_states
from gazedash.results.run import Run
from gazedash.results.successor.scope import (
    get_fixed_parameters,
    get_state_sequences,
    list_successor_spaces,
)
from gazedash.settings import Space
from gazedash.stats.permutations import adjust_p_values


def get_space(run: Run) -> Space:
    return run.settings.space or get_default_region_space(run.full_study)


def check_density_requirements(run: Run) -> None:
    if not run.study.gaze.has_positions:
        raise Unavailable("Density maps need positions. Add x and y to fixations.csv.")


def check_transition_requirements(run: Run) -> None:
    if get_space(run) == "aois" and "aois" not in list_successor_spaces(run.full_study):
        raise Unavailable(
            "Transitions between AOI names can be compared only where items share a few names. "
            "Give the AOIs roles, or choose other regions with the setting space."
        )


def get_similarity_test(run: Run, comparison: Comparison) -> SimilarityTest:
    design = comparison.design
    plan = get_permutation_plan(run, _count_item_tests(comparison))
    return run.cache_on_disk(run_similarity_test)(
        get_scanpaths(run), design, plan.max_permutations, plan.seed
    )


def build_similarity_rows(run: Run, comparison: Comparison) -> pd.DataFrame:
    """Build the test over all items, with no `item`, and then each item's from the strongest."""
    test, n_items = get_similarity_test(run, comparison), _count_item_tests(comparison)
    order = np.append(0, 1 + np.argsort(-test.z[1 : 1 + n_items], kind="stable"))
    p, p_uncontrolled = test.p[order], test.p_uncontrolled[order]
    adjusted, adjusted_uncontrolled = (
        np.append(values[0], adjust_p_values(values[1:])) for values in (p, p_uncontrolled)
    )
    design = comparison.design
    participant = run.gaze.trial_participant[design.trial]
    n = np.append(len(np.unique(participant)), np.bincount(design.block)[test.block])
    return pd.DataFrame(
        {
            "item": decode_labels(np.append(-1, test.block)[order], run.study.items),
            "statistic": (test.within - test.between)[order],
            "p": p,
            "p_adjusted": adjusted,
            "verdict": determine_difference_verdicts(
                comparison,
                adjusted,
                adjusted_uncontrolled,
                test.min_p[order] * np.where(order, n_items, 1),
            ),
            "n": n[order],
            "within": test.within[order],
            "between": test.between[order],
            "z": test.z[order],
            "p_uncontrolled": p_uncontrolled,
            "assignment": design.assignment,
        }
    )


def build_scoped_similarity_rows(run: Run, comparison: Comparison) -> pd.DataFrame:
    table, item = build_similarity_rows(run, comparison), get_selected_item(run)
    if item is None:
        return table
    return table[table["item"].isna() | (table["item"] == run.study.items[item])]


def build_level_rows(run: Run, comparison: Comparison) -> pd.DataFrame:
    """Build each level's amount of data in the compared trials, and its similarity within."""
    design, gaze = comparison.design, run.gaze
    trials = pd.DataFrame(
        {
            "participant": gaze.trial_participant[design.trial],
            "item": gaze.trial_item[design.trial],
            "fixation_count": design.fixation_count,
        }
    ).groupby(design.level)
    return pd.DataFrame(
        {
            "level": comparison.labels,
            "participants": trials["participant"].nunique(),
            "items": trials["item"].nunique(),
            "trials": trials.size(),
            "trials_per_participant": trials.size() / trials["participant"].nunique(),
            "fixations_per_trial": trials["fixation_count"].mean(),
            "within": np.diag(get_similarity_test(run, comparison).similarity[0]),
        }
    )


def build_aoi_difference_rows(run: Run, comparison: Comparison) -> pd.DataFrame:
    """Build a row per AOI and metric. p is corrected across all metrics, whatever the scope."""
    space = get_space(run)
    metrics, names = get_aoi_metrics(run, space), get_states(run, space).names
    plan = get_permutation_plan(
        run, len(comparison.contrast_labels) * len(names) * len(AOI_METRICS)
    )
    tests = run.cache_on_disk(compare_aoi_metrics)(comparison.design, metrics, plan)
    state, metric = np.divmod(tests.feature, len(AOI_METRICS))
    keys = {"aoi": decode_labels(state, names), "metric": decode_labels(metric, AOI_METRICS)}
    table = _build_feature_rows(run, comparison, tests, keys, plan.max_permutations)
    return table[table["metric"].isin(_list_selected_metrics(run))]


def build_aoi_mean_rows(run: Run, comparison: Comparison) -> pd.DataFrame:
    space = get_space(run)
    means = run.cache_on_disk(compute_participant_means)(
        comparison.design, get_aoi_metrics(run, space)
    )
    columns = {
        "participant": decode_labels(means.participant, run.study.participant_ids),
        "level": decode_labels(means.level, comparison.labels),
        "space": space,
        "aoi": decode_labels(means.state, get_states(run, space).names),
        **{name: means.values[:, AOI_METRICS.index(name)] for name in _list_selected_metrics(run)},
    }
    return pd.DataFrame(columns).sort_values("participant", kind="stable")


def build_transition_difference_rows(run: Run, comparison: Comparison) -> pd.DataFrame:
    check_transition_requirements(run)
    states = get_states(run, get_space(run))
    n_states = len(states.names)
    transitions = run.cache_in_memory(count_transitions)(run.gaze, states)
    plan = get_permutation_plan(run, len(comparison.contrast_labels) * n_states**2)
    tests = run.cache_on_disk(compare_transitions)(comparison.design, transitions, n_states, plan)
    keys = _decode_cells(tests, states.names)
    return _build_feature_rows(run, comparison, tests, keys, plan.max_permutations)


def build_sr_difference_rows(run: Run, comparison: Comparison) -> pd.DataFrame:
    """Compare SRs at fixed α and γ: tuning them on the labels would invalidate the test."""
    check_transition_requirements(run)
    space, (alpha, gamma) = get_space(run), get_fixed_parameters(run)
    sequences, names = get_state_sequences(run, space), get_states(run, space).names
    plan = get_permutation_plan(run, len(comparison.contrast_labels) * len(names) ** 2)
    tests = run.cache_on_disk(compare_srs)(comparison.design, sequences, alpha, gamma, plan)
    keys = {"alpha": alpha, "gamma": gamma, **_decode_cells(tests, names)}
    return _build_feature_rows(run, comparison, tests, keys, plan.max_permutations)


def build_density_difference_rows(run: Run, comparison: Comparison) -> pd.DataFrame:
    """Build a row per cell of the map of `item`, or else of the map over all items."""
    check_density_requirements(run)
    item, settings = get_selected_item(run), run.settings

    def compare_level(level: int) -> tuple[ClusterTest, dict]:
        test = run.cache_on_disk(compare_densities)(
            run.gaze, comparison.design, level, item, settings.shuffles, settings.seed
        )
        x, y = np.meshgrid(test.column_values, test.row_values)
        items = decode_labels(np.full(x.size, -1 if item is None else item), run.study.items)
        return test, {"item": items, "x": x.ravel(), "y": y.ravel()}

    return _build_cluster_rows(run, comparison, compare_level)


def build_time_course_rows(run: Run, comparison: Comparison) -> pd.DataFrame:
    space, settings = get_space(run), run.settings
    states, metrics = get_states(run, space), get_aoi_metrics(run, space)

    def compare_level(level: int) -> tuple[ClusterTest, dict]:
        test = run.cache_on_disk(compare_time_courses)(
            run.gaze, comparison.design, level, states, metrics, settings.shuffles, settings.seed
        )
        time, state = np.meshgrid(test.column_values, test.row_values)
        aois = decode_labels(state.ravel(), states.names)
        if run.gaze.has_durations:
            return test, {"space": space, "aoi": aois, "time_ms": time.ravel()}
        return test, {"space": space, "aoi": aois, "fixation": time.ravel() + 0.5}

    return _build_cluster_rows(run, comparison, compare_level)


def _count_item_tests(comparison: Comparison) -> int:
    design = comparison.design
    return 0 if design.assignment == "item" else len(np.unique(design.block))


def _list_selected_metrics(run: Run) -> list[str]:
    if (metric := run.settings.metric) is None:
        return list(AOI_METRICS)
    if metric not in AOI_METRICS:
        raise InputError(
            f"The setting metric cannot be {metric!r}. Use one of: {', '.join(AOI_METRICS)}."
        )
    return [metric]


def _decode_cells(tests: FeatureTests, names: tuple[str, ...]) -> dict:
    receiver, sender = np.divmod(tests.feature, len(names))
    return {"sender": decode_labels(sender, names), "receiver": decode_labels(receiver, names)}


def _build_feature_rows(
    run: Run, comparison: Comparison, tests: FeatureTests, keys: dict, n_permutations: int
) -> pd.DataFrame:
    if len(tests.p) == 0:
        raise Unavailable(
            f"Too few participants have these measures at each level of {comparison.variable}."
        )
    adjusted = adjust_p_values(tests.p)
    min_p = np.isfinite(tests.p).sum() / (1 + n_permutations)
    table = pd.DataFrame(
        {
            "level": decode_labels(tests.level, comparison.labels),
            "reference": comparison.reference_label,
            "space": get_space(run),
            **keys,
            **dict(zip(ESTIMATE_COLUMNS, tests.estimates.T, strict=True)),
            "p": tests.p,
            "p_adjusted": adjusted,
            "p_uncontrolled": tests.p_uncontrolled,
            "verdict": determine_difference_verdicts(
                comparison, adjusted, adjust_p_values(tests.p_uncontrolled), min_p
            ),
        }
    ).astype({"n": int})
    return table[table["level"].isin(list_selected_labels(run, comparison))]


def _build_cluster_rows(
    run: Run, comparison: Comparison, compare_level: Callable[[int], tuple[ClusterTest, dict]]
) -> pd.DataFrame:
    """Build a row per cell. Each contrast is a further test, so p is multiplied by their number."""
    parts, n_contrasts = [], len(comparison.contrast_labels)
    min_p = n_contrasts / (1 + run.settings.shuffles)
    for label in list_selected_labels(run, comparison):
        test, keys = compare_level(comparison.labels.index(label))
        cluster = test.cluster.ravel()
        p, p_uncontrolled = (np.append(np.nan, one) for one in (test.p, test.p_uncontrolled))
        adjusted = np.minimum(1, n_contrasts * p)
        verdicts = determine_difference_verdicts(
            comparison, np.append(1, adjusted[1:]), n_contrasts * p_uncontrolled, min_p
        )
        estimates = test.estimates.reshape(len(cluster), -1)
        columns = {
            "level": label,
            "reference": comparison.reference_label,
            **keys,
            **dict(zip(ESTIMATE_COLUMNS, estimates.T, strict=True)),
            "cluster": np.where(cluster, cluster, np.nan),
            "p": p[cluster],
            "p_adjusted": adjusted[cluster],
            "p_uncontrolled": p_uncontrolled[cluster],
            "verdict": decode_labels(cluster, tuple(verdicts)),
        }
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts)
