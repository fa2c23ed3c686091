import numpy as np
import pandas as pd
import pyreadstat
import pytest

from gazedash.readers.supplements.files import SupplementaryFile, add_supplementary_files
from gazedash.readers.supplements.measures import read_measures
from gazedash.readers.supplements.missing_codes import MissingCodeQuestion
from tests.readers.exports import build_draft, write_files
from tests.study.small import CASES

MEASURES, SPSS = CASES / "measures", CASES / "spss"


@pytest.fixture
def import_with(tmp_path):
    """Save and load six participants' gaze with the given supplementary files."""

    def import_files(*files):
        draft, reports = add_supplementary_files(
            build_draft(tmp_path, MEASURES / "gaze.csv"), files
        )
        for report in reports:
            if report.error:
                raise report.error
        return draft.save(tmp_path / "study")

    return import_files


def get_values(table, name):
    return table[name].sort_index().dropna().tolist()


def test_missing_code_question(import_with):
    path = MEASURES / "missing_minus_99.csv"
    for declared, remaining in (((), ["-99", "999"]), (("-99",), ["999"])):
        with pytest.raises(MissingCodeQuestion) as error:
            import_with(SupplementaryFile(path, "measures", missing_codes=declared))
        assert error.value.codes == remaining
    study = import_with(SupplementaryFile(path, "measures", missing_codes=("-99", "none")))
    assert get_values(study.measures, "span") == [4, 5, 7, 3, 6]
    assert get_values(study.measures, "iq") == [101, 96, 999, 110, 104, 118]


def test_missing_code_spares_ordinary_values(tmp_path):
    content = "id,span,iq\n1,4,99\n2,99,96\n3,5,120\n4,7,110\n"
    path = write_files(tmp_path, {"m.csv": content}) / "m.csv"
    with pytest.raises(MissingCodeQuestion) as error:
        read_measures(path)
    table = read_measures(path, missing_codes=error.value.codes).table
    assert (table["span"].count(), table["iq"].count()) == (3, 4)


@pytest.mark.parametrize(
    ("path", "name", "expected"),
    [
        (MEASURES / "qualtrics.csv", "Q1", [21, 22, 23, 24, 25, 26]),
        (MEASURES / "percent.csv", "accuracy", [85, 90, 72.5, 100, 60, 77]),
        (MEASURES / "second_sheet.xlsx", "span", [4, 5, 6, 7, 8, 9]),
        (SPSS / "hidden_sheet.xlsx", "iq", [101, 102, 103, 104]),
        (SPSS / "people.sav", "iq", [100, 110, 95]),
    ],
)
def test_measure_values(import_with, path, name, expected):
    assert get_values(import_with(SupplementaryFile(path, "measures")).measures, name) == expected


def test_qualtrics_with_two_header_rows(tmp_path):
    lines = (MEASURES / "qualtrics.csv").read_text().splitlines(keepends=True)
    path = write_files(tmp_path, {"q.csv": "".join(lines[:2] + lines[3:])}) / "q.csv"
    table = read_measures(path).table
    assert (list(table), len(table)) == (["participant", "Q1", "Q2"], 6)


@pytest.mark.parametrize(
    ("path", "name", "expected"),
    [
        (MEASURES / "three_groups.csv", "group", ["ASD", "TD", "ADHD", "TD", "ADHD", "ASD"]),
        (SPSS / "people.sav", "site", ["Ulm", "Bonn", "Kiel", "Ulm"]),
    ],
)
def test_groups_keep_labels(import_with, path, name, expected):
    assert get_values(import_with(SupplementaryFile(path, "measures")).groups, name) == expected


def test_spss_rating_scales_stay_numeric(tmp_path):
    table = pd.DataFrame({"id": [1.0, 2], **{name: [1.0, 2] for name in ("a", "b", "c", "rank")}})
    labels = {name: {1: "disagree", 2: "agree"} for name in "abc"} | {"rank": {1: "low", 2: "high"}}
    path = tmp_path / "m.sav"
    pyreadstat.write_sav(
        table, path, variable_value_labels=labels, variable_measure={"rank": "ordinal"}
    )
    assert read_measures(path).table.iloc[1].tolist() == ["2", 2, 2, 2, 2]


@pytest.mark.parametrize("answer", ["A", "1"])
def test_spss_responses_by_label_or_code(import_with, tmp_path, answer):
    key = write_files(tmp_path, {"key.csv": f"item,answer\nq1,{answer}\n"}) / "key.csv"
    study = import_with(
        SupplementaryFile(SPSS / "answers.sav", "outcomes"), SupplementaryFile(key, "key")
    )
    assert get_values(pd.DataFrame({"score": study.scores}, study.participant_ids), "score") == [
        1,
        0,
        1,
        0,
    ]


def test_partial_credit(import_with):
    study = import_with(SupplementaryFile(MEASURES / "partial_credit.csv", "outcomes"))
    assert study.is_graded and (np.isfinite(study.outcomes).sum(), study.outcomes.sum()) == (12, 6)


def test_summary_row_is_dropped(import_with):
    study = import_with(SupplementaryFile(MEASURES / "wide_total.csv", "outcomes"))
    assert not study.is_graded and (study.outcomes.size, study.outcomes.sum()) == (12, 7)


@pytest.mark.parametrize(
    ("content", "is_graded"),
    [
        ("id,q1,q2\n1,3,5\n2,0,2\n", True),
        ("id,item,points\n1,q1,3\n1,q2,5\n2,q1,0\n2,q2,2\n", False),
    ],
)
def test_points(import_with, tmp_path, content, is_graded):
    path = write_files(tmp_path, {"o.csv": content}) / "o.csv"
    study = import_with(SupplementaryFile(path, "outcomes", is_graded=is_graded))
    assert study.is_graded and np.nansum(study.outcomes) == 10


def test_trial_variables_from_outcomes(import_with, tmp_path):
    content = "id,item,correct,cue,onset_ms\n1,q1,1,valid,50\n1,q2,0,invalid,80\n"
    path = write_files(tmp_path, {"o.csv": content}) / "o.csv"
    study = import_with(SupplementaryFile(path, "outcomes"))
    assert study.trial_variables["cue"].names == ("invalid", "valid")
    assert np.nansum(study.gaze.onset_ms) == 130


def test_accepted_item_match_applies_to_key(import_with, tmp_path):
    write_files(tmp_path, {"o.csv": "id,q1,q2\n1,A,A\n", "key.csv": "item,key\nQ1,A\nQ2,B\n"})
    study = import_with(
        SupplementaryFile(tmp_path / "o.csv", "outcomes", accepted_fields=("item",)),
        SupplementaryFile(tmp_path / "key.csv", "key"),
    )
    assert study.outcomes[study.participant_ids.index("1")].tolist() == [1, 0]
