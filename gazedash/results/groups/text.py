"""The summary and the methods paragraph of a comparison."""

from contextlib import suppress

from gazedash.analysis.groups import clusters
from gazedash.errors import Unavailable
from gazedash.formatting import (
    format_count,
    format_list,
    format_number,
    format_p_clause,
    join_sentences,
    join_words,
)
from gazedash.results.alignment import describe_constant_sequences, describe_similarity
from gazedash.results.analysis import Summary, Tone
from gazedash.results.groups.comparison import (
    Comparison,
    DifferenceVerdict,
    get_comparison,
    get_permutation_plan,
    list_comparisons,
)
from gazedash.results.groups.differences import (
    build_similarity_rows,
    check_density_requirements,
    check_transition_requirements,
    get_space,
)
from gazedash.results.run import Run
from gazedash.results.successor.scope import get_fixed_parameters
from gazedash.stats.verdict import MIN_PARTICIPANTS

PERMUTED = {
    "between": "between participants",
    "within": "within participants",
    "item": "over items",
}
TONES: dict[DifferenceVerdict, Tone] = {
    DifferenceVerdict.DIFFERS: "good",
    DifferenceVerdict.FAILS_CONTROL: "caution",
    DifferenceVerdict.NO_EVIDENCE: "none",
    DifferenceVerdict.UNTESTED: "plain",
}
MAX_NAMED_LEVELS = 4


def summarize_groups(run: Run) -> Summary:
    comparison = get_comparison(run)
    table = build_similarity_rows(run, comparison)
    overall, items = table.iloc[0], table.iloc[1:]
    verdict, subject = DifferenceVerdict(overall["verdict"]), _describe_levels(comparison)
    p = format_p_clause(overall["p"])
    similarity = (
        f"Similarity is {format_number(overall['within'], 3)} within levels and "
        f"{format_number(overall['between'], 3)} between them"
    )
    match verdict:
        case DifferenceVerdict.DIFFERS:
            text = f"Scanpaths differ {subject}. {similarity} ({p})."
        case DifferenceVerdict.FAILS_CONTROL:
            text = (
                f"There is no evidence that scanpaths differ {subject} beyond the amount of "
                f"gaze ({p}). Without that control, "
                f"{format_p_clause(overall['p_uncontrolled'])}, which data loss alone can cause."
            )
        case DifferenceVerdict.NO_EVIDENCE:
            text = f"There is no evidence that scanpaths differ {subject}. {similarity} ({p})."
        case DifferenceVerdict.UNTESTED:
            reason = (
                "too few permutations are run, or possible, for p to reach 0.05"
                if comparison.has_enough_units
                else f"that needs {MIN_PARTICIPANTS} independent participants"
            )
            text = f"Whether scanpaths differ {subject} is not tested: {reason}. {similarity}."
    if n_different := int((items["verdict"] == DifferenceVerdict.DIFFERS).sum()):
        text += f" Tested singly, they differ on {n_different} of {len(items)} items."

    design, n_trials = comparison.design, run.gaze.n_trials
    coverage = f"{len(design.trial):,} of {n_trials:,} trials can be compared."
    covariates = _list_covariates(run, comparison)
    note = join_sentences(
        f"Labels are permuted {PERMUTED[design.assignment]}.",
        f"The test holds {join_words(['the number of fixations', *covariates])} equal.",
        coverage if len(design.trial) < n_trials else "",
        describe_constant_sequences(run),
    )
    return Summary(text, TONES[verdict], note=note)


def describe_groups_methods(run: Run) -> str:
    comparisons, settings = list_comparisons(run), run.settings
    assignments = [
        f"{one.variable} ({format_list(one.labels)}) {PERMUTED[one.design.assignment]}"
        for one in comparisons
    ]
    covariates = _list_covariates(run, comparisons[0])
    is_extended = get_permutation_plan(run, 10**6).max_permutations > settings.shuffles
    features, grids = ["AOI metrics"], ["time courses of AOI share"]
    with suppress(Unavailable):
        check_transition_requirements(run)
        alpha, gamma = get_fixed_parameters(run)
        features += ["transition shares", f"successor representations (α = {alpha}, γ = {gamma})"]
    with suppress(Unavailable):
        check_density_requirements(run)
        grids.append("fixation density maps")
    return join_sentences(
        describe_similarity(run),
        "Levels were compared by the mean similarity of scanpaths within levels less that between "
        "them, on the items (or, for a condition of the item, the participants) that had at least "
        "two levels. Similarities were U-centred (Székely and Rizzo, 2014) and adjusted for "
        f"{join_words(['the number of fixations in each trial', *covariates])}, and the statistic "
        "was studentised.",
        f"Labels were permuted {format_count(settings.shuffles, 'time')}"
        f"{', or more where a correction needed it' if is_extended else ''}: "
        f"{'; '.join(assignments)}. Clusters and stimulus lists were kept.",
        f"In the {get_space(run)} space, {join_words(features)} were averaged by participant (by "
        "item, for a condition of the item) after centring, and compared by permutation tests of "
        "Welch's or the paired t, with Hedges' g. A difference also had to hold in a regression on "
        "the number and time of fixations, with cluster-robust standard errors. p was corrected "
        "across items, and across each table, by the Benjamini-Hochberg procedure.",
        f"For {join_words(grids)}, cluster-based permutation tests (Maris and Oostenveld, 2007) "
        f"summed t over adjacent cells with two-sided p < {clusters.CLUSTER_FORMING_P}.",
    )


def _describe_levels(comparison: Comparison) -> str:
    labels = comparison.labels
    if len(labels) > MAX_NAMED_LEVELS:
        return f"between the {len(labels)} levels of {comparison.variable}"
    return f"by {comparison.variable} ({format_list(labels)})"


def _list_covariates(run: Run, comparison: Comparison) -> list[str]:
    return sorted(set(run.settings.covariates) - {comparison.variable})
