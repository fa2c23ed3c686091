import os
import shutil

import numpy as np
import pytest
from PIL import Image

from gazedash.errors import InputError
from gazedash.study import (
    DataQualityWarning,
    compute_fingerprint,
    load_study,
    make_stimulus_file_name,
)
from tests.study.small import FILES, FORMS, assert_same, rewrite, write_study

pytestmark = pytest.mark.filterwarnings("ignore::gazedash.study.DataQualityWarning")

FIXATIONS = "participant,item,duration_ms,x,y\n"
AOIS = "item,aoi,role,left,top,right,bottom,shape,points\n"


def test_ids_are_text_and_cells_are_typed(tmp_path):
    study = load_study(write_study(tmp_path))
    participant_index, item = study.participant_ids.index("007"), study.items.index("b")
    assert sorted(study.participant_ids) == ["007", "NA"]
    assert study.outcomes[participant_index].tolist() == [0, 1]
    assert np.isnan(study.outcomes[1 - participant_index, item])
    assert study.responses.names == ("NA", "größe", "left")
    assert study.measures.loc["007"].to_dict() == {"iq": 101.5, "group": 1}
    assert study.notes == ("participants.csv: group is coded old = 0, young = 1.",)


@pytest.mark.parametrize("form", FORMS)
def test_file_formats_give_identical_study(tmp_path, form):
    clean = load_study(write_study(tmp_path / "clean"))
    assert_same(load_study(rewrite(write_study(tmp_path / "other"), form)), clean)


@pytest.mark.parametrize("form", ["decimal commas", "UTF-16"])
@pytest.mark.slow
def test_real_study_in_other_formats(tmp_path, shared, form):
    source = shared / "studies" / "math-questions"
    copy = shutil.copytree(source, tmp_path / "copy", copy_function=shutil.copyfile)
    assert_same(load_study(rewrite(copy, form)), load_study(source))


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"fixations": None}, "has no fixations.csv.*gazedash import"),
        ({"fixations": ""}, "fixations.csv is empty"),
        ({"fixations": "subject,item,x,y\n1,b,2,3\n"}, "no column participant.*subject, item"),
        ({"fixations": "participant,item,x\n007,b,2\n"}, "fixations.csv has no column y"),
        ({"fixations": "participant,item,z\n007,b,2\n"}, "needs the columns x and y, or"),
        ({"fixations": FIXATIONS + "007,b,1,2,3\n007,b,abc,2,3\n"}, "row 3, column duration_ms"),
        ({"fixations": FIXATIONS + "007,b,1,2,3\nTotal,,1,2,3\n"}, "row 3, column item: an empty"),
        ({"fixations": FIXATIONS + "007,b,0,2,3\n"}, "no usable fixation"),
        ({"trials": "participant,item,correct\n007,b,2\n"}, "row 2, column correct: '2'.*1 or 0"),
        (
            {"trials": "participant,item,correct\n007,b,1\nNA,b,1\n007,b,0\n"},
            r"trials.csv, rows 2 and 4: .* disagree on correct \(1 and 0\)",
        ),
        ({"trials": "participant,item,correct\n7,b,1\n"}, "row 2: no participant.*'7' the '007'"),
        ({"trials": "participant,item,correct\n007,q1,1\n"}, r"no item here \(q1\)"),
        ({"participants": "participant,iq\n007,1\n007,2\n"}, "rows 2 and 3.*disagree on iq"),
        ({"participants": "participant,iq\n007,100\nNA,1O1\n"}, "row 3, column iq: '1O1'"),
        ({"participants": "participant,iq,iq\n007,1,2\n"}, "2 columns are called iq"),
        ({"aois": AOIS + "b,a,goal,0,0,1,1,,\n"}, "row 2, column role: 'goal'.*question, target"),
        ({"aois": AOIS + "b,a,,0,0,1,1,star,\n"}, "column shape: 'star'"),
        ({"aois": AOIS + "b,a,,50,0,20,9,,\n"}, "row 2, column right.*not more than left"),
        ({"aois": AOIS + "b,a,,0,0,,9,,\n"}, "column right: an empty cell leaves the outline"),
        ({"aois": AOIS + "b,a,,,,,,polygon,\n"}, "no corners"),
        ({"aois": AOIS + 'b,a,,,,,,,"0,0 1,1 2,2"\n'}, "is not a polygon"),
        ({"aois": AOIS + 'b,a,,,,,,,"0,0 1,x 2"\n'}, "is not a polygon"),
        ({"aois": AOIS + "b,a,target,,,,,,\nb,a,other,,,,,,\n"}, "rows 2 and 3.*disagree on role"),
        ({"aois": AOIS + "zzz,a,,0,0,1,1,,\n"}, "aois.csv, row 2: no item"),
        ({"study": "name = Pilot"}, "study.toml: .*line 1.*quotes"),
        ({"study": 'screen = "1920x1080"'}, r"study.toml, screen: .*screen = \[1920, 1080\]"),
        ({"study": 'lower_is_better = ["iqq"]'}, "no measure 'iqq'. Did you mean iq"),
        ({"study": 'lower_is_better = ["score"]'}, "score is computed"),
        ({"study": '[groups]\na = ["age"]'}, "groups.a: there is no measure 'age'"),
        ({"study": '[factors]\niq = ["iq", "group"]'}, "iq already names a measure"),
        ({"study": '[factors]\ng = ["iq", "h"]\nh = ["iq", "g"]'}, "made of itself"),
        ({"study": '[factors]\ng = ["iq"]'}, "factors.g: list 2 or more"),
        ({"study": '[exclusions]\nparticipants = ["7"]'}, "no participant '7'.*'007'"),
        ({"study": "[exclusions]\nparticipants = [7]"}, r'participants = \["007"\]'),
        ({"study": "[analysis]\nk = 0"}, "study.toml: The setting k cannot be 0"),
        ({"study": "[analysis]\nkay = 3"}, "study.toml: .*kay"),
        ({"study": '[analysis]\nmeasure = "age"'}, "analysis.measure: there is no measure"),
    ],
)
def test_invalid_input_messages(tmp_path, overrides, message):
    with pytest.raises(InputError, match=message):
        load_study(write_study(tmp_path, **overrides))


@pytest.mark.parametrize(
    ("overrides", "note"),
    [
        ({"participants": "participant,iq\nNA,1\n7,2\n"}, "row 3: no fixations for 1 participant"),
        ({"participants": "participant,iq\nNA,1\n7,2\n"}, "Is '7' the '007' of fixations.csv?"),
        ({"participants": "participant,iq,age\nNA,1,2\n007,2,3\n007,2,3\n3,1\n"}, "fewer cells"),
        ({"trials": FILES["trials.csv"].replace(",two,8", ",Two.,8")}, "count as two blocks"),
        ({"study": "scren = [1, 2]"}, "scren is not used. Did you mean screen?"),
        ({"fixations": "participant,item,duration,x,y\n007,b,9,5,5\n"}, "rename it duration_ms"),
        ({"fixations": FIXATIONS + "007,b,0.2,5,5\n007,b,0.3,5,5\n"}, "Are they seconds?"),
        ({"fixations": FIXATIONS + "007,b,200,0.5,0.5\n"}, "look like fractions"),
        ({"fixations": FILES["fixations.csv"] + "NA,b,0,80,-5.5,700\n"}, "1 row repeats another"),
        ({"fixations": "participant,item,aoi\n007,b,Wedge\n"}, "Is 'Wedge' the 'wedge'"),
    ],
)
def test_quality_warnings(tmp_path, overrides, note):
    with pytest.warns(DataQualityWarning) as warnings:
        study = load_study(write_study(tmp_path, **overrides))
    messages = [str(warning.message) for warning in warnings]
    assert note in "\n".join(messages)
    assert set(messages) <= set(study.notes)
    assert {warning.filename for warning in warnings} == {__file__}


def test_score_column_is_renamed_only_with_outcomes(tmp_path):
    files = {"participants": "participant,score\n007,5\n", "study": 'lower_is_better = ["score"]'}
    study = load_study(write_study(tmp_path / "a", **files))
    assert list(study.measures) == list(study.config.lower_is_better) == ["score_recorded"]
    assert list(load_study(write_study(tmp_path / "b", trials=None, **files)).measures) == ["score"]


def test_config_matches_headers_in_any_case(tmp_path):
    directory = write_study(tmp_path, participants="Participant,D Prime\n007,5\n")
    (directory / "study.toml").write_text('lower_is_better = ["d_prime"]', encoding="utf-16")
    assert load_study(directory).config.lower_is_better == ("D Prime",)


def write_image(path, size=(64, 48)):
    path.parent.mkdir(exist_ok=True)
    Image.new("RGB", size).save(path)
    return path


def test_stimulus_matching_and_inferred_screen(tmp_path):
    files = {
        "a": "a.png",
        "a#2": "a.png",
        "B.bmp": "b.JPG",
        "http://x/y?z": make_stimulus_file_name("http://x/y?z", ".png"),
        "c:d": "c_d.png",
        "..": make_stimulus_file_name("..", ".png"),
        "é" * 300: make_stimulus_file_name("é" * 300, ".png"),
    }
    rows = "".join(f"p,{item},1,2,3\n" for item in [*files, "none"])
    (tmp_path / "fixations.csv").write_text(FIXATIONS + rows, encoding="utf-8")
    for name in files.values():
        write_image(tmp_path / "stimuli" / name)
    study = load_study(tmp_path)
    assert {item: path.name for item, path in study.stimuli.items()} == files
    assert study.gaze.screen == (64, 48)
    write_image(tmp_path / "stimuli" / "none.png", (10, 10))
    assert load_study(tmp_path).gaze.screen is None


def test_external_and_invalid_images_are_ignored(tmp_path):
    outside = write_image(tmp_path / "private" / "b.png")
    directory = write_study(tmp_path / "study")
    (directory / "stimuli").symlink_to(outside.parent)
    assert load_study(directory).stimuli == {}
    (directory / "stimuli").unlink()
    (directory / "stimuli").mkdir()
    (directory / "stimuli" / "b.png").symlink_to(outside)
    (directory / "stimuli" / "café.png").write_text("<svg/>")
    study = load_study(directory)
    assert study.stimuli == {}
    assert "b.png, café.png not used" in study.notes[0]


def test_fingerprint_tracks_study_files(tmp_path):
    fingerprints = [compute_fingerprint(write_study(tmp_path))]
    load_study(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    assert compute_fingerprint(tmp_path) == fingerprints[0]

    def edit_preserving_size_and_mtime():
        before = (file := tmp_path / "trials.csv").stat()
        (replacement := tmp_path / "replacement").write_bytes(
            file.read_bytes().replace(b"900", b"901")
        )
        os.utime(replacement, ns=(before.st_atime_ns, before.st_mtime_ns))
        replacement.replace(file)

    for edit in (
        edit_preserving_size_and_mtime,
        (tmp_path / "aois.csv").unlink,
        lambda: write_image(tmp_path / "stimuli" / "b.png"),
    ):
        edit()
        fingerprints.append(compute_fingerprint(tmp_path))
    assert len(set(fingerprints)) == 4
