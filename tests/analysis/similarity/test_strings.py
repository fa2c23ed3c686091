import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from gazedash.analysis.similarity import similarity, strings
from gazedash.analysis.similarity.traceback import GAP, MATCH_SCORES, trace_alignment
from gazedash.errors import InputError
from tests.analysis.similarity.references import compute_reference_alignment


def generate_mutants(rng, n_sequences, length, n_letters):
    """Return shifted and mutated copies of one sequence, so that scores span their range."""
    original = rng.integers(n_letters, size=length)
    copies = np.array([np.roll(original, shift) for shift in rng.integers(3, size=n_sequences)])
    is_mutated = rng.random(copies.shape) < rng.choice([0, 0.02, 0.3, 1], (n_sequences, 1))
    codes = np.where(is_mutated, rng.integers(n_letters, size=copies.shape), copies)
    return ["".join(map(chr, row)) for row in codes + 65]


def test_worked_examples():
    texts = ["q" * 30 + "d" * 10 + "t" * 10, "q" * 20 + "d" * 20 + "t" * 10, "t" * 25 + "q" * 25]
    assert similarity(texts)[0].tolist() == [1, 0.6, 0.5]
    assert similarity(["qq", "tt"], "global")[0, 1] == -1


@pytest.mark.parametrize("is_ragged", [False, True])
@pytest.mark.parametrize("measure", MATCH_SCORES)
@settings(max_examples=8)
@given(st.integers(1, 100), st.integers(1, 90), st.integers(1, 64))
@example(1, 1, 1)
@example(35, 254, 2)  # the last length whose local scores fit in a byte
@example(35, 255, 2)
@example(20, 301, 700)
def test_similarity_equals_reference(measure, is_ragged, n_sequences, length, n_letters):
    rng = np.random.default_rng([n_sequences, length, n_letters])
    texts = generate_mutants(rng, n_sequences, length, n_letters)
    if is_ragged:
        texts = [text[: rng.integers(length) + 1] for text in texts]
    matrix = similarity(texts, measure)
    for i, j in rng.integers(n_sequences, size=(1 + 600 // (length + 30), 2)):
        expected = compute_reference_alignment(texts[i], texts[j], measure)
        assert matrix[i, j] == expected / max(len(texts[i]), len(texts[j]))
    assert (matrix == matrix.T).all()
    assert (np.diag(matrix) == 1).all()


@pytest.mark.parametrize("measure", MATCH_SCORES)
def test_similarity_is_invariant_to_relabeling(measure):
    texts = generate_mutants(np.random.default_rng(0), 40, 23, 5)
    relabeled = [text.translate(str.maketrans("ABCDE", "\0日🙂\ud800\udc00")) for text in texts]
    assert (similarity(relabeled, measure) == similarity(texts, measure)).all()


@pytest.mark.parametrize("length", [37, 260])
def test_common_prefixes_equal_reference(length):
    """Prefixes of all lengths are shared, beyond the last checkpoint too."""
    original, other = map("".join, np.random.default_rng(length).choice(list("qtd"), (2, length)))
    texts = sorted({original[:n] + other[n:] for n in range(0, length, 7)})
    expected = [compute_reference_alignment(text, texts[0], "local") / length for text in texts]
    assert similarity(texts)[0].tolist() == expected


def test_threaded_result_equals_serial(monkeypatch):
    texts = generate_mutants(np.random.default_rng(0), 200, 8, 4)
    expected = similarity(texts)
    monkeypatch.setattr(strings, "MIN_CELLS_FOR_THREADS", 0)
    assert (similarity(texts) == expected).all()


def test_empty_input():
    assert similarity([]).shape == (0, 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("qqdt",), "list of strings"),
        ((["qq", None],), "index 1 is None"),
        ((["q", ""],), "index 1 has 0 letters"),
        ((["q"], "needleman"), "local, global, levenshtein"),
        ((["q"], "multimatch"), "compares fixations, not strings"),
    ],
)
def test_invalid_input_raises(arguments, message):
    with pytest.raises(InputError, match=message):
        similarity(*arguments)


@pytest.mark.parametrize("measure", MATCH_SCORES)
@given(seed=st.integers(0, 10_000), n_bins=st.integers(1, 120), n_letters=st.integers(1, 30))
def test_traceback_sums_to_kernel_score(measure, seed, n_bins, n_letters):
    pair = np.random.default_rng(seed).integers(n_letters, size=(2, n_bins))
    alignment = trace_alignment(*pair, measure)
    steps = list(zip(alignment.first, alignment.second, strict=True))
    n_matches = sum(GAP not in (i, j) and pair[0, i] == pair[1, j] for i, j in steps)
    score = (n_bins if measure == "levenshtein" else n_matches) - (len(steps) - n_matches)
    expected = similarity(["".join(map(chr, row)) for row in pair], measure)[0, 1]
    assert score / n_bins == alignment.similarity == expected
    assert alignment.n_matches == n_matches
    assert alignment.n_mismatches + alignment.n_gaps == len(steps) - n_matches
    for side in (alignment.first, alignment.second):
        bins = side[side != GAP]
        assert (np.diff(bins) == 1).all()
        assert measure == "local" or len(bins) == n_bins


def test_local_traceback_covers_common_substring():
    first, second = np.repeat([0, 2, 1], [30, 10, 10]), np.repeat([1, 0], 25)
    alignment = trace_alignment(first, second, "local")
    assert (alignment.similarity, alignment.second.tolist()) == (0.5, list(range(25, 50)))
