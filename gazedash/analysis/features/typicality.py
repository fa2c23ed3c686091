"""How much a participant's fixation maps overlap with the other participants' maps."""

from gazedash.analysis.features.density import BLURS, extract_root_maps
from gazedash.analysis.features.protocol import (
    Block,
    FeatureFamily,
    FeatureParameters,
    ItemBatch,
    TrialFeatures,
)


def extract_maps(batch: ItemBatch) -> TrialFeatures:
    maps = [extract_root_maps(blur, batch) for blur in BLURS]
    names = tuple(f"overlap with others, {blur:.0%} blur" for blur in BLURS)
    return TrialFeatures(tuple(one.values for one in maps), maps[0].is_valid, names)


def list_blocks(parameters: FeatureParameters) -> list[Block]:
    return [Block("typicality", "typicality", extract_maps)] if parameters.has_screen else []


TYPICALITY = FeatureFamily(
    "typicality", "Typicality", "those maps' overlap with the other participants'", list_blocks
)
