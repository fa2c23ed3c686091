"""Levenshtein similarity of binned sequences: the longer length minus the edit distance."""

from functools import partial
from itertools import pairwise

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from gazedash.analysis.similarity.protocol import Scanpaths, SimilarityMeasure, encode_sequences
from gazedash.arrays import Ints


def compute_scores(rows: Scanpaths, columns: Scanpaths) -> Ints:
    return cdist(_decode(columns), _decode(rows), scorer=Levenshtein.similarity, dtype=np.int16).T


def _decode(scanpaths: Scanpaths) -> list[str]:
    """Return one string per scanpath, with each code as a code point."""
    text = scanpaths.elements.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")
    return [text[start:stop] for start, stop in pairwise(scanpaths.offsets.tolist())]


MEASURE = SimilarityMeasure(
    name="levenshtein",
    label="Levenshtein",
    description="Similarity was 1 minus the edit distance (Levenshtein, 1966) divided by the "
    "number of bins.",
    citation="Levenshtein, V. I. (1966). Binary codes capable of correcting deletions, insertions, "
    "and reversals. Soviet Physics Doklady, 10(8), 707–710.",
    encode=partial(encode_sequences, "levenshtein"),
    compute_scores=compute_scores,
    uses_sequences=True,
)
