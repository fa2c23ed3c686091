"""Detection of fixations that two files both hold."""

import numpy as np
import pandas as pd
from pandas.util import hash_pandas_object

from gazedash.arrays import Bools
from gazedash.readers.recording import Recording
from gazedash.study.validation import FIXATION_NUMBERS, TRIAL


def find_duplicate_viewings(viewings: pd.DataFrame, fixations: pd.DataFrame) -> Bools:
    """Mark the viewings whose fixations are mostly in an equal or longer viewing of another file.

    Gazepoint, for example, writes each recording to two files.
    """
    is_duplicate = np.zeros(len(viewings), bool)
    is_in_several = viewings.groupby(TRIAL)["file"].transform("nunique").to_numpy() > 1
    rows = fixations[is_in_several[fixations["viewing"]]]
    if rows.empty:
        return is_duplicate
    rows = rows[["viewing"]].assign(digest=_hash_fixations(rows))
    rows = rows.join(viewings[[*TRIAL, "file"]], on="viewing")
    lengths = rows.groupby("viewing")["digest"].transform("size")
    rows = rows.loc[lengths.sort_values(ascending=False, kind="stable").index]
    is_elsewhere = rows["file"] != rows.groupby([*TRIAL, "digest"])["file"].transform("first")
    shares = is_elsewhere.groupby(rows["viewing"]).mean()
    is_duplicate[shares.index[shares > 0.5]] = True
    return is_duplicate


def compute_overlap(recording: Recording, other: Recording) -> float:
    """Return the share of the fixations of `recording` that `other` holds too."""
    hashes, other_hashes = (_hash_fixations(r.fixations) for r in (recording, other))
    return float(np.isin(hashes, other_hashes).mean())


def _hash_fixations(fixations: pd.DataFrame) -> np.ndarray:
    """Return hashes that are equal for two exports of a fixation, whatever their clocks' origin."""
    cells = fixations.reindex(columns=[*FIXATION_NUMBERS, "aoi"])
    row_hashes = hash_pandas_object(cells[["duration_ms", "x", "y"]], index=False)
    # Fixations without a position can be equal by chance, so the whole viewing must then match.
    viewing = fixations["viewing"]
    ordered = hash_pandas_object(cells.assign(n=viewing.groupby(viewing).cumcount()), index=False)
    return np.where(cells["x"].notna(), row_hashes, ordered.groupby(viewing).transform("sum"))
