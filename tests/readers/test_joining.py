import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazedash.errors import InputError
from gazedash.readers.supplements.joining import join_table, match_ids
from gazedash.readers.supplements.sheet import ParsedTable
from gazedash.study import Tables, assemble

GAZE = Tables(
    pd.DataFrame({"participant": ["007", "8", "9"], "item": "q1.png", "x": [1.0, 2, 3], "y": 1.0})
)


def make_measures(**values):
    return ParsedTable("iq.csv", False, pd.DataFrame(values), {})


def test_suggestion_requires_acceptance():
    parsed = make_measures(participant=["7", "8", "20"], iq=[100.0, 110, 120])
    tables, report = join_table(GAZE, parsed)
    assert tables.participants.to_numpy().tolist() == [["8", 110]]
    assert report == [
        "iq.csv: 1 participant matched.",
        "iq.csv: Left out, for lack of gaze: 2 participants (20, 7).",
        "iq.csv: In the gaze data only: 2 participants (007, 9).",
        "iq.csv: 1 participant would match if you accept '7' as '007'.",
    ]
    tables, report = join_table(GAZE, parsed, accepted_fields=["participant"])
    assert assemble(tables).measures["iq"].dropna().to_dict() == {"007": 100, "8": 110}
    assert "'7' as '007'" in report[0]


def test_no_match_raises_with_suggestion():
    rows = pd.DataFrame({"participant": ["8"], "item": "Q1", "correct": 1.0})
    parsed = ParsedTable("acc.csv", True, rows, {})
    with pytest.raises(InputError, match=r"Accept the match of 'Q1' as 'q1\.png'"):
        join_table(GAZE, parsed, accepted_fields=["participant"])
    study = assemble(join_table(GAZE, parsed, accepted_fields=["item"])[0])
    assert study.scores[study.participant_ids.index("8")] == 1


@pytest.mark.parametrize(
    ("in_file", "in_gaze", "suggestions"),
    [
        (["7.0", "P08"], ["007", "8"], {"7.0": "007", "P08": "8"}),
        (["7"], ["07", "007"], {}),
        (["7", "07"], ["007"], {}),
        (["7", "007"], ["007"], {}),
        (["7"], ["A7", "B7"], {}),
        (["age7"], ["item7"], {}),
        (["1.10"], ["1.1"], {}),
    ],
)
def test_only_unambiguous_pairs_are_suggested(in_file, in_gaze, suggestions):
    assert match_ids("participant", in_file, in_gaze).suggestions == suggestions


@given(*[st.sets(st.from_regex(r"[pP]?0?[1-3](\.0|\.png)?", fullmatch=True))] * 2)
def test_suggestions_are_injective(in_file, in_gaze):
    suggestions = match_ids("item", in_file, in_gaze).suggestions
    assert len({suggestions.get(name, name) for name in in_file}) == len(in_file)
    assert set(suggestions) <= in_file - in_gaze
    assert set(suggestions.values()) <= in_gaze - in_file


def test_second_file_counts_replacements():
    first, _ = join_table(
        GAZE, make_measures(participant=["8", "9"], iq=[110.0, 90], age=[20.0, 30])
    )
    second, report = join_table(
        first, make_measures(participant=["9", "8", "007"], iq=[95, np.nan, 80])
    )
    assert assemble(second).measures["iq"].to_dict() == {"007": 80, "8": 110, "9": 95}
    assert second.participants["age"].sum() == 50
    assert report[-1] == "iq.csv: Replaced 1 earlier value of iq."
