import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from PIL import Image

from gazedash.cli import main
from gazedash.errors import InputError
from gazedash.readers.updates import versions
from gazedash.readers.updates.plan import Update, plan_update
from gazedash.study import load_study, read_aois
from tests.readers import exports
from tests.readers.exports import write_files
from tests.readers.test_samples import make_sample_table

STUDY = Path("study")
AOIS = "item,aoi,role,left,top,right,bottom,points,remark\n"
AOIS += 'a,box,target,0,0,960,540,,drawn\nb,corner,,,,,,"0,0 1920,0 0,1080",\n'
USER_FILES = {
    "fixations.csv": "Pilot, March\nParticipant;item;x;y;pupil\n007;a;1,5;2;3,25\nNA;a;4;5;n/a\n",
    "participants.csv": "participant;span;score;;note\n007;1,5;3;x;late\nNA;NA;4;y;\n",
    "trials.csv": "participant,item,correct,remark\n007,a,yes,ok\nNA,a,no,\n",
    "study.toml": '# Ours.\nscreen = [10, 10]\n[exclusions]\nparticipants = ["NA"]\n',
    "notes/lab.txt": "Keep me.",
}


@pytest.fixture(autouse=True)
def enter_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_import(*arguments, exit_code=0):
    result = CliRunner().invoke(main, ["import", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.output


def update_study(*arguments, exit_code=0):
    return run_import(*arguments, "--into", STUDY, exit_code=exit_code)


def write_export(name, participants, seed=0, scale=1000):
    keys = [(participant, item) for participant in participants for item in "aaabbb"]
    table = pd.DataFrame(keys, columns=["participant", "word"])
    random = np.random.default_rng(seed)
    table[["x", "y"]] = (random.random((len(table), 2)) * scale).round(5)
    table["duration_ms"] = random.integers(100, 400, len(table))
    table["correct"] = (table["word"] == "a").astype(int)
    table.to_csv(name, index=False)
    return name


def create_study(*arguments, **options):
    export = write_export("first.csv", ["p1", "p2"], **options)
    run_import(export, "--column=item=word", "--out", STUDY, *arguments)


def read_files(include_hidden=False):
    paths = [path for path in STUDY.rglob("*") if path.is_file()]
    return {p: p.read_bytes() for p in paths if include_hidden or p.parts[1][0] != "."}


def assert_equal_studies(directory, expected_directory):
    actual, expected = (load_study(path, warn=False) for path in (directory, expected_directory))
    pd.testing.assert_frame_equal(actual.fixations, expected.fixations)
    pd.testing.assert_frame_equal(actual.measures, expected.measures)
    np.testing.assert_array_equal(actual.outcomes, expected.outcomes)


def test_update_equals_single_import_and_is_idempotent():
    create_study()
    write_files(Path(), {"iq.csv": "id,iq\np1,100\np3,90.5\np4,110\n"})
    arguments = write_export("second.csv", ["p3", "p4"], seed=1), "--measures=iq.csv"
    before = read_files()
    assert "Added: 2 participants (p3, p4)" in update_study(*arguments, "--dry-run")
    assert read_files(include_hidden=True) == before
    update_study(*arguments)
    run_import("first.csv", *arguments, "--column=item=word", "--out=expected")
    assert_equal_studies(STUDY, "expected")
    record = (STUDY / "import.txt").read_text("utf-8")
    assert record.index("People: 4") < record.index("second.csv") < record.index("first.csv")

    after = read_files(include_hidden=True)
    for repeated in arguments, ["first.csv"]:
        assert "Nothing changes" in update_study(*repeated)
    assert "has the gaze of p1" in update_study(write_export("renamed.csv", ["q1", "q2"]))
    assert read_files(include_hidden=True) == after
    update_study("--undo")
    assert read_files(include_hidden=True) == before
    assert "no change to undo" in update_study("--undo", exit_code=1)


def test_unused_content_is_preserved():
    write_files(STUDY, USER_FILES)
    files = {
        "new.csv": "participant,item,x,y,duration_ms\n9,a,6.25,7,200\n",
        "span.csv": "id,span\n9,2.5\n007,2\n",
    }
    write_files(Path(), files)
    update_study("new.csv", "--measures=span.csv")
    assert {path.name: content.decode() for path, content in read_files().items()} | {
        "import.txt": ""
    } == {
        "fixations.csv": 'Pilot, March\nParticipant,item,x,y,pupil\n007,a,1.5,2,"3,25"\n'
        "NA,a,4,5,n/a\n9,a,6.25,7,\n",
        "participants.csv": "participant,span,score,,note\n007,2,3,x,late\nNA,NA,4,y,\n9,2.5,,,\n",
        "trials.csv": USER_FILES["trials.csv"],
        "study.toml": USER_FILES["study.toml"],
        "lab.txt": "Keep me.",
        "import.txt": "",
    }
    update_study("--remove-participant=NA", "--remove-measure=span")
    study = load_study(STUDY, warn=False)
    assert sorted(study.participant_ids) == ["007", "9"] and not study.config.settings.exclude
    assert "span" not in study.measures and "# Ours." in (STUDY / "study.toml").read_text()
    assert (STUDY / "trials.csv").read_text() == "participant,item,correct,remark\n007,a,yes,ok\n"


@pytest.mark.parametrize("positions", ["fractions", "fractions-up", "center-height", "pixels"])
def test_screen_correction_equals_import_with_that_screen(positions):
    create_study(f"--positions={positions}", "--screen=1920x1080", scale=1)
    (STUDY / "aois.csv").write_text(AOIS)
    hits = load_study(STUDY, warn=False).fixations.set_index("duration_ms")["aoi"].sort_index()
    update_study("--screen=1280x1024")
    flags = "--column=item=word", f"--positions={positions}", "--screen=1280x1024"
    run_import("first.csv", *flags, "--out=expected")
    actual, expected = (pd.read_csv(Path(name, "fixations.csv")) for name in (STUDY, "expected"))
    pd.testing.assert_frame_equal(actual, expected, atol=1e-8, rtol=0)
    study = load_study(STUDY, warn=False)
    assert study.gaze.screen == (1280, 1024)
    assert study.fixations.set_index("duration_ms")["aoi"].sort_index().equals(hits)
    assert pd.read_csv(STUDY / "aois.csv")["remark"][0] == "drawn"
    assert "Nothing changes" in update_study("first.csv", f"--positions={positions}")


def test_mixed_units_need_an_answer_to_correct_the_screen():
    create_study(scale=1)
    update_study(write_export("pixels.csv", ["p3"], seed=1))
    assert "--stored-positions" in update_study("--screen=800x600", exit_code=1)


@pytest.mark.parametrize(
    ("answer", "item_count", "is_replaced"),
    [("keep", 2, False), ("replace", 2, True), ("repeat", 4, False)],
)
def test_conflicting_trials_need_an_answer(answer, item_count, is_replaced):
    create_study()
    export = write_export("again.csv", ["p2"], seed=5)
    assert "--existing-trials" in update_study(export, exit_code=1)
    update_study(export, f"--existing-trials={answer}")
    table = pd.read_csv(STUDY / "fixations.csv").query("participant == 'p2'")
    expected = pd.read_csv(export if is_replaced else "first.csv").query("participant == 'p2'")
    assert table["x"].tolist()[:6] == expected["x"].tolist() and len(table) == 3 * item_count
    assert np.isfinite(load_study(STUDY, warn=False).outcomes).sum() == 2 + item_count
    assert "Nothing changes" in update_study(export, f"--existing-trials={answer}")


def test_similar_ids_need_an_answer():
    create_study()
    export = write_export("upper.csv", ["P1", "P2"])
    assert "'P1' as 'p1'" in update_study(export, exit_code=1)
    assert "Nothing changes" in update_study(export, "--match-ids")


def test_aoi_column_must_match_the_study():
    create_study()
    table = pd.read_csv(write_export("hits.csv", ["p3"], seed=1)).assign(aoi="face")
    table.to_csv("hits.csv", index=False)
    update_study("hits.csv")
    assert not load_study(STUDY, warn=False).has_aoi_column
    shutil.rmtree(STUDY)
    run_import("hits.csv", "--column=item=word", "--out", STUDY)
    assert "--use-outlines" in update_study("first.csv", exit_code=1)
    update_study("first.csv", "--use-outlines")
    assert pd.read_csv(STUDY / "fixations.csv")["aoi_recorded"].count() == 6


def test_export_aois_that_differ_become_participant_rows():
    def make_asc(left, x):
        area = f"!V IAREA RECTANGLE 1 {left} 0 {left + 100} 100 face"
        lines = exports.make_asc().replace("750", str(x)).splitlines(keepends=True)
        return "".join(
            line + (f"MSG {line.split()[1]} {area}\n" if "TRIALID" in line else "")
            for line in lines
        )

    write_files(Path(), {"a.asc": make_asc(0, 750), "b.asc": make_asc(0, 760)})
    write_files(Path(), {"c.asc": make_asc(300, 770)})
    run_import("a.asc", "--out", STUDY)
    before = (STUDY / "aois.csv").read_bytes()
    assert "Added: 1 participant" in update_study("b.asc")
    assert (STUDY / "aois.csv").read_bytes() == before
    assert "--differing-aois" in update_study("c.asc", exit_code=1)
    update_study("c.asc", "--differing-aois=add")
    rows = read_aois(STUDY).query("aoi == 'face'").fillna({"participant": ""})
    assert dict(zip(rows["participant"], rows["left"], strict=True)) == {"": 0, "c": 300}


def test_images_are_replaced_and_positioned_without_distortion(tmp_path):
    create_study("--screen=1000x800")
    Image.new("RGB", (400, 200)).save("a.png")
    Image.new("RGB", (100, 100)).save("a.jpg")
    Image.new("RGB", (100, 100)).save("b.gif")
    assert "not PNG or JPEG: b.gif" in update_study("a.png", "--stimuli=b.gif")
    assert "Nothing changes" in update_study("--stimuli=a.png")
    plan_update(STUDY, Update(image_positions={"a": (10, 20, 600)}), tmp_path / "scratch").commit()
    assert load_study(STUDY, warn=False).get_stimulus_box("a") == (10, 20, 600, 300)
    before = read_files()
    update_study("--stimuli=a.jpg")
    assert [path.name for path in (STUDY / "stimuli").iterdir()] == ["a.jpg"]
    assert load_study(STUDY, warn=False).get_stimulus_box("a") == (160, 20, 300, 300)
    update_study("--undo")
    assert read_files() == before


def test_defaults_and_measure_groups_are_saved():
    write_files(Path(), {"m.csv": "id,iq,age,family\np1,100,8,f\np2,90,9,g\n"})
    create_study("--measures=m.csv")
    defaults = ["--default=k=7", "--default=exclude=p2", "--default=cluster_column=family"]
    update_study(*defaults, "--measure-group=basic=iq,age")
    config = load_study(STUDY, warn=False).config
    settings = config.settings
    assert (settings.k, settings.exclude, settings.cluster_column) == (7, ("p2",), "family")
    assert config.groups == {"basic": ("iq", "age")}
    before = read_files()
    for flag in ("--default=k=0", "--default=covariates=height", "--measure-group=basic=height"):
        update_study(flag, exit_code=1)
    assert read_files() == before


def test_read_only_file_blocks_the_whole_update():
    create_study()
    (STUDY / "trials.csv").chmod(0o444)
    before = read_files(include_hidden=True)
    assert "read-only" in update_study("--remove-participant=p1", exit_code=1)
    assert read_files(include_hidden=True) == before


@pytest.mark.parametrize("is_killed", [False, True])
def test_interrupted_commit_is_rolled_back(monkeypatch, is_killed):
    create_study()
    update_study("--name=Renamed")
    before, move_file, calls = read_files(include_hidden=True), versions._move_file, []

    def fail_second_move(*arguments):
        calls.append(arguments)
        if len(calls) == 2:
            raise OSError(28, "No space left on device")
        move_file(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(versions, "_move_file", fail_second_move)
        if is_killed:
            patch.setattr(versions, "_restore_version", lambda *_: None)
        assert "No space left" in update_study("--remove-participant=p1", exit_code=1)
    if is_killed:
        assert "interrupted" in update_study("--name=Other", exit_code=1)
        update_study("--undo")
    assert read_files(include_hidden=True) == before


def test_undo_keeps_later_edits():
    create_study(scale=1)
    update_study("--remove-participant=p1")
    (STUDY / "aois.csv").write_text(AOIS)
    update_study("--undo")
    assert (STUDY / "aois.csv").read_text() == AOIS
    update_study("--screen=800x600")
    (STUDY / "aois.csv").write_text(AOIS.replace("box", "renamed"))
    assert "aois.csv changed after" in update_study("--undo", exit_code=1)


def test_stale_plan_is_not_committed(tmp_path):
    create_study()
    plan = plan_update(STUDY, Update(removed_participants=("p1",)), tmp_path / "scratch")
    update_study(write_export("second.csv", ["p3"], seed=1))
    with pytest.raises(InputError, match="changed elsewhere"):
        plan.commit()


def test_detection_options_are_inherited():
    for name, offset in (("p1", 0), ("p2", 30)):
        table = make_sample_table().assign(participant=name)
        table.assign(x=table["x"] + offset).to_csv(f"{name}.csv", index=False)
    flags = "--screen=1920x1080", "--screen-mm=380x300", "--velocity-threshold=80"
    run_import("p1.csv", *flags, "--out", STUDY)
    update_study("p2.csv")
    run_import("p1.csv", "p2.csv", *flags, "--out=expected")
    assert_equal_studies(STUDY, "expected")
    assert (STUDY / "study.toml").read_bytes() == Path("expected", "study.toml").read_bytes()


def test_outcomes_and_answer_key_replace_stored_values():
    create_study()
    files = {"r.csv": "participant,a,b\np1,A,A\np2,B,A\n", "key.csv": "item,key\na,B\nb,A\n"}
    write_files(Path(), files | {"points.csv": "participant,item,points\np1,a,2.5\np2,a,1\n"})
    output = update_study("--outcomes=r.csv", "--key=key.csv")
    assert "trials.csv, correct: 3 values replaced." in output
    assert pd.read_csv(STUDY / "trials.csv")["correct"].tolist() == [0, 1, 1, 1]
    assert "trials.csv, correct: removed." in update_study("--outcomes=points.csv")
    assert sorted(load_study(STUDY, warn=False).scores) == [1, 2.5]
    assert "Nothing changes" in update_study("--outcomes=points.csv")


def test_outcome_of_a_trial_without_fixations_is_added():
    create_study()
    files = {
        "other/fixations.csv": "participant,item,duration_ms,x,y\np3,a,200,1,2\n",
        "other/trials.csv": "participant,item,correct\np3,a,1\np3,b,1\n",
    }
    write_files(Path(), files)
    update_study("other")
    assert sorted(load_study(STUDY, warn=False).scores) == [1, 1, 2]


def test_group_with_one_level_among_the_added_participants_is_kept():
    write_files(Path(), {"g1.csv": "id,group\np1,ASD\np2,TD\n", "g2.csv": "id,group\np3,TD\n"})
    create_study("--measures=g1.csv")
    update_study(write_export("second.csv", ["p3"], seed=1), "--measures=g2.csv")
    assert load_study(STUDY, warn=False).groups.loc["p3", "group"] == "TD"
