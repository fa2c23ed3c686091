"""Files that are easy to misread, each with its correct result and variants of its kind."""

import gzip

import numpy as np
import pandas as pd
import pytest

from gazedash.errors import InputError
from gazedash.readers.options import ColumnQuestion, OptionQuestion
from gazedash.tabular import text
from tests.readers import exports
from tests.readers.exports import build_draft, get_aois, get_column, make_png, write_files
from tests.study.small import CASES, FILES


@pytest.fixture
def read_case(tmp_path):
    return lambda name, **request: build_draft(tmp_path, CASES / name, **request)


def get_positions(draft):
    return draft.tables.fixations[["x", "y"]].to_numpy().tolist()


def make_event_table(column, labels):
    durations = (200, 40, 310, 120, 150)
    rows = [
        ("A", "a", n * 400, durations[n], label, 400 + n, 300) for n, label in enumerate(labels)
    ]
    return exports.format_table(f"participant|item|start|duration|{column}|x|y", rows, ",")


def test_other_events_are_excluded_and_counted(read_case):
    draft = read_case("event_column_camel.csv")
    assert get_column(draft, "duration_ms") == [200, 310, 150]
    assert draft.summary["Left out"] == "2 rows of other events (Saccade: 1, Blink: 1)"


@pytest.mark.parametrize(
    ("column", "labels"),
    [
        ("label", ["FIXA", "SACC", "FIXA", "PURS", "FIXA"]),
        ("Art", ["Fixation", "Sakkade", "Fixation", "Lidschlag", "Fixation"]),
        ("GazeEvent", "FSFBF"),
        ("eventType", ["fix", "other", "fix", "", "fix"]),
        ("isFixation", ["TRUE", "FALSE", "TRUE", "FALSE", "TRUE"]),
        ("is_saccade", "01010"),
    ],
)
def test_event_column_codings(read, column, labels):
    assert get_column(read(make_event_table(column, labels)), "duration_ms") == [200, 310, 150]


@pytest.mark.parametrize(
    ("column", "labels"), [("label", ["eyes", "nose"] * 2 + ["eyes"]), ("type", "11111")]
)
def test_other_columns_are_not_event_columns(read, column, labels):
    assert len(read(make_event_table(column, labels)).tables.fixations) == 5


def test_numeric_event_codes_question(read_case, read):
    with pytest.raises(OptionQuestion, match="--fixation-code 0") as error:
        read_case("event_codes_0_1.csv")
    assert list(error.value.candidates) == ["0", "1", "all"]
    for code, total in (("0", 660), ("all", 730)):
        draft = read_case("event_codes_0_1.csv", fixation_code=code)
        assert sum(get_column(draft, "duration_ms")) == total
    with pytest.raises(OptionQuestion, match="--fixation-code 1"):
        read(make_event_table("label", "12151"))
    with pytest.raises(InputError, match="no fixation code 7"):
        read_case("event_codes_0_1.csv", fixation_code="7")


def test_thousands_points_are_rejected(read_case):
    with pytest.raises(InputError, match=r"row 3, column duration_ms: '1\.250' is ambiguous"):
        read_case("thousands_points_fixations.csv")


def test_fixations_before_onset_are_excluded(read_case):
    draft = read_case("asc_onset")
    assert get_column(draft, "start_ms") == [30, 260]
    assert draft.excluded == {"before the stimulus onset": 2}
    assert draft.study.gaze.time_from_onset_ms.tolist() == [30, 260]


@pytest.mark.parametrize(
    ("onset", "offset", "options"),
    [
        ("1110 10 SYNCTIME", "1690 -10 blank_screen", {}),
        ("1112 SYNCTIME 12", "1700 BLANK_SCREEN", {}),
        ("1100 face on", "1700 KEY 3", {"onset_message": "face on", "offset_message": "key"}),
    ],
)
def test_straddling_fixations_are_cut(read, onset, offset, options):
    fixations = "".join(
        f"EFIX L {t} {t + 199} 200 50 60 900\n" for t in (700, 1000, 1300, 1600, 1900)
    )
    messages = f"MSG 600 BLANK_SCREEN\nMSG {onset}\nMSG {offset}\n"
    draft = read(f"MSG 490 TRIALID 1\nSTART 500 LEFT\n{fixations}{messages}END 2200\n", **options)
    assert get_column(draft, "start_ms") == [0, 200, 500]
    assert get_column(draft, "duration_ms") == [100, 200, 100]
    assert draft.excluded == {"before the stimulus onset": 1, "after the stimulus offset": 1}


def test_table_onset_column(read):
    rows = "".join(f"p,a,{start},0.2,50,60,1.1\n" for start in (0.7, 1.0, 1.3))
    draft = read("participant,item,start_s,duration_s,x,y,stimulus_onset\n" + rows)
    assert get_column(draft, "duration_ms") == [100, 200]
    assert draft.study.gaze.time_from_onset_ms.tolist() == [0, 200]


def test_message_offset_ends_trial(read_case):
    assert get_column(read_case("asc_offset"), "item") == ["1", "1", "2"]


def test_timed_interest_areas(read_case, tmp_path):
    assert get_aois(read_case("asc_timed_areas").save(tmp_path / "study")) == ["ball", "", "ball"]


def test_interest_area_moved_by_message(read):
    lines = [
        "MSG 990 TRIALID 1\nSTART 1000 LEFT\nMSG 1001 !V IAREA RECTANGLE 1 0 0 99 99 ball",
        "EFIX L 1100 1299 200 50 50 900\nEFIX L 1400 1599 200 550 50 900",
        "MSG 2000 !V IAREA RECTANGLE 1 500 0 599 99 ball",
        "EFIX L 2100 2299 200 50 50 900\nEFIX L 2400 2599 200 550 50 900\nEND 3000\n",
    ]
    assert get_aois(read("\n".join(lines)).study) == ["ball", "", "", "ball"]


def test_image_item_is_not_the_mask(read_case, read):
    columns = {"item": "IMGLOAD"}
    assert read_case("asc_two_images", columns=columns).study.items == ("cat.png", "dog.png")
    # A cross that comes first and is viewed longest is shared by the trials, as a mask is.
    content = (CASES / "asc_two_images" / "p1.asc").read_text()
    for time, name in ((10000, "cat"), (20000, "dog")):
        content = content.replace(
            f"{time + 2} !V IMGLOAD CENTER {name}", f"{time + 2} !V IMGLOAD CENTER cross"
        )
        content = content.replace(
            f"{time + 800} !V IMGLOAD FILL mask", f"{time + 500} !V IMGLOAD FILL {name}"
        )
    draft = read(content, columns=columns)
    assert get_column(draft, "item") == ["cat.png", "dog.png"]
    assert get_column(draft, "duration_ms") == [200, 200]


def test_different_images_under_one_trial_id_question(tmp_path):
    content = (CASES / "asc_two_images" / "p1.asc").read_text()
    swapped = content.replace("cat", "-").replace("dog", "cat").replace("-", "dog")
    with pytest.raises(ColumnQuestion, match="item=IMGLOAD"):
        build_draft(tmp_path, write_files(tmp_path, {"p.asc": content, "q.asc": swapped}))


def test_pupil_cloud_enrichments_are_items(read_case):
    fixations = read_case("cloud_two_enrichments").tables.fixations
    trials = set(zip(fixations["item"], fixations["participant"], strict=True))
    assert trials == {("poster", "P1"), ("shelf", "P1"), ("shelf", "P2")}


@pytest.mark.parametrize(
    ("name", "items"), [("NamelessTrial", ["1", "2"]), ("face", ["face (1)", "face (2)"])]
)
def test_ogama_items_follow_trial_id(read, name, items):
    content = (CASES / "ogama_nameless" / "fix.txt").read_text().replace("NamelessTrial", name)
    fixations = read(content).tables.fixations
    assert set(zip(fixations["item"], fixations["x"], strict=True)) == {
        *zip(items, (100, 200), strict=True)
    }


@pytest.mark.parametrize("block_length", [8 << 20, 90])
@pytest.mark.parametrize(
    ("name", "aois"),
    [
        ("prolab_late_aoi_hit.tsv", ["cereal", "price"]),
        ("ogama_overlap", ["head", "eyes", ""]),
        ("cloud_aoi_label", ["left", "right"]),
    ],
)
def test_aoi_labels(read_case, name, aois, block_length, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_LENGTH", block_length)
    assert get_column(read_case(name), "aoi") == aois


def test_calibration_only_export(read_case):
    with pytest.raises(InputError, match="all 3 are in calibration"):
        read_case("prolab_calibration_only.tsv")


@pytest.mark.parametrize("name", ["A.asc", "prolab.tsv"])
def test_image_position_from_export(read_case, tmp_path, name):
    images = (CASES / "small_picture" / "pictures",)
    study = read_case(f"small_picture/{name}", images=images).save(tmp_path / "study")
    assert study.gaze.screen == (1920, 1080)
    assert study.get_stimulus_box(study.items[0]) == (560, 240, 800, 600)


def test_centered_image_takes_size_from_file(read_case, tmp_path):
    images = (write_files(tmp_path, {"cat.png": make_png((200, 100))}) / "cat.png",)
    stimuli = read_case("asc_two_images", images=images).tables.stimuli
    assert stimuli.to_numpy().tolist() == [["1", 412, 334, 200, 100]]


def test_image_size_is_not_screen_if_gaze_is_outside(read_case):
    images = (CASES / "small_picture" / "pictures",)
    assert read_case("small_picture/generic.csv", images=images).tables.config.screen is None


def test_media_coordinates_move_to_screen(read_case, read):
    draft = read_case("studio_media")
    assert get_positions(draft) == [[960, 540]] * 5 and draft.study.gaze.screen == (1920, 1080)
    table = pd.read_csv(CASES / "small_picture" / "prolab.tsv", sep="\t", dtype=str)
    table = table.drop(columns=table.filter(regex="Fixation point.*DACS").columns)
    positions = get_positions(read(table.to_csv(sep="\t", index=False)))
    np.testing.assert_allclose(positions, [[610, 290], [960, 540], [1310, 790]], atol=0.1)


def test_scrolling_page_keeps_media_coordinates(read):
    content = (CASES / "studio_media" / "p1.tsv").read_text().splitlines(keepends=True)[0]
    for index, top in enumerate((77, -900)):
        row = ("p", "r", "1920 x 1080", "page", 30, top, 1864, 1977, 300 * index, index, "Fixation")
        content += "\t".join(map(str, row)) + "\t200\t400\t1000\n"
    draft = read(content)
    assert get_positions(draft) == [[400, 1000]] * 2 and draft.study.gaze.screen == (1864, 1977)


def test_center_origin(read_case, read):
    with pytest.raises(OptionQuestion, match="--positions center"):
        read_case("centre_origin_pix.csv")
    with pytest.raises(OptionQuestion, match="--screen"):
        read_case("centre_origin_pix.csv", positions="center")
    expected = [[960, 540], [480, 270], [1440, 270], [950, 840]]
    draft = read_case("centre_origin_pix.csv", positions="center", screen=(1920, 1080))
    assert get_positions(draft) == expected
    table = pd.read_csv(CASES / "centre_origin_pix.csv")
    content = table.assign(x=table["x"] / 1080, y=table["y"] / 1080).to_csv(index=False)
    with pytest.raises(OptionQuestion, match="--positions center-height"):
        read(content)
    draft = read(content, positions="center-height", screen=(1920, 1080))
    np.testing.assert_allclose(get_positions(draft), expected)


def test_name_pattern(read_case, tmp_path):
    with pytest.raises(ColumnQuestion, match="name pattern"):
        read_case("ids_in_file_names")
    draft = read_case("ids_in_file_names", name_pattern="sub-{participant}_scene-{item}")
    assert (sorted(draft.study.participant_ids), draft.study.items) == (["01", "02"], ("1", "2"))
    assert sum(get_column(draft, "duration_ms")) == 2000
    with pytest.raises(InputError, match="does not match the name pattern"):
        read_case("ids_in_file_names", name_pattern="P{participant}-{item}")
    files = {"s1/easy_a.csv": "x,y,duration\n5,6,200\n", "s1/hard_b.csv": "x,y,duration\n7,8,200\n"}
    directory = write_files(tmp_path / "data", files)
    draft = build_draft(tmp_path, directory, name_pattern="s{participant}/{level}_{item}.*")
    assert draft.tables.trials.to_numpy().tolist() == [["1", "a", "easy"], ["1", "b", "hard"]]


@pytest.mark.parametrize("name", ["gzipped.csv.gz", "space_separated.txt"])
def test_gzip_and_spaces(read_case, name):
    study = read_case(name).study
    assert (len(study.fixations), study.gaze.duration_ms.sum()) == (6, 2546)
    assert (sorted(study.participant_ids), study.items) == (["P01", "P02"], ("garden", "kitchen"))


def test_gzipped_asc_names_participant(tmp_path):
    write_files(tmp_path, {"p7.asc.gz": gzip.compress(exports.make_asc().encode())})
    assert build_draft(tmp_path, tmp_path / "p7.asc.gz").study.participant_ids == ("p7",)


def test_imotions(read_case):
    draft = read_case("imotions_samples.txt")
    assert get_column(draft, "participant") == ["R01"] * 3
    assert sum(get_column(draft, "duration_ms")) == 750


def test_camel_case_headers(read_case, read):
    with pytest.raises(ColumnQuestion, match="participant=name"):
        read_case("camel_headers.csv")
    draft = read_case("camel_headers.csv", columns={"participant": "name"})
    assert get_column(draft, "x") == [400.5, 800.5, 900.5]
    content = (CASES / "camel_headers.csv").read_text().replace("Avg", "Median")
    with pytest.raises(ColumnQuestion, match="x=xMedian"):
        read(content.replace("tStart", "tBegin"), columns={"participant": "name"})


def test_non_utf8_encoding_is_named(read_case):
    assert read_case("non_ascii_cp1252.asc").summary["Encoding"] == "Windows-1252"
    assert "Encoding" not in read_case("non_ascii_utf8.asc").summary


def test_text_columns_keep_labels(read, tmp_path):
    rows = [
        (participant, item, 200 + n, 50, 60, group, "easy" if item == "a" else "hard", n, 0.5)
        for participant, group in zip("pqrs", ["ASD", "TD", "ADHD", "TD"], strict=True)
        for item in "ab"
        for n in range(2)
    ]
    header = "participant|item|duration|x|y|group|level|pupil|correct"
    study = read(exports.format_table(header, rows)).save(tmp_path / "study")
    assert study.groups["group"].to_dict() == {"p": "ASD", "q": "TD", "r": "ADHD", "s": "TD"}
    assert study.trial_variables["level"].names == ("easy", "hard")
    assert "pupil" not in study.trial_variables
    assert study.is_graded and study.scores.tolist() == [1] * 4


@pytest.mark.parametrize(
    ("names", "make_export"),
    [
        (["001_fixations.csv", "001_fixations (1).csv"], exports.make_gazepoint),
        (["001_fixations (1).csv"], exports.make_gazepoint),
        (["001.asc", "001 - Copy.asc", "Copy of 001.asc", "001 copy 2.asc"], exports.make_asc),
    ],
)
def test_copied_file_is_not_a_participant(tmp_path, names, make_export):
    draft = build_draft(tmp_path, write_files(tmp_path, dict.fromkeys(names, make_export())))
    assert get_column(draft, "participant") == ["001"] * len(exports.FIXATIONS)
    assert len(draft.skipped_files) == len(names) - 1


def test_copy_name_with_other_data(tmp_path):
    files = {f"P ({n}).asc": f"START 1 LEFT\nEFIX L 1 200 200 5{n} 60 900\n" for n in (1, 2)}
    assert len(build_draft(tmp_path, write_files(tmp_path, files)).study.participant_ids) == 2
    (tmp_path / "P (2).asc").rename(tmp_path / "P.asc")
    with pytest.raises(ColumnQuestion, match="named like a copy"):
        build_draft(tmp_path, tmp_path)


@pytest.mark.parametrize("name", ["p.asc", "study/p.asc"])
def test_export_beside_study_is_rejected(tmp_path, name):
    files = {f"study/{file}": content for file, content in FILES.items()}
    with pytest.raises(InputError, match=r"p\.asc holds gaze data.*--into"):
        build_draft(tmp_path, write_files(tmp_path, files | {name: exports.make_asc()}))


def test_export_archived_in_study_is_listed(tmp_path):
    draft = build_draft(tmp_path, write_files(tmp_path, FILES | {"raw/p.asc": exports.make_asc()}))
    assert [path.name for path in draft.skipped_files] == ["p.asc"]
    assert draft.summary["Left out"].startswith("1 file")
