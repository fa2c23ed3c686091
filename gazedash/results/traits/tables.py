"""The exported tables of the neighbor model of traits."""

import pandas as pd

from gazedash.errors import Unavailable
from gazedash.results import fit
from gazedash.results.analysis import Table
from gazedash.results.classification import make_classification_table
from gazedash.results.frames import (
    sort_naturally,
)
from gazedash.results.run import Run
from gazedash.results.targets import get_target
from gazedash.results.traits import fits
from gazedash.study import Study

UNGROUPED = "other measures"

COLUMNS = fit.COLUMNS | {
    "items": "Whether gaze on all items was used, or on the informative ones alone.",
    "group": "The measure's group in study.toml.",
    "negated": "Whether the measure is lower-is-better, and so was negated.",
    "level": "For a group of three or more levels, the one that is set against the rest.",
    "informative_in": "The number of folds in which the item was informative.",
}


def build_trait_fits(run: Run) -> pd.DataFrame:
    """The setting `items` selects rows. p is always adjusted across both item sets."""
    groups, selected_items = get_measure_groups(run.study), run.settings.items
    rows = [
        {
            "measure": name,
            "items": items,
            **evaluation.to_row(),
            "group": groups[name],
            "negated": evaluation.target.is_negated,
        }
        for (name, items), evaluation in fits.evaluate_traits(run).evaluations.items()
        if selected_items in (None, items)
    ]
    if not rows:
        fits.require_item_selection(run)
        raise Unavailable("Too few participants have a scanpath on an informative item.")
    return pd.DataFrame(sorted(rows, key=lambda row: (row["measure"], row["items"])))


def build_trait_predictions(run: Run) -> pd.DataFrame:
    settings, parts, reasons = run.settings, [], []
    for name in fits.list_trait_family(run):
        for items in [settings.items] if settings.items else fits.PREDICTORS:
            try:
                parts += _build_prediction_rows(run, name, items)
            except Unavailable as reason:
                reasons.append(f"{name} cannot be predicted. {reason}")
    if not parts:
        raise Unavailable(reasons[0])
    table = pd.concat(parts).dropna(subset="predicted")
    return table.sort_values(["measure", "items", "participant"], kind="stable", ignore_index=True)


def build_trait_items(run: Run) -> pd.DataFrame:
    is_informative = fits.get_item_selection(run).is_informative
    counts = {"informative_in": is_informative.sum(axis=0), "folds": len(is_informative)}
    return sort_naturally(pd.DataFrame({"item": run.study.items, **counts}), "item")


def get_measure_groups(study: Study) -> dict[str, str]:
    """Return each trait's first group of study.toml, in the order of the groups."""
    names, groups = dict.fromkeys(fits.list_traits(study)), dict[str, str]()
    for group, members in [*study.config.groups.items(), (UNGROUPED, names)]:
        groups |= {name: group for name in members if name in names and name not in groups}
    return groups


def _build_prediction_rows(run: Run, name: str, items: fits.ItemSet) -> list[pd.DataFrame]:
    levels = get_target(run, name).split_levels()
    is_split = len(levels) > 1
    if is_split:
        levels = [one for one in levels if one.labels[1] == run.settings.level] or levels
    return [
        pd.DataFrame(
            {
                "measure": name,
                "items": items,
                "participant": run.study.participant_ids,
                "observed": level.values,
                "predicted": fits.get_trait_predictions(run, level, items),
                **({"level": level.labels[1]} if is_split else {}),
            }
        )
        for level in levels
    ]


TABLES = {
    "trait_fits": Table(
        build_trait_fits,
        "Each measure's fit from similar scanpaths, over all items and the informative ones.",
    ),
    "trait_predictions": Table(build_trait_predictions, "Each participant's predicted measures."),
    "trait_classification": make_classification_table(fits.evaluate_trait),
    "trait_items": Table(build_trait_items, "In how many folds each item was informative."),
}
