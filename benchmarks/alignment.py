"""Every similarity measure against the fastest exact library, on distinct random scanpaths.

Each comparison first checks that both give the same numbers. Ratios are of CPU time on one core.
"""

import os
import string
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from unittest.mock import patch

import multimatch_gaze
import numpy as np
import pandas as pd
import pyopal
from Bio.Align import PairwiseAligner, substitution_matrices
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist
from scoring_matrices import ScoringMatrix

from benchmarks.measure import Ratio, run_interleaved, time_interleaved
from gazedash import Study, similarity
from gazedash.analysis.similarity import compute_similarity_matrix, encode_scanpaths, multimatch
from gazedash.progress import THREADS_VARIABLE
from gazedash.study import Gaze

SCREEN = (1920, 1080)
N_PARTICIPANTS, MEAN_FIXATION_COUNT = 182, 34


def run() -> Iterator[Ratio]:
    for n_sequences, target in ((182, 8), (2000, 10)):
        yield _compare_with_pyopal(_generate_sequences(n_sequences, 50, 4), "local", target)
    yield _compare_thread_counts(_generate_sequences(2000, 50, 4))
    long_sequences = _generate_sequences(300, 200, 26)
    for alignment in ("local", "global"):
        yield _compare_with_pyopal(long_sequences, alignment, 1)
    yield _compare_with_rapidfuzz(long_sequences)
    gaze = _generate_gaze()
    yield _compare_with_biopython(gaze)
    yield _compare_with_multimatch_gaze(gaze)


def _generate_sequences(n_sequences: int, n_bins: int, n_letters: int) -> list[str]:
    letters = list(string.ascii_uppercase[:n_letters])
    return ["".join(row) for row in np.random.default_rng(0).choice(letters, (n_sequences, n_bins))]


def _generate_gaze() -> Gaze:
    """One item, with whole pixels and milliseconds as trackers export them."""
    rng = np.random.default_rng(0)
    counts = np.maximum(3, rng.normal(MEAN_FIXATION_COUNT, 8, N_PARTICIPANTS).round()).astype(int)
    x, y = rng.uniform(0, SCREEN, (counts.sum(), 2)).astype(int).T
    fixations = pd.DataFrame({"x": x, "y": y, "item": "i"}).assign(
        participant=np.repeat(np.arange(N_PARTICIPANTS), counts).astype(str),
        duration_ms=rng.lognormal(5.4, 0.4, len(x)).round(),
    )
    return Study.from_dataframes(fixations, screen=SCREEN).gaze


def _measure_speedup(
    label: str,
    library: tuple[Callable[[], object], int],
    ours: tuple[Callable[[], object], int],
    target: float | None,
    rounds: int = 3,
) -> Ratio:
    """Each contender is a function, and the number of pairs that it compares."""

    def time_per_pair(function: Callable[[], object], n_pairs: int) -> float:
        start = time.process_time()
        function()
        return (time.process_time() - start) / n_pairs

    with patch.dict(os.environ, {THREADS_VARIABLE: "1"}):
        library_time, our_time = run_interleaved(
            partial(time_per_pair, *library), partial(time_per_pair, *ours), rounds=rounds
        )
    detail = f"{our_time * 1e9:,.0f} ns a pair against {library_time * 1e9:,.0f} ns"
    return Ratio(label, library_time / our_time, at_least=target, detail=detail)


def _count_pairs(n: int) -> int:
    return n * (n - 1) // 2


def _compare_with_pyopal(sequences: list[str], alignment: str, target: float) -> Ratio:
    """pyopal at its best: each pair once, scores only, and no time to load or collect them."""
    letters, n_bins = "".join(sorted(set("".join(sequences)))), len(sequences[0])
    matrix = ScoringMatrix.from_match_mismatch(1, -1, alphabet=letters)
    aligner = pyopal.Aligner(matrix, gap_open=1, gap_extend=1)
    database = pyopal.Database(sequences, aligner.alphabet)
    algorithm = "sw" if alignment == "local" else "nw"

    def align_row(row: int) -> list[pyopal.ScoreResult]:
        return aligner.align(sequences[row], database, algorithm=algorithm, start=row + 1)

    def align_all() -> None:
        for row in range(len(sequences) - 1):
            align_row(row)

    expected = np.array([result.score for result in align_row(0)]) / n_bins
    np.testing.assert_array_equal(similarity(sequences, alignment)[0, 1:], expected)
    n_pairs = _count_pairs(len(sequences))
    return _measure_speedup(
        f"{alignment.capitalize()} ({len(sequences):,} sequences, {n_bins} bins) over pyopal",
        (align_all, n_pairs),
        (partial(similarity, sequences, alignment), n_pairs),
        target,
        rounds=25 if len(sequences) < 200 else 3,
    )


def _compare_with_rapidfuzz(sequences: list[str]) -> Ratio:
    """The measure calls rapidfuzz, so this shows the protocol's overhead and has no target."""
    library = partial(cdist, sequences, sequences, scorer=Levenshtein.distance)
    ours, n_pairs = partial(similarity, sequences, "levenshtein"), _count_pairs(len(sequences))
    np.testing.assert_allclose(ours(), 1 - library() / len(sequences[0]))
    label = f"Levenshtein ({len(sequences):,} sequences, {len(sequences[0])} bins) over rapidfuzz"
    return _measure_speedup(label, (library, n_pairs), (ours, n_pairs), None)


def _compare_with_biopython(gaze: Gaze) -> Ratio:
    """pyopal and parasail take only integer scores, and distances between cells are irrational."""
    scanpaths = encode_scanpaths(gaze, None, "scanmatch")
    row, column = np.divmod(np.arange(96), 12)
    aligner = PairwiseAligner(mode="global", gap_score=0)
    alphabet = "".join(map(chr, range(32, 128)))
    scores = 3.5 - np.hypot(row[:, None] - row, column[:, None] - column)
    aligner.substitution_matrix = substitution_matrices.Array(alphabet, 2, scores)
    texts = ["".join(alphabet[code] for code in scanpaths.get_elements(i)) for i in range(40)]
    pairs = list(combinations(texts, 2))

    def align_all() -> list[float]:
        return [aligner.score(a, b) / (3.5 * max(len(a), len(b))) for a, b in pairs]

    ours = partial(_compute_matrix, gaze, "scanmatch")
    np.testing.assert_allclose(ours()[np.triu_indices(len(texts), 1)], align_all(), atol=1e-11)
    return _measure_speedup(
        f"ScanMatch ({len(scanpaths)} × {scanpaths.lengths.mean():.0f} letters) over Biopython",
        (align_all, len(pairs)),
        (ours, _count_pairs(gaze.n_trials)),
        10,
    )


def _compare_with_multimatch_gaze(gaze: Gaze) -> Ratio:
    scanpaths = encode_scanpaths(gaze, None, "multimatch")
    sample = scanpaths.select(slice(14))
    records = [
        np.rec.fromarrays(sample.get_elements(index).T, names="start_x,start_y,duration").view(
            np.ndarray
        )
        for index in range(len(sample))
    ]
    pairs = list(combinations(records, 2))

    def compare_all() -> list[list[float]]:
        return [multimatch_gaze.docomparison(a, b, SCREEN) for a, b in pairs]

    actual = multimatch.compute_dimensions(sample, sample)[np.triu_indices(len(sample), 1)]
    np.testing.assert_allclose(actual, compare_all(), rtol=0, atol=1e-6)
    return _measure_speedup(
        f"MultiMatch ({len(scanpaths)} × {MEAN_FIXATION_COUNT} fixations) over multimatch-gaze",
        (compare_all, len(pairs)),
        (partial(_compute_matrix, gaze, "multimatch"), _count_pairs(gaze.n_trials)),
        200,
    )


def _compute_matrix(gaze: Gaze, measure: str) -> np.ndarray:
    return compute_similarity_matrix(encode_scanpaths(gaze, None, measure))


def _compare_thread_counts(sequences: list[str]) -> Ratio:
    def align_all(n_threads: int) -> None:
        with patch.dict(os.environ, {THREADS_VARIABLE: str(n_threads)}):
            similarity(sequences)

    one, two = time_interleaved(partial(align_all, 1), partial(align_all, 2), rounds=15)
    return Ratio(
        f"Local ({len(sequences):,} sequences): two cores against one",
        one / two,
        at_least=1.8,
        detail=f"{two * 1e3:.0f} ms against {one * 1e3:.0f} ms of wall time",
    )
