"""The feature families of the pooled model."""

from gazedash.analysis.features import alignment, aoi, density, oculomotor, sr_cells, typicality
from gazedash.analysis.features.protocol import Block, FeatureFamily, FeatureParameters

FEATURE_FAMILIES: dict[str, FeatureFamily] = {
    family.name: family
    for family in (
        sr_cells.SUCCESSOR,
        alignment.ALIGNMENT,
        density.DENSITY,
        typicality.TYPICALITY,
        oculomotor.OCULOMOTOR,
        aoi.AOI,
    )
}


def list_family_blocks(parameters: FeatureParameters) -> dict[str, list[Block]]:
    """List the blocks of each family whose inputs the study has."""
    blocks = {name: family.list_blocks(parameters) for name, family in FEATURE_FAMILIES.items()}
    return {name: family_blocks for name, family_blocks in blocks.items() if family_blocks}
