"""The similarity measures, by the value of the `alignment` setting."""

from gazedash.analysis.sequences import Sequences
from gazedash.analysis.similarity import (
    levenshtein,
    multimatch,
    needleman_wunsch,
    scanmatch,
    smith_waterman,
)
from gazedash.analysis.similarity.protocol import Scanpaths, SimilarityMeasure
from gazedash.errors import InputError
from gazedash.study import Gaze

SIMILARITY_MEASURES = {
    measure.name: measure
    for measure in (
        smith_waterman.MEASURE,
        needleman_wunsch.MEASURE,
        levenshtein.MEASURE,
        scanmatch.MEASURE,
        multimatch.MEASURE,
    )
}


def get_similarity_measure(name: str) -> SimilarityMeasure:
    if not isinstance(name, str) or name not in SIMILARITY_MEASURES:
        raise InputError(
            f"The setting alignment cannot be {name!r}. "
            f"Use one of: {', '.join(SIMILARITY_MEASURES)}."
        )
    return SIMILARITY_MEASURES[name]


def encode_scanpaths(gaze: Gaze, sequences: Sequences | None, name: str) -> Scanpaths:
    """Encode every trial for the measure `name`. `sequences` is needed if it `uses_sequences`."""
    measure = get_similarity_measure(name)
    measure.check_requirements(gaze)
    return measure.encode(gaze, sequences)
