"""One quick seeded check of each design. benchmarks/calibration.py measures the rates."""

import pandas as pd
import pytest

from benchmarks.calibration import MODELS, evaluate_study
from gazedash.simulate.null_designs import DESIGNS


@pytest.mark.parametrize("design", DESIGNS)
def test_null_design_gives_no_claim(design):
    rows = pd.DataFrame(evaluate_study(design, effect=0, seed=1000))
    assert set(rows["model"]) >= set(MODELS) - {"Informative"}
    assert rows.loc[rows["claimed"], "model"].tolist() == []


def test_planted_effect_is_claimed_by_every_model():
    rows = pd.DataFrame(evaluate_study("complete", effect=1.5, seed=1000))
    assert rows.loc[rows["claimed"], "model"].tolist() == list(MODELS)


def test_net_test_holds_its_level_with_unreached_items_scored_zero():
    rows = [evaluate_study("unreached_zero", 0, seed, ["Net"])[0] for seed in range(1000, 1008)]
    assert sum(row["rejected"] for row in rows) <= 2
