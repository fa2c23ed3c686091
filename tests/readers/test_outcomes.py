import numpy as np
import pandas as pd
import pyreadstat
import pytest

from gazedash.errors import InputError
from gazedash.readers.supplements.answer_key import read_answer_key
from gazedash.readers.supplements.measures import read_measures
from gazedash.readers.supplements.outcomes import read_outcomes
from gazedash.readers.supplements.sheet import MissingColumnError

ITEMS = ["q1", "q2"]
KEY = {"q1": "A", "q2": "C"}
EXPECTED = {("007", "q1"): 1, ("007", "q2"): 0, ("NA", "q1"): 1}


@pytest.fixture
def write_table(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "results.csv").write_text(text, encoding)
        return tmp_path / "results.csv"

    return save


def get_outcomes(parsed):
    return parsed.table.set_index(["participant", "item"])["correct"].dropna().to_dict()


@pytest.mark.parametrize(
    "text",
    [
        "participant,item,correct\n007,q1,1\n007,q2,0\nNA,q1,1\nNA,q2,\n",
        "Results\n\n Subject ; Item ID ;Accuracy\n007;q1;1,0\n007;q2;no\nNA;q1;TRUE\n007;q1;1\n",
        "subject,task_id,cft_task\n007,q1,1\n007,q2,0\nNA,q1,1\nNA,q2,NA\n",
        "id,stimulus,response,corrAns\n007,q1,a,A\n007,q2,B,C\nNA,q1,A,A\nNA,q2,,C\n",
        "image,key_resp.corr,participant\n,,007\nq1,1,007\nq2,0,007\n,,NA\nq1,1,NA\n",
        "id,item,accuracy\n007,q1,Correct\n007,q2,Incorrect\nNA,q1,Correct\n",
        "id,female,q1,q2\n007,1,1,0\nNA,0,1,\n",
        "id,q1_acc,q1 response,Correct.q2,q2_rt_ms\n007,1,A,0,900\nNA,1,A,,\n",
    ],
)
def test_long_and_wide_outcomes_agree(write_table, text):
    assert get_outcomes(read_outcomes(write_table(text), items=ITEMS)) == EXPECTED


@pytest.mark.parametrize(
    "text",
    ["id,age,q1,q2\n007,20,a,B\nNA,21,A,\n", "id,item,answer\n007,q1,a\n007,q2,B\nNA,q1,A\n"],
)
def test_responses_scored_against_key(write_table, text):
    assert get_outcomes(read_outcomes(write_table(text), key=KEY)) == EXPECTED


@pytest.mark.parametrize(
    "text", ["item,key\nq1,A\nq2,C\n", "q1,q2\nA,C\n", "Question;Topic;Answer\nq1;x;A\nq2;y;C\n"]
)
def test_long_and_wide_keys(write_table, text):
    assert read_answer_key(write_table(text)) == KEY


def test_key_row_label_and_missing_header(write_table):
    assert read_answer_key(write_table("item,q1,q2\nkey,A,C\n"), ITEMS) == KEY
    with pytest.raises(InputError, match="has no header"):
        read_answer_key(write_table("q1,A\nq2,C\n"), ITEMS)


def test_item_missing_from_key_is_unscored(write_table):
    parsed = read_outcomes(
        write_table("id,q1,q2\n7,A,B\n"), items=ITEMS, key={"q1": "A", "Q2": "C"}
    )
    assert get_outcomes(parsed) == {("7", "q1"): 1}
    assert "Is 'q2' the 'Q2'" in parsed.notes[-1]


@pytest.mark.parametrize(("answer", "outcome"), [("none", {("7", "q2"): 1}), ("left", {})])
def test_none_is_response_only_if_in_key(write_table, answer, outcome):
    parsed = read_outcomes(write_table("id,q1,q2\n7,left,None\n"), key={"q1": "left", "q2": answer})
    assert get_outcomes(parsed) == {("7", "q1"): 1, **outcome}


def test_excel_and_spss_match_csv(tmp_path):
    wide = pd.DataFrame({"subj": [7.0, 8.0], "q1": [1.0, 1.0], "q2": [0, np.nan]})
    wide.to_excel(tmp_path / "wide.xlsx", index=False)
    pyreadstat.write_sav(wide.fillna(9), tmp_path / "wide.sav", missing_ranges={"q2": [9]})
    for name in "wide.xlsx", "wide.sav":
        outcomes = get_outcomes(read_outcomes(tmp_path / name, items=ITEMS))
        assert outcomes == {("7", "q1"): 1, ("7", "q2"): 0, ("8", "q1"): 1}


def test_missing_column_candidates_are_ranked(write_table):
    path = write_table("age,who,what,hit,male\n20,a,q1,1,0\n20,a,q2,0,0\n31,b,q1,1,1\n")
    columns, candidates_by_field = {}, {}
    for _ in range(3):
        with pytest.raises(MissingColumnError) as error:
            read_outcomes(path, ["a", "b"], ITEMS, columns)
        candidates_by_field[error.value.field] = error.value.candidates
        columns[error.value.field] = error.value.candidates[0]
    assert candidates_by_field == {
        "participant": ["who"],
        "item": ["what"],
        "correct": ["hit", "male"],
    }
    assert read_outcomes(path, columns=columns).table["correct"].tolist() == [1, 0, 1]


def test_repeated_row_maps_to_second_viewing(write_table):
    path = write_table("id,item,correct\na,q1,0\na,q1,1\n")
    outcomes = get_outcomes(read_outcomes(path, items=["q1", "q1#2"]))
    assert outcomes == {("a", "q1"): 0, ("a", "q1#2"): 1}


@pytest.mark.parametrize(
    ("text", "key", "message"),
    [
        ("id,item,correct\na,q1,0\nb,q1,1\na,q1,1\n", None, "rows 2 and 4.*participant a, item q1"),
        ("id,q1,q2\na,1,0\na,1,1\n", None, "rows 2 and 3.*item q2"),
        ("id,item,correct\na,q1,2\n", None, "row 2, column correct: '2'.*graded"),
        ("id,item,correct\na,q1,1\n,q2,1\n", None, "row 3, column id: an empty cell"),
        ("id,q1,q2\na,A,B\n", None, "row 2, column q1.*add an answer key"),
        ("id,x,y\na,1,0\n", None, r"column per item, named as in the gaze data \(q1, q2\)"),
        ("id,subject,q1\n1,a,1\n", None, "Choose one of: subject, id"),
        ("id,q1,q1_acc\na,1,0\n", None, "q1, q1_acc say the same"),
        ("id,q1,q2\na,1,3\n", KEY, "no value in common"),
        ("id,q1,q2\na,1,0\n", {"q1": "1", "q2": "4"}, "If 1 and 0 are outcomes"),
        ("id,item,response\na,x,A\n", KEY, "No item in the answer key"),
    ],
)
def test_invalid_outcomes_error_location(write_table, text, key, message):
    with pytest.raises(InputError, match=message):
        read_outcomes(write_table(text), items=ITEMS, key=key)


@pytest.mark.parametrize(
    "text",
    [
        "id,iq,span\n007,101.5,4\nNA,99,\n",
        "id;iq;q1;q2;span;town\n007;101,5;1;0;4;Ulm\nNA;99;1;1;.;Ulm\n",
        "id,measure,value\n007,iq,101.5\n007,span,4\nNA,iq,99\nNA,span,\n",
        "id,trial,iq,span\n007,1,101.5,4\n007,2,101.5,\nNA,1,99,\nNA,2,99,\n",
    ],
)
def test_measure_layouts_agree(write_table, text):
    table = read_measures(write_table(text, "utf-16"), items=ITEMS).table
    assert table.columns.tolist() == ["participant", "iq", "span"]
    assert table.fillna(-1).to_numpy().tolist() == [["007", 101.5, 4], ["NA", 99, -1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,iq\na,100\nb,90\nc,95\na,101\n", "rows 2 and 5"),
        ("id,iq\na,100\nb,high\nc,95\n", "row 3, column iq: 'high'"),
        ("id,trial\na,1\na,2\n", "has no measure"),
    ],
)
def test_invalid_measures(write_table, text, message):
    with pytest.raises(InputError, match=message):
        read_measures(write_table(text))


def test_real_files(shared):
    directory = shared / "exports" / "participants"
    vocabulary = read_measures(directory / "vocabulary_scores.xlsx").table
    assert len(vocabulary) == 41
    assert vocabulary.iloc[0].tolist() == ["1", 0.2777777777777778, 0.1388888888888889]

    reading = directory / "potec_response_accuracy.tsv"
    ids = {"participant": "reader_id", "item": "text_id"}
    with pytest.raises(MissingColumnError, match="acc_tq_1, acc_tq_2"):
        read_outcomes(reading, columns=ids)
    trials = read_outcomes(reading, columns={**ids, "correct": "acc_tq_1"}).table
    assert trials["correct"].fillna(-1).value_counts().to_dict() == {1: 575, 0: 313, -1: 12}
    readers = read_measures(reading, columns=ids).table
    assert len(readers) == 75
    assert readers.loc[0, ["participant", "level_of_studies_numeric"]].tolist() == ["0", 1]

    spss = read_measures(
        directory / "pyreadstat_sample_missing.sav", columns={"participant": "mychar"}
    )
    assert spss.table["mynum"].dropna().tolist() == [1.1, 1.2, -1000.3, -1.4, 1000.3]
