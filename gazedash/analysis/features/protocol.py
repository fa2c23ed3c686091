"""What a feature family provides. Its values for a trial depend on that trial alone."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

import numpy as np

from gazedash.arrays import Bools, Floats, Ints
from gazedash.settings import Space
from gazedash.study import Gaze
from gazedash.study.gaze import FIXATION_FIELDS

R = TypeVar("R")

# A batch holds whole items, and is closed when it reaches this many trials.
BATCH_TRIAL_COUNT = 1024

# How a block's trials become a kernel between participants:
# "shared": participant effects of a participant + item fit, with one weight per feature.
# "item": inner products or similarities within each item, centered and summed over the items.
# "typicality": the inner product with the other participants' mean on the item, then as "shared".
Pooling = Literal["shared", "item", "typicality"]


@dataclass(frozen=True, eq=False, kw_only=True)
class FeatureParameters:
    """The settings of the features, and the inputs that the training data has."""

    has_positions: bool
    has_screen: bool  # positions and the screen's size
    has_durations: bool
    has_aois: bool
    has_roles: bool
    spaces: tuple[Space, ...]  # of the SRs
    alphabet: Space
    bins: int
    alignment: str
    border_percent: float
    grid_rows: int
    grid_columns: int
    drop_first: bool
    adjust_items: bool
    hotspot_centers: Floats  # (items, hotspots, 2); with 0 hotspots where no family uses them


@dataclass(frozen=True, eq=False)
class ItemBatch:
    """The trials of consecutive items. In `gaze`, the item `first_item` has the index 0."""

    gaze: Gaze
    first_item: int
    parameters: FeatureParameters
    _results: dict[Hashable, Any] = field(default_factory=dict)

    def compute_once(self, function: Callable[..., R], *arguments: Hashable) -> R:
        """Return `function(self, *arguments)`, memoized so that blocks can share it."""
        if (key := (function, *arguments)) not in self._results:
            self._results[key] = function(self, *arguments)
        result: R = self._results[key]
        return result


@dataclass(frozen=True, eq=False)
class TrialFeatures:
    """One block's values for a batch.

    `values` is a (trials, features) array. With "item" pooling it may also be a sparse array or
    `Scanpaths`; with "typicality" pooling it is a tuple of arrays, one per name.
    """

    values: Any
    is_valid: Bools  # (trials,) the other trials count as absent
    names: tuple[str, ...] = ()  # of the features; not needed with "item" pooling


@dataclass(frozen=True)
class Block:
    """Features that share one penalty. `extract` may raise Unavailable for a batch."""

    name: str  # unique among all families
    pooling: Pooling
    extract: Callable[[ItemBatch], TrialFeatures]


@dataclass(frozen=True)
class FeatureFamily:
    """One family. To add one, define it in a module and list it in the registry."""

    name: str
    label: str
    description: str  # its phrase in the methods text
    list_blocks: Callable[[FeatureParameters], list[Block]]  # empty where the inputs are missing


def stack_named_columns(columns: dict[str, Floats]) -> TrialFeatures:
    """Stack (trials,) columns. A trial with a NaN in any column is invalid."""
    values = np.column_stack(list(columns.values()))
    return TrialFeatures(values, np.isfinite(values.sum(axis=1)), tuple(columns))


def list_batch_slices(gaze: Gaze) -> list[slice]:
    """List the ranges of items that form batches. Each has at least one trial."""
    slices, start, trial_count = [], 0, 0
    for item, count in enumerate(np.bincount(gaze.trial_item)):
        trial_count += count
        if trial_count >= BATCH_TRIAL_COUNT or item == gaze.trial_item[-1]:
            slices.append(slice(start, item + 1))
            start, trial_count = item + 1, 0
    return slices


def make_batch(gaze: Gaze, parameters: FeatureParameters, items: slice) -> ItemBatch:
    start, stop = np.searchsorted(gaze.trial_item, [items.start, items.stop])
    fixation_slice = slice(gaze.offsets[start], gaze.offsets[stop])
    batch_gaze = replace(
        gaze,
        n_items=items.stop - items.start,
        trial_participant=gaze.trial_participant[start:stop],
        trial_item=gaze.trial_item[start:stop] - items.start,
        onset_ms=gaze.onset_ms[start:stop],
        offsets=gaze.offsets[start : stop + 1] - gaze.offsets[start],
        **{name: getattr(gaze, name)[fixation_slice] for name in FIXATION_FIELDS},
    )
    return ItemBatch(batch_gaze, items.start, parameters)


def iterate_valid_trials(batch: ItemBatch, is_valid: Bools) -> Iterator[tuple[int, Ints, Ints]]:
    """Yield each item's index in the study, its valid trials, and their participants."""
    trials = np.flatnonzero(is_valid)
    edges = np.searchsorted(batch.gaze.trial_item[trials], np.arange(batch.gaze.n_items + 1))
    for item in np.flatnonzero(np.diff(edges)):
        item_trials = trials[edges[item] : edges[item + 1]]
        yield batch.first_item + int(item), item_trials, batch.gaze.trial_participant[item_trials]
