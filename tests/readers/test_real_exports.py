import ast
import re

import pandas as pd
import pytest

from gazedash.errors import InputError
from tests.readers.exports import build_draft

FRACTIONS = ("gazepoint", "pupil_core", "pupil_cloud")
UNCUT = {"onset_message": "none"}  # the manifest counts whole trials


@pytest.mark.slow
def test_manifest_counts(shared, tmp_path):
    manifest = pd.read_csv(shared / "exports" / "MANIFEST.csv").dropna(subset="n_fixations")
    assert len(manifest) > 20
    for row in manifest.itertuples():
        columns = {"item": "Target"} if "gazer" in row.path else {}
        screen = (1000, 1000) if row.format in FRACTIONS else None
        draft = build_draft(
            tmp_path, shared / "exports" / row.path, columns=columns, screen=screen, **UNCUT
        )
        fixations = draft.tables.fixations
        expected = row.n_fixations, row.total_fixation_ms
        if per_eye := re.search(r"per eye \(n, ms\): (\{.*?\})", str(row.other_expected)):
            expected = ast.literal_eval(per_eye[1])[draft.recordings[0].eye[0].upper()]
        assert (len(fixations), fixations["duration_ms"].sum()) == pytest.approx(expected), row.path
        assert fixations["participant"].nunique() == row.participants, row.path
        assert len(fixations.drop_duplicates(["participant", "item"])) == row.trials, row.path
        x, y = fixations[["x", "y"]].iloc[0] / (1000 if screen else 1)
        y = 1 - y if row.format == "pupil_core" else y
        first = row.first_x, row.first_y, row.first_duration_ms
        assert (x, y, fixations["duration_ms"][0]) == pytest.approx(first, 1e-5, nan_ok=True), (
            row.path
        )


def test_metrics_export_is_rejected(shared, tmp_path):
    with pytest.raises(InputError, match="Data Export"):
        build_draft(tmp_path, shared / "exports" / "tobii_prolab" / "metrics_not_fixations.tsv")
