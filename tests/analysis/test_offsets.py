from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from gazedash.analysis.offsets import correct_offsets, estimate_offsets
from gazedash.errors import Unavailable
from gazedash.results import Run
from gazedash.results.descriptives import ANALYSIS
from gazedash.results.offsets import describe_offset_correction
from gazedash.results.scores.fits import evaluate_score
from gazedash.settings import Settings
from gazedash.simulate import simulate_test
from gazedash.study import Config, assemble

TABLES = simulate_test(people=60, items=15, effect=2, seed=1)


def shift_participants(tables, distance, seed=0):
    """Return `tables` with a fifth of the participants shifted, and every participant's shift."""
    rng = np.random.default_rng(seed)
    ids = tables.participants["participant"]
    angles = rng.uniform(0, 2 * np.pi, len(ids))
    distances = distance * (rng.permutation(len(ids)) < len(ids) / 5)
    shifts = pd.DataFrame({"x": distances * np.cos(angles), "y": distances * np.sin(angles)}, ids)
    fixations = tables.fixations.copy()
    fixations[["x", "y"]] += shifts.loc[fixations["participant"]].to_numpy()
    return replace(tables, fixations=fixations), shifts


@pytest.mark.parametrize("config", [TABLES.config, Config()])
def test_shifts_are_recovered(config):
    tables, shifts = shift_participants(replace(TABLES, config=config), 90)
    table = ANALYSIS.tables["offsets"].build(Run(assemble(tables)))
    assert list(table) == ["participant", "dx", "dy", "flagged"]
    np.testing.assert_array_equal(table["flagged"], shifts.any(axis=1))
    assert np.hypot(*(table[["dx", "dy"]].to_numpy() + shifts.to_numpy()).T).max() < 25


def test_unshifted_study_is_unchanged():
    study = assemble(TABLES)
    assert correct_offsets(study, estimate_offsets(study.gaze)) is study


def test_correction_recovers_q2():
    shifted_study = assemble(shift_participants(TABLES, 150)[0])
    runs = [
        Run(study, Settings(shuffles=0, correct_offsets=is_corrected))
        for study, is_corrected in (
            (assemble(TABLES), False),
            (shifted_study, False),
            (shifted_study, True),
        )
    ]
    original, shifted, corrected = (evaluate_score(run).metrics.q2 for run in runs)
    assert original - shifted > 0.05
    assert corrected - shifted > 0.75 * (original - shifted)
    assert describe_offset_correction(runs[1]) == ""
    assert "12 of 60 participants" in describe_offset_correction(runs[2])


@pytest.mark.parametrize("has_outlines", [True, False])
def test_aoi_column_is_reassigned_only_with_outlines(has_outlines):
    tables, _ = shift_participants(TABLES, 120)
    aois = tables.aois if has_outlines else tables.aois[["item", "aoi", "role"]]
    study = assemble(replace(tables, fixations=assemble(tables).fixations, aois=aois))
    corrected = correct_offsets(study, estimate_offsets(study.gaze))
    assert (corrected.gaze.x != study.gaze.x).any()
    if has_outlines:
        assert (study.gaze.aoi < 0).mean() > 2 * (corrected.gaze.aoi < 0).mean()
    else:
        np.testing.assert_array_equal(corrected.gaze.aoi, study.gaze.aoi)


def test_requirements():
    with pytest.raises(Unavailable, match="at least 5 independent participants"):
        estimate_offsets(assemble(simulate_test(people=4, items=1)).gaze)
    fixations = TABLES.fixations[["participant", "item"]].assign(aoi="A")
    with pytest.raises(Unavailable, match="need positions"):
        estimate_offsets(assemble(replace(TABLES, fixations=fixations)).gaze)
