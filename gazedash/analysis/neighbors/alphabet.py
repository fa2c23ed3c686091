"""The default alphabet: the first in which sequences vary. It uses no outcome."""

from collections.abc import Callable
from contextlib import suppress

from gazedash.analysis.sequences import Sequences
from gazedash.errors import Unavailable
from gazedash.settings import Space
from gazedash.study import Gaze

MAX_CONSTANT_SHARE = 0.5
# The candidates in order, each with the largest share of its sequences that may be one repeated
# letter. Roles are the paper's alphabet and the user assigned them, so they are passed over only if
# nearly no sequence varies.
CONSTANT_SHARE_LIMITS: dict[Space, float] = {
    "roles": 0.9,
    "aois": MAX_CONSTANT_SHARE,
    "grid": MAX_CONSTANT_SHARE,
    "hotspots": MAX_CONSTANT_SHARE,
}


def choose_alphabet(gaze: Gaze, get_sequences: Callable[[Space], Sequences]) -> Space:
    """Return the first candidate within its limit; if none is, roles, AOI names or the grid.

    `get_sequences` raises Unavailable for an alphabet whose inputs are missing.
    """
    first: Space = "roles" if gaze.defined_roles else "aois" if gaze.aoi_names else "grid"
    with suppress(Unavailable):
        get_sequences(first)  # a study that lacks its inputs gets its error, not another alphabet
        for alphabet, limit in CONSTANT_SHARE_LIMITS.items():
            with suppress(Unavailable):
                if get_sequences(alphabet).constant_share <= limit:
                    return alphabet
    return first
