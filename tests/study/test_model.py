from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import ExifTags, Image

from gazedash.errors import InputError
from gazedash.study import (
    Config,
    DataQualityWarning,
    Study,
    Tables,
    assemble,
    find_identifier_columns,
    load_study,
    save_study,
)
from gazedash.study.measures import find_missing_codes
from tests.study.small import assert_same, write_study

pytestmark = pytest.mark.filterwarnings("ignore::gazedash.study.DataQualityWarning")

FIXATIONS = pd.DataFrame(
    {
        "participant": [1, 1, 2, 3],
        "item": list("abaa"),
        "duration_ms": 200,
        "x": [5, 6, 7, 8],
        "y": 9,
    }
)
TRIALS = FIXATIONS[["participant", "item"]]


def make_study(**columns):
    """Create a study with one participant for each row of these participant columns."""
    participants = pd.DataFrame(columns).rename_axis("participant")
    fixations = pd.DataFrame({"participant": participants.index, "x": participants.index})
    return Study.from_dataframes(fixations.assign(item="a", y=0), participants=participants)


def get_by_id(study, values):
    return pd.Series(values, study.participant_ids).sort_index().tolist()


def test_dataframes_equal_files(tmp_path):
    frames = {
        path.stem: pd.read_csv(path, dtype={"participant": str}, keep_default_na=False)
        for path in write_study(tmp_path).glob("*.csv")
    }
    frames["fixations"] = frames["fixations"].rename(columns={"start_ms": "Start (ms)"})
    frames["fixations"].loc[3, "y"] = 30.333333333333332  # read_csv does not round-trip
    study = Study.from_dataframes(**frames, screen=(800, 600), config=Config(name="Größe"))
    assert_same(study, load_study(tmp_path))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"trials": TRIALS.assign(correct=[1, 2, 1, 2])}, "trials, row 1, column correct: '2'"),
        ({"trials": TRIALS.assign(item="a", correct=[1, 0, 1, 1])}, "rows 0 and 1.*on correct"),
        ({"trials": TRIALS.assign(participant=list("wxyz"))}, "no participant here"),
        ({"fixations": FIXATIONS.assign(x=[1, np.inf, 2, 3])}, "row 1, column x.*infinite"),
        ({"fixations": FIXATIONS.assign(x=[1, "left", 2, 3])}, "row 1, column x.*not a number"),
        ({"fixations": FIXATIONS.assign(item=["a", None, "a", " "])}, "row 1.*names no item"),
        ({"fixations": FIXATIONS.drop(columns="y")}, "fixations has no column y"),
        ({"fixations": "fixations.csv"}, "must be a pandas DataFrame; got str"),
        ({"aois": pd.DataFrame({"item": ["a"], "aoi": "b", "role": "goal"})}, "column role"),
        ({"screen": (800, 0)}, "screen must be"),
    ],
)
def test_invalid_dataframes(arguments, message):
    with pytest.raises(InputError, match=message):
        Study.from_dataframes(**{"fixations": FIXATIONS} | arguments)


def test_assemble_validates():
    with pytest.raises(InputError, match="not an outcome"):
        assemble(Tables(FIXATIONS, TRIALS.assign(correct=2)))


def test_warning_points_at_caller():
    with pytest.warns(DataQualityWarning, match="seconds") as warnings:
        Study.from_dataframes(FIXATIONS.assign(duration_ms=[0.2, 0.3, 0.2, 0.4]))
    assert warnings[0].filename == __file__


def test_study_is_immutable():
    fixations = FIXATIONS.astype({"x": float})
    participants = pd.DataFrame({"participant": [1, 2, 3], "iq": [90.0, 100, 110]})
    study = Study.from_dataframes(fixations, TRIALS.assign(correct=True, block="b"), participants)
    fixations.loc[0, "x"] = participants.loc[0, "iq"] = 0
    measures = study.measures
    measures.loc["1", "iq"] = 0
    with pytest.warns(pd.errors.ChainedAssignmentError):
        study.measures["iq"] = 0
    assert (study.gaze.x.min(), study.measures["iq"].min()) == (5, 90)

    outcomes = np.zeros((3, 2))
    replaced = replace(study, outcomes=outcomes)
    outcomes += 1
    assert not replaced.outcomes.any()
    for owner in (study, replaced, study.select("item=a")):
        arrays = [owner.scores, owner.tracking_ratio, owner.blocks.codes, owner.gaze.trial_index]
        arrays += [*vars(owner).values(), *vars(owner.gaze).values()]
        assert not any(a.flags.writeable for a in arrays if isinstance(a, np.ndarray))


def test_text_columns():
    study = make_study(
        sex=["m", "F", "f"] * 5,
        consent=[True, False, True] * 5,
        dose=["mg 10", "mg 5", "none", "mg 20", "NA"] * 3,
        born=[f"2001-02-{day:02}" for day in range(1, 16)],
    )
    levels = {name: list(column.cat.categories) for name, column in study.groups.items()}
    assert levels == {
        "sex": ["F", "m"],
        "consent": ["False", "True"],
        "dose": ["mg 5", "mg 10", "mg 20", "none"],
    }
    assert study.measures.loc["0"].to_dict() == {"sex": 1, "consent": 1}
    assert len(study.get_participant_labels("born").names) == 15
    assert (
        "dose"
        in study.select_participants((study.groups["dose"].cat.codes >= 2).to_numpy()).measures
    )


@pytest.mark.parametrize("cells", [("1", "2", "1O"), ("1 200", "1 450"), ("12 ms", "15 ms")])
def test_malformed_numbers_are_not_levels(cells):
    with pytest.raises(InputError, match=r"column m: .* is not a number"):
        make_study(m=cells)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([4, -99, 5, 7, 3], [-99]),
        ([101, 96, 999, 110, 99], [999]),
        ([300, 2000, -999, 750], [-999]),
        ([1, 2, 5, 99, -9], [-9, 99]),
        ([-1.2, 0.3, 0.8, -99], [-99]),
        ([95, 97, 96, 99], []),
        ([450, 620, 999, 510], []),
        ([-120, 40, -99, 15, -9], []),
    ],
)
def test_find_missing_codes(values, expected):
    assert find_missing_codes(pd.Series(values)) == expected


@pytest.mark.parametrize(
    ("config", "expected"),
    [("", [4, 5, 7]), ("span = []", [-99, 4, 5, 7]), ("Span = [7, -99]", [4, 5])],
)
def test_missing_codes_are_not_scores(tmp_path, config, expected):
    participants = "participant,span\n007,-99\nNA,4\nx,5\ny,7\n"
    write_study(tmp_path, participants=participants, study=f"[missing_codes]\n{config}")
    study = load_study(tmp_path)
    assert sorted(study.measures["span"].dropna()) == expected
    assert any("-99 is taken for a missing code" in note for note in study.notes) == (not config)


def test_find_identifier_columns():
    rng = np.random.default_rng(0)
    identifiers = {
        "student_number": rng.permutation(900)[:30],
        "subjectID": rng.permutation(900)[:30],
        "reference": rng.integers(10**7, 10**8, 30),
        "sequence": rng.permutation(30) + 1,
        "contact": [f"user{n}@example.org" for n in range(30)],
    }
    measures = {
        "age": rng.integers(18, 80, 30),
        "number_series": rng.permutation(900)[:30],
        "picture_naming": rng.permutation(900)[:30],
        "total_time_ms": rng.integers(10**5, 10**6, 30),
        "valid": rng.random(30),
        "site": ["a", "b", "c"] * 10,
    }
    assert set(find_identifier_columns(make_study(**identifiers, **measures))) == set(identifiers)


def test_points_are_outcomes_unless_correct_exists():
    trials = TRIALS.assign(points=[0.5, 2, 1, np.nan])
    study = Study.from_dataframes(FIXATIONS, trials)
    assert study.is_graded
    np.testing.assert_array_equal(get_by_id(study, study.scores), [2.5, 1, np.nan])
    study = Study.from_dataframes(FIXATIONS, trials.assign(correct=1))
    assert not study.is_graded and study.trial_variables["points"].names == ("0.5", "1", "2")


def test_stated_tracking_ratio_takes_precedence():
    trials = TRIALS.assign(rt_ms=[1000, 3000, np.nan, 1000], tracking_ratio=[1, 0.6, 0.9, np.nan])
    study = Study.from_dataframes(FIXATIONS, trials)
    assert get_by_id(study, study.tracking_ratio) == pytest.approx([0.7, 0.9, 0.2])


def test_previously_ignored_content_still_opens(tmp_path):
    trials = (
        "participant,item,correct,points,tracking_ratio,date,date,\n"
        '007,b,1,"0,0 1,1",85,May,1,x\n007,b,1,,85,June,1,x\nNA,b,0,,90,May,2,\n,,,,,checked,,\n'
    )
    participants = "participant,iq,remark\n007,100,late\n007,100,tired\nNA,90,fine\n"
    write_study(tmp_path, trials=trials, participants=participants)
    (tmp_path / "stimuli.csv").write_text("item,category\nb,indoor\n")
    study = load_study(tmp_path)
    assert get_by_id(study, study.scores) == [1, 0]
    for fragment in ("points is not used", "ratio is not used", "on remark", "stimuli.csv is not"):
        assert fragment in "\n".join(study.notes)


def test_extended_study_round_trip(tmp_path):
    tables = Tables(
        FIXATIONS.assign(start_ms=[100, 0, 50, 70]),
        TRIALS.assign(points=0.5, onset_ms=40, tracking_ratio=0.9, load=[2, 10, 2, 2], key="007"),
        pd.DataFrame({"participant": [1, 2, 3], "site": ["a, b", "c", "d"], "iq": [1, 2, 3]}),
        pd.DataFrame(
            {"item": "a", "aoi": "p", "left": [0, 7], "right": [6, 8], "end_ms": 90}
        ).assign(top=0, bottom=20),
        Config(screen=(80, 60), fixation_detection="By velocity.", missing_codes={"iq": (3,)}),
        stimuli=pd.DataFrame({"item": ["a"], "left": 1, "top": 2, "width": 30, "height": 40}),
    )
    expected = assemble(tables)
    for name, source in (("tables", tables), ("study", expected.to_tables())):
        save_study(source, tmp_path / name)
        study = load_study(tmp_path / name)
        assert_same(study, expected)
        assert study.is_graded and set(study.tracking_ratio) == {0.9}
        assert sorted(study.gaze.time_from_onset_ms) == [-40, 10, 30, 60]
        assert [labels.names for labels in study.trial_variables.values()] == [
            ("2", "10"),
            ("007",),
        ]
        assert study.get_stimulus_box("a") == (1, 2, 30, 40)


def locate_fixations(aoi_rows, x, **columns):
    aois = pd.DataFrame(aoi_rows).assign(item="i", top=lambda t: t["left"] * 0)
    aois["bottom"] = aois["top"] + 10
    fixations = pd.DataFrame({"participant": "p", "item": "i", "x": x, "y": 5, **columns})
    study = assemble(Tables(fixations, aois=aois))
    return study, study.fixations["aoi"].astype(object).fillna("").tolist()


def test_multipart_aoi():
    rows = {"aoi": ["eyes", "eyes", "nose"], "left": [0, 20, 25], "right": [10, 30, 40]}
    study, names = locate_fixations(rows | {"role": [None, "target", None]}, [5, 15, 22, 27])
    assert names == ["eyes", "", "eyes", "nose"]  # the nose is smaller than both eyes together
    assert study.fixations["role"].tolist() == ["target", "other", "target", "other"]


def test_participant_rows_replace_or_inherit_all_parts():
    rows = {
        "aoi": "eyes",
        "left": [0, 20, 40],
        "right": [10, 30, 50],
        "participant": [None, None, "p"],
    }
    assert locate_fixations(rows, [5, 25, 45])[1] == ["", "", "eyes"]
    rows |= {"left": [0, 20, None], "right": [10, 30, None]}
    assert locate_fixations(rows, [5, 25, 45])[1] == ["eyes", "eyes", ""]


def test_timed_aoi_is_stable_under_selection():
    rows = {
        "aoi": "ball",
        "left": [0, 60],
        "right": [20, 80],
        "start_ms": [0, 1000],
        "end_ms": [1000, 2000],
    }
    times = {"start_ms": [1100, 2100, 2500, 3100], "duration_ms": [60, 300, 300, 300]}
    study, names = locate_fixations(rows, [10, 10, 70, 70], **times)
    assert names == ["ball", "", "ball", ""]
    assert study.select(min_duration_ms=100).gaze.aoi.tolist() == [-1, 0, -1]


@pytest.mark.parametrize(
    ("size", "orientation", "expected"),
    [
        ((100, 64), 1, (350, 268, 100, 64)),
        ((1600, 400), 1, (0, 200, 800, 200)),
        ((80, 60), 1, (0, 0, 800, 600)),
        ((80, 60), 6, (370, 260, 60, 80)),
    ],
)
def test_default_stimulus_box(tmp_path, size, orientation, expected):
    (write_study(tmp_path) / "stimuli").mkdir()
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.new("RGB", size).save(tmp_path / "stimuli" / "b.jpg", exif=exif)
    study = load_study(tmp_path)
    assert (study.get_stimulus_box("b"), study.get_stimulus_box("café")) == (expected, None)


def test_image_size_is_not_screen_for_off_image_gaze(tmp_path):
    (write_study(tmp_path, study="") / "stimuli").mkdir()
    Image.new("RGB", (64, 48)).save(tmp_path / "stimuli" / "b.png")
    assert load_study(tmp_path).gaze.screen is None
