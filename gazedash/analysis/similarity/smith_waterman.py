"""Local alignment of binned sequences, as in the equation of Bardach et al. (2024)."""

from functools import partial

import numpy as np

from gazedash.analysis.similarity.protocol import Scanpaths, SimilarityMeasure, encode_sequences
from gazedash.arrays import Ints
from gazedash.kernels.alignment import compute_local_scores
from gazedash.kernels.simd import NARROW_VECTOR_BYTES


def compute_scores(rows: Scanpaths, columns: Scanpaths) -> Ints:
    """Align in the narrowest lanes that hold the scores."""
    dtype = np.min_scalar_type(columns.max_score + 1)
    n_lanes = NARROW_VECTOR_BYTES // dtype.itemsize
    if len(columns) > n_lanes:
        halves = columns.select(slice(n_lanes)), columns.select(slice(n_lanes, None))
        return np.hstack([compute_scores(rows, half) for half in halves])
    scores = np.empty((len(rows), n_lanes), dtype)
    row_codes, column_codes = rows.elements.astype(np.int32), columns.elements.astype(np.int32)
    compute_local_scores(row_codes, rows.offsets, column_codes, columns.offsets, scores)
    return scores[:, : len(columns)]


MEASURE = SimilarityMeasure(
    name="local",
    label="Local alignment",
    description="Similarity was the local alignment score (Smith & Waterman, 1981; match 1, "
    "mismatch and gap −1), divided by the number of bins.",
    citation="Smith, T. F., & Waterman, M. S. (1981). Identification of common molecular "
    "subsequences. Journal of Molecular Biology, 147(1), 195–197.",
    encode=partial(encode_sequences, "local"),
    compute_scores=compute_scores,
    block_size=NARROW_VECTOR_BYTES,
    uses_sequences=True,
)
