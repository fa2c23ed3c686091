"""The elastic nets of a run, their evaluations, and their gains over one another."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gazedash.analysis.models.leakage import detect_target_leakage
from gazedash.analysis.models.net_validation import (
    NetInputs,
    NetValidation,
    RandomSplits,
    compute_net_statistics,
    cross_validate_nets,
    validate_on_random_splits,
)
from gazedash.analysis.models.regression import Regression, fit_least_squares
from gazedash.analysis.models.splits import Splits, check_target_values, make_cv_splits
from gazedash.arrays import Bools
from gazedash.errors import Unavailable
from gazedash.results.alignment import check_similarity_requirements
from gazedash.results.evaluation import Claim, evaluate_family
from gazedash.results.fit import Evaluation
from gazedash.results.inputs import get_measures
from gazedash.results.models.pooled import get_score_inputs
from gazedash.results.run import Run, cache_result
from gazedash.results.scores.fits import get_observed_scores, get_predicted_scores, get_score_target
from gazedash.results.targets import Target, get_covariates, is_score, list_default_targets
from gazedash.stats.cross_validation import CrossValidation
from gazedash.stats.gain import Gain, estimate_gain
from gazedash.stats.metrics import has_variance
from gazedash.stats.permutations import adjust_p_values
from gazedash.stats.verdict import MIN_PARTICIPANTS, Verdict, determine_verdict
from gazedash.study import Study
from gazedash.study.selection import get_cluster_column

GAZE, ALL_MEASURES, ITEM_BASELINE = "gaze", "measures", "items attempted"


@dataclass(frozen=True, eq=False)
class NetSpecification:
    name: str
    measures: tuple[str, ...]
    features: tuple[str, ...]  # the measures, then the other columns of `inputs`
    inputs: NetInputs


@dataclass(frozen=True)
class NetGain:
    """What the net `model` gains over the net `over`, by adding the features of the net `added`."""

    model: str
    over: str
    added: str
    gain: Gain
    p_adjusted: float
    verdict: Verdict


def check_net_requirements(run: Run) -> None:
    check_target_values(get_observed_scores(run), run.study.gaze.cluster)
    check_similarity_requirements(run)


def list_net_names(study: Study) -> list[str]:
    groups = _get_measure_groups(study)
    return [GAZE, *(name for group in groups for name in (group, f"{GAZE} + {group}"))]


@cache_result
def list_nets(run: Run) -> list[NetSpecification]:
    """List gaze alone, then each group of measures alone and with gaze.

    Groups in study.toml are used as they are, less the score itself. With none, all measures form
    one group, without those that restate the score.
    """
    check_net_requirements(run)
    study, is_scored = run.study, _get_scored_mask(run)
    covariates = get_covariates(run, get_score_target(run))
    cluster_column = get_cluster_column(run.full_study, run.settings)
    usable = {
        name: values
        for name, values in get_measures(run).items()
        if name not in (*run.settings.covariates, cluster_column)
        and not _contains_score(study, name)
        and len(observed := values[is_scored & np.isfinite(values)]) >= MIN_PARTICIPANTS
        and has_variance(observed)
    }
    trial_states = np.isfinite(study.outcomes) * (1 + (study.gaze.trial_index >= 0))
    uses_item_baseline = bool(np.ptp(trial_states[is_scored], axis=0).any())

    def build_net(name: str, measures: tuple[str, ...], uses_gaze: bool) -> NetSpecification:
        table = np.array([usable[one] for one in measures]).reshape(len(measures), len(is_scored)).T
        inputs = NetInputs(
            table, uses_gaze, not study.config.groups, uses_item_baseline, covariates
        )
        optional = {GAZE: uses_gaze, ITEM_BASELINE: uses_item_baseline}
        others = [feature for feature, is_used in optional.items() if is_used]
        features = (*measures, *others, *_list_covariate_names(run, covariates.shape[1]))
        return NetSpecification(name, measures, features, inputs)

    nets = [build_net(GAZE, (), True)]
    for group, members in _get_measure_groups(study).items():
        if names := tuple(name for name in members if name in usable):
            nets += [
                build_net(group, names, False),
                build_net(f"{GAZE} + {group}", names, True),
            ]
    return nets


def get_net_validations(run: Run) -> tuple[NetValidation, ...]:
    inputs, validate = _get_inputs(run), run.cache_on_disk(cross_validate_nets)
    scores = get_observed_scores(run)
    return validate(inputs, get_score_inputs(run), scores, _get_splits(run), run.settings.seed)


def evaluate_nets(run: Run) -> dict[str, Evaluation]:
    """Evaluate all nets as one family, by name.

    Measures alone can pass the controls for a net that combines them with gaze. So such a net also
    fails a control if its gain from gaze does.
    """
    evaluations = dict(_evaluate_family(run))
    for gain in evaluate_gains(run) if len(evaluations) > 1 else []:
        combined = evaluations[gain.model]
        gaze_fails = gain.added == GAZE and gain.verdict is Verdict.FAILS_CONTROL
        if gaze_fails and combined.verdict is Verdict.PREDICTS:
            evaluations[gain.model] = replace(combined, verdict=Verdict.FAILS_CONTROL)
    return evaluations


def evaluate_gains(run: Run) -> list[NetGain]:
    """Compare each group with gaze to gaze alone, and to the group alone.

    A gain is a claim about the added features. So their own net must pass its permutation test,
    and for gaze it must also beat the shared baseline and pass the controls.
    """
    names = [net.name for net in list_nets(run)]
    if len(names) == 1:
        raise Unavailable("There are no measures to add to gaze. Add them to participants.csv.")
    evaluations, scores = _evaluate_family(run), get_observed_scores(run)
    comparisons = [
        (model, over, added)
        for group, model in zip(names[1::2], names[2::2], strict=True)
        for over, added in ((GAZE, group), (group, GAZE))
    ]
    predicted = {name: evaluation.predicted[0] for name, evaluation in evaluations.items()}
    gains = [
        estimate_gain(scores, predicted[model], predicted[over], run.study.gaze.cluster)
        for model, over, _ in comparisons
    ]
    adjusted = adjust_p_values(np.array([gain.p for gain in gains])).tolist()
    return [
        NetGain(model, over, added, gain, p, _determine_gain_verdict(evaluations, added, gain, p))
        for (model, over, added), gain, p in zip(comparisons, gains, adjusted, strict=True)
    ]


def get_random_splits(run: Run) -> RandomSplits:
    inputs, validate = _get_inputs(run), run.cache_on_disk(validate_on_random_splits)
    scores, settings = get_observed_scores(run), run.settings
    return validate(inputs, get_score_inputs(run), scores, settings.splits, settings.seed)


def list_leaking_measures(run: Run, net: NetSpecification) -> list[str]:
    """Detect leakage among all participants, for the user. The nets detect it in each fold."""
    is_scored, detect = _get_scored_mask(run), run.cache_in_memory(detect_target_leakage)
    is_leaking = detect(net.inputs.measures[is_scored], run.study.outcomes[is_scored])
    return [net.measures[index] for index in np.flatnonzero(is_leaking)]


def fit_regression(run: Run, net: NetSpecification) -> tuple[list[str], Regression]:
    """Return the names of the net's predictors, and the score's regression on them."""
    dropped = list_leaking_measures(run, net) if net.inputs.drops_leakage else []
    is_kept = np.array([name not in dropped for name in net.measures], bool)
    baseline = get_score_inputs(run).predict_from_items(_get_scored_mask(run), includes_own=True)
    predictors = net.inputs.stack_features(
        net.inputs.measures[:, is_kept], get_predicted_scores(run), baseline
    )
    names = [name for name in net.features if name not in dropped]
    return names, run.cache_in_memory(fit_least_squares)(predictors, get_observed_scores(run))


@cache_result
def _evaluate_family(run: Run) -> dict[str, Evaluation]:
    target = get_score_target(run)
    claims = {
        net.name: Claim(partial(_predict_net, index), target, True, net.inputs.uses_gaze)
        for index, net in enumerate(list_nets(run))
    }
    return evaluate_family(run, claims, "model_shuffles").evaluations


def _determine_gain_verdict(
    evaluations: dict[str, Evaluation], added: str, gain: Gain, gain_p: float
) -> Verdict:
    own = evaluations[added]
    if own.verdict in (Verdict.UNTESTED, Verdict.NO_EVIDENCE):
        return own.verdict
    if added == GAZE and own.verdict is Verdict.RELATED:
        return own.verdict
    return determine_verdict(
        n_clusters=own.n_clusters,
        p_adjusted=own.p_adjusted,
        min_p_adjusted=0,
        gain=gain.q2,
        gain_p=gain_p,
        passes_controls=lambda: own.verdict is not Verdict.FAILS_CONTROL,
    )


def _predict_net(index: int, run: Run, _target: Target, n_permutations: int) -> CrossValidation:
    splits, predicted = _get_splits(run), get_net_validations(run)[index].predicted
    statistics = run.cache_on_disk(compute_net_statistics)(
        _get_inputs(run), get_score_inputs(run), splits, n_permutations, run.settings.seed
    )
    return CrossValidation(predicted, splits.folds, statistics[:, index])


def _contains_score(study: Study, name: str) -> bool:
    """Return whether `name` is the score, or a factor that is computed from it."""
    parts = study.config.factors.get(name, ())
    return is_score(study, name) or any(_contains_score(study, part) for part in parts)


def _get_measure_groups(study: Study) -> dict[str, tuple[str, ...]]:
    measures = tuple(name for name in list_default_targets(study) if name in study.measures)
    groups = study.config.groups or {ALL_MEASURES: measures}
    return {
        f"{GAZE} measures" if name == GAZE else name: members
        for name, members in groups.items()
        if members
    }


def _list_covariate_names(run: Run, n_columns: int) -> list[str]:
    """Name the columns of `get_covariates`, which are numbered for a group of several levels."""
    names = []
    for name in sorted(set(run.settings.covariates)) if n_columns else []:
        columns = get_covariates(run.with_settings(covariates=(name,)), get_score_target(run))
        count = columns.shape[1]
        names += [name] if count == 1 else [f"{name}, level {index + 2}" for index in range(count)]
    return names


def _get_scored_mask(run: Run) -> Bools:
    return np.isfinite(get_observed_scores(run))


def _get_splits(run: Run) -> Splits:
    scores, settings = get_observed_scores(run), run.settings
    return make_cv_splits(scores, run.study.gaze.cluster, settings.folds, settings.seed)


def _get_inputs(run: Run) -> tuple[NetInputs, ...]:
    return tuple(net.inputs for net in list_nets(run))
