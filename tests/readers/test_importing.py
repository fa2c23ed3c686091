import pytest

from gazedash.errors import InputError
from gazedash.readers import merge, sources
from gazedash.study import load_study
from tests.readers import exports
from tests.readers.exports import build_draft, get_column, make_png, make_zip, write_files
from tests.study.small import FILES, assert_same, write_study


def test_mixed_directory(tmp_path):
    files = {
        "User 1_all_gaze.csv": exports.make_gazepoint(),
        "User 1_fixations.csv": exports.make_gazepoint(),
        "more.zip": make_zip({"User 2_fixations.csv": exports.make_gazepoint()}),
        "pictures/cat.png": make_png((500, 400)),
        "scores.csv": "participant,iq\nUser 1,100\n",
        "film.avi": b"RIFF\x00\x00\x00\x00\x81\x8d",
        ".DS_Store": b"\0",
    }
    draft = build_draft(tmp_path, write_files(tmp_path / "data", files))
    assert sorted(file.name for file in draft.skipped_files) == ["film.avi", "scores.csv"]
    assert draft.excluded == {"that another file holds too": 7}
    study = draft.save(tmp_path / "study", "Pilot")
    assert (study.name, sorted(study.participant_ids), study.gaze.screen) == (
        "Pilot",
        ["User 1", "User 2"],
        (500, 400),
    )
    assert sorted(study.stimuli) == ["cat.png", "cat.png#2"]
    assert all(file.exists() for file in study.stimuli.values())
    assert get_column(draft, "x")[1] == 375


@pytest.mark.parametrize(
    ("names", "export", "participants"),
    [
        (["a/data.asc", "b/data.asc"], exports.make_asc, [*"ab"]),
        (
            ["a/exports/000/fixations.csv", "b/exports/001/fixations.csv"],
            exports.make_pupil_core,
            [*"ab"],
        ),
        (
            ["a/000/exports/000/fixations.csv", "b/000/exports/000/fixations.csv"],
            exports.make_pupil_core,
            ["a 000", "b 000"],
        ),
    ],
)
def test_equal_file_names_use_directory(tmp_path, names, export, participants):
    directory = write_files(tmp_path, dict.fromkeys(names, export()))
    assert sorted(build_draft(tmp_path, directory).study.participant_ids) == participants


def test_ambiguous_file_names_question(tmp_path):
    names = ["young/01.asc", "young/02.asc", "old/01.asc"]
    directory = write_files(
        tmp_path,
        {name: exports.make_asc().replace("750", f"75{n}") for n, name in enumerate(names)},
    )
    with pytest.raises(InputError, match="may or may not be one participant"):
        build_draft(tmp_path, directory)
    for column, participants in (("file name", 2), ("folder and file name", 3)):
        assert (
            len(
                build_draft(
                    tmp_path, directory, columns={"participant": column}
                ).study.participant_ids
            )
            == participants
        )


def test_duplicate_recording_keeps_longer(tmp_path):
    content = exports.make_gazepoint()
    without_one = "".join(row for row in content.splitlines(True) if ",0.6," not in row)
    files = {"p_all_gaze.csv": without_one, "p_fixations.csv": content}
    draft = build_draft(tmp_path, write_files(tmp_path, files))
    assert sorted(draft.study.items) == ["cat.png", "cat.png#2", "dog.png"]
    assert len(draft.tables.fixations) == len(exports.FIXATIONS)


@pytest.mark.parametrize(("second", "items"), [("ABA", ("a",)), ("AAB", ("a", "a#2"))])
def test_aoi_only_duplicates_require_equality(tmp_path, second, items):
    files = {
        name: "participant,item,aoi\n" + "".join(f"p,a,{aoi}\n" for aoi in sequence)
        for name, sequence in (("1.csv", "ABA"), ("2.csv", second))
    }
    assert build_draft(tmp_path, write_files(tmp_path, files)).study.items == items


def test_skipped_items(tmp_path):
    directory = write_files(tmp_path, {"p.asc": exports.make_asc()})
    draft = build_draft(tmp_path, directory, skipped_items=("cat.png",))
    assert (draft.study.items, draft.excluded["on items that you left out"]) == (("dog.png",), 5)
    with pytest.raises(InputError, match="no item cow"):
        build_draft(tmp_path, directory, skipped_items=("cow",))


def test_zipped_study_round_trip(tmp_path):
    files = {f"pilot/{name}": text for name, text in FILES.items()}
    files |= {"pilot/stimuli/b.png": make_png((800, 600)), "pilot/README": "Ours", "__MACOSX/x": ""}
    write_files(tmp_path, {"study.zip": make_zip(files)})
    study = build_draft(tmp_path, tmp_path / "study.zip").save(tmp_path / "new")
    assert_same(study, load_study(write_study(tmp_path / "plain")))
    assert list(study.stimuli) == ["b"]
    assert (tmp_path / "new" / "README").read_text() == "Ours"


@pytest.mark.parametrize(
    "name", ["../x.csv", "a/../../x.csv", "..\\x.csv", "C:\\x.csv", "{}/x.csv"]
)
def test_zip_path_traversal_is_rejected(tmp_path, name):
    write_files(
        tmp_path,
        {"in/study.zip": make_zip({"p.asc": exports.make_asc(), name.format(tmp_path): "x"})},
    )
    with pytest.raises(InputError, match="points outside"):
        build_draft(tmp_path / "in", tmp_path / "in" / "study.zip")
    assert [file.name for file in tmp_path.rglob("*.*")] == ["study.zip"]


def test_damaged_zip(tmp_path):
    content = make_zip({"p.asc": exports.make_asc()})
    for damaged in (content[:-30], content[:60] + b"junk" + content[64:]):
        with pytest.raises(InputError, match="cannot be unpacked"):
            build_draft(tmp_path, write_files(tmp_path / "in", {"a.zip": damaged}) / "a.zip")


@pytest.mark.parametrize(
    ("module", "limit", "message"),
    [
        (sources, "MAX_EXTRACTED_BYTES", "unpacks to"),
        (sources, "MAX_FILE_BYTES", "limit for one file"),
        (sources, "MAX_FILES", "over 1 files"),
        (merge, "MAX_FIXATIONS", "over the limit"),
    ],
)
def test_limits(tmp_path, monkeypatch, module, limit, message):
    monkeypatch.setattr(module, limit, 1)
    write_files(
        tmp_path, {"a.zip": make_zip({"p.asc": exports.make_asc(), "q.asc": exports.make_asc()})}
    )
    with pytest.raises(InputError, match=message):
        build_draft(tmp_path, tmp_path / "a.zip")
