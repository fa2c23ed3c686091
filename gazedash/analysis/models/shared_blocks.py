"""Blocks whose features mean the same on every item, pooled into one row per participant."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gazedash.analysis.features.protocol import ItemBatch, TrialFeatures, iterate_valid_trials
from gazedash.arrays import Bools, Floats, Ints
from gazedash.stats.two_way import TwoWayDesign

# A transition that one participant alone makes would otherwise outweigh the rest of their gaze.
MAX_ABS_Z = 3.0
MIN_RELIABILITY = 0.02
# A feature is constant if its SD between participants is under this share of its magnitude.
CONSTANT_TOLERANCE = 1e-6
MIN_STD = 1e-10

Batches = Iterable[tuple[ItemBatch, TrialFeatures]]


@dataclass(frozen=True, eq=False)
class References:
    """The participants from whom each split learns its features."""

    masks: Bools  # (splits, participants)
    n_items: int
    adjust_items: bool
    _designs: dict[bytes, TwoWayDesign] = field(default_factory=dict)

    def get_design(self, participant: Ints, item: Ints) -> TwoWayDesign:
        """Return the design of these trials. Blocks with the same trials share its solver."""
        key = participant.tobytes() + item.tobytes()
        if (design := self._designs.get(key)) is None:
            design = TwoWayDesign(participant, item, self.masks.shape[1], self.n_items)
            self._designs[key] = design
        return design

    def clear_designs(self) -> None:
        self._designs.clear()


@dataclass(frozen=True, eq=False)
class SharedWeights:
    """A fitted block. `weights` apply to the features that `transform` returns."""

    item_effects: Floats  # (items, features)
    inverse_std: Floats  # (features,) 0 for a constant feature
    reliability: Floats  # (features,)
    weights: Floats  # (features,)
    mean_maps: tuple[Floats, ...] = ()  # typicality: per feature, (items, cells); NaN if unknown

    def transform(self, sums: Floats, incidence: Any) -> Floats:
        """Return participants' features from their trial sums and (participants, items) trials."""
        counts = np.maximum(incidence.sum(axis=1), 1)[:, None]
        effects = (sums - incidence @ self.item_effects) / counts
        return (effects * self.inverse_std).clip(-MAX_ABS_Z, MAX_ABS_Z) * self.reliability

    def sum_batch(self, batch: ItemBatch, features: TrialFeatures) -> tuple[Floats, Any]:
        """Return the arguments of `transform` for one batch. They add up over batches."""
        gaze, item = batch.gaze, batch.first_item + batch.gaze.trial_item
        values, is_valid = features.values, features.is_valid
        if self.mean_maps:
            pairs = zip(values, self.mean_maps, strict=True)
            values = np.column_stack([np.vecdot(maps, means[item]) for maps, means in pairs])
            is_valid = is_valid & np.isfinite(values[:, 0])
        participant, shape = gaze.trial_participant[is_valid], len(self.item_effects)
        return (
            sum_rows(values[is_valid], participant, gaze.n_participants),
            build_incidence(participant, item[is_valid], (gaze.n_participants, shape)),
        )


class SharedAccumulator:
    """Collects the sums from which every split's participant effects follow."""

    def __init__(self, references: References) -> None:
        self.references = references
        self.names: tuple[str, ...] = ()
        self._participants: list[Ints] = []
        self._items: list[Ints] = []

    def add(self, batch: ItemBatch, features: TrialFeatures) -> None:
        masks, gaze = self.references.masks, batch.gaze
        values = features.values[features.is_valid]
        if not self.names:
            self.names, n_features = features.names, values.shape[1]
            self._sums = np.zeros((gaze.n_participants, n_features))
            self._item_sums = np.zeros((len(masks), self.references.n_items, n_features))
            self._squares = np.zeros((len(masks), n_features))
        participant = gaze.trial_participant[features.is_valid]
        item = gaze.trial_item[features.is_valid]
        self._participants.append(participant)
        self._items.append(batch.first_item + item)
        self._sums += sum_rows(values, participant, gaze.n_participants)
        self._squares += masks[:, participant] @ values**2
        split, trial = np.nonzero(masks[:, participant])
        shape = len(masks) * gaze.n_items, len(item)
        item_sums = build_incidence(split * gaze.n_items + item[trial], trial, shape) @ values
        items = slice(batch.first_item, batch.first_item + gaze.n_items)
        self._item_sums[:, items] = item_sums.reshape(len(masks), gaze.n_items, -1)

    def encode(self, split: int) -> tuple[SharedWeights, Floats] | None:
        """Return the split's transform with zero weights, and all participants' features."""
        if not self.names:
            return None
        participant, item = np.concatenate(self._participants), np.concatenate(self._items)
        is_reference = self.references.masks[split, participant]
        if not is_reference.any():
            return None
        design = self.references.get_design(participant[is_reference], item[is_reference])
        counts = design.participant_counts
        sums = np.where(counts[:, None] > 0, self._sums, 0)
        item_sums, squares = self._item_sums[split], self._squares[split]
        item_effects, n_parameters = _fit_item_effects(
            design, sums, item_sums, self.references.adjust_items
        )
        incidence = build_incidence(participant, item, (len(counts), len(item_effects)))
        rows = np.flatnonzero(counts)
        effects = (sums[rows] - incidence[rows] @ item_effects) / counts[rows, None]

        variance = np.mean(effects**2, axis=0)
        threshold = np.maximum(CONSTANT_TOLERANCE**2 * squares / counts.sum(), MIN_STD**2)
        variance = np.where(variance > threshold, variance, np.inf)
        residual_sum = squares - (effects * sums[rows]).sum(axis=0)
        residual_sum -= (item_effects * item_sums).sum(axis=0)
        residual_df = counts.sum() - n_parameters
        noise = residual_sum / residual_df * np.mean(1 / counts[rows]) if residual_df > 0 else 0.0
        reliability = np.clip(1 - noise / variance, MIN_RELIABILITY, 1)
        encoder = SharedWeights(item_effects, variance**-0.5, reliability, np.zeros(len(variance)))
        return encoder, encoder.transform(self._sums, incidence)

    def build_weights(self, split: int, weights: Floats, _batches: Batches) -> SharedWeights:
        encoded = self.encode(split)
        assert encoded is not None
        return replace(encoded[0], weights=weights)


class TypicalityAccumulator:
    """Turns maps into their inner product with the mean of the other clusters' references."""

    def __init__(self, references: References) -> None:
        self.references = references
        self.names: tuple[str, ...] = ()
        self._by_split = [
            SharedAccumulator(replace(references, masks=mask[None])) for mask in references.masks
        ]

    def add(self, batch: ItemBatch, features: TrialFeatures) -> None:
        self.names = features.names
        overlaps = np.full((len(self._by_split), batch.gaze.n_trials, len(self.names)), np.nan)
        for _, trials, participant in iterate_valid_trials(batch, features.is_valid):
            is_reference = self.references.masks[:, participant].astype(float)
            cluster = np.unique(batch.gaze.cluster[participant], return_inverse=True)[1]
            # A reference's cluster mates are references too, or are not in the fit at all.
            is_used = is_reference.any(axis=0)
            cluster_sizes = np.bincount(cluster, is_used)[cluster]
            counts = is_reference.sum(axis=1, keepdims=True) - is_reference * cluster_sizes
            for index, all_maps in enumerate(features.values):
                maps = cluster_maps = all_maps[trials]
                if cluster_sizes.max() > 1:
                    cluster_maps = sum_rows(maps[is_used], cluster[is_used], len(trials))[cluster]
                products = is_reference @ maps @ maps.T
                products -= is_reference * np.vecdot(maps, cluster_maps)
                overlaps[:, trials, index] = products / np.where(counts > 0, counts, np.nan)
        for accumulator, values in zip(self._by_split, overlaps, strict=True):
            accumulator.add(batch, TrialFeatures(values, np.isfinite(values[:, 0]), self.names))

    def encode(self, split: int) -> tuple[SharedWeights, Floats] | None:
        return self._by_split[split].encode(0)

    def build_weights(self, split: int, weights: Floats, batches: Batches) -> SharedWeights:
        """`batches` holds the split's references alone."""
        mean_maps: list[Floats] = []
        for batch, features in batches:
            shapes = [(self.references.n_items, maps.shape[1]) for maps in features.values]
            mean_maps = mean_maps or [np.full(shape, np.nan) for shape in shapes]
            for item, trials, _ in iterate_valid_trials(batch, features.is_valid):
                for means, maps in zip(mean_maps, features.values, strict=True):
                    means[item] = maps[trials].mean(axis=0)
        fitted = self._by_split[split].build_weights(0, weights, ())
        return replace(fitted, mean_maps=tuple(mean_maps))


def build_incidence(rows: Ints, columns: Ints, shape: tuple[int, int]) -> Any:
    """Return a sparse array with a 1 at each (row, column)."""
    from scipy.sparse import csr_array  # slow to import

    return csr_array((np.ones(len(rows)), (rows, columns)), shape)


def sum_rows(values: Floats, group: Ints, n_groups: int) -> Floats:
    sums: Floats = build_incidence(group, np.arange(len(group)), (n_groups, len(group))) @ values
    return sums


def _fit_item_effects(
    design: TwoWayDesign, sums: Floats, item_sums: Floats, adjust_items: bool
) -> tuple[Floats, int]:
    """Return (items, features) effects, and the number of parameters of the whole fit.

    The effects include the mean participant effect of their stimulus list, so that what remains
    does not reveal the list. An item without a trial gets the mean of all trials.
    """
    rows, is_seen = np.flatnonzero(design.participant_counts), design.item_counts > 0
    if not adjust_items:
        mean = np.mean(sums[rows] / design.participant_counts[rows, None], axis=0)
        return np.tile(mean, (len(is_seen), 1)), len(rows)
    _, stimulus_list = np.unique(design.components[rows], return_inverse=True)
    list_sizes = np.bincount(stimulus_list)
    if design.is_complete:
        item_effects: Floats = item_sums / np.maximum(design.item_counts, 1)[:, None]
    else:
        item_effects = design.estimate_item_effects(sums, item_sums)
        shape = len(design.participant_counts), len(is_seen)
        incidence = build_incidence(design.participant, design.item, shape)[rows]
        effects = (sums[rows] - incidence @ item_effects) / design.participant_counts[rows, None]
        list_means = sum_rows(effects, stimulus_list, len(list_sizes)) / list_sizes[:, None]
        item_list = np.zeros(len(is_seen), int)
        item_list[design.item] = stimulus_list[rows.searchsorted(design.participant)]
        item_effects += list_means[item_list]
    item_effects[~is_seen] = item_sums.sum(axis=0) / design.item_counts.sum()
    return item_effects, len(rows) + int(is_seen.sum()) - len(list_sizes)
