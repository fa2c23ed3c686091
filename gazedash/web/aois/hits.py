"""Counts of the fixations inside each AOI, for saved and unsaved layouts."""

from typing import Any

import numpy as np
import pandas as pd

from gazedash.arrays import Ints
from gazedash.study import Study
from gazedash.study.geometry import Layouts, fill_aoi_columns

MAX_POINTS = 3000  # drawn; the counts include every fixation


def list_recorded_aois(study: Study) -> dict[str, list[str]]:
    """Return the AOIs that fixations.csv names, for each item that has fixations."""
    gaze, names_by_item = study.gaze, {}
    for item_index in np.unique(gaze.trial_item):
        aoi = gaze.aoi[gaze.get_item_fixation_slice(item_index)]
        codes = np.unique(aoi[aoi >= 0]).tolist() if study.has_aoi_column else []
        names_by_item[study.items[item_index]] = [gaze.aoi_names[code] for code in codes]
    return names_by_item


def count_saved_hits(study: Study, item: str) -> dict[str, Any]:
    aoi = study.gaze.aoi[study.gaze.get_item_fixation_slice(study.items.index(item))]
    return _summarize_hits(aoi, pd.Index(study.gaze.aoi_names))


class HitCounter:
    """Applies unsaved rows of aois.csv to the study's fixations."""

    def __init__(self, study: Study, rows: pd.DataFrame) -> None:
        self._study = study
        # Recorded names come first, so that they keep the codes that the fixations have.
        recorded_names = study.gaze.aoi_names if study.has_aoi_column else ()
        new_names = sorted(set(rows["aoi"]) - set(recorded_names))
        self._names = pd.Index([*recorded_names, *new_names], dtype=object)
        self._layouts = Layouts(
            fill_aoi_columns(rows), pd.Index(study.participant_ids), self._names
        )

    def count_hits(
        self, item: str, with_points: bool, participant: str | None = None
    ) -> dict[str, Any]:
        """Return the counts and, `with_points`, a sample of x, y and role (-1 for a miss)."""
        gaze, item_index = self._study.gaze, self._study.items.index(item)
        trial_slice = gaze.get_trial_slice(item_index)
        fixation_slice = gaze.get_item_fixation_slice(item_index)
        x, y = gaze.x[fixation_slice], gaze.y[fixation_slice]
        owners = np.repeat(gaze.trial_participant[trial_slice], np.diff(gaze.offsets)[trial_slice])
        aoi, role = self._layouts.label(
            item,
            owners,
            x,
            y,
            gaze.aoi[fixation_slice] if self._study.has_aoi_column else None,
            gaze.time_from_onset_ms[fixation_slice],
        )
        if participant is not None:
            is_own = np.array(self._study.participant_ids, object)[owners] == participant
            aoi, role, x, y = aoi[is_own], role[is_own], x[is_own], y[is_own]
        summary = _summarize_hits(aoi, self._names)
        if with_points:
            points = np.column_stack([x, y, np.where(aoi < 0, -1, role)])[np.isfinite(x)]
            summary["points"] = points[:: 1 + len(points) // MAX_POINTS].tolist()
        return summary


def _summarize_hits(aoi: Ints, names: pd.Index) -> dict[str, Any]:
    counts = np.bincount(aoi + 1)[1:]
    return {
        "fixationCount": len(aoi),
        "hitCount": int(counts.sum()),
        "countsByAoi": [(names[code], int(counts[code])) for code in np.flatnonzero(counts)],
    }
