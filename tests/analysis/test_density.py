import numpy as np
import pandas as pd
import pytest

from gazedash.analysis.density import compute_fixation_density
from gazedash.study import Tables, assemble


def test_density_weights_participants_equally_and_drops_time_outside_box():
    rows = [("slow", 9000, 105, 55), ("fast", 50, 805, 405), ("fast", 50, -5, 5), ("c", 1, 9, 400)]
    fixations = pd.DataFrame(rows, columns=["participant", "duration_ms", "x", "y"])
    study = assemble(Tables(fixations.assign(item="i")))
    participant_mask = np.array(study.participant_ids) != "c"
    density = compute_fixation_density(study.gaze, 0, participant_mask, (0, 0, 960, 480))
    assert density.shape == (48, 96)
    assert np.unravel_index(density.argmax(), density.shape) == (5, 10)
    assert (density[:24, :48].sum(), density[24:, 48:].sum()) == pytest.approx((0.5, 0.25))
    assert density.sum() == pytest.approx(0.75)
