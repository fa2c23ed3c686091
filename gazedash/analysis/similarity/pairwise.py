"""Score matrices for any measure. Identical scanpaths, and both orders of a pair, count once."""

import numpy as np

from gazedash.analysis.similarity.protocol import Scanpaths
from gazedash.analysis.similarity.registry import SIMILARITY_MEASURES
from gazedash.arrays import Floats, Ints
from gazedash.progress import map_in_threads


def compute_score_matrix(rows: Scanpaths, columns: Scanpaths | None = None) -> np.ndarray:
    """Return (rows, columns) scores: int16 if `rows.has_integer_scores`, else float64.

    Without `columns`, `rows` are compared with each other, in half the time.
    """
    if columns is None:
        return compute_symmetric_scores(rows)
    measure = SIMILARITY_MEASURES[rows.measure]
    rows, row_index = _deduplicate(rows)
    columns, column_index = _deduplicate(columns)
    scores = _allocate_scores(rows, columns)
    for start in range(0, len(columns) if len(rows) else 0, measure.block_size):
        block = slice(start, start + measure.block_size)
        scores[:, block] = measure.compute_scores(rows, columns.select(block))
    return scores.take(row_index, axis=0).take(column_index, axis=1)


def compute_similarity_matrix(rows: Scanpaths, columns: Scanpaths | None = None) -> Floats:
    """Return `compute_score_matrix` as float64 similarities, which are at most 1."""
    return compute_score_matrix(rows, columns) / rows.max_score


def compute_symmetric_scores(scanpaths: Scanpaths, use_threads: bool = False) -> np.ndarray:
    """Return `compute_score_matrix(scanpaths)`, from the lower triangle alone."""
    measure = SIMILARITY_MEASURES[scanpaths.measure]
    unique, inverse = _deduplicate(scanpaths)
    scores = _allocate_scores(unique, unique)

    def fill_block(start: int) -> None:
        block = slice(start, start + measure.block_size)
        values = measure.compute_scores(unique.select(slice(start, None)), unique.select(block))
        scores[start:, block] = values
        scores[block, start:] = values.T

    starts = range(0, len(unique), measure.block_size)
    if use_threads:
        map_in_threads(fill_block, starts, "Aligning sequences")
    else:
        for start in starts:
            fill_block(start)
    return scores if unique is scanpaths else scores.take(inverse, axis=1).take(inverse, axis=0)


def _allocate_scores(rows: Scanpaths, columns: Scanpaths) -> np.ndarray:
    return np.empty((len(rows), len(columns)), np.int16 if rows.has_integer_scores else np.float64)


def _deduplicate(scanpaths: Scanpaths) -> tuple[Scanpaths, Ints]:
    """Sort too, unless the scanpaths are distinct and of one length: their matrix needs no copy."""
    unique, inverse = scanpaths.deduplicate()
    lengths = scanpaths.lengths
    if unique is scanpaths and (lengths == lengths[:1]).all():
        return unique, inverse
    return scanpaths.deduplicate(sort=True)
