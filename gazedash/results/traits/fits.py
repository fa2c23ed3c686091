"""Participant measures and groups from similar scanpaths: predictions, and their evaluations."""

from typing import Literal

import numpy as np

from gazedash.analysis.neighbors.item_tests import ItemSelection, select_informative_items
from gazedash.analysis.neighbors.prediction import MIN_SAMPLE_SIZE
from gazedash.analysis.neighbors.traits import cross_validate_measure, predict_measure
from gazedash.arrays import Floats
from gazedash.errors import Unavailable
from gazedash.results.alignment import check_similarity_requirements, get_neighbor_graph
from gazedash.results.evaluation import Claim, Family, Predictor, evaluate, evaluate_family
from gazedash.results.fit import Evaluation
from gazedash.results.run import Run, cache_result
from gazedash.results.scores.fits import get_k_values, get_outcomes, predict_score
from gazedash.results.targets import Target, get_target, is_score, list_family, list_targets
from gazedash.stats.cross_validation import CrossValidation
from gazedash.study import Study

ItemSet = Literal["all", "informative"]
TraitKey = tuple[str, ItemSet]


def list_traits(study: Study) -> list[str]:
    """List every target but the test score, which has a model of its own."""
    return [name for name in list_targets(study) if not is_score(study, name)]


def list_trait_family(run: Run) -> list[str]:
    """List the traits that p is adjusted across."""
    check_trait_requirements(run)
    names = list_family(run, list_traits(run.study))
    if not names:
        raise Unavailable("No measure is left to predict. Change measure_set or covariates.")
    return names


def check_trait_requirements(run: Run) -> None:
    study = run.study
    if not list_traits(study):
        raise Unavailable(
            "This study has no participant measures. Add participants.csv, with a participant "
            "column and one column per measure."
        )
    n_values = 0
    for table in (study.measures, study.groups):
        for _, column in table.items():
            values = column[study.gaze.has_gaze].dropna()
            if len(values) >= MIN_SAMPLE_SIZE and values.nunique() > 1:
                check_similarity_requirements(run)
                return
            n_values = max(n_values, len(values))
    if n_values < MIN_SAMPLE_SIZE:
        raise Unavailable(
            f"At least {MIN_SAMPLE_SIZE} participants with fixations and a measure are required; "
            f"got {n_values}. Add participants, or values to participants.csv."
        )
    raise Unavailable("All participants have the same values. Add a measure on which they differ.")


def get_item_selection(run: Run) -> ItemSelection:
    """Return each fold's informative items, or raise Unavailable without outcomes."""
    if not np.isfinite(run.study.scores).any():
        raise Unavailable(
            "Informative items need outcomes. Add trials.csv with a correct or points column."
        )
    graph, outcomes, settings = get_neighbor_graph(run), get_outcomes(run), run.settings
    return run.cache_on_disk(select_informative_items)(
        graph, outcomes, settings.k, settings.fdr, settings.folds, settings.seed
    )


def require_item_selection(run: Run) -> ItemSelection:
    """Return `get_item_selection`, or raise Unavailable if it holds no item."""
    selection = get_item_selection(run)
    if not selection.is_informative.any():
        raise Unavailable("No item is informative inside the folds.")
    return selection


def predict_trait(run: Run, target: Target, n_permutations: int) -> CrossValidation:
    """The neighbor model of a measure over all items, as a predictor for the evaluation layer."""
    return _cross_validate(run, target, None, n_permutations)


def predict_trait_from_informative_items(
    run: Run, target: Target, n_permutations: int
) -> CrossValidation:
    return _cross_validate(run, target, require_item_selection(run), n_permutations)


def predict_with_neighbors(run: Run, target: Target, n_permutations: int) -> CrossValidation:
    """The neighbor model of any target: `predict_score` for the score, else `predict_trait`."""
    predict = predict_score if target.kind == "score" else predict_trait
    return predict(run, target, n_permutations)


PREDICTORS: dict[ItemSet, Predictor] = {
    "all": predict_trait,
    "informative": predict_trait_from_informative_items,
}


def get_trait_predictions(run: Run, target: Target, items: ItemSet) -> Floats:
    """Return (participants,) predictions of a numeric target, without a test.

    For the named `measure` over all items, every k of the slider is computed in one pass.
    """
    k_values: tuple[int, ...] = (run.settings.k,)
    index = 0
    if items == "all" and run.settings.measure == target.name:
        k_values, index = get_k_values(run)
    selection = None if items == "all" else require_item_selection(run)
    predict = run.cache_on_disk(predict_measure)
    return predict(get_neighbor_graph(run), target.values, selection, k_values)[:, index]


def evaluate_traits(run: Run) -> Family[TraitKey]:
    """Evaluate each trait of the family over all items, and over the informative ones."""
    return _evaluate_names(run, tuple(list_trait_family(run)))


@cache_result
def _evaluate_names(run: Run, names: tuple[str, ...]) -> Family[TraitKey]:
    get_neighbor_graph(run)  # if it is unavailable, that is the one reason for every trait
    item_sets: list[ItemSet] = ["all"]
    skipped: dict[TraitKey, str] = {}
    try:
        require_item_selection(run)
        item_sets.append("informative")
    except Unavailable as reason:
        skipped |= {(name, "informative"): str(reason) for name in names}
    claims: dict[TraitKey, Claim] = {}
    for name in names:
        try:
            target = get_target(run, name)
            claims |= {(name, items): Claim(PREDICTORS[items], target) for items in item_sets}
        except Unavailable as reason:
            skipped |= {(name, items): str(reason) for items in item_sets}
    if not claims:
        raise Unavailable(skipped[names[0], "all"])
    family = evaluate_family(run, claims)
    return Family(family.evaluations, skipped | family.skipped)


def evaluate_trait(run: Run, name: str) -> Evaluation:
    """Evaluate one trait as a family of one, over the item set of the setting `items`."""
    return evaluate(run, Claim(PREDICTORS[run.settings.items or "all"], get_target(run, name)))


def _cross_validate(
    run: Run, target: Target, selection: ItemSelection | None, n_permutations: int
) -> CrossValidation:
    graph, settings = get_neighbor_graph(run), run.settings
    may_stop_early = target.kind != "group"  # its levels' statistics are averaged by permutation
    return run.cache_on_disk(cross_validate_measure)(
        graph, target.values, selection, settings.k, n_permutations, settings.seed, may_stop_early
    )
