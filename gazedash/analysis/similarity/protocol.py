"""What a similarity measure provides, and the encoded scanpaths that it compares."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from gazedash.analysis.sequences import Sequences
from gazedash.arrays import Floats, Ints
from gazedash.errors import Unavailable
from gazedash.study import Gaze


@dataclass(frozen=True, eq=False)
class Scanpaths:
    """Scanpaths encoded for one measure. Scanpath s is `elements[offsets[s]:offsets[s + 1]]`."""

    measure: str  # a key of SIMILARITY_MEASURES
    elements: np.ndarray  # (elements, ...) letter codes or fixations
    offsets: Ints  # (scanpaths + 1,) from 0
    max_score: int = 1  # similarity is score / max_score
    has_integer_scores: bool = False
    screen: tuple[int, int] | None = None

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    def get_elements(self, index: int) -> np.ndarray:
        return self.elements[self.offsets[index] : self.offsets[index + 1]]

    def select(self, index: slice | Ints) -> "Scanpaths":
        """Return the scanpaths at an array of indices, or in a slice with a step of 1."""
        if isinstance(index, slice):
            start, stop, _ = index.indices(len(self))
            offsets = self.offsets[start : max(start, stop) + 1]
            elements = self.elements[offsets[0] : offsets[-1]]
            return replace(self, elements=elements, offsets=offsets - offsets[0])
        starts = self.offsets[:-1][index]
        lengths = self.offsets[1:][index] - starts
        offsets = np.append(0, np.cumsum(lengths))
        element_index = np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])
        return replace(self, elements=self.elements[element_index], offsets=offsets)

    def deduplicate(self, sort: bool = False) -> tuple["Scanpaths", Ints]:
        """Return the distinct scanpaths, and each one's index among them.

        They are in order of appearance. With `sort` they are by length and then by content, which
        is the fastest order to compare them in: lanes need little padding, and adjacent scanpaths
        share prefixes.
        """
        data = self.elements.tobytes()
        byte_offsets = (self.offsets * self.elements[:1].nbytes).tolist()
        keys = [data[start:stop] for start, stop in pairwise(byte_offsets)]
        distinct = sorted(sorted(set(keys)), key=len) if sort else list(dict.fromkeys(keys))
        if distinct == keys:
            return self, np.arange(len(self), dtype=np.int32)
        indices = {key: index for index, key in enumerate(distinct)}
        inverse = np.array([indices[key] for key in keys], np.int32)
        return self.select(np.unique(inverse, return_index=True)[1]), inverse


@dataclass(frozen=True, kw_only=True)
class SimilarityMeasure:
    """One similarity measure. To add one, define it in a module and list it in the registry.

    Attributes
    ----------
    name
        The value of the `alignment` setting.
    label
        Its name in controls and figures.
    description
        Its sentence in the methods text.
    citation
        The reference for that sentence.
    encode
        Turns every trial into a scanpath. `sequences` is None unless `uses_sequences`.
    compute_scores
        Returns the (rows, columns) scores, for 1 to `block_size` columns. A score is finite, at
        most `max_score`, exactly symmetric, and depends on its two scanpaths alone.
    block_size
        The most columns that `compute_scores` is given at once.
    uses_sequences
        Whether it compares binned sequences, so that `alphabet` and `bins` apply.
    check_requirements
        Raises Unavailable if the gaze lacks the measure's inputs.
    dimensions, compute_dimensions
        The names of the parts that the similarity averages, if any, and their (rows, columns,
        dimensions) values, which are NaN for a pair that cannot be compared.
    """

    name: str
    label: str
    description: str
    citation: str
    encode: Callable[[Gaze, Sequences | None], Scanpaths]
    compute_scores: Callable[[Scanpaths, Scanpaths], np.ndarray]
    block_size: int = 32
    uses_sequences: bool = False
    check_requirements: Callable[[Gaze], None] = lambda _gaze: None
    dimensions: tuple[str, ...] = ()
    compute_dimensions: Callable[[Scanpaths, Scanpaths], Floats] | None = None


def encode_sequences(measure: str, _gaze: Gaze, sequences: Sequences | None) -> Scanpaths:
    """`encode` for a measure with integer scores on binned sequences, given its name."""
    assert sequences is not None
    n_trials, n_bins = sequences.codes.shape
    offsets = np.arange(n_trials + 1) * n_bins
    return Scanpaths(measure, sequences.codes.ravel(), offsets, n_bins, has_integer_scores=True)


def check_screen_positions(label: str, gaze: Gaze) -> None:
    """`check_requirements` for a measure on screen positions, given its label."""
    if not gaze.has_positions:
        raise Unavailable(
            f"{label} needs positions. Add x and y to fixations.csv, or set alignment to local."
        )
    if gaze.screen is None:
        raise Unavailable(
            f"{label} needs the screen's size in pixels. Add a line such as "
            "screen = [1920, 1080] to study.toml, or set alignment to local."
        )
