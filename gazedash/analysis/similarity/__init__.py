"""Similarity between scanpaths: one protocol, and one module per measure."""

from gazedash.analysis.similarity.pairwise import compute_score_matrix, compute_similarity_matrix
from gazedash.analysis.similarity.protocol import Scanpaths, SimilarityMeasure
from gazedash.analysis.similarity.registry import (
    SIMILARITY_MEASURES,
    encode_scanpaths,
    get_similarity_measure,
)
from gazedash.analysis.similarity.strings import similarity

__all__ = [
    "SIMILARITY_MEASURES",
    "Scanpaths",
    "SimilarityMeasure",
    "compute_score_matrix",
    "compute_similarity_matrix",
    "encode_scanpaths",
    "get_similarity_measure",
    "similarity",
]
