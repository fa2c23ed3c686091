import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gazedash.errors import InputError
from gazedash.readers.options import ColumnQuestion
from gazedash.tabular import text
from tests.readers import exports
from tests.readers.exports import FIXATIONS, SCREEN, build_draft, get_column, write_files
from tests.study.small import CASES, FORMS

EXPECTED = pd.DataFrame(FIXATIONS)


def assert_matches_recording(draft, with_stimuli=True):
    fixations = draft.tables.fixations
    np.testing.assert_allclose(
        fixations[["duration_ms", "x", "y"]], EXPECTED[["duration", "x", "y"]]
    )
    if with_stimuli:
        assert set(get_column(draft, "participant")) == {"p1"}
        assert get_column(draft, "item") == ["cat.png"] * 3 + ["dog.png"] * 2 + ["cat.png#2"] * 2
        np.testing.assert_allclose(fixations["start_ms"], EXPECTED["start"])


@pytest.mark.parametrize("export", exports.ALL_FORMATS)
@pytest.mark.parametrize("block", [8 << 20, 90])
def test_format_round_trip(read, export, block, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_LENGTH", block)
    assert_matches_recording(read(export(), screen=SCREEN), export in exports.WITH_STIMULI)


@pytest.mark.parametrize(
    "export",
    [exports.make_asc, exports.make_pro_lab, exports.make_studio, exports.make_legacy_studio],
)
def test_screen_from_export(read, export):
    assert read(export()).tables.config.screen == SCREEN


@pytest.mark.parametrize("form", FORMS)
def test_resaved_export_is_equivalent(read, form):
    rows = list(csv.reader(io.StringIO(exports.make_data_viewer()), delimiter="\t"))
    assert_matches_recording(read(FORMS[form](rows)))


@pytest.mark.parametrize(
    ("name", "durations", "expected"),
    [
        ("end_without_start.asc", [200, 300], {"item": ["1", "1"]}),
        ("binocular.asc", [200, 300], {}),
        ("non_ascii_utf8.asc", [200], {"item": ["café größe"]}),
        ("non_ascii_cp1252.asc", [200], {"item": ["café größe"]}),
        ("vars_after_end.asc", [200, 300], {"item": ["first item", "second item"]}),
        ("blank_date.asc", [200], {}),
        (
            "dataviewer_utf16.xls",
            [200, 150, 250],
            {"participant": ["007"] * 3, "aoi": ["café", "", "NA"]},
        ),
        ("prolab_ms.tsv", [200, 300], {"start_ms": [0, 300], "aoi": ["left", "right"]}),
        ("gazepoint_repeated_id.csv", [200, 150, 300], {"item": [*"aab"], "x": [250, 750, 500]}),
        ("pupil_off_surface.csv", [200, 150, 300], {"x": [250, 1400, 750], "y": [100, 1200, 900]}),
        ("short_scanpaths.csv", [200] * 8, {"aoi": [*"AABABAB", ""]}),
    ],
)
def test_known_cases(tmp_path, name, durations, expected):
    draft = build_draft(tmp_path, CASES / name, screen=(1000, 1000))
    assert get_column(draft, "duration_ms") == durations
    assert {field: get_column(draft, field) for field in expected} == expected


TOBII_HEADER = (
    "Participant name\tRecording timestamp [ms]\tPresented Stimulus name\tEvent\t"
    "Eye movement type\t"
    "Eye movement type index\tGaze event duration [ms]\tFixation point X\tFixation point Y\t"
    "AOI hit [a - page]\tAOI hit [a - logo - big]\n"
)


def make_tobii_export(*rows):
    lines = (
        f"p\t{100 * time}\t{item}\t{event}\tFixation\t{number}\t100\t5\t5\t{hits}\n"
        for time, (item, event, number, hits) in enumerate(rows)
    )
    return TOBII_HEADER + "".join(lines)


def test_tobii_calibration_straddling_repeats_and_nested_aois(read):
    draft = read(
        make_tobii_export(
            ("Eyetracker Calibration", "", 1, "-1\t-1"),
            ("", "", 2, "\t"),
            ("", "", 3, "\t"),
            ("a", "ImageStimulusStart", 3, "\t"),
            ("a", "", 3, "1\t1"),
            ("a", "", 4, "1\t0"),
            ("b", "ImageStimulusStart", 4, "-1\t-1"),
            ("b", "", 5, "-1\t-1"),
            ("b", "ImageStimulusStart", 6, "-1\t-1"),
        )
    )
    assert get_column(draft, "item") == ["a", "a", "b", "b#2"]
    assert get_column(draft, "aoi") == ["logo - big", "page", "", ""]
    assert draft.excluded.total() == 2


def test_aoi_prefix_with_dash_in_stimulus(read):
    content = make_tobii_export(("a - b", "", 1, "1\t0")).replace("[a - ", "[a - b - ")
    assert get_column(read(content), "aoi") == ["page"]


def test_row_per_aoi_selects_innermost(read):
    assert get_column(read(exports.make_pro_lab_events()), "aoi") == [
        f"at {f.start}" for f in FIXATIONS
    ]


def test_snapshot_note(read):
    content = exports.make_pro_lab().replace(
        "Fixation point X (MCSnorm)", "Mapped fixation X [shelf]"
    )
    assert "not those mapped onto snapshots" in read(content).notes[0]


def test_begaze_minimal_columns(read):
    header = "Event Start Trial Time [ms],Event End Trial Time [ms],Stimulus,Category,AOI Name\n"
    draft = read(header + "0,100,map,Fixation,key\n100,130,map,Saccade,-\n130,330,map,Fixation,-\n")
    assert (get_column(draft, "duration_ms"), get_column(draft, "aoi")) == ([100, 200], ["key", ""])


def test_gazepoint_aoi_delimiter(read):
    names = ["panel", "panel-dial", "top-left", "panel"]
    rows = "".join(f"a,0.5,0.5,{n},0.2,{n},1,{name}\n" for n, name in enumerate(names))
    draft = read("MEDIA_NAME,FPOGX,FPOGY,FPOGS,FPOGD,FPOGID,FPOGV,AOI\n" + rows)
    assert get_column(draft, "aoi") == ["panel", "dial", "top-left", "panel"]
    assert "assumed to be 1920 × 1080" in draft.notes[0]


VIEWER_HEADER = (
    "RECORDING_SESSION_LABEL\tTRIAL_INDEX\tCURRENT_FIX_DURATION\tCURRENT_FIX_X\tCURRENT_FIX_Y"
)


def test_data_viewer_duplicate_labels(read):
    header = f"{VIEWER_HEADER}\tCURRENT_FIX_INTEREST_AREA_ID\tCURRENT_FIX_INTEREST_AREA_LABEL\n"
    rows = "".join(f"p\t1\t200\t5\t5\t{area}\n" for area in ("1\tthe", "2\tcat", "3\tthe", ".\t."))
    assert get_column(read(header + rows), "aoi") == ["the (1)", "cat", "the (3)", ""]


def test_data_viewer_id_lists_and_unset_items(read):
    cells = ("a\t[ 1]", "a\t[ 1, 2]", "a\t[ ]", "UNDEFINEDnull\t[ 1]")
    rows = "".join(f"p\t1\t200\t5\t5\t{cell}\n" for cell in cells)
    draft = read(f"{VIEWER_HEADER}\titem\tCURRENT_FIX_INTEREST_AREAS\n{rows}")
    assert (get_column(draft, "aoi"), draft.excluded.total()) == (["1", "2", ""], 1)


def test_unclosed_quotes(read):
    words = ['"Hello', "old", 'friend"', '"said"', '"a ""b"""']
    rows = "".join(f"p\t1\t200\t5\t5\t{word}\n" for word in words)
    draft = read(f"{VIEWER_HEADER}\tCURRENT_FIX_INTEREST_AREA_LABEL\n{rows}")
    assert get_column(draft, "aoi") == ['"Hello', "old", 'friend"', "said", 'a "b"']


@pytest.mark.parametrize(
    ("end", "count", "note"), [(2, 7, "may be cut off"), (6, 6, "cut off and was left out")]
)
def test_truncated_last_row_is_reported(read, end, count, note):
    draft = read("Time: 12:30\n" + exports.make_data_viewer()[:-end])
    assert len(draft.tables.fixations) == count and note in draft.notes[0]


def test_trial_numbers_require_fixed_order(read):
    def make_report(second_order):
        rows = (
            f"{participant}\t{trial}\t200\t5\t5\t{word}\t{trial % 2}\n"
            for participant, order in (("p", "abcdef"), ("q", second_order))
            for trial, word in enumerate(order, 1)
        )
        return f"{VIEWER_HEADER}\tword\tSlide.ACC\n" + "".join(rows)

    fixed = read(make_report("abcdef"))
    assert fixed.study.items == tuple("123456")
    assert fixed.notes[0].endswith("from trial to trial: word.")
    with pytest.raises(ColumnQuestion, match=r"different orders.*item=word") as error:
        read(make_report("fedcba"))
    assert list(error.value.candidates) == ["word", "TRIAL_INDEX"]
    trials = read(make_report("fedcba"), columns={"item": "WORD"}).tables.trials
    assert trials[trials["item"] == "a"]["correct"].tolist() == [1, 0]


def test_invalid_outcome_column_raises_only_if_mapped(read):
    report = f"{VIEWER_HEADER}\tacc\np\t1\t200\t5\t5\t1\np\t2\t200\t5\t5\t-99\n"
    assert read(report).tables.trials is None
    with pytest.raises(InputError, match="row 3, column acc: '-99' is not an outcome"):
        read(report, columns={"correct": "acc"})


def test_generic_table_column_questions(read):
    rows = [
        (participant, item, 0.2, 0.1 * n, 0.5)
        for participant in "pq"
        for item in "ab"
        for n in range(1, 4)
    ]
    content = pd.DataFrame(rows, columns=["vp", "bild", "dauer", "h", "v"]).to_csv(index=False)
    columns = {}
    for field, answer in zip(
        ["participant", "item", "x", "y", "duration_ms"],
        ["vp", "bild", "h", "v", "dauer"],
        strict=True,
    ):
        with pytest.raises(ColumnQuestion) as error:
            read(content, columns=columns)
        assert error.value.field == field and answer in list(error.value.candidates)[:2]
        columns[field] = answer
    draft = read(content, columns=columns, screen=SCREEN)
    assert draft.tables.fixations.iloc[0].tolist() == ["p", "a", 200, 100, 400]
    assert draft.recordings[0].units.count("(assumed)") == 2


def test_unordered_rows_are_one_viewing(read):
    rows = pd.DataFrame({"item": [*"ab"] * 15, "start_ms": np.arange(30) * 250})
    table = rows.assign(participant="p", duration_ms=200, x=50, y=50).sample(frac=1, random_state=0)
    assert read(table.to_csv(index=False)).study.items == ("a", "b")


@pytest.mark.parametrize(
    ("column_name", "cells", "items"),
    [
        ("eye", ["L", "R"], ["a"]),
        ("Event type", ["Fixation", "Saccade"], ["a"]),
        ("block", [1, 2], ["a", "a#2"]),
        ("session", [1, 2], ["a", "a#2"]),
    ],
)
def test_eyes_events_and_blocks_are_separated(read, column_name, cells, items):
    rows = (f"p,a,1,{cell},{start},200,5,5\n" for cell in cells for start in (0, 300))
    draft = read(f"participant,item,trial,{column_name},start_ms,duration,x,y\n" + "".join(rows))
    assert get_column(draft, "start_ms") == [0, 300] * len(items)
    assert list(draft.study.items) == items


def test_repeated_sample_rows_count_once(read):
    header = (
        "Subject\tImage\tTimestamp\ttype\tFixation duration\tn\tFixation X (px)\tFixation Y (px)"
    )
    content = (
        exports.make_studio().replace("\t1000\t800", "").replace("\t\n", "\n").split("\n", 1)[1]
    )
    draft = read(f"{header}\n{content}")
    assert get_column(draft, "duration_ms") == EXPECTED["duration"].tolist()
    assert get_column(draft, "item")[-1] == "cat.png#2"


def test_overlapping_fixations_note(read):
    rows = "".join(f"p,a,{start},200,5,5\n" for start in (0, 4, 300, 302))
    notes = read("participant,item,start_ms,duration_ms,x,y\n" + rows).study.notes
    assert "2 fixations begin well before" in notes[0]


@pytest.mark.parametrize("start", ["CURRENT_FIX_START", "other"])
def test_file_name_does_not_merge_participants(read, start):
    rows = "".join(
        f"{participant}\t{trial}\t200\t5\t5\t0\n" for participant in "pq" for trial in (1, 2)
    )
    report = f"{VIEWER_HEADER}\t{start}\n{rows}"
    assert sorted(
        read(report.replace("RECORDING_SESSION_LABEL", "subject")).study.participant_ids
    ) == [*"pq"]
    with pytest.raises(ColumnQuestion, match=r"several participants.*participant=vp"):
        read(report.replace("RECORDING_SESSION_LABEL", "vp"))


def test_unread_worksheets_note(read):
    table, workbook = pd.read_csv(io.StringIO(exports.make_data_viewer()), sep="\t"), io.BytesIO()
    with pd.ExcelWriter(workbook) as writer:
        for name, page in {"about": EXPECTED[["trial"]], "p1": table, "p2": table}.items():
            page.to_excel(writer, sheet_name=name, index=False)
    assert "only the sheet p1 is read, not p2." in read(workbook.getvalue()).notes[0]


def test_recording_name_as_participant(read):
    content = exports.make_pro_lab().replace("p1\t", "\t")
    second = content.split("\n", 1)[1].replace("r1", "r2")
    assert sorted(read(content + second).study.participant_ids) == ["r1", "r2"]


def test_clock_time_start_and_sparse_block(read):
    rows = "p,a,1,x,12:30:01,200,5,5\np,a,1,,12:30:02,300,5,5\n"
    draft = read("participant,item,trial,block,time,duration,x,y\n" + rows)
    assert (get_column(draft, "duration_ms"), draft.study.items) == ([200, 300], ("a",))


def test_empty_id_column_question(read):
    with pytest.raises(ColumnQuestion, match=r"participant is empty.*participant=who"):
        read("participant,who,item,duration,x,y\n,p,a,200,5,5\n,q,a,200,5,5\n")


def test_pupil_cloud_companions(tmp_path):
    sections = "section id,recording name,wearer name,start event name\n"
    files = {
        "fixations.csv": exports.make_pupil_cloud(),
        "sections.csv": sections + "s1,r1,Ann,cards\ns2,r2,Bo,cards\ns3,r2,Bo,map\n",
        "aoi_fixations.csv": "aoi name,section id,fixation id\nall,s1,1\nall,s1,2\nace,s1,2\n",
    }
    draft = build_draft(tmp_path, write_files(tmp_path, files))
    assert get_column(draft, "participant") == ["Ann"] * 3 + ["Bo"] * 4
    assert get_column(draft, "item") == ["cards"] * 5 + ["map"] * 2
    assert get_column(draft, "aoi")[:3] == ["all", "ace", ""]


@pytest.mark.parametrize(("wearer", "participants"), [("Bo", ["Ann", "Bo"]), ("Ann", ["r1", "r2"])])
def test_pupil_cloud_directory_per_recording(tmp_path, wearer, participants):
    header, *rows = exports.make_pupil_cloud().splitlines(keepends=True)
    files = {
        "one/fixations.csv": header + rows[0],
        "two/fixations.csv": header + rows[3],
        "sections.csv": f"section id,recording name,wearer name\ns1,r1,Ann\ns2,r2,{wearer}\n",
    }
    assert (
        get_column(build_draft(tmp_path, write_files(tmp_path, files)), "participant")
        == participants
    )


def test_rounded_starts_fall_back_to_ids(read):
    table = pd.read_csv(io.StringIO(exports.make_pupil_cloud())).iloc[[2, 0, 1]]
    draft = read(table.assign(**{"start timestamp [ns]": "1.67041E+18"}).to_csv(index=False))
    assert get_column(draft, "duration_ms") == [200, 300, 120]
    assert "start_ms" not in draft.tables.fixations


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        ("Participant\tTOI\tDuration_of_interval\np\ta\t5\n", "summary metrics.*Data Export"),
        ("Recording timestamp\tGaze point X\n1\t2\n", "raw gaze samples.*Eye movement type"),
        ("TRIAL_INDEX\tLEFT_GAZE_X\n1\t2\n", "raw gaze samples.*Fixation Report"),
        ("TRIAL_INDEX\tIA_LABEL\tIA_DWELL_TIME\n1\ta\t2\n", "summary metrics.*Fixation Report"),
        ("## [BeGaze]\nTime\tType\tL POR X [px]\n1\tSMP\t2\n", "raw gaze samples.*Event"),
        ("gaze_timestamp,norm_pos_x\n1,2\n", "raw gaze samples.*Fixation Detector"),
        ("timestamp [ns],gaze x [px]\n1,2\n", "raw gaze samples.*fixations.csv"),
        (
            "participant,item,time,duration,aoi\n"
            + "".join(f"p,a,{4 * n},5,b\n" for n in range(50)),
            "raw gaze samples",
        ),
        ("participant,item,aoi,dwell time\np,a,b,900\n", "summary metrics"),
        ("RECORDING_SESSION_LABEL\tFIXATION_COUNT\np\t5\n", "summary metrics.*Fixation Report"),
        ("** CONVERTED FROM a.edf\nSTART\t1 LEFT\n1\t2\t3\t4\n", "no fixations.*edf2asc"),
        (b"SR_RESEARCH_1000FILE\n\x00\x01", "edf2asc"),
        (b"\x1f\x8b\x08\x00 truncated", "damaged gzip"),
    ],
)
def test_unsupported_export_hint(read, content, advice):
    with pytest.raises(InputError, match=advice):
        read(content)


def try_import(read, content):
    try:
        draft = read(content, screen=SCREEN)
        draft.save(draft.recordings[0].path.with_name("study"))
    except InputError as error:
        assert len(str(error)) > 30
        return None
    return draft


@pytest.mark.slow
@pytest.mark.parametrize("export", exports.ALL_FORMATS)
@settings(max_examples=8)
@given(share=st.floats(0.3, 1))
def test_truncated_file_gives_prefix_or_input_error(read, export, share):
    content = export()
    if draft := try_import(read, content[: int(share * len(content))]):
        fixations = draft.tables.fixations[["duration_ms", "x", "y"]]
        # The last fixation may have lost its last rows, or the end of its last cell.
        np.testing.assert_allclose(
            fixations[:-1], EXPECTED[["duration", "x", "y"]][: len(fixations) - 1]
        )


corruption = st.tuples(
    st.floats(0, 1),
    st.integers(0, 40),
    st.sampled_from([b"", b'"', b"\n", b"\t", b",", b"\0", b"\xff", b"-", b"e999", b"x"]),
)


@pytest.mark.slow
@pytest.mark.parametrize("export", exports.ALL_FORMATS)
@settings(max_examples=8)
@given(corruptions=st.lists(corruption, min_size=1, max_size=3))
def test_corrupted_file_raises_only_input_error(read, export, corruptions):
    content = export().encode()
    for share, length, replacement in corruptions:
        offset = int(share * len(content))
        content = content[:offset] + replacement + content[offset + length :]
    if draft := try_import(read, content):
        assert len(draft.tables.fixations) > 0
