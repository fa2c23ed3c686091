"""Global alignment of binned sequences."""

from functools import partial

import numpy as np

from gazedash.analysis.similarity.protocol import Scanpaths, SimilarityMeasure, encode_sequences
from gazedash.arrays import Ints
from gazedash.kernels.alignment import compute_global_scores
from gazedash.kernels.simd import NARROW_VECTOR_BYTES


def compute_scores(rows: Scanpaths, columns: Scanpaths) -> Ints:
    scores = np.zeros((len(rows), NARROW_VECTOR_BYTES), np.int32)
    row_codes, column_codes = rows.elements.astype(np.int32), columns.elements.astype(np.int32)
    compute_global_scores(row_codes, rows.offsets, column_codes, columns.offsets, scores)
    return scores[:, : len(columns)]


MEASURE = SimilarityMeasure(
    name="global",
    label="Global alignment",
    description="Similarity was the global alignment score (Needleman & Wunsch, 1970; match 1, "
    "mismatch and gap −1), divided by the number of bins; negative similarities had no weight.",
    citation="Needleman, S. B., & Wunsch, C. D. (1970). A general method applicable to the search "
    "for similarities in the amino acid sequence of two proteins. Journal of Molecular Biology, "
    "48(3), 443–453.",
    encode=partial(encode_sequences, "global"),
    compute_scores=compute_scores,
    block_size=NARROW_VECTOR_BYTES,
    uses_sequences=True,
)
