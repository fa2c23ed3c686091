"""Does gaze predict traits, other measures and groups? The neighbor model, averaged over items."""

from contextlib import suppress

from gazedash.errors import Unavailable
from gazedash.formatting import format_list, join_sentences
from gazedash.results.alignment import (
    BARDACH_2024,
    SIMILARITY_SETTINGS,
    describe_constant_sequences,
    describe_similarity,
)
from gazedash.results.analysis import Analysis, Summary
from gazedash.results.fit import summarize_family
from gazedash.results.run import Run
from gazedash.results.scores.fits import get_observed_scores, get_outcomes
from gazedash.results.scores.text import describe_neighbors
from gazedash.results.traits.fits import (
    check_trait_requirements,
    evaluate_traits,
    list_trait_family,
)
from gazedash.results.traits.tables import COLUMNS, TABLES

MAX_NAMED_SKIPPED = 3


def summarize_traits(run: Run) -> Summary:
    family = evaluate_traits(run)
    names_by_reason: dict[str, list[str]] = {}
    for (name, items), reason in family.skipped.items():
        if items == "all":
            names_by_reason.setdefault(reason, []).append(name)
    skipped = [
        f"Left out: {format_list(names, MAX_NAMED_SKIPPED)}. {reason}"
        for reason, names in list(names_by_reason.items())[:MAX_NAMED_SKIPPED]
    ]
    note = join_sentences(describe_constant_sequences(run), *skipped)
    return summarize_family(family.evaluations, "gaze", note)


def describe_trait_methods(run: Run) -> str:
    list_trait_family(run)
    settings, similarity, selection = run.settings, describe_similarity(run), ""
    with suppress(Unavailable):
        test = "Spearman" if get_outcomes(run).is_graded else "Mann-Whitney"
        selection = (
            f"Informative items were chosen inside each of {settings.folds} folds, by a one-sided "
            f"{test} test of predicted against observed outcomes at a Benjamini-Hochberg false "
            f"discovery rate of {settings.fdr:g}; where there were any, the prediction was "
            "repeated over those alone."
        )
        get_observed_scores(run)
        similarity = "Scanpaths were compared as for the test score."
    test = (
        "The permutation test reassigned scanpaths within each item, so that participants kept "
        "their measure and their items. Where participants differed in their items, a p of 0.2 or "
        "less was checked by permuting the measure, and the larger p is reported; a test then "
        "stopped once p could no longer reach .05."
    )
    return join_sentences(
        "Participant measures were predicted from similar scanpaths (Bardach et al., 2024).",
        similarity,
        f"On each item, a measure was predicted as its similarity-weighted mean among "
        f"{describe_neighbors(run)}, and these predictions were averaged over the participant's "
        "items.",
        selection,
        test if settings.shuffles else "",
    )


ANALYSIS = Analysis(
    name="traits",
    requirements={"Traits from gaze": check_trait_requirements},
    summarize=summarize_traits,
    describe_methods=describe_trait_methods,
    tables=TABLES,
    settings=(
        *SIMILARITY_SETTINGS,
        *("k", "trim", "fdr", "folds", "measure", "measure_set", "level", "items"),
    ),
    columns=COLUMNS,
    references=(BARDACH_2024,),
)
