"""From gaze to each split's candidate kernels and their principal axes. No target is used."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gazedash.analysis.features.protocol import (
    Block,
    FeatureParameters,
    ItemBatch,
    TrialFeatures,
    list_batch_slices,
    make_batch,
)
from gazedash.analysis.features.registry import list_family_blocks
from gazedash.analysis.models.item_blocks import ItemAccumulator
from gazedash.analysis.models.linear_sets import (
    TRIAL_AMOUNTS,
    LinearWeights,
    append_trial_amounts,
    compute_gaze_columns,
    fit_linear_encoder,
)
from gazedash.analysis.models.ridge import Basis, decompose_features, decompose_kernel
from gazedash.analysis.models.shared_blocks import (
    References,
    SharedAccumulator,
    TypicalityAccumulator,
)
from gazedash.analysis.models.splits import select_references
from gazedash.arrays import Bools, Floats
from gazedash.errors import Unavailable
from gazedash.progress import track
from gazedash.study import Gaze

TOGETHER = "together"
Accumulator = SharedAccumulator | TypicalityAccumulator | ItemAccumulator
ACCUMULATORS: dict[str, type[Accumulator]] = {
    "shared": SharedAccumulator,
    "item": ItemAccumulator,
    "typicality": TypicalityAccumulator,
}
MIN_KERNEL_VARIANCE = 1e-9


@dataclass(frozen=True)
class Candidate:
    """A weighted mean of blocks' kernels."""

    family: str  # or TOGETHER
    blocks: tuple[str, ...]
    block_weights: tuple[float, ...]
    prior: float


@dataclass(frozen=True, eq=False)
class SharedFeatures:
    names: tuple[str, ...]
    reliability: Floats  # (features,)
    reference_values: Floats  # (references, features)


@dataclass(frozen=True, eq=False)
class Decomposition:
    """One split, ready for any target."""

    training: Bools
    families: dict[str, tuple[str, ...]]  # the blocks that vary among the references
    block_variances: dict[str, float]  # the divisor of each block's kernel
    shared_features: dict[str, SharedFeatures]
    bases: dict[tuple[str, ...], Basis]  # by a candidate's blocks
    linear_encoders: dict[str, LinearWeights]
    linear_sets: dict[str, Floats]  # (participants, components)


def list_candidates(families: Mapping[str, Sequence[str]]) -> list[Candidate]:
    """List all families together, each family, and each block.

    Half of the prior is on the first. The families share the rest, and half of a family's share is
    on its single blocks.
    """
    candidates = []
    family_prior = 1 / max(1, len(families)) / (2 if len(families) > 1 else 1)
    for family, blocks in families.items():
        weights = (1 / len(blocks),) * len(blocks)
        prior = family_prior / (2 if len(blocks) > 1 else 1)
        candidates.append(Candidate(family, tuple(blocks), weights, prior))
        if len(blocks) > 1:
            candidates += [Candidate(family, (one,), (1.0,), prior / len(blocks)) for one in blocks]
    if len(families) > 1:
        shares = {
            block: 1 / len(families) / len(blocks)
            for blocks in families.values()
            for block in blocks
        }
        candidates.append(Candidate(TOGETHER, tuple(shares), tuple(shares.values()), 0.5))
    return candidates


def drop_family(families: Mapping[str, Sequence[str]], name: str) -> dict[str, Sequence[str]]:
    return {family: blocks for family, blocks in families.items() if family != name}


def iterate_features(
    gaze: Gaze, parameters: FeatureParameters, blocks: Collection[Block]
) -> Iterator[tuple[Block, ItemBatch, TrialFeatures]]:
    """Yield every block's features, one batch of items after another."""
    for items in track(list_batch_slices(gaze), "Extracting gaze features"):
        batch = make_batch(gaze, parameters, items)
        for block in blocks:
            try:
                features = block.extract(batch)
            except Unavailable:  # no trial of this batch has the block's inputs
                continue
            yield block, batch, features


def list_blocks(parameters: FeatureParameters) -> list[Block]:
    families = list_family_blocks(parameters).values()
    return [TRIAL_AMOUNTS, *(block for blocks in families for block in blocks)]


class GazeFeatures:
    """All blocks of `gaze`, accumulated in one pass for the (splits, participants) `training`."""

    def __init__(self, gaze: Gaze, parameters: FeatureParameters, training: Bools) -> None:
        self.parameters, self.training = parameters, training
        masks = select_references(gaze, training)
        self.references = References(masks, gaze.n_items, parameters.adjust_items)
        blocks = list_blocks(parameters)
        self.accumulators: dict[str, Accumulator] = {
            block.name: ACCUMULATORS[block.pooling](self.references) for block in blocks
        }
        for block, batch, features in iterate_features(gaze, parameters, blocks):
            self.accumulators[block.name].add(batch, features)
        self._columns = compute_gaze_columns(gaze)

    def decompose(self, split: int, for_ablation: bool = False) -> Decomposition:
        """Decompose the candidates; `for_ablation`, only those that lack one family."""
        training, mask = self.training[split], self.references.masks[split]
        kernels: dict[str, Floats] = {}
        features: dict[str, Floats] = {}
        shared_features = {}
        for name, accumulator in self.accumulators.items():
            if isinstance(accumulator, ItemAccumulator):
                if (kernel := accumulator.compute_kernel(split)) is not None:
                    kernels[name] = kernel
            elif (encoded := accumulator.encode(split)) is not None:
                encoder, values = encoded
                features[name], kernels[name] = values, values @ values[mask].T
                shared_features[name] = SharedFeatures(
                    accumulator.names, encoder.reliability, values[mask]
                )
        self.references.clear_designs()

        variances = {name: float(np.trace(one[mask]) / mask.sum()) for name, one in kernels.items()}
        families = {
            family: names
            for family, blocks in list_family_blocks(self.parameters).items()
            if (
                names := tuple(
                    one.name for one in blocks if variances.get(one.name, 0) > MIN_KERNEL_VARIANCE
                )
            )
        }
        candidates = list_candidates(families)
        if for_ablation:
            candidates = [
                candidate
                for family in families
                for candidate in list_candidates(drop_family(families, family))
                if candidate.family == TOGETHER
            ]

        def decompose_candidate(candidate: Candidate) -> Basis:
            pairs = zip(candidate.blocks, candidate.block_weights, strict=True)
            scales = {name: weight / variances[name] for name, weight in pairs}
            n_features = sum(features[n].shape[1] if n in features else np.inf for n in scales)
            if n_features < mask.sum():
                values = np.hstack([features[name] * scale**0.5 for name, scale in scales.items()])
                return decompose_features(values, training, mask)
            kernel = sum(kernels[name] * scale for name, scale in scales.items())
            return decompose_kernel(np.asarray(kernel), training, mask)

        trial_amounts = features.get(TRIAL_AMOUNTS.name, np.empty((len(mask), 0)))
        columns = append_trial_amounts(self._columns, trial_amounts)
        encoders = {name: fit_linear_encoder(name, one, mask) for name, one in columns.items()}
        return Decomposition(
            training=training,
            families=families,
            block_variances=variances,
            shared_features={} if for_ablation else shared_features,
            bases={candidate.blocks: decompose_candidate(candidate) for candidate in candidates},
            linear_encoders=encoders,
            linear_sets={name: encoders[name].transform(one) for name, one in columns.items()},
        )


def decompose_splits(
    gaze: Gaze, parameters: FeatureParameters, training: Bools, for_ablation: bool = False
) -> tuple[Decomposition, ...]:
    """Decompose each row of `training` (splits, participants) as if it were the only one."""
    features = GazeFeatures(gaze, parameters, training)
    splits = track(range(len(training)), "Decomposing gaze features")
    return tuple(features.decompose(split, for_ablation) for split in splits)
