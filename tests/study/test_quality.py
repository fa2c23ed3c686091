import numpy as np
import pandas as pd
import pytest

from gazedash.simulate import simulate_scenes
from gazedash.study import Tables, assemble
from gazedash.study.quality import (
    collect_quality_warnings,
    find_duplicate_participants,
    find_incomplete_participants,
    find_overlapping_participants,
    find_session_ids,
)

FIXATIONS = simulate_scenes(people=30, items=6).fixations.astype({"participant": str, "item": str})
ORIGINAL = FIXATIONS[FIXATIONS["participant"] == "p07"]


def add_participant(fixations, columns=FIXATIONS.columns):
    return assemble(Tables(pd.concat([FIXATIONS, fixations.assign(participant="new")])[columns]))


def test_independent_participants_give_no_warning():
    assert collect_quality_warnings(assemble(Tables(FIXATIONS))) == []


@pytest.mark.parametrize(
    ("copy", "columns"),
    [
        (ORIGINAL, FIXATIONS.columns),
        (ORIGINAL.round(), FIXATIONS.columns),
        (ORIGINAL.round(), ["participant", "item", "x", "y"]),
        (ORIGINAL.round({"x": -1, "y": -1}), FIXATIONS.columns),
        (ORIGINAL[ORIGINAL["item"] < "scene03"], FIXATIONS.columns),
    ],
)
def test_copies_form_one_cluster(copy, columns):
    study = add_participant(copy, columns)
    assert find_duplicate_participants(study) == [["new", "p07"]]
    assert "new = p07" in collect_quality_warnings(study)[0]


def test_partial_overlap_is_reported_but_not_clustered():
    study = add_participant(ORIGINAL.assign(x=ORIGINAL["x"] + 90 * (ORIGINAL["item"] > "scene03")))
    assert find_duplicate_participants(study) == []
    assert find_overlapping_participants(study) == [["new", "p07"]]


def test_common_scanpath_is_not_a_copy():
    rng = np.random.default_rng(0)
    copies = [
        ORIGINAL.assign(participant=f"p{index}", x=ORIGINAL["x"] + rng.normal(0, 1, len(ORIGINAL)))
        for index in range(12)
    ]
    assert find_duplicate_participants(assemble(Tables(pd.concat(copies)))) == []


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        ("P01_s1 P01_s2 P02_s1", [["P01_s1", "P01_s2"]]),
        ("7a 7b 8a", [["7a", "7b"]]),
        ("007 007-2 008", [["007", "007-2"]]),
        ("anna_pre anna_post ben_pre", [["anna_post", "anna_pre"]]),
        ("sub-01_ses-1 sub-01_ses-2 sub-02_ses-1", [["sub-01_ses-1", "sub-01_ses-2"]]),
        ("s1 s2 s11 s12 P_1 P_2 visit1 visit2 anna anne", []),
        (" ".join(f"g1_s{n}" for n in range(9)), []),
    ],
)
def test_find_session_ids(ids, expected):
    fixations = pd.DataFrame({"participant": ids.split(), "item": "i", "aoi": "a"})
    assert find_session_ids(assemble(Tables(fixations))) == expected


def test_half_finished_session_is_named():
    is_missing = (FIXATIONS["participant"] == "p07") & (FIXATIONS["item"] > "scene03")
    study = assemble(Tables(FIXATIONS[~is_missing]))
    assert find_incomplete_participants(study) == {"p07": 3}
    assert "p07 (3)" in collect_quality_warnings(study)[0]
