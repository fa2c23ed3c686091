"""The SR analysis in words: its summary and its paragraph of the methods text."""

from dataclasses import replace

from gazedash.analysis.successor.components import MIN_RELATIVE_STD
from gazedash.analysis.successor.metrics_model import list_usable_metrics
from gazedash.analysis.successor.sample import MAX_LEAVE_ONE_OUT, Sample, SuccessorParameters
from gazedash.errors import Unavailable
from gazedash.formatting import format_count, join_sentences, join_words
from gazedash.results.alignment import describe_space
from gazedash.results.analysis import Summary
from gazedash.results.run import Run
from gazedash.results.successor import fits, scope
from gazedash.results.successor.tables import build_weight_rows
from gazedash.results.targets import Target, get_numeric_target
from gazedash.settings import Settings
from gazedash.stats.verdict import Verdict

REFERENCE = (
    "Hayes and Henderson (2017). Scan patterns during real-world scene viewing predict individual "
    "differences in cognitive capacity. Journal of Vision, 17(5):23."
)


def summarize(run: Run) -> Summary:
    """State the verdict of `measure` in `space`, or of their defaults, within its family."""
    run = scope.with_default_measure_set(run)
    names = scope.list_measures_in_scope(run)
    measure = run.settings.measure or scope.select_default_measure(run.full_study, names)
    space = run.settings.space or scope.list_spaces_in_scope(run)[0]
    target = get_numeric_target(run, measure)
    weights = build_weight_rows(run, target, space)  # raises at once if this cell has no fit
    family = fits.evaluate_cells(run)
    if (measure, space) in family.skipped:
        raise Unavailable(family.skipped[measure, space])
    evaluation = family.evaluations[measure, space]
    n_predicting = sum(one.verdict is Verdict.PREDICTS for one in family.evaluations.values())
    note = join_sentences(
        f"Gaze predicts in {n_predicting:,} of them."
        if n_predicting and len(family.evaluations) > 1
        else "",
        describe_clipping(fits.count_clipped(run, evaluation.target, space)),
    )
    subject = f"the scan pattern in the {'AOI' if space == 'aois' else space} space"
    return replace(evaluation.summarize(subject, note), weights=weights)


def describe_clipping(n_clipped: int) -> str:
    if not n_clipped:
        return ""
    return (
        f"{format_count(n_clipped, 'extreme prediction was', 'extreme predictions were')} held to "
        "within one range of the training values."
    )


def describe_methods(run: Run) -> str:
    """Describe the models of the measures and spaces in scope that have enough participants."""
    fits.check_requirements(run)
    settings = run.settings
    targets, spaces, samples = zip(*fits.iterate_samples(run), strict=True)
    spaces = tuple(dict.fromkeys(spaces))
    is_adjusted = any(scope.get_state_sequences(run, space).needs_adjustment for space in spaces)
    metrics = fits.get_traditional_metrics(run)
    usable = {name for sample in samples for name in list_usable_metrics(metrics, sample)}
    return join_sentences(
        "Following Hayes and Henderson (2017), a successor representation (SR) was learned from "
        f"each trial{', without its first fixation,' if settings.drop_first else ''} using "
        f"{join_words([describe_space(run, space) for space in spaces])}.",
        "Participants saw different items, so a participant's SR was their effect in a participant "
        "+ item least-squares fit, and the permutation test used these effects after whitening "
        "their estimation errors."
        if is_adjusted
        else "A participant's SR was the mean over their trials.",
        "SRs and measures were centred, and measures permuted, within stimulus lists that shared "
        "no item."
        if any(sample.stimulus_list.any() for sample in samples)
        else "",
        f"SR cells were standardised, and each measure was regressed on the "
        f"{min(settings.kept_components, settings.components)} of the first {settings.components} "
        "principal components that correlated most with it.",
        _describe_tuning(settings),
        f"Every step that used a measure was nested in {_describe_folds(samples)} "
        "cross-validation.",
        f"Cells whose training SD was under {MIN_RELATIVE_STD:g} of the largest were dropped, "
        f"held-out values beyond {SuccessorParameters.max_abs_z:g} SD (or √n, if larger) were "
        "shrunk, and predictions were limited to the training range extended by its width.",
        _describe_test(settings),
        "The model was compared with first-order transitions (γ = 0) and with a regression on "
        f"{join_words([name for name in metrics.names if name in usable])}.",
        _describe_derived_measures(run, targets),
    )


def _describe_tuning(settings: Settings) -> str:
    values = {"the learning rate α": settings.alpha, "the discount γ": settings.gamma}
    fixed = [f"{name} at {value:g}" for name, value in values.items() if value is not None]
    tuned = [name for name, value in values.items() if value is None]
    return join_sentences(
        f"We fixed {join_words(fixed)}." if fixed else "",
        f"We tuned {join_words(tuned)} by Nelder-Mead from the best point of a grid."
        if tuned
        else "",
    )


def _describe_folds(samples: tuple[Sample, ...]) -> str:
    def describe_scheme(sample: Sample) -> str:
        if len(sample.participants) > MAX_LEAVE_ONE_OUT:
            return f"{'stratified ' if sample.is_stratified else ''}{sample.n_folds}-fold"
        is_clustered = sample.n_folds < len(sample.participants)
        return "leave-one-cluster-out" if is_clustered else "leave-one-out"

    return " or ".join(sorted(set(map(describe_scheme, samples))))


def _describe_test(settings: Settings) -> str:
    if not settings.shuffles:
        return "No permutation test was run."
    procedure = "nested grid search" if None in (settings.alpha, settings.gamma) else "fit"
    return (
        f"The permutation test repeated the {procedure} on at least "
        f"{format_count(settings.shuffles, 'permutation')} of the measure."
    )


def _describe_derived_measures(run: Run, targets: tuple[Target, ...]) -> str:
    config, names = run.full_study.config, {target.name for target in targets}
    factors = {name: parts for name, parts in config.factors.items() if name in names}
    negated = [name for name in config.lower_is_better if name in names.union(*factors.values())]
    return join_sentences(
        f"We negated {join_words(negated)}, where lower is better." if negated else "",
        *(
            f"The measure {name} was the first unrotated factor of {join_words(parts)}, fitted "
            "once on all participants."
            for name, parts in factors.items()
        ),
    )
