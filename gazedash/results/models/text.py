"""The Models analysis in words: its summary, its notes and its methods text."""

from contextlib import suppress
from dataclasses import replace

from gazedash.analysis.features.registry import FEATURE_FAMILIES, list_family_blocks
from gazedash.errors import Unavailable
from gazedash.formatting import format_count, format_list, format_number, join_sentences, join_words
from gazedash.results.analysis import Summary
from gazedash.results.models import nets, pooled
from gazedash.results.models.pooled_tables import build_feature_weight_table
from gazedash.results.run import Run
from gazedash.results.targets import list_family
from gazedash.stats.verdict import Verdict


def summarize_pooled(run: Run) -> Summary:
    """Summarize the pooled model of `measure`; with none, of the page's first target."""
    if run.settings.measure is None:
        study, measure_set = run.full_study, run.settings.measure_set
        name = pooled.get_default_measure(study)
        if not name:
            raise Unavailable(pooled.NOTHING_TO_PREDICT)
        if measure_set and name not in (names := list_family(run)):
            name = next(iter(names), name)
        measure_set = measure_set or pooled.get_default_measure_set(study)
        run = run.with_settings(measure=name, measure_set=measure_set)
    evaluation = pooled.evaluate_target(run, run.settings.measure or "")
    levels = evaluation.target.split_levels()
    note = ""
    if n_clipped := sum(pooled.get_validation(run, level).n_clipped for level in levels):
        note = f"{format_count(n_clipped, 'prediction')} held back to near the training values."
    summary = evaluation.summarize("the pooled gaze model", note)
    with suppress(Unavailable):
        return replace(summary, weights=build_feature_weight_table(run))
    return summary


def describe_gains(run: Run) -> str:
    """State what gaze adds to each group of measures, and what they add to it."""
    gains = nets.evaluate_gains(run)
    if all(one.verdict is Verdict.UNTESTED for one in gains):
        return "The gains have not been tested. Raise the number of shuffles."
    passed = [one for one in gains if one.verdict is Verdict.PREDICTS]
    of_gaze = [
        f"{format_number(one.gain.q2)} over {one.over}" for one in passed if one.added == nets.GAZE
    ]
    groups = [one.added for one in passed if one.added != nets.GAZE]
    if of_gaze:
        gaze_sentence = f"Gaze gains a Q² of {join_words(of_gaze)}."
    elif any(one.verdict is Verdict.FAILS_CONTROL for one in gains):
        gaze_sentence = "What gaze adds to the measures fails a control."
    else:
        gaze_sentence = "There is no tested gain for gaze, beyond the measures and the baseline."
    if groups:
        return f"{gaze_sentence} Adding {' or '.join(groups)} improves on gaze alone."
    return f"{gaze_sentence} No group of measures clearly improves on gaze alone."


def describe_leakage(run: Run) -> str:
    """Name the measures that restate the score; "" if there are none."""
    names = dict.fromkeys(
        name for net in nets.list_nets(run) for name in nets.list_leaking_measures(run, net)
    )
    if not names:
        return ""
    if run.study.config.groups:
        return (
            f"Caution: these restate the score, so their elastic nets say little: "
            f"{format_list(names)}. They are used because study.toml lists them under [groups]."
        )
    return (
        f"Left out, because they restate the score: {format_list(names)}. To choose the predictors "
        "yourself, list them under [groups] in study.toml."
    )


def describe_model_methods(run: Run) -> str:
    pooled.check_pooled_requirements(run)
    settings, net_text = run.settings, ""
    with suppress(Unavailable):
        net_text = _describe_nets(run)
    families = list_family_blocks(pooled.get_feature_parameters(run))
    descriptions = "; ".join(FEATURE_FAMILIES[name].description for name in families)
    adjustment = "adjusted for items and " if settings.adjust_items else ""
    test_text = (
        "To test what gaze adds, the target's residuals from the baseline's predictors were "
        f"permuted {settings.model_shuffles:,} times and the cross-validation of the gaze features "
        "was repeated (Freedman and Lane, 1983)."
    )
    return join_sentences(
        "The pooled model averaged Bayesian ridge regressions by their marginal likelihood, on the "
        f"baseline's predictors and these gaze features: {descriptions}.",
        f"Mean features were {adjustment}weighted by their reliability.",
        f"Everything was fitted on the training participants of {settings.folds} folds, and the "
        "held-out predictions were pooled.",
        test_text if settings.model_shuffles else "",
        net_text,
    )


def _describe_nets(run: Run) -> str:
    settings, specifications = run.settings, nets.list_nets(run)
    groups = [net.name for net in specifications[1::2]]
    measures = f", from groups of measures ({format_list(groups)}), and from both" if groups else ""
    has_baseline = specifications[0].inputs.uses_item_baseline
    test_text = (
        f"For their test, outcomes were permuted within items {settings.model_shuffles:,} times, "
        "with a ridge regression on the same features in place of each net."
    )
    return join_sentences(
        f"Elastic nets predicted the score from gaze (the prediction of k = {settings.k} "
        f"neighbours, rebuilt in each fold){measures}, under {settings.folds}-fold "
        "cross-validation with the penalty tuned inside each fold (Bardach et al., 2024).",
        "Every net also had the score expected from the items attempted." if has_baseline else "",
        test_text if settings.model_shuffles else "",
    )
