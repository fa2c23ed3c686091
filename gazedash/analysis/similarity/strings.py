"""The public `similarity` function, on sequences given as strings."""

from collections.abc import Iterable

import numpy as np

from gazedash.analysis.similarity.pairwise import compute_symmetric_scores
from gazedash.analysis.similarity.protocol import Scanpaths
from gazedash.analysis.similarity.registry import SIMILARITY_MEASURES, get_similarity_measure
from gazedash.arrays import Floats
from gazedash.errors import InputError

MAX_LENGTH = np.iinfo(np.int16).max
# Below this many table cells, starting threads costs more than it saves.
MIN_CELLS_FOR_THREADS = 10**9


def similarity(sequences: Iterable[str], alignment: str = "local") -> Floats:
    """Compute the similarity of every pair of sequences.

    Parameters
    ----------
    sequences : iterable of str
        One string per scanpath, with one character per AOI or time bin. Lengths may differ, from
        1 to 32,767.
    alignment : {"local", "global", "levenshtein"}, default "local"
        "local" (Smith-Waterman, as in Bardach et al., 2024) and "global" (Needleman-Wunsch) score
        1 for a match and −1 for a mismatch or gap, and divide by the longer length; "global" can
        be negative. "levenshtein" is 1 minus the edit distance over the longer length.

    Returns
    -------
    ndarray of shape (n_sequences, n_sequences)
        Symmetric, with 1 on the diagonal.

    Raises
    ------
    InputError
        If a sequence is empty or not a string, or `alignment` does not compare strings. ScanMatch
        and MultiMatch compare fixations: pass them as `alignment` to `explore_scanpaths`.

    Examples
    --------
    >>> similarity(["qqqdt", "qqddt"]).tolist()
    [[1.0, 0.6], [0.6, 1.0]]
    >>> similarity(["qqdt", "qd"]).tolist()
    [[1.0, 0.5], [0.5, 1.0]]
    """
    if not get_similarity_measure(alignment).uses_sequences:
        names = [name for name, measure in SIMILARITY_MEASURES.items() if measure.uses_sequences]
        raise InputError(
            f"alignment={alignment!r} compares fixations, not strings. Use one of: "
            f"{', '.join(names)}; or call explore_scanpaths(study, alignment={alignment!r})"
            '.table("similarity_matrix").'
        )
    scanpaths = encode_strings(sequences, alignment)
    n_letters = len(scanpaths.elements)
    scores = compute_symmetric_scores(scanpaths, n_letters**2 > MIN_CELLS_FOR_THREADS)
    if n_letters == len(scanpaths) * scanpaths.max_score:  # all lengths are equal
        return scores / scanpaths.max_score
    lengths = scanpaths.lengths.astype(np.int16)
    return np.divide(scores, np.maximum.outer(lengths, lengths), dtype=float)


def encode_strings(sequences: Iterable[str], measure: str) -> Scanpaths:
    """Validate `sequences`, and encode each character as its code point."""
    if isinstance(sequences, str) or not isinstance(sequences, Iterable):
        raise InputError('sequences must be a list of strings, such as ["qqdt", "qddt"].')
    texts = list(sequences)
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(f"The sequence at index {index} is {text!r}. Each must be a string.")
        if not 1 <= len(text) <= MAX_LENGTH:
            raise InputError(
                f"The sequence at index {index} has {len(text)} letters. "
                f"Each needs 1 to {MAX_LENGTH:,}."
            )
    lengths = [len(text) for text in texts]
    codes = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), "<u4")
    offsets = np.cumsum([0, *lengths])
    return Scanpaths(measure, codes, offsets, max(lengths, default=1), has_integer_scores=True)
